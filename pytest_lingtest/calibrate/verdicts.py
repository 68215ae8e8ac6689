"""What becomes of a case once the search for its request is over."""

from dataclasses import dataclass
from typing import Literal

from pytest_lingtest.calibrate.entries import resigned, with_request
from pytest_lingtest.calibrate.fitting import Job
from pytest_lingtest.calibrate.trials import Trial
from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.infer.assemble import keeping
from pytest_lingtest.generate.infer.binder import Binder
from pytest_lingtest.generate.infer.sketch import Sketch
from pytest_lingtest.generate.infer.slots import slots
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.wording import clip

Fate = Literal["worked", "fitted", "red", "regressed", "skipped", "unsafe", "untried", "edited"]

_PASSING = (429, 502, 503, 504)
_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class Verdict:
    """`sketch` is the request that the case now sends, and `note` says why it is not green."""

    case: TestCase
    fate: Fate
    sketch: Sketch | None = None
    note: str = ""


class Verdicts:
    def __init__(self, binder: Binder, jobs_by_resource: dict[str, Job]) -> None:
        self._binder = binder
        self._jobs = jobs_by_resource

    def of(self, case: TestCase, job: Job, *, cut_short: bool) -> Verdict:
        search = job.search
        if search is None or search.first is None:
            return self.kept(case, job.start, "untried")
        if search.first.crashed:
            return self._rewritten(case, search.first, "red")
        if search.found:
            return self._rewritten(case, search.found, "red" if search.found.crashed else "fitted")
        if case.origin and case.origin.confirmed:
            return self.kept(case, job.start, "regressed", self._answer(search.first))
        if search.first.status in range(300, 400):
            return self._rewritten(case, search.first, "red")
        if search.crash:
            return self._rewritten(case, search.crash, "red")
        first = search.first
        if first.refusal and case.skip is None and not self._rests_on_examples(first.sketch):
            return self.skipped(case, job.start, first.refusal)
        if first.refusal:
            return self.kept(case, job.start, "unsafe", case.skip or first.refusal)
        cause = self._cause(search.furthest or first)
        if cut_short or cause.status in _PASSING or (cause.status is None and cause.words):
            return self.kept(case, job.start, "untried", cause.words)
        if cause.crashed:
            return self.kept(case, job.start, "red", self._answer(first))
        return self.skipped(case, job.start, f"{self._answer(search.furthest or first)}; {self._advice(cause)}")

    def skipped(self, case: TestCase, start: Sketch, reason: str) -> Verdict:
        if case.origin and case.origin.confirmed:
            return self.kept(case, start, "regressed", reason)
        marked = resigned(case, case.changed(skip=f"calibrate: {reason}"), confirmed=False)
        return self.kept(marked, start, "skipped", reason)

    def kept(self, case: TestCase, start: Sketch, fate: Fate, note: str = "") -> Verdict:
        """The request stays, but for keys that the server has shown not to exist."""
        sketch, registry = start, self._binder.registry
        for place, value in start.draft.leaves():
            for found in placeholders.find(value):
                maker = registry.get(found.owner)
                if maker and found.name not in {*maker.let, *maker.capture}:
                    sketch = sketch.put(place, found.name)
        if sketch is not start:
            case = resigned(case, with_request(case, sketch), confirmed=False)
            if case.skip is None and fate != "regressed":
                return self.skipped(case, sketch, "no response has a key that it needs; pin a value or a producer")
        return Verdict(case, fate, sketch, note)

    def _rests_on_examples(self, sketch: Sketch) -> bool:
        """The spec's author may know that a key exists, so such a case is neither sent nor skipped."""
        return bool(self._binder.guard.guessed(sketch)) and not self._binder.invented(sketch)

    def _rewritten(self, case: TestCase, trial: Trial, fate: Fate) -> Verdict:
        sketch = keeping(trial.sketch)
        new = with_request(case, sketch).changed(skip=ABSENT)
        if fate == "fitted" and new.fingerprint() == case.fingerprint():
            fate = "worked"
        note = "" if trial.works else self._answer(trial)
        return Verdict(resigned(case, new, confirmed=trial.works), fate, sketch, note)

    def _cause(self, trial: Trial) -> Trial:
        """The answer behind a request that could not be sent."""
        job = self._jobs.get(trial.blocked_by or "")
        inner = job.search.furthest if job and job.search and not job.found else None
        return self._cause(inner) if inner else trial

    def _answer(self, trial: Trial) -> str:
        cause = self._cause(trial)
        if cause.status is None:
            return cause.refusal or cause.words or self._keyless(str(cause.blocked_by))
        words = clip(cause.words, _LONGEST_QUOTE)
        who = "the server" if cause is trial else cause.sketch.operation.key
        return f"{who} answered {cause.status}" + (f' "{words}"' if words else "")

    def _keyless(self, name: str) -> str:
        maker = self._binder.registry.get(name)
        if maker and not maker.writes:
            return f"nothing makes what it needs, and {maker.operation.key} lists none"
        return f'the resource "{name}" gave no key for it'

    def _advice(self, trial: Trial) -> str:
        """What a person could supply."""
        if trial.status in (401, 403):
            return "calibrate with credentials that may do this"
        sketch, pins = trial.sketch, self._binder.pins
        every = list(slots(sketch.draft, self._binder.spec.schemas))
        guessed = [key.place for key in self._binder.guard.guessed(sketch)]
        suspects = [slot for slot in every if slot.place in guessed]
        suspects += [slot for slot in every if slot.place[0] != "path" and trial.complaint.about(slot)]
        suspects += [slot for slot in reversed(every) if slot.place[0] == "path" and trial.status is None]
        if suspects:
            return pins.advice(sketch.operation, suspects[0])
        return "write the request, or the resource that it needs, by hand"
