"""What a server refuses although no case from the spec can demand it: a blank name, a negative price, 30 February."""

from collections.abc import Iterator
from typing import Any

from pytest_lingtest.calibrate.behaviour.amounts import amounts_of, spelt
from pytest_lingtest.calibrate.behaviour.inputs import Inputs
from pytest_lingtest.calibrate.behaviour.keys import foreign_keys
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, in_a_row, step_of
from pytest_lingtest.errors import CaseError
from pytest_lingtest.generate.binding import UNIQUE
from pytest_lingtest.generate.oracles import BaseCase, Edit, unknown_key
from pytest_lingtest.model import Effect, traits
from pytest_lingtest.model.queries import Purpose
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.text.record import ABSENT

_INVALID = (400, 422)
_MAX_TRIES = 10
_MALFORMED = "no-such-id"
# A server need not enforce a format.
_NOT_OF_THE_FORMAT = {
    "date": "2030-02-30",
    "date-time": "2030-02-30T12:00:00Z",
    "email": f"test{UNIQUE}.example.com",
    "uri": f"no url {UNIQUE}",
}


def unstated_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    if not base.step.may_write:
        tries = (step_of(base, [(it.place, _MALFORMED)], contract=False) for it in _keys_with_a_form(base))
        refused = [it for step in tries for it in known.prober.refusal([], step, (*_INVALID, 404))]
        yield Draft("unstated", "an id or a cursor of the wrong form is refused", in_a_row(refused))
    is_undone = known.may_make_several(base.step) or base.case.cleanup is not None or not base.step.endpoint.creates
    if base.step.endpoint.effect == Effect.READS or not (base.verdict.may_be_varied and base.sends_json and is_undone):
        return
    steps: list[Json] = []
    for edit in list(_doubtful(base))[:_MAX_TRIES]:
        try:
            steps += known.prober.refusal([], step_of(base, [edit], contract=False), _INVALID)
        except CaseError:  # it was taken, and could not be proven or removed
            break
    for edit in _unknown_optional_keys(known, base) if base.step.endpoint.creates else ():
        steps += known.prober.refusal([], step_of(base, [edit], contract=False), (*_INVALID, 404, 409))
    yield Draft("unstated", "values that make no sense are refused", in_a_row(steps))


def _unknown_optional_keys(known: Known, base: BaseCase) -> Iterator[Edit]:
    """The spec gives a case only for the keys that the happy case sends."""
    slots = (base.all_slots.get(place) for place, it in foreign_keys(known, base) if isinstance(it, str))
    return ((slot.place, key) for slot in slots if slot and (key := unknown_key(base, slot)) is not ABSENT)


def _keys_with_a_form(base: BaseCase) -> Iterator[Slot]:
    """A server that decodes one, or passes it on to its database, crashes on any other text."""
    key = base.all_slots.get(base.route.keys[-1].place) if base.route.ends_in_key else None
    if key and (key.type == "integer" or "uuid" in str(key.schema.get("format"))):
        yield key
    yield from Inputs(base).of(Purpose.CURSOR)[:1]


def _doubtful(base: BaseCase) -> Iterator[Edit]:
    amounts = amounts_of(base)
    for slot in (it for it in base.slots if it.place[0] == "body" and not base.refers(it.value)):
        values = _amounts(base, slot) if slot.place in amounts else _texts(base, slot) if slot.type == "string" else ()
        yield from ((slot.place, value) for value in values)


def _amounts(base: BaseCase, slot: Slot) -> Iterator[Any]:
    """Many frameworks cut a fraction off."""
    yield from (
        value
        for number in (-1, 0)
        if (value := spelt(base, slot.place, number)) is not None and (number or "minimum" not in slot.schema)
    )
    yield from [1.5] * (slot.type == "integer" and slot.required)


def _texts(base: BaseCase, slot: Slot) -> Iterator[Any]:
    if slot.schema.get("format") in _NOT_OF_THE_FORMAT:
        yield _NOT_OF_THE_FORMAT[slot.schema["format"]]
    elif slot.required and slot.is_free_text and "pattern" not in slot.schema:
        # Where the text may pick a thing to change, it has to stay one that nothing has.
        is_content = traits.is_prose(slot.name) or traits.is_title(slot, base.step.endpoint.noun)
        yield from ["   "] * (is_content and base.step.endpoint.effect != Effect.UPSERTS)
