"""What a failure shows, and what it never does."""

import itertools
import json
import logging
import os
import shutil
import subprocess

import pytest

from pytest_lingtest.secrets import known
from tests.support.cli import lingtest
from tests.support.engine import play, play_one, step
from tests.support.server import Reply

CANARY = "canary/+=9f3Kq&<é>x"


def echo(seen):
    said = [seen.target, *seen.headers.values(), seen.body.decode()]
    return Reply(200, {"said": said, "again": json.dumps(said)}, {"x-said": seen.target})


@pytest.mark.parametrize(
    ("keys", "given"),
    [
        ({}, {"header": ("X-Anything: canary9f3Kq",)}),
        ({}, {"header": ("Cookie: a=1; sid=canary9f3Kq",)}),
        ({}, {"identities": {"default": {"type": "api_key", "key": "${env.CANARY}", "query": "k"}}}),
        ({"path": "/a/${env.CANARY}", "query": {"q": "${env.CANARY}"}}, {"secrets": ("CANARY",)}),
        ({"body": {"note": "is ${env.CANARY}"}}, {"secrets": ("CANARY",)}),
        ({"form": {"note": "${env.CANARY}"}}, {"secrets": ("CANARY",)}),
        ({"multipart": {"note": "${env.CANARY}"}}, {"secrets": ("CANARY",)}),
        ({"body": {"user": {"password": CANARY}}}, {}),
        ({"form": {"password": CANARY}}, {}),
        ({"body": {"note": "${var.api_token}"}}, {"variables": {"api_token": CANARY}}),
        ({"body": {"iban": CANARY}}, {"redact": ("IB*",)}),
    ],
)
def test_an_echoed_secret_is_in_no_part_of_the_report_or_the_log(server, monkeypatch, caplog, keys, given):
    monkeypatch.setenv("CANARY", CANARY)
    caplog.set_level(logging.DEBUG)
    server.routes = {"*": echo}
    wrong = [{"jsonpath": "$.said[*]", "equals": 1}, {"text": True, "equals": ""}, {"schema": {"type": "null"}}]
    case = step("POST /a", assertions=wrong) | keys
    report = play(server.url, case | {"cleanup": case}, **given)
    assert (report.results[0].status, len(report.leftovers)) == ("failed", 1)
    assert "9f3Kq" in json.dumps(echo(server.seen[0]).body)
    assert "9f3Kq" not in report.model_dump_json() + caplog.text


def test_a_captured_token_stays_a_secret_in_later_cases(server):
    server.routes = {"POST /in": {"access_token": "tok-9f3Kq"}, "*": Reply(500, "last used: tok-9f3Kq")}
    report = play(server.url, step("POST /in", capture={"t": "$.access_token"}), step("GET /log"))
    assert report.results[1].exchanges[0].response.body == "last used: [redacted]"


@pytest.mark.parametrize(
    ("place", "shown"),
    [
        ({"headers": {"Authorization": "Bearer ${this.t}"}}, "[redacted]"),
        ({"headers": {"X-Session": "${this.t}"}}, "[redacted]"),
        ({"cookies": {"sid": "${this.t}"}}, "[redacted]"),
        ({"query": {"k": "${this.t}"}}, "[redacted]"),
        ({"query": {"session": "${this.t}"}, "headers": {"X-Author": "${this.t}"}}, "tok-9f3Kq"),
    ],
)
def test_a_capture_of_any_name_is_a_secret_once_it_is_sent_as_a_credential(server, place, shown):
    server.routes = {"POST /in": {"value": "tok-9f3Kq"}, "GET /me": {}, "*": Reply(500, "last used: tok-9f3Kq")}
    spec = {"paths": {}, "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "k"}}}}
    login = step("POST /in", capture={"t": "$.value"}, contract=False, then=[step("GET /me", contract=False, **place)])
    report = play(server.url, login, step("GET /log"), spec=spec)
    assert report.results[1].exchanges[0].response.body == f"last used: {shown}"


@pytest.mark.parametrize("value", ["SSWS key-9f3Kq", 'HMAC keyId="key-9f3Kq", realm="shop-1"'])
def test_the_key_of_an_unknown_scheme_is_masked_where_it_is_echoed_alone(server, value):
    server.routes = {"*": Reply(401, "shop-1 has no key-9f3Kq")}
    result = play_one(server.url, step("GET /a"), header=(f"Authorization: {value}",))
    assert result.exchanges[0].response.body == "shop-1 has no [redacted]"


def test_a_json_web_token_is_masked_under_any_name(server):
    server.routes = {"*": Reply(500, {"refresh": "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhbm4ifQ.c2lnbmF0dXJl"})}
    assert play_one(server.url, step("GET /a")).exchanges[0].response.body == '{"refresh": "[redacted]"}'


@pytest.mark.parametrize("value", ["abc", 4711, {"inner": "abc"}])
def test_a_failure_at_a_sensitive_field_does_not_quote_it(server, value):
    server.routes = {"*": {"secret": value}}
    result = play_one(server.url, step("GET /a", assertions=[{"jsonpath": "$.secret", "equals": 0}]))
    assert (result.failures[0].message, result.failures[0].actual) == ("expected 0, got [redacted]", "[redacted]")


def test_the_parts_that_a_cut_body_keeps_are_masked(server):
    far = {"user": {"size": 1, "password": "9f3Kq", "echo": "7hWz2"}, "secret": {"size": 1, "hint": "9f3Kq"}}
    server.routes = {"*": {"padding": "a" * 20_000, **far}}
    checks = [{"jsonpath": f"$.{name}.size", "equals": 2} for name in far]
    result = play_one(server.url, step("GET /a", assertions=checks), header=("X-Key: 7hWz2",))
    parts = {place: json.loads(text) for place, text in result.exchanges[0].response.parts.items()}
    assert parts == {"/user": {"size": 1, "password": "[redacted]", "echo": "[redacted]"}}


def test_a_result_carries_the_suspected_faults_of_its_case(server):
    result = play_one(server.url, step("GET /a", **{"x-suspected": ["?size= filters nothing"]}))
    assert result.suspected == ["?size= filters nothing"]


def test_a_cut_body_leaves_no_half_of_a_secret(server):
    server.routes = {"*": Reply(500, "a" * 16_378 + "9f3Kq-and-the-rest")}
    assert "9f3Kq" not in play_one(server.url, step("GET /a"), header=("X-Key: 9f3Kq-and-the-rest",)).model_dump_json()


@pytest.mark.parametrize("count", [3_000, 30_000])
def test_a_listing_of_many_tokens_is_masked_whole(server, count):
    server.routes = {"*": Reply(500, [{"id": number, "token": f"9f3Kq-{number:020}"} for number in range(count)])}
    shown = play_one(server.url, step("GET /tokens")).exchanges[0].response.body
    assert ("9f3Kq" in shown, shown.startswith('[{"id": 0, "token": "[redacted]"}')) == (False, True)


def test_what_is_revealed_or_harmless_stays_readable(server):
    given = {"header": ("X-Tenant: acme", "Accept: text/plain"), "reveal": ("x-tenant", "page_token")}
    case = step("POST /acme", query={"page_token": "page-2-of-9"}, body={"password": "string"}, expected_status=201)
    server.routes = {"*": {"error": "expected a string"}}
    (exchange,) = play_one(server.url, case, **given).exchanges
    assert (exchange.request.headers["X-Tenant"], exchange.request.headers["Accept"]) == ("acme", "text/plain")
    assert exchange.url.endswith("/acme?page_token=page-2-of-9")
    assert (exchange.request.body, exchange.response.body) == (
        '{"password": "[redacted]"}',
        '{"error": "expected a string"}',
    )


@pytest.mark.skipif(
    not (shutil.which("curl") and shutil.which("bash")) or os.name == "nt", reason="needs bash and curl"
)
@pytest.mark.parametrize(
    "keys",
    [
        {"method": "HEAD", "query": {"a[b]": "${env.CURL_KEY}x"}},
        {"method": "GET", "body": {"text": "it's $HOME `date` $(date) ! \\ ##[error] 名"}},
        {"raw": "@line\r\n\x1b[0m 'and' ${env.CURL_KEY}", "headers": {"X-Empty": ""}},
        {"raw": {"base64": "AP8K"}},
        {"multipart": {"a": "1", "b": {"filename": "b.txt", "text": "${env.CURL_KEY}"}}},
    ],
)
def test_the_curl_line_sends_the_same_request(server, monkeypatch, keys):
    monkeypatch.setenv("CURL_KEY", "key-9f3Kq")
    given = {"secrets": ("CURL_KEY",), "header": ("Authorization: Bearer tok-9f3Kq",)}
    line = play_one(server.url, step("PUT /a", expected_status=201) | keys, **given).exchanges[0].curl
    assert (line.isprintable(), "9f3Kq" in line, "##[" in line) == (True, False, False)
    variables = {"PATH": os.environ["PATH"], "CURL_KEY": "key-9f3Kq", "TOKEN": "tok-9f3Kq"}
    subprocess.run(["bash", "-uc", line], env=variables, check=True, capture_output=True)
    ours, curls = (
        (seen.method, seen.target, seen.body, *map(seen.headers.get, ("authorization", "content-type", "x-empty")))
        for seen in server.seen
    )
    assert curls == ours


def test_secrets_in_xml_are_in_no_output(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    answer = '<u:user xmlns:u="urn:u" u:token="canary-1"><u:password>canary-2</u:password><was>canary-2</was></u:user>'
    server.routes = {"*": Reply(200, answer, {"content-type": "application/xml"})}
    sent = {"raw": "<login><name>ann</name><password>canary-3</password></login>", "content_type": "application/xml"}
    case = step("POST /a", id="a", assertions=[{"text": True, "equals": "x"}], **sent)
    (tmp_path / "c.json").write_text(json.dumps({"schema_version": 2, "cases": [case]}))
    done = lingtest("run", "c.json", "--base-url", server.url, "-o", "r.json", "--html", "r.html", "--junit", "r.xml")
    outputs = [done.text, *(path.read_text("utf-8") for path in tmp_path.glob("r.*"))]
    assert (done.code, ["canary" in text for text in outputs]) == (1, [False] * 4)
    assert "<name>ann</name><password>$PASSWORD</password>" in done.out


@pytest.mark.parametrize("form", ["sk_live_0000{:06}", "{:06}_same_long_ending", "one-long-tenant-name|{:06}"])
def test_the_work_of_masking_grows_with_the_captured_tokens_and_not_with_their_square(server, monkeypatch, form):
    numbers, searches, search = itertools.count(), [], known.occurrences
    monkeypatch.setattr(known, "occurrences", lambda *given: searches.append(1) or search(*given))

    def issue(_):
        number = next(numbers)
        return {"token": form.format(number), "earlier": form.format(max(number - 9, 0))}

    def work(cases):
        nonlocal numbers
        numbers, searches[:] = itertools.count(), []
        report = play(server.url, *[step("GET /a", expected_status=201, capture={"token": "$.token"})] * cases)
        assert set(json.loads(report.results[-1].exchanges[0].response.body).values()) == {"[redacted]"}
        return len(searches)

    server.routes = {"*": issue}
    assert work(300) < 4 * work(100)
