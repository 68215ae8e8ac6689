"""Why a value does not fit a schema, in one short line for each place."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, TypeVar

from pytest_lingtest.spec.keywords import WRITE_ONLY, json_type
from pytest_lingtest.text.pointers import pointer
from pytest_lingtest.text.wording import counted, listed

T = TypeVar("T")

MAX_ERRORS = 20_000

_MAX_REPORTED = 100
_WIDTH = 80
_MAX_LISTED = 8
_PLAIN_NAME = re.compile(r"[A-Za-z_$@][A-Za-z_-]{0,39}")


@dataclass(frozen=True, slots=True)
class Mismatch:
    """`pointer` is a JSON pointer into the value, empty for the whole of it. `message` does not repeat it.

    `place` is the pointer with `*` for each index, and for each key that is data, such as an id in a map.
    """

    pointer: str
    message: str
    keyword: str
    expected: str
    actual: str
    place: str = field(default="", compare=False)

    @property
    def fault(self) -> str:
        """What stays the same when the same rule is broken by other data."""
        return f"{self.place} {'not' if self.keyword == 'falseSchema' else self.keyword}".lstrip()


def explain(errors: Iterable[Any], *, strict: bool = False) -> Iterator[Mismatch]:
    """Mismatches for the validator's errors. A failed union is explained by the branch that came closest."""
    for error in errors:
        kind = _kind(error)
        if kind == "OneOfMultipleValid" and error.instance is None and not strict:
            continue  # Marking each branch nullable is how OpenAPI 3.0 is made to admit null.
        if kind in ("AnyOf", "OneOfNotValid"):
            yield from _no_branch(error, strict)
        elif kind in _SPECIAL:
            yield from _SPECIAL[kind](error)
        elif kind in _EXPECTED:
            yield _mismatch(error, _EXPECTED[kind](error.kind), _actual(error, kind))
        elif not gave_up(error):
            yield _mismatch(error, f"a value that satisfies {error.kind.name}", _short(error.instance))


def gave_up(error: Any) -> bool:
    """Whether an error says only that a pattern met its limit, which proves nothing about the value."""
    return _kind(error) in ("BacktrackLimitExceeded", "RegexEngineFailure")


def distinct(found: Iterable[Mismatch]) -> list[Mismatch]:
    """Each mismatch once. Where the type is wrong, that is all there is to say."""
    once = list(dict.fromkeys(found))
    mistyped = {mismatch.pointer for mismatch in once if mismatch.keyword == "type"}
    return [mismatch for mismatch in once if mismatch.keyword == "type" or mismatch.pointer not in mistyped]


def sample(found: Sequence[T], fault_of: Callable[[T], object]) -> list[T]:
    """As many as are worth reporting, in their order. Repeats of one fault never crowd out another."""
    firsts = set({fault_of(item): index for index, item in reversed(list(enumerate(found)))}.values())
    chosen = sorted(range(len(found)), key=lambda index: index not in firsts)[:_MAX_REPORTED]
    return [found[index] for index in sorted(chosen)]


def _place(error: Any) -> str:
    named = {str(name) for keyword, name in pairwise(error.evaluation_path) if keyword == "properties"}
    return pointer(*(token if str(token) in named else "*" for token in error.instance_path))


def _kind(error: Any) -> str:
    return type(error.kind).__name__.rpartition("_")[2]


def _mismatch(error: Any, expected: str, actual: str) -> Mismatch:
    message = f"expected {expected}, got {actual}"
    return Mismatch(pointer(*error.instance_path), message, error.kind.name, expected, actual, _place(error))


def _short(value: Any) -> str:
    """A value is shown whole or not at all: part of a secret could not be recognised and redacted."""
    if isinstance(value, dict):
        return f"an object with {_listed(list(value), 4)}" if value else "{}"
    if isinstance(value, list):
        return f"an array of {counted(len(value), 'item')}" if value else "[]"
    if isinstance(value, str) and len(value) > _WIDTH:
        return f"a text of {len(value)} characters"
    return json.dumps(value, ensure_ascii=False, default=float)


def _listed(values: list[Any], most: int = _MAX_LISTED) -> str:
    return listed([*map(_short, values[:most]), *values[most:]], most)  # The rest are only counted.


def _actual(error: Any, kind: str) -> str:
    if kind.endswith(("Length", "Items", "Properties")) and kind.startswith(("Min", "Max")):
        return str(len(error.instance))
    if kind == "Type" and not isinstance(error.instance, dict | list | None):
        shown = _short(error.instance)
        return shown if shown.startswith("a ") else f"{json_type(error.instance)} {shown}"
    return _short(error.instance)


def _types(names: Iterable[str]) -> str:
    return " or ".join(sorted(set(names), key=lambda name: (name == "null", name)))


def _missing(error: Any) -> Iterator[Mismatch]:
    name = error.kind.property
    here, place = pointer(*error.instance_path, name), _place(error) + pointer(name)
    yield Mismatch(here, f"required property {_short(name)} is missing", "required", "present", "missing", place)


def _unexpected(error: Any) -> Iterator[Mismatch]:
    for name in error.kind.unexpected:
        message = f"property {_short(name)} is not in the spec, which allows no others"
        place = _place(error) + pointer(name if _PLAIN_NAME.fullmatch(name) else "*")
        yield Mismatch(pointer(*error.instance_path, name), message, error.kind.name, "absent", "present", place)


def _no_branch(error: Any, strict: bool) -> Iterator[Mismatch]:
    here = pointer(*error.instance_path)
    branches = [found for branch in error.kind.context if (found := distinct(explain(branch, strict=strict)))]
    if len(branches) < len(error.kind.context):
        return  # A branch failed only for a reason that we do not count.
    fitting = [found for found in branches if not any(m.keyword == "type" and m.pointer == here for m in found)]
    if not fitting:
        expected = [m.expected for found in branches for m in found if m.keyword == "type" and m.pointer == here]
        wanted, actual = _types(name for names in expected for name in names.split(" or ")), _actual(error, "Type")
        yield Mismatch(here, f"expected {wanted}, got {actual}", "type", wanted, actual, _place(error))
    elif len(fitting) > 1 and all(len(found) == 1 and found[0].pointer == here for found in fitting):
        yield _mismatch(error, " or ".join(found[0].expected for found in fitting[:_MAX_LISTED]), fitting[0][0].actual)
    else:
        yield from min(fitting, key=_distance)


def _distance(found: list[Mismatch]) -> tuple[int, int, int]:
    """A wrong constant suggests another branch's tag, and a deep fault suggests the right branch."""
    wrong_tags = sum(mismatch.keyword in ("const", "enum") for mismatch in found)
    missing = sum(mismatch.keyword == "required" for mismatch in found)
    return wrong_tags, len(found) + missing, -max(mismatch.pointer.count("/") for mismatch in found)


def _many_branches(error: Any) -> Iterator[Mismatch]:
    fitting = sum(not errors for errors in error.kind.context)
    yield _mismatch(error, "a match with exactly one oneOf branch", f"a match with {fitting}")


def _ruled_out(error: Any) -> Iterator[Mismatch]:
    if isinstance(error.kind.schema, dict) and WRITE_ONLY in error.kind.schema:
        message = f"property {_short(error.instance_path[-1])} is writeOnly, so no response may hold it"
        yield Mismatch(pointer(*error.instance_path), message, "writeOnly", "absent", "present", _place(error))
    else:
        yield _mismatch(error, 'a value that "not" does not rule out', _short(error.instance))


_SPECIAL: dict[str, Callable[[Any], Iterator[Mismatch]]] = {
    "Required": _missing,
    "AdditionalProperties": _unexpected,
    "UnevaluatedProperties": _unexpected,
    "Not": _ruled_out,
    "OneOfMultipleValid": _many_branches,
}
_EXPECTED: dict[str, Callable[[Any], str]] = {
    "Type": lambda kind: _types(kind.types),
    "Enum": lambda kind: ("one of " if len(kind.options) > 1 else "") + (_listed(kind.options) or "no value here"),
    "Constant": lambda kind: _short(kind.expected_value),
    "Format": lambda kind: f"format {kind.format}",
    "Pattern": lambda kind: f"a match of {kind.pattern if len(kind.pattern) <= _WIDTH else 'its pattern'}",
    "Minimum": lambda kind: f"at least {kind.limit}",
    "Maximum": lambda kind: f"at most {kind.limit}",
    "ExclusiveMinimum": lambda kind: f"more than {kind.limit}",
    "ExclusiveMaximum": lambda kind: f"less than {kind.limit}",
    "MultipleOf": lambda kind: f"a multiple of {kind.multiple_of}",
    "MinLength": lambda kind: f"at least {counted(kind.limit, 'character')}",
    "MaxLength": lambda kind: f"at most {counted(kind.limit, 'character')}",
    "MinItems": lambda kind: f"at least {counted(kind.limit, 'item')}",
    "MaxItems": lambda kind: f"at most {counted(kind.limit, 'item')}",
    "MinProperties": lambda kind: f"at least {counted(kind.limit, 'property', 'properties')}",
    "MaxProperties": lambda kind: f"at most {counted(kind.limit, 'property', 'properties')}",
    "UniqueItems": lambda kind: "no repeated item",
    "FalseSchema": lambda kind: "no value here",
}
