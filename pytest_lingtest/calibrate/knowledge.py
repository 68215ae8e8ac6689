"""What is known to work on this server, and how it is brought into a request's lineage."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from more_itertools import ilen, longest_common_prefix

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding import BoundStep, Output, ResourceFactory, owner_of
from pytest_lingtest.model import Effect, Words
from pytest_lingtest.request.data import Place
from pytest_lingtest.text.record import ABSENT


class Knowledge:
    """`observe` sends a listing, so that its real response is known, and tells whether it had one."""

    def __init__(self, factory: ResourceFactory, observe: Callable[[str], bool], other_identity: str | None) -> None:
        self.other_identity = other_identity
        self.factory, self.graph, self.model, self.observe = factory, factory.graph, factory.model, observe
        self.working: dict[str, BoundStep] = {}
        """A request that worked, by operation."""
        self.tried_blindly: dict[str, set[str]] = defaultdict(set)
        """The operations for which each variant of a resource was tried with no hint."""
        self.may_settle_for_listed = False
        """Set once the things that can be made have had their first rounds."""

    def writes(self) -> list[BoundStep]:
        """The working requests that can serve as resources."""
        return [step for step in self.working.values() if step.endpoint.adds_state]

    def actions(self) -> list[BoundStep]:
        """The working writes that change a thing, and make none. Those that come latest in a workflow are first."""
        # A verb such as terminate or calculate may well change a state.
        found = [it for it in self.working.values() if it.operation.method in ("POST", "PUT")]
        found = [it for it in found if it.target and not it.producer and it.cleanup is None]
        found = [it for it in found if it.endpoint.effect != Effect.READS]
        return sorted(found, key=lambda it: -sum(not self.graph[name].producer for name in self.made(it)))

    def producers_of(self, noun: Words, near: BoundStep) -> list[BoundStep]:
        """Working producers of a noun, those that share most of a request's lineage first."""
        found = (self.working.get(producer.operation.key) for producer in self.model.producers.making(noun))
        at_hand = {self.kind(name) for name in self.graph.lineage(near)}

        def distance(step: BoundStep) -> tuple[int, int]:
            kinds = {self.kind(name) for name in self.graph.lineage(step)}
            return len(kinds - at_hand), -len(kinds)

        return sorted(filter(None, found), key=distance)

    def siblings(self, step: BoundStep) -> list[tuple[int, BoundStep]]:
        """Working writes under the same parents, each with the length of the path that it shares; nearest first."""
        shape, keys = step.route.shape, step.route.keys
        least = keys[0].index + 1 if keys else max(len(shape) - 1, 1)
        others = [other for other in self.writes() if other.endpoint is not step.endpoint]
        shared = [ilen(longest_common_prefix((shape, it.route.shape))) for it in others]
        near = [pair for pair in zip(shared, others, strict=True) if pair[0] >= least]
        return sorted(near, key=lambda pair: (-pair[0], len(self.graph.lineage(pair[1]))))

    def made(self, step: BoundStep) -> list[str]:
        """The resources in a lineage that are made, and not listed."""
        return [name for name in self.graph.ancestors(step) if self.graph[name].may_write]

    def alternatives(self, name: str, step: BoundStep) -> Iterator[str]:
        """Resources of the same kind that other operations make."""
        producer = self.graph[name].producer
        for other in self.model.producers.returning(producer.schema) if producer else ():
            working = self.working.get(other.operation.key)
            is_other = other is not producer and other is not step.producer
            if working and is_other and self.kind(name) not in map(self.kind, self.graph.lineage(working)):
                yield self.graph.add(working)

    def kind(self, name: str) -> Words | str:
        """Resources of one kind can replace each other."""
        if name not in self.graph:
            return name
        producer = self.graph[name].producer
        if producer and producer.schema and producer in self.model.producers.returning(producer.schema):
            return producer.schema
        return self.graph[name].operation.key

    def attached(self, step: BoundStep, resource: BoundStep, *wishes: str) -> tuple[BoundStep, str]:
        """The step, so changed that it has the same parents as a new resource; and the name of that."""
        for theirs in self.graph.lineage(resource):
            ours = self._counterpart(step, theirs)
            if ours is None or theirs not in self.graph.lineage(resource):
                continue
            if self._is_richer(theirs, ours):
                step = self.graph.swapped(step, ours, theirs)
            else:
                resource = self.graph.moved(resource, theirs, ours)
        return step, self.graph.add(resource, *wishes)

    def second_instance(self, name: str) -> str:
        first = self.graph[name]
        return self.graph.add(replace(first, instance=first.instance + 1), f"other_{name}")

    def aligned(self, step: BoundStep) -> BoundStep:
        """Once a resource has moved to another parent, a step that uses both must follow it."""
        for name in self.graph.ancestors(step):
            for place, value in _common_parents(step, self.graph[name]):
                ours, theirs = str(step.owner_at(place)), str(owner_of(value))
                if ours == theirs or ours not in self.graph.lineage(step):
                    continue
                if self.kind(ours) == self.kind(theirs):
                    step = self.graph.swapped(step, ours, theirs)
                elif theirs in self.graph and not self.graph[theirs].may_write:
                    step = step.put(place, value)
        return self._drawn_alike(step)

    def _drawn_alike(self, step: BoundStep) -> BoundStep:
        """What a creation draws anew each time, such as a plate or a booked day, can be no constant in an update."""
        target = self.graph.get(step.target) if step.endpoint.effect == Effect.UPDATES else None
        drawn = {f"${{this.{name}}}": Output(name, let=it) for name, it in target.let.items()} if target else {}
        for place, value in target.request.leaves() if target and step.route.ends_in_key else ():
            is_constant = place[0] == "body" and step.get(place) is not ABSENT and step.request.is_constant(place)
            start = next((it for it in drawn if is_constant and str(value).startswith(it)), None)
            if start and placeholders.find(drawn[start].let):
                step, name = step.with_output(drawn[start])
                step = step.put(place, f"${{this.{name}}}{value.removeprefix(start)}")
        return step

    def _counterpart(self, step: BoundStep, name: str) -> str | None:
        if name in self.graph.lineage(step) or name not in self.graph or self.graph[name].instance:
            return None
        return next((ours for ours in self.graph.ancestors(step) if self.kind(ours) == self.kind(name)), None)

    def _is_richer(self, name: str, other: str) -> bool:
        """Whether one resource is the other with something added, as a repository with a first commit is.

        So is one that a repair has changed in any other way, since what rests on it needs that.
        """
        one, two = self.graph[name], self.graph[other]
        if one.maker != two.maker:
            return two.maker is None
        ours, theirs = (dict(it.request.leaves()) for it in (one, two))
        is_repaired = name not in self.graph.stored and other in self.graph.stored and ours != theirs
        return one.endpoint is two.endpoint and (len(ours) > len(theirs) or is_repaired)


def _common_parents(step: BoundStep, resource: BoundStep) -> Iterator[tuple[Place, Any]]:
    """Where the step names a parent that the resource has too, with the resource's key for that."""
    for key, other in zip(step.route.keys, resource.route.keys, strict=False):
        is_bound = step.owner_at(key.place) and resource.owner_at(other.place)
        if is_bound and step.route.through(key) == resource.route.through(other):
            yield key.place, resource.get(other.place)
