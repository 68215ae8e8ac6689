"""Where `init` finds the app and its spec."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from tests.support.cli import lingtest
from tests.support.project import Project, users_spec
from tests.support.server import Reply, serve

FASTAPI = """
from contextlib import asynccontextmanager
from fastapi import FastAPI

@asynccontextmanager
async def lifespan(app):
    raise ConnectionError("no database")
    yield

app = FastAPI(lifespan=lifespan, {})

@app.get("/ping")
def ping(): ...
"""
MOUNTED = """
from fastapi import FastAPI

v2 = FastAPI()
v2.get("/ping")(lambda: None)
app = FastAPI()
app.mount("/v2", v2)
"""
FLASK = """
from flask import Flask

def create_app(config=None):
    app = Flask(__name__)
    app.add_url_rule({address!r}, "spec", lambda: {answer!r})
    app.add_url_rule("/svc/me", "me", lambda: {{"id": 1}})
    return app
"""
SMOREST = """
from types import SimpleNamespace as Thing
from flask import Flask

app = Flask(__name__)
app.extensions["flask-smorest"] = {{"apis": {{"": {{"ext_obj": Thing(spec=Thing(to_dict=lambda: {}))}}}}}}
"""
DJANGO_SETTINGS = """
SECRET_KEY, ROOT_URLCONF, ALLOWED_HOSTS = "test", "site1.urls", ["shop.test"]
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "rest_framework", "drf_spectacular"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "/missing/db", "ATOMIC_REQUESTS": True}}
REST_FRAMEWORK = {"DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema"}
SPECTACULAR_SETTINGS = {"TITLE": "By the command", "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAdminUser"]}
"""
DJANGO_URLS = """
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.decorators import api_view

urlpatterns = [path("ping/", api_view()(lambda request: None))]
"""
SCHEMA_VIEW = """
view = SpectacularAPIView.as_view(custom_settings={"TITLE": "By the view"})
urlpatterns += [path("any/", include([path("where/", view)]))]
"""
CHOOSES = "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site1.{}')\n"
WSGI = "from django.core.wsgi import get_wsgi_application\napplication = get_wsgi_application()\n"
FACTORY = "import fastapi\ndef build(settings):\n    return fastapi.FastAPI()\n"


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


def write_all(project, files):
    for name, text in files.items():
        project.write(name, text)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"main.py": MOUNTED}, "lingtest init --app main:app"),
        ({"app/main.py": MOUNTED, "tests/main.py": MOUNTED}, "lingtest init --app app.main:app"),
        ({"src/shop/main.py": MOUNTED, "src/shop/__init__.py": ""}, "lingtest init --app shop.main:app"),
        (
            {"backend/app/main.py": MOUNTED, "backend/app/__init__.py": "", "app.py": "def broken("},
            "cd backend && lingtest init --app app.main:app",
        ),
        ({"shop/__init__.py": FLASK.format(address="/", answer="")}, "lingtest init --app 'shop:create_app()'"),
        ({"shop/factory.py": FACTORY, "shop/asgi.py": "api = build(1)"}, "lingtest init --app shop.asgi:api"),
        (
            {"manage.py": CHOOSES.format("local"), "site1/wsgi.py": CHOOSES.format("local") + WSGI},
            "lingtest init --app site1.wsgi:application",
        ),
        (
            {"manage.py": CHOOSES.format("local"), "site1/wsgi.py": CHOOSES.format("production") + WSGI},
            "DJANGO_SETTINGS_MODULE=site1.local lingtest init --app site1.wsgi:application",
        ),
    ],
)
def test_an_app_that_is_found_is_named_and_not_run(project, files, command):
    write_all(project, {name: f"open('ran', 'w').close()\n{text}" for name, text in files.items()})
    done = lingtest("init", input="y\n")
    assert (done.code, done.err.rpartition("run: ")[2].strip()) == (2, command)
    assert not {"ran", "cases", "lingtest.toml"} & {path.name for path in project.path.iterdir()}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"n\n", 2)])
def test_a_terminal_is_asked_before_the_app_is_imported(project, answer, code):
    import pty

    project.write("main.py", "open('ran', 'w').close()\n" + FASTAPI.format(""))
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "wb", buffering=0) as keyboard, os.fdopen(theirs, "rb") as stdin:
        keyboard.write(answer)
        done = subprocess.run([sys.executable, "-m", "pytest_lingtest", "init"], stdin=stdin, capture_output=True)
    assert b"Import main:app" in done.stderr
    assert (done.returncode, (project.path / "ran").exists()) == (code, code == 0)


@pytest.mark.parametrize("arguments", ["openapi_url='/api/v1/openapi.json'", "openapi_url=None"])
def test_fastapi_gives_its_spec_without_being_started(project, arguments):
    wrapped = "from starlette.middleware.gzip import GZipMiddleware\napp = GZipMiddleware(app)"
    project.write("shop.py", FASTAPI.format(arguments) + wrapped)
    done = lingtest("init", "--app", "shop:app")
    assert list(project.read("openapi.json")["paths"]) == ["/ping"]
    assert done.out.endswith("When the API changes, run: lingtest init --refresh\n")


def test_a_mounted_app_is_tested_under_its_prefix(project):
    project.write("shop.py", MOUNTED)
    lingtest("init", "--app", "shop:app")
    project.pytest("cases").assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("address", "write"),
    [("/svc/swagger.json", json.dumps), ("/apispec_1.json", json.dumps), ("/meta/spec.yaml", yaml.safe_dump)],
)
def test_flask_is_asked_at_the_address_in_its_url_map(project, address, write):
    spec = users_spec(servers=[{"url": "/svc"}])
    project.write("shop.py", FLASK.format(address=address, answer=write(spec)))
    lingtest("init", "--app", "shop:create_app()")
    assert project.read("openapi.json") == spec
    project.pytest("cases/untagged.json::get_me").assert_outcomes(passed=1)


def test_flask_smorest_need_not_serve_its_spec(project):
    project.write("shop.py", SMOREST.format(users_spec()))
    lingtest("init", "--app", "shop:app")
    assert project.read("openapi.json") == users_spec()


@pytest.mark.parametrize(("urls", "title"), [("", "By the command"), (SCHEMA_VIEW, "By the view")])
def test_django_gives_its_spec_without_a_database_or_a_login(project, urls, title):
    files = {"settings": DJANGO_SETTINGS, "urls": DJANGO_URLS + urls, "wsgi": CHOOSES.format("settings") + WSGI}
    write_all(project, {f"site1/{name}.py": text for name, text in files.items()})
    project.write("manage.py", CHOOSES.format("settings"))
    done = project.pytester.run(sys.executable, "-m", "pytest_lingtest", "init", "--app", "site1.wsgi:application")
    assert project.read("openapi.json")["info"]["title"] == title
    done.stdout.fnmatch_lines(["Cases are sent as a new user*", "  export DJANGO_SETTINGS_MODULE=site1.settings *"])


def test_refresh_replaces_the_saved_spec_but_not_when_the_app_has_none(project):
    project.write("shop.py", FASTAPI.format(""))
    project.write("closed.py", FLASK.format(address="/openapi.json", answer=("", 403)))
    project.write("openapi.json", users_spec())

    done = lingtest("init", "--refresh", "--app", "closed:create_app()")
    assert (done.code, project.read("openapi.json")) == (2, users_spec())
    assert "GET /openapi.json answered 403" in done.err

    assert lingtest("init", "--refresh", "--app", "shop:app").code == 0
    assert list(project.read("openapi.json")["paths"]) == ["/ping"]


def test_a_file_that_is_no_spec_is_not_replaced(project):
    project.write("shop.py", FASTAPI.format(""))
    project.write("openapi.json", {"mine": 1})
    done = lingtest("init", "--app", "shop:app")
    assert (done.code, project.read("openapi.json")) == (2, {"mine": 1})


@pytest.mark.parametrize("address", ["/api/v1/openapi.json", "/api/schema/", "/swagger.json", "/apispec_1.json"])
def test_a_server_is_searched_at_the_usual_addresses(project, address):
    with serve({f"GET {address}": users_spec(), "GET /": {"hello": 1}, "*": Reply(404)}) as server:
        assert f"Read {server.url}{address}." in lingtest("init", server.url).out
        assert lingtest("init", "--refresh").out.endswith(f"run: lingtest init {server.url}{address}\n")
    assert {seen.method for seen in server.seen} == {"GET"}


@pytest.mark.parametrize(
    "page",
    [
        "<script>SwaggerUIBundle({url: '/my-own/def'})</script>",
        '<script>SwaggerUIBundle({url: "/my\\u002Down/def"})</script>',
        '<redoc spec-url="my-own/def"></redoc>',
    ],
)
def test_a_docs_page_names_the_spec(project, page):
    with serve({"GET /docs": Reply(200, page), "GET /my-own/def": users_spec(), "*": Reply(404)}) as server:
        assert f"Read {server.url}/my-own/def." in lingtest("init", "--base-url", server.url).out


def test_a_link_to_another_server_is_not_followed(project):
    with serve({"*": users_spec()}) as other, serve({"*": Reply(200, f"<a url='{other.url}/a.json'>")}) as server:
        done = lingtest("init", f"{server.url}/docs")
    assert (done.code, other.seen) == (2, [])
    assert "no spec was found there" in done.err


@pytest.mark.parametrize(
    ("start", "paths", "warning"),
    [
        ('app.get("/late")(lambda: None)', ["/ping", "/late"], None),
        ('raise ConnectionError("no database")', ["/ping"], "ConnectionError: no database"),
        ("raise SystemExit(1)", ["/ping"], "SystemExit"),
        ('await __import__("asyncio").sleep(60)', ["/ping"], "its lifespan took over"),
    ],
)
def test_a_lifespan_may_add_routes_and_need_not_work(project, monkeypatch, start, paths, warning):
    if "sleep" in start:
        monkeypatch.setattr("pytest_lingtest.workflows.scaffold.app_specs._LIFESPAN_S", 0.05)
    project.write("main.py", FASTAPI.format("").replace('raise ConnectionError("no database")', start))
    done = lingtest("init", "--app", "main:app")
    assert (done.code, list(project.read("openapi.json")["paths"])) == (0, paths), done.text
    assert warning in done.text if warning else "did not start" not in done.text
