"""Two periods that may not overlap, as bookings of one room, stay apart by as much as they had to."""

from collections.abc import Iterator
from datetime import timedelta

from pytest_lingtest.calibrate.behaviour.amounts import moments_in, shifted
from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, in_a_row, later, step_of
from pytest_lingtest.generate.binding import holds_unique
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import traits
from pytest_lingtest.text.record import ABSENT

_DAY = timedelta(days=1)
_DATE = len("2030-01-15")


def overlap_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """Beside a first period: three that overlap it, one that begins at its end, one that ends at its start."""
    name, sent = known.graph.name_of(base.step), {at: it for at, it in base.request.leaves() if at[0] == "body"}
    moments = moments_in(sent.items())
    if not name or not moments or not base.step.endpoint.creates or not base.verdict.may_be_varied:
        return
    if not any(map(known.is_own, base.step.parents)):
        return
    with known.prober.probe() as probe:
        start, shown = min(moments.values()), moments_in(fields_of(probe.reply_of(name)))
        opening = min(moments, key=lambda place: (moments[place], traits.is_an_end(str(place[-1]))))
        ends = [it for place, it in moments.items() if it > start or traits.is_an_end(str(place[-1]))]
        ends = ends or [it for place, it in shown.items() if traits.is_an_end(str(place[-1])) and it > start]
        if not ends:
            return
        length, steps = min(ends) - start, list[Json]()
        are_days = any(len(sent[place]) == _DATE for place in moments)
        shifts = [*[length, -length] * bool(length), length + _DAY] if are_days else [length, -length]
        inside = length // 2 // _DAY * _DAY if are_days else length / 2
        texts = [it for it in known.members.edits(base, Turn.SECOND) if holds_unique(it[1])]
        moves = [(it, it) for it in (inside, *[-inside] * bool(inside), *shifts)]
        moves.insert(1, (-(inside or _DAY), inside or _DAY))
        for early, late in moves:
            edits = [(at, shifted(sent[at], early if at == opening else late)) for at in moments]
            if step := step_of(base, [*texts, *edits], contract=False):
                status = probe.send(later(step)).response.status
                if not steps and status not in CONFLICTS:
                    return
                steps.append(step | ({"expected_status": status} if status in CONFLICTS else {}))
    first = [step | {"needs": [name]} for step in steps[:1]]
    for action in known.actions_on(name) if steps else ():  # a cancellation frees the period
        if known.prober.status([action, again := later(steps[0], expected_status=ABSENT)]) < 300:
            yield Draft("frees", "a period is free again after an action on its holder", [action, again])
            break
    yield Draft("overlap", "a period that overlaps is refused, and the next is not", in_a_row([*first, *steps[1:]]))
