"""The places in a request that take a value, with what the spec says of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.generate.infer.fields import Want, type_of
from pytest_lingtest.request.draft import Draft, Place
from pytest_lingtest.spec.model import Parameter
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.record import ABSENT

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


def slots(draft: Draft, schemas: Schemas, *, with_path: bool = True) -> Iterator[Slot]:
    """The parameters, and the properties of each object that the body has or could have at its top."""
    for parameter in draft.operation.parameters:
        if with_path or parameter.location != "path":
            yield parameter_slot(draft, parameter, schemas)
    if draft.media:
        is_shown = bool(draft.media.examples)
        yield from _body_slots(draft.get(("body",)), ("body",), schemas.flatten(draft.media.schema), is_shown, schemas)


def parameter_slot(draft: Draft, parameter: Parameter, schemas: Schemas) -> Slot:
    place, flat = (parameter.location, parameter.name), schemas.flatten(parameter.schema)
    has_example = bool(parameter.examples) or _has_example(flat)
    return Slot(place, flat, parameter.required, draft.get(place), parameter.description, has_example)


def slot_at(draft: Draft, place: Place, schemas: Schemas) -> Slot:
    return next(slot for slot in slots(draft, schemas) if slot.place == place)


def _body_slots(value: Any, place: Place, flat: dict[str, Any], is_shown: bool, schemas: Schemas) -> Iterator[Slot]:
    """With `is_shown`, the body as a whole has an example."""
    if len(place) > _DEEPEST:
        return
    if isinstance(value, list):
        items = schemas.flatten(flat.get("items", True))
        for index, item in enumerate(value):
            yield from _body_slots(item, (*place, index), items, is_shown, schemas)
    elif isinstance(value, dict) or value is ABSENT:
        flat, sent = _variant_in_use(flat, value, schemas), {} if value is ABSENT else value
        is_bound_together = flat.keys() & {"oneOf", "anyOf", "minProperties"}
        required = {*flat.get("required", ()), *(sent if is_bound_together else ())}
        declared = flat.get("properties", {})
        for name, inner in (declared | {name: True for name in sent if name not in declared}).items():
            own = schemas.flatten(inner)
            if not own.get("readOnly"):
                here, item, description = (*place, name), sent.get(name, ABSENT), str(own.get("description", ""))
                yield Slot(here, own, name in required, item, description, is_shown or _has_example(own))
                if isinstance(item, dict | list):
                    yield from _body_slots(item, here, own, is_shown, schemas)


def _variant_in_use(flat: dict[str, Any], value: Any, schemas: Schemas) -> dict[str, Any]:
    variants = [schemas.flatten(variant) for variant in flat.get("oneOf") or flat.get("anyOf") or ()]
    if not variants or "properties" in flat or not isinstance(value, dict):
        return flat
    return max(variants, key=lambda variant: len(value.keys() & variant.get("properties", {}).keys()))


def _has_example(flat: dict[str, Any]) -> bool:
    return bool(flat.get("examples")) or flat.get("default") is not None
