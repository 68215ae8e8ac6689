import pytest

from tests.support.project import Project, users_spec
from tests.support.server import serve


@pytest.fixture
def project(pytester, monkeypatch):
    project = Project(pytester, monkeypatch)
    project.write("openapi.json", users_spec())
    return project


@pytest.fixture
def server(project):
    with serve({"GET /openapi.json": users_spec(), "*": {"id": 1}}) as server:
        project.write("lingtest.toml", f'base_url = "{server.url}"')
        yield server


def test_a_spec_is_tested_with_no_files_and_reads_only(project, server):
    result = project.pytest("--lingtest-spec=openapi.json", "-v", "-rs")
    result.stdout.fnmatch_lines(["openapi.json::get_me PASSED*", "SKIPPED*--lingtest-allow-writes*"])
    assert {seen.method for seen in server.seen} == {"GET"}
    assert sorted(path.name for path in project.path.glob("*.json")) == ["openapi.json"]


def test_a_spec_at_a_url_is_checked_against_and_may_be_allowed_to_write(project, server):
    server.routes = {"GET /me": {"id": "one"}, **server.routes}
    result = project.pytest(f"--lingtest-spec={server.url}/openapi.json", "--lingtest-allow-writes")
    result.stdout.fnmatch_lines(["FAILED openapi.json::get_me - body at /id*"])
    assert "POST /users" in server.lines


@pytest.mark.skipif(pytest.version_tuple < (8, 1), reason="pytest 8.0 finds fixtures by node id, not by parent")
def test_a_spec_gets_the_fixtures_of_the_folder_that_is_tested(project, server):
    project.conftest("import pytest\n@pytest.fixture\ndef lingtest_auth(): return 'sesame'", "tests")
    assert project.pytest("tests", "--lingtest-spec=openapi.json").ret == 0
    assert server.seen[0].headers["authorization"] == "Bearer sesame"


def test_generate_writes_cases_and_runs_them_even_outside_testpaths(project, server):
    project.pytester.makepyfile(**{"tests/test_own": "def test_own(): pass"})
    result = project.pytest("--lingtest-generate=openapi.json", "-o", "testpaths=tests", "-v")
    result.stdout.fnmatch_lines(["lingtest: wrote 3 cases in lingtest-cases.json", "*cases.json::get_me PASSED*"])
    assert project.read("lingtest-cases.json")["spec"] == "openapi.json"


def test_generate_writes_a_folder_of_any_name(project, server):
    result = project.pytest("--lingtest-generate=openapi.json", "--lingtest-output=api", "-v")
    result.stdout.fnmatch_lines(["api/untagged.json::get_me PASSED*"])


@pytest.mark.parametrize("flag", ["--lingtest-spec", "--lingtest-generate"])
def test_a_missing_spec_is_one_message(project, flag):
    result = project.pytest(f"{flag}=gone.yaml")
    output = "\n".join(result.outlines + result.errlines)
    assert result.ret in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.USAGE_ERROR)
    assert "gone.yaml: no such file" in output
    assert "Traceback" not in output
