"""Runs cases on threads, and brings them to an orderly stop."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial

from pytest_lingtest.artifacts.report import Leftover, TestResult
from pytest_lingtest.errors import SafetyError
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.run.selection import Chosen, SpecOf
from pytest_lingtest.run.signals import termination_as_interrupt
from pytest_lingtest.run.target import Target
from pytest_lingtest.run.wire import Stopped

INTERRUPTED = "interrupted"


class Crew:
    """Even one worker has a thread of its own. Ctrl-C then never interrupts between a write and its reply."""

    def __init__(self, target: Target, spec_of: SpecOf, on_result: Callable[[TestResult], object] | None) -> None:
        self.stopped: str | None = None
        self.leftovers: list[Leftover] = []
        self._target, self._spec_of, self._on_result = target, spec_of, on_result
        self._results: dict[int, TestResult] = {}
        self._crash: BaseException | None = None
        self._lock = threading.Lock()

    def run(self, chosen: Sequence[Chosen]) -> list[TestResult]:
        """The results in the order of the cases, whichever ended first."""
        done = [threading.Event() for _ in range(min(self._target.settings.workers, len(chosen)))]
        waiting = deque([*enumerate(chosen), *[None] * len(done)])  # each worker ends at a None
        with termination_as_interrupt():
            try:
                for event in done:
                    work = partial(copy_context().run, self._work, waiting, event)  # with the access policy
                    threading.Thread(target=work, name="lingtest", daemon=True).start()
            except KeyboardInterrupt:
                self._stop(INTERRUPTED)
                done = done[: done.index(event)]
            finished = self._wait(done) or self._wait(done)
        if finished:
            self._target.wire.stopping.clear()
        else:
            self.stopped = f"{INTERRUPTED} twice, so some cleanups did not run"
        if self._crash is not None:
            raise self._crash
        self.stopped = self.stopped or self._target.down
        return [result for _, result in sorted(self._results.copy().items())]

    def _wait(self, done: Sequence[threading.Event]) -> bool:
        try:
            for event in done:
                while not event.wait(0.2):  # on Windows a wait without a timeout ignores Ctrl-C
                    pass
        except KeyboardInterrupt:
            self._stop(INTERRUPTED)
            return False
        return True

    def _stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason
        self._target.stop()

    def _work(self, waiting: deque[tuple[int, Chosen] | None], done: threading.Event) -> None:
        runner = Runner(self._target)
        try:
            with self._guarded():
                while self.stopped is None and (job := waiting.popleft()):
                    index, (suite, case) = job
                    result = runner.run(case, suite, self._spec_of(suite))
                    with self._lock:
                        self._results[index] = result
                        if self._on_result:
                            self._on_result(result)
            with self._guarded():
                self.leftovers.extend(runner.close())
        finally:
            done.set()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (Stopped, KeyboardInterrupt):
            self._stop(INTERRUPTED)
        except SafetyError as refusal:
            self.stopped = self.stopped or self._target.redactor.text(str(refusal))
        except BaseException as error:
            self._crash = error
            self._stop("a worker crashed")
