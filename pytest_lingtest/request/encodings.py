"""What a spec leaves open about a body, decided: its exact type, which parts are files, and their types."""

from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.request import styles
from pytest_lingtest.request.values import Unfillable, Values
from pytest_lingtest.request.values.files import FORMATS, FileFormat, cannot_be_made, format_of, formats_asked
from pytest_lingtest.spec.keywords import UNIONS, is_annotation, types_of
from pytest_lingtest.spec.media import FORM, bare_type, is_json
from pytest_lingtest.spec.model import Encoding, Media, Parameter, Schema
from pytest_lingtest.spec.schemas import Schemas

JSON = "application/json"
MULTIPART = "multipart/form-data"
BYTES = "application/octet-stream"
TEXT = "text/plain"

_BY_FAMILY = {"text/*": TEXT, "multipart/*": MULTIPART}


def concrete(media: Media, schemas: Schemas, about: str = "") -> Media:
    """A media type that can be sent, with no wildcard. `about` describes the body."""
    name = media.media_type
    if "*" in bare_type(name) or "/" not in name:
        flat = schemas.flatten(media.schema)
        is_an_upload = is_file(flat) or bare_type(name).startswith(("image/", "audio/", "video/"))
        declared = flat.get("contentMediaType") or name
        name = file_type(declared, BYTES, flat.get("description", ""), about)[0] if is_an_upload else _instance(name)
    kind = bare_type(name)
    if kind != FORM and not kind.startswith("multipart/"):
        return media if name == media.media_type else replace(media, media_type=name)
    media = replace(_with_a_field(media, schemas) if kind == MULTIPART else media, media_type=name)
    encoding, flat = dict(media.encoding), schemas.flatten(media.schema)
    for key, item in properties_of(media.schema, schemas).items():
        how = _decided(key, item, encoding.get(key, Encoding()), schemas, is_part=kind != FORM, about=about)
        encoding |= {key: how} if how != Encoding() else {}
    if kind == FORM or ("array" not in types_of(flat) and "prefixItems" not in flat):
        return replace(media, encoding=encoding)
    positions = range(max(len(media.prefix_encoding), len(flat.get("prefixItems", ()))) + 1)
    *leading, rest = (_decided("", item_schema(flat, at), media.encoding_of(at), schemas) for at in positions)
    return replace(media, prefix_encoding=tuple(leading), item_encoding=rest)


def properties_of(schema: Schema, schemas: Schemas) -> dict[str, Schema]:
    """Those of every branch too."""
    flat = schemas.flatten(schema)
    options = [*(schemas.flatten(branch) for union in UNIONS for branch in flat.get(union, ())), flat]
    return {name: item for option in options for name, item in option.get("properties", {}).items()}


def item_schema(flat: dict[str, Any], index: int) -> Schema:
    leading: list[Schema] = flat.get("prefixItems", [])
    return leading[index] if index < len(leading) else flat.get("items", True)


def is_file(flat: dict[str, Any]) -> bool:
    if flat.get("format") in ("binary", "file"):
        return True
    named = flat.get("contentMediaType")
    return bool(named) and not is_json(str(named)) and named != TEXT and "contentEncoding" not in flat


def file_type(declared: str, otherwise: str, *hints: str) -> tuple[str, FileFormat | None]:
    """The label and the format of a file. Among the `declared` types, names and descriptions decide."""
    listed = [name.strip() for name in declared.split(",") if "/" in name]
    narrow = [name for name in listed if bare_type(name) not in ("*/*", BYTES)]
    for asked in formats_asked(*hints):
        own = format_of(asked.media_type)
        if exact := next((name for name in narrow if "*" not in name and format_of(name) in (asked, own)), None):
            return exact, asked
        if not narrow or any(fnmatchcase(asked.media_type, bare_type(name)) for name in narrow):
            return asked.media_type, asked
    names = [_file_instance(name) for name in narrow] or [BYTES if BYTES in listed else otherwise]
    name = min(names, key=lambda name: (not format_of(name), cannot_be_made(name)))
    return name, format_of(name)


def _instance(pattern: str) -> str:
    """A media type for data, under one that may have a wildcard."""
    kind = bare_type(pattern)
    if "/" in kind and "*" not in kind:
        return pattern
    suffixed = format_of(kind) if "*+" in kind else None
    return suffixed.media_type if suffixed else _BY_FAMILY.get(kind, JSON)


def _file_instance(pattern: str) -> str:
    kind = bare_type(pattern)
    if "*" not in kind:
        return pattern
    return _BY_FAMILY.get(kind) or next((it.media_type for it in FORMATS if fnmatchcase(it.media_type, kind)), BYTES)


def _with_a_field(media: Media, schemas: Schemas) -> Media:
    """Authors describe a form of files by the files alone, and form data needs a name for them."""
    flat = schemas.flatten(media.schema)
    if media.prefix_encoding or media.item_encoding or not is_file(schemas.flatten(flat.get("items", flat))):
        return media
    return replace(media, schema={"type": "object", "required": ["file"], "properties": {"file": media.schema}})


def _decided(
    name: str, schema: Schema, how: Encoding, schemas: Schemas, *, is_part: bool = True, about: str = ""
) -> Encoding:
    """`name` is empty for a positional part, in which a list is one value."""
    whole = schemas.flatten(schema)
    one = _file_branch(whole, schemas) or whole
    one = schemas.flatten(one.get("items", one)) if name and "array" in types_of(one) else one
    one = _file_branch(one, schemas) or one
    declared = how.content_type or one.get("contentMediaType", "")
    if how.headers:
        how = replace(how, header_values=_header_values(how.headers, schemas))
    is_untyped = all(map(is_annotation, one))  # OpenAPI 3.1 gives bytes no type.
    is_bytes = declared.startswith(("image/", "audio/", "video/", BYTES)) or _is_binary(declared)
    is_untyped_file = is_untyped and ("file" in name.lower() or (declared and not is_json(declared)))
    if is_part and (is_file(one) or is_untyped_file or is_bytes):
        descriptions = (one.get("description", ""), whole.get("description", ""))
        label, known = file_type(declared, TEXT, name, *descriptions)
        if not formats_asked(name, *descriptions):
            label, known = file_type(declared, TEXT, about)
        subtype = bare_type(label).partition("/")[2]
        filename = f"example.{known.extension if known else subtype if subtype.isalnum() else 'bin'}"
        return replace(how, content_type=label, style=None, explode=None, filename=filename, is_text=True)
    if not declared:
        return how
    label = declared.partition(",")[0].strip()
    is_data = bool({"object", "array"} & {*types_of(one)}) or "properties" in one
    label = TEXT if "*" in bare_type(label) and not is_data else _instance(label)
    holds_json = is_json(one.get("contentMediaType", ""))
    is_styled = how.style or how.explode is not None
    is_text = holds_json or not (is_json(label) or is_styled or (bare_type(label) == TEXT and not is_data))
    return replace(how, content_type=label, is_text=is_text)


def _file_branch(flat: dict[str, Any], schemas: Schemas) -> dict[str, Any] | None:
    """As in "one file or several". A value is made from the first branch."""
    first = next((schemas.flatten(flat[union][0]) for union in UNIONS if flat.get(union)), {})
    return first if is_file(schemas.flatten(first.get("items", first))) else None


def _is_binary(declared: str) -> bool:
    known = format_of(first := declared.partition(",")[0]) if declared else None
    return callable(known.content) if known else bool(declared) and cannot_be_made(first)


def _header_values(headers: tuple[Parameter, ...], schemas: Schemas) -> dict[str, str]:
    """The required headers, and the others that have an example or a single value."""
    values, found = Values(schemas), {}
    for header in headers:
        flat = schemas.flatten(header.schema)
        if header.required or header.examples or flat.keys() & {"const", "examples"} or len(flat.get("enum", ())) == 1:
            with suppress(Unfillable):
                value = values.value(header.schema, header.name, examples=header.examples, suits=styles.suits_a_header)
                found[header.name] = styles.as_one(header, placeholders.escape(value))
    return found
