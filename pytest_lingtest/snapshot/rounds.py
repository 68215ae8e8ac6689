"""Runs the cases in rounds that differ in all that a snapshot must not rest on."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from more_itertools import ilen, unique_everseen

from pytest_lingtest.artifacts.report import Leftover, TestResult
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.errors import CaseError, TransportError
from pytest_lingtest.request.data import leaves
from pytest_lingtest.run.replies import Replies
from pytest_lingtest.run.resources import Fixtures, Scope
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.run.selection import Chosen, SpecOf
from pytest_lingtest.run.target import Target

_OF_THE_CONTRACT = frozenset({"body", "header", "content_type", "undocumented_status", "xfail"})
_ROUNDS = 3
_PAUSE_S = 1  # so that the clock's second changes


@dataclass(frozen=True, repr=False)
class Run:
    """One run of a case: the status of each step, and the exchanges by the name of their resource, or "this"."""

    statuses: Sequence[int]
    sources: dict[str, Any]


@dataclass(repr=False)
class Observation:
    """`problem` is the result of a run that was not green, after which the case cannot be recorded."""

    chosen: Chosen
    runs: list[Run] = field(default_factory=list)
    problem: TestResult | None = None


class Rounds:
    """The second round has new resources, siblings of them, a later second and the reverse order of cases.

    The third reads the shared resources of the second again, so that view counts and work in the background show.
    """

    def __init__(self, target: Target, spec_of: SpecOf, fixtures: Fixtures | None = None) -> None:
        self.leftovers: list[Leftover] = []
        self._target, self._spec_of, self._fixtures = target, spec_of, fixtures
        self._last: Run | None = None
        self._runner = Runner(target, self._keep)

    def observe(self, chosen: Sequence[Chosen], progress: Callable[[int, int], None]) -> list[Observation]:
        observations, done = [Observation(pair) for pair in chosen], 0
        with ExitStack() as stack:
            for number in range(_ROUNDS):
                if number == 1:
                    self._close()
                    self._make_siblings([it.chosen for it in observations if not it.problem], stack)
                stack.callback(self._close)
                self._target.wire.pause(_PAUSE_S if number else 0, cleanup=False)
                for observation in observations[:: -1 if number == 1 else 1]:
                    self._run(observation)
                    progress(done := done + 1, _ROUNDS * len(observations))
        return observations

    def _run(self, observation: Observation) -> None:
        """A field that breaks the spec does not keep the others from being recorded."""
        if observation.problem:
            return
        (suite, case), self._last = observation.chosen, None
        result = self._runner.run(case, suite, self._spec_of(suite), fixtures=self._fixtures)
        if self._target.down:
            raise TransportError(self._target.down, remedy="Nothing was recorded.")
        is_sound = all(failure.check in _OF_THE_CONTRACT for failure in result.failures)
        if self._last and (is_sound or result.status == "xfailed"):
            observation.runs.append(self._last)
        else:
            observation.problem = result

    def _keep(self, replies: Replies) -> None:
        statuses = [outcome.response.status for outcome in replies.outcomes]
        self._last = Run(statuses, {name: replies.source(name) for name in (*replies.names, "this")})

    def _close(self) -> None:
        self.leftovers += self._runner.close()

    def _make_siblings(self, chosen: Sequence[Chosen], stack: ExitStack) -> None:
        """One more of each thing that can be made twice, which changes totals, positions and the next id."""
        entries = (
            (suite, entry)
            for suite, case in chosen
            for entry in (case, *(suite.resources[name] for name in lineage(case, suite.resources)))
            if entry.proof and not entry.expects_refusal
        )
        # The plainest leaves most to the server, and so takes the position that the next one would have got.
        plainest_first = sorted(entries, key=lambda it: ilen(leaves(it[1].step_json().get("body"))))
        for suite, entry in unique_everseen(plainest_first, lambda it: it[1].operation):
            step = TestCase.model_validate({"id": "sibling", "needs": entry.needs} | entry.step_json())
            with ExitStack() as trial:
                self._make(step, suite, trial)
                with ExitStack() as second:
                    if self._make(step, suite, second):  # else the first would stand in the way of every case
                        stack.enter_context(trial.pop_all())

    def _make(self, step: TestCase, suite: Suite, stack: ExitStack) -> bool:
        scope = Scope(self._target, suite.resources, self._spec_of(suite), fixtures=self._fixtures)
        stack.callback(self._remove, scope)
        try:
            return scope.perform(step).response.status < 400
        except CaseError:
            return False

    def _remove(self, scope: Scope) -> None:
        try:
            scope.__exit__()
        finally:
            self.leftovers += scope.leftovers
