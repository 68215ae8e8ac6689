"""A spec's operations, as a prompt shows them and as the index finds them."""

import re
from collections.abc import Sequence

from pytest_lingtest.ai.compact_schema import compact_schema
from pytest_lingtest.ai.retrieval import Chunk
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Media, Operation, Parameter, Schema

_MAX_SCHEMA_CHARS = 900
_MAX_DESCRIPTION_CHARS = 300
_VERBS = {
    "GET": "read show see find",
    "POST": "create add new make",
    "PUT": "update change set",
    "PATCH": "update change edit",
    "DELETE": "delete remove",
}


def headline(operation: Operation) -> str:
    return f"{operation.key}: {prose(operation.summary)}" if operation.summary else operation.key


def describe_operation(operation: Operation, spec: Spec) -> str:
    """An operation's parameters, body and responses, with their schemas inlined."""
    lines = [headline(operation), prose(operation.description)]
    for location in ("query", "header"):
        fields = [_parameter(each, spec) for each in operation.parameters if each.location == location]
        lines.append(f"{location} {{{', '.join(fields)}}}" if fields else "")
    if operation.body and operation.body.media:
        lines.append(f"body {_body(operation.body.media, spec, 'readOnly')}")
    answers = [
        f"{status} {_body(response.media, spec, 'writeOnly')}" if status[0] == "2" and response.media else status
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


def prose(text: str) -> str:
    """The start of a description, without the addresses of its links."""
    plain = " ".join(re.sub(r"\]\([^)\s]*\)", "]", text[: 4 * _MAX_DESCRIPTION_CHARS]).split())
    return plain if len(plain) <= _MAX_DESCRIPTION_CHARS else plain[:_MAX_DESCRIPTION_CHARS].rsplit(" ", 1)[0]


def _parameter(parameter: Parameter, spec: Spec) -> str:
    return f'"{parameter.name}"{"" if parameter.required else "?"}: {_schema_text(parameter.schema, spec, "")}'


def _body(media: Sequence[Media], spec: Spec, hide: str) -> str:
    chosen = next((each for each in media if is_json(each.media_type)), None)
    return _schema_text(chosen.schema, spec, hide) if chosen else media[0].media_type


def _schema_text(schema: Schema, spec: Spec, hide: str) -> str:
    """As deep as fits. A response's limits are not ours to test, so they are left out."""
    for depth in (3, 2, 1):
        text = compact_schema(schema, spec.schemas.flatten, depth, hide, rules=hide != "writeOnly")
        if len(text) <= _MAX_SCHEMA_CHARS:
            return text
    return text[:_MAX_SCHEMA_CHARS].rpartition(', "')[0] + ", ...}"
