"""An API's operations, in one form for every OpenAPI dialect.

Schemas are JSON Schema 2020-12. Their only references are `{"$ref": "#/$defs/NAME"}`, which `Schemas` resolves.
`written` is the document's own object, from which the diff reads what nothing else needs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Schema = dict[str, Any] | bool
Direction = Literal["request", "response"]
Location = Literal["path", "query", "header", "cookie", "querystring"]


@dataclass(frozen=True, slots=True)
class Parameter:
    """A parameter or a response header. With `media_type`, its value is written in that type and not by `style`.

    `part_of` is for a key that the spec has inside a resource name: that parameter, and the number of the segment.
    """

    name: str
    location: Location
    required: bool
    schema: Schema
    style: str
    explode: bool
    examples: tuple[Any, ...] = ()
    description: str = ""
    media_type: str | None = None
    allow_reserved: bool = False
    deprecated: bool = False
    named_examples: Mapping[str, Any] = field(default_factory=dict)
    part_of: tuple[str, int] | None = None
    written: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Encoding:
    """How one property or item of a form or multipart body is written. With `filename`, it is a file.

    `headers` are those that the spec describes for a part, and `header_values` those that are sent.
    With `is_text`, the value is held as text that is already in `content_type`.
    """

    content_type: str | None = None
    style: str | None = None
    explode: bool | None = None
    filename: str | None = None
    allow_reserved: bool = False
    headers: tuple[Parameter, ...] = ()
    header_values: Mapping[str, Any] = field(default_factory=dict)
    is_text: bool = False


@dataclass(frozen=True, slots=True)
class Media:
    """A body in one media type. `named_examples` has those of errors too, and `examples` of a request does not.

    `prefix_encoding` and `item_encoding` are for parts by position. `binary` has the texts that are base64 of bytes.
    """

    media_type: str
    schema: Schema = True
    examples: tuple[Any, ...] = ()
    encoding: Mapping[str, Encoding] = field(default_factory=dict)
    named_examples: Mapping[str, Any] = field(default_factory=dict)
    prefix_encoding: tuple[Encoding, ...] = ()
    item_encoding: Encoding | None = None
    binary: frozenset[str] = frozenset()
    written: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)

    def encoding_of(self, key: str | int) -> Encoding:
        """That of a property, or of the item at an index."""
        if isinstance(key, str):
            return self.encoding.get(key) or Encoding()
        return self.prefix_encoding[key] if key < len(self.prefix_encoding) else self.item_encoding or Encoding()


class RequestBody(NamedTuple):
    required: bool
    media: tuple[Media, ...]
    description: str = ""


class Link(NamedTuple):
    """An OpenAPI link: `operation` is the target's key, and `parameters` maps its names to runtime expressions.

    `body` is its `requestBody`: an expression, or a value that may hold some.
    """

    operation: str
    parameters: Mapping[str, Any]
    body: Any = None


class Response(NamedTuple):
    """`read_error` says why the description, or a part of it, could not be read."""

    description: str = ""
    media: tuple[Media, ...] = ()
    headers: tuple[Parameter, ...] = ()
    links: tuple[Link, ...] = ()
    read_error: str | None = None


class SecurityScheme(NamedTuple):
    """`parameter` and `location` say where in a request the credential goes."""

    name: str
    type: Literal["basic", "bearer", "apiKey", "oauth2", "openIdConnect", "mutualTLS", "other"]
    parameter: str = "Authorization"
    location: Literal["header", "query", "cookie"] = "header"


@dataclass(frozen=True, slots=True)
class Operation:
    """One method on one path template.

    `responses` is keyed by "200", "2XX" or "default". `security` lists alternatives, each a set of scheme names that
    are all needed; an empty alternative makes credentials optional. `scopes` has the OAuth scopes by scheme.
    `public` is set where the operation itself says that it takes no credentials, and the spec does not just omit them.
    `stray_path_parameters` are those that the template lacks. `read_error` says why some part of the operation could
    not be read, and `request_error` why no request can be made from it. `key` has the path as the spec writes it.
    `accept` is the Accept header to send, if the usual one will not do.
    """

    method: str
    path: str
    operation_id: str | None = None
    summary: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    deprecated: bool = False
    parameters: tuple[Parameter, ...] = ()
    stray_path_parameters: tuple[Parameter, ...] = ()
    body: RequestBody | None = None
    responses: Mapping[str, Response] = field(default_factory=dict)
    security: tuple[tuple[str, ...], ...] = ()
    scopes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    public: bool = False
    read_error: str | None = None
    request_error: str | None = None
    written_path: str = ""
    accept: str | None = None
    key: str = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", f"{self.method} {self.written_path or self.path}")

    def response_for(self, status: int) -> Response | None:
        """The most specific description of a status."""
        get = self.responses.get
        return get(str(status)) or get(f"{status // 100}XX") or get("default")
