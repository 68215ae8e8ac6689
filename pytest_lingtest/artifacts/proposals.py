"""The files that hold a model's proposals and a person's decisions: analysis, plan and diagnosis, version 1."""

from typing import Any, Literal, Self, get_args

from more_itertools import duplicates_everseen, map_reduce
from pydantic import Field, JsonValue, field_validator, model_validator

from pytest_lingtest.cases.format import MAX_INSTANCES, SourceRequirement
from pytest_lingtest.cases.steps import Assertion, ExpectedStatus, Pages, Poll, Scalar
from pytest_lingtest.text.record import Record

Category = Literal["ambiguities", "contradictions", "missing_requirements", "testability_risks"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
CaseType = Literal["functional", "boundary", "exception", "api"]
Priority = Literal["high", "medium", "low"]
ReviewState = Literal["pending", "approved", "rejected", "lapsed"]
FailureType = Literal["product", "test", "environment", "data", "dependency", "unknown"]


class Provenance(Record):
    """The model that answered, and the version of the prompt. `replayed` answers came from a recording."""

    provider: str
    model: str
    prompt: str
    replayed: bool = False


class Citation(Record):
    """A section of a file in the local index."""

    file: str
    line: int | None = None
    title: str = ""


class Signature(Record):
    """Who decided, when, and the digest of what they saw."""

    by: str | None = None
    at: str | None = None
    covers: str | None = Field(None, alias="digest")


class Proposal(Record):
    """A file of items that wait for a person."""

    schema_version: Literal[1] = 1
    artifact: str
    model: Provenance | None = None

    def to_json(self) -> dict[str, Any]:
        return {"schema_version": self.schema_version, "artifact": self.artifact} | super().to_json()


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


class HeldBack(Record):
    """A proposed case or finding that failed a check, and so cannot be approved."""

    title: str
    quote: str
    reason: str


class Analysis(Proposal):
    """`document` is relative to this file. `dropped` counts the findings in `held_back`.

    `unanswered` names each part of the document for which no usable answer came, with the reason.
    """

    artifact: Literal["analysis"] = "analysis"
    document: str
    summary: str
    ambiguities: list[Finding]
    contradictions: list[Finding]
    missing_requirements: list[Finding]
    testability_risks: list[Finding]
    dropped: int = 0
    held_back: list[HeldBack] = Field(default_factory=list)
    unanswered: list[str] = Field(default_factory=list)

    @property
    def findings(self) -> list[tuple[Category, Finding]]:
        return [(category, finding) for category in CATEGORIES for finding in getattr(self, category)]

    def blocking(self, severity: Severity) -> list[Finding]:
        """The open findings of this severity or a higher one."""
        severe = SEVERITIES[SEVERITIES.index(severity) :]
        return [finding for _, finding in self.findings if finding.status == "open" and finding.severity in severe]


class Review(Signature):
    """A person's decision on a planned case."""

    status: Literal["pending", "approved", "rejected"] = "pending"


class PlannedRequest(Record):
    """A request as proposed; `convert` checks it. `{name}` stands for the key of something that exists."""

    method: str | None = None
    path: str | None = None
    query: dict[str, JsonValue] = Field(default_factory=dict)
    headers: dict[str, Scalar] = Field(default_factory=dict)
    auth: str | Literal[False] | None = None
    body: JsonValue = None
    expected_status: ExpectedStatus | None = None
    assertions: list[Assertion] = Field(default_factory=list)
    capture: dict[str, str] = Field(default_factory=dict)
    let: dict[str, JsonValue] = Field(default_factory=dict)
    cookies: dict[str, Scalar] = Field(default_factory=dict)
    content_type: str | None = None
    pages: Pages | None = None
    poll: Poll | None = None


class Overrides(Record):
    """What an instance of a planned resource sends differently."""

    query: dict[str, JsonValue] = Field(default_factory=dict)
    body: JsonValue = None


class PlannedResource(Overrides):
    """Further instances of a generated resource, for one case."""

    like: str
    capture: dict[str, str] = Field(default_factory=dict)
    each: list[Overrides] | None = Field(None, min_length=1, max_length=MAX_INSTANCES)
    count: int | None = Field(None, ge=1, le=MAX_INSTANCES)


class PlannedCase(PlannedRequest):
    """A case in words and, if it can be automated, as requests. Once converted, it keeps its `id`."""

    id: str = Field(min_length=1)
    title: str
    case_type: CaseType
    priority: Priority
    steps: list[str]
    expected_result: str
    source_requirement: SourceRequirement
    needs: list[str] = Field(default_factory=list)
    resources: dict[str, PlannedResource] = Field(default_factory=dict)
    then: list[PlannedRequest] = Field(default_factory=list)
    sources: list[Citation] = Field(default_factory=list)
    review: Review = Field(default_factory=Review)

    @field_validator("source_requirement", mode="before")
    @classmethod
    def _may_be_a_bare_quote(cls, value: object) -> object:
        return {"quote": value} if isinstance(value, str) else value

    def to_json(self) -> dict[str, Any]:
        written = super().to_json()
        first_keys = ("id", "title", "case_type", "priority", "source_requirement", "steps", "expected_result")
        return {key: written[key] for key in (*first_keys, "needs", "resources") if key in written} | written

    @property
    def requests(self) -> list[PlannedRequest]:
        """Empty for a manual case."""
        return [self, *self.then] if self.method or self.path else []

    def fingerprint(self) -> str:
        """What an approval covers. A requirement that moves to another line is the same requirement."""
        without_line = self.changed(source_requirement=self.source_requirement.quote)
        return without_line.digest("review", "sources", *(self.model_extra or ()))

    @property
    def state(self) -> ReviewState:
        """The review's status, or `lapsed` if the case is not the one that was approved."""
        if self.review.status == "approved" and self.review.covers != self.fingerprint():
            return "lapsed"
        return self.review.status


class Plan(Proposal):
    """`document` and `spec` are relative to this file. `uncovered` lists the requirements that have no case.

    `refused` says, by id, why `convert` would refuse a case as it was proposed. `unanswered` is as in an analysis.
    """

    artifact: Literal["plan"] = "plan"
    document: str | None = None
    spec: str | None = None
    risks: list[str] = Field(default_factory=list)
    cases: list[PlannedCase]
    held_back: list[HeldBack] = Field(default_factory=list)
    refused: dict[str, str] = Field(default_factory=dict)
    unanswered: list[str] = Field(default_factory=list)
    uncovered: list[SourceRequirement] = Field(default_factory=list)
    sources: list[Citation] = Field(default_factory=list)

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        for case_id in duplicates_everseen(case.id for case in self.cases):
            raise ValueError(f'two cases have the id "{case_id}"')
        return self

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"cases": [case.to_json() for case in self.cases]}


class CaseDiagnosis(Record):
    """One failed or errored result. Results with one cause share `cause` and everything after it.

    `by` is `rule` or `model`, or `none` when no rule applied and no model gave a usable answer.
    """

    file: str
    case_id: str
    cause: str
    by: Literal["rule", "model", "none"]
    failure_type: FailureType
    confidence: float = Field(ge=0, le=1)
    diagnosis: str
    evidence: list[str]
    suggestions: list[str]
    sources: list[Citation] = Field(default_factory=list)
    status: Literal["pending", "approved", "rejected"] = "pending"
    review: Signature | None = None


class Diagnosis(Proposal):
    """`report` is relative to this file. `dropped` counts evidence that was not in the report."""

    artifact: Literal["diagnosis"] = "diagnosis"
    report: str | None = None
    diagnoses: list[CaseDiagnosis]
    dropped: int = 0
    sources: list[Citation] = Field(default_factory=list)

    @property
    def causes(self) -> dict[str, list[CaseDiagnosis]]:
        return map_reduce(self.diagnoses, lambda entry: entry.cause)
