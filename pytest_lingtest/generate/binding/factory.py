"""Turns operations into resources on demand. Binding one step asks for others, so this is where that recursion ends."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pytest_lingtest.generate.binding.graph import ResourceGraph
from pytest_lingtest.generate.binding.outputs import linked_output
from pytest_lingtest.generate.binding.step import BoundStep
from pytest_lingtest.model import Endpoint, Link, WantedKey, Words, nearest_first
from pytest_lingtest.spec.model import Operation

_MAX_CHAIN = 12


class ResourceFactory:
    """`build` gives the step by which an endpoint serves as a resource, or None if there can be no safe one."""

    def __init__(self, graph: ResourceGraph, build: Callable[[Endpoint, "ResourceFactory"], BoundStep | None]) -> None:
        self.graph, self.model, self._build = graph, graph.model, build
        self._steps: dict[Endpoint, BoundStep | None] = {}
        self._in_progress: list[Endpoint] = []
        self._refusals = 0
        self.unhindered: dict[Endpoint, BoundStep | None] = {}
        """The steps that no cycle or long chain kept from a resource, and so would be built the same again."""

    @contextmanager
    def binding(self, endpoint: Endpoint) -> Iterator[None]:
        """While an endpoint is being bound, it cannot be its own resource."""
        self._in_progress.append(endpoint)
        try:
            yield
        finally:
            self._in_progress.pop()

    def step(self, operation: Operation) -> BoundStep | None:
        endpoint = self.model.endpoint(operation)
        if endpoint not in self._steps:
            if endpoint in self._in_progress or len(self._in_progress) > _MAX_CHAIN:
                self._refusals += 1
                return None
            refusals = self._refusals
            self._steps[endpoint] = self._build(endpoint, self)
            if refusals == self._refusals:
                self.unhindered[endpoint] = self._steps[endpoint]
        return self._steps[endpoint]

    def resource(self, operation: Operation) -> str | None:
        """The name of the operation's resource, which is in the graph from now on."""
        step = self.step(operation)
        return self.graph.add(step) if step else None

    def new_key(self, step: BoundStep, noun: Words, want: WantedKey) -> str | None:
        """The key of a `noun`, from the producer that is nearest to a step."""
        producers = self.model.producers.making(noun)
        for producer in nearest_first(producers, self.graph.collections_at_hand(step)) if producers else ():
            if name := self.resource(producer.operation):
                return self.graph.best_key(name, want.of_entity(noun))
        return None

    def linked_key(self, step: BoundStep, links: Sequence[Link]) -> str | None:
        """A write takes its key only from a link that starts at a creation."""
        for link in links:
            source = self.model.endpoint(link.operation)
            is_usable = source.producer or link.operation.method == "POST" or not step.may_write
            name = self.resource(link.operation) if is_usable and link.operation.method != "DELETE" else None
            if name and (output := linked_output(link, self.graph[name])):
                return self.graph.placeholder(name, output)
        return None
