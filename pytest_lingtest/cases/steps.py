"""A step: one request, and what must be true of its response."""

import re
from base64 import b64decode
from collections.abc import Iterable
from functools import cached_property
from itertools import combinations
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, WithJsonSchema, field_validator, model_validator

from pytest_lingtest.cases.snapshot_format import JsonType, ReplySnapshot
from pytest_lingtest.cases.terms import ExpectedStatus as ExpectedStatus
from pytest_lingtest.cases.terms import listed_statuses as listed_statuses
from pytest_lingtest.cases.terms import status_matches as status_matches
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.pointers import place_of, pointer, tokens_of
from pytest_lingtest.text.record import KeyFault, Record

READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "QUERY"})
BODY_KEYS = ("body", "form", "multipart", "raw")
STYLE_KEYS = ("delimiters", "allow_reserved")
REQUEST_KEYS = ("path", "query", "headers", "cookies", "content_type", *BODY_KEYS, *STYLE_KEYS)
SUBJECTS = ("jsonpath", "header", "text")
LIST_OPERATORS = ("items_equal", "same_items", "sorted", "distinct", "count")
OPERATORS = (
    *(
        "equals",
        "equivalent",
        "not_equals",
        "one_of",
        "contains",
        "not_contains",
        "matches",
        "exists",
        "type",
        "length",
    ),
    *("lt", "lte", "gt", "gte", *LIST_OPERATORS),
)
STATE_REFUSALS = (400, 403, 409, 412, 422, 423)
"""The statuses with which a server says that a thing's state does not allow a request."""

MAX_PAGES = 10_000
ANNOTATIONS = ("xfail", "marks")
"""What people add to an entry without changing what it sends or expects, as they do `x-*` keys."""

_MERGED = frozenset({"let", "query", "headers", "cookies", "body", "form", "multipart", "capture"})
_TAKE_NULL = ("equals", "equivalent", "not_equals", "contains", "not_contains")
_WHAT_IS_CHECKED = frozenset({*SUBJECTS, "json_schema", "max_ms", "check"})


def _placeholder_for(what: str) -> AfterValidator:
    def check(value: object) -> object:
        if isinstance(value, str) and not re.fullmatch(r"\$\{[^{}]*\}", value):
            raise ValueError(f"should be {what}, or a placeholder that gives one")
        return value

    return AfterValidator(check)


def _checked_path(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError('a path starts with "/" and is appended to the base URL; a case cannot name a host')
    return path


def _base64(text: str) -> str:
    try:
        b64decode(text, validate=True)
    except ValueError:
        raise ValueError("this is not Base64") from None
    return text


Method = Annotated[str, WithJsonSchema({"type": "string", "pattern": r"^\s*[A-Za-z][A-Za-z_-]*\s*$"})]
RequestPath = Annotated[str, WithJsonSchema({"type": "string", "pattern": "^/"})]
FieldPointer = Annotated[str, Field(pattern="^/(query|form)/[^/]*$")]
Base64 = Annotated[str, AfterValidator(_base64)]
Seconds = Annotated[int | float, Field(gt=0), WithJsonSchema({"type": "number", "exclusiveMinimum": 0})]
Items = Annotated[list[JsonValue] | str, _placeholder_for("an array")]
Count = Annotated[Annotated[int, Field(ge=0, strict=True)] | str, _placeholder_for("a whole number")]
Scalar = str | bool | int | float
ProofKind = Literal["key", "parent", "marker", "absence"]


def _key(description: str, **details: Any) -> Any:
    """An optional key. Editors show its description, and a model that plans cases reads it."""
    return Field(None, description=description, **details)


def _required_each(keys: Iterable[str]) -> list[dict[str, Any]]:
    return [{"required": [key]} for key in keys]


class Assertion(Record):
    """A subject with operators, or one of `schema`, `max_ms` and `check`."""

    schema_rules: ClassVar[dict[str, Any]] = {
        "oneOf": _required_each((*SUBJECTS, "schema", "max_ms", "check")),
        "if": {"anyOf": _required_each(SUBJECTS)},
        "then": {"anyOf": _required_each(OPERATORS)},
        "else": {"not": {"anyOf": _required_each(OPERATORS)}},
        "dependentRequired": {name: ["jsonpath"] for name in LIST_OPERATORS},
    }

    jsonpath: str | None = _key(
        "The subject, by RFC 9535. If it matches several values, as $[*].id does, each must hold; for contains, one is "
        'enough. If it matches none, every operator fails but "exists": false, and not_contains on an empty list. '
        "The list operators (items_equal, same_items, sorted, distinct, count) judge all its matches together."
    )
    header: str | None = _key("The subject is this header of the response.")
    text: Literal[True] | None = _key("The subject is the whole body, as text.")
    equals: JsonValue = _key('The same JSON: 1 is not "1".')
    equivalent: JsonValue = _key(
        "The same in any spelling, such as a time in another zone. An object may have more keys."
    )
    not_equals: JsonValue = _key("Other JSON than this.")
    one_of: Items | None = _key("Equals an item of this array.")
    contains: JsonValue = _key("Text with this in it, an array with such an item, or an object with these pairs.")
    not_contains: JsonValue = _key("No match is, or contains, this.")
    matches: str | None = _key("Has a match of this regular expression.")
    exists: bool | None = _key("Is there, or is not.")
    type: JsonType | list[JsonType] | None = _key("Has this JSON type.")
    length: int | str | None = _key("Has so many characters, items or keys.")
    lt: int | float | str | None = _key("Less than this, as a number or as text such as a date.")
    lte: int | float | str | None = _key("At most this.")
    gt: int | float | str | None = _key("More than this.")
    gte: int | float | str | None = _key("At least this.")
    items_equal: Items | None = _key("The matches are these, in this order.")
    same_items: Items | None = _key("The matches are these, in any order.")
    sorted: Literal["asc", "desc"] | None = _key("The matches are in this order.")
    distinct: Literal[True] | None = _key("The matches all differ.")
    count: Count | None = _key("There are so many matches. A filter such as $[?@.id == 5] may have none.")
    json_schema: dict[str, JsonValue] | bool | None = _key("A JSON Schema for the body. Stands alone.", alias="schema")
    max_ms: int | float | None = _key("The longest time that the response may take. Stands alone.")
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
            if getattr(self, name) is None and name not in _TAKE_NULL:
                raise ValueError(f"{name} cannot be null")
            if name in LIST_OPERATORS and self.jsonpath is None:
                raise KeyFault(name, f"{name} judges the matches of a jsonpath, and a header or a text is one value")
        return self


class Binary(Record):
    """Bytes that are not text."""

    base64: Base64


class Part(Record):
    """A multipart part that is more than plain text. With `filename` it is a file."""

    schema_rules: ClassVar[dict[str, Any]] = {"oneOf": _required_each(("text", "json", "base64"))}

    filename: str | None = None
    content_type: str | None = None
    headers: dict[str, Scalar] | None = None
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


class Wait(Record):
    """A queued write is judged when its task has ended. `task` is the task's key for `path`, or else a link to it."""

    task: str
    path: RequestPath | None = None
    state: str | None = None
    succeeded: list[Scalar] = Field(default_factory=list)
    failed: list[Scalar] = Field(default_factory=list)
    timeout_s: Seconds = 30

    @field_validator("path")
    @classmethod
    def _has_room_for_the_key(cls, path: str | None) -> str | None:
        if path is not None and ("{task}" not in _checked_path(path) or "${" in path):
            raise ValueError('write {task} for the key, as in "/tasks/{task}", and * for a segment of the step\'s path')
        return path


class Pages(Record):
    """Follow `next` to the last page. It is a link, or with `into` a cursor to put at that place in the request.

    With `by`, the offset or the page number at `into` is counted up instead. `first` stops after so many pages.
    """

    schema_rules: ClassVar[dict[str, Any]] = {
        "oneOf": _required_each(("next", "by")),
        "dependentRequired": {"by": ["into"]},
    }

    next: str = Field("", description="A JSONPath to the next link or cursor, or header:Link.")
    by: Literal["offset", "page"] | None = _key("In place of next: count up this number.")
    items: str = Field("$", description="The JSONPath of a page's array.")
    into: str | None = _key(
        "Where the cursor or the number goes, such as /query/offset.",
        json_schema_extra={"pattern": "^/(query|headers|body)/"},
    )
    first: int | None = Field(None, ge=1, le=MAX_PAGES, strict=True)
    max: int = Field(100, ge=1, le=MAX_PAGES, strict=True)

    @model_validator(mode="after")
    def _has_a_way_on(self) -> Self:
        if self.has("next") == bool(self.by):
            raise ValueError('pages has either "next", such as "$.next", or "by", which is "offset" or "page"')
        if self.by and not self.into:
            raise KeyFault("by", '"by" needs "into", the place of the number, such as "/query/offset"')
        return self


class Proof(Record):
    """How a creation shows that the thing is new. `read` gets the thing by its key, and `list` gets all such things."""

    by: ProofKind
    read: "RequestPath | Step | None" = None
    listing: "RequestPath | Step | None" = Field(None, alias="list")
    shows: dict[str, str] = Field(default_factory=dict, description="Fields with a new parent's key or marker.")

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        if self.by == "absence" and self.read is None and self.listing is None:
            raise ValueError('a proof by absence needs "list", such as {"by": "absence", "list": "/tasks"}')
        for key, step in self.steps.items():
            if step.cleanup or step.proof or step.method not in (*READ_METHODS, "POST"):
                raise KeyFault(key, "a proof only reads")
        return self

    @cached_property
    def steps(self) -> "dict[str, Step]":
        given = {"read": self.read, "list": self.listing}
        return {key: Step(method="GET", path=it) if isinstance(it, str) else it for key, it in given.items() if it}

    @field_validator("read", "listing")
    @classmethod
    def _is_a_path(cls, value: object) -> object:
        return _checked_path(value) if isinstance(value, str) else value


class Step(Record):
    """One request and its expectations. `path` is sent as written, with its placeholders percent-encoded."""

    schema_rules: ClassVar[dict[str, Any]] = {
        "not": {"anyOf": [{"required": list(pair)} for pair in combinations(BODY_KEYS, 2)]}
    }

    operation: str | None = None
    let: dict[str, JsonValue] = Field(default_factory=dict, description="Named values, to use again as ${this.NAME}.")
    method: Method
    path: RequestPath
    query: dict[str, JsonValue] = Field(default_factory=dict)
    headers: dict[str, Scalar] = Field(default_factory=dict)
    cookies: dict[str, Scalar] = Field(default_factory=dict)
    auth: str | Literal[False] | None = _key('An identity, "invalid" for wrong credentials, or false for none.')
    content_type: str | None = None
    body: JsonValue = None
    form: dict[str, JsonValue] | None = None
    multipart: dict[str, Scalar | Part | list[Scalar | Part]] | list[Scalar | Part] | None = None
    raw: str | Binary | None = None
    delimiters: dict[FieldPointer, Literal[",", "|", " ", "\t", "&"]] | None = None
    allow_reserved: list[FieldPointer] | None = None
    expected_status: ExpectedStatus = Field("2XX", description='A code, a range such as "4XX", or a list of those.')
    contract: bool = True
    assertions: list[Assertion] = Field(
        default_factory=list, description="Each is a subject with one operator or more."
    )
    pages: Pages | None = _key("Reads a list to its end. Assertions and captures then see one array of all items.")
    poll: Poll | None = _key("Repeats the request until its expectations hold, for what takes effect later.")
    wait: Wait | None = None
    capture: dict[str, str] = Field(
        default_factory=dict,
        description="Names for values of the response, each a JSONPath or header:NAME. Later requests and their "
        "assertions use one as ${this.NAME}, which is how two replies are compared.",
    )
    snapshot: ReplySnapshot | None = None
    has_effect: Literal[True] | None = Field(None, alias="writes")
    exclusive: Literal[True] | None = None
    proof: Proof | Literal[False, "key", "parent", "marker"] | None = None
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
        return _checked_path(path)

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if len(self.model_fields_set.intersection(BODY_KEYS)) > 1:
            raise ValueError("a step has at most one of body, form, multipart and raw")
        return self

    @property
    def writes(self) -> bool:
        return self.method not in READ_METHODS or bool(self.has_effect)

    @property
    def identity(self) -> str | None:
        """Who proves and cleans up. What a caller without valid credentials made is left to the default identity."""
        return self.auth if self.auth and self.auth != "invalid" else None

    @property
    def expects_refusal(self) -> bool:
        return not any(str(status).startswith("2") for status in listed_statuses(self.expected_status))

    @property
    def full_proof(self) -> Proof | None:
        """`proof` in its long form."""
        return Proof(by=self.proof) if isinstance(self.proof, str) else self.proof or None

    @property
    def annotations(self) -> dict[str, Any]:
        """The keys of `ANNOTATIONS`, and the `x-*` keys."""
        return self.model_dump(mode="json", exclude_unset=True, include={*ANNOTATIONS, *(self.model_extra or ())})

    def styles_in(self, key: str) -> dict[str, dict[str, Any]]:
        """What `delimiters` and `allow_reserved` say of the fields of `query` or `form`, by name."""
        found: dict[str, dict[str, Any]] = {}
        for name in getattr(self, key) if self.delimiters or self.allow_reserved else ():
            if delimiter := (self.delimiters or {}).get(pointer(key, name)):
                found[name] = {"delimiter": delimiter}
            if pointer(key, name) in (self.allow_reserved or ()):
                found.setdefault(name, {})["allow_reserved"] = True
        return found

    def with_cursor(self, cursor: Any) -> "Step":
        """The plain step, with a value at the place that `pages.into` names."""
        into = str(self.pages and self.pages.into)
        step: dict[str, Any] = {"query": {}, "headers": {}} | self.step_json()
        if not re.fullmatch(r"/(query|headers)/[^/]+|/body/.+", into):
            raise InputError('write a JSON Pointer into the query, the headers or the body, such as "/query/cursor"')
        holder, key = place_of(step, into, may_be_new=True)
        if not isinstance(holder, dict):
            raise InputError("a cursor goes into an object, and this is an array")
        holder[key] = cursor
        return PartialStep.model_validate(step)

    @property
    def page_start(self) -> Any:
        """The offset or the number of the first page, for `pages.by`."""
        start: Any = self.step_json()
        for key in tokens_of(str(self.pages and self.pages.into)):
            start = start.get(key) if isinstance(start, dict) else None
        return int(self.pages is not None and self.pages.by == "page") if start is None else start

    def step_json(self) -> dict[str, Any]:
        """The keys of a plain step, without those that a case or a resource adds."""
        return {key: value for key, value in self.to_json().items() if key in Step.model_fields}


class PartialStep(Step):
    """Keys of a step, to lay over another. Any may be left out."""

    method: Method = ""
    path: RequestPath = ""


def overridden(step: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """A step's JSON with other keys laid over it. The request's objects, `let` and `capture` are merged key by key."""
    merged = {key: _merge(step.get(key), value) if key in _MERGED else value for key, value in overrides.items()}
    return replaced(step, merged)


def replaced(step: dict[str, Any], keys: dict[str, Any]) -> dict[str, Any]:
    """A step's JSON with some keys replaced. One kind of body replaces any other."""
    dropped = BODY_KEYS if any(key in keys for key in BODY_KEYS) else ()
    return {key: value for key, value in step.items() if key not in dropped} | keys


def _merge(base: Any, override: Any) -> Any:
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {key: _merge(base.get(key), value) for key, value in override.items()}
    return override


class Cleanup(Step):
    """Undoes its step. With `after_status`, it runs only when that step was answered so.

    `if_refused` is sent when the server refuses the cleanup, which is then tried once more.
    """

    expected_status: ExpectedStatus = Field(default_factory=lambda: ["2XX", 404, 410])  # type: ignore[assignment]
    after_status: ExpectedStatus | None = None
    if_refused: Step | None = None

    @model_validator(mode="after")
    def _makes_nothing_first(self) -> Self:
        if self.if_refused and (self.if_refused.cleanup or self.if_refused.proof):
            raise KeyFault("if_refused", "this step only changes the thing's state, so it has no cleanup and no proof")
        return self
