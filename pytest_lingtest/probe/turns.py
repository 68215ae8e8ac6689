"""Take from several sources fairly, since a search may be cut short at any point."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def in_turn(*sources: Iterable[T]) -> Iterator[T]:
    """The first of each, then the second of each, and so on. Nothing is drawn before it is asked for."""
    waiting = [iter(source) for source in sources]
    while waiting:
        for source in list(waiting):
            try:
                yield next(source)
            except StopIteration:
                waiting.remove(source)
