"""Joins a resource that a repair has copied with a larger amount to its original.

Otherwise a workflow would go on with the copy, and the cases on the original would never meet its later states.
"""

from collections.abc import Container, Iterator
from dataclasses import replace
from functools import reduce

from pytest_lingtest.calibrate.entries import is_changeable, signed_again, with_request
from pytest_lingtest.calibrate.results import CaseResult
from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.generate.binding import BoundStep, ResourceGraph, step_of


def forks(graph: ResourceGraph, old: Container[str]) -> Iterator[tuple[str, str]]:
    """Each new resource with the `old` one from which it differs only in numbers."""
    originals = [name for name in graph if name in old and is_changeable(graph.stored[name])]
    for copy in (name for name in graph if name not in old):
        yield from ((copy, it) for it in originals if _has_other_numbers(graph[copy], graph[it]))


def _has_other_numbers(copy: BoundStep, original: BoundStep) -> bool:
    if copy.endpoint is not original.endpoint:
        return False
    edits = [(at, it) for at, it in copy.request.leaves() if type(it) in (int, float) and it != original.get(at)]
    return bool(edits) and reduce(lambda step, edit: step.put(*edit), edits, original).identity == copy.identity


class Joined:
    """The entries of a suite once the original sends what the copy did."""

    def __init__(self, graph: ResourceGraph, old: Container[str], copy: str, original: str) -> None:
        self._graph, self._original, self._names = graph, original, {copy: original}
        self._steps = {original: _with_outputs_of(replace(graph[original], request=graph[copy].request), graph[copy])}
        others = (name for name in graph if name not in (copy, original))
        for name in sorted(others, key=lambda it: (len(graph.lineage(graph[it])), it not in old)):
            step = self._renamed(graph[name])
            twin = next((other for other, it in self._steps.items() if it.identity == step.identity), None)
            if twin and name not in old and step.identity != graph[name].identity:
                self._names[name], self._steps[twin] = twin, _with_outputs_of(self._steps[twin], step)
            else:
                self._steps[name] = step

    def resources(self) -> dict[str, Resource]:
        """Without the copy, and without what rested on it and now equals another resource."""
        kept = {name: it for name, it in self._graph.stored.items() if name not in self._names}
        changed = ((name, step) for name, step in self._steps.items() if step != self._graph[name])
        return kept | {
            it: signed_again(kept[it], with_request(kept[it], step), confirmed=False) for it, step in changed
        }

    def case(self, case: TestCase) -> TestCase:
        """One that sent the same as the original still does."""
        if (old := step_of(case, self._graph.model) if is_changeable(case) else None) is None:
            return case
        is_the_original = old.identity == self._graph[self._original].identity
        new = replace(old, request=self._steps[self._original].request) if is_the_original else self._renamed(old)
        return case if new.identity == old.identity else signed_again(case, with_request(case, new), confirmed=False)

    def result(self, result: CaseResult) -> CaseResult:
        case = self.case(result.case)
        return replace(
            result, case=case, status="fitted" if result.works and case is not result.case else result.status
        )

    def _renamed(self, step: BoundStep) -> BoundStep:
        return reduce(lambda it, names: it.renamed(*names), self._names.items(), step)


def _with_outputs_of(step: BoundStep, other: BoundStep) -> BoundStep:
    return replace(step, let={**other.let, **step.let}, capture={**other.capture, **step.capture})
