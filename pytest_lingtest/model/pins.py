"""Pins: what a person has said in the settings, which comes before every rule."""

import json
import keyword
import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NamedTuple

from pytest_lingtest.cases import placeholders
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.model import vocabulary
from pytest_lingtest.model.effects import Effect
from pytest_lingtest.model.names import snake, split_key, words
from pytest_lingtest.model.routes import Route, literals
from pytest_lingtest.model.rules import Evidence
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.spec.plain_paths import piece_of
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.wording import suggestion

_PRODUCER_KEYS = ("operation", "capture", "fixture", "attribute")


class PinnedProducer(NamedTuple):
    operation: Operation
    capture: str | None


class PinnedFixture(NamedTuple):
    """A pytest fixture gives the thing, and `attribute` is its key."""

    fixture: str
    attribute: str | None

    def attribute_for(self, slot: Slot) -> str:
        """By default the key's own word: `slug` for `article_slug`, and `id` for `customer_id` or `customer`."""
        if self.attribute:
            return self.attribute
        if words(slot.name)[-2:] == vocabulary.USERNAME:
            return "username"
        return "email" if "email" in words(slot.name) else snake(split_key(slot.name)[1]) or "id"


class Pins:
    """A value or a producer is pinned by a slot's name, alone or after its path segment: `id`, or `runners.id`."""

    def __init__(self, settings: Settings, spec: Spec) -> None:
        self.values = _dotted(settings.values)
        self._producer_pins, self._spec = _dotted_producers(settings.producers), spec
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
    def producers(self) -> dict[str, PinnedProducer | PinnedFixture]:
        """Read on first use, since what only reads may be given any spec."""
        return {name: _producer(name, pin, self._spec) for name, pin in self._producer_pins.items()}

    @property
    def fixtures(self) -> list[str]:
        return [pin.fixture for pin in self.producers.values() if isinstance(pin, PinnedFixture)]

    def value(self, route: Route, slot: Slot) -> Any:
        """The pinned value, or `ABSENT`."""
        names = _names(route, slot) if self.values else ()
        whole = next((key.parameter for key in route.keys if key.place == slot.place), None) if names else None
        if whole and whole.part_of and whole.part_of[0] in self.values:
            pinned = self.values[whole.part_of[0]]
            return piece_of(pinned, whole.part_of[1], whole.allow_reserved) or ABSENT
        return next((self.values[name] for name in names if name in self.values), ABSENT)

    def producer(self, operation: Operation, route: Route, slot: Slot) -> PinnedProducer | PinnedFixture | None:
        names = _names(route, slot) if self.producers else ()
        found = (self.producers[name] for name in names if name in self.producers)
        return next((pin for pin in found if not _is_made_by(pin, operation)), None)

    def is_producer(self, operation: Operation) -> bool:
        return any(_is_made_by(pin, operation) for pin in self.producers.values())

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


def _is_made_by(pin: PinnedProducer | PinnedFixture, operation: Operation) -> bool:
    return isinstance(pin, PinnedProducer) and pin.operation.key == operation.key


def _producer(name: str, pin: Any, spec: Spec) -> PinnedProducer | PinnedFixture:
    table = pin if isinstance(pin, Mapping) else {"operation": pin}
    if "fixture" in table:
        return _fixture(table, f"producers.{name}")
    key, capture = table.get("operation"), table.get("capture")
    if not isinstance(key, str) or not isinstance(capture, str | None) or table.keys() - {"operation", "capture"}:
        remedy = 'Write "POST /things", { operation = "POST /things", capture = "$.id" }, or { fixture = "thing" }.'
        raise InputError("this is not a producer", where=f"producers.{name}", remedy=remedy)
    return PinnedProducer(find_operation(key, spec, f"producers.{name}"), capture)


def _fixture(table: Mapping[str, Any], where: str) -> PinnedFixture:
    fixture, attribute = table["fixture"], table.get("attribute")
    remedy = 'Write { fixture = "customer" }, or { fixture = "customer", attribute = "pk" }.'
    if others := sorted(table.keys() - {"fixture", "attribute"}):
        raise InputError(f'a fixture\'s pin has no "{others[0]}"', where=where, remedy=remedy)
    if not isinstance(fixture, str) or not fixture.isidentifier() or keyword.iskeyword(fixture):
        raise InputError(f"{fixture!r} is not the name of a fixture", where=f"{where}.fixture", remedy=remedy)
    if attribute is not None and not (isinstance(attribute, str) and re.fullmatch(r"[\w-]+(\.[\w-]+)*", attribute)):
        raise InputError(f"{attribute!r} is not the name of an attribute", where=f"{where}.attribute", remedy=remedy)
    return PinnedFixture(fixture, attribute)


def _dotted_producers(table: Mapping[str, Any]) -> dict[str, Any]:
    """A table with none of a producer's keys is the segment of an unquoted `runners.id`."""
    flat: dict[str, Any] = {}
    for name, value in table.items():
        is_segment = isinstance(value, Mapping) and value and value.keys().isdisjoint(_PRODUCER_KEYS)
        flat |= {f"{name}.{inner}": pin for inner, pin in value.items()} if is_segment else {name: value}
    return flat


def _dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads an unquoted `runners.id = 1` as a nested table, which may also be an object's value."""
    flat = dict(table)
    for name, value in table.items():
        if isinstance(value, Mapping) and "operation" not in value:
            flat |= {f"{name}.{inner}": item for inner, item in value.items()}
    return flat
