"""The transport to real servers. Unlike httpx's own, its timeout is for the whole request and not for each read."""

import ipaddress
import socket
import ssl
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from time import monotonic
from typing import Any, cast

import httpcore
import httpx

from pytest_lingtest.config.environment import proxy_for
from pytest_lingtest.config.run_settings import RunSettings
from pytest_lingtest.errors import InputError

# Below the idle time of common servers, so that we never send on a connection as they close it.
_KEEP_ALIVE_S = 1.0
_WRITE_SIZE = 1 << 14


@dataclass(slots=True)
class Deadline:
    """When a whole request must be over, on the monotonic clock."""

    at: float

    def left(self) -> float:
        if (seconds := self.at - monotonic()) <= 0:
            raise httpx.ReadTimeout("the deadline passed")
        return seconds


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


class NetworkTransport(httpx.BaseTransport):
    """Expects a `Deadline` in each request's extensions. A request has a line to itself, so threads never queue."""

    def __init__(self, settings: RunSettings) -> None:
        self._settings = settings
        self._idle: dict[tuple[bytes, bytes, int | None], deque[_Line]] = {}
        self._lines: list[_Line] = []
        if settings.ca_bundle or settings.client_cert or settings.client_key:
            _ = self._tls  # a bad file is bad input, to be told before anything is sent
        if settings.proxy:
            _proxy(settings.proxy)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        origin = (url.raw_scheme, url.raw_host, url.port)
        idle = self._idle.setdefault(origin, deque())
        try:
            line = idle.pop()
        except IndexError:
            line = self._new_line(url)
        line.deadline, line.abortable = request.extensions["deadline"], request.extensions.get("abortable", False)
        place = httpcore.URL(scheme=origin[0], host=origin[1], port=origin[2], target=url.raw_path)
        try:
            answer = line.connection().handle_request(
                httpcore.Request(request.method, place, headers=request.headers.raw, content=request.content)
            )
        except BaseException:
            line.close()
            idle.append(line)
            raise

        def release() -> None:
            answer.close()
            if answer.status >= 500:  # a server that has just crashed may reset the next request on this connection
                line.close()
            idle.append(line)

        body = _Body(cast(Iterable[bytes], answer.stream), release)
        return httpx.Response(answer.status, headers=answer.headers, stream=body)

    def abort_reads(self) -> None:
        """End the requests in flight that change nothing. Writes are waited for: their cleanups need the reply."""
        for line in self._lines:
            if line.abortable and line.socket is not None:
                with suppress(OSError):
                    socket.socket.shutdown(line.socket, socket.SHUT_RDWR)

    def close(self) -> None:
        for line in self._lines:
            line.close()

    def _new_line(self, url: httpx.URL) -> "_Line":
        proxy = self._settings.proxy or (None if is_loopback(url.host) else proxy_for(url.scheme, url.host))
        line = _Line(url, self._tls if url.scheme == "https" else None, _proxy(proxy) if proxy else None)
        self._lines.append(line)
        return line

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        bundle, cert, key = self._settings.ca_bundle, self._settings.client_cert, self._settings.client_key
        if key and not cert:
            raise InputError("client_key is set without client_cert", remedy="Set client_cert too.")
        try:
            context = ssl.create_default_context(cafile=bundle) if bundle else httpx.create_ssl_context()
        except OSError as error:
            problem = f"cannot be read as certificates ({error.strerror})"
            raise InputError(problem, where=bundle or "SSL_CERT_FILE", remedy="Set ca_bundle to a PEM file.") from None
        try:
            if cert:
                context.load_cert_chain(cert, key, password="")  # without a password OpenSSL would prompt for one
        except OSError as error:
            remedy = "client_cert and client_key take PEM files, and the key must not be encrypted."
            raise InputError(f"cannot be used ({error.strerror})", where=cert, remedy=remedy) from None
        return context


def _proxy(url: str) -> httpcore.Proxy:
    try:
        parsed = httpx.Proxy(url if "://" in url else f"http://{url}")
    except (ValueError, httpx.InvalidURL):
        parsed = None
    if parsed is None or parsed.url.scheme not in ("http", "https") or not parsed.url.host:
        raise InputError("the proxy is not an http or https URL", remedy="Set proxy to one, such as http://proxy:3128.")
    return httpcore.Proxy(str(parsed.url), auth=parsed.raw_auth)


class _Body(httpx.SyncByteStream):
    def __init__(self, pieces: Iterable[bytes], release: Callable[[], None]) -> None:
        self._pieces, self._release = pieces, release

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._pieces)

    def close(self) -> None:
        self._release()


class _Line(httpcore.SyncBackend):
    """One connection, and the deadline of the request that is using it."""

    def __init__(self, url: httpx.URL, tls: ssl.SSLContext | None, proxy: httpcore.Proxy | None) -> None:
        self.deadline, self.abortable = Deadline(0), False
        self.socket: socket.socket | None = None
        self._origin = httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=b"/").origin
        # The pool only makes connections, direct or through the proxy. Its queue would cost a tenth of each request.
        self._maker = httpcore.ConnectionPool(tls, proxy=proxy, keepalive_expiry=_KEEP_ALIVE_S, network_backend=self)
        self._open: httpcore.ConnectionInterface | None = None

    def connection(self) -> httpcore.ConnectionInterface:
        if self._open is None or self._open.is_closed() or self._open.has_expired():
            self.close()
            self._open = self._maker.create_connection(self._origin)
        return self._open

    def close(self) -> None:
        closing, self._open = self._open, None
        if closing is not None:
            closing.close()

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        return _Stream(super().connect_tcp(host, port, self.deadline.left()), self)


class _Stream(httpcore.NetworkStream):
    """Gives each socket call only the time that is left."""

    def __init__(self, inner: httpcore.NetworkStream, line: _Line) -> None:
        self._inner, self._line = inner, line
        line.socket = inner.get_extra_info("socket")

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._inner.read(max_bytes, self._line.deadline.left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), _WRITE_SIZE):
            self._inner.write(buffer[start : start + _WRITE_SIZE], self._line.deadline.left())

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        return _Stream(self._inner.start_tls(ssl_context, server_hostname, self._line.deadline.left()), self._line)

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)

    def close(self) -> None:
        self._inner.close()
