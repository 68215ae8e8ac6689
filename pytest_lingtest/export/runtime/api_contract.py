"""Checks a response against contract.json, an extract of the API's spec."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from email.utils import parsedate_to_datetime
from fnmatch import fnmatchcase
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import jsonschema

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
SEQUENCES = r"nd-?json|json-?(l|seq)|event-stream"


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
    keywords |= {"format": _format, "pattern": _pattern, "multipleOf": _multiple}
    validator = jsonschema.validators.extend(dialect, keywords)(schema)  # type: ignore[no-untyped-call]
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

    def violations(self, response: httpx.Response, operation: str) -> list[_Violation]:
        """Each is a check, its fault and a message."""
        response = response.extensions.get("accepted", response)  # before its task
        status, responses = response.status_code, self._operations.get(operation)
        for key in (str(status), f"{status // 100}XX", "default"):
            if key in (responses or {}):
                headers = self._headers(response, responses[key].get("headers", {}))
                return [*headers, *self._body(response, responses[key].get("content"))]
        # Few specs list every refusal. One that is not expected fails by its status.
        if response.is_client_error or responses == {}:
            return []
        message = f"the spec does not list {status} for {operation}"
        return [("undocumented_status", str(status), message)]

    def _mismatches(self, value: Any, schema: Any) -> list[tuple[str, str]]:
        whole = {"allOf": [schema], "$defs": self._definitions}
        return mismatches(value, whole, oneOf=_one_of)

    def _headers(self, response: httpx.Response, headers: Any) -> Iterator[_Violation]:
        for name, header in headers.items():
            if name in response.headers:
                parsings = _parsings(response.headers[name].strip())
                found = [self._mismatches(one, header["schema"]) for one in parsings]
                if all(found):
                    yield "header", f"{name} invalid", f"{name}{found[0][0][1]}"
            elif header["required"]:
                yield "header", f"{name} missing", f"{name} is required"

    def _body(self, response: httpx.Response, content: Any) -> Iterator[_Violation]:
        bodiless = response.status_code in (204, 205, 304)
        if not content or bodiless or response.request.method == "HEAD":
            return
        label = response.headers.get("Content-Type", "")
        if not label and not response.content and not all(map(_is_json, content)):
            return
        fitting = [one for one in content if _matches_range(label, one)]
        if fitting:
            schema = content[min(fitting, key=lambda one: _distance(label, one))]
        else:
            got = _bare_type(label) or "none"
            yield "content_type", got, f"expected {' or '.join(content)}"
            json_first = sorted(content, key=lambda one: not _is_json(one))
            schemas = (content[one] for one in json_first if content[one] is not None)
            schema = next(schemas, None)
        if schema is None:
            return
        is_labelled_json = bool(fitting) and _is_json(label)
        try:
            value = json.loads(response.content, parse_constant=int)  # no NaN
        except ValueError as error:
            yield from [("body", "not_json", str(error))] if is_labelled_json else []
            return
        # Under another label, only an object or an array counts as JSON.
        is_one_value = not re.search(SEQUENCES, _bare_type(label))
        if is_labelled_json or (is_one_value and isinstance(value, dict | list)):
            yield from (("body", *one) for one in self._mismatches(value, schema))


def _bare_type(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def _is_json(media_type: str) -> bool:
    return bool(re.search(r"[/+]json$|/x-json$|/x-amz-json", _bare_type(media_type)))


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
