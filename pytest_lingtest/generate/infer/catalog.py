"""Which operations make, list and delete each kind of thing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_lingtest.generate.infer.fields import ENVELOPES, success_schema, type_of
from pytest_lingtest.generate.infer.routes import KEY, Key, Route, Shape, last_run, literals, noun_of
from pytest_lingtest.generate.infer.verbs import DESTROY_WORDS, QUERY_WORDS, UPDATE_WORDS
from pytest_lingtest.generate.infer.words import (
    CREATE_WORDS,
    NAME_WORDS,
    Words,
    ends_in,
    is_plural,
    schema_noun,
    split_key,
    words,
)
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation, Schema

_MOST_CANDIDATES = 12
"""Keeps inference linear on specs where hundreds of operations return one schema."""


@dataclass(frozen=True, eq=False)
class Producer:
    """An operation that adds a thing to `collection`. If `named`, the client picks the last key of its path."""

    operation: Operation
    route: Route
    collection: Shape
    noun: Words
    schema: Words | None
    named: bool = False

    @property
    def parent_keys(self) -> tuple[Key, ...]:
        return self.route.keys[:-1] if self.named else self.route.keys

    @cached_property
    def parent_collections(self) -> set[Shape]:
        """The collections of the nearest things that it adds to."""
        return {self.route.collection_of(key) for key in self.parent_keys[-2:]}


class Catalog:
    """Indexes of a spec's operations by route, by noun and by response schema."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        usable = [operation for operation in spec.operations if operation.flaw is None]
        self._routes = {operation.key: Route.of(operation, spec.schemas) for operation in usable}
        self._at: dict[Shape, dict[str, Operation]] = defaultdict(dict)
        self._items: dict[Shape, list[Operation]] = defaultdict(list)
        self._keyed: set[Shape] = set()
        for operation in usable:
            self._index_route(operation, self.route(operation))
        item_shapes = [shape for shape in self._at if shape[-1:] == (KEY,)]
        self._item_schemas = {shape: name for shape in item_shapes if (name := self._schema_read_at(shape))}
        self._stored_schemas = set(self._item_schemas.values())
        self._deleters: dict[Words, list[Operation]] = defaultdict(list)
        for shape in sorted(item_shapes, key=lambda shape: shape.count(KEY)):
            if deleter := self._at[shape].get("DELETE"):
                self._deleters[self._item_schemas.get(shape) or noun_of(shape)].append(deleter)
        self._index_producers([producer for operation in usable if (producer := self._as_producer(operation))])

    def route(self, operation: Operation) -> Route:
        return self._routes.get(operation.key) or Route.of(operation, self.spec.schemas)

    def at(self, shape: Shape) -> dict[str, Operation]:
        """The operations on one shape, by method."""
        return self._at.get(shape, {})

    def producer(self, operation: Operation) -> Producer | None:
        return self._producers.get(operation.key)

    def adding_to(self, collection: Shape) -> Sequence[Producer]:
        return self._by_collection.get(collection, ())

    def returning(self, schema: Words | None) -> Sequence[Producer]:
        return self._by_schema.get(schema or (), [])[:_MOST_CANDIDATES]

    def making(self, noun: Words) -> Sequence[Producer]:
        return self._by_noun.get(noun, [])[:_MOST_CANDIDATES]

    def listings(self, schema: Words | None) -> Sequence[Operation]:
        """The GETs that need no key and list things of a schema."""
        return self._listings.get(schema or (), [])[:_MOST_CANDIDATES]

    def listed_schema(self, operation: Operation) -> Words | None:
        """What the items are of the list that an operation returns, bare or in an envelope."""
        schemas = self.spec.schemas
        flat = schemas.flatten(success_schema(operation) or True)
        lists = [it for it in (flat, *map(schemas.flatten, flat.get("properties", {}).values())) if "items" in it]
        return (
            self._schema_name(lists[0]["items"]) if len(lists) == 1 and "id" not in flat.get("properties", ()) else None
        )

    @cached_property
    def _listings(self) -> dict[Words, list[Operation]]:
        found: dict[Words, list[Operation]] = defaultdict(list)
        for shape, methods in self._at.items():
            if KEY not in shape and "GET" in methods and (schema := self.listed_schema(methods["GET"])):
                found[schema].append(methods["GET"])
        return found

    def has_route_for(self, noun: Words) -> bool:
        """Whether things of a noun can be picked by key anywhere."""
        return noun in self._keyed_nouns

    @cached_property
    def _keyed_nouns(self) -> set[Words]:
        return set(map(noun_of, self._keyed))

    def is_stored(self, producer: Producer) -> bool:
        """Whether any route leads back to what the producer made."""
        return producer.collection in self._keyed or producer.schema in self._stored_schemas

    def names_a_stored_thing(self, operation: Operation, parameter: str) -> bool:
        """Whether other operations show a path parameter to be a key, unlike the text in POST /translate/{text}."""
        route = self.route(operation)
        key = next(key for key in route.keys if key.name == parameter)
        return bool(self.at(route.shape[: key.index + 1]).keys() - {"POST"} or self.at(route.collection_of(key)))

    def schema_at(self, item: Shape) -> Words | None:
        """What a GET of this item returns."""
        return self._item_schemas.get(item)

    def deleters(self, producer: Producer) -> Iterator[Operation]:
        """Operations that may delete what a producer made: beneath its collection first, then by what it returns."""
        beneath = [operation for operation in self._items.get(producer.collection, ()) if operation.method == "DELETE"]
        yield from sorted(beneath, key=lambda operation: len(self.route(operation).shape))
        if producer.schema and self._makes_what_it_returns(producer):
            yield from self._deleters.get(producer.schema, [])[:_MOST_CANDIDATES]
        for operation in self._deleters.get(producer.noun, [])[:_MOST_CANDIDATES]:
            if self.may_be_same_kind(producer, self.route(operation).shape):
                yield operation

    def may_be_same_kind(self, producer: Producer, item: Shape) -> bool:
        """Whether a route with the producer's noun is another way to its things, and not to a namesake."""
        schema = self.schema_at(item)
        if schema and producer.schema:
            return schema[-len(producer.schema) :] == producer.schema
        theirs, ours = set(map(words, literals(item))), set(map(words, literals(producer.collection)))
        return theirs <= ours or ours <= theirs

    def has_own_name(self, operation: Operation) -> bool:
        """Whether the body has a property that names the thing."""
        media = operation.body.media if operation.body else ()
        properties = self.spec.schemas.flatten(media[0].schema).get("properties", ()) if media else ()
        return any(ends_in(name, NAME_WORDS) for name in properties)

    def _index_route(self, operation: Operation, route: Route) -> None:
        self._at[route.shape].setdefault(operation.method, operation)
        for key in route.keys:
            self._keyed |= {route.collection_of(key), route.shape[: key.index]}
        if route.ends_in_key:
            first = last_run(route)[0]
            for collection in {route.collection_of(first), route.shape[: first.index], route.shape[:-1]}:
                self._items[collection].append(operation)

    def _index_producers(self, producers: list[Producer]) -> None:
        self._producers = {producer.operation.key: producer for producer in producers}
        self._by_collection: dict[Shape, list[Producer]] = defaultdict(list)
        self._by_schema: dict[Words, list[Producer]] = defaultdict(list)
        self._by_noun: dict[Words, list[Producer]] = defaultdict(list)
        for producer in sorted(producers, key=_simplest_first):
            self._by_collection[producer.collection].append(producer)
            is_faithful = self._makes_what_it_returns(producer)
            if producer.schema and is_faithful:
                self._by_schema[producer.schema].append(producer)
            if producer.named and not producer.schema and "201" not in producer.operation.responses:
                continue
            nouns = [producer.noun, producer.schema] if producer.schema else [producer.noun]
            for noun in dict.fromkeys(nouns if is_faithful else []):
                self._by_noun[noun].append(producer)

    def _makes_what_it_returns(self, producer: Producer) -> bool:
        """False for the likes of POST /teams/{id}/members, which answers with a user who was there before."""
        if producer.schema is None or not producer.parent_keys:
            return True
        return bool({*producer.noun} & {*producer.schema}) or self.has_own_name(producer.operation)

    def _as_producer(self, operation: Operation) -> Producer | None:
        if operation.method not in ("POST", "PUT"):
            return None
        route = self.route(operation)
        schema = self._schema_name(success_schema(operation))
        if route.ends_in_key:
            if self._names_a_new_thing(operation, route):
                return Producer(operation, route, route.shape[:-1], noun_of(route.shape), schema, named=True)
            # POST /folders/{path} makes another of the same kind inside it.
            is_nested = operation.method == "POST" and "201" in operation.responses
            is_nested = is_nested and schema is not None and schema == self.schema_at(route.shape)
            return Producer(operation, route, route.shape, noun_of(route.shape), schema) if is_nested else None
        collection = route.collection()
        if not self._adds(operation, route, schema):
            return None
        return Producer(operation, route, collection, noun_of(collection), schema)

    def _adds(self, operation: Operation, route: Route, schema: Words | None) -> bool:
        last = route.shape[-1] if route.shape else ""
        if operation.method == "PUT":
            is_only_write = "POST" not in self.at(route.shape)
            return is_only_write and route.shape in self._keyed and self.has_own_name(operation)
        if ends_in(last, QUERY_WORDS | DESTROY_WORDS) and not is_plural(last):
            return False
        if route.collection() in self._keyed:
            return True
        says_so = is_plural(last) or bool(CREATE_WORDS & {*words(last)})
        if schema in self._stored_schemas:
            return says_so or "201" in operation.responses
        return says_so and "201" in operation.responses

    def _names_a_new_thing(self, operation: Operation, route: Route) -> bool:
        def is_creation(candidate: Operation | None) -> bool:
            if candidate is None or "201" not in candidate.responses:
                return False
            return not UPDATE_WORDS & {*words(candidate.summary)[:1]} or "create" in words(candidate.summary)

        siblings = self.at(route.shape)
        if operation.method == "POST":
            return is_creation(operation) and not is_creation(siblings.get("PUT"))
        if is_creation(operation):
            return True
        # Where nothing else makes what a DELETE removes, the PUT must: a child, or a tie to another thing.
        has_other_maker = "POST" in siblings or "POST" in self.at(route.shape[:-1])
        is_tie = split_key(route.keys[-1].name)[0] not in ((), noun_of(route.shape))
        return (len(route.keys) > 1 or is_tie) and not has_other_maker and "DELETE" in siblings

    def _schema_read_at(self, item: Shape) -> Words | None:
        read = self.at(item).get("GET")
        return self._schema_name(success_schema(read)) if read else None

    def _schema_name(self, schema: Schema | None) -> Words | None:
        """The noun of a schema's name, looking into an envelope such as {"data": ...}."""
        if schema is None:
            return None
        schemas = self.spec.schemas
        flat = schemas.flatten(schema)
        if type_of(flat) not in ("object", None):
            return None
        properties = flat.get("properties", {})
        if len(properties) <= 3 and "id" not in properties:
            for name, inner in properties.items():
                if (len(properties) == 1 or name in ENVELOPES) and (wrapped := schemas.name_of(inner)):
                    return schema_noun(wrapped)
        own = schemas.name_of(schema)
        return schema_noun(own) if own else None


def _simplest_first(producer: Producer) -> tuple[bool, bool, int, int]:
    """POST /user/repos comes before POST /repos/import, which makes the same thing in a special way."""
    is_special = producer.schema is not None and not {*producer.noun} & {*producer.schema}
    return producer.operation.deprecated, is_special, len(producer.parent_keys), len(producer.route.shape)
