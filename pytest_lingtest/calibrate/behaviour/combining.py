"""Finds the invalid fields that one error names together, so that one request can check them all."""

import json
from collections.abc import Container, Sequence
from typing import Any

from pytest_lingtest.calibrate.behaviour.probes import Probe, Prober
from pytest_lingtest.calibrate.behaviour.steps import step_of
from pytest_lingtest.cases.format import Variant
from pytest_lingtest.cases.variants import Expander
from pytest_lingtest.generate.oracles import (
    COMBINED,
    BaseCase,
    Edit,
    InvalidValue,
    already_combined,
    combinable,
    combined_case,
    invalid_values,
    usual_value,
)
from pytest_lingtest.run.response import Response
from pytest_lingtest.text.record import ABSENT

_INVALID = (400, 422)


def with_combined(prober: Prober, base: BaseCase, variants: Sequence[Variant], closed: Container[str]) -> list[Variant]:
    """A field that is combined stays so, since an error that no longer names it is a regression."""
    if not base.verdict.may_be_varied:
        return list(variants)
    by_id, values, expander = {it.id: it for it in variants}, invalid_values(base), Expander(base.case)

    def is_as_generated(value: InvalidValue) -> bool:
        case = base.admitted(value.case(base))
        return case is not None and by_id.get((variant := expander.fold(case)).id) == variant

    for name in (it for it in COMBINED if f"{base.case.id}__{it}" not in closed):
        old = already_combined(base, name, values)
        if name in by_id and not ((case := combined_case(base, name, old)) and expander.fold(case) == by_id[name]):
            continue  # a person has changed it
        tried = [it for it in combinable(name, values) if it in old or is_as_generated(it)]
        named = _named_together(prober, base, tried) if len(tried) > max(len(old), 1) else []
        if {*named} > {*old} and (case := combined_case(base, name, named)):
            step = case.step_json() | {"needs": case.needs}
            by_id |= {name: expander.fold(case)} if prober.confirmed([step]) == [step] else {}
    return list(by_id.values())


def _named_together(prober: Prober, base: BaseCase, values: Sequence[InvalidValue]) -> list[InvalidValue]:
    """Each must go unnamed once it alone is valid. An error may repeat the request, or have a key such as `title`."""
    with prober.probe() as probe:
        error = _error(probe, base, [it.edit for it in values])
        named = [it for it in values if error and it.slot.name in error.text]
        proven = []
        for value in named if len(named) > 1 else ():
            valid = value.slot.value if value.slot.is_sent else usual_value(base, value.slot)
            edits = [(it.slot.place, valid) if it is value else it.edit for it in named]
            if (error := _error(probe, base, edits)) is None:
                return []  # it may have been taken, and have changed the resources
            proven += [value] * (value.slot.name not in _apart_from_an_echo(error, value))
    return proven


def _error(probe: Probe, base: BaseCase, edits: Sequence[Edit]) -> Response | None:
    step = step_of(base, edits, expected_status="4XX", contract=False)
    response = probe.send(step, is_first=True).response if step else None
    return response if response and response.status in _INVALID else None


def _apart_from_an_echo(error: Response, value: InvalidValue) -> str:
    """For a missing field, pydantic repeats the object that lacks it. A field that is missing too is not in there."""

    def without_the_field(holder: dict[str, Any]) -> dict[str, Any]:
        if isinstance(echo := holder.get("input"), dict):
            echo.pop(value.slot.name, None)
        return holder

    may_echo = value.value is ABSENT and error.json is not ABSENT
    return str(json.loads(error.text, object_hook=without_the_field)) if may_echo else error.text
