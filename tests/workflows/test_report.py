"""What a report may replace, in every face."""

import json

import pytest

from pytest_lingtest import run_cases
from pytest_lingtest.errors import SafetyError
from tests.support.cli import lingtest
from tests.support.project import USER, USER_RESOURCE, Project, case, users_spec
from tests.support.server import Reply, serve

CASES = json.dumps({"schema_version": 2, "cases": [case("b", body={"artifact": "report", "results": []})]})
SOURCES = {
    "other.json": CASES,
    "old.json": json.dumps([case("b")]),
    "broken.json": CASES[:40],
    "merged.json": f"<<<<<<< ours\n{CASES}\n=======\n>>>>>>> theirs\n",
    "shared.json": json.dumps({"schema_version": 2, "resources": {"user": USER_RESOURCE}}),
    "other.json.lock": "case b 0123456789ab\n",
    "spec.json": json.dumps(users_spec(), sort_keys=True),
    "spec": "swagger: '2.0'\n",
    "user.json": json.dumps(USER),
    "user.yaml": "type: object\n",
}


@pytest.fixture
def project(pytester, monkeypatch):
    project = Project(pytester, monkeypatch)
    project.cases([case("a")])
    return project


@pytest.fixture
def server(project):
    with serve({"*": {}}) as server:
        project.write("lingtest.toml", f'base_url = "{server.url}"')
        yield server


@pytest.mark.parametrize("flag", ["-o", "--junit", "--html"])
@pytest.mark.parametrize("name", SOURCES)
def test_no_report_replaces_a_source_that_the_run_does_not_read(project, server, name, flag):
    path = project.write(name, SOURCES[name])
    done = lingtest("run", "cases", flag, name)
    assert (done.code, path.read_text(), server.seen) == (2, SOURCES[name], [])
    assert "no report replaces it" in done.err


def test_the_other_faces_refuse_too(project, server):
    path = project.write("other.json", CASES)
    lingtest("run", "cases")
    assert lingtest("report", "lingtest-report.json", "--html", path).code == 2
    assert project.pytester.runpytest("cases", f"--lingtest-report={path}").ret == pytest.ExitCode.USAGE_ERROR
    with pytest.raises(SafetyError, match="this is a case file"):
        run_cases("cases", junit=path)
    assert path.read_text() == CASES


def test_a_report_that_quotes_a_spec_and_a_case_is_replaced(project, server):
    server.routes = {"*": Reply(500, f"openapi: 3.1.0\n{CASES}")}
    project.write("r.json", {"summary": {"total": 1}, "results": [case("of LingTest 0.2")]})
    codes = [lingtest("run", "cases", "-o", "r.json", "--junit", "r.xml", "--html", "r.html").code for _ in range(2)]
    assert codes == [1, 1]
