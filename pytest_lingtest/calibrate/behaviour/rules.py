"""What a server refuses although the spec allows it stays refused: a name twice, or an end before its start."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Json
from pytest_lingtest.calibrate.behaviour.steps import (
    Draft,
    checked,
    in_a_row,
    in_capitals,
    is_deleted_afterwards,
    later,
    rebased,
    step_of,
    undoing,
)
from pytest_lingtest.generate.binding import UNIQUE, BoundStep, holds_unique, is_marked
from pytest_lingtest.generate.oracles import BaseCase, Edit, unknown_key
from pytest_lingtest.model import Effect, queries, traits, words
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.run.resources import ResourceError
from pytest_lingtest.text.record import ABSENT

_MAX_TRIES = 6
_YEARS_FAR_OFF = ("2001", "2099")


def repeated_creation(known: Known, base: BaseCase) -> Iterator[Draft]:
    may_find_the_first = base.step.endpoint.effect != Effect.CREATES or "absence" in str(base.step.proof)
    may_repeat = base.case.cleanup or known.is_removed(base.step) or known.may_make_several(base.step)
    step = step_of(base, contract=False) if base.case.method == "POST" and may_repeat else None
    if may_find_the_first or step is None or base.step.endpoint.changes_the_cart:
        return
    if refused := known.prober.refusal([step], later(step, let=ABSENT)):
        known.made_once.add(base.case.id)
        texts = [(it.place, it.value) for it in base.slots if isinstance(it.value, str) and holds_unique(it.value)]
        shouted = step_of(base, [(place, in_capitals(it)) for place, it in texts], contract=False)
        if shouted and shouted != step and "let" not in step:
            refused += known.prober.refusal([step], later(shouted, let=ABSENT))
        # The deletion comes before any refusal, whose reply may have an `id` that would be captured.
        steps = [step, *_after_a_deletion(known, step), *refused, *_elsewhere(known, base, step)]
        yield Draft("twice", "the same again is refused", steps)
    elif any(base.refers(it) for at, it in base.request.leaves() if at[0] == "body") and not is_marked(base.step):
        yield Draft("twice", "the same again is added to the first", _added_up(known, step))


def _added_up(known: Known, step: Json) -> list[Json]:
    """As a second line for one product raises the quantity of the first."""
    steps = [step, later(step, let=ABSENT)]
    with known.prober.probe() as probe:
        first, second = (dict(fields_of(probe.send(it, is_first=it is step).response.json)) for it in steps)
    numbers = [
        at for at, it in first.items() if type(it) is int and it and known.prober.constants.allows(str(at[-1]), it)
    ]
    doubled = [{"jsonpath": json_path(at), "equals": second[at]} for at in numbers if second.get(at) == 2 * first[at]]
    is_the_same = all(second.get(at) == it for at, it in first.items() if traits.is_own_key(str(at[-1])))
    return [steps[0], checked(steps[1], doubled)] * bool(doubled and is_the_same)


def _after_a_deletion(known: Known, first: Json) -> list[Json]:
    """The name is free again, or it is still refused."""
    if not is_deleted_afterwards(first):
        return []
    again = later(first, let=ABSENT)
    if (status := known.prober.status([first, undoing(first), again])) < 300:
        return [undoing(first), again]
    return [undoing(first), again | {"expected_status": status}] * (status in CONFLICTS)


def _elsewhere(known: Known, base: BaseCase, first: Json) -> list[Json]:
    """The same under another parent, where a name has to be unique only beneath its own."""
    parent = base.step.target
    if parent is None or not known.is_own(parent) or base.step.needs or "let" in first:
        return []
    moved = rebased(base, base.step.renamed(parent, known.members.other_instance(parent)))
    with suppress(ResourceError):
        if (step := step_of(moved, contract=False)) and known.prober.status([first, step]) < 300:
            return [step]
    return []


def taken_names(known: Known, base: BaseCase, sibling: str, edits: Sequence[Edit]) -> Iterator[Draft]:
    """An update to what another thing of ours is called, one field at a time. The other `edits` are not saved."""
    theirs = {("body", *place): it for place, it in known.members.sent_by(sibling).items()}
    own = [place for place, it in theirs.items() if isinstance(it, str) and f"${{{sibling}." in it]
    taken = [[*edits, (slot.place, theirs[slot.place])] for slot in base.slots if slot.place in own]
    yield Draft("twice", "what another one is called is refused", _refused(known, base, taken))


def unknown_reference(known: Known, base: BaseCase, edits: Sequence[Edit]) -> Iterator[Draft]:
    """A key is looked up after the other fields were checked, and so perhaps after they were saved."""
    edited = rebased(base, replace(base.step, request=base.edited(edits)))
    keys = (it for it in edited.slots if it.place[0] == "body" and isinstance(it.value, str) and base.refers(it.value))
    unknown = [(it.place, key) for it in keys if (key := unknown_key(base, it)) is not ABSENT][-1:]
    step = step_of(edited, unknown, contract=False) if unknown and len(edits) > 1 else None
    if (steps := known.prober.refusal([], step, (*CONFLICTS, 404))) and (reads := known.views(base.step)[:1]):
        unsaved = checked(reads[0], [{"text": True, "not_contains": UNIQUE}] * holds_unique([it for _, it in edits]))
        yield Draft("atomic", "nothing of a refused change is saved", [*steps, unsaved])


def reversed_ranges(known: Known, base: BaseCase, edits: Sequence[Edit]) -> Iterator[Draft]:
    """Two values that are taken in one order are sent in the other. Each date is also moved far off."""
    request = base.edited(edits)
    values = {it.place: request.get(it.place) for it in base.slots if it.is_top_level and it.place[0] == "body"}
    pairs = [(one, other) for one, other in combinations(values.items(), 2) if _may_be_a_range(one, other)]
    tries = [[*edits, (one[0], other[1]), (other[0], one[1])] for one, other in pairs]
    dates = {place: it for place, it in values.items() if _is_date(it)}
    far_off = [(place, year + it[4:]) for place, it in dates.items() for year in _YEARS_FAR_OFF]
    tries += [
        base.alone([it]) if base.case.method == "PATCH" else [*edits, it]
        for it in far_off
        if not pairs or base.case.method == "PATCH"
    ]
    if base.case.method == "PATCH" and known.is_own(base.step.target):
        stored = known.graph[str(base.step.target)]
        tries += [
            base.alone([it]) for pair in pairs for it in _past_the_other(stored, *sorted(pair, key=lambda it: it[1]))
        ]
    yield Draft("ranges", "dates or limits that are out of order are refused", _refused(known, base, tries))


def _past_the_other(stored: BoundStep, lower: Edit, upper: Edit) -> Iterator[Edit]:
    """One limit alone, since a server may compare only what a request has."""
    least, most = stored.get(lower[0]), stored.get(upper[0])
    if type(least) in (int, float) and type(most) in (int, float):
        yield from ((lower[0], most + 1), (upper[0], least - 1))


def _may_be_a_range(one: Edit, other: Edit) -> bool:
    if _is_date(one[1]) and _is_date(other[1]):
        return len(one[1]) == len(other[1])
    lower, upper = sorted((_bound_of(place) for place, _ in (one, other)), key=str)
    are_numbers = all(type(value) in (int, float) for _, value in (one, other))
    are_bounds = (lower[0], upper[0]) == ("lower", "upper") and lower[1] == upper[1]
    first, second = (words(str(place[-1])) for place, _ in (one, other))
    are_alike = len(first) > 1 and first[1:] == second[1:]  # as `birth_year` and `death_year` are
    return are_numbers and (are_bounds or are_alike)


def _bound_of(place: Place) -> tuple[str | None, Sequence[str]]:
    criterion = queries.criterion_of([str(place[-1])], ())
    return criterion.bound, criterion.fields[-1]


def _is_date(value: Any) -> bool:
    return isinstance(value, str) and bool(re.match(r"\d{4}-\d\d-\d\d", value))


def _refused(known: Known, base: BaseCase, tries: Sequence[Sequence[Edit]]) -> list[Json]:
    """Each is tried on resources of its own. The case sends them in a row, and reads that nothing has changed."""
    tried = islice(filter(None, (step_of(base, edits, contract=False) for edits in tries)), _MAX_TRIES)
    steps = [refusal for step in tried for refusal in known.prober.refusal([], step)]
    reads = known.views(base.step)[:1] if steps and not base.step.endpoint.creates else []
    return in_a_row([*steps, *reads])
