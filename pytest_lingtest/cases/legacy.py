"""LingTest 0.2's case file: a bare array, with null for "nothing" and no placeholders."""

from typing import Any

from pytest_lingtest.cases.placeholders import escape

_SENT = ("path", "query", "headers", "body")


def upgrade(cases: list[Any]) -> dict[str, Any]:
    """The version 1 file that sends the same requests."""
    return {"schema_version": 1, "cases": [_case(case) if isinstance(case, dict) else case for case in cases]}


def _case(case: dict[str, Any]) -> dict[str, Any]:
    upgraded = {key: escape(value) if key in _SENT else value for key, value in case.items() if value is not None}
    path = upgraded.get("path")
    if isinstance(path, str) and not path.startswith("/") and "://" not in path:
        upgraded["path"] = f"/{path}"
    return upgraded
