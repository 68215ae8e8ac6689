"""Finds the invalid fields that one error names together, so that one request can check them all."""

import json
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pytest_lingtest.calibrate.behaviour.probes import Probe, Prober
from pytest_lingtest.calibrate.behaviour.steps import step_of
from pytest_lingtest.cases.format import TestCase, Variant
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


class _NotRefused(Exception):
    """An invalid request was taken, or crashed, or the judge forbids it."""


def with_combined(prober: Prober, base: BaseCase, variants: Sequence[Variant], closed: Container[str]) -> list[Variant]:
    """Nothing more is sent once a request is not refused, since an invalid record may break other requests."""
    by_id = {it.id: it for it in variants}
    with suppress(_NotRefused):
        for name in (it for it in COMBINED if f"{base.case.id}__{it}" not in closed and base.verdict.may_be_varied):
            by_id |= {name: variant} if (variant := _wider(prober, base, name, by_id)) else {}
    return list(by_id.values())


def _wider(prober: Prober, base: BaseCase, name: str, variants: Mapping[str, Variant]) -> Variant | None:
    """A field that is combined stays so, since an error that no longer names it is a regression."""
    values, expander = invalid_values(base), Expander(base.case)

    def is_as_generated(case: TestCase | None) -> bool:
        return case is not None and variants.get((variant := expander.fold(case)).id) == variant

    old = already_combined(base, name, values)
    if name in variants and not is_as_generated(combined_case(base, name, old)):
        return None
    tried = [it for it in combinable(name, values) if it in old or is_as_generated(base.admitted(it.case(base)))]
    named = _named_together(prober, base, tried) if len(tried) > max(len(old), 1) else []
    if not {*named} > {*old} or (case := combined_case(base, name, named)) is None:
        return None
    step = case.step_json() | {"needs": case.needs}
    return expander.fold(case) if prober.confirmed([step]) == [step] else None


def _named_together(prober: Prober, base: BaseCase, values: Sequence[InvalidValue]) -> list[InvalidValue]:
    """Each must go unnamed once it alone is valid. An error may repeat the request, or have a key such as `title`."""

    def error_without(value: InvalidValue) -> Response:
        valid = value.slot.value if value.slot.is_sent else usual_value(base, value.slot)
        return _error(probe, base, [(it.slot.place, valid) if it is value else it.edit for it in named])

    with prober.probe() as probe:
        error = _error(probe, base, [it.edit for it in values])
        named = [it for it in values if it.slot.name in error.text]
        return [it for it in named if len(named) > 1 and it.slot.name not in _apart_from_an_echo(error_without(it), it)]


def _error(probe: Probe, base: BaseCase, edits: Sequence[Edit]) -> Response:
    step = step_of(base, edits, expected_status="4XX", contract=False)
    if step is None or (response := probe.send(step, is_first=True).response).status not in _INVALID:
        raise _NotRefused
    return response


def _apart_from_an_echo(error: Response, value: InvalidValue) -> str:
    """For a missing field, pydantic repeats the object that lacks it. A field that is missing too is not in there."""

    def without_the_field(holder: dict[str, Any]) -> dict[str, Any]:
        if isinstance(echo := holder.get("input"), dict):
            echo.pop(value.slot.name, None)
        return holder

    may_echo = value.value is ABSENT and error.json is not ABSENT
    return str(json.loads(error.text, object_hook=without_the_field)) if may_echo else error.text
