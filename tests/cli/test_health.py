"""`lingtest health` and its history."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from tests.support.cli import lingtest
from tests.support.server import Raw, Reply, roundrobin, serve
from tests.support.specs_to_diff import document

SAMPLE = Path(__file__).with_name("health-history-v1.sql")
HISTORY = Path(".lingtest/health.sqlite")


def get(**parameter):
    return {"get": {"parameters": [{"schema": {"type": "string"}} | parameter] if parameter else []}}


SPEC = document(
    {
        "/ping": get(),
        "/me": get(name="Authorization", required=True, **{"in": "header"}),
        "/search": get(name="q", required=True, **{"in": "query"}),
        "/users/{id}": get() | {"delete": {}},
        "/logout": get(),
        "/reset": {"post": {}},
    }
)


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("openapi.json").write_text(json.dumps(SPEC))
    with serve({"*": Reply(200)}) as server:
        yield server


def health(api, *flags):
    return lingtest("health", "openapi.json", "--base-url", api.url, *flags)


def endpoints(api, *flags):
    return json.loads(health(api, "--format", "json", *flags).out)["endpoints"]


def execute(script):
    HISTORY.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(HISTORY)) as database:
        database.executescript(script)


def test_every_get_that_needs_no_input_is_checked(api):
    done = health(api)
    assert (done.code, api.lines) == (0, ["GET /ping", "GET /me"])
    assert f"2 up, 0 reachable, 0 down at {api.url}" in done.out


@pytest.mark.parametrize(
    ("reply", "state", "code"),
    [(Reply(302), "up", 0), (Reply(401), "reachable", 0), (Reply(503), "down", 1), (Raw([]), "down", 1)],
)
def test_it_exits_1_when_something_is_down(api, reply, state, code):
    api.routes = {"GET /me": reply} | api.routes
    done = health(api, "--format", "yaml")
    found = yaml.safe_load(done.out)
    assert (done.code, found["healthy"], [each["state"] for each in found["endpoints"]]) == (
        code,
        not code,
        ["up", state],
    )


def test_a_wrong_base_path_is_not_healthy(api):
    api.routes = {}
    done = health(api)
    assert (done.code, "is the base URL right" in done.out) == (1, True)


def test_a_login_that_fails_is_down_and_a_missing_variable_is_bad_input(api):
    login = '[identities.default]\ntype = "login"\npath = "/login"\ncapture = "$.token"\n'
    api.routes = {"*": Reply(500)}
    Path("lingtest.toml").write_text(login)
    assert [each["state"] for each in endpoints(api)] == ["down", "down"]
    Path("lingtest.toml").write_text(login + 'body = {password = "${env.NOT_SET_ANYWHERE}"}')
    assert health(api).code == 2


def test_named_endpoints_and_retries(api):
    api.routes = {"*": roundrobin(Reply(503), Reply(200))}
    (checked,) = endpoints(api, "--endpoint", "/users/7", "--retries", "1", "--backoff", "0")
    assert (checked["endpoint"], checked["state"], api.lines) == ("GET /users/7", "up", ["GET /users/7"] * 2)


@pytest.mark.parametrize(
    ("endpoint", "message"), [("DELETE /users/7", "only reads"), ("/pong", "nearest are: GET /ping")]
)
def test_a_wrong_endpoint_sends_nothing(api, endpoint, message):
    done = health(api, "--endpoint", endpoint)
    assert (done.code, message in done.err, api.seen) == (2, True, [])


def test_each_base_url_has_its_own_history(api):
    api.routes = {"GET /ping": roundrobin(Reply(200), Reply(500), Reply(200))} | api.routes
    runs = [endpoints(api)[0] for _ in range(4)]
    assert [(run["checks"], run["uptime_percent"]) for run in runs] == [(1, 100), (2, 50), (3, 66.7), (4, 75)]
    assert [each["state"] for each in runs[-1]["trend"]] == ["up", "down", "up", "up"]
    with serve({"*": Reply(200)}) as other:
        assert endpoints(other)[0]["checks"] == 1


def test_a_version_1_history_is_read(api):
    execute(SAMPLE.read_text().replace("http://api.example", api.url))
    api.routes = {"*": Reply(503)}
    (ping,) = endpoints(api, "--endpoint", "/ping")
    assert (ping["checks"], ping["uptime_percent"], ping["p50_ms"], ping["p95_ms"]) == (8, 62.5, 30, 700)
    assert "▁▁x▁x█▁xx" in health(api, "--endpoint", "/ping").out


def test_a_new_history_has_the_layout_of_the_sample(api):
    def layout():
        with closing(sqlite3.connect(HISTORY)) as database:
            names = ("user_version", "application_id", "table_info(checks)")
            return [database.execute(f"PRAGMA {name}").fetchall() for name in names]

    health(api)
    written = layout()
    HISTORY.unlink()
    execute(SAMPLE.read_text())
    assert written == layout()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (SAMPLE.read_text() + "PRAGMA user_version = 2;", "is version 2"),
        ("CREATE TABLE orders (id);", "another program's database"),
        (None, "not a database"),
    ],
    ids=["later", "foreign", "text"],
)
def test_any_other_file_is_refused_and_left_alone(api, script, message):
    execute(script or "")
    if script is None:
        HISTORY.write_text("my notes, which are not a database\n")
    before = HISTORY.read_bytes()
    done = health(api)
    assert (done.code, message in done.err) == (2, True)
    assert (HISTORY.read_bytes(), api.seen) == (before, [])


def test_no_secret_reaches_the_output_or_the_history(api):
    secret = "canary-7d2k9x"
    url = api.url.replace("//", f"//ann:{secret}@")
    done = lingtest("health", "openapi.json", "--base-url", url, "--endpoint", f"/search?q=a&token={secret}x")
    assert done.code == 0
    assert secret not in done.text + HISTORY.read_bytes().decode("latin-1")
