"""The likely causes of a run's failures, version 1."""

from typing import Literal

from more_itertools import map_reduce
from pydantic import Field

from pytest_lingtest.artifacts.proposal import Citation, Proposal, Signature
from pytest_lingtest.text.record import Record

FailureType = Literal["product", "test", "environment", "data", "dependency", "unknown"]


class CaseDiagnosis(Record):
    """One failed or errored result. Results with one cause share `cause` and everything after it.

    `by` is `rule` or `model`, or `none` when no rule applied and no provider was chosen.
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
