"""Beside other popular plugins, where they are installed."""

import pytest

from tests.support.project import USER_RESOURCE, Project, case
from tests.support.server import Reply, roundrobin, serve


def test_beside_randomly_cov_asyncio_and_rerunfailures(pytester, monkeypatch):
    for module in ("pytest_randomly", "pytest_cov", "pytest_asyncio", "pytest_rerunfailures"):
        pytest.importorskip(module)
    project = Project(pytester, monkeypatch)
    reads = [case(f"read_{number}", "/users/${user.id}") for number in range(8)]
    project.cases([*reads, case("flaky", "/flaky"), case("broken", "/broken")], resources={"user": USER_RESOURCE})
    project.pytester.makepyfile(test_own="async def test_own(): pass")
    project.conftest("import pytest\n@pytest.fixture(autouse=True, params=[1])\ndef prepare(): pass")
    plugins = [f"-p{name}" for name in ("randomly", "pytest_cov", "asyncio", "rerunfailures")]
    flags = ["-p", "no:cacheprovider", "--randomly-seed=1", "--cov=.", "--asyncio-mode=auto", "--reruns=1"]
    with serve({"* /users*": {"id": 7}, "GET /flaky": roundrobin(Reply(500), {})}) as server:
        ours = (f"--lingtest-base-url={server.url}", "--lingtest-report=report.json")
        result = pytester.runpytest_subprocess(*plugins, *flags, *ours)
    assert result.parseoutcomes() == {"passed": 10, "failed": 1, "rerun": 2}
    in_file_order = [*((each["id"], "passed") for each in reads), ("flaky", "passed"), ("broken", "failed")]
    assert list(project.verdicts().items()) == in_file_order
    assert server.lines.count("POST /users") == server.lines.count("DELETE /users/7")


def test_rerunfailures_tries_a_failed_login_again_for_any_case(pytester, monkeypatch):
    pytest.importorskip("pytest_rerunfailures")
    project = Project(pytester, monkeypatch)
    project.cases([case("first"), case("second")])
    project.conftest("""
        import pytest

        tokens = ["sesame-token", None]

        @pytest.fixture(scope="session")
        def lingtest_auth():
            return tokens.pop().strip()
    """)
    with serve({"*": {}}) as server:
        result = pytester.runpytest_subprocess(
            "-prerunfailures", "--reruns=1", "-k", "second", f"--lingtest-base-url={server.url}"
        )
    assert result.parseoutcomes() == {"passed": 1, "rerun": 1, "deselected": 1}
