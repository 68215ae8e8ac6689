"""Snapshots that were recorded beside the cases, checked by the engine and by an export."""

import json
from itertools import count
from pathlib import Path

import pytest

from pytest_lingtest import run_cases
from pytest_lingtest.cases.snapshots import CaseSnapshot, Snapshots, digest_of_requests, format_snapshots
from pytest_lingtest.cases.suite import load_suite
from tests.support.cli import lingtest
from tests.support.server import Reply, serve

CREATE = {"method": "POST", "path": "/notes", "body": {"text": "n-${unique}"}, "expected_status": 201}
NOTE = {**CREATE, "capture": {"id": "$.id"}, "cleanup": {"method": "DELETE", "path": "/notes/${this.id}"}}
READ = {"method": "GET", "path": "/notes/${note.id}"}
WRONG = {"assertions": [{"jsonpath": "$.id", "equals": 0}], "xfail": "known"}
AS_IT_WAS = {
    "$.id": {"same_as": "note.reply.id"},
    "$.text": {"same_as": "note.body.text"},
    "$.state": {"equals": "new"},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def api():
    """`api.extra` is laid over each note that is read."""
    notes, ids = {}, count(1)

    def create(seen):
        note = {"id": next(ids), **seen.json, "state": "new"}
        return Reply(201, notes.setdefault(f"/notes/{note['id']}", note))

    routes = {"POST /notes": create, "GET /notes/*": lambda seen: notes[seen.path] | api.extra, "DELETE *": Reply(204)}
    with serve(routes) as api:
        api.extra = {}
        yield api


def write(cases, fields=AS_IT_WAS):
    """Cases whose id starts with "missing" get no snapshot, and those with "stale" one of other requests."""
    written = [{"id": name, **keys} for name, keys in cases.items()]
    Path("cases.json").write_text(json.dumps({"schema_version": 2, "resources": {"note": NOTE}, "cases": written}))
    suite = load_suite(Path("cases.json"))
    snapshots = {
        case.id: CaseSnapshot(
            requests="0" if case.id.startswith("stale") else digest_of_requests(case, suite.resources),
            steps=[{"fields": fields}],
        )
        for case in suite.cases
        if not case.id.startswith("missing")
    }
    Path("__snapshots__").mkdir()
    Path("__snapshots__/cases.json.snap").write_text(format_snapshots(Snapshots(cases=snapshots)))


@pytest.fixture
def verdicts(api, run_exported):
    def agreed(strict=False, **environment):
        results = run_cases("cases.json", api.url, snapshot_strict=strict).results
        plan = [(f"test_cases.py::test_{result.case_id}", None) for result in results]
        found = run_exported(Path("out").resolve(), plan, {"LINGTEST_BASE_URL": api.url, **environment})
        assert found == [result.status for result in results]
        return found

    return agreed


def test_a_snapshot_is_one_line_of_its_test(ruff):
    write({"read": READ})
    assert lingtest("export", "cases.json", "-o", "out").code == 0
    assert Path("out/test_cases.py").read_text().splitlines()[-4:] == [
        "def test_read(api, snapshot, note):",
        """    response = api.get(f"/notes/{segment(note['id'])}")""",
        "    assert response.is_success, response.text",
        "    assert not snapshot.differences(response)",
    ]
    assert '"$.state": {"equals": "new"}' in map(str.strip, Path("out/snapshots.json").read_text().splitlines())
    assert ruff("check", "out") + ruff("format", "--diff", "out") == ""

    Path("__snapshots__/cases.json.snap").unlink()
    lingtest("export", "cases.json", "-o", "out")
    assert list(Path("out").glob("*snapshot*")) == []


def test_a_changed_field_fails_even_a_known_failure(api, verdicts):
    write({"read": READ, "known": READ | WRONG})
    lingtest("export", "cases.json", "-o", "out")
    api.extra = {"state": "old"}
    assert verdicts() == ["failed", "failed"]


def test_news_and_gaps_fail_only_when_strict(api, verdicts):
    known = {"missing_known": READ | WRONG, "stale_known": READ | WRONG}
    write(
        {
            "read": READ,
            "missing": READ,
            "stale": READ,
            **known,
            "stale_refused": READ | WRONG | {"expected_status": 404},
        }
    )
    api.extra = {"colour": "red"}
    lingtest("export", "cases.json", "-o", "out", "--snapshot-strict")
    assert verdicts(strict=True) == ["failed", "failed", "failed", "xfailed", "failed", "xfailed"]
    assert verdicts(LINGTEST_SNAPSHOT_STRICT="0") == ["passed"] * 3 + ["xfailed"] * 3


def test_a_snapshot_that_holds_a_secret_is_not_exported(monkeypatch):
    monkeypatch.setenv("LINGTEST_HEADER", "Authorization: Bearer canary-1234")
    write({"read": READ}, {"$.owner": {"equals": "canary-1234"}})
    assert "its snapshot holds the value of a secret" in lingtest("export", "cases.json", "-o", "out").err
    assert not any("canary" in path.read_text("utf-8") for path in Path("out").iterdir())
