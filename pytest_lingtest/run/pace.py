"""How fast requests go, and when one is sent again."""

import math
import threading
import time
from email.utils import parsedate_to_datetime

from pytest_lingtest.run.request import Request
from pytest_lingtest.run.response import Response

_LONGEST_WAIT_S = 60.0
_CLEANUP_RETRIES = 2


class RateLimit:
    """Spaces requests evenly over threads.

    Processes need no channel between them, so this also holds over machines: the wall clock is cut into slots, and
    process `index` of `count` takes every `count`-th.
    """

    def __init__(self, per_second: float, process: tuple[int, int]) -> None:
        self._gap = 1 / per_second
        self._index, self._count = process
        self._next = 0.0
        self._lock = threading.Lock()

    def reserve(self) -> float:
        """Take the next free turn, and return the seconds until it."""
        with self._lock:
            now = time.time()
            turn = max(now, self._next)
            if self._count > 1:
                slot = math.ceil(turn / self._gap)
                turn = (slot + (self._index - slot) % self._count) * self._gap
            self._next = turn + self._gap
        return turn - now


def most_retries(request: Request, response: Response, allowed: int, *, cleanup: bool) -> int:
    """A 429 is a refusal. A gateway's error can hide a write that went through.

    A cleanup that a busy server turns away is tried again unasked: it is no part of a verdict, and would leave litter.
    """
    if cleanup and (response.status == 429 or (response.status == 503 and request.method in ("DELETE", "PUT"))):
        return max(allowed, _CLEANUP_RETRIES)
    return allowed if response.status == 429 or (response.status in (502, 503, 504) and not request.writes) else 0


def retry_wait(backoff: float, retried: int, response: Response | None) -> float | None:
    """Seconds before the next try, or None if the server asks for more than a test should wait."""
    asked = _retry_after(response.headers.get("retry-after", "")) if response else None
    if asked is None:
        return float(min(backoff * 2 ** min(retried, 16), _LONGEST_WAIT_S))
    return asked if asked <= _LONGEST_WAIT_S else None


def _retry_after(text: str) -> float | None:
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return float(text)
    try:
        return max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
