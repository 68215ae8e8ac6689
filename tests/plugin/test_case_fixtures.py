"""A case's own fixtures and marks."""

import asyncio  # noqa: F401  (pytester unloads whatever a run imports, and these must stay)

import anyio.pytest_plugin  # noqa: F401
import pytest

import pytest_lingtest.run.loops  # noqa: F401
from tests.support.project import Project, case
from tests.support.server import serve

CUSTOMER = {"customer": {"fixture": "customer"}}
READ = case("read", "/customers/${customer.pk}")


@pytest.fixture
def server():
    with serve({"*": {}}) as server:
        yield server


@pytest.fixture
def project(pytester, monkeypatch, server):
    project = Project(pytester, monkeypatch)
    project.write("lingtest.toml", f'base_url = "{server.url}"')
    return project


def write(project, *cases, resources=CUSTOMER):
    """Gives the line of the last case."""
    path = project.cases(list(cases), schema_version=2, resources=resources)
    return path.read_text().splitlines().index(f'   "id": "{cases[-1]["id"]}",')


def test_a_parametrised_fixture_multiplies_only_the_cases_that_need_it(project, server):
    write(project, READ, case("other"))
    project.conftest(
        "import pytest\n@pytest.fixture(params=[1, 2])\ndef customer(request): return {'pk': request.param}"
    )
    project.pytest().assert_outcomes(passed=3)
    assert server.lines == ["GET /customers/1", "GET /customers/2", "GET /ok"]


@pytest.mark.parametrize("flags", [["-panyio", "-k", "not trio"], ["-pasyncio", "--asyncio-mode=auto"]])
def test_an_async_fixture(project, server, flags):
    write(project, READ)
    project.conftest("import pytest\n@pytest.fixture\nasync def customer(): return {'pk': 5}")
    project.pytest("-W", "ignore", *flags).assert_outcomes(passed=1)
    assert server.lines == ["GET /customers/5"]


def test_an_unknown_fixture_is_an_error_at_the_cases_line(project):
    line = write(project, case("other"), READ)
    result = project.pytest("--lingtest-report=report.json")
    result.assert_outcomes(passed=1, errors=1)
    shown = [f"file *api.json, line {line}", "E * fixture 'customer' not found", "> * available*", f"*api.json:{line}"]
    result.stdout.fnmatch_lines(shown)
    result.stdout.no_fnmatch_line("*collection.py*")
    assert project.read("report.json")["results"][1]["error"] == "fixture 'customer' not found"


def test_so_is_one_that_a_fixture_or_a_check_asks_for(project):
    line = write(project, READ, case("checked", assertions=[{"check": "stored"}]))
    project.conftest("""
        import pytest

        @pytest.fixture
        def customer(shop): pass

        def pytest_lingtest_check(getfixturevalue): getfixturevalue("database")
    """)
    result = project.pytest()
    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(["  case read", "*def customer(shop)*", "E * fixture 'shop' not found"])
    result.stdout.fnmatch_lines(["E * fixture 'database' not found", f"*api.json:{line}"])


def test_marks_select_cases_and_reach_fixtures_with_their_arguments(project):
    slow = {"name": "slow", "args": [5], "kwargs": {"why": "big"}}
    write(project, case("quick"), case("off", marks=["slow", "skip"]), case("a", marks=[slow], variants=[{"id": "b"}]))
    project.conftest("""
        import pytest

        @pytest.fixture(autouse=True)
        def marked(request):
            mark = request.node.get_closest_marker("slow")
            assert (mark.args, mark.kwargs) == ((5,), {"why": "big"})
    """)
    project.pytest("-o", "markers=slow", "-m", "slow").assert_outcomes(passed=2, skipped=1, deselected=1)


def test_an_unknown_mark_is_an_error_or_a_warning_at_the_cases_line(project):
    line = write(project, case("quick"), case("a", marks=["slwo"]))
    result = project.pytest()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines([f"cases/api.json:{line}: 'slwo' not found in `markers` configuration option"])
    result = project.pytest("-o", "addopts=", "-plingtest", "-W", "default")
    result.assert_outcomes(passed=2, warnings=1)
    result.stdout.fnmatch_lines([f"*api.json:{line}: PytestUnknownMarkWarning: Unknown pytest.mark.slwo*"])


def test_what_a_fixture_lacks_is_reported_at_one_short_place(project):
    write(project, READ)
    project.conftest("import pytest\n@pytest.fixture\ndef customer(): return {'id': 5}")
    lines = [line for line in project.pytest().outlines if "cannot be filled" in line]
    assert lines
    assert all(line.count(".json:") - line.count(".json::") == 1 and str(project.path) not in line for line in lines)
