"""The request that an operation's spec suggests: what is required, and what has an example."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.steps import ExpectedStatus
from pytest_lingtest.request import encodings, styles
from pytest_lingtest.request.content import BodyFiller
from pytest_lingtest.request.data import RequestData
from pytest_lingtest.request.memo import by_identity
from pytest_lingtest.request.values import Unfillable, Values
from pytest_lingtest.request.values.plausible import snake
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.media import FORM, bare_type, is_json
from pytest_lingtest.spec.model import Media, Operation, Parameter, RequestBody, Schema
from pytest_lingtest.text.record import ABSENT

# Headers that the HTTP client owns, or that make the answer depend on a state that a case cannot know.
_NOT_OURS = re.compile(
    r"accept|accept_encoding|content_(type|length|encoding)|host|connection|transfer_encoding|expect|te|cookie"
    r"|(\w+_)?if_((none_)?match|(un)?modified_since|range)"
)
_CREDENTIAL = re.compile(
    r"(\w+_)?(authorization|authentication|api_?key|api_?token|api_?secret|subscription_key|access_key|jwt"
    r"|(access|auth|oauth|bearer|session|security|private|refresh|id|csrf|xsrf)_?token|(client|app)_secret|secret_key)|(x_)?auth"
)
# These are credentials as a rule. One that an operation requires may be its subject, such as a token to verify.
_CREDENTIAL_IF_OPTIONAL = re.compile(
    r"(x_\w+_|x_)?(token|secret|password|signature|credential|sudo|otp)|(\w+_)?(impersonate\w*|access_key_id)"
)
_CURSOR = re.compile(r"\w*(page|next|continuation|sync|idempotency|client|request)_token")
_SESSION_COOKIE = re.compile(r"\w*(session|sessid|token|csrf|xsrf)\w*|(\w+_)?(sid|auth|sess)(_\w+)?")


class Filler:
    """Valid requests to the operations of one spec, with their text escaped. Raises `Unfillable`."""

    def __init__(self, spec: Spec, wait_for: Callable[[Operation], Mapping[str, Any] | None] = lambda _: None) -> None:
        self._spec, self._wait_for = spec, wait_for
        self.values = Values(spec.schemas)
        self._request = by_identity(self._new_request)
        self._value = by_identity(self._new_value)
        self._visit = by_identity(spec.schemas.visit)

    def fill(self, operation: Operation, *, lean: bool = False) -> RequestData:
        """With `lean`, the request holds only what is required."""
        return self._request(operation, lean)

    def _new_request(self, operation: Operation, lean: bool) -> RequestData:
        if operation.request_error:
            raise Unfillable(operation.request_error)
        for response in operation.responses.values():
            for media in response.media:
                self._visit(media.schema)
        found: dict[str, Any] = {}
        for parameter in operation.parameters:
            if (value := self._value(parameter, lean)) is not ABSENT:
                found.setdefault(parameter.location, {})[parameter.name] = value
        body = operation.body and _body(operation, operation.body, self._spec, self.values, lean)
        found |= {"body": placeholders.escape(body[1])} if body else {}
        return RequestData(operation, body[0] if body else None, found, self._wait_for(operation))

    def _new_value(self, parameter: Parameter, lean: bool) -> Any:
        if not left_out(parameter, self._spec):
            return placeholders.escape(_parameter(parameter, self.values, lean))
        if parameter.required and not (_in_security_scheme(parameter, self._spec) or _is_set_by_client(parameter)):
            self._spec.warn(
                f'the required {parameter.location} parameter "{parameter.name}" looks like a credential and is left '
                "out of cases; give it at run time, as with --header"
            )
        return ABSENT


def left_out(parameter: Parameter, spec: Spec) -> bool:
    """Whether a parameter stays out of cases: a credential, a conditional header, or one that the client sets."""
    if parameter.location in ("path", "querystring"):
        return False
    name = snake(parameter.name)
    if _in_security_scheme(parameter, spec) or _is_set_by_client(parameter):
        return True
    if parameter.location == "cookie" and _SESSION_COOKIE.fullmatch(name):
        return True
    is_subject = (parameter.required and parameter.location == "query") or _CURSOR.fullmatch(name)
    return bool(_CREDENTIAL.fullmatch(name) or (_CREDENTIAL_IF_OPTIONAL.fullmatch(name) and not is_subject))


def usable_example(owner: Parameter | Media, example: Any, values: Values) -> Any:
    """An example as a case holds it, or `ABSENT` if it breaks its schema or cannot be sent in its place."""
    suits = _SUITS.get(owner.location, styles.shows) if isinstance(owner, Parameter) else _is_sent
    return next(map(placeholders.escape, filter(suits, values.usable(owner.schema, [example]))), ABSENT)


def success_status(operation: Operation) -> ExpectedStatus:
    """The documented successes. An operation that documents none but a redirect is expected to redirect."""
    for family in ("2", "3"):
        keys = sorted(key for key in operation.responses if key.startswith(family) and key != "304")
        if f"{family}XX" in keys:
            return f"{family}XX"
        if keys:
            return int(keys[0]) if len(keys) == 1 else [int(key) for key in keys]
    return "2XX"


def _in_security_scheme(parameter: Parameter, spec: Spec) -> bool:
    place = (parameter.location, parameter.name.lower())
    return any((scheme.location, scheme.parameter.lower()) == place for scheme in spec.security_schemes.values())


def _is_set_by_client(parameter: Parameter) -> bool:
    name = parameter.name.lower().replace("-", "_")
    is_optional_range = name == "range" and not parameter.required
    return parameter.location == "header" and bool(_NOT_OURS.fullmatch(name) or is_optional_range)


def _parameter(parameter: Parameter, values: Values, lean: bool) -> Any:
    """Its value, or `ABSENT` for an optional parameter without a usable example."""
    suits = _SUITS.get(parameter.location, styles.shows)
    if not parameter.required:
        return ABSENT if lean else next(filter(suits, values.examples(parameter.schema, parameter.examples)), ABSENT)
    if parameter.location == "query" and parameter.examples == ("",):
        suits = _is_sent
    if parameter.location == "header" and not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", parameter.name, re.ASCII):
        raise Unfillable(f'"{parameter.name}" cannot be the name of a header')
    # An empty object would send nothing at all, so it gets a property.
    attempts: list[tuple[Schema, Callable[[Any], bool]]] = [(parameter.schema, suits)]
    attempts += [({"allOf": [parameter.schema], "minProperties": 1}, suits)]
    attempts += [(parameter.schema, _is_sent)] if parameter.location in ("query", "querystring") else []
    reasons = []
    for schema, test in attempts:
        try:
            return values.value(schema, parameter.name, lean=lean, examples=parameter.examples, suits=test)
        except Unfillable as reason:
            reasons.append(reason)
    raise Unfillable(f"the {parameter.location} parameter {reasons[0]}")


def _is_sent(value: Any) -> bool:
    return value not in ([], {})


def _suits_a_path(value: Any) -> bool:
    return styles.shows(value) and not {".", ".."} & set(styles.text(value).split("/"))


_SUITS: dict[str, Callable[[Any], bool]] = {"path": _suits_a_path, "header": styles.suits_a_header}


def _body(operation: Operation, body: RequestBody, spec: Spec, values: Values, lean: bool) -> tuple[Media, Any] | None:
    """Authors forget `required`, so an optional body is sent too, with the methods that usually have one."""
    if not body.required and operation.method in ("GET", "HEAD"):
        return None
    reasons = []
    last_segment = operation.path.rpartition("/")[2].partition("{")[0].partition(".")[0]
    about = f"{body.description} {last_segment} {operation.summary}"
    candidates = [encodings.concrete(media, spec.schemas, about) for media in body.media]
    for offered in sorted(candidates, key=lambda it: _preference(it, spec)) if candidates[1:] else candidates:
        try:
            media, value = BodyFiller(offered, spec.schemas, values, lean=lean, about=about).filled()
        except Unfillable as reason:
            reasons.append(str(reason))
        else:
            value = _without_credentials(value, media, spec)
            return None if operation.method == "DELETE" and not body.required and not value else (media, value)
    raise Unfillable(re.sub(r"^it ", "the body ", re.sub(r'^"', "the body's \"", reasons[0])))


def _preference(media: Media, spec: Spec) -> tuple[bool, ...]:
    kind = "" if encodings.is_file(spec.schemas.flatten(media.schema)) else bare_type(media.media_type)
    has_files = any(how.filename for how in media.encoding.values())
    wishes = (
        has_files,
        kind == encodings.JSON,
        is_json(kind),
        kind == FORM,
        kind == encodings.MULTIPART,
        "xml" in kind,
    )
    return tuple(not wish for wish in wishes)


def _without_credentials(value: Any, media: Media, spec: Spec) -> Any:
    for name in [*value] if isinstance(value, dict) else ():
        if _CREDENTIAL.fullmatch(snake(name)):
            rest = {key: item for key, item in value.items() if key != name}
            value = rest if spec.schemas.is_valid(media.schema, rest, "request") else value
    return value
