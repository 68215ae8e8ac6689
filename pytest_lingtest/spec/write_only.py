"""The fields that a client may send, and that no reply may show."""

from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation


def write_only_names(operation: Operation, spec: Spec) -> set[str]:
    """In the operation's own schemas, at any depth."""
    offered = [media for response in operation.responses.values() for media in response.media]
    waiting = [media.schema for media in (*offered, *(operation.body.media if operation.body else ()))]
    seen: dict[int, object] = {}
    names: set[str] = set()
    while waiting:
        if id(schema := waiting.pop()) not in seen:
            seen[id(schema)], flat = schema, spec.schemas.flatten(schema)
            properties = flat.get("properties", {})
            names.update(name for name, it in properties.items() if spec.schemas.flatten(it).get("writeOnly"))
            waiting += [*properties.values(), flat.get("items", True), *flat.get("oneOf", ()), *flat.get("anyOf", ())]
    return names
