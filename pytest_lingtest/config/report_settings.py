"""Settings of a run's output: reports, annotations and the coverage gate."""

from dataclasses import dataclass
from pathlib import Path

from pytest_lingtest.config.option import option


def _percentage(value: object) -> float:
    try:
        number = float(str(value).strip().removesuffix("%"))
    except ValueError:
        number = -1
    if not 0 <= number <= 100:
        raise ValueError(f"{value!r} is not a percentage; write a number from 0 to 100, such as 80")
    return number


@dataclass(frozen=True, kw_only=True)
class ReportSettings:
    report: Path | None = option(None, "Write the JSON report here.", "report", metavar="FILE", short="-o")
    junit: Path | None = option(None, "Write JUnit XML here.", "evidence", metavar="FILE")
    html: Path | None = option(None, "Write a self-contained HTML report here.", "evidence", metavar="FILE")
    min_coverage: float | None = option(
        None,
        "Fail when a smaller share of the spec's operations was reached.",
        "evidence",
        metavar="PERCENT",
        parse=_percentage,
    )
    annotations: bool = option(True, "Annotate failed cases and write a job summary on GitHub Actions.", "evidence")
