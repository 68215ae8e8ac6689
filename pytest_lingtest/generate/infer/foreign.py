"""Binds the keys in queries, headers and bodies."""

from typing import TYPE_CHECKING, Any

from pytest_lingtest.generate.infer.keys import as_key_of
from pytest_lingtest.generate.infer.makers import nearest_first
from pytest_lingtest.generate.infer.routes import KEY
from pytest_lingtest.generate.infer.sketch import Sketch
from pytest_lingtest.generate.infer.slots import Slot, slots
from pytest_lingtest.generate.infer.unique import is_naming, made_unique, names_own_id
from pytest_lingtest.generate.infer.words import ROLE_WORDS, Words, endings, is_id, split_key, words
from pytest_lingtest.text.record import ABSENT

if TYPE_CHECKING:
    from pytest_lingtest.generate.infer.binder import Binder


class ForeignKeys:
    def __init__(self, binder: "Binder") -> None:
        self._binder = binder
        self._catalog = binder.catalog
        self._registry = binder.registry
        self._keys = binder.keys
        self._schemas = binder.spec.schemas

    def bound(self, sketch: Sketch) -> Sketch:
        every = list(slots(sketch.draft, self._schemas, with_path=False))
        linked = self._binder.links.to_parameters(sketch.operation)
        for slot in every:
            if slot.is_sent and sketch.draft.get(slot.place) is ABSENT:
                continue
            links = linked.get(slot.name) if linked and len(slot.place) == 2 else None
            if links and (key := self._binder.linked_key(links, for_write=sketch.writes)):
                sketch = sketch.put(slot.place, slot.holding(key))
            elif (slot.is_sent or self._names_the_subject(sketch, slot)) and self._can_hold_a_key(slot):
                sketch = self._bound_slot(sketch, slot, every)
        return sketch

    def key_for(self, sketch: Sketch, slot: Slot, noun: Words) -> str | None:
        """The key of a `noun`: the one in the sketch's lineage, or else a new one."""
        want = as_key_of(slot.want(self._schemas), noun)
        if key := self._keys.of_ancestor(self._registry.lineage(sketch), want):
            return key
        for producer in nearest_first(self._catalog.making(noun), self._binder.held(sketch)):
            if name := self._binder.resource(producer.operation):
                return self._keys.best(name, want)
        return None

    def _can_hold_a_key(self, slot: Slot) -> bool:
        return not slot.is_choice and slot.want(self._schemas).type in ("string", "integer", "number", None)

    def _names_the_subject(self, sketch: Sketch, slot: Slot) -> bool:
        """PUT /pets says in its body which pet it means, though the schema leaves `id` optional."""
        operation = sketch.operation
        is_candidate = slot.place == ("body", "id") and operation.method in ("PUT", "PATCH")
        return is_candidate and not self._catalog.producer(operation) and not self._catalog.route(operation).keys

    def _bound_slot(self, sketch: Sketch, slot: Slot, every: list[Slot]) -> Sketch:
        is_creation = self._catalog.producer(sketch.operation) is not None
        if sketch.writes and not is_creation and (changed := self._in_an_update(sketch, slot)):
            return changed
        if is_creation and self._is_own_name(sketch, slot, every):
            return sketch
        if not is_creation and (key := self._of_the_subject(sketch, slot)):
            return sketch.put(slot.place, slot.holding(key))
        nouns = self._nouns(sketch, slot)
        for noun in nouns:
            if key := self.key_for(sketch, slot, noun):
                return sketch.put(slot.place, slot.holding(key))
        # An example's id of a kind that we know, but cannot make here, is an id of nothing.
        is_stale = is_id(slot.name) and not slot.required and any(map(self._catalog.making, nouns))
        return sketch.put(slot.place, ABSENT) if is_stale else sketch

    def _in_an_update(self, sketch: Sketch, slot: Slot) -> Sketch | None:
        """An update repeats the keys of its path, keeps the names that are keys, and makes other names unique."""
        keys = self._catalog.route(sketch.operation).keys
        subject = sketch.owner_at(keys[-1].place) if keys else None
        if subject is None or len(slot.place) != 2 or slot.place[0] != "body":
            return None
        is_replacement = sketch.operation.method in ("PUT", "PATCH")
        same: Any = next((sketch.draft.get(key.place) for key in keys if words(key.name) == words(slot.name)), None)
        maker = self._registry[subject]
        if is_replacement and same is None and slot.name in {*maker.let, *maker.capture}:
            same = f"${{{subject}.{slot.name}}}"
        if same is not None and slot.type != "array":
            return sketch.put(slot.place, same)
        if (is_replacement or words(slot.name)[:1] == ("new",)) and is_naming(slot, self._keys.noun(maker)):
            own = {*split_key(slot.name)[0]} <= {*self._keys.noun(maker), "new"}
            return made_unique(sketch, slot, self._schemas) if own or words(slot.name)[-1] == "email" else None
        return None

    def _is_own_name(self, sketch: Sketch, slot: Slot, every: list[Slot]) -> bool:
        """The one name that a creation must have is its own, even if it is called `username`."""
        thing, key = split_key(slot.name)
        if is_id(slot.name) or not key:
            return len(slot.place) == 2 and slot.type == "string" and self._is_no_tie(sketch, slot)
        others = [other for other in every if other is not slot and other.is_sent and is_naming(other)]
        is_only_name = not others and len(slot.place) == 2 and slot.type == "string"
        return is_only_name or {*thing} <= {*self._keys.noun(sketch), "new"}

    def _is_no_tie(self, sketch: Sketch, slot: Slot) -> bool:
        """POST /users takes a `user_id` as its own; POST /teams/{id}/users takes that of a user who exists."""
        noun, producer = self._keys.noun(sketch), self._catalog.producer(sketch.operation)
        return names_own_id(slot.name, noun) and producer in self._catalog.making(noun)[:1]

    def _nouns(self, sketch: Sketch, slot: Slot) -> list[Words]:
        """The kinds of thing that a slot's name may refer to."""
        thing, key = split_key(slot.name)
        want = slot.want(self._schemas)
        if not thing:
            holders = [step for step in slot.place[1:-1] if isinstance(step, str)]
            return endings(words(holders[-1])) if holders and is_id(slot.name) else []
        if is_id(slot.name) or want.format == "uuid":
            return endings(thing)
        if thing == self._keys.noun(sketch):
            return []
        if thing[-1] in ROLE_WORDS or thing == ("user",):
            return [] if slot.has_example and want.type == "string" else endings(thing)
        return [thing] if key or (slot.required and not slot.has_example and want.type == "integer") else []

    def _of_the_subject(self, sketch: Sketch, slot: Slot) -> str | None:
        """A bare `ids` in POST /locks/release speaks of locks."""
        thing, key = split_key(slot.name)
        if thing or not key or len(slot.place) != 2 or (slot.has_example and not is_id(slot.name)):
            return None
        shape = self._catalog.route(sketch.operation).shape
        for collection in (shape, shape[:-1]):
            producers = self._catalog.adding_to(collection) if collection[-1:] != (KEY,) else ()
            if producers and (name := self._binder.resource(producers[0].operation)):
                return self._keys.best(name, slot.want(self._schemas))
        return None
