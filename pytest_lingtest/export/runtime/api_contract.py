"""Checks a response against contract.json, an extract of the API's spec."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from email.utils import parsedate_to_datetime
from fnmatch import fnmatchcase
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import jsonschema

from pytest_lingtest.run.checks.cookies import cookie_faults
from pytest_lingtest.run.checks.other_bodies import Body, BodyJudge, Fault

TIME = r"([01]\d|2[0-3]):[0-5]\d(:([0-5]\d|60)([.,]\d+)?)?([Zz]|[-+]\d\d(:?\d\d)?)?"
# Each allows the spellings that well-behaved servers really send.
FORMATS = {
    "date": r"(?P<day>\d{4}-\d\d-\d\d)",
    "time": TIME,
    "date-time": r"(?P<day>\d{4}-\d\d-\d\d)[Tt ]" + TIME,
    "uuid": r"(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}",
    "email": r"(.+@.+)?",
    "uri": r"\S*|[a-zA-Z][\w+.-]*://.*",
}
KINDS = {
    "lines": r"nd-?json|json-?(l(?!d)|seq)|[/.]stream\+json",
    "events": "event-stream",
    "xml": "[/+]xml$",
    "json": "[/+]json$|/x-json$|/x-amz-json",
}


class _Mismatch(NamedTuple):
    """`place` is `path` as a pointer, with * for each index and key that is data."""

    path: tuple[Any, ...]
    place: str
    keyword: str
    message: str


def _has_format(text: str, name: str) -> bool:
    found = re.fullmatch(FORMATS[name], text, re.ASCII | re.DOTALL)
    try:
        return bool(
            found and date.fromisoformat(found.groupdict().get("day", "2000-01-01"))
        )
    except ValueError:
        return False


def _format(validator: Any, name: str, value: Any, _: Any) -> Iterator[Exception]:
    if isinstance(value, str):
        checker = jsonschema.Draft202012Validator.FORMAT_CHECKER
        if not (_has_format if name in FORMATS else checker.conforms)(value, name):
            yield jsonschema.ValidationError(f"{value!r} is not a {name}")


@cache
def _exact_checker(name: str) -> Any:
    import jsonschema_rs  # Only a contract that was exported as strict needs it.

    return jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True)


def _exact_format(validator: Any, name: str, value: Any, _: Any) -> Iterator[Exception]:
    if isinstance(value, str):
        text = value.encode(errors="replace").decode()
        if not _exact_checker(name).is_valid(text):
            yield jsonschema.ValidationError(f"{value!r} is not a {name}")


def _pattern(validator: Any, pattern: str, value: Any, _: Any) -> Iterator[Exception]:
    # In JSON Schema, $ does not match before a last line break.
    exact = re.sub(r"(?<!\\)\$$", r"\\Z", pattern)
    if isinstance(value, str) and not re.search(exact, value, re.ASCII):
        yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")


def _multiple(validator: Any, step: float, value: Any, _: Any) -> Iterator[Exception]:
    if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(step)):
        yield jsonschema.ValidationError(f"{value!r} is not a multiple of {step}")


def _one_of(validator: Any, branches: Any, value: Any, schema: Any) -> Any:
    # Marking each branch nullable is how OpenAPI 3.0 is made to admit null.
    keyword = "anyOf" if value is None else "oneOf"
    check = jsonschema.Draft202012Validator.VALIDATORS[keyword]
    return check(validator, branches, value, schema)


def mismatches(value: Any, schema: Any, **keywords: Any) -> list[tuple[str, str]]:
    """What is wrong with a value: each fault, as "/items/*/id type", and a message."""
    dialect = jsonschema.validators.validator_for(
        schema, jsonschema.Draft202012Validator
    )
    own = {"format": _format, "pattern": _pattern, "multipleOf": _multiple}
    validator = jsonschema.validators.extend(dialect, own | keywords)(schema)  # type: ignore[no-untyped-call]
    return [
        (f"{it.place} {it.keyword}".lstrip(), f"{_pointer(*it.path)}: {it.message}")
        for it in _explained(validator.iter_errors(value))
    ]


def _pointer(*tokens: Any) -> str:
    return "".join(f"/{str(it).replace('~', '~0').replace('/', '~1')}" for it in tokens)


def _explained(errors: Iterable[Any]) -> list[_Mismatch]:
    """Each mismatch once. Where the type is wrong, that is all there is to say."""
    found = {(it.path, it.keyword): it for error in errors for it in _explain(error)}
    return [
        it
        for it in found.values()
        if it.keyword == "type" or (it.path, "type") not in found
    ]


def _explain(error: Any) -> list[_Mismatch]:
    path, rule = tuple(error.absolute_path), list(error.absolute_schema_path)
    named = {name for keyword, name in pairwise(rule) if keyword == "properties"}
    place = _pointer(*(token if token in named else "*" for token in path))
    keyword = "propertyNames" if "propertyNames" in rule else error.validator or "not"
    own = _Mismatch(path, place, keyword, error.message[:300])
    ruled_out = error.validator_value if keyword == "not" else None
    if isinstance(ruled_out, dict) and "x-lingtest-write-only" in ruled_out:
        return [own._replace(keyword="writeOnly", message="it is writeOnly")]
    if keyword in ("required", "dependentRequired"):
        wanted = error.validator_value
        if isinstance(wanted, dict):
            wanted = [name for key in error.instance for name in wanted.get(key, ())]
        missing = (it for it in wanted if error.message.startswith(f"{it!r} is"))
        return [_below(own, name, name, "required") for name in missing]
    if keyword in ("additionalProperties", "unevaluatedProperties"):
        extra = [name for name in error.instance if repr(name) in error.message]
        plain = re.compile(r"[A-Za-z_$@][A-Za-z_-]{0,39}").fullmatch
        return [_below(own, it, it if plain(it) else "*", keyword) for it in extra]
    return _closest_branch(error, own) if error.context else [own]


def _below(parent: _Mismatch, name: str, token: str, keyword: str) -> _Mismatch:
    place = parent.place + _pointer(token)
    return _Mismatch((*parent.path, name), place, keyword, parent.message)


def _closest_branch(error: Any, union: _Mismatch) -> list[_Mismatch]:
    """A failed union is explained by the branch that came closest."""
    branches: dict[Any, list[Any]] = {}
    for inner in error.context:
        branches.setdefault(tuple(inner.relative_schema_path)[:1], []).append(inner)
    fitting = [
        found
        for found in map(_explained, branches.values())
        if not any(it.keyword == "type" and it.path == union.path for it in found)
    ]
    if not fitting:
        return [union._replace(keyword="type")]
    are_flat = all([it.path for it in found] == [union.path] for found in fitting)
    return [union] if len(fitting) > 1 and are_flat else min(fitting, key=_remoteness)


def _remoteness(found: list[_Mismatch]) -> tuple[int, int, int]:
    wrong_tags = sum(it.keyword in ("const", "enum") for it in found)
    missing = sum(it.keyword == "required" for it in found)
    return wrong_tags, len(found) + missing, -max(len(it.path) for it in found)


_Violation = tuple[str, str, str]


class Contract:
    def __init__(self, path: Path) -> None:
        document = json.loads(path.read_text("utf-8"))
        self._operations, self._definitions = document["operations"], document["$defs"]
        self._strict = document.get("strict", False)
        self._judge = BodyJudge(self._faults, document.get("xml", {}), self._strict)

    def violations(self, response: httpx.Response, operation: str) -> list[_Violation]:
        """Each is a check, its fault and a message."""
        response = response.extensions.get("accepted", response)  # before its task
        status, responses = response.status_code, self._operations.get(operation)
        for key in (str(status), f"{status // 100}XX", "default"):
            if key in (responses or {}):
                headers = self._headers(response, responses[key].get("headers", {}))
                return [*headers, *self._body(response, responses[key])]
        # Few specs list every refusal. One that is not expected fails by its status.
        if response.is_client_error or responses == {}:
            return []
        message = f"the spec does not list {status} for {operation}"
        return [("undocumented_status", str(status), message)]

    def _mismatches(self, value: Any, schema: Any) -> list[tuple[str, str]]:
        whole = {"allOf": [schema], "$defs": self._definitions}
        keywords = {"format": _exact_format} if self._strict else {"oneOf": _one_of}
        return mismatches(value, whole, **keywords)

    def _faults(self, schema: Any, value: Any) -> list[Fault]:
        found = self._mismatches(value, schema)
        return [Fault(message, fault) for fault, message in found]

    def _headers(self, response: httpx.Response, headers: Any) -> Iterator[_Violation]:
        for name, header in headers.items():
            if name in response.headers and "cookies" in header:
                faults = partial(self._faults, header["schema"])
                cookies = response.headers.get_list(name)
                for wrong in cookie_faults(cookies, header["cookies"], faults)[:1]:
                    yield "header", f"{name} invalid", f"{name}{wrong.message}"
            elif name in response.headers:
                parsings = _parsings(response.headers[name].strip())
                found = [self._mismatches(one, header["schema"]) for one in parsings]
                if all(found):
                    yield "header", f"{name} invalid", f"{name}{found[0][0][1]}"
            elif header["required"]:
                yield "header", f"{name} missing", f"{name} is required"

    def _body(self, response: httpx.Response, described: Any) -> Iterator[_Violation]:
        content = described.get("content")
        bodiless = response.status_code in (204, 205, 304)
        if not content or bodiless or response.request.method == "HEAD":
            return
        label = response.headers.get("Content-Type", "")
        kind, fitting = (
            _kind(label),
            [it for it in content if _matches_range(label, it)],
        )
        if fitting:
            chosen = [min(fitting, key=lambda one: _distance(label, one))]
            schema = content[chosen[0]]
        elif not label and not response.content and not all(map(_is_json, content)):
            chosen, schema = [one for one in content if _kind(one) != "json"], None
        else:
            got = _bare_type(label) or "none"
            yield "content_type", got, f"expected {' or '.join(content)}"
            json_first = sorted(content, key=lambda one: not _is_json(one))
            schemas = (content[one] for one in json_first if content[one] is not None)
            chosen, schema = [], next(schemas, None)
        may_be_json = kind in ("json", "other") or (kind == "xml" and not fitting)
        if schema is not None and may_be_json:
            found = self._json(response, schema, bool(fitting) and kind == "json")
            if found is not None:
                yield from found
                return
        if plans := [described.get("plans", {}).get(one, {}) for one in chosen]:
            yield from self._other(response, plans)

    def _json(
        self, response: httpx.Response, schema: Any, is_labelled: bool
    ) -> list[_Violation] | None:
        """None if it is not JSON. Unlabelled, only an object or an array is."""
        try:
            value = json.loads(response.content, parse_constant=int)  # no NaN
        except ValueError as error:
            return [("body", "not_json", str(error))] if is_labelled else None
        if is_labelled or isinstance(value, dict | list):
            return [("body", *one) for one in self._mismatches(value, schema)]
        return None

    def _other(self, response: httpx.Response, plans: Any) -> Iterator[_Violation]:
        label = response.headers.get("Content-Type", "")
        head = response.status_code, _bare_type(label), _kind(label), response.headers
        body = Body(*head, response.content, lambda: response.text)
        for it in self._judge.judge(plans, body):
            is_placed = not it.pointer or it.message.startswith((":", "/"))
            joint = "" if is_placed else ": "
            yield it.check, it.fault, f"{it.pointer or ''}{joint}{it.message}"


def _bare_type(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def _is_json(media_type: str) -> bool:
    return bool(re.search(KINDS["json"], _bare_type(media_type)))


def _kind(media_type: str) -> str:
    bare = _bare_type(media_type)
    return next((kind for kind in KINDS if re.search(KINDS[kind], bare)), "other")


def _matches_range(label: str, documented: str) -> bool:
    return fnmatchcase(_bare_type(label) or "/", _bare_type(documented))


def _distance(label: str, documented: str) -> tuple[int, bool, bool]:
    wanted, given = (
        set(re.findall(r";(?!charset=)([^;]+)", re.sub('[" ]', "", one.lower())))
        for one in (documented, label)
    )
    return documented.count("*"), not wanted <= given, wanted != given


def _parsings(text: str) -> list[Any]:
    """A header has no type, so it is valid if any way to parse it is."""

    def typed(piece: str) -> Any:
        with suppress(ValueError):
            return json.loads(piece.lower() if piece.isalpha() else piece)
        return piece

    pieces = [piece.strip() for piece in re.split("[,|]", text) if piece.strip()]
    flat = [typed(side) for piece in pieces for side in piece.split("=", 1)]
    pairs = dict(zip(map(str, flat[::2]), flat[1::2], strict=False))
    parsings = [typed(text), text, pieces, [*map(typed, pieces)], pairs]
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        parsings += [moment.isoformat(), moment.date().isoformat()]
    return parsings
