import pytest

from tests.support.cli import lingtest
from tests.support.project import Project, case, users_spec
from tests.support.server import Reply, serve


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


@pytest.fixture
def server(project):
    with serve({"GET /me": {"id": "one", "name": "Ada"}, "GET /users/1": {"id": 1}}) as server:
        project.write("lingtest.toml", f'base_url = "{server.url}"\nreport = "report.json"')
        project.write("openapi.json", users_spec())
        me = case("me", "/me", assertions=[{"jsonpath": "$.name", "equals": "Ada"}], **{"x-owner": "red"})
        project.cases([me, case("fine", "/users/1")], spec="../openapi.json")
        yield server


def run_and_baseline(*arguments):
    lingtest("run", "cases")
    return lingtest("baseline", "report.json", *arguments)


def test_known_failures_turn_green_and_nothing_else_changes(project, server):
    before = project.read("cases/api.json")
    done = run_and_baseline("--reason", "ticket 12")
    assert "Marked 1 case" in done.out
    assert "Migrated to version 2" in done.text
    before["schema_version"] = 2
    before["cases"][0]["xfail"] = {"reason": "ticket 12", "checks": ["body /id type"]}
    assert project.read("cases/api.json") == before
    assert lingtest("run", "cases").code == 0
    project.pytest().assert_outcomes(passed=1, xfailed=1)
    assert "No case file needed a change" in run_and_baseline().out


def test_a_new_failure_in_a_marked_case_is_red_until_it_is_marked_too(project, server):
    run_and_baseline("--reason", "ticket 12")
    server.routes["GET /me"] = {"id": "one", "name": "Bob"}
    assert lingtest("run", "cases").code == 1
    lingtest("baseline", "report.json")
    assert project.read("cases/api.json")["cases"][0]["xfail"] == {
        "reason": "ticket 12",
        "checks": ["assertion[0] equals", "body /id type"],
    }


def test_a_fixed_case_is_reported_and_then_unmarked(project, server):
    run_and_baseline()
    server.routes["GET /me"] = {"id": 1, "name": "Ada"}
    assert "passes now" in lingtest("run", "cases").out
    assert "now fixed" in lingtest("baseline", "report.json").out
    assert "xfail" not in project.read("cases/api.json")["cases"][0]


def test_a_fault_of_one_step_is_not_excused_in_another(project, server):
    project.cases([case("two", "/users/1", then=[{"method": "GET", "path": "/me"}])], spec="../openapi.json")
    run_and_baseline()
    assert project.read("cases/api.json")["cases"][0]["xfail"]["checks"] == ["then[0] body /id type"]
    assert lingtest("run", "cases").code == 0
    server.routes["GET /users/1"] = {"id": "one"}
    assert lingtest("run", "cases").code == 1


def test_a_known_fault_on_one_page_hides_no_new_one_on_the_next(project, server):
    server.routes["GET /me"] = {"id": "one", "items": [], "next": "/users/1"}
    server.routes["GET /users/1"] = {"id": "two", "items": []}
    project.cases([case("list", "/me", pages={"next": "$.next", "items": "$.items"})], spec="../openapi.json")
    run_and_baseline()
    assert lingtest("run", "cases").code == 0
    server.routes["GET /users/1"] = {"items": []}
    assert lingtest("run", "cases").code == 1


@pytest.mark.parametrize("xfail", ["known", {"reason": "known", "checks": ["body"]}])
def test_a_mark_without_faults_still_excuses_them_all(project, server, xfail):
    before = project.cases([case("me", "/me", xfail=xfail)], spec="../openapi.json").read_bytes()
    for body in ({"id": "one"}, {}):
        server.routes["GET /me"] = body
        assert lingtest("run", "cases").code == 0
    lingtest("baseline", "report.json")
    assert (project.path / "cases/api.json").read_bytes() == before


def test_a_report_that_names_no_faults_marks_whole_checks(project, server):
    lingtest("run", "cases")
    report = project.read("report.json")
    del report["results"][0]["failures"][0]["fault"]
    lingtest("baseline", project.write("report.json", report))
    assert project.read("cases/api.json")["cases"][0]["xfail"]["checks"] == ["body"]


def test_an_error_is_never_marked(project, server):
    before = project.cases([case("unset", "/${var.missing}")]).read_bytes()
    assert "Left 1 case red" in run_and_baseline().out
    assert (project.path / "cases/api.json").read_bytes() == before


def test_a_report_of_pytest_serves_from_another_folder(project, server, monkeypatch):
    project.pytest()
    monkeypatch.chdir("cases")
    assert lingtest("baseline", "../report.json").code == 0
    assert project.read("cases/api.json")["cases"][0]["xfail"] == {"reason": "known fault", "checks": ["body /id type"]}


def test_an_array_of_version_0_2_is_upgraded_and_still_sends_the_same(project, server):
    server.routes["*"] = Reply(500)
    project.write("cases/api.json", [case("old", "/old", "POST", body={"price": "${1}"})])
    run_and_baseline()
    assert lingtest("run", "cases").code == 0
    assert [seen.json for seen in server.seen] == [{"price": "${1}"}] * 2


def test_what_has_gone_since_the_run_is_named(project, server):
    lingtest("run", "cases")
    path = project.cases([case("other")])
    assert "Did not find 1 case" in lingtest("baseline", "report.json").out
    path.unlink()
    done = lingtest("baseline", "report.json")
    assert (done.code, "cases/api.json: the report names this case file" in done.err) == (2, True)


def test_one_variant_is_excused_and_its_failure_points_at_its_line(project, server):
    variants = [{"id": "fine"}, {"id": "me", "path": "/me"}]
    path = project.cases([case("get", "/users/1", variants=variants)], spec="../openapi.json")
    line = path.read_text().splitlines().index('     "id": "me",')
    run = project.pytest()
    run.assert_outcomes(passed=2, failed=1)
    run.stdout.fnmatch_lines([f"*api.json:{line}*"])
    run_and_baseline()
    (written,) = project.read("cases/api.json")["cases"]
    assert ["xfail" in each for each in (written, *written["variants"])] == [False, False, True]
    project.pytest().assert_outcomes(passed=2, xfailed=1)
