"""Two schemas that must both hold, as one."""

from collections.abc import Callable
from typing import Any

from pytest_lingtest.spec.keywords import SELF_REQUIRED, UNCHECKED, is_annotation, types_of
from pytest_lingtest.spec.model import Schema

_CONDITION = ("if", "then", "else")


def merge(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """The first one's annotations win. What cannot be said in one keyword, such as two patterns, stays in `allOf`.

    `additionalProperties` then covers the properties of both, which is what authors mean by it.
    """
    result = dict(first)
    if "if" in first and "if" in second:
        condition = {key: second[key] for key in _CONDITION if key in second}
        second = {key: value for key, value in second.items() if key not in condition}
        result["allOf"] = [*result.get("allOf", ()), condition]
    for keyword, value in second.items():
        if keyword not in result:
            result[keyword] = value
        elif keyword == "type":
            result |= _common_type(first, second)
        elif keyword in _COMBINE:
            result[keyword] = _COMBINE[keyword](result[keyword], value)
        elif not is_annotation(keyword) and keyword != "format" and result[keyword] != value:
            result["allOf"] = [*result.get("allOf", ()), {keyword: value}]
    return result


def _common_type(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    ours, theirs = types_of(first), types_of(second)
    common = [name for name in ours if name in theirs]
    if "number" not in common and all({"integer", "number"} & set(names) for names in (ours, theirs)):
        common = list(dict.fromkeys(["integer", *common]))
    if not common:
        return {"not": {}}
    return {"type": common[0] if len(common) == 1 else common}


def _both(first: Schema, second: Schema) -> Schema:
    if first is False or second is False:
        return False
    if first is True or first is second:
        return second
    return first if second is True else {"allOf": [first, second]}


def _by_name(first: dict[str, Schema], second: dict[str, Schema]) -> dict[str, Schema]:
    return first | {name: _both(first[name], item) if name in first else item for name, item in second.items()}


def _joined(first: list[str], second: list[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))


_COMBINE: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"), max),
    **dict.fromkeys(("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"), min),
    **dict.fromkeys(("properties", "patternProperties", "dependentSchemas"), _by_name),
    **dict.fromkeys(("items", "additionalProperties", "propertyNames"), _both),
    **dict.fromkeys(("required", SELF_REQUIRED, UNCHECKED), _joined),
    "enum": lambda first, second: [value for value in first if value in second],
    "allOf": lambda first, second: [*first, *second],
}
