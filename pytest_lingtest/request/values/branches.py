"""The part of a schema that applies to a value: its branch of a union, and the schema of a property."""

from collections.abc import Container
from typing import Any

from pytest_lingtest.spec import patterns
from pytest_lingtest.spec.keywords import UNIONS, json_type, types_of
from pytest_lingtest.spec.merge import merge
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.spec.views import tags_of

_MAX_NESTING = 8


def narrowed(value: Any, schema: Schema, schemas: Schemas) -> dict[str, Any]:
    """The flat schema, with the value's own branch in place of each union, and the child that its tag names."""
    flat = schemas.flatten(schema)
    for _ in range(_MAX_NESTING):
        if union := "oneOf" if "oneOf" in flat else "anyOf" if "anyOf" in flat else None:
            rest = {key: item for key, item in flat.items() if key not in (union, "discriminator")}
            for branch in _branches_of(value, flat, union, schemas):
                rest = merge(rest, schemas.flatten(branch))
            flat = schemas.flatten(rest) if "allOf" in rest else rest
        elif "discriminator" in flat and (child := flat["discriminator"]["mapping"].get(str(_tag(value, flat)))):
            flat = merge(schemas.flatten({"$ref": child}), flat)
            return {key: item for key, item in flat.items() if key not in UNIONS}
        else:
            break
    return flat


def property_schema(flat: dict[str, Any], name: str) -> Schema:
    found: list[Schema] = [flat["properties"][name]] if name in flat.get("properties", ()) else []
    found += [item for pattern, item in flat.get("patternProperties", {}).items() if patterns.matches(pattern, name)]
    return {"allOf": found} if len(found) > 1 else found[0] if found else flat.get("additionalProperties", True)


def is_read_only(schema: Schema, schemas: Schemas) -> bool:
    """By its own word, or by that of every branch."""
    flat = schemas.flatten(schema)
    if "readOnly" in flat:
        return True
    branches = flat.get("oneOf") or flat.get("anyOf")
    return branches is not None and all("readOnly" in schemas.flatten(branch) for branch in branches)


def _branches_of(value: Any, flat: dict[str, Any], union: str, schemas: Schemas) -> list[Schema]:
    """The one that its tag picks, or else that it fits best. Of an `anyOf`, every object that it fits."""
    branches: list[Schema] = flat[union]
    tag = _tag(value, flat) if "discriminator" in flat else None
    if tagged := [it for it in branches if tag is not None and tag in tags_of(it, flat, schemas)]:
        return tagged[:1]
    kinds = {json_type(value), *["number"] * (type(value) is int)}
    possible = [it for it in branches if kinds.intersection(types_of(schemas.flatten(it)) or kinds)]
    names = value.keys() if isinstance(value, dict) else set()
    possible = [it for it in possible if _has_required(names, schemas.flatten(it), schemas)] or possible
    if len(possible) < 2:  # which spares compiling a validator for each
        return possible
    fitting = [it for it in possible if schemas.is_valid(it, value, "request")]
    ranked = sorted(fitting or possible, key=lambda it: -len(names & schemas.flatten(it).get("properties", {}).keys()))
    return ranked if fitting and names and union == "anyOf" else ranked[:1]


def _has_required(names: Container[str], flat: dict[str, Any], schemas: Schemas) -> bool:
    return all(name in names or is_read_only(property_schema(flat, name), schemas) for name in flat.get("required", ()))


def _tag(value: Any, flat: dict[str, Any]) -> Any:
    return value.get(flat["discriminator"]["propertyName"]) if isinstance(value, dict) else None
