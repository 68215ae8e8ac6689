"""Changes to the values of a request."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from more_itertools import roundrobin

from pytest_lingtest.calibrate import guesses
from pytest_lingtest.calibrate.complaints import Complaint, Remark
from pytest_lingtest.calibrate.references import References
from pytest_lingtest.calibrate.stock import Stock
from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.infer.sketch import Sketch, owner_of
from pytest_lingtest.generate.infer.slots import Slot, slots
from pytest_lingtest.generate.infer.unique import UNIQUE, holds_unique, is_naming, made_unique
from pytest_lingtest.generate.infer.verbs import DESTROY_WORDS
from pytest_lingtest.generate.infer.words import Words, is_id, words
from pytest_lingtest.request.draft import Place
from pytest_lingtest.request.fill import left_out
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.record import ABSENT

_RISKY = DESTROY_WORDS | {"force", "overwrite", "all", "cascade", "recursive"}
"""A flag or a choice with such a word could widen a write, so it is never tried."""


class Repairs:
    def __init__(self, stock: Stock) -> None:
        self._binder = stock.binder
        self._schemas = stock.binder.spec.schemas
        self._references = References(stock)

    def as_told(self, sketch: Sketch, complaint: Complaint, *, may_invent: bool) -> Iterator[Sketch]:
        """Mend the fields that the server names: all at once, then each in turn in other ways."""
        sketch = _open_to_a_body(sketch)
        named = [(slot, said) for slot in self._slots(sketch) if (said := complaint.about(slot))]
        phrases = [" ".join(words(slot.name)) for slot, _ in named]
        # "Invalid content type" is not about `type` as well.
        named = [it for it, own in zip(named, phrases, strict=True) if not any(f" {own}" in other for other in phrases)]
        named += self._undeclared(sketch, complaint) if may_invent else []
        named.sort(key=lambda pair: pair[0].is_sent)
        together = sketch
        for slot, said in named:
            if not slot.is_sent or named[0][0].is_sent:
                together = next(self.options(together, slot, said), together)
        yield together
        yield from roundrobin(*[islice(self.options(sketch, slot, said), 8) for slot, said in named])

    def untold(self, sketch: Sketch, complaint: Complaint) -> Iterator[Sketch]:
        """Where the server names no field: send less, or unique names, or something instead of nothing."""
        sketch = _open_to_a_body(sketch)
        every, said = self._slots(sketch), str(complaint)
        if guesses.is_taken(said):
            yield from self.distinct(sketch)
        optional = [slot for slot in every if slot.is_sent and not slot.required]
        yield self._without(sketch, [slot for slot in optional if not any(placeholders.find(slot.value))])
        yield from (sketch.put(slot.place, ABSENT) for slot in optional[:8])
        if sketch.draft.media and sketch.draft.get(("body",)) in (ABSENT, {}):
            yield self._with_everything(sketch, [slot for slot in every if slot.place[0] == "body"])
        for slot in every:
            if slot.is_sent and not isinstance(slot.value, dict) and not any(placeholders.find(slot.value)):
                yield from islice(self._references.all(sketch, slot), 3)

    def additions(self, sketch: Sketch, complaint: Complaint) -> Iterator[Sketch]:
        """Add each optional field, and try other values for those that are sent."""
        sketch, said = _open_to_a_body(sketch), str(complaint)
        wider = "body" if sketch.draft.media else "query"
        every = [slot for slot in self._slots(sketch) if slot.is_sent or slot.place[0] == wider]
        every = [slot for slot in every if sketch.writes or slot.is_sent or slot.type == "string"]
        yield from roundrobin(*[islice(self.options(sketch, slot, "", said), 3) for slot in every[:12]])

    def distinct(self, sketch: Sketch) -> Iterator[Sketch]:
        """Ways to make a creation differ from the one before."""
        every = [slot for slot in self._slots(sketch) if slot.place[0] == "body" and not holds_unique(slot.value)]
        texts = [slot for slot in every if slot.is_free_text and not any(placeholders.find(slot.value))]
        for slot in sorted(texts, key=lambda slot: (not slot.is_sent, not is_naming(slot)))[:8]:
            if unique := made_unique(sketch, slot, self._schemas):
                yield unique
        for slot in every:
            if slot.type == "object" and "properties" not in slot.schema:
                yield sketch.put((*slot.place, "title"), f"test{UNIQUE}")

    def options(self, sketch: Sketch, slot: Slot, said: str, context: str = "") -> Iterator[Sketch]:
        """Other values for one slot, likeliest first. `said` is of this slot, and `context` of the request."""
        seen = {sketch.identity}
        for option in self._options(sketch, slot, said, context):
            value = option.draft.get(slot.place)
            if option.identity not in seen and self._is_allowed(sketch.operation, slot, value):
                seen.add(option.identity)
                yield option

    def _options(self, sketch: Sketch, slot: Slot, said: str, context: str) -> Iterator[Sketch]:
        def put(values: Iterable[Any]) -> Iterator[Sketch]:
            return (sketch.put(slot.place, value) for value in values)

        if (pinned := self._binder.pins.value(sketch.operation, slot)) is not ABSENT:
            yield sketch.put(slot.place, pinned)
            return
        if key := self._binder.pinned_key(sketch.operation, slot):
            yield sketch.put(slot.place, slot.holding(key))
        droppable = [ABSENT] if slot.is_sent and not slot.required else []
        if guesses.is_taken(said) and (unique := made_unique(sketch, slot, self._schemas)):
            yield unique
        if slot.is_sent and said:
            yield from put(droppable if guesses.is_unwanted(said) else [])
            yield from put(guesses.by_rule(slot, said))
        if slot.type in ("string", None):
            yield from put(guesses.options_in(said, slot))
        yield from islice(self._references.sure(sketch, slot), 4)
        if owner_of(slot.value) and not said:
            return  # a made-up value in place of a real key would pass by testing nothing
        yield from put(self._described(slot))
        yield from islice(self._references.possible(sketch, slot, said if slot.is_sent else ""), 5)
        if is_naming(slot) and (unique := made_unique(sketch, slot, self._schemas)):
            yield unique
        yield from put(self._plain(slot))
        yield from put(guesses.by_rule(slot, said) if said else [])
        yield from put(droppable)
        if slot.is_free_text:
            yield from put(guesses.texts_like(context))
            yield from filter(None, [made_unique(sketch, slot, self._schemas)])

    def _described(self, slot: Slot) -> list[Any]:
        if slot.is_choice:
            return list(placeholders.escape(slot.schema.get("enum", [])))
        if slot.type not in ("string", None):
            return []
        by_name = guesses.texts_like(slot.name)
        return [*by_name, *guesses.options_in(slot.description, slot), *guesses.texts_like(slot.description[:80])]

    def _plain(self, slot: Slot) -> Iterator[Any]:
        """What the generator would send if the slot were required; for a list or an object, with something in it."""
        if slot.type == "boolean":
            yield not (slot.value if slot.is_sent else slot.schema.get("default"))
            return
        schema = {key: value for key, value in slot.schema.items() if key != "default"}
        filled: dict[str, dict[str, Any]] = {
            "array": {"minItems": 1},
            "object": {"required": list(schema.get("properties", {}))[:12]},
        }
        variants = [{"allOf": [variant]} for variant in (schema.get("oneOf") or schema.get("anyOf") or [])[:6]]
        for each in ({"allOf": [schema], **filled.get(slot.type or "", {})}, schema, *variants):
            with suppress(Unfillable):
                yield placeholders.escape(self._binder.values.value(each, slot.name))

    def _is_allowed(self, operation: Operation, slot: Slot, value: Any) -> bool:
        """A request that breaks the spec would make no happy case, even if this server takes it."""
        if value is ABSENT:
            return True
        if is_id(slot.name) and slot.type != "string" and not any(placeholders.find(value)):
            return bool(self._binder.pins.value(operation, slot) == value)  # any other number may be someone's
        if (value is True and _RISKY & {*words(slot.name)}) or (isinstance(value, str) and _RISKY & {*words(value)}):
            return False
        return any(placeholders.find(value)) or self._schemas.is_valid(slot.schema, value, "request")

    def _slots(self, sketch: Sketch) -> list[Slot]:
        operation, spec = sketch.operation, self._binder.spec
        closed = {(it.location, it.name) for it in operation.parameters if left_out(it, spec)}
        choices = [slot for slot in slots(sketch.draft, self._schemas) if slot.place[0] != "path" or slot.is_choice]
        return [slot for slot in choices if slot.place not in closed]

    def _undeclared(self, sketch: Sketch, complaint: Complaint) -> list[tuple[Slot, str]]:
        """Fields that the server asks for and the spec does not list. They go where the spec leaves room."""
        every = self._slots(sketch)
        known = {words(slot.name) for slot in every}
        open_objects = [slot.place for slot in every if slot.type == "object" and "properties" not in slot.schema]
        home: Place = ("body",) if sketch.draft.media else ("query",)
        return [
            (Slot(place, {}, False, ABSENT), remark.text)
            for remark in complaint.remarks
            for place in _asked_for(remark, home, known, open_objects)
            if self._has_room(sketch, place)
        ]

    @staticmethod
    def _has_room(sketch: Sketch, place: Place) -> bool:
        holders = (sketch.draft.get(place[:end]) for end in range(1, len(place)))
        return all(
            it is ABSENT or isinstance(it, list if isinstance(step, int) else dict)
            for it, step in zip(holders, place[1:], strict=True)
        )

    def _with_everything(self, sketch: Sketch, every: list[Slot]) -> Sketch:
        for slot in every[:12]:
            if not slot.is_sent and slot.type != "boolean":
                sketch = next(self.options(sketch, slot, ""), sketch)
        return sketch

    @staticmethod
    def _without(sketch: Sketch, unwanted: list[Slot]) -> Sketch:
        for slot in unwanted:
            sketch = sketch.put(slot.place, ABSENT)
        return sketch


def _asked_for(remark: Remark, home: Place, known: set[Words], open_objects: list[Place]) -> list[Place]:
    """Where the unknown fields of one remark go: under its own field, in an open object that it names, or at `home`."""
    if remark.field and isinstance(remark.field[-1], str) and words(remark.field[-1]) not in known:
        return [(*home, *remark.field)] if len(remark.field) < 4 else []
    said = {*words(remark.text)}
    named = (place for place in open_objects if said.intersection(words(str(place[-1]))[:1]))
    inside = (*home, *remark.field) if remark.field else next(named, home)
    return [
        (*home, *name.split(".")) if words(name.partition(".")[0]) in known else (*inside, name)
        for name in guesses.missing_names(remark.text)
        if words(name) not in known
    ]


def _open_to_a_body(sketch: Sketch) -> Sketch:
    """An optional body that was left out can still be filled."""
    body = sketch.operation.body
    media = next((media for media in body.media if is_json(media.media_type)), None) if body else None
    if sketch.draft.media or media is None or not sketch.writes:
        return sketch
    return replace(sketch, draft=replace(sketch.draft, media=media))
