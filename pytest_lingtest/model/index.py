"""A spec's operations, indexed by the shape of their path and by the schema that they return."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from more_itertools import map_reduce

from pytest_lingtest.model import vocabulary
from pytest_lingtest.model.families import Verb, find_families
from pytest_lingtest.model.names import Words, schema_noun, words
from pytest_lingtest.model.routes import KEY, Route, Shape, literals, noun_of
from pytest_lingtest.request.slots import Slot, type_of
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Operation, Schema

MAX_CANDIDATES = 12
"""Keeps inference linear on specs where hundreds of operations return one schema."""

_MAX_ENVELOPE_PROPERTIES = 3
_MIN_STEM = 5


class RouteIndex:
    """A collection is a shape such as /users, and an item is one such as /users/{id}."""

    def __init__(self, spec: Spec) -> None:
        self.schemas = spec.schemas
        self.operations = [operation for operation in spec.operations if operation.request_error is None]
        self.collections: set[Shape] = set()
        """Those from which some route picks by key."""
        self._routes = {operation.key: Route.of(operation, spec.schemas) for operation in self.operations}
        self._at: dict[Shape, dict[str, Operation]] = defaultdict(dict)
        self._on_items: dict[Shape, list[Operation]] = defaultdict(list)
        for operation in self.operations:
            self._add(operation, self.route(operation))
        self.members = find_families([(it, self.route(it)) for it in self.operations], self.collections, spec.schemas)
        """The operations of RPC families, whose collections have no key in any path."""
        self._families = map_reduce(self.members.values(), lambda member: (member.stem, member.verb))
        self.collections |= {stem for stem, _ in self._families}
        self.items = [shape for shape in self._at if shape[-1:] == (KEY,)]
        reads = ((item, self._at[item].get("GET")) for item in self.items)
        self._item_schemas = {item: name for item, read in reads if read and (name := self.returned_schema(read))}
        self.stored_schemas = set(self._item_schemas.values())

    def route(self, operation: Operation) -> Route:
        return self._routes.get(operation.key) or Route.of(operation, self.schemas)

    def at(self, shape: Shape) -> Mapping[str, Operation]:
        """The operations on one shape, by method."""
        return self._at.get(shape, {})

    def on_items_of(self, collection: Shape) -> Sequence[Operation]:
        return self._on_items.get(collection, ())

    def in_family(self, collection: Shape, verb: Verb) -> list[Operation]:
        return [member.operation for member in self._families.get((collection, verb), ())]

    def target_of(self, operation: Operation) -> Slot | None:
        """The input that names the thing, for an operation of an RPC family."""
        member = self.members.get(operation.key)
        return member.key if member and member.target else None

    def schema_at(self, item: Shape) -> Words | None:
        """The noun of the schema that a GET of this item returns."""
        return self._item_schemas.get(item)

    def returned_schema(self, operation: Operation) -> Words | None:
        return self._noun_of_schema(success_schema(operation))

    def answers_with_its_parent(self, operation: Operation) -> bool:
        """As POST /issues/{id}/transitions does with the issue, where nothing else is at or beneath that path."""
        shape, schema = self.route(operation).shape, self.returned_schema(operation)
        parent = self.at(shape[:-1]).get("GET") if shape[-2:-1] == (KEY,) else None
        is_alone = len(self.at(shape)) == 1 and not self.at((*shape, KEY)) and "201" not in operation.responses
        return bool(parent and schema and is_alone and self.returned_schema(parent) == schema)

    def listed_schema(self, operation: Operation) -> Words | None:
        """The noun of the items in the list that an operation returns, bare or in an envelope."""
        flat = self.schemas.flatten(success_schema(operation) or True)
        properties = flat.get("properties", {})
        lists = [it for it in (flat, *map(self.schemas.flatten, properties.values())) if "items" in it]
        return self._noun_of_schema(lists[0]["items"]) if len(lists) == 1 and "id" not in properties else None

    def listings(self, schema: Words | None) -> Sequence[Operation]:
        """The GETs that need no key and list things of a schema."""
        return self._listings.get(schema or (), [])[:MAX_CANDIDATES]

    def listings_of(self, collection: Shape, schema: Words | None) -> list[Operation]:
        """Its GET; or, by the items' schema, an operation just beneath it or a GET elsewhere."""
        beneath = [it for it in self._beneath.get(collection, ()) if schema and self.listed_schema(it) == schema]
        own = [*filter(None, [self.at(collection).get("GET")]), *self.in_family(collection, Verb.LIST)]
        return [*own, *beneath, *self.listings(schema)]

    def endings_of(self, item: Shape) -> list[Operation]:
        """The POSTs just beneath an item that end what it is in the middle of, such as "cancel"."""
        posts = (self.at((*item, verb)).get("POST") for verb in vocabulary.ENDINGS)
        return [operation for operation in posts if operation]

    def collections_of(self, noun: Words) -> Sequence[Shape]:
        """The collections of a noun. Another language's plural is told by a short ending: Kunde, Kunden."""
        return self._by_noun.get(noun) or self._by_stem.get("".join(noun), ())

    def collections_keyed_by(self, name: str) -> list[Shape]:
        """For a standard code, such as `sku`: the collections at the top whose items have it in their path."""
        if name.lower() not in vocabulary.STANDARD_CODES:
            return []
        routes = (route for route in self._routes.values() if route.ends_in_key and len(route.keys) == 1)
        return sorted({route.shape[:-1] for route in routes if route.keys[0].name.lower() == name.lower()})

    def collections_starting(self, compound: str) -> Sequence[Shape]:
        """Where words are joined, as in Kontonummer, the name starts as that of its collection does."""
        return self._by_start.get(compound[: _MIN_STEM - 1].lower(), ()) if len(compound) > _MIN_STEM else ()

    @cached_property
    def _by_start(self) -> dict[str, list[Shape]]:
        return {noun[0][: _MIN_STEM - 1]: found for noun, found in self._by_noun.items() if len(noun) == 1}

    @cached_property
    def segment_words(self) -> set[str]:
        """The words of the paths that lead to a collection, which name the API's things."""
        return {word for collection in self.collections for segment in literals(collection) for word in words(segment)}

    @cached_property
    def documents_bodies(self) -> bool:
        """Whether most GETs say what they answer with."""
        reads = [operation for operation in self.operations if operation.method == "GET"]
        return 2 * sum(any(response.media for response in it.responses.values()) for it in reads) >= len(reads)

    @cached_property
    def _by_noun(self) -> Mapping[Words, list[Shape]]:
        return dict(map_reduce(sorted(self.collections), noun_of))

    @cached_property
    def _by_stem(self) -> dict[str, list[Shape]]:
        names = {"".join(noun): found for noun, found in self._by_noun.items()}
        return {name[:-cut]: found for name, found in names.items() for cut in (1, 2) if len(name) - cut >= _MIN_STEM}

    @cached_property
    def _beneath(self) -> Mapping[Shape, list[Operation]]:
        plain = (operation for operation in self.operations if not self.route(operation).ends_in_key)
        return dict(map_reduce(plain, lambda operation: self.route(operation).shape[:-1]))

    @cached_property
    def nouns(self) -> set[Words]:
        """The nouns of the things that can be picked by key."""
        return set(map(noun_of, self.collections))

    @cached_property
    def _listings(self) -> dict[Words, list[Operation]]:
        found: dict[Words, list[Operation]] = defaultdict(list)
        for shape, methods in self._at.items():
            if KEY not in shape and "GET" in methods and (schema := self.listed_schema(methods["GET"])):
                found[schema].append(methods["GET"])
        return found

    def _add(self, operation: Operation, route: Route) -> None:
        self._at[route.shape].setdefault(operation.method, operation)
        for key in route.keys:
            self.collections |= {route.collection_of(key), route.shape[: key.index]}
        if route.ends_in_key:
            first = route.groups[-1][0]
            for collection in {route.collection_of(first), route.shape[: first.index], route.shape[:-1]}:
                self._on_items[collection].append(operation)

    def _noun_of_schema(self, schema: Schema | None) -> Words | None:
        """Looks into an envelope such as {"data": ...}."""
        if schema is None or type_of(flat := self.schemas.flatten(schema)) not in ("object", None):
            return None
        properties = flat.get("properties", {})
        if len(properties) <= _MAX_ENVELOPE_PROPERTIES and "id" not in properties:
            for name, inner in properties.items():
                if (len(properties) == 1 or name in vocabulary.ENVELOPES) and (wrapped := self.schemas.name_of(inner)):
                    return schema_noun(wrapped)
        own = self.schemas.name_of(schema)
        return schema_noun(own) if own else None


def success_schema(operation: Operation) -> Schema | None:
    """The schema of the operation's first successful JSON response."""
    for status in ["201"] if "201" in operation.responses else sorted(operation.responses):
        if status.startswith("2") or status == "default":
            for media in operation.responses[status].media:
                if is_json(media.media_type) or media.media_type == "*/*":
                    return media.schema
    return None
