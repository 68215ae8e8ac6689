"""Which field of a response holds a wanted key. Each rule scores a field, and the highest score wins."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from pytest_lingtest.model import vocabulary
from pytest_lingtest.model.keys import WantedKey
from pytest_lingtest.model.names import Words, is_plural, schema_noun, snake, split_key, words
from pytest_lingtest.model.rules import first_match
from pytest_lingtest.model.traits import is_envelope
from pytest_lingtest.model.vocabulary import HANDLE_FIELDS, ID_FIELDS, LOGIN_FIELDS, NAME_FIELDS, NUMBER_FIELDS
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.request.slots import type_of
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas

_RESOURCE_NAME = re.compile(r"(?i)resource name|(^|[ `'])[a-z]+s/[\w{*]")
_MAX_DEPTH = 4
_MAX_KEY_LENGTH = 255


class Score(IntEnum):
    """What the rules give. A field loses a point for each likelier name, or for each object that it is nested in."""

    IN_A_RESOURCE_NAME = 101
    SAME_NAME = 100
    SAME_NAME_WITHOUT_NOUN = 96
    USUAL_NAME = 94
    SURE = 80  # from here up, a field is named like the key; below, it is a guess
    LOCATION_HEADER = 79
    USUAL_NAME_FOR_ANOTHER_NOUN = 59
    BARE_VALUE = 50
    OWN = 41  # from here up, a field is of the entity itself; below, of one that it embeds
    EMBEDDED = 40
    DEEPEST_EMBEDDED = 37
    UNDECLARED_ID = 10
    # Penalties.
    SECOND_CHOICE = 29
    SENT_AND_NOT_RETURNED = 5


class Field(NamedTuple):
    """A scalar in a body. `type` is None where nothing says."""

    place: Place
    type: str | None
    is_digits: bool = False
    is_resource_name: bool = False
    """Whether it is a `name` such as shelves/1, of which a path may take the last segment alone."""


class Match(NamedTuple):
    """`holder` has the words of the objects around a field, without envelopes and the entity's own nouns."""

    field: Field
    name: Words | None
    holder: Words
    want: WantedKey
    own_words: frozenset[str]

    def without_noun(self, name: Words) -> Words:
        return tuple(word for word in name if word not in self.own_words)


def last_of_a_resource_name(it: Match) -> int | None:
    """The key in /shelves/{id} is the end of a `name` such as shelves/1, unless the thing has an id as well."""
    if it.name != ("name",) or it.holder or not (it.field.is_resource_name or it.want.is_in_a_name):
        return None
    return (
        Score.IN_A_RESOURCE_NAME
        if it.want.is_in_a_name
        else Score.USUAL_NAME - 1
        if it.want.suffix != it.name
        else None
    )


def bare_value(it: Match) -> int | None:
    """A response that is one scalar, or a list of them, is probably the key."""
    return None if it.name is not None else 0 if it.holder else Score.BARE_VALUE


def same_name(it: Match) -> int | None:
    """`owner_id` is in a field of that name, or in `owner.id`."""
    return Score.SAME_NAME if (*it.holder, *(it.name or ())) in (words(it.want.name), it.want.written) else None


def key_of_named_object(it: Match) -> int | None:
    """{owner} is the usual key of the object `owner`, such as `owner.login`."""
    return _by_preference(it, it.name or (), (), Score.USUAL_NAME) if it.holder == words(it.want.name) else None


def embedded(it: Match) -> int | None:
    """A field inside another object is that object's, and is a last resort even under the wanted name."""
    return None if not it.holder else Score.EMBEDDED - len(it.holder) if it.name == words(it.want.name) else 0


def same_name_without_noun(it: Match) -> int | None:
    """A ticket's `ticket_id` and its `id` are the same key; but a user's `name` is rarely the `username`."""
    name, wanted = it.name or (), words(it.want.name)
    is_same = (it.without_noun(name) or name) == it.without_noun(wanted) and wanted != vocabulary.USERNAME
    return Score.SAME_NAME_WITHOUT_NOUN if is_same else None


def named_after_the_entity(it: Match) -> int | None:
    """The text in a namespace's field `namespace` is its name."""
    is_its_name = it.name and it.field.type == "string" and not it.without_noun(it.name) and not it.want.is_id
    return Score.SURE if is_its_name and it.want.type in ("string", None) else None


def usual_name(it: Match) -> int | None:
    """Each sort of key has its usual fields: {index} is a `number` before an `id`, and {org} a `slug`."""
    name, wanted = it.name or (), it.without_noun(words(it.want.name))
    best = Score.USUAL_NAME_FOR_ANOTHER_NOUN if split_key(snake(wanted))[0] else Score.USUAL_NAME
    return _by_preference(it, it.without_noun(name) or name, wanted, best)


FIELD_RULES: tuple[Callable[[Match], int | None], ...] = (
    last_of_a_resource_name,
    bare_value,
    same_name,
    key_of_named_object,
    embedded,
    same_name_without_noun,
    named_after_the_entity,
    usual_name,
)


def ranked(fields: Iterable[Field], want: WantedKey, nouns: Collection[Words]) -> list[tuple[int, Field]]:
    """The fields of an entity known by `nouns` that could be the wanted key, best first."""
    found, own_words = [], frozenset(word for noun in nouns for word in noun)
    for field in (field for field in fields if _has_the_type(field, want)):
        names = [step for step in field.place if isinstance(step, str)]
        name = words(names.pop()) if names and isinstance(field.place[-1], str) else None
        holder = tuple(word for it in names if not _holds_the_thing(it, nouns) for word in words(it))
        scored = first_match(FIELD_RULES, Match(field, name, holder, want, own_words))
        if scored and scored[0] > 0:
            found.append((scored[0], field))
    return sorted(found, key=lambda it: (-it[0], len(it[1].place)))


def _holds_the_thing(name: str, nouns: Collection[Words]) -> bool:
    """As `data`, `user` and `userInfo` do."""
    return is_envelope(name) or words(name) in nouns or schema_noun(name) in nouns


def capture_of(field: Field, want: WantedKey) -> str:
    is_segment = field.place[-1:] == ("name",) and (
        want.is_in_a_name or (field.is_resource_name and want.suffix != ("name",))
    )
    return json_path(field.place) + "/-1" * is_segment


def declared_fields(schema: Schema, schemas: Schemas, nouns: Collection[Words], place: Place = ()) -> Iterator[Field]:
    """The scalars of a schema. Only envelopes, and objects named by one of `nouns`, are opened."""
    flat = schemas.flatten(schema)
    variants = flat.get("oneOf") or flat.get("anyOf")
    if variants and "properties" not in flat:
        flat = schemas.flatten(variants[0])
    kind = type_of(flat)
    if kind not in ("object", "array"):
        yield Field(place, kind)
    elif len(place) >= _MAX_DEPTH:
        return
    elif kind == "array":
        yield from declared_fields(flat.get("items", True), schemas, nouns, (*place, 0))
    else:
        properties = flat.get("properties", {})
        for name, inner in properties.items():
            inner_kind = type_of(own := schemas.flatten(inner))
            if inner_kind not in ("object", "array"):
                is_resource_name = name == "name" and bool(
                    _RESOURCE_NAME.search(f"{own.get('description')} {own.get('examples')}")
                )
                yield Field((*place, name), inner_kind, is_resource_name=is_resource_name)
            elif _holds_the_thing(name, nouns) or len(properties) == 1:
                yield from declared_fields(inner, schemas, nouns, (*place, name))


def observed_fields(value: Any, place: Place = ()) -> Iterator[Field]:
    """The scalars of a real body that could be keys. Of a list, only the first item is read."""
    if isinstance(value, dict) and len(place) < _MAX_DEPTH:
        for name, inner in value.items():
            yield from observed_fields(inner, (*place, name))
    elif isinstance(value, list) and value:
        yield from observed_fields(value[0], (*place, 0))
    elif isinstance(value, str) and 0 < len(value) <= _MAX_KEY_LENGTH and ("://" not in value or _is_a_url(place)):
        yield Field(place, "string", value.isdigit(), place[-1:] == ("name",) and is_plural(value.rpartition("/")[0]))
    elif isinstance(value, int) and not isinstance(value, bool) and value:
        yield Field(place, "integer")


def _is_a_url(place: Place) -> bool:
    """By its name. An RPC may take a `queue_url` as the key; an `id` that holds a URL fits no path."""
    return bool(place) and words(str(place[-1]))[-1:] in vocabulary.LINKS


def _has_the_type(field: Field, want: WantedKey) -> bool:
    if field.type == "boolean":
        return False
    if want.type in ("integer", "number"):
        return field.type != "string"
    return want.format != "uuid" or field.type in ("string", None)


def _by_preference(it: Match, name: Words, wanted: Words, best: int) -> int:
    first, second = _usual_fields(it, wanted)
    joined = "".join(name)
    if joined in first:
        return best - first.index(joined)
    return max(best - Score.SECOND_CHOICE - second.index(joined), Score.OWN) if joined in second else 0


def _usual_fields(it: Match, wanted: Words) -> tuple[Words, Words]:
    """The first and the second choices for this sort of key."""
    if words(it.want.name)[-2:] == vocabulary.USERNAME:
        return LOGIN_FIELDS, ID_FIELDS
    if vocabulary.NUMBER.intersection(wanted[-1:]):
        return NUMBER_FIELDS + ID_FIELDS, ()
    if vocabulary.ID.intersection(wanted) or it.want.type in ("integer", "number") or it.want.format == "uuid":
        return ID_FIELDS, NUMBER_FIELDS + HANDLE_FIELDS + NAME_FIELDS
    if wanted[-1:] == ("name",):
        return ("name", *HANDLE_FIELDS, "title", "tag"), ID_FIELDS
    if it.field.type == "string" and not wanted:
        return ("id", *HANDLE_FIELDS, *NAME_FIELDS, *ID_FIELDS), ()
    return HANDLE_FIELDS + NAME_FIELDS, ID_FIELDS
