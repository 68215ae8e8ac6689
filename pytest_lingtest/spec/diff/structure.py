"""How two shapes differ at their own level, and which of their inner schemas are to be compared next."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import zip_longest

from pytest_lingtest.spec.diff import variants
from pytest_lingtest.spec.diff.keywords import compare_null, compare_types, compare_values, listed
from pytest_lingtest.spec.diff.rules import Difference
from pytest_lingtest.spec.diff.shape import ANY_TYPE, Shape, Shapes
from pytest_lingtest.spec.diff.sunset import SUNSET, removal_by_sunset
from pytest_lingtest.spec.keywords import BROKEN, HIDDEN_BY, NESTING, UNIONS
from pytest_lingtest.spec.model import Direction, Schema

_MAX_COMBINED = 3
_NESTING = frozenset({"$ref", "discriminator", *NESTING})

# keyword: the type that it applies to, and the step into the value. Its mere presence constrains.
_CONSTRAINTS = {
    "not": (None, ""),
    "if": (None, ""),
    "then": (None, ""),
    "else": (None, ""),
    "contains": ("array", "[*]"),
    "unevaluatedItems": ("array", "[*]"),
    "propertyNames": ("object", ""),
}


@dataclass(frozen=True, slots=True)
class Inner:
    """Two shapes one `step` further in. Under a `condition` (not, if), tighter inside is not tighter outside."""

    step: str
    old: Shape
    new: Shape
    condition: str | None = None


Found = Iterator[Difference | Inner]


@dataclass(frozen=True)
class Comparison:
    """Compares the shapes of two specs, for requests or for responses. `as_text` is for values outside JSON."""

    before: Shapes
    after: Shapes
    direction: Direction
    as_text: bool
    today: date

    def compare(self, old: Shape, new: Shape) -> Found:
        if BROKEN in old.keywords or BROKEN in new.keywords:
            return  # the spec's own warning says so
        if old.forbidden or new.forbidden:
            if not new.forbidden:
                yield Difference("became-allowed", "is now allowed")
            elif not old.forbidden:
                yield Difference("became-forbidden", "is no longer allowed")
            return
        yield from compare_null(old, new)
        yield from variants.compare_discriminators(old, new)
        yield from self._choices(old, new) if old.unions or new.unions else self._plain(old, new)

    def _choices(self, old: Shape, new: Shape) -> Found:
        if max(len(old.unions), len(new.unions)) > _MAX_COMBINED:
            yield from _choice_by_choice(old, new)
            return
        before, after = variants.variants_of(old, self.before), variants.variants_of(new, self.after)
        pairs = variants.match(before, after)
        yield from variants.compare_choices(before, after, pairs, as_text=self.as_text)
        yield from variants.compare_exclusiveness(old, new, before, after)
        for a, b in pairs:
            yield Inner("", a.shape, b.shape)

    def _plain(self, old: Shape, new: Shape) -> Found:
        shared = old.types & new.types
        if types := compare_types(old.types, new.types, as_text=self.as_text):
            yield types
            # Whatever else differs follows from the change of type.
            unconstrained = any(shape.types == ANY_TYPE and shape.bare for shape in (old, new))
            if unconstrained or (types.name == "type-changed" and not shared):
                return
        yield from compare_values(old, new, as_text=self.as_text)
        yield from self._constraints(old, new)
        if "object" in shared:
            yield from self._properties(old, new)
            yield from self._other_properties(old, new)
            yield from self._subtypes(old, new)
            yield from _dependencies(old, new)
        if "array" in shared:
            yield from self._items(old, new)

    def _properties(self, old: Shape, new: Shape) -> Found:
        before, after = self._properties_in_direction(old, self.before), self._properties_in_direction(new, self.after)
        for name in before | after:
            step = _step(name)
            was, now = name in old.required, name in new.required
            if name not in after and name in old.properties:
                closed = name not in new.properties and False in _closing_schemas(new)
                yield self._sunset(old.properties[name], step) or self._removal(step, required=was, closed=closed)
            elif name not in before and name in new.properties:
                kind = "required-property-added" if now else "property-added"
                yield Difference(kind, f"{'required' if now else 'optional'} property was added", step)
            else:
                if was != now:
                    yield requirement(now, step)
                yield from self._inner(step, before.get(name, ()), after.get(name, ()))

    def _sunset(self, removed: Sequence[Schema], step: str) -> Difference | None:
        shape = self.before.of(removed)
        return removal_by_sunset(shape.first(SUNSET), self.today, deprecated="deprecated" in shape.keywords, path=step)

    def _removal(self, step: str, *, required: bool, closed: bool) -> Difference:
        if closed and self.direction == "request":
            return Difference("became-forbidden", "property was removed, and unknown ones are refused", step)
        if required:
            return Difference("required-property-removed", "required property was removed", step)
        return Difference("property-removed", "optional property was removed", step)

    def _properties_in_direction(self, shape: Shape, shapes: Shapes) -> dict[str, list[Schema]]:
        """The properties that go in this direction, with those that are required and not described."""
        absent = HIDDEN_BY[self.direction]
        undescribed: dict[str, list[Schema]] = {name: [] for name in sorted(shape.required - shape.properties.keys())}
        described = {name: found for name, found in shape.properties.items() if absent not in shapes.of(found).keywords}
        return described | undescribed

    def _other_properties(self, old: Shape, new: Shape) -> Found:
        yield from self._inner(".*", _closing_schemas(old), _closing_schemas(new))
        for keyword in ("patternProperties", "dependentSchemas"):
            before, after = old.named(keyword), new.named(keyword)
            for name in before | after:
                step = ".*" if keyword == "patternProperties" else ""
                yield from self._constraint(f"{keyword} {name}", step, before.get(name, []), after.get(name, []))

    def _subtypes(self, old: Shape, new: Shape) -> Found:
        """A parent with a discriminator can be any of its subtypes."""
        before, after = _subtypes_of(old), _subtypes_of(new)
        for tag in before:
            if tag in after:
                yield Inner("", self.before.of([{"$ref": before[tag]}]), self.after.of([{"$ref": after[tag]}]))

    def _items(self, old: Shape, new: Shape) -> Found:
        rests = [shape.every("items") for shape in (old, new)]
        yield from self._inner("[*]", *rests)
        prefixes = (shape.first("prefixItems") or [] for shape in (old, new))
        for index, (a, b) in enumerate(zip_longest(*prefixes)):
            yield from self._inner(f"[{index}]", rests[0] if a is None else [a], rests[1] if b is None else [b])

    def _constraints(self, old: Shape, new: Shape) -> Found:
        for keyword, (kind, step) in _CONSTRAINTS.items():
            if (keyword in old.keywords or keyword in new.keywords) and (not kind or kind in old.types & new.types):
                # With maxContains, an array that has more matching items can become invalid.
                is_condition = keyword in ("not", "if") or (keyword == "contains" and "maxContains" in new.keywords)
                for found in self._constraint(keyword, step, old.every(keyword), new.every(keyword)):
                    yield replace(found, condition=keyword) if isinstance(found, Inner) and is_condition else found

    def _constraint(self, keyword: str, step: str, before: list[Schema], after: list[Schema]) -> Found:
        # Several of one keyword, from the members of an allOf, are separate constraints in no particular order.
        before, after = (
            sorted(side, key=lambda schema: (schema not in before or schema not in after, _canonical_json(schema)))
            for side in (before, after)
        )
        for a, b in zip_longest(before, after):
            if a is None:
                yield Difference("constraint-added", f"`{keyword}` was added")
            elif b is None:
                yield Difference("constraint-removed", f"`{keyword}` was removed")
            else:
                yield from self._inner(step, [a], [b])

    def _inner(self, step: str, before: Sequence[Schema], after: Sequence[Schema]) -> Iterator[Inner]:
        # Most properties are scalars that did not change.
        if before != after or not all(map(_is_flat, before)):
            yield Inner(step, self.before.of(before), self.after.of(after))


def requirement(required: bool, path: str = "") -> Difference:
    """Something that was optional is now required, or the reverse."""
    word = "required" if required else "optional"
    return Difference(f"became-{word}", f"is now {word}", path)


def _choice_by_choice(old: Shape, new: Shape) -> Iterator[Inner]:
    """The combinations of many independent choices are too many to list. Those written alike are paired first."""
    alike = [a.members for a in old.unions if any(a.members == b.members for b in new.unions)]
    sides = (
        sorted(shape.unions, key=lambda union: alike.index(union.members) if union.members in alike else len(alike))
        for shape in (old, new)
    )
    for a, b in zip_longest(*sides):
        yield Inner("", replace(old, unions=(a,) if a else ()), replace(new, unions=(b,) if b else ()))


def _dependencies(old: Shape, new: Shape) -> Iterator[Difference]:
    before, after = old.named("dependentRequired"), new.named("dependentRequired")
    for name in before | after:
        was, now = (set[str]().union(*side.get(name, ())) for side in (before, after))
        if added := sorted(now - was):
            yield Difference("constraint-added", f"now needs {listed(added)} beside it", _step(name))
        if removed := sorted(was - now):
            yield Difference("constraint-removed", f"no longer needs {listed(removed)} beside it", _step(name))


def _subtypes_of(shape: Shape) -> dict[str, str]:
    """A subtype inherits its parent's discriminator, but its siblings are not its subtypes."""
    owner = shape.parts[0] if shape.parts else {}
    return {} if owner.keys() & UNIONS else dict(owner.get("discriminator", {}).get("mapping", {}))


def _closing_schemas(shape: Shape) -> list[Schema]:
    """The schemas for the properties that a shape does not name."""
    return shape.every("additionalProperties") + shape.every("unevaluatedProperties")


def _is_flat(schema: Schema) -> bool:
    """Whether a schema has no sub-schema, and so no reference."""
    return not isinstance(schema, dict) or _NESTING.isdisjoint(schema)


def _canonical_json(schema: Schema) -> str:
    return json.dumps(schema, sort_keys=True, default=str)


def _step(name: str) -> str:
    return f".{name}" if re.fullmatch(r"[^\W\d]\w*", name) else f"[{json.dumps(name, ensure_ascii=False)}]"
