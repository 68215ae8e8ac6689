"""The event loops on which the synchronous engine runs async code: its own, or one that pytest fixtures use."""

import asyncio
import queue
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from contextvars import Context, copy_context
from time import monotonic
from typing import Any, TypeVar, cast

import httpx

from pytest_lingtest.run.response import SetupError

T = TypeVar("T")

GRACE_S = 2.0
_TURN_S = 0.001


class OwnLoop:
    """Runs in a thread, so a deadline holds even while an app blocks it.

    anyio's blocking portal waits for its loop without a timeout.
    """

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="lingtest-app", daemon=True)
        self._thread.start()

    def start(self, coroutine: Coroutine[Any, Any, None]) -> Future[None]:
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop)

    def put(self, events: queue.SimpleQueue[T], event: T) -> None:
        """Called on the loop."""
        events.put(event)

    def get(self, events: queue.SimpleQueue[T], seconds: float) -> T:
        """Raises queue.Empty if nothing comes in time."""
        return events.get(timeout=seconds)

    def close(self) -> None:
        if not self.loop.is_closed():
            self.loop.call_soon_threadsafe(self.loop.stop)
            self._thread.join(GRACE_S)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop):  # at its end, cancels the tasks that are left
            self.loop.run_forever()


class BorrowedLoop:
    """A loop that is idle during a synchronous test. Whoever waits runs it, so all stays in the fixtures' thread.

    `context` has the fixtures' context variables. `others` are their other loops, where a server may be running.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.context = Context()
        self.others: Sequence[asyncio.AbstractEventLoop] = ()
        self._woken: asyncio.Future[None] | None = None
        self._lock = threading.Lock()

    def start(self, coroutine: Coroutine[Any, Any, None]) -> Future[None]:
        context = copy_context()
        for variable, value in self.context.items():
            if variable not in context:
                context.run(variable.set, value)
        return context.run(asyncio.run_coroutine_threadsafe, coroutine, self.loop)

    def put(self, events: queue.SimpleQueue[T], event: T) -> None:
        """Called on the loop."""
        events.put(event)
        self._wake()

    def get(self, events: queue.SimpleQueue[T], seconds: float) -> T:
        """Raises queue.Empty if nothing comes in time."""
        self.run_until(lambda: not events.empty(), seconds)
        return events.get_nowait()

    def run_until(self, is_done: Callable[[], bool], seconds: float) -> None:
        end = monotonic() + seconds
        with self._lock:
            while not is_done() and (left := end - monotonic()) > 0:
                others = [other for other in self.others if not other.is_closed()]
                self._run_for(min(left, _TURN_S) if others else left)
                for other in others:
                    other.run_until_complete(asyncio.sleep(0))

    def run_during(self, call: Future[T]) -> T:
        """The result of a call in another thread, which must end by itself."""
        call.add_done_callback(self._wake_from_thread)
        while not call.done():
            self.run_until(call.done, GRACE_S)
        return call.result()

    def require_idle(self) -> None:
        if self.loop.is_running() and not self._lock.locked():
            raise SetupError("a request cannot be sent from async code that runs on the fixtures' event loop")

    def _run_for(self, seconds: float) -> None:
        self._woken = self.loop.create_future()
        timer = self.loop.call_later(seconds, self._wake)
        try:
            self.loop.run_until_complete(self._woken)
        finally:
            timer.cancel()

    def _wake(self) -> None:
        if self._woken is not None and not self._woken.done():
            self._woken.set_result(None)

    def _wake_from_thread(self, _: object) -> None:
        with suppress(RuntimeError):  # after Ctrl-C the loop may be closed by now
            self.loop.call_soon_threadsafe(self._wake)


Loop = OwnLoop | BorrowedLoop


class BesideLoop(httpx.BaseTransport):
    """Makes a blocking transport's calls in a thread, since the server that answers may be a task of the loop."""

    def __init__(self, transport: httpx.BaseTransport, loop: BorrowedLoop, thread: Executor) -> None:
        self._transport, self._loop, self._thread = transport, loop, thread

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        response = self._call(self._transport.handle_request, request)
        if not response.is_stream_consumed:
            body = _Body(response, self._call)
            return httpx.Response(response.status_code, headers=response.headers.raw, stream=body)
        return response

    def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        return self._loop.run_during(self._thread.submit(copy_context().run, function, *arguments))


class _Body(httpx.SyncByteStream):
    def __init__(self, response: httpx.Response, call: Callable[..., Any]) -> None:
        self._response, self._call = response, call

    def __iter__(self) -> Iterator[bytes]:
        chunks = iter(cast(httpx.SyncByteStream, self._response.stream))
        while (chunk := self._call(next, chunks, None)) is not None:
            yield chunk

    def close(self) -> None:
        self._response.close()
