"""What an operation's successful reply looks like, which tells of its effect in any language."""

from typing import Any

from pytest_lingtest.model import vocabulary
from pytest_lingtest.model.index import RouteIndex, success_schema
from pytest_lingtest.model.names import is_id
from pytest_lingtest.request.slots import type_of
from pytest_lingtest.spec.model import Operation


def properties(operation: Operation, index: RouteIndex) -> dict[str, dict[str, Any]]:
    flat = index.schemas.flatten(success_schema(operation) or True)
    return {name: index.schemas.flatten(inner) for name, inner in flat.get("properties", {}).items()}


def is_a_list(operation: Operation, index: RouteIndex) -> bool:
    """Bare, or in an envelope, which has no id of its own."""
    if type_of(index.schemas.flatten(success_schema(operation) or True)) == "array":
        return True
    shown = properties(operation, index)
    return not any(map(is_id, shown)) and any(type_of(inner) == "array" for inner in shown.values())


def shows_nothing(operation: Operation, index: RouteIndex) -> bool:
    """Whether it only says that the request worked. No documented body counts in a spec that documents most."""
    answers = [response for status, response in operation.responses.items() if status[0] in "23"]
    if any(status.startswith("3") for status in operation.responses):
        return False
    if not any(response.media for response in answers):
        return "204" in operation.responses or index.documents_bodies
    shown = properties(operation, index)
    is_data = (name not in vocabulary.ACKNOWLEDGEMENT and not _is_hollow(inner) for name, inner in shown.items())
    return bool(shown.keys() & vocabulary.ACKNOWLEDGEMENT - vocabulary.STATE) and not any(is_data)


def _is_hollow(schema: dict[str, Any]) -> bool:
    """As the `data` of an envelope is, where there is nothing to show."""
    is_bare = not schema.get("properties") and not schema.keys() & {"additionalProperties", "oneOf", "anyOf"}
    return type_of(schema) == "boolean" or (type_of(schema) == "object" and is_bare)


def has_state(operation: Operation, index: RouteIndex) -> bool:
    """Whether the thing that a read shows has a status, a flag or a choice, which another request may change."""
    return any(
        name.lower() in vocabulary.STATE or "enum" in inner or type_of(inner) == "boolean"
        for name, inner in properties(operation, index).items()
    )
