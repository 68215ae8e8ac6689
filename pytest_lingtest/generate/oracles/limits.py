"""The limits that a schema sets on a value, each with the last value inside it and the first beyond."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from more_itertools import map_reduce

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.generate.binding import UNIQUE, holds_unique
from pytest_lingtest.generate.oracles.base_case import BaseCase, label
from pytest_lingtest.model import WantedKey, queries
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.request.values.plausible import WORD
from pytest_lingtest.text.names import snake_case
from pytest_lingtest.text.record import ABSENT

# Beyond these, a case would be unreadable, and the number is that of a machine type more than a rule of the API.
_LONGEST_TEXT = 2048
_LONGEST_LIST = 25
_LARGEST_NUMBER = 2**31 - 2

_PLAIN = re.compile(r"[\w ,.!'-]*")
_SHAPED = re.compile(r".*\w\.\w.*|.*\d-\d.*")


@dataclass(frozen=True)
class Limit:
    """`inside` is `ABSENT` where no value at the limit is sure to be acceptable in every other way."""

    slot: Slot
    is_upper: bool
    inside: Any
    beyond: Any


def limits(base: BaseCase) -> list[Limit]:
    """Upper limits first, since those are the ones that get written wrong."""
    found: list[Limit] = []
    for slot in base.slots:
        want = WantedKey(slot.name)
        is_foreign = want.noun and slot.type == "string" and base.graph.model.key_role(base.step.endpoint, slot)
        is_key = base.refers(slot.value) or want.is_id or is_foreign
        if not is_key and not slot.is_choice and slot.type in _BY_TYPE:
            found += _BY_TYPE[slot.type](base, slot)
    return sorted(found, key=lambda limit: not limit.is_upper)


def _of_number(base: BaseCase, slot: Slot) -> Iterator[Limit]:
    for is_upper, keyword, exclusive in ((True, "maximum", "exclusiveMaximum"), (False, "minimum", "exclusiveMinimum")):
        bound, step = slot.schema.get(exclusive, slot.schema.get(keyword)), 1 if is_upper else -1
        if not isinstance(bound, int | float) or abs(bound) > _LARGEST_NUMBER:
            continue
        if exclusive in slot.schema:
            inside, beyond = bound - step if slot.type == "integer" else ABSENT, bound
        else:
            inside, beyond = bound, (math.floor if is_upper else math.ceil)(bound) + step
        inside, beyond = (int(it) if isinstance(it, float) and it.is_integer() else it for it in (inside, beyond))
        if not base.variation.may_select(slot.place):
            yield Limit(slot, is_upper, inside, beyond)
        elif base.verdict.is_confined and slot.schema.keys() >= {"minimum", "maximum"}:
            yield Limit(slot, is_upper, ABSENT, beyond)  # as a shirt number: outside its range, it names nothing


def _of_text(base: BaseCase, slot: Slot) -> Iterator[Limit]:
    longest, shortest = slot.schema.get("maxLength"), slot.schema.get("minLength")
    if not (longest or shortest):
        return
    usual = usual_value(base, slot)
    # A name must stay one that nothing else has, also when a server wrongly takes it.
    must_be_unique = holds_unique(usual) or base.variation.may_select(slot.place)
    stem = usual if holds_unique(usual) else UNIQUE if must_be_unique else ""
    sample = str(base.sample(usual))
    is_plain = "format" not in slot.schema and _PLAIN.fullmatch(sample) and not _SHAPED.fullmatch(sample)
    is_plain = is_plain and not (slot.place[0] == "query" and queries.may_take_a_cursor(slot))  # the server gives it
    is_plain = is_plain and (holds_unique(usual) or not must_be_unique or usual == WORD)

    def of_length(length: int) -> Any:
        for start in (stem, UNIQUE) if must_be_unique else ("",):
            if (room := length - len(base.sample(start))) >= 0:
                return start + "x" * room
        return ABSENT if length else ""

    for is_upper, size, step in ((True, longest, 1), (False, shortest, -1)):
        if size and size <= _LONGEST_TEXT:
            # A fixed length means a code, and a login takes only the name that it was given.
            is_free = is_plain and longest != shortest and not base.step.endpoint.logs_in
            at_limit = of_length(size) if is_free else ABSENT
            yield Limit(slot, is_upper, at_limit, of_length(size + step))


def _of_list(base: BaseCase, slot: Slot) -> Iterator[Limit]:
    items = slot.value if isinstance(slot.value, list) and slot.place[0] == "body" else []
    most, least = slot.schema.get("maxItems"), slot.schema.get("minItems")
    if items and most and most <= _LONGEST_LIST:
        # A server may refuse equal items where the spec is silent, so only the excess is tried.
        yield Limit(slot, True, ABSENT, [items[0]] * (most + 1))
    if items and least:
        yield Limit(slot, False, items[:least], items[: least - 1])


def usual_value(base: BaseCase, slot: Slot) -> Any:
    """What the happy case sends, with its `let` written out, or else what it would send."""
    if slot.is_sent:
        own = {f"${{this.{name}}}": value for name, value in base.case.let.items()}
        return own.get(slot.value, slot.value) if isinstance(slot.value, str) else slot.value
    try:
        return escape(base.graph.model.filler.values.value(slot.schema, slot.name))
    except Unfillable:
        return "?"


_BY_TYPE = {"integer": _of_number, "number": _of_number, "string": _of_text, "array": _of_list}


def boundary_cases(base: BaseCase) -> Iterator[TestCase]:
    for limit in (limit for limit in limits(base) if _proves_something(base, limit)):
        yield base.variant("boundary", _name(limit), [(limit.slot.place, limit.inside)])


def boundary_limits(base: BaseCase) -> dict[str, Limit]:
    """By the id of their case. Two that would have one id are left out."""
    found = (limit for limit in limits(base) if _proves_something(base, limit))
    by_id = map_reduce(found, lambda limit: f"{base.case.id}__{snake_case(_name(limit))}")
    return {name: some[0] for name, some in by_id.items() if len(some) == 1}


def _name(limit: Limit) -> str:
    return f"{'max' if limit.is_upper else 'min'} {label(limit.slot.place)}"


def _proves_something(base: BaseCase, limit: Limit) -> bool:
    slot = limit.slot
    if limit.inside is ABSENT or limit.inside == (slot.value if slot.is_sent else slot.schema.get("default")):
        return False
    # A happy case leaves out a field that has an example only when calibration found that it spoils the request.
    was_dropped = not slot.is_sent and bool(slot.schema.get("examples"))
    return not was_dropped and not base.breaks_the_spec([(slot.place, limit.inside)])
