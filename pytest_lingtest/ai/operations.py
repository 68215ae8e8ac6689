"""A spec's operations, as a prompt shows them and as the index finds them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_lingtest.ai.compact_schema import compact_schema
from pytest_lingtest.ai.retrieval import Chunk
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Media, Operation, Parameter, Schema

_MAX_SCHEMA_CHARS = 900
_MAX_DESCRIPTION_CHARS = 300
_MAX_RULES_CHARS = 2000
_FIELD_DEPTH = 3
_VERBS = {
    "GET": "read show see find",
    "POST": "create add new make",
    "PUT": "update change set",
    "PATCH": "update change edit",
    "DELETE": "delete remove",
}


def headline(operation: Operation) -> str:
    return f"{operation.key}: {prose(operation.summary)}" if operation.summary else operation.key


def describe_operation(operation: Operation, spec: Spec, *, every_response: bool = False) -> str:
    """An operation's parameters, body and responses, with their schemas inlined. Errors have theirs only on request."""
    lines = [headline(operation), prose(operation.description)]
    for location in ("query", "header"):
        fields = [_parameter(each, spec) for each in operation.parameters if each.location == location]
        lines.append(f"{location} {{{', '.join(fields)}}}" if fields else "")
    if operation.body and operation.body.media:
        lines.append(f"body {_body(operation.body.media, spec, 'readOnly', True)}")
    answers = [
        f"{status} {_body(response.media, spec, 'writeOnly', every_response)}"
        if (every_response or status[0] == "2") and response.media
        else status
        for status, response in operation.responses.items()
    ]
    lines.append(f"answers {', '.join(answers)}")
    return "\n  ".join(filter(None, lines))


def operation_chunk(operation: Operation, spec: Spec, file: str = "") -> Chunk:
    """Adds field names and common verbs, since requirements use those more often than paths."""
    body = spec.schemas.flatten(operation.body.media[0].schema) if operation.body and operation.body.media else {}
    names = [operation.operation_id or "", *operation.tags, _VERBS.get(operation.method, "")]
    names += [*(each.name for each in operation.parameters if each.location != "path"), *body.get("properties", ())]
    return Chunk("operation", file, None, headline(operation), f"{prose(operation.description)}\n{' '.join(names)}")


def prose(text: str, width: int = _MAX_DESCRIPTION_CHARS) -> str:
    """The start of a description, without the addresses of its links."""
    plain = " ".join(re.sub(r"\]\([^)\s]*\)", "]", text[: 4 * width]).split())
    return plain if len(plain) <= width else plain[:width].rsplit(" ", 1)[0]


def descriptions(operations: Sequence[Operation], spec: Spec) -> Iterator[str]:
    """What the spec says in words, and its defaults, which `describe_operation` has no room for."""
    if spec.description:
        yield f"The API: {prose(spec.description, _MAX_RULES_CHARS)}"
    for operation in operations:
        if (whole := prose(operation.description, _MAX_RULES_CHARS)) != prose(operation.description):
            yield f"{operation.key}: {whole}"
        for each in operation.parameters:
            yield from _noted(f"parameter {each.name}", each.description, spec.schemas.flatten(each.schema))
        for media in operation.body.media[:1] if operation.body else ():
            yield from _fields(media.schema, spec)
        for status, response in operation.responses.items():
            if len(response.description.split()) > 2 or not response.description.isascii():  # more than "Not found"
                yield f"{operation.key + ' ' if status[0] == '2' else 'status '}{status}: {prose(response.description)}"
            yield from (
                line for each in response.headers for line in _noted(f"header {each.name}", each.description, {})
            )
            yield from (line for media in response.media[:1] for line in _fields(media.schema, spec))


def _fields(schema: Schema, spec: Spec, depth: int = _FIELD_DEPTH) -> Iterator[str]:
    flat = spec.schemas.flatten(schema) if depth else {}
    if "items" in flat:
        yield from _fields(flat["items"], spec, depth - 1)
    for name, field in flat.get("properties", {}).items():
        yield from _noted(f"field {name}", "", spec.schemas.flatten(field))
        yield from _fields(field, spec, depth - 1)


def _noted(name: str, description: str, schema: Mapping[str, Any]) -> Iterator[str]:
    default = f"Default {json.dumps(schema['default'], ensure_ascii=False)}." if "default" in schema else ""
    if words := f"{prose(description or str(schema.get('description', '')))} {default}".strip():
        yield f"{name} - {words}"


def _parameter(parameter: Parameter, spec: Spec) -> str:
    return f'"{parameter.name}"{"" if parameter.required else "?"}: {_schema_text(parameter.schema, spec, "", True)}'


def _body(media: Sequence[Media], spec: Spec, hide: str, with_limits: bool) -> str:
    chosen = next((each for each in media if is_json(each.media_type)), None)
    return _schema_text(chosen.schema, spec, hide, with_limits) if chosen else media[0].media_type


def _schema_text(schema: Schema, spec: Spec, hide: str, with_limits: bool) -> str:
    """As deep as fits."""
    for depth in (3, 2, 1):
        text = compact_schema(schema, spec.schemas.flatten, depth, hide, rules=with_limits)
        if len(text) <= _MAX_SCHEMA_CHARS:
            return text
    return text[:_MAX_SCHEMA_CHARS].rpartition(', "')[0] + ", ...}"
