"""The order of work: resources before the requests that need them, and round after round while more comes to work."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count
from math import inf
from typing import Any
from urllib.parse import urljoin

from pytest_lingtest.calibrate.attempts import Attempt
from pytest_lingtest.calibrate.knowledge import Knowledge
from pytest_lingtest.calibrate.search import Search
from pytest_lingtest.calibrate.sender import Sender
from pytest_lingtest.errors import InputError, TransportError
from pytest_lingtest.generate.binding import BoundStep, ResourceFactory
from pytest_lingtest.run.setups import Setups
from pytest_lingtest.run.target import Target
from pytest_lingtest.run.wire import Stopped
from pytest_lingtest.text.record import ABSENT

INTERRUPTED = "interrupted"
_ATTEMPTS_BY_ROUND = (4, 8, 25, 25, 10)
_ROUNDS_TO_WAIT = 3
_ATTEMPTS_FACTOR_FOR_RESOURCES = 3
_SPARE_REQUESTS = 12
"""What one more attempt may cost, with its resources and their cleanups."""

_REQUESTS_AN_OPERATION = 10
_MIN_REQUESTS = 300
_REQUESTS_BEFORE_LEARNING = 1000  # which sends thousands in any case, and only to what has been reached
_REQUESTS_FOR_A_STEP = 150
"""Allowed in addition once a write works after others, since the last steps of a workflow cost some twenty a try."""
# The share of first attempts that may be refused as not authorised. A 403 alone may only mean a narrow role.
_MAX_REFUSED_WITH_401, _MAX_REFUSED_WITH_403 = 0.6, 0.9
_MIN_REFUSED = 10


@dataclass(eq=False)
class Job:
    """A request to fit, for the resources that it defines and for any case that sends the same.

    `case_id` is the case whose pytest fixtures it is sent with. `known_refusal` is the answer after which an earlier
    calibration found nothing.
    """

    start: BoundStep
    case_id: str
    resources: list[str] = field(default_factory=list)
    search: Search | None = None
    known_refusal: str | None = None

    @property
    def is_refused_as_before(self) -> bool:
        return bool(self.search and self.search.first and self.search.first.answer == self.known_refusal)

    @property
    def found(self) -> Attempt | None:
        return self.search.found if self.search else None

    @property
    def was_searched(self) -> bool:
        return self.search is not None and self.search.found is not self.search.first


class Scheduler:
    """`last_request` is the user's limit, at which the work is cut short. Without one, the search ends by itself."""

    def __init__(self, target: Target, factory: ResourceFactory, last_request: int | None, setups: Setups) -> None:
        self.sender = Sender(target, factory.graph, setups)
        self.stopped: str | None = None
        self.has_given_up = False
        """Whether repairs were left untried, since the default number of requests was used up."""
        self._known = Knowledge(factory, self.sender.observe, target.settings.other_identity)
        self._target, self._graph, self._last_request = target, factory.graph, last_request
        self._limit = last_request and last_request - target.sent
        self._allowance = self._sent + max(_MIN_REQUESTS, _REQUESTS_AN_OPERATION * len(factory.model.spec.operations))
        self._jobs: dict[str, Job] = {}
        self._requests_to_confirm = self._requests_to_begin = 0

    def allow_more(self) -> None:
        """For a suite that learning will add to."""
        self._allowance += _REQUESTS_BEFORE_LEARNING

    def add(self, step: BoundStep, case_id: str, known_refusal: str | None = None) -> Job:
        for name in (name for name in self._graph.ancestors(step) if name not in self.sender.fixed):
            if name not in (job := self._job(self._graph[name], case_id)).resources:
                job.resources.append(name)
        job = self._job(step, case_id)
        job.case_id, job.known_refusal = case_id, known_refusal
        return job

    def add_settled(self, step: BoundStep) -> None:
        """A request that an earlier calibration saw work. Repairs may build on it."""
        self._known.working.setdefault(step.operation.key, step)

    def run(self, progress: Callable[[int, int], None]) -> None:
        try:
            self._run(sorted(self._jobs.values(), key=self._turn), progress)
        except Stopped:
            self.stopped = INTERRUPTED

    def _run(self, jobs: list[Job], progress: Callable[[int, int], None]) -> None:
        self._requests_to_begin, done = sum(map(self._cost, jobs)), 0
        for number in count():
            self._known.may_settle_for_listed = number >= _ROUNDS_TO_WAIT or not self._may_repair()
            waiting = [job for job in jobs if job.found is None or job.found.invented]
            if number:  # requests may run out, so they go first where the server's answers have led somewhere
                waiting.sort(key=lambda job: -inf if job.resources else -job.search.steps_taken if job.search else 0)
            for position, job in enumerate(waiting, 1):
                if not self._may_go_on():
                    return
                if not self._known.may_settle_for_listed and self._waits_for_its_thing(job):
                    continue
                factor = _ATTEMPTS_FACTOR_FOR_RESOURCES if job.resources and job.start.may_write else 1
                self._fit(job, _ATTEMPTS_BY_ROUND[min(number, len(_ATTEMPTS_BY_ROUND) - 1)] * factor)
                self._check_access(jobs)
                self._check_base_url(jobs)
                again = sum(it.found is None for it in waiting[:position]) * (len(_ATTEMPTS_BY_ROUND) - number - 1)
                progress(done := done + 1, done + len(waiting) - position + max(again, 0))
            # A workflow that has grown by a step may be what another write waits for.
            has_advanced = any(job.found and job.found.step.needs and job.start.may_write for job in waiting)
            if number + 1 >= len(_ATTEMPTS_BY_ROUND) and not has_advanced:
                break
        for job in jobs:
            if job.search and job.found and self._may_go_on():
                job.search.found = self._with_a_faulty_member(job.found, job.case_id) or job.found

    def jobs_by_resource(self) -> dict[str, Job]:
        return {name: job for job in self._jobs.values() for name in job.resources}

    def _job(self, step: BoundStep, case_id: str) -> Job:
        plain = replace(step, instance=0)
        return self._jobs.setdefault(plain.identity, Job(plain, case_id))

    def _turn(self, job: Job) -> tuple[int, int]:
        """Reads that need nothing go first, so that none of them passes thanks to what this run has made."""
        step, depth = job.start, len(self._graph.lineage(job.start))
        if not step.may_write and not depth:
            return 0, len(step.constant_keys)
        return (1 if job.resources or step.producer else 3 if step.may_write else 2), depth

    def _waits_for_its_thing(self, job: Job) -> bool:
        """A read would settle for a listed thing, of which less can be checked, while ours may yet be made."""
        maker = self.jobs_by_resource().get(job.start.target or "") if not job.start.may_write else None
        return maker is not None and maker.start.may_write and maker.search is not None and maker.found is None

    def _fit(self, job: Job, attempts: int) -> None:
        if job.search is None:
            wanted = {name: path for each in job.resources for name, path in self._graph[each].capture.items()}
            job.search = Search(self.sender, self._known, wanted, self._may_repair)
            self._requests_to_begin -= self._cost(job)
        self.sender.start(job.case_id)
        start = self._known.aligned(job.start)
        job.search.begin(start)
        if not job.is_refused_as_before:
            job.search.repair(start, attempts)
        if (found := job.found) is None:
            for name in job.resources:
                self.sender.mark(name, broken=True)
            self._look_at_existing(job.start)
            return
        self._adopt(job, found.step)
        if job.was_searched:
            self._requests_to_confirm += 2 * (len(self._graph.lineage(found.step)) + 1)  # each with its cleanup
            is_a_step = found.step.may_write and len(found.step.needs) > len(job.start.needs)
            self._allowance += _REQUESTS_FOR_A_STEP * is_a_step

    def _look_at_existing(self, creation: BoundStep) -> None:
        """Their list may be settled, and so not have been sent. It has values for a repair, and a key for a pin."""
        listing = self._graph.model.index.at(creation.route.shape).get("GET") if creation.producer else None
        step = self._known.working.get(listing.key) if listing else None
        if step and not step.parents and step.operation.key not in self._graph.outputs.observed:
            self.sender.send(step)

    def _cost(self, job: Job) -> int:
        """About how many requests its first attempt takes."""
        return 1 + job.start.may_write * 2 * len(self._graph.lineage(job.start))

    def _adopt(self, job: Job, step: BoundStep) -> None:
        self._known.working.setdefault(step.operation.key, step)
        lineage = self._graph.lineage(step)
        for name in (name for name in job.resources if name not in lineage):
            old = self._graph[name]
            # A listing that is empty today keeps its capture: nothing else depends on it.
            capture = step.capture if step.may_write else {**old.capture, **step.capture}
            let = _let_after(old, step)
            new = replace(step, let=let, capture=capture, instance=old.instance)
            if new.identity != old.identity:
                self.sender.forget(name)
            self._graph[name] = new
            self.sender.mark(name, broken=False)

    def _with_a_faulty_member(self, listing: Attempt, case_id: str) -> Attempt | None:
        """A list that is valid only while it is empty would be green or red by what other cases leave in it."""
        step, model = listing.step, self._graph.model
        if listing.breaks_contract or step.parents or step.producer:
            return None
        producers = model.producers.returning(model.index.listed_schema(step.operation))
        if member := next(filter(None, (self._known.working.get(it.operation.key) for it in producers)), None):
            base, name = self._known.attached(step, member)
            self.sender.start(case_id)
            attempt = self.sender.send(base.needing(name))
            return attempt if attempt.breaks_contract or attempt.crashed else None
        return None

    @property
    def _sent(self) -> int:
        """Without the looks at a task."""
        return self._target.sent - self._target.wire.polls

    @property
    def _owed(self) -> int:
        cleanups = sum(scope.cleanups_due for scope in self.sender.scopes.by_key.values())
        return cleanups + self._requests_to_confirm + _SPARE_REQUESTS

    def _may_go_on(self) -> bool:
        if self._target.down:
            self.stopped = self._target.down
        elif self._last_request and self._target.sent + self._owed > self._last_request:
            self.stopped = f"the budget of {self._limit} requests is spent; --max-requests raises it"
        return self.stopped is None

    def _may_repair(self) -> bool:
        """Every request is tried as it is, so room is kept for those that have not been."""
        is_within = self._sent + self._owed + self._requests_to_begin <= self._allowance
        self.has_given_up |= not (is_within or self._last_request)
        return self._may_go_on() and bool(is_within or self._last_request)

    def _check_access(self, jobs: list[Job]) -> None:
        """Without credentials, or without a server, every case would become a skip."""
        tried = [job.search.first for job in jobs if job.search and job.search.first]
        statuses, is_last = [it.status for it in tried if it.status], jobs[-1].search is not None
        if not statuses and (self._target.down or is_last) and (errors := [it.text for it in tried if it.text]):
            raise TransportError(errors[0])
        refused = statuses.count(401) + statuses.count(403)
        share = _MAX_REFUSED_WITH_401 if 401 in statuses else _MAX_REFUSED_WITH_403
        if (is_last or refused >= _MIN_REFUSED) and refused > share * len(statuses):
            problem = f"the server refused {refused} of {len(statuses)} requests as not authorised"
            remedy = "Give credentials with -H, or an identity in lingtest.toml. Nothing was written."
            raise InputError(problem, remedy=remedy)

    def _check_base_url(self, jobs: list[Job]) -> None:
        """Under the wrong path too. Only a 404 for a path without keys tells of that: a key may just be unknown."""
        tried = [job.search.first for job in jobs if job.search and job.search.first and job.search.first.status]
        if any(it.status != 404 for it in tried) or any(job.found for job in jobs):
            return
        if all(it.step.route.keys for it in tried):
            return
        base_url, is_last = self._target.redactor.text(self._target.base_url).rstrip("/"), jobs[-1].search is not None
        paths = [path for path in self._graph.model.spec.base_paths if path.startswith("/")]
        lacking = None if any(map(base_url.endswith, paths)) else next(iter(paths), None)
        if is_last or (lacking and len(tried) >= _MIN_REFUSED):
            better = f"The spec's server is under {lacking}, so use the base URL {urljoin(base_url, lacking or '')}."
            remedy = better if lacking else "Check that the base URL is that of this API, with its path."
            problem = f"the server answered 404 to every request under {base_url}"
            raise InputError(problem, remedy=f"{remedy} Nothing was written.")


def _let_after(old: BoundStep, new: BoundStep) -> dict[str, Any]:
    """A `let` that repeats what was sent follows it when it changes, and goes when it is no longer sent."""
    let = {**old.let, **new.let}
    for name, value in old.let.items():
        now = [new.get(place) for place, leaf in old.request.leaves() if leaf == value]
        if now and value not in now:
            let[name] = now[0]
    return {name: value for name, value in let.items() if value is not ABSENT}
