"""What becomes of a case once the search for its request is over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pytest_lingtest.calibrate.attempts import ONLY_ONCE, Attempt
from pytest_lingtest.calibrate.blockers import Blocker, blocker_of, remedies_for
from pytest_lingtest.calibrate.entries import signed_again, with_request
from pytest_lingtest.calibrate.outages import BUSY
from pytest_lingtest.calibrate.scheduler import Job
from pytest_lingtest.calibrate.search import Search
from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import UNFITTED, UNSAFE, TestCase
from pytest_lingtest.config.identities import identity_pin_advice
from pytest_lingtest.generate.binding import BoundStep, ResourceGraph, pruned
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.wording import clip

Status = Literal[
    "worked",
    "fitted",
    "unconfirmed",
    "unchanged",
    "red",
    "regressed",
    "unimplemented",
    "skipped",
    "unsafe",
    "untried",
    "edited",
]
WORKING: tuple[Status, ...] = ("worked", "fitted", "unconfirmed", "unchanged")
_MAX_QUOTE = 200


@dataclass(frozen=True)
class CaseResult:
    """`step` is the request that the case now sends, and `rules` are what mended it.

    `note` says why it is not green, or what it leaves behind. `refusal` stands for the first answer to one that
    does not work, and `blocker` is the cause of that.
    """

    case: TestCase
    status: Status
    step: BoundStep | None = None
    note: str = ""
    rules: Sequence[str] = ()
    refusal: str | None = None
    blocker: Blocker | None = None

    @property
    def works(self) -> bool:
        return self.status in WORKING


class Results:
    def __init__(self, graph: ResourceGraph, jobs_by_resource: dict[str, Job], steps: Sequence[BoundStep]) -> None:
        self._graph, self._jobs, self._steps = graph, jobs_by_resource, steps
        self._blockers: dict[str, Blocker] = {}

    def of(self, case: TestCase, job: Job, *, cut_short: bool) -> CaseResult:
        search = job.search
        if search is None or (first := search.first) is None:
            return self.kept(case, job.start, "untried")
        result = self._of(case, job, search, first, cut_short=cut_short)
        if result.works or result.status == "untried":
            return result
        is_blocked = result.status == "skipped" and not first.skip_reason
        return replace(
            result, refusal=first.answer, blocker=self._blocker(search.furthest or first) if is_blocked else None
        )

    def _of(self, case: TestCase, job: Job, search: Search, first: Attempt, *, cut_short: bool) -> CaseResult:
        if first.crashed:
            return self._rewritten(case, first, "red")
        if search.found and search.found.works_only_once:
            return self.skipped(case, job.start, ONLY_ONCE, UNSAFE)
        if search.found:
            return self._rewritten(case, search.found, "red" if search.found.crashed else "fitted", search.rules)
        if case.origin and case.origin.confirmed:
            return self.kept(case, job.start, "regressed", self._answer(first))
        if first.is_not_implemented:
            skipped = self.skipped(case, job.start, f"not implemented: {self._answer(first)}")
            return replace(skipped, status="unimplemented", note=self._answer(first))
        if red := first if first.status in range(300, 400) else search.crash:
            return self._rewritten(case, red, "red")
        if first.skip_reason and case.skip is None:
            return self.skipped(case, job.start, first.skip_reason, UNSAFE)
        if first.skip_reason:
            return self.kept(case, job.start, "unsafe", case.skip or "")
        if job.is_refused_as_before and case.skip:
            return self.kept(case, job.start, "skipped", case.skip.removeprefix(UNFITTED))
        cause = self._cause(search.furthest or first)
        if cut_short or cause.status in BUSY or (cause.status is None and cause.text):
            return self.kept(case, job.start, "untried", cause.text)
        if cause.crashed:
            return self.kept(case, job.start, "red", self._answer(first))
        remedy = next(iter(self._blocker(cause).remedies), None)
        return self.skipped(case, job.start, self._answer(search.furthest or first) + (f"; {remedy}" if remedy else ""))

    def skipped(self, case: TestCase, start: BoundStep, reason: str, prefix: str = UNFITTED) -> CaseResult:
        if case.origin and case.origin.confirmed:
            return self.kept(case, start, "regressed", reason)
        marked = signed_again(case, case.changed(skip=prefix + reason), confirmed=False)
        return self.kept(marked, start, "skipped", reason)

    def kept(self, case: TestCase, start: BoundStep, status: Status, note: str = "") -> CaseResult:
        """The request stays, but for keys that the server has shown not to exist."""
        step = start
        for place, value in start.request.leaves():
            for found in placeholders.find(value):
                resource = self._graph.get(found.owner)
                if resource and found.name not in {*resource.let, *resource.capture}:
                    step = step.put(place, found.name)
        if step is not start:
            case = signed_again(case, with_request(case, step), confirmed=False)
            if case.skip is None and status != "regressed":
                return self.skipped(case, step, "no response has a key that it needs; pin a value or a producer")
        return CaseResult(case, status, step, note)

    def _rewritten(self, case: TestCase, attempt: Attempt, status: Status, rules: Sequence[str] = ()) -> CaseResult:
        step = pruned(attempt.step)
        new = with_request(case, step).changed(skip=ABSENT)
        if status == "fitted" and new.fingerprint() == case.fingerprint():
            status = "worked"
        note = _what_stays(attempt) if attempt.works else self._answer(attempt)
        if slot := attempt.invented:
            problem = f"it works only since this server has the made-up {slot.name} {slot.value}"
            status, note = "unconfirmed", f"{problem}; {next(remedies_for(attempt, self._graph))}"
        return CaseResult(signed_again(case, new, confirmed=attempt.works and not slot), status, step, note, rules)

    def _cause(self, attempt: Attempt) -> Attempt:
        """The answer behind a request that could not be sent."""
        job = self._jobs.get(attempt.blocked_by or "")
        inner = job.search.furthest if job and job.search and not job.found else None
        return self._cause(inner) if inner else attempt

    def _answer(self, attempt: Attempt) -> str:
        cause = self._cause(attempt)
        if cause.status is None:
            return cause.skip_reason or cause.text or self._keyless(str(cause.blocked_by))
        quote = clip(cause.text, _MAX_QUOTE)
        who = "the server" if cause is attempt else cause.step.operation.key
        what = "queued it, and its task failed with" if cause.is_of_a_task else f"answered {cause.status}"
        what = "took one, and refused a second with" if cause.refuses_a_second else what
        return f"{who} {what}" + (f' "{quote}"' if quote else "")

    def _keyless(self, name: str) -> str:
        resource = self._graph.get(name)
        if resource and not resource.may_write:
            return f"nothing makes what it needs, and {resource.operation.key} lists none"
        return f'the resource "{name}" gave no key for it'

    def _blocker(self, attempt: Attempt) -> Blocker:
        cause = self._cause(attempt)
        lacking = self._graph.get(cause.blocked_by) or cause.step
        if lacking.operation.key not in self._blockers:
            answer = "it lists none" if cause.blocked_by and not lacking.may_write else self._answer(cause)
            self._blockers[lacking.operation.key] = blocker_of(cause, lacking, answer, self._steps, self._graph)
        return self._blockers[lacking.operation.key]


def _what_stays(attempt: Attempt) -> str:
    if (cleanup := attempt.forbidden_cleanup) is None:
        return ""
    problem = "what it makes stays on the server, since the caller may not delete it"
    return f"{problem}; {identity_pin_advice(cleanup)}, and calibrate again"
