"""How values are written outside JSON: the style of a parameter, and the encoding of each part of a form."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.diff.keywords import listed
from pytest_lingtest.spec.diff.rules import Difference
from pytest_lingtest.spec.diff.shape import ANY_TYPE, Shape, Shapes
from pytest_lingtest.spec.keywords import flag
from pytest_lingtest.spec.media import FORM, bare_type, best_media
from pytest_lingtest.spec.model import Media, Parameter, Schema
from pytest_lingtest.spec.operations import Entry, mapping, text

_FILE = "application/octet-stream"
_STYLE_KEYS = ("style", "explode", "allowReserved")


@dataclass(frozen=True)
class Part:
    """A part of a body of `media_type`, with its Encoding Object. A whole body has its Media Type Object there."""

    spec: Spec
    shapes: Shapes
    media_type: str
    shape: Shape
    written: Mapping[str, Any]

    def named(self, name: str) -> "Part":
        return self._inner(self.properties.get(name, []), mapping(self.written.get("encoding")).get(name))

    def at(self, index: int) -> "Part":
        schemas = (self.shape.first("prefixItems") or [])[index : index + 1] or self.shape.every("items")
        return self._inner(schemas, next(iter(self.leading[index:]), self.written.get("itemEncoding")))

    @cached_property
    def properties(self) -> dict[str, list[Schema]]:
        """With those of its variants."""
        shapes = [*_members(self.shape, self.shapes), self.shape]
        return {name: schemas for shape in shapes for name, schemas in shape.properties.items()}

    @property
    def leading(self) -> list[Any]:
        written = self.written.get("prefixEncoding")
        return written if isinstance(written, list) else []

    def headers(self) -> tuple[Parameter, ...]:
        """They are written as a response's are, so they are read as those."""
        if self.media_type == FORM or not self.written.get("headers"):
            return ()
        operation = {"responses": {"default": {"headers": self.written["headers"]}}}
        return self.spec.read(Entry("encoding of", self.media_type, operation, {})).responses["default"].headers

    def _inner(self, schemas: list[Any], written: Any) -> "Part":
        media_type = bare_type(text(self.written.get("contentType"))) or self.media_type
        shape = self.shapes.of(schemas)
        # Of several variants, an encoding matters most for an array or an object.
        shape = next((member for member in _members(shape, self.shapes) if not is_scalar(member)), shape)
        return Part(self.spec, self.shapes, media_type, shape, self.spec.object_at(written))


def has_parts(media_type: str) -> bool:
    return bare_type(media_type) == FORM or bare_type(media_type).startswith("multipart/")


def encoded_parts(old: Part, new: Part, label: str = "") -> Iterator[tuple[str, Part, Part]]:
    """The parts that both have and either gives an encoding, at any depth. The schemas report the others."""
    names = mapping(old.written.get("encoding")) | mapping(new.written.get("encoding"))
    shared = [name for name in names if (name in old.properties) == (name in new.properties)]
    inner = [(name, old.named(name), new.named(name)) for name in shared]
    count = max(len(old.leading), len(new.leading))
    inner += [(f"[{index}]", old.at(index), new.at(index)) for index in range(count)]
    if "itemEncoding" in old.written or "itemEncoding" in new.written:
        inner.append(("[*]", old.at(count), new.at(count)))
    for name, was, now in inner:
        yield f"{label} part {name}", was, now
        yield from encoded_parts(was, now, f"{label} part {name}")


def compare_encodings(old: Part, new: Part) -> Iterator[Difference]:
    before, after = _styles(old), _styles(new)
    if old.shape.types == new.shape.types and set(before).isdisjoint(after):
        yield Difference("part-style-changed", f"style changed from {before[0]} to {after[0]}")
    elif all("contentType" in part.written or not _is_styled(part) for part in (old, new)):
        yield from _media_types(old, new)
    if new.media_type == FORM:
        yield from compare_reserved(*(flag(part.written.get("allowReserved")) for part in (old, new)))


def compare_reserved(was: bool, now: bool) -> Iterator[Difference]:
    if now and not was:
        yield Difference("reserved-allowed", "reserved characters may now be left unencoded")
    elif was and not now:
        yield Difference("reserved-forbidden", "reserved characters must now be percent-encoded")


def is_scalar(shape: Shape) -> bool:
    return not shape.unions and not shape.types & {"array", "object"}


def style_of(style: str, explode: bool, shape: Shape) -> str:
    """How a value is written, as far as that matters for its type."""
    if is_scalar(shape) or shape.types == ANY_TYPE:
        return style if style in ("label", "matrix") else "plain"
    explodes = explode and (style != "simple" or "object" in shape.types)
    return f"{style}, exploded" if explodes and style != "deepObject" else style


def _is_styled(part: Part) -> bool:
    """Whether it is an object that a style writes, in place of a document of some media type."""
    return any(key in part.written for key in _STYLE_KEYS) and _item(part).types == {"object"}


def _styles(part: Part) -> list[str]:
    """The ways in which a part may be written. Versions of OpenAPI differ on an object in a URL-encoded form."""
    style = text(part.written.get("style")) or "form"
    styled = style_of(style, flag(part.written.get("explode", style == "form")), part.shape)
    if _is_styled(part) or _item(part).types != {"object"}:
        return [styled]
    is_open = part.media_type == FORM and "contentType" not in part.written
    return [styled, "one document"] if is_open else ["one document"]


def _media_types(old: Part, new: Part) -> Iterator[Difference]:
    before, after = _stated_types(old), _stated_types(new)
    if (not before and not after) or (before or [_default_type(old)]) == (after or [_default_type(new)]):
        return
    # A file with no stated type is taken in any type.
    before, after = (_stated_types(part) or [_default_type(part).replace(_FILE, "*/*")] for part in (old, new))
    removed, added = _not_covered(before, after), _not_covered(after, before)
    if removed == before and added == after:
        yield Difference("part-media-type-changed", f"media type changed from {listed(before)} to {listed(after)}")
        return
    if removed:
        yield Difference("part-media-type-removed", f"{listed(removed)} was removed, which leaves {listed(after)}")
    if added:
        yield Difference("part-media-type-added", f"{listed(added)} was added")


def _not_covered(names: list[str], others: list[str]) -> list[str]:
    offered = [Media(other) for other in others]
    return [name for name in names if not best_media(offered, name)]


def _stated_types(part: Part) -> list[str]:
    return [name for written in text(part.written.get("contentType")).split(",") if (name := bare_type(written))]


def _default_type(part: Part) -> str:
    shape = _item(part)
    if stated := shape.first("contentMediaType"):
        return bare_type(stated)
    is_binary = shape.first("format") in ("binary", "base64", "byte") or "contentEncoding" in shape.keywords
    if is_binary or shape.types == ANY_TYPE:
        return _FILE
    return "text/plain" if is_scalar(shape) else "application/json"


def _members(shape: Shape, shapes: Shapes) -> list[Shape]:
    return [shapes.of([member]) for union in shape.unions for member in union.members]


def _item(part: Part) -> Shape:
    """Each item of an array is a part of its own."""
    return part.shapes.of(part.shape.every("items")) if part.shape.types == {"array"} else part.shape
