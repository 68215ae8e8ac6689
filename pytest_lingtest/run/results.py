"""From what happened in a case to its verdict."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from pytest_lingtest.artifacts.report import Call, Failure, Status, TestResult
from pytest_lingtest.cases.format import ExpectedFailure, TestCase, known_failure
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.run.evidence import Evidence, Sent
from pytest_lingtest.run.resources.scope import ResourceError
from pytest_lingtest.secrets.redact import Redactor


def result_of(case: TestCase, suite: Suite, status: Status, **fields: Any) -> TestResult:
    """A result with the fields that come from the case itself, also for a case that was never sent."""
    return TestResult(
        file=file_name(suite.path) if suite.path else "",
        line=suite.line_of(case.id),
        case_id=case.id,
        title=case.title,
        kind=case.kind,
        tags=case.tags,
        status=status,
        expected_status=case.expected_status,
        source_requirement=case.source_requirement,
        **{"operation": case.operation} | fields,
    )


def file_name(path: Path) -> str:
    """As reports name a file: relative to the working folder if it is under it, with forward slashes."""
    return _from_folder(path, os.getcwd())  # noqa: PTH109  (runs for each case, and Path.cwd() is slower)


@lru_cache(maxsize=4096)
def _from_folder(path: Path, folder: str) -> str:
    whole = Path(folder, path).resolve()
    return (whole.relative_to(folder) if whole.is_relative_to(folder) else path).as_posix()


def verdict(
    case: TestCase, log: Sequence[Sent], failures: list[Failure], error: LingtestError | None, redactor: Redactor
) -> tuple[Status, dict[str, Any]]:
    """The status of a case that was run, and the other fields of its result."""
    answered = [(sent, sent.response) for sent in log if sent.role == "step" and sent.response]
    fields: dict[str, Any] = {
        "actual_status": answered[0][1].status if answered else None,
        "retries": sum(sent.retries for sent in log if sent.role != "cleanup"),
        "calls": [
            Call(operation=sent.operation, status=response.status, duration_ms=round(response.duration_ms, 1))
            for sent, response in answered
            if sent.operation
        ],
    }
    if answered and answered[0][0].operation:
        fields["operation"] = answered[0][0].operation
    if not failures and error is None and case.xfail is None:
        return "passed", fields
    status: Status = "failed" if failures else "error"
    if known := known_failure(case):
        status, failures = _compare_with_xfail(known, failures, complete=error is None)
        fields["reason"] = known.reason
    evidence = Evidence(log, redactor)
    failures = [evidence.failure(failure) for failure in failures]
    summary = "; ".join(failure.message for failure in failures[:3]) if status == "failed" else None
    return status, fields | {
        "failures": failures,
        "exchanges": evidence.exchanges(),
        "error": evidence.text(str(error)) if error else summary,
        "resource": error.name if isinstance(error, ResourceError) else None,
    }


def _compare_with_xfail(
    known: ExpectedFailure, failures: list[Failure], *, complete: bool
) -> tuple[Status, list[Failure]]:
    """Strict both ways: a new failure fails the case, and so does an expected one that no longer occurs."""
    failing = {failure.check for failure in failures}
    if known.checks and (new := failing.difference(known.checks)):
        return "failed", sorted(failures, key=lambda failure: failure.check not in new)
    if not complete:
        return "error", failures
    if not failing:
        return "failed", [Failure(check="xfail", message='the case passes now; remove its "xfail"')]
    if fixed := [check for check in known.checks if check not in failing]:
        message = f'{", ".join(fixed)} no longer fails; take it out of "xfail"'
        return "failed", [Failure(check="xfail", message=message), *failures]
    return "xfailed", failures
