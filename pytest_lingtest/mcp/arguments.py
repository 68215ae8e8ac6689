"""The arguments that tools share. An agent knows them only by these descriptions."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pytest_lingtest.cases.format import Kind
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.config.identities import Credential
from pytest_lingtest.errors import InputError
from pytest_lingtest.run.auth.tokens import basic
from pytest_lingtest.run.fields import Field as RequestField
from pytest_lingtest.workflows.report import DEFAULT_REPORT

_REQUIRED_KEYS = {"bearer": ("token",), "apiKey": ("value",), "basic": ("username", "password")}


class Auth(BaseModel):
    """bearer: token. apiKey: value, and name and in unless the spec says. basic: username and password."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    type: Literal["bearer", "apiKey", "basic"]
    token: str = Field("", repr=False)
    name: str = ""
    value: str = Field("", repr=False)
    location: Literal["header", "query"] = Field("header", alias="in")
    username: str = ""
    password: str = Field("", repr=False)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.model_fields_set.issuperset(_REQUIRED_KEYS[self.type]):
            raise ValueError(f"auth of type {self.type} needs {' and '.join(_REQUIRED_KEYS[self.type])}")
        return self

    @property
    def secret(self) -> str:
        return str(getattr(self, _REQUIRED_KEYS[self.type][-1]))

    def as_field(self) -> RequestField:
        """The header or query parameter to send, for when there is no spec yet to name it."""
        if self.type == "apiKey" and not self.name:
            raise InputError("an apiKey for a spec's URL needs a name", remedy='Add one, such as "X-API-Key".')
        if self.type == "apiKey":
            return RequestField(self.location, self.name, self.secret)
        value = basic(self.username, self.secret) if self.type == "basic" else f"Bearer {self.secret}"
        return RequestField("header", "Authorization", value)

    def credential(self) -> Credential:
        """Escaped, so that an agent cannot have ${env.NAME} read for it."""
        secret = escape(self.secret)
        if self.type == "basic":
            return Credential(type="basic", username=escape(self.username), password=secret)
        if self.type == "bearer":
            return Credential(type="bearer", token=secret)
        place: dict[str, Any] = {self.location: escape(self.name) or None}
        return Credential(type="api_key", key=secret, **place)


def described(text: str, **limits: Any) -> Any:
    return Field(description=text, **limits)


LaterPage = Annotated[int, described("Page 1 does the work; later pages show more of that same result.", ge=1)]
BaseUrl = Annotated[str | None, described("Where the API is, with its base path.")]
REPORT = DEFAULT_REPORT.name
Output = Annotated[str, described("The file to write.")]
SpecSource = Annotated[str | None, described("A file or a URL. By default, the loaded spec.")]
GeneratedCases = Annotated[str | None, described("Generated cases, for their resources. By default, cases.")]
IncludeMutating = Annotated[bool, described("Also send writes. What the cases make is cleaned up.")]


@dataclass(frozen=True)
class ClientOptions:
    """None leaves a setting as it was configured."""

    auth: Annotated[Auth | None, described("Credentials, in place of the configured ones.")] = None
    timeoutMs: Annotated[int | None, described("Deadline for each request.", gt=0, le=600_000)] = None

    def as_settings(self) -> dict[str, Any]:
        return {"timeout": self.timeoutMs / 1000} if self.timeoutMs else {}


@dataclass(frozen=True)
class SendingOptions(ClientOptions):
    identity: Annotated[str | None, described("Send as this one of the identities in lingtest.toml.")] = None


@dataclass(frozen=True)
class RetryingClientOptions(SendingOptions):
    retries: Annotated[int | None, described("Repeats of a request that had no effect.", ge=0, le=10)] = None
    retryDelayMs: Annotated[int | None, described("Wait before the first retry; it doubles.", ge=0, le=60_000)] = None

    def as_settings(self) -> dict[str, Any]:
        given = {"retries": self.retries, "backoff": self.retryDelayMs and self.retryDelayMs / 1000}
        return super().as_settings() | {name: value for name, value in given.items() if value is not None}


@dataclass(frozen=True)
class Selection:
    """A case must pass every filter that is given. Each replaces the configured one of its kind."""

    ids: Annotated[list[str] | None, described("Only cases with these ids; * is any text.")] = None
    operations: Annotated[list[str] | None, described("Only cases of these, by id or 'METHOD /path'.")] = None
    kinds: Annotated[list[Kind] | None, described("Only cases of these kinds.")] = None
    tags: Annotated[list[str] | None, described("Only cases with one of these tags.")] = None

    def as_settings(self) -> dict[str, Any]:
        given = {"case_id": self.ids, "operation": self.operations, "kind": self.kinds, "tag": self.tags}
        return {name: tuple(values) for name, values in given.items() if values}
