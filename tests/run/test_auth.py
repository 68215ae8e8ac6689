"""Identities, and how they are fitted to the spec."""

import base64
import itertools
import json
import sys
import time

import httpx
import pytest

from pytest_lingtest.config.identities import parse_identities
from pytest_lingtest.run.auth import tokens
from tests.support.engine import play, play_one, statuses, step
from tests.support.server import Raw, Reply, roundrobin

BEARER = {"type": "bearer", "token": "the-token"}
BASIC = {"type": "basic", "username": "ann", "password": "the-word"}
LOGIN = {"type": "login", "path": "/login", "body": {"user": "ann", "password": "${env.WORD}"}, "capture": "$.jwt"}
ANN = "Basic " + base64.b64encode(b"ann:the-word").decode()


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("WORD", "the-word")


def carried(seen):
    names = ("authorization", "x-key", "x-app", "x-tenant", "cookie")
    return {name: seen.headers[name] for name in names if name in seen.headers} | seen.query


@pytest.mark.parametrize(
    ("credential", "sent"),
    [
        (BEARER, {"authorization": "Bearer the-token"}),
        (BEARER | {"prefix": "token"}, {"authorization": "token the-token"}),
        (BASIC | {"password": "${env.WORD}"}, {"authorization": ANN}),
        ({"type": "api_key", "key": "${var.k}", "header": "X-Key"}, {"x-key": "k+1"}),
        ({"type": "api_key", "key": "k+1", "query": "key"}, {"key": ["k+1"]}),
        ({"type": "api_key", "key": "k+1", "cookie": "sid"}, {"cookie": "sid=k+1"}),
        (
            {"type": "command", "command": [sys.executable, "-Sc", "print('printed')"]},
            {"authorization": "Bearer printed"},
        ),
    ],
)
def test_each_kind_of_credential(server, credential, sent):
    play(server.url, step("GET /a"), identities={"default": credential}, variables={"k": "k+1"})
    assert carried(server.seen[0]) == sent


def secured(*security):
    schemes = {
        "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "app": {"type": "apiKey", "in": "query", "name": "app"},
        "jwt": {"type": "http", "scheme": "bearer"},
        "basic": {"type": "http", "scheme": "basic"},
        "other": {"type": "apiKey", "in": "cookie", "name": "other"},
    }
    operation = {"security": [{name: [] for name in names} for names in security], "responses": {"200": {}}}
    return {"paths": {"/a": {"get": operation}}, "components": {"securitySchemes": schemes}}


@pytest.mark.parametrize(
    ("security", "sent"),
    [
        ([["basic"]], {"authorization": ANN}),
        ([["jwt"], ["basic"]], {"authorization": "Bearer the-token"}),
        ([["key", "app"]], {"x-key": "k1", "app": ["k2"]}),
        ([["key", "other"], ["app", "basic"]], {"app": ["k2"], "authorization": ANN}),
        ([[], ["key"]], {"x-key": "k1"}),
        ([["other"]], {"authorization": "Bearer the-token", "x-key": "k1", "app": ["k2"]}),
        ([], {}),
    ],
)
def test_only_the_first_alternative_that_can_be_met_in_full_is_sent(server, security, sent):
    keys = [{"type": "api_key", "key": "k1", "scheme": "key"}, {"type": "api_key", "key": "k2", "scheme": "app"}]
    play(server.url, step("GET /a"), identities={"default": [BEARER, BASIC, *keys]}, spec=secured(*security))
    assert carried(server.seen[0]) == sent


@pytest.mark.parametrize(
    ("spec", "keys", "has_token"),
    [
        (secured(), {}, False),
        (secured(), {"auth": "default"}, True),
        (secured() | {"components": {}}, {}, True),
        (secured() | {"security": [], "paths": {"/a": {"get": {"responses": {"200": {}}}}}}, {}, True),
    ],
)
def test_an_operation_that_says_it_is_public_gets_runtime_headers_and_no_identity(server, spec, keys, has_token):
    play(server.url, step("GET /a", **keys), identities={"default": BEARER}, header=("X-Tenant: typed",), spec=spec)
    assert (server.seen[0].headers["x-tenant"], "authorization" in server.seen[0].headers) == ("typed", has_token)


def test_a_key_takes_its_place_from_the_spec_and_says_so_without_one(server):
    identities = {"default": {"type": "api_key", "key": "k1"}}
    play(server.url, step("GET /a"), identities=identities, spec=secured(["app"]))
    assert server.lines == ["GET /a?app=k1"]
    assert "X-API-Key" in play_one(server.url, step("GET /a"), identities=identities).error


def test_another_identity_and_none_drop_the_runtime_credentials_but_not_other_headers(server):
    cases = [step("GET /a"), *(step("GET /a", auth=who) for who in ("bob", False, "invalid"))]
    play(server.url, *cases, header=("X-Key: k1", "X-Tenant: acme"), identities={"default": BASIC, "bob": BEARER})
    mine, bobs, nobodys, wrong = map(carried, server.seen)
    assert mine == {"authorization": ANN, "x-key": "k1", "x-tenant": "acme"}
    assert (bobs, nobodys) == ({"authorization": "Bearer the-token", "x-tenant": "acme"}, {"x-tenant": "acme"})
    assert (wrong.keys(), "invalid" in wrong["x-key"]) == (mine.keys(), True)
    assert not base64.b64decode(wrong["authorization"].removeprefix("Basic ")).startswith(b"ann:")


def test_wrong_credentials_take_their_form_from_the_spec_when_there_are_no_right_ones(server):
    play(server.url, step("GET /a", auth="invalid"), spec=secured(["app", "jwt"]))
    assert carried(server.seen[0]).keys() == {"app", "authorization"}


def test_the_maker_cleans_up(server):
    case = step("POST /a", auth="bob", cleanup=step("DELETE /a"), then=[step("GET /a")])
    play(server.url, case, identities={"ann": BASIC, "bob": BEARER}, identity="ann")
    assert [seen.headers["authorization"] for seen in server.seen] == ["Bearer the-token", ANN, "Bearer the-token"]


def test_an_unknown_identity_is_an_error(server):
    result = play_one(server.url, step("GET /a", auth="bbo"), identities={"bbob": BEARER})
    assert (result.status, 'Did you mean "bbob"?' in result.error, server.seen) == ("error", True, [])


@pytest.fixture
def guarded(server):
    """Logs in at /login, and accepts the newest token until /logout."""
    numbers, valid = itertools.count(1), []

    def log_in(seen):
        if seen.json["password"] != "the-word":
            return Reply(401, {"detail": f"{seen.json['password']} is wrong"})
        valid[:] = [f"token-{next(numbers)}"]
        return {"jwt": valid[0], "expires_in": 100}

    server.routes = {
        "POST /login": log_in,
        "POST /logout": lambda _: valid.clear(),
        "GET /never": Reply(401),
        "*": lambda seen: {} if seen.headers.get("authorization", "").removeprefix("Bearer ") in valid else Reply(401),
    }
    return server


def logins(server):
    return server.lines.count("POST /login")


def test_all_workers_log_in_once_even_in_a_read_only_run(guarded):
    report = play(guarded.url, *[step("GET /a")] * 12, identities={"default": LOGIN}, workers=4, read_only=True)
    assert (statuses(report), logins(guarded)) == (["passed"] * 12, 1)


def test_a_token_that_stops_working_is_replaced(guarded):
    report = play(guarded.url, step("POST /logout"), step("GET /a"), identities={"default": LOGIN})
    assert (statuses(report), logins(guarded)) == (["passed"] * 2, 2)


def test_a_token_is_replaced_before_it_expires(guarded, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(tokens, "monotonic", lambda: now[0])
    play(
        guarded.url,
        *[step("GET /a")] * 3,
        identities={"default": LOGIN},
        on_result=lambda _: now.append(now.pop() + 48),
    )
    assert guarded.lines == ["POST /login", "GET /a", "GET /a", "POST /login", "GET /a"]


def test_a_jwt_tells_its_own_expiry(server, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(tokens, "monotonic", lambda: now[0])
    claims = base64.urlsafe_b64encode(json.dumps({"exp": time.time() + 600}).encode()).decode().rstrip("=")
    server.routes = {"*": {"jwt": f"head.{claims}.signature"}}
    play(
        server.url,
        *[step("GET /a")] * 3,
        identities={"default": LOGIN},
        on_result=lambda _: now.append(now.pop() + 300),
    )
    assert logins(server) == 2


def test_a_401_that_is_expected_or_that_no_token_cures_does_not_log_in_again(guarded):
    cases = [step("GET /never"), step("GET /never"), step("GET /a"), step("GET /never", expected_status=401)]
    report = play(guarded.url, *cases, identities={"default": LOGIN})
    assert (statuses(report), logins(guarded)) == (["failed", "failed", "passed", "passed"], 1)


def test_a_wrong_password_is_tried_once_and_not_shown(guarded, monkeypatch):
    monkeypatch.setenv("WORD", "a-wrong-word")
    report = play(guarded.url, *[step("PUT /a", cleanup=step("DELETE /a"))] * 3, identities={"default": LOGIN})
    assert (statuses(report), guarded.lines, report.leftovers) == (["error"] * 3, ["POST /login"], [])
    assert "cannot log in as default: POST /login was answered 401" in report.results[2].error
    assert "a-wrong-word" not in report.model_dump_json()


@pytest.mark.parametrize("outage", [Reply(503), Reply(429), Raw([])])
@pytest.mark.parametrize(("retries", "first"), [(0, "error"), (1, "passed")])
@pytest.mark.parametrize("identity", [LOGIN, {"type": "oauth2", "token_url": "/login", "client_id": "ci"}])
def test_one_outage_of_the_login_is_retried_or_costs_one_case(server, identity, retries, first, outage):
    server.routes = {"POST /login": roundrobin(outage, {"jwt": "token-1", "access_token": "token-1"}), "*": {}}
    report = play(server.url, *[step("PUT /a")] * 3, identities={"default": identity}, retries=retries, backoff=0)
    assert (statuses(report), logins(server)) == ([first, "passed", "passed"], 2)


def test_a_refused_login_is_not_retried(server):
    server.routes = {"*": Reply(401)}
    play(server.url, *[step("GET /a")] * 3, identities={"default": LOGIN}, retries=3, backoff=0)
    assert server.lines == ["POST /login"]


def test_a_login_that_stays_out_is_tried_ever_less_often_until_it_is_back(server, monkeypatch):
    seconds, tried_at = [0.0], []
    monkeypatch.setattr(tokens, "monotonic", lambda: seconds[0])

    def log_in(_):
        tried_at.append(seconds[0])
        return Reply(503) if seconds[0] < 5 else {"jwt": "token-1"}

    def tick(_):
        seconds[0] += 0.25

    server.routes = {"POST /login": log_in, "*": {}}
    report = play(server.url, *[step("GET /a")] * 40, identities={"default": LOGIN}, on_result=tick)
    assert (tried_at, statuses(report)[-1]) == ([0, 0.25, 0.5, 1.5, 3.5, 7.5], "passed")


def test_a_login_whose_token_is_elsewhere_names_the_keys_and_not_the_values(guarded):
    error = play_one(guarded.url, step("GET /a"), identities={"default": LOGIN | {"capture": "$.token"}}).error
    assert ("it has jwt, expires_in" in error, "token-1" in error) == (True, False)


def test_a_session_cookie_from_a_form(server):
    server.routes = {"*": Reply(303, headers={"set-cookie": "sid=abc123; HttpOnly"})}
    login = {"type": "login", "path": "/in", "form": {"user": "ann"}, "capture": "cookie:sid"}
    play(server.url, step("GET /a", cookies={"own": 1}), identities={"default": login})
    assert (server.seen[0].body, server.seen[1].headers["cookie"]) == (b"user=ann", "own=1; sid=abc123")


def test_a_typed_header_makes_the_login_needless(guarded):
    play(guarded.url, step("GET /a"), identities={"default": LOGIN}, header=("Authorization: Bearer typed",))
    assert guarded.lines == ["GET /a"]


@pytest.mark.parametrize(
    ("command", "said"),
    [(["no-such-program"], "cannot be run"), ([sys.executable, "-Sc", "raise SystemExit('expired')"], "1: expired")],
)
def test_a_command_that_gives_no_token(server, command, said):
    assert (
        said
        in play_one(server.url, step("GET /a"), identities={"default": {"type": "command", "command": command}}).error
    )


@pytest.mark.parametrize(
    "auth",
    [
        ("ann", "the-word"),
        ANN,
        {"Authorization": ANN},
        httpx.BasicAuth("ann", "the-word"),
        lambda request: request.headers.update({"Authorization": ANN}),
    ],
    ids=["pair", "text", "headers", "httpx.Auth", "function"],
)
def test_credentials_from_code_are_sent_stripped_and_redacted(server, auth):
    server.routes = {"*": lambda seen: Reply(500, {"echo": seen.headers["authorization"], "plain": "the-word"})}
    saved = play(server.url, step("GET /a"), step("GET /a", auth=False), target={"auth": auth}).model_dump_json()
    assert [seen.headers["authorization"] for seen in server.seen] == [ANN, None]
    assert ("the-word" in saved, ANN[6:] in saved) == (False, False)


def test_a_password_in_the_base_url_is_basic_auth_and_is_not_reported(server):
    report = play(server.url.replace("//", "//ann:the-word@"), step("GET /a"))
    assert (server.seen[0].headers["authorization"], report.base_url) == (ANN, server.url)


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"a": {"token": "x"}}, "needs a type"),
        ({"a": {"type": "bearer", "tokn": "x"}}, 'did you mean "token"'),
        ({"a": {"type": "basic", "username": "x"}}, '"password" is missing'),
        ({"a": {"type": "command", "command": "echo x"}}, "must be a list"),
        ({"a": {"type": "api_key", "key": "x", "header": "a", "query": "b"}}, "one of header, query and cookie"),
        ({"a": LOGIN | {"path": "https://other.invalid/login"}}, "appended to the base URL"),
        ({"invalid": BEARER}, "cannot name an identity"),
    ],
)
def test_a_mistake_in_an_identity_is_named(table, said):
    with pytest.raises(ValueError, match=said):
        parse_identities(table)
