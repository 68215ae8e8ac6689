"""The report of a run, version 1. Everything in it is already redacted."""

from operator import not_
from typing import ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from pytest_lingtest.cases.terms import ExpectedStatus, Kind, SourceRequirement

Status = Literal["passed", "failed", "error", "skipped", "xfailed"]
RED: tuple[Status, ...] = ("failed", "error")
Aspect = Literal["result", "fields", "filters"]
ASPECTS: tuple[Aspect, ...] = get_args(Aspect)


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Failure(_Model):
    """One broken check. `pointer` is a JSON pointer into the response body; `step` 0 is the case's own request.

    `fault` says how the check broke, in words that do not depend on the data. `lingtest baseline` records it.
    """

    check: str
    message: str
    pointer: str | None = None
    expected: str | None = None
    actual: str | None = None
    fault: str | None = None
    step: int = 0


class Message(_Model):
    """The headers and body of a request or a response. `cut` counts the bytes that were left out.

    Of a JSON body that was cut, `parts` has the values around its broken checks, as JSON text by JSON pointer.
    """

    headers: dict[str, str] = Field(default_factory=dict)
    body: str = ""
    cut: int = 0
    parts: dict[str, str] = Field(default_factory=dict, exclude_if=not_)


class Exchange(_Model):
    """One request and its response, if one came. `name` is the resource that it makes or cleans up.

    If it `timed_out`, `duration_ms` is how long the run waited.
    """

    role: Literal["resource", "step", "cleanup", "task"] = "step"
    name: str | None = None
    step: int = 0
    operation: str | None = None
    method: str
    url: str
    request: Message = Field(default_factory=Message)
    status: int | None = None
    response: Message | None = None
    duration_ms: float = 0
    timed_out: bool = Field(default=False, exclude_if=not_)
    curl: str = ""


class Call(_Model):
    """A documented operation that a case's own steps called, and the status that it got.

    `verified` has the aspects that a successful call has, and whether its case checked each. It is null for a status of
    400 or more, and where it is not known.
    """

    operation: str
    status: int
    duration_ms: float = 0
    verified: dict[Aspect, bool] | None = None


class Leftover(_Model):
    """Something that a run made and could not remove. `crashed` is the operation that answered its cleanup with 5xx."""

    name: str
    request: str
    reason: str
    crashed: str | None = None


class TestResult(_Model):
    """The verdict on one case. `reason` explains a skip or an expected failure; `resource` could not be made.

    `unchecked` has each reason why a response, or a part of one, could not be checked against the spec.
    `notices` tell of what is no failure and still wants a look, such as a field that no snapshot has.
    `suspected` has the suspected faults that calibration noted on the case.
    """

    __test__: ClassVar[bool] = False

    file: str = ""
    line: int | None = None
    case_id: str
    title: str = ""
    kind: Kind = "happy"
    tags: list[str] = Field(default_factory=list)
    operation: str | None = None
    status: Status
    duration_ms: float = 0
    expected_status: ExpectedStatus | None = None
    actual_status: int | None = None
    error: str | None = None
    resource: str | None = None
    reason: str | None = None
    retries: int = 0
    source_requirement: str | SourceRequirement | None = None
    failures: list[Failure] = Field(default_factory=list)
    unchecked: list[str] = Field(default_factory=list)
    notices: list[str] = Field(default_factory=list)
    suspected: list[str] = Field(default_factory=list, exclude_if=not_)
    calls: list[Call] = Field(default_factory=list)
    exchanges: list[Exchange] = Field(default_factory=list)


class RunReport(_Model):
    """Every result of a run. `operations` maps each operation of the specs to its documented statuses.

    `stopped` says why the run ended early, and `gate` why it fails regardless of its results.
    `session_problems` has what else made its pytest session red, such as another test that failed.

    `observed` is there only with `--lingtest-observe`. It has the project's own tests that got a response from the API.
    Their `failures` are breaches of the spec, and one is `failed` only if `--lingtest-observe-strict` failed it.
    """

    schema_version: Literal[1] = 1
    artifact: Literal["report"] = "report"
    started_at: str
    base_url: str
    duration_ms: float = 0
    stopped: str | None = None
    gate: str | None = None
    session_problems: list[str] = Field(default_factory=list, exclude_if=not_)
    results: list[TestResult] = Field(default_factory=list)
    leftovers: list[Leftover] = Field(default_factory=list)
    operations: dict[str, list[str]] = Field(default_factory=dict)
    observed: list[TestResult] | None = Field(default=None, exclude_if=lambda observed: observed is None)

    def count(self, *statuses: Status) -> int:
        return sum(result.status in statuses for result in self.results)
