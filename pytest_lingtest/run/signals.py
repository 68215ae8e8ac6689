"""Ctrl-C, SIGTERM and SIGHUP all mean: stop, but clean up first."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from pytest_lingtest.run.target import Target

_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def termination_as_interrupt() -> AbstractContextManager[object]:
    """CI cancels a job with SIGTERM, and a closed terminal sends SIGHUP."""
    return _handled(_TERMINATIONS, signal.default_int_handler)


@contextmanager
def deferred_interrupt(target: Target) -> Iterator[None]:
    """A first signal stops the target, and is raised as KeyboardInterrupt when the block ends. A second is at once.

    An exception between a write and its response would lose the key that the cleanup needs.
    """
    stoppers: list[threading.Thread] = []

    def stop(*_: object) -> None:
        if stoppers:
            raise KeyboardInterrupt
        # In a thread, since the interrupted code may hold a lock that `stop` needs.
        stoppers.append(threading.Thread(target=target.stop))
        stoppers[0].start()

    try:
        with _handled([signal.SIGINT, *_TERMINATIONS], stop):
            yield
    finally:
        if stoppers:
            stoppers[0].join()
            target.wire.stopping.clear()  # the user's fixtures may still send requests as they are torn down
            raise KeyboardInterrupt from None


@contextmanager
def _handled(signals: list[signal.Signals], handler: Callable[..., Any]) -> Iterator[None]:
    """A signal that is ignored, or that someone else handles, is left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    found = {number: signal.getsignal(number) for number in signals} if is_main else {}
    free = {number: old for number, old in found.items() if old in (signal.SIG_DFL, signal.default_int_handler)}
    for number in free:
        signal.signal(number, handler)
    try:
        yield
    finally:
        for number, old in free.items():
            if signal.getsignal(number) is handler:
                signal.signal(number, old)
