"""Nothing is shared across a fixture that may reset the database."""

import pytest

from tests.support.project import USER_RESOURCE, Project, case
from tests.support.server import serve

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


@pytest.mark.parametrize("scope", [{}, {"scope": "worker"}], ids=["shared", "worker"])
@pytest.mark.parametrize(
    ("body", "lines"),
    [("yield; reset()", [MADE, READ, REMOVED, RESET]), ("reset()", [RESET, MADE, READ, REMOVED])],
    ids=["after", "before"],
)
def test_each_case_makes_and_removes_its_own(project, server, scope, body, lines):
    project.cases([case(name, "/users/${user.id}") for name in "ab"], resources={"user": USER_RESOURCE | scope})
    project.conftest(fixture_that(server, body))
    project.pytest().assert_outcomes(passed=2)
    assert server.lines == lines * 2


def test_a_hand_written_test_between_two_cases_may_reset_too(project, server):
    between = "def pytest_collection_modifyitems(items): items.sort(key=lambda item: item.name.replace('test_', ''))"
    project.conftest(fixture_that(server, "reset()", "") + between)
    project.pytester.makepyfile("def test_after_a(database): pass")
    project.pytest().assert_outcomes(passed=3)
    assert server.lines == [MADE, READ, REMOVED, RESET, MADE, READ, REMOVED]


def test_each_case_logs_in_again(project, server):
    project.write("lingtest.toml", f'base_url = "{server.url}"\n{LOGIN}')
    project.conftest(fixture_that(server, "yield; reset()"))
    project.pytest().assert_outcomes(passed=2)
    assert server.lines == ["POST /login", MADE, READ, REMOVED, RESET] * 2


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
