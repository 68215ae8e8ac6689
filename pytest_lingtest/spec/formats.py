"""The formats that a response is held to by default."""

import re
from collections.abc import Callable
from datetime import date
from functools import lru_cache

_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_TIME = re.compile(r"([01]\d|2[0-3]):[0-5]\d(:([0-5]\d|60)([.,]\d+)?)?([Zz]|[-+]\d\d(:?\d\d)?)?", re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


def _is_date(text: str) -> bool:
    try:
        return bool(_DATE.fullmatch(text) and date.fromisoformat(text))
    except ValueError:
        return False


_is_day = lru_cache(maxsize=1024)(_is_date)  # the times in a run's responses share few days


def _is_date_time(text: str) -> bool:
    return _is_day(text[:10]) and text[10:11] in ("T", "t", " ") and bool(_TIME.fullmatch(text[11:]))


def _is_uri(text: str) -> bool:
    """Relative references and templates pass, as does the empty text that stands for "not set"."""
    return not re.search(r"\s", text) or bool(re.match(r"[a-zA-Z][\w+.-]*://", text))


# Each allows the variants that well-behaved servers really send.
RESPONSE_CHECKS: dict[str, Callable[[str], bool]] = {
    "date": _is_date,
    "time": lambda text: bool(_TIME.fullmatch(text)),
    "date-time": _is_date_time,
    "uuid": lambda text: bool(_UUID.fullmatch(text)),
    "email": lambda text: not text or "@" in text[1:-1],
    "uri": _is_uri,
}
RESPONSE_FORMATS = frozenset({*RESPONSE_CHECKS, "ipv4", "ipv6"})
