"""Judges a response by a step's own assertions. All are evaluated, and every failure is reported."""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from pytest_lingtest.artifacts.report import Failure
from pytest_lingtest.cases.steps import Assertion
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.checks.contract import NOT_JSON, failure_fields
from pytest_lingtest.run.checks.equivalence import differences
from pytest_lingtest.run.checks.jsonpath import Node, is_of_an_empty_list, is_singular, select
from pytest_lingtest.run.checks.lists import LIST_OPERATORS
from pytest_lingtest.run.checks.operators import OPERATORS, as_number, has_item, includes, shown, sought
from pytest_lingtest.run.expansion import Lookup, Unset, as_text, expand, expand_text
from pytest_lingtest.run.response import Response
from pytest_lingtest.spec.mismatch import MAX_ERRORS, distinct, explain, gave_up, sample
from pytest_lingtest.text.pointers import pointer

CheckHook = Callable[..., Any]
"""Calls the plugins' `check` with `name`, `args` and `response`."""

_ORDERINGS = ("lt", "lte", "gt", "gte")


def check_assertions(assertions: list[Assertion], response: Response, lookup: Lookup, hook: CheckHook) -> list[Failure]:
    failures: list[Failure] = []
    for index, assertion in enumerate(assertions):
        check = f"assertion[{index}]"
        try:
            found = list(islice(_check(assertion, response, lookup, hook), MAX_ERRORS))
            failures += [Failure(check=check, **fields) for fields in sample(found, lambda fields: fields["fault"])]
        except Unset as error:  # it uses a capture that this wrong response did not give
            failures.append(Failure(check=check, message=error.problem))
    return failures


def _check(assertion: Assertion, response: Response, lookup: Lookup, hook: CheckHook) -> Iterator[dict[str, Any]]:
    if assertion.max_ms is not None:
        if response.duration_ms > assertion.max_ms:
            limit, took = f"at most {assertion.max_ms:g} ms", f"{response.duration_ms:.1f} ms"
            yield _mismatch("max_ms", "the response time", limit, took)
    elif assertion.check is not None:
        yield from _by_plugin(assertion.check, expand(assertion.args, lookup), response, hook)
    elif assertion.header is not None:
        name = expand_text(assertion.header, lookup)
        nodes = [Node(response.headers[name], "")] if name in response.headers else []
        yield from _by_operators(assertion, f"header {name}", nodes, lookup)
    elif assertion.text:
        absent = assertion.exists is not None and not response.content
        yield from _by_operators(assertion, "the text", [] if absent else [Node(response.text, "")], lookup)
    elif (problem := response.json_problem()) and (response.content or assertion.jsonpath is None):
        yield {"message": problem, "pointer": "", "fault": NOT_JSON}
    elif assertion.jsonpath is not None:
        path = expand_text(
            assertion.jsonpath, lookup, lambda text: _escape_for_jsonpath(text, assertion.jsonpath or "")
        )
        nodes = [] if problem else select(path, response.json)
        is_empty = not nodes and not problem and is_of_an_empty_list(path, response.json)
        yield from _by_operators(assertion, path, nodes, lookup, is_empty=is_empty)
        yield from _by_list_operators(assertion, path, nodes, lookup, is_empty=is_empty)
    else:
        yield from _by_schema(assertion.json_schema, response.json)


def _escape_for_jsonpath(text: str, path: str) -> str:
    """A value stays inside the string literal that holds its placeholder."""
    escaped = json.dumps(text, ensure_ascii=False)[1:-1]
    return escaped.replace('\\"', "\\u0022").replace("'", "\\u0027") if re.search("['\"]", path) else escaped


def _by_operators(
    assertion: Assertion, label: str, nodes: list[Node], lookup: Lookup, *, is_empty: bool = False
) -> Iterator[dict[str, Any]]:
    """Each match must satisfy each operator, but `contains` and `not_contains` look for one match among several."""
    is_json = assertion.jsonpath is not None
    if assertion.exists is False and nodes:
        yield _mismatch("exists", label, "nothing", shown(nodes[0].value), nodes[0].pointer if is_json else None)
    if assertion.exists and not nodes:
        yield _mismatch("exists", label, "a value", "nothing")
    for name in filter(assertion.has, OPERATORS):
        holds, words = OPERATORS[name]
        wanted = _operand(name, getattr(assertion, name), lookup, is_json=is_json)
        expected = words + (shown(wanted) if name != "type" or not isinstance(wanted, str) else wanted)
        if not nodes:
            yield from [] if is_empty and name == "not_contains" else [_mismatch(name, label, expected, "nothing")]
        elif name in ("contains", "not_contains") and is_json and not is_singular(label):
            yield from _among(name, label, nodes, wanted, expected)
        elif name == "equivalent" and is_json:
            for node in nodes:
                for keys, value, sent in differences(node.value, wanted):
                    fields = _mismatch(name, label, shown(sent), shown(value), node.pointer + pointer(*keys))
                    yield fields | {"fault": " ".join(filter(None, [name, pointer(*keys)]))}
        else:
            for node in nodes:
                if not holds(node.value if is_json else _typed(node.value, name, wanted), wanted):
                    actual = _actual(node.value, name)
                    yield _mismatch(name, label, expected, actual, node.pointer if is_json else None)


def _among(name: str, path: str, nodes: list[Node], wanted: Any, expected: str) -> Iterator[dict[str, Any]]:
    """`contains` and `not_contains` for several matches. A match that is an array is searched too."""
    values = [node.value for node in nodes]
    for one in sought(values, wanted):
        found = [
            it for it in nodes if includes(it.value, one) or (isinstance(it.value, list) and has_item(it.value, one))
        ]
        if name == "contains" and not found:
            yield _mismatch(name, path, expected, shown(values))
            return
        for node in found if name == "not_contains" else ():
            yield _mismatch(name, path, f"no {shown(one)} among {path}", shown(node.value), node.pointer)


def _by_list_operators(
    assertion: Assertion, path: str, nodes: list[Node], lookup: Lookup, *, is_empty: bool
) -> Iterator[dict[str, Any]]:
    """The items are the matches, or those of the array that a path to one place names."""
    for name in filter(assertion.has, LIST_OPERATORS):
        fault_of, words = LIST_OPERATORS[name]
        wanted, items = expand(getattr(assertion, name), lookup), [node.value for node in nodes]
        is_a_list = (bool(nodes) and not is_singular(path)) or is_empty
        if nodes and is_singular(path) and isinstance(items[0], list):
            items, is_a_list = items[0], True
        if not is_a_list:
            yield _mismatch(name, path, "a list", shown(items[0]) if items else "nothing")
        elif problem := fault_of(items, wanted):
            yield {"message": f"{path}: {problem}", "expected": words(wanted), "actual": shown(items), "fault": name}


def _operand(name: str, written: Any, lookup: Lookup, *, is_json: bool) -> Any:
    if name == "matches":
        return expand_text(written, lookup, re.escape)
    wanted = expand(written, lookup)
    if not is_json and name == "one_of" and isinstance(wanted, list):
        return [as_text(option) for option in wanted]
    return as_text(wanted) if not is_json and name in ("equals", "equivalent", "not_equals") else wanted


def _typed(text: str, name: str, wanted: Any) -> Any:
    """Headers and text have no types, so they are a number where the operator asks for one."""
    numeric = name in _ORDERINGS or (name == "type" and "string" not in wanted)
    number = as_number(text) if numeric else None
    return text if number is None else number


def _actual(value: Any, name: str) -> str:
    return f"length {len(value)}" if name == "length" and isinstance(value, str | list | dict) else shown(value)


def _mismatch(operator: str, label: str, expected: str, actual: str, place: str | None = None) -> dict[str, Any]:
    message = f"expected {expected}, got {actual}"
    return {
        "message": message if place else f"{label}: {message}",
        "pointer": place,
        "expected": expected,
        "actual": actual,
        "fault": operator,
    }


def _by_plugin(name: str, args: Any, response: Response, hook: CheckHook) -> Iterator[dict[str, Any]]:
    verdict = hook(name=name, args=args, response=response.as_httpx)
    if verdict is None:
        remedy = "Implement pytest_lingtest_check in a conftest.py or, for the CLI too, in a module listed in plugins."
        raise CaseError(f'no plugin provides the check "{name}"', remedy=remedy)
    if isinstance(verdict, str) or not verdict:
        yield {"message": f"{name}: {verdict or 'it does not hold'}", "fault": "check"}


def _by_schema(schema: Any, value: Any) -> Iterator[dict[str, Any]]:
    try:
        errors = list(islice(_validator(json.dumps(schema)).iter_errors(value), MAX_ERRORS))
    except ValueError as error:
        remedy = "It must be a JSON Schema that holds all that it refers to."
        raise CaseError(f"the assertion's schema cannot be used: {str(error).splitlines()[0]}", remedy=remedy) from None
    yield from map(failure_fields, distinct(explain(errors)))
    if any(map(gave_up, errors)):
        raise CaseError("a pattern in the assertion's schema backtracks too much to give an answer")


@lru_cache(maxsize=1024)
def _validator(schema: str) -> Any:
    import jsonschema_rs

    return jsonschema_rs.validator_for(json.loads(schema), validate_formats=True, offline=True)
