"""What is known to work on this server, and how it is brought into a request's lineage."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from pytest_lingtest.generate.infer.binder import Binder
from pytest_lingtest.generate.infer.routes import Shape
from pytest_lingtest.generate.infer.sketch import Sketch
from pytest_lingtest.generate.infer.verbs import DESTROY_WORDS, QUERY_WORDS
from pytest_lingtest.generate.infer.words import Words, words


class Stock:
    def __init__(self, binder: Binder) -> None:
        self.binder = binder
        self.working: dict[str, Sketch] = {}
        """A request that worked, by operation."""
        self.helped: Counter[str] = Counter()
        """How often each resource was what a request lacked."""
        self._catalog = binder.catalog
        self._registry = binder.registry

    def writes(self) -> list[Sketch]:
        """The working requests that can serve as resources."""
        found = (sketch for sketch in self.working.values() if sketch.operation.method in ("POST", "PUT"))
        return [it for it in found if self._catalog.producer(it.operation) or not self._asks_or_removes(it)]

    def _asks_or_removes(self, sketch: Sketch) -> bool:
        last = self._catalog.route(sketch.operation).shape[-1:]
        return bool((QUERY_WORDS | DESTROY_WORDS) & {word for segment in last for word in words(segment)})

    def makers_of(self, noun: Words, near: Sketch) -> list[Sketch]:
        """Working producers of a noun, those that share most of a request's lineage first."""
        found = (self.working.get(producer.operation.key) for producer in self._catalog.making(noun))
        held = {self.kind(name) for name in self._registry.lineage(near)}

        def strangers(maker: Sketch) -> tuple[int, int]:
            kinds = {self.kind(name) for name in self._registry.lineage(maker)}
            return len(kinds - held), -len(kinds)

        return sorted(filter(None, found), key=strangers)

    def beside(self, sketch: Sketch) -> Iterator[tuple[int, Sketch]]:
        """Working writes beneath the same parents, each with the length of the path that it shares; nearest first."""
        route = self._catalog.route(sketch.operation)
        least = route.keys[0].index + 1 if route.keys else max(len(route.shape) - 1, 1)
        shared = [(self._shared(route.shape, other), other) for other in self.writes()]
        near = [pair for pair in shared if pair[0] >= least and pair[1].operation.key != sketch.operation.key]
        yield from sorted(near, key=lambda pair: (-pair[0], len(self._registry.lineage(pair[1]))))

    def made(self, sketch: Sketch) -> list[str]:
        """The resources in a lineage that are made, and not found."""
        return [name for name in self._registry.ancestors(sketch) if self._registry[name].writes]

    def proven(self, sketch: Sketch) -> Iterator[Sketch]:
        """Stand on the variants of resources that other requests turned out to need."""
        plain = [name for name in self.made(sketch) if name not in self.helped]
        for rank, (better, times) in enumerate(self.helped.most_common(6)):
            beneath = self._registry.lineage(self._registry[better])
            for name in plain if times > 1 or rank == 0 else ():
                if self.kind(name) == self.kind(better) and name not in beneath:
                    yield self._registry.swapped(sketch, name, better)

    def rivals(self, name: str, sketch: Sketch) -> Iterator[str]:
        """Resources of the same kind that other operations make."""
        producer = self._catalog.producer(self._registry[name].operation)
        for other in self._catalog.returning(producer.schema) if producer else ():
            maker = self.working.get(other.operation.key)
            is_other = other is not producer and other.operation is not sketch.operation
            if maker and is_other and self.kind(name) not in map(self.kind, self._registry.lineage(maker)):
                yield self.binder.register(maker)

    def kind(self, name: str) -> Words | str:
        """Resources of one kind can stand in for each other."""
        if name not in self._registry:
            return name
        operation = self._registry[name].operation
        producer = self._catalog.producer(operation)
        is_returned = producer and producer in self._catalog.returning(producer.schema)
        return producer.schema if producer and producer.schema and is_returned else operation.key

    def attached(self, sketch: Sketch, maker: Sketch) -> tuple[Sketch, str]:
        """A name for `maker` as a resource, and the sketch, so changed that the two have the same parents."""
        for theirs in self._registry.lineage(maker):
            ours = self._counterpart(sketch, theirs)
            if ours is None or theirs not in self._registry.lineage(maker):
                continue
            if self._is_richer(theirs, ours):
                sketch = self._registry.swapped(sketch, ours, theirs)
            else:
                maker = self._registry.swapped(maker, theirs, ours)
        return sketch, self.binder.register(maker)

    def twin(self, name: str) -> str:
        """A second instance of a resource."""
        first = self._registry[name]
        return self._registry.add(replace(first, twin=first.twin + 1), f"other_{name}")

    def aligned(self, sketch: Sketch) -> Sketch:
        """Once a resource has moved to another parent, what uses both must follow it."""
        for name in self._registry.ancestors(sketch):
            maker = self._registry[name]
            for ours, theirs in self._common_parents(sketch, maker):
                if ours != theirs and ours in self._registry.lineage(sketch) and self.kind(ours) == self.kind(theirs):
                    sketch = self._registry.swapped(sketch, ours, theirs)
        return sketch

    def _common_parents(self, sketch: Sketch, maker: Sketch) -> Iterator[tuple[str, str]]:
        ours, theirs = self._catalog.route(sketch.operation), self._catalog.route(maker.operation)
        for key, other in zip(ours.keys, theirs.keys, strict=False):
            pair = sketch.owner_at(key.place), maker.owner_at(other.place)
            if ours.shape[: key.index + 1] == theirs.shape[: other.index + 1] and pair[0] and pair[1]:
                yield pair[0], pair[1]

    def _counterpart(self, sketch: Sketch, name: str) -> str | None:
        lineage = self._registry.lineage(sketch)
        if name in lineage or name not in self._registry or self._registry[name].twin:
            return None
        return next((ours for ours in lineage if ours in self._registry and self.kind(ours) == self.kind(name)), None)

    def _is_richer(self, name: str, other: str) -> bool:
        """Whether one resource is the other with something added, as a repository with a first commit is."""
        one, two = self._registry[name], self._registry[other]
        return one.operation.key == two.operation.key and len([*one.draft.leaves()]) > len([*two.draft.leaves()])

    def _shared(self, shape: Shape, other: Sketch) -> int:
        theirs = self._catalog.route(other.operation).shape
        return next(
            (n for n, pair in enumerate(zip(shape, theirs, strict=False)) if pair[0] != pair[1]),
            min(len(shape), len(theirs)),
        )
