"""`x-sunset`: the date until which a deprecated part of an API is promised to stay."""

from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from pytest_lingtest.spec.diff.rules import Difference
from pytest_lingtest.spec.operations import text

SUNSET = "x-sunset"


def sunset_date(written: Any) -> date | None:
    """From RFC 3339, or from the HTTP date that a Sunset header has."""
    for read in (datetime.fromisoformat, parsedate_to_datetime) if written else ():
        with suppress(ValueError, OverflowError):
            return read(text(written).upper()).date()
    return None


def removal_by_sunset(written: Any, today: date, *, deprecated: bool, path: str = "") -> Difference | None:
    """None where the date decides nothing, and the removal is an ordinary one."""
    sunset = sunset_date(written)
    if sunset and today < sunset:
        return Difference("removed-before-sunset", f"was removed before its sunset date, {sunset}", path)
    if sunset and deprecated:
        return Difference("removed-after-sunset", f"was removed; its sunset date was {sunset}", path)
    return None
