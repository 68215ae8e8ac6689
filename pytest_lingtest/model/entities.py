"""Entities: the kinds of thing that an API stores, each with its keys, parent, fields and operations."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.model.effects import Effect
from pytest_lingtest.model.endpoint import Endpoint
from pytest_lingtest.model.families import Verb
from pytest_lingtest.model.index import RouteIndex, success_schema
from pytest_lingtest.model.names import Words, snake, words
from pytest_lingtest.model.producers import Producers
from pytest_lingtest.model.routes import Route, Shape, literals, noun_of
from pytest_lingtest.secrets.redact import looks_sensitive
from pytest_lingtest.spec.model import Schema

VERBS = ("create", "list", "read", "update", "delete")

_ON_AN_ITEM = {Effect.READS: "read", Effect.UPDATES: "update", Effect.DELETES: "delete"}
_IN_A_FAMILY = {Verb.CREATE: "create", Verb.PUT: "create", Verb.LIST: "list", Verb.READ: "read", Verb.DELETE: "delete"}


@dataclass(frozen=True)
class Entity:
    """`keys` names the path parameters that pick one. `operations` has operation keys for each of `VERBS`."""

    name: str
    keys: tuple[str, ...]
    parent: str | None
    writable: tuple[str, ...]
    read_only: tuple[str, ...]
    secret: tuple[str, ...]
    operations: Mapping[str, tuple[str, ...]]


def find_entities(endpoints: Sequence[Endpoint], index: RouteIndex, producers: Producers) -> list[Entity]:
    """Collections are of one entity if they share a schema: POST /me/sites makes what GET /sites/{id} reads."""
    uses = [use for endpoint in endpoints for use in _uses(endpoint, index, producers)]
    schemas: dict[Shape, Words] = {}
    associations = {collection for collection, _, it in uses if it.producer and it.producer.is_association}
    for collection, verb, endpoint in sorted(uses, key=lambda use: use[1] != "read"):
        if collection not in associations and (schema := _schema(verb, endpoint, index, producers)):
            schemas.setdefault(collection, schema)
    members: dict[object, dict[str, list[Endpoint]]] = defaultdict(lambda: {verb: [] for verb in VERBS})
    collections: dict[object, list[Shape]] = defaultdict(list)
    for collection, verb, endpoint in uses:
        identity = ("schema", schemas[collection]) if collection in schemas else ("path", collection)
        members[identity][verb].append(endpoint)
        collections[identity].append(collection)
    shortest = [min(found, key=len) for found in collections.values()]
    names = _distinct_names([(schemas.get(it) or noun_of(it), it) for it in shortest])
    name_at = {it: name for name, found in zip(names, collections.values(), strict=True) for it in found}
    return [_entity(name, by_verb, name_at, index) for name, by_verb in zip(names, members.values(), strict=True)]


def _uses(endpoint: Endpoint, index: RouteIndex, producers: Producers) -> Iterator[tuple[Shape, str, Endpoint]]:
    route = endpoint.route
    if endpoint.member:
        yield from [(endpoint.member.stem, verb, endpoint)] if (verb := _IN_A_FAMILY.get(endpoint.member.verb)) else []
    elif endpoint.producer:
        yield _last_collection(route) if route.ends_in_key else endpoint.producer.collection, "create", endpoint
    elif route.ends_in_key and endpoint.effect in _ON_AN_ITEM:
        yield _last_collection(route), _ON_AN_ITEM[endpoint.effect], endpoint
    elif endpoint.effect == Effect.READS and (route.shape in index.collections or producers.adding_to(route.shape)):
        yield route.shape, "list", endpoint


def _last_collection(route: Route) -> Shape:
    return route.collection_of(route.groups[-1][0])


def _schema(verb: str, endpoint: Endpoint, index: RouteIndex, producers: Producers) -> Words | None:
    if endpoint.producer:
        return endpoint.producer.schema if producers.makes_what_it_returns(endpoint.producer) else None
    return index.schema_at(endpoint.route.shape) if verb == "read" else None


def _distinct_names(wishes: Sequence[tuple[Words, Shape]]) -> list[str]:
    """Entities that share a noun are named by their whole path."""
    uses = Counter(noun for noun, _ in wishes)
    names, taken = [], Counter[str]()
    for noun, collection in wishes:
        whole = tuple(word for segment in literals(collection) for word in words(segment))
        name = snake(noun if uses[noun] == 1 else whole) or "item"
        taken[name] += 1
        names.append(name if taken[name] == 1 else f"{name}_{taken[name]}")
    return names


def _entity(
    name: str, by_verb: Mapping[str, Sequence[Endpoint]], name_at: Mapping[Shape, str], index: RouteIndex
) -> Entity:
    routes = [endpoint.route for verb in VERBS for endpoint in by_verb[verb]]
    keys = [key.name for route in routes if route.ends_in_key for key in route.groups[-1]]
    keys += [str(it.target[-1]) for verb in VERBS for it in by_verb[verb] if it.target]
    home = min([it.route for it in by_verb["create"]] or routes, key=lambda route: len(route.keys))
    parents = home.groups[:-1] if home.ends_in_key else home.groups
    bodies = [it.operation.body for it in (*by_verb["create"], *by_verb["update"])]
    sent = _properties([body.media[0].schema for body in bodies if body and body.media], index)
    shown = _properties([success_schema(it.operation) or True for it in by_verb["read"] or by_verb["create"]], index)
    writable = [field for field, schema in sent.items() if not schema.get("readOnly")]
    return Entity(
        name=name,
        keys=tuple(dict.fromkeys(keys)),
        parent=name_at.get(home.collection_of(parents[-1][0])) if parents else None,
        writable=tuple(writable),
        read_only=tuple(field for field in shown | sent if field not in writable),
        secret=tuple(
            field for field, schema in (shown | sent).items() if schema.get("writeOnly") or looks_sensitive(field)
        ),
        operations={verb: tuple(it.operation.key for it in found) for verb, found in by_verb.items()},
    )


def _properties(bodies: Sequence[Schema], index: RouteIndex) -> dict[str, dict[str, Any]]:
    """The properties of some bodies, taken from inside an envelope such as {"data": ...} where there is one."""
    found: dict[str, dict[str, Any]] = {}
    for body in bodies:
        outer = {
            name: index.schemas.flatten(it) for name, it in index.schemas.flatten(body).get("properties", {}).items()
        }
        inner = outer.get("data", {}).get("properties")
        wrapped = inner if inner and "id" not in outer else {}
        found |= {name: index.schemas.flatten(it) for name, it in wrapped.items()} or outer
    return found
