"""Other values for one slot, the likeliest first."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pytest_lingtest.calibrate.error_wording import Meaning, says
from pytest_lingtest.calibrate.knowledge import Knowledge
from pytest_lingtest.calibrate.references import LIKELY, POSSIBLE, references
from pytest_lingtest.calibrate.suggested_values import following, options_in, texts_like
from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding import BoundStep, made_unique, owner_of, pinned_key, randomised
from pytest_lingtest.model import evidence_of, traits
from pytest_lingtest.request.data import leaves
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.snapshot import form_of
from pytest_lingtest.text.record import ABSENT

MAX_PROPERTIES = 12
_NOON = "T12:00:00Z"
_MAX_VARIANTS = 6
_MAX_LIKELY_KEYS, _MAX_POSSIBLE_KEYS = 4, 5
_DESCRIPTION_LENGTH = 80
_MAX_LISTED_WORDS = 2
_WORD = re.compile(r"[A-Za-z][\w./+-]{0,31}")


@dataclass(frozen=True)
class Problem:
    """`said` is what the server said about this slot."""

    step: BoundStep
    slot: Slot
    known: Knowledge
    said: str = ""

    def put(self, values: Iterable[Any]) -> Iterator[BoundStep]:
        return (self.step.put(self.slot.place, value) for value in values)

    def unique(self) -> list[BoundStep]:
        return [*filter(None, [made_unique(self.step, self.slot, self.known.model.schemas)])]


def pinned_producer(it: Problem) -> Iterable[BoundStep]:
    """A person has said what makes it."""
    key = pinned_key(it.step, it.slot, it.known.factory)
    return it.put([it.slot.holding(key)] if key else [])


def unique_where_taken(it: Problem) -> Iterable[BoundStep]:
    """The server says that the value is taken."""
    if not says(it.said, Meaning.TAKEN):
        return ()
    return it.unique() or [*filter(None, [randomised(it.step, it.slot, it.known.model.schemas)])]


def stated_rule(it: Problem) -> Iterable[BoundStep]:
    """The server states a limit, a form or the options for the value."""
    return it.put(following(it.slot, it.said) if it.said else ())


def likely_key(it: Problem) -> Iterable[BoundStep]:
    """The slot's name asks for the key of a real thing."""
    return islice(references(LIKELY, it.step, it.slot, it.known), _MAX_LIKELY_KEYS)


def described_value(it: Problem) -> Iterable[BoundStep]:
    """The slot's enum, name or description suggests values."""
    slot = it.slot
    if slot.is_choice:
        return it.put(placeholders.escape(slot.schema.get("enum", [])))
    if slot.type not in ("string", None):
        return ()
    options = [] if "format" in slot.schema else options_in(slot.description, slot)
    described = [*options, *texts_like(slot.description[:_DESCRIPTION_LENGTH])]
    return it.put([*texts_like(slot.name), *described])


def date_of_a_resource(it: Problem) -> Iterable[BoundStep]:
    """A date may have to lie in a period that one of the request's resources was made with."""
    graph, form = it.known.graph, it.slot.schema.get("format")
    sent = (value for name in it.known.made(it.step)[::-1] for _, value in graph[name].request.leaves())
    days = dict.fromkeys(value[:10] for value in sent if form_of(value) in ("date", "date-time"))
    return it.put([day + _NOON * (form == "date-time") for day in days] if form in ("date", "date-time") else [])


def like_existing_things(it: Problem) -> Iterable[BoundStep]:
    """A `type` or an `algorithm` is one of a few words, and the things that are listed show some."""
    producer, observed = it.step.producer, it.known.graph.outputs.observed
    if not (producer and traits.is_a_kind(it.slot.name) and it.slot.is_free_text):
        return ()
    listings = it.known.model.index.listings_of(producer.collection, producer.schema)
    bodies = [observed[listing.key].body for listing in listings if listing.key in observed]
    shown = (value for place, value in leaves(bodies) if place[-1] == it.slot.name and isinstance(value, str))
    return it.put([word for word in dict.fromkeys(shown) if _WORD.fullmatch(word)][:_MAX_LISTED_WORDS])


def possible_key(it: Problem) -> Iterable[BoundStep]:
    """Something else suggests that it is the key of a real thing."""
    said = it.said if it.slot.is_sent else ""
    return islice(references(POSSIBLE, it.step, it.slot, it.known, said), _MAX_POSSIBLE_KEYS)


def unique_name(it: Problem) -> Iterable[BoundStep]:
    """A name should be one that nothing has. So should an id that the server asks for and the spec does not know."""
    is_undeclared_id = not it.slot.schema and it.known.model.wanted(it.slot).is_id
    return it.unique() if traits.is_name(it.slot) or is_undeclared_id else ()


def generated_value(it: Problem) -> Iterable[BoundStep]:
    """What the generator would send if the slot were required; for a list or an object, with something in it."""
    slot = it.slot
    if slot.type == "boolean":
        yield from it.put([not (slot.value if slot.is_sent else slot.schema.get("default"))])
        return
    schema = {key: value for key, value in slot.schema.items() if key != "default"}
    filled: dict[str | None, dict[str, Any]] = {
        "array": {"minItems": 1},
        "object": {"required": list(schema.get("properties", {}))[:MAX_PROPERTIES]},
    }
    variants = [{"allOf": [variant]} for variant in (schema.get("oneOf") or schema.get("anyOf") or [])[:_MAX_VARIANTS]]
    for each in ({"allOf": [schema], **filled.get(slot.type, {})}, schema, *variants):
        with suppress(Unfillable):
            value = placeholders.escape(it.known.model.filler.values.value(each, slot.name))
            yield from (_with_unique_name(step, it) for step in it.put([value]))


def _with_unique_name(step: BoundStep, it: Problem) -> BoundStep:
    """The object that was filled in may be where a creation takes its name."""
    schemas, noun = it.known.model.schemas, step.endpoint.noun
    inside = (slot for slot in slots(step.request, schemas) if slot.place[:-1] == it.slot.place and slot.is_sent)
    name = next((slot for slot in inside if traits.is_own_field(slot) and traits.is_name(slot, noun)), None)
    return (name and step.endpoint.creates and made_unique(step, name, schemas)) or step


def dropped(it: Problem) -> Iterable[BoundStep]:
    """An optional value may be what spoils the request."""
    return it.put([ABSENT] if it.slot.is_sent and not it.slot.required else [])


Rule = Callable[[Problem], Iterable[BoundStep]]

INFORMED_RULES: tuple[Rule, ...] = (pinned_producer, unique_where_taken, stated_rule, likely_key)
GUESSING_RULES: tuple[Rule, ...] = (
    date_of_a_resource,
    like_existing_things,
    described_value,
    possible_key,
    unique_name,
    generated_value,
    dropped,
)
"""Not for a real key that the server has not faulted: a made-up value in its place would pass by testing nothing."""


def other_values(problem: Problem) -> Iterator[BoundStep]:
    """The step with each other value in the slot. A pinned value is the only one."""
    step, slot = problem.step, problem.slot
    if (pinned := problem.known.model.pins.value(step.route, slot)) is not ABSENT:
        yield from problem.put([pinned] if pinned != step.get(slot.place) else [])
        return
    seen = {step.identity}
    for rule in INFORMED_RULES + (() if owner_of(slot.value) and not problem.said else GUESSING_RULES):
        for option in rule(problem):
            if option.identity not in seen and _is_acceptable(option.get(slot.place), problem):
                seen.add(option.identity)
                has_reason = option.evidence.get(slot.place) is not step.evidence.get(slot.place)
                yield option if has_reason else option.because(evidence_of(rule), slot.place)


def _is_acceptable(value: Any, problem: Problem) -> bool:
    """A request that breaks the spec would make no happy case, even if this server takes it."""
    slot, model = problem.slot, problem.known.model
    if value is ABSENT:
        return True
    if traits.widens_a_write(slot.name, value):
        return False
    is_key = model.wanted(slot).is_id or bool(owner_of(slot.value))
    is_made_up_id = is_key and slot.type != "string"  # any number may be someone's
    is_bound = any(placeholders.find(value))
    return is_bound or (not is_made_up_id and model.schemas.is_valid(slot.schema, value, "request"))
