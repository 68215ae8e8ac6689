"""Wrappers for the test clients of Django, with DRF's, and of Werkzeug, with Flask's. Each sees every redirect."""

from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO
from itertools import chain, islice
from typing import Any
from urllib.parse import quote

from pytest_lingtest.observe.http_clients import Wrapper
from pytest_lingtest.observe.traffic import Headers, Received, Sending, Traffic


def django_wrappers(client: Any, traffic: Traffic) -> Iterator[Wrapper]:
    def request(original: Any) -> Any:
        def observed(self: Any, **arguments: Any) -> Any:
            __tracebackhide__ = True
            if not traffic.is_from_a_test:
                return original(self, **arguments)
            with traffic.sending(in_process=True) as sending:
                response = original(self, **arguments)
            with traffic.guarded("a response of Django's client"):
                traffic.add(_from_django(response, response.wsgi_request, arguments.get("wsgi.input"), sending))
            return response

        return observed

    def request_async(original: Any) -> Any:
        async def observed(self: Any, **arguments: Any) -> Any:
            __tracebackhide__ = True
            if not traffic.is_from_a_test:
                return await original(self, **arguments)
            with traffic.sending(in_process=True) as sending:
                response = await original(self, **arguments)
            with traffic.guarded("a response of Django's client"):
                traffic.add(_from_django(response, response.asgi_request, arguments.get("_body_file"), sending))
            return response

        return observed

    yield client.Client, "request", request
    yield client.AsyncClient, "request", request_async


def werkzeug_wrappers(test: Any, traffic: Traffic) -> Iterator[Wrapper]:
    def run(original: Any) -> Any:
        def observed(self: Any, environ: Any, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if not traffic.is_from_a_test:
                return original(self, environ, *args, **kwargs)
            with traffic.sending(in_process=True) as sending:
                body, status, headers = original(self, environ, *args, **kwargs)
            with traffic.guarded("a response of Werkzeug's client"):
                sent = _written_to(environ.get("wsgi.input"))
                received = _from_environ(environ, "latin-1", sent, int(status.split()[0]), headers, sending)
                if isinstance(body, list):
                    received.content = b"".join(body)
                else:
                    copying = _Copying(body, received, traffic.max_body_bytes)
                    body = test.ClosingIterator(copying, getattr(body, "close", None))
                traffic.add(received)
            return body, status, headers

        return observed

    yield test.Client, "run_wsgi_app", run


class _Copying:
    """Passes a WSGI body on as the test reads it, and gives `received` a copy once that is whole."""

    def __init__(self, body: Iterable[bytes], received: Received, max_bytes: float) -> None:
        self._received, self._max_bytes = received, max_bytes
        self._copy: bytearray | None = bytearray()
        # Werkzeug has already taken the first chunk from the app, and in most responses that is the whole body.
        first = list(islice(rest := iter(body), 1))
        self._chunks = chain(first, rest)
        if first and isinstance(first[0], bytes) and received.headers.get("content-length") == str(len(first[0])):
            received.content, self._copy = first[0], None
        elif not first:
            received.content = b""

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        __tracebackhide__ = True
        copy, self._copy = self._copy, None  # it stays None if the app raises
        try:
            chunk = next(self._chunks)
        except StopIteration:
            if copy is not None:
                self._received.content = bytes(copy)
            raise
        if copy is not None and isinstance(chunk, bytes) and len(copy) <= self._max_bytes:
            copy += chunk
            self._copy = copy
        return chunk


def _from_django(response: Any, request: Any, payload: Any, sending: Sending) -> Received:
    cookies = [("set-cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    sent = _written_to(getattr(payload, "_FakePayload__content", None))
    received = _from_environ(request.META, "utf-8", sent, response.status_code, [*response.items(), *cookies], sending)
    received.content = None if response.streaming else response.content
    return received


def _written_to(stream: Any) -> bytes:
    return stream.getvalue() if isinstance(stream, BytesIO) and not stream.closed else b""


def _from_environ(
    environ: Mapping[str, Any],
    encoding: str,
    sent: bytes,
    status: int,
    headers: Iterable[tuple[str, str]],
    sending: Sending,
) -> Received:
    """`encoding` is that of the path: WSGI holds bytes as Latin-1, and Django has decoded them."""
    mount = environ.get("SCRIPT_NAME") or ""
    path = quote(mount.rstrip("/") + environ["PATH_INFO"], "/:@!$&'()*+,;=", encoding, "replace")
    origin = f"{environ.get('wsgi.url_scheme', 'http')}://{environ.get('HTTP_HOST') or environ['SERVER_NAME']}"
    query = environ.get("QUERY_STRING")
    request_headers = [
        (name.removeprefix("HTTP_").replace("_", "-").lower(), str(value))
        for name, value in environ.items()
        if value and (name.startswith("HTTP_") or name == "CONTENT_TYPE")
    ]
    return Received(
        environ["REQUEST_METHOD"].upper(),
        f"{origin}{path}?{query}" if query else origin + path,
        request_headers,
        sent,
        status,
        Headers(headers),
        sending.duration_ms,
        is_decoded=False,
        in_process=True,
        mount=mount,
    )
