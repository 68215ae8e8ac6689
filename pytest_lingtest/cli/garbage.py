"""Keeps Python's garbage collector from searching, again and again, objects that live to the end."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def fewer_collections() -> Iterator[None]:
    """For a whole command. Old garbage still goes, which matters to a long `lingtest mcp`."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000, 2, 2)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
