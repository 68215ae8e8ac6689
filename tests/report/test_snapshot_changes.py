"""What a run says when replies differ from their snapshots: causes, failures and notices."""

import json
from xml.etree import ElementTree

import pytest

from pytest_lingtest.artifacts.notices import new_field_notice
from pytest_lingtest.artifacts.report import Failure
from pytest_lingtest.report.causes import group_by_cause
from pytest_lingtest.report.failure import describe
from pytest_lingtest.report.html import render_html
from pytest_lingtest.report.markdown import render_markdown
from pytest_lingtest.report.summary import summarize, summary_json
from tests.support.cli import lingtest
from tests.support.engine import play, play_one, step
from tests.support.project import Project, case
from tests.support.results import failed, passed, report_of
from tests.support.server import Reply, serve


@pytest.fixture(scope="module")
def server():
    with serve({}) as running:
        yield running


def recorded(path, fields, **keys):
    return step(f"GET {path}", operation=f"GET {path}", snapshot={"fields": fields}, **keys)


def titles(results):
    return [(cause.title, len(cause.results)) for cause in group_by_cause(results)]


def test_one_renamed_field_is_one_cause_at_any_depth_and_with_any_value(server):
    task = {"id": 1, "label": "a"}
    server.routes = {"GET /one*": task, "GET /all": {"items": [task, task]}}
    cases = [recorded(f"/one{n}", {"$.id": {}, "$.title": {"equals": f"title {n}"}}) for n in range(5)]
    cases.append(recorded("/all", {"$.items[*].id": {}, "$.items[*].title": {"type": "string"}}))
    title = "Response field title is in the snapshot, and is missing"

    assert titles(play(server.url, *cases).results) == [(title, 6)]
    (cause,) = group_by_cause(play(server.url, *cases, snapshot_strict=True).results)
    assert (cause.title, cause.also) == (title, ("Response field label is new, and snapshot_strict is set",))


def test_other_fields_statuses_and_lists_are_causes_of_their_own(server):
    server.routes = {"GET /bad*": Reply(400), "GET /list*": [], "*": {"total": 1, "state": "new"}}
    cases = [recorded(f"/{n}", {"$.total": {"equals": n}, "$.state": {}}) for n in (2, 3, 4)]
    cases += [step(f"GET /bad{n}", expected_status="4XX", snapshot={"status": 422}) for n in (1, 2)]
    cases += [recorded("/5", {"$.total": {}, "$.state": {"equals": "open"}})]
    cases += [recorded(f"/list{n}", {"$": {"count": 1}}) for n in (1, 2)]

    assert titles(play(server.url, *cases).results) == [
        ("Response field total differs from the snapshot: recorded 2, got 1", 3),
        ("The status differs from the snapshot: recorded 422, got 400", 2),
        ('Response field state differs from the snapshot: recorded "open", got "new"', 1),
        ("The reply of GET /list1 differs from the snapshot: recorded a list of 1, got a list of 0", 1),
        ("The reply of GET /list2 differs from the snapshot: recorded a list of 1, got a list of 0", 1),
    ]


def test_stale_snapshots_are_one_cause_that_hides_no_fault():
    stale = Failure(check="snapshot", message="it is stale", fault="stale")
    results = [failed(stale, operation=f"GET /{number}") for number in range(3)]
    results.append(failed(Failure(check="assertion[0]", message="wrong"), stale))

    assert titles(results) == [("Snapshot: it is stale", 3), ("assertion[0]: wrong", 1)]


def test_a_failure_names_the_field_and_both_values_and_marks_the_body(server):
    server.routes = {"*": {"state": "new", "password_hash": "c2VjcmV0cw"}}

    text = describe(play_one(server.url, recorded("/a", {"$.state": {"equals": "open"}, "$.title": {}})))

    assert text.startswith('snapshot at /state: recorded "open", got "new" (and 2 more)\n')
    assert '  x snapshot at /state\n      recorded: "open"\n      actual:   "new"\n' in text
    assert "  x snapshot at /password_hash: is new, and its name suggests a secret\n" in text
    assert '< {  <-- title is missing\n<   "state": "new",  <-- recorded "open"\n' in text
    assert "`lingtest snapshot --update`" in text
    assert "c2VjcmV0cw" not in text


def test_many_new_fields_share_a_line_but_in_html_and_json():
    results = [passed(f"c{n}", notices=[new_field_notice("all"), new_field_notice(f"f{n}")]) for n in range(40)]
    report = report_of(*results, passed("other", notices=["something else"]))
    line = "replies have 41 new fields: all, f0, f1 and 38 more; `lingtest snapshot` adds them"
    line += " (40 cases: c0, c1 and 38 more)"

    assert summarize(report, with_totals=False) == f"Notices:\n  - {line}\n  - something else (1 case: other)"
    assert line in render_markdown(report)
    assert render_html(report).count("<li>a reply has the new field") == 41
    assert len(summary_json(report)["notices"]) == 42


def test_each_notice_is_said_once_by_every_face(pytester, monkeypatch, server):
    server.routes = {"*": {"id": 1, "rank": 2}}
    project = Project(pytester, monkeypatch)
    project.cases([case(name, snapshot={"fields": {"$.id": {}}}) for name in "ab"], schema_version=2)
    project.write("lingtest.toml", f'base_url = "{server.url}"')
    notice = new_field_notice("rank")
    line = f"{notice} (2 cases: a, b)"

    done = lingtest("run", "cases", "--junit", "r.xml", "--html", "r.html")
    assert (done.code, done.text.count(notice), line in done.out) == (0, 1, True)
    assert f"<li>{line}</li>" in (project.path / "r.html").read_text()
    assert [it.get("value") for it in ElementTree.parse("r.xml").findall(".//*[@name='notices']")] == [notice] * 2
    for shard in (1, 2):
        lingtest("run", "cases", "--shard", f"{shard}/2", "-o", f"{shard}.json")
    assert line in lingtest("report", "1.json", "2.json", "--format", "markdown").out
    summary = json.loads(lingtest("report", "1.json", "2.json", "--format", "json").out)
    assert summary["notices"] == [{"cause": notice, "cases": ["cases/api.json::a", "cases/api.json::b"]}]
    for flags in ([], ["-p", "xdist", "-n", "1"]):
        result = project.pytest(*flags)
        assert (result.ret, result.stdout.str().count(line)) == (0, 1)
