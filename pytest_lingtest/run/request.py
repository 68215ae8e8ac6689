"""A step, written out as the bytes of a request."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote_plus

from pytest_lingtest.cases.steps import READ_METHODS, Binary, Part, Step
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run import encoding
from pytest_lingtest.run.expansion import Lookup, as_text, expand, expand_path, expand_text
from pytest_lingtest.run.fields import HEADER_NAME, UNSENDABLE, Field
from pytest_lingtest.text.jsontext import compact_json

_COOKIE_SAFE = "!#$%&'()*+,/:<=>?@[]^`{|}\""
_METHOD_OVERRIDES = frozenset({"x-http-method-override", "x-http-method", "x-method-override", "_method"})
_FORBIDDEN_HEADERS = {"host": "a case cannot name a host", "transfer-encoding": "it is set from the body"}


@dataclass(repr=False)
class Request:
    """A request without its host and credentials. `target` is the path and query, already percent-encoded."""

    method: str
    target: str
    headers: dict[str, str] = field(default_factory=dict)
    content: bytes = b""
    has_effect: bool = False

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def writes(self) -> bool:
        return self.has_effect or is_write(self.method, self.target, self.headers)

    def with_defaults(self, fields: list[Field]) -> "Request":
        """A copy with each field that it does not have yet: the request's own wins, and then the earlier one."""
        headers = {name.lower(): (name, value) for name, value in self.headers.items()}
        target = self.target
        for given in fields:
            if given.location == "query":
                names = {unquote_plus(pair.partition("=")[0]) for pair in target.partition("?")[2].split("&")}
                target = target if given.name in names else _with_query(target, {given.name: given.value})
            elif given.location == "cookie" or given.name.lower() == "cookie":
                added = _cookie(given.name, given.value) if given.location == "cookie" else given.value
                headers["cookie"] = ("Cookie", _merged_cookies(headers.get("cookie", ("", ""))[1], added))
            else:
                headers.setdefault(given.name.lower(), (given.name, given.value))
        return Request(self.method, target, dict(headers.values()), self.content, self.has_effect)

    def raw_headers(self) -> list[tuple[bytes, bytes]]:
        for name, value in self.headers.items():
            if not HEADER_NAME.fullmatch(name):
                raise CaseError(f"{name!r} cannot name a header")
            if UNSENDABLE.search(value.strip()):
                raise CaseError(f"the header {name} holds a line break or another control character")
        return [(name.encode(), value.strip().encode(errors="replace")) for name, value in self.headers.items()]


def is_write(method: str, target: str, *fields: Mapping[str, Any]) -> bool:
    """Many frameworks let a header or a parameter turn a GET into another method."""
    if method.upper() not in READ_METHODS:
        return True
    pairs: list[tuple[str, Any]] = parse_qsl(target.partition("?")[2]) if "?" in target else []
    for some in fields:
        pairs += some.items()
    for name, value in pairs:
        if name.lower() in _METHOD_OVERRIDES and str(value).strip().upper() not in READ_METHODS:
            return True
    return False


def build_request(step: Step, lookup: Lookup) -> Request:
    target = expand_path(step.path, lookup).partition("#")[0]
    target = _with_query(target, _fields(step, "query", lookup)) if step.query else target
    request = Request(step.method, target, has_effect=step.writes)
    for name, value in step.headers.items():
        if name.lower() in _FORBIDDEN_HEADERS:
            raise CaseError(f"a step cannot set the {name} header: {_FORBIDDEN_HEADERS[name.lower()]}")
        if name.lower() != "content-length":
            request.headers[name] = expand_text(as_text(value), lookup)
    own_type = next((name for name in request.headers if name.lower() == "content-type"), None)
    declared = request.headers.pop(own_type) if own_type else None
    declared = expand_text(step.content_type, lookup) if step.content_type else declared
    content_type, request.content = _body(step, declared, lookup)
    if content_type:
        request.headers["Content-Type"] = content_type
    if not step.cookies:
        return request
    cookies = expand(step.cookies, lookup)
    return request.with_defaults([Field("cookie", name, as_text(value)) for name, value in cookies.items()])


def _fields(step: Step, key: str, lookup: Lookup) -> dict[str, Any]:
    """Those of the step's `query` or `form`."""
    fields: dict[str, Any] = expand(getattr(step, key), lookup)
    return fields | {name: encoding.Styled(fields[name], **style) for name, style in step.styles_in(key).items()}


def _quoted(text: str, safe: str) -> str:
    return quote(text, safe=safe, errors="replace")


def _with_query(target: str, fields: Mapping[str, Any]) -> str:
    query = encoding.encode_fields(fields)
    return f"{target}{'&' if '?' in target else '?'}{query}" if query else target


def _cookie(name: str, value: str) -> str:
    return f"{_quoted(name, _COOKIE_SAFE)}={_quoted(value, _COOKIE_SAFE)}"


def _merged_cookies(own: str, added: str) -> str:
    pairs: dict[str, str] = {}
    for pair in filter(None, map(str.strip, f"{own};{added}".split(";"))):
        pairs.setdefault(pair.partition("=")[0], pair)
    return "; ".join(pairs.values())


def _body(step: Step, declared: str | None, lookup: Lookup) -> tuple[str | None, bytes]:
    if step.has("body"):
        return declared or "application/json", _json_bytes(expand(step.body, lookup))
    if step.form is not None:
        content = encoding.encode_fields(_fields(step, "form", lookup)).encode()
        return declared or "application/x-www-form-urlencoded", content
    if step.multipart is not None:
        return _multipart(step.multipart, declared or "multipart/form-data", lookup)
    if isinstance(step.raw, Binary):
        return declared or "application/octet-stream", _from_base64(step.raw.base64, lookup)
    if step.raw is not None:
        return declared or "text/plain; charset=utf-8", _text_bytes(expand_text(step.raw, lookup), declared)
    return declared, b""


def _json_bytes(value: Any) -> bytes:
    # Half of a surrogate pair has no UTF-8; backslashreplace writes it as JSON's own escape.
    return compact_json(value).encode(errors="backslashreplace")


def _text_bytes(text: str, content_type: str | None) -> bytes:
    try:
        return encoding.encode_text(text, content_type)
    except (LookupError, UnicodeError):
        remedy = 'Give its bytes as {"base64": ...}.'
        raise CaseError(f"the body cannot be written in {encoding.charset_of(content_type)}", remedy=remedy) from None


def _from_base64(text: str, lookup: Lookup) -> bytes:
    try:
        return base64.b64decode("".join(expand_text(text, lookup).split()), validate=True)
    except ValueError as error:
        raise CaseError(f'"base64" does not hold base64: {error}') from None


def _multipart(parts: Mapping[str, Any] | list[Any], content_type: str, lookup: Lookup) -> tuple[str, bytes]:
    try:
        if isinstance(parts, list):
            return encoding.encode_multipart(_part(parts, lookup), content_type)
        return encoding.encode_multipart({name: _part(part, lookup) for name, part in parts.items()}, content_type)
    except UnicodeError as error:
        raise CaseError(f"the multipart boundary, or a part's name or filename, cannot be encoded: {error}") from None


def _part(part: Any, lookup: Lookup) -> Any:
    if isinstance(part, list):
        return [_part(item, lookup) for item in part]
    if not isinstance(part, Part):
        return expand(part, lookup)
    content_type = part.content_type and expand_text(part.content_type, lookup)
    if part.base64 is not None:
        content = _from_base64(part.base64, lookup)
    elif part.text is not None:
        content = _text_bytes(expand_text(part.text, lookup), content_type)
    else:
        content = _json_bytes(expand(part.json_value, lookup))
    filename = part.filename and expand_text(part.filename, lookup)
    return encoding.Part(content, filename, content_type or part.default_type, expand(part.headers, lookup))
