"""Values and producers that a person has pinned in the settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.config.generate_settings import GenerateSettings
from pytest_lingtest.errors import InputError
from pytest_lingtest.generate.infer.catalog import Catalog
from pytest_lingtest.generate.infer.routes import literals
from pytest_lingtest.generate.infer.sketch import Sketch
from pytest_lingtest.generate.infer.slots import Slot, slots
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.wording import suggestion


@dataclass(frozen=True)
class PinnedProducer:
    operation: Operation
    capture: str | None


class Pins:
    """A pin's name is a parameter or property, alone or after the path segment that it belongs to: `runners.id`."""

    def __init__(self, settings: GenerateSettings, catalog: Catalog) -> None:
        self._catalog = catalog
        self._values = _dotted(settings.values)
        self._producers = {name: self._read_producer(name, pin) for name, pin in _dotted(settings.producers).items()}
        for name, value in settings.values.items():
            if any(found.owner not in (None, "var", "env") for found in placeholders.find(value)):
                remedy = "Use ${var.NAME}, ${env.NAME} or ${unique}, or pin a producer."
                raise InputError("a pinned value cannot refer to a resource", where=f"values.{name}", remedy=remedy)

    @property
    def has_producers(self) -> bool:
        return bool(self._producers)

    def names(self, operation: Operation, slot: Slot) -> tuple[str, str]:
        """The names that pin a slot, the narrower first."""
        route = self._catalog.route(operation)
        key = next((key for key in route.keys if key.place == slot.place), None)
        segments = literals(route.shape[: key.index] if key else route.shape)
        return ".".join([*segments[-1:], slot.name]), slot.name

    def advice(self, operation: Operation, slot: Slot) -> str:
        return f'pin "{self.names(operation, slot)[0]}" under [values] or [producers] in lingtest.toml'

    def value(self, operation: Operation, slot: Slot) -> Any:
        return next((self._values[name] for name in self.names(operation, slot) if name in self._values), ABSENT)

    def producer(self, operation: Operation, slot: Slot) -> PinnedProducer | None:
        found = (self._producers[name] for name in self.names(operation, slot) if name in self._producers)
        return next((pin for pin in found if pin.operation.key != operation.key), None)

    def is_wanted(self, operation: Operation, slot: Slot) -> bool:
        """A bare name fills what is sent anyway; the narrower one also adds what is optional."""
        narrow = self.names(operation, slot)[0]
        return slot.is_sent or slot.required or narrow in self._values or narrow in self._producers

    def applied(self, sketch: Sketch) -> Sketch:
        for slot in slots(sketch.draft, self._catalog.spec.schemas) if self._values else ():
            value = self.value(sketch.operation, slot)
            if value is not ABSENT and self.is_wanted(sketch.operation, slot):
                sketch = sketch.put(slot.place, value)
        return sketch

    def _read_producer(self, name: str, pin: Any) -> PinnedProducer:
        table = pin if isinstance(pin, Mapping) else {"operation": pin}
        key, capture = table.get("operation"), table.get("capture")
        if not isinstance(key, str) or not isinstance(capture, str | None) or table.keys() - {"operation", "capture"}:
            remedy = 'Write "POST /things", or { operation = "POST /things", capture = "$.id" }.'
            raise InputError("this is not a producer", where=f"producers.{name}", remedy=remedy)
        operations = self._catalog.spec.operations
        found = self._catalog.spec.operation(key)
        found = found or next((operation for operation in operations if operation.operation_id == key), None)
        if found is None:
            hint = suggestion(key, [operation.key for operation in operations])
            remedy = hint or "Give a method and a path template, or an operationId."
            raise InputError(f'the spec has no operation "{key}"', where=f"producers.{name}", remedy=remedy)
        return PinnedProducer(found, capture)


def _dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML reads an unquoted `runners.id = 1` as a nested table, which may also be an object's value."""
    flat = dict(table)
    for name, value in table.items():
        if isinstance(value, Mapping) and "operation" not in value:
            flat |= {f"{name}.{inner}": item for inner, item in value.items()}
    return flat
