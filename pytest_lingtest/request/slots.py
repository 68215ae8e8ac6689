"""The places in a request that take a value, with what the spec says of each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pytest_lingtest.cases import placeholders
from pytest_lingtest.request.data import Place, RequestData
from pytest_lingtest.request.memo import recent_by_identity
from pytest_lingtest.request.values.plausible import holds_json
from pytest_lingtest.spec.model import Media
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.record import ABSENT

_MAX_DEPTH = 6


class Slot(NamedTuple):
    """A parameter or a property. `value` is `ABSENT` if the request leaves it out."""

    place: Place
    schema: dict[str, Any]
    required: bool
    value: Any
    description: str = ""
    has_example: bool = False

    @property
    def name(self) -> str:
        last = self.place[-1]
        return last if isinstance(last, str) else next(step for step in reversed(self.place) if isinstance(step, str))

    @property
    def type(self) -> str | None:
        declared = self.schema.get("type")
        return declared if isinstance(declared, str) else type_of(self.schema)

    @property
    def is_sent(self) -> bool:
        return self.value is not ABSENT

    @property
    def is_choice(self) -> bool:
        return "enum" in self.schema or "const" in self.schema

    @property
    def is_free_text(self) -> bool:
        return self.type == "string" and not self.is_choice and not self.holds_a_document

    @property
    def holds_a_document(self) -> bool:
        """Whether its text is in a format such as JSON or PDF, so that no name or key can take its place."""
        named = self.schema.get("contentMediaType")
        return named != "text/plain" if named else holds_json(self.schema)

    @property
    def is_top_level(self) -> bool:
        """Whether it is a parameter, or a property of the body itself."""
        return len(self.place) == 2

    @property
    def is_constant(self) -> bool:
        return not placeholders.find(self.value)

    def holding(self, key: Any) -> Any:
        return [key] if self.type == "array" else key


def type_of(flat: dict[str, Any]) -> str | None:
    """The one type of a flattened schema, leaving null aside."""
    declared = flat.get("type")
    if isinstance(declared, str):
        return declared
    if isinstance(declared, list):
        declared = next((name for name in declared if name != "null"), None)
    if declared is None and "properties" in flat:
        return "object"
    return declared if isinstance(declared, str) else None


def slots(request: RequestData, schemas: Schemas, *, with_path: bool = True) -> Iterator[Slot]:
    """The parameters, and the properties of each object that the body has or could have at its top."""
    for parameter in request.operation.parameters:
        location, name = parameter.location, parameter.name
        if with_path or location != "path":
            flat, given = schemas.flatten(parameter.schema), request.values.get(location)
            value = given.get(name, ABSENT) if given else ABSENT
            has_example = bool(parameter.examples) or _has_example(flat)
            yield Slot((location, name), flat, parameter.required, value, parameter.description, has_example)
    if request.media:
        yield from _slots_of_body(request.get(("body",)), request.media, schemas)


@recent_by_identity
def _slots_of_body(body: Any, media: Media, schemas: Schemas) -> list[Slot]:
    found = _body_slots(body, ("body",), schemas.flatten(media.schema), bool(media.examples), schemas)
    return [_with_its_type(slot, media) for slot in found] if media.encoding else list(found)


def _with_its_type(slot: Slot, media: Media) -> Slot:
    """A part's type may be in its encoding alone."""
    how = media.encoding_of(slot.place[1])
    is_typed = slot.is_top_level and how.is_text and how.content_type
    return slot._replace(schema=slot.schema | {"contentMediaType": how.content_type}) if is_typed else slot


def slot_at(request: RequestData, place: Place, schemas: Schemas) -> Slot:
    return next(slot for slot in slots(request, schemas) if slot.place == place)


def _body_slots(value: Any, place: Place, flat: dict[str, Any], has_example: bool, schemas: Schemas) -> Iterator[Slot]:
    """With `has_example`, the body as a whole has one."""
    if len(place) > _MAX_DEPTH:
        return
    if isinstance(value, list):
        items = schemas.flatten(flat.get("items", True))
        for index, item in enumerate(value):
            yield from _body_slots(item, (*place, index), items, has_example, schemas)
    elif isinstance(value, dict) or value is ABSENT:
        flat, sent = _variant_in_use(flat, value, schemas), {} if value is ABSENT else value
        is_all_required = flat.keys() & {"oneOf", "anyOf", "minProperties"}
        required = {*flat.get("required", ()), *(sent if is_all_required else ())}
        declared = flat.get("properties", {})
        for name, inner in (declared | {name: True for name in sent if name not in declared}).items():
            own = schemas.flatten(inner)
            if not own.get("readOnly"):
                here, item, description = (*place, name), sent.get(name, ABSENT), str(own.get("description", ""))
                yield Slot(here, own, name in required, item, description, has_example or _has_example(own))
                if isinstance(item, dict | list):
                    yield from _body_slots(item, here, own, has_example, schemas)


def _variant_in_use(flat: dict[str, Any], value: Any, schemas: Schemas) -> dict[str, Any]:
    variants = [schemas.flatten(variant) for variant in flat.get("oneOf") or flat.get("anyOf") or ()]
    if not variants or "properties" in flat or not isinstance(value, dict):
        return flat
    return max(variants, key=lambda variant: len(value.keys() & variant.get("properties", {}).keys()))


def _has_example(flat: dict[str, Any]) -> bool:
    return bool(flat.get("examples")) or flat.get("default") is not None
