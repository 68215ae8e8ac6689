"""Compiles validators. A part that cannot be checked accepts everything, and says so when a value meets it."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

from pytest_lingtest.spec.formats import RESPONSE_CHECKS
from pytest_lingtest.spec.keywords import UNCHECKED, references_in
from pytest_lingtest.spec.model import Direction, Schema
from pytest_lingtest.spec.patterns import regex_options

OnUnchecked = Callable[[str], object]
"""Is told each reason why something could not be checked."""

# Validators are shared among threads, and their keywords take no argument but the value.
_listener: ContextVar[OnUnchecked | None] = ContextVar("listener", default=None)


class ReportingUnchecked:
    """Around a validation. It is entered for each response, and a generator would cost more."""

    def __init__(self, on_unchecked: OnUnchecked | None) -> None:
        self._on_unchecked = on_unchecked

    def __enter__(self) -> None:
        self._token = _listener.set(self._on_unchecked)

    def __exit__(self, *_: object) -> None:
        _listener.reset(self._token)


class _UncheckedKeyword:
    def __init__(self, parent_schema: Any, value: list[str], schema_path: Any) -> None:
        self._reasons = value

    def validate(self, instance: Any) -> None:
        if listener := _listener.get():
            for reason in self._reasons:
                listener(reason)


def compile_schema(
    schema: Schema, direction: Direction, keywords: Mapping[str, Any] | None = None, *, strict: bool = False
) -> Any:
    """Raises ValueError or RecursionError if the schema cannot be compiled."""
    import jsonschema_rs

    return jsonschema_rs.Draft202012Validator(
        schema,
        validate_formats=True,
        formats=RESPONSE_CHECKS if direction == "response" and not strict else None,
        pattern_options=regex_options(direction),
        keywords={UNCHECKED: _UncheckedKeyword, **(keywords or {})},
        offline=True,
    )


def sound_parts(schema: Schema, direction: Direction, reason: str) -> Schema:
    """A copy in which each property that does not compile, or else the whole, is replaced by a mark with the reason."""
    mark: Schema = {UNCHECKED: [reason]}
    if isinstance(schema, dict) and "properties" in schema:
        members = schema["properties"].items()
        sound = {name: it if _compiles({"properties": {name: it}}, direction) else mark for name, it in members}
        schema = schema | {"properties": sound}
    return schema if _compiles(schema, direction) else mark


def _compiles(schema: Schema, direction: Direction) -> bool:
    try:
        compile_schema({"allOf": [schema], "$defs": dict.fromkeys(references_in(schema), True)}, direction)
    except (ValueError, RecursionError):
        return False
    return True
