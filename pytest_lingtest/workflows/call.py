"""One request to a documented endpoint, or one response, judged by the engine."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any
from urllib.parse import unquote

import httpx

from pytest_lingtest.artifacts.report import Exchange, Failure
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.cases.steps import ExpectedStatus, Step
from pytest_lingtest.errors import InputError
from pytest_lingtest.request import encodings, formats
from pytest_lingtest.request.data import RequestData
from pytest_lingtest.request.render import render
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.run.checks.contract import check_contract
from pytest_lingtest.run.evidence import Evidence, Sent
from pytest_lingtest.run.resources import Scope
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.target import Target
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.spec import templates
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.media import FORM, bare_type, best_media, is_json
from pytest_lingtest.spec.model import Media, Operation
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.store import Source, validate


@dataclass(frozen=True, repr=False)
class CallResult:
    """`response` is as it came; `exchange` and `failures` are redacted."""

    response: Response
    exchange: Exchange
    failures: list[Failure]


def find_operation(spec: Spec, method: str, path: str) -> Operation:
    """The operation of a template, whatever its parameters are called, or of a concrete path."""
    method, path = method.strip().upper(), path.strip()
    if found := spec.operation(f"{method} {path}") or spec.match(method, path):
        return found
    close = get_close_matches(f"{method} {path}", list(spec.statuses()), n=3, cutoff=0.5)
    remedy = f"The nearest are: {', '.join(close)}." if close else "List the endpoints to find the right one."
    raise InputError(f"the spec has no {method} {path}", remedy=f"{remedy} Leave out the base URL's own path.")


def find_operations(spec: Spec, text: str) -> list[Operation]:
    """The operation with this key, or else those with every word in their method, path, id, summary or tags."""
    if exact := spec.operation(text):
        return [exact]
    methods = {operation.method.lower() for operation in spec.operations}

    def has(operation: Operation, word: str) -> bool:
        if word in methods:
            return word == operation.method.lower()
        names = (operation.path, operation.operation_id or "", operation.summary, *operation.tags)
        return word in " ".join(names).lower()

    return [operation for operation in spec.operations if all(has(operation, word) for word in text.lower().split())]


def step_for(
    spec: Spec,
    method: str,
    path: str,
    *,
    path_values: Mapping[str, Any] | None = None,
    query: Mapping[str, Any] | None = None,
    headers: Mapping[str, Any] | None = None,
    body: Any = ABSENT,
) -> Step:
    """A step in the operation's own styles and media type. No given text is read as a placeholder.

    Any documented status below 500 is as expected.
    """
    operation = find_operation(spec, method, path)
    values = {"path": _path_values(operation, path.strip(), path_values or {})}
    values["query"] = {name: value for name, value in (query or {}).items() if value is not None}
    values["header"] = {name: value for name, value in (headers or {}).items() if value is not None}
    media = None if body is ABSENT else _media(operation, values["header"], spec)
    body = _in_its_type(body, media, spec) if media else body
    keys = render(RequestData(operation, media, escape(values if body is ABSENT else values | {"body": body})))
    if "?" in path and path.strip() != operation.path:
        keys["path"] = f"{keys['path'].partition('?')[0]}?{escape(path.strip().partition('?')[2])}"
    return validate(keys | {"expected_status": _documented_statuses(operation)}, Step, Source("the request"))


def call(step: Step, spec: Spec, target: Target) -> CallResult:
    """Send one step. Raises CaseError if no response comes, and SafetyError if it may not be sent."""
    with Scope(target, {}, spec) as scope:
        outcome = scope.perform(step)
    evidence = Evidence(scope.log[-1:], target.redactor)
    return CallResult(outcome.response, evidence.exchanges()[0], list(map(evidence.failure, outcome.failures)))


def check_response(spec: Spec, operation: Operation, status: int, body: Any, redactor: Redactor) -> list[Failure]:
    """How a body differs from what the spec promises for a status. Headers were not given, so they are not judged."""
    documented = operation.response_for(status)
    offered = [media.media_type for media in documented.media] if documented else []
    concrete = (name for name in offered if "*" not in name)
    content_type = next(filter(is_json, offered), None) or next(concrete, encodings.JSON)
    text = body if isinstance(body, str) and not is_json(content_type) else json.dumps(body)
    request = httpx.Request(operation.method, "/")
    headers = httpx.Headers({"content-type": content_type}, encoding="utf-8")
    response = Response(status, headers, text.encode(errors="replace"), request)
    evidence = Evidence([Sent(request, response)], redactor)
    return [evidence.failure(each) for each in check_contract(operation, response, spec) if each.check != "header"]


def _path_values(operation: Operation, path: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Each of the template's variables, from the text in its place or else from `given`."""
    pieces = templates.VARIABLE.split(templates.split(operation.path)[0])
    written = {} if path == operation.path else _read_path(pieces, templates.split(path)[0])
    values, used = {}, set()
    for name in templates.variables(operation.path):
        variable = templates.VARIABLE.fullmatch(written.get(name, f"{{{name}}}"))
        key = variable[1] if variable else None
        values[name] = unquote(written[name]) if key is None else given.get(key)
        used.add(key)
        if values[name] in (None, "", ".", ".."):
            raise InputError(f"{operation.key} needs a usable value for {{{key or name}}}", remedy="Give it one.")
    if unused := sorted(given.keys() - used):
        raise InputError(f"the path {path} has no {{{unused[0]}}}", remedy=f"Its template is {operation.path}.")
    return values


def _read_path(pieces: list[str], path: str) -> dict[str, str]:
    pattern = "([^/]+?)".join(re.escape(piece) for piece in pieces[::2])
    found = re.fullmatch(pattern, path) or re.fullmatch(pattern, unquote(path))
    return dict(zip(pieces[1::2], found.groups(), strict=True)) if found else {}


def _media(operation: Operation, headers: Mapping[str, Any], spec: Spec) -> Media:
    """The type that a Content-Type header asks for, or else JSON if it is offered, or else the first."""
    offered = operation.body.media if operation.body else ()
    asked = next((str(value) for name, value in headers.items() if name.lower() == "content-type"), None)
    if asked:
        return encodings.concrete(replace(best_media(offered, asked) or Media(asked), media_type=asked), spec.schemas)
    preferred = min(offered, key=lambda media: not is_json(media.media_type), default=Media(encodings.JSON))
    return encodings.concrete(preferred, spec.schemas)


def _in_its_type(body: Any, media: Media, spec: Spec) -> Any:
    """Data for a type such as XML or CSV becomes its text."""
    kind = bare_type(media.media_type)
    if not isinstance(body, dict | list) or is_json(kind) or kind == FORM or kind.startswith("multipart/"):
        return body
    try:
        return formats.serialised(body, media.media_type, media.schema, spec.schemas)
    except Unfillable:
        raise InputError(f"the body cannot be written as {kind}", remedy="Give it as text.") from None


def _documented_statuses(operation: Operation) -> ExpectedStatus:
    """`default` counts as success where none is listed, and as any 4xx."""
    listed = [status for status in operation.responses if status[0] in "234"]
    success = [] if any(status[0] in "23" for status in listed) else ["2XX"]
    return [*success, *listed, *(["4XX"] if "default" in operation.responses else [])]
