import pytest

from tests.support.project import Project, case, users_spec
from tests.support.server import serve


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


def test_cases_are_generated_once_and_gates_are_applied_on_the_controller(project):
    project.write("openapi.json", users_spec())
    with serve({"*": {"id": 1}}) as server:
        flags = ("--lingtest-generate=openapi.json", "--lingtest-operation=get_me", "--lingtest-min-coverage=100")
        result = project.pytest("-p", "xdist", "-n2", f"--lingtest-base-url={server.url}", *flags)
    result.assert_outcomes(passed=1)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert result.stdout.str().count("Coverage is below the required 100%") == 1
    assert result.stdout.str().count("wrote 3 cases") == 1


def test_a_filter_that_matches_nothing_is_a_message_and_no_crash(project):
    project.cases([case("a", tags=["users"])])
    result = project.pytest("-p", "xdist", "-n1", "--lingtest-tag=orders")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stdout.fnmatch_lines(['*"orders" matches no case*'])


def test_a_worker_that_dies_leaves_a_report_that_says_so(project):
    project.cases([case("before"), case("fatal")])
    project.conftest("import os\ndef pytest_runtest_call(item):\n    if item.name == 'fatal': os._exit(1)")
    with serve({"*": {}}) as server:
        flags = (f"--lingtest-base-url={server.url}", "--lingtest-report=report.json")
        project.pytest("-p", "xdist", "-n1", "--max-worker-restart=0", *flags)
    assert project.verdicts() == {"before": "passed"}
    assert "gw0" in project.read("report.json")["stopped"]
