"""Tells a limit that is off by one from a value that another rule refuses, as stock does a large quantity."""

from collections.abc import Sequence

from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Prober
from pytest_lingtest.calibrate.behaviour.steps import step_of
from pytest_lingtest.cases.format import Variant
from pytest_lingtest.generate.oracles import BaseCase, Edit, label
from pytest_lingtest.run.checks.known import signature
from pytest_lingtest.text.pointers import pointer

_OUT_OF_REACH = "calibrate: the server refuses this value and its neighbour too, by a rule that the spec does not state"


def with_reachable_limits(prober: Prober, base: BaseCase, variants: Sequence[Variant]) -> list[Variant]:
    """For an operation's first calibration. Later, a refusal is a regression."""
    return [_tried(prober, base, it) if it.kind == "boundary" and not (it.xfail or it.skip) else it for it in variants]


def _tried(prober: Prober, base: BaseCase, variant: Variant) -> Variant:
    slot = next((it for it in base.slots if [pointer(*it.place)] == [*variant.set_values]), None)
    if slot is None or type(value := variant.set_values[pointer(*slot.place)]) is not int:
        return variant
    step = slot.schema.get("multipleOf", 1)
    neighbour = value + (
        step if value - slot.schema.get("minimum", slot.schema.get("exclusiveMinimum", 0)) <= step else -step
    )
    if (refusal := _refusal(prober, base, (slot.place, value))) is None or not _refusal(
        prober, base, (slot.place, neighbour)
    ):
        return variant
    prober.suspect(
        base.case, f"{label(slot.place)} is refused well inside the limits that the spec gives it", refusal[1]
    )
    return variant.changed(xfail={"reason": _OUT_OF_REACH, "checks": refusal[0]})


def _refusal(prober: Prober, base: BaseCase, edit: Edit) -> tuple[list[str], str] | None:
    """The checks that it fails, and its curl line."""
    if base.breaks_the_spec([edit]) or (step := step_of(base, [edit])) is None:
        return None
    with prober.probe() as probe:
        outcome = probe.send(step, is_first=True)
        checks = list(dict.fromkeys(map(signature, outcome.failures)))
        return (checks, probe.curl()) if outcome.response.status in CONFLICTS else None
