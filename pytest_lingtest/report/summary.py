"""The terminal summary of a run: causes, leftovers, coverage and totals."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from pytest_lingtest.artifacts.report import RED, Leftover, RunReport, Status, TestResult
from pytest_lingtest.config.file import shown
from pytest_lingtest.report.coverage import Coverage, measure_coverage
from pytest_lingtest.report.depth import ADVICE, HOLLOW
from pytest_lingtest.report.text import duration, node_id, one_line
from pytest_lingtest.report.unchecked import HEADINGS, describe_remarks, group_remarks
from pytest_lingtest.text.wording import counted, first_lines, listed

if TYPE_CHECKING:  # a run that passes has no causes, and should not wait for their rules
    from pytest_lingtest.report.causes import Cause

_MAX_CAUSES = 25
MAX_LEFTOVERS = 25
_EXAMPLES = 3
_MAX_LISTED = 3


def summarize(report: RunReport, *, with_totals: bool = True) -> str:
    """pytest prints its own totals and its other failures, so it leaves ours out."""
    closing = [f"Stopped early: {one_line(report.stopped, 400)}"] if report.stopped else []
    # The totals name the observed tests themselves if there are no cases.
    if report.observed is not None and (report.results or not with_totals):
        closing.append(f"Observed: {observed_totals(report.observed)}")
    if report.operations:
        closing += _coverage(measure_coverage(report))
    if retried := sum(result.status == "passed" and result.retries > 0 for result in report.results):
        closing.append(f"{counted(retried, 'case')} passed only after a retry")
    if with_totals:
        closing += [f"The session fails: {one_line(problem, 400)}" for problem in report.session_problems]
        closing.append(totals(report))
    causes = list(_causes(report)) if report.count(*RED) else []
    leftovers = describe_leftovers(report.leftovers)
    blocks = [causes, *_observed(report), list(_skips(report)), *_remarks(report), leftovers, closing]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def summary_json(report: RunReport) -> dict[str, Any]:
    """The summary as data, with nothing left out."""
    from pytest_lingtest.report.causes import group_by_cause

    coverage = measure_coverage(report)
    depth = coverage.depth
    return {
        "counts": {status: report.count(status) for status in get_args(Status)},
        "stopped": report.stopped,
        **({"session_problems": report.session_problems} if report.session_problems else {}),
        "causes": [
            {
                "category": cause.category,
                "title": cause.title,
                "operations": cause.operations,
                "cases": [node_id(result) for result in cause.results],
            }
            for cause in group_by_cause(report.results)
        ],
        **{
            remark: [
                {"cause": cause, "cases": [node_id(result) for result in results]}
                for cause, results in group_remarks([*report.results, *(report.observed or ())], remark).items()
            ]
            for remark in HEADINGS
        },
        "coverage": {
            "operations": len(coverage.operations),
            "reached": coverage.reached,
            "missed": {each.operation: each.why_not for each in coverage.missed},
            **({"verified": depth.operations, "hollow": depth.hollow} if depth.operations else {}),
        },
        "leftovers": [leftover.model_dump() for leftover in report.leftovers],
        **({} if report.observed is None else {"observed": _observed_json(report)}),
    }


def _observed_json(report: RunReport) -> dict[str, Any]:
    from pytest_lingtest.report.breaches import breach_causes

    tests = report.observed or []
    return {
        "tests": len(tests),
        "responses": sum(len(test.calls) for test in tests),
        "breaches": [
            {
                "category": cause.category,
                "title": cause.title,
                "operations": cause.operations,
                "tests": [node_id(test) for test in cause.results],
            }
            for cause in breach_causes(report)
        ],
    }


def totals(report: RunReport) -> str:
    """Such as "2 failed, 40 passed in 1.2 s"."""
    if report.observed is not None and not report.results:
        return f"Observed {observed_totals(report.observed)}"
    counts = Counter(result.status for result in report.results)
    parts = [
        counted(counts[status], "error") if status == "error" else f"{counts[status]:,} {status}"
        for status in ("failed", "error", "passed", "skipped", "xfailed")
        if counts[status]
    ]
    return f"{', '.join(parts) or 'No cases ran'} in {duration(report.duration_ms)}"


def observed_totals(tests: Sequence[TestResult]) -> str:
    """Such as "812 responses in 500 tests, 12 with a breach"."""
    breached = sum(bool(test.failures) for test in tests)
    responses = counted(sum(len(test.calls) for test in tests), "response")
    return f"{responses} in {counted(len(tests), 'test')}, {f'{breached:,}' if breached else 'none'} with a breach"


def describe_counts(cause: "Cause") -> str:
    """Such as "20 cases in 18 operations"."""
    operations = cause.operations
    if len(operations) == 1 and operations[0] in cause.title:
        operations = []
    where = one_line(operations[0]) if len(operations) == 1 else counted(len(operations), "operation")
    return counted(len(cause.results), "case") + (f" in {where}" if operations else "")


def describe_leftovers(leftovers: Sequence[Leftover], most: int = MAX_LEFTOVERS) -> list[str]:
    """By cause."""
    if not leftovers:
        return []
    from more_itertools import map_reduce

    by_cause = map_reduce(leftovers, lambda each: each.reason, lambda each: f"{each.name}: {each.request}")
    lines = [f"Left on the server: {counted(len(leftovers), 'thing')}."]
    for reason, things in list(by_cause.items())[:most]:
        lines += [
            f"  {one_line(reason, 300)}:",
            *first_lines([f"- {one_line(it, 200)}" for it in things], most, "    "),
        ]
    if len(by_cause) > most:
        lines.append(f"  ... and {counted(len(by_cause) - most, 'more cause')}")
    return lines


def describe_all_leftovers(leftovers: Sequence[Leftover], saved_in: Path | None) -> list[str]:
    """For a command that writes no report. Each is named here, or else in the file."""
    if saved_in is None:
        return describe_leftovers(leftovers, len(leftovers))
    return [*describe_leftovers(leftovers, _EXAMPLES), f"  All are listed in {shown(saved_in)}."]


def _causes(report: RunReport) -> Iterator[str]:
    from pytest_lingtest.report.causes import group_by_cause

    causes = group_by_cause(report.results)
    yield f"{counted(len(causes), 'cause')} behind {counted(report.count(*RED), 'red case')}:"
    for number, cause in enumerate(causes[:_MAX_CAUSES], 1):
        yield f"{number:>3}. {cause.title}"
        yield from first_lines([f"also: {title}" for title in cause.also], _MAX_LISTED, "     ")
        yield f"     {describe_counts(cause)}:"
        yield from first_lines([f"- {one_line(node_id(result))}" for result in cause.results], _MAX_LISTED, "     ")
    if len(causes) > _MAX_CAUSES:
        yield f"... and {counted(len(causes) - _MAX_CAUSES, 'more cause')}; the HTML report lists all"


def _observed(report: RunReport) -> Iterator[list[str]]:
    if report.observed:
        from pytest_lingtest.report.breaches import describe_observed

        yield from describe_observed(report, measure_coverage(report))


def _coverage(coverage: Coverage) -> Iterator[str]:
    yield f"Coverage: {coverage}"
    if (depth := coverage.depth).operations:
        yield f"Verified: {depth}"
    if hollow := depth.hollow:
        yield f"  {HOLLOW}: {one_line(listed(hollow, _MAX_LISTED), 300)}"
        yield f"  {ADVICE}"


def _remarks(report: RunReport) -> Iterator[list[str]]:
    for heading, lines in describe_remarks(report).items():
        yield [f"{heading}:", *first_lines([f"- {line}" for line in lines], _MAX_CAUSES, "  ")]


def _skips(report: RunReport) -> Iterator[str]:
    reasons = Counter(result.reason or "no reason given" for result in report.results if result.status == "skipped")
    if reasons:
        yield f"{counted(reasons.total(), 'case')} skipped:"
    lines = [f"{count} x {one_line(reason)}" for reason, count in reasons.most_common()]
    yield from first_lines(lines, _MAX_LISTED, "  ")
