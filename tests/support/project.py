"""A user's project in a temporary folder, with case files, settings and pytest runs."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

# pytester forgets the modules that a run imported; loading these once keeps runs quick, and classes the same.
_LAZY = ("plugin.specs", "plugin.controller", "spec.load", "report.html", "report.junit", "config.load")
for _name in (*(f"pytest_lingtest.{name}" for name in _LAZY), "jsonschema", "jsonschema_rs", "jsonpath_rfc9535"):
    import_module(_name)

USER = {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}}}
USER_RESOURCE = {
    "method": "POST",
    "path": "/users",
    "capture": {"id": "$.id"},
    "cleanup": {"method": "DELETE", "path": "/users/${this.id}"},
}


def case(id: str, path: str = "/ok", method: str = "GET", **keys: Any) -> dict[str, Any]:
    return {"id": id, "method": method, "path": path, "expected_status": 200, **keys}


def users_spec(**keys: Any) -> dict[str, Any]:
    """A spec with one read that needs nothing, one write, and one read of what the write makes."""
    answer = {"200": {"description": "A user", "content": {"application/json": {"schema": USER}}}}
    key = {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
    paths = {
        "/me": {"get": {"operationId": "get_me", "responses": answer}},
        "/users": {"post": {"operationId": "create_user", "responses": answer}},
        "/users/{id}": {"get": {"operationId": "get_user", "parameters": [key], "responses": answer}},
    }
    return {"openapi": "3.1.0", "info": {"title": "Users", "version": "1"}, "paths": paths, **keys}


class Project:
    def __init__(self, pytester: pytest.Pytester, monkeypatch: pytest.MonkeyPatch) -> None:
        self.pytester, self.path = pytester, pytester.path
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        for name in ("CI", "PYTEST_BASE_URL"):
            monkeypatch.delenv(name, raising=False)
        self.write("pytest.ini", "[pytest]\naddopts = --strict-markers -p lingtest\n")

    def write(self, name: str, content: Any) -> Path:
        """Text as it is, and anything else as JSON."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1), encoding="utf-8")
        return path

    def read(self, name: str) -> Any:
        return json.loads((self.path / name).read_text(encoding="utf-8"))

    def cases(self, cases: list[dict[str, Any]], name: str = "cases/api.json", **keys: Any) -> Path:
        return self.write(name, {"schema_version": 1, **keys, "cases": cases})

    def conftest(self, source: str, folder: str = ".") -> None:
        self.pytester.makepyfile(**{f"{folder}/conftest": source})

    def pytest(self, *arguments: object) -> pytest.RunResult:
        return self.pytester.runpytest_inprocess(*map(str, arguments))

    def verdicts(self, report: str = "report.json") -> dict[str, str]:
        return {result["case_id"]: result["status"] for result in self.read(report)["results"]}
