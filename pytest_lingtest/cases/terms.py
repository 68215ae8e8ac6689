"""What a report shares with a case file. It is apart from the format, whose models are slow to import."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, WithJsonSchema

from pytest_lingtest.text.record import Record

Kind = Literal["happy", "boundary", "negative", "auth", "lifecycle", "query", "isolation"]


class SourceRequirement(Record):
    """The quoted requirement that a case checks."""

    quote: str
    file: str | None = None
    line: int | None = None


def _status(value: object) -> int | str:
    if isinstance(value, (int, float)) and value in range(100, 600):
        return int(value)
    text = str(value).strip().upper()
    if not re.fullmatch(r"[1-5]([0-9]{2}|XX)", text):
        raise ValueError(f'{value!r} is not a status; write a code such as 200 or a range such as "4XX"')
    return int(text) if text.isdigit() else text


def _statuses(value: object) -> object:
    if value == []:
        raise ValueError("list at least one status")
    return [_status(item) for item in value] if isinstance(value, list) else _status(value)


_STATUS_SCHEMA: dict[str, Any] = {
    "type": ["integer", "string"],
    "minimum": 100,
    "maximum": 599,
    "pattern": r"^\s*[1-5]([0-9]{2}|[Xx]{2})\s*$",
}

ExpectedStatus = Annotated[
    int | str | list[int | str],
    BeforeValidator(_statuses),
    WithJsonSchema({"anyOf": [_STATUS_SCHEMA, {"type": "array", "items": _STATUS_SCHEMA, "minItems": 1}]}),
]


def listed_statuses(expected: ExpectedStatus) -> list[int | str]:
    return expected if isinstance(expected, list) else [expected]


def status_matches(expected: ExpectedStatus, status: int) -> bool:
    """Whether a status is the code, in the range, or in the list."""
    if isinstance(expected, int):
        return status == expected
    options = listed_statuses(expected)
    return status in options or f"{status // 100}XX" in options
