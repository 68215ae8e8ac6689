"""Checks a response against contract.json, an extract of the API's spec."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from email.utils import parsedate_to_datetime
from fnmatch import fnmatchcase
from fractions import Fraction
from pathlib import Path
from typing import Any

import httpx
import jsonschema

# Refusals that HTTP itself defines. Few specs list them all.
REFUSALS = (400, 401, 403, 404, 405, 409, 422)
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


def mismatches(value: Any, schema: Any, **keywords: Any) -> list[str]:
    """What is wrong with a value, each with its JSON pointer."""
    dialect = jsonschema.validators.validator_for(
        schema, jsonschema.Draft202012Validator
    )
    keywords |= {"format": _format, "pattern": _pattern, "multipleOf": _multiple}
    validator = jsonschema.validators.extend(dialect, keywords)(schema)  # type: ignore[no-untyped-call]
    return [
        f"/{'/'.join(map(str, error.absolute_path))}: {error.message[:300]}"
        for error in validator.iter_errors(value)
    ]


class Contract:
    def __init__(self, path: Path) -> None:
        document = json.loads(path.read_text("utf-8"))
        self._operations, self._definitions = document["operations"], document["$defs"]

    def violations(self, response: httpx.Response, operation: str) -> list[str]:
        """Each starts with the name of its check."""
        status, responses = response.status_code, self._operations.get(operation)
        for key in (str(status), f"{status // 100}XX", "default"):
            if key in (responses or {}):
                headers = self._headers(response, responses[key].get("headers", {}))
                return [*headers, *self._body(response, responses[key].get("content"))]
        if status in REFUSALS or responses == {}:
            return []
        return [f"undocumented_status: the spec does not list {status} for {operation}"]

    def _mismatches(self, value: Any, schema: Any) -> list[str]:
        whole = {"allOf": [schema], "$defs": self._definitions}
        return mismatches(value, whole, oneOf=_one_of)

    def _headers(self, response: httpx.Response, headers: Any) -> Iterator[str]:
        for name, header in headers.items():
            if name in response.headers:
                parsings = _parsings(response.headers[name].strip())
                found = [self._mismatches(one, header["schema"]) for one in parsings]
                if all(found):
                    yield f"header: {name}{found[0][0].removeprefix('/')}"
            elif header["required"]:
                yield f"header: {name} is required, and missing"

    def _body(self, response: httpx.Response, content: Any) -> Iterator[str]:
        bodiless = response.status_code in (204, 205, 304)
        if not content or bodiless or response.request.method == "HEAD":
            return
        label = response.headers.get("Content-Type", "")
        if not label and not response.content and not all(map(_is_json, content)):
            return
        fitting = [one for one in content if _matches_range(label, one)]
        if not fitting:
            yield f"content_type: expected {' or '.join(content)}, got {label!r}"
            return
        schema = content[min(fitting, key=lambda one: _distance(label, one))]
        if _is_json(label) and schema is not None:
            try:
                value = json.loads(response.content, parse_constant=int)  # no NaN
            except ValueError as error:
                yield f"body: it is not JSON: {error}"
            else:
                yield from (f"body: {one}" for one in self._mismatches(value, schema))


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
