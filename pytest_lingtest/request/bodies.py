"""A body as the keys of a step, and back: JSON, a form, multipart or raw text."""

import re
from dataclasses import replace
from typing import Any

from pytest_lingtest.cases.steps import BODY_KEYS, Step
from pytest_lingtest.request import styles
from pytest_lingtest.request.encodings import JSON, MULTIPART, TEXT, concrete, item_schema, properties_of
from pytest_lingtest.request.values.file_bytes import PIXEL
from pytest_lingtest.spec.headers import typed
from pytest_lingtest.spec.keywords import types_of
from pytest_lingtest.spec.media import FORM, bare_type, best_media, is_json
from pytest_lingtest.spec.model import Encoding, Media, Operation, Parameter, Schema
from pytest_lingtest.spec.schemas import Schemas

_DEFAULT_TYPES = {"body": JSON, "form": FORM, "multipart": MULTIPART}


def write_body(media: Media | None, value: Any) -> dict[str, Any]:
    """`content_type`, unless it is the default, and one of `body`, `form`, `multipart` and `raw`.

    A body of any other type comes as text. If data comes instead, it is sent as the JSON that it is.
    """
    media = media or Media(JSON)
    name, kind, written = media.media_type, bare_type(media.media_type), value
    is_positional = isinstance(value, list) and (kind != MULTIPART or media.prefix_encoding or media.item_encoding)
    if is_json(kind):
        key = "body"
    elif kind == FORM and isinstance(value, dict):
        key, written = "form", write_form(media, value)
    elif kind.startswith("multipart/") and (isinstance(value, dict) or is_positional):
        key, written = "multipart", _parts(media, value)
        name = kind if kind == MULTIPART else re.sub(r"(?i)\s*;\s*boundary=[^;]*", "", name)  # the engine chooses one
    elif isinstance(value, dict | list):
        key, name = "body", JSON
    else:
        key, written = "raw", {"base64": value} if _is_binary(value, media) else styles.text(value)
    return ({} if name == _DEFAULT_TYPES.get(key) else {"content_type": name}) | {key: written}


def write_form(media: Media, value: dict[str, Any]) -> dict[str, styles.UrlField]:
    fields: dict[str, styles.UrlField] = {}
    for name, item in value.items():
        fields |= styles.as_url_fields(_field(media, name, isinstance(item, dict)), item)
    return fields


def read_body(step: Step, operation: Operation, schemas: Schemas) -> tuple[Media, Any] | None:
    """The inverse of `write_body`; None for a step with no body."""
    key = next((key for key in BODY_KEYS if step.has(key)), None)
    if key is None:
        return None
    name = step.content_type or _DEFAULT_TYPES.get(key, TEXT)
    documented = best_media(operation.body.media if operation.body else (), name) or Media(name)
    media, written = concrete(replace(documented, media_type=name), schemas), step.to_json()[key]
    if key == "form":
        return media, _read_form(media, written, schemas)
    if key == "multipart":
        return (_read_list if isinstance(written, list) else _read_parts)(media, written, schemas)
    return (_with_binary(media, [written]), _content(written)) if key == "raw" else (media, written)


def _is_binary(value: Any, media: Media) -> bool:
    return isinstance(value, str) and (value in media.binary or value == PIXEL)


def _field(media: Media, name: str, is_object: bool, schema: Schema = True) -> Parameter:
    """A form's property as the query parameter that is written the same way. An object with no style is JSON."""
    how = media.encoding.get(name, Encoding())
    style = how.style or "form"
    is_styled = how.style or how.explode is not None or how.allow_reserved
    as_json = not is_styled and not how.is_text and (is_object or is_json(how.content_type or ""))
    explode = style in ("form", "deepObject") if how.explode is None else how.explode
    media_type = JSON if as_json else None
    return Parameter(
        name, "query", False, schema, style, explode, media_type=media_type, allow_reserved=how.allow_reserved
    )


def _read_form(media: Media, fields: dict[str, Any], schemas: Schemas) -> dict[str, Any]:
    properties = properties_of(media.schema, schemas)
    value: dict[str, Any] = {}
    for name in sorted(properties, key=lambda name: name not in fields):
        is_object = "object" in types_of(schemas.flatten(properties[name]))
        value |= styles.from_fields(_field(media, name, is_object, properties[name]), fields, schemas)
    return value | fields


def _parts(media: Media, value: dict[str, Any] | list[Any]) -> dict[str, Any] | list[Any]:
    if isinstance(value, list):
        return [_part(item, media.encoding_of(index), media) for index, item in enumerate(value)]
    parts: dict[str, Any] = {}
    for name, item in value.items():
        how = media.encoding_of(name)
        if isinstance(item, list | dict) and not how.filename and (how.style or how.explode is not None):
            for key, field in styles.as_fields(_field(media, name, False), item).items():
                each = [_part(it, Encoding(header_values=how.header_values), media) for it in _listed(field)]
                parts[key] = each if isinstance(field, list) else each[0]
        elif isinstance(item, list) and (how.is_text or not is_json(how.content_type or "")):
            parts[name] = [_part(one, how, media) for one in item]
        else:
            parts[name] = _part(item, how, media)
    return parts


def _part(value: Any, how: Encoding, media: Media) -> Any:
    labels = {"filename": how.filename, "content_type": how.content_type, "headers": dict(how.header_values)}
    head = {key: given for key, given in labels.items() if given or given == ""}
    says_json = is_json(how.content_type or "")
    if isinstance(value, dict | list) or (says_json and not how.is_text):
        if how.content_type == JSON or not says_json:
            head.pop("content_type", None)
        return head | {"json": value}
    is_binary = _is_binary(value, media) and (value != PIXEL or how.is_text)  # calibration puts it in base64 fields too
    if is_binary or head not in ({}, {"content_type": TEXT}):
        return head | ({"base64": value} if is_binary else {"text": styles.text(value)})
    return "" if value is None else value


def _read_parts(media: Media, parts: dict[str, Any], schemas: Schemas) -> tuple[Media, dict[str, Any]]:
    encoding, properties = dict(media.encoding), properties_of(media.schema, schemas)
    media = _with_binary(media, [part for written in parts.values() for part in _listed(written)])
    contents: dict[str, Any] = {}
    for name, written in parts.items():
        how, schema = media.encoding_of(name), properties.get(name, True)
        for part in _listed(written)[:1]:
            encoding[name] = _encoding(part, how)
        if isinstance(written, list):
            contents[name] = [_value(it, how, schemas.flatten(schema).get("items", True), schemas) for it in written]
        else:
            contents[name] = _value(written, how, schema, schemas)
    value: dict[str, Any] = {}
    for name, how in media.encoding.items():
        if not how.filename and (how.style or how.explode is not None):
            value |= styles.from_fields(_field(media, name, False, properties.get(name, True)), contents, schemas)
    return replace(media, encoding=encoding), value | contents


def _read_list(media: Media, parts: list[Any], schemas: Schemas) -> tuple[Media, list[Any]]:
    flat, hows = schemas.flatten(media.schema), [media.encoding_of(index) for index in range(len(parts))]
    values = [_value(part, hows[index], item_schema(flat, index), schemas) for index, part in enumerate(parts)]
    return replace(_with_binary(media, parts), prefix_encoding=tuple(map(_encoding, parts, hows))), values


def _encoding(part: Any, documented: Encoding) -> Encoding:
    """That of a part as it is written, which a person may have changed."""
    if not isinstance(part, dict):
        return documented
    own = replace(documented, filename=part.get("filename"), header_values=part.get("headers") or {})
    if "json" in part:
        # A list of objects is a part for each, unless its type is JSON.
        is_one_value = is_json(own.content_type or "") or not isinstance(part["json"], dict)
        return replace(own, content_type=part.get("content_type", JSON if is_one_value else None), is_text=False)
    is_text = documented.is_text or "base64" in part or is_json(part.get("content_type", ""))
    return replace(own, content_type=part.get("content_type"), is_text=is_text)


def _value(part: Any, documented: Encoding, schema: Schema, schemas: Schemas) -> Any:
    """A number is written as text in a part that has headers."""
    content = _content(part)
    is_plain = isinstance(part, dict) and "text" in part and not documented.is_text
    value = typed(content, schema, schemas) if is_plain else content
    return value if styles.text(value) == content else content


def _with_binary(media: Media, parts: list[Any]) -> Media:
    return replace(media, binary=frozenset(it["base64"] for it in parts if isinstance(it, dict) and "base64" in it))


def _listed(written: Any) -> list[Any]:
    return written if isinstance(written, list) else [written]


def _content(part: Any) -> Any:
    return next(part[key] for key in ("text", "json", "base64") if key in part) if isinstance(part, dict) else part
