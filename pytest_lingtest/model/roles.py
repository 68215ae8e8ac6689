"""The role of each parameter and property. A new convention for naming foreign keys is a new rule in `ROLE_RULES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from pytest_lingtest.model import traits, vocabulary
from pytest_lingtest.model.endpoint import Endpoint
from pytest_lingtest.model.index import RouteIndex, success_schema
from pytest_lingtest.model.key_fields import declared_fields
from pytest_lingtest.model.keys import WantedKey
from pytest_lingtest.model.names import Words, ends_in, generalisations, is_plural, words
from pytest_lingtest.model.producers import Producer, Producers
from pytest_lingtest.model.routes import KEY, noun_of
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.secrets.redact import looks_sensitive


class RoleKind(StrEnum):
    KEY = "key"
    NAME = "name"
    FILTER = "filter"
    SORT = "sort"
    PAGING = "paging"
    CREDENTIAL = "credential"
    VALUE = "value"


class Role(NamedTuple):
    """A key is of one of `nouns`, the likeliest first; or of what `producer` makes, where the path says which."""

    kind: RoleKind
    nouns: Sequence[Words] = ()
    producer: Producer | None = None


@dataclass(eq=False, repr=False)
class Input:
    """What the rules look at: a slot, among the other slots of its request."""

    slot: Slot
    siblings: Sequence[Slot]
    endpoint: Endpoint
    index: RouteIndex
    producers: Producers

    @cached_property
    def want(self) -> WantedKey:
        return WantedKey.of_slot(self.slot, self.index.schemas)

    def key_of(self, nouns: Sequence[Words]) -> Role | None:
        """The role of a key, if the slot can hold one."""
        return Role(RoleKind.KEY, nouns) if nouns and self.want.is_scalar and not self.slot.is_choice else None

    @cached_property
    def other_entities(self) -> list[Words]:
        """Those that the spec can make, of which `coupon_code` or `promo_code` may be the key."""
        nouns = (self.want.noun, words(self.slot.name))
        return [noun for noun in nouns if noun not in self.endpoint.nouns and self.producers.making(noun)]

    def known(self, nouns: Sequence[Words]) -> Sequence[Words]:
        """The nouns, if the spec has an entity for any of them."""
        return nouns if any(noun in self.index.nouns or self.producers.making(noun) for noun in nouns) else ()


def path_parameter(it: Input) -> Role | None:
    """A path parameter is a key, unless it is a choice, or text that only this POST takes: /translate/{text}."""
    if it.slot.place[0] != "path":
        return None
    route, at = it.endpoint.route, it.index.at
    group = next((group for group in route.groups if it.slot.place in [key.place for key in group]), ())
    for key in group:
        if it.slot.type == "integer" or at(route.through(key)).keys() - {"POST"} or at(route.collection_of(key)):
            return Role(RoleKind.KEY, [noun_of(route.collection_of(key))])
    return Role(RoleKind.VALUE)


def key_in_a_family(it: Input) -> Role | None:
    """In /user/delete, the `name` or the `user` is the key of what /user/add makes."""
    if it.endpoint.member is None or it.slot.place != it.endpoint.target:
        return None
    return Role(RoleKind.KEY, [it.endpoint.noun], next(iter(it.producers.adding_to(it.endpoint.member.stem)), None))


def own_id(it: Input) -> Role | None:
    """POST /users takes a `user_id` as its own; POST /teams/{id}/users takes that of a user who exists."""
    producer, slot = it.endpoint.producer, it.slot
    is_own = producer and slot.is_top_level and slot.is_free_text and traits.is_own_id(slot.name, producer.noun)
    return Role(RoleKind.NAME) if producer and is_own and producer in it.producers.making(producer.noun)[:1] else None


def standard_code(it: Input) -> Role | None:
    """A `sku` in a write to something else is the key of what /items/{sku} names."""
    collections = it.index.collections_keyed_by(it.slot.name) if it.endpoint.effect != "reads" else []
    is_own = any(it.endpoint.route.shape in (shape, (*shape, KEY)) for shape in collections)
    return None if is_own else it.key_of(list(map(noun_of, collections)))


def own_name(it: Input) -> Role | None:
    """A creation's name is its own if it has the entity's noun, or is the only one, even if it is a `username`."""
    if it.endpoint.route.signs_up and it.endpoint.creates and traits.is_login_name(it.slot):
        return Role(RoleKind.NAME)
    if not it.endpoint.producer or it.want.is_id or not it.want.suffix:
        return None
    has_other_name = any(other is not it.slot and other.is_sent and traits.is_name(other) for other in it.siblings)
    is_anothers = it.endpoint.member is not None and it.want.noun != it.endpoint.noun and it.known([it.want.noun])
    is_anothers = is_anothers or (not it.slot.required and it.other_entities)
    is_only_name = not has_other_name and not is_anothers and it.slot.is_top_level and it.slot.type == "string"
    return Role(RoleKind.NAME) if is_only_name or {*it.want.noun} <= {*it.endpoint.noun, vocabulary.NEW} else None


def key_of_the_collection(it: Input) -> Role | None:
    """A bare `id`, `ids` or `name` in PUT /locks or POST /locks/release is that of a lock."""
    is_bare = it.want.suffix and not it.want.noun and it.slot.is_top_level
    if it.endpoint.producer or not is_bare or (it.slot.has_example and not it.want.is_id):
        return None
    shape = it.endpoint.route.shape
    found = [producer for at in (shape, shape[:-1]) if at[-1:] != (KEY,) for producer in it.producers.adding_to(at)]
    return Role(RoleKind.KEY, [found[0].noun], found[0]) if found and it.key_of([found[0].noun]) else None


def id_in_named_object(it: Input) -> Role | None:
    """The `id` in {"owner": {"id": 1}} is that of an owner."""
    holders = [step for step in it.slot.place[1:-1] if isinstance(step, str)]
    return it.key_of(generalisations(words(holders[-1]))) if holders and it.want.is_id and not it.want.noun else None


def noun_and_id(it: Input) -> Role | None:
    """`project_id` and `reviewerIds`, and a `project` that is a UUID, are foreign keys."""
    return it.key_of(it.want.nouns) if it.want.is_id or it.want.format == "uuid" else None


def person(it: Input) -> Role | None:
    """An `owner`, an `assignee` or a `username` is a user, unless an example shows it to be other text."""
    is_shown_text = it.slot.has_example and it.want.type == "string" and it.endpoint.member is None
    is_reference = it.want.is_person and it.want.noun != it.endpoint.noun and not is_shown_text
    return it.key_of(it.known(it.want.nouns)) if is_reference else None


def noun_and_key(it: Input) -> Role | None:
    """`pool_name` or `issue_number` is a foreign key where the spec has such an entity."""
    is_another = it.want.noun not in ((), it.endpoint.noun) and not it.want.is_person
    return it.key_of(it.known([it.want.noun]) or it.other_entities) if it.want.suffix and is_another else None


def named_after_an_entity(it: Input) -> Role | None:
    """A `category` that is a number, in a write, is a foreign key where the spec can make a category."""
    if it.want.type != "integer" or it.want.suffix or it.slot.place[0] != "body" or it.endpoint.effect == "reads":
        return None
    is_one = it.slot.type == "array" or not (is_plural(it.slot.name) or ends_in(it.slot.name, vocabulary.QUANTITY))
    nouns = [noun for noun in it.want.nouns if it.producers.making(noun) and noun not in it.endpoint.nouns]
    return it.key_of(nouns) if is_one else None


def paging_word(it: Input) -> Role | None:
    """In a read, `limit`, `offset`, `page` and `cursor` choose a page."""
    is_paging = it.endpoint.effect == "reads" and vocabulary.PAGING.intersection(words(it.slot.name))
    return Role(RoleKind.PAGING) if is_paging else None


def credential_name(it: Input) -> Role | None:
    """A password, a token or an API key goes by a well-known name."""
    return Role(RoleKind.CREDENTIAL) if looks_sensitive(it.slot.name) else None


def sort_word(it: Input) -> Role | None:
    """In a read, `sort`, `order_by` and `ordering` choose the order."""
    return Role(RoleKind.SORT) if it.endpoint.effect == "reads" and words(it.slot.name) in vocabulary.SORT else None


def named_like_a_field(it: Input) -> Role | None:
    """In a read, an input that is named like a field of the listed items filters on that field."""
    schema = success_schema(it.endpoint.operation) if it.endpoint.effect == "reads" else None
    fields = declared_fields(schema, it.index.schemas, it.endpoint.nouns) if schema else ()
    is_filter = any(0 in field.place and words(str(field.place[-1])) == words(it.slot.name) for field in fields)
    return Role(RoleKind.FILTER) if is_filter else None


RoleRule = Callable[[Input], Role | None]

KEY_ROLE_RULES: tuple[RoleRule, ...] = (
    path_parameter,
    key_in_a_family,
    own_id,
    standard_code,
    own_name,
    key_of_the_collection,
    id_in_named_object,
    noun_and_id,
    person,
    noun_and_key,
    named_after_an_entity,
)
"""The rules that decide whether a slot is a key, which is all that binding asks."""

ROLE_RULES: tuple[RoleRule, ...] = (*KEY_ROLE_RULES, paging_word, credential_name, sort_word, named_like_a_field)
