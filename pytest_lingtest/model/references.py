"""Which inputs may name an existing thing: a foreign key, or the natural key by which an upsert finds one."""

import re
from collections.abc import Sequence

from pytest_lingtest.model import traits, vocabulary
from pytest_lingtest.model.index import RouteIndex
from pytest_lingtest.model.names import Words, ends_in, generalisations, is_id, is_plural, split_key, words
from pytest_lingtest.model.producers import Producer
from pytest_lingtest.model.routes import Shape
from pytest_lingtest.request.slots import Slot

_OPENING_WORDS = 3


def is_reference(slot: Slot, index: RouteIndex) -> bool:
    """Any id may be one. Another key, or a bare noun such as `order`, is one if the spec has such things."""
    if slot.place[0] not in ("body", "query") or slot.is_choice or slot.type in ("boolean", "object"):
        return False
    if slot.type == "array" and index.schemas.flatten(slot.schema.get("items", True)).keys() & {"properties", "enum"}:
        return False
    is_said_to_be = slot.type == "integer" and vocabulary.ID.intersection(words(slot.description)[:_OPENING_WORDS])
    if is_id(slot.name) or slot.schema.get("format") == "uuid" or is_said_to_be:
        return True
    is_a_count = slot.type == "integer" and is_plural(slot.name)  # `sets: 3` names no set
    return not is_a_count and not traits.is_never_a_key(slot.name) and bool(collections_meant(slot, index))


def nouns_meant(slot: Slot) -> list[Words]:
    """The `id` in {"owner": {"id": 1}} is that of an owner."""
    holders = [step for step in slot.place[1:-1] if isinstance(step, str)]
    return generalisations(split_key(slot.name)[0] or (words(holders[-1]) if holders else ()))


def collections_meant(slot: Slot, index: RouteIndex) -> Sequence[Shape]:
    found = next(filter(None, map(index.collections_of, nouns_meant(slot))), ()) or index.collections_keyed_by(
        slot.name
    )
    is_compound = slot.type == "integer" and len(words(slot.name)) == 1 and not ends_in(slot.name, vocabulary.QUANTITY)
    return found or (index.collections_starting(slot.name) if is_compound else ())


def is_own_key(slot: Slot, producer: Producer, index: RouteIndex) -> bool:
    """Whether a creation takes in this slot the very key by which its thing is then reached."""
    if not traits.is_own_field(slot) or slot.type in ("object", "array", "boolean"):
        return False
    if (member := index.members.get(producer.operation.key)) and member.key:
        return slot.place == member.key.place
    holders = [step for step in slot.place[1:-1] if step not in vocabulary.REQUEST_ENVELOPES]
    keys = (index.route(operation).keys[-1].name for operation in index.on_items_of(producer.collection))
    name = _without(words(slot.name), producer.noun)
    is_key = traits.is_own_id(slot.name, producer.noun) or any(
        _without(words(it), producer.noun) == name for it in keys
    )
    return is_key and not holders


def may_be_natural_key(slot: Slot) -> bool:
    """In an upsert, any text or whole number may be, but for prose, choices, times and amounts."""
    is_scalar = slot.type in ("string", "integer", None) and not isinstance(slot.value, dict | list)
    is_content = traits.is_never_a_key(slot.name) or ends_in(slot.name, vocabulary.QUANTITY)
    is_time = slot.schema.get("format") in ("date-time", "time", "duration")
    return traits.is_own_field(slot) and is_scalar and not (slot.is_choice or is_content or is_time)


def is_an_example_identifier(slot: Slot) -> bool:
    """A tax number or a phone number from the spec is likely to be in seeded data too."""
    is_code = isinstance(slot.value, str) and "format" not in slot.schema and re.search(r"\d{6}", slot.value)
    return bool(is_code) and slot.has_example and slot.is_constant and may_be_natural_key(slot)


def _without(name: Words, noun: Words) -> Words:
    return tuple(word for word in name if word not in noun) or name
