"""The order of work: resources before what stands on them, and round after round while more comes to work."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_lingtest.calibrate.members import with_a_faulty_member
from pytest_lingtest.calibrate.search import Search, Tactics
from pytest_lingtest.calibrate.stock import Stock
from pytest_lingtest.calibrate.trials import Trial, Trials
from pytest_lingtest.cases.format import Resource
from pytest_lingtest.errors import InputError, TransportError
from pytest_lingtest.generate.infer.binder import Binder
from pytest_lingtest.generate.infer.sketch import Sketch
from pytest_lingtest.run.target import Target
from pytest_lingtest.text.record import ABSENT

_ATTEMPTS = (12, 25, 25, 10)
"""How many changes one request gets in each round. A resource gets three times as many."""


@dataclass(eq=False)
class Job:
    """A request to fit, for the resources that it defines and for any case that sends the same."""

    start: Sketch
    resources: list[str] = field(default_factory=list)
    search: Search | None = None

    @property
    def found(self) -> Trial | None:
        return self.search.found if self.search else None

    @property
    def was_searched(self) -> bool:
        return self.search is not None and self.search.found is not self.search.first


class Fitting:
    def __init__(self, target: Target, binder: Binder, stored: Mapping[str, Resource], budget: int) -> None:
        self.trials = Trials(target, binder, stored)
        self.stock = Stock(binder)
        self.stopped: str | None = None
        self._target, self._binder, self._registry = target, binder, binder.registry
        self._tactics = Tactics(self.stock, self.trials)
        self._budget = budget
        self._jobs: dict[str, Job] = {}
        self._to_confirm = 0

    def add(self, sketch: Sketch) -> Job:
        for name in self._registry.lineage(sketch):
            is_ours = name in self._registry and name not in self.trials.fixed
            if is_ours and name not in (job := self._job(self._registry[name])).resources:
                job.resources.append(name)
        return self._job(sketch)

    def run(self, progress: Callable[[int, int], None]) -> None:
        jobs = sorted(self._jobs.values(), key=self._turn)
        for attempts in _ATTEMPTS:
            for job in [job for job in jobs if job.found is None]:
                if not self._may_go_on():
                    return
                self._fit(job, attempts * (3 if job.resources and job.start.writes else 1))
                self._check_access(jobs)
                progress(sum(job.found is not None for job in jobs), len(jobs))
        for job in jobs:
            if job.search and job.found and self._may_go_on():
                job.search.found = with_a_faulty_member(job.found, self.stock, self.trials) or job.found

    def jobs_by_resource(self) -> dict[str, Job]:
        return {name: job for job in self._jobs.values() for name in job.resources}

    def _job(self, sketch: Sketch) -> Job:
        plain = replace(sketch, must_create=False, twin=0)
        return self._jobs.setdefault(plain.identity, Job(plain))

    def _turn(self, job: Job) -> tuple[int, int]:
        """Reads that need nothing go first, so that none of them passes thanks to what this run has made."""
        depth = len(self._registry.lineage(job.start))
        if not job.start.writes and not depth:
            return 0, len(self._binder.guard.guessed(job.start))
        is_creation = job.resources or self._binder.catalog.producer(job.start.operation)
        return (1 if is_creation else 3 if job.start.writes else 2), depth

    def _fit(self, job: Job, attempts: int) -> None:
        if job.search is None:
            wanted = {name: path for each in job.resources for name, path in self._registry[each].capture.items()}
            job.search = Search(self.trials, self._tactics, wanted, self._may_go_on)
        start = self.stock.aligned(job.start)
        job.search.run(start, attempts)
        if (found := job.found) is None:
            for name in job.resources:
                self.trials.mark_broken(name)
            return
        self._adopt(job, found.sketch)
        before = self._registry.lineage(start)
        self.stock.helped.update(self._variants(found.sketch, before))
        if job.was_searched:
            self._to_confirm += 2 * len(self._registry.lineage(found.sketch)) + 2

    def _variants(self, sketch: Sketch, before: list[str]) -> Iterable[str]:
        """The resources that took the place of others, leaving out those that were only copied onto them."""
        kinds = {self.stock.kind(name) for name in before}
        new = [name for name in self._registry.lineage(sketch) if name not in before and self.stock.kind(name) in kinds]
        return [name for name in new if not self._registry[name].twin and not self._registry[name].must_create][:1]

    def _adopt(self, job: Job, sketch: Sketch) -> None:
        self.stock.working.setdefault(sketch.operation.key, sketch)
        lineage = self._registry.lineage(sketch)
        for name in job.resources:
            old = self._registry[name]
            if name in lineage:
                continue
            # A listing that is empty today keeps its capture: nothing else depends on it.
            capture = sketch.capture if sketch.writes else {**old.capture, **sketch.capture}
            new = replace(
                sketch, let=_let_after(old, sketch), capture=capture, must_create=old.must_create, twin=old.twin
            )
            if new.identity != old.identity:
                self.trials.forget(name)
            self._registry[name] = new
            self.trials.mark_mended(name)

    def _may_go_on(self) -> bool:
        if self._target.down:
            self.stopped = self._target.down
        elif self._target.sent + self.trials.owed + self._to_confirm + 12 > self._budget:
            self.stopped = f"the budget of {self._budget} requests is spent; --max-requests raises it"
        return self.stopped is None

    def _check_access(self, jobs: list[Job]) -> None:
        """Without credentials, or without a server, every case would become a skip."""
        tried = [job.search.first for job in jobs if job.search and job.search.first]
        firsts = [trial for trial in tried if trial.status]
        if not firsts and (self._target.down or jobs[-1].search) and (lost := [it.words for it in tried if it.words]):
            raise TransportError(lost[0])
        refused = sum(trial.status in (401, 403) for trial in firsts)
        is_last = jobs[-1].search is not None
        # A 403 may only mean that these credentials are for a part of the API.
        share = 0.6 if any(trial.status == 401 for trial in firsts) else 0.9
        if refused >= (1 if is_last else 10) and refused > share * len(firsts):
            raise InputError(
                f"the server refused {refused} of {len(firsts)} requests as not authorised",
                remedy="Give credentials with -H, or an identity in lingtest.toml. Nothing was written.",
            )


def _let_after(old: Sketch, new: Sketch) -> dict[str, Any]:
    """A `let` that hands on what was sent follows it when it changes, and lapses when it is no longer sent."""
    let = {**old.let, **new.let}
    for name, value in old.let.items():
        now = [new.draft.get(place) for place, leaf in old.draft.leaves() if leaf == value]
        if now and value not in now:
            let[name] = now[0]
    return {name: value for name, value in let.items() if value is not ABSENT}
