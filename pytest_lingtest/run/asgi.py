"""An ASGI server without a socket: one event loop in a thread, with the app's lifespan around all requests.

httpx's ASGITransport has no lifespan and waits for the whole body, so it cannot test an event stream. anyio's blocking
portal waits for the loop without a timeout, so an app that blocks the loop would outlast the deadline.
"""

import asyncio
import queue
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import httpx

from pytest_lingtest.errors import InputError, TransportError
from pytest_lingtest.run.response import crash_response

Event = dict[str, Any]

_LIFESPAN_S = 60.0
_GRACE_S = 2.0
_MAX_QUEUED_EVENTS = 16


class AsgiTransport(httpx.BaseTransport):
    def __init__(self, app: Any) -> None:
        self._app = app
        self._state: dict[str, Any] = {}
        self._to_app: asyncio.Queue[Event] = asyncio.Queue()
        self._from_app: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run_loop, name="lingtest-app", daemon=True)
        self._thread.start()
        self._lifespan = asyncio.run_coroutine_threadsafe(self._run_lifespan(), self._loop)
        if (problem := self._send_lifespan("startup")) is not None:
            self._stop_loop()
            raise InputError(f"the app did not start: {problem}")

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        call = _Call(self._app, request, self._state, self._loop)
        try:
            start = call.next_event()
        except BaseException:
            call.close()
            raise
        if "crash" in start:
            return crash_response(start["crash"])
        headers = [(bytes(name), bytes(value)) for name, value in start.get("headers", ())]
        response = httpx.Response(start["status"], headers=headers, stream=call)
        if response.status_code == 500 and response.headers.get("content-type", "").startswith("text/plain"):
            call.appends_traceback = True
        return response

    def close(self) -> None:
        if not self._loop.is_closed():
            if not self._lifespan.done():
                self._send_lifespan("shutdown")
            self._stop_loop()

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop):  # at its end, cancels the tasks that are left
            self._loop.run_forever()

    def _stop_loop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(_GRACE_S)

    async def _run_lifespan(self) -> None:
        async def send(event: Event) -> None:
            self._from_app.put(event)

        scope = {"type": "lifespan", "asgi": {"version": "3.0"}, "state": self._state}
        with suppress(Exception):  # by the ASGI specification, this is how an app without a lifespan says so
            await self._app(scope, self._to_app.get, send)
        self._from_app.put({"type": "ended"})

    def _send_lifespan(self, phase: str) -> str | None:
        """Send "startup" or "shutdown" to the app, and return what went wrong, if anything."""
        self._loop.call_soon_threadsafe(self._to_app.put_nowait, {"type": f"lifespan.{phase}"})
        try:
            reply = self._from_app.get(timeout=_LIFESPAN_S)
        except queue.Empty:
            return f"its lifespan took over {_LIFESPAN_S:g} s"
        if not reply["type"].endswith(".failed"):
            return None
        return str(reply.get("message") or "its lifespan failed").strip().splitlines()[-1]


class _Call(httpx.SyncByteStream):
    """One request to the app. Its body is read as the app sends it, so an endless one ends at the deadline."""

    def __init__(self, app: Any, request: httpx.Request, state: dict[str, Any], loop: asyncio.AbstractEventLoop):
        self._request, self._loop = request, loop
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._body_received = self._complete = self.appends_traceback = False
        self._raised: Exception | None = None
        self._disconnected = asyncio.Event()
        self._task: Future[None] = asyncio.run_coroutine_threadsafe(self._run(app, state), loop)

    def next_event(self) -> Event:
        try:
            return self._events.get(timeout=self._request.extensions["deadline"].left())
        except queue.Empty:
            raise httpx.ReadTimeout("the app did not answer") from None

    def __iter__(self) -> Iterator[bytes]:
        while not self._complete:
            event = self.next_event()
            if "crash" in event:
                raise TransportError(f"the app broke off its response: {event['crash']!r}")
            self._complete = not event.get("more_body", False)
            if self._request.method != "HEAD":
                yield event.get("body", b"")
        # Frameworks answer with a bare 500 and raise afterwards, for a server to log. Here there is no such log.
        if self.appends_traceback and wait([self._task], _GRACE_S).done and (crash := self._raised) is not None:
            yield b"\n" + crash_response(crash).content

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._disconnected.set)
        if not self._complete:  # after a whole response the app may go on, with background tasks
            self._task.cancel()

    async def _run(self, app: Any, state: dict[str, Any]) -> None:
        request, url = self._request, self._request.url
        scope = {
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
            "state": state.copy(),
        }
        try:
            await app(scope, self._receive, self._send)
            self._events.put({"crash": RuntimeError("the app returned without finishing a response")})
        except Exception as error:
            self._raised = error
            self._events.put({"crash": error})

    async def _receive(self) -> Event:
        if self._body_received:
            await self._disconnected.wait()
            return {"type": "http.disconnect"}
        self._body_received = True
        return {"type": "http.request", "body": self._request.content, "more_body": False}

    async def _send(self, event: Event) -> None:
        self._events.put(event)
        while self._events.qsize() > _MAX_QUEUED_EVENTS:
            await asyncio.sleep(0.001)
        if event.get("more_body"):
            await asyncio.sleep(0)  # lets a cancellation reach an app that never waits for anything else
