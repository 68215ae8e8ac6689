"""An example from a spec, made fit for a request."""

from typing import Any

from pytest_lingtest.spec.dialect import retyped
from pytest_lingtest.spec.keywords import SELF_REQUIRED, UNIONS, size_of, types_of
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.jsontext import json_or_text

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
    if isinstance(value, list):
        items = True if "prefixItems" in flat else flat.get("items", True)
        return [_trimmed(item, items, schemas, lean) for item in value]
    if not isinstance(value, dict):
        return retyped(value, types_of(flat))
    properties, others = flat.get("properties", {}), flat.get("additionalProperties", True)
    drops_optional = lean and not any(union in flat for union in UNIONS)
    needed = (*flat.get("required", ()), *flat.get(SELF_REQUIRED, ()))

    def stays(name: str) -> bool:
        if name not in properties:
            return True
        return not schemas.flatten(properties[name]).get("readOnly") and (name in needed or not drops_optional)

    return {
        key: _trimmed(item, properties.get(key, others), schemas, lean) for key, item in value.items() if stays(key)
    }
