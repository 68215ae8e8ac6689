"""Expands placeholders, in one pass: a placeholder inside a value is not expanded again."""

import json
import secrets
import string
import uuid
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from typing import Any
from urllib.parse import quote

from pytest_lingtest.cases.placeholders import (
    Placeholder,
    map_text,
    parse,
    random_millennium,
    random_number,
    random_text,
)
from pytest_lingtest.config.environment import read_variable
from pytest_lingtest.errors import CaseError
from pytest_lingtest.text.jsontext import compact_json, plain_json
from pytest_lingtest.text.wording import closest

Lookup = Callable[[Placeholder], Any]

_BYTE_TO_CHARACTER = ((string.ascii_lowercase + string.digits) * 8)[:256].encode()


class Unset(CaseError):
    """A placeholder names a capture that no response gave."""


def new_unique() -> str:
    """Uses `secrets`, since plugins such as pytest-randomly seed `random` before each test."""
    drawn = secrets.token_bytes(12)
    return string.ascii_lowercase[drawn[0] % 26] + drawn[1:].translate(_BYTE_TO_CHARACTER).decode()


def fresh_value(name: str) -> str | int:
    """Of a built-in placeholder."""
    if wanted := random_text(name):
        return "".join(secrets.choice(wanted[0]) for _ in range(wanted[1]))
    if numbers := random_number(name):
        return secrets.choice(numbers)
    if year := random_millennium(name):  # from Tuesday to Thursday, when most things can be booked
        return str(
            date.fromisocalendar(year + secrets.randbelow(1000), 2 + secrets.randbelow(50), 2 + secrets.randbelow(3))
        )
    if name == "now":
        return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return str(uuid.uuid4()) if name == "uuid" else new_unique()


def as_text(value: Any) -> str:
    """Text as it is, and anything else in its JSON spelling."""
    return value if isinstance(value, str) else compact_json(value)


def expand(value: Any, lookup: Lookup) -> Any:
    """A JSON value, filled in. A placeholder that is a whole string keeps its type."""

    def filled(text: str) -> Any:
        if "${" in text and len(pieces := parse(text)) == 1 and isinstance(pieces[0], Placeholder):
            return lookup(pieces[0])
        return expand_text(text, lookup)

    return map_text(value, filled)


def expand_text(text: str, lookup: Lookup, escape: Callable[[str], str] = str) -> str:
    if "${" not in text:
        return text
    return "".join(piece if isinstance(piece, str) else escape(as_text(lookup(piece))) for piece in parse(text))


def expand_path(path: str, lookup: Lookup) -> str:
    def segment(placeholder: Placeholder) -> Any:
        value = lookup(placeholder)
        if value in (None, "", ".", ".."):
            raise CaseError(f"{placeholder} is {json.dumps(value)}, which in a path would name something else")
        return value

    return expand_text(path, segment, lambda text: quote(text, safe="", errors="replace"))


def variable(name: str, variables: Mapping[str, Any]) -> Any:
    """The value of ${var.NAME}. Dots in the name reach into tables."""
    value: Any = variables
    for key in [name] if name in variables else name.split("."):
        if not isinstance(value, Mapping) or key not in value:
            close = closest(name, variables)
            remedy = f"Did you mean ${{var.{close}}}?" if close else "Set it under [variables] in lingtest.toml."
            raise CaseError(f"${{var.{name}}} is not set", remedy=remedy)
        value = value[key]
    return value if isinstance(value, str | int) else plain_json(value)


def environment_variable(name: str) -> str:
    if (value := read_variable(name)) is None:
        raise CaseError(f"the environment variable {name} is not set", remedy=f"Export it; ${{env.{name}}} reads it.")
    return value
