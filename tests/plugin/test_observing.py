"""`--lingtest-observe` in a session: outcomes, the summary, reports, and other plugins."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.cli import lingtest
from tests.support.observed import ObservedProject, spec
from tests.support.server import serve

BREACH = 'GET /users/{id} answered 200: body at /id: expected integer, got string "2"'
TESTS = """
    import pytest
    from web import app

    get = app.test_client().get

    @pytest.fixture(scope="module")
    def user():
        return get("/users/2")

    def test_right(): get("/users/1")
    def test_by_fixture(user): pass
    def test_same_fixture(user): pass
    def test_polls(): get("/users/2"), get("/users/2"), get("/users/3")
"""


@pytest.fixture
def project(pytester, monkeypatch):
    return ObservedProject(pytester, monkeypatch)


def breach_properties(path):
    cases = ElementTree.parse(path).iter("testcase")
    found = {it.get("name"): [each.get("value") for each in it.findall("*/*[@name='lingtest_breach']")] for it in cases}
    return {name: values for name, values in found.items() if values}


def test_breaches_are_listed_by_cause_and_under_their_tests_and_fail_none(project):
    project.tests(TESTS)
    result = project.observe("-rP", "--junitxml=own.xml", "--lingtest-junit=ours.xml", "-p", "no:cacheprovider")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["*_ test_by_fixture _*", "*Captured lingtest call*", BREACH, "*<-- expected integer"])
    result.stdout.fnmatch_lines(
        [
            "Breaches of the spec, by 2 causes:",
            '  1. Response field id: expected integer, got string "2"',
            "     2 tests, in GET /users/{id}:",
            "     - test_own.py::test_by_fixture",
            "     - test_own.py::test_polls",
            "  2. Undocumented: the spec does not list 503 for GET /users/{id}",
            "     1 test:",
            "     - test_own.py::test_polls",
            "",
            "No test calls 2 operations:",
            "  - GET /me",
            "  - POST /users",
            "",
            "Observed: 5 responses in 3 tests, 2 with a breach",
            "Coverage: 1 of 3 operations reached*",
        ],
        consecutive=True,
    )
    properties = breach_properties(project.path / "own.xml")
    assert properties == breach_properties(project.path / "ours.xml")
    assert (properties["test_by_fixture"], len(properties["test_polls"])) == ([BREACH], 2)
    assert lingtest("report", "report.json").code == 0


def test_the_parameters_of_a_test_share_a_line(project):
    project.tests(f"{TESTS}\n    @pytest.mark.parametrize('n', range(9))\n    def test_many(n): get('/users/2')")
    project.observe().stdout.fnmatch_lines(["     11 tests, in *", "     - test_own.py::test_many[[]0] and 8 more"])


def test_strict_fails_a_test_unless_it_has_an_outcome_of_its_own(project):
    project.tests(f"""{TESTS}
    @pytest.fixture
    def tidy():
        yield
        get("/users/2")

    @pytest.fixture
    def broken():
        raise LookupError(get("/users/2").status)

    def test_in_teardown(tidy): pass
    def test_in_a_failed_setup(broken): pass
    def test_fails_itself(): assert get("/users/2").json == "its own"
    def test_skips(): get("/users/2"), pytest.skip()

    @pytest.mark.xfail(strict=True)
    def test_known(): get("/users/2")
    """)
    result = project.observe("--lingtest-observe-strict", "--lingtest-junit=ours.xml")
    result.assert_outcomes(passed=3, failed=3, errors=2, skipped=1, xfailed=1)
    result.stdout.fnmatch_lines(["*_ test_by_fixture _*", BREACH, "E*AssertionError*its own*"])
    observed = project.observed()
    assert len(project.breaches()) == 7
    assert [name for name in observed if observed[name]["status"] == "passed"] == [
        "test_right",
        "test_skips",
        "test_known",
    ]
    assert ElementTree.parse(project.path / "ours.xml").getroot().get("failures") == "5"
    assert lingtest("report", "report.json").code == 1


def test_shards_merge_and_the_coverage_gate_counts_them(project):
    project.tests(f"{TESTS}\n    def test_me(): get('/me')")
    result = project.observe("-k", "right or me", "--lingtest-min-coverage=70", "--lingtest-report=one.json")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["Coverage is below the required 70%*", "  - POST /users: no test calls it"])
    project.observe("-k", "right or polls")
    merged = lingtest("report", "one.json", "report.json", "--min-coverage=60", "--format=json")
    observed = json.loads(merged.out)["observed"]
    assert (merged.code, observed["tests"], observed["responses"]) == (0, 4, 6)
    assert observed["breaches"][0]["tests"] == ["test_own.py::test_same_fixture", "test_own.py::test_polls"]
    markdown = lingtest("report", "one.json", "report.json", "--format=markdown").out
    assert "- `Response field id: expected integer" in markdown
    assert "No test calls `POST /users`." in markdown


def test_under_xdist_a_rerun_replaces_the_first_try_but_keeps_its_wider_fixtures(project):
    project.tests(f"""{TESTS}
    tries = [1, 2]

    def test_flaky(): get(f"/users/{{tries.pop()}}")
    """)
    plugins = ["-pxdist", "-prerunfailures", "-n2", "--reruns=1", "--junitxml=own.xml", "-k", "not same"]
    result = project.observe("--lingtest-observe-strict", *plugins, apart=True)
    assert result.parseoutcomes() == {"passed": 2, "failed": 2, "rerun": 3}
    assert project.calls()["test_flaky"] == project.calls()["test_by_fixture"] == ["GET /users/{id} 200"]
    assert project.breaches() == {"test_by_fixture": ["/id type"], "test_polls": ["/id type", "503"]}
    assert breach_properties(project.path / "own.xml")["test_by_fixture"] == [BREACH]
    result.stdout.fnmatch_lines(["Observed: 6 responses in 4 tests, 2 with a breach"])


def test_no_secret_is_shown(project, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "from-the-environment")
    scheme = {"type": "apiKey", "in": "header", "name": "X-Door"}
    project.write("openapi.json", spec(components={"securitySchemes": {"door": scheme}}))
    project.conftest("import pytest\n@pytest.fixture\ndef lingtest_auth(): return 'from-the-fixture'")
    project.tests("""
        import os
        from web import app

        def test_sign_up():
            headers = {"X-Door": "door-77-key", "Authorization": "Bearer bearer-55"}
            app.test_client().post("/users?api_key=query-33", json={"password": "hunter-22"}, headers=headers)
            app.test_client().get("/debug/" + os.environ["SHOP_KEY"])

        def test_echo(lingtest_client):
            lingtest_client.get("/users/1")
    """)
    files = ["--junitxml=own.xml", "--lingtest-junit=ours.xml", "--lingtest-html=page.html"]
    with serve(lambda seen: {"id": seen.headers["authorization"].split()[1]}) as server:
        flags = ["--lingtest-observe-strict", "--lingtest-secrets=SHOP_KEY", f"--lingtest-base-url={server.url}"]
        result = project.observe(*flags, *files)
    result.assert_outcomes(failed=2)
    written = [(project.path / name).read_text() for name in ("report.json", "own.xml", "ours.xml", "page.html")]
    for text in (result.stdout.str(), *written):
        assert "[redacted]" in text
        secrets = ("door-77", "bearer-55", "query-33", "hunter-22", "tok-8f3k2j", "from-the-")
        assert not [secret for secret in secrets if secret in text]


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--lingtest-observe=gone.json"], "*--lingtest-observe: gone.json*"),
        (["--lingtest-observe=web.py"], "*--lingtest-observe: web.py*"),
        (["--lingtest-observe-strict"], "*--lingtest-observe-strict goes with --lingtest-observe=SPEC."),
        (["--lingtest-observe=openapi.json", "--lingtest-report=openapi.json"], "*openapi.json*"),
    ],
)
def test_bad_flags_stop_the_session_before_it_starts(project, flags, problem):
    project.tests(TESTS)
    result = project.pytest(*flags)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([problem])
    assert "collected" not in result.stdout.str()


def test_a_clean_run_imports_neither_the_case_format_nor_what_a_plugin_may_use(project):
    project.tests("from web import app\ndef test_right(): app.test_client().get('/users/1')")
    project.conftest("""
        import sys

        def pytest_unconfigure():
            slow = {"pytest_lingtest.cases.steps", "pytest_lingtest.report.failure", "more_itertools", "django.test"}
            print("imported:", sorted(slow & sys.modules.keys()))
    """)
    project.observe("-p", "django", apart=True).stdout.fnmatch_lines(["Observed: 1 response*", "imported: [[]]"])


def test_showing_a_breach_is_not_taken_for_a_late_import_of_httpx(project):
    project.tests(TESTS)
    output = project.observe(apart=True).stdout.str()
    assert ("Breaches of the spec" in output, "first imported" in output) == (True, False)
