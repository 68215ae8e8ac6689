"""The text of a header or a parameter, read as the value that its schema describes."""

import re
from email.utils import parsedate_to_datetime
from typing import Any

from pytest_lingtest.spec.dialect import retyped
from pytest_lingtest.spec.keywords import UNIONS, json_type, listed_values, types_of
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Parameter, Schema
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.jsontext import json_or_text

DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def header_value(text: str, header: Parameter, schemas: Schemas) -> Any:
    """The value to validate. Text that cannot be read as its type stays text, and so fails as it should."""
    if header.media_type and is_json(header.media_type):
        return json_or_text(text)
    flat = schemas.flatten(header.schema)
    if {"array", "object"} & {*types_of(flat)} and isinstance(parsed := json_or_text(text), dict | list):
        return parsed  # frameworks describe a header of JSON by its schema alone
    pieces = [piece.strip() for piece in text.split(DELIMITERS.get(header.style, ","))] if text.strip() else []
    if "array" in types_of(flat):
        return typed(pieces, flat, schemas)
    if "object" in types_of(flat):
        pairs = [piece.partition("=")[::2] for piece in pieces] if header.explode else paired(pieces)
        return typed(dict(pairs), flat, schemas)
    if flat.get("format") in ("date-time", "date"):
        return _from_http_date(text, flat["format"])
    return typed(text.strip(), header.schema, schemas)


def cookie_plan(header: Parameter, schemas: Schemas) -> dict[str, Any]:
    """The type of a `Set-Cookie` header, and the names of the cookies that its pattern or values are about."""
    flat = schemas.flatten(header.schema)
    options = [flat, *(schemas.flatten(branch) for union in UNIONS for branch in flat.get(union, ()))]
    written = [text for it in options for text in (it.get("pattern", ""), *map(str, listed_values(it)))]
    starts = (re.match(r"\^?\(?(?:\?:)?([\w.|-]+)\)?=", re.sub(r"\\([.-])", r"\1", text)) for text in written)
    kind = next((name for name in ("array", "object") if name in types_of(flat)), "string")
    return {"type": kind, "names": [name for found in starts if found for name in found[1].split("|")]}


def paired(pieces: list[str]) -> list[tuple[str, str]]:
    return list(zip(pieces[::2], pieces[1::2], strict=False))


def typed(value: Any, schema: Schema, schemas: Schemas) -> Any:
    """Text, or a list or an object of texts, in the types that a schema names."""
    flat = schemas.flatten(schema)
    if isinstance(value, list):
        return [typed(item, flat.get("items", True), schemas) for item in value]
    if isinstance(value, dict):
        properties, others = flat.get("properties", {}), flat.get("additionalProperties", True)
        return {name: typed(item, properties.get(name, others), schemas) for name, item in value.items()}
    options = [flat, *(schemas.flatten(branch) for union in UNIONS for branch in flat.get(union, ()))]
    types = [name for option in options for name in types_of(option) or map(json_type, listed_values(option))]
    other = retyped(value, [name for name in types if name != "string"])
    if "string" in types and (other is value or schemas.is_valid(schema, value, "response")):
        return value
    return other


def _from_http_date(text: str, name: str) -> str:
    """Specs call `Last-Modified` and `Expires` date-times, and HTTP has its own way to write those."""
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return text
    return moment.isoformat() if name == "date-time" else moment.date().isoformat()
