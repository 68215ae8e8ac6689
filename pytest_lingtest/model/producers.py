"""Producers: the operations that create an entity, and so give the keys that other operations need."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from more_itertools import map_reduce

from pytest_lingtest.model import replies, vocabulary
from pytest_lingtest.model.families import Verb
from pytest_lingtest.model.index import MAX_CANDIDATES, RouteIndex
from pytest_lingtest.model.names import Words, ends_in, is_id, is_plural, split_key, words
from pytest_lingtest.model.routes import KEY, PathKey, Route, Shape, literals, noun_of
from pytest_lingtest.model.rules import Evidence
from pytest_lingtest.model.titles import says_it_makes, title_verbs
from pytest_lingtest.request.slots import type_of
from pytest_lingtest.spec.model import Operation


@dataclass(frozen=True, eq=False)
class Producer:
    """An operation that adds to `collection`. `schema` is the noun of the schema that it returns."""

    operation: Operation
    route: Route
    collection: Shape
    schema: Words | None
    evidence: Evidence

    @cached_property
    def noun(self) -> Words:
        return noun_of(self.collection)

    @property
    def takes_its_key(self) -> bool:
        """Whether the client picks the last key of the path, as in PUT /buckets/{name}."""
        return self.route.ends_in_key and self.collection != self.route.shape

    @property
    def copies(self) -> bool:
        return self.evidence.rule == copies_a_thing.__name__

    @property
    def is_association(self) -> bool:
        """PUT /teams/{id}/members/{username} makes nothing but a link between two things that exist."""
        is_put = self.takes_its_key and self.operation.method == "PUT"
        is_said_to_create = self.evidence.is_pin or "create" in title_verbs(self.operation)
        return is_put and self.schema is None and "201" not in self.operation.responses and not is_said_to_create

    @property
    def parent_keys(self) -> tuple[PathKey, ...]:
        return self.route.keys[:-1] if self.takes_its_key else self.route.keys

    @cached_property
    def parent_collections(self) -> set[Shape]:
        """The collections of its nearest parents."""
        return {self.route.collection_of(key) for key in self.parent_keys[-2:]}


def creates_in_a_family(operation: Operation, route: Route, index: RouteIndex) -> Shape | None:
    """POST /user/add makes what /user/get and /user/delete name in their body."""
    member = index.members.get(operation.key)
    return member.stem if member and member.verb in (Verb.CREATE, Verb.PUT) else None


def answers_201_at_its_key(operation: Operation, route: Route, index: RouteIndex) -> Shape | None:
    """A write to /things/{name} that documents 201 creates the thing under that name."""
    is_second_to_a_put = operation.method == "POST" and _says_created(index.at(route.shape).get("PUT"))
    return route.shape[:-1] if route.ends_in_key and _says_created(operation) and not is_second_to_a_put else None


def puts_what_is_deleted(operation: Operation, route: Route, index: RouteIndex) -> Shape | None:
    """Where no POST makes the child or the association that a DELETE removes, the PUT must."""
    if operation.method != "PUT" or not route.ends_in_key:
        return None
    methods = {*index.at(route.shape), *({"POST"} & index.at(route.shape[:-1]).keys())}
    is_association = split_key(route.keys[-1].name)[0] not in ((), noun_of(route.shape))
    is_only_way = "DELETE" in methods and "POST" not in methods
    return route.shape[:-1] if is_only_way and (len(route.keys) > 1 or is_association) else None


def posts_into_its_own_kind(operation: Operation, route: Route, index: RouteIndex) -> Shape | None:
    """POST /folders/{path} that answers 201 with a folder has made one inside the other."""
    if operation.method != "POST" or not route.ends_in_key or "201" not in operation.responses:
        return None
    schema = index.returned_schema(operation)
    return route.shape if schema and schema == index.schema_at(route.shape) else None


def says_it_creates_under_a_name(operation: Operation, route: Route, index: RouteIndex) -> Shape | None:
    """A write to /jobs/{name} creates if it says that it creates or starts a job, and there is no POST /jobs."""
    if not route.ends_in_key or "POST" in index.at(route.shape[:-1]):
        return None
    is_named = type_of(index.schemas.flatten(route.keys[-1].parameter.schema)) == "string"
    noun = noun_of(route.shape)
    is_named = is_named and split_key(route.keys[-1].name)[0][-1:] in ((), noun[-1:])
    is_creation = is_named and says_it_makes(operation, noun) and vocabulary.BULK.isdisjoint(noun)
    return route.shape[:-1] if is_creation else None


def puts_to_a_collection(operation: Operation, route: Route, index: RouteIndex) -> Shape | None:
    """A PUT with a name in its body creates, where a collection has no POST."""
    is_only_write = operation.method == "PUT" and not route.ends_in_key and "POST" not in index.at(route.shape)
    is_creation = is_only_write and route.shape in index.collections and _takes_a_name(operation, index)
    return route.collection if is_creation else None


def posts_to_a_collection(operation: Operation, route: Route, index: RouteIndex) -> Shape | None:
    """POST /things makes what /things/{id} names."""
    return route.collection if _may_add(operation, route) and route.collection in index.collections else None


def posts_a_verb_that_makes(operation: Operation, route: Route, index: RouteIndex) -> Shape | None:
    """POST /jobs/submit makes what /jobs/{id} names, if it takes no key of a job and answers with one."""
    collection, noun = route.shape[:-1], noun_of(route.shape[:-1])
    is_verb = operation.method == "POST" and route.last_segment.lower() in vocabulary.START
    if not is_verb or collection not in index.collections or collection[-1:] == (KEY,):
        return None

    def has_its_key(names: Iterable[str]) -> bool:
        return any(is_id(name) and split_key(name)[0] in ((), noun) for name in names)

    taken = [*_body_fields(operation, index), *(it.name for it in operation.parameters if it.location == "query")]
    return (
        collection if taken and not has_its_key(taken) and has_its_key(replies.properties(operation, index)) else None
    )


def copies_a_thing(operation: Operation, route: Route, index: RouteIndex) -> Shape | None:
    """POST /posts/{id}/duplicate that answers with a post has made one more of /posts."""
    is_a_copy = operation.method == "POST" and route.last_segment.lower() in vocabulary.COPY
    if not is_a_copy or route.shape[-2:-1] != (KEY,) or route.shape[:-2] not in index.collections:
        return None
    schema, reader = index.returned_schema(operation), index.at(route.shape[:-1]).get("GET")
    fields = replies.properties(operation, index).keys()  # a schema that is written out in place has no name
    has_its_fields = fields and reader and fields == replies.properties(reader, index).keys()
    return route.shape[:-2] if has_its_fields or (schema and schema == index.schema_at(route.shape[:-1])) else None


def returns_a_stored_schema(operation: Operation, route: Route, index: RouteIndex) -> Shape | None:
    """POST /me/sites makes the Site that some GET returns by key, if its path or a 201 suggests creation."""
    may_create = _may_add(operation, route) and (_path_suggests_creation(route) or "201" in operation.responses)
    may_create = may_create and not index.answers_with_its_parent(operation)
    return route.collection if may_create and index.returned_schema(operation) in index.stored_schemas else None


def answers_201_at_a_plural(operation: Operation, route: Route, index: RouteIndex) -> Shape | None:
    """A POST to a plural, or to "create", that documents 201 creates, even if nothing reads the result."""
    is_creation = _may_add(operation, route) and _path_suggests_creation(route) and "201" in operation.responses
    return route.collection if is_creation else None


PRODUCER_RULES: tuple[Callable[[Operation, Route, RouteIndex], Shape | None], ...] = (
    creates_in_a_family,
    answers_201_at_its_key,
    puts_what_is_deleted,
    posts_into_its_own_kind,
    says_it_creates_under_a_name,
    puts_to_a_collection,
    posts_to_a_collection,
    posts_a_verb_that_makes,
    copies_a_thing,
    returns_a_stored_schema,
    answers_201_at_a_plural,
)
"""For a POST or a PUT. Each gives the collection that the operation adds to."""


def _says_created(operation: Operation | None) -> bool:
    if operation is None or "201" not in operation.responses:
        return False
    summary = words(operation.summary)
    return not vocabulary.UPDATE.intersection(summary[:1]) or "create" in summary


def _may_add(operation: Operation, route: Route) -> bool:
    is_post = operation.method == "POST" and not route.ends_in_key and not ends_in_read_or_delete(route)
    return is_post and ("201" in operation.responses or title_verbs(operation) != {"list"})


def ends_in_read_or_delete(route: Route) -> bool:
    """True of /things/search and /things/purge. A plural, such as /restores, is a collection."""
    last = route.last_segment
    return (ends_in(last, vocabulary.SEARCH) or ends_in(last, vocabulary.DESTRUCTIVE)) and not is_plural(last)


def _path_suggests_creation(route: Route) -> bool:
    last = route.last_segment
    return is_plural(last) or route.signs_up or bool(vocabulary.CREATE.intersection(words(last)))


def _takes_a_name(operation: Operation, index: RouteIndex) -> bool:
    return any(ends_in(name, vocabulary.NAME) for name in _body_fields(operation, index))


def _body_fields(operation: Operation, index: RouteIndex) -> Iterable[str]:
    media = operation.body.media if operation.body else ()
    return index.schemas.flatten(media[0].schema).get("properties", ()) if media else ()


class Producers:
    """A spec's producers by collection, by schema and by noun; in each, the simplest comes first."""

    def __init__(self, producers: Sequence[Producer], index: RouteIndex) -> None:
        self._index = index
        self.by_operation = {producer.operation.key: producer for producer in producers}
        self._by_collection: dict[Shape, list[Producer]] = defaultdict(list)
        self._by_schema: dict[Words, list[Producer]] = defaultdict(list)
        self._by_noun: dict[Words, list[Producer]] = defaultdict(list)
        for producer in sorted(producers, key=_complexity):
            self._add(producer)
        self._deletes: dict[Words, list[Operation]] = defaultdict(list)
        for item in sorted(index.items, key=lambda shape: shape.count(KEY)):
            if delete := index.at(item).get("DELETE"):
                self._deletes[index.schema_at(item) or noun_of(item)].append(delete)

    def adding_to(self, collection: Shape) -> Sequence[Producer]:
        return self._by_collection.get(collection, ())

    def returning(self, schema: Words | None) -> Sequence[Producer]:
        return self._by_schema.get(schema or (), [])[:MAX_CANDIDATES]

    def making(self, noun: Words) -> Sequence[Producer]:
        """Where the API has no plain `rule`, one may be meant of the only noun that ends so: a `workflow_rule`."""
        longer = () if noun in self._by_noun or noun in self._index.nouns else self._by_ending.get(noun, ())
        return self._by_noun.get(longer[0] if len(longer) == 1 else noun, [])[:MAX_CANDIDATES]

    @cached_property
    def _by_ending(self) -> Mapping[Words, Sequence[Words]]:
        stored = (noun for noun in self._by_noun if len(noun) > 1 and noun in self._index.nouns)
        return dict(map_reduce(stored, lambda noun: noun[1:]))

    def is_stored(self, producer: Producer) -> bool:
        """Whether any route leads back to what the producer made."""
        return producer.collection in self._index.collections or producer.schema in self._index.stored_schemas

    def makes_what_it_returns(self, producer: Producer) -> bool:
        """False for the likes of POST /teams/{id}/members, which answers with a user who was there before."""
        if producer.schema is None or not producer.parent_keys:
            return True
        return bool({*producer.noun} & {*producer.schema}) or _takes_a_name(producer.operation, self._index)

    def may_make(self, producer: Producer, item: Shape) -> bool:
        """Whether a route with the producer's noun leads to the same entity, and not to another of that name."""
        schema = self._index.schema_at(item)
        if schema and producer.schema:
            return schema[-len(producer.schema) :] == producer.schema
        theirs, ours = set(map(words, literals(item))), set(map(words, literals(producer.collection)))
        return theirs <= ours or ours <= theirs

    def deletes(self, producer: Producer) -> Iterator[Operation]:
        """Operations that may delete what a producer made: in its collection, by its schema, and by its noun."""
        route = self._index.route
        yield from self._index.in_family(producer.collection, Verb.DELETE)
        in_collection = [it for it in self._index.on_items_of(producer.collection) if it.method == "DELETE"]
        yield from sorted(in_collection, key=lambda operation: len(route(operation).shape))
        if producer.schema and self.makes_what_it_returns(producer):
            yield from self._deletes.get(producer.schema, [])[:MAX_CANDIDATES]
        by_noun = self._deletes.get(producer.noun, [])[:MAX_CANDIDATES]
        yield from (operation for operation in by_noun if self.may_make(producer, route(operation).shape))

    def _add(self, producer: Producer) -> None:
        self._by_collection[producer.collection].append(producer)
        if producer.is_association or not self.makes_what_it_returns(producer):
            return
        if producer.schema:
            self._by_schema[producer.schema].append(producer)
        for noun in {producer.noun, producer.schema or producer.noun}:
            self._by_noun[noun].append(producer)


def _complexity(producer: Producer) -> tuple[bool, bool, int, int]:
    """POST /user/repos comes before POST /repos/import, which makes the same entity in a special way."""
    is_special = producer.schema is not None and not {*producer.noun} & {*producer.schema}
    return producer.operation.deprecated, is_special, len(producer.parent_keys), len(producer.route.shape)
