"""Apps in this process, and the user's own client."""

import sys

import httpx
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from pytest_lingtest.errors import InputError, SafetyError, TransportError
from pytest_lingtest.run.target import Target
from tests.support.engine import checks, play, play_one, settings_for, statuses, step
from tests.support.server import Reply

ASGI = """
import asyncio, threading
from contextlib import asynccontextmanager
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse

events = []
unblocked = threading.Event()

@asynccontextmanager
async def lifespan(app):
    events.append("up")
    yield {"loop": asyncio.get_running_loop()}
    events.append("down")

app = FastAPI(lifespan=lifespan)

@app.post("/echo/{name}")
async def echo(name: str, n: int, request: Request):
    assert request.state.loop is asyncio.get_running_loop()
    return [name, n, await request.json()]

@app.get("/crash")
def crash():
    raise KeyError("boom")

@app.get("/hang")
async def hang():
    await asyncio.sleep(600)

@app.get("/block")
async def block():
    events.append(unblocked.wait(30))

@app.get("/events")
async def stream():
    async def forever():
        while True:
            yield "data: tick\\n\\n"
    return StreamingResponse(forever(), media_type="text/event-stream")
"""
WSGI = """
from flask import Flask, request

def create():
    app = Flask(__name__)
    app.testing = True
    app.post("/echo/<name>")(lambda name: [name, int(request.args["n"]), request.json])
    app.add_url_rule("/crash", "crash", lambda: {}["boom"])
    return app
"""
ECHO = step(
    "POST /echo/${var.name}",
    query={"n": 1},
    body={"a": 2},
    assertions=[{"jsonpath": "$", "equals": ["é 名", 1, {"a": 2}]}],
)


@pytest.mark.parametrize(("source", "app"), [(ASGI, "served:app"), (WSGI, "served:create()")], ids=["ASGI", "WSGI"])
def test_an_app_takes_writes_and_its_crash_is_a_server_error(module, source, app):
    module("served", source)
    report = play(None, ECHO, step("GET /crash"), ECHO, app=app, variables={"name": "é 名"}, workers=2)
    assert (statuses(report), checks(report.results[1])) == (["passed", "failed", "passed"], ["server_error"])
    assert "KeyError: 'boom'" in report.results[1].exchanges[0].response.body


def test_the_lifespan_surrounds_the_run_and_the_deadline_holds(module):
    module("served", ASGI)
    assert "timed out" in play_one(None, step("GET /hang"), app="served:app", timeout=0.05).error
    assert play_one(None, step("GET /events"), app="served:app").status == "passed"
    assert sys.modules["served"].events == ["up", "down"] * 2


def test_the_deadline_holds_while_the_app_blocks_its_event_loop(module):
    module("served", ASGI)
    with Target(settings_for(None, app="served:app", timeout=0.5)) as target:
        for _ in range(2):
            with pytest.raises(TransportError, match="timed out"):
                target.client().get("/block")
        assert sys.modules["served"].events == ["up"]
        sys.modules["served"].unblocked.set()


def test_an_asgi_app_needs_no_lifespan_and_its_exception_is_shown(module):
    module("served", "async def app(scope, receive, send):\n    raise KeyError(scope['type'])\n")
    assert "KeyError: 'http'" in play_one(None, step("GET /a"), app="served:app").exchanges[0].response.body


@pytest.mark.parametrize(
    ("source", "app", "said"),
    [
        ("", "served", "MODULE:NAME"),
        ("", "nowhere:app", "cannot be imported"),
        ("1 / 0", "served:app", "ZeroDivisionError"),
        ("", "served:app", "not an app"),
        (WSGI, "served:create", r"write served:create\(\)"),
        (
            ASGI.replace('events.append("up")', 'raise OSError("no database")'),
            "served:app",
            "did not start.*no database",
        ),
    ],
    ids=range(6),
)
def test_an_app_that_cannot_be_used_is_bad_input(module, source, app, said):
    module("served", source)
    with pytest.raises(InputError, match=said):
        play(None, step("GET /a"), app=app)


def test_a_users_client_lends_its_url_and_credentials_but_keeps_no_cookies(server):
    server.routes = {"*": Reply(302, headers={"set-cookie": "new=1", "location": "/b"})}
    given = {"headers": {"X-Key": "k1"}, "cookies": {"sid": "s1"}, "auth": ("a", "b"), "follow_redirects": True}
    with httpx.Client(base_url=server.url, **given) as client:
        play(None, step("GET /a"), step("GET /a"), step("GET /a", auth=False), target={"client": client})
    sent = [[seen.headers[name] for name in ("x-key", "cookie", "authorization")] for seen in server.seen]
    assert sent == [["k1", "sid=s1", "Basic YTpi"]] * 2 + [[None] * 3]


def test_starlettes_test_client_is_in_process():
    app = FastAPI()
    app.post("/a")(lambda: {"id": 1})
    with TestClient(app) as client:
        case = step("POST /a", assertions=[{"jsonpath": "$.id", "equals": 1}])
        assert play_one(None, case, target={"client": client}).status == "passed"


def test_our_client_carries_the_credentials_and_keeps_to_the_base_url(server):
    with Target(settings_for(f"{server.url}/v1", header=("X-Key: k1",))) as target, target.client() as client:
        assert client.post("/a", json=[1], params={"n": 1}).json() == {}
        with pytest.raises(SafetyError):
            client.get(f"{server.url}/v10")
    assert (server.lines, server.seen[0].headers["x-key"], server.seen[0].json) == (["POST /v1/a?n=1"], "k1", [1])
