"""Tells a limit that is off by one from a value that another rule refuses, as stock does a large quantity."""

from collections.abc import Sequence
from typing import Any

from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Prober
from pytest_lingtest.calibrate.behaviour.steps import step_of
from pytest_lingtest.cases.format import Variant
from pytest_lingtest.cases.variants import is_same
from pytest_lingtest.generate.oracles import BaseCase, Edit, label
from pytest_lingtest.model import words
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.run.checks.known import signature
from pytest_lingtest.text.pointers import pointer

_OUT_OF_REACH = "calibrate: the server refuses this value, by a rule that the spec does not state"


def with_reachable_limits(prober: Prober, base: BaseCase, variants: Sequence[Variant]) -> list[Variant]:
    """For an operation's first calibration. Later, a refusal is a regression."""
    return [_tried(prober, base, it) if it.kind == "boundary" and not (it.xfail or it.skip) else it for it in variants]


def _tried(prober: Prober, base: BaseCase, variant: Variant) -> Variant:
    slot = next((it for it in base.slots if pointer(*it.place) in variant.set_values), None)
    if slot is None or (neighbour := _neighbour(slot, value := variant.set_values[pointer(*slot.place)])) is None:
        return variant
    refusal = _refusal(prober, base, (slot.place, value))
    inner = slot.place, neighbour
    if refusal is None or not (_is_set_by_a_parent(base, inner) or _refusal(prober, base, inner)):
        return variant
    prober.suspect(
        base.case, f"{label(slot.place)} is refused well inside the limits that the spec gives it", refusal[1]
    )
    return variant.changed(xfail={"reason": _OUT_OF_REACH, "checks": refusal[0]})


def _is_set_by_a_parent(base: BaseCase, limit: Edit) -> bool:
    """As the lowest `salary` of an offer is its job's `salary_min`."""
    named = {*words(str(limit[0][-1]))}
    given = (edit for name in base.graph.ancestors(base.step) for edit in base.graph[name].request.leaves())
    return any(is_same(it, limit[1]) and named < {*words(str(place[-1]))} for place, it in given)


def _neighbour(slot: Slot, value: Any) -> Any:
    """The next value on the inner side of a limit."""
    if isinstance(value, str):
        is_shortest = len(value) == slot.schema.get("minLength")
        return f"{value}x" if is_shortest else value[:-1] if value.endswith("x") else None
    if type(value) not in (int, float):
        return None
    step, least = slot.schema.get("multipleOf", 1), slot.schema.get("minimum", slot.schema.get("exclusiveMinimum", 0))
    return value + (step if value - least <= step else -step)


def _refusal(prober: Prober, base: BaseCase, edit: Edit) -> tuple[list[str], str] | None:
    """The checks that it fails, and its curl line."""
    if base.breaks_the_spec([edit]) or (step := step_of(base, [edit])) is None:
        return None
    with prober.probe() as probe:
        outcome = probe.send(step, is_first=True)
        checks = list(dict.fromkeys(map(signature, outcome.failures)))
        return (checks, probe.curl()) if outcome.response.status in CONFLICTS else None
