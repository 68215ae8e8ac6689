"""Figures from lingtest's JSON reports."""

from collections import Counter


def changed_verdicts(first: dict, second: dict) -> list[str]:
    """The cases whose status differs, or that only one of the reports has."""
    before, after = (
        {result["case_id"]: result["status"] for result in report["results"]} for report in (first, second)
    )
    return [
        f"{case}: {before.get(case, 'absent')} -> {after.get(case, 'absent')}"
        for case in sorted({*before, *after})
        if before.get(case) != after.get(case)
    ]


def skips(cold: dict, calibrated: dict) -> dict[str, list[str]]:
    """Split the skipped operations by who skipped them: generation for safety, or calibration for a refusal."""
    before, after = (
        {result.get("operation") or result["case_id"] for result in report["results"] if result["status"] == "skipped"}
        for report in (cold, calibrated)
    )
    return {"no_valid_request": sorted(after - before), "unsafe": sorted(after & before)}


def red_by_check(report: dict) -> dict[str, int]:
    """Each red case counts once, under the first check that it failed. A case with no verdict counts as "error"."""
    checks = Counter(
        result["failures"][0]["check"] if result["status"] == "failed" and result.get("failures") else result["status"]
        for result in report["results"]
        if result["status"] in ("failed", "error")
    )
    return dict(checks.most_common())


def listed_leftovers(*reports: dict) -> int:
    return sum(len(report.get("leftovers", [])) for report in reports)
