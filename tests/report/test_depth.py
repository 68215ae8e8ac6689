"""What a run says that it verified of each operation."""

import json
from pathlib import Path

import pytest

from pytest_lingtest.artifacts.report import Call
from pytest_lingtest.report.coverage import measure_coverage
from pytest_lingtest.report.markdown import render_markdown
from pytest_lingtest.report.merge import merge_reports
from pytest_lingtest.report.summary import summarize
from tests.support.cli import lingtest
from tests.support.engine import play, step
from tests.support.project import Project
from tests.support.rest import TEXT, document, obj, op
from tests.support.results import passed, report_of
from tests.support.server import Reply, serve

LIST, READ, WRITE, DELETE, SEARCH = "GET /things", "GET /things/1", "PUT /things/1", "DELETE /things/1", "POST /search"
SPEC = document(
    {
        LIST: op(parameters=[{"name": "state", "in": "query", "schema": TEXT}]),
        READ: op(),
        WRITE: op(obj()),
        DELETE: op(status=204),
        SEARCH: op(obj(state=TEXT)),
    }
)
ASSERTS = {"assertions": [{"jsonpath": "$.id", "equals": 1}]}
GONE = step("GET /gone", expected_status=[404, 410])


@pytest.fixture(scope="module")
def server():
    with serve({"DELETE *": Reply(204), "GET /gone": Reply(404), "*": {"id": 1, "rows": []}}) as running:
        yield running


def snapshot(rule, path="$.id", **keys):
    return {"snapshot": {"fields": {path: rule}, **keys}}


def depth_of(report):
    return measure_coverage(report).depth.operations


@pytest.mark.parametrize(
    ("keys", "is_verified"),
    [
        ({}, False),
        (ASSERTS, True),
        ({"assertions": [{"jsonpath": "$.id", "equals": 2}]}, True),
        ({"assertions": [{"text": True, "contains": "id"}]}, True),
        ({"assertions": [{"jsonpath": "$.id", "type": "integer", "gt": 0}]}, True),
        ({"assertions": [{"jsonpath": "$.id", "type": "integer"}, {"schema": {"type": "object"}}]}, False),
        ({"assertions": [{"max_ms": 9000}, {"header": "Content-Type", "exists": True}]}, False),
        (snapshot({"equals": 1}), True),
        (snapshot({"same_as": "this[0].reply.id"}), True),
        (snapshot({"type": "number"}), False),
        (snapshot({"equals": 1}, given={"this[0].reply.id": 2}), False),
        (snapshot({"key": "id", "same_as": "this[0].reply.id", "optional": True}, "$.rows[ours]"), False),
        *((ASSERTS | {"kind": kind}, False) for kind in ("negative", "auth", "isolation")),
    ],
)
def test_the_fields_of_a_read_and_so_the_result_of_the_write_before_it(server, keys, is_verified):
    assert depth_of(play(server.url, step(READ, **keys), spec=SPEC)) == {READ: {"fields": is_verified}}
    read = step(READ, **{key: value for key, value in keys.items() if key != "kind"})
    found = depth_of(play(server.url, step(WRITE, then=[read], kind=keys.get("kind", "lifecycle")), spec=SPEC))
    assert found[WRITE] == {"result": is_verified, "fields": False}


@pytest.mark.parametrize(
    ("cases", "operation", "verified"),
    [
        ([step(DELETE, then=[GONE])], DELETE, {"result": True}),
        ([step(DELETE, then=[GONE | {"expected_status": ["2XX", 404]}])], DELETE, {"result": False}),
        ([step(DELETE, expected_status=200, then=[GONE])], DELETE, {"result": False}),
        ([step(READ, **ASSERTS, then=[step(DELETE)])], DELETE, {"result": False}),
        ([step(DELETE, then=[step(WRITE, **ASSERTS)])], DELETE, {"result": False}),
        ([step(WRITE, **ASSERTS), step(READ, **ASSERTS)], WRITE, {"result": False, "fields": True}),
        ([step(LIST, **ASSERTS)], LIST, {"fields": True, "filters": False}),
        ([step(LIST, kind="query")], LIST, {"fields": False, "filters": False}),
        ([step(LIST), step(LIST, kind="query", **ASSERTS)], LIST, {"fields": True, "filters": True}),
        ([step(WRITE, kind="query", then=[step(SEARCH, **ASSERTS)])], WRITE, {"result": True, "fields": False}),
        ([step(SEARCH), step(SEARCH, kind="query", **ASSERTS)], SEARCH, {"fields": True, "filters": True}),
    ],
)
def test_results_and_filters(server, cases, operation, verified):
    assert depth_of(play(server.url, *cases, spec=SPEC))[operation] == verified


def test_every_face_gives_the_totals_and_names_the_hollow(pytester, monkeypatch, server):
    project = Project(pytester, monkeypatch)
    project.write("openapi.json", SPEC)
    cases = [step(WRITE, then=[step(READ, **ASSERTS)]), step(LIST), step(DELETE)]
    project.cases([{"id": f"c{number}", **case} for number, case in enumerate(cases)], spec="../openapi.json")
    project.write("lingtest.toml", f'base_url = "{server.url}"')
    lines = (
        "Verified: result 1 of 2, fields 1 of 3, filters 0 of 1; 2 of 4 reached operations hollow\n"
        "  Only status and schema are checked: GET /things, DELETE /things/1\n  Add assertions, or run"
    )

    assert lines in lingtest("run", "cases", "-o", "r.json").out
    assert lines in project.pytest("-p", "xdist", "-n", "1").stdout.str()
    markdown = lingtest("report", "r.json", "--format", "markdown").out
    assert "| `GET /things` (hollow) |  | no | no |\n" in markdown
    assert "| `PUT /things/1` | yes | no |  |" in markdown
    coverage = json.loads(lingtest("report", "r.json", "--format", "json").out)["coverage"]
    assert (coverage["hollow"], coverage["verified"][READ]) == ([LIST, DELETE], {"fields": True})


def hollow_report(number):
    names = [f"GET /things/{each}" for each in range(number)]
    results = [passed(it, it, calls=[Call(operation=it, status=200, verified={"fields": False})]) for it in names]
    return report_of(*results, operations={name: ["200"] for name in names})


def test_a_large_api_stays_short():
    report = hollow_report(2000)

    assert len(summarize(report, with_totals=False).splitlines()) == 4
    assert len(render_markdown(report)) < 8000


@pytest.mark.parametrize("format", ["text", "markdown", "json"])
def test_a_report_without_the_data_says_nothing_of_depth(format):
    text = lingtest("report", Path(__file__).with_name("report-v1.json"), "--format", format).out.lower()

    assert "reached" in text
    assert not any(word in text for word in ("verified", "hollow"))


def test_an_operation_that_an_older_shard_also_reached_is_not_called_hollow():
    merged = merge_reports([hollow_report(2), report_of(passed("old", "GET /things/0"))])

    assert measure_coverage(merged).depth.hollow == ["GET /things/1"]
