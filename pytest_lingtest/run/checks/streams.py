"""Splits a stream into its items: JSON Lines, JSON text sequences (RFC 7464) and server-sent events.

Exported tests get a copy, so it imports only the standard library.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

_RECORD_SEPARATOR = "\x1e"


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a JSON value")


parse_json = json.JSONDecoder(parse_constant=_refuse_constant).decode


def records(text: str) -> list[str]:
    """The JSON texts of a stream. Those of a text sequence may span lines."""
    separator = _RECORD_SEPARATOR if text.lstrip("\r\n").startswith(_RECORD_SEPARATOR) else "\n"
    return [record for record in text.split(separator) if record.strip()]


def events(text: str) -> Iterator[dict[str, Any]]:
    """Each event's fields, as the HTML standard reads them. One that lacks its closing blank line was cut short."""
    event: dict[str, Any] = {}
    for line in re.split(r"\r\n|\r|\n", text)[:-1]:
        name, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if not line:
            if "data" in event:  # A client is told of no other.
                yield event | {"data": "\n".join(event["data"])}
            event = {}
        elif name == "data":
            event.setdefault(name, []).append(value)
        elif name in ("event", "id"):
            event[name] = value
        elif name == "retry" and re.fullmatch(r"[0-9]{1,18}", value):
            event[name] = int(value)
