"""What `--lingtest-observe` found: under one test, and by cause for the whole run.

What only a breach needs is imported then, so that a clean run does not wait for it.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pytest_lingtest.artifacts.report import RunReport, TestResult
from pytest_lingtest.report.coverage import Coverage
from pytest_lingtest.report.text import node_id, one_line
from pytest_lingtest.text.wording import counted, first_lines, listed

if TYPE_CHECKING:
    from pytest_lingtest.report.causes import Cause

PROPERTY = "lingtest_breach"
"""The JUnit property, which a test has once for each response that breaks the spec."""

_MAX_RESPONSES = 5
_MAX_CAUSES = 15
_MAX_LISTED = 3
_MAX_OPERATIONS = 15


def breach_lines(test: TestResult) -> list[str]:
    """One for each response that breaks the spec."""
    from pytest_lingtest.report.failure import statement

    lines = []
    for exchange in test.exchanges:
        if failures := [failure for failure in test.failures if failure.step == exchange.step]:
            more = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
            answer = f"{exchange.operation} answered {exchange.status}"
            lines.append(one_line(f"{answer}: {statement(failures[0])}{more}", 500))
    return lines


def breach_properties(test: TestResult) -> list[tuple[str, str]]:
    return [(PROPERTY, line) for line in breach_lines(test)]


def describe_breaches(test: TestResult) -> str:
    """Each response that breaks the spec, with its broken checks and its request."""
    from pytest_lingtest.report.failure import describe_checks, describe_exchange

    blocks = []
    exchanges = [each for each in test.exchanges if any(failure.step == each.step for failure in test.failures)]
    for exchange in exchanges[:_MAX_RESPONSES]:
        failures = [each.model_copy(update={"step": 0}) for each in test.failures if each.step == exchange.step]
        exchange = exchange.model_copy(update={"step": 0})
        alone = test.model_copy(update={"failures": failures, "exchanges": [exchange]})
        blocks += ["\n".join([*breach_lines(alone), *describe_checks(alone)]), describe_exchange(exchange, alone)]
    if len(exchanges) > _MAX_RESPONSES:
        blocks.append(f"... and {counted(len(exchanges) - _MAX_RESPONSES, 'more response')}")
    return "\n\n".join(blocks)


def breach_causes(report: RunReport) -> "list[Cause]":
    if not any(test.failures for test in report.observed or ()):
        return []
    from pytest_lingtest.report.causes import group_breaches

    return group_breaches(report.observed or ())


def describe_extent(cause: "Cause") -> str:
    """Such as "20 tests, in GET /tasks and GET /tasks/{id}"."""
    operations = cause.operations
    is_named = len(operations) == 1 and operations[0] in cause.title
    where = "" if is_named else f", in {one_line(listed(operations, _MAX_LISTED), 200)}"
    return counted(len(cause.results), "test") + where


def describe_observed(report: RunReport, coverage: Coverage) -> Iterator[list[str]]:
    """Blocks of the terminal summary: the breaches by cause, and the operations that were not reached."""
    yield list(_causes(breach_causes(report)))
    uncalled = [each.operation for each in coverage.missed if not each.was_called]
    refused = [f"{each.operation}: {each.why_not}" for each in coverage.missed if each.was_called]
    for heading, lines in (("No test calls", uncalled), ("No test gets a success from", refused)):
        if lines:
            shown = first_lines([f"- {one_line(line)}" for line in lines], _MAX_OPERATIONS, "  ")
            yield [f"{heading} {counted(len(lines), 'operation')}:", *shown]


def _causes(causes: "Sequence[Cause]") -> Iterator[str]:
    if causes:
        yield f"Breaches of the spec, by {counted(len(causes), 'cause')}:"
    for number, cause in enumerate(causes[:_MAX_CAUSES], 1):
        yield f"{number:>3}. {cause.title}"
        yield f"     {describe_extent(cause)}:"
        yield from first_lines(_test_lines(cause.results), _MAX_LISTED, "     ")
    if len(causes) > _MAX_CAUSES:
        yield f"... and {counted(len(causes) - _MAX_CAUSES, 'more cause')}; the HTML report lists all"


def _test_lines(tests: Sequence[TestResult]) -> list[str]:
    """One line for all the parameters of a test, so that the few lines name different tests."""
    from more_itertools import map_reduce

    by_function = map_reduce(map(node_id, tests), lambda name: name.partition("[")[0])
    return [f"- {listed([one_line(name) for name in names], 1)}" for names in by_function.values()]
