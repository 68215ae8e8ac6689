"""Changes to the keys in a request's path."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from pytest_lingtest.calibrate.references import References
from pytest_lingtest.calibrate.stock import Stock
from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.infer.fields import OWN
from pytest_lingtest.generate.infer.makers import candidates
from pytest_lingtest.generate.infer.routes import Key, noun_of, runs
from pytest_lingtest.generate.infer.sketch import Sketch, owner_of
from pytest_lingtest.generate.infer.slots import Slot, slot_at, slots
from pytest_lingtest.generate.infer.unique import made_unique
from pytest_lingtest.generate.infer.words import snake, split_key


class Rekeying:
    """`look` makes a resource, so that its real response is known; it tells whether there was one."""

    def __init__(self, stock: Stock, look: Callable[[str], bool]) -> None:
        self._stock = stock
        self._binder = stock.binder
        self._catalog = stock.binder.catalog
        self._registry = stock.binder.registry
        self._keys = stock.binder.keys
        self._look = look
        self._references = References(stock)

    def borrowed(self, sketch: Sketch) -> Iterator[Sketch]:
        """The keys, and what they need, with which another operation on the same thing worked."""
        route = self._catalog.route(sketch.operation)
        item = route.shape[: route.keys[-1].index + 1] if route.keys else None
        for other in list(self._stock.working.values()) if item else ():
            theirs = self._catalog.route(other.operation)
            if theirs.keys and theirs.shape[: theirs.keys[-1].index + 1] == item:
                values = [other.draft.get(key.place) for key in theirs.keys]
                if all(map(owner_of, values)):
                    moved = replace(sketch, needs=other.needs)
                    for key, value in zip(route.keys, values, strict=True):
                        moved = moved.put(key.place, value)
                    yield moved

    def other_keys(self, sketch: Sketch) -> Iterator[Sketch]:
        route = self._catalog.route(sketch.operation)
        for run in reversed(runs(route)):
            if self._is_known_good(sketch, run):
                continue
            yield from self._of_other_producers(sketch, run)
            for key in reversed(run):
                slot = slot_at(sketch.draft, key.place, self._binder.spec.schemas)
                if not self._binder.is_pinned(sketch.operation, slot):
                    yield from self._of_the_same_resource(sketch, key)
                    yield from islice(self._references.all(sketch, slot), 8)
                    yield from self._listed(sketch, key) if not sketch.writes else self._made_up(sketch, slot)

    def _is_known_good(self, sketch: Sketch, run: list[Key]) -> bool:
        """Whether a request has worked with these keys of this kind of thing, on this very route."""

        def keys_of(each: Sketch) -> list[object]:
            keys = [key for key in self._catalog.route(each.operation).keys if key in run]
            found = [it for key in keys for it in placeholders.find(each.draft.get(key.place))]
            return [(self._stock.kind(it.owner), it.name) for it in found if it.owner]

        shape, ours = self._catalog.route(sketch.operation).shape, keys_of(sketch)
        item = shape[: run[-1].index + 1]
        # Some servers want the name on a thing's own route, and the id on those beneath it.
        end = None if shape == item else len(item)
        others = (it for it in self._stock.working.values() if self._catalog.route(it.operation).shape[:end] == item)
        return len(ours) == len(run) and any(keys_of(other) == ours for other in others)

    def _of_other_producers(self, sketch: Sketch, run: list[Key]) -> Iterator[Sketch]:
        route = self._catalog.route(sketch.operation)
        found = candidates(self._catalog, route, run, self._binder.held(sketch), for_write=sketch.writes)
        makers = [self._stock.working.get(key) for key in dict.fromkeys(it.producer.operation.key for it in found)]
        if self._is_guessed(sketch, run) and run[-1] == route.keys[-1]:
            makers += self._writes_into(sketch, run[0])
        current = sketch.owner_at(run[-1].place)
        for maker in makers[:4]:
            if maker and maker.operation is not sketch.operation and (run[-1] == route.keys[-1] or current is None):
                base, name = self._stock.attached(replace(sketch, needs=()), maker)
                if name != current and (
                    bound := self._binder.paths.bound_to(base, run, self._registry[name], guess=True)
                ):
                    yield bound

    def _writes_into(self, sketch: Sketch, key: Key) -> Iterator[Sketch | None]:
        """POST /workers/heartbeat makes no promise to make a worker, but one with a name of our own may appear."""
        collection = self._catalog.route(sketch.operation).collection_of(key)
        for maker in self._stock.writes():
            if self._catalog.route(maker.operation).shape[:-1] == collection:
                named = [it for it in slots(maker.draft, self._binder.spec.schemas) if it.place == ("body", key.name)]
                yield from (made_unique(maker, slot, self._binder.spec.schemas) for slot in named)

    def _of_the_same_resource(self, sketch: Sketch, key: Key) -> Iterator[Sketch]:
        name = sketch.owner_at(key.place)
        if name is not None and name in self._registry:
            for score, source in self._keys.sources(self._registry[name], self._keys.want(key))[:4]:
                if score >= OWN:
                    yield sketch.put(key.place, self._registry.key(name, source))

    def _listed(self, sketch: Sketch, key: Key) -> Iterator[Sketch]:
        """For a read, take the key from a listing of the collection, or of one beside it that has such a field."""
        route = self._catalog.route(sketch.operation)
        collection, want = route.collection_of(key), self._keys.want(key)
        parents = [it for it in route.keys if it.index < len(collection)]
        for base in [sketch, *islice(self._stock.proven(sketch), 1)]:
            for listing in self._listings(collection, parents, want.name):
                theirs = self._catalog.route(listing.operation).keys
                for ours, other in zip(parents, theirs, strict=True):
                    listing = listing.put(other.place, base.draft.get(ours.place))
                if self._binder.guard.guessed(listing) or not self._look(name := self._binder.register(listing)):
                    continue
                wants = [want, replace(want, name=snake(split_key(want.name)[1]) or want.name)]
                found = [source for each in wants for _, source in self._keys.sources(listing, each)[:2]]
                for source in found:
                    yield replace(base, needs=()).put(key.place, self._registry.key(name, source))

    def _listings(self, collection: tuple[str, ...], parents: list[Key], wanted: str) -> Iterator[Sketch]:
        start = parents[-1].index + 1 if parents else 0
        nouns = {noun_of(collection), split_key(wanted)[0]}
        for listing in list(self._stock.working.values()):
            route = self._catalog.route(listing.operation)
            is_beside = route.shape[:start] == collection[:start] and len(route.keys) == len(parents)
            is_related = route.shape == collection or (parents and noun_of(route.shape) in nouns)
            if not listing.writes and is_beside and is_related and not route.ends_in_key:
                yield listing

    def _made_up(self, sketch: Sketch, slot: Slot) -> Iterator[Sketch]:
        """A POST may take any name; one that nothing has yet can hit nothing."""
        if sketch.operation.method == "POST" and "${" not in str(slot.value):
            yield from filter(None, [made_unique(sketch, slot, self._binder.spec.schemas)])

    def _is_guessed(self, sketch: Sketch, run: list[Key]) -> bool:
        return any(key in run for key in self._binder.guard.guessed(sketch))
