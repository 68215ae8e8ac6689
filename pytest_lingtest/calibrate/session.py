"""One calibration: fit the requests, confirm each change on fresh resources, and give the new entries."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from pytest_lingtest.artifacts.report import Failure, Leftover, TestResult
from pytest_lingtest.calibrate.behaviour import LearningLimits, Learnt, Prober, amounts_for_room, learn
from pytest_lingtest.calibrate.derived import with_forbidden_reads, with_tried_auth
from pytest_lingtest.calibrate.entries import fitted_copy, is_changeable, resources_for, with_value
from pytest_lingtest.calibrate.forks import Joined, forks
from pytest_lingtest.calibrate.memory import Settled
from pytest_lingtest.calibrate.outages import Outage, OutageWatch
from pytest_lingtest.calibrate.results import CaseResult, Results
from pytest_lingtest.calibrate.scheduler import INTERRUPTED, Job, Scheduler
from pytest_lingtest.cases.fixtures import fixture_names, fixtures_among, needs_pytest
from pytest_lingtest.cases.format import EMPTY_FILE, Resource, TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.generate.binding import (
    BoundStep,
    ResourceGraph,
    graph_of,
    pruned,
    resource_factory,
    step_of,
    with_pins,
)
from pytest_lingtest.model import ApiModel
from pytest_lingtest.run.runner import Runner, result_of
from pytest_lingtest.run.setups import SetupFailed, Setups
from pytest_lingtest.run.signals import deferred_interrupt
from pytest_lingtest.run.target import SendOptions, Target
from pytest_lingtest.run.wire import Stopped
from pytest_lingtest.text.record import ABSENT

T = TypeVar("T")
Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Calibration:
    """`results` has one entry for each case given, in order, and `added` the cases that go after some of them.

    After an outage there are no results: nothing that was learnt could be confirmed.
    """

    results: list[CaseResult]
    added: dict[int, TestCase]
    resources: dict[str, Resource]
    leftovers: list[Leftover]
    stopped: str | None
    has_given_up: bool = False
    requests: int = 0


class Session:
    """Outside pytest, the cases that need a fixture are left as they are."""

    def __init__(
        self,
        target: Target,
        model: ApiModel,
        resources: Mapping[str, Resource],
        budget: int | None,
        setups: Setups,
    ) -> None:
        self._setups, self._fixtures = setups, setups.fixtures
        self._not_run: set[str] = set()
        self._watch = OutageWatch(target)
        target = target.through(self._watch.send)
        self._last_request = budget and target.sent + budget
        self._target, self._model, self._graph = target, model, graph_of(resources, model)
        self._factory = resource_factory(self._graph)
        self._scheduler = Scheduler(target, self._factory, self._last_request, setups)
        self.is_interrupted = False
        self._leftovers = self._scheduler.sender.scopes.leftovers

    def calibrate(
        self, cases: Sequence[TestCase], settled: Mapping[str, Settled], progress: Progress, *, with_room: bool = False
    ) -> Calibration:
        """`with_room` where `learn` will follow, and make several children of one parent."""
        if with_room:
            self._scheduler.allow_more()
        sent_before = self._target.sent
        calibration, stopped = self._guarded(partial(self._calibrate, cases, settled, progress))
        requests = self._target.sent - sent_before
        is_new = calibration and any(it.works and it.status != "unchanged" for it in calibration.results)
        for revise in (self._without_forks, self._with_room) if with_room and is_new else ():
            if calibration and not (calibration.stopped or stopped):
                revised, stopped = self._guarded(partial(revise, calibration))
                calibration = revised or (calibration if self.is_interrupted else None)
        if calibration is None:
            return Calibration([], {}, {}, self._leftovers, stopped)
        return replace(calibration, stopped=stopped or calibration.stopped, requests=requests)

    def learn(
        self, happy: Sequence[TestCase], resources: Mapping[str, Resource], limits: LearningLimits, progress: Progress
    ) -> Learnt:
        """How the server behaves in the operations of these working cases. After an outage, nothing is learnt."""
        limits = replace(limits, last_request=self._last_request, closed={*limits.closed, *self._not_run})
        graph = self._graph_of(resources)
        learnt = Learnt()
        _, stopped = self._guarded(partial(learn, self._target, self._setups, graph, happy, limits, learnt, progress))
        self._leftovers += learnt.leftovers
        if stopped and not (self.is_interrupted and learnt.resources):
            return Learnt(stopped=stopped)
        return replace(learnt, stopped=stopped or learnt.stopped)

    def regressed(self, cases: Sequence[TestCase], resources: Mapping[str, Resource]) -> list[TestResult]:
        """The results of the learnt cases that no longer hold. One whose request is refused may only be out of date."""
        results, stopped = self._guarded(partial(self._run, cases, resources))
        if self.is_interrupted:
            return []
        if results is None:
            raise Outage(str(stopped), remedy="Nothing was written.")
        self._not_run |= {
            it.case_id for it, case in zip(results, cases, strict=True) if it.status == "skipped" and not case.skip
        }
        return [result for result in results if any(not _is_refusal(failure) for failure in result.failures)]

    def with_settled_skips(
        self,
        cases: Sequence[TestCase],
        resources: Mapping[str, Resource],
        skipped: Collection[str | None],
        new: Container[str],
    ) -> list[TestCase]:
        """The cases that change since some operations are `skipped`. `new` has the ids of those not skipped before."""

        def run(case: TestCase) -> TestResult | None:
            return next(iter(self._guarded(partial(self._run, [case], resources))[0] or ()), None)

        changed, spec = [*with_forbidden_reads(cases, skipped, run)], self._model.spec
        for case in (case for case in cases if case.id in new):
            has_credentials = self._target.has_credentials(
                SendOptions(None, spec.operation(case.operation or ""), spec)
            )
            changed.append(with_tried_auth(case, run, has_credentials=has_credentials))
        return changed

    def _run(self, cases: Sequence[TestCase], resources: Mapping[str, Resource]) -> list[TestResult]:
        """As a user would, so in pytest each has a set-up of its own."""
        runner, suite = Runner(self._target), Suite(None, EMPTY_FILE, resources)

        def clean_up() -> None:
            self._leftovers += runner.close()

        def run(case: TestCase, skip_reason: str | None) -> TestResult:
            if skip_reason:
                return result_of(case, suite, "skipped", reason=skip_reason)
            self._setups.prepare(case.id, clean_up, fresh=True)
            return runner.run(case, suite, self._model.spec, fixtures=self._fixtures)

        try:
            return list(map(run, cases, [self._setups.skip_reason(case.id) for case in cases]))
        finally:
            clean_up()

    def _graph_of(self, resources: Mapping[str, Resource]) -> ResourceGraph:
        unusable = {name for name, it in resources.items() if not self._fixtures and fixture_names(it, resources)}
        graph = graph_of(resources, self._model, unusable)
        graph.hiding_the_marker = self._graph.hiding_the_marker
        return graph

    def _without_forks(self, calibration: Calibration) -> Calibration:
        """Each is joined if the cases that this changes still work."""
        for copy, original in [*forks(self._graph_of(calibration.resources), self._graph.stored)]:
            if copy not in (graph := self._graph_of(calibration.resources)):
                continue
            joined = Joined(graph, self._graph.stored, copy, original)
            results, resources = [*map(joined.result, calibration.results)], joined.resources()
            cases, creation = (it.case.changed(xfail=ABSENT) for it in results if it.works), graph[copy].operation.key
            users = [it for it in cases if it.operation == creation or original in lineage(it, resources)]
            with suppress(Stopped):
                if not any(map(_failure, self._run(users, resources))):
                    added = {index: joined.case(it) for index, it in calibration.added.items()}
                    calibration = replace(calibration, results=results, added=added, resources=resources)
        return calibration

    def _with_room(self, calibration: Calibration) -> Calibration:
        """A resource changes along with the happy case that sends the same."""
        prober = Prober(self._target, self._graph_of(calibration.resources), self._last_request, self._setups)
        try:
            amounts = amounts_for_room(prober, [it.case for it in calibration.results if it.works])
        finally:
            self._leftovers += prober.leftovers
        results, resources = list(calibration.results), dict(calibration.resources)
        for (name, place), value in amounts.items():
            old = self._graph_of(resources)[name]
            resources[name] = with_value(resources[name], old, place, value)
            for index, result in enumerate(results):
                step = step_of(result.case, self._model) if result.works else None
                if step and step.identity == old.identity:
                    results[index] = replace(result, case=with_value(result.case, step, place, value), status="fitted")
        return replace(calibration, results=results, resources=resources)

    def _guarded(self, work: Callable[[], T]) -> tuple[T | None, str | None]:
        """The result, and why the work was cut short. What it had by a first Ctrl-C is kept."""
        result = None
        if self.is_interrupted:
            return None, INTERRUPTED
        try:
            with deferred_interrupt(self._target):
                result = work()
                self._watch.check_credentials()
            if not self._target.down:
                return result, None
            stopped = self._target.down
        except (Outage, SetupFailed) as error:
            stopped = str(error)
        except KeyboardInterrupt:
            self.is_interrupted = True
            return result, INTERRUPTED
        return None, self._target.redactor.text(stopped)

    def _calibrate(self, cases: Sequence[TestCase], settled: Mapping[str, Settled], progress: Progress) -> Calibration:
        steps = self._pinned_steps(cases)
        waiting = [self._reason_to_wait(case, step) for case, step in zip(cases, steps, strict=True)]
        due = [None if why else step for step, why in zip(steps, waiting, strict=True)]
        jobs = self._fit(cases, due, settled, progress)
        decide = Results(self._graph, self._scheduler.jobs_by_resource(), [*filter(None, steps)])
        cut_short = self._scheduler.stopped is not None
        results = [
            decide.of(case, job, cut_short=cut_short) if job else _left_alone(case, step, reason)
            for case, step, job, reason in zip(cases, steps, jobs, waiting, strict=True)
        ]
        copies = _fitted_copies(cases, jobs)
        # A request that only followed its resources, and worked at once, needed no repair of its own.
        repaired = [result for result, job in zip(results, jobs, strict=True) if job and job.was_searched]
        try:
            unconfirmed = self._confirm([*repaired, *copies.values()])
        except Stopped:
            unconfirmed, copies, unsure = {}, {}, {id(it) for it in repaired if it.status == "fitted"}
            results = [_not_confirmed(it) if id(it) in unsure else it for it in results]
        for index, (case, job) in enumerate(zip(cases, jobs, strict=True)):
            if job and (reason := unconfirmed.get(id(results[index]))):
                results[index] = decide.skipped(case, job.start, reason)
        copies = {index: copy for index, copy in copies.items() if id(copy) not in unconfirmed}
        resources = self._resources([*results, *copies.values()])
        added = {index: copy.case for index, copy in copies.items()}
        return Calibration(
            results, added, resources, self._leftovers, self._scheduler.stopped, self._scheduler.has_given_up
        )

    def _pinned_steps(self, cases: Sequence[TestCase]) -> list[BoundStep | None]:
        """The request of each case, or None for one that must be left alone. The resources get their pins too."""
        for name in self._graph:
            if name not in self._scheduler.sender.fixed:
                self._graph[name] = with_pins(self._graph[name], self._factory)
        steps = [step_of(case, self._model) if is_changeable(case) else None for case in cases]
        return [with_pins(step, self._factory) if step else None for step in steps]

    def _reason_to_wait(self, case: TestCase, step: BoundStep | None) -> str | None:
        """Why a case cannot be tried here: pytest cannot set it up, or it has a fixture, perhaps by a new pin."""
        if step is not None and (reason := self._setups.skip_reason(case.id)):
            return reason
        if self._fixtures or step is None or not self._graph.fixtures:
            return None
        names = fixture_names(case, self._graph.stored) or fixtures_among(self._graph.fixtures_of([step]).values())
        return needs_pytest(names) if names else None

    def _fit(
        self,
        cases: Sequence[TestCase],
        steps: Sequence[BoundStep | None],
        settled: Mapping[str, Settled],
        progress: Progress,
    ) -> list[Job | None]:
        """The finished job of each step. One that worked last time, and is as it was, has none."""
        jobs: list[Job | None] = []
        for case, step in zip(cases, steps, strict=True):
            before = settled.get(case.id)
            if step and before and before.refusal is None:
                self._scheduler.add_settled(step)
                step = None
            jobs.append(self._scheduler.add(step, case.id, before.refusal if before else None) if step else None)
        try:
            self._scheduler.run(progress)
        finally:
            self._scheduler.sender.scopes.close_all()
        return jobs

    def _confirm(self, results: Sequence[CaseResult]) -> dict[int, str]:
        """Run each changed case as a user would, now that all else is cleaned up. Gives why some did not work."""
        fitted = [result for result in results if result.status == "fitted"]
        runs = self._run(
            [result.case.model_copy(update={"xfail": None}) for result in fitted], self._resources(results)
        )
        return {
            id(result): f"a request worked once, but on fresh resources it {failure}"
            for result, run in zip(fitted, runs, strict=True)
            if (failure := _failure(run))
        }

    def _resources(self, results: Sequence[CaseResult]) -> dict[str, Resource]:
        return resources_for([result.step for result in results if result.step], self._graph)


def _left_alone(case: TestCase, step: BoundStep | None, reason: str | None) -> CaseResult:
    if reason:
        return CaseResult(case, "untried", note=reason)
    return CaseResult(case, "unchanged", step) if step else CaseResult(case, "edited")


def _not_confirmed(result: CaseResult) -> CaseResult:
    note = "a changed request worked once; the next calibration confirms it"
    return replace(result, case=result.case.signed("calibrate"), status="untried", note=note)


def _fitted_copies(cases: Sequence[TestCase], jobs: Sequence[Job | None]) -> dict[int, CaseResult]:
    """A 5xx stays red, so a request that works for the same operation gets a case of its own."""
    ids, copies = {case.id for case in cases}, {}
    for index, (case, job) in enumerate(zip(cases, jobs, strict=True)):
        if job and job.found and job.search and job.search.first and job.search.first.crashed:
            step = pruned(job.found.step)
            copy = fitted_copy(case, step)
            if copy.id not in ids and not case.id.endswith("_fitted"):
                copies[index] = CaseResult(copy, "fitted", step)
    return copies


def _is_refusal(failure: Failure) -> bool:
    return failure.check == "status" and failure.actual in ("400", "422") and "2" in str(failure.expected)[:1]


def _failure(result: TestResult) -> str | None:
    is_refused = any(failure.check == "status" for failure in result.failures)
    if result.status == "error" or (is_refused and (result.actual_status or 0) >= 300):
        return f"was answered {result.actual_status}" if is_refused else "could not be sent"
    return None
