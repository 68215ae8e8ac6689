"""OpenAPI links: the spec's own statement of which response holds which key."""

from typing import Any, NamedTuple

from pytest_lingtest.model.index import RouteIndex
from pytest_lingtest.model.routes import Shape
from pytest_lingtest.request.data import Place
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.pointers import tokens_of


class Link(NamedTuple):
    """A value's origin: `$response.body#/a/0` is the side "response", the part "body" and the place ("a", 0)."""

    operation: Operation
    side: str
    part: str
    place: Place


class Links:
    """Links by their target. One that fills a path key serves every operation under that key."""

    def __init__(self, spec: Spec, index: RouteIndex) -> None:
        self._index = index
        self.sources: set[str] = set()
        """The operations whose reply gives the key of a thing that another route names."""
        self._by_item: dict[Shape, list[Link]] = {}
        self._by_parameter: dict[tuple[str, str], list[Link]] = {}
        self._bodies: dict[str, list[tuple[Operation, Any]]] = {}
        for source in spec.operations:
            successes = (response for status, response in source.responses.items() if status.startswith("2"))
            for link in (link for response in successes for link in response.links):
                if link.body is not None:
                    self._bodies.setdefault(link.operation, []).append((source, link.body))
                for name, expression in link.parameters.items():
                    self._add(source, spec.operation(link.operation), name, expression)

    def to_item(self, item: Shape) -> list[Link]:
        return sorted(self._by_item.get(item, ()), key=lambda link: link.operation.method != "POST")

    def to_parameter(self, operation: Operation, name: str) -> list[Link]:
        """The links to what is not a path key."""
        return self._by_parameter.get((operation.key, name), [])

    def to_body(self, operation: Operation) -> list[tuple[Operation, Any]]:
        """The `requestBody` of each link to an operation, with the operation that the link starts at."""
        return self._bodies.get(operation.key, [])

    def _add(self, source: Operation, target: Operation | None, name: str, expression: Any) -> None:
        if target is None or not isinstance(expression, str) or not expression.strip("{}").startswith("$"):
            return
        location, _, bare = name.partition(".")
        name = bare if location in ("path", "query", "header", "cookie") and bare else name
        link, route = parse_link(source, expression.strip("{}")), self._index.route(target)
        if key := next((key for key in route.keys if key.name == name), None):
            self.sources.update([source.key] if link.side == "response" else [])
            self._by_item.setdefault(route.through(key), []).append(link)
        else:
            self._by_parameter.setdefault((target.key, name), []).append(link)


def parse_link(source: Operation, expression: str) -> Link:
    where, _, pointer = expression.removeprefix("$").partition("#")
    side, _, rest = where.partition(".")
    part, _, name = rest.partition(".")
    steps = tuple(int(step) if step.isascii() and step.isdigit() else step for step in tokens_of(pointer))
    return Link(source, side, part, (name,) if name else steps)
