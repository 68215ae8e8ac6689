"""The conftest.py that `init` writes for the fixtures that a project has."""

import sys

import pytest

from tests.support.cli import lingtest
from tests.support.project import Project, users_spec

APP = """
from fastapi import Depends, FastAPI, HTTPException
from fastapi.security import {scheme}

app = FastAPI()

def get_db():
    raise ConnectionError("not the test database")

@app.get("/me")
def me(given=Depends({scheme}({arguments})), db=Depends(get_db)):
    if getattr(given, "credentials", given) != "sesame-token":
        raise HTTPException(401)
"""
IMPORTS = """
import httpx, pytest
from fastapi.testclient import TestClient
import main
"""


def fixture(signature, body, prefix=""):
    return f"@pytest.fixture\n{prefix}def {signature}:\n    {body}\n"


DB = fixture("db(monkeypatch)", "monkeypatch.setitem(main.app.dependency_overrides, main.get_db, lambda: 1)")
CLIENT = fixture("client(db)", "return TestClient(main.app)")
TOKEN = fixture("token()", "return 'sesame-token'")
HEADER = "{'Authorization': 'Bearer sesame-token'}"
ASYNC = "return httpx.AsyncClient(transport=httpx.ASGITransport(main.app), base_url='http://test')"
DECOYS = [
    fixture("redis_client()", "raise OSError"),
    fixture("api_client()", "return lambda: TestClient(main.app)"),
    fixture("jwt()", "def make(user): ...\n    return make"),
    fixture("expired_token()", "return 'old'"),
    fixture("admin_token()", "raise OSError"),
]
PROJECTS = {
    "client, access_token": [*DECOYS, DB, CLIENT, TOKEN.replace("def token", "def access_token")],
    "client, db, auth_headers": [DB, CLIENT.replace("(db)", "()"), fixture("auth_headers()", f"return {HEADER}")],
    "my_client": [DB, CLIENT, fixture("my_client(client)", f"client.headers.update({HEADER}); return client")],
    "async_client, token": [DB, fixture("async_client(db)", ASYNC, "async "), TOKEN],
    "app, token": [DB, fixture("app(db)", "return main.app"), TOKEN],
    "db, token": [DB, TOKEN],
}


@pytest.fixture
def project(pytester, monkeypatch):
    project = Project(pytester, monkeypatch)
    project.write("pytest.ini", "[pytest]\naddopts = -p lingtest -p anyio\npythonpath = .\n")
    project.write("main.py", APP.format(scheme="HTTPBearer", arguments=""))
    return project


def with_fixtures(project, *fixtures, path="conftest.py"):
    return project.write(path, "\n".join([IMPORTS, fixture("anyio_backend()", "return 'asyncio'"), *fixtures]))


@pytest.mark.parametrize("uses", PROJECTS)
def test_the_cases_pass_with_the_fixtures_that_the_project_has(project, uses):
    with_fixtures(project, *PROJECTS[uses])
    done = lingtest("init", "--app", "main:app")
    assert f"Wrote cases/conftest.py, which uses the fixtures {uses}." in done.out
    assert "  pytest cases --lingtest-calibrate --lingtest-snapshot " in done.out
    assert ("try admin_token there" in done.out) == (DECOYS[-1] in PROJECTS[uses])
    assert "export" not in done.out
    project.pytest("cases").assert_outcomes(passed=3)


def test_a_key_goes_in_the_header_that_the_spec_names(project):
    project.write("main.py", APP.format(scheme="APIKeyHeader", arguments="name='X-Key'"))
    with_fixtures(project, DB, CLIENT, TOKEN)
    lingtest("init", "--app", "main:app")
    project.pytest("cases").assert_outcomes(passed=3)


def test_cases_go_below_the_fixtures_and_stay_there(project):
    with_fixtures(project, DB, CLIENT, TOKEN, path="tests/fixtures.py")
    project.write("tests/conftest.py", "from tests.fixtures import *")
    assert "Wrote tests/cases: 3 cases." in lingtest("init", "--app", "main:app").out
    assert "Kept tests/cases: 3 cases." in lingtest("init", "--refresh").out
    project.pytest().assert_outcomes(passed=3)
    assert "cannot use the fixtures of tests/conftest.py" in lingtest("init", "-o", "cases").err


def test_the_commands_fit_another_folder_and_settings_without_the_app(project):
    with_fixtures(project, DB, TOKEN)
    project.write("lingtest.toml", "timeout = 3")
    done = lingtest("init", "--app", "main:app", "-o", "api")
    command = "pytest api -o 'lingtest_files=api/*.json' --lingtest-app main:app"
    assert f"  {command}\n" in done.out
    assert done.out.endswith("lingtest init --refresh --app main:app -o api\n")
    project.pytest(*command.replace("'", "").split()[1:]).assert_outcomes(passed=3)


def test_a_login_that_is_not_known_is_asked_for(project, monkeypatch):
    with_fixtures(project, DB, CLIENT)
    done = lingtest("init", "--app", "main:app")
    assert "Cases need credentials. Set API_TOKEN, or write a fixture" in done.out
    assert "  export API_TOKEN=..." in done.out
    monkeypatch.setenv("API_TOKEN", "sesame-token")
    project.pytest("cases").assert_outcomes(passed=3)


def test_a_conftest_that_exists_is_not_changed(project):
    path = with_fixtures(project, DB, CLIENT, TOKEN, path="cases/conftest.py")
    before = path.read_text()
    done = lingtest("init", "--app", "main:app")
    assert path.read_text() == before

    shown = [line.removeprefix("    ") for line in done.out.splitlines() if line.startswith("    ")]
    path.write_text("\n".join([before, *shown]))
    project.pytest("cases").assert_outcomes(passed=3)
    assert "conftest.py" not in lingtest("init").out


@pytest.mark.parametrize(
    ("fixtures", "arguments", "said"),
    [
        ([], ["--app", "main:app"], "cases write to the app's own database"),
        ([DB, CLIENT, TOKEN], ["--base-url", "http://127.0.0.1:8001"], "Next, with the API running"),
        ([DB, CLIENT, TOKEN], [], "with no server, run: lingtest init --app main:app"),
    ],
)
def test_none_is_written_for_a_server_or_without_fixtures(project, fixtures, arguments, said):
    project.write("api.json", users_spec())
    with_fixtures(project, *fixtures)
    assert said in lingtest("init", *arguments).out
    assert not (project.path / "cases/conftest.py").exists()


USER = fixture("user(django_user_model)", "return django_user_model.objects.create()")
API_CLIENT = fixture("api_client()", "return APIClient()")
LOGGED_IN = fixture("as_ann_client(api_client, user)", "api_client.force_authenticate(user); return api_client")


@pytest.mark.parametrize(
    ("app", "fixtures", "has_drf", "lines"),
    [
        ("Flask(__name__)", [fixture("app()", "return main.app")], True, ["(app):", "return app.test_client()"]),
        ("get_wsgi_application()", [], True, ["(db, django_user_model):", "client.force_authenticate(user)"]),
        ("get_wsgi_application()", [USER], False, ["(db, user, client):", "client.force_login(user)"]),
        ("get_wsgi_application()", [USER, API_CLIENT], True, ["api_client.force_authenticate(user)"]),
        ("get_wsgi_application()", [USER, API_CLIENT, LOGGED_IN], True, ["(db, as_ann_client):\n    return"]),
    ],
)
def test_the_client_fits_the_framework(project, monkeypatch, app, fixtures, has_drf, lines):
    if not has_drf:
        monkeypatch.setitem(sys.modules, "rest_framework", None)
    project.write("main.py", f"app = {app}")
    project.write("api.json", users_spec())
    with_fixtures(project, *fixtures)
    lingtest("init", "--app", "main:app")
    written = (project.path / "cases/conftest.py").read_text()
    assert [line for line in lines if line in written] == lines
