"""The value of a body in one media type: data for JSON and for fields, and otherwise the very text or bytes."""

import re
from base64 import b64encode
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from pytest_lingtest.request import encodings, formats
from pytest_lingtest.request.values import WORD, Unfillable, Values
from pytest_lingtest.request.values.branches import narrowed
from pytest_lingtest.request.values.files import FileFormat, cannot_be_made, format_of
from pytest_lingtest.request.values.plausible import holds_json, is_base64
from pytest_lingtest.spec.headers import typed
from pytest_lingtest.spec.keywords import BROKEN, is_annotation, types_of
from pytest_lingtest.spec.media import FORM, bare_type, is_json, is_sequence
from pytest_lingtest.spec.model import Encoding, Media, Schema
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.jsontext import json_or_text

# Our word, or what authors write for a file that they cannot show: its name, or a note in brackets.
_STANDS_FOR_A_FILE = rf"(?i)({WORD}x*|string|binary|file|@?[\w./\\:-]+\.[a-z]\w{{1,3}}|[(<\[][a-z][\w .-]+[)>\]])?"


class BodyFiller:
    """Fills one body, whose media type is concrete. Raises `Unfillable`."""

    def __init__(self, media: Media, schemas: Schemas, values: Values, *, lean: bool, about: str = "") -> None:
        self._media, self._schemas, self._values, self._lean, self._about = media, schemas, values, lean, about
        self._binary = set(media.binary)

    def filled(self) -> tuple[Media, Any]:
        """The value, and the media with those of its texts that stand for bytes."""
        media, kind = self._media, bare_type(self._media.media_type)
        if is_json(kind):
            value = self._json()
        else:
            value = self._fields(kind) if kind == FORM or kind.startswith("multipart/") else self._raw()
        return media if self._binary == media.binary else replace(media, binary=frozenset(self._binary)), value

    def _json(self) -> Any:
        media, flat = self._media, self._schemas.flatten(self._media.schema)
        if flat.get("format") == "binary" and "contentSchema" not in flat:  # a file of JSON, and not a JSON string
            shown = (json_or_text(it) if isinstance(it, str) else it for it in media.examples)
            return next((it for it in shown if isinstance(it, dict | list)), {"name": WORD})
        is_open = not media.examples and _is_open(flat)
        return {} if is_open else self._values.value(media.schema, lean=self._lean, examples=media.examples)

    def _fields(self, kind: str) -> Any:
        media = self._media
        is_positional = bool(media.prefix_encoding or media.item_encoding)
        schema = media.schema
        if _is_open(self._schemas.flatten(schema)):
            schema = {"type": "array" if is_positional else "object"}
        if len(media.prefix_encoding) > 1:  # each part that the spec describes, if the schema allows so many
            most = self._schemas.flatten(schema).get("maxItems", len(media.prefix_encoding))
            schema = {"allOf": [schema], "minItems": min(most, len(media.prefix_encoding))}
        examples = [self._as_fields(it) if kind == FORM else it for it in media.examples]
        value = self._values.value(schema, lean=self._lean, examples=examples)
        if isinstance(value, dict):
            return self._named(value, schema)
        if isinstance(value, list) and kind != FORM:
            return self._positional(value)
        if isinstance(value, str) and (kind == FORM or value.startswith("--")):
            return value
        raise Unfillable(f"it is not an object, so it cannot be written as {kind}")

    def _as_fields(self, example: Any) -> Any:
        """An example of a form may be the encoded text."""
        is_encoded = isinstance(example, str) and re.match(r"[\w%.\[\]-]+=", example)
        properties = encodings.properties_of(self._media.schema, self._schemas) if is_encoded else {}
        fields: dict[str, Any] = {}
        for name, text in parse_qsl(example.strip(), keep_blank_values=True) if properties else ():
            is_list = "array" in types_of(self._schemas.flatten(properties.get(name, True)))
            fields[name] = [*fields.get(name, ()), text] if is_list else text
        return typed(fields, self._media.schema, self._schemas) if fields else example

    def _named(self, value: dict[str, Any], schema: Schema) -> dict[str, Any]:
        """An upload gets a file even if none is required."""
        encoding = self._media.encoding
        files = [name for name, how in encoding.items() if how.filename and not cannot_be_made(how.content_type or "")]
        if files and not value:
            with suppress(Unfillable):
                value = self._values.value({"allOf": [schema], "required": files[:1]}, lean=self._lean)
        for name in [name for name in value if name in encoding and encoding[name].is_text]:
            item, how = value[name], encoding[name]
            own = narrowed(value, schema, self._schemas).get("properties", {}).get(name, True)
            known = format_of(how.content_type or "")
            is_one_document = is_sequence(how.content_type or "") or (known and known.extension in ("csv", "tsv"))
            is_data = isinstance(item, list) and not all(isinstance(one, str) for one in item)
            if isinstance(item, list) and not (is_one_document and is_data):
                items = narrowed(item, own, self._schemas).get("items", True)
                value[name] = [self._part(one, items, how, name) for one in item]
            else:
                value[name] = self._part(item, own, how, name)
        return value

    def _positional(self, value: list[Any]) -> list[Any]:
        media, flat = self._media, self._schemas.flatten(self._media.schema)
        hows = [media.encoding_of(index) for index in range(len(value))]
        is_named = all("content-disposition" in map(str.lower, how.header_values) for how in hows)
        if bare_type(media.media_type) == encodings.MULTIPART and not is_named:
            raise Unfillable("it is a list, and the spec gives no names for its parts of form data")
        return [
            self._part(item, encodings.item_schema(flat, index), how, f"part {index + 1}") if how.is_text else item
            for index, (item, how) in enumerate(zip(value, hows, strict=True))
        ]

    def _part(self, value: Any, schema: Schema, how: Encoding, name: str) -> Any:
        label = how.content_type or encodings.TEXT
        if label.startswith("multipart/"):
            raise Unfillable(f'"{name}" is a multipart body inside another, which cannot be written')
        value = WORD if how.filename and value == {} else value  # generators call a stream an object
        is_tarball = (how.filename or "").endswith(".tar.gz")
        return self._written(value, schema, label, format_of("application/tgz" if is_tarball else label), name)

    def _raw(self) -> Any:
        media, flat = self._media, self._schemas.flatten(self._media.schema)
        declared = media.media_type
        if bare_type(declared) == encodings.BYTES:
            declared = flat.get("contentMediaType", declared)
        known = encodings.file_type(declared, encodings.BYTES, flat.get("description", ""), self._about)[1]
        is_text, is_free = "string" in types_of(flat), _says_only_object(flat)
        # An example of a body that is not JSON is usually the very text to send.
        written = next((it for it in (*media.examples, *flat.get("examples", ())) if isinstance(it, str) and it), None)
        data = json_or_text(written) if written and bare_type(declared) != encodings.TEXT else None
        if isinstance(data, dict | list) and (is_sequence(declared) or not (is_text or is_free) or _is_markup(known)):
            value = self._values.value(media.schema, lean=self._lean, examples=[data, [data]]) if not is_text else data
        elif written and (written in self._binary or not is_text):
            value = written
        else:
            value = self._values.value(media.schema, lean=self._lean, examples=media.examples)
        is_stream = value == {} and is_free and not (known and known.extension in ("xml", "yaml", "jsonl"))
        if is_stream or self._schemas.flatten(flat.get("items", True)).get("format") in ("byte", "binary"):
            value = WORD  # generators call a stream an object, and `byte[]` a list
        if value == WORD and is_sequence(declared) and not is_text:
            value = {}
        return self._written(value, media.schema, media.media_type, known)

    def _written(self, value: Any, schema: Schema, label: str, known: FileFormat | None, name: str = "") -> Any:
        """The text, or the bytes in base64. A real file takes the place of a text that only stands for one."""
        if not isinstance(value, str):
            return formats.serialised(value, label, schema, self._schemas, name)
        if value in self._binary:
            return value
        flat = narrowed(value, schema, self._schemas)
        if cannot_be_made(label):
            subject = f'"{name}"' if name else "it"
            raise Unfillable(f"{subject} needs a real file of the type {bare_type(label)}")
        if known and is_base64(flat) and (name or flat.get("format") != "byte"):  # as a body, that is Java's `byte[]`
            return known.base64 if value == b64encode(WORD.encode()).decode() else value
        if known and callable(known.content) and not value.startswith("%PDF-"):  # of these, only a PDF can be text
            self._binary.add(known.base64)
            return known.base64
        is_given = "enum" in flat or "const" in flat or holds_json(flat) or (known and known.extension in ("txt", "md"))
        if known and isinstance(known.content, str) and not is_given and re.fullmatch(_STANDS_FOR_A_FILE, value):
            is_element = known.extension == "xml" and not encodings.is_file(flat) and not _is_open(flat)
            value = formats.as_xml(value, schema, self._schemas, name) if is_element else known.content
        return formats.serialised(value, label, schema, self._schemas, name)


def _is_open(flat: dict[str, Any]) -> bool:
    return all(map(is_annotation, flat)) and "examples" not in flat and BROKEN not in flat


def _says_only_object(flat: dict[str, Any]) -> bool:
    return types_of(flat) in ([], ["object"]) and all(key in ("type", "format") or is_annotation(key) for key in flat)


def _is_markup(known: FileFormat | None) -> bool:
    """Whether JSON text cannot be of the format, though the spec gives it as an example."""
    return known is not None and known.extension in ("xml", "csv", "tsv")
