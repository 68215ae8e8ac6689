"""Repairs that change the values in a request's query and body."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import combinations, islice

from more_itertools import roundrobin

from pytest_lingtest.calibrate.attempts import Attempt
from pytest_lingtest.calibrate.error_parser import Message
from pytest_lingtest.calibrate.error_wording import Meaning, missing_names, says
from pytest_lingtest.calibrate.knowledge import Knowledge
from pytest_lingtest.calibrate.slot_values import MAX_PROPERTIES, Problem, other_values
from pytest_lingtest.generate.binding import UNIQUE, BoundStep, holds_unique, made_unique, randomised
from pytest_lingtest.model import Words, traits, words
from pytest_lingtest.request.data import Place, leaves
from pytest_lingtest.request.fill import left_out
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.request.values import WORD, Unfillable
from pytest_lingtest.snapshot import form_of
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.text.record import ABSENT

_MAX_SLOTS = 8
_MAX_VALUES_WHEN_NAMED, _MAX_VALUES = 8, 3
_MAX_UNDECLARED_DEPTH = 3
_LENGTHS_OF_A_PERIOD = (timedelta(hours=2), timedelta(days=3))


def named_fields(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Mend the fields that the error names: all at once, then each in turn in other ways."""
    step, every = _changeable(attempt, known)
    named = [(slot, said) for slot in every if (said := attempt.error.about(slot))]
    phrases = [" ".join(words(slot.name)) for slot, _ in named]
    # "Invalid content type" is not about `type` as well.
    named = [it for it, own in zip(named, phrases, strict=True) if not any(f" {own}" in other for other in phrases)]
    named += [] if attempt.works else _undeclared(step, every, attempt.error.messages)
    named.sort(key=lambda pair: pair[0].is_sent)
    together = step
    for slot, said in named:
        if not slot.is_sent or named[0][0].is_sent:
            together = next(other_values(Problem(together, slot, known, said)), together)
    yield together
    each = (other_values(Problem(step, slot, known, said)) for slot, said in named)
    yield from roundrobin(*(islice(values, _MAX_VALUES_WHEN_NAMED) for values in each))


def unique_texts(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Where the error says that something exists already, make one text after another unique."""
    step, every = _changeable(attempt, known)
    if not says(str(attempt.error), Meaning.TAKEN):
        return
    every = [slot for slot in every if slot.place[0] == "body" and not holds_unique(slot.value)]
    texts = [slot for slot in every if slot.is_free_text and slot.is_constant]
    texts.sort(key=lambda slot: (not slot.is_sent, not traits.is_name(slot)))
    yield from filter(None, (made_unique(step, slot, known.model.schemas) for slot in texts[:_MAX_SLOTS]))
    codes = (slot for slot in every if slot.is_sent and made_unique(step, slot, known.model.schemas) is None)
    yield from filter(None, (randomised(step, slot, known.model.schemas) for slot in codes))
    yield from (step.put((*place, "title"), f"test{UNIQUE}") for place in _open_objects(every))


def fewer_fields(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Leave out the optional constants, which come from examples that may be stale; then each optional field."""
    step, every = _changeable(attempt, known)
    optional, lean = [slot for slot in every if slot.is_sent and not slot.required], step
    for slot in optional:
        lean = lean.put(slot.place, ABSENT) if slot.is_constant else lean
    yield lean
    yield from (step.put(slot.place, ABSENT) for slot in optional[:_MAX_SLOTS])


def filled_body(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Fill an empty body, since specs forget `required`."""
    step, every = _changeable(attempt, known)
    if step.request.media and step.get(("body",)) in (ABSENT, {}):
        for slot in [slot for slot in every if slot.place[0] == "body"][:MAX_PROPERTIES]:
            if slot.type != "boolean":
                step = next(other_values(Problem(step, slot, known)), step)
        yield step


def filled_period(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Give a read all of its dates and times at once, since a period needs both its ends."""
    step, every = _changeable(attempt, known)
    times = [it for it in every if it.place[0] == "query" and it.schema.get("format") in ("date", "date-time")]
    for slot in (slot for slot in times if not slot.is_sent and len(times) > 1):
        with suppress(Unfillable):
            step = step.put(slot.place, known.model.filler.values.value(slot.schema, slot.name))
    yield step


def short_period(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """End a period soon after its start, since one of no length is refused, and so is one of years."""
    step, every = _changeable(attempt, known)
    times = [it for it in every if it.is_constant and form_of(it.value) in ("date", "date-time")]
    for start, end in (it for it in combinations(times, 2) if it[0].place[:-1] == it[1].place[:-1]):
        start, end = (end, start) if traits.is_an_end(start.name) else (start, end)
        has_hours = form_of(end.value) == form_of(start.value) == "date-time"
        with suppress(ValueError, OverflowError):
            for length in _LENGTHS_OF_A_PERIOD if has_hours else _LENGTHS_OF_A_PERIOD[-1:]:
                text = (datetime.fromisoformat(start.value[:19]) + length).isoformat()
                yield step.put(end.place, text + start.value[19:] if has_hours else text[:10] + end.value[10:])


def body_of_a_sibling(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Replace a body of placeholders, such as ["example"] or {}, by the example of another write to the same path."""
    step, model = attempt.step, known.model
    if step.request.media is None or any(value != WORD for _, value in leaves(step.get(("body",)))):
        return
    for operation in model.index.at(step.route.shape).values():
        with suppress(Unfillable):
            body = model.filler.fill(operation).get(("body",))
            if body is not ABSENT and model.schemas.is_valid(step.request.media.schema, body, "request"):
                yield step.put(("body",), body)


def each_field_in_turn(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Add each optional field, and try other values for those that are sent."""
    step, every = _changeable(attempt, known)
    part = "body" if step.request.media else "query"
    every = [
        slot for slot in every if slot.is_sent or (slot.place[0] == part and (step.may_write or slot.type == "string"))
    ]
    each = (other_values(Problem(step, slot, known)) for slot in every[:MAX_PROPERTIES])
    yield from roundrobin(*(islice(values, _MAX_VALUES) for values in each))


def _changeable(attempt: Attempt, known: Knowledge) -> tuple[BoundStep, list[Slot]]:
    """The step, with room for an optional body that it left out, and its slots but for path keys and credentials."""
    step, operation = attempt.step, attempt.step.operation
    offered = operation.body.media if operation.body else ()
    media = next((media for media in offered if is_json(media.media_type)), None)
    if media and step.may_write and not step.request.media:
        step = replace(step, request=replace(step.request, media=media))
    closed = {(it.location, it.name) for it in operation.parameters if left_out(it, known.model.spec)}
    every = slots(step.request, known.model.schemas)
    return step, [slot for slot in every if (slot.place[0] != "path" or slot.is_choice) and slot.place not in closed]


def _open_objects(every: Sequence[Slot]) -> list[Place]:
    return [slot.place for slot in every if slot.type == "object" and "properties" not in slot.schema]


def _undeclared(step: BoundStep, every: Sequence[Slot], messages: Sequence[Message]) -> list[tuple[Slot, str]]:
    """Fields that the server asks for and the spec does not list. They go where the spec leaves room."""
    declared = {words(slot.name) for slot in every}
    top: Place = ("body",) if step.request.media else ("query",)
    top = (*top, 0) if isinstance(step.get(top), list) else top
    return [
        (Slot(place, {}, False, ABSENT), message.text)
        for message in messages
        for place in _asked_for(message, top, declared, _open_objects(every))
        if _has_room(step, place)
    ]


def _asked_for(message: Message, top: Place, declared: set[Words], open_objects: list[Place]) -> list[Place]:
    """Where the unknown fields of a message go: under its own field, in an open object that it names, or at the top."""
    if message.field and isinstance(message.field[-1], str) and words(message.field[-1]) not in declared:
        return [(*top, *message.field)] if len(message.field) <= _MAX_UNDECLARED_DEPTH else []
    said = {*words(message.text)}
    named = (place for place in open_objects if said.intersection(words(str(place[-1]))[:1]))
    inside = (*top, *message.field) if message.field else next(named, top)
    return [
        (*top, *name.split(".")) if words(name.partition(".")[0]) in declared else (*inside, name)
        for name in missing_names(message.text)
        if words(name) not in declared
    ]


def _has_room(step: BoundStep, place: Place) -> bool:
    holders = (step.get(place[:end]) for end in range(1, len(place)))
    return all(
        it is ABSENT or isinstance(it, list if isinstance(inner, int) else dict)
        for it, inner in zip(holders, place[1:], strict=True)
    )
