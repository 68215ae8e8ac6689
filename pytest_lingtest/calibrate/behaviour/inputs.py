"""The inputs of a list, at any depth of its query or body, by what they are for."""

from collections.abc import Iterator
from typing import Any

from more_itertools import map_reduce

from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.model import queries
from pytest_lingtest.model.queries import Purpose
from pytest_lingtest.request.slots import Slot, type_of
from pytest_lingtest.text.record import ABSENT

_MAX_DEPTH = 5


class Inputs:
    def __init__(self, base: BaseCase) -> None:
        self._base, self._schemas = base, base.spec.schemas
        top = (slot for slot in base.slots if slot.is_top_level and slot.place[0] in ("query", "body"))
        self.all = [leaf for slot in top if slot.place[0] == "query" or base.sends_json for leaf in self._leaves(slot)]
        self._by_purpose = map_reduce(self.all, lambda slot: queries.purpose_of(slot, self.options(slot)))

    def of(self, purpose: Purpose) -> list[Slot]:
        """Only a filter may lie deep in the body."""
        found = self._by_purpose.get(purpose, [])
        return found if purpose is Purpose.FILTER else [slot for slot in found if len(slot.place) <= 3]

    def first(self, purpose: Purpose) -> Slot | None:
        return next(iter(self.of(purpose)), None)

    def item_schema(self, slot: Slot) -> dict[str, Any]:
        """The slot's own schema, or that of its items."""
        return self._schemas.flatten(slot.schema.get("items", True)) if slot.type == "array" else slot.schema

    def options(self, slot: Slot) -> list[Any]:
        schema = self.item_schema(slot)
        options = schema.get("enum", [True, False] if type_of(schema) == "boolean" else [])
        return [option for option in options if option not in (None, "")]

    def takes(self, slot: Slot, value: Any) -> bool:
        """For a real value."""
        return self._schemas.is_valid(slot.schema, slot.holding(value), "request")

    def _leaves(self, slot: Slot) -> Iterator[Slot]:
        if not slot.schema.get("properties"):
            yield from [slot] * (type_of(self.item_schema(slot)) != "object")
        elif len(slot.place) < _MAX_DEPTH:
            for name, schema in slot.schema["properties"].items():
                value = slot.value.get(name, ABSENT) if isinstance(slot.value, dict) else ABSENT
                yield from self._leaves(Slot((*slot.place, name), self._schemas.flatten(schema), False, value))


def names_of(slot: Slot) -> list[str]:
    return [step for step in slot.place[1:] if isinstance(step, str)]
