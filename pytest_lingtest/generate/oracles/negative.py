"""Requests that are wrong in one way. Where the spec promises no refusal, a case asks only that nothing crashes."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.binding import UNIQUE
from pytest_lingtest.generate.oracles.base_case import REFUSED, BaseCase, label
from pytest_lingtest.generate.oracles.limits import limits
from pytest_lingtest.generate.oracles.unknown_keys import unknown_key_cases
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.text.record import ABSENT

OVERFLOW = 2**63
# A server may turn a number into text, and this one will not be the name of anything.
A_NUMBER = 987654321987

_WRONG_TYPES: dict[str | None, tuple[Any, str]] = {
    "integer": ("not-a-number", "text"),
    "number": ("not-a-number", "text"),
    "boolean": ("not-a-boolean", "text"),
    "object": ("not-an-object", "text"),
    "array": (A_NUMBER, "a number"),
    "string": (A_NUMBER, "a number"),
}


def negative_cases(base: BaseCase) -> Iterator[TestCase]:
    for derive, most in _RULES:
        yield from islice(derive(base), most)


def _missing(base: BaseCase) -> Iterator[TestCase]:
    for slot in base.slots:
        if slot.required and slot.is_sent and "default" not in slot.schema:
            name = label(slot.place)
            yield from _invalid(base, slot, ABSENT, f"missing {name}", f"a request without {name}")


def _wrong_type(base: BaseCase) -> Iterator[TestCase]:
    # Many frameworks take a number for text on purpose, so text is tried only where there is nothing else.
    for slot in sorted(base.slots, key=lambda slot: (slot.type == "string", not slot.required, not slot.is_sent)):
        is_typed = _in_json(base, slot) or (slot.required and slot.type in ("integer", "number"))
        if is_typed and slot.type in _WRONG_TYPES:
            value, what = _WRONG_TYPES[slot.type]
            yield from _invalid(base, slot, value, f"wrong type {label(slot.place)}", f"{what} as {label(slot.place)}")


def _out_of_range(base: BaseCase) -> Iterator[TestCase]:
    found = [limit for limit in limits(base) if limit.beyond is not ABSENT]
    for is_upper in (True, False):
        for limit in (limit for limit in found if limit.is_upper == is_upper):
            name = f"{label(limit.slot.place)} {'above max' if is_upper else 'below min'}"
            yield from _invalid(base, limit.slot, limit.beyond, name, limit.phrase(limit.size_beyond))
        if is_upper:
            yield from _against_a_rule(base)


def _against_a_rule(base: BaseCase) -> Iterator[TestCase]:
    for slot in (slot for slot in base.slots if slot.type == "string"):
        name = label(slot.place)
        if slot.is_choice:
            yield from _invalid(base, slot, "not-a-choice", f"unknown {name}", f"{name} that is none of the choices")
        elif "pattern" in slot.schema:
            yield from _invalid(base, slot, f"!{UNIQUE}!", f"malformed {name}", f"{name} that breaks its pattern")


def _null(base: BaseCase) -> Iterator[TestCase]:
    for slot in sorted(base.slots, key=lambda slot: (not slot.required, not slot.is_sent)):
        edits, name = [(slot.place, None)], label(slot.place)
        if _in_json(base, slot) and base.breaks_the_spec(edits):
            # Null is commonly read as "left out", which is allowed for a field that is optional or has a default.
            is_needed = slot.required and "default" not in slot.schema
            yield _case(base, slot, None, f"null {name}", f"null as {name}", must_refuse=is_needed)


def _overflow(base: BaseCase) -> Iterator[TestCase]:
    for slot in base.slots:
        is_bounded = any(keyword in slot.schema for keyword in ("maximum", "exclusiveMaximum"))
        if slot.type == "integer" and not is_bounded and not slot.is_choice:
            name = label(slot.place)
            yield _case(base, slot, OVERFLOW, f"{name} overflow", f"{name} = 2^63", must_refuse=False)


def _in_json(base: BaseCase, slot: Slot) -> bool:
    return slot.place[0] == "body" and base.sends_json


def _invalid(base: BaseCase, slot: Slot, value: Any, name: str, what: str) -> Iterator[TestCase]:
    if base.breaks_the_spec([(slot.place, value)]):
        # A server may clamp or ignore an optional parameter, unless its spec says that it refuses bad requests.
        # It may take a number for optional text.
        must_refuse = slot.place[0] == "body" or slot.required or base.documents(400, 422)
        must_refuse = must_refuse and (slot.required or slot.type != "string" or value != A_NUMBER)
        yield _case(base, slot, value, name, what, must_refuse=must_refuse)


def _case(base: BaseCase, slot: Slot, value: Any, name: str, what: str, *, must_refuse: bool) -> TestCase:
    claim, expected = ("refuses", REFUSED) if must_refuse else ("does not crash on", base.not_a_crash)
    return base.variant("negative", name, f"{claim} {what}", [(slot.place, value)], expected_status=expected)


# Each rule, and the most cases that it gives an operation.
_RULES: tuple[tuple[Callable[[BaseCase], Iterable[TestCase]], int], ...] = (
    (_missing, 3),
    (_wrong_type, 1),
    (_out_of_range, 4),
    (_null, 1),
    (_overflow, 1),
    (unknown_key_cases, 2),
)
