"""Wrappers for httpx, httpx2 and requests, at the one place where each gets every response, redirects too.

Starlette's TestClient is a client of httpx2 or httpx. Mocks replace what lies below these places, so they still work.
"""

from collections.abc import Callable, Iterator
from typing import Any

from pytest_lingtest.observe.traffic import Headers, Received, Sending, Traffic

Wrapper = tuple[Any, str, Callable[[Any], Any]]
"""A class or a module, the name of its attribute, and a function from that attribute to its replacement."""


def httpx_wrappers(httpx: Any, traffic: Traffic) -> Iterator[Wrapper]:
    def send(original: Any) -> Any:
        def observed(client: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if (transport := _transport_to_observe(client, request, traffic)) is None:
                return original(client, request, *args, **kwargs)
            with traffic.sending(in_process=_has_app(transport)) as sending:
                response = original(client, request, *args, **kwargs)
            _add_httpx(response, transport, sending, traffic)
            return response

        return observed

    def send_async(original: Any) -> Any:
        async def observed(client: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if (transport := _transport_to_observe(client, request, traffic)) is None:
                return await original(client, request, *args, **kwargs)
            with traffic.sending(in_process=_has_app(transport)) as sending:
                response = await original(client, request, *args, **kwargs)
            _add_httpx(response, transport, sending, traffic)
            return response

        return observed

    def read_async(original: Any) -> Any:
        async def observed(response: Any) -> Any:
            __tracebackhide__ = True
            return _with_body(response, await original(response), traffic)

        return observed

    yield httpx.Client, "_send_single_request", send
    yield httpx.AsyncClient, "_send_single_request", send_async
    yield httpx.Response, "read", lambda original: _reader(original, traffic)
    yield httpx.Response, "aread", read_async


def requests_wrappers(requests: Any, traffic: Traffic) -> Iterator[Wrapper]:
    def dispatch(original: Any) -> Any:
        def observed(key: str, hooks: Any, response: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            _add_requests(response, traffic)
            final = original(key, hooks, response, **kwargs)
            if final is not response and any(each is response for each in getattr(final, "history", ())):
                _add_requests(final, traffic)  # digest authentication sends again from a hook
            return final

        return observed

    yield requests.sessions, "dispatch_hook", dispatch
    yield requests.Response, "content", lambda original: property(_reader(original.fget, traffic))


def _reader(original: Any, traffic: Traffic) -> Any:
    def observed(response: Any) -> Any:
        __tracebackhide__ = True
        return _with_body(response, original(response), traffic)

    return observed


def _with_body(response: Any, content: Any, traffic: Traffic) -> Any:
    """The body is taken when the client or the test reads it, and never by us."""
    with traffic.guarded("a response's body"):
        if received := traffic.unread.pop(response, None):
            received.content = content or b""
    return content


def _transport_to_observe(client: Any, request: Any, traffic: Traffic) -> Any:
    with traffic.guarded("a request of httpx"):
        transport = client._transport_for_url(request.url)
        return transport if traffic.is_from_a_test or _is_ours(transport) else None
    return None


def _is_ours(transport: Any) -> bool:
    """Whether it is that of `lingtest_client`. By name, since its module imports much of the engine."""
    return type(transport).__name__ == "TargetTransport"


def _has_app(transport: Any) -> bool:
    return "app" in getattr(transport, "__dict__", ())


def _add_httpx(response: Any, transport: Any, sending: Sending, traffic: Traffic) -> None:
    with traffic.guarded("a response of httpx"):
        if sending.forwarded:
            return
        request = response.request
        received = Received(
            request.method,
            str(request.url),
            request.headers.raw,
            getattr(request, "_content", b""),
            response.status_code,
            _from_raw(response.headers.raw),
            sending.duration_ms,
            content=getattr(response, "_content", None),
            in_process=sending.in_process,
            over_network="network_stream" in response.extensions,
        )
        if sending.in_process:
            received.mount = _mount(transport)
        if _is_ours(transport):
            received.base_url, received.redactor = transport.base_url, transport.redactor
        if received.content is None:
            traffic.unread[response] = received
        traffic.add(received)


def _mount(transport: Any) -> str:
    """ASGI calls it `root_path`, and WSGI `script_name`. A Flask app's `root_path` is a folder on disk."""
    if hasattr(transport, "script_name"):
        return str(transport.script_name)
    for owner in (transport.app, transport):
        if (path := getattr(owner, "root_path", "")) and isinstance(path, str):
            return path
    return ""


def _from_raw(pairs: list[tuple[bytes, bytes]]) -> Headers:
    return Headers([(name.decode("latin-1"), value.decode("latin-1")) for name, value in pairs])


def _add_requests(response: Any, traffic: Traffic) -> None:
    with traffic.guarded("a response of requests"):
        if not traffic.is_from_a_test or (request := getattr(response, "request", None)) is None:
            return
        body = request.body.encode(errors="replace") if isinstance(request.body, str) else request.body
        # Mocks imitate urllib3's response, but not that of http.client inside it.
        inner = getattr(response.raw, "_original_response", None)
        received = Received(
            request.method,
            request.url,
            list(request.headers.items()),
            body if isinstance(body, bytes) else b"",
            response.status_code,
            Headers(response.headers.items()),
            response.elapsed.total_seconds() * 1000,
            in_process=_has_app(getattr(response, "connection", None)),
            over_network=type(inner).__module__ == "http.client",
        )
        traffic.unread[response] = received
        traffic.add(received)
