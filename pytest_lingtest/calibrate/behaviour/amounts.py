"""The numbers and dates in a request's body that are neither keys nor choices. A date counts in days."""

from collections.abc import Iterable
from datetime import MAXYEAR, MINYEAR, date, datetime, timedelta
from typing import Any

from pytest_lingtest.generate.oracles import BaseCase, Turn, distinct_edits
from pytest_lingtest.request.data import Place
from pytest_lingtest.run.checks.equivalence import plain_value
from pytest_lingtest.snapshot import form_of


def number_in(value: Any) -> int | float | None:
    """Also of one that is sent as text."""
    number = None if isinstance(value, bool) else plain_value(value)
    return number if isinstance(number, int | float) else None


def is_a_decimal(value: Any) -> bool:
    """As money is written, in text."""
    return isinstance(value, str) and "." in value and number_in(value) is not None


def day_in(value: Any) -> int | None:
    try:
        return date.fromisoformat(value).toordinal() if form_of(value) == "date" else None
    except ValueError:
        return None


def moments_in(fields: Iterable[tuple[Place, Any]]) -> dict[Place, datetime]:
    """Not those of the first and the last year, which stand for "never" and cannot be shifted."""
    moments = {place: moment for place, it in fields if isinstance(moment := plain_value(it), datetime)}
    return {place: it for place, it in moments.items() if MINYEAR < it.year < MAXYEAR}


def shifted(text: str, by: timedelta) -> str:
    """A date or a time, with its fraction and its zone as they are."""
    moved = (plain_value(text) + by).isoformat(timespec="seconds")[: min(len(text), len("2030-01-15T12:00:00"))]
    return str(moved + text[len(moved) :])


def amounts_of(base: BaseCase) -> list[Place]:
    """Those that the judge lets a case change."""
    edits = distinct_edits(base, Turn.FIRST)
    return [place for place, it in edits if number_in(it) is not None and "enum" not in base.request_schema(place)]


def dates_of(base: BaseCase) -> list[Place]:
    return [place for place, value in distinct_edits(base, Turn.FIRST) if day_in(value)]


def spelt(base: BaseCase, place: Place, number: int | float) -> Any:
    """A number as the field takes it. None if the spec forbids it."""
    schemas, schema = base.spec.schemas, base.request_schema(place)
    number = int(number) if number == int(number) else round(number, 2)
    forms = [number] if type(base.request.get(place)) in (int, float) else [number, str(number), f"{number:.2f}"]
    return next((it for it in forms if schemas.is_valid(schema, it, "request")), None)
