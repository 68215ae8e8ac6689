"""A step's expectations as assert statements."""

from collections.abc import Iterator
from typing import Any

from pytest_lingtest.cases.placeholders import find, parse
from pytest_lingtest.cases.steps import LIST_OPERATORS, OPERATORS, Assertion, ExpectedStatus, listed_statuses
from pytest_lingtest.export.jsonpath import Path, translate
from pytest_lingtest.export.patterns import require_python_pattern
from pytest_lingtest.export.source import call, indented, literal, tuple_of
from pytest_lingtest.export.values import NotExportable, Scope, as_text
from pytest_lingtest.text.pointers import split_segment
from pytest_lingtest.text.record import ABSENT

_COMPARISONS = {"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_RANGES = {"2XX": "response.is_success", "4XX": "response.is_client_error"}


def status_condition(expected: ExpectedStatus) -> str:
    statuses = listed_statuses(expected)
    if all(isinstance(status, int) for status in statuses):
        codes = [str(status) for status in statuses]
        comparison = f"in {tuple_of(*codes)}" if len(codes) > 1 else f"== {codes[0]}"
        return f"response.status_code {comparison}"
    return _RANGES.get(str(expected)) or call("has_status", "response", *map(literal, statuses))


def capture(source: str, scope: Scope, response: str = "response") -> str:
    """An expression that gives MISSING where the response has nothing."""
    source, index = split_segment(source)
    if source.startswith("header:"):
        value = call(f"{response}.headers.get", literal(source.removeprefix("header:").strip()), "MISSING")
    else:
        value = call("pick", response, *translate(source, scope, expand=False).steps)
    return value if index is None else call("path_segment", value, str(index))


def assertion_lines(assertion: Assertion, scope: Scope) -> Iterator[str]:
    if assertion.check is not None:
        raise NotExportable(f'the check "{assertion.check}" comes from a plugin')
    if assertion.max_ms is not None:
        yield f"assert milliseconds(response) <= {literal(assertion.max_ms)}"
    elif assertion.json_schema is not None:
        yield f"assert not {_schema_mismatches(assertion.json_schema)}"
    elif assertion.jsonpath is not None:
        yield from _jsonpath_lines(assertion, assertion.jsonpath, scope)
    else:
        name = None if assertion.header is None else scope.text(assertion.header)
        if assertion.exists is not None:
            negation = "" if assertion.exists else "not "
            yield f"assert {name} {negation}in response.headers" if name else f"assert {negation}response.content"
        actual = f"response.headers[{name}]" if name else "response.text"
        for operator in _operators(assertion):
            yield f"assert {_condition(actual, operator, assertion, scope, is_json=False)}"


def known_assertion_lines(name: str, assertion: Assertion, scope: Scope) -> Iterator[str]:
    """In a test with a known failure, each operator is judged by itself, since each is a fault of its own."""
    if assertion.json_schema is not None:
        record = call("known.record", literal(name), _schema_mismatches(assertion.json_schema))
        yield from [f"with {call('known.check', literal(name), literal('not_json'))}:", *indented([record])]
        return
    operators = list(filter(assertion.has, OPERATORS))
    parts = {one: assertion.changed(**{other: ABSENT for other in operators if other != one}) for one in operators}
    body = {"json_of": "response"} if assertion.jsonpath is not None else {}
    for fault, part in (parts or {"max_ms": assertion}).items():
        yield f"with {call('known.check', literal(name), literal(fault), **body)}:"
        if fault == "equivalent" and part.jsonpath is not None:  # each field is a fault of its own
            yield from indented(_known_differences(name, part.jsonpath, part.equivalent, scope))
        else:
            yield from indented(assertion_lines(part, scope))


def _known_differences(name: str, jsonpath: str, expected: Any, scope: Scope) -> Iterator[str]:
    yield f"for value in {call('every', 'response', *translate(jsonpath, scope).steps)}:"
    yield from indented([call("known.equivalent", literal(name), call("differences", "value", scope.value(expected)))])


def _schema_mismatches(schema: Any) -> str:
    for pattern in _patterns_in(schema):
        require_python_pattern(pattern, pattern)
    return call("mismatches", "response.json()", literal(schema))


def _operators(assertion: Assertion) -> list[str]:
    return [name for name in OPERATORS if name not in ("exists", *LIST_OPERATORS) and assertion.has(name)]


def _jsonpath_lines(assertion: Assertion, jsonpath: str, scope: Scope) -> Iterator[str]:
    path, operators = translate(jsonpath, scope), _operators(assertion)
    if assertion.exists is False:  # an empty body passes, but any other must be JSON
        yield f"assert not {call('select', 'json_or_nothing(response)', *path.steps)}"
    elif assertion.exists and not operators:
        yield f"assert {call('select', 'response', *path.steps)}"
    for operator in filter(assertion.has, LIST_OPERATORS):
        yield f"assert {_list_condition(operator, getattr(assertion, operator), path, scope)}"
    if path.singular:
        subscripts = "".join(f"[{step}]" for step in path.steps)
        actual = f"response.json(){subscripts}" if path.plain else call("at", "response", *path.steps)
        yield from (f"assert {_condition(actual, operator, assertion, scope)}" for operator in operators)
        return
    matches = call("every", "response", *path.steps)
    if "contains" in operators:
        operators.remove("contains")
        yield f"assert is_among({matches}, {scope.value(assertion.contains)})"
    if "not_contains" in operators:
        operators.remove("not_contains")
        yield f"assert is_absent({call('listed', 'response', *path.steps)}, {scope.value(assertion.not_contains)})"
    if operators:
        yield f"for value in {matches}:"
        yield from indented(f"assert {_condition('value', operator, assertion, scope)}" for operator in operators)


def _list_condition(operator: str, expected: Any, path: Path, scope: Scope) -> str:
    items = call("at" if path.singular else "listed", "response", *path.steps)
    items = call("array", items) if path.singular else items
    if operator in ("sorted", "distinct"):
        descending = {"descending": "True"} if expected == "desc" else {}
        return call("is_sorted", items, **descending) if operator == "sorted" else f"not {call('repeated', items)}"
    wanted = scope.value(expected)
    if operator == "count":
        return f"len({items}) == {wanted if isinstance(expected, int) else call('numeric', wanted)}"
    sides = [
        call("canonical", side) for side in (items, wanted if isinstance(expected, list) else call("array", wanted))
    ]
    return " == ".join(sides if operator == "items_equal" else [call("sorted", side) for side in sides])


def _condition(actual: str, operator: str, assertion: Assertion, scope: Scope, *, is_json: bool = True) -> str:
    expected = getattr(assertion, operator)
    if operator in ("equals", "not_equals"):
        return _equality(actual, expected, scope, negated=operator == "not_equals", is_json=is_json)
    if operator == "equivalent":
        return call("is_equivalent", actual, scope.value(expected) if is_json else _text(expected, scope))
    if operator == "matches":
        return call("matches", actual, _pattern(expected, scope))
    if operator == "contains":
        is_text = not is_json and isinstance(expected, str)
        return f"{scope.text(expected)} in {actual}" if is_text else call("contains", actual, scope.value(expected))
    if operator == "not_contains":
        return call("lacks", actual, scope.value(expected))
    if operator == "one_of":
        options = scope.value(expected) if isinstance(expected, list) else call("array", scope.value(expected))
        return call("is_one_of", actual, options) if is_json else f"{actual} in map(text, {options})"
    if operator == "length":
        length = scope.value(expected)
        return f"len({actual}) == {length if isinstance(expected, int) else call('numeric', length)}"
    types = [expected] if isinstance(expected, str) else expected
    if not is_json and (operator != "type" or "string" not in types):
        actual = call("numeric", actual)
    if operator == "type":
        return call("has_type", actual, *map(literal, types))
    if isinstance(expected, str):
        return call("is_ordered", actual, literal(_COMPARISONS[operator]), scope.value(expected))
    return f"number({actual}) {_COMPARISONS[operator]} {literal(expected)}"


def _equality(actual: str, expected: Any, scope: Scope, *, negated: bool, is_json: bool) -> str:
    operator = "!=" if negated else "=="
    if not is_json:
        return f"{actual} {operator} {_text(expected, scope)}"
    if expected is None or isinstance(expected, bool):
        return f"{actual} {'is not' if negated else 'is'} {expected}"
    if _confusable(expected):
        return ("not " if negated else "") + call("same", actual, scope.value(expected))
    return f"{actual} {operator} {scope.value(expected)}"


def _text(expected: Any, scope: Scope) -> str:
    return scope.text(expected) if isinstance(expected, str) else call("text", scope.value(expected))


def _confusable(value: Any) -> bool:
    """Whether Python's == could take true for 1 somewhere in a value."""
    if isinstance(value, dict | list):
        return any(map(_confusable, value.values() if isinstance(value, dict) else value))
    if isinstance(value, str):
        return len(parse(value)) == 1 and any(found.owner not in (None, "env") for found in find(value))
    return value in (0, 1)


def _patterns_in(node: Any) -> Iterator[str]:
    """A case's own schema may be of any draft, so every object in it is looked at."""
    if isinstance(node, dict):
        yield from [node["pattern"]] if isinstance(node.get("pattern"), str) else ()
        yield from node["patternProperties"] if isinstance(node.get("patternProperties"), dict) else ()
    for item in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _patterns_in(item)


def _pattern(pattern: str, scope: Scope) -> str:
    require_python_pattern("".join(piece if isinstance(piece, str) else "x" for piece in parse(pattern)), pattern)
    return scope.text(pattern, lambda expression, is_text: f"re.escape({as_text(expression, is_text)})")
