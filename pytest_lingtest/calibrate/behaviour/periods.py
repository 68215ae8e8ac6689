"""Two periods that may not overlap, as bookings of one room, stay apart by as much as they had to."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from more_itertools import unique_everseen

from pytest_lingtest.calibrate.behaviour.amounts import moments_in, shifted
from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action
from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, in_a_row, later, rebased, step_of
from pytest_lingtest.generate.binding import FAR_DATE, holds_unique
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import traits, words
from pytest_lingtest.run.resources import ResourceError
from pytest_lingtest.text.record import ABSENT

_DAY = timedelta(days=1)
_MINUTES = {"minute": 1, "min": 1, "hour": 60, "day": 24 * 60, "night": 24 * 60}
_LONGEST = 1000
_DATE = len("2030-01-15")


def overlap_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """Beside a first period: three that overlap it, one that begins at its end, one that ends at its start."""
    name, drawn = known.graph.name_of(base.step), [key for key, it in base.step.let.items() if it == FAR_DATE]
    sent = {at: it for at, it in base.request.leaves() if at[0] == "body" and isinstance(it, str)}
    if not base.verdict.may_be_varied:
        return
    if is_plain_action(base) and moments_in(sent.items()) and known.is_own(target := str(base.step.target)):
        name = known.stage_of(base)  # as `schedule` gives a talk its period. The others are given to a second talk
        base = rebased(base, known.graph.swapped(base.step, target, known.prober.other_instance(target)))
    elif not name or not base.step.endpoint.creates:
        return
    if not drawn and not (moments_in(sent.items()) and any(map(known.is_own, base.step.parents))):
        return
    steps = list[Json]()
    with suppress(ResourceError), known.prober.probe() as probe:
        probe.make(name, *base.step.needs)
        # In a calendar that all cases share, the first period is on a day that is drawn, and the others stay on it.
        placeholder = f"${{{name}.{drawn[0]}}}" if drawn else ""
        day = probe.value(placeholder)
        sent = {at: it.replace(f"${{this.{drawn[0]}}}", day) for at, it in sent.items()} if drawn else sent
        if not (moments := moments_in(sent.items())):
            return
        start, shown = min(moments.values()), moments_in(fields_of(probe.reply_of(name)))
        opening = min(moments, key=lambda place: (moments[place], traits.is_an_end(str(place[-1]))))
        ends = [it for place, it in moments.items() if it > start or traits.is_an_end(str(place[-1]))]
        ends = ends or [it for place, it in shown.items() if traits.is_an_end(str(place[-1])) and it > start]
        ends = ends or [start + it for it in _durations(base)]
        if not ends:
            return
        length = min(ends) - start
        are_days = any(len(sent[place]) == _DATE for place in moments)
        shifts = [*[length, -length] * bool(length), length + _DAY] if are_days else [length, -length]
        inside = length // 2 // _DAY * _DAY if are_days else length / 2
        texts = [it for it in known.members.edits(base, Turn.SECOND) if holds_unique(it[1])]
        moves = [(it, it) for it in (inside, *[-inside] * bool(inside), *shifts)]
        moves.insert(1, (-(inside or _DAY), inside or _DAY))
        tries = ([(at, shifted(sent[at], early if at == opening else late)) for at in moments] for early, late in moves)
        for edits in unique_everseen(tries, tuple):
            on_the_day = [(at, placeholder + it.removeprefix(day)) for at, it in edits if it.startswith(day)]
            if len(on_the_day) == len(edits) and (step := step_of(base, [*texts, *on_the_day], contract=False)):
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


def _durations(base: BaseCase) -> Iterator[timedelta]:
    """Of a booking that has no end, but a field such as `duration_minutes` or `nights`."""
    for slot in (it for it in base.all_slots.values() if it.is_top_level and it.place[0] == "body"):
        number = slot.value if slot.is_sent else slot.schema.get("default")
        if type(number) is int and 0 < number <= _LONGEST:
            yield from (timedelta(minutes=number * _MINUTES[it]) for it in words(slot.name) if it in _MINUTES)
