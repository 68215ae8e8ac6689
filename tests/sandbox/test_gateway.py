"""The gateway's rules, in process; that a sandbox has no other way out is for test_isolation.py."""

import gzip
from base64 import b64encode
from contextlib import ExitStack
from time import monotonic

import pytest

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import SafetyError
from pytest_lingtest.model import ApiModel
from pytest_lingtest.run.target import Target
from pytest_lingtest.sandbox.gateway import Gateway
from pytest_lingtest.sandbox.messages import Request
from pytest_lingtest.spec.load import parse_spec
from tests.support.item_api import ITEM_SPEC
from tests.support.server import Raw, Reply

TOKEN = "canary-8c1f2e77"


@pytest.fixture
def gateway(server):
    def make(spec=None, judged=False, **settings):
        target = stack.enter_context(Target(Settings(**{"base_url": server.url} | settings)))
        spec = spec and parse_spec(spec, "spec")
        return Gateway(target, spec, model=ApiModel(spec, target.settings) if judged else None)

    with ExitStack() as stack:
        yield make


def ask(gateway, line, headers=(), body=b""):
    method, path = line.split()
    return gateway.forward(Request(kind="request", method=method, path=path, headers=headers, body=b64encode(body)))


def test_credentials_are_added_and_masked_wherever_they_are_echoed(gateway, server):
    def echo(seen):
        given = seen.headers["Authorization"]
        text = f'{{"sent": "{given}", "encoded": "{b64encode(given.encode()).decode()}", "next_token": "page-2"}}'
        return Reply(200, gzip.compress(text.encode()), {"Content-Encoding": "gzip", "X-Echo": given})

    server.routes["GET /echo"] = echo
    gate = gateway(header=(f"Authorization: Bearer {TOKEN}",))
    reply = ask(gate, "GET /echo", [("Range", "bytes=0-20"), ("Host", "elsewhere.invalid")])

    assert server.seen[0].headers["Authorization"] == f"Bearer {TOKEN}"
    assert (server.seen[0].headers["Range"], server.seen[0].headers["Host"]) == (None, server.url[7:])
    assert b'"sent": "Bearer [redacted]"' in reply.body
    assert b"page-2" in reply.body
    assert dict(reply.headers)["content-length"] == str(len(reply.body))
    for place in (repr(reply), repr(gate.logs)):
        assert TOKEN not in place
        assert b64encode(f"Bearer {TOKEN}".encode()).decode() not in place


def test_the_codes_own_credentials_win_so_that_it_can_test_wrong_ones(gateway, server):
    ask(gateway(header=(f"Authorization: Bearer {TOKEN}",)), "GET /ping", [("Authorization", "Bearer wrong")])
    assert server.seen[0].headers["Authorization"] == "Bearer wrong"


def test_bytes_pass_unchanged_both_ways(gateway, server):
    server.routes["POST /blob"] = lambda seen: Reply(200, seen.body)
    assert ask(gateway(), "POST /blob", body=bytes(range(256))).body == bytes(range(256))


@pytest.mark.parametrize("path", ["/admin", "/v1x", "/v1/../admin", "/v1/%2e%2e/admin"])
def test_nothing_outside_the_base_path_is_reached(gateway, server, path):
    assert ask(gateway(base_url=f"{server.url}/v1"), f"GET {path}").status == 403
    assert server.lines == []


def test_a_redirect_is_not_followed_and_points_back_into_the_sandbox(gateway, server):
    server.routes["GET /old"] = Reply(302, None, {"Location": f"{server.url}/ping"})
    reply = ask(gateway(), "GET /old", [("Host", "relay")])
    assert (dict(reply.headers)["location"], server.lines) == ("http://relay/ping", ["GET /old"])


def test_read_only_refuses_writes_and_their_disguises(gateway, server):
    gate = gateway(read_only=True)
    assert ask(gate, "DELETE /items/1").status == 403
    ask(gate, "GET /items/1", [("X-HTTP-Method-Override", "DELETE")])
    assert [(seen.method, seen.headers["X-HTTP-Method-Override"]) for seen in server.seen] == [("GET", None)]


def test_a_write_off_loopback_needs_the_users_choice(gateway, server):
    with pytest.raises(SafetyError, match="--allow-writes"):
        ask(gateway(base_url="http://api.invalid", proxy=server.url), "POST /items")
    assert server.lines == []


def test_the_rate_limit_holds(gateway):
    gate, started = gateway(rate_limit=20), monotonic()
    for _ in range(5):
        ask(gate, "GET /ping")
    assert monotonic() - started >= 0.19


def test_a_dropped_connection_is_passed_on_and_logged(gateway, server):
    server.routes["GET /drop"] = Raw([])
    gate = gateway()
    assert ask(gate, "GET /drop").status == 0
    assert "dropped" in gate.logs[""].requests[0].error


def test_a_careful_gateway_lets_code_delete_only_what_it_made_or_what_is_not_there(gateway, server):
    server.routes |= {
        "POST /items": Reply(201, {"id": 7, "name": "x"}),
        "GET /items/1": {},
        "DELETE /items/[17]": Reply(204),
    }
    gate = gateway(ITEM_SPEC, judged=True)
    lines = [
        "DELETE /items/1",
        "POST /items",
        "DELETE /items/7",
        "DELETE /items/999",
        "DELETE /items",
        "DELETE /users/7",
    ]
    assert [ask(gate, line).status for line in lines] == [403, 201, 204, 404, 403, 403]
    assert [line for line in server.lines if "DELETE" in line] == ["DELETE /items/7", "DELETE /items/999"]
