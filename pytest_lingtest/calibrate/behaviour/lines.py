"""A body with a list of lines gets a second, since with one a sum is the same as the first or the last."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from pytest_lingtest.calibrate.behaviour.amounts import amounts_of
from pytest_lingtest.calibrate.behaviour.changes import changes, figures
from pytest_lingtest.calibrate.behaviour.effects import effects_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_deletion, is_plain_action
from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, base_of, checked, in_a_row, rebased, step_of, succeeded
from pytest_lingtest.cases.placeholders import rename
from pytest_lingtest.generate.binding import BoundStep, owner_of
from pytest_lingtest.generate.oracles import BaseCase, Edit, unknown_key
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.run.resources import ResourceError
from pytest_lingtest.text.record import ABSENT

_MAX_READS = 2
_TOO_MANY = 100_000


def line_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """What a creation adds up, and what a write does to the things that the lines name."""
    is_a_write = known.may_make_several(base.step) or is_plain_action(base) or is_deletion(base)
    if not (is_a_write and base.verdict.may_be_varied) or (longer := _with_two_lines(known, base)) is None:
        return
    if (write := step_of(longer, contract=False)) is None:
        return
    added = [it for it in known.graph.ancestors(longer.step) if it not in known.graph.ancestors(base.step)]
    views = [read for name in added if name != longer.step.target for read in known.item_reads(name)[:1]]
    with known.prober.probe() as probe:
        steps, _ = effects_of(known, probe, longer, write, views)
    if steps and base.step.endpoint.creates:
        usual, totals = (_figures_of(known, it) for it in (step_of(base, contract=False), write))
        steps[0] = checked(write, [it for it in totals if it not in usual and "equals" in it])
    is_telling = len(steps) > 1 or any("assertions" in it for it in steps)
    yield Draft("lines", "every line counts", steps * (is_telling and not known.leaves_more(probe)), times=2)


def refused_line_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """What the first line alone would change stays as it was."""
    if not (base.verdict.may_be_varied and (known.may_make_several(base.step) or is_plain_action(base))):
        return
    if not (lists := [*_single_lines(base.step, known)]) or (write := step_of(base, contract=False)) is None:
        return
    if not (reads := _before_a_change(known, base, write)):
        return
    tries = (
        step_of(base, [(slot.place, [line, it])], contract=False)
        for slot, line in lists[:1]
        for it in _doomed(known, base, slot, line)
    )
    steps = [it for step in tries for it in known.prober.refusal([], step, (*CONFLICTS, 404))]
    yield Draft("atomic", "nothing is saved if a later line is refused", in_a_row([*steps, *reads]) * bool(steps))


def _before_a_change(known: Known, base: BaseCase, write: Json) -> list[Json]:
    views = known.views(base.step)
    with known.prober.probe() as probe:
        before = [probe.send(view).response for view in views]
        if not succeeded(probe.send(write, is_first=True)):
            return []
        undone = (
            (view, [*changes(known, probe.send(view).response, old)]) for view, old in zip(views, before, strict=True)
        )
        return [checked(view, assertions) for view, assertions in undone if assertions][:_MAX_READS]


def _doomed(known: Known, base: BaseCase, slot: Slot, line: Json) -> Iterator[Json]:
    """Lines that only the database can refuse: the same again, one with an unknown key, and one that takes too much."""
    yield line
    fields = {name: base.all_slots.get((*slot.place, 0, name)) for name in line}
    keys = [it for it in fields.values() if it and known.is_own(owner_of(it.value))]
    for key in keys[:1]:
        if (unknown := unknown_key(base, key)) is not ABSENT:
            yield line | {key.name: unknown}
        counts = (it for it in fields.values() if it and it.place in amounts_of(base) and it.type == "integer")
        for count in islice(counts, 1):
            owner = str(owner_of(key.value))
            other = rename(line, owner, known.members.other_instance(owner))
            yield other | {count.name: int(min(count.schema.get("maximum", _TOO_MANY), _TOO_MANY))}


def _figures_of(known: Known, write: Json | None) -> list[Json]:
    with known.prober.probe() as probe:
        return figures(known, probe.send(write, is_first=True).response) if write else []


def _with_two_lines(known: Known, base: BaseCase) -> BaseCase | None:
    """The write, with a second line in the thing that it makes or acts on. None if that is refused."""
    target = str(base.step.target)
    is_acted_on = known.is_own(target) and not base.step.endpoint.creates
    for edit in islice(_second_lines(known, known.graph[target] if is_acted_on else base.step), 1):
        if is_acted_on:
            step = known.prober.with_other_values(base.step, [(target, edit)], "with_two_lines")
        else:
            step = replace(base.step, request=base.edited([edit]))
        longer = rebased(base, step)
        with suppress(ResourceError):
            if known.prober.status([step_of(longer, contract=False)]) < 300:
                return longer
    return None


def _second_lines(known: Known, step: BoundStep) -> Iterator[Edit]:
    """Each names another thing than the first line does, and takes one less of it."""
    for slot, line in _single_lines(step, known):
        for name in (it for it in map(owner_of, line.values()) if it and known.is_own(it)):
            second = {key: it - 1 if type(it) is int and it > 1 else it for key, it in line.items()}
            yield slot.place, [line, rename(second, name, known.members.other_instance(name))]


def _single_lines(step: BoundStep, known: Known) -> Iterator[tuple[Slot, Json]]:
    """The lists in a body that have one object, each with that object."""
    for slot in base_of(step, known.graph).all_slots.values():
        has_one = slot.place[0] == "body" and isinstance(slot.value, list) and len(slot.value) == 1
        if has_one and isinstance(slot.value[0], dict):
            yield slot, slot.value[0]
