"""The transport to real servers. Unlike httpx's own, its timeout is for the whole request and not for each read."""

import ipaddress
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from time import monotonic
from typing import Any

import httpcore
import httpx

from pytest_lingtest.config.environment import proxy_for
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError

# Below the idle time of common servers, so that we seldom send on a connection as they close it.
_KEEP_ALIVE_S = 1.0
_WRITE_SIZE = 1 << 14
_BEFORE_THE_BODY = (401, 403, 404, 405, 413, 415)


class StaleConnection(httpx.TransportError):
    """A connection that was kept alive ended before the response began. The server may have closed it as idle."""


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
    """Expects a `Deadline` in each request's extensions."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # One for each thread and origin, so that a backend serves one request, and one deadline, at a time.
        self._connections: dict[tuple[object, ...], _Connection] = {}
        if settings.ca_bundle or settings.client_cert or settings.client_key:
            _ = self._tls  # a bad file is bad input, so report it before anything is sent
        if settings.proxy:
            _proxy(settings.proxy)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        connection = self._connection_for(url)
        backend = connection.backend
        backend.deadline, backend.abortable = request.extensions["deadline"], request.extensions.get("abortable", False)
        core_url = httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        sent = httpcore.Request(request.method, core_url, headers=request.headers.raw, content=request.content or ())
        backend.may_be_stale = True
        try:
            response = connection.send(sent)
        except (httpcore.NetworkError, httpcore.RemoteProtocolError) as error:
            if backend.may_be_stale:
                raise StaleConnection(str(error)) from None
            raise
        return httpx.Response(
            response.status,
            headers=response.headers,
            stream=_Body(response, connection, has_sent_a_body=bool(request.content)),
        )

    def abort_reads(self) -> None:
        """End the requests in flight that change nothing. Writes are waited for: their cleanups need the reply."""
        for backend in [connection.backend for connection in self._connections.copy().values()]:
            if backend.abortable and backend.socket is not None:
                with suppress(OSError):
                    socket.socket.shutdown(backend.socket, socket.SHUT_RDWR)

    def close(self) -> None:
        for connection in self._connections.copy().values():
            connection.close()

    def _connection_for(self, url: httpx.URL) -> "_Connection":
        key = (threading.get_ident(), url.raw_scheme, url.raw_host, url.port)
        if key not in self._connections:
            proxy = self._settings.proxy or (None if is_loopback(url.host) else proxy_for(url.scheme, url.host))
            tls = self._tls if url.scheme == "https" else None
            self._connections[key] = _Connection(tls, _proxy(proxy) if proxy else None)
        return self._connections[key]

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


class _Connection:
    """One connection, opened again whenever it has ended. A pool's queue would add a fifth to each request's cost."""

    def __init__(self, tls: ssl.SSLContext | None, proxy: httpcore.Proxy | None) -> None:
        self.backend = _DeadlineBackend()
        pool = httpcore.ConnectionPool(tls, proxy=proxy, keepalive_expiry=_KEEP_ALIVE_S, network_backend=self.backend)
        self._open = pool.create_connection
        self._current: httpcore.ConnectionInterface | None = None

    def send(self, request: httpcore.Request) -> httpcore.Response:
        if self._current is None or not self._current.is_idle() or self._current.has_expired():
            self.close()
            self._current = self._open(request.url.origin)
        return self._current.handle_request(request)

    def close(self) -> None:
        if self._current is not None:
            self._current.close()


class _Body(httpx.SyncByteStream):
    def __init__(self, response: httpcore.Response, connection: _Connection, *, has_sent_a_body: bool) -> None:
        self._response, self._connection = response, connection
        # A server that has just crashed, or has answered without reading a body, may reset the next request.
        self._is_spoilt = response.status >= 500 or (has_sent_a_body and response.status in _BEFORE_THE_BODY)

    def __iter__(self) -> Iterator[bytes]:
        return self._response.iter_stream()

    def close(self) -> None:
        self._response.close()
        if self._is_spoilt:
            self._connection.close()


class _DeadlineBackend(httpcore.SyncBackend):
    """httpcore restarts its timeout at each read, so a server that sends a byte at a time would never time out."""

    def __init__(self) -> None:
        self.deadline, self.abortable = Deadline(0), False
        self.may_be_stale = False  # until this request opens a connection, or gets a byte
        self.socket: socket.socket | None = None

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        self.may_be_stale = False
        return _DeadlineStream(super().connect_tcp(host, port, self.deadline.left()), self)


class _DeadlineStream(httpcore.NetworkStream):
    """Gives each socket call only the time that is left."""

    def __init__(self, inner: httpcore.NetworkStream, backend: _DeadlineBackend) -> None:
        self._inner, self._backend = inner, backend
        backend.socket = inner.get_extra_info("socket")

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        data = self._inner.read(max_bytes, self._backend.deadline.left())
        if data:
            self._backend.may_be_stale = False
        return data

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), _WRITE_SIZE):
            self._inner.write(buffer[start : start + _WRITE_SIZE], self._backend.deadline.left())

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        secured = self._inner.start_tls(ssl_context, server_hostname, self._backend.deadline.left())
        return _DeadlineStream(secured, self._backend)

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)

    def close(self) -> None:
        self._inner.close()
