"""The operators of assertions, on JSON values: true is not 1, and "1" is not 1."""

import json
import math
import operator
from collections.abc import Callable
from typing import Any

from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.checks.equivalence import is_equivalent
from pytest_lingtest.run.expansion import as_text
from pytest_lingtest.spec.keywords import json_type

_PATTERN_S = 1.0
_MAX_SHOWN = 2000


def shown(value: Any) -> str:
    """Whole or not at all, since part of a secret could not be recognised and redacted."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_SHOWN else f"a value of {len(text)} characters"


def json_equal(actual: Any, wanted: Any) -> bool:
    if isinstance(actual, dict) and isinstance(wanted, dict):
        return actual.keys() == wanted.keys() and all(json_equal(actual[key], wanted[key]) for key in actual)
    if isinstance(actual, list) and isinstance(wanted, list):
        return len(actual) == len(wanted) and all(map(json_equal, actual, wanted))
    return isinstance(actual, bool) == isinstance(wanted, bool) and bool(actual == wanted)


def includes(actual: Any, wanted: Any) -> bool:
    """Equal, except that an object may have further keys."""
    if isinstance(actual, dict) and isinstance(wanted, dict):
        return all(key in actual and includes(actual[key], item) for key, item in wanted.items())
    return json_equal(actual, wanted)


def has_item(items: list[Any], wanted: Any) -> bool:
    return any(includes(item, wanted) for item in items)


def sought(items: list[Any], wanted: Any) -> list[Any]:
    """What to look for among some items. An array names several, unless it is one of them or they are all arrays."""
    if not isinstance(wanted, list) or not wanted:
        return [wanted]
    are_arrays = {type(item) for item in items if item is not None} == {list}
    return [wanted] if are_arrays or has_item(items, wanted) else wanted


def _contains(actual: Any, wanted: Any) -> bool:
    if isinstance(actual, str):
        return as_text(wanted) in actual
    if isinstance(actual, list):
        return all(has_item(actual, one) for one in sought(actual, wanted))
    return isinstance(actual, dict) and (wanted in actual if isinstance(wanted, str) else includes(actual, wanted))


def _lacks(actual: Any, wanted: Any) -> bool:
    """A number contains nothing, so it would pass whatever was wanted."""
    if isinstance(actual, list):
        return not any(has_item(actual, one) for one in sought(actual, wanted))
    return isinstance(actual, str | dict) and not _contains(actual, wanted)


def _is_one_of(actual: Any, wanted: Any) -> bool:
    if not isinstance(wanted, list):
        raise CaseError(f"one_of needs an array, not {as_text(wanted)}")
    return any(json_equal(actual, option) for option in wanted)


def matches(actual: Any, pattern: str) -> bool:
    import regex

    if actual is None or isinstance(actual, dict | list):
        return False
    try:
        return regex.search(pattern, as_text(actual), timeout=_PATTERN_S) is not None
    except (TimeoutError, MemoryError):
        problem = f"the pattern {pattern} ran for over {_PATTERN_S:g} s"
        raise CaseError(problem, remedy="Simplify it: a repeat inside a repeat can backtrack without end.") from None
    except regex.error as error:
        raise CaseError(f"{pattern} is not a regular expression: {error}") from None


def _has_type(actual: Any, wanted: str | list[str]) -> bool:
    names = {json_type(actual)}
    if type(actual) in (int, float):
        names = {"number", "integer"} if isinstance(actual, int) or actual.is_integer() else {"number"}
    return bool(names.intersection([wanted] if isinstance(wanted, str) else wanted))


def _has_length(actual: Any, wanted: Any) -> bool:
    if as_number(wanted) is None:
        raise CaseError(f"length needs a number, not {as_text(wanted)}")
    return isinstance(actual, str | list | dict) and len(actual) == as_number(wanted)


def as_number(value: Any) -> int | float | None:
    """A number, or one written as text, as in headers and environment variables."""
    if type(value) in (int, float):
        return value  # type: ignore[no-any-return]
    for read in (int, float) if isinstance(value, str) else ():
        try:
            number: int | float = read(value)
        except ValueError:
            continue
        return number if isinstance(number, int) or math.isfinite(number) else None
    return None


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def holds(actual: Any, bound: Any) -> bool:
        if isinstance(actual, str) and isinstance(bound, str):  # such as two ISO dates
            numbers = as_number(actual), as_number(bound)
            return compare(actual, bound) if None in numbers else compare(*numbers)
        return type(actual) in (int, float) and as_number(bound) is not None and compare(actual, as_number(bound))

    return holds


# name: (whether it holds, the words before what was wanted)
OPERATORS: dict[str, tuple[Callable[[Any, Any], bool], str]] = {
    "equals": (json_equal, ""),
    "equivalent": (is_equivalent, "some spelling of "),
    "not_equals": (lambda actual, wanted: not json_equal(actual, wanted), "anything but "),
    "one_of": (_is_one_of, "one of "),
    "contains": (_contains, "something that contains "),
    "not_contains": (_lacks, "something that does not contain "),
    "matches": (matches, "a match of "),
    "type": (_has_type, "type "),
    "length": (_has_length, "length "),
    "lt": (_ordered(operator.lt), "less than "),
    "lte": (_ordered(operator.le), "at most "),
    "gt": (_ordered(operator.gt), "more than "),
    "gte": (_ordered(operator.ge), "at least "),
}
