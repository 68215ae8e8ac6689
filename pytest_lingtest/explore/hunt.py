"""Breadth first: try a little on every operation, again and again. Then confirm and shrink what was seen."""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from time import monotonic

from pytest_lingtest.errors import CaseError, TransportError
from pytest_lingtest.explore.bench import Bench
from pytest_lingtest.explore.drawing import drawn, leaving_no_folder, shrunk
from pytest_lingtest.explore.faults import Fault, Symptom
from pytest_lingtest.explore.trials import Trial, Trials, describe
from pytest_lingtest.run.resources.scope import ResourceError

_MOST_DRAWN = 300
_MOST_CRASHES = 3
_MOST_LITTER = 10
_MOST_UNSENT = 3
_MOST_SYMPTOMS = 3
_MOST_SIGHTINGS = 3
# The share of the time that is kept for confirming and shrinking: a little always, and more for each suspect,
# at the pace that the server has shown.
_KEPT, _MOST_KEPT = 0.1, 0.4
_REQUESTS_A_SUSPECT = 12


@dataclass
class _Lead:
    """The state of the hunt on one operation."""

    trials: Trials
    waiting: Iterator[Trial]
    urgent: deque[Trial] = field(default_factory=deque)
    tried: set[str] = field(default_factory=set)
    crashes: list[Trial] = field(default_factory=list)
    litter: int = 0

    def next_trial(self) -> Trial | None:
        if sum(len(trial) == 1 for trial in self.crashes) >= _MOST_CRASHES or self.litter >= _MOST_LITTER:
            return None
        known = {trial[0][0] for trial in self.crashes if len(trial) == 1}
        while trial := self.urgent.popleft() if self.urgent else next(self.waiting, None):
            if repr(trial) not in self.tried and not known.intersection(dict(trial)) and self.trials.is_safe(trial):
                self.tried.add(repr(trial))
                return trial
        return None


class Hunt:
    """After `run`, `faults` holds the confirmed ones, and `notes` says what could not be explored or confirmed."""

    def __init__(self, subjects: Sequence[Trials], bench: Bench, seconds: float, seed: int) -> None:
        self._bench, self._seconds = bench, seconds
        self._leads = [_Lead(it, chain(it.sweep(), islice(drawn(it, seed), _MOST_DRAWN))) for it in subjects]
        self._ends_at = monotonic() + seconds
        self._suspects: dict[tuple[object, ...], dict[tuple[Trials, Symptom], Fault]] = {}
        self._usual: dict[Trials, list[Symptom]] = {}
        self._unmakeable: dict[str, str] = {}
        self.faults: list[Fault] = []
        self.notes: list[str] = []
        self.tried: set[str] = set()
        self.reached: set[str] = set()
        self.interrupted = False

    def run(self) -> None:
        with leaving_no_folder(), self._bench:
            try:
                self._spread()
                self._bench.clear()
                self._judge()
            except KeyboardInterrupt:
                self.interrupted = True
        self.faults = list({fault.identity: fault for fault in self.faults}.values())

    def _spread(self) -> None:
        """The operation that has cost the fewest requests goes next; one that has crashed waits for the others."""
        target = self._bench.target
        queue = [(0, index) for index in range(len(self._leads))]
        while queue and not target.down and self._time_left() > self._seconds * self._share_kept():
            cost, index = heapq.heappop(queue)
            lead, before = self._leads[index], target.sent
            if (trial := lead.next_trial()) and self._try(lead, trial):
                heapq.heappush(queue, (cost + max(target.sent - before, 1) * (1 + 2 * len(lead.crashes)), index))

    def _try(self, lead: _Lead, trial: Trial) -> bool:
        """Whether the operation is worth more trials."""
        subject = lead.trials.subject
        try:
            outcome = self._bench.send(lead.trials, trial)
        except ResourceError as error:
            if self._unmakeable.setdefault(error.name, subject.case.id) == subject.case.id:
                self.notes.append(f"{error}; what needs it was not explored")
            return False
        except TransportError as error:
            self.notes.append(f"{subject.operation.key} with {describe(trial)}: {error}")
            return False
        except CaseError as error:
            if not lead.trials.base and subject.operation.key not in self.tried and len(lead.tried) >= _MOST_UNSENT:
                self.notes.append(f"{subject.operation.key} was not explored: {error}")
                return False
            return True
        self.tried.add(subject.operation.key)
        if outcome.response.status < 300:
            self.reached.add(subject.operation.key)
            lead.litter += subject.reach.creates and not subject.reach.is_inside_own and subject.case.cleanup is None
        for symptom in Symptom.all_of(outcome)[:_MOST_SYMPTOMS]:
            self._suspect(lead, Fault(lead.trials, trial, symptom))
        # Where a key that nothing has is refused, nothing else in the request is looked at.
        return not lead.trials.base or (outcome.response.status not in (403, 404, 410) and not lead.crashes)

    def _suspect(self, lead: _Lead, fault: Fault) -> None:
        trial, is_crash = fault.trial, fault.symptom.is_crash
        is_pack = len(trial) > 1 and not lead.trials.base
        if is_crash and is_pack and any(len(earlier) > 1 for earlier in lead.crashes):
            return
        self._suspects.setdefault(fault.identity, {}).setdefault((lead.trials, fault.symptom), fault)
        if is_crash:
            lead.crashes.append(trial)
            if is_pack:
                lead.urgent.extend((edit,) for edit in trial)
            elif len(self._suspects[fault.identity]) == 1:
                self._pass_on(lead, trial)

    def _pass_on(self, finder: _Lead, trial: Trial) -> None:
        """Operations share code, so what crashed one is tried next on each that has the same place."""
        place, value = trial[0]
        for lead in self._leads:
            if lead is not finder and lead.trials.admits(place, value):
                lead.urgent.append(trial)

    def _judge(self) -> None:
        """Crashes are confirmed before any is shrunk, so that running out of time costs size and not findings."""
        groups = [list(sightings.values()) for sightings in self._suspects.values()]
        singles = {(lead.trials, trial[0][0]) for lead in self._leads for trial in lead.crashes if len(trial) == 1}

        def is_explained(fault: Fault) -> bool:
            return len(fault.trial) > 1 and any((fault.trials, place) in singles for place, _ in fault.trial)

        crashes = [group for group in groups if group[0].symptom.is_crash and not is_explained(group[0])]
        unconfirmed = 0
        for suspects in (crashes, [group for group in groups if not group[0].symptom.is_crash]):
            start = len(self.faults)
            for index, sightings in enumerate(suspects):
                if self._time_left() <= 0 or self._bench.target.down:
                    unconfirmed += len(suspects) - index
                    break
                self._confirm(sightings)
            for index in range(start, len(self.faults)):
                self.faults[index] = self._shrink(self.faults[index])
        if unconfirmed:
            self.notes.append(f"suspected faults left unconfirmed, and not written: {unconfirmed}; raise --max-time")

    def _confirm(self, sightings: list[Fault]) -> None:
        """Keep the first that shows again on fresh resources, unless its happy case shows it by itself."""
        for fault in sightings[:_MOST_SIGHTINGS]:
            if fault.trials not in self._usual:
                self._usual[fault.trials] = [] if fault.trials.base else self._symptoms(fault.trials, ())
            if fault.symptom not in self._usual[fault.trials] and self._shows(fault, fault.trial):
                others = (it.trials.subject.operation.key for it in sightings if it.trials is not fault.trials)
                self.faults.append(replace(fault, elsewhere=tuple(dict.fromkeys(others))))
                return

    def _shrink(self, fault: Fault) -> Fault:
        if self._time_left() <= 0:
            return fault
        return replace(fault, trial=shrunk(fault.trials, fault.trial, lambda trial: self._shows(fault, trial)))

    def _shows(self, fault: Fault, trial: Trial) -> bool:
        may_try = self._time_left() > 0 and fault.trials.is_safe(trial)
        return may_try and fault.symptom in self._symptoms(fault.trials, trial)

    def _symptoms(self, trials: Trials, trial: Trial) -> list[Symptom]:
        try:
            return Symptom.all_of(self._bench.send_alone(trials, trial))
        except CaseError:
            return []

    def _share_kept(self) -> float:
        share_a_request = (1 - self._time_left() / self._seconds) / max(self._bench.target.sent, 1)
        return min(_KEPT + _REQUESTS_A_SUSPECT * share_a_request * len(self._suspects), _MOST_KEPT)

    def _time_left(self) -> float:
        return self._ends_at - monotonic()
