import json
import signal
import threading
from xml.etree import ElementTree

import pytest

from tests.support.project import USER_RESOURCE, Project, case, users_spec
from tests.support.server import Reply, serve

KNOWN = {"reason": "ticket 12", "checks": ["server_error"]}


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


@pytest.fixture
def server(project):
    with serve({"GET /ok": {}, "GET /me": {"id": "seven"}, "* /bad": Reply(500)}) as server:
        project.write("lingtest.toml", f'base_url = "{server.url}"')
        yield server


@pytest.mark.parametrize("style", ["--tb=auto", "--tb=native", "--full-trace"])
def test_a_failure_shows_the_case_the_exchange_and_no_traceback(project, server, style):
    project.write("openapi.json", users_spec())
    project.cases([case("get_me", "/me")], spec="../openapi.json")
    result = project.pytest(style, "-l", "--lingtest-header=Authorization: Bearer sesame-token")
    result.stdout.fnmatch_lines(
        [
            "*_ get_me _*",
            "cases/api.json:5: get_me",
            "  x body at /id*",
            "*expected: *integer*",
            '*actual: *"seven"*',
            f"> GET {server.url}/me",
            "< 200 OK*",
            "  curl *$*",
            "FAILED cases/api.json::get_me - body at /id*",
        ]
    )
    assert ".py" not in result.stdout.str()
    assert "sesame-token" not in result.stdout.str()


def test_one_line_listings_point_at_the_case(project, server):
    project.cases([case("a", "/bad"), case("b", skip="later"), case("c", method="POST")])
    result = project.pytest("--tb=line", "-rs", "--lingtest-read-only")
    result.stdout.fnmatch_lines(["*cases/api.json:4: server_error*"])
    result.stdout.fnmatch_lines_random(["SKIPPED * cases/api.json:10: later", "SKIPPED * cases/api.json:17: *only"])


def test_junit_has_each_verdict_with_operation_and_requirement(project, server):
    cases = [
        case("passes", operation="GET /ok", source_requirement="It answers"),
        case("fails", "/bad"),
        case("errors", "/users/${user.id}"),
        case("skipped", skip="later", operation="GET /later"),
        case("known", "/bad", xfail=KNOWN),
        case("fixed", xfail=KNOWN),
    ]
    project.cases(cases, resources={"user": USER_RESOURCE})
    project.pytest("--junitxml=junit.xml").assert_outcomes(passed=1, failed=2, errors=1, skipped=1, xfailed=1)
    suite = ElementTree.parse(project.path / "junit.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["6", "2", "1", "2"]
    properties = {
        test.get("name"): {each.get("name"): each.get("value") for each in test.iter("property")} for test in suite
    }
    assert properties["passes"] == {"operation": "GET /ok", "requirement": "It answers", "kind": "happy"}
    assert properties["skipped"]["operation"] == "GET /later"


@pytest.mark.parametrize("flags", [(), ("-p", "xdist", "-n1")], ids=["alone", "xdist"])
def test_a_case_that_cannot_be_judged_is_an_error_of_its_call(project, server, flags):
    project.cases([case("errors", "/${var.missing}"), case("fails", "/bad")])
    project.conftest("""
        def pytest_terminal_summary(terminalreporter):
            reports = [each for group in terminalreporter.stats.values() for each in group]
            phases = sorted(each.when for each in reports if getattr(each, "head_line", "") == "errors")
            terminalreporter.line(f"phases: {phases}")
    """)
    result = project.pytest("--junitxml=out/junit.xml", *flags)
    result.assert_outcomes(errors=1, failed=1)
    assert "phases: ['call', 'setup', 'teardown']" in result.outlines
    result.stdout.fnmatch_lines(["*ERROR at call of errors*", "FAILED *::fails*", "ERROR *::errors*"])
    suite = ElementTree.parse(project.path / "out/junit.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["2", "1", "1"]
    assert {test.get("name"): test[-1].tag for test in suite} == {"errors": "error", "fails": "failure"}


def test_junit_has_an_error_in_the_call_and_one_in_teardown(project, server):
    project.cases([case("errors", "/${var.missing}")])
    project.conftest("import pytest\n@pytest.fixture(autouse=True)\ndef broken():\n    yield\n    raise OSError")
    project.pytest("--junitxml=junit.xml").assert_outcomes(errors=2)
    suite = ElementTree.parse(project.path / "junit.xml").find("testsuite")
    assert (suite.get("failures"), suite.get("errors"), suite.findall("*/failure")) == ("0", "2", [])


def test_runxfail_shows_a_known_failure(project, server):
    project.cases([case("known", "/bad", xfail=KNOWN)])
    project.pytest("--runxfail").assert_outcomes(failed=1)


def test_a_run_in_which_every_case_was_skipped_fails(project, server):
    project.cases([case("a", skip="later"), case("b", method="POST")])
    project.pytester.makepyfile("def test_own(): pass")
    result = project.pytest("--lingtest-read-only")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["Nothing was tested*"])
    assert project.pytest("-m", "not lingtest").ret == 0


def test_the_coverage_gate_fails_a_green_run(project, server):
    server.routes["GET /me"] = {"id": 1}
    project.write("openapi.json", users_spec())
    project.cases([case("get_me", "/me")], spec="../openapi.json")
    assert project.pytest("--lingtest-min-coverage=33").ret == 0
    result = project.pytest("--lingtest-min-coverage=50", "--lingtest-html=out/report.html")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["Wrote out?report.html", "Coverage is below the required 50%*"])


def test_a_report_never_replaces_a_case_file(project, server):
    before = project.cases([case("a")]).read_bytes()
    result = project.pytest("--lingtest-report=cases/api.json")
    assert (result.ret, server.lines) == (pytest.ExitCode.USAGE_ERROR, [])
    assert (project.path / "cases/api.json").read_bytes() == before


def test_a_missing_spec_errors_its_cases(project, server):
    project.cases([case("a"), case("b")], spec="../gone.yaml")
    result = project.pytest()
    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(["*gone.yaml*no such file*"])


def test_a_server_that_is_down_stops_the_run_early(project):
    with serve() as server:
        project.cases([case(f"case_{number}") for number in range(50)])
    result = project.pytest(f"--lingtest-base-url={server.url}")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert result.parseoutcomes()["errors"] < 10
    result.stdout.fnmatch_lines(["Stopped early: *"])


def test_ctrl_c_cleans_up_and_leaves_a_partial_report(project, server):
    server.routes |= {"* /users*": {"id": 7}}
    project.cases([case("a", "/users/${user.id}"), case("b")], resources={"user": USER_RESOURCE})
    project.conftest("""
        def pytest_runtest_call(item):
            if item.name == "b":
                raise KeyboardInterrupt
    """)
    project.pytester.runpytest_inprocess("--lingtest-report=report.json", no_reraise_ctrlc=True)
    assert "DELETE /users/7" in server.lines
    assert (project.verdicts()["a"], project.read("report.json")["stopped"]) == ("passed", "interrupted")


def test_ctrl_c_during_a_write_still_removes_what_it_made(project, server):
    def create(_):
        signal.raise_signal(signal.SIGINT)
        return {"id": 7}

    server.routes |= {"POST /users": create, "* /users/7": {}}
    project.cases([case("a", "/users/${user.id}", "PUT"), case("never")], resources={"user": USER_RESOURCE})
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    try:
        result = project.pytester.runpytest_inprocess(no_reraise_ctrlc=True)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert (result.ret, server.lines[-1]) == (pytest.ExitCode.INTERRUPTED, "DELETE /users/7")


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="a signal cannot be aimed at a thread here")
def test_ctrl_c_does_not_wait_for_the_reads_of_a_case_that_writes(project, server):
    def not_yet(_):
        if server.lines.count("GET /users/7") == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return Reply(404)

    server.routes |= {"POST /users": {"id": 7}, "GET /users/7": not_yet, "DELETE /users/7": {}}
    project.cases(
        [case("a", "/users/${user.id}", poll={"timeout_s": 30, "every_s": 10})], resources={"user": USER_RESOURCE}
    )
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = project.pytester.runpytest_inprocess(no_reraise_ctrlc=True)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert (result.ret, server.lines) == (
        pytest.ExitCode.INTERRUPTED,
        ["POST /users", "GET /users/7", "DELETE /users/7"],
    )


def test_github_actions_gets_an_annotation_on_the_case_line(project, server, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project.path))
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    project.cases([case("a", "/bad")])
    project.pytest().stdout.fnmatch_lines(["::error file=cases/api.json,line=4*"])


def test_allure_gets_verdicts_and_labels(project, server):
    cases = [
        case("a", "/bad", title="It answers", operation="GET /bad", source_requirement="R1"),
        case("b", "/${var.x}"),
    ]
    project.cases([*cases, case("c")])
    project.pytest("-p", "allure_pytest", "--alluredir=allure")
    found = (json.loads(path.read_text()) for path in (project.path / "allure").glob("*-result.json"))
    results = {result["name"]: result for result in found}
    assert {name: result["status"] for name, result in results.items()} == {"a": "failed", "b": "broken", "c": "passed"}
    labels = {label["name"]: label["value"] for label in results["a"]["labels"]}
    assert (labels["feature"], labels["story"], results["a"]["description"]) == ("GET /bad", "R1", "It answers")
    assert "curl" in results["a"]["statusDetails"]["trace"]


def test_a_secret_is_masked_in_the_reason_for_a_skip_or_a_known_failure(project, server):
    server.routes = {"*": lambda seen: f"no access with {seen.headers['x-key']}"}
    source = """
        import pytest

        @pytest.mark.parametrize("end", [pytest.skip, pytest.xfail])
        def test_it(lingtest_client, end):
            end(lingtest_client.get("/a").text)
    """
    project.pytester.makepyfile(test_own=source)
    shown = project.pytest("-rsx", "--lingtest-header=X-Key: key-9f3Kq").stdout.str()
    summary = shown.partition("short test summary")[2]  # pytest 8.0 also shows an xfail's traceback
    assert (summary.count("no access with [redacted]"), "9f3Kq" in shown) == (2, False)
