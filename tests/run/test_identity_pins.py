"""`[identity_for]`: who sends the requests of an operation that needs a role."""

import json
from pathlib import Path

import pytest

from pytest_lingtest.config.identities import parse_identity_pins
from tests.support.cli import lingtest
from tests.support.engine import play, step
from tests.support.project import Project
from tests.support.rest import NUMBER, TEXT, Store, collection, document, obj, op
from tests.support.server import Reply, serve

IDENTITIES = {name: {"type": "bearer", "token": f"token-of-{name}"} for name in ("default", "admin", "bob")}
SPEC = document(
    collection("/products", obj(name_=TEXT), obj(id=NUMBER))
    | {"GET /products": op(), "POST /products/{id}/archive": op(), "GET /admin/stats": op(operationId="getStats")}
)
DELETE = step("DELETE /products/${this.id}")
CREATE = step(
    "POST /products",
    body={"name": "${unique}"},
    capture={"id": "$.id"},
    proof={"by": "absence", "list": "/products"},
    cleanup=DELETE,
)


@pytest.fixture
def api():
    store = Store({"GET /admin/.*": lambda _: {}, "POST .*/archive": lambda _: {}})
    with serve(store) as server:
        server.store = store
        yield server


def senders(server):
    """Such as "POST admin", without repeats."""
    names = ((seen.method, seen.headers.get("Authorization", "nobody").rpartition("-")[2]) for seen in server.seen)
    return list(dict.fromkeys(map(" ".join, names)))


def run(server, pins, *cases, **given):
    pins = parse_identity_pins(pins)
    return play(server.url, *cases, spec=SPEC, identities=IDENTITIES, identity_for=pins, **given)


@pytest.mark.parametrize(
    ("pins", "keys", "sender"),
    [
        ({"get /admin/stats": "admin"}, {}, "admin"),
        ({"getStats": "admin"}, {}, "admin"),
        ({"* /admin/*": "admin"}, {}, "admin"),
        ({"POST /admin/*": "admin", "GET /admin/stat?": "admin"}, {}, "default"),
        ({"* /admin/*": "admin", "getStats": "default"}, {}, "default"),
        ({"*": "bob", "* /admin/*": "admin", "GET *": "bob"}, {}, "admin"),
        ({"getStats": "admin"}, {"auth": "bob"}, "bob"),
        ({"getStats": "admin"}, {"auth": False}, "nobody"),
    ],
)
def test_who_sends_a_step(api, pins, keys, sender):
    run(api, pins, step("GET /admin/stats", **keys))
    assert senders(api) == [f"GET {sender}"]


def test_a_pin_replaces_a_runtime_credential_and_is_not_sent_as_an_invalid_one(api):
    cases = [step("GET /admin/stats"), step("GET /products"), step("GET /admin/stats", auth="invalid")]
    run(api, {"getStats": "admin"}, *cases, header=("Authorization: Bearer token-of-flag",))
    assert senders(api)[:2] == ["GET admin", "GET flag"]
    assert "token-of" not in api.seen[2].headers["Authorization"]


@pytest.mark.parametrize(
    ("pins", "keys", "expected"),
    [
        ({"POST /products": "admin"}, {}, "GET admin, POST admin, DELETE admin"),
        ({"POST /products": "admin"}, {"auth": "bob"}, "GET bob, POST bob, DELETE bob"),
        ({"POST /products": "admin"}, {"auth": False}, "GET admin, POST nobody, DELETE admin"),
        ({"POST /products": "bob", "DELETE *": "admin"}, {}, "GET bob, POST bob, DELETE admin"),
        ({"DELETE /products/{id}": "admin"}, {"auth": "bob"}, "GET bob, POST bob, DELETE admin"),
        ({"GET /products": "admin"}, {}, "GET admin, POST default, DELETE default"),
        ({"*": "admin"}, {"cleanup": DELETE | {"auth": "bob"}}, "GET admin, POST admin, DELETE bob"),
        (
            {"POST /products": "admin"},
            {"auth": "bob", "cleanup": DELETE | {"auth": None}},
            "GET bob, POST bob, DELETE admin",
        ),
        (
            {"POST /products": "admin"},
            {"cleanup": step("POST /products/${this.id}/archive", cleanup=DELETE)},
            "GET admin, POST admin, DELETE admin",
        ),
    ],
)
def test_who_proves_and_cleans_up(api, pins, keys, expected):
    report = run(api, pins, CREATE | keys)
    assert (report.count("passed"), ", ".join(senders(api)), api.store.things) == (1, expected, {})


def test_a_resource_is_made_by_its_pin_and_the_case_by_the_default(api):
    run(api, {"POST /products": "admin"}, step("PATCH /products/${it.id}"), resources={"it": CREATE})
    assert senders(api) == ["GET admin", "POST admin", "PATCH default", "DELETE admin"]


def test_what_a_step_has_deleted_as_the_same_identity_is_not_deleted_again(api):
    run(api, {"*": "admin"}, step("DELETE /products/${it.id}"), resources={"it": CREATE})
    assert [seen.method for seen in api.seen].count("DELETE") == 1


@pytest.fixture
def project(pytester, monkeypatch, api):
    project = Project(pytester, monkeypatch)
    project.write("openapi.json", SPEC)
    project.cases([CREATE | {"id": "create", "proof": "marker"}], spec="../openapi.json", schema_version=2)
    return project


def configure(api, pins):
    identities = "".join(
        f'identities.{name} = {{ type = "bearer", token = "token-of-{name}" }}\n' for name in IDENTITIES
    )
    Path("lingtest.toml").write_text(f'base_url = "{api.url}"\n{identities}[identity_for]\n{pins}\n')


def test_a_sweep_sends_as_the_run_would_have(api, project):
    configure(api, '"POST /products" = "bob"\n"DELETE /products/{id}" = "admin"')
    api.store.rules["DELETE .*"] = lambda _: Reply(409)
    assert "Left on the server" in lingtest("run", "cases").out
    del api.store.rules["DELETE .*"], api.seen[:]

    assert "Removed 1 thing" in lingtest("sweep").out
    assert senders(api) == ["GET bob", "DELETE admin"]


def test_an_unknown_identity_is_an_error_before_anything_is_sent(api, project):
    configure(api, '"DELETE *" = "admn"')
    message = 'identity_for."DELETE *": no identity is called "admn". Did you mean "admin"?'

    done, under_pytest = lingtest("run", "cases"), project.pytest()

    assert (done.code, message in done.err) == (2, True)
    assert (under_pytest.ret, message in under_pytest.stdout.str()) == (1, True)
    assert not api.seen


def test_an_identity_may_come_from_a_hook(api, project):
    configure(api, '"POST /products" = "robot"')
    project.conftest("def pytest_lingtest_auth(identity):\n    return f'token-of-{identity}'")
    project.pytest().assert_outcomes(passed=1)
    assert senders(api) == ["POST robot", "DELETE robot"]


@pytest.mark.parametrize("value", [True, "invalid", ["admin"]])
def test_a_pin_must_name_an_identity(api, project, value):
    configure(api, f'"POST /products" = {json.dumps(value)}')
    assert '"POST /products" needs the name of an identity' in lingtest("run", "cases").err


def test_a_pin_that_fits_no_operation_is_a_warning(api, project):
    configure(api, '"POST /product" = "admin"\ngetStats = "admin"')
    done = lingtest("run", "cases")
    assert (done.code, done.text.count("matches no operation"), '"POST /product"' in done.text) == (0, 1, True)
