"""What the HTML report says of a session that is red, or ends early, for a reason other than its cases."""

import html
import re

import pytest

from pytest_lingtest.report.html import render_html
from tests.support.cli import lingtest
from tests.support.project import Project, case, users_spec
from tests.support.results import passed, report_of
from tests.support.server import serve

EARLIER = render_html(report_of(passed("of_an_earlier_run")))
UNFINISHED = "Stopped early: the run has not finished"
FAILING = {"test_own.py": "def test_own(): assert False"}
BROKEN = {"test_own.py": "import absent"}
OTHER_GATE = "def pytest_sessionfinish(session): session.exitstatus = 1"


@pytest.fixture
def server():
    with serve({"GET /me": {"id": 1}}) as server:
        yield server


@pytest.fixture
def project(pytester, monkeypatch, server):
    """With one case, which passes, and the page of an earlier run."""
    project = Project(pytester, monkeypatch)
    project.write("lingtest.toml", f'base_url = "{server.url}"')
    project.write("openapi.json", users_spec())
    project.cases([case("fine", "/me")], spec="../openapi.json")
    project.write("report.html", EARLIER)
    return project


def page_of(project):
    return (project.path / "report.html").read_text(encoding="utf-8")


def alerts(page):
    assert "of_an_earlier_run" not in page
    found = re.findall(r'role="alert">(.*?)\n  </div>', page, re.DOTALL)
    return " ".join(html.unescape(re.sub("<.*?>", "", " ".join(found))).split())


@pytest.mark.parametrize(
    ("files", "arguments", "said"),
    [
        (FAILING, [], "The session fails: Other failures in the session: test_own.py::test_own"),
        (FAILING, ["-p", "xdist", "-n1"], "Other failures in the session: test_own.py::test_own"),
        (FAILING, ["-x", "test_own.py", "cases"], "Stopped early: stopping after 1 failures"),
        (BROKEN, [], "Stopped early: 1 error during collection The session fails: Could not be collected: test_own.py"),
        (BROKEN, ["--continue-on-collection-errors"], "Could not be collected: test_own.py"),
        ({"cases/api.json": '{"schema_version": 1, "cases": [{}]}'}, [], "Could not be collected: cases/api.json"),
        ({"conftest.py": "import absent"}, [], UNFINISHED),
        ({"conftest.py": OTHER_GATE}, [], "pytest exits with 1, and not because of a case"),
        ({"test_own.py": "import pytest\ndef test_own(): pytest.exit('x')"}, [], "pytest.exit() was called"),
        ({}, ["--lingtest-min-coverage=100"], "The run fails: "),
        ({}, ["-k", "nothing"], "No test was selected."),
        ({}, ["absent"], "pytest exits with 4"),
    ],
)
def test_the_page_says_why_the_session_is_red(project, files, arguments, said):
    for name, text in files.items():
        project.write(name, text)

    assert project.pytest("--lingtest-html=report.html", *arguments).ret != 0

    assert said in alerts(page_of(project))


def test_a_green_session_has_no_alert(project):
    assert project.pytest("--lingtest-html=report.html").ret == 0
    assert alerts(page_of(project)) == ""


@pytest.mark.parametrize("flag", ["--collect-only", "--lingtest-dry-run"])
def test_a_session_that_tests_nothing_on_purpose_leaves_the_page(project, flag):
    assert project.pytest("--lingtest-html=report.html", flag).ret == 0
    assert page_of(project) == EARLIER


def test_a_run_that_is_killed_would_leave_a_page_that_says_so(project, server):
    during = []
    server.routes["GET /me"] = lambda _: during.append(page_of(project)) or {"id": 1}

    project.pytest("--lingtest-html=report.html")
    lingtest("run", "cases", "--html", "report.html")

    assert [UNFINISHED in alerts(page) for page in during] == [True, True]
    assert alerts(page_of(project)) == ""


def test_a_file_that_is_not_our_page_is_not_replaced_before_the_run(project):
    project.write("report.html", "<!doctype html><title>Mine</title>")
    project.conftest("import absent")
    project.pytest("--lingtest-html=report.html")
    assert "Mine" in page_of(project)


@pytest.mark.parametrize("format", ["text", "markdown", "json"])
def test_the_saved_report_keeps_the_other_failures_without_their_parameters(project, format):
    project.write("test_own.py", "import pytest\n@pytest.mark.parametrize('key', ['sesame'])\ndef test_own(key): 1 / 0")
    project.pytest("--lingtest-report=report.json")

    printed = lingtest("report", "report.json", "--format", format, "--no-annotations").out

    assert "test_own.py::test_own" in printed
    assert "sesame" not in printed


def test_a_session_without_cases_does_not_replace_the_report_that_it_was_to_rerun(project):
    project.pytest("--lingtest-report=report.json")
    project.write("test_own.py", "def test_own(): pass")

    project.pytest("test_own.py", "--lingtest-rerun-failed=report.json", "--lingtest-report=report.json")

    assert project.verdicts() == {"fine": "passed"}
