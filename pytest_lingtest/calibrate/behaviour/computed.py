"""What the server works out, such as a total or a due date, comes out the same from amounts that are not all 1."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_lingtest.calibrate.behaviour.amounts import day_in, number_in
from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action, is_plain_update
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, base_of, checked, rebased, step_of, succeeded
from pytest_lingtest.errors import CaseError
from pytest_lingtest.generate.oracles import BaseCase, Edit, Turn
from pytest_lingtest.request.data import Place, json_path

Reply = Mapping[Place, Any]

_MAX_EDITS = 8


def computed_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    creates = known.may_make_several(base.step)
    if not (base.verdict.may_be_varied and (creates or is_plain_action(base) or is_plain_update(base))):
        return
    own = known.members.edits(base, Turn.FIRST)
    base = known.with_optional_keys(base)  # such as a coupon
    above = [(name, edit) for name in known.graph.ancestors(base.step) for edit in _inputs_of(known, name)]
    if not above and not any(day_in(value) for _, value in own):
        return
    if (plain := _reply(known, step_of(base, own, contract=False))) is None:
        return
    taken = _taken(known, base, own, above[-_MAX_EDITS:]) if any(map(number_in, plain.values())) else []
    step = _step(known, base, own, taken)
    if step is None or (reply := _reply(known, step) if taken else plain) is None:
        return
    sent = {number_in(value) for _, (_, value) in taken if not creates}  # a new thing may have to copy them
    numbers = [at for at, it in reply.items() if it != plain.get(at) and number_in(it) not in (None, *sent)]
    places = [at for at in numbers if known.prober.constants.allows(str(at[-1]), reply[at])]
    places += _following_our_dates(known, base, own, plain)
    assertions = [{"jsonpath": json_path(place), "equals": reply[place]} for place in places if place in reply]
    maker = base.step if base.step.endpoint.creates else known.graph.get(base.step.target) or base.step
    keys = [maker.operation.key, *[base.operation.key] * is_plain_update(base)]  # an update has to work it out again
    if fields := {(key, place) for key in keys for place in places} - known.computed:
        known.computed |= fields
        yield Draft("computed", "what it works out comes out the same", [checked(step, assertions)], times=2)


def _inputs_of(known: Known, name: str) -> list[Edit]:
    """The amounts and flags of a resource, such as a price, a discount or a surcharge."""
    edits = known.members.edits(base_of(known.graph[name], known.graph), Turn.FIRST) if known.is_own(name) else []
    return [edit for edit in edits if isinstance(edit[1], bool) or number_in(edit[1]) is not None]


def _taken(
    known: Known, base: BaseCase, own: Sequence[Edit], edits: Sequence[tuple[str, Edit]]
) -> list[tuple[str, Edit]]:
    """All at once, or else one by one."""
    if not edits or _reply(known, _step(known, base, own, edits)) is not None:
        return list(edits)
    taken: list[tuple[str, Edit]] = []
    for edit in edits:
        taken += [edit] * (_reply(known, _step(known, base, own, [*taken, edit])) is not None)
    return taken


def _step(known: Known, base: BaseCase, own: Sequence[Edit], edits: Sequence[tuple[str, Edit]]) -> Json | None:
    step = known.prober.with_other_values(base.step, edits, f"for_{base.case.id}")
    return step_of(rebased(base, step), own, contract=False)


def _reply(known: Known, step: Json | None) -> Reply | None:
    if step is None:
        return None
    with known.prober.probe() as probe:
        try:
            outcome = probe.send(step, is_first=True)
        except CaseError:
            return None
    fields = ((place, it) for place, it in fields_of(outcome.response.json) if int not in map(type, place))
    return dict(fields) if succeeded(outcome) else None


def _following_our_dates(known: Known, base: BaseCase, own: Sequence[Edit], reply: Reply) -> list[Place]:
    """Dates that move as one that is sent does, and so do not rest on the day."""
    sent = {place: day for place, value in own if (day := day_in(value))}
    shown = {place: day for place, it in reply.items() if (day := day_in(it)) and day not in sent.values()}
    moved = [it for it in known.members.edits(base, Turn.SECOND) if it[0] in sent] if shown and sent else []
    later = (_reply(known, step_of(base, [*own, *moved], contract=False)) if moved else None) or {}
    shifts = {(day_in(value) or 0) - sent[place] for place, value in moved} - {0}
    return [place for place, day in shown.items() if (day_in(later.get(place)) or day) - day in shifts]
