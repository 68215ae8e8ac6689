"""A step's expectations as assert statements."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from pytest_lingtest.cases.placeholders import find, parse
from pytest_lingtest.cases.steps import OPERATORS, Assertion, ExpectedStatus, listed_statuses
from pytest_lingtest.export.paths import translate
from pytest_lingtest.export.source import INDENT, WIDTH, Code, call, constant, flat, lines, row, width
from pytest_lingtest.export.values import NotExportable, Scope, as_text

_SIGNS = {"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_RANGES = {"2XX": "response.is_success", "4XX": "response.is_client_error"}


def status_condition(expected: ExpectedStatus) -> Code:
    statuses = listed_statuses(expected)
    if all(isinstance(status, int) for status in statuses):
        codes = [str(status) for status in statuses]
        return ("response.status_code in ", row(*codes)) if len(codes) > 1 else f"response.status_code == {codes[0]}"
    return _RANGES.get(str(expected)) or call("has_status", "response", *map(constant, statuses))


def capture(source: str, scope: Scope) -> Code:
    """An expression that gives MISSING where the response has nothing."""
    if not source.startswith("header:"):
        return call("pick", "response", *translate(source, scope, live=False).steps)
    name = source.removeprefix("header:").strip()
    if found := re.fullmatch(r"(.+)/(-?[0-9]{1,4})", name):
        return call("path_segment", call("response.headers.get", constant(found[1])), str(int(found[2])))
    return call("response.headers.get", constant(name), "MISSING")


def assertion_lines(assertion: Assertion, scope: Scope, depth: int) -> Iterator[str]:
    if assertion.check is not None:
        raise NotExportable(f'the check "{assertion.check}" comes from a plugin')
    if assertion.max_ms is not None:
        yield from lines(f"assert milliseconds(response) <= {flat(constant(assertion.max_ms))}", depth)
    elif assertion.json_schema is not None:
        for pattern in _patterns_in(assertion.json_schema):
            _require_python_pattern(pattern, pattern)
        yield from lines(("assert not ", call("mismatches", "response.json()", constant(assertion.json_schema))), depth)
    elif assertion.jsonpath is not None:
        yield from _of_json(assertion, assertion.jsonpath, scope, depth)
    else:
        name = None if assertion.header is None else scope.text(assertion.header)
        if assertion.exists is not None:
            negation = "" if assertion.exists else "not "
            yield from lines(
                f"assert {name} {negation}in response.headers" if name else f"assert {negation}response.content", depth
            )
        for operator in _operators(assertion):
            subject = f"response.headers[{name}]" if name else "response.text"
            yield from _statement(_condition(subject, operator, assertion, scope, is_json=False), depth)


def _operators(assertion: Assertion) -> list[str]:
    return [name for name in OPERATORS if name != "exists" and assertion.has(name)]


def _of_json(assertion: Assertion, jsonpath: str, scope: Scope, depth: int) -> Iterator[str]:
    path, operators = translate(jsonpath, scope), _operators(assertion)
    if assertion.exists is False:  # an empty body has nothing, but any other must be JSON
        yield from lines(("assert not ", call("select", "json_or_nothing(response)", *path.steps)), depth)
    elif assertion.exists and not operators:
        yield from lines(("assert ", call("select", "response", *path.steps)), depth)
    if path.singular:
        keys = "response.json()" + "".join(f"[{flat(step)}]" for step in path.steps)
        subject = keys if path.plain and len(keys) < WIDTH / 2 else call("at", "response", *path.steps)
        for operator in operators:
            yield from _statement(_condition(subject, operator, assertion, scope), depth)
        return
    matches = call("every", "response", *path.steps)
    if "contains" in operators:
        operators.remove("contains")
        yield from lines(("assert ", call("is_among", matches, scope.value(assertion.contains))), depth)
    if operators:
        yield from lines(("for value in ", matches, ":"), depth)
    for operator in operators:
        yield from _statement(_condition("value", operator, assertion, scope), depth + 1)


Condition = tuple[Code] | tuple[Code, str, Code]
"""A call, or two sides and the sign between them."""


def _condition(subject: Code, operator: str, assertion: Assertion, scope: Scope, *, is_json: bool = True) -> Condition:
    wanted = getattr(assertion, operator)
    if operator in ("equals", "not_equals"):
        return _equality(subject, wanted, scope, negated=operator == "not_equals", is_json=is_json)
    if operator == "matches":
        return (call("matches", subject, _pattern(wanted, scope)),)
    if operator == "contains":
        is_text = not is_json and isinstance(wanted, str)
        return (scope.text(wanted), "in", subject) if is_text else (call("contains", subject, scope.value(wanted)),)
    if operator == "length":
        length = scope.value(wanted)
        return call("len", subject), "==", length if isinstance(wanted, int) else call("numeric", length)
    types = [wanted] if isinstance(wanted, str) else wanted
    if not is_json and (operator != "type" or "string" not in types):
        subject = call("numeric", subject)
    if operator == "type":
        return (call("has_type", subject, *map(constant, types)),)
    if isinstance(wanted, str):
        return (call("is_ordered", subject, constant(_SIGNS[operator]), scope.value(wanted)),)
    return call("number", subject), _SIGNS[operator], constant(wanted)


def _equality(subject: Code, wanted: Any, scope: Scope, *, negated: bool, is_json: bool) -> Condition:
    sign = "!=" if negated else "=="
    if not is_json:
        return subject, sign, scope.text(wanted) if isinstance(wanted, str) else call("text", scope.value(wanted))
    if wanted is None or isinstance(wanted, bool):
        return subject, "is not" if negated else "is", constant(wanted)
    if _confusable(wanted):
        return (("not " if negated else "", call("same", subject, scope.value(wanted))),)
    return subject, sign, scope.value(wanted)


def _confusable(value: Any) -> bool:
    """Whether Python's == could take true for 1 somewhere in a value."""
    if isinstance(value, dict | list):
        return any(map(_confusable, value.values() if isinstance(value, dict) else value))
    if isinstance(value, str):
        return len(parse(value)) == 1 and any(found.owner not in (None, "env") for found in find(value))
    return value in (0, 1)


def is_python_pattern(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="error"):  # such as [[:alpha:]], which `re` would misread
            re.compile(pattern)
    except (re.error, Warning, OverflowError, RecursionError):
        return False
    return True


def _require_python_pattern(pattern: str, written: str) -> None:
    if not is_python_pattern(pattern):
        raise NotExportable(f"the pattern {written} needs more than Python's `re`")


def _patterns_in(node: Any) -> Iterator[str]:
    """A case's own schema may be of any draft, so every object in it is looked at."""
    if isinstance(node, dict):
        yield from [node["pattern"]] if isinstance(node.get("pattern"), str) else ()
        yield from node["patternProperties"] if isinstance(node.get("patternProperties"), dict) else ()
    for item in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _patterns_in(item)


def _pattern(pattern: str, scope: Scope) -> str:
    _require_python_pattern("".join(piece if isinstance(piece, str) else "x" for piece in parse(pattern)), pattern)
    return scope.text(pattern, lambda expression, is_text: f"re.escape({as_text(expression, is_text)})")


def _statement(condition: Condition, depth: int) -> Iterator[str]:
    if len(condition) == 1:
        yield from lines(("assert ", condition[0]), depth)
        return
    left, sign, right = condition
    whole = f"{INDENT * depth}assert {flat(left)} {sign} {flat(right)}"
    if width(whole) <= WIDTH:
        yield whole
        return
    yield from (*lines(("actual = ", left), depth), *lines(("expected = ", right), depth))
    yield f"{INDENT * depth}assert actual {sign} expected"
