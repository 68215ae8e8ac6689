"""The numbers in a request's body that are neither keys nor choices, also those that are sent as text."""

from typing import Any

from pytest_lingtest.generate.oracles import BaseCase, Turn, distinct_edits
from pytest_lingtest.request.data import Place
from pytest_lingtest.run.checks.equivalence import plain_value


def number_in(value: Any) -> int | float | None:
    number = None if isinstance(value, bool) else plain_value(value)
    return number if isinstance(number, int | float) else None


def amounts_of(base: BaseCase) -> list[Place]:
    """Those that the judge lets a case change."""
    edits = distinct_edits(base, Turn.FIRST)
    return [place for place, it in edits if number_in(it) is not None and "enum" not in base.request_schema(place)]


def spelt(base: BaseCase, place: Place, number: int | float) -> Any:
    """A number as the field takes it. None if the spec forbids it."""
    schemas, schema = base.spec.schemas, base.request_schema(place)
    number = int(number) if number == int(number) else round(number, 2)
    forms = [number] if type(base.request.get(place)) in (int, float) else [number, str(number), f"{number:.2f}"]
    return next((it for it in forms if schemas.is_valid(schema, it, "request")), None)
