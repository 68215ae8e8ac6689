"""The parts of a Swagger 2.0 operation, in the shape that OpenAPI 3 gives them."""

from collections.abc import Callable
from typing import Any

from pytest_lingtest.spec.keywords import FILE_TYPES, flag
from pytest_lingtest.spec.media import FORM, bare_type, is_json

_NOT_SCHEMA = frozenset({"name", "in", "required", "description", "collectionFormat", "allowEmptyValue", "examples"})
_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}


def upgraded_parameter(node: dict[str, Any]) -> dict[str, Any]:
    """A parameter or a header whose type is written beside its name."""
    collection = str(node.get("collectionFormat", "csv"))
    return node | {"schema": _schema(node), "style": _STYLES.get(collection), "explode": collection == "multi"}


def upgraded_body(parameters: list[dict[str, Any]], consumes: list[str]) -> dict[str, Any] | None:
    """The request body that `body` and `formData` parameters describe."""
    if bodies := [node for node in parameters if node.get("in") == "body"]:
        body = bodies[-1]
        examples = body.get("x-examples")
        named = {name: _example(value) for name, value in examples.items()} if isinstance(examples, dict) else {}
        media = {"schema": body.get("schema", {}), "examples": named}
        media |= {key: body[key] for key in ("x-example", "example") if key in body}
        content = dict.fromkeys(consumes or ["application/json"], media)
        return {"required": body.get("required"), "description": body.get("description"), "content": content}
    fields = {str(node["name"]): node for node in parameters if node.get("in") == "formData" and "name" in node}
    if not fields:
        return None
    required = [name for name, node in fields.items() if flag(node.get("required"))]
    properties = {name: _schema(node) | {"description": node.get("description")} for name, node in fields.items()}
    arrays = {name: upgraded_parameter(node) for name, node in fields.items() if node.get("type") == "array"}
    encoding = {name: {"style": node["style"] or "form", "explode": node["explode"]} for name, node in arrays.items()}
    forms = [name for name in consumes if bare_type(name) == FORM or bare_type(name).startswith("multipart/")]
    if any(node.get("type") == "file" for node in fields.values()):
        forms = ["multipart/form-data"]
    media = {"schema": {"type": "object", "required": required, "properties": properties}, "encoding": encoding}
    return {"required": bool(required), "content": dict.fromkeys(forms or [FORM], media)}


def upgraded_content(
    response: dict[str, Any], produces: list[str], follow: Callable[[Any], dict[str, Any]], *, is_error: bool
) -> dict[str, Any]:
    """A response has a body only if it has a schema. Without `produces`, that body may be of any type."""
    schema = response.get("schema")
    if not isinstance(schema, dict):
        return {}
    if follow(schema).get("type") == "file":
        return _file_content(produces, is_error=is_error)
    examples = response["examples"] if isinstance(response.get("examples"), dict) else {}
    names = produces or ["application/json", "*/*"]
    if is_error and not any(map(is_json, names)):
        names = [*names, "application/json"]  # `produces` names the download, and errors still come as JSON.
    return {name: {"schema": schema} | ({"example": examples[name]} if name in examples else {}) for name in names}


def _file_content(produces: list[str], *, is_error: bool) -> dict[str, Any]:
    """A file may come under any type, since `produces` is often the API's default or only a guess."""
    file = {"type": "string", "format": "binary"}
    due = {FILE_TYPES: " or ".join(produces)} if produces and not is_error else {}
    listed = {name: {"schema": file} for name in produces}
    return listed | {"*/*": listed.get("*/*", {"schema": file | due})}


def swagger_servers(root: dict[str, Any]) -> tuple[str, ...]:
    base = str(root.get("basePath") or "").rstrip("/")
    if not root.get("host"):
        return (base,) if base else ()
    schemes = root["schemes"] if isinstance(root.get("schemes"), list) and root["schemes"] else ["https"]
    return tuple(f"{scheme}://{root['host']}{base}" for scheme in schemes)


def _example(written: Any) -> Any:
    """An entry of `x-examples` is the value itself, or an Example Object as in OpenAPI 3."""
    keys = written.keys() - {"description"} if isinstance(written, dict) else set()
    return written if keys == {"summary", "value"} or "externalValue" in keys else {"value": written}


def _schema(node: dict[str, Any]) -> Any:
    if isinstance(node.get("schema"), dict) and "type" not in node:
        return node["schema"]
    return {key: value for key, value in node.items() if key not in _NOT_SCHEMA}
