"""The rate limit, and the rules for retries."""

import math
import threading
import time
from email.utils import parsedate_to_datetime

from pytest_lingtest.run.response import Response

_MAX_WAIT_S = 60.0
_BUSY_RETRIES = 2


class RateLimit:
    """Spaces requests evenly over threads.

    Processes need no channel between them, so this also holds over machines: the wall clock is cut into slots, and
    process `index` of `count` takes every `count`-th.
    """

    def __init__(self, per_second: float, process: tuple[int, int]) -> None:
        self._interval = 1 / per_second
        self._index, self._count = process
        self._next = 0.0
        self._lock = threading.Lock()

    def reserve(self) -> float:
        """Reserve the next free slot, and return the seconds until it."""
        with self._lock:
            now = time.time()
            send_at = max(now, self._next)
            if self._count > 1:
                slot = math.ceil(send_at / self._interval)
                send_at = (slot + (self._index - slot) % self._count) * self._interval
            self._next = send_at + self._interval
        return send_at - now


def max_retries(response: Response, allowed: int, *, writes: bool, cleanup: bool, prepares: bool) -> int:
    """After a 429 nothing was done. After a gateway error a write may have been done, so only reads are retried.

    A cleanup that a busy server refuses is always retried: it affects no verdict, and would leave data behind.
    So is a request that only `prepares` a case, after a 429: a rate limit says nothing of that case.
    """
    is_unavailable = response.status == 503 and response.request.method in ("DELETE", "PUT")
    if (cleanup and is_unavailable) or ((cleanup or prepares) and response.status == 429):
        return max(allowed, _BUSY_RETRIES)
    return allowed if response.status == 429 or (response.status in (502, 503, 504) and not writes) else 0


def retry_wait(backoff: float, retried: int, response: Response | None) -> float | None:
    """Seconds before the next try, or None if the server asks for more than a test should wait."""
    requested = _retry_after(response.headers.get("retry-after", "")) if response else None
    if requested is None:
        return float(min(backoff * 2 ** min(retried, 16), _MAX_WAIT_S))
    return requested if requested <= _MAX_WAIT_S else None


def _retry_after(text: str) -> float | None:
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return float(text)
    try:
        return max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
