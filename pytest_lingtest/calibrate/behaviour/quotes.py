"""A read that works something out from its inputs, as a quote or a scaled recipe does, gives the same figures."""

from collections.abc import Iterator
from datetime import date

from pytest_lingtest.calibrate.behaviour.amounts import day_in
from pytest_lingtest.calibrate.behaviour.changes import figures
from pytest_lingtest.calibrate.behaviour.inputs import Inputs
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, in_a_row, rebased, step_of
from pytest_lingtest.generate.oracles import BaseCase, Edit
from pytest_lingtest.model import Effect, traits
from pytest_lingtest.model.queries import Purpose

_AMOUNTS = (3, 7, 10)
_DAYS = (2, 6, 7)  # a week, whether or not the last day counts
_MAX_INPUTS = 3


def quote_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """With a part of each kind, where its thing has parts."""
    target = str(base.step.target)
    if base.step.endpoint.effect != Effect.READS or not known.is_own(target) or not known.sums_up(base.step):
        return
    if not (tries := list(_inputs(base))):
        return
    parts = [name for name in known.dependents(target) if known.graph[name].target == target][:1]
    base, steps, seen = rebased(base, base.step.needing(*parts)) if parts else base, list[Json](), list[list[Json]]()
    with known.prober.probe() as probe:
        for step in filter(None, (step_of(base, edits) for edits in ([], *([it] for it in tries)))):
            numbers = figures(known, probe.send(step).response)
            steps += [checked(step, numbers)] * bool(seen and numbers and numbers not in seen)
            seen.append(numbers)
    yield Draft("computed", "what it works out comes out the same", in_a_row(steps), times=2)


def _inputs(base: BaseCase) -> Iterator[Edit]:
    inputs = Inputs(base)
    # A period without a start may begin today.
    starts = [day for it in inputs.all if traits.is_a_start(it.name) and (day := day_in(it.value))]
    for slot in [it for it in inputs.of(Purpose.FILTER) if it.is_constant and not it.is_choice][:_MAX_INPUTS]:
        if slot.type in ("integer", "number") and not base.graph.model.wanted(slot).is_id:
            yield from ((slot.place, it) for it in _AMOUNTS if inputs.takes(slot, it))
        elif traits.is_an_end(slot.name) and day_in(slot.value):
            ends = (start + days for start in starts[:1] for days in _DAYS)
            yield from ((slot.place, str(date.fromordinal(it))) for it in ends if it <= date.max.toordinal())
