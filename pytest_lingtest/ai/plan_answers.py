"""The answer to a planning prompt. Its requests have the keys of the case format, and an unknown key is an error."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from pytest_lingtest.ai.answers import Invalid, Level, NonBlank, any_case, or_invalid, quote_only
from pytest_lingtest.artifacts.proposals import CaseType, PlannedRequest, PlannedResource
from pytest_lingtest.cases.format import Resource
from pytest_lingtest.cases.steps import Assertion, ExpectedStatus, Pages, Step
from pytest_lingtest.text.record import Record

# Models add remarks, and copy keys of a plan file. To drop those changes no request and no check.
_REMARKS = frozenset({"description", "comment", "note", "name", "reason", "id", "review", "sources"})
_MAY_BE_NULL = ("equals", "not_equals")


def _tidied(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    return {key: it for key, it in data.items() if key not in _REMARKS and (it is not None or key in _MAY_BE_NULL)}


def _with_an_operator(data: Any) -> Any:
    data = _tidied(data)
    return data | {"exists": True} if isinstance(data, dict) and list(data) == ["jsonpath"] else data


class ProposedRequest(PlannedRequest):
    method: Annotated[str, BeforeValidator(lambda method: str(method).upper())]
    path: str
    expected_status: ExpectedStatus
    assertions: list[Annotated[Assertion, BeforeValidator(_with_an_operator)]] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _without_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        kept = {key: it for key, it in _tidied(data).items() if key == "body" or it not in ({}, [])}
        if str(kept.get("expected_status")).isdecimal():
            kept["expected_status"] = int(kept["expected_status"])
        return {key: it for key, it in kept.items() if not (key == "auth" and it is True)}

    @model_validator(mode="after")
    def _calls_no_plugin(self) -> Self:
        if any(each.check for each in self.assertions):
            raise ValueError('"check" calls a plugin, which a model-written case may not')
        return self


class ProposedCase(Record):
    source_requirement: Annotated[str, quote_only]
    title: NonBlank
    case_type: Annotated[CaseType, any_case]
    priority: Level
    steps: list[str] = Field(min_length=1)
    expected_result: NonBlank
    needs: list[str] = Field(default_factory=list)
    resources: dict[str, PlannedResource] = Field(default_factory=dict)
    requests: list[ProposedRequest]
    notes: list[int] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _requests_may_be_inline(cls, data: Any) -> Any:
        """As a plan file has them, which a model may have seen in the notes."""
        data = _tidied(data)
        if not isinstance(data, dict) or "requests" in data:
            return data
        first = {key: data.pop(key) for key in PlannedRequest.model_fields if key in data}
        later = data.pop("then") if isinstance(data.get("then"), list) else []
        return data | {"requests": [first, *later] if first else []}


class ProposedPlan(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    cases: list[Annotated[ProposedCase | Invalid, or_invalid(ProposedCase)]]
    risks: list[str] = []

    @field_validator("risks", mode="before")
    @classmethod
    def _may_be_null(cls, risks: Any) -> Any:
        return risks or []


def format_guide() -> str:
    """What each key means, in the words of the case format's own schema."""
    sections: list[tuple[str, type[BaseModel], Any]] = [
        ("Keys of a request", Step, PlannedRequest.model_fields),
        ("Keys of an assertion", Assertion, Assertion.model_fields),
        ("Keys of pages", Pages, Pages.model_fields),
        ("Keys of a resource", Resource, PlannedResource.model_fields.keys() - Step.model_fields.keys()),
    ]
    return "\n".join(line for title, model, keys in sections for line in (f"{title}:", *_meanings(model, keys)))


def _meanings(model: type[BaseModel], keys: Any) -> Iterator[str]:
    for name, field in model.model_fields.items():
        if name in keys and field.description:
            yield f"- {field.alias or name}: {field.description}"
