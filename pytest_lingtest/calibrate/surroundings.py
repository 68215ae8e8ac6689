"""Changes to what a request stands on: how its resources are made, and the writes before it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from pytest_lingtest.calibrate.complaints import Complaint
from pytest_lingtest.calibrate.guesses import options_in
from pytest_lingtest.calibrate.repairs import Repairs
from pytest_lingtest.calibrate.stock import Stock
from pytest_lingtest.generate.infer.keys import sent_source
from pytest_lingtest.generate.infer.routes import KEY, literals
from pytest_lingtest.generate.infer.sketch import Sketch
from pytest_lingtest.generate.infer.slots import Slot, slots
from pytest_lingtest.generate.infer.unique import holds_unique
from pytest_lingtest.generate.infer.words import snake, words
from pytest_lingtest.text.record import ABSENT

_MOST_BLIND_OFFERS = 3


class Surroundings:
    def __init__(self, stock: Stock, repairs: Repairs) -> None:
        self._stock = stock
        self._binder = stock.binder
        self._catalog = stock.binder.catalog
        self._registry = stock.binder.registry
        self._repairs = repairs
        self._offers: dict[str, set[str]] = {}

    def without_needs(self, sketch: Sketch) -> Iterator[Sketch]:
        """What was to be done first cannot be done; the request may work all the same."""
        if sketch.needs:
            yield replace(sketch, needs=())

    def variants(self, sketch: Sketch, complaint: Complaint, *, named: bool) -> Iterator[Sketch]:
        """Make a resource with a flag flipped, another choice or another operation; one the server `named`, or not."""
        made = self._stock.made(sketch)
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
        owned = [key.index + 1 for key in route.keys if sketch.owner_at(key.place)]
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

    def _is_worth_a_try(self, change: str, name: str, sketch: Sketch) -> bool:
        """A blind change means making the whole lineage anew, so the longer that is, the fewer are tried."""
        made, tried_for = self._stock.made(sketch), self._offers.setdefault(change, set())
        if len(made) == 1 or (len(tried_for) < _MOST_BLIND_OFFERS and (len(made) == 2 or name == made[-1])):
            tried_for.add(sketch.operation.key)
        return sketch.operation.key in tried_for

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
