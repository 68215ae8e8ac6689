"""OpenAPI's parameter styles: a value as text, and back. Placeholders stay live throughout."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from pytest_lingtest.cases import placeholders
from pytest_lingtest.request.data import leaves
from pytest_lingtest.spec.headers import DELIMITERS, paired, typed
from pytest_lingtest.spec.keywords import types_of
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Parameter
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.jsontext import compact_json, json_or_text
from pytest_lingtest.text.pointers import pointer

_RESERVED = frozenset(":/?@!$'()*;=%")  # a comma is sent bare anyway


class UrlField(NamedTuple):
    """A field of a query or a form, with what a step's `delimiters` and `allow_reserved` must say of it."""

    value: Any
    delimiter: str | None = None
    allow_reserved: bool = False


def text(value: Any) -> str:
    """Text as it is, null as nothing, and anything else in its JSON spelling."""
    if isinstance(value, str):
        return value
    return "" if value is None else compact_json(value)


def shows(value: Any) -> bool:
    """Whether its text is not empty."""
    return any(leaf not in ("", None) for _, leaf in leaves(value))


def suits_a_header(value: Any) -> bool:
    written = text(value)
    return shows(value) and written.isascii() and written.isprintable() and written == written.strip()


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
    if parameter.location == "path" and isinstance(value, dict | list):
        separator = "|" if separator == "%7C" and "|" in text(value) else separator
        write = _escaping(write, separator[0] + "=" * isinstance(value, dict))
    if isinstance(value, dict):
        glue = "=" if parameter.explode else ","
        glue = separator if parameter.style in DELIMITERS else glue
        if parameter.style == "matrix" and parameter.explode:
            prefix = separator = ";"
        pairs = (f"{write(placeholders.escape(key))}{glue}{write(item)}" for key, item in value.items())
        return prefix + separator.join(pairs)
    return prefix + separator.join(map(write, value if isinstance(value, list) else [value]))


def _escaping(write: Callable[[Any], str], delimiters: str) -> Callable[[Any], str]:
    """For the items of a value in a path. `write` leaves a dot as it is, and with allowReserved a comma too."""
    table = {ord(mark): f"%{ord(mark):02X}" for mark in delimiters if mark != "%"}

    def escaped(item: Any) -> str:
        return "".join(
            it.translate(table) if isinstance(it, str) else str(it) for it in placeholders.parse(write(item))
        )

    return escaped


def as_url_fields(parameter: Parameter, value: Any) -> dict[str, UrlField]:
    """As `as_fields`. A list is left for the engine to join where its text would not tell items from delimiters."""
    delimiter = _needed_delimiter(parameter, value) if isinstance(value, dict | list) else None
    fields = as_fields(parameter, value)
    if delimiter not in (None, "&"):
        fields = {parameter.name: [*map(_field, _items(value))]}
    return {
        name: UrlField(field, delimiter, parameter.allow_reserved and _may_hold(field, _RESERVED))
        for name, field in fields.items()
    }


def step_keys(**sections: Mapping[str, UrlField]) -> dict[str, Any]:
    """The `query` or the `form` of a step, with `delimiters` and `allow_reserved` if a field needs them."""
    keys: dict[str, Any] = {key: {name: it.value for name, it in fields.items()} for key, fields in sections.items()}
    for key, fields in sections.items():
        for name, field in fields.items():
            if field.delimiter:
                keys.setdefault("delimiters", {})[pointer(key, name)] = field.delimiter
            if field.allow_reserved:
                keys.setdefault("allow_reserved", []).append(pointer(key, name))
    return keys


def _needed_delimiter(parameter: Parameter, value: dict[str, Any] | list[Any]) -> str | None:
    if parameter.media_type or parameter.style == "deepObject":
        return None
    items = _items(value)
    if parameter.explode:  # some servers split a repeated field at its commas too
        return "&" if any(isinstance(item, str) and "," in item for item in items) else None
    delimiter = DELIMITERS.get(parameter.style, ",")
    of_items = parameter.schema.get("items", True) if isinstance(parameter.schema, dict) else True
    if delimiter.isspace() or types_of(of_items) == ["integer"]:  # a URL has no bare white space
        return None
    return delimiter if _may_hold(items, frozenset(delimiter)) else None


def _items(value: dict[str, Any] | list[Any]) -> list[Any]:
    if isinstance(value, list):
        return value
    return [side for key, item in value.items() for side in (placeholders.escape(key), item)]


def _may_hold(value: Any, characters: frozenset[str]) -> bool:
    """Whether a field's text has one of the characters, or may get one from a resource or a setting."""
    pieces = (
        piece for item in (value if isinstance(value, list) else [value]) for piece in placeholders.parse(text(item))
    )
    return any(not characters.isdisjoint(it) if isinstance(it, str) else it.owner or it.name == "now" for it in pieces)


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
    separator = "|" if separator == "%7C" and "|" in rest else separator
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
        if isinstance(value, list) and not parameter.explode and "object" in types_of(flat):
            return {name: dict(paired(value))}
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
