"""A test plan that a model proposed, version 1."""

from typing import Any, Literal, Self

from more_itertools import duplicates_everseen
from pydantic import Field, JsonValue, field_validator, model_validator

from pytest_lingtest.artifacts.proposal import Citation, Proposal, Signature
from pytest_lingtest.cases.format import SourceRequirement
from pytest_lingtest.cases.steps import Assertion, ExpectedStatus, Scalar
from pytest_lingtest.text.record import Record

CaseType = Literal["functional", "boundary", "exception", "api"]
Priority = Literal["high", "medium", "low"]
ReviewState = Literal["pending", "approved", "rejected", "lapsed"]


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


class PlannedCase(PlannedRequest):
    """A case in words and, if it can be automated, as requests. Once converted, it keeps its `id`."""

    id: str = Field(min_length=1)
    title: str
    case_type: CaseType
    priority: Priority
    steps: list[str]
    expected_result: str
    source_requirement: SourceRequirement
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
        return {key: written[key] for key in first_keys} | written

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


class HeldBack(Record):
    """A proposed case that failed a check, and so cannot be approved."""

    title: str
    quote: str
    reason: str


class Plan(Proposal):
    """`document` and `spec` are relative to this file. `uncovered` lists the requirements that have no case."""

    artifact: Literal["plan"] = "plan"
    document: str | None = None
    spec: str | None = None
    risks: list[str] = Field(default_factory=list)
    cases: list[PlannedCase]
    held_back: list[HeldBack] = Field(default_factory=list)
    uncovered: list[SourceRequirement] = Field(default_factory=list)
    sources: list[Citation] = Field(default_factory=list)

    @model_validator(mode="after")
    def _ids_differ(self) -> Self:
        for case_id in duplicates_everseen(case.id for case in self.cases):
            raise ValueError(f'two cases have the id "{case_id}"')
        return self

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"cases": [case.to_json() for case in self.cases]}
