"""Breadth first: try a little on every operation, again and again. Then confirm and shrink what was seen."""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from time import monotonic

from pytest_lingtest.errors import CaseError, TransportError
from pytest_lingtest.explore.drawing import drawn, leaving_no_folder
from pytest_lingtest.explore.faults import Fault, Symptom
from pytest_lingtest.explore.mutations import Mutation, Mutator, describe
from pytest_lingtest.run.resources import OpenScopes, Outcome, ResourceError
from pytest_lingtest.run.signals import deferred_interrupt
from pytest_lingtest.run.target import Target

_MAX_DRAWN = 300
_MAX_CRASHES = 3
_MAX_UNCLEANED = 10
_MAX_UNSENT = 3
_MAX_SYMPTOMS = 3
_MAX_SIGHTINGS = 3
# The share of the time that is kept for confirming and shrinking: a little always, and more for each suspect,
# at the pace that the server has shown.
_KEPT, _MAX_KEPT = 0.1, 0.4
_REQUESTS_PER_SUSPECT = 12
# Edge values can corrupt shared resources, and created things are deleted only when their scope is closed.
_WRITES_PER_SCOPE = 60


@dataclass
class _Progress:
    """The state of the search on one operation."""

    mutator: Mutator
    waiting: Iterator[Mutation]
    urgent: deque[Mutation] = field(default_factory=deque)
    tried: set[str] = field(default_factory=set)
    crashes: list[Mutation] = field(default_factory=list)
    uncleaned: int = 0

    def next_mutation(self) -> Mutation | None:
        if sum(len(mutation) == 1 for mutation in self.crashes) >= _MAX_CRASHES or self.uncleaned >= _MAX_UNCLEANED:
            return None
        known = {mutation[0][0] for mutation in self.crashes if len(mutation) == 1}
        while mutation := self.urgent.popleft() if self.urgent else next(self.waiting, None):
            if (
                repr(mutation) not in self.tried
                and not known.intersection(dict(mutation))
                and self.mutator.is_safe(mutation)
            ):
                self.tried.add(repr(mutation))
                return mutation
        return None


class Explorer:
    """After `run`, `faults` holds the confirmed ones, and `notes` says what could not be explored or confirmed."""

    def __init__(self, mutators: Sequence[Mutator], target: Target, seconds: float, seed: int) -> None:
        self.scopes = OpenScopes[tuple[object, ...]](target)
        self._target, self._seconds, self._writes = target, seconds, 0
        self._operations = [_Progress(it, chain(it.sweep(), islice(drawn(it, seed), _MAX_DRAWN))) for it in mutators]
        self._ends_at = monotonic() + seconds
        self._suspects: dict[tuple[object, ...], dict[tuple[Mutator, Symptom], Fault]] = {}
        self._usual: dict[Mutator, list[Symptom]] = {}
        self._failed_resources: dict[str, str] = {}
        self.faults: list[Fault] = []
        self.notes = target.earlier_leftovers()
        self.tried: set[str] = set()
        self.reached: set[str] = set()
        self.interrupted = False

    def run(self) -> None:
        try:
            with leaving_no_folder(), deferred_interrupt(self._target), ExitStack() as stack:
                stack.callback(self.scopes.close_all)
                self._search()
                self.scopes.close_all()
                self._confirm_all()
        except KeyboardInterrupt:
            self.interrupted = True
        self.faults = list({fault.identity: fault for fault in self.faults}.values())

    def _search(self) -> None:
        """The operation that has cost the fewest requests goes next; one that has crashed waits for the others."""
        target = self._target
        queue = [(0, index) for index in range(len(self._operations))]
        while queue and not target.down and self._time_left() > self._seconds * self._share_kept():
            cost, index = heapq.heappop(queue)
            progress, before = self._operations[index], target.sent
            if (mutation := progress.next_mutation()) and self._try(progress, mutation):
                heapq.heappush(queue, (cost + max(target.sent - before, 1) * (1 + 2 * len(progress.crashes)), index))

    def _try(self, progress: _Progress, mutation: Mutation) -> bool:
        """Whether the operation is worth more mutations."""
        base = progress.mutator.base
        try:
            outcome = self._send(progress.mutator, mutation)
        except ResourceError as error:
            if self._failed_resources.setdefault(error.name, base.case.id) == base.case.id:
                self.notes.append(f"{error}; what needs it was not explored")
            return False
        except TransportError as error:
            self.notes.append(f"{base.operation.key} with {describe(mutation)}: {error}")
            return False
        except CaseError as error:
            if (
                not progress.mutator.required
                and base.operation.key not in self.tried
                and len(progress.tried) >= _MAX_UNSENT
            ):
                self.notes.append(f"{base.operation.key} was not explored: {error}")
                return False
            return True
        self.tried.add(base.operation.key)
        if outcome.response.status < 300:
            self.reached.add(base.operation.key)
            progress.uncleaned += base.variation.creates and not base.verdict.is_confined and base.case.cleanup is None
        for symptom in Symptom.all_of(outcome)[:_MAX_SYMPTOMS]:
            self._suspect(progress, Fault(progress.mutator, mutation, symptom))
        # A server that rejects the unknown key does not read the rest of the request, so more mutations are useless.
        is_reached = outcome.response.status not in (403, 404, 410)
        return not progress.mutator.required or (is_reached and not progress.crashes)

    def _send(self, mutator: Mutator, mutation: Mutation) -> Outcome:
        """Resources are slow to make, so reads share one scope, and writes share another until one changes it."""
        base, case = mutator.base, mutator.case(mutation)
        only_reads = base.variation.only_reads
        was_used = (key := (base.graph, only_reads)) in self.scopes.by_key
        scope = self.scopes.get(key, base.graph.stored, base.spec)
        try:
            outcome = scope.perform(case)
        except ResourceError:
            if only_reads or not was_used:
                raise
            self.scopes.close(key)
            return self._send(mutator, mutation)
        if only_reads:
            scope.log.clear()  # this scope lasts, and would keep every response
            return outcome
        self._writes += 1
        removes_target = case.method == "DELETE" or (case.cleanup is not None and not base.variation.creates)
        hit_target = outcome.response.status // 100 != 4 and not any(place[0] == "path" for place, _ in mutation)
        if (removes_target and hit_target) or self._writes % _WRITES_PER_SCOPE == 0:
            self.scopes.close(key)
        return outcome

    def _suspect(self, progress: _Progress, fault: Fault) -> None:
        mutation, is_crash = fault.mutation, fault.symptom.is_crash
        is_combined = len(mutation) > 1 and not progress.mutator.required
        if is_crash and is_combined and any(len(earlier) > 1 for earlier in progress.crashes):
            return
        self._suspects.setdefault(fault.identity, {}).setdefault((progress.mutator, fault.symptom), fault)
        if is_crash:
            progress.crashes.append(mutation)
            if is_combined:
                progress.urgent.extend((edit,) for edit in mutation)
            elif len(self._suspects[fault.identity]) == 1:
                self._pass_on(progress, mutation)

    def _pass_on(self, finder: _Progress, mutation: Mutation) -> None:
        """Operations share code, so what crashed one is tried next on each that has the same place."""
        place, value = mutation[0]
        for progress in self._operations:
            if progress is not finder and progress.mutator.admits(place, value):
                progress.urgent.append(mutation)

    def _confirm_all(self) -> None:
        """Crashes are confirmed before any is shrunk, so that a timeout leaves large cases but loses no finding."""
        groups = [list(sightings.values()) for sightings in self._suspects.values()]
        singles = {
            (progress.mutator, mutation[0][0])
            for progress in self._operations
            for mutation in progress.crashes
            if len(mutation) == 1
        }

        def is_explained(fault: Fault) -> bool:
            return len(fault.mutation) > 1 and any((fault.mutator, place) in singles for place, _ in fault.mutation)

        crashes = [group for group in groups if group[0].symptom.is_crash and not is_explained(group[0])]
        unconfirmed = 0
        for suspects in (crashes, [group for group in groups if not group[0].symptom.is_crash]):
            start = len(self.faults)
            for index, sightings in enumerate(suspects):
                if self._time_left() <= 0 or self._target.down:
                    unconfirmed += len(suspects) - index
                    break
                self._confirm(sightings)
            for index, fault in enumerate(self.faults[start:], start):
                self.faults[index] = fault.shrunk(partial(self._shows, fault))
        if unconfirmed:
            self.notes.append(f"suspected faults left unconfirmed, and not written: {unconfirmed}; raise --max-time")

    def _confirm(self, sightings: list[Fault]) -> None:
        """Keep the first that shows again on fresh resources, unless its happy case shows it by itself."""
        for fault in sightings[:_MAX_SIGHTINGS]:
            if fault.mutator not in self._usual:
                self._usual[fault.mutator] = [] if fault.mutator.required else self._symptoms(fault.mutator, ())
            if fault.symptom not in self._usual[fault.mutator] and self._shows(fault, fault.mutation):
                others = (it.mutator.base.operation.key for it in sightings if it.mutator is not fault.mutator)
                self.faults.append(replace(fault, elsewhere=tuple(dict.fromkeys(others))))
                return

    def _shows(self, fault: Fault, mutation: Mutation) -> bool:
        may_try = self._time_left() > 0 and fault.mutator.is_safe(mutation)
        return may_try and fault.symptom in self._symptoms(fault.mutator, mutation)

    def _symptoms(self, mutator: Mutator, mutation: Mutation) -> list[Symptom]:
        """On resources of its own, as the written case will run."""
        scope = self.scopes.get((), mutator.base.graph.stored, mutator.base.spec)
        try:
            return Symptom.all_of(scope.perform(mutator.case(mutation)))
        except CaseError:
            return []
        finally:
            self.scopes.close(())

    def _share_kept(self) -> float:
        share_per_request = (1 - self._time_left() / self._seconds) / max(self._target.sent, 1)
        return min(_KEPT + _REQUESTS_PER_SUSPECT * share_per_request * len(self._suspects), _MAX_KEPT)

    def _time_left(self) -> float:
        return self._ends_at - monotonic()
