"""Small specs for the diff's tests, and its verdicts on them."""

from datetime import date
from typing import Any

from pytest_lingtest.config.limits import Limits
from pytest_lingtest.spec.diff.compare import compare_specs
from pytest_lingtest.spec.diff.rules import Change
from pytest_lingtest.spec.load import parse_spec


def document(paths: dict[str, Any], schemas: dict[str, Any] | None = None, **top: Any) -> dict[str, Any]:
    components = {"schemas": schemas or {}} | top.pop("components", {})
    return {"openapi": "3.1.0", "info": {"title": "T", "version": "1"}, "paths": paths, "components": components} | top


def content(schema: Any, media_type: str = "application/json") -> dict[str, Any]:
    return {"description": "", "content": {media_type: {"schema": schema}}}


def posting(schemas: dict[str, Any] | None = None, **operation: Any) -> dict[str, Any]:
    """A spec with the one operation POST /notes."""
    return document({"/notes": {"post": {"responses": {"200": {"description": ""}}} | operation}}, schemas)


def echoing(schema: Any, schemas: dict[str, Any] | None = None) -> dict[str, Any]:
    """A spec whose one operation both takes and gives this schema."""
    return posting(schemas, requestBody=content(schema), responses={"200": content(schema)})


def thing(*required: str, **properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(required)}


def changes(old: dict[str, Any], new: dict[str, Any], today: date | None = None) -> list[Change]:
    before, after = (parse_spec(spec, "openapi.json", Limits()) for spec in (old, new))
    return [located.change for located in compare_specs(before, after, today=today)]


def verdicts(old: dict[str, Any], new: dict[str, Any]) -> set[tuple[str, str]]:
    return {(change.rule, change.level) for change in changes(old, new)}
