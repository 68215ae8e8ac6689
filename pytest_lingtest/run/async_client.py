"""Sends our requests through an `AsyncClient` of httpx or httpx2, on an event loop."""

from functools import partial
from typing import Any

import httpx

from pytest_lingtest.run.asgi import Call, Event, Receive, Send
from pytest_lingtest.run.client import SEND_AS_IT_IS, HttpxClient
from pytest_lingtest.run.loops import Loop


class AsyncHttpxClient(HttpxClient):
    def __init__(self, client: Any, loop: Loop) -> None:
        super().__init__(client)
        self._loop = loop

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return Call(partial(self._answer, request), request, self._loop).response()

    async def _answer(self, request: httpx.Request, _: Receive, send: Send) -> None:
        events: list[str] = []

        async def trace(event: str, _: object) -> None:
            events.append(event)

        with self._outgoing(request, events) as outgoing, _Tap(self.client, send) as tap:
            outgoing.extensions["trace"] = trace
            response = await self.client.send(outgoing, **SEND_AS_IT_IS)
        try:
            if not tap.has_started:
                await _relay(response, send)
        finally:
            await response.aclose()
        # Only now, so that an exception after the app's last byte is raised too, as the client would raise it.
        await send({"body": b""})


async def _relay(response: Any, send: Send) -> None:
    is_decoded = response.is_stream_consumed  # by an event hook, or a mock transport
    headers = [pair for pair in response.headers.raw if not (is_decoded and pair[0].lower() == b"content-encoding")]
    await send({"status": response.status_code, "headers": headers})
    if is_decoded:
        await send({"body": response.content, "more_body": True})
    else:
        async for chunk in response.aiter_raw():
            await send({"body": chunk, "more_body": True})


class _Tap:
    """Passes on a response as the app sends it. ASGITransport gives none before the end, which may never come."""

    def __init__(self, client: Any, send: Send) -> None:
        self.has_started = False
        self._send = send
        self._transport: Any = getattr(client, "_transport", None)
        self._app: Any = getattr(self._transport, "app", None)

    def __enter__(self) -> "_Tap":
        if self._app is not None:
            self._transport.app = self._tapped_app
        return self

    def __exit__(self, *_: object) -> None:
        if self._app is not None:
            self._transport.app = self._app

    async def _tapped_app(self, scope: Event, receive: Receive, send: Send) -> None:
        async def send_to_both(event: Event) -> None:
            await send(event)
            if event["type"] in ("http.response.start", "http.response.body"):
                self.has_started = True
                await self._send(event | {"more_body": True})

        self._transport.app = self._app  # the app may use this client too
        await self._app(scope, receive, send_to_both)
