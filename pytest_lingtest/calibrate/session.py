"""One calibration: fit the requests, confirm each change on fresh resources, and give the new entries."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pytest_lingtest.artifacts.report import Leftover, TestResult
from pytest_lingtest.calibrate.entries import fitted_twin, is_changeable, registry_of, resources_for, sketch_of
from pytest_lingtest.calibrate.fitting import Fitting, Job
from pytest_lingtest.calibrate.verdicts import Verdict, Verdicts
from pytest_lingtest.cases.format import CaseFile, Resource, TestCase
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.generate.infer.assemble import keeping
from pytest_lingtest.generate.infer.binder import Binder
from pytest_lingtest.generate.infer.sketch import Sketch
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.run.target import Target
from pytest_lingtest.spec.api import Spec

Progress = Callable[[int, int], None]

_REQUESTS_AN_OPERATION = 30
_LEAST_BUDGET = 500


@dataclass(frozen=True)
class Calibration:
    """`verdicts` has one entry for each case given, in order, and `added` the cases that go after some of them."""

    verdicts: list[Verdict]
    added: dict[int, TestCase]
    resources: dict[str, Resource]
    leftovers: list[Leftover]
    stopped: str | None


class Session:
    def __init__(self, target: Target, spec: Spec, resources: Mapping[str, Resource], budget: int | None) -> None:
        self._target, self._spec, self._stored = target, spec, resources
        self._registry = registry_of(resources, spec)
        self._binder = Binder(spec, target.settings, self._registry)
        budget = budget or max(_LEAST_BUDGET, _REQUESTS_AN_OPERATION * len(spec.operations))
        self._fitting = Fitting(target, self._binder, resources, target.sent + budget)
        self._leftovers: list[Leftover] = []

    def calibrate(self, cases: Sequence[TestCase], progress: Progress) -> Calibration:
        jobs = self._fit(cases, progress)
        judge = Verdicts(self._binder, self._fitting.jobs_by_resource())
        cut_short = self._fitting.stopped is not None
        verdicts = [
            judge.of(case, job, cut_short=cut_short) if job else Verdict(case, "edited")
            for case, job in zip(cases, jobs, strict=True)
        ]
        twins = self._twins(cases, jobs)
        # A request that only followed its resources, and worked at once, needed no fix of its own.
        fixes = [verdict for verdict, job in zip(verdicts, jobs, strict=True) if job and job.was_searched]
        unconfirmed = self._confirm([*fixes, *twins.values()])
        for index, (case, job) in enumerate(zip(cases, jobs, strict=True)):
            if job and (reason := unconfirmed.get(id(verdicts[index]))):
                verdicts[index] = self._withdrawn(case, job, reason, judge)
        twins = {index: twin for index, twin in twins.items() if id(twin) not in unconfirmed}
        resources = self._resources([*verdicts, *twins.values()])
        added = {index: twin.case for index, twin in twins.items()}
        leftovers = [*self._fitting.trials.leftovers, *self._leftovers]
        return Calibration(verdicts, added, resources, leftovers, self._fitting.stopped or self._target.down)

    def _fit(self, cases: Sequence[TestCase], progress: Progress) -> list[Job | None]:
        """The finished job of each case, or None for one that must be left alone."""
        for name in self._registry:
            if name not in self._fitting.trials.fixed:
                self._registry[name] = self._binder.pinned(self._registry[name])
        sketches = [sketch_of(case, self._spec) if is_changeable(case) else None for case in cases]
        jobs = [self._fitting.add(self._binder.pinned(sketch)) if sketch else None for sketch in sketches]
        try:
            self._fitting.run(progress)
        finally:
            self._fitting.trials.close()
        return jobs

    def _twins(self, cases: Sequence[TestCase], jobs: Sequence[Job | None]) -> dict[int, Verdict]:
        """A 5xx stays red, so a request that works for the same operation gets a case of its own."""
        ids, twins = {case.id for case in cases}, {}
        for index, (case, job) in enumerate(zip(cases, jobs, strict=True)):
            if job and job.found and job.search and job.search.first and job.search.first.crashed:
                sketch = keeping(job.found.sketch)
                twin = fitted_twin(case, sketch)
                if twin.id not in ids and not case.id.endswith("_fitted"):
                    twins[index] = Verdict(twin, "fitted", sketch)
        return twins

    def _confirm(self, verdicts: Sequence[Verdict]) -> dict[int, str]:
        """Run each changed case as a user would, now that all else is cleaned up. Gives why some did not work."""
        runner, suite = Runner(self._target), Suite(None, CaseFile(schema_version=1), self._resources(verdicts))
        unconfirmed = {}
        try:
            for verdict in verdicts:
                if verdict.fate == "fitted":
                    result = runner.run(verdict.case.model_copy(update={"xfail": None}), suite, self._spec)
                    if setback := _setback(result):
                        unconfirmed[id(verdict)] = f"a request worked once, but on fresh resources it {setback}"
        finally:
            self._leftovers += runner.close()
        return unconfirmed

    def _withdrawn(self, case: TestCase, job: Job, reason: str, judge: Verdicts) -> Verdict:
        """A server that has gone down says nothing about a request, so it makes no skip."""
        if self._target.down:
            return judge.kept(case, job.start, "untried", reason)
        return judge.skipped(case, job.start, reason)

    def _resources(self, verdicts: Sequence[Verdict]) -> dict[str, Resource]:
        sketches: list[Sketch] = [verdict.sketch for verdict in verdicts if verdict.sketch]
        return resources_for(sketches, self._registry, self._stored)


def _setback(result: TestResult) -> str | None:
    is_refused = any(failure.check == "status" for failure in result.failures)
    if result.status == "error" or (is_refused and (result.actual_status or 0) >= 300):
        return f"was answered {result.actual_status}" if is_refused else "could not be sent"
    return None
