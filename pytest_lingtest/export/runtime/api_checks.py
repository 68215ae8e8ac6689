"""Helpers for assertions, with JSON's equality: true is not 1, and "1" is not 1."""

import json
import operator
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx
import pytest

from pytest_lingtest.run.checks.iregexp import python_pattern

MISSING: Any = object()
ALL: Any = object()
"""Every item of an array, or every value of an object."""

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
CHECK_FAILURES = (AssertionError, LookupError, TypeError, ValueError)
TYPES = {str: "string", bool: "boolean", list: "array", dict: "object"}


@dataclass(frozen=True)
class Anywhere:
    """A step that is taken at every depth."""

    step: Any


def select(value: Any, *steps: Any) -> list[Any]:
    """Every match of a path. A step is a key, an index, a slice, ALL, a filter,
    Anywhere, or a tuple of those."""
    if isinstance(value, httpx.Response):
        try:
            value = value.json()
        except ValueError:
            return []
    found = [] if value is MISSING else [value]
    for step in steps:
        found = [child for parent in found for child in _children(parent, step)]
    return found


def _children(value: Any, step: Any) -> list[Any]:
    if not isinstance(value, dict | list):
        return []
    items = list(value.values()) if isinstance(value, dict) else value
    if isinstance(step, Anywhere):
        deeper = [child for item in items for child in _children(item, step)]
        return _children(value, step.step) + deeper
    if isinstance(step, tuple):
        return [child for one in step for child in _children(value, one)]
    if step is ALL or callable(step):
        return [item for item in items if step is ALL or step(item)]
    if isinstance(value, dict):
        return [value[step]] if isinstance(step, str) and step in value else []
    if isinstance(step, slice):
        return value[step] if step.step != 0 else []
    return [value[step]] if step in range(-len(value), len(value)) else []


def pick(value: Any, *steps: Any) -> Any:
    """The first match of a path, or MISSING."""
    return next(iter(select(value, *steps)), MISSING)


def every(value: Any, *steps: Any) -> list[Any]:
    """Every match of a path. Fails if there is none."""
    found = select(value, *steps)
    assert found, f"there is nothing at {steps}"
    return found


def at(value: Any, *steps: Any) -> Any:
    return every(value, *steps)[0]


def json_or_nothing(response: httpx.Response) -> Any:
    return response.json() if response.content else MISSING


def only(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else MISSING


def size(value: Any) -> Any:
    return len(value) if isinstance(value, str | list | dict) else MISSING


def path_segment(url: Any, index: int) -> Any:
    path = urlsplit(url).path if isinstance(url, str) else ""
    return pick([unquote(piece) for piece in path.split("/") if piece], index)


def same(actual: Any, expected: Any) -> bool:
    if isinstance(actual, dict) and isinstance(expected, dict):
        keys_agree = actual.keys() == expected.keys()
        return keys_agree and all(same(actual[key], expected[key]) for key in actual)
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(map(same, actual, expected))
    return isinstance(actual, bool) == isinstance(expected, bool) and actual == expected


def covers(actual: Any, expected: Any) -> bool:
    """Like `same`, but an object may have more keys."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return all(covers(actual.get(key, MISSING), expected[key]) for key in expected)
    return same(actual, expected)


def contains(actual: Any, expected: Any) -> bool:
    if isinstance(actual, str):
        return _as_text(expected) in actual
    if isinstance(actual, list):
        return all(_found(actual, expected, deep=False))
    if isinstance(actual, dict):
        return (
            expected in actual
            if isinstance(expected, str)
            else covers(actual, expected)
        )
    return False


def is_among(values: list[Any], expected: Any) -> bool:
    return all(_found(values, expected))


def is_absent(values: list[Any], expected: Any) -> bool:
    return not any(_found(values, expected))


def _found(values: list[Any], expected: Any, deep: bool = True) -> list[bool]:
    """An array names several values, unless it is one or they are all arrays."""
    arrays = [value for value in values if isinstance(value, list)]
    are_arrays = arrays and all(isinstance(value, list | None) for value in values)
    is_one = are_arrays or any(same(array, expected) for array in arrays)
    is_several = isinstance(expected, list) and expected and not is_one
    items = [*values, *(item for one in arrays if deep for item in one)]
    return [
        any(covers(item, one) for item in items)
        for one in (expected if is_several else [expected])
    ]


def lacks(actual: Any, expected: Any) -> bool:
    if isinstance(actual, list):
        return not any(_found(actual, expected, deep=False))
    return isinstance(actual, str | dict) and not contains(actual, expected)


def is_one_of(actual: Any, options: list[Any]) -> bool:
    return any(same(actual, option) for option in options)


def listed(response: httpx.Response, *steps: Any) -> list[Any]:
    """Every match of a path. There may be none only where an array has no such item."""
    found = [response.json()]
    for step in steps:
        parents, found = found, [new for old in found for new in _children(old, step)]
        if not found:
            assert _looks_into_arrays(parents, step), f"there is no list at {steps}"
            break
    return found


def _looks_into_arrays(parents: list[Any], step: Any) -> bool:
    own = step.step if isinstance(step, Anywhere) else step
    if isinstance(step, int) or str in map(type, own if type(own) is tuple else [own]):
        return False
    if isinstance(step, Anywhere):
        return list in map(type, select(parents, Anywhere(ALL)))
    return all(isinstance(parent, list | None) for parent in parents)


def array(value: Any) -> list[Any]:
    assert isinstance(value, list), f"{value!r} is not a list"
    return value


def canonical(items: list[Any]) -> list[str]:
    """Text that is equal for equal JSON values."""

    def whole(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    items = json.loads(json.dumps(items), parse_float=whole)
    return [json.dumps(item, ensure_ascii=False, sort_keys=True) for item in items]


def repeated(items: list[Any]) -> list[str]:
    return [key for key, times in Counter(canonical(items)).items() if times > 1]


def is_sorted(items: list[Any], descending: bool = False) -> bool:
    """Strings are compared as numbers or as times, if all of them are that."""
    kinds = {float if type(item) is int else type(item) for item in items}
    if len(kinds) > 1 or not kinds <= {float, str, bool}:
        return False
    if kinds == {str} and str not in map(type, map(numeric, items)):
        items = [numeric(item) for item in items]
    elif kinds == {str}:
        with suppress(ValueError):
            times = [datetime.fromisoformat(item) for item in items]
            items = times if len({it.tzinfo is None for it in times}) == 1 else items
    return items == sorted(items, reverse=descending)


def matches(actual: Any, pattern: str) -> bool:
    is_scalar = isinstance(actual, str | int | float)
    return is_scalar and re.search(pattern, _as_text(actual)) is not None


def text_matches(actual: Any, pattern: Any, whole: bool = False) -> bool:
    if not isinstance(actual, str) or not isinstance(pattern, str):
        return False
    try:
        compiled = re.compile(python_pattern(pattern))
    except re.error:
        return False
    return (compiled.fullmatch if whole else compiled.search)(actual) is not None


def _as_text(value: Any) -> str:
    as_json = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return value if isinstance(value, str) else as_json


def has_type(actual: Any, *types: str) -> bool:
    if type(actual) in (int, float):
        return "number" in types or ("integer" in types and actual % 1 == 0)
    return TYPES.get(type(actual), "null") in types


def number(value: Any) -> Any:
    assert type(value) in (int, float), f"{value!r} is not a number"
    return value


def numeric(value: Any) -> Any:
    """A numeric string as a number, and any other value unchanged."""
    if isinstance(value, str) and re.fullmatch(
        r"\s*[-+]?[\d.]+([eE][-+]?\d+)?\s*", value
    ):
        for read in (int, float):
            with suppress(ValueError):
                return read(value)
    return value


def compares(left: Any, sign: str, right: Any) -> bool:
    """As a JSONPath filter compares: only numbers and strings have an order."""
    kinds = {type(left), type(right)}
    if kinds <= {int, float} or kinds == {str}:
        return bool(ORDERINGS[sign](left, right))
    return "=" in sign and same(left, right)


def is_ordered(actual: Any, sign: str, bound: Any) -> bool:
    """Two strings are compared as numbers if both are numeric."""
    pair = numeric(actual), numeric(bound)
    if isinstance(actual, str) and isinstance(bound, str):
        pair = (actual, bound) if str in map(type, pair) else pair
        return compares(pair[0], sign, pair[1])
    return compares(number(actual), sign, number(pair[1]))


def has_status(response: httpx.Response, *statuses: int | str) -> bool:
    code = response.status_code
    return code in statuses or f"{code // 100}XX" in statuses


def milliseconds(response: httpx.Response) -> float:
    return response.elapsed.total_seconds() * 1000


def polling(
    timeout_s: float, every_s: float, strict: bool = True
) -> Iterator[AbstractContextManager[None]]:
    """Attempts, until one passes. If `strict`, the last one's failure is raised."""
    deadline, failures = time.monotonic() + timeout_s, []

    @contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
        except CHECK_FAILURES as failure:
            failures.append(failure)

    while True:
        yield attempt()
        if not failures or (left := deadline - time.monotonic()) <= 0:
            break
        failures.clear()
        time.sleep(min(every_s, left))
    if failures and strict:
        raise failures[0]


class KnownFailure:
    """A strict xfail: a new fault fails, and so does a marked check that passes.

    An entry is a check, as "body", or one fault of it, as "then[0] body /id type".
    With no entry, every check is excused but "snapshot".
    """

    def __init__(self, reason: str, *entries: str) -> None:
        self.reason, self.entries = reason, set(entries)
        self.step = 0
        self.failures: dict[tuple[str, str], str] = {}

    def record(self, check: str, found: list[tuple[str, str]]) -> None:
        """Takes pairs of a fault and a message."""
        step = f"then[{self.step - 1}] " if self.step else ""
        for fault, message in found:
            self.failures[check, f"{step}{check} {fault}"] = message

    @contextmanager
    def check(
        self, name: str, fault: str, json_of: httpx.Response | None = None
    ) -> Iterator[None]:
        """A failure on a body, `json_of`, that is not JSON is a fault of its own."""
        try:
            yield
        except CHECK_FAILURES as failure:
            if json_of is not None and json_of.content and not select(json_of):
                fault = "not_json"
            if name != "capture" or not self._failed("status", "server_error"):
                self.record(name, [(fault, str(failure))])

    def status(self, response: httpx.Response) -> AbstractContextManager[None]:
        name = "server_error" if response.is_server_error else "status"
        return self.check(name, str(response.status_code))

    def contract(self, violations: list[tuple[str, str, str]]) -> None:
        """Skips violations that only follow from a wrong status."""
        for name, fault, message in [] if self._failed("server_error") else violations:
            if name != "undocumented_status" or not self._failed("status"):
                self.record(name, [(fault, message)])

    def equivalent(self, check: str, differences: Iterable[Any]) -> None:
        """Takes the keys of each field that differs, what it is and what was wanted."""
        for keys, actual, wanted in differences:
            place = "".join(
                f"/{it.replace('~', '~0').replace('/', '~1')}" for it in keys
            )
            fault = f"equivalent {place}" if place else "equivalent"
            self.record(check, [(fault, f"expected {wanted!r}, got {actual!r}")])

    def snapshot(self, differences: list[tuple[str, str]]) -> None:
        self.record("snapshot", [] if self._has_stopped() else differences)

    def gap(self, gaps: list[tuple[str, str]]) -> None:
        """A failing case cannot be recorded, so a missing snapshot is no news."""
        self.step = 0
        self.snapshot([it for it in gaps if it[0] != "missing" or not self.failures])

    def next_step(self) -> None:
        if self._has_stopped():
            self.finish()
        self.step += 1

    def finish(self) -> None:
        new = [
            f"{entry}: {message}"
            for (check, entry), message in self.failures.items()
            if self.entries.isdisjoint((check, entry))
            and (self.entries or check == "snapshot")
        ]
        assert not new, "; ".join(new)
        assert self.failures, "this passes now, so it is no longer a known failure"
        failing = {_check_of(name) for names in self.failures for name in names}
        fixed = [entry for entry in self.entries if _check_of(entry) not in failing]
        assert not fixed, f"no longer a known failure: {', '.join(sorted(fixed))}"
        pytest.xfail(self.reason)

    def _has_stopped(self) -> bool:
        return self._failed("status", "server_error", "capture")

    def _failed(self, *checks: str) -> bool:
        return any(check in checks for check, _ in self.failures)


def _check_of(entry: str) -> str:
    return " ".join(entry.split(" ")[: 2 if entry.startswith("then[") else 1])
