"""What a step puts on the wire."""

import datetime
import email
import random
import re
import uuid

import pytest

from tests.support.engine import play, play_one, step
from tests.support.server import Reply


@pytest.mark.parametrize(
    ("keys", "content_type", "body"),
    [
        ({}, None, b""),
        ({"body": None}, "application/json", b"null"),
        ({"body": {"名": [1, True]}}, "application/json", '{"名":[1,true]}'.encode()),
        ({"body": 1, "content_type": "application/vnd.x+json"}, "application/vnd.x+json", b"1"),
        ({"body": 1, "headers": {"content-TYPE": "text/json"}}, "text/json", b"1"),
        (
            {"form": {"to": ["a b", "c&d"], "on": True}},
            "application/x-www-form-urlencoded",
            b"to=a%20b&to=c%26d&on=true",
        ),
        ({"raw": "é"}, "text/plain; charset=utf-8", "é".encode()),
        ({"raw": "é", "content_type": "text/csv; charset=latin-1"}, "text/csv; charset=latin-1", b"\xe9"),
        ({"raw": {"base64": "AP8="}}, "application/octet-stream", b"\x00\xff"),
    ],
)
def test_bodies(server, keys, content_type, body):
    play(server.url, step("POST /a", **keys))
    assert (server.seen[0].headers["content-type"], server.seen[0].body) == (content_type, body)


@pytest.mark.parametrize(
    ("parts", "body"),
    [({"a": "é"}, '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\né\r\n--b--\r\n'), ({}, "--b--\r\n")],
)
def test_multipart_keeps_the_steps_own_type_and_boundary(server, parts, body):
    play(server.url, step("POST /a", multipart=parts, content_type="multipart/mixed; boundary=b"))
    assert (server.seen[0].headers["content-type"], server.seen[0].body) == (
        "multipart/mixed; boundary=b",
        body.encode(),
    )


@pytest.mark.parametrize(
    ("part", "rest"),
    [({"text": "t"}, "\r\n\r\nt"), ({"base64": ""}, "\r\nContent-Type: application/octet-stream\r\n\r\n")],
)
def test_an_empty_filename_is_sent_as_a_browser_sends_it(server, part, rest):
    parts = {"a": {"filename": "", **part}}
    play(server.url, step("POST /a", multipart=parts, content_type="multipart/form-data; boundary=b"))
    head = 'Content-Disposition: form-data; name="a"; filename=""'
    assert server.seen[0].body.decode() == f"--b\r\n{head}{rest}\r\n--b--\r\n"


def test_multipart_is_read_back_by_a_mime_parser(server):
    parts = {"n": [1, "two"], "meta": {"json": {"a": "${var.x}"}}, "scan": {"filename": 'a".png', "base64": "AP8="}}
    play(server.url, step("POST /a", multipart=parts), variables={"x": 5})
    seen = server.seen[0]
    message = email.message_from_bytes(f"Content-Type: {seen.headers['content-type']}\r\n\r\n".encode() + seen.body)
    assert [
        (part.get_filename(), part["content-type"], part.get_payload(decode=True)) for part in message.get_payload()
    ] == [
        (None, None, b"1"),
        (None, None, b"two"),
        (None, "application/json", b'{"a":5}'),
        ("a%22.png", "application/octet-stream", b"\x00\xff"),
    ]


def test_path_is_appended_to_the_base_path_with_query_headers_and_cookies(server):
    keys = {
        "query": {"t": ["a", "b,c"], "on": False, "no": None},
        "headers": {"X-N": 1},
        "cookies": {"p": 2, "q": "a;b"},
    }
    play(f"{server.url}/api/v1/", step("GET /jobs:list/?fixed=1", **keys))
    assert server.lines == ["GET /api/v1/jobs:list/?fixed=1&t=a&t=b,c&on=false&no="]
    assert (server.seen[0].headers["x-n"], server.seen[0].headers["cookie"]) == ("1", "p=2; q=a%3Bb")


def test_a_whole_placeholder_keeps_its_type_and_a_path_encodes_it(server):
    variables = {"n": 7, "key": "a/b c%20", "db": {"day": datetime.date(2024, 2, 29)}}
    body = {"n": "${var.n}", "text": "n=${var.n}", "day": "${var.db.day}", "literal": "$${var.n}", "${var.n}": 1}
    play(server.url, step("POST /docs/${var.key}", body=body), variables=variables)
    assert server.lines == ["POST /docs/a%2Fb%20c%2520"]
    assert server.seen[0].json == {"n": 7, "text": "n=7", "day": "2024-02-29", "literal": "${var.n}", "${var.n}": 1}


@pytest.mark.parametrize("value", [None, "", ".", ".."])
def test_a_value_that_would_name_another_path_is_not_sent(server, value):
    result = play_one(server.url, step("DELETE /users/${var.id}"), variables={"id": value})
    assert (result.status, server.seen) == ("error", [])
    assert "${var.id}" in result.error


def test_zero_is_a_key(server):
    play(server.url, step("GET /users/${var.id}"), variables={"id": 0})
    assert server.lines == ["GET /users/0"]


def test_text_from_a_response_is_never_expanded(server, monkeypatch):
    monkeypatch.setenv("PRIVATE", "not-for-the-server")
    server.routes = {"*": {"name": "${env.PRIVATE}"}}
    case = step("GET /a", capture={"name": "$.name"}, then=[step("POST /b", body=["${this.name}", "x${this.name}"])])
    play(server.url, case, secrets=("PRIVATE",))
    assert server.seen[1].json == ["${env.PRIVATE}", "x${env.PRIVATE}"]


def test_unique_is_constant_in_a_case_and_new_in_the_next_however_random_is_seeded(server):
    case = step("GET /${unique}", then=[step("GET /${unique}")])
    state = random.getstate()
    for _ in range(2):
        random.setstate(state)
        play(server.url, case)
    first, again, second, _ = (seen.path for seen in server.seen)
    assert first == again != second
    assert re.fullmatch("/[a-z][a-z0-9]{11}", first)


def test_let_fixes_a_value_for_later_steps(server):
    case = step("PUT /${this.id}", let={"id": "${uuid}"}, body="${now}", then=[step("GET /${this.id}")])
    play(server.url, case)
    assert uuid.UUID(server.seen[0].path[1:]) == uuid.UUID(server.seen[1].path[1:])
    assert datetime.datetime.fromisoformat(server.seen[0].json).utcoffset() == datetime.timedelta(0)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"query": {"a": "${var.tenat}"}}, "Did you mean ${var.tenant}?"),
        ({"query": {"a": "${env.HOME}"}}, 'secrets = ["HOME"]'),
        ({"query": {"a": "${env.LINGTEST_UNSET}"}}, "LINGTEST_UNSET is not set"),
        ({"headers": {"X-A": "a\r\nX-B: b"}}, "line break"),
        ({"headers": {"X A": "a"}}, "cannot name a header"),
        ({"headers": {"Host": "other.test"}}, "cannot name a host"),
        ({"raw": "名", "content_type": "text/plain; charset=ascii"}, "cannot be written in ascii"),
        ({"path": "/a/../../admin"}, '".."'),
        ({"path": "/a/%2E%2e/admin"}, '".."'),
        ({"path": "/a\nb"}, "do not make a URL"),
    ],
)
def test_a_request_that_cannot_be_built_is_an_error_and_is_not_sent(server, keys, said):
    result = play_one(server.url, step("POST /a") | keys, variables={"tenant": 1}, secrets=("LINGTEST_UNSET",))
    assert (result.status, server.seen) == ("error", [])
    assert said in result.error


def test_no_cookie_is_kept_and_no_redirect_is_followed(server):
    server.routes = {"*": Reply(302, headers={"set-cookie": "id=abc", "location": "/elsewhere"})}
    play(server.url, step("GET /a", expected_status=302, then=[step("GET /b", expected_status=302)]))
    assert [(seen.path, seen.headers["cookie"]) for seen in server.seen] == [("/a", None), ("/b", None)]


def test_a_cases_header_beats_a_runtime_one_and_the_later_runtime_one_beats_the_earlier(server):
    play(server.url, step("GET /a", headers={"x-a": "case"}), header=("X-A: run", "X-B: first", "x-b:a:b"))
    assert (server.seen[0].headers.get_all("x-a"), server.seen[0].headers.get_all("x-b")) == (["case"], ["a:b"])


def test_a_connection_is_reused_until_a_server_error(server):
    server.routes = {"GET /crash": Reply(500), "*": {}}
    play(server.url, step("GET /a"), step("GET /crash"), step("GET /b"))
    first, crash, after = (seen.port for seen in server.seen)
    assert first == crash != after


def test_a_connection_is_not_reused_after_a_body_that_may_not_have_been_read(server):
    server.routes = {"* /locked": Reply(401), "*": {}}
    play(server.url, step("GET /locked"), step("POST /locked", body={"a": 1}), step("GET /after"))
    read, write, after = (seen.port for seen in server.seen)
    assert read == write != after
