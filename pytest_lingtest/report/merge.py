"""One report from those of several shards or workers."""

from collections.abc import Iterable, Sequence

from pytest_lingtest.artifacts.report import RunReport, TestResult

_BEST_FIRST = ("skipped", "passed", "xfailed", "error", "failed")


def merge_reports(reports: Sequence[RunReport]) -> RunReport:
    """The same report whatever the order of its parts, with results by file, then line.

    A case that ran against one base URL in several parts counts once. It keeps its worst verdict, so that merging
    never hides a failure.
    """
    parts = sorted(reports, key=_turn) if len(reports) > 1 else reports
    observing = [report for report in parts if report.observed is not None]
    return RunReport.model_construct(
        started_at=parts[0].started_at,
        base_url=", ".join(sorted({report.base_url for report in parts} - {""})),
        duration_ms=max(report.duration_ms for report in parts),
        stopped="; ".join(sorted({report.stopped for report in parts if report.stopped})) or None,
        gate="\n".join(sorted({report.gate for report in parts if report.gate})) or None,
        session_problems=list(dict.fromkeys(problem for report in parts for problem in report.session_problems)),
        results=_once_each((report.results, report.base_url) for report in parts),
        leftovers=list(dict.fromkeys(leftover for report in parts for leftover in report.leftovers)),
        operations={key: statuses for report in parts for key, statuses in report.operations.items()},
        # A test's server may have another port in each shard, so the URL does not tell observed tests apart.
        observed=_once_each((report.observed or (), "") for report in observing) if observing else None,
    )


def _turn(report: RunReport) -> tuple[str, str]:
    return report.started_at, report.model_dump_json(exclude={"results"})


def _once_each(parts: Iterable[tuple[Sequence[TestResult], str]]) -> list[TestResult]:
    chosen: dict[tuple[str, int, str, str], list[TestResult]] = {}
    for part, base_url in parts:
        # Within one report a case may repeat, under a parametrised fixture; those results stay together.
        found: dict[tuple[str, int, str, str], list[TestResult]] = {}
        for result in part:
            found.setdefault((result.file, result.line or 0, result.case_id, base_url), []).append(result)
        for key, results in found.items():
            chosen[key] = max(results, chosen[key], key=_worst) if key in chosen else results
    return [result for key in sorted(chosen) for result in chosen[key]]


def _worst(results: Sequence[TestResult]) -> tuple[int, bool]:
    """An observed test can pass with breaches."""
    return max((_BEST_FIRST.index(result.status), bool(result.failures)) for result in results)
