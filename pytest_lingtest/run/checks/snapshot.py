"""Compares a reply with its snapshot. Both are plain JSON.

`lingtest export` copies this module beside its tests, so it imports only the standard library and the module of paths.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_lingtest.text.snapshot_paths import Item, PathStep, path_of, steps_in

NOTHING: Any = object()
FORMS = {
    "date-time": re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*"),
    "date-time with zone": re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d[\d:.]*(Z|[+-]\d\d:\d\d)"),
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "uuid": re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE),
    "url": re.compile(r"[a-z][a-z0-9+.-]*://\S+", re.IGNORECASE),
}

Sources = Callable[[str], Any]
"""What a resource, or `this`, sent and got: {"query", "body", "values", "unique", "reply"}, or a list of those."""

Place = tuple[str | int, ...]
_MAX_SHOWN = 2000


@dataclass(frozen=True)
class Difference:
    """`path` is the field as the snapshot names it, and `place` where the reply has it."""

    path: str
    place: Place
    recorded: str
    actual: str


@dataclass
class Comparison:
    """`new_fields` have their path, place and value. With `has_other_givens`, constants were compared by type alone.

    `has_values` is set once any field was compared with a relation or a constant.
    """

    differences: list[Difference] = field(default_factory=list)
    new_fields: list[tuple[str, Place, Any]] = field(default_factory=list)
    has_other_givens: bool = False
    has_values: bool = False


@dataclass
class _Node:
    steps: tuple[PathStep, ...]
    rule: Mapping[str, Any] = field(default_factory=dict)
    children: dict[PathStep, "_Node"] = field(default_factory=dict)


def compare(snapshot: Mapping[str, Any], status: int, reply: Any, sources: Sources) -> Comparison:
    """`reply` is NOTHING for a body that is not JSON."""
    if snapshot.get("status", status) != status:
        return Comparison([Difference("the status", (), str(snapshot["status"]), str(status))])
    given = snapshot.get("given", {})
    found = Comparison(has_other_givens=not all(is_same(value_of(name, sources), it) for name, it in given.items()))
    if fields := snapshot.get("fields"):
        _compare(_tree(fields), reply, (), sources, found)
    return found


def value_of(reference: str, sources: Sources) -> Any:
    name, *steps = steps_in(reference)
    value = sources(str(name))
    for step in steps:
        value = next((item for _, item in _picked(value, step)), NOTHING)
    return value


def is_same(one: Any, other: Any) -> bool:
    """A list of plain values may come in any order, as a set or a join gives it."""
    if isinstance(one, list) and isinstance(other, list):
        return sorted(map(_identity, one)) == sorted(map(_identity, other))
    return one is not NOTHING and other is not NOTHING and _identity(one) == _identity(other)


def type_of(value: Any) -> str:
    names = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}
    return names.get(type(value), "null")


def describe(rule: Mapping[str, Any]) -> str:
    if "equals" in rule:
        return _shown(rule["equals"])
    if "same_as" in rule:
        return f"the item with the {rule['key']} of {rule['same_as']}" if "key" in rule else str(rule["same_as"])
    if "count" in rule:
        return f"a list of {rule['count']}"
    return f"a {rule['form']}" if "form" in rule else f"type {' or '.join(_types(rule))}" if _types(rule) else "a value"


def _tree(fields: Mapping[str, Mapping[str, Any]]) -> _Node:
    root = _Node(("$",))
    for path, rule in fields.items():
        node = root
        for step in steps_in(path)[1:]:
            node = node.children.setdefault(step, _Node((*node.steps, step)))
        node.rule = rule
    return root


def _compare(node: _Node, value: Any, place: Place, sources: Sources, found: Comparison) -> None:
    rule, path = node.rule, path_of(node.steps)
    if value is NOTHING and rule.get("optional"):
        return
    found.has_values |= "same_as" in rule or (not found.has_other_givens and ("equals" in rule or "count" in rule))
    if recorded := _broken(rule, value, sources, found.has_other_givens):
        actual = f"a list of {len(value)}" if "count" in rule and isinstance(value, list) else _shown(value)
        found.differences.append(Difference(path, place, recorded, actual))
        return
    if value is None and "null" in _types(rule):
        return
    for step, child in node.children.items():
        picked = list(_members(value, child.rule, sources) if "key" in child.rule else _picked(value, step))
        if "key" in child.rule and len(picked) > 1:
            found.differences.append(Difference(path_of(child.steps), place, "it once", f"it {len(picked)} times"))
        elif picked or step == Item("*"):
            for key, item in picked:
                _compare(child, item, (*place, key), sources, found)
        else:
            _compare(child, NOTHING, (*place, step) if isinstance(step, str) else place, sources, found)
    if isinstance(value, dict) and node.children and not rule.get("open"):
        new = (key for key in value if key not in node.children)
        found.new_fields += [(path_of((*node.steps, key)), (*place, key), value[key]) for key in new]


def _broken(rule: Mapping[str, Any], value: Any, sources: Sources, only_types: bool) -> str | None:
    """What was recorded, if the value is not that."""
    if "same_as" in rule and "key" not in rule:
        wanted = value_of(rule["same_as"], sources)
        if "between" in rule and isinstance(wanted, str):
            wanted = wanted.join(rule["between"])
        return None if is_same(value, wanted) else f"the same as {rule['same_as']}, which is {_shown(wanted)}"
    if value is NOTHING:
        return describe(rule)
    if "equals" in rule:
        is_like = None in (value, rule["equals"]) or type_of(value) == type_of(rule["equals"])
        return None if (is_like if only_types else is_same(value, rule["equals"])) else describe(rule)
    if "count" in rule:
        return None if isinstance(value, list) and (only_types or len(value) == rule["count"]) else describe(rule)
    types = [name.replace("integer", "number") for name in _types(rule)]
    if "form" in rule and not (value is None and "null" in types):
        return None if isinstance(value, str) and FORMS[rule["form"]].fullmatch(value) else describe(rule)
    return None if not types or type_of(value) in types else describe(rule)


def _types(rule: Mapping[str, Any]) -> list[str]:
    types = rule.get("type") or []
    return [types] if isinstance(types, str) else list(types)


def _picked(value: Any, step: PathStep) -> Iterator[tuple[str | int, Any]]:
    if isinstance(step, str):
        yield from [(step, value[step])] if isinstance(value, dict) and step in value else []
    elif isinstance(value, list):
        yield from (pair for pair in enumerate(value) if step.label in ("*", str(pair[0])))


def _members(items: Any, rule: Mapping[str, Any], sources: Sources) -> Iterator[tuple[str | int, Any]]:
    key = value_of(rule.get("same_as") or "$", sources)
    for index, item in _picked(items, Item("*")):
        if isinstance(item, dict) and is_same(item.get(rule["key"], NOTHING), key):
            yield index, item


def _identity(value: Any) -> str:
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value, sort_keys=True)


def _shown(value: Any) -> str:
    """Whole or not at all, since part of a secret could not be recognised and redacted."""
    text = "nothing" if value is NOTHING else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_SHOWN else f"a value of {len(text)} characters"
