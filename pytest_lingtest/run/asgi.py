"""An ASGI server without a socket: one event loop in a thread, with the app's lifespan around all requests."""

import asyncio
import queue
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import httpx

from pytest_lingtest.errors import InputError, TransportError
from pytest_lingtest.run.apps import crash_text

Event = dict[str, Any]

_LIFESPAN_S = 60.0
_GRACE_S = 2.0
_AHEAD = 16


class AsgiTransport(httpx.BaseTransport):
    def __init__(self, app: Any) -> None:
        self._app = app
        self._state: dict[str, Any] = {}
        self._orders: asyncio.Queue[Event] = asyncio.Queue()
        self._replies: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="lingtest-app", daemon=True)
        self._thread.start()
        self._lifespan = asyncio.run_coroutine_threadsafe(self._live(), self._loop)
        if (problem := self._order("startup")) is not None:
            self._stop()
            raise InputError(f"the app did not start: {problem}")

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        call = _Call(self._app, request, self._state, self._loop)
        try:
            start = call.next_event()
        except BaseException:
            call.close()
            raise
        if "crash" in start:
            return httpx.Response(500, headers={"content-type": "text/plain"}, content=crash_text(start["crash"]))
        headers = [(bytes(name), bytes(value)) for name, value in start.get("headers", ())]
        response = httpx.Response(start["status"], headers=headers, stream=call)
        if response.status_code == 500 and response.headers.get("content-type", "").startswith("text/plain"):
            call.tells_crash = True
        return response

    def close(self) -> None:
        if not self._loop.is_closed():
            if not self._lifespan.done():
                self._order("shutdown")
            self._stop()

    async def _live(self) -> None:
        async def reply(event: Event) -> None:
            self._replies.put(event)

        scope = {"type": "lifespan", "asgi": {"version": "3.0"}, "state": self._state}
        with suppress(Exception):  # by the ASGI specification, this is how an app without a lifespan says so
            await self._app(scope, self._orders.get, reply)
        self._replies.put({"type": "over"})

    def _order(self, phase: str) -> str | None:
        """Take the app through a phase of its lifespan; the result is what went wrong."""
        self._loop.call_soon_threadsafe(self._orders.put_nowait, {"type": f"lifespan.{phase}"})
        try:
            reply = self._replies.get(timeout=_LIFESPAN_S)
        except queue.Empty:
            return f"its lifespan took over {_LIFESPAN_S:g} s"
        if not reply["type"].endswith(".failed"):
            return None
        return str(reply.get("message") or "its lifespan failed").strip().splitlines()[-1]

    def _stop(self) -> None:
        async def cancel_the_rest() -> None:
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._loop.shutdown_asyncgens()

        wait([asyncio.run_coroutine_threadsafe(cancel_the_rest(), self._loop)], _GRACE_S)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(_GRACE_S)
        if not self._thread.is_alive():
            self._loop.close()


class _Call(httpx.SyncByteStream):
    """One request to the app. Its body is read as the app sends it, so an endless one meets the deadline."""

    def __init__(self, app: Any, request: httpx.Request, state: dict[str, Any], loop: asyncio.AbstractEventLoop):
        self._request, self._loop = request, loop
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._asked = self._complete = self.tells_crash = False
        self._raised: Exception | None = None
        self._hung_up = asyncio.Event()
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
        if self.tells_crash and wait([self._task], _GRACE_S).done and (crash := self._raised) is not None:
            yield b"\n" + crash_text(crash)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._hung_up.set)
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
        if self._asked:
            await self._hung_up.wait()
            return {"type": "http.disconnect"}
        self._asked = True
        return {"type": "http.request", "body": self._request.content, "more_body": False}

    async def _send(self, event: Event) -> None:
        self._events.put(event)
        while self._events.qsize() > _AHEAD:
            await asyncio.sleep(0.001)
        if event.get("more_body"):
            await asyncio.sleep(0)  # lets a cancellation reach an app that never waits for anything else
