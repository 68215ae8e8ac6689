"""A user's own httpx client as a transport. Only its public attributes are used, so Starlette's TestClient fits."""

from typing import Any

import httpx

from pytest_lingtest.run.request import Field

# What every httpx client sends unasked.
_STOCK_HEADERS = frozenset({"accept-encoding", "connection"})


class ClientTransport(httpx.BaseTransport):
    def __init__(self, client: Any) -> None:
        self.client = client

    def fields(self) -> list[Field]:
        """What the client would add to a request. We add it ourselves, so that `"auth": false` can leave it out."""
        client = self.client
        return [
            *(Field("header", name, value) for name, value in client.headers.items() if name not in _STOCK_HEADERS),
            *(Field("query", name, value) for name, value in client.params.multi_items()),
            *(Field("cookie", cookie.name, cookie.value or "") for cookie in client.cookies.jar),
        ]

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        client, seconds = self.client, request.extensions["deadline"].left()
        theirs = client.build_request(request.method, str(request.url), content=request.content, timeout=seconds)
        theirs.url, theirs.headers = type(theirs.url)(str(request.url)), type(theirs.headers)(request.headers.raw)
        cookies = list(client.cookies.jar)
        try:
            answer: httpx.Response = client.send(theirs, stream=True, auth=None, follow_redirects=False)
        finally:
            # A cookie kept from one response would tie the next case to this one.
            client.cookies.clear()
            for cookie in cookies:
                client.cookies.jar.set_cookie(cookie)
            request.headers = httpx.Headers(theirs.headers.raw)  # with what the client's event hooks added
        return answer


def serves_in_process(client_or_transport: Any) -> bool:
    """Whether requests end in an app of this process. httpx has no public way to a client's transport."""
    return hasattr(client_or_transport, "app") or hasattr(getattr(client_or_transport, "_transport", None), "app")
