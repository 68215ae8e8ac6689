"""The places in a request that take a value, with what the spec says of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.artifacts.record import ABSENT
from pytest_lingtest.generate.draft import Draft, Place
from pytest_lingtest.generate.infer.fields import Want, type_of
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas

_DEEPEST = 6


@dataclass(frozen=True)
class Slot:
    """A parameter or a property. `value` is `ABSENT` if the request leaves it out."""

    place: Place
    schema: dict[str, Any]
    required: bool
    value: Any
    description: str = ""
    has_example: bool = False

    @property
    def name(self) -> str:
        return next(step for step in reversed(self.place) if isinstance(step, str))

    @property
    def type(self) -> str | None:
        return type_of(self.schema)

    @property
    def is_sent(self) -> bool:
        return self.value is not ABSENT

    @property
    def is_choice(self) -> bool:
        return "enum" in self.schema or "const" in self.schema

    @property
    def is_free_text(self) -> bool:
        return self.type == "string" and not self.is_choice

    def want(self, schemas: Schemas) -> Want:
        """What sort of key the slot takes; for a list, its items."""
        return Want.of(self.name, self.schema.get("items", True) if self.type == "array" else self.schema, schemas)

    def holding(self, key: Any) -> Any:
        return [key] if self.type == "array" else key


def slots(draft: Draft, schemas: Schemas) -> Iterator[Slot]:
    """The parameters, and the properties of each object that the body has or could have at its top."""
    for parameter in draft.operation.parameters:
        place = (parameter.location, parameter.name)
        flat = schemas.flatten(parameter.schema)
        has_example = bool(parameter.examples) or _has_example(flat)
        yield Slot(place, flat, parameter.required, draft.get(place), parameter.description, has_example)
    if draft.media:
        yield from _body_slots(draft, ("body",), draft.media.schema, schemas)


def slot_at(draft: Draft, place: Place, schemas: Schemas) -> Slot:
    return next(slot for slot in slots(draft, schemas) if slot.place == place)


def _body_slots(draft: Draft, place: Place, schema: Schema, schemas: Schemas) -> Iterator[Slot]:
    value = draft.get(place)
    flat = _variant_in_use(schemas.flatten(schema), value, schemas)
    if len(place) > _DEEPEST:
        return
    if isinstance(value, list):
        for index in range(len(value)):
            yield from _body_slots(draft, (*place, index), flat.get("items", True), schemas)
    elif isinstance(value, dict) or (value is ABSENT and len(place) == 1):
        is_bound_together = bool(flat.keys() & {"oneOf", "anyOf", "minProperties"}) and isinstance(value, dict)
        required = [*flat.get("required", ()), *(value if is_bound_together else ())]
        properties = dict(flat.get("properties", {}))
        properties |= {name: True for name in (value if isinstance(value, dict) else ()) if name not in properties}
        for name, inner in properties.items():
            own = schemas.flatten(inner)
            if not own.get("readOnly"):
                here = (*place, name)
                description = str(own.get("description", ""))
                has_example = _has_example(own) or bool(draft.media and draft.media.examples)
                yield Slot(here, own, name in required, draft.get(here), description, has_example)
                yield from _body_slots(draft, here, inner, schemas)


def _variant_in_use(flat: dict[str, Any], value: Any, schemas: Schemas) -> dict[str, Any]:
    variants = [schemas.flatten(variant) for variant in flat.get("oneOf") or flat.get("anyOf") or ()]
    if not variants or "properties" in flat or not isinstance(value, dict):
        return flat
    return max(variants, key=lambda variant: len(value.keys() & variant.get("properties", {}).keys()))


def _has_example(flat: dict[str, Any]) -> bool:
    return bool(flat.get("examples")) or flat.get("default") is not None
