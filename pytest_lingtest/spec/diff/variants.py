"""Which member of an old `anyOf` or `oneOf` became which of the new, whatever their order and names."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pytest_lingtest.spec.diff.keywords import compare_types, listed
from pytest_lingtest.spec.diff.rules import Difference
from pytest_lingtest.spec.diff.shape import Shape, Shapes, type_list
from pytest_lingtest.spec.model import Schema

_ALIKE = 0.5  # the share of property names that two objects need in common to be one object, edited


@dataclass(frozen=True, eq=False)
class Variant:
    """One member, and the whole shape when that member is chosen."""

    member: Schema
    shape: Shape
    shapes: Shapes

    @cached_property
    def name(self) -> str | None:
        return self.shapes.schemas.name_of(self.member) or self.own.first("title")

    @cached_property
    def own(self) -> Shape:
        """What the member adds; what all variants share cannot tell them apart."""
        return self.shape if self.member is True else self.shapes.of([self.member])

    @cached_property
    def tags(self) -> dict[str, list[Any]]:
        """The properties whose values are listed, such as `"kind": {"const": "cat"}`."""
        enums = {name: self.shapes.of(schemas).enum for name, schemas in self.shape.properties.items()}
        return {name: values for name, values in enums.items() if values}

    @property
    def label(self) -> str:
        fields = f" with {listed(self.own.properties)}" if self.own.properties else ""
        return self.name or " or ".join(type_list(self.shape.types)) + fields

    def excludes(self, other: "Variant") -> bool:
        """Whether it is plain that no value can be both."""
        shared = self.tags.keys() & other.tags.keys()
        tagged_apart = any(all(value not in other.tags[name] for value in self.tags[name]) for name in shared)
        return tagged_apart or not self.shape.types & other.shape.types

    def covers(self, other: "Variant") -> bool:
        return self.shape.bare and other.shape.types <= self.shape.types


def variants_of(shape: Shape, shapes: Shapes) -> list[Variant]:
    """The members of nested unions are listed as members of the outer one."""
    found: list[Variant] = []
    for member, chosen in shapes.variants(shape):
        nested = member is not True and len(chosen.unions) >= len(shape.unions) > 0
        found += variants_of(chosen, shapes) if nested else [Variant(member, chosen, shapes)]
    return found


def match(old: list[Variant], new: list[Variant]) -> list[tuple[Variant, Variant]]:
    """Pair the members that are written alike, then the rest by similarity, the most similar first."""
    pairs: list[tuple[Variant, Variant]] = []
    before, after = [], list(new)
    for variant in old:
        twin = next((other for other in after if other.member == variant.member), None)
        if twin is None:
            before.append(variant)
        else:
            pairs.append((variant, twin))
            after.remove(twin)
    scored = [(score, a, b) for a in before for b in after if (score := _similarity(a, b))]
    for _, a, b in sorted(scored, key=lambda entry: -entry[0]):
        if a in before and b in after:
            pairs.append((a, b))
            before.remove(a)
            after.remove(b)
    return pairs


def compare_choices(
    old: list[Variant], new: list[Variant], pairs: list[tuple[Variant, Variant]], *, as_text: bool
) -> Iterator[Difference]:
    """The variants that were added or removed. If a whole type was, that is reported instead."""
    before, after = (frozenset[str]().union(*(variant.shape.types for variant in side)) for side in (old, new))
    if types := compare_types(before, after, as_text=as_text):
        yield types
    paired = {variant for pair in pairs for variant in pair}
    for side, others, types_there, name, verb in (
        (old, new, after, "variant-removed", "removed"),
        (new, old, before, "variant-added", "added"),
    ):
        for variant in side:
            alone = variant not in paired and not any(other.covers(variant) for other in others)
            if alone and variant.shape.types & types_there:
                yield Difference(name, f"variant {variant.label} was {verb}")


def compare_exclusiveness(old: Shape, new: Shape, before: list[Variant], after: list[Variant]) -> Iterator[Difference]:
    """`oneOf` refuses a value that fits two members, so wrapping a schema in one can refuse what it allowed."""
    was, now = (bool(shape.unions) and shape.unions[0].exclusive for shape in (old, new))
    if was or not now or "discriminator" in new.keywords:
        return
    for variant in before:
        fits = [other for other in after if _fits(variant, other)]
        if len(fits) > 1:
            yield Difference("variants-overlap", f"is now a oneOf, and old values fit {len(fits)} of its variants")


def compare_discriminators(old: Shape, new: Shape) -> Iterator[Difference]:
    before, after = (shape.first("discriminator") or {} for shape in (old, new))
    was, now = before.get("propertyName"), after.get("propertyName")
    if was and now and was != now:
        yield Difference("discriminator-changed", f"discriminator changed from {was} to {now}")
    elif now and not was:
        yield Difference("discriminator-added", f"discriminator {now} was added")
    elif was and not now:
        yield Difference("discriminator-removed", f"discriminator {was} was removed")
    elif was and now:
        if removed := [value for value in before["mapping"] if value not in after["mapping"]]:
            yield Difference("enum-value-removed", f"discriminator {now} lost {listed(removed)}")
        if added := [value for value in after["mapping"] if value not in before["mapping"]]:
            yield Difference("enum-value-added", f"discriminator {now} gained {listed(added)}")


def _fits(value: Variant, variant: Variant) -> bool:
    shape = variant.shape
    closed = False in shape.every("additionalProperties")
    objects = shape.types == value.shape.types == {"object"}
    return objects and not closed and shape.required <= value.shape.required and not variant.excludes(value)


def _similarity(old: Variant, new: Variant) -> float:
    """0 for two different things."""
    if old.name and old.name == new.name:
        return 10
    if old.excludes(new):
        return 0
    before, after = (variant.shape if True in (old.member, new.member) else variant.own for variant in (old, new))
    names = [side.properties.keys() | side.required for side in (before, after)]
    shared = len(names[0] & names[1]) / len(names[0] | names[1]) if names[0] and names[1] else _ALIKE
    same_tag = any(len(values) == 1 and new.tags.get(name) == values for name, values in old.tags.items())
    if shared < _ALIKE and not same_tag:
        return 0
    differing = sum(before.keywords.get(key) != after.keywords.get(key) for key in before.keywords | after.keywords)
    return shared + same_tag + (before.required == after.required) / 10 + 0.05 / (1 + differing)
