"""The part of a spec that exported tests check responses against."""

from collections.abc import Iterator
from typing import Any

from pytest_lingtest.artifacts.steps import Step
from pytest_lingtest.generate.export.checks import is_python_pattern
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.media import describes_json
from pytest_lingtest.spec.model import Response, Schema


class Contract:
    """Grows by each operation that a step calls. The tests of several specs share one, told apart by a prefix."""

    def __init__(self) -> None:
        self._operations: dict[str, Any] = {}
        self._definitions: dict[str, Any] = {}
        self._specs: list[Spec] = []

    def __bool__(self) -> bool:
        return bool(self._specs)

    def add(self, step: Step, spec: Spec) -> str:
        """The name under which the step's operation is found; the spec may well lack it."""
        if spec not in self._specs:
            self._specs.append(spec)
        prefix = f"{self._specs.index(spec) + 1}." if spec is not self._specs[0] else ""
        operation = spec.called(step.method, step.path, step.operation)
        if operation is None:
            return f"{step.method} {step.path}"
        if prefix + operation.key not in self._operations:
            described = {status: self._response(one, spec, prefix) for status, one in operation.responses.items()}
            self._operations[prefix + operation.key] = described
        return prefix + operation.key

    def to_json(self) -> dict[str, Any]:
        return {"operations": self._operations, "$defs": dict(sorted(self._definitions.items()))}

    def unusable_patterns(self) -> list[str]:
        return sorted({pattern for pattern in _patterns(self.to_json()) if not is_python_pattern(pattern)})

    def _response(self, response: Response, spec: Spec, prefix: str) -> dict[str, Any]:
        headers = {
            header.name: {"required": header.required, "schema": self._schema(header.schema, spec, prefix)}
            for header in response.headers
            if header.name.lower() != "content-type"
        }
        content = {
            media.media_type: self._schema(media.schema, spec, prefix) if describes_json(media, spec.schemas) else None
            for media in response.media
        }
        return {key: value for key, value in {"headers": headers, "content": content}.items() if value}

    def _schema(self, schema: Schema, spec: Spec, prefix: str) -> dict[str, Any]:
        whole: dict[str, Any] = _prefixed(spec.schemas.standalone(schema, "response"), prefix)
        self._definitions |= {prefix + name: definition for name, definition in whole.pop("$defs", {}).items()}
        return whole


def _prefixed(value: Any, prefix: str) -> Any:
    if isinstance(value, dict):
        return {
            key: item.replace("#/$defs/", f"#/$defs/{prefix}")
            if key == "$ref" and isinstance(item, str)
            else _prefixed(item, prefix)
            for key, item in value.items()
        }
    return [_prefixed(item, prefix) for item in value] if isinstance(value, list) else value


def _patterns(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("pattern"), str):
        yield value["pattern"]
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _patterns(item)
