import pytest

from tests.support.project import Project, case
from tests.support.server import Reply, serve


@pytest.fixture
def project(pytester, monkeypatch):
    project = Project(pytester, monkeypatch)
    project.cases([case("a", tags=["users"]), case("b", "/bad", tags=["users"])], "cases/users.json")
    project.cases([case("c", "/orders", "POST", tags=["orders"], body={"count": 2})], "cases/orders.json")
    return project


@pytest.fixture
def server(project):
    with serve({"GET /bad": Reply(500), "*": {}}) as server:
        project.write("lingtest.toml", f'base_url = "{server.url}"\nreport = "report.json"')
        yield server


def test_filters_deselect_cases_and_no_other_test(project, server):
    project.pytester.makepyfile("def test_own(): pass")
    project.pytest("--lingtest-tag=users", "--lingtest-exclude-path=/bad").assert_outcomes(passed=2, deselected=2)
    assert server.lines == ["GET /ok"]


def test_a_filter_that_matches_nothing_says_so(project, server):
    result = project.pytest("--lingtest-tag=user")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stdout.fnmatch_lines(['*tag "user" matches no case. Did you mean "users"?'])


def test_shards_cover_each_case_once(project, server):
    seen = []
    for shard in ("1/2", "2/2"):
        project.pytest(f"--lingtest-shard={shard}")
        seen += project.verdicts()
    assert sorted(seen) == ["a", "b", "c"]


def test_a_shard_without_cases_still_writes_its_report(project, server):
    project.pytest("--lingtest-shard=9/9")
    assert project.verdicts() == {}


def test_what_failed_in_a_report_is_run_again(project, server):
    project.pytest("--lingtest-report=first.json")
    project.pytest("--lingtest-rerun-failed=first.json")
    assert project.verdicts() == {"b": "failed"}


def test_a_dry_run_prints_requests_and_sends_none(project, server):
    result = project.pytest("--lingtest-dry-run")
    assert (result.ret, server.lines) == (0, [])
    result.stdout.fnmatch_lines([f"  POST {server.url}/orders", '*"count": 2*', "*Nothing was sent."])
    assert not (project.path / "report.json").exists()
