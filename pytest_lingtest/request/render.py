"""Request data as the keys of a step, with every style written out, so that sending a case needs no spec."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any
from urllib.parse import quote

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.steps import REQUEST_KEYS, STYLE_KEYS, Step
from pytest_lingtest.request import bodies, styles
from pytest_lingtest.request.data import RequestData
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.spec import templates
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.media import FORM, bare_type
from pytest_lingtest.spec.model import Location, Media, Operation, Parameter
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.record import ABSENT

_IN_A_PATH = "/:@!$&'()*+,;=%"
_KEEPING_SLASHES: Callable[[Any], str] = partial(styles.encoded, safe="/")
_KEEPING_RESERVED: Callable[[Any], str] = partial(
    styles.encoded, safe="/:@!&'()*+,;="
)  # `$` could escape a placeholder
_IN_A_COOKIE = "!#&'()*+/:<=>?@[]^`|"
_TIED = frozenset({"path", "query", "form", *STYLE_KEYS})
"""An older case file may have in its path, or as joined text, a field that the style keys now describe."""


def render(request: RequestData) -> dict[str, Any]:
    """`operation`, `method`, `path`, and what there is of `query`, `headers`, `cookies` and a body."""
    operation = request.operation
    query, verbatim = _query(request)
    step: dict[str, Any] = {"operation": operation.key, "method": operation.method}
    step["path"] = _path(request, query, verbatim)
    headers = {name: _header(parameter, value) for name, parameter, value in _given(request, "header")}
    if operation.accept and "accept" not in map(str.lower, headers):
        headers["Accept"] = placeholders.escape(operation.accept)
    cookies: dict[str, Any] = {}
    for _, parameter, value in _given(request, "cookie"):
        cookies |= _cookies(parameter, value)
    step |= {key: value for key, value in (("query", query), ("headers", headers), ("cookies", cookies)) if value}
    if "body" in request.values:
        step |= bodies.write_body(request.media, request.values["body"])
    if query or "form" in step:
        step |= styles.step_keys(**{key: step[key] for key in ("query", "form") if key in step})
    if request.wait:
        step["wait"] = dict(request.wait)
    return step


def changed_keys(before: Mapping[str, Any], after: Mapping[str, Any]) -> set[str]:
    """The request keys in which two results of `render` differ, and those that must be replaced along with them."""
    changed = {key for key in REQUEST_KEYS if repr(after.get(key, ABSENT)) != repr(before.get(key, ABSENT))}
    is_styled = any(key in before or key in after for key in STYLE_KEYS)
    return changed | _TIED if is_styled and changed & _TIED else changed


def read(step: Step, operation: Operation, spec: Spec) -> RequestData:
    """The inverse of `render`. Raises `Unfillable` if the step's path does not fit the operation's."""
    path, _, verbatim = step.path.partition("?")
    fixed = {pair.partition("=")[0] for pair in templates.split(operation.path)[1].split("&")}
    pairs = (pair.partition("=") for pair in verbatim.split("&") if pair)
    query = {styles.decoded(key): styles.decoded(value) for key, _, value in pairs if key not in fixed}
    whole = {
        one.name: styles.from_one(one, verbatim, spec.schemas, styles.decoded)
        for one in operation.parameters
        if one.location == "querystring" and verbatim
    }
    usual = ("Accept", placeholders.escape(operation.accept))
    headers = {name: value for name, value in step.headers.items() if (name, value) != usual}
    values: dict[str, Any] = {
        "path": _read_path(step.path if "{" in templates.split(operation.path)[1] else path, operation, spec.schemas),
        "query": _read_fields(({} if whole else query) | step.query, operation, "query", spec.schemas),
        "querystring": whole,
        "header": {name: _read_header(operation, name, value, spec.schemas) for name, value in headers.items()},
        "cookie": _read_fields(dict(step.cookies), operation, "cookie", spec.schemas),
    }
    values = {location: found for location, found in values.items() if found}
    body = bodies.read_body(step, operation, spec.schemas)
    media, values = (body[0], values | {"body": body[1]}) if body else (None, values)
    return RequestData(operation, media, values, step.wait.to_json() if step.wait else None)


def _parameter(operation: Operation, location: Location, name: str) -> Parameter:
    """The declared parameter, or one in the default style."""
    for parameter in operation.parameters:
        if parameter.name == name and parameter.location == location:
            return parameter
    is_form = location in ("query", "cookie")
    return Parameter(name, location, False, True, "form" if is_form else "simple", is_form)


def _given(request: RequestData, location: Location) -> list[tuple[str, Parameter, Any]]:
    if not (given := request.values.get(location)):
        return []
    return [(name, _parameter(request.operation, location, name), value) for name, value in given.items()]


def _query(request: RequestData) -> tuple[dict[str, styles.UrlField], list[str]]:
    """The fields of `query`, and the text that must go in the path since it has no name."""
    fields: dict[str, styles.UrlField] = {}
    verbatim = []
    for _, parameter, value in _given(request, "query"):
        fields |= styles.as_url_fields(parameter, value)
    for _, parameter, value in _given(request, "querystring"):
        if bare_type(parameter.media_type or FORM) == FORM and isinstance(value, dict):
            fields |= bodies.write_form(Media(FORM), value)
        else:
            verbatim.append(styles.as_one(parameter, value, styles.encoded))
    return fields, verbatim


def _path(request: RequestData, query: Mapping[str, Any], verbatim: list[str]) -> str:
    path, fixed = templates.split(request.operation.path)
    if not fixed and not verbatim:
        return _filled(path, request)
    pairs = [_filled(pair, request) for pair in fixed.split("&") if pair and pair.partition("=")[0] not in query]
    return "?".join(filter(None, [_filled(path, request), "&".join([*pairs, *verbatim])]))


def _filled(template: str, request: RequestData) -> str:
    given, (variables, end) = request.values.get("path", {}), _pieces(template)
    written = ""
    for before, name, spans_segments in variables:
        parameter = _parameter(request.operation, "path", name)
        if parameter.allow_reserved and not parameter.part_of:
            write = _KEEPING_RESERVED
        else:
            write = _KEEPING_SLASHES if spans_segments or parameter.allow_reserved else styles.encoded
        written += before + styles.as_one(parameter, given.get(name), write)
    return written + end


@lru_cache(maxsize=4096)
def _pieces(template: str) -> tuple[list[tuple[str, str, bool]], str]:
    """For each variable, the text before it, its name and whether it spans segments; and the text after the last."""
    variables, position = [], 0
    for found in templates.VARIABLE.finditer(template):
        spans_segments = found[0][1] in "+*" or found[0][-2] in "+*"
        variables.append((_literal(template[position : found.start()]), found[1], spans_segments))
        position = found.end()
    return variables, _literal(template[position:])


@lru_cache(maxsize=4096)
def _literal(text: str) -> str:
    """A `$` before a placeholder would escape it."""
    written = quote(text, _IN_A_PATH, errors="replace")
    return f"{written[:-1]}%24" if written.endswith("$") else written


def _header(parameter: Parameter, value: Any) -> Any:
    is_plain = isinstance(value, str | int | float) and not parameter.media_type
    return value if is_plain else styles.as_one(parameter, value)


def _cookies(parameter: Parameter, value: Any) -> dict[str, Any]:
    """A cookie's name cannot repeat, so a list is always joined."""

    def write(item: Any) -> str:
        return styles.text(item) if parameter.style == "cookie" else styles.encoded(item, _IN_A_COOKIE)

    if isinstance(value, dict) and parameter.explode and not parameter.media_type:
        return {name: item if isinstance(item, int | float) else write(item) for name, item in value.items()}
    return {parameter.name: value if isinstance(value, int | float) else styles.as_one(parameter, value, write)}


def _read_path(path: str, operation: Operation, schemas: Schemas) -> dict[str, Any]:
    template = "?".join(filter(None, templates.split(operation.path))) if "?" in path else None
    pieces = templates.VARIABLE.split(template or templates.split(operation.path)[0])
    literals = [re.escape(_literal(piece).replace("%3F", "?")) for piece in pieces[::2]]
    for slash in ("/", ""):
        if found := re.fullmatch(rf"((?:\$\{{[^}}]*\}}|[^${slash}]|\$(?!\{{))*?)".join(literals), path):
            parameters = [_parameter(operation, "path", name) for name in pieces[1::2]]
            pairs = zip(parameters, found.groups(), strict=True)
            return {one.name: styles.from_one(one, written, schemas, styles.decoded) for one, written in pairs}
    raise Unfillable(f"the path {path} is not that of {operation.key}")


def _read_fields(fields: dict[str, Any], operation: Operation, location: Location, schemas: Schemas) -> dict[str, Any]:
    declared = [parameter for parameter in operation.parameters if parameter.location == location]
    values: dict[str, Any] = {}
    if location == "cookie":  # a list is split before its items are decoded
        joined = (one for one in declared if isinstance(fields.get(one.name), str))
        values = {one.name: styles.from_one(one, fields.pop(one.name), schemas, styles.decoded) for one in joined}
        fields = placeholders.map_text(fields, styles.decoded)
    for parameter in sorted(declared, key=lambda parameter: parameter.name not in fields):
        values |= styles.from_fields(parameter, fields, schemas)
    return values | fields


def _read_header(operation: Operation, name: str, value: Any, schemas: Schemas) -> Any:
    parameter = _parameter(operation, "header", name)
    if not isinstance(value, str):
        return value
    found = styles.from_one(parameter, value, schemas)
    return found if _header(parameter, found) == value else value
