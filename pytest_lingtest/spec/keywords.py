"""Where JSON Schema keeps its sub-schemas, and what a well-formed keyword holds."""

import math
import re
from collections.abc import Callable, Collection
from typing import Any

from pytest_lingtest.spec.model import Schema

DEFS = "#/$defs/"
BROKEN = "x-lingtest-broken"
"""Holds the reason why a schema could not be read. What was not read accepts everything."""
UNCHECKED = "x-lingtest-unchecked"
"""Lists the reasons why keywords were left out of a schema, which so accepts more than its author meant."""
SELF_REQUIRED = "x-lingtest-wanted"
"""Lists the properties that say `required: true` of themselves."""
ITEM_SCHEMA = "x-lingtest-item-schema"
"""Marks the array that stands for a stream with `itemSchema`."""
FILE_TYPES = "x-lingtest-file-types"
"""Holds the types that a Swagger file should have, in the schema of the wildcard that admits it under others."""
WRITE_ONLY = "x-lingtest-write-only"
"""Marks the schema that a `not` rules out in place of a `writeOnly` property."""

UNIONS = ("oneOf", "anyOf")
LISTS = ("allOf", *UNIONS, "prefixItems")
MAPS = ("properties", "patternProperties", "dependentSchemas")
SINGLES = (
    *("items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"),
    *("unevaluatedProperties", "unevaluatedItems", "contentSchema"),
)
NESTING = frozenset({*LISTS, *MAPS, *SINGLES})
SAME_VALUE = ("allOf", *UNIONS, "not", "if", "then", "else", "dependentSchemas")
"""The keywords whose schemas apply to the value itself, and not to a property or an item of it."""
CLOSING = ("additionalProperties", "unevaluatedProperties")
HIDDEN_BY = {"request": "readOnly", "response": "writeOnly"}
COUNTS = (
    *("minLength", "maxLength", "minItems", "maxItems"),
    *("minProperties", "maxProperties", "minContains", "maxContains"),
)
BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
ANNOTATIONS = frozenset(
    {"title", "description", "default", "examples", "readOnly", "writeOnly", "deprecated", "xml", "discriminator"}
    | {"contentMediaType", "contentEncoding", "contentSchema"}
)
_TYPE_NAMES = {
    **dict.fromkeys(("string", "str", "text", "file", "date", "datetime", "date-time", "uuid", "binary"), "string"),
    **dict.fromkeys(("integer", "int", "long", "int32", "int64"), "integer"),
    **dict.fromkeys(("number", "float", "double", "decimal"), "number"),
    **dict.fromkeys(("boolean", "bool"), "boolean"),
    **dict.fromkeys(("array", "list"), "array"),
    **dict.fromkeys(("object", "dict", "map"), "object"),
    **dict.fromkeys(("null", "none"), "null"),
}
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_NUMBER = re.compile(r"[-+]?([0-9]{1,400}(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


def is_annotation(keyword: str) -> bool:
    return keyword in ANNOTATIONS or keyword.startswith("x-")


def types_of(schema: Schema) -> list[str]:
    """The types that a schema names; empty if it has no `type`."""
    named = schema.get("type", []) if isinstance(schema, dict) else []
    return [named] if isinstance(named, str) else named


def listed_values(schema: Schema) -> list[Any]:
    """The values of a schema's `const` or `enum`; empty if it has neither."""
    if not isinstance(schema, dict):
        return []
    return [schema["const"]] if "const" in schema else schema.get("enum", [])


def is_null(schema: Schema) -> bool:
    """Whether a schema stands for null alone."""
    return isinstance(schema, dict) and (
        types_of(schema) == ["null"] or schema.get("enum") == [None] or schema.get("const", 0) is None
    )


def type_names(written: Any) -> list[str]:
    """`type` as people write it. A name that we do not know lifts the restriction."""
    if isinstance(written, str) and (name := _TYPE_NAMES.get(written)):
        return [name]
    listed = written if isinstance(written, list) else [written]
    names = [_TYPE_NAMES.get(str(name).strip().lower()) for name in listed]
    return [] if None in names else [name for name in dict.fromkeys(names) if name]


def json_type(value: Any) -> str:
    exact = _JSON_TYPES.get(type(value))
    return exact or next((name for kind, name in _JSON_TYPES.items() if isinstance(value, kind)), "null")


def number(written: Any) -> int | float | None:
    """A finite number, also where it was written as text."""
    if isinstance(written, str) and _NUMBER.fullmatch(written):
        written = int(written) if written.lstrip("+-").isdigit() else float(written)
    if isinstance(written, bool) or not isinstance(written, int | float):
        return None
    return written if isinstance(written, int) or math.isfinite(written) else None


def size_of(written: Any, most: int) -> float:
    """About how many characters a value takes, counted no further than `most`; YAML aliases can make it vast."""
    size, pending = 0, [written]
    while pending and size <= most:
        value = pending.pop()
        if isinstance(value, float) and not math.isfinite(value):
            return math.inf
        size += len(value) + 2 if isinstance(value, str | list | dict) else 4
        if isinstance(value, list | dict):
            pending += value.values() if isinstance(value, dict) else value
    return size


def flag(written: Any) -> bool:
    return written is True or (isinstance(written, str) and written.lower() in ("true", "yes"))


def with_children(schema: dict[str, Any], change: Callable[[Schema], Schema]) -> dict[str, Any]:
    """A copy with each schema directly inside it changed."""
    result = dict(schema)
    for keyword, value in schema.items():
        if keyword not in NESTING:
            continue
        if keyword in SINGLES:
            result[keyword] = change(value)
        elif keyword in LISTS:
            result[keyword] = [change(item) for item in value]
        elif keyword in MAPS:
            result[keyword] = {name: change(item) for name, item in value.items()}
    return result


def references_in(schema: Schema, under: Collection[str] = NESTING) -> list[str]:
    """The definitions that a schema refers to directly, at its top or `under` these keywords."""
    names, pending = [], [schema]
    for node in pending:
        if isinstance(node, dict):
            if "$ref" in node:
                names.append(node["$ref"].removeprefix(DEFS))
            if node.keys().isdisjoint(under):
                continue
            for keyword, value in node.items():
                if keyword in under:
                    pending += value if keyword in LISTS else value.values() if keyword in MAPS else [value]
    return names


def parts_of(schema: Schema) -> frozenset[object]:
    """What a schema is made of, whatever the order and nesting of its `allOf`."""
    if isinstance(schema, dict) and schema.keys() == {"allOf"}:
        return frozenset().union(*map(parts_of, schema["allOf"]))
    return frozenset([(schema["$ref"],) if isinstance(schema, dict) and schema.keys() == {"$ref"} else id(schema)])
