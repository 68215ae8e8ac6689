"""The operators that judge all the matches of a JSONPath together. Each says what is wrong, or None."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.checks.operators import as_number, shown
from pytest_lingtest.run.expansion import as_text
from pytest_lingtest.spec.keywords import json_type
from pytest_lingtest.text.wording import counted, listed

_MAX_LISTED = 10


def _same_items(items: Sequence[Any], wanted: Any) -> str | None:
    if not isinstance(wanted, list):
        raise CaseError(f"items_equal and same_items need an array, not {as_text(wanted)}")
    found, expected = Counter(map(_identity, items)), Counter(map(_identity, wanted))
    faults = {"missing": _picked(wanted, expected - found), "extra": _picked(items, found - expected)}
    return "; ".join(f"{word} {_listed(values)}" for word, values in faults.items() if values) or None


def _items_equal(items: Sequence[Any], wanted: Any) -> str | None:
    if problem := _same_items(items, wanted):
        return problem
    pairs = enumerate(zip(items, wanted, strict=True))
    misplaced = [f"item {n} is {shown(a)}, not {shown(b)}" for n, (a, b) in pairs if _identity(a) != _identity(b)]
    return f"out of order: {listed(misplaced, _MAX_LISTED, '; ')}" if misplaced else None


def _sorted(items: Sequence[Any], direction: str) -> str | None:
    types = sorted({json_type(item).replace("integer", "number") for item in items})
    if types not in ([], ["number"], ["string"], ["boolean"]):
        return f"only numbers, strings or booleans have an order, and the items are of type {' and '.join(types)}"
    keys = _sort_keys(items) if types == ["string"] else items
    misplaced = [
        f"{shown(items[index])} (item {index}) comes before {shown(items[index + 1])}"
        for index, (first, second) in enumerate(pairwise(keys))
        if (first > second if direction == "asc" else first < second)
    ]
    return f"out of order: {listed(misplaced, _MAX_LISTED, '; ')}" if misplaced else None


def _sort_keys(texts: Sequence[str]) -> Sequence[Any]:
    """Texts are compared as numbers or as times if all are that. As text, 09:00:00.5Z comes before 09:00:00Z."""
    if None not in (numbers := [as_number(text) for text in texts]):
        return numbers
    try:
        times = [datetime.fromisoformat(text) for text in texts]
    except ValueError:
        return texts
    return times if len({time.tzinfo is None for time in times}) == 1 else texts


def _distinct(items: Sequence[Any], _: object) -> str | None:
    repeats = Counter({key: 1 for key, times in Counter(map(_identity, items)).items() if times > 1})
    return f"repeated {_listed(_picked(items, repeats))}" if repeats else None


def _count(items: Sequence[Any], wanted: Any) -> str | None:
    if (number := as_number(wanted)) is None:
        raise CaseError(f"count needs a number, not {as_text(wanted)}")
    return None if len(items) == number else f"expected {counted(int(number), 'item')}, got {len(items):,}"


def _identity(value: Any) -> str:
    """Equal for equal JSON values: 1.0 is 1, and true is not."""
    return json.dumps(_whole_numbers(value), sort_keys=True)


def _whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _picked(values: Sequence[Any], times: Counter[str]) -> list[Any]:
    """The values with these identities, each so many times."""
    by_identity = {_identity(value): value for value in values} if times else {}
    return [by_identity[key] for key in times.elements()]


def _listed(values: Sequence[Any]) -> str:
    return listed([shown(value) for value in values], _MAX_LISTED)


# name: (what is wrong, the words for what was wanted)
LIST_OPERATORS: dict[str, tuple[Callable[[Sequence[Any], Any], str | None], Callable[[Any], str]]] = {
    "items_equal": (_items_equal, shown),
    "same_items": (_same_items, lambda wanted: f"{shown(wanted)}, in any order"),
    "sorted": (_sorted, lambda direction: f"{direction}ending order"),
    "distinct": (_distinct, lambda _: "no item twice"),
    "count": (_count, lambda wanted: f"{as_text(wanted)} in all"),
}
