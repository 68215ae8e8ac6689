"""An example from a spec, made fit for a request."""

from typing import Any

from pytest_lingtest.request.values.branches import is_read_only, narrowed, property_schema
from pytest_lingtest.request.values.plausible import holds_json
from pytest_lingtest.spec.dialect import retyped
from pytest_lingtest.spec.keywords import SELF_REQUIRED, size_of, types_of
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.jsontext import compact_json, json_or_text

_MAX_CHARACTERS = 20_000


def prepared(example: Any, schema: Schema, schemas: Schemas, *, lean: bool) -> Any:
    """Without read-only properties, and if `lean` without optional ones. None if it is no use in a case."""
    flat = schemas.flatten(schema)
    if isinstance(example, dict) and example.keys() == {"$ref"} and "$ref" not in flat.get("properties", ()):
        example = schemas.example(example)
    if isinstance(example, str) and {"object", "array"} & set(types_of(flat)) and "string" not in types_of(flat):
        # Authors often paste a JSON example as text.
        example = json_or_text(example) if example.lstrip().startswith(("{", "[")) else example
    return None if size_of(example, _MAX_CHARACTERS) > _MAX_CHARACTERS else _trimmed(example, schema, schemas, lean)


def _trimmed(value: Any, schema: Schema, schemas: Schemas, lean: bool) -> Any:
    flat = schemas.flatten(schema)
    if not isinstance(value, dict | list):
        return retyped(value, types_of(flat))
    if "string" in types_of(flat) and holds_json(flat):
        return compact_json(value)
    is_union = "oneOf" in flat or "anyOf" in flat
    if is_union or "discriminator" in flat:
        flat = narrowed(value, flat, schemas)
    if isinstance(value, list):
        leading, others = dict(enumerate(flat.get("prefixItems", ()))), flat.get("items", True)
        return [_trimmed(item, leading.get(index, others), schemas, lean) for index, item in enumerate(value)]
    properties = flat.get("properties", {})
    needed = (*flat.get("required", ()), *flat.get(SELF_REQUIRED, ()))
    kept = {}
    for name, item in value.items():
        own = properties[name] if name in properties else property_schema(flat, name)
        is_dropped = lean and not is_union and name in properties and name not in needed
        if not is_dropped and not is_read_only(own, schemas):
            kept[name] = _trimmed(item, own, schemas, lean)
    return kept
