"""In-process clients of the user's: what they add to a request, and an app's exception."""

import flask
import httpx
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from pytest_lingtest.errors import InputError
from tests.support.engine import checks, play, play_one, statuses, step


def crash():
    raise KeyError("boom")


def fastapi_app():
    app = FastAPI()
    app.get("/crash")(crash)
    app.get("/ok")(lambda: {"ok": True})
    return app


def flask_app():
    app = flask.Flask(__name__)
    app.testing, app.secret_key = True, "only-for-tests"
    app.get("/crash")(crash)
    app.add_url_rule("/ok", "ok", lambda: {"ok": True})

    @app.post("/echo/<name>")
    def echo(name):
        request, user = flask.request, flask.session.get("user")
        flask.session["user"] = "someone else"
        return [name, request.args["q"], request.json, user, request.headers.get("Authorization")]

    return app


CLIENTS = {
    "Starlette": lambda: TestClient(fastapi_app()),
    "ASGITransport": lambda: httpx.AsyncClient(transport=httpx.ASGITransport(fastapi_app())),
    "WSGITransport": lambda: httpx.Client(transport=httpx.WSGITransport(flask_app())),
    "Flask": lambda: flask_app().test_client(),
}


@pytest.mark.parametrize("name", CLIENTS)
def test_an_apps_exception_is_its_server_error(name):
    report = play(None, step("GET /crash"), step("GET /ok"), target={"client": CLIENTS[name]()})
    assert (statuses(report), checks(report.results[0])) == (["failed", "passed"], ["server_error"])
    assert "in crash\n" in (body := report.results[0].exchanges[0].response.body)
    assert "KeyError: 'boom'" in body


def test_an_exception_of_the_clients_own_is_not_the_apps():
    client = CLIENTS["WSGITransport"]()
    client.event_hooks["response"] = [httpx.Response.raise_for_status]
    result = play_one(None, step("GET /missing"), target={"client": client})
    assert (result.status, "HTTPStatusError" in result.error) == ("error", True)


def test_flasks_client_lends_its_session_and_headers_to_the_default_identity_alone():
    client = flask_app().test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer sesame"
    with client.session_transaction() as session:
        session["user"] = "ann"

    def echo(*identity, **keys):
        expected = [{"jsonpath": "$", "equals": ["é 名?", "a&b", {"n": 1}, *identity]}]
        return step("POST /echo/${var.name}", query={"q": "a&b"}, body={"n": 1}, assertions=expected, **keys)

    cases = [echo("ann", "Bearer sesame")] * 2 + [echo(None, None, auth=False)]
    with client:
        assert statuses(play(None, *cases, target={"client": client}, variables={"name": "é 名?"})) == ["passed"] * 3


def test_an_auth_that_works_only_in_async_code_is_refused():
    class Refreshing(httpx.Auth):
        async def async_auth_flow(self, request):
            yield request

    result = play_one(None, step("GET /ok"), target={"client": CLIENTS["ASGITransport"](), "auth": Refreshing()})
    assert "Refreshing has only an async_auth_flow" in result.error


def test_an_unknown_client_is_refused_with_those_that_work():
    with pytest.raises(InputError, match=r"builtins\.object.*httpx\.Client or AsyncClient"):
        play(None, step("GET /ok"), target={"client": object()})
