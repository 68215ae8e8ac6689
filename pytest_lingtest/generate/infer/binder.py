"""Binds the keys of a request to resources, and makes those resources."""

from collections.abc import Sequence

from pytest_lingtest.cases import placeholders
from pytest_lingtest.config.generate_settings import GenerateSettings
from pytest_lingtest.generate.danger import Guard
from pytest_lingtest.generate.infer.catalog import Catalog
from pytest_lingtest.generate.infer.cleanup import Cleanups
from pytest_lingtest.generate.infer.foreign import ForeignKeys
from pytest_lingtest.generate.infer.keys import Keys
from pytest_lingtest.generate.infer.links import Linked, Links
from pytest_lingtest.generate.infer.paths import PathKeys
from pytest_lingtest.generate.infer.pins import Pins
from pytest_lingtest.generate.infer.registry import Registry
from pytest_lingtest.generate.infer.routes import Shape, literals, noun_of
from pytest_lingtest.generate.infer.sketch import Sketch, Source
from pytest_lingtest.generate.infer.slots import Slot, parameter_slot, slots
from pytest_lingtest.generate.infer.unique import uniquely_named
from pytest_lingtest.generate.infer.verbs import LOGIN_WORDS
from pytest_lingtest.generate.infer.words import snake, words
from pytest_lingtest.request.fill import Filler
from pytest_lingtest.request.values import Unfillable, Values
from pytest_lingtest.secrets.redact import looks_sensitive
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.record import ABSENT

_LONGEST_CHAIN = 12


class Binder:
    """The one place where an operation becomes a sketch, for a case or for a resource."""

    def __init__(
        self, spec: Spec, settings: GenerateSettings, registry: Registry | None = None, *, reads_only: bool = False
    ) -> None:
        self._reads_only = reads_only
        self.spec = spec
        self.values = Values(spec.schemas)
        self._filler = Filler(spec, self.values)
        self.registry = registry or Registry()
        self.catalog = Catalog(spec)
        self.keys = Keys(self.catalog, self.registry)
        self.guard = Guard(self.catalog, self.registry)
        self.cleanups = Cleanups(self.keys, self.guard, self._filler)
        self.pins = Pins(settings, self.catalog)
        self.links = Links(self.catalog)
        self.foreign = ForeignKeys(self)
        self.paths = PathKeys(self)
        self._makers: dict[str, Sketch | None] = {}
        self._underway: list[str] = []

    def case(self, operation: Operation) -> Sketch:
        """The request of an operation's happy case. Raises Unfillable."""
        producer = self.catalog.producer(operation)
        must_differ = producer is not None and (self.catalog.is_stored(producer) or "409" in operation.responses)
        sketch = self.paths.with_a_member(self._sketch(operation, named=must_differ))
        return self.cleanups.added(self.guard.secured(sketch))

    def maker(self, operation: Operation) -> Sketch | None:
        """The request by which an operation serves as a resource, or None if there can be no safe one."""
        if operation.key not in self._makers:
            if operation.key in self._underway or len(self._underway) > _LONGEST_CHAIN:
                return None
            self._makers[operation.key] = self._new_maker(operation)
        return self._makers[operation.key]

    def resource(self, operation: Operation) -> str | None:
        maker = self.maker(operation)
        return self.register(maker) if maker else None

    def register(self, sketch: Sketch) -> str:
        return self.registry.name_of(sketch) or self.registry.add(sketch, *self._names_for(sketch))

    def _names_for(self, sketch: Sketch) -> list[str]:
        """Where several operations make a `label`, the one under /orgs/{org} is `org_label`."""
        route, producer = self.catalog.route(sketch.operation), self.catalog.producer(sketch.operation)
        noun = self.keys.noun(sketch) or ("thing",)
        parents = producer.parent_keys if producer else route.keys
        above = [noun_of(route.shape[: key.index]) for key in reversed(parents)]
        above += [words(segment) for segment in reversed(literals(route.shape)[:-1])]
        names = [snake(noun), *(snake((*qualifier, *noun)) for qualifier in dict.fromkeys(above) if qualifier != noun)]
        rivals = [other for other in self.catalog.making(noun) if other.noun == noun]
        if parents and len({other.collection for other in rivals}) > 1:
            names = names[1:] or names
        return names if sketch.writes else [f"any_{name}" for name in names]

    def held(self, sketch: Sketch) -> set[Shape]:
        """The collections of which the sketch already has a member."""
        makers = (self.registry[name] for name in self.registry.ancestors(sketch))
        return {producer.collection for maker in makers if (producer := self.catalog.producer(maker.operation))}

    def linked_key(self, links: Sequence[Linked], *, for_write: bool) -> str | None:
        for linked in links:
            is_usable = self.catalog.producer(linked.operation) or linked.operation.method == "POST" or not for_write
            name = self.resource(linked.operation) if is_usable and linked.operation.method != "DELETE" else None
            if name and (source := linked.source(self.registry[name])):
                return self.registry.key(name, source)
        return None

    def pinned(self, sketch: Sketch) -> Sketch:
        """The sketch with a person's values and producers in place."""
        for slot in slots(sketch.draft, self.spec.schemas) if self.pins.has_producers else ():
            if self.pins.is_wanted(sketch.operation, slot) and (key := self.pinned_key(sketch.operation, slot)):
                sketch = sketch.put(slot.place, slot.holding(key))
        return self.pins.applied(sketch)

    def pinned_key(self, operation: Operation, slot: Slot) -> str | None:
        pin = self.pins.producer(operation, slot)
        name = pin and self.resource(pin.operation)
        if not pin or not name:
            return None
        if pin.capture:
            return self.registry.key(name, Source(slot.name, capture=pin.capture))
        return self.keys.best(name, slot.want(self.spec.schemas))

    def is_pinned(self, operation: Operation, slot: Slot) -> bool:
        return self.pins.value(operation, slot) is not ABSENT or self.pins.producer(operation, slot) is not None

    def reason_to_skip(self, sketch: Sketch) -> str | None:
        if danger := self.guard.danger(sketch):
            return f"destructive: {danger}"
        if secret := self._missing_credential(sketch):
            return f"it logs in, which takes real credentials; {self.pins.advice(sketch.operation, secret)}"
        for slot in self.invented(sketch) if sketch.writes else ():
            if slot.type == "integer" or self.catalog.names_a_stored_thing(sketch.operation, slot.name):
                return f"nothing in the spec makes {{{slot.name}}}; {self.pins.advice(sketch.operation, slot)}"
        return None

    def _missing_credential(self, sketch: Sketch) -> Slot | None:
        segments = literals(self.catalog.route(sketch.operation).shape)
        if not any("".join(words(segment)) in LOGIN_WORDS for segment in segments[-1:]):
            return None
        for slot in slots(sketch.draft, self.spec.schemas):
            is_secret = slot.is_sent and looks_sensitive(slot.name) and not any(placeholders.find(slot.value))
            if is_secret and not self.is_pinned(sketch.operation, slot):
                return slot
        return None

    def _new_maker(self, operation: Operation) -> Sketch | None:
        try:
            sketch = self._sketch(operation, named=operation.method in ("POST", "PUT"))
        except Unfillable:
            return None
        if self.reason_to_skip(sketch) or self.invented(sketch) or (self._reads_only and sketch.writes):
            return None
        return self.cleanups.added(sketch)

    def invented(self, sketch: Sketch) -> list[Slot]:
        """The path keys for which neither a resource, a person nor the spec gave a value."""
        places = {key.place for key in self.guard.guessed(sketch)}
        guessed = (it for it in sketch.operation.parameters if (it.location, it.name) in places)
        found = (parameter_slot(sketch.draft, parameter, self.spec.schemas) for parameter in guessed)
        return [slot for slot in found if not slot.has_example and not self.is_pinned(sketch.operation, slot)]

    def _sketch(self, operation: Operation, *, named: bool) -> Sketch:
        self._underway.append(operation.key)
        try:
            sketch = self.paths.bound(Sketch(self._filler.fill(operation)))
            sketch = self.foreign.bound(sketch)
            if named and not self._is_named_by_its_path(sketch):
                sketch = uniquely_named(sketch, self.keys.noun(sketch), self.spec.schemas)
            return self.pinned(sketch)
        finally:
            self._underway.pop()

    def _is_named_by_its_path(self, sketch: Sketch) -> bool:
        """An empty body is still given its name, as servers tend to take `{}` for no body."""
        producer = self.catalog.producer(sketch.operation)
        return producer is not None and producer.named and sketch.draft.get(("body",)) != {}
