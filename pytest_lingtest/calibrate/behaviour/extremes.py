"""Values at their limits, and empty ones. One write sends many, in the place of a `boundary` case for each."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from pytest_lingtest.calibrate.behaviour.accepted import accepted
from pytest_lingtest.calibrate.behaviour.amounts import is_a_decimal
from pytest_lingtest.calibrate.behaviour.echoes import sent_fields
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_update
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.read_back import read_back, reader_of
from pytest_lingtest.calibrate.behaviour.steps import Draft, in_a_row, is_deleted_afterwards, step_of, undoing
from pytest_lingtest.generate.oracles import BaseCase, Edit, Turn, boundary_limits

EMPTY: dict[type, Any] = {str: "", int: 0, float: 0, list: []}
NULL: dict[type, Any] = dict.fromkeys(EMPTY)

_LONGEST_TEXT = 300  # a case shows it three times


def extreme_drafts(known: Known, closed: Container[str], base: BaseCase) -> Iterator[Draft]:
    """A limit that the server refuses keeps a case of its own. One whose case is `closed` or marked is not sent."""
    if not base.verdict.may_be_varied:
        return
    marked = {base.case.id_of(it) for it in base.case.variants if it.skip or it.xfail}
    limits = [it for name, it in boundary_limits(base).items() if name not in closed and name not in marked]
    upper, lower = ([(it.slot.place, it.inside) for it in limits if it.is_upper is side] for side in (True, False))
    creates = base.step.endpoint.creates
    zeroes = _zeroes(known, base) if creates else []
    is_read_back = zeroes or (creates and any(isinstance(value, str) for _, value in upper))
    if len(limits) < (2 if base.step.may_write else 3) and not is_read_back:
        return
    largest, smallest = _stored(known, base, upper), _stored(known, base, lower, zeroes)
    if smallest and is_plain_update(base):  # a share of an amount of 0 is a division by zero
        own = (it for it in known.summaries(base.step) if f"${{{base.step.target}." in it["path"])
        smallest += islice(own, any(value == 0 for _, value in lower))
    if both := _in_one_case(known, largest, smallest, creates=creates):
        yield Draft("limits", "values at their limits are taken, and kept", both)
    else:  # the server takes only one such write for its parents, or of its name
        yield Draft("limits", "the largest values are taken, and kept", largest)
        yield Draft("lower_limits", "the smallest values are taken, and kept", smallest)


def _in_one_case(known: Known, largest: Sequence[Json], smallest: Sequence[Json], *, creates: bool) -> list[Json]:
    """If the server takes only one such thing at a time, the first is deleted in between. Empty if neither works."""
    if not (largest and smallest):
        return in_a_row([*largest, *smallest])
    ways = [[*largest, *smallest]]
    if creates and is_deleted_afterwards(largest[0]):
        ways.append([*largest, undoing(largest[0]), *smallest])
    return next((it for it in map(in_a_row, ways) if len(known.prober.confirmed(it)) == len(it)), [])


def _stored(known: Known, base: BaseCase, limits: Sequence[Edit], given: Sequence[Edit] = ()) -> list[Json]:
    edits = list((dict(given) | dict(accepted(known.prober, base, limits, given))).items())
    read, capture = reader_of(known, base)
    write = step_of(base, edits, capture=capture, expected_status=base.case.expected_status) if edits else None
    if write is None or not (base.step.endpoint.creates or is_plain_update(base)):
        return [write] if write else []
    changed = {place[1:] for place, _ in edits if place[0] == "body"}
    fields = sent_fields(base.edited(edits).get(("body",)))
    sent = {at: it for at, it in fields.items() if at in changed and len(str(it)) <= _LONGEST_TEXT}
    return read_back(known, base, [(write, sent)], read if sent else None) or [write]


def _zeroes(known: Known, base: BaseCase) -> list[Edit]:
    """Where a default could take their place."""
    edits = known.members.edits(base, Turn.FIRST)
    amounts = [it for it in edits if type(it[1]) in (int, float) or is_a_decimal(it[1])]
    return emptied(known, base, [it for it in amounts if base.request_schema(it[0]).get("default") != 0], EMPTY)


def emptied(known: Known, base: BaseCase, edits: Sequence[Edit], by_type: Mapping[type, Any]) -> list[Edit]:
    """Null, zero and the empty text, which code that asks "if value" passes over."""
    keys = {at for at, it in edits if base.refers(it) or base.variation.may_select(at)}
    may_clear_keys = by_type is NULL and base.verdict.is_confined  # the path names the target
    optional = [it for it in edits if may_clear_keys or it[0] not in keys]
    empty = [
        (at, "0" if by_type is EMPTY and is_a_decimal(it) else by_type[type(it)])
        for at, it in optional
        if type(it) in by_type
    ]
    plain = [edit for edit in empty if edit[1] in (None, "0") or _is_plain(base.request_schema(edit[0]))]
    valid = [edit for edit in plain if not base.breaks_the_spec([edit])]
    taken = accepted(known.prober, base, valid, given=edits)
    return list((dict(edits) | dict(taken)).items()) if taken else []


def _is_plain(schema: Mapping[str, Any]) -> bool:
    return not schema.keys() & {"format", "pattern", "enum"} or schema.get("type") != "string"
