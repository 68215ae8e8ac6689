import copy

import pytest

import pytest_lingtest
from pytest_lingtest import (
    LingtestError,
    TestCase,
    analyze,
    diagnose,
    diff_specs,
    generate_cases,
    plan,
    run_cases,
    snapshot_cases,
)
from tests.support.project import Project, case, users_spec
from tests.support.server import Reply, serve


@pytest.fixture
def project(pytester, monkeypatch):
    project = Project(pytester, monkeypatch)
    project.write("openapi.json", users_spec())
    return project


@pytest.fixture
def server():
    with serve({"GET /me": {"id": "one"}, "GET /bad": Reply(500), "*": {"id": 7}}) as server:
        yield server


def verdicts(report):
    return {result.case_id: result.status for result in report.results}


def test_all_is_what_is_exposed():
    exposed = [name for name in dir(pytest_lingtest) if not name.startswith("_")]
    assert exposed == pytest_lingtest.__all__
    assert [getattr(pytest_lingtest, name).__name__ for name in exposed] == [
        *("LingtestError", "RunReport", "TestCase", "TestResult"),
        *("analyze", "diagnose", "diff_specs", "generate_cases", "plan", "run_cases", "snapshot_cases"),
    ]
    assert not hasattr(pytest_lingtest, "load_settings")


def test_snapshot_cases_records_and_accepts_a_change_only_with_update(project, server):
    path = project.cases([case("read", "/users/7"), case("crashes", "/bad")])
    first = snapshot_cases("cases", server.url)
    assert (first.added, [it.case_id for it in first.not_recorded], first.is_red) == (["read"], ["crashes"], False)
    server.routes["*"] = {"id": "seven"}
    refused = snapshot_cases([path], server.url)
    assert (len(refused.changes), refused.written, refused.is_red) == (1, [], True)
    assert not snapshot_cases(path, server.url, update=True, timeout=5).is_red
    assert verdicts(run_cases(path, server.url))["read"] == "passed"
    with pytest.raises(LingtestError, match="Give paths"):
        snapshot_cases(generate_cases("openapi.json"), server.url)


def test_pytest_collects_none_of_it(project):
    project.pytester.makepyfile("from pytest_lingtest import *\ndef test_own(): pass")
    project.pytest().assert_outcomes(passed=1, warnings=0)


def test_generated_cases_run_with_their_contract(project, server):
    cases = generate_cases("openapi.json")
    assert cases == generate_cases(project.path / "openapi.json") == generate_cases(users_spec())
    report = run_cases(cases, server.url)
    assert verdicts(report) == {"get_me": "failed", "create_user": "passed", "get_user": "passed"}
    assert sorted(path.name for path in project.path.iterdir()) == ["openapi.json", "pytest.ini"]


def test_a_selection_or_a_copy_keeps_its_resources(project, server):
    chosen = [copy.deepcopy(case) for case in generate_cases("openapi.json") if case.id == "get_user"]
    assert verdicts(run_cases(chosen, server.url)) == {"get_user": "passed"}
    assert server.lines == ["POST /users", "GET /users/7"]


def test_cases_made_by_hand_run_with_settings_as_keywords(project, server):
    cases = [TestCase(**case("a", "/${var.shop}")), TestCase(**case("b", method="POST"))]
    report = run_cases(cases, server.url, variables={"shop": "red"}, header={"X-Team": "red"}, read_only=True)
    assert verdicts(report) == {"a": "passed", "b": "skipped"}
    assert (server.lines, server.seen[0].headers["x-team"]) == (["GET /red"], "red")


def test_files_run_with_their_stored_settings_and_gate(project, server):
    project.write("lingtest.toml", f'[environments.ci]\nbase_url = "{server.url}"\nmin_coverage = 90')
    project.cases([case("a", "/users/1")], spec="../openapi.json")
    report = run_cases("cases", env="ci", report="report.json")
    assert (project.verdicts(), "below the required 90%" in report.gate) == ({"a": "passed"}, True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: run_cases([]), "no cases"),
        (lambda: run_cases([case("a")]), "cannot run a dict"),
        (lambda: run_cases([TestCase(**case("a"))]), "no base URL"),
        (lambda: run_cases("cases", timout=1), 'Did you mean "timeout"'),
        (lambda: generate_cases("gone.yaml"), "no such file"),
        (lambda: analyze("pytest.ini"), "provider"),
        (lambda: plan(spec="openapi.json"), "provider"),
    ],
)
def test_bad_input_raises_the_error_root(project, call, message):
    with pytest.raises(LingtestError, match=message):
        call()


def test_diagnose_takes_a_report_as_it_is(project):
    with serve() as closed:
        pass
    report = run_cases([TestCase(**case("a"))], closed.url)
    assert [(each.case_id, each.failure_type) for each in diagnose(report).diagnoses] == [("a", "environment")]


def test_diff_specs_names_the_cases_that_a_change_touches(project):
    new = users_spec()
    del new["paths"]["/me"]
    project.cases([case("me", "/me")])
    (change,) = diff_specs("openapi.json", project.write("new.json", new), cases="cases").changes
    assert (change.level, change.operation, change.cases) == ("breaking", "GET /me", ("cases/api.json::me",))
