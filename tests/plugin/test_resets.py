"""What is shared across a fixture that may reset the database."""

import asyncio  # noqa: F401  (pytester unloads whatever a run imports, and these must stay)
from itertools import count

import pytest

import pytest_lingtest.run.loops  # noqa: F401
from tests.support.project import USER_RESOURCE, Project, case
from tests.support.rest import Store
from tests.support.server import Reply, serve

MADE, READ, REMOVED, RESET = "POST /users", "GET /users/7", "DELETE /users/7", "GET /reset"
LOGIN = '[identities.default]\ntype = "login"\npath = "/login"\ncapture = "$.token"'


@pytest.fixture
def server():
    with serve({"POST /login": {"token": "sesame-token"}, "*": {"id": 7}}) as server:
        yield server


@pytest.fixture
def project(pytester, monkeypatch, server):
    project = Project(pytester, monkeypatch)
    project.write("lingtest.toml", f'base_url = "{server.url}"')
    project.cases([case(name, "/users/${user.id}") for name in "ab"], resources={"user": USER_RESOURCE})
    return project


def fixture_that(server, body, options="autouse=True"):
    reset = f"reset = lambda: httpx.get('{server.url}/reset')"
    return f"import httpx, pytest\n{reset}\n@pytest.fixture({options})\ndef database():\n    {body}\n"


@pytest.mark.parametrize(
    ("body", "lines"),
    [("yield; reset()", [MADE, READ, REMOVED, RESET]), ("reset()", [RESET, MADE, READ, REMOVED])],
    ids=["after", "before"],
)
def test_each_case_makes_and_removes_its_own(project, server, body, lines):
    project.conftest(fixture_that(server, body))
    project.pytest().assert_outcomes(passed=2)
    assert server.lines == lines * 2


def test_a_hand_written_test_between_two_cases_may_reset_too(project, server):
    between = "def pytest_collection_modifyitems(items): items.sort(key=lambda item: item.name.replace('test_', ''))"
    project.conftest(fixture_that(server, "reset()", "") + between)
    project.pytester.makepyfile("def test_after_a(database): pass")
    project.pytest().assert_outcomes(passed=3)
    assert server.lines == [MADE, READ, REMOVED, RESET, MADE, READ, REMOVED]


def test_wider_fixtures_and_an_idle_plugins_own_keep_sharing(project, server):
    project.write("lingtest.toml", f'base_url = "{server.url}"\n{LOGIN}')
    project.conftest(fixture_that(server, "yield; reset()", "autouse=True, scope='module'"))
    project.pytest("-pdjango").assert_outcomes(passed=2)
    assert server.lines == ["POST /login", MADE, READ, READ, REMOVED, RESET]


def test_a_plugins_fixture_counts_if_it_is_asked_for(project, server):
    project.pytest("-pdjango", "-o", "usefixtures=django_mail_dnsname").assert_outcomes(passed=2)
    assert server.lines == [MADE, READ, REMOVED] * 2


def test_so_does_the_one_that_the_django_db_mark_requests(project, server):
    project.conftest("def pytest_collection_modifyitems(items):\n    for item in items: item.add_marker('django_db')")
    project.write("site_settings.py", "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}")
    project.pytester.runpytest_subprocess("-pdjango", "--ds=site_settings").assert_outcomes(passed=2)
    assert server.lines == [MADE, READ, REMOVED] * 2


NAMED = USER_RESOURCE | {"body": {"name": "ann"}, "scope": "worker"}
PER_TEST = "import pytest\n@pytest.fixture\ndef lingtest_variables(): return {}"
HARMLESS = "import pytest\n@pytest.fixture(autouse=True)\n{}def clock(): yield"


class Users(Store):
    """A reset hands the ids out again, the first of them to a user who is not ours."""

    def __init__(self, seeded=True):
        super().__init__({"GET /reset": self._reset}, first_id=7)
        self._seeded = seeded

    def _reset(self, _):
        self.things = {"/users/7": {"id": 7, "name": "admin"}} if self._seeded else {}
        self._ids = count(8)
        return {}


def three_cases(project, user=NAMED, path="/users/${user.id}"):
    project.cases([case(name, path) for name in "abc"], resources={"user": user})


def writes(server):
    return [line for line in server.lines if not line.startswith("GET")]


@pytest.mark.parametrize("kind", ["", "async "])
def test_a_worker_resource_outlasts_a_harmless_fixture(project, server, kind):
    server.routes = {"*": Users()}
    three_cases(project)
    project.conftest(HARMLESS.format(kind))
    project.pytest("-pasyncio", "--asyncio-mode=auto", "-Wignore").assert_outcomes(passed=3)
    assert writes(server) == [MADE, REMOVED]


def test_so_does_every_shared_one_if_sharing_is_asked_for(project, server):
    project.write("lingtest.toml", f'base_url = "{server.url}"\nshare_resources = true')
    project.conftest(HARMLESS.format(""))
    project.pytest().assert_outcomes(passed=2)
    assert writes(server) == [MADE, REMOVED]


def test_but_not_a_fixture_that_is_known_to_reset(project, server):
    three_cases(project)
    project.conftest(PER_TEST)
    project.pytest().assert_outcomes(passed=3)
    assert server.lines == [MADE, READ, REMOVED] * 3


def test_a_case_may_rename_a_kept_resource(project, server):
    server.routes = {"PUT *": lambda seen: users.things[seen.path].update(seen.json) or {}, "*": (users := Users())}
    cases = [case(name, "/users/${user.id}", "PUT", body={"name": name}) for name in "abc"]
    project.cases(cases, resources={"user": NAMED})
    project.conftest(HARMLESS.format(""))
    project.pytest().assert_outcomes(passed=3)
    assert (server.lines.count(MADE), users.things) == (1, {})


@pytest.mark.parametrize("seeded", [True, False], ids=["key reused", "key free"])
def test_a_kept_resource_that_is_gone_gets_advice_and_no_cleanup(project, server, seeded):
    server.routes = {"*": Users(seeded)}
    three_cases(project)
    project.conftest(fixture_that(server, "yield; reset()"))
    result = project.pytest()
    result.assert_outcomes(passed=2, errors=1)
    result.stdout.fnmatch_lines(['*resource "user" is gone: the fixture "database" may reset the database. If it*'])
    assert writes(server) == [MADE, MADE, "DELETE /users/8"]


def test_nor_is_it_removed_by_its_old_key_when_the_session_ends(project, server):
    server.routes = {"*": Users()}
    project.cases([case("a", "/users/${user.id}"), case("b", "/users")], resources={"user": NAMED})
    project.conftest(fixture_that(server, "yield; reset()"))
    project.pytest().assert_outcomes(passed=2)
    assert writes(server) == [MADE]


@pytest.mark.parametrize("body", ["yield", "yield; reset()"])
def test_the_cases_answers_are_the_evidence_for_one_that_cannot_be_read(project, server, body):
    server.routes = {"GET /users/?": Reply(405), "*": Users(seeded=False)}
    three_cases(project, path="/users/${user.id}/posts")
    project.conftest(fixture_that(server, body))
    result = project.pytest()
    if body == "yield":
        assert (result.ret, writes(server)) == (0, [MADE, REMOVED])
    else:
        result.stdout.fnmatch_lines(['*"user" seems to be gone: the fixture "database"*', "*it was not removed*"])
        assert writes(server) == [MADE, MADE, "DELETE /users/8"]


def with_logins(project, server, refusal):
    """A reset ends every session. Only a user who is logged in is told that /missing is gone."""
    tokens, numbers = set(), count()

    def log_in(_):
        tokens.add(token := f"sesame-token-{next(numbers)}")
        return {"token": token}

    def answer(seen):
        is_known = seen.headers["Authorization"].removeprefix("Bearer ") in tokens
        return Reply(refusal) if not is_known else Reply(404) if seen.path == "/missing" else {}

    server.routes = {"POST /login": log_in, "GET /reset": lambda _: tokens.clear() or {}, "*": answer}
    project.write("lingtest.toml", f'base_url = "{server.url}"\n{LOGIN}')


def test_a_token_outlasts_a_harmless_fixture(project, server):
    with_logins(project, server, 401)
    project.cases([case("a"), case("b"), *(case(name, "/missing", expected_status=404) for name in "cde")])
    project.conftest(HARMLESS.format(""))
    project.pytest().assert_outcomes(passed=5)
    assert server.lines.count("POST /login") == 2  # one more to see that the first 404 was not for the token


@pytest.mark.parametrize("refusal", [401, 403])
def test_a_lost_token_is_renewed_even_if_a_refusal_is_expected(project, server, refusal):
    with_logins(project, server, refusal)
    project.cases([case("a"), case("b", "/missing", expected_status="4XX"), case("c")])
    project.conftest(fixture_that(server, "yield; reset()"))
    project.pytest().assert_outcomes(passed=3)
    renewed = ["GET /missing", "POST /login", "GET /missing", RESET]
    assert server.lines == ["POST /login", "GET /ok", RESET, *renewed, "POST /login", "GET /ok", RESET]


APP = """
import httpx, pytest

def app(environ, start_response):
    start_response("200 OK" if environ["REQUEST_METHOD"] == "POST" else "409 Conflict", [])
    return [b'{"id": 7}']

@pytest.fixture(scope="%s")
def lingtest_client():
    return httpx.Client(transport=httpx.WSGITransport(app))
"""


@pytest.mark.parametrize(("scope", "outcomes"), [("function", {"passed": 3}), ("session", {"passed": 2, "errors": 1})])
def test_what_goes_with_a_tests_app_is_no_leftover(project, scope, outcomes):
    project.cases([USER_RESOURCE | {"id": name, "expected_status": 200} for name in "abc"])
    project.conftest(APP % scope)
    result = project.pytest()
    result.assert_outcomes(**outcomes)
    assert ("Left on the server" in result.stdout.str()) == (scope == "session")


def test_what_stays_on_a_real_server_still_is(project, server):
    server.routes = {"DELETE *": Reply(409), "*": {"id": 7}}
    project.conftest(PER_TEST)
    project.pytest().stdout.fnmatch_lines(["Left on the server: *", "*user: DELETE /users/7"])
