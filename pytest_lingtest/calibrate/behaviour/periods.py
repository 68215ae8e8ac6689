"""Two periods that may not overlap, as bookings of one room, stay apart by as much as they had to."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from more_itertools import unique_everseen

from pytest_lingtest.calibrate.behaviour.amounts import moments_in, shifted
from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action
from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Json, Probe
from pytest_lingtest.calibrate.behaviour.steps import Draft, in_a_row, later, rebased, step_of
from pytest_lingtest.generate.binding import FAR_DATE, holds_unique
from pytest_lingtest.generate.oracles import BaseCase, Edit, Turn
from pytest_lingtest.model import traits, words
from pytest_lingtest.request.data import Place
from pytest_lingtest.run.resources import ResourceError
from pytest_lingtest.text.record import ABSENT

_DAY = timedelta(days=1)
_MINUTES = {"minute": 1, "min": 1, "hour": 60, "day": 24 * 60, "night": 24 * 60}
_LONGEST = 1000
_DATE = len("2030-01-15")


def overlap_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    if not base.verdict.may_be_varied or (found := _first_and_second(known, base)) is None:
        return
    name, base = found
    steps = list[Json]()
    with suppress(ResourceError), known.prober.probe() as probe:
        probe.make(name, *base.step.needs)
        for step in _beside(known, probe, base, name):
            status = probe.send(later(step)).response.status
            if not steps and status not in CONFLICTS:
                return
            steps.append(step | ({"expected_status": status} if status in CONFLICTS else {}))
    first = [step | {"needs": [name, *base.step.needs]} for step in steps[:1]]
    for action in known.actions_on(name) if steps else ():  # a cancellation frees the period
        if known.prober.status([action, again := later(steps[0], expected_status=ABSENT)]) < 300:
            yield Draft("frees", "a period is free again after an action on its holder", [action, again])
            break
    yield Draft("overlap", "a period that overlaps is refused, and the next is not", in_a_row([*first, *steps[1:]]))


def _first_and_second(known: Known, base: BaseCase) -> tuple[str, BaseCase] | None:
    """The resource that holds a period, and the request that asks for another one in the same calendar."""
    name, has_times = known.graph.name_of(base.step), bool(moments_in(_texts(base).items()))
    if is_plain_action(base) and has_times and known.is_own(target := str(base.step.target)):
        # As `schedule` gives a talk its period. The others are given to a second talk.
        name = known.stage_of(base)
        return name, rebased(base, known.graph.swapped(base.step, target, known.members.other_instance(target)))
    has_a_calendar = _drawn_day(base) or (has_times and any(map(known.is_own, base.step.parents)))
    return (name, base) if name and base.step.endpoint.creates and has_a_calendar else None


def _texts(base: BaseCase) -> dict[Place, str]:
    return {at: it for at, it in base.request.leaves() if at[0] == "body" and isinstance(it, str)}


def _drawn_day(base: BaseCase) -> str | None:
    return next((key for key, it in base.step.let.items() if it == FAR_DATE), None)


def _beside(known: Known, probe: Probe, base: BaseCase, name: str) -> Iterator[Json]:
    """In a calendar that all cases share, the first period is on a day that is drawn, and the others stay on it."""
    drawn, sent = _drawn_day(base), _texts(base)
    placeholder = f"${{{name}.{drawn}}}" if drawn else ""
    day = probe.value(placeholder)
    sent = {at: it.replace(f"${{this.{drawn}}}", day) for at, it in sent.items()} if drawn else sent
    for edits in _other_periods(base, sent, probe.reply_of(name)):
        names = [it for it in known.members.edits(base, Turn.SECOND) if holds_unique(it[1])]
        on_the_day = [(at, placeholder + it.removeprefix(day)) for at, it in edits if it.startswith(day)]
        if len(on_the_day) == len(edits) and (step := step_of(base, [*names, *on_the_day], contract=False)):
            yield step


def _other_periods(base: BaseCase, sent: Mapping[Place, str], reply: Any) -> Iterable[list[Edit]]:
    """Three that overlap the first, one that begins at its end, and one that ends at its start."""
    moments = moments_in(sent.items())
    if not moments or (length := _length(base, moments, reply)) is None:
        return []
    opening = min(moments, key=lambda place: (moments[place], traits.is_an_end(str(place[-1]))))
    are_days = any(len(sent[place]) == _DATE for place in moments)
    shifts = [*[length, -length] * bool(length), length + _DAY] if are_days else [length, -length]
    inside = length // 2 // _DAY * _DAY if are_days else length / 2
    moves = [(it, it) for it in (inside, *[-inside] * bool(inside), *shifts)]
    moves.insert(1, (-(inside or _DAY), inside or _DAY))
    tries = ([(at, shifted(sent[at], early if at == opening else late)) for at in moments] for early, late in moves)
    return unique_everseen(tries, tuple)


def _length(base: BaseCase, moments: Mapping[Place, datetime], reply: Any) -> timedelta | None:
    """To the end that is sent, or that the reply shows, or by a duration."""
    start, shown = min(moments.values()), moments_in(fields_of(reply))
    ends = [it for place, it in moments.items() if it > start or traits.is_an_end(str(place[-1]))]
    ends = ends or [it for place, it in shown.items() if traits.is_an_end(str(place[-1])) and it > start]
    return min([it - start for it in ends] or _durations(base), default=None)


def _durations(base: BaseCase) -> Iterator[timedelta]:
    """Of a booking that has no end, but a field such as `duration_minutes` or `nights`."""
    for slot in (it for it in base.all_slots.values() if it.is_top_level and it.place[0] == "body"):
        number = slot.value if slot.is_sent else slot.schema.get("default")
        if type(number) is int and 0 < number <= _LONGEST:
            yield from (timedelta(minutes=number * _MINUTES[it]) for it in words(slot.name) if it in _MINUTES)
