"""Where a thing's keys can be read: its response, what was sent to make it, or its `Location`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.infer.catalog import Catalog
from pytest_lingtest.generate.infer.fields import (
    SURE,
    Field,
    Want,
    declared_fields,
    json_path,
    ranked,
    seen_fields,
    success_schema,
    type_of,
)
from pytest_lingtest.generate.infer.registry import Registry
from pytest_lingtest.generate.infer.routes import Key, noun_of
from pytest_lingtest.generate.infer.sketch import Sketch, Source, owner_of
from pytest_lingtest.generate.infer.unique import admits
from pytest_lingtest.generate.infer.words import ROLE_WORDS, Words, endings, snake, split_key, words
from pytest_lingtest.request.draft import Place
from pytest_lingtest.request.memo import by_identity
from pytest_lingtest.spec.model import Parameter

LOCATION = "header:Location/-1"
GUESS = 10

Binding = dict[Key, Source | str]
"""For each key of a run: a source in the thing itself, or the placeholder of another resource's key."""


class Keys:
    """Finds keys by the spec, or by real responses where `seen` has one for the operation."""

    def __init__(self, catalog: Catalog, registry: Registry) -> None:
        self.catalog = catalog
        self.registry = registry
        self.seen: dict[str, Any] = {}
        self.located: set[str] = set()
        """Operations whose real response had a `Location`."""
        self._declared: dict[tuple[str, Want], list[tuple[int, Field]]] = {}
        self._sources_by_spec = by_identity(self._sources)
        self._want = by_identity(self._new_want)

    def noun(self, sketch: Sketch) -> Words:
        producer = self.catalog.producer(sketch.operation)
        return producer.noun if producer else noun_of(self.catalog.route(sketch.operation).shape)

    def nouns(self, sketch: Sketch) -> set[Words]:
        """Every noun by which a sketch's thing is known."""
        producer = self.catalog.producer(sketch.operation)
        return {self.noun(sketch), *([producer.schema] if producer and producer.schema else [])}

    def sources(self, sketch: Sketch, want: Want) -> Sequence[tuple[int, Source]]:
        """The places that may hold the wanted key, each with a score, best first."""
        return self._sources(sketch, want) if sketch.operation.key in self.seen else self._sources_by_spec(sketch, want)

    def _sources(self, sketch: Sketch, want: Want) -> Sequence[tuple[int, Source]]:
        nouns = self.nouns(sketch)
        found = [
            (score, Source(_key_name(field.place), capture=json_path(field.place)))
            for score, field in self._ranked(sketch, want, nouns)
        ]
        sent = {place: value for place, value in sketch.draft.leaves() if any(placeholders.find(value))}
        fields = [Field(place[1:], "string") for place in sent if place[0] in ("body", "query")]
        for score, field in ranked(fields, want, nouns):
            value = sent.get(("body", *field.place), sent.get(("query", *field.place)))
            if owner_of(value) or admits(want.schema, str(value), self.catalog.spec.schemas):
                found.append((score - 5, sent_source(sketch, _key_name(field.place), value)))
        if self._has_location(sketch):
            found.append((SURE - 1, Source("id", capture=LOCATION)))
        if not found and sketch.writes and sketch.operation.key not in self.seen:
            found.append((GUESS, self._undeclared_id(sketch)))
        return sorted(found, key=lambda pair: -pair[0])

    def bind(self, sketch: Sketch, run: Sequence[Key], *, guess: bool) -> Binding:
        """Keys that together name a sketch's thing. With `guess`, one of them may be a weak match."""
        binding: Binding = {}
        weak: dict[Key, Source] = {}
        for key in run:
            want = self.want(key)
            score, source = next(iter(self.sources(sketch, want)), (0, None))
            if source and score >= SURE:
                binding[key] = source
            elif inherited := self.of_ancestor(self.registry.lineage(sketch), want):
                binding[key] = inherited
            elif source:
                weak[key] = source
        names_it = any(isinstance(source, Source) for source in binding.values())
        if guess and weak and not names_it:
            key = next(iter(weak))
            binding[key] = weak[key]
        return binding

    def of_ancestor(self, lineage: Sequence[str], want: Want) -> str | None:
        """The key of the resource that a name such as `flow_id` speaks of, if it is in the lineage."""
        for noun in endings(split_key(want.name)[0]):
            for name in reversed(lineage):
                if name in self.registry and noun in self.nouns(self.registry[name]):
                    return self.best(name, as_key_of(want, noun))
        return None

    def best(self, name: str, want: Want) -> str | None:
        """The placeholder for a resource's most likely key."""
        found = self.sources(self.registry[name], want)
        return self.registry.key(name, found[0][1]) if found else None

    def want(self, key: Key) -> Want:
        return self._want(key.parameter)

    def _new_want(self, parameter: Parameter) -> Want:
        """A bare {tag} is taken at its description's word, as in "name of the tag"."""
        said = [word for word in words(parameter.description)[:3] if word in ("name", "id", "slug", "number")]
        is_bare = not split_key(parameter.name)[1] and not ROLE_WORDS & {*words(parameter.name)}
        name = f"{parameter.name}_{said[0]}" if said and is_bare else parameter.name
        return Want.of(name, parameter.schema, self.catalog.spec.schemas)

    def _ranked(self, sketch: Sketch, want: Want, nouns: set[Words]) -> list[tuple[int, Field]]:
        operation = sketch.operation
        if operation.key in self.seen:
            return ranked(seen_fields(self.seen[operation.key]), want, nouns)
        if (operation.key, want) not in self._declared:
            schema, opened = success_schema(operation), frozenset({split_key(want.name)[0], *nouns})
            found = declared_fields(schema, self.catalog.spec.schemas, opened) if schema else ()
            self._declared[operation.key, want] = ranked((it for it in found if it.place or it.type), want, nouns)
        return self._declared[operation.key, want]

    def _has_location(self, sketch: Sketch) -> bool:
        if sketch.operation.key in self.seen:
            return sketch.operation.key in self.located
        successes = (response for status, response in sketch.operation.responses.items() if status.startswith("2"))
        return any(header.name.lower() == "location" for response in successes for header in response.headers)

    def _undeclared_id(self, sketch: Sketch) -> Source:
        schemas = self.catalog.spec.schemas
        properties = schemas.flatten(success_schema(sketch.operation) or True).get("properties", {})
        is_wrapped = type_of(schemas.flatten(properties.get("data", True))) == "object"
        return Source("id", capture="$.data.id" if is_wrapped else "$.id")


def as_key_of(want: Want, noun: Words) -> Want:
    """A name in the terms of the thing that it speaks of: `new_owner_id` of a user is `user_id`."""
    key = split_key(want.name)[1]
    if not key and noun == ("user",) and want.type == "string":
        key = ("name",)
    return replace(want, name=snake((*noun, *key)))


def sent_source(sketch: Sketch, name: str, value: Any) -> Source:
    """Hands on a value that the request holds."""
    for own, held in sketch.let.items():
        if value == f"${{this.{own}}}":
            return Source(own, let=held)
    return Source(name, let=value)


@lru_cache(maxsize=4096)
def _key_name(place: Place) -> str:
    """`owner_login` for owner.login; the names of envelopes and lists say nothing."""
    start = max((index + 1 for index, step in enumerate(place) if isinstance(step, int)), default=0)
    return "_".join([str(step) for step in place[start:] if step not in ("data", "result")][-2:]) or "key"
