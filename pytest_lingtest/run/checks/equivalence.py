"""Whether a value that came back is the one that was sent, in a spelling of the server's.

`lingtest export` copies this module beside its tests, so it imports only the standard library.
"""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time
from typing import Any


def is_equivalent(actual: Any, wanted: Any) -> bool:
    """An object may have further keys, and a list another order."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(is_equivalent(actual.get(key), it) for key, it in wanted.items())
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(actual) == len(wanted) and _pair_up(actual, wanted)
    if actual is None or wanted is None or isinstance(actual, bool) or isinstance(wanted, bool):
        return actual is wanted
    ours, theirs = plain_value(wanted), plain_value(actual)
    if isinstance(ours, float) and isinstance(theirs, int | float):
        return math.isclose(ours, theirs, rel_tol=1e-6)  # as a 32-bit column keeps it
    return bool(ours == theirs)


def differences(actual: Any, wanted: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """The innermost fields that are not equivalent: the keys of each, what it is, and what was wanted."""
    if isinstance(wanted, dict) and isinstance(actual, dict):
        for key, item in wanted.items():
            yield from differences(actual.get(key), item, (*keys, key))
    elif not is_equivalent(actual, wanted):
        yield keys, actual, wanted


def _pair_up(actual: Sequence[Any], wanted: Sequence[Any]) -> bool:
    left = list(actual)
    for item in wanted:
        index = next((index for index, other in enumerate(left) if is_equivalent(other, item)), None)
        if index is None:
            return False
        del left[index]
    return True


def plain_value(value: Any) -> Any:
    """A text as the number or the time that it spells, or else in one case. A time without a zone is in UTC."""
    if not isinstance(value, str):
        return value
    for read in (int, _finite, _moment, _time_of_day):
        try:
            return read(value)
        except ValueError:
            continue
    return value.strip().casefold().removesuffix("/")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _time_of_day(text: str) -> time:
    read = time.fromisoformat(text)
    return read if read.tzinfo else read.replace(tzinfo=UTC)
