"""A report for a period adds up what falls in it. A day drawn at random, far ahead, has only what a case puts there."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from pytest_lingtest.calibrate.behaviour.amounts import number_in
from pytest_lingtest.calibrate.behaviour.changes import figures
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.reports import is_a_report, period_bounds
from pytest_lingtest.calibrate.behaviour.steps import Draft, base_of, checked, in_a_row, step_of
from pytest_lingtest.generate.binding import Output, judge_step
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import traits
from pytest_lingtest.run.resources import ResourceError

_DAY = "day"
_DRAWN = "${date:7}"  # a millennium in which no other case leaves anything
_EMPTY_DAYS = ("2999-01-15", "8000-01-15")  # before and after every day that is drawn
_DATES = {"date": "", "date-time": "T12:00:00Z"}
_MAX_STAGES = 8


def period_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    names = [it.name for it in period_bounds(base)] if is_a_report(known, base) else []
    if not (any(map(traits.is_a_start, names)) and any(map(traits.is_an_end, names))):
        return
    tries = (_on_one_day(known, base, name) for name in filter(known.is_own, known.graph.stored))
    steps = next(filter(None, tries), [])
    yield Draft("period", "it adds up what falls in a period, and nothing else", in_a_row(steps), times=2)
    if len(steps) > 1 and (other := known.prober.target.settings.other_identity):
        theirs = steps[0] | {"auth": other, "assertions": steps[1]["assertions"]}
        yield Draft("other_user", "another user's report leaves it out", [theirs])


def _on_one_day(known: Known, base: BaseCase, name: str) -> list[Json]:
    """With two things of that day, at the first stage of their workflow at which the report counts them."""
    graph = known.graph
    if (first := _dated(known, name, _DRAWN, Turn.FIRST)) is None:
        return []
    day = graph.placeholder(first, Output(_DAY, let=_DRAWN))
    things = [first, *filter(None, [_dated(known, name, day, Turn.SECOND)])]
    for stage in [name, *known.dependents(name), *known.stages(name)[::-1]][:_MAX_STAGES]:
        needs = [graph.swapped(base.step.needing(stage), name, it).needs[-1] for it in things]
        if steps := _steps(known, base, day, needs[:1]):
            return _steps(known, base, day, needs) or steps
    return []


def _steps(known: Known, base: BaseCase, day: str, needs: Sequence[str]) -> list[Json]:
    """Only figures that are zero on the empty days, since others may be of the whole account."""
    edits = ([(bound.place, it) for bound in period_bounds(base)] for it in (day, *_EMPTY_DAYS))
    reads = [step | {"needs": [*needs]} for it in edits if (step := step_of(base, it))]
    with suppress(ResourceError), known.prober.probe() as probe:
        found, *empty = (figures(known, probe.send(read).response) for read in reads)
        own = _above_zero(found).difference(*map(_above_zero, empty))
        rows: list[Json] = [it | {"same_items": []} for it in found if "same_items" in it]
        shown = ([it for it in some if it["jsonpath"] in own] for some in (found, *([*it, *rows] for it in empty)))
        return [checked(read, some) for read, some in zip(reads, shown, strict=True) if some]
    return []


def _above_zero(found: Sequence[Json]) -> set[str]:
    return {it["jsonpath"] for it in found if any(map(number_in, it.get("same_items", [it.get("equals")])))}


def _dated(known: Known, name: str, day: str, turn: Turn) -> str | None:
    """A resource like this one, with other values, and with all its dates on one day."""
    step = known.graph[name]
    base = base_of(step, known.graph)
    dates = [it for it in base.slots if it.is_top_level and it.place[0] == "body" and it.schema.get("format") in _DATES]
    if not dates or not known.may_make_several(step):
        return None
    request = base.edited(known.members.edits(base, turn))
    for slot in dates:
        time = re.search(r"T\d\d:.*", str(request.get(slot.place)))
        request = request.put(slot.place, f"${{this.{_DAY}}}" + (time[0] if time else _DATES[slot.schema["format"]]))
    dated = replace(step, request=request, let={**step.let, _DAY: day})
    defined = known.prober.define(f"{name}_{'on_a_day' if turn is Turn.FIRST else 'on_the_same_day'}", dated)
    return defined if judge_step(dated, known.graph).may_be_varied and known.members.can_be_made([defined]) else None
