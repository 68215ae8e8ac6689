"""Adapters between httpx clients and a target. Starlette's TestClient is not httpx's, so clients are duck-typed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from traceback import walk_tb
from typing import Any

import httpx

from pytest_lingtest.errors import SafetyError, TransportError
from pytest_lingtest.http.transport import StaleConnection
from pytest_lingtest.run.fields import Field
from pytest_lingtest.run.request import Request
from pytest_lingtest.run.response import Response, is_dropped
from pytest_lingtest.secrets.redact import Redactor

SEND_AS_IT_IS = {"stream": True, "auth": None, "follow_redirects": False}
_SET_ON_SENDING = frozenset({"host", "content-length", "transfer-encoding"})
_HTTPX_DEFAULT_HEADERS = frozenset({"accept-encoding", "connection"})


class UserClient(httpx.BaseTransport):
    """Sends our requests through the user's client, without what that would add to them.

    We add `fields` and `auth` ourselves, so that `"auth": false` and other identities can leave credentials out.
    """

    in_process = True

    def __init__(self, client: Any) -> None:
        self.client = client

    @property
    def base_url(self) -> str:
        return ""

    @property
    def auth(self) -> Any:
        """The default identity, in any form that `lingtest_auth` may have."""
        return None

    def fields(self) -> list[Field]:
        return []


class HttpxClient(UserClient):
    def __init__(self, client: Any) -> None:
        super().__init__(client)
        self.in_process = serves_in_process(client)

    @property
    def base_url(self) -> str:
        return str(self.client.base_url)

    @property
    def auth(self) -> Any:
        return self.client.auth

    def fields(self) -> list[Field]:
        client = self.client
        return [
            *(Field("header", *pair) for pair in client.headers.items() if pair[0] not in _HTTPX_DEFAULT_HEADERS),
            *(Field("query", name, value) for name, value in client.params.multi_items()),
            *(Field("cookie", cookie.name, cookie.value or "") for cookie in client.cookies.jar),
        ]

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        events: list[str] = []
        with self._outgoing(request, events) as outgoing:
            outgoing.extensions["trace"] = lambda event, _: events.append(event)
            response: httpx.Response = self.client.send(outgoing, **SEND_AS_IT_IS)
        return response

    @contextmanager
    def _outgoing(self, request: httpx.Request, events: list[str]) -> Iterator[Any]:
        """Around the client's `send`: the request in its own class. `events` is filled by httpcore's trace."""
        client, seconds = self.client, request.extensions["deadline"].left()
        outgoing = client.build_request(request.method, str(request.url), content=request.content, timeout=seconds)
        outgoing.url = type(outgoing.url)(str(request.url))
        outgoing.headers = type(outgoing.headers)(request.headers.raw)
        cookies = list(client.cookies.jar)
        try:
            yield outgoing
        except Exception as error:
            # httpcore's first event is that it connects, unless it reuses a connection.
            if is_dropped(error) and events and events[0].endswith("send_request_headers.started"):
                raise StaleConnection(str(error)) from None
            if self.in_process and not _came_through_the_transport(error):
                raise TransportError(f"the request failed: {type(error).__name__}: {error}") from None
            raise
        finally:
            # A cookie kept from one response would tie the next case to this one.
            client.cookies.clear()
            for cookie in cookies:
                client.cookies.jar.set_cookie(cookie)
            request.headers = httpx.Headers(outgoing.headers.raw)  # with what the client's event hooks added


def _came_through_the_transport(error: Exception) -> bool:
    """If not, the app did not raise it: the client is closed, or one of its event hooks raised."""
    frames = (frame for frame, _ in walk_tb(error.__traceback__) if frame.f_globals is not globals())
    return any(frame.f_code.co_name in ("handle_request", "handle_async_request") for frame in frames)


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


def serves_in_process(client_or_transport: Any) -> bool:
    """Whether requests end in an app of this process.

    httpx does not expose a client's transport. If it renames `_transport`, this is False and writes are refused.
    """
    if isinstance(client_or_transport, UserClient):
        return client_or_transport.in_process
    return hasattr(client_or_transport, "app") or hasattr(getattr(client_or_transport, "_transport", None), "app")
