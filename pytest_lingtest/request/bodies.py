"""A body as the keys of a step, and back: JSON, a form, multipart or raw text."""

import json
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element, tostring

from pytest_lingtest.cases.steps import BODY_KEYS, Step
from pytest_lingtest.request import styles
from pytest_lingtest.spec.keywords import UNIONS, is_annotation, types_of
from pytest_lingtest.spec.media import FORM, bare_type, best_media, is_json
from pytest_lingtest.spec.model import Encoding, Media, Operation, Parameter, Schema
from pytest_lingtest.spec.schemas import Schemas

JSON = "application/json"
MULTIPART = "multipart/form-data"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR42mNgAAAAAgAB5Sfe/AAAAABJRU5ErkJggg=="
"""A PNG of one pixel, in base64. As the content of a file it is sent as bytes."""

_BYTES = "application/octet-stream"
_DEFAULT_TYPES = {"body": JSON, "form": FORM, "multipart": MULTIPART}
_PICTURE_NAMES = ("image", "photo", "avatar", "picture", "logo", "icon", "thumbnail")


def concrete(media: Media, schemas: Schemas) -> Media:
    """A media type that can be sent, with no wildcard, whose encoding says which properties are files."""
    name, flat = media.media_type, schemas.flatten(media.schema)
    if "*" in bare_type(name) or "/" not in name:
        name = _instance(name, _BYTES if _is_file(flat) else JSON)
    if not bare_type(name).startswith("multipart/"):
        return replace(media, media_type=name)
    encoding = dict(media.encoding)
    for key, item in _properties(media.schema, schemas).items():
        one, how = schemas.flatten(item), encoding.get(key, Encoding())
        one = schemas.flatten(one.get("items", item)) if "array" in types_of(one) else one
        named = (how.content_type or one.get("contentMediaType", "")).partition(",")[0].strip()
        is_untyped_file = "file" in key.lower() and all(map(is_annotation, one))  # OpenAPI 3.1 gives bytes no type.
        if _is_file(one) or is_untyped_file or named.startswith(("image/", "audio/", "video/", _BYTES)):
            is_picture = any(word in key.lower() for word in _PICTURE_NAMES)
            kind = _instance(named if named != _BYTES else "", "image/png" if is_picture else named or "text/plain")
            subtype = bare_type(kind).partition("/")[2].replace("plain", "txt")
            encoding[key] = Encoding(kind, filename=f"example.{subtype if subtype.isalnum() else 'bin'}")
        elif named:
            encoding[key] = replace(how, content_type=_instance(named, "text/plain"))
    return replace(media, media_type=name, encoding=encoding)


def write_body(media: Media | None, value: Any) -> dict[str, Any]:
    """`content_type`, unless it is the default, and one of `body`, `form`, `multipart` and `raw`."""
    media = media or Media(JSON)
    kind, written = bare_type(media.media_type), value
    if is_json(kind):
        key = "body"
    elif kind == FORM and isinstance(value, dict):
        key, written = "form", write_form(media, value)
    elif kind.startswith("multipart/") and isinstance(value, dict):
        key, written = "multipart", _parts(media, value)
    else:
        key, written = "raw", {"base64": PIXEL} if value == PIXEL else styles.text(value)
    name = kind if key == "multipart" else media.media_type  # The boundary is the engine's to choose.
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
    name = step.content_type or _DEFAULT_TYPES.get(key, "text/plain")
    documented = best_media(operation.body.media if operation.body else (), name) or Media(name)
    media, written = concrete(replace(documented, media_type=name), schemas), step.to_json()[key]
    if key == "form":
        return media, _read_form(media, written, schemas)
    if key == "multipart":
        return _read_parts(media, written, schemas)
    return media, written["base64"] if key == "raw" and isinstance(written, dict) else written


def _instance(pattern: str, otherwise: str) -> str:
    """A media type that falls under one that may have a wildcard."""
    if "/" in pattern and "*" not in bare_type(pattern):
        return pattern
    by_family = {"image/*": "image/png", "text/*": "text/plain", "audio/*": "audio/mpeg", "video/*": "video/mp4"}
    return (by_family | {"multipart/*": MULTIPART}).get(bare_type(pattern), otherwise)


def _is_file(flat: dict[str, Any]) -> bool:
    if flat.get("format") in ("binary", "file"):
        return True
    named = flat.get("contentMediaType")
    return bool(named) and not is_json(str(named)) and named != "text/plain" and "contentEncoding" not in flat


def _properties(schema: Schema, schemas: Schemas) -> dict[str, Schema]:
    flat = schemas.flatten(schema)
    options = [*(schemas.flatten(branch) for union in UNIONS for branch in flat.get(union, ())), flat]
    return {name: item for option in options for name, item in option.get("properties", {}).items()}


def _field(media: Media, name: str, is_object: bool, schema: Schema = True) -> Parameter:
    """A form's property as the query parameter that is written the same way. An object with no style is JSON."""
    how = media.encoding.get(name, Encoding())
    style = how.style or "form"
    as_json = how.style is None and how.explode is None and (is_object or is_json(how.content_type or ""))
    explode = style in ("form", "deepObject") if how.explode is None else how.explode
    return Parameter(name, "query", False, schema, style, explode, media_type=JSON if as_json else None)


def _read_form(media: Media, fields: dict[str, Any], schemas: Schemas) -> dict[str, Any]:
    properties = _properties(media.schema, schemas)
    value: dict[str, Any] = {}
    for name in sorted(properties, key=lambda name: name not in fields):
        is_object = "object" in types_of(schemas.flatten(properties[name]))
        value |= styles.from_fields(_field(media, name, is_object, properties[name]), fields, schemas)
    return value | fields


def _parts(media: Media, value: dict[str, Any]) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    for name, item in value.items():
        how = media.encoding.get(name, Encoding())
        if isinstance(item, list | dict) and not how.filename and (how.style or how.explode is not None):
            parts |= styles.as_fields(_field(media, name, False), item)
        elif isinstance(item, list) and (how.filename or not is_json(how.content_type or "")):
            parts[name] = [_part(one, how) for one in item]
        else:
            parts[name] = _part(item, how)
    return parts


def _part(value: Any, how: Encoding) -> Any:
    head = {key: given for key, given in (("filename", how.filename), ("content_type", how.content_type)) if given}
    if isinstance(value, dict | list) or (is_json(how.content_type or "") and not how.filename):
        return {key: given for key, given in head.items() if given != JSON} | {"json": value}
    if how.filename or how.content_type not in (None, "text/plain"):
        return head | ({"base64": value} if value == PIXEL else {"text": styles.text(value)})
    return "" if value is None else value


def _read_parts(media: Media, parts: dict[str, Any], schemas: Schemas) -> tuple[Media, dict[str, Any]]:
    encoding, properties = dict(media.encoding), _properties(media.schema, schemas)
    value: dict[str, Any] = {}
    for name, how in media.encoding.items():
        if not how.filename and (how.style or how.explode is not None):
            value |= styles.from_fields(_field(media, name, False, properties.get(name, True)), parts, schemas)
    for name, written in parts.items():
        listed = written if isinstance(written, list) else [written]
        for part in listed[:1]:
            if isinstance(part, dict) and "json" not in part:
                encoding[name] = Encoding(part.get("content_type"), filename=part.get("filename"))
        contents = [_content(part) for part in listed]
        value[name] = contents if isinstance(written, list) else contents[0]
    return replace(media, encoding=encoding), value


def _content(part: Any) -> Any:
    return next(part[key] for key in ("text", "json", "base64") if key in part) if isinstance(part, dict) else part


def as_lines(value: Any) -> str:
    """A value as JSON Lines."""
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in (value if type(value) is list else [value]))


def as_xml(value: Any, schema: Schema, schemas: Schemas) -> str:
    return tostring(_element(value, schemas.flatten(schema), schemas.name_of(schema) or "root", schemas), "unicode")


def _hints(flat: dict[str, Any]) -> dict[str, Any]:
    return flat["xml"] if isinstance(flat.get("xml"), dict) else {}


def _name(flat: dict[str, Any], otherwise: str) -> str:
    hints = _hints(flat)
    return ":".join(str(part) for part in (hints.get("prefix"), hints.get("name") or otherwise) if part)


def _element(value: Any, flat: dict[str, Any], name: str, schemas: Schemas) -> Element:
    element = Element(_name(flat, name))
    _declare(element, _hints(flat))
    if isinstance(value, dict):
        for key, item in value.items():
            _add(element, item, schemas.flatten(flat.get("properties", {}).get(key, True)), key, schemas)
    elif isinstance(value, list):
        items = schemas.flatten(flat.get("items", True))
        element.extend([_element(item, items, str(_hints(flat).get("name") or name), schemas) for item in value])
    else:
        element.text = styles.text(value)
    return element


def _add(parent: Element, value: Any, flat: dict[str, Any], name: str, schemas: Schemas) -> None:
    hints = _hints(flat)
    if hints.get("attribute") or hints.get("nodeType") == "attribute":
        _declare(parent, hints)
        parent.set(_name(flat, name), styles.text(value))
    elif hints.get("nodeType") in ("text", "cdata"):
        parent.text = styles.text(value)
    elif isinstance(value, list) and not hints.get("wrapped") and hints.get("nodeType") != "element":
        parent.extend([_element(item, schemas.flatten(flat.get("items", True)), name, schemas) for item in value])
    else:
        parent.append(_element(value, flat, name, schemas))


def _declare(element: Element, hints: dict[str, Any]) -> None:
    if hints.get("namespace"):
        element.set(f"xmlns:{hints['prefix']}" if hints.get("prefix") else "xmlns", str(hints["namespace"]))
