"""A body with a list of lines gets a second, since with one a sum is the same as the first or the last."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from pytest_lingtest.calibrate.behaviour.changes import figures
from pytest_lingtest.calibrate.behaviour.effects import effects_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_deletion, is_plain_action
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, base_of, checked, rebased, step_of
from pytest_lingtest.cases.placeholders import rename
from pytest_lingtest.generate.binding import BoundStep, owner_of
from pytest_lingtest.generate.oracles import BaseCase, Edit
from pytest_lingtest.run.resources import ResourceError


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
    for slot in base_of(step, known.graph).all_slots.values():
        if slot.place[0] == "body" and isinstance(slot.value, list) and len(slot.value) == 1:
            line = slot.value[0] if isinstance(slot.value[0], dict) else {}
            for name in (it for it in map(owner_of, line.values()) if it and known.is_own(it)):
                second = {key: it - 1 if type(it) is int and it > 1 else it for key, it in line.items()}
                yield slot.place, [line, rename(second, name, known.prober.other_instance(name))]
