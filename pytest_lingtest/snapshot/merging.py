"""Brings a new recording into an old snapshot. What was recorded changes only if a person asks for that."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.cases.snapshot_format import ReplySnapshot
from pytest_lingtest.cases.snapshots import CaseSnapshot
from pytest_lingtest.run.checks.snapshot import NOTHING, compare, describe
from pytest_lingtest.snapshot.rounds import Observation
from pytest_lingtest.text.snapshot_paths import steps_in


@dataclass(frozen=True)
class Change:
    """What no longer holds, or a new field that a run refuses. `step` 0 is the case's own request."""

    case_id: str
    step: int
    path: str
    recorded: str
    actual: str

    def __str__(self) -> str:
        step = f" then[{self.step - 1}]" if self.step else ""
        return f"{self.case_id}{step} {self.path}: recorded {self.recorded}, now {self.actual}"


def merged(
    old: CaseSnapshot,
    new: CaseSnapshot,
    observation: Observation,
    is_refused: Callable[[int, str, Any], object],
    *,
    update: bool,
) -> tuple[CaseSnapshot, list[Change]]:
    """A rule that still holds stays as it is. `is_refused` tells of a step's new field that would fail a run."""
    case_id, steps, changes = observation.chosen[1].id, list[ReplySnapshot](), list[Change]()
    if old.requests != new.requests:
        return new if update else old, [Change(case_id, 0, "its requests", "others", "changed")]
    for index, fresh in enumerate(new.steps):
        before = old.steps[index].to_json() if index < len(old.steps) else {}
        after, broken, has_other_givens = fresh.to_json(), dict[str, Change](), False
        for run in observation.runs:
            reply = run.sources["this"][index].get("reply", NOTHING)
            found = compare(before, run.statuses[index], reply, lambda name, run=run: run.sources.get(name, NOTHING))  # type: ignore[misc]
            has_other_givens |= found.has_other_givens
            for it in found.differences:
                now = describe(rule) if (rule := after.get("fields", {}).get(it.path)) else it.actual
                broken.setdefault(
                    it.path, Change(case_id, index, it.path, _recorded(before, it.path, it.recorded), now)
                )
            for path, place, value in found.new_fields:
                if is_refused(index, str(place[-1]), value):
                    broken.setdefault(path, Change(case_id, index, path, "nothing", "a field that may be a secret"))
        if update and has_other_givens:
            broken["given"] = Change(case_id, index, "the listed things", "others", "changed")
        changes += broken.values()
        is_void = update and broken.keys() & {"given", "the status"}
        kept = before if not update and (broken or has_other_givens) else _with_fields(before, after, list(broken))
        steps.append(fresh if is_void else ReplySnapshot.model_validate(kept))
    return old.model_copy(update={"steps": steps}), changes


def _recorded(snapshot: dict[str, Any], path: str, otherwise: str) -> str:
    rule = snapshot.get("fields", {}).get(path)
    return describe(rule) if rule else otherwise


def _with_fields(old: dict[str, Any], new: dict[str, Any], broken: list[str]) -> dict[str, Any]:
    def holds(path: str) -> bool:
        return not any(steps_in(path)[: len(steps_in(other))] == steps_in(other) for other in broken)

    kept = {path: rule for path, rule in old.get("fields", {}).items() if holds(path)}
    fields = new.get("fields", {}) | kept
    return new | old | {"fields": fields} if fields else {key: it for key, it in (new | old).items() if key != "fields"}
