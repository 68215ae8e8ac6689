"""Changes to what a request stands on: its keys, the producers of its resources, and the writes before it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from pytest_lingtest.artifacts import placeholders
from pytest_lingtest.artifacts.record import ABSENT
from pytest_lingtest.generate.infer.catalog import runs
from pytest_lingtest.generate.infer.fields import OWN
from pytest_lingtest.generate.infer.keys import sent_source
from pytest_lingtest.generate.infer.makers import candidates
from pytest_lingtest.generate.infer.routes import KEY, Key, literals, noun_of
from pytest_lingtest.generate.infer.sketch import Sketch, owner_of
from pytest_lingtest.generate.infer.slots import Slot, slots
from pytest_lingtest.generate.infer.unique import holds_unique, made_unique
from pytest_lingtest.generate.infer.words import snake, split_key, words
from pytest_lingtest.probe.calibrate.complaints import Complaint
from pytest_lingtest.probe.calibrate.guesses import options_in
from pytest_lingtest.probe.calibrate.references import References
from pytest_lingtest.probe.calibrate.repairs import Repairs
from pytest_lingtest.probe.calibrate.stock import Stock

_MOST_BLIND_OFFERS = 3


class Surroundings:
    """`look` makes a resource, so that its real response is known; it tells whether there was one."""

    def __init__(self, stock: Stock, repairs: Repairs, look: Callable[[str], bool]) -> None:
        self._stock = stock
        self._repairs = repairs
        self._look = look
        self._references = References(stock)
        self._binder = stock.binder
        self._catalog = stock.binder.catalog
        self._registry = stock.binder.registry
        self._keys = stock.binder.keys
        self._offers: dict[str, set[str]] = {}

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

    def without_needs(self, sketch: Sketch) -> Iterator[Sketch]:
        """What was to be done first cannot be done; the request may work all the same."""
        if sketch.needs:
            yield replace(sketch, needs=())

    def other_keys(self, sketch: Sketch) -> Iterator[Sketch]:
        route = self._catalog.route(sketch.operation)
        for run in reversed(runs(route)):
            if self._is_known_good(sketch, run):
                continue
            yield from self._of_other_producers(sketch, run)
            for key in reversed(run):
                slot = self._slot(sketch, key)
                if not self._binder.is_pinned(sketch.operation, slot):
                    yield from self._of_the_same_resource(sketch, key)
                    yield from islice(self._references.all(sketch, slot), 8)
                    yield from self._listed(sketch, key) if not sketch.writes else self._made_up(sketch, slot)

    def proven(self, sketch: Sketch) -> Iterator[Sketch]:
        """Stand on the variants of resources that other requests turned out to need."""
        plain = [name for name in self._made(sketch) if name not in self._stock.helped]
        for rank, (better, times) in enumerate(self._stock.helped.most_common(6)):
            beneath = self._registry.lineage(self._registry[better])
            for name in plain if times > 1 or rank == 0 else ():
                if self._stock.kind(name) == self._stock.kind(better) and name not in beneath:
                    yield self._registry.swapped(sketch, name, better)

    def variants(self, sketch: Sketch, complaint: Complaint, *, named: bool) -> Iterator[Sketch]:
        """Make a resource with a flag flipped, another choice or another operation; one the server `named`, or not."""
        made = self._made(sketch)
        blind = [name for name in made if name not in self._stock.helped]
        for name in reversed(made if named else blind):
            for variant, label in self._variants_of(self._registry[name], complaint, named=named):
                if named or self._is_worth_a_try(f"{name} {label}", name, sketch):
                    other = self._registry.name_of(variant) or self._registry.add(variant, f"{name}_{label}")
                    yield self._registry.swapped(sketch, name, other)
        said = {*words(str(complaint))}
        for name in reversed(made if named else blind):
            for rival in self._stock.rivals(name, sketch):
                is_named = bool(said & (self._route_words(rival) - self._route_words(name)))
                if is_named if named else self._is_worth_a_try(rival, name, sketch):
                    yield self._registry.swapped(sketch, name, rival)

    def _route_words(self, name: str) -> set[str]:
        route = self._catalog.route(self._registry[name].operation)
        return {word for segment in literals(route.shape) for word in words(segment)}

    def after_a_sibling(self, sketch: Sketch, *, near: bool) -> Iterator[Sketch]:
        """Run another write on the same thing first. The `near` ones share all but the last segment of the path."""
        route = self._catalog.route(sketch.operation)
        owned = [key.index + 1 for key in route.keys if owner_of(sketch.draft.get(key.place))]
        least = owned[-1] if owned else self._near(route.shape)
        siblings = [
            maker
            for shared, maker in self._stock.beside(sketch)
            if shared >= least and (shared >= self._near(route.shape)) == near and not self._moves_its_subject(maker)
        ]
        for maker in siblings[:16]:
            base, name = self._stock.attached(sketch, maker)
            if near and (mirrored := self._mirroring(base, name)):
                yield mirrored
            yield base.needing(name)

    def _made(self, sketch: Sketch) -> list[str]:
        lineage = self._registry.lineage(sketch)
        return [name for name in lineage if name in self._registry and self._registry[name].writes]

    def _is_worth_a_try(self, change: str, name: str, sketch: Sketch) -> bool:
        """A blind change means making the whole lineage anew, so the longer that is, the fewer are tried."""
        made, tried_for = self._made(sketch), self._offers.setdefault(change, set())
        if len(made) == 1 or (len(tried_for) < _MOST_BLIND_OFFERS and (len(made) == 2 or name == made[-1])):
            tried_for.add(sketch.operation.key)
        return sketch.operation.key in tried_for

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

    def _moves_its_subject(self, maker: Sketch) -> bool:
        return maker.cleanup is not None and self._catalog.producer(maker.operation) is None

    @staticmethod
    def _near(shape: tuple[str, ...]) -> int:
        return len(shape) if shape[-2:-1] == (KEY,) else len(shape) - 1

    def _mirroring(self, sketch: Sketch, name: str) -> Sketch | None:
        """A DELETE with a body names what the POST before it sent."""
        maker, body = self._registry[name], sketch.operation.body
        sent = maker.draft.get(("body",))
        if body is None or not isinstance(sent, dict) or not sent:
            return None
        mirrored = replace(sketch, draft=replace(sketch.draft, media=sketch.draft.media or body.media[0]))
        for slot in slots(mirrored.draft, self._binder.spec.schemas):
            if slot.place == ("body", slot.name) and (value := sent.get(slot.name, ABSENT)) is not ABSENT:
                is_its_own = holds_unique(value) or "${this." in str(value)
                mirrored = mirrored.put(
                    slot.place, self._registry.key(name, sent_source(maker, slot.name, value)) if is_its_own else value
                )
        return mirrored.needing(name)

    def _variants_of(self, maker: Sketch, complaint: Complaint, *, named: bool) -> Iterator[tuple[Sketch, str]]:
        def is_switch(slot: Slot) -> bool:
            is_listed = slot.is_choice or (slot.is_free_text and len(options_in(slot.description, slot)) > 1)
            return slot.place[0] == "body" and (slot.type == "boolean" or is_listed)

        switches = [slot for slot in slots(maker.draft, self._binder.spec.schemas) if is_switch(slot)]
        # A flag that is set was set for a reason.
        switches = [slot for slot in switches if bool(complaint.about(slot)) == named and slot.value is not True]
        switches.sort(key=lambda slot: slot.type != "boolean")
        for slot in switches[:5]:
            for variant in islice(self._repairs.options(maker, slot, ""), 1 if slot.type == "boolean" else 3):
                value = variant.draft.get(slot.place)
                if value is not ABSENT and "${" not in str(value):
                    label = snake(words(slot.name)) if value is True else f"not_{snake(words(slot.name))}"
                    yield variant, label if isinstance(value, bool) else snake(words(str(value)))

    def _of_other_producers(self, sketch: Sketch, run: list[Key]) -> Iterator[Sketch]:
        route = self._catalog.route(sketch.operation)
        found = candidates(self._catalog, route, run, self._binder.held(sketch), for_write=sketch.writes)
        makers = [self._stock.working.get(key) for key in dict.fromkeys(it.producer.operation.key for it in found)]
        if self._is_guessed(sketch, run) and run[-1] == route.keys[-1]:
            makers += self._writes_into(sketch, run[0])
        current = owner_of(sketch.draft.get(run[-1].place))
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
        name = owner_of(sketch.draft.get(key.place))
        if name is not None and name in self._registry:
            for score, source in self._keys.sources(self._registry[name], self._keys.want(key))[:4]:
                if score >= OWN:
                    yield sketch.put(key.place, self._registry.key(name, source))

    def _listed(self, sketch: Sketch, key: Key) -> Iterator[Sketch]:
        """For a read, take the key from a listing of the collection, or of one beside it that has such a field."""
        route = self._catalog.route(sketch.operation)
        collection, want = route.collection_of(key), self._keys.want(key)
        parents = [it for it in route.keys if it.index < len(collection)]
        for base in [sketch, *islice(self.proven(sketch), 1)]:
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

    def _slot(self, sketch: Sketch, key: Key) -> Slot:
        return next(slot for slot in slots(sketch.draft, self._binder.spec.schemas) if slot.place == key.place)
