"""Traceability: each requirement with its cases and their results, or the reason why there are none."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pytest_lingtest.artifacts.plan import Plan, PlannedCase
from pytest_lingtest.artifacts.report import RED, RunReport
from pytest_lingtest.cases.format import SourceRequirement

_WHY_NOT_RUN = {
    "pending": "waits for review",
    "rejected": "rejected in review",
    "lapsed": "changed since it was approved",
    "approved": "approved, but not in this run",
}


@dataclass(frozen=True)
class Link:
    """A case of a requirement. `result` is a position in the report; without one, `gap` says what is missing."""

    case_id: str = ""
    title: str = ""
    result: int | None = None
    gap: str | None = None


@dataclass
class TracedRequirement:
    """A requirement with its cases. Red cases that name no requirement are gathered under an empty quote."""

    quote: str
    file: str | None = None
    line: int | None = None
    links: list[Link] = field(default_factory=list)


def trace(report: RunReport, plan: Plan | None = None) -> list[TracedRequirement]:
    """The requirements in the order of their documents."""
    found: dict[str, TracedRequirement] = {}
    for source, link in _links(report, plan):
        quote = " ".join(source.quote.split())
        traced = found.setdefault(quote, TracedRequirement(quote))
        traced.links.append(link)
        if traced.line is None and source.line:
            traced.file, traced.line = source.file, source.line
    return sorted(found.values(), key=lambda each: (not each.quote, not each.line, each.file or "", each.line or 0))


def _links(report: RunReport, plan: Plan | None) -> Iterator[tuple[SourceRequirement, Link]]:
    for number, result in enumerate(report.results):
        source = result.source_requirement or ""
        if source or result.status in RED:
            placed = SourceRequirement(quote=source) if isinstance(source, str) else source
            yield placed, Link(result.case_id, result.title, number)
    if plan is None:
        return
    # A generated case may share a planned one's id, but only a converted one carries a requirement.
    ran = {result.case_id for result in report.results if result.source_requirement}
    for case in plan.cases:
        if case.id not in ran:
            yield case.source_requirement, Link(case.id, case.title, gap=_why_not_run(case))
    for held in plan.held_back:
        yield SourceRequirement(quote=held.quote), Link(title=held.title, gap=f"held back: {held.reason}")
    for requirement in plan.uncovered:
        yield requirement, Link(gap="no case")


def _why_not_run(case: PlannedCase) -> str:
    return "to be tested by hand" if case.state == "approved" and not case.requests else _WHY_NOT_RUN[case.state]
