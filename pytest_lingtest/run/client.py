"""Adapters between httpx clients and a target. Starlette's TestClient is not httpx's, so clients are duck-typed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import httpx

from pytest_lingtest.errors import SafetyError
from pytest_lingtest.http.transport import StaleConnection
from pytest_lingtest.run.request import Field, Request
from pytest_lingtest.run.response import Response, is_dropped
from pytest_lingtest.secrets.redact import Redactor

_SET_ON_SENDING = frozenset({"host", "content-length", "transfer-encoding"})
_HTTPX_DEFAULT_HEADERS = frozenset({"accept-encoding", "connection"})


class ClientTransport(httpx.BaseTransport):
    """Sends our requests through the user's client."""

    def __init__(self, client: Any) -> None:
        self.client = client

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        client, seconds = self.client, request.extensions["deadline"].left()
        outgoing = client.build_request(request.method, str(request.url), content=request.content, timeout=seconds)
        outgoing.url = type(outgoing.url)(str(request.url))
        outgoing.headers = type(outgoing.headers)(request.headers.raw)
        cookies = list(client.cookies.jar)
        events: list[str] = []
        outgoing.extensions["trace"] = lambda event, _: events.append(event)
        try:
            response: httpx.Response = client.send(outgoing, stream=True, auth=None, follow_redirects=False)
        except Exception as error:
            # httpcore's first event is that it connects, unless it reuses a connection.
            if is_dropped(error) and events and events[0].endswith("send_request_headers.started"):
                raise StaleConnection(str(error)) from None
            raise
        finally:
            # A cookie kept from one response would tie the next case to this one.
            client.cookies.clear()
            for cookie in cookies:
                client.cookies.jar.set_cookie(cookie)
            request.headers = httpx.Headers(outgoing.headers.raw)  # with what the client's event hooks added
        return response


@dataclass(repr=False)
class TargetTransport(httpx.BaseTransport):
    """Sends a hand-written test's requests through a target's `send`."""

    base_url: str
    send: Callable[[Request], Response]
    redactor: Redactor

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        base, url = self.base_url, str(request.url)
        if not url.startswith((f"{base}/", f"{base}?")) and url != base:
            raise SafetyError(f"{self.redactor.text(url)} is not under the base URL", remedy="Give a path.")
        given = {name.decode(): value.decode(errors="replace") for name, value in request.headers.raw}
        headers = {name: value for name, value in given.items() if name.lower() not in _SET_ON_SENDING}
        path = "/" + url.removeprefix(base).removeprefix("/")
        response = self.send(Request(request.method, path, headers, request.read()))
        if response.hook_error is not None:
            raise response.hook_error
        kept = [pair for pair in response.headers.raw if pair[0].lower() != b"content-encoding"]
        return httpx.Response(response.status, headers=kept, stream=httpx.ByteStream(response.content))


class TargetClient(httpx.Client):
    """Reaches the API only through a target, and has no default headers."""

    def __init__(self, transport: TargetTransport) -> None:
        super().__init__(base_url=transport.base_url, transport=transport, trust_env=False)
        self.headers.clear()


def fields_of(client: Any) -> list[Field]:
    """What a client would add to a request. We add it ourselves, so that `"auth": false` can leave it out."""
    return [
        *(Field("header", name, value) for name, value in client.headers.items() if name not in _HTTPX_DEFAULT_HEADERS),
        *(Field("query", name, value) for name, value in client.params.multi_items()),
        *(Field("cookie", cookie.name, cookie.value or "") for cookie in client.cookies.jar),
    ]


def serves_in_process(client_or_transport: Any) -> bool:
    """Whether requests end in an app of this process.

    httpx does not expose a client's transport. If it renames `_transport`, this is False and writes are refused.
    """
    return hasattr(client_or_transport, "app") or hasattr(getattr(client_or_transport, "_transport", None), "app")
