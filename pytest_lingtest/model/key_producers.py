"""Which producers may make the thing that a path key names, the likeliest first."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_lingtest.model.index import RouteIndex
from pytest_lingtest.model.names import Words
from pytest_lingtest.model.producers import Producer, Producers
from pytest_lingtest.model.routes import KEY, Shape, noun_of
from pytest_lingtest.model.rules import Evidence, evidence_of


@dataclass(frozen=True)
class KeyUse:
    """A group of keys in a path. It names no operation, so all operations under one path share their candidates.

    `nouns` are those of the last key, and `at_hand` has the collections of which the request has a member.
    """

    item: Shape
    collection: Shape
    nouns: tuple[Words, ...]
    may_write: bool
    at_hand: frozenset[Shape]
    index: RouteIndex
    producers: Producers


def parent_collection(it: KeyUse) -> Iterable[Producer]:
    """POST /things makes what /things/{id} names, and returns a field that is named like the key."""
    return [producer for producer in it.producers.adding_to(it.collection) if not producer.takes_its_key]


def created_under_this_key(it: KeyUse) -> Iterable[Producer]:
    """PUT /things/{name} makes what that same path names."""
    return [producer for producer in it.producers.adding_to(it.item[:-1]) if producer.takes_its_key]


def parent_collection_with_any_key(it: KeyUse) -> Iterable[Producer]:
    """POST /things makes what /things/{id} names, even where the field with the key has to be guessed."""
    return parent_collection(it)


def same_schema(it: KeyUse) -> Iterable[Producer]:
    """POST /me/sites returns the Site that GET /sites/{owner}/{name} returns."""
    return nearest_first(it.producers.returning(it.index.schema_at(it.item)), it.at_hand)


def noun_of_the_key(it: KeyUse) -> Iterable[Producer]:
    """{username} and {owner} are users, wherever they appear."""
    for noun in it.nouns:
        if noun != noun_of(it.collection):
            yield from nearest_first(it.producers.making(noun), it.at_hand)


def noun_of_the_collection(it: KeyUse) -> Iterable[Producer]:
    """/issues/comments/{id} names what POST /issues/{id}/comments makes, unless their schemas or paths differ."""
    found = nearest_first(it.producers.making(noun_of(it.collection)), it.at_hand)
    return [producer for producer in found if it.producers.may_make(producer, it.item)]


def named_in_an_association(it: KeyUse) -> Iterable[Producer]:
    """PUT /cards/{id}/labels/{label_id} takes a label that is made elsewhere, where nothing else is at that path."""
    is_a_link = it.index.at(it.item).keys() == {"PUT", "DELETE"} and "POST" not in it.index.at(it.collection)
    noun = noun_of(it.collection)
    found = it.producers.making(noun) if is_a_link and noun in it.nouns and KEY in it.collection else ()
    return nearest_first([producer for producer in found if not producer.takes_its_key], it.at_hand)


def enclosing_collection(it: KeyUse) -> Iterable[Producer]:
    """/wiki/revisions/{name} may name what POST /wiki made, which only a read may risk."""
    may_try = not it.may_write and len(it.collection) > 1 and KEY not in it.collection[-2:]
    return it.producers.adding_to(it.collection[:-1]) if may_try else ()


class KeyRule(NamedTuple):
    """With `guesses_field`, the producer is taken even if no field of its response is named like the key."""

    find: Callable[[KeyUse], Iterable[Producer]]
    guesses_field: bool = True

    @property
    def evidence(self) -> Evidence:
        return evidence_of(self.find)


KEY_RULES = (
    KeyRule(parent_collection, guesses_field=False),
    KeyRule(created_under_this_key),
    KeyRule(parent_collection_with_any_key),
    KeyRule(same_schema),
    KeyRule(noun_of_the_key),
    KeyRule(noun_of_the_collection),
    KeyRule(named_in_an_association, guesses_field=False),
    KeyRule(enclosing_collection),
)


def candidates(use: KeyUse) -> Sequence[tuple[Producer, KeyRule]]:
    return [(producer, rule) for rule in KEY_RULES for producer in rule.find(use)]


def nearest_first(producers: Sequence[Producer], at_hand: Collection[Shape]) -> list[Producer]:
    """Those that add to something at hand come first, so that all keys of a request share their parents."""
    return sorted(producers, key=lambda producer: producer.parent_collections.isdisjoint(at_hand))
