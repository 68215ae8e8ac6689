"""Django and DRF on PostgreSQL. A session is slow to start, so each runs several folders, one a way to connect."""

import pytest

from tests.support.project import case

pytestmark = pytest.mark.usefixtures("postgres")

VIEWS = """
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.http import JsonResponse, StreamingHttpResponse

def crash(request):
    raise KeyError("boom")

def bad_query(request):
    connection.cursor().execute("SELECT nothing")

def duplicate(request):
    User.objects.create(username="ann")

def cookie(request):
    with transaction.atomic(durable=True):
        response = JsonResponse({"had": "seen" in request.COOKIES, "q": request.GET.get("q")})
    response.set_cookie("seen", "1")
    return response

def events(request):
    async def forever():
        while True:
            yield "data: tick\\n\\n"
    ticks = forever() if hasattr(request, "scope") else iter(lambda: "data: tick\\n\\n", None)
    return StreamingHttpResponse(ticks, content_type="text/event-stream")

urlpatterns += [path(view.__name__, view) for view in (crash, bad_query, duplicate, cookie, events)]
"""
LOGINS = """
[identities.bob]
type = "login"
path = "/api/token/"
body = {username = "bob", password = "sesame-bob"}
capture = "$.token"
prefix = "Token"
"""
CONFTEST = """
import pytest
from rest_framework.authtoken.models import Token
from rest_framework.test import APIClient

@pytest.fixture(autouse=True)
def bob(db, django_user_model):
    django_user_model.objects.create_user("bob", password="sesame-bob")

@pytest.fixture
def header(user):
    return f"Token {Token.objects.create(user=user).key}"
"""
BY_TOKEN = "@pytest.fixture\ndef lingtest_auth(header): return header\n"
CLIENT = "@pytest.fixture\ndef lingtest_client(client, user, header):\n    {}\n    return client"
WAYS = {
    "app": BY_TOKEN,
    "force_login": CLIENT.format("client.force_login(user)"),
    "force_authenticate": CLIENT.format("client = APIClient(); client.force_authenticate(user)"),
    "credentials": CLIENT.format("client = APIClient(); client.credentials(HTTP_AUTHORIZATION=header)"),
}


def me(id, name, **keys):
    return case(id, "/api/users/me/", assertions=[{"jsonpath": "$.username", "equals": name}], **keys)


def then_reads(id, path, **keys):
    """The transaction must still work after this request."""
    return case(id, path, then=[{"method": "GET", "path": "/api/shelves/${shelf.id}/", "expected_status": 200}], **keys)


COOKIE = {"query": {"q": "é &"}, "assertions": [{"jsonpath": "$", "equals": {"had": False, "q": "é &"}}]}
CASES = [
    me("as_bob", "bob", auth="bob"),
    case("bob_is_new_and_logs_in_again", "/api/shelves/${shelf.id}/", auth="bob", expected_status=404),
    case("wrong_credentials", "/api/users/me/", auth="invalid", expected_status=401),
    case("cookie", "/cookie", **COOKIE, then=[{"method": "GET", "path": "/cookie", **COOKIE}]),
    then_reads("events", "/events"),
    case("crash", "/crash"),
    case("bad_query", "/bad_query", needs=["shelf"]),
    case("duplicate", "/duplicate", needs=["shelf"]),
]
RAISED = {"crash": "KeyError: 'boom'", "bad_query": "ProgrammingError", "duplicate": "IntegrityError"}


@pytest.fixture
def library(sample):
    project = sample("django_library")
    project.write("library/urls.py", (project.path / "library/urls.py").read_text() + VIEWS)
    project.write("lingtest.toml", LOGINS)
    return project


def add_way(project, name, conftest, cases=CASES):
    document = project.read("cases/api.json")
    project.write(f"{name}/cases.json", document | {"cases": document["cases"] + cases})
    project.write(f"{name}/conftest.py", CONFTEST + conftest)


def run(project, *arguments):
    project.pytester.runpytest_subprocess("-plingtest", "-pdjango", "--lingtest-report=report.json", *arguments)
    return project.read("report.json")


def assert_only_crashes_fail(report, count):
    results = [each for each in report["results"] if not each["file"].startswith("blocked")]
    assert len(results) == count
    wrong = [each for each in results if each["status"] != ("failed" if each["case_id"] in RAISED else "passed")]
    assert not [(each["file"], each["case_id"], each["error"]) for each in wrong]
    for result in (each for each in results if each["case_id"] in RAISED):
        (response,) = (each["response"] for each in result["exchanges"] if each.get("role", "step") == "step")
        assert RAISED[result["case_id"]] in response["body"]
        assert f"in {result['case_id']}\n" in response["body"]  # the view's own frame
    assert not report.get("leftovers")


def test_test_clients_and_a_wsgi_app_run_inside_the_transaction(library):
    for name, conftest in WAYS.items():
        add_way(library, name, conftest)
    login = {"username": "ann", "password": "sesame-ann"}
    library.cases([case(f"login_{n}", "/api/token/", "POST", body=login) for n in range(4)], "blocked/cases.json")
    report = run(library, "--lingtest-app=library.wsgi:application", *WAYS, "blocked")
    assert_only_crashes_fail(report, len(WAYS) * (8 + len(CASES)))
    blocked = [each for each in report["results"] if each["file"].startswith("blocked")]
    assert [each["status"] for each in blocked] == ["error"] * 4
    assert all("Request its db fixture" in each["error"] for each in blocked)


def test_an_asgi_app_runs_inside_the_transaction(library):
    add_way(library, "app", BY_TOKEN)
    assert_only_crashes_fail(run(library, "--lingtest-app=library.asgi:application", "app"), 8 + len(CASES))


def test_the_project_and_a_live_server_pass_with_two_workers_in_random_order(library):
    live = "@pytest.fixture(scope='session')\ndef lingtest_base_url(live_server): return live_server\n"
    add_way(library, "live", BY_TOKEN + live, CASES[:2])
    assert_only_crashes_fail(run(library, "-prandomly", "-pxdist", "-n2"), 8 + 10)


IN_THE_DATABASE = """
import pytest
from django.contrib.auth.models import User

@pytest.fixture
def users():
    return User.objects

@pytest.fixture
def lingtest_client(client):
    return client

def pytest_lingtest_check(name, args, getfixturevalue):
    return getfixturevalue("users").filter(username=args).exists()
"""


def test_the_django_db_mark_and_a_check_that_looks_in_the_database(library):
    def sign_up(id, stored, **keys):
        body, checks = {"username": "eve", "password": "sesame-eve"}, [{"check": "is_stored", "args": stored}]
        return case(id, "/api/users/", "POST", body=body, expected_status=201, assertions=checks, **keys)

    marked = {"marks": ["django_db"]}
    cases = [sign_up("stored", "eve", **marked), sign_up("missing", "mallory", **marked), sign_up("unmarked", "eve")]
    library.cases(cases, "marked/cases.json", schema_version=2)
    library.write("marked/conftest.py", IN_THE_DATABASE)
    run(library, "marked", "--strict-markers")
    assert library.verdicts() == {"stored": "passed", "missing": "failed", "unmarked": "error"}
