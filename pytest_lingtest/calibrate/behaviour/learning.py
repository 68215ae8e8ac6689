"""The order of work: writes first, since lists need to know which fields and which actions there are."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from time import monotonic

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.calibrate.behaviour.carts import cart_drafts
from pytest_lingtest.calibrate.behaviour.combining import with_combined
from pytest_lingtest.calibrate.behaviour.computed import computed_drafts
from pytest_lingtest.calibrate.behaviour.copies import copy_drafts
from pytest_lingtest.calibrate.behaviour.credentials import CredentialChecks
from pytest_lingtest.calibrate.behaviour.dated_reports import period_drafts
from pytest_lingtest.calibrate.behaviour.deletion import deletion_drafts
from pytest_lingtest.calibrate.behaviour.effects import effect_drafts, linked_drafts
from pytest_lingtest.calibrate.behaviour.exports import export_drafts
from pytest_lingtest.calibrate.behaviour.extremes import extreme_drafts
from pytest_lingtest.calibrate.behaviour.filters import Selection
from pytest_lingtest.calibrate.behaviour.finding import creations_for, listing_of
from pytest_lingtest.calibrate.behaviour.forbidden import forbidden_drafts
from pytest_lingtest.calibrate.behaviour.guests import Guests
from pytest_lingtest.calibrate.behaviour.isolation import (
    check_other_user,
    other_user_drafts,
)
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.limits import with_reachable_limits
from pytest_lingtest.calibrate.behaviour.lines import line_drafts, refused_line_drafts
from pytest_lingtest.calibrate.behaviour.listing import Listing
from pytest_lingtest.calibrate.behaviour.lists import counting_drafts, list_drafts
from pytest_lingtest.calibrate.behaviour.parents import mismatch_drafts, other_parent_drafts
from pytest_lingtest.calibrate.behaviour.periods import overlap_drafts
from pytest_lingtest.calibrate.behaviour.probes import BudgetSpent, Prober, Suspicion
from pytest_lingtest.calibrate.behaviour.quotes import quote_drafts
from pytest_lingtest.calibrate.behaviour.relatives import relative_drafts, sum_drafts
from pytest_lingtest.calibrate.behaviour.reordering import reorder_drafts
from pytest_lingtest.calibrate.behaviour.reports import report_drafts
from pytest_lingtest.calibrate.behaviour.rivals import rival_drafts
from pytest_lingtest.calibrate.behaviour.rows import row_drafts
from pytest_lingtest.calibrate.behaviour.seats import seat_drafts
from pytest_lingtest.calibrate.behaviour.siblings import sibling_drafts
from pytest_lingtest.calibrate.behaviour.stages import stage_drafts
from pytest_lingtest.calibrate.behaviour.states import (
    barred_drafts,
    switched_off_drafts,
    too_early_drafts,
)
from pytest_lingtest.calibrate.behaviour.steps import Draft, case_of
from pytest_lingtest.calibrate.behaviour.thresholds import threshold_drafts
from pytest_lingtest.calibrate.behaviour.transitions import transition_drafts
from pytest_lingtest.calibrate.behaviour.trespass import namesake_drafts, trespass_drafts
from pytest_lingtest.calibrate.behaviour.unstated import unstated_drafts
from pytest_lingtest.calibrate.behaviour.waiting import WaitingLists
from pytest_lingtest.calibrate.behaviour.writes import creation_drafts, update_drafts
from pytest_lingtest.cases.format import Kind, Resource, TestCase, Variant
from pytest_lingtest.errors import CaseError
from pytest_lingtest.generate.binding import ResourceGraph
from pytest_lingtest.generate.oracles import LEARNT, BaseCase
from pytest_lingtest.run.setups import Setups
from pytest_lingtest.run.target import Target
from pytest_lingtest.run.wire import Stopped


@dataclass
class Learnt:
    """`cases` and `variants` are by the id of their happy case. `unfinished` says why a check could not be tried."""

    cases: dict[str, list[TestCase]] = field(default_factory=dict)
    variants: dict[str, list[Variant]] = field(default_factory=dict)
    resources: dict[str, Resource] = field(default_factory=dict)
    red: list[str] = field(default_factory=list)
    suspicions: list[Suspicion] = field(default_factory=list)
    unfinished: dict[str, str] = field(default_factory=dict)
    leftovers: list[Leftover] = field(default_factory=list)
    stopped: str | None = None
    share_done: float = 1
    """Less than 1 if the time was up."""
    stages: dict[str, int] = field(default_factory=dict)
    """How many of the stages each happy case has been through, here or before."""
    whole: set[str] = field(default_factory=set)
    """The happy cases that went through all of them here."""


@dataclass(frozen=True)
class LearningLimits:
    """What may be learnt: the suite's kinds, and no case that a person has deleted or edited, or that has regressed."""

    kinds: Collection[Kind]
    closed: Collection[str]
    confirmed_before: Collection[str]
    last_request: int | None = None
    stages_learnt: Mapping[str, int] = field(default_factory=dict)
    """By happy case, the stages that an earlier calibration went through."""
    kept: Sequence[TestCase] = ()
    """What those gave, whose resources must stay as they are."""


def learn(
    target: Target,
    setups: Setups,
    graph: ResourceGraph,
    happy: Sequence[TestCase],
    limits: LearningLimits,
    learnt: Learnt,
    progress: Callable[[int, int], None],
) -> None:
    """`happy` are the cases that have just worked. `learnt` is filled, so that its leftovers outlast Ctrl-C."""
    _Learning(Prober(target, graph, limits.last_request, setups), happy, limits, learnt).run(progress)


class _Learning:
    def __init__(self, prober: Prober, happy: Sequence[TestCase], limits: LearningLimits, learnt: Learnt) -> None:
        self._prober, self._limits, prober.happy = prober, limits, happy
        self._known = Known(self._prober, [base for case in happy if (base := BaseCase.of(case, prober.graph))])
        self._credentials = CredentialChecks(self._prober, limits.confirmed_before)
        self._listings: dict[str, tuple[Listing, list[Selection]]] = {}
        self._learnt, learnt.leftovers = learnt, self._prober.leftovers

    def run(self, progress: Callable[[int, int], None]) -> None:
        stages, bases, done = list(self._stages()), self._known.bases, self._learnt.stages
        done |= {base.case.id: self._limits.stages_learnt.get(base.case.id, 0) for base in bases}
        begun = {name for name, number in done.items() if not number}
        due = [(stage, base) for number, stage in enumerate(stages) for base in bases if number >= done[base.case.id]]
        for case in self._limits.kept:
            self._prober.keep_resources_of(case)
        other = self._prober.target.settings.other_identity
        if due and other and "isolation" in self._limits.kinds:
            check_other_user(self._known, other)
        started, seconds = monotonic(), self._prober.target.settings.learning_time
        try:
            for number, (stage, base) in enumerate(due, 1):
                if monotonic() - started > seconds:
                    self._learnt.share_done = 1 - (len(due) - number + 1) / (len(stages) * len(bases))
                    break
                self._learn(stage, base)
                done[base.case.id] += 1
                by_the_clock = int(len(due) * (monotonic() - started) / seconds)
                progress(min(max(number, by_the_clock), len(due)), len(due))
        except (BudgetSpent, Stopped) as spent:
            self._learnt.stopped = str(spent)
        self._learnt.whole = {name for name in begun if done[name] == len(stages)}
        self._credentials.report()
        self._learnt.suspicions, self._learnt.resources = [*self._prober.suspicions.values()], self._prober.resources

    def _learn(self, stage: Callable[[BaseCase], Iterable[Draft]], base: BaseCase) -> None:
        self._prober.case_id = base.case.id
        with self._noting_errors(base):
            for draft in stage(base):
                with self._noting_errors(base):  # the stage's other drafts may still hold
                    self._confirm(base, draft)

    @contextmanager
    def _noting_errors(self, base: BaseCase) -> Iterator[None]:
        try:
            yield
        except CaseError as error:
            self._learnt.unfinished.setdefault(base.case.id, self._prober.target.redactor.text(str(error)))

    def _stages(self) -> Iterator[Callable[[BaseCase], Iterable[Draft]]]:
        known, kinds, other = self._known, self._limits.kinds, self._prober.target.settings.other_identity
        if "auth" in kinds:
            yield self._auth
        if "boundary" in kinds:
            yield self._limits_of_numbers
        if "lifecycle" in kinds:
            first = (report_drafts, creation_drafts, update_drafts, effect_drafts, transition_drafts, relative_drafts)
            yield from (partial(drafts, known) for drafts in first)
        if "boundary" in kinds:
            yield partial(extreme_drafts, known, self._limits.closed)
        if "lifecycle" in kinds or "query" in kinds or (other and "isolation" in kinds):
            yield from (self._lists, self._other_reads)
        if "lifecycle" in kinds:
            yield partial(sum_drafts, known)
            yield lambda base: deletion_drafts(known, base, [listing for listing, _ in self._listings.values()])
            yield lambda base: other_parent_drafts(known, base, *self._listings.get(base.case.id, (None, ())))
        if other and "isolation" in kinds:
            yield lambda base: other_user_drafts(known, base, other, *self._listings.get(base.case.id, (None, ())))
            yield Guests(known, other).drafts
            yield lambda base: trespass_drafts(known, base, other)
            yield lambda base: namesake_drafts(known, base, other)
        if "negative" in kinds:
            refusals = (too_early_drafts, barred_drafts, switched_off_drafts, unstated_drafts)
            yield from (partial(drafts, known) for drafts in refusals)
        if "lifecycle" in kinds:
            rules = (
                stage_drafts,
                forbidden_drafts,
                linked_drafts,
                copy_drafts,
                mismatch_drafts,
                computed_drafts,
                quote_drafts,
                sibling_drafts,
                threshold_drafts,
                seat_drafts,
                cart_drafts,
                overlap_drafts,
                rival_drafts,
                line_drafts,
                period_drafts,
                refused_line_drafts,
                export_drafts,
                reorder_drafts,
            )
            yield from (partial(drafts, known) for drafts in rules)
            waiting_lists = WaitingLists(known)
            yield from (waiting_lists.creation_drafts, waiting_lists.effect_drafts)
        if "negative" in kinds:  # last, since it finds no fault that the suite would miss
            yield self._combined

    def _auth(self, base: BaseCase) -> Iterable[Draft]:
        self._learnt.variants[base.case.id] = self._credentials.variants(base, self._limits.closed)
        return ()

    def _limits_of_numbers(self, base: BaseCase) -> Iterable[Draft]:
        if base.case.id not in self._limits.confirmed_before:
            variants = self._learnt.variants.get(base.case.id, base.case.variants)
            self._learnt.variants[base.case.id] = with_reachable_limits(self._prober, base, variants)
        return ()

    def _combined(self, base: BaseCase) -> Iterable[Draft]:
        """Only on a server that has given a sign of checking its input."""
        learnt = chain(self._limits.kept, *self._learnt.cases.values())
        if base.documents(400, 422) or any(it.writes and it.id.endswith("__unstated") for it in learnt):
            variants = self._learnt.variants.get(base.case.id, base.case.variants)
            self._learnt.variants[base.case.id] = with_combined(self._prober, base, variants, self._limits.closed)
        return ()

    def _lists(self, base: BaseCase) -> Iterable[Draft]:
        found = (listing_of(self._known, base, creation) for creation in creations_for(self._known, base))
        if (listing := next(filter(None, found), None)) is None:
            return ()
        drafts, selections = list_drafts(self._known, listing)
        self._listings[base.case.id] = listing, selections
        return drafts

    def _other_reads(self, base: BaseCase) -> Iterable[Draft]:
        if base.case.id in self._listings or "query" not in self._limits.kinds:
            return ()
        counts = (list(counting_drafts(self._known, base, *found)) for found in self._listings.values())
        return next(filter(None, counts), None) or row_drafts(self._known, base)

    def _confirm(self, base: BaseCase, draft: Draft) -> None:
        if LEARNT[draft.name] not in self._limits.kinds or f"{base.case.id}__{draft.name}" in self._limits.closed:
            return
        steps = draft.steps
        if steps and not draft.is_red:
            with self._prober.beside(self._known.shared_writes(base.step)):
                steps = self._prober.confirmed(steps, draft.times)
        if len(steps) > 1 or any(step.keys() & {"assertions", "expected_status"} for step in steps):
            case = case_of(base.case, draft, steps)
            self._prober.keep_resources_of(case)
            self._learnt.cases.setdefault(base.case.id, []).append(case.signed("calibrate"))
            self._learnt.red += [case.id] * draft.is_red
