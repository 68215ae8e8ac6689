"""OpenAPI's parameter styles: a value as text, and back. Placeholders stay live throughout."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from pytest_lingtest.cases import placeholders
from pytest_lingtest.request.data import leaves
from pytest_lingtest.spec.headers import DELIMITERS, paired, typed
from pytest_lingtest.spec.keywords import types_of
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Parameter
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.jsontext import compact_json, json_or_text


def text(value: Any) -> str:
    """Text as it is, null as nothing, and anything else in its JSON spelling."""
    if isinstance(value, str):
        return value
    return "" if value is None else compact_json(value)


def encoded(value: Any, safe: str = "") -> str:
    """Percent-encoded, but for placeholders, which are encoded when they are expanded."""
    return _encoded(text(value), safe)


@lru_cache(maxsize=4096)
def _encoded(written: str, safe: str) -> str:
    pieces = placeholders.parse(written)
    return "".join(quote(piece, safe, errors="replace") if isinstance(piece, str) else str(piece) for piece in pieces)


def decoded(written: str) -> str:
    pieces = placeholders.parse(written)
    return "".join(placeholders.escape(unquote(piece)) if isinstance(piece, str) else str(piece) for piece in pieces)


def as_one(parameter: Parameter, value: Any, write: Callable[[Any], str] = text) -> str:
    """A value as one text, for a path, a header or a field that is not exploded."""
    if parameter.media_type:
        return write(compact_json(value) if is_json(parameter.media_type) else text(value))
    if parameter.style == "simple" and isinstance(value, str):
        return write(value)
    prefix, separator = _marks(parameter)
    if isinstance(value, dict):
        glue = "=" if parameter.explode else ","
        glue = DELIMITERS.get(parameter.style, glue)
        if parameter.style == "matrix" and parameter.explode:
            prefix = separator = ";"
        pairs = (f"{write(placeholders.escape(key))}{glue}{write(item)}" for key, item in value.items())
        return prefix + separator.join(pairs)
    return prefix + separator.join(map(write, value if isinstance(value, list) else [value]))


def as_fields(parameter: Parameter, value: Any) -> dict[str, Any]:
    """A value as the fields of a query or a form, where a list repeats its name."""
    name = parameter.name
    if parameter.media_type:
        return {name: as_one(parameter, value)}
    if not isinstance(value, dict | list):
        return {name: _field(value)}
    if parameter.style == "deepObject":
        return {name + "".join(f"[{key}]" for key in place): _field(leaf) for place, leaf in leaves(value)}
    if not parameter.explode:
        return {name: as_one(parameter, value)}
    members = value if isinstance(value, dict) else {name: value}
    return {key: [*map(_field, item)] if isinstance(item, list) else _field(item) for key, item in members.items()}


def from_one(parameter: Parameter, written: str, schemas: Schemas, read: Callable[[str], str] = str) -> Any:
    """The inverse of `as_one`."""
    if parameter.media_type:
        return json_or_text(read(written)) if is_json(parameter.media_type) else read(written)
    prefix, separator = _marks(parameter)
    types = types_of(schemas.flatten(parameter.schema))
    if "object" in types and parameter.style == "matrix" and parameter.explode:
        prefix = separator = ";"
    rest = written.removeprefix(prefix)
    pieces = rest.split(separator) if rest else []
    value: Any = read(rest)
    if "array" in types and not _is_placeholder(rest) and (separator != "." or "${" not in rest):
        value = [*map(read, pieces)]
    elif "array" in types:
        value = [value]
    elif "object" in types:
        pairs = [piece.partition("=")[::2] for piece in pieces] if parameter.explode else paired(pieces)
        value = {read(key): read(item) for key, item in pairs}
    # Text that would be written differently once typed, such as 007, stays text.
    options = (typed(value, parameter.schema, schemas), value)
    write = encoded if read is decoded else text
    return next((one for one in options if read(as_one(parameter, one, write)) == read(written)), read(rest))


def from_fields(parameter: Parameter, fields: dict[str, Any], schemas: Schemas) -> dict[str, Any]:
    """The inverse of `as_fields`, by name. It takes the fields that it reads out of `fields`."""
    name, flat = parameter.name, schemas.flatten(parameter.schema)
    if name in fields:
        value = fields.pop(name)
        is_styled = parameter.media_type or (not parameter.explode and {"array", "object"} & set(types_of(flat)))
        return {name: from_one(parameter, value, schemas) if is_styled and isinstance(value, str) else value}
    if parameter.style == "deepObject":
        inner = {key: fields.pop(key) for key in list(fields) if key.startswith(f"{name}[") and key.endswith("]")}
        return _unbracketed(inner)
    if parameter.explode and not parameter.media_type:
        members = {key: fields.pop(key) for key in list(fields) if key in flat.get("properties", ())}
        return {name: members} if members else {}
    return {}


def _marks(parameter: Parameter) -> tuple[str, str]:
    """What comes before a value, and what comes between its items."""
    if parameter.style == "label":
        return ".", "." if parameter.explode else ","
    if parameter.style == "matrix":
        return f";{parameter.name}=", f";{parameter.name}=" if parameter.explode else ","
    if separator := DELIMITERS.get(parameter.style):
        return "", quote(separator) if parameter.location == "path" else separator
    return "", ","


def _is_placeholder(written: str) -> bool:
    pieces = placeholders.parse(written)
    return len(pieces) == 1 and not isinstance(pieces[0], str)


def _field(value: Any) -> Any:
    return text(value) if isinstance(value, dict | list | None) else value


def _unbracketed(fields: Mapping[str, Any]) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for key, value in fields.items():
        *parents, last = key.replace("]", "").split("[")
        node = root
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = value
    return {name: _listed(value) for name, value in root.items()}


def _listed(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    items = {key: _listed(item) for key, item in value.items()}
    return list(items.values()) if list(items) == [str(index) for index in range(len(items))] else items
