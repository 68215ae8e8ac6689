"""A step: one request, and what must be true of its response."""

import re
from base64 import b64decode
from collections.abc import Iterable
from itertools import combinations
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, WithJsonSchema, field_validator, model_validator

from pytest_lingtest.text.record import Record

READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "QUERY"})
BODY_KEYS = ("body", "form", "multipart", "raw")
REQUEST_KEYS = ("path", "query", "headers", "cookies", "content_type", *BODY_KEYS)
SUBJECTS = ("jsonpath", "header", "text")
OPERATORS = ("equals", "not_equals", "contains", "matches", "exists", "type", "length", "lt", "lte", "gt", "gte")

_WHAT_IS_CHECKED = frozenset({*SUBJECTS, "json_schema", "max_ms", "check"})


def _status(value: object) -> int | str:
    if isinstance(value, (int, float)) and value in range(100, 600):
        return int(value)
    text = str(value).strip().upper()
    if not re.fullmatch(r"[1-5]([0-9]{2}|XX)", text):
        raise ValueError(f'{value!r} is not a status; write a code such as 200 or a range such as "4XX"')
    return int(text) if text.isdigit() else text


def _statuses(value: object) -> object:
    if value == []:
        raise ValueError("list at least one status")
    return [_status(item) for item in value] if isinstance(value, list) else _status(value)


def _base64(text: str) -> str:
    try:
        b64decode(text, validate=True)
    except ValueError:
        raise ValueError("this is not Base64") from None
    return text


_STATUS_SCHEMA: dict[str, Any] = {
    "type": ["integer", "string"],
    "minimum": 100,
    "maximum": 599,
    "pattern": r"^\s*[1-5]([0-9]{2}|[Xx]{2})\s*$",
}

ExpectedStatus = Annotated[
    int | str | list[int | str],
    BeforeValidator(_statuses),
    WithJsonSchema({"anyOf": [_STATUS_SCHEMA, {"type": "array", "items": _STATUS_SCHEMA, "minItems": 1}]}),
]
Method = Annotated[str, WithJsonSchema({"type": "string", "pattern": r"^\s*[A-Za-z][A-Za-z_-]*\s*$"})]
RequestPath = Annotated[str, WithJsonSchema({"type": "string", "pattern": "^/"})]
Base64 = Annotated[str, AfterValidator(_base64)]
Seconds = Annotated[int | float, Field(gt=0), WithJsonSchema({"type": "number", "exclusiveMinimum": 0})]
Scalar = str | bool | int | float
JsonType = Literal["string", "number", "integer", "boolean", "array", "object", "null"]


def listed_statuses(expected: ExpectedStatus) -> list[int | str]:
    return expected if isinstance(expected, list) else [expected]


def status_matches(expected: ExpectedStatus, status: int) -> bool:
    """Whether a status is the code, in the range, or in the list."""
    options = listed_statuses(expected)
    return status in options or f"{status // 100}XX" in options


def _required_each(keys: Iterable[str]) -> list[dict[str, Any]]:
    return [{"required": [key]} for key in keys]


class Assertion(Record):
    """A subject with operators, or one of `schema`, `max_ms` and `check`."""

    schema_rules: ClassVar[dict[str, Any]] = {
        "oneOf": _required_each((*SUBJECTS, "schema", "max_ms", "check")),
        "if": {"anyOf": _required_each(SUBJECTS)},
        "then": {"anyOf": _required_each(OPERATORS)},
        "else": {"not": {"anyOf": _required_each(OPERATORS)}},
    }

    jsonpath: str | None = None
    header: str | None = None
    text: Literal[True] | None = None
    equals: JsonValue = None
    not_equals: JsonValue = None
    contains: JsonValue = None
    matches: str | None = None
    exists: bool | None = None
    type: JsonType | list[JsonType] | None = None
    length: int | str | None = None
    lt: int | float | str | None = None
    lte: int | float | str | None = None
    gt: int | float | str | None = None
    gte: int | float | str | None = None
    json_schema: dict[str, JsonValue] | bool | None = Field(None, alias="schema")
    max_ms: int | float | None = None
    check: str | None = None
    args: JsonValue = None

    @model_validator(mode="after")
    def _has_subject_and_operator(self) -> Self:
        written = self.model_fields_set
        subjects = [name for name in written & _WHAT_IS_CHECKED if getattr(self, name) is not None]
        operators = written.intersection(OPERATORS)
        if len(subjects) != 1:
            raise ValueError("an assertion has exactly one of jsonpath, header, text, schema, max_ms and check")
        if (subjects[0] in SUBJECTS) != bool(operators):
            raise ValueError(f"jsonpath, header and text, and they alone, need an operator: {', '.join(OPERATORS)}")
        for name in operators:
            if getattr(self, name) is None and name not in ("equals", "not_equals", "contains"):
                raise ValueError(f"{name} cannot be null")
        return self


class Binary(Record):
    """Bytes that are not text."""

    base64: Base64


class Part(Record):
    """A multipart part that is more than plain text. With `filename` it is a file."""

    schema_rules: ClassVar[dict[str, Any]] = {"oneOf": _required_each(("text", "json", "base64"))}

    filename: str | None = None
    content_type: str | None = None
    text: str | None = None
    json_value: JsonValue = Field(None, alias="json")
    base64: Base64 | None = None

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if (self.text is not None) + self.has("json_value") + (self.base64 is not None) != 1:
            raise ValueError("a part has exactly one of text, json and base64")
        return self

    @property
    def default_type(self) -> str | None:
        """The content type of a part that names none."""
        if self.text is not None:
            return "text/plain" if self.filename else None
        return "application/json" if self.base64 is None else "application/octet-stream"


class Poll(Record):
    """Repeat the request until its expectations hold."""

    timeout_s: Seconds
    every_s: Seconds = 0.5


class Step(Record):
    """One request and its expectations. `path` is sent as written, with its placeholders percent-encoded."""

    schema_rules: ClassVar[dict[str, Any]] = {
        "not": {"anyOf": [{"required": list(pair)} for pair in combinations(BODY_KEYS, 2)]}
    }

    operation: str | None = None
    let: dict[str, JsonValue] = Field(default_factory=dict)
    method: Method
    path: RequestPath
    query: dict[str, JsonValue] = Field(default_factory=dict)
    headers: dict[str, Scalar] = Field(default_factory=dict)
    cookies: dict[str, Scalar] = Field(default_factory=dict)
    auth: str | Literal[False] | None = None
    content_type: str | None = None
    body: JsonValue = None
    form: dict[str, JsonValue] | None = None
    multipart: dict[str, Scalar | Part | list[Scalar | Part]] | None = None
    raw: str | Binary | None = None
    expected_status: ExpectedStatus = "2XX"
    contract: bool = True
    assertions: list[Assertion] = Field(default_factory=list)
    poll: Poll | None = None
    capture: dict[str, str] = Field(default_factory=dict)
    cleanup: "Cleanup | None" = None

    @field_validator("method")
    @classmethod
    def _is_a_method(cls, method: str) -> str:
        if not re.fullmatch(r"[A-Za-z][A-Za-z_-]*", method.strip()):
            raise ValueError(f"{method!r} is not an HTTP method")
        return method.strip().upper()

    @field_validator("path")
    @classmethod
    def _stays_on_the_base_url(cls, path: str) -> str:
        if not path.startswith("/"):
            raise ValueError('a path starts with "/" and is appended to the base URL; a case cannot name a host')
        return path

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if len(self.model_fields_set.intersection(BODY_KEYS)) > 1:
            raise ValueError("a step has at most one of body, form, multipart and raw")
        return self

    @property
    def writes(self) -> bool:
        return self.method not in READ_METHODS

    def step_json(self) -> dict[str, Any]:
        """The keys of a plain step, without those that a case or a resource adds."""
        return {key: value for key, value in self.to_json().items() if key in Step.model_fields}


class Cleanup(Step):
    """Undoes its step. With `after_status`, it runs only when that step was answered so."""

    expected_status: ExpectedStatus = Field(default_factory=lambda: _statuses(["2XX", 404, 410]))  # type: ignore[assignment]
    after_status: ExpectedStatus | None = None
