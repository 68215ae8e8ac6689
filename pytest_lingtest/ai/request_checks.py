"""The checks that an approved request must still pass. Approval does not make a request safe, or possible."""

import json
import re
from collections.abc import Container, Iterator
from typing import Any

from pytest_lingtest.ai.masking import MASKS, Masker
from pytest_lingtest.artifacts.proposals import PlannedRequest
from pytest_lingtest.cases.lineage import templated_strings
from pytest_lingtest.cases.placeholders import find, map_text
from pytest_lingtest.cases.steps import BODY_KEYS, ExpectedStatus, listed_statuses
from pytest_lingtest.errors import InputError
from pytest_lingtest.request.data import leaves
from pytest_lingtest.request.fill import left_out
from pytest_lingtest.secrets.redact import looks_sensitive
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.headers import header_value, typed
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Media, Operation, Parameter, Schema
from pytest_lingtest.text.pointers import pointer

_ROUTING = re.compile(r"host|forwarded|x-(forwarded|original|rewrite|http-method|method|host).*", re.IGNORECASE)
_URL_HOST = re.compile(r"[a-z][a-z0-9+.-]*://(?:[^/\s@?#]*@)?([^/\s:?#\"\\]*)", re.IGNORECASE)
# Names that are reserved for examples (RFC 2606).
_EXAMPLE_HOST = re.compile(r"(.+\.)?example\.(com|org|net)|.+\.(example|invalid)|", re.IGNORECASE)
_PUBLIC_HOST = re.compile(
    r"([\w-]+\.)+(?!(local|localhost|localdomain|internal|intranet|lan|corp|home|svc|test)$)[a-z]{2,}", re.I
)
_URL_FIELD = re.compile(r"ur[li]|link|href|host|hook|callback|endpoint|redirect|^path|^let", re.IGNORECASE)
_OWN_TOKEN = re.compile(r"(?:\w+ )?\$\{this\.([\w-]+)\}")
_SAMPLES = {"${unique}": "abcdefghijkl", "${uuid}": "3fa85f64-5717-4562-b3fc-2c963f66afa6"}


def operation_of(request: PlannedRequest, spec: Spec) -> Operation:
    if not (request.method and request.path and request.expected_status):
        raise InputError("a request needs a method, a path and an expected_status")
    if not request.path.startswith("/") or request.path.startswith("//") or "\\" in request.path:
        raise InputError(f"{request.path} is not a path; a case cannot name another host")
    if re.search(r"/(\.|%2e){1,2}(/|$|\?)", request.path, re.IGNORECASE):
        raise InputError(f"{request.path} has a dot segment, which leads somewhere else")
    operation = spec.match(request.method, request.path)
    if operation is None:
        raise InputError(f"{request.method.upper()} {request.path} is not an operation of the spec")
    return operation


def check_safe(request: PlannedRequest, spec: Spec, masker: Masker, captured: Container[str] = ()) -> None:
    """A credential may only be one that the case has `captured` from the API itself."""
    everything = request.model_dump(include=set(PlannedRequest.model_fields), exclude_unset=True, by_alias=True)
    if any(found.owner == "env" for found in find(everything)):
        raise InputError("it reads ${env.*}, which a model-written case may not")
    schemes = {scheme.parameter.lower() for scheme in spec.security_schemes.values()}
    for name, value in (*request.headers.items(), *request.query.items(), *request.cookies.items()):
        is_credential = name.strip().lower() in schemes or (looks_sensitive(name.strip()) and not _is_cursor(name))
        if is_credential and not ((own := _OWN_TOKEN.fullmatch(str(value))) and own[1] in captured):
            raise InputError(f'it sets the credential "{name}"; credentials come from the run, or from `auth`')
    for name in filter(_ROUTING.fullmatch, map(str.strip, request.headers)):
        raise InputError(f'it sets the header "{name}", which can lead to another host or operation')
    if masker.holds_credential(whole := json.dumps(everything, ensure_ascii=False)):
        raise InputError("it holds a credential")
    for mask in (mask for mask in MASKS if mask in whole):
        raise InputError(f"it holds {mask}, which stood for masked text; write a value in its place")
    for place, value in leaves(request.model_dump(include={"path", "query", "headers", "cookies", "body", "let"})):
        for host in _hosts_to_call(str(value), " ".join(map(str, place))):
            raise InputError(f"it names another host, {host}; use example.com in test data")


def _hosts_to_call(text: str, field: str) -> Iterator[str]:
    """A server may call a URL that is a value. One in a sentence is text, unless it leads into a private network."""
    for url in _URL_HOST.finditer(text):
        is_in_a_sentence = (
            len(text.split()) > 1 and not _URL_FIELD.search(field) and text[: url.start()][-1:] not in ('"', "=")
        )
        is_public = _PUBLIC_HOST.fullmatch(host := url[1].rstrip(".,;!)") if is_in_a_sentence else url[1])
        if not _EXAMPLE_HOST.fullmatch(host) and not (is_in_a_sentence and is_public):
            yield host


def _is_cursor(name: str) -> bool:
    return bool(re.search("page|next|continuation|sync", name, re.IGNORECASE))


def is_refusal(expected: ExpectedStatus) -> bool:
    """Whether a request expects only 4xx statuses."""
    return all(str(status).startswith("4") for status in listed_statuses(expected))


def body_media(operation: Operation) -> Media | None:
    media = operation.body.media if operation.body else ()
    return next((each for each in media if is_json(each.media_type)), media[0] if media else None)


def check_valid(step: dict[str, Any], operation: Operation, spec: Spec) -> None:
    if not is_refusal(step["expected_status"]):
        for fault in _faults(step, operation, spec):
            raise InputError(f"it expects {step['expected_status']}, but by the spec {fault}")


def _faults(step: dict[str, Any], operation: Operation, spec: Spec) -> Iterator[str]:
    known = {parameter.name for parameter in operation.parameters}
    free_form = any(spec.schemas.flatten(each.schema).get("type") == "object" for each in operation.parameters)
    unknown = [] if free_form else [name for name in step.get("query", ()) if name not in known]
    yield from (f'there is no parameter "{name}"' for name in unknown)
    in_path = dict(zip(operation.path.split("/"), step["path"].split("/"), strict=False))
    given = {
        "query": step.get("query", {}),
        "header": {name.lower(): value for name, value in step.get("headers", {}).items()},
        "path": {name.strip("{}"): value for name, value in in_path.items() if "%" not in value},
    }
    for parameter in (each for each in operation.parameters if each.location in given):
        values, name = given[parameter.location], parameter.name
        if (key := name.lower() if parameter.location == "header" else name) in values:
            value = _typed(values[key], parameter, spec)
            yield from (f"{name} is invalid: {fault}" for fault in _mismatches(parameter.schema, value, spec))
        elif parameter.required and parameter.location != "path" and not left_out(parameter, spec):
            yield f'the {parameter.location} parameter "{name}" is required'
    media, keys = body_media(operation), [key for key in BODY_KEYS if key in step]
    if keys and media:
        yield from (f"the body is invalid: {fault}" for fault in _mismatches(media.schema, step[keys[0]], spec))
    elif keys or (operation.body and operation.body.required):
        yield "the operation takes no body" if keys else "a body is required"


def _typed(value: Any, parameter: Parameter, spec: Spec) -> Any:
    """Parameters are sent as text, so 5 and "5" are the same."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return typed(value, parameter.schema, spec.schemas)
    if isinstance(value, dict | list) or "${" in str(value):
        return value
    return header_value(value if isinstance(value, str) else json.dumps(value), parameter, spec.schemas)


def with_samples(text: str) -> str:
    """With a value of the right length for each random placeholder."""
    return re.sub(r"\$\{\w+\}", lambda found: _SAMPLES.get(found[0], found[0]), text)


def _mismatches(schema: Schema, value: Any, spec: Spec) -> Iterator[str]:
    """A value that is only known at run time cannot be judged here."""
    sample = map_text(value, with_samples)
    unknown = {pointer(*place) for place, text in templated_strings(sample) if any(find(text))}
    for mismatch in spec.schemas.mismatches(schema, sample, "request"):
        beneath = mismatch.keyword in ("anyOf", "oneOf") and any(each.startswith(mismatch.pointer) for each in unknown)
        if mismatch.pointer not in unknown and not beneath:
            yield f"{mismatch.pointer} {mismatch.message}".strip()
