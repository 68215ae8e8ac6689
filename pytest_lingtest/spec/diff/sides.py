"""One side of a comparison: an operation, with the parts of it that only the diff reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pytest_lingtest.spec.api import WEBHOOK_KEYS, Spec
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.spec.operations import Entry, mapping


@dataclass(frozen=True, eq=False)
class Side:
    """`name` is a callback's. The path of a callback is the expression for its URL, and that of a webhook its name."""

    spec: Spec
    entry: Entry
    operation: Operation
    name: str = ""

    @cached_property
    def node(self) -> dict[str, Any]:
        return self.spec.object_at(self.entry.node)

    def inherited(self, key: str) -> Any:
        """What the operation says, or else its path."""
        return self.node.get(key) or self.entry.item.get(key)

    def callbacks(self) -> list["Side"]:
        named = self.spec.object_at(self.node.get("callbacks"))
        return [side for name, items in named.items() for side in _sides_in(self.spec, items, name)]


def operations_of(spec: Spec) -> list[Side]:
    return [Side(spec, entry, operation) for entry, operation in zip(spec.entries, spec.operations, strict=True)]


def webhooks_of(spec: Spec) -> list[Side]:
    return _sides_in(spec, next(filter(None, map(spec.document.get, WEBHOOK_KEYS)), None))


def _sides_in(spec: Spec, items: Any, name: str = "") -> list[Side]:
    return [Side(spec, entry, spec.read(entry), name) for entry in spec.entries_in(mapping(items))]
