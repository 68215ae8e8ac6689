"""Requirements with their cases, in the order of their documents.

A case may quote a whole requirement, a part of one, or several, so quotes are matched by their words.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from pytest_lingtest.artifacts.proposals import Plan, PlannedCase
from pytest_lingtest.artifacts.report import RED, RunReport, TestResult
from pytest_lingtest.cases.format import SourceRequirement

_WORD = re.compile(r"[a-z0-9]+|[^\W_]")  # by character in other scripts, some of which have no spaces
_SENTENCE_END = re.compile(r"[.!?]\s|[。！？]")
_WHY_NOT_RUN = {
    "pending": "waits for review",
    "rejected": "rejected in review",
    "lapsed": "changed since it was approved",
    "approved": "approved, but not in this run",
}


@dataclass(frozen=True)
class Link:
    """A case of a requirement. `result` is its position in the report; without one, `gap` says what is missing."""

    case_id: str = ""
    title: str = ""
    result: int | None = None
    gap: str = ""


@dataclass(eq=False)
class Requirement:
    """`in_plan` is false for a quote that is none of the plan's requirements."""

    quote: str
    file: str | None = None
    line: int | None = None
    in_plan: bool = False
    links: list[Link] = field(default_factory=list)


def trace_requirements(report: RunReport, plan: Plan | None) -> list[Requirement]:
    """The plan's requirements, then other quotes, then the red cases that name none, under an empty quote."""
    planned = [Requirement(it.quote, it.file, it.line, in_plan=True) for it in _requirements_of(plan)] if plan else []
    lines = {case.source_requirement.quote: case.source_requirement.line for case in plan.cases} if plan else {}
    others: dict[str, Requirement] = {}
    for source, link in _links(report, plan):
        found = _quoted(source, planned) or _on_line(lines.get(source.quote), planned)
        if not found:
            other = others.setdefault(_words(source.quote), Requirement(source.quote))
            if source.line and not other.line:
                other.file, other.line = source.file, source.line
            found = [other]
        for requirement in found:
            requirement.links.append(link)
    for requirement in planned:
        requirement.links = requirement.links or [Link(gap="no case")]
    return planned + sorted(others.values(), key=lambda it: (not it.quote, not it.line, it.file or "", it.line or 0))


def _requirements_of(plan: Plan) -> Sequence[SourceRequirement]:
    """A plan of release 0.3.0 does not list them, so its longest quotes stand in."""
    if plan.requirements:
        return plan.requirements
    found: list[SourceRequirement] = list(plan.uncovered)
    for source in sorted((case.source_requirement for case in plan.cases), key=lambda it: -len(it.quote)):
        if not any(it.line == source.line and _has(it.quote, source.quote) for it in found):
            found.append(source)
    return sorted(found, key=lambda it: (not it.line, it.line))


@lru_cache(maxsize=4096)
def _words(text: str) -> str:
    """Without case, punctuation or Markdown, and padded so that only whole words match."""
    return f" {' '.join(_WORD.findall(text.casefold()))} "


def _has(text: str, part: str) -> bool:
    return not _words(part).isspace() and _words(part) in _words(text)


def _quoted(source: SourceRequirement, requirements: Sequence[Requirement]) -> list[Requirement]:
    """The requirement that has the whole quote, or else those that lie inside it or have one of its sentences."""
    if whole := _nearest_with(source.quote, source.line, requirements):
        return [whole]
    touched = [_nearest_with(sentence, source.line, requirements) for sentence in _SENTENCE_END.split(source.quote)]
    return [it for it in requirements if it in touched or _has(source.quote, it.quote)]


def _nearest_with(text: str, line: int | None, requirements: Sequence[Requirement]) -> Requirement | None:
    found = (it for it in requirements if _has(it.quote, text))
    return min(found, key=lambda it: (abs((it.line or 0) - line) if line else 0, len(it.quote)), default=None)


def _on_line(line: int | None, requirements: Sequence[Requirement]) -> list[Requirement]:
    """In a plan from a spec, a requirement is an operation's first line, and a case may quote its other lines."""
    return [it for it in requirements if line and it.line == line][:1]


def _links(report: RunReport, plan: Plan | None) -> Iterator[tuple[SourceRequirement, Link]]:
    for number, result in enumerate(report.results):
        if result.source_requirement or result.status in RED:
            yield _source_of(result), Link(result.case_id, result.title, number)
    if plan is None:
        return
    # A generated case may share a planned one's id, but only a converted one carries a requirement.
    ran = {result.case_id for result in report.results if result.source_requirement}
    for case in plan.cases:
        if case.id not in ran:
            yield case.source_requirement, Link(case.id, case.title, gap=_why_not_run(case))
    for held in plan.held_back:
        yield SourceRequirement(quote=held.quote), Link(title=held.title, gap=f"held back: {held.reason}")


def _source_of(result: TestResult) -> SourceRequirement:
    """A case names the document from its own folder, so two cases may spell one document differently."""
    source = result.source_requirement or ""
    if isinstance(source, str):
        return SourceRequirement(quote=source)
    if not source.file or "://" in source.file:
        return source
    return source.changed(file=posixpath.normpath(posixpath.join(posixpath.dirname(result.file), source.file)))


def _why_not_run(case: PlannedCase) -> str:
    return "to be tested by hand" if case.state == "approved" and not case.requests else _WHY_NOT_RUN[case.state]
