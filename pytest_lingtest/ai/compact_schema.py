"""A JSON Schema in a fraction of the tokens: `{"name": string(maxLength 40), "tags"?: [string]}`."""

import json
from collections.abc import Callable, Mapping
from typing import Any

_RULES = (
    "format",
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
)
_MAX_VALUES = 12
_MAX_OPTIONS = 4


def compact_schema(
    schema: Any, resolve: Callable[[Any], Any], depth: int, hide: str = "", *, rules: bool = True
) -> str:
    """Objects below `depth` show no properties. Properties marked `hide` (readOnly, writeOnly) are left out."""

    def inner(part: Any) -> str:
        return compact_schema(part, resolve, depth - 1, hide, rules=rules)

    schema = resolve(schema)
    if not isinstance(schema, Mapping):
        return "any"
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        shown = "|".join(json.dumps(value, ensure_ascii=False) for value in values[:_MAX_VALUES])
        return shown + ("|..." if len(values) > _MAX_VALUES else "")
    if "properties" in schema and depth > 0:
        fields = [
            f'"{name}"{"" if name in schema.get("required", ()) else "?"}: {inner(field)}'
            for name, field in schema["properties"].items()
            if not (isinstance(resolved := resolve(field), Mapping) and resolved.get(hide))
        ]
        return "{" + ", ".join(fields) + "}"
    if (options := schema.get("anyOf") or schema.get("oneOf")) and depth > 0:
        return "|".join(dict.fromkeys(map(inner, options[:_MAX_OPTIONS])))
    kind = schema.get("type", "any")
    shown = "|".join(map(str, kind)) if isinstance(kind, list) else str(kind)
    if "items" in schema and depth > 0:
        shown = f"[{inner(schema['items'])}]"
    limits = ", ".join(f"{rule} {schema[rule]}" for rule in _RULES if rules and rule in schema)
    return f"{shown}({limits})" if limits else shown
