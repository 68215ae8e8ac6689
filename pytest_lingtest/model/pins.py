"""Pins: what a person has said in the settings, which comes before every rule."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.model.effects import Effect
from pytest_lingtest.model.routes import Route, literals
from pytest_lingtest.model.rules import Evidence
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.wording import suggestion


@dataclass(frozen=True)
class PinnedProducer:
    operation: Operation
    capture: str | None


class Pins:
    """A value or a producer is pinned by a slot's name, alone or after its path segment: `id`, or `runners.id`."""

    def __init__(self, settings: Settings, spec: Spec) -> None:
        self.values = _dotted(settings.values)
        self._producer_pins, self._spec = _dotted(settings.producers), spec
        self.effects: dict[str, Effect] = {}
        for name, pin in settings.effects.items():
            where = f'effects."{name}"'
            key, effect = find_operation(name, spec, where).key, _effect(pin, where)
            if self.effects.setdefault(key, effect) != effect:
                raise InputError(f"{key} is pinned to two effects", where=where, remedy="Remove one of the pins.")
        for name, value in settings.values.items():
            if any(found.owner not in (None, "var", "env") for found in placeholders.find(value)):
                remedy = "Use ${var.NAME}, ${env.NAME} or ${unique}, or pin a producer."
                raise InputError("a pinned value cannot refer to a resource", where=f"values.{name}", remedy=remedy)

    @cached_property
    def producers(self) -> dict[str, PinnedProducer]:
        """Read on first use, since what only reads may be given any spec."""
        return {name: _producer(name, pin, self._spec) for name, pin in self._producer_pins.items()}

    def value(self, route: Route, slot: Slot) -> Any:
        """The pinned value, or `ABSENT`."""
        names = _names(route, slot) if self.values else ()
        return next((self.values[name] for name in names if name in self.values), ABSENT)

    def producer(self, operation: Operation, route: Route, slot: Slot) -> PinnedProducer | None:
        names = _names(route, slot) if self.producers else ()
        found = (self.producers[name] for name in names if name in self.producers)
        return next((pin for pin in found if pin.operation.key != operation.key), None)

    def is_producer(self, operation: Operation) -> bool:
        return any(pin.operation.key == operation.key for pin in self.producers.values())

    def covers(self, operation: Operation, route: Route, slot: Slot) -> bool:
        return self.value(route, slot) is not ABSENT or self.producer(operation, route, slot) is not None

    def fills(self, route: Route, slot: Slot) -> bool:
        """A bare name fills what is sent anyway; the qualified one also adds what is optional."""
        qualified = pin_name(route, slot)
        return slot.is_sent or slot.required or qualified in self.values or qualified in self.producers


def pin_name(route: Route, slot: Slot) -> str:
    """The qualified name that pins a slot."""
    key = next((key for key in route.keys if key.place == slot.place), None)
    segments = literals(route.shape[: key.index] if key else route.shape)
    return ".".join([*segments[-1:], slot.name])


def pin_advice(route: Route, slot: Slot) -> str:
    return f'pin "{pin_name(route, slot)}" under [values] or [producers] in lingtest.toml'


def effect_pin(operation: Operation, effect: Effect) -> str:
    """The line for [effects]."""
    return f'{json.dumps(operation.key, ensure_ascii=False)} = "{effect}"'


def pin_evidence(table: str) -> Evidence:
    return Evidence(f"pin in [{table}]", "A person has pinned it in the settings.", is_pin=True)


def find_operation(name: str, spec: Spec, where: str | None = None) -> Operation:
    """By method and path template, or by `operationId`."""
    keys = {operation_id: key for key, operation_id in spec.operation_ids.items() if operation_id}
    if found := spec.operation(name) or spec.operation(keys.get(name, "")):
        return found
    known = {each.lower(): each for each in (*spec.operation_ids, *keys)}
    nearest = get_close_matches(name.lower(), known, n=1, cutoff=0)
    remedy = f'Did you mean "{known[nearest[0]]}"?' if nearest else None
    raise InputError(f'the spec has no operation "{name}"', where=where, remedy=remedy)


def _names(route: Route, slot: Slot) -> tuple[str, str]:
    return pin_name(route, slot), slot.name


def _effect(pin: Any, where: str) -> Effect:
    try:
        return Effect(str(pin).strip().lower())
    except ValueError:
        remedy = suggestion(str(pin), map(str, Effect)) or f"Choose from {', '.join(Effect)}."
        raise InputError(f"{pin!r} is not an effect", where=where, remedy=remedy) from None


def _producer(name: str, pin: Any, spec: Spec) -> PinnedProducer:
    table = pin if isinstance(pin, Mapping) else {"operation": pin}
    key, capture = table.get("operation"), table.get("capture")
    if not isinstance(key, str) or not isinstance(capture, str | None) or table.keys() - {"operation", "capture"}:
        remedy = 'Write "POST /things", or { operation = "POST /things", capture = "$.id" }.'
        raise InputError("this is not a producer", where=f"producers.{name}", remedy=remedy)
    return PinnedProducer(find_operation(key, spec, f"producers.{name}"), capture)


def _dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads an unquoted `runners.id = 1` as a nested table, which may also be an object's value."""
    flat = dict(table)
    for name, value in table.items():
        if isinstance(value, Mapping) and "operation" not in value:
            flat |= {f"{name}.{inner}": item for inner, item in value.items()}
    return flat
