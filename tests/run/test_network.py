"""Servers that misbehave, and the ways to reach one."""

import gzip
import itertools
import select
import socket
import socketserver
import ssl
import threading
import tracemalloc
import zlib

import httpx
import pytest
import trustme

from pytest_lingtest.errors import InputError
from pytest_lingtest.run.checks import jsonpath
from pytest_lingtest.spec.load import load_spec
from tests.support.engine import checks, play, play_one, settings_for, statuses, step
from tests.support.server import Raw, Reply, drip, serve

OK = b"HTTP/1.1 200 OK\r\n"
HAS_ID = [{"jsonpath": "$.id", "equals": 1}]


@pytest.mark.parametrize(
    ("start", "piece"),
    [(OK + b"X-Slow: ", b"a"), (OK + b"\r\n", b"a"), (b"", b"HTTP/1.1 100 Continue\r\n\r\n"), (b"", b"")],
    ids=["headers", "body", "interim responses", "silence"],
)
def test_a_dripping_server_cannot_extend_the_deadline(server, start, piece):
    server.routes = {"*": Raw(itertools.islice(drip(start, piece), 1000))}
    result = play_one(server.url, step("GET /a"), timeout=0.15)
    assert (result.status, "within 0.15 s" in result.error) == ("error", True)
    assert result.duration_ms < 8000  # the server would go on for 10 s


def test_an_endless_body_meets_the_limit(server):
    server.routes = {"*": Raw(itertools.chain([OK + b"\r\n"], itertools.repeat(b"a" * 65536)))}
    assert "max_response_mb" in play_one(server.url, step("GET /a"), max_response_mb=1).error


def test_a_compression_bomb_is_never_inflated(server):
    bomb = gzip.compress(gzip.compress(bytes(1 << 20)) * 2048)  # 2 GB
    server.routes = {"*": Reply(200, bomb, {"content-encoding": "gzip, gzip"})}
    tracemalloc.start()
    result = play_one(server.url, step("GET /a"), max_response_mb=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "max_response_mb" in result.error
    assert peak < 40 << 20


@pytest.mark.parametrize(
    ("coding", "body", "said"),
    [
        ("gzip", gzip.compress(b'{"id": 1}'), None),
        ("deflate", zlib.compress(b'{"id": 1}'), None),
        ("deflate", zlib.compress(b'{"id": 1}', wbits=-15), None),
        ("utf-8", b'{"id": 1}', None),
        ("gzip", b'{"id": 1}', "and is not"),
        ("gzip", gzip.compress(b'{"id": 1}')[:-9], "cut short"),
        ("br", b"...", "only gzip and deflate"),
    ],
    ids=["gzip", "deflate", "bare deflate", "no coding", "mislabelled", "truncated", "brotli"],
)
def test_compressed_responses(server, coding, body, said):
    server.routes = {"*": Reply(200, body, {"content-encoding": coding})}
    result = play_one(server.url, step("GET /a", assertions=HAS_ID))
    assert result.status == ("error" if said else "passed")
    assert (said or "") in (result.error or "")


def test_an_event_stream_is_judged_by_what_came(server):
    start = OK + b"Content-Type: text/event-stream\r\n\r\ndata: first\n\n"
    server.routes = {"*": lambda _: Raw(itertools.chain([start], drip(b"", b"data: later\n\n")))}
    assert play_one(server.url, step("GET /a"), timeout=600).status == "passed"
    wanting = [step("GET /a", assertions=[{"text": True, "contains": word}]) for word in ("later", "never")]
    assert statuses(play(server.url, *wanting, timeout=1, workers=2)) == ["passed", "failed"]


@pytest.mark.parametrize("chunks", [[], [OK + b"Content-Length: 9\r\n\r\n{"], [b"\x00not HTTP\r\n\r\n"]])
def test_a_dropped_connection_costs_one_case(server, chunks):
    server.routes = {"GET /drop": Raw(chunks), "*": {}}
    report = play(server.url, step("GET /drop"), step("GET /a"))
    assert statuses(report) == ["error", "passed"]
    assert "dropped" in report.results[0].error


@pytest.fixture
def closing(server):
    """Answers one request on each connection, and closes it when a second one comes."""
    server.routes = {"*": lambda seen: Raw([]) if [it.port for it in server.seen].count(seen.port) > 1 else {}}
    return server


@pytest.fixture(params=["ours", "the user's"])
def client(request):
    with httpx.Client(trust_env=False) as own:
        yield {} if request.param == "ours" else {"client": own}


@pytest.mark.parametrize(
    ("second", "resent"),
    [
        (step("GET /b"), True),
        (step("POST /b"), False),
        (step("DELETE /b"), False),
        (step("GET /b", headers={"X-HTTP-Method-Override": "DELETE"}), False),
        (step("GET /b", query={"_method": "DELETE"}), False),
    ],
)
def test_only_a_read_is_sent_again_when_a_kept_connection_closes(closing, client, second, resent):
    result = play(closing.url, step("GET /a"), second, target=client).results[1]
    assert (result.status, result.retries, len(closing.seen)) == (("passed", 1, 3) if resent else ("error", 0, 2))


def test_a_read_is_sent_again_once_and_not_after_a_new_connection_closes(server, client):
    server.routes = {"GET /drop": Raw([]), "*": {}}
    report = play(server.url, step("GET /a"), step("GET /drop"), step("GET /drop"), target=client)
    assert (statuses(report), server.lines.count("GET /drop")) == (["passed", "error", "error"], 3)


def test_a_read_whose_answer_began_is_not_sent_again(server):
    server.routes = {"GET /cut": Raw([b"HTTP/1.1 2"]), "*": {}}
    play(server.url, step("GET /a"), step("GET /cut"))
    assert server.lines == ["GET /a", "GET /cut"]


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/plain; charset=latin-1", "é".encode("latin-1")),
        ("text/plain; charset=no-such", "é".encode()),
        ("text/plain; charset=hex", "é".encode()),
        ("text/plain; charset=ascii", "é".encode()),
        ("application/json; charset=latin-1", '"é"'.encode()),
        ("text/plain", b"\xff" + "é".encode()),
    ],
)
def test_wrong_charsets_are_read_as_well_as_can_be(server, content_type, body):
    server.routes = {"*": Reply(200, body, {"content-type": content_type})}
    assert play_one(server.url, step("GET /a", assertions=[{"text": True, "contains": "é"}])).status == "passed"


@pytest.mark.parametrize("depth", [257, 900, 200_000])
def test_deep_json_names_the_limit(server, depth):
    server.routes = {"*": Reply(200, "[" * depth + "]" * depth, {"content-type": "application/json"})}
    result = play_one(server.url, step("GET /a", assertions=HAS_ID))
    assert (result.status, "max_depth" in result.error) == ("error", True)


@pytest.mark.parametrize(
    "body", [r'{"id": "\ud800"}', '{"id": %s}' % ("9" * 5000), '{"id": 1e999}', b"\x00\xff" * 99], ids=range(4)
)
def test_odd_bodies_give_a_report_that_can_be_saved(server, body):
    server.routes = {"*": Reply(200, body, {"x-odd": "\xff"})}
    report = play(server.url, step("GET /a", assertions=[*HAS_ID, {"schema": {"properties": {"id": {"const": 1}}}}]))
    assert statuses(report) == ["failed"]
    assert type(report).model_validate_json(report.model_dump_json()) == report


def test_a_large_body_is_capped_in_the_report(server):
    server.routes = {"*": Reply(500, "a" * 2_000_000)}
    shown = play_one(server.url, step("GET /a")).exchanges[0].response
    assert (len(shown.body), len(shown.body) + shown.cut) == (16_384, 2_000_000)


def test_a_pattern_that_backtracks_is_given_up(server, monkeypatch):
    monkeypatch.setattr("pytest_lingtest.run.checks.operators._PATTERN_S", 0.05)
    server.routes = {"*": Reply(200, "a" * 60 + "!")}
    result = play_one(server.url, step("GET /a", assertions=[{"text": True, "matches": "^(a|aa)+$"}]))
    assert (result.status, checks(result), "backtrack" in result.error) == ("error", [], True)


@pytest.mark.parametrize(("function", "found"), [("match", ["ab"]), ("search", ["ab", "abc"])])
def test_a_pattern_in_a_jsonpath_is_bounded_too(server, monkeypatch, function, found):
    server.routes = {"GET /a": ["ab", "abc", 1], "GET /long": ["a" * 60 + "!b"]}
    assert [node.value for node in jsonpath.select(f"$[?{function}(@, 'x|a.')]", server.routes["GET /a"])] == found
    monkeypatch.setattr("pytest_lingtest.run.checks.operators._PATTERN_S", 0.05)
    result = play_one(server.url, step("GET /long", capture={"slow": f"$[?{function}(@, '(a|aa)+b')]"}))
    assert (result.status, "backtrack" in result.error) == ("error", True)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    folder, issuer = tmp_path_factory.mktemp("tls"), trustme.CA()
    issuer.cert_pem.write_to_path(folder / "ca.pem")
    client = issuer.issue_cert("client.test")
    client.cert_chain_pems[0].write_to_path(folder / "client.pem")
    client.private_key_pem.write_to_path(folder / "client.key")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    issuer.issue_cert("127.0.0.1").configure_cert(context)
    issuer.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    return folder, context


def test_a_private_authority_and_a_client_certificate(authority):
    folder, context = authority
    trusting = {"ca_bundle": str(folder / "ca.pem")}
    identified = {"client_cert": str(folder / "client.pem"), "client_key": str(folder / "client.key")}
    with serve({"*": {}}, tls=context) as server:
        assert "set ca_bundle" in play_one(server.url, step("GET /a"), **identified).error
        assert play_one(server.url, step("GET /a"), **trusting).status == "error"
        assert play_one(server.url, step("GET /a"), **trusting, **identified).status == "passed"


def test_a_spec_is_fetched_with_the_same_certificates(authority):
    folder, context = authority
    files = {"ca_bundle": "ca.pem", "client_cert": "client.pem", "client_key": "client.key"}
    settings = settings_for(None, **{name: str(folder / file) for name, file in files.items()})
    with serve({"*": {"openapi": "3.1.0", "info": {"title": "Private"}, "paths": {}}}, tls=context) as server:
        with pytest.raises(InputError, match="CERTIFICATE_VERIFY_FAILED"):
            load_spec(server.url)
        assert load_spec(server.url, settings).title == "Private"


class Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.asked = self.rfile.readline().split()[1].decode()
        while self.rfile.readline().strip():
            pass
        with socket.create_connection(("127.0.0.1", int(self.server.asked.partition(":")[2]))) as far:
            self.wfile.write(OK + b"\r\n")
            peers = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(peers), [], [])[0][0]).recv(65536):
                peers[ready].sendall(data)


def test_tls_goes_through_a_tunnel_and_keeps_the_deadline(authority):
    folder, context = authority
    names = {"ca_bundle": "ca.pem", "client_cert": "client.pem", "client_key": "client.key"}
    files = {setting: str(folder / name) for setting, name in names.items()}
    routes = {"GET /slow": Raw(itertools.islice(drip(OK + b"X-Slow: ", b"a"), 1000)), "*": {}}
    with serve(routes, tls=context) as server, socketserver.TCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{proxy.server_address[1]}"
        report = play(server.url, step("GET /a"), step("GET /slow"), proxy=url, timeout=1, **files)
    assert (statuses(report), f"https://{proxy.asked}") == (["passed", "error"], server.url)
    assert "timed out" in report.results[1].error


def test_requests_go_through_the_proxy_with_its_password(server, dead_url):
    play(dead_url, step("GET /a"), proxy=server.url.replace("//", "//ann:proxy-word@"))
    assert server.lines == [f"GET {dead_url}/a"]
    assert server.seen[0].headers["proxy-authorization"] == "Basic YW5uOnByb3h5LXdvcmQ="


def test_the_environments_proxy_is_for_other_hosts_than_loopback(server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "unrelated.invalid")
    with serve({"*": {}}) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        play("http://api.invalid", step("GET /far"))
        play(server.url, step("GET /near"))
    assert (proxy.lines, server.lines) == (["GET http://api.invalid/far"], ["GET /near"])


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"ca_bundle": "missing.pem"}, "missing.pem"),
        ({"ca_bundle": __file__}, "PEM"),
        ({"client_cert": __file__}, "PEM"),
        ({"client_key": __file__}, "without client_cert"),
        ({"proxy": "ftp://127.0.0.1"}, "proxy"),
        ({"timeout": 0}, "timeout"),
        ({"workers": 0}, "workers"),
        ({"header": ("just-the-secret",)}, "^header 1 is not NAME:VALUE"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_sent(server, given, said):
    with pytest.raises(InputError, match=said):
        play(server.url, step("GET /a"), **given)
    assert server.seen == []
