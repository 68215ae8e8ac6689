import io
from xml.etree import ElementTree

import pytest

from pytest_lingtest.cli.main import main
from tests.support.cli import lingtest
from tests.support.project import Project, case
from tests.support.server import Reply, serve

DEFAULT = "lingtest-report.json"


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


@pytest.fixture
def server(project):
    with serve({"* /ok": {}, "* /bad": Reply(500)}) as server:
        project.write("lingtest.toml", f'base_url = "{server.url}"')
        yield server


def test_a_green_run_exits_0_and_writes_the_report(project, server):
    project.cases([case("a")])
    done = lingtest("run", "cases", "-H", "X-Team: red", "--junit", "junit.xml")
    assert (done.code, done.err) == (0, "")
    assert done.out.splitlines()[-1].startswith("1 passed in")
    assert (project.verdicts(DEFAULT), server.seen[0].headers["x-team"]) == ({"a": "passed"}, "red")
    assert [test.get("name") for test in ElementTree.parse("junit.xml").iter("testcase")] == ["a"]


@pytest.mark.parametrize("flag", ["-o", "--output", "--report"])
def test_the_report_may_be_named(project, server, flag):
    project.cases([case("a")])
    lingtest("run", "cases", flag, "out/report.json")
    assert project.verdicts("out/report.json") == {"a": "passed"}


def test_one_failure_is_shown_for_each_cause_unless_all_are_asked_for(project, server):
    project.cases([case("a", "/bad", operation="GET /bad"), case("b", "/bad", operation="GET /bad"), case("c")])
    brief, verbose = lingtest("run", "cases"), lingtest("run", "cases", "-v")
    assert (brief.code, brief.out.count("curl"), verbose.out.count("curl")) == (1, 1, 2)
    assert "PASSED  cases/api.json::c" in verbose.out


def test_a_run_that_tested_nothing_exits_2(project, server):
    project.cases([case("a", skip="later")])
    done = lingtest("run", "cases")
    assert (done.code, "nothing was tested" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.json"], "gone.json: no such file"),
        (["cases", "--timeout", "soon"], "--timeout: expected a number"),
        (["cases", "--base-url", "/v1"], "not an http or https URL"),
        (["cases", "--tag", "nope"], "matches no case"),
        (["cases", "--env", "qa"], 'no environment "qa"'),
        (["cases", "-o", "cases/api.json"], "the output is also an input"),
        (["cases", "--junit", "lingtest.toml"], "the output is also an input"),
        (["cases", "--html", "cases"], "is a folder"),
    ],
)
def test_bad_input_is_one_message_and_changes_nothing(project, server, arguments, message):
    project.cases([case("a")])
    project.write(DEFAULT, "the last one")
    before = {path: path.read_bytes() for path in project.path.rglob("*.*")}
    done = lingtest("run", *arguments)
    assert (done.code, done.out, len(done.err.splitlines()), server.lines) == (2, "", 1, [])
    assert message in done.err
    assert {path: path.read_bytes() for path in project.path.rglob("*.*")} == before


def test_settings_are_found_beside_the_cases(project, server):
    project.cases([case("a", "/${var.place}")], "shop/cases/api.json")
    project.write("shop/lingtest.toml", f'base_url = "{server.url}"\nvariables.place = "ok"')
    assert lingtest("run", "shop/cases").code == 0


def test_a_dry_run_prints_requests_and_leaves_no_trace(project, server):
    project.cases([case("a", method="POST", body={"count": 2})])
    done = lingtest("run", "cases", "--dry-run", "-H", "Authorization: Bearer sesame-token")
    assert (done.code, server.lines, (project.path / DEFAULT).exists()) == (0, [], False)
    assert f"POST {server.url}/ok" in done.out
    assert "sesame-token" not in done.out


def test_a_rerun_keeps_the_report_that_it_reads(project, server):
    project.cases([case("a"), case("b", "/bad")])
    lingtest("run", "cases")
    lingtest("run", "cases", "--rerun-failed", DEFAULT)
    assert (list(project.verdicts(DEFAULT)), list(project.verdicts("lingtest-rerun.json"))) == (["a", "b"], ["b"])


def test_a_terminal_gets_a_progress_bar(project, server, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    project.cases([case("a"), case("b", "/bad")])
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    assert main(["run", "cases"]) == 1
    assert "2/2" in terminal.getvalue()


def test_a_console_that_lacks_a_character_does_not_lose_the_run(project, server, monkeypatch):
    project.cases([case("列出", "/bad")])
    monkeypatch.setattr("sys.stdout", console := io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    assert main(["run", "cases"]) == 1
    assert b"\\u5217" in console.buffer.getvalue()
