"""Judges the steps of one case by their snapshots."""

from collections.abc import Sequence
from typing import Any

from pytest_lingtest.artifacts.notices import new_field_notice
from pytest_lingtest.artifacts.report import Failure
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.run.checks.snapshot import NOTHING, Difference, compare
from pytest_lingtest.run.replies import Replies
from pytest_lingtest.run.target import Target
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.pointers import pointer

_GAPS = {
    "missing": "the case has no snapshot; `lingtest snapshot` records one",
    "stale": "the snapshot is of other requests, and was not checked; `lingtest snapshot --update` renews it",
}
_OTHER_GIVENS = "a listed thing is not as it was recorded, so values that may derive from it were not compared"


class SnapshotChecks:
    def __init__(self, case: TestCase, replies: Replies, target: Target, spec: Spec | None) -> None:
        self.notices: set[str] = set()
        self.steps_with_values: set[int] = set()
        self._case, self._replies, self._target, self._spec = case, replies, target, spec
        self._gap: str | None = None

    def steps_of(self, suite: Suite) -> list[Step]:
        """The steps with their snapshots."""
        recorded = suite.with_snapshot(case := self._case)
        if recorded is case and suite.snapshots and not any(step.snapshot for step in case.steps):
            self._gap = suite.snapshots.gap(case, suite.resources)
        return recorded.steps

    def failures_of(self, step: Step) -> list[Failure]:
        """For the step that was performed last."""
        if step.snapshot is None or self._target.settings.dry_run:
            return []
        index, response = len(self._replies.outcomes) - 1, self._replies.outcomes[-1].response
        reply = self._replies.source("this")[index].get("reply", NOTHING)
        found = compare(step.snapshot.to_json(), response.status, reply, self._replies.source)
        self.notices.update([_OTHER_GIVENS] * found.has_other_givens)
        self.steps_with_values.update([index] * found.has_values)
        failures = [_failure(difference, index) for difference in found.differences]
        for path, place, value in found.new_fields:
            why = refusal_of_new_field(self._spec, self._target.redactor, self._case, index, str(place[-1]), value)
            if why := why or ("snapshot_strict is set" if self._target.settings.snapshot_strict else None):
                message = f"{path} is new, and {why}"
                failures.append(
                    Failure(check="snapshot", message=message, pointer=pointer(*place), fault=path, step=index)
                )
            else:
                self.notices.add(new_field_notice(str(place[-1])))
        return failures

    def closing_failures(self, others: Sequence[Failure]) -> list[Failure]:
        """A case that fails could not be recorded, so its lack of a snapshot is no news."""
        if self._gap is None or self._target.settings.dry_run or (others and self._gap == "missing"):
            return []
        if self._target.settings.snapshot_strict:
            return [Failure(check="snapshot", message=_GAPS[self._gap], fault=self._gap)]
        self.notices.add(_GAPS[self._gap])
        return []


def refusal_of_new_field(
    spec: Spec | None, redactor: Redactor, case: TestCase, index: int, name: str, value: Any
) -> str | None:
    """Why a new field in the reply to a step of a case fails it, whatever the settings."""
    step = case.steps[index]
    operation = spec.called(step.method, step.path, step.operation) if spec else None
    if spec and operation and _is_write_only(name, operation, spec):
        return "the spec says that it is writeOnly"
    return "its name suggests a secret" if redactor.is_sensitive(name) and value and value is not True else None


def _is_write_only(name: str, operation: Operation, spec: Spec) -> bool:
    """In the operation's own schemas, at any depth."""
    offered = [media for response in operation.responses.values() for media in response.media]
    waiting = [media.schema for media in (*offered, *(operation.body.media if operation.body else ()))]
    seen: dict[int, object] = {}
    while waiting:
        if id(schema := waiting.pop()) not in seen:
            seen[id(schema)], flat = schema, spec.schemas.flatten(schema)
            properties = flat.get("properties", {})
            if spec.schemas.flatten(properties.get(name, True)).get("writeOnly"):
                return True
            waiting += [*properties.values(), flat.get("items", True), *flat.get("oneOf", ()), *flat.get("anyOf", ())]
    return False


def _failure(difference: Difference, step: int) -> Failure:
    return Failure(
        check="snapshot",
        message=f"{difference.path}: recorded {difference.recorded}, got {difference.actual}",
        pointer=pointer(*difference.place) if difference.path.startswith("$") else None,
        expected=difference.recorded,
        actual=difference.actual,
        fault=difference.path.replace("the ", ""),
        step=step,
    )
