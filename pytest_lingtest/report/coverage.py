"""Which documented operations and statuses a run saw, and why it missed the others."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from pytest_lingtest.artifacts.report import RED, Call, Exchange, RunReport, TestResult
from pytest_lingtest.report.depth import Depth, Verified, verified_by
from pytest_lingtest.report.text import answer_of, duration, one_line


@dataclass(frozen=True, eq=False, repr=False)
class OperationCoverage:
    """`documented` and `undocumented` count the responses by status, and `unanswered` the other requests by reason.

    `why_not` is None once it was reached.
    """

    operation: str
    documented: Mapping[str, int]
    undocumented: Mapping[str, int]
    unanswered: Mapping[str, int]
    why_not: str | None
    verified: Verified | None

    @property
    def was_called(self) -> bool:
        return any(self.documented.values()) or bool(self.undocumented or self.unanswered)


@dataclass(frozen=True, eq=False, repr=False)
class Coverage:
    """An operation is reached when it answered a case's own request, or an observed test, with a status below 400."""

    operations: Sequence[OperationCoverage]

    @property
    def missed(self) -> list[OperationCoverage]:
        return [operation for operation in self.operations if operation.why_not]

    @property
    def reached(self) -> int:
        return len(self.operations) - len(self.missed)

    @property
    def depth(self) -> Depth:
        return Depth({each.operation: each.verified for each in self.operations if each.verified is not None})

    @property
    def percent(self) -> float:
        return 100 * self.reached / len(self.operations) if self.operations else 0

    def __str__(self) -> str:
        counts = [count for operation in self.operations for count in operation.documented.values()]
        # Rounded down, so that a figure which misses a gate never reads as if it met it.
        percent = 1000 * self.reached // max(len(self.operations), 1) / 10
        return (
            f"{self.reached:,} of {len(self.operations):,} operations reached ({percent:g}%), "
            f"{sum(map(bool, counts)):,} of {len(counts):,} documented statuses seen"
        )


def unanswered_steps(result: TestResult) -> list[tuple[str, Exchange]]:
    """The case's own requests that got no response, each with its operation."""
    return [
        (each.operation or (not each.step and result.operation) or f"{each.method} {urlsplit(each.url).path}", each)
        for each in result.exchanges
        if each.role == "step" and each.status is None and result.status in (*RED, "xfailed")
    ]


def measure_coverage(report: RunReport) -> Coverage:
    calls: dict[str, list[Call]] = defaultdict(list)
    cases: dict[str | None, list[TestResult]] = defaultdict(list)
    unanswered: dict[str, list[Exchange]] = defaultdict(list)
    for result in report.results:
        for operation, exchange in unanswered_steps(result):
            unanswered[operation].append(exchange)
        cases[result.operation].append(result)
        for call in result.calls:
            calls[call.operation].append(call)
    observed: dict[str, list[Call]] = defaultdict(list)
    for call in (call for test in report.observed or () for call in test.calls):
        observed[call.operation].append(call)
    uncalled = "no case of this run calls it" if report.observed is None else "no test calls it"
    return Coverage(
        [
            _cover(key, statuses, calls[key], observed[key], unanswered[key], cases[key], uncalled)
            for key, statuses in report.operations.items()
        ]
    )


def _cover(
    key: str,
    statuses: Sequence[str],
    calls: Sequence[Call],
    observed: Sequence[Call],
    unanswered: Sequence[Exchange],
    cases: Sequence[TestResult],
    uncalled: str,
) -> OperationCoverage:
    """What an observed test asserts is not known, so only the cases' calls say what is verified."""
    seen = Counter(call.status for call in (*calls, *observed))
    documented = dict.fromkeys(statuses, 0)
    undocumented = {}
    for status, count in sorted(seen.items()):
        entry = next((name for name in (str(status), f"{status // 100}XX", "default") if name in documented), None)
        if entry:
            documented[entry] += count
        else:
            undocumented[str(status)] = count
    why_not = None if any(status < 400 for status in seen) else _why_not(seen, unanswered, cases) or uncalled
    reasons = Counter(map(answer_of, unanswered))
    return OperationCoverage(key, documented, undocumented, reasons, why_not, verified_by(calls))


def _why_not(seen: Counter[int], unanswered: Sequence[Exchange], cases: Sequence[TestResult]) -> str | None:
    if waits := [each.duration_ms for each in unanswered if each.timed_out]:
        return f"timed out after {duration(max(waits))}"
    # The happy case is the one that was meant to succeed, so it explains best.
    for result in sorted(cases, key=lambda result: result.kind != "happy"):
        if result.status in ("skipped", "error"):
            return f"{result.status}: {one_line(result.error or result.reason or 'no reason given', 300)}"
        if result.status != "passed":
            break
    if unanswered:
        return "no response"
    return f"answered only {', '.join(map(str, sorted(seen)))}" if seen else None
