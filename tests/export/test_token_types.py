"""The engine and an export send a token under the scheme that its `token_type` names."""

import json

from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.workflows.export import export
from pytest_lingtest.workflows.run import run
from tests.support.engine import settings_for, step
from tests.support.server import serve

OAUTH = {"type": "oauth2", "client_id": "c"}
LOGIN = {"type": "login", "capture": "$.access_token"}
BEARERS = ["bearer", "BEARER", " Bearer ", "BearerToken", "", None, 7, ["a"], "N_A", "bot", "access_token", "a\r\nb: c"]


def issued(token_type):
    return {"access_token": "t0ken", "token_type": token_type}


# The identity, what its login answers, and the Authorization header that follows.
LOGINS = [
    *((OAUTH, issued(written), "Bearer t0ken") for written in BEARERS),
    *((kind, issued(scheme), f"{scheme} t0ken") for kind in (OAUTH, LOGIN) for scheme in ("Token", "JWT")),
    (OAUTH, {"access_token": "t0ken"}, "Bearer t0ken"),
    (OAUTH | {"prefix": "Bearer"}, issued("JWT"), "Bearer t0ken"),
    (LOGIN | {"prefix": ""}, issued("JWT"), "t0ken"),
    (LOGIN | {"header": "X-Token"}, issued("JWT"), None),
    (LOGIN, {"access_token": "Key t0ken", "token_type": "Key"}, "Key t0ken"),
    (LOGIN | {"capture": "$.data['access_token']"}, {"data": issued("Token")}, "Token t0ken"),
    (LOGIN | {"capture": "$"}, '"t0ken"', "Bearer t0ken"),
]


def test_both_send_the_scheme_that_the_server_named(tmp_path, run_exported):
    identities = {
        f"user{number}": identity | {"token_url" if identity["type"] == "oauth2" else "path": f"/{number}"}
        for number, (identity, *_) in enumerate(LOGINS)
    }
    file = tmp_path / "cases.json"
    cases = [step("GET /a", id=name, auth=name) for name in identities]
    file.write_text(json.dumps({"schema_version": 2, "cases": cases}))
    routes = {f"POST /{number}": answer for number, (_, answer, _) in enumerate(LOGINS)} | {"GET /a": {}}
    with serve(routes) as server:
        settings = settings_for(server.url, identities=identities)
        run(load_suites([file]), settings)
        plan = [(node, None) for node in export([file], tmp_path / "out", settings).tests.values()]
        run_exported(tmp_path / "out", plan, {"LINGTEST_BASE_URL": server.url})
    sent = [seen.headers["authorization"] for seen in server.seen if seen.path == "/a"]
    assert sent == [header for *_, header in LOGINS] * 2
