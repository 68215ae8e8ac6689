"""The interface of a sandbox back end."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from pytest_lingtest.config.settings import Settings


@dataclass(frozen=True)
class Channel:
    """The standard streams of a running sandbox. `kill` may be called from any thread, and ends `output`."""

    output: Iterator[bytes]
    send: Callable[[bytes], None]
    kill: Callable[[], None]


class Backend(Protocol):
    """The constructor raises SandboxError, with a remedy, if the back end cannot work on this machine."""

    name: str
    counted_by_cgroup: bool

    def start(self, arguments: Sequence[str], caps: Settings) -> AbstractContextManager[Channel]:
        """Run Python as process 1, with no network and only /tmp to write to. Leaving the context destroys it."""
