"""Runs the cases in rounds that differ in all that a snapshot must not rest on."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from more_itertools import ilen, map_reduce, unique_everseen

from pytest_lingtest.artifacts.report import Leftover, TestResult
from pytest_lingtest.cases.fixtures import fixture_names
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.errors import CaseError, TransportError
from pytest_lingtest.request.data import leaves
from pytest_lingtest.run.replies import Replies
from pytest_lingtest.run.request import Request
from pytest_lingtest.run.resources import Scope
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.runner import Runner, result_of
from pytest_lingtest.run.selection import Chosen, SpecOf
from pytest_lingtest.run.setups import SetupFailed, Setups
from pytest_lingtest.run.target import SendOptions, Target

_OF_THE_CONTRACT = frozenset({"body", "header", "content_type", "undocumented_status", "xfail"})
_ROUNDS = 3
_TICK_S = 0.002  # so that two writes do not get the same millisecond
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
    In pytest, the cases that share a set-up have rounds of their own. If a fixture may reset the database, a fourth
    round follows in a new set-up, so that what the fixtures choose anew shows.
    """

    def __init__(self, target: Target, spec_of: SpecOf, setups: Setups) -> None:
        self.leftovers: list[Leftover] = []
        self._target, self._spec_of, self._setups = target, spec_of, setups
        self._last: Run | None = None
        self._is_slow = False
        self._runner = Runner(target.through(self._send), self._keep)
        self._siblings = ExitStack()

    def observe(self, chosen: Sequence[Chosen], progress: Callable[[int, int], None]) -> list[Observation]:
        observations, done = [Observation(pair) for pair in chosen], count(1)
        for group in map_reduce(observations, lambda it: self._setups_of(it).key(it.chosen[1].id)).values():
            try:
                self._observe(group, lambda: progress(next(done), _ROUNDS * len(observations)))
            finally:
                self._clean_up()
        return observations

    def _observe(self, group: Sequence[Observation], advance: Callable[[], None]) -> None:
        for number in range(_ROUNDS):
            green = [it for it in group if not it.problem]
            self._is_slow = number == 1
            if number == 1 and green:
                self._clean_up()
                with suppress(SetupFailed):  # each case then meets it too
                    self._prepare(green[0])
                    self._make_siblings([it.chosen for it in green])
            self._target.wire.pause(_PAUSE_S if number and green else 0, cleanup=False)
            self._round(group[:: -1 if number == 1 else 1], advance, with_siblings=number > 0)
        if (green := [it for it in group if not it.problem]) and self._is_renewed(green[0]):
            self._round(green, lambda: None, with_siblings=False)

    def _round(self, observations: Sequence[Observation], advance: Callable[[], None], *, with_siblings: bool) -> None:
        for observation in observations:
            try:
                self._run(observation, with_siblings=with_siblings)
            except SetupFailed as failure:
                suite, case = observation.chosen
                observation.problem = result_of(case, suite, "skipped", reason=str(failure))
            advance()

    def _is_renewed(self, observation: Observation) -> bool:
        try:
            return self._prepare(observation, fresh=True)
        except SetupFailed:
            return True  # so that each case meets it, and none is recorded unconfirmed

    def _setups_of(self, observation: Observation) -> Setups:
        return self._setups.among([observation.chosen[0]])

    def _prepare(self, observation: Observation, *, fresh: bool = False) -> bool:
        return self._setups_of(observation).prepare(observation.chosen[1].id, self._clean_up, fresh=fresh)

    def _run(self, observation: Observation, *, with_siblings: bool) -> None:
        """A field that breaks the spec does not keep the others from being recorded."""
        if observation.problem:
            return
        if self._prepare(observation) and with_siblings:  # the earlier ones went with their set-up
            self._make_siblings([observation.chosen], with_fixtures=False)
        (suite, case), self._last = observation.chosen, None
        result = self._runner.run(case, suite, self._spec_of(suite), fixtures=self._setups.fixtures)
        if self._target.down:
            raise TransportError(self._target.down, remedy="Nothing was recorded.")
        is_sound = all(failure.check in _OF_THE_CONTRACT for failure in result.failures)
        if self._last and (is_sound or result.status == "xfailed"):
            observation.runs.append(self._last)
        else:
            observation.problem = result

    def _send(self, request: Request, options: SendOptions) -> Response:
        if self._is_slow and request.method != "GET" and not options.cleanup:
            self._target.wire.pause(_TICK_S, cleanup=False)
        return self._target.send(request, options)

    def _keep(self, replies: Replies) -> None:
        statuses = [outcome.response.status for outcome in replies.outcomes]
        self._last = Run(statuses, {name: replies.source(name) for name in (*replies.names, "this")})

    def _clean_up(self) -> None:
        with self._siblings:
            self.leftovers += self._runner.close()

    def _make_siblings(self, chosen: Sequence[Chosen], *, with_fixtures: bool = True) -> None:
        """One more of each thing that can be made twice, which changes totals, positions and the next id.

        Just before a case, none may rest on a fixture: the case gets the same thing, and would find it changed.
        """
        entries = (
            (suite, entry)
            for suite, case in chosen
            for entry in (case, *(suite.resources[name] for name in lineage(case, suite.resources)))
            if (entry.proof or (entry is not case and entry.method == "POST" and entry.capture))
            and not entry.expects_refusal
            and (with_fixtures or not fixture_names(entry, suite.resources))
        )
        # The plainest leaves most to the server, and so takes the position that the next one would have got.
        plainest_first = sorted(entries, key=lambda it: ilen(leaves(it[1].step_json().get("body"))))
        for suite, entry in unique_everseen(plainest_first, lambda it: it[1].operation):
            step = TestCase.model_validate({"id": "sibling", "needs": entry.needs} | entry.step_json())
            with ExitStack() as trial:
                self._make(step, suite, trial)
                with ExitStack() as second:
                    if self._make(step, suite, second):  # else the first would stand in the way of every case
                        self._siblings.enter_context(trial.pop_all())

    def _make(self, step: TestCase, suite: Suite, stack: ExitStack) -> bool:
        scope = Scope(self._target, suite.resources, self._spec_of(suite), fixtures=self._setups.fixtures)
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
