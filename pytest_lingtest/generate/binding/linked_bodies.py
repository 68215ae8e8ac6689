"""Fills a body from the `requestBody` of an OpenAPI link."""

import re
from collections.abc import Collection
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding.factory import ResourceFactory
from pytest_lingtest.generate.binding.step import BoundStep
from pytest_lingtest.model import Evidence, parse_link, success_schema
from pytest_lingtest.request.data import Place, leaves
from pytest_lingtest.request.slots import slots
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Media, Operation
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.pointers import pointer

_LINKED = Evidence("openapi_link", "A link in the spec says what the body holds.")

_BODY: Place = ("body",)
_EXPRESSION = r"\$(?:request|response)\.[^{}]+"
_EMBEDDED = rf"\{{({_EXPRESSION})\}}"


def with_linked_body(step: BoundStep, factory: ResourceFactory) -> tuple[BoundStep, Collection[Place]]:
    """By the first link whose values can all be had, and the places filled. XML is held as text, and so has none."""
    links = factory.model.links.to_body(step.operation)
    if not links or not (media := step.request.media):
        return step, ()
    takes_any = is_json(media.media_type)
    for source, body in links if takes_any or isinstance(step.get(_BODY), dict) else ():
        whole = _whole_expression(body)
        wanted = _by_field(step, media, source, whole, factory) if whole else dict(leaves(body, _BODY))
        values = {place: _evaluated(it, step, source, factory) for place, it in wanted.items() if it is not None}
        if values and None not in values.values() and (takes_any or _BODY not in values):
            for place, value in values.items():
                step = step.put(place, value)
            return step.because(_LINKED, *values), values
    return step, ()


def _whole_expression(value: Any) -> str | None:
    found = re.fullmatch(rf"({_EXPRESSION})|{_EMBEDDED}", value) if isinstance(value, str) else None
    return found and (found[1] or found[2])


def _by_field(
    step: BoundStep, media: Media, source: Operation, expression: str, factory: ResourceFactory
) -> dict[Place, str]:
    """A linked object is taken field by field, so that the judge and the oracles see each field.

    It is taken whole only where that would lose a field, and then a write takes it only from a creation of the run's.
    """
    schemas, link = factory.model.schemas, parse_link(source, expression)
    fields = [it for it in slots(step.request, schemas, with_path=False) if it.is_top_level and it.place[0] == "body"]
    offered = _schema_at(source, link.place, schemas) if link.side == "response" else {}
    known = [it for it in fields if it.name in offered.get("properties", (it.name,))]
    taken = [it for it in known if it.required or it.name in offered.get("required", ())]
    is_lossless = bool(fields) and len(taken) == len(known)
    is_safe = not step.may_write or (step.operation.method == "POST" and factory.model.endpoint(source).creates)
    has_read_only = len(fields) < len(schemas.flatten(media.schema).get("properties", ()))
    if not is_lossless and is_safe and is_json(media.media_type) and not has_read_only:
        return {_BODY: expression}
    start = expression if "#" in expression else f"{expression}#"
    return {it.place: start + pointer(it.name) for it in taken if link.part == "body"}


def _schema_at(source: Operation, place: Place, schemas: Schemas) -> dict[str, Any]:
    flat = schemas.flatten(success_schema(source) or True)
    for key in place:
        inner = flat.get("items", True) if isinstance(key, int) else flat.get("properties", {}).get(key, True)
        flat = schemas.flatten(inner)
    return flat


def _evaluated(value: Any, step: BoundStep, source: Operation, factory: ResourceFactory) -> Any:
    """A value with a placeholder for each expression in it, or None if one cannot be had."""
    if not isinstance(value, str):
        return value
    pieces = ["", whole] if (whole := _whole_expression(value)) else re.split(_EMBEDDED, value)
    texts = [
        factory.linked_key(step, [parse_link(source, piece)]) if index % 2 else placeholders.escape(piece)
        for index, piece in enumerate(pieces)
    ]
    return None if None in texts else "".join(map(str, texts))
