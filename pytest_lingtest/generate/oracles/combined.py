"""One request with several invalid fields, in the place of a case for each, where the error names them all.

Calibration finds those fields, and the variant's assertions are the record of them. Its values follow the spec.
"""

from collections.abc import Iterator, Sequence

from more_itertools import unique_everseen

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.generate.oracles.base_case import REFUSED, BaseCase
from pytest_lingtest.generate.oracles.negative import InvalidValue, invalid_values

COMBINED = {
    "several_missing": ("missing",),
    "several_wrong_types": ("wrong type",),
    "several_invalid": ("above max", "unknown", "malformed"),
    "several_below_min": ("below min",),
    "several_null": ("null",),
}
"""The rules whose values each variant sends."""


def negative_cases(base: BaseCase) -> Iterator[TestCase]:
    """A value has its own case again once the variant that combined it is deleted, skipped or marked `xfail`."""
    values, combined = invalid_values(base), set[InvalidValue]()
    for name in COMBINED:
        named = already_combined(base, name, values)
        if case := combined_case(base, name, named):
            combined.update(named)
            yield case
    yield from (it.case(base) for it in values if it not in combined)


def combinable(name: str, values: Sequence[InvalidValue]) -> list[InvalidValue]:
    """One for each name of a field, and none for an object that holds another."""
    some = [it for it in values if it.rule in COMBINED[name] and len(it.slot.place) > 1]
    holders = {it.slot.place[:length] for it in some for length in range(len(it.slot.place))}
    return list(unique_everseen((it for it in some if it.slot.place not in holders), lambda it: it.slot.name))


def already_combined(base: BaseCase, name: str, values: Sequence[InvalidValue]) -> list[InvalidValue]:
    variants = (it for it in base.case.variants if it.id == name and not (it.skip or it.xfail))
    named = [it.contains for variant in variants for it in variant.assertions if it.text]
    return [it for it in combinable(name, values) if escape(it.slot.name) in named] if named else []


def combined_case(base: BaseCase, name: str, values: Sequence[InvalidValue]) -> TestCase | None:
    """None for a single value, and if the judge refuses the request."""
    if len(values) < 2:
        return None
    edits, named = [it.edit for it in values], [{"text": True, "contains": escape(it.slot.name)} for it in values]
    return base.admitted(base.variant("negative", name, edits, expected_status=REFUSED, assertions=named))
