"""Why a request is refused, and what a person could set to get past that."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_lingtest.calibrate.attempts import Attempt
from pytest_lingtest.config.identities import NOT_PERMITTED
from pytest_lingtest.generate import binding
from pytest_lingtest.generate.binding import BoundStep, ResourceGraph
from pytest_lingtest.model import Effect, Pin, Score, noun_of, observed_fields, pin_name, ranked
from pytest_lingtest.request.data import RequestData
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.request.values import WORD


@dataclass(frozen=True)
class Remedy:
    """`advice` is a clause that leads to the pin, and says what is left to fill in."""

    advice: str
    pin: Pin

    def __str__(self) -> str:
        return f"{self.advice}: {self.pin.line} under [{self.pin.table}]"


@dataclass(frozen=True)
class Blocker:
    """A refusal that is not caused by another. `thing` is what the operation would make or list, if anything."""

    operation: str
    answer: str
    thing: str | None
    remedies: tuple[Remedy, ...]


def blocker_of(
    cause: Attempt, lacking: BoundStep, answer: str, users: Sequence[BoundStep], graph: ResourceGraph
) -> Blocker:
    """`lacking` is the request that was refused, or the resource that gave `cause` no key."""
    is_a_source = bool(lacking.producer or cause.blocked_by)
    thing = " ".join(lacking.endpoint.noun) if is_a_source else None
    if cause.is_not_implemented:
        return Blocker(lacking.operation.key, answer, thing, ())
    existing = _existing_thing(lacking, users, graph) if is_a_source else None
    others = () if existing and cause.blocked_by else remedies_for(cause, graph)
    return Blocker(lacking.operation.key, answer, thing, (*others, *filter(None, [existing])))


def remedies_for(attempt: Attempt, graph: ResourceGraph) -> Iterator[Remedy]:
    """The likeliest to work comes first."""
    step = attempt.step
    if attempt.status in NOT_PERMITTED:
        pin = Pin("identity_for", f'{json.dumps(step.operation.key, ensure_ascii=False)} = "admin"')
        yield Remedy("if this is for lack of a role, name an identity of yours that has it", pin)
    elif slot := next((it for it in _suspects(attempt, graph) if not _is_pinned(step, it, graph)), None):
        what = "an existing" if slot.place[0] == "path" or slot is attempt.invented else "a valid"
        yield Remedy(f"fill in {what} {slot.name}", _value_pin(step, slot, "..."))


def _existing_thing(creation: BoundStep, users: Sequence[BoundStep], graph: ResourceGraph) -> Remedy | None:
    """A pin for the path key that a creation should have given, with a value that the server lists if there is one.

    It would also fill the creation's own field of that name, so an upsert gets none.
    """
    model, producer = graph.model, creation.producer
    collection = producer.collection if producer else creation.route.shape
    keys = ((user, key) for user in users for key in user.route.keys if user.route.collection_of(key) == collection)
    is_under_new = binding.is_under_new(creation, graph)  # where nothing exists
    if is_under_new or creation.endpoint.effect == Effect.UPSERTS or (found := next(keys, None)) is None:
        return None
    (user, key), noun = found, noun_of(collection)
    listing = model.index.at(collection).get("GET")
    seen = graph.outputs.observed.get(listing.key) if listing and not creation.route.keys else None
    fields = ranked(observed_fields(seen.body), model.wanted(key), [noun]) if seen else []
    slot = next(it for it in slots(user.request, model.schemas) if it.place == key.place)
    if _is_pinned(user, slot, graph):
        return None
    if not seen or not fields or fields[0][0] < Score.OWN:
        return Remedy(
            f"fill in the key of an existing {' '.join(noun)} that the tests may use", _value_pin(user, slot, "...")
        )
    value = RequestData(creation.operation, None, {"body": seen.body}).get(("body", *fields[0][1].place))
    return Remedy(f"if the tests may write into this {' '.join(noun)}, use it", _value_pin(user, slot, value))


def _suspects(attempt: Attempt, graph: ResourceGraph) -> Iterator[Slot]:
    """What the server names comes before a made-up key, unless it says that nothing is there."""
    step = attempt.step
    every = list(slots(step.request, graph.model.schemas))
    # Beneath a thing that is new in each run, no pinned key could exist.
    keys = [key.place for at, key in enumerate(step.route.keys) if not binding.is_under_new(step, graph, at)]
    in_path = [slot for slot in every if slot.place in keys]
    made_up = [slot for slot in in_path if slot.is_constant]
    texts = [slot for slot in every if slot.place[0] == "body" and slot.value == WORD]
    named = [slot for slot in every if slot.place[0] != "path" and slot.is_constant and attempt.error.about(slot)]
    named.sort(key=lambda slot: (not slot.is_sent, -len(slot.name)))
    yield from filter(None, [attempt.invented])
    yield from [*made_up, *named] if attempt.status == 404 else [*named, *made_up]
    yield from in_path[::-1] if attempt.status is None else texts if len(texts) == 1 and attempt.status != 404 else ()


def _is_pinned(step: BoundStep, slot: Slot, graph: ResourceGraph) -> bool:
    return graph.model.pins.covers(step.operation, step.route, slot)


def _value_pin(step: BoundStep, slot: Slot, value: object) -> Pin:
    name, written = (json.dumps(it, ensure_ascii=False) for it in (pin_name(step.route, slot), value))
    return Pin("values", f"{name} = {written}")
