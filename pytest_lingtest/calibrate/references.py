"""Keys of real things that a parameter or a property may want."""

from collections.abc import Iterator

from pytest_lingtest.calibrate.stock import Stock
from pytest_lingtest.generate.infer.fields import Want
from pytest_lingtest.generate.infer.keys import as_key_of, sent_source
from pytest_lingtest.generate.infer.sketch import Sketch, Source, owner_of
from pytest_lingtest.generate.infer.slots import Slot
from pytest_lingtest.generate.infer.words import ROLE_WORDS, Words, endings, ends_in, is_id, snake, split_key, words

_NOT_KEYS = frozenset({"date", "date-time", "binary", "byte", "uri", "url"})
_PROSE = frozenset({"pattern", "message", "title", "description", "body", "text", "content", "comment", "reason"})
_NAMED_ALIKE = 37
"""The least score of a field, at any depth, that has the wanted name."""


class References:
    """Each method yields the request with one slot filled by the key of something that this run makes."""

    def __init__(self, stock: Stock) -> None:
        self._stock = stock
        self._binder = stock.binder
        self._registry = stock.binder.registry
        self._keys = stock.binder.keys

    def sure(self, sketch: Sketch, slot: Slot) -> Iterator[Sketch]:
        """Keys that the slot's own name asks for."""
        want, (thing, key) = slot.want(self._binder.spec.schemas), split_key(slot.name)
        if _takes_a_key(slot, want):
            yield from self._from_the_path(sketch, slot)
            if key or slot.place[0] == "path" or slot.type != "string" or ROLE_WORDS & {*thing}:
                yield from self._by_noun(sketch, slot, want, endings(thing), surely=True)

    def possible(self, sketch: Sketch, slot: Slot, said: str = "") -> Iterator[Sketch]:
        """Keys that a field of the same name, a description or the server's words suggest."""
        want = slot.want(self._binder.spec.schemas)
        if _takes_a_key(slot, want) and not ends_in(slot.name, _PROSE):
            yield from self._by_field_name(sketch, slot, want)
            nouns = self._nouns_in(f"{slot.name} {slot.description[:120]} {said}", sketch)
            yield from self._by_noun(sketch, slot, want, nouns)

    def all(self, sketch: Sketch, slot: Slot) -> Iterator[Sketch]:
        yield from self.sure(sketch, slot)
        yield from self.possible(sketch, slot)

    def _from_the_path(self, sketch: Sketch, slot: Slot) -> Iterator[Sketch]:
        for key in self._binder.catalog.route(sketch.operation).keys if slot.place[0] != "path" else ():
            if words(key.name) == words(slot.name) and owner_of(value := sketch.draft.get(key.place)):
                yield sketch.put(slot.place, slot.holding(value))

    def _by_noun(
        self, sketch: Sketch, slot: Slot, want: Want, nouns: list[Words], *, surely: bool = False
    ) -> Iterator[Sketch]:
        for noun in nouns:
            if not surely and (is_id(slot.name) or want.type == "integer") and slot.place[0] == "path":
                return  # a number fits any id, so only the parameter's own name may say whose it is
            for base, name in self._instances(sketch, slot, noun):
                if self._registry[name].twin:
                    yield from self._ready_made(sketch, slot, noun)
                for _, source in self._keys.sources(self._registry[name], as_key_of(want, noun))[:2]:
                    yield self._put(base, slot, name, source)

    def _ready_made(self, sketch: Sketch, slot: Slot, noun: Words) -> Iterator[Sketch]:
        """A parent's `default_branch` saves making a second branch."""
        want = Want(snake(("default", *noun)), slot.want(self._binder.spec.schemas).type)
        for name in self._registry.ancestors(sketch):
            for source in self._named_alike(self._registry[name], want):
                yield self._put(sketch, slot, name, source)

    def _instances(self, sketch: Sketch, slot: Slot, noun: Words) -> Iterator[tuple[Sketch, str]]:
        """One that the request has, or a new one; a second one first, if another field already names that."""
        held = self._registry.ancestors(sketch)
        held = [name for name in held if noun in self._keys.nouns(self._registry[name]) and self._registry[name].writes]
        makers = [maker for maker in self._stock.makers_of(noun, sketch) if maker.operation is not sketch.operation]
        instances = [(sketch, name) for name in held[:1]] + [self._stock.attached(sketch, it) for it in makers[:1]]
        for base, name in instances:
            others = (
                value
                for place, value in base.draft.leaves()
                if place[: len(slot.place)] != slot.place and place[0] != "path"
            )
            if name in map(owner_of, others):
                yield base, self._stock.twin(name)
            yield base, name

    def _by_field_name(self, sketch: Sketch, slot: Slot, want: Want) -> Iterator[Sketch]:
        """A `sha` or a `lease_id` in the response of a resource at hand, or of a write beside this one."""
        thing, key = split_key(slot.name)
        if not thing and (is_id(slot.name) or slot.place[0] != "path"):
            return
        for name in reversed(self._registry.ancestors(sketch)) if thing else ():
            for source in self._named_alike(self._registry[name], want):
                yield self._put(sketch, slot, name, source)
        near = [maker for _, maker in self._stock.beside(sketch)]
        makers = near if key and not thing else near + [it for it in self._stock.writes() if key and it not in near]
        longest = len(self._registry.lineage(sketch)) + is_id(slot.name)
        makers = [maker for maker in makers if len(self._registry.lineage(maker)) <= longest]
        for maker in [maker for maker in makers if self._named_alike(maker, want)][:3]:
            base, name = self._stock.attached(sketch, maker)
            for source in self._named_alike(self._registry[name], want):
                yield self._put(base, slot, name, source)

    def _named_alike(self, maker: Sketch, want: Want) -> list[Source]:
        wanted = words(want.name)
        found = [
            sent_source(maker, key.name, maker.draft.get(key.place))
            for key in self._binder.catalog.route(maker.operation).keys[-1:]
            if words(key.name) == wanted and self._binder.catalog.route(maker.operation).ends_in_key
        ]
        scored = self._keys.sources(maker, want)
        found += [it for score, it in scored if score >= _NAMED_ALIKE and words(it.name)[-len(wanted) :] == wanted]
        return found[:3]

    def _nouns_in(self, text: str, sketch: Sketch) -> list[Words]:
        """The kinds of thing that a description mentions, other than what the operation itself makes."""
        said, own = words(text), self._keys.nouns(sketch) if self._binder.catalog.producer(sketch.operation) else set()
        phrases = [said[start : start + size] for start in range(len(said)) for size in (2, 1)]
        nouns = (noun for phrase in phrases for noun in endings(phrase)[:: len(phrase)])
        return [noun for noun in dict.fromkeys(nouns) if noun not in own and self._stock.makers_of(noun, sketch)][:3]

    def _put(self, sketch: Sketch, slot: Slot, name: str, source: Source) -> Sketch:
        return sketch.put(slot.place, slot.holding(self._registry.key(name, source)))


def _takes_a_key(slot: Slot, want: Want) -> bool:
    return not slot.is_choice and want.type in ("string", "integer", "number", None) and want.format not in _NOT_KEYS
