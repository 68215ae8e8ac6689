"""Requests that are wrong in one way. Where the spec promises no refusal, a case asks only that nothing crashes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.binding import UNIQUE, holds_unique
from pytest_lingtest.generate.oracles.base_case import REFUSED, BaseCase, Edit, label
from pytest_lingtest.generate.oracles.limits import limits, usual_value
from pytest_lingtest.model import queries
from pytest_lingtest.model.queries import Purpose
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.text.record import ABSENT

OVERFLOW = 2**63
# A server may take a number as a list of one, and this one is not the key of anything.
A_NUMBER = 987654321987

_WRONG_TYPES: dict[str | None, Any] = {
    "integer": "not-a-number",
    "number": "not-a-number",
    "boolean": "not-a-boolean",
    "object": "not-an-object",
    "array": A_NUMBER,
    "string": {"not": "text"},  # not a number, which many frameworks take for text on purpose
}
_AFTER_THE_FIELD = ("above max", "below min", "overflow")
_ZERO_VALUES: dict[str | None, Any] = {"integer": 0, "number": 0, "boolean": False}
"""What Fastify, Go and protobuf read a null as. Text is left out: a required one that is empty is seldom meant."""


@dataclass(frozen=True, eq=False)
class InvalidValue:
    """What is wrong with one field. `rule` is the kind of fault, in the words of its case's id."""

    slot: Slot
    value: Any
    rule: str
    must_refuse: bool

    @property
    def edit(self) -> Edit:
        return self.slot.place, self.value

    def case(self, base: BaseCase) -> TestCase:
        expected = REFUSED if self.must_refuse else base.not_a_crash
        field = label(self.slot.place)
        name = f"{field} {self.rule}" if self.rule in _AFTER_THE_FIELD else f"{self.rule} {field}"
        return base.variant("negative", name, [self.edit], expected_status=expected)


def invalid_values(base: BaseCase) -> list[InvalidValue]:
    """Each rule looks at one field at a time, and has no cap, so that a new field takes no case from another."""
    rules = (_missing, _wrong_type, _out_of_range, _against_a_rule, _null, _overflow)
    return [it for rule in rules for it in rule(base)]


def _missing(base: BaseCase) -> Iterator[InvalidValue]:
    for slot in base.slots:
        if slot.required and slot.is_sent and "default" not in slot.schema:
            may_be_accepted = slot.place[0] == "body" and len(slot.place) > 1 and _is_partial(base)
            yield from _invalid(base, slot, ABSENT, "missing", may_be_accepted=may_be_accepted)


def _is_partial(base: BaseCase) -> bool:
    """A PATCH with the schema of the whole thing, that of its PUT or its reply, takes any part of that."""
    if base.operation.method != "PATCH":
        return False
    put = base.spec.match("PUT", base.operation.path)
    of_put = put.body.media if put and put.body and put.path == base.operation.path else ()
    wholes = [base.response_schema(base.operation), *(base.spec.schemas.flatten(it.schema) for it in of_put)]
    return base.request_schema(("body",)) in wholes


def _wrong_type(base: BaseCase) -> Iterator[InvalidValue]:
    for slot in base.slots:
        is_typed = _in_json(base, slot) or (slot.required and slot.type in ("integer", "number"))
        if is_typed and slot.type in _WRONG_TYPES:
            yield from _invalid(base, slot, _WRONG_TYPES[slot.type], "wrong type")


def _out_of_range(base: BaseCase) -> Iterator[InvalidValue]:
    for limit in (limit for limit in limits(base) if limit.beyond is not ABSENT):
        yield from _invalid(base, limit.slot, limit.beyond, "above max" if limit.is_upper else "below min")


def _against_a_rule(base: BaseCase) -> Iterator[InvalidValue]:
    for slot in (slot for slot in base.slots if slot.type == "string"):
        if slot.is_choice:
            yield from _invalid(base, slot, "not-a-choice", "unknown")
        elif "pattern" in slot.schema:
            yield from _invalid(base, slot, _against_the_pattern(base, slot), "malformed")


def _against_the_pattern(base: BaseCase, slot: Slot) -> str:
    """A valid text with one more character, which a check that has lost its anchor lets through."""
    usual, pattern = usual_value(base, slot), str(slot.schema["pattern"])
    near = f"{usual}!" if isinstance(usual, str) and pattern.endswith("$") and not base.refers(usual) else None
    is_safe = holds_unique(near) or not (holds_unique(usual) or base.variation.may_select(slot.place))
    fits = near and len(base.sample(near)) <= slot.schema.get("maxLength", len(base.sample(near)))
    return near if near and fits and is_safe and base.breaks_the_spec([(slot.place, near)]) else f"!{UNIQUE}!"


def _null(base: BaseCase) -> Iterator[InvalidValue]:
    for slot in base.slots:
        if _in_json(base, slot) and base.breaks_the_spec([(slot.place, None)]):
            # Null is commonly read as "left out", which is allowed for a field that is optional or has a default.
            is_needed = slot.required and "default" not in slot.schema
            may_be_zero = slot.type in _ZERO_VALUES and not base.breaks_the_spec(
                [(slot.place, _ZERO_VALUES[slot.type])]
            )
            yield InvalidValue(slot, None, "null", must_refuse=is_needed and not may_be_zero)


def _overflow(base: BaseCase) -> Iterator[InvalidValue]:
    for slot in base.slots:
        is_bounded = any(keyword in slot.schema for keyword in ("maximum", "exclusiveMaximum"))
        if slot.type == "integer" and not is_bounded and not slot.is_choice:
            yield InvalidValue(slot, OVERFLOW, "overflow", must_refuse=False)


def _in_json(base: BaseCase, slot: Slot) -> bool:
    return slot.place[0] == "body" and base.sends_json


def _invalid(
    base: BaseCase, slot: Slot, value: Any, rule: str, *, may_be_accepted: bool = False
) -> Iterator[InvalidValue]:
    if base.breaks_the_spec([(slot.place, value)]):
        # A server may clamp or ignore an optional parameter, unless its spec says that it refuses bad requests.
        # Some frameworks drop an object that stands for text, and then only a required field is missed.
        # It clamps those for paging even then.
        is_for_paging = queries.purpose_of(slot, ()) in (Purpose.SIZE, Purpose.OFFSET, Purpose.PAGE)
        must_refuse = slot.place[0] == "body" or slot.required or (base.documents(400, 422) and not is_for_paging)
        must_refuse = must_refuse and (slot.required or not isinstance(value, dict))
        yield InvalidValue(slot, value, rule, must_refuse=must_refuse and not may_be_accepted)
