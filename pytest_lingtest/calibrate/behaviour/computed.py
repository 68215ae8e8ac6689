"""What the server works out, such as a total or a due date, comes out the same from amounts that are not all 1."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

from pytest_lingtest.calibrate.behaviour.amounts import moments_in, number_in, shifted
from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.effects import effects_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action, is_plain_update
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, base_of, checked, rebased, step_of, succeeded
from pytest_lingtest.errors import CaseError
from pytest_lingtest.generate.oracles import BaseCase, Edit, Turn
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.run.checks.equivalence import plain_value

Reply = Mapping[Place, Any]

_MAX_EDITS = 8
_SHIFT = timedelta(days=7)
_MONTHS_DIFFER_BY = timedelta(days=3)


def computed_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    creates = known.may_make_several(base.step)
    if not (base.verdict.may_be_varied and (creates or is_plain_action(base) or is_plain_update(base))):
        return
    own = known.members.edits(base, Turn.CHANGED if is_plain_update(base) else Turn.FIRST)
    linked = known.with_optional_keys(base)  # such as a coupon
    base = linked if linked is base or _reply(known, step_of(linked, own, contract=False)) is not None else base
    above = [(name, edit) for name in known.graph.ancestors(base.step) for edit in _inputs_of(known, name)]
    if not above and not _dates_sent(known, base, own):
        return
    if (plain := _reply(known, step_of(base, own, contract=False))) is None:
        return
    dates = _following_our_dates(known, base, own, plain)
    if (
        dates
        and (late := _at_a_months_end(base, own))
        and (other_reply := _reply(known, step_of(base, late, contract=False)))
    ):
        own, plain = late, other_reply
    taken = _telling(known, base, own, above) if any(map(number_in, plain.values())) else []
    other = _rebased(known, base, taken)
    step = step_of(other, own, contract=False)
    if step is None or (reply := _reply(known, step) if taken else plain) is None:
        return
    sent = {number_in(value) for _, (_, value) in taken if not creates}  # a new thing may have to copy them
    numbers = [at for at, it in reply.items() if it != plain.get(at) and number_in(it) not in (None, *sent)]
    numbers = [at for at in numbers if known.prober.constants.allows(str(at[-1]), reply[at])]
    assertions = [{"jsonpath": json_path(place), "equals": reply[place]} for place in numbers]
    assertions += [{"jsonpath": json_path(place), "equivalent": reply[place]} for place in dates if reply.get(place)]
    reads = _added_to_others(known, base, own, step, other) if taken and not is_plain_update(base) else []
    maker = base.step if base.step.endpoint.creates else known.graph.get(base.step.target) or base.step
    works_it_out_again = is_plain_update(base) or any(not name for name, _ in _dates_sent(known, base, own))
    keys = [maker.operation.key, *[base.operation.key] * works_it_out_again]
    if (fields := {(key, place) for key in keys for place in (*numbers, *dates)} - known.computed) or reads:
        known.computed |= fields
        yield Draft("computed", "what it works out comes out the same", [checked(step, assertions), *reads], times=2)


def _at_a_months_end(base: BaseCase, own: Sequence[Edit]) -> list[Edit]:
    """All dates of the request moved alike, the first to 31 January, from which a month is hard to count."""
    request = base.edited(own)
    if not (moments := moments_in(it for it in request.leaves() if it[0][0] == "body")):
        return []
    first = min(moments.values())
    by = first.replace(month=1, day=31) - first
    return list((dict(own) | {at: shifted(request.get(at), by) for at in moments}).items())


def _inputs_of(known: Known, name: str) -> list[Edit]:
    """The amounts, flags and choices of a resource, such as a price, a surcharge or the type of a discount."""
    if not known.is_own(name):
        return []
    edits = known.members.edits(base := base_of(known.graph[name], known.graph), Turn.FIRST)
    return [it for it in edits if _is_plain(it) or "enum" in base.request_schema(it[0])]


def _is_plain(edit: Edit) -> bool:
    return isinstance(edit[1], bool) or number_in(edit[1]) is not None


def _telling(
    known: Known, base: BaseCase, own: Sequence[Edit], edits: Sequence[tuple[str, Edit]]
) -> list[tuple[str, Edit]]:
    """The choices too, if they alter a figure."""
    taken = _taken(known, base, own, [it for it in edits if _is_plain(it[1])][-_MAX_EDITS:])
    taken = _with_fewest_zeroes(known, base, own, taken)
    choices = [it for it in edits if not _is_plain(it[1])][-_MAX_EDITS:]
    if not choices:
        return taken
    usual, other = (_reply(known, _step(known, base, own, some)) or {} for some in (taken, [*taken, *choices]))
    figures = (at for at, it in other.items() if number_in(it) and known.prober.constants.allows(str(at[-1]), it))
    return [*taken, *choices] if any(other[at] != usual.get(at) for at in figures) else taken


def _with_fewest_zeroes(
    known: Known, base: BaseCase, own: Sequence[Edit], edits: list[tuple[str, Edit]]
) -> list[tuple[str, Edit]]:
    """One input may cancel another, as free shipping from a small amount does the shipping fee."""

    def zeroes(some: Sequence[tuple[str, Edit]]) -> set[Place] | None:
        reply = _reply(known, _step(known, base, own, some))
        return None if reply is None else {at for at, it in reply.items() if number_in(it) == 0}

    usual = zeroes(edits) if len(edits) > 1 else None
    for fewer in ([it for it in edits if it is not edit] for edit in edits) if usual else ():
        if usual and (found := zeroes(fewer)) is not None and found < usual:
            return fewer
    return edits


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
    return step_of(_rebased(known, base, edits), own, contract=False)


def _rebased(known: Known, base: BaseCase, edits: Sequence[tuple[str, Edit]]) -> BaseCase:
    return rebased(base, known.prober.with_other_values(base.step, edits, f"for_{base.case.id}"))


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
    """Dates that move as all those do that the case sends, and so do not rest on the day."""
    sent, shown = _dates_sent(known, base, own), moments_in(reply.items())
    shown = {place: it for place, it in shown.items() if it not in (plain_value(text) for _, (_, text) in sent)}
    if not sent or not shown:
        return []
    moved = [(name, (place, shifted(text, _SHIFT))) for name, (place, text) in sent]
    step = known.prober.with_other_values(base.step, [it for it in moved if it[0]], "a_week_later")
    edits = [*own, *(edit for name, edit in moved if not name)]
    later = moments_in((_reply(known, step_of(rebased(base, step), edits, contract=False)) or {}).items())
    return [place for place, it in shown.items() if abs(later.get(place, it) - it - _SHIFT) <= _MONTHS_DIFFER_BY]


def _dates_sent(known: Known, base: BaseCase, own: Sequence[Edit]) -> list[tuple[str, Edit]]:
    """Each with its resource, or with no name if it is in the request itself."""
    requests = {name: known.graph[name].request for name in known.graph.ancestors(base.step)} | {"": base.edited(own)}
    return [
        (name, (at, it.get(at))) for name, it in requests.items() for at in moments_in(it.leaves()) if at[0] == "body"
    ]


def _added_to_others(known: Known, base: BaseCase, own: Sequence[Edit], step: Json, other: BaseCase) -> list[Json]:
    """The reads of what a write adds to: from the usual zero, adding and setting would come to the same."""
    plain = step_of(base, own, contract=False)
    changes = []
    for some, write in ((base, plain), (other, step)):
        with known.prober.probe() as probe:
            views = [it for it in known.views(some.step) if it not in known.summaries(some.step)]
            changes.append(effects_of(known, probe, some, write, views)[0][1:] if write else [])
    sent = {number_in(value) for _, value in base.edited(own).leaves()} - {None}
    alike = {
        (read["operation"], it["jsonpath"])
        for read in changes[0]
        for it in read.get("assertions", ())
        if number_in(it.get("equals")) in sent
    }
    return [
        read
        for read in changes[1]
        if any(
            (read["operation"], it["jsonpath"]) in alike and number_in(it.get("equals")) not in sent
            for it in read.get("assertions", ())
        )
    ]
