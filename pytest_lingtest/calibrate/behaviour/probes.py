"""Sends trial steps through the engine, and confirms a case on fresh resources before it is written."""

import re
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from pytest_lingtest.artifacts.report import Failure, Leftover
from pytest_lingtest.calibrate.entries import is_learnt, with_request
from pytest_lingtest.calibrate.outages import Outage
from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.errors import CaseError, SafetyError
from pytest_lingtest.generate.binding import BoundStep, ResourceGraph, as_resource
from pytest_lingtest.generate.oracles import Edit
from pytest_lingtest.model import Effect
from pytest_lingtest.run.evidence import Evidence
from pytest_lingtest.run.resources import Outcome, ResourceError, Scope
from pytest_lingtest.run.setups import Setups
from pytest_lingtest.run.target import Target
from pytest_lingtest.snapshot import Constants
from pytest_lingtest.text.record import ABSENT

Json = dict[str, Any]

CONFLICTS = (400, 409, 412, 422)
"""How a rule of the business refuses a valid request."""

_OF_THE_CONTRACT = frozenset({"body", "header", "content_type", "undocumented_status"})
_MAX_REVISIONS = 3


class BudgetSpent(SafetyError):
    """No more requests may be sent."""


@dataclass(frozen=True)
class Suspicion:
    """A likely rule that did not hold. `problem` has none of a run's values, so that it can be kept with its case."""

    case_id: str
    problem: str
    curl: str


class Probe:
    """One set of live resources. Its methods raise CaseError where one cannot be made, or no reply comes."""

    def __init__(self, scope: Scope, target: Target) -> None:
        self._scope, self._target = scope, target
        self._counted = target.journal.counted_leftovers

    def make(self, *names: str) -> None:
        for name in names:
            self._scope.instance(name)

    def send(self, step: Json, *, is_first: bool = False) -> Outcome:
        """A first step has a ${unique} and a `this` of its own. The steps after it share them."""
        self.make(*step.get("needs", ()))
        plain = Step.model_validate({key: value for key, value in step.items() if key != "needs"})
        outcome = self._scope.perform(plain, fresh=is_first)
        if outcome.doubt:
            raise CaseError(outcome.doubt)
        return outcome

    def value(self, template: Any) -> Any:
        return self._scope.value(template)

    def reply_of(self, name: str) -> Any:
        self.make(name)
        return self._scope.instance(name).response.json

    def curl(self) -> str:
        """Of the last step."""
        sent = next(sent for sent in reversed(self._scope.log) if sent.role == "step")
        return Evidence([sent], self._target.redactor).exchanges()[0].curl

    @property
    def is_tidy(self) -> bool:
        """Once it is closed: whether it has used up none of `max_leftovers`, which would stop other cases."""
        return not self._target.settings.max_leftovers or self._counted == self._target.journal.counted_leftovers

    @property
    def refused_cleanups(self) -> set[str | None]:
        """Once it is closed: their operations."""
        cleanups = (it for it in self._scope.log if it.role == "cleanup" and it.request.method != "GET")
        answers = ((it.operation, it.response.status) for it in cleanups if it.response and self._scope.leftovers)
        return {operation for operation, status in answers if status >= 400 and status not in (404, 410)}


class Prober:
    """`resources` are the stored ones, and those that learning has defined so far.

    `case_id` is the case whose pytest fixtures a probe gets. Suspicions are noted on the `happy` cases.
    """

    def __init__(self, target: Target, graph: ResourceGraph, last_request: int | None, setups: Setups) -> None:
        self.target, self.graph, self.constants = target, graph, Constants(target, graph.model.spec)
        self.leftovers: list[Leftover] = []
        self.suspicions: dict[tuple[str, str], Suspicion] = {}
        self.case_id: str | None = None
        self.happy: Sequence[TestCase] = ()
        self._last_request, self._setups, self._open = last_request, setups, 0
        self._defined: set[str] = set()
        self._in_use: set[str] = set()
        self._resources = dict(graph.stored)
        self._rendered: dict[str, BoundStep] = {}

    @property
    def resources(self) -> dict[str, Resource]:
        self._render()
        return self._resources

    def _render(self) -> None:
        for name in (name for name in self.graph if name in self._defined or name not in self.graph.stored):
            if self._rendered.get(name) is not (step := self.graph[name]):
                self._rendered[name], self._resources[name] = step, as_resource(step).signed("calibrate")

    def define(self, wish: str, step: BoundStep) -> str:
        """A resource of learning's own. It replaces the one of an earlier calibration, whose outputs cases may read."""
        name = wish
        while not self._may_become(name, step):
            name = f"{name}_2"
        if name in self._in_use:
            return name
        if stored := self.graph.stored.get(name):
            step = replace(step, let={**stored.let, **step.let}, capture={**stored.capture, **step.capture})
        self._defined.add(name)
        self.graph[name] = replace(step, instance=-len(self._defined))  # the same request is another thing
        self._render()  # for a probe that is open
        return name

    def _may_become(self, name: str, step: BoundStep) -> bool:
        """A case that is confirmed must keep its resources as they were."""
        if name in self._in_use:
            return (
                name in self._defined
                and replace(step, instance=self.graph[name].instance).identity == self.graph[name].identity
            )
        stored = self.graph.stored.get(name)
        return stored is None or (is_learnt(stored) and stored.operation == step.operation.key)

    def keep_resources_of(self, case: TestCase) -> None:
        self._in_use.update(lineage(case, self.resources))

    def revise(self, name: str, step: BoundStep) -> None:
        """Gives a stored resource another request."""
        self.graph[name], self._resources[name] = step, with_request(self.graph.stored[name], step)

    def with_other_values(self, step: BoundStep, edits: Sequence[tuple[str, Edit]], ending: str) -> BoundStep:
        """A step on copies of some resources with edits, and of the resources that rest on those."""
        copies: dict[str, str] = {}

        def moved(some: BoundStep) -> BoundStep:
            return reduce(lambda it, names: it.renamed(*names), copies.items(), some)

        for name in self.graph.ancestors(step):
            own = [edit for owner, edit in edits if owner == name]
            if own or copies.keys() & {*self.graph[name].parents}:
                edited = reduce(lambda it, edit: it.put(*edit), own, moved(self.graph[name]))
                copies[name] = self.define(f"{name}_{ending}", edited)
        return moved(step)

    @contextmanager
    def probe(self, *, fresh: bool = False) -> Iterator[Probe]:
        if self._last_request is not None and self.target.sent >= self._last_request:
            raise BudgetSpent("the budget of requests is spent; --max-requests raises it")
        if self.target.down:
            raise Outage(self.target.down)
        if not self._open:
            self._setups.prepare(self.case_id, fresh=fresh)
        scope = Scope(self.target, self.resources, self.graph.model.spec, fixtures=self._setups.fixtures)
        self._open += 1
        try:
            with scope:
                yield Probe(scope, self.target)
        finally:
            self._open -= 1
            self.leftovers += scope.leftovers

    @contextmanager
    def beside(self, steps: Sequence[Json]) -> Iterator[None]:
        """While what other cases have done is there too."""
        with ExitStack() as stack:
            for step in steps:
                with suppress(ResourceError):
                    stack.enter_context(self.probe()).send(step, is_first=True)
            yield

    def status(self, steps: Sequence[Json | None]) -> int:
        """Of the last step, on fresh resources. A step that the judge refused counts as forbidden."""
        with self.probe() as probe:
            return [probe.send(it, is_first=it is steps[0]).response.status if it else 403 for it in steps][-1]

    def refusal(self, before: Sequence[Json], step: Json | None, refusals: Container[int] = CONFLICTS) -> list[Json]:
        """The step with the status that refuses it after some others, or nothing."""
        if step is None or (status := self.status([*before, step])) not in refusals:
            return []
        return [{key: it for key, it in step.items() if key != "assertions"} | {"expected_status": status}]

    def suspect(self, case: TestCase, problem: str, curl: str) -> None:
        """What a resource's request shows is noted on the happy case of its operation."""
        ids = [it.id for it in self.happy if it.operation == case.operation]
        case_id = case.id if case.id in ids or not ids else ids[0]
        self.suspicions.setdefault((case_id, problem), Suspicion(case_id, problem, curl))

    def confirmed(self, steps: Sequence[Json], times: int = 1) -> list[Json]:
        """The steps without what failed on fresh resources, once they have passed so many times. None may be left."""
        kept = list(steps)
        for _ in range(_MAX_REVISIONS + times):
            if not kept or not times:
                break
            revised = self._revised(kept)
            kept, times = revised, times - (revised == kept)
        return [] if times else kept

    def _revised(self, steps: Sequence[Json]) -> list[Json]:
        kept: list[Json] = []
        with self.probe(fresh=True) as probe:
            for step in steps:
                outcome = probe.send({key: it for key, it in step.items() if key != "poll"}, is_first=step is steps[0])
                if revised := _without_failed(step, outcome.failures):
                    kept.append(revised)
                elif not self._only_reads(step) or "capture" in step:
                    break  # the later steps rest on what this one was meant to do
        if kept and "needs" in steps[0]:
            kept[0] = kept[0] | {"needs": steps[0]["needs"]}
        return kept if probe.is_tidy else []

    def _only_reads(self, step: Json) -> bool:
        operation = self.graph.model.spec.called(step["method"], step["path"], step.get("operation"))
        return operation is not None and self.graph.model.endpoint(operation).effect == Effect.READS


def _without_failed(step: Json, failures: Sequence[Failure]) -> Json | None:
    """None if the request itself did not go as expected."""
    indexes = {int(found[1]) for it in failures if (found := re.fullmatch(r"assertion\[(\d+)\]", it.check))}
    checks = {it.check for it in failures if not it.check.startswith("assertion")}
    assertions = [it for index, it in enumerate(step.get("assertions", ())) if index not in indexes]
    if checks - _OF_THE_CONTRACT or (indexes and not assertions and step["method"] == "GET"):
        return None
    revised = step | {"assertions": assertions or ABSENT} | ({"contract": False} if checks else {})
    return {key: value for key, value in revised.items() if value is not ABSENT}
