"""Joins a resource that a repair has copied with a larger amount to its original.

Otherwise a workflow would go on with the copy, and the cases on the original would never meet its later states.
"""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from functools import reduce

from pytest_lingtest.calibrate.entries import is_changeable
from pytest_lingtest.generate.binding import BoundStep, ResourceGraph


def forks(graph: ResourceGraph, old: Container[str]) -> Iterator[tuple[str, str]]:
    """Each new resource with the `old` one from which it differs only in numbers."""
    originals = [name for name in graph if name in old and is_changeable(graph.stored[name])]
    for copy in (name for name in graph if name not in old):
        for original in originals:
            ours, theirs = (dict(graph[name].request.leaves()) for name in (copy, original))
            others = [(at, it) for at, it in ours.items() if it != theirs.get(at)]
            is_alike = (
                reduce(lambda step, edit: step.put(*edit), others, graph[original]).identity == graph[copy].identity
            )
            if others and is_alike and all(type(it) in (int, float) for _, it in others):
                yield copy, original


class Joined:
    """`resources` are without the copy, and without what rests on it and now equals another resource."""

    def __init__(self, graph: ResourceGraph, old: Container[str], copy: str, original: str) -> None:
        self._names = {copy: original}
        self._before = graph[original]
        self.resources = {
            original: _with_outputs_of(replace(graph[original], request=graph[copy].request), graph[copy])
        }
        self._after = self.resources[original]
        others = (name for name in graph if name not in (copy, original))
        for name in sorted(others, key=lambda it: (len(graph.lineage(graph[it])), it not in old)):
            step = self._renamed(graph[name])
            twin = next((other for other, it in self.resources.items() if it.identity == step.identity), None)
            if twin and name not in old and step.identity != graph[name].identity:
                self._names[name], self.resources[twin] = twin, _with_outputs_of(self.resources[twin], step)
            else:
                self.resources[name] = step

    @property
    def removed(self) -> Mapping[str, str]:
        return self._names

    def step_of(self, case: BoundStep) -> BoundStep:
        """A case that sent the same as the original still does."""
        is_the_original = case.identity == self._before.identity
        return replace(case, request=self._after.request) if is_the_original else self._renamed(case)

    def _renamed(self, step: BoundStep) -> BoundStep:
        return reduce(lambda it, names: it.renamed(*names), self._names.items(), step)


def _with_outputs_of(step: BoundStep, other: BoundStep) -> BoundStep:
    return replace(step, let={**other.let, **step.let}, capture={**other.capture, **step.capture})
