"""What a creation or an update is sent comes back, and what it may not be sent does not."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from pytest_lingtest.calibrate.behaviour.accepted import accepted
from pytest_lingtest.calibrate.behaviour.amounts import moments_in
from pytest_lingtest.calibrate.behaviour.echoes import echo_of, fields_of, places_of, sent_fields
from pytest_lingtest.calibrate.behaviour.effects import effects_of, repeated
from pytest_lingtest.calibrate.behaviour.extremes import EMPTY, NULL, emptied
from pytest_lingtest.calibrate.behaviour.keys import foreign_keys
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action, is_plain_update
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.read_back import read_back, reader_of
from pytest_lingtest.calibrate.behaviour.rules import repeated_creation, reversed_ranges, taken_names, unknown_reference
from pytest_lingtest.calibrate.behaviour.steps import (
    Draft,
    checked,
    in_another_zone,
    later,
    rebased,
    step_of,
    succeeded,
)
from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding import FAR_DATE, UNIQUE, Output
from pytest_lingtest.generate.oracles import BaseCase, Edit, Turn, distinct_value
from pytest_lingtest.model import Effect, snake, traits, words
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.run.checks.equivalence import is_equivalent
from pytest_lingtest.secrets.redact import looks_sensitive
from pytest_lingtest.snapshot import form_of, is_exact_time
from pytest_lingtest.text.record import ABSENT

_READ_ONLY = "a read-only field cannot be written"
_DRIFT_S = 0.5
_MOVED = timedelta(minutes=10)  # more than the time between two requests


def creation_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    if not base.step.endpoint.creates or not base.verdict.may_be_varied:
        return
    read, capture = reader_of(known, base)
    known.members.avoid(base, [*_drifting(known, base, read, capture), *_booked_times(base)])
    edits = known.members.edits(base, Turn.FIRST)
    keys = _taken_too(known, base, edits, optional := foreign_keys(known, base))
    known.note_optional_keys(base, keys or _taken_too(known, base, [], optional))  # a date may not suit the parent
    if other := known.prober.target.settings.other_identity:
        known.note_roles(base, other)
    edits = [*edits, *keys]
    writes = [(step_of(base, edits, capture=capture), base.edited(edits).get(("body",)))]
    if base.case.method == "PUT" and (changes := known.members.edits(base, Turn.CHANGED)):
        again = step_of(base, changes, capture=ABSENT)
        writes.append((again and _again(again), base.edited(changes).get(("body",))))
    steps = read_back(known, base, [(step, sent_fields(body)) for step, body in writes], read)
    if effects := _effects(known, base, keys, writes[0][0]):
        steps = [*(steps[:1] or effects[:1]), *effects[1:], *steps[1:]]
    yield Draft("read_back", "every field can be read back" + ", and what it names changes" * bool(effects), steps)
    if zoned := _taken_too(known, base, [], in_another_zone(edits)):
        writes = [(step_of(base, zoned, capture=capture), {place[1:]: value for place, value in zoned})]
        yield Draft("zones", "a time with an offset stays the same moment", read_back(known, base, writes, read))
    if known.may_make_several(base.step):
        yield bare_draft(known, base, capture)
    yield from repeated_creation(known, base)
    yield from reversed_ranges(known, base, edits)
    yield Draft("read_only", _READ_ONLY, _read_only(known, base, read, capture))


def update_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """On a thing that has a value in every field: change one, change all, and empty all."""
    if is_plain_action(base):
        yield bare_draft(known, base)
    is_update = base.step.endpoint.effect == Effect.UPDATES and base.case.method != "DELETE"
    if not is_update or (is_plain_action(base) and not base.case.has("body")) or not base.verdict.may_be_varied:
        return
    before: dict[Place, Any] = {}
    siblings: Sequence[str] = ()
    if known.is_own(target := base.step.target) and base.case.cleanup is None:
        first, *siblings = known.members.of(known.graph[str(target)]).names
        base = rebased(base, known.graph.swapped(base.step, str(target), first))
        before = known.members.sent_by(first)
    edits = _unlike(known, base, known.members.edits(base, Turn.CHANGED), before)
    keys = foreign_keys(known, base)
    keys = _taken_too(known, _with_first_made(base, keys), edits, keys)
    base, edits = _with_first_made(base, keys), [*edits, *keys]
    turns = _turns(known, base, edits, before, has_keys=bool(keys))
    read, _ = reader_of(known, base)
    writes = []
    for some in turns if base.case.cleanup is None else [edits]:
        sent = sent_fields(base.edited(some).get(("body",)))
        before = before | sent if base.case.method == "PATCH" else _defaults(base, edits) | sent
        writes.append((step_of(base, some), before))
    steps = read_back(known, base, writes, read)
    if len(writes) > 1 and steps and siblings:
        steps[-1] = checked(steps[-1], _touched(known, str(base.step.target)))
    if steps and siblings and (write := step_of(base, edits)) in [it for it, _ in writes]:
        steps = _with_moved_times(known, str(base.step.target), steps, write)
    if steps and siblings and is_plain_update(base) and (spared := _spared(known, siblings[0])):
        steps = [steps[0] | {"needs": [*steps[0].get("needs", ()), siblings[0]]}, *steps[1:], *spared]
    ignored = _read_only(known, base, read, base.case.capture or ABSENT)
    if steps and base.case.cleanup is None:  # on the same thing, which saves making another
        steps, ignored = [*steps, *map(later, ignored)], []
    yield Draft("read_back", "a change is kept, and spares the other fields", steps)
    yield Draft("read_only", _READ_ONLY, ignored)
    if base.case.cleanup is None:
        yield from reversed_ranges(known, base, edits)
        yield from unknown_reference(known, base, edits)
    if siblings:
        yield from taken_names(known, base, siblings[0], edits)


def _unlike(known: Known, base: BaseCase, edits: list[Edit], before: Mapping[Place, Any]) -> list[Edit]:
    """A flag or a choice that is given the value which it has would hide a lost update."""
    same = (base.all_slots[at] for at, it in edits if at in base.all_slots and before.get(at[1:], ABSENT) == it)
    others = (
        (slot.place, value)
        for slot in same
        for turn in Turn
        if (value := distinct_value(base, slot, turn)) not in (ABSENT, before[slot.place[1:]])
    )
    return list((dict(edits) | dict(_taken_too(known, base, edits, list(dict(others).items())))).items())


def _turns(
    known: Known, base: BaseCase, edits: list[Edit], before: Mapping[Place, Any], *, has_keys: bool
) -> list[list[Edit]]:
    """The last one also turns each flag back."""
    flags = [(at, not it) for at, it in edits if isinstance(it, bool) and before.get(at[1:]) is (not it)]
    nulls, empty = (emptied(known, base, edits, by_type) for by_type in (NULL, EMPTY))
    if back := _taken_too(known, base, empty or edits, flags):
        empty = list((dict(empty or edits) | dict(back)).items())
    turns = [edits, *filter(None, (nulls, empty))]
    if base.case.method == "PATCH" and len(edits) > 1:
        # Where it gets a key only here, that too must outlast a change of another field.
        turns.insert(has_keys, [edits[0], *_taken_too(known, base, edits[:1], base.alone(edits[:1])[1:])])
    elif base.case.method == "PUT" and any(base.request.get(place) is ABSENT for place, _ in edits):
        turns.insert(1, [it for it in edits if base.request.get(it[0]) is not ABSENT])  # what is left out may be reset
    return turns


def bare_draft(known: Known, base: BaseCase, capture: Any = ABSENT) -> Draft:
    """Where the happy case sends more than it must."""
    sent = (it for it in base.slots if it.place[0] == "body" and it.is_sent and isinstance(it.place[-1], str))
    optional = [it.place for it in sent if not it.required and len(it.place) > 1 and not base.refers(it.value)]
    outermost = [at for at in optional if not any(at[:length] in optional for length in range(len(at)))]
    edits = _taken_too(known, base, [], [(place, ABSENT) for place in outermost])
    step = step_of(base, edits, capture=capture) if edits else None
    steps = [step | {"expected_status": base.case.expected_status}] if step else []
    return Draft("bare", "it needs no optional field", steps)


def _spared(known: Known, sibling: str) -> list[Json]:
    """The read of another thing, which an update that has lost its condition overwrites too."""
    with known.prober.probe() as probe:
        reads = ((read, probe.send(read).response.json) for read in known.item_reads(sibling)[:1])
        return [checked(read, echo_of(known.members.sent_by(sibling), it, probe).assertions()) for read, it in reads]


def _defaults(base: BaseCase, edits: Sequence[Edit]) -> dict[Place, Any]:
    """What the fields that a replacement leaves out go back to."""
    schemas = {place[1:]: base.request_schema(place) for place, _ in edits if len(place) == 2}
    return {at: placeholders.escape(it["default"]) for at, it in schemas.items() if "default" in it}


def _effects(known: Known, base: BaseCase, keys: Sequence[Edit], write: Json | None) -> list[Json]:
    """A creation, and the reads of the things around it that it changes. Empty if it changes none."""
    linked = rebased(base, replace(base.step, request=base.edited(keys)))
    if write is None or not (views := known.views(linked.step)):
        return []
    with known.prober.probe() as probe:
        steps, _ = effects_of(known, probe, linked, write, views)
        if len(steps) > 1 and base.case.method == "PUT":
            steps += repeated(known, probe, _again(write), steps[1:])
    known.usual_leftovers |= probe.refused_cleanups
    return steps if len(steps) > 1 else []


def _again(put: Json) -> Json:
    return later(put, cleanup=ABSENT, proof=ABSENT, let=ABSENT, capture=ABSENT)


def _touched(known: Known, name: str) -> list[Json]:
    """The time of the last change is no longer that of the creation. Whole seconds could be the same by chance."""
    with known.prober.probe() as probe:
        fields = [(place, it) for place, it in fields_of(probe.reply_of(name)) if traits.is_change_time(str(place[-1]))]
    paths = [json_path(place) for place, it in fields if len(place) <= 2 and form_of(it) and is_exact_time(it)]
    return [{"jsonpath": it, "not_equals": known.graph.placeholder(name, Output("changed_at", it))} for it in paths[:1]]


def _with_moved_times(known: Known, name: str, steps: Sequence[Json], write: Json | None) -> list[Json]:
    """A time that the server works out from the clock and a field, as a deadline from a priority, moves with that."""
    index = next((index for index, it in enumerate(steps) if write and it.get("body") == write.get("body")), None)
    if write is None or index is None:
        return list(steps)
    with known.prober.probe() as probe:
        before, after = (moments_in(fields_of(it)) for it in (probe.reply_of(name), probe.send(write).response.json))
    sent = {place[-1] for place in sent_fields(write.get("body"))}
    moved = [at for at in before.keys() & after.keys() if at[-1] not in sent and abs(after[at] - before[at]) > _MOVED]
    outputs = (Output(snake(words(str(at[-1]))), json_path(at)) for at in sorted(moved, key=str) if len(at) == 1)
    others = [{"jsonpath": it.capture, "not_equals": known.graph.placeholder(name, it)} for it in outputs]
    return [checked(step, others * (number == index)) for number, step in enumerate(steps)]


def _with_first_made(base: BaseCase, keys: Sequence[Edit]) -> BaseCase:
    """What a thing is moved to is made before the thing, and so is deleted after it."""
    owners = [found.owner for found in placeholders.find([value for _, value in keys]) if found.owner]
    return rebased(base, replace(base.step, needs=(*dict.fromkeys(owners), *base.step.needs))) if owners else base


def _drifting(known: Known, base: BaseCase, read: Json | None, capture: Any) -> list[str]:
    """The numbers that change by themselves once they are set, as slots that decay do."""
    edits = known.members.edits(base, Turn.FIRST)
    numbers = [place for place, value in edits if type(value) in (int, float)]
    if read is None or len(numbers) < 2 or (step := step_of(base, edits, capture=capture)) is None:
        return []  # it takes a second number to set the pace
    with known.prober.probe() as probe:
        if not succeeded(probe.send(step, is_first=True)):
            return []
        early = dict(fields_of(probe.send(read).response.json))
        time.sleep(_DRIFT_S)
        late = dict(fields_of(probe.send(read).response.json))
    return [str(it[-1]) for it in numbers if any(early[at] != late.get(at) for at in places_of(it[1:], early))]


def _booked_times(base: BaseCase) -> list[str]:
    """The fields whose day is drawn in each run. A constant in an update would be free only once."""
    days = [f"${{this.{name}}}" for name, value in base.step.let.items() if value == FAR_DATE]
    return [it.name for it in base.slots if isinstance(it.value, str) and it.value.startswith(tuple(days))]


def _taken_too(known: Known, base: BaseCase, edits: Sequence[Edit], more: Sequence[Edit]) -> list[Edit]:
    return accepted(known.prober, base, more, given=edits)


def _read_only(known: Known, base: BaseCase, read: Json | None, capture: Any) -> list[Json]:
    """What a reply shows and the request does not take is ignored. No key and no flag of power is tried."""
    if read is None or not base.sends_json or not isinstance(body := base.request.get(("body",)), dict):
        return []
    writable = base.request_schema(("body",)).get("properties", {})
    reader = base.spec.called("GET", read["path"], read.get("operation"))
    shown = base.response_schema(reader).get("properties", {}) if reader and writable else {}
    slots = [Slot(("body", name), base.spec.schemas.flatten(it), False, ABSENT) for name, it in shown.items()]
    slots = [it for it in slots if it.name not in body and _is_servers_own(it, writable, base)]
    edits = [(it.place, value) for it in slots if (value := _other_value(base, it)) is not ABSENT]
    step = step_of(base, edits, capture=capture, contract=False) if edits else None
    if step is None:
        return []
    with known.prober.probe() as probe:
        outcome, curl = probe.send(step, is_first=True), probe.curl()
        if not succeeded(outcome) or not succeeded(outcome := probe.send(read)):
            return []
        fields = dict(fields_of(outcome.response.json))
        places = {place: found for place, _ in edits for found in places_of(place[1:], fields)[:1]}
        taken = [
            place for place, it in edits if place in places and is_equivalent(fields[places[place]], probe.value(it))
        ]
    for slot in (it for it in slots if it.place in taken and it.schema.get("readOnly")):
        if not slot.is_choice and slot.type != "boolean":  # these may have had that value all along
            known.prober.suspect(base.case, f"{slot.name} is read-only, and can be written", curl)
    ignored = [{"jsonpath": json_path(places[at]), "not_equals": it} for at, it in edits if at in places.keys() - taken]
    return [step, checked(read, ignored)] * bool(ignored)


def _is_servers_own(slot: Slot, writable: Mapping[str, Any], base: BaseCase) -> bool:
    is_taken = slot.name in writable and not base.spec.schemas.flatten(writable[slot.name]).get("readOnly")
    is_key = traits.may_select_target(slot.place) or traits.is_handed_out(slot.name) or looks_sensitive(slot.name)
    is_key = is_key or traits.is_precondition(slot.name) or bool(base.graph.model.key_role(base.step.endpoint, slot))
    return not is_taken and not is_key and slot.type in ("string", "integer", "number", "boolean")


def _other_value(base: BaseCase, slot: Slot) -> Any:
    """The first choice of an enum is often what a new thing has. A marker would be looked for in vain."""
    schema = {key: value for key, value in slot.schema.items() if key != "readOnly"}
    value = distinct_value(base, Slot(slot.place, schema, False, ABSENT), Turn.SECOND if slot.is_choice else Turn.FIRST)
    return value.replace(UNIQUE, "") if isinstance(value, str) else value
