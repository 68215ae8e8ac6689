"""Compares a case's failures with those that its `xfail` excuses."""

from pytest_lingtest.artifacts.report import Failure, Status
from pytest_lingtest.cases.format import ExpectedFailure

FIXED = "xfail"
"""The check that fails when an expected failure no longer happens."""


def signature(failure: Failure) -> str:
    """The entry of `checks` that excuses this fault and no other, as "status 404" or "then[0] body /id type"."""
    if failure.fault is None:
        return failure.check
    step = f"then[{failure.step - 1}] " if failure.step else ""
    return f"{step}{failure.check} {failure.fault}"


def compare_with_xfail(
    known: ExpectedFailure, failures: list[Failure], *, complete: bool
) -> tuple[Status, list[Failure]]:
    """Strict both ways: a new fault fails the case, and so does a marked check that passes.

    One of a check's faults may be absent, since the data that shows it is not always there.
    """

    def is_excused(failure: Failure) -> bool:
        is_any = not known.checks and failure.check != "snapshot"  # what was recorded held beside the known fault
        return is_any or failure.check in known.checks or signature(failure) in known.checks

    if not all(map(is_excused, failures)):
        return "failed", sorted(failures, key=is_excused)
    if not complete:
        return "error", failures
    if not failures:
        return "failed", [Failure(check=FIXED, message='the case passes now; remove its "xfail"')]
    failing = {failure.check for failure in failures} | {_check_of(signature(failure)) for failure in failures}
    if fixed := [entry for entry in known.checks if _check_of(entry) not in failing]:
        message = f'{", ".join(fixed)} no longer fails; take it out of "xfail"'
        return "failed", [Failure(check=FIXED, message=message), *failures]
    return "xfailed", failures


def _check_of(entry: str) -> str:
    """An entry without its fault."""
    return " ".join(entry.split(" ")[: 2 if entry.startswith("then[") else 1])
