"""Binds the keys in a path, all from one lineage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pytest_lingtest.generate.infer.catalog import Producer
from pytest_lingtest.generate.infer.fields import success_schema, type_of
from pytest_lingtest.generate.infer.keys import Binding, as_key_of, sent_source
from pytest_lingtest.generate.infer.makers import candidates, nearest_first, nouns_of_key
from pytest_lingtest.generate.infer.routes import KEY, Key, Route, runs
from pytest_lingtest.generate.infer.sketch import Sketch, Source, owner_of
from pytest_lingtest.generate.infer.slots import slot_at
from pytest_lingtest.generate.infer.unique import made_unique
from pytest_lingtest.generate.infer.words import split_key

if TYPE_CHECKING:
    from pytest_lingtest.generate.infer.binder import Binder


class PathKeys:
    def __init__(self, binder: "Binder") -> None:
        self._binder = binder
        self._catalog = binder.catalog
        self._registry = binder.registry
        self._keys = binder.keys

    def bound(self, sketch: Sketch) -> Sketch:
        route = self._catalog.route(sketch.operation)
        for run in self._runs(route):
            made = self._by_link(sketch, run) or self._by_producer(sketch, route, run)
            sketch = made or self._by_listing_of_its_schema(sketch, route, run) or sketch
            for key in run:
                if sketch.draft.is_constant(key.place):
                    sketch = self._by_other_means(sketch, route, key)
        return self._after_its_opposite(sketch, route)

    def with_a_member(self, sketch: Sketch) -> Sketch:
        """Beneath a new parent a list is empty, and the schema of its items would never be checked."""
        route = self._catalog.route(sketch.operation)
        producers = self._catalog.adding_to(route.shape)
        if sketch.operation.method != "GET" or route.ends_in_key or not producers:
            return sketch
        if not self._catalog.is_stored(producers[0]) or not self._binder.guard.is_beneath_new(sketch):
            return sketch
        maker = self._binder.maker(producers[0].operation)
        # A request with nothing in it says too little to count on.
        if maker and maker.draft.get(("body",)) != {} and {*sketch.parents} <= {*self._registry.lineage(maker)}:
            return sketch.needing(self._binder.register(maker))
        return sketch

    def _runs(self, route: Route) -> Iterator[list[Key]]:
        """A run is split where its first keys already name something that can be made, as in /{bucket}/{object}."""
        for run in runs(route):
            start = 0
            for end, key in enumerate(run, 1):
                if key is run[-1] or {"PUT", "DELETE"} & self._catalog.at(route.shape[: key.index + 1]).keys():
                    yield run[start:end]
                    start = end

    def _by_link(self, sketch: Sketch, run: Sequence[Key]) -> Sketch | None:
        linked = sketch
        for key in run:
            links = self._binder.links.to_key(sketch.operation, key)
            if links and (value := self._binder.linked_key(links, for_write=sketch.writes)):
                linked = self._beneath(linked.put(key.place, value), str(owner_of(value)), key)
        return None if linked is sketch else linked

    def _by_producer(self, sketch: Sketch, route: Route, run: Sequence[Key]) -> Sketch | None:
        own = self._catalog.producer(sketch.operation)
        is_naming = own is not None and own.named and run[-1] == route.keys[-1]
        for candidate in candidates(self._catalog, route, run, self._binder.held(sketch), for_write=sketch.writes):
            if own and is_naming and not self._is_another_thing(candidate.producer, own):
                continue
            maker = self._binder.maker(candidate.producer.operation)
            if maker and (bound := self.bound_to(sketch, run, maker, guess=candidate.guess)):
                return bound
        return self._named(sketch, own, run[-1]) if own and is_naming else None

    def bound_to(self, sketch: Sketch, run: Sequence[Key], maker: Sketch, *, guess: bool) -> Sketch | None:
        """The sketch with a run of keys naming what `maker` makes, if that has such keys."""
        binding = self._binding(maker, self._catalog.route(sketch.operation), run, guess=guess)
        if not binding:
            return None
        name = self._binder.register(maker)
        return self._beneath(self._with(sketch, name, binding), name, run[0]).needing(name)

    @staticmethod
    def _is_another_thing(producer: Producer, own: Producer) -> bool:
        """PUT /teams/{id}/members/{username} ties a user; PUT /buckets/{id} makes its own bucket."""
        is_creation = "201" in own.operation.responses
        is_namesake = producer.noun == own.noun or (own.schema is not None and producer.schema == own.schema)
        return producer.collection != own.collection and not (is_creation and is_namesake)

    def _binding(self, maker: Sketch, route: Route, run: Sequence[Key], *, guess: bool) -> Binding:
        producer = self._catalog.producer(maker.operation)
        named = producer.route if producer and producer.named else None
        if named and named.shape == route.shape[: run[-1].index + 1]:
            sent = {key.index: maker.draft.get(key.place) for key in named.keys}
            return {key: _as_sent(maker, key, sent[key.index]) for key in run}
        binding = self._keys.bind(maker, run, guess=False)
        if len(binding) < len(run):
            binding = self._under_usual_names(maker, route, run) | binding
        if not binding and guess:
            binding = self._keys.bind(maker, run, guess=True)
        if named and not binding:
            return {run[-1]: _as_sent(maker, named.keys[-1], maker.draft.get(named.keys[-1].place))}
        return binding if any(isinstance(source, Source) for source in binding.values()) else {}

    def _under_usual_names(self, maker: Sketch, route: Route, run: Sequence[Key]) -> Binding:
        """One route may say {source_repo} where the thing's own route says {repo}."""
        usual = next(iter(self._catalog.at(route.shape[: run[-1].index + 1]).values()), None)
        ours = {key.index: key for key in run}
        keys = [key for key in self._catalog.route(usual).keys if key.index in ours] if usual else []
        return {ours[key.index]: source for key, source in self._keys.bind(maker, keys, guess=False).items()}

    def _with(self, sketch: Sketch, name: str, binding: Binding) -> Sketch:
        draft = sketch.draft
        for key, source in binding.items():
            draft = draft.put(key.place, self._registry.key(name, source) if isinstance(source, Source) else source)
        return replace(sketch, draft=draft)

    def _beneath(self, sketch: Sketch, name: str, first: Key) -> Sketch:
        """Earlier keys must name the very parents that the resource was made under."""
        maker = self._registry[name]
        ours, theirs = self._catalog.route(sketch.operation), self._catalog.route(maker.operation)
        by_index = {key.index: key for key in theirs.keys}
        for key in ours.keys:
            if key.index < first.index and ours.shape[: key.index + 1] == theirs.shape[: key.index + 1]:
                value = maker.draft.get(by_index[key.index].place)
                if owner_of(value) is None and "${" in str(value):
                    value = self._registry.key(name, sent_source(maker, key.name, value))
                if owner_of(value) != sketch.owner_at(key.place) or owner_of(value) is None:
                    sketch = sketch.put(key.place, value)
        return sketch

    def _named(self, sketch: Sketch, own: Producer, key: Key) -> Sketch | None:
        if "201" not in sketch.operation.responses and len(own.route.keys) == 1:
            return None
        schemas = self._catalog.spec.schemas
        slot = slot_at(sketch.draft, key.place, schemas)
        return made_unique(sketch, slot, schemas)

    def _by_other_means(self, sketch: Sketch, route: Route, key: Key) -> Sketch:
        want = self._keys.want(key)
        value = self._keys.of_ancestor(self._registry.lineage(sketch), want)
        for noun in nouns_of_key(key) if KEY in route.shape[key.index - 1 : key.index + 2 : 2] else ():
            for producer in nearest_first(self._catalog.making(noun), self._binder.held(sketch)):
                if value is None and (name := self._binder.resource(producer.operation)):
                    value = self._keys.best(name, as_key_of(want, noun))
        if value is None and not sketch.writes:
            return self._by_listing(sketch, route, key)
        return sketch if value is None else sketch.put(key.place, value)

    def _by_listing_of_its_schema(self, sketch: Sketch, route: Route, run: Sequence[Key]) -> Sketch | None:
        """For a read of /repos/{owner}/{name}, where there is no GET /repos, any list of repositories will do."""
        if sketch.writes or run[0] != route.keys[0] or "GET" in self._catalog.at(route.collection_of(run[0])):
            return None
        for listing in self._catalog.listings(self._catalog.schema_at(route.shape[: run[-1].index + 1])):
            maker = self._binder.maker(listing)
            if maker and (bound := self.bound_to(sketch, run, maker, guess=False)):
                return bound
        return None

    def _by_listing(self, sketch: Sketch, route: Route, key: Key) -> Sketch:
        listing = self._catalog.at(route.collection_of(key)).get("GET")
        name = self._binder.resource(listing) if listing and route.shape[key.index - 1] != KEY else None
        if name is None:
            return sketch
        want = self._keys.want(key)
        want = replace(want, name="_".join(split_key(key.name)[1]) or key.name)
        found = [source for _, source in self._keys.sources(self._registry[name], want) if "[" in str(source.capture)]
        return self._beneath(self._with(sketch, name, {key: found[0]}), name, key) if found else sketch

    def _after_its_opposite(self, sketch: Sketch, route: Route) -> Sketch:
        """DELETE /issues/{id}/lock, and a GET of it, need the PUT that locks."""
        operation, siblings = sketch.operation, self._catalog.at(route.shape)
        setter = siblings.get("PUT") or siblings.get("POST")
        if route.ends_in_key or not route.keys or setter is None or "DELETE" not in siblings:
            return sketch
        is_list = type_of(self._catalog.spec.schemas.flatten(success_schema(operation) or True)) == "array"
        is_collection = any(map(self._catalog.is_stored, self._catalog.adding_to(route.shape)))
        if operation.method not in ("GET", "DELETE") or is_list or is_collection:
            return sketch
        name = self._binder.resource(setter)
        if name is None or not {*sketch.parents} <= {*self._registry.lineage(self._registry[name])}:
            return sketch
        return sketch.needing(name)


def _as_sent(maker: Sketch, key: Key, value: str) -> Source | str:
    """A key that the maker took from another resource is taken from there again."""
    return value if owner_of(value) else sent_source(maker, key.name, value)
