"""Judges the steps of one case by their snapshots."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pytest_lingtest.artifacts.notices import new_field_notice
from pytest_lingtest.artifacts.report import Failure
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.snapshot_format import ReplySnapshot
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.run.replies import Replies
from pytest_lingtest.run.target import Target
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.write_only import write_only_names
from pytest_lingtest.text.pointers import pointer

if TYPE_CHECKING:
    from pytest_lingtest.run.checks.snapshot import Difference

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
        self._snapshots: list[ReplySnapshot | None] = []

    def load(self, suite: Suite) -> None:
        recorded = suite.with_snapshot(case := self._case)
        if recorded is case and suite.snapshots and not any(step.snapshot for step in case.steps):
            self._gap = suite.snapshots.gap(case, suite.resources)
        self._snapshots = [step.snapshot for step in recorded.steps]

    def failures_of_last_step(self) -> list[Failure]:
        index, response = len(self._replies.outcomes) - 1, self._replies.outcomes[-1].response
        if not self._snapshots or (snapshot := self._snapshots[index]) is None or self._target.settings.dry_run:
            return []
        from pytest_lingtest.run.checks.snapshot import NOTHING, compare  # most suites have no snapshots

        reply = self._replies.source("this")[index].get("reply", NOTHING)
        found = compare(snapshot.to_json(), response.status, reply, self._replies.source)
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
    if spec and operation and name in write_only_names(operation, spec):
        return "the spec says that it is writeOnly"
    return "its name suggests a secret" if redactor.is_sensitive(name) and value and value is not True else None


def _failure(difference: "Difference", step: int) -> Failure:
    return Failure(
        check="snapshot",
        message=f"{difference.path}: recorded {difference.recorded}, got {difference.actual}",
        pointer=pointer(*difference.place) if difference.path.startswith("$") else None,
        expected=difference.recorded,
        actual=difference.actual,
        fault=difference.path.replace("the ", ""),
        step=step,
    )
