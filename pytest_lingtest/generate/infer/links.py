"""OpenAPI links: the spec's own word on which response holds which key."""

from dataclasses import dataclass
from typing import Any

from pytest_lingtest.generate.infer.catalog import Catalog
from pytest_lingtest.generate.infer.fields import json_path
from pytest_lingtest.generate.infer.keys import sent_source
from pytest_lingtest.generate.infer.routes import Key, Shape
from pytest_lingtest.generate.infer.sketch import Sketch, Source
from pytest_lingtest.request.draft import Place
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.pointers import tokens_of
from pytest_lingtest.text.record import ABSENT


@dataclass(frozen=True)
class Linked:
    """The operation that a value comes from, and the runtime expression that finds it."""

    operation: Operation
    expression: str

    def source(self, sketch: Sketch) -> Source | None:
        """The expression as a key of `sketch`, which calls the linked operation."""
        where, _, pointer = self.expression.partition("#")
        side, _, part = where.removeprefix("$").partition(".")
        location, _, name = part.partition(".")
        place = (name,) if name else _place(pointer)
        key_name = next((step for step in reversed(place) if isinstance(step, str)), "key")
        if side == "response" and location in ("body", "header"):
            return Source(key_name, capture=f"header:{name}" if location == "header" else json_path(place))
        value = sketch.draft.get((location, *place)) if side == "request" else ABSENT
        return None if value is ABSENT else sent_source(sketch, key_name, value)


class Links:
    """Links by their target. One that fills a path key serves every operation beneath that key."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._by_prefix: dict[Shape, list[Linked]] = {}
        self._by_name: dict[str, dict[str, list[Linked]]] = {}
        for operation in catalog.spec.operations:
            for status, response in operation.responses.items():
                for link in response.links if status.startswith("2") else ():
                    for name, expression in link.parameters.items():
                        self._add(operation, link.operation, name, expression)

    def to_key(self, operation: Operation, key: Key) -> list[Linked]:
        found = self._by_prefix.get(self._catalog.route(operation).shape[: key.index + 1], [])
        return sorted(found, key=lambda linked: linked.operation.method != "POST")

    def to_parameters(self, operation: Operation) -> dict[str, list[Linked]]:
        """The links to what is not a path key, by its name."""
        return self._by_name.get(operation.key, {})

    def _add(self, source: Operation, target_key: str, name: str, expression: Any) -> None:
        target = self._catalog.spec.operation(target_key)
        if target is None or not isinstance(expression, str) or not expression.strip("{}").startswith("$"):
            return
        location, _, bare = name.partition(".")
        name = bare if location in ("path", "query", "header", "cookie") and bare else name
        linked, route = Linked(source, expression.strip("{}")), self._catalog.route(target)
        if key := next((key for key in route.keys if key.name == name), None):
            self._by_prefix.setdefault(route.shape[: key.index + 1], []).append(linked)
        else:
            self._by_name.setdefault(target_key, {}).setdefault(name, []).append(linked)


def _place(pointer: str) -> Place:
    return tuple(int(step) if step.isascii() and step.isdigit() else step for step in tokens_of(pointer))
