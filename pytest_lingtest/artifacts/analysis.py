"""The analysis of a requirements document, version 1."""

from typing import Literal, get_args

from pydantic import Field

from pytest_lingtest.artifacts.proposal import Proposal, Signature
from pytest_lingtest.text.record import Record

Category = Literal["ambiguities", "contradictions", "missing_requirements", "testability_risks"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class Evidence(Record):
    """A quote from this line of the document. In a DOCX file, lines are paragraphs."""

    quote: str
    line: int


class Finding(Record):
    """A flaw in the document, and the question for its owner."""

    id: str
    description: str
    severity: Severity
    question: str
    status: Literal["open", "resolved", "accepted", "rejected"] = "open"
    evidence: list[Evidence] = Field(min_length=1)
    review: Signature | None = None


class Analysis(Proposal):
    """`document` is relative to this file. `dropped` counts findings whose quotes were not in the document."""

    artifact: Literal["analysis"] = "analysis"
    document: str
    summary: str
    ambiguities: list[Finding]
    contradictions: list[Finding]
    missing_requirements: list[Finding]
    testability_risks: list[Finding]
    dropped: int = 0

    @property
    def findings(self) -> list[tuple[Category, Finding]]:
        return [(category, finding) for category in CATEGORIES for finding in getattr(self, category)]

    def blocking(self, severity: Severity) -> list[Finding]:
        """The open findings of this severity or a higher one."""
        severe = SEVERITIES[SEVERITIES.index(severity) :]
        return [finding for _, finding in self.findings if finding.status == "open" and finding.severity in severe]
