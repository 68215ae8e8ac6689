"""Specs of one operation or one schema, for tests that are about a single rule."""

from typing import Any

from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.load import parse_spec
from pytest_lingtest.spec.model import Schema


def ref(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


def having(*required: str, **properties: Any) -> dict[str, Any]:
    return {"type": "object", "required": list(required), "properties": properties}


def content(schema: Any, media_type: str = "application/json", **media: Any) -> dict[str, Any]:
    return {"content": {media_type: {"schema": schema, **media}}}


def spec_with(operation: dict[str, Any], key: str = "POST /things", version: str = "3.0.3", **root: Any) -> Spec:
    method, path = key.split(" ")
    head = {"swagger" if version == "2.0" else "openapi": version}
    return parse_spec(head | {"paths": {path: {method.lower(): operation}}} | root)


def schema_in_spec(schema: Any, version: str = "3.0.3", **components: Any) -> tuple[Spec, Schema]:
    """A spec whose one request body has this schema, and the schema as it was read."""
    spec = spec_with({"requestBody": content(schema)}, version=version, components={"schemas": components})
    return spec, spec.operations[0].body.media[0].schema
