"""An export uses the project's own fixtures, and keeps the marks."""

import json

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.workflows.export import export
from tests.support.engine import step
from tests.support.server import Reply, serve

CONFTEST = """
import itertools
import types
import uuid

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "database")


@pytest.fixture
def project(request):
    return request.node.get_closest_marker("database").kwargs["name"]


@pytest.fixture
def customer(project):
    return types.SimpleNamespace(pk=uuid.UUID(int=1), name=project)


@pytest.fixture
def text():
    keys = itertools.count(1)
    return lambda: {"id": next(keys)}
"""
RESOURCES = {
    "customer": {"fixture": "customer"},
    "project": step("POST /projects", capture={"id": "$.id"}),
    "title": {"fixture": "project"},
    "texts": {"fixture": "text", "count": 2},
    "clash": {"fixture": "api"},
}


def read(name, **keys):
    marks = [{"name": "database", "kwargs": {"name": name}}]
    return step("GET /customers/${customer.pk}", id=name, marks=marks, **keys)


def test_fixtures_become_parameters_and_marks_decorators(tmp_path, run_exported, ruff):
    snapshot = {"fields": {"$.name": {"same_as": "customer.reply.name"}}}
    cases = [
        read("ann", snapshot=snapshot, assertions=[{"jsonpath": "$.name", "equals": "${customer.name}"}]),
        read("bob", snapshot=snapshot),
        read("cy", query={"in": "${project.id}", "title": "${title.value}", "ids": "${texts.*.id}"}),
        step("GET /", id="clash", needs=["clash"]),
    ]
    (tmp_path / "cases.json").write_text(json.dumps({"schema_version": 2, "resources": RESOURCES, "cases": cases}))
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "pytest.ini").touch()
    done = export([tmp_path / "cases.json"], tmp_path / "out", Settings())
    source = (tmp_path / "out/test_cases.py").read_text()
    assert '@pytest.mark.database(name="bob")\ndef test_bob(api, snapshot, customer, customer_values):' in source
    assert 'has a fixture "api" of its own' in done.warnings[0]
    assert not ruff("check", str(tmp_path / "out")) + ruff("format", "--check", str(tmp_path / "out"))
    with serve({"POST *": Reply(201, {"id": 5}), "*": {"name": "ann"}}) as server:
        plan = [[test, None] for test in done.tests.values()]
        verdicts = run_exported(tmp_path / "out", plan, {"LINGTEST_BASE_URL": server.url})
    assert verdicts == ["passed", "failed", "passed", "error"]
    assert server.seen[-1].target.endswith("-000000000001?in=5&title=cy&ids=1&ids=2")
