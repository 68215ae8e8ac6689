"""How the keywords that constrain a single value differ between two shapes."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

from pytest_lingtest.spec.diff.rules import Difference
from pytest_lingtest.spec.diff.shape import ANY_TYPE, Shape, type_list
from pytest_lingtest.spec.keywords import BOUNDS, UNIONS, is_null
from pytest_lingtest.text import wording

_SCALARS = frozenset({"string", "number", "integer", "boolean"})
_MAX_LISTED = 8

# keyword: the type that it bounds, 1 for a floor or -1 for a ceiling, and the value that is no limit
_SIZES: dict[str, tuple[str, int, float]] = {
    "minLength": ("string", 1, 0),
    "maxLength": ("string", -1, math.inf),
    "minItems": ("array", 1, 0),
    "maxItems": ("array", -1, math.inf),
    "minContains": ("array", 1, 1),
    "maxContains": ("array", -1, math.inf),
    "minProperties": ("object", 1, 0),
    "maxProperties": ("object", -1, math.inf),
}
_WIDER_FORMATS = {("int32", "int64"), ("float", "double"), ("uri", "uri-reference"), ("email", "idn-email")}
_NO_OP_FORMATS = frozenset({"int64", "double", "password"})  # they refuse nothing that the bare type allows
_NO_OP_PATTERNS = frozenset({"", ".*", "^.*", "^.*$"})


def compare_types(old: frozenset[str], new: frozenset[str], *, as_text: bool) -> Difference | None:
    """In a URL, a header or a form every scalar is text, so a string can hold any of them."""
    before, after = (types | _SCALARS if as_text and "string" in types else types for types in (old, new))
    if before == after:
        return None
    name = "type-widened" if before < after else "type-narrowed" if after < before else "type-changed"
    return Difference(name, f"type changed from {_type_text(old)} to {_type_text(new)}")


def compare_null(old: Shape, new: Shape) -> Iterator[Difference]:
    nullable = new if new.nullable else old
    # A schema without a type allows null only by saying nothing; adding the type that was meant is no change.
    if old.nullable == new.nullable or not (nullable.unions or {"type", "enum"} & nullable.keywords.keys()):
        return
    if new.nullable:
        yield Difference("became-nullable", "may now be null")
    else:
        yield Difference("became-not-nullable", "may no longer be null")


def compare_values(old: Shape, new: Shape, *, as_text: bool) -> Iterator[Difference]:
    yield from _enums(old, new, _as_text if as_text else _as_json)
    for compare in (_formats, _patterns, _sizes, _ranges, _multiples, _unique_items, _defaults):
        yield from compare(old, new)


def listed(values: Iterable[str]) -> str:
    """Some values for a message, without letting a long enum swamp it."""
    return wording.listed(list(values), _MAX_LISTED)


def _enums(old: Shape, new: Shape, serialize: Callable[[Any], str]) -> Iterator[Difference]:
    def values(shape: Shape) -> dict[str, None] | None:
        extensible = (value for value in shape.every("x-extensible-enum") if isinstance(value, list))
        found = shape.enum if shape.enum is not None else next(extensible, None)
        return None if found is None else dict.fromkeys(map(serialize, found))

    before, after = values(old), values(new)
    if before is None or after is None:
        if new.enum is not None and after is not None:
            yield Difference("enum-added", f"is now limited to {listed(after)}")
        elif old.enum is not None and before is not None:
            yield Difference("enum-removed", f"is no longer limited to {listed(before)}")
        return
    added, removed = [value for value in after if value not in before], [v for v in before if v not in after]
    if added and before and len(removed) == len(before):
        yield Difference("enum-replaced", f"values changed from {listed(before)} to {listed(after)}")
        return
    if removed:
        yield Difference("enum-value-removed", f"enum lost {listed(removed)}")
    if added:
        name = "enum-value-added" if old.enum is not None else "extensible-enum-value-added"
        yield Difference(name, f"enum gained {listed(added)}")


def _formats(old: Shape, new: Shape) -> Iterator[Difference]:
    for keyword in ("format", "contentEncoding", "contentMediaType"):
        before, after = (shape.first(keyword) for shape in (old, new))
        if before == after or (None in (before, after) and (before or after) in _NO_OP_FORMATS):
            continue
        if before is None:
            yield Difference("format-added", f"{keyword} {after} was added")
        elif after is None:
            yield Difference("format-removed", f"{keyword} {before} was removed")
        elif old.types == new.types:  # otherwise the change of type has said it
            wider, narrower = (before, after) in _WIDER_FORMATS, (after, before) in _WIDER_FORMATS
            name = "format-widened" if wider else "format-narrowed" if narrower else "format-changed"
            yield Difference(name, f"{keyword} changed from {before} to {after}")


def _patterns(old: Shape, new: Shape) -> Iterator[Difference]:
    if "string" not in old.types & new.types:
        return
    before, after = (set(shape.every("pattern")) - _NO_OP_PATTERNS for shape in (old, new))
    added, removed = listed(sorted(after - before)), listed(sorted(before - after))
    if added and removed:
        yield Difference("pattern-changed", f"pattern changed from {removed} to {added}")
    elif added:
        yield Difference("pattern-added", f"pattern {added} was added")
    elif removed:
        yield Difference("pattern-removed", f"pattern {removed} was removed")


def _sizes(old: Shape, new: Shape) -> Iterator[Difference]:
    for keyword, (kind, sign, neutral) in _SIZES.items():
        if keyword in old.keywords or keyword in new.keywords:
            before, after = (max((sign * n for n in s.every(keyword)), default=sign * neutral) for s in (old, new))
            if before != after:
                was, now = ("none" if value == -math.inf else str(sign * value) for value in (before, after))
                yield from _applied(_bound(after > before, f"{keyword} changed from {was} to {now}"), kind, old, new)


def _ranges(old: Shape, new: Shape) -> Iterator[Difference]:
    if not any(keyword in old.keywords or keyword in new.keywords for keyword in BOUNDS):
        return
    whole = (old.types & new.types) & {"integer", "number"} == {"integer"}
    for keyword, sign in (("minimum", 1), ("maximum", -1)):
        (before, was), (after, now) = (_limit(shape, keyword, sign, whole=whole) for shape in (old, new))
        if before != after:
            yield from _applied(_bound(after > before, f"{keyword} changed from {was} to {now}"), "integer", old, new)


def _applied(bound: Difference, kind: str, old: Shape, new: Shape) -> Iterator[Difference]:
    """A bound beside a type that it cannot bound is a mistake. Its author meant something, so a person should look."""
    if kind in old.types & new.types:
        yield bound
    elif old.types == new.types and not _is_variant(new):
        yield Difference("constraint-changed", f"{bound.detail}, which has no effect on type {_type_text(new.types)}")


def _is_variant(shape: Shape) -> bool:
    """Whether a shape is one of several choices, so that a bound beside them may be meant for another."""
    return any(sum(not is_null(member) for member in members) > 1 for union in UNIONS for members in shape.every(union))


def _limit(shape: Shape, keyword: str, sign: int, *, whole: bool) -> tuple[tuple[float, bool], str]:
    """The tightest limit on one side, ordered so that greater is tighter, and how to say it."""
    limits = [((-math.inf, False), "none")]
    for exclusive, name in ((False, keyword), (True, f"exclusive{keyword.title()}")):
        for value in shape.every(name):
            order = (sign * value, exclusive)
            if whole:  # among integers, "over 0" is "at least 1"
                order = (math.floor(sign * value) + 1 if exclusive else math.ceil(sign * value), False)
            limits.append((order, f"{value} (exclusive)" if exclusive else str(value)))
    return max(limits)


def _multiples(old: Shape, new: Shape) -> Iterator[Difference]:
    before, after = (shape.first("multipleOf") for shape in (old, new))
    if before == after or "integer" not in old.types & new.types:
        return
    detail = f"multipleOf changed from {before or 'none'} to {after or 'none'}"
    neutral = None if "number" in old.types else 1
    was, now = (Fraction(str(step)) if step else None for step in (before or neutral, after or neutral))
    if now and (not was or was % now):
        yield _bound(True, detail)
    if was and (not now or now % was):
        yield _bound(False, detail)


def _unique_items(old: Shape, new: Shape) -> Iterator[Difference]:
    before, after = "uniqueItems" in old.keywords, "uniqueItems" in new.keywords
    if before != after and "array" in old.types & new.types:
        yield _bound(after, "items must now be unique" if after else "items need no longer be unique")


def _defaults(old: Shape, new: Shape) -> Iterator[Difference]:
    before, after = (shape.first("default") for shape in (old, new))
    # A default that is only now written down is most likely what the server always did.
    if before is not None and before != after:
        now = "none" if after is None else _as_json(after)
        yield Difference("default-changed", f"default changed from {_as_json(before)} to {now}")
    if "deprecated" in new.keywords and "deprecated" not in old.keywords:
        yield Difference("became-deprecated", "is now deprecated")


def _bound(tighter: bool, detail: str) -> Difference:
    return Difference("bound-tightened" if tighter else "bound-loosened", detail)


def _type_text(types: frozenset[str]) -> str:
    return "any" if types == ANY_TYPE else " or ".join(type_list(types)) or "null"


def _as_json(value: Any) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return json.dumps(int(value) if whole else value, ensure_ascii=False, sort_keys=True, default=str)


def _as_text(value: Any) -> str:
    return _as_json(value if isinstance(value, str) else _as_json(value))
