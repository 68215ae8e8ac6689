"""An ASGI server without a socket, with the app's lifespan around all requests.

httpx's ASGITransport has no lifespan and waits for the whole body, so it cannot test an event stream.
"""

import asyncio
import queue
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import httpx

from pytest_lingtest.errors import InputError
from pytest_lingtest.run.loops import GRACE_S, BorrowedLoop, Loop
from pytest_lingtest.run.response import crash_response

Event = dict[str, Any]
Send = Callable[[Event], Awaitable[None]]
Receive = Callable[[], Awaitable[Event]]

_LIFESPAN_S = 60.0
_MAX_QUEUED_EVENTS = 16


class AsgiTransport(httpx.BaseTransport):
    def __init__(self, app: Any, loop: Loop, lifespan_s: float | None = None) -> None:
        self.app, self._loop, self._lifespan_s = app, loop, lifespan_s or _LIFESPAN_S
        self._state: dict[str, Any] = {}
        self._to_app: asyncio.Queue[Event] = asyncio.Queue()
        self._from_app: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._lifespan = loop.start(self._run_lifespan())
        if (problem := self._send_lifespan("startup")) is not None:
            self._lifespan.cancel()
            raise InputError(f"the app did not start: {problem}")

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        call = Call(partial(self.app, self._scope_of(request)), request, self._loop)
        response = call.response()
        if response.status_code == 500 and response.headers.get("content-type", "").startswith("text/plain"):
            call.appends_traceback = True
        return response

    def close(self) -> None:
        if not self._lifespan.done():
            self._send_lifespan("shutdown")

    def _scope_of(self, request: httpx.Request) -> Event:
        url = request.url
        return {
            "type": "http",
            "asgi": {"version": "3.0"},
            "http_version": "1.1",
            "method": request.method,
            "scheme": url.scheme,
            "path": url.path,
            "raw_path": url.raw_path.partition(b"?")[0],
            "query_string": url.query,
            "root_path": "",
            "headers": [(name.lower(), value) for name, value in request.headers.raw],
            "server": (url.host, url.port or (443 if url.scheme == "https" else 80)),
            "client": ("127.0.0.1", 50000),
            "state": self._state.copy(),
        }

    async def _run_lifespan(self) -> None:
        async def send(event: Event) -> None:
            self._loop.put(self._from_app, event)

        scope = {"type": "lifespan", "asgi": {"version": "3.0"}, "state": self._state}
        # By the ASGI specification, raising is how an app without a lifespan says so. An exit would end the loop.
        with suppress(Exception, SystemExit):
            await self.app(scope, self._to_app.get, send)
        await send({"type": "ended"})

    def _send_lifespan(self, phase: str) -> str | None:
        """Send "startup" or "shutdown" to the app, and return what went wrong, if anything."""
        self._loop.loop.call_soon_threadsafe(self._to_app.put_nowait, {"type": f"lifespan.{phase}"})
        try:
            reply = self._loop.get(self._from_app, self._lifespan_s)
        except queue.Empty:
            return f"its lifespan took over {self._lifespan_s:g} s"
        if not reply["type"].endswith(".failed"):
            return None
        return str(reply.get("message") or "its lifespan failed").strip().splitlines()[-1]


class Call(httpx.SyncByteStream):
    """One request that a coroutine answers with ASGI events. The body is read as it comes, up to the deadline."""

    def __init__(self, answer: Callable[[Receive, Send], Awaitable[None]], request: httpx.Request, loop: Loop) -> None:
        self._request, self._loop = request, loop
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._ended: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._body_received = self._complete = self.appends_traceback = False
        self._raised: Exception | None = None
        self._disconnected = asyncio.Event()
        self._task = loop.start(self._run(answer))

    def response(self) -> httpx.Response:
        """This, and reading the body, raise what the coroutine raised."""
        try:
            start = self._next_event()
        except BaseException:
            self.close()
            raise
        headers = [(bytes(name), bytes(value)) for name, value in start.get("headers", ())]
        return httpx.Response(start["status"], headers=headers, stream=self)

    def __iter__(self) -> Iterator[bytes]:
        while not self._complete:
            event = self._next_event()
            self._complete = not event.get("more_body", False)
            if self._request.method != "HEAD":
                yield event.get("body", b"")
        # Frameworks answer with a bare 500 and raise afterwards, for a server to log. Here there is no such log.
        if self.appends_traceback:
            self._wait_for_end()
            if self._raised is not None:
                yield b"\n" + crash_response(self._raised).content

    def close(self) -> None:
        self._loop.loop.call_soon_threadsafe(self._disconnected.set)
        if not self._complete:  # after a whole response the app may go on, with background tasks
            self._task.cancel()
        if isinstance(self._loop, BorrowedLoop):  # it stops when we stop waiting
            self._wait_for_end()

    def _next_event(self) -> Event:
        while True:
            with suppress(queue.Empty):  # the deadline raises
                event = self._loop.get(self._events, self._request.extensions["deadline"].left())
                break
        if "crash" in event:
            raise event["crash"]
        return event

    def _wait_for_end(self) -> None:
        with suppress(queue.Empty):
            self._ended.put(self._loop.get(self._ended, GRACE_S))

    async def _run(self, answer: Callable[[Receive, Send], Awaitable[None]]) -> None:
        try:
            await answer(self._receive, self._send)
            self._loop.put(self._events, {"crash": RuntimeError("the app returned without finishing a response")})
        except Exception as error:
            self._raised = error
            self._loop.put(self._events, {"crash": error})
        finally:
            self._loop.put(self._ended, None)

    async def _receive(self) -> Event:
        if self._body_received:
            await self._disconnected.wait()
            return {"type": "http.disconnect"}
        self._body_received = True
        return {"type": "http.request", "body": self._request.content, "more_body": False}

    async def _send(self, event: Event) -> None:
        self._loop.put(self._events, event)
        while self._events.qsize() > _MAX_QUEUED_EVENTS:
            await asyncio.sleep(0.001)
        if event.get("more_body"):
            await asyncio.sleep(0)  # lets a cancellation reach an app that never waits for anything else
