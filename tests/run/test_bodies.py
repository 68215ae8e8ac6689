"""Bodies that are not one JSON value, and cookies. The engine, an export and an observer must agree on each."""

import itertools
import time

import pytest

from tests.support.engine import checks, play_one, step
from tests.support.judges import judges_of
from tests.support.server import Raw, Reply
from tests.support.small_specs import content, having, ref

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
ROW = having("n", n=WHOLE)
BYTES = TEXT | {"format": "binary"}
JSON, LINES, EVENTS, PDF = "application/json", "application/x-ndjson", "text/event-stream", "application/pdf"


def listing(items):
    return {"type": "array", "items": items}


def reply(label, body, status=200, **headers):
    return Reply(status, body, ({"content-type": label} if label else {}) | headers)


def faults(folder, response, given, version="3.2.0"):
    return judges_of(response, folder, version, Row=ROW, Bytes=BYTES, File={"type": "file"}).faults(given)


@pytest.mark.parametrize("media", [{"itemSchema": ref("Row")}, {"schema": ref("Row")}, {"schema": listing(ROW)}])
@pytest.mark.parametrize(
    ("label", "written"),
    [
        (LINES, "{}\n"),
        ("application/jsonl; charset=utf-8", "{}\r\n\r\n"),
        ("application/stream+json", "{}\n"),
        ("application/geo+json-seq", "\x1e{}\n"),
    ],
)
def test_each_item_of_a_stream_is_judged(tmp_path, media, label, written):
    def judged(*items):
        return faults(tmp_path, {"content": {label: media}}, reply(label, "".join(map(written.format, items))))

    assert judged() == judged('{"n": 1}') == judged('{"n": 1}', '{"n": 2, "text": "a\u2028b"}') == []
    assert judged('{"n": 1}', '{"n": "2"}') == ["body: /*/n type"]
    assert judged('{"n": 1}', '{"n": ') == judged('{"n": NaN}') == ["body: /* not_json"]


def test_a_stream_is_held_to_both_of_its_schemas(tmp_path):
    response = {"content": {LINES: {"schema": {"maxItems": 1}, "itemSchema": ROW}}}
    assert faults(tmp_path, response, reply(LINES, '{"n": 1}\n{}')) == ["body: /*/n required", "body: maxItems"]
    assert faults(tmp_path, response, reply(LINES, '[{"n": 1}]')) == ["body: /* type"]


HOLDS_ROW = TEXT | {"contentMediaType": JSON, "contentSchema": ref("Row")}
TICK = having("data", event={"enum": ["tick"]}, data=TEXT, retry=WHOLE)
KINDS = having("data", data=TEXT) | {
    "oneOf": [having("event", event={"const": "row"}, data=HOLDS_ROW), having("event", event={"const": "note"})]
}


@pytest.mark.parametrize(
    ("media", "body", "expected"),
    [
        ({"itemSchema": TICK}, "\ufeff: hello\r\n\r\nevent:tick\rretry: 5\rdata: a\rdata\r\rretry: 9\n\n", []),
        ({"itemSchema": TICK}, "data: 1\n\nevent: crash\ndata: 1\n\n", ["/*/event enum"]),
        ({"itemSchema": TICK}, "data: 1\n\nevent: cut short\ndata: 1\n", []),
        ({"itemSchema": TICK}, '{"error": "no stream"}', ["not_events"]),
        ({"itemSchema": having(data=HOLDS_ROW)}, 'data: {"n":\ndata: 1}\n\ndata: [DONE]\n\n', []),
        ({"itemSchema": having(data=HOLDS_ROW)}, "data: {}\n\n", ["/*/data/n required"]),
        ({"itemSchema": having(data=HOLDS_ROW)}, "data: {\n\n", ["/*/data not_json"]),
        ({"itemSchema": KINDS}, 'event: note\ndata: hi\n\nevent: row\ndata: {"n": 1}\n\n', []),
        ({"itemSchema": KINDS}, "event: row\ndata: {}\n\n", ["/*/data/n required"]),
        ({"schema": having(id=WHOLE, data=ROW)}, 'id: 7\ndata: {"n": 1}\n\n', []),
        ({"schema": listing(having(data=ROW))}, "data: {}\n\n", ["/*/data/n required"]),
        ({"schema": ROW}, 'data: {"n": 1}\n\nevent: ping\ndata: 12:00\n\ndata: [DONE]\n\n', []),
        ({"schema": having(data=listing(WHOLE))}, 'data: {"data": [1]}\n\n', []),
        ({"schema": listing(ROW)}, 'data: {"n": 1}\n\ndata: [{"n": 1}]\n\n', []),
        ({"schema": ROW}, 'data: {"n": ""}\n\n', ["/*/data/n type"]),
        ({"itemSchema": ROW}, 'data: {"n": 1}\n\n', []),
        ({"schema": TEXT}, "data: anything\n\n", []),
        ({"schema": {"type": "object"}}, "data: anything\n\n", []),
    ],
)
def test_each_event_is_judged(tmp_path, media, body, expected):
    assert faults(tmp_path, {"content": {EVENTS: media}}, reply(EVENTS, body)) == [f"body: {it}" for it in expected]


def test_an_endless_stream_is_read_past_a_comment_and_past_its_first_event(server):
    def chunks():
        yield b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n: hello\n\n"
        time.sleep(0.3)
        yield b'data: {"n": 1}\n\n'
        time.sleep(0.01)
        yield from itertools.repeat(b"data: {}\n\n")

    server.routes = {"*": lambda _: Raw(chunks())}
    spec = {"paths": {"/a": {"get": {"responses": {"200": content(ROW, EVENTS)}}}}}
    result = play_one(server.url, step("GET /a"), spec=spec, timeout=600)
    assert (set(checks(result)), result.failures[0].pointer) == ({"body"}, "/1/data/n")


@pytest.mark.parametrize(
    ("schema", "right", "wrong", "fault"),
    [
        (WHOLE, ["7", "7\n"], "seven", "type"),
        (WHOLE | {"maximum": 9}, ["9"], "10", "maximum"),
        ({"type": "boolean"}, ["true", "True"], "yes", "type"),
        (TEXT | {"enum": ["OK"]}, ["OK", "OK\n", '"OK"'], "DOWN", "enum"),
        (TEXT | {"pattern": r"^\d+$"}, ["007"], "x", "pattern"),
        (TEXT | {"maxLength": 2}, ["éé", "12"], "123", "maxLength"),
        (TEXT | {"format": "uuid"}, ["0" * 32], "42", "format"),
    ],
)
@pytest.mark.parametrize("documented", ["text/plain", "*/*"])
def test_text_is_read_as_its_type(tmp_path, documented, schema, right, wrong, fault):
    judges = judges_of(content(schema, documented), tmp_path)
    assert [judges.faults(reply("text/plain", text)) for text in right] == [[]] * len(right)
    assert judges.faults(reply("text/plain", wrong)) == [f"body: {fault}"]


@pytest.mark.parametrize(
    ("documented", "schema", "given", "expected"),
    [
        ("*/*", ref("Row"), reply(None, ""), ["body: empty"]),
        ("*/*", having(n=WHOLE), reply("text/plain", "\n"), ["body: empty"]),
        ("*/*", listing(ROW), reply(None, ""), ["body: empty"]),
        ("application/*", ROW, reply(None, ""), ["body: empty"]),
        ("application/xml", ROW, reply(None, ""), ["body: empty"]),
        ("*/*", ROW, reply(None, "", 404), []),
        ("*/*", ROW | {"nullable": True}, reply(None, ""), []),
        ("*/*", {"type": "object"}, reply(None, ""), []),
        ("*/*", TEXT, reply(None, ""), []),
        ("text/csv", listing(ROW), reply("text/csv", ""), []),
        ("*/*", ROW, reply(PDF, "%PDF"), [f"content_type: {PDF}"]),
        ("*/*", ROW, reply("text/html", "<p>Gone", 404), []),
        ("*/*", ROW, reply("application/x-protobuf", b"\x08\x01"), []),
        ("*/*", having(inputStream={}), reply(PDF, "%PDF"), []),
        ("*/*", listing(TEXT | {"format": "byte"}), reply(PDF, "%PDF"), []),
        ("*/*", ROW, reply(LINES, '{"n": 1}\n{}'), ["body: /*/n required"]),
        ("*/*", ROW, reply("text/xml", "<row><n>one</n></row>"), ["body: /n type"]),
        (JSON, ref("Bytes"), reply(JSON, '{"a": 1}'), []),
        (JSON, {"allOf": [BYTES], "nullable": True}, reply(JSON, "a,b"), []),
        (JSON, TEXT | {"contentMediaType": "application/octet-stream"}, reply(JSON, "[]"), []),
        (
            JSON,
            TEXT | {"contentMediaType": "image/png", "contentEncoding": "base64"},
            reply(JSON, "[]"),
            ["body: type"],
        ),
        (PDF, BYTES, reply(JSON, "{}"), [f"content_type: {JSON}"]),
        ("text/xml", {"oneOf": [TEXT, TEXT | {"title": "other"}]}, reply("text/xml", "<a><b/></a>"), []),
        ("text/xml", ref("Lost"), reply("text/xml", "<a/>"), []),
        ("text/xml", False, reply("text/xml", "<a/>"), ["body: not"]),
        ("text/plain", ROW, reply("text/plain", "Not found", 404), []),
    ],
)
def test_nothing_or_a_file_where_a_value_is_due_and_the_reverse(tmp_path, documented, schema, given, expected):
    assert faults(tmp_path, content(schema, documented), given) == expected


@pytest.mark.parametrize("schema", [{"type": "file"}, ref("File")])
@pytest.mark.parametrize(
    ("produces", "given", "is_right"),
    [
        ([PDF], reply(JSON, "{}"), False),
        (["application/octet-stream"], reply("application/problem+json", "{}"), False),
        ([PDF], reply(JSON, "{}", **{"content-disposition": "attachment"}), True),
        ([PDF], reply(JSON, "{}", 404), True),
        ([PDF], reply("image/png", "PNG"), True),
        ([PDF, JSON], reply(JSON, "{}"), True),
        ([JSON], reply(PDF, "%PDF"), True),
        ([JSON], reply(JSON, "%PDF"), True),
        (None, reply(JSON, "{}"), True),
    ],
)
def test_a_swagger_file_may_be_of_any_type_but_json(tmp_path, schema, produces, given, is_right):
    expected = [] if is_right else [f"content_type: {given.headers['content-type']}"]
    assert faults(tmp_path, {"schema": schema, "produces": produces}, given, "2.0") == expected


DATED = "theme=dark; Expires=Tue, 15 Jan 2030 12:00:00 GMT"


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [
        (listing(TEXT | {"pattern": "^[a-z]+="}) | {"maxItems": 2}, [DATED, "id=1"], [DATED, "9"]),
        (TEXT | {"pattern": "^[a-z]+=[^=]*(; Expires=[^=]*)?$"}, [DATED, "id=1"], [DATED, "9"]),
        (TEXT | {"pattern": r"^id=\d+$"}, [DATED, "id=1"], [DATED, "id=x"]),
        (TEXT | {"pattern": r"^id=\d+$"}, ["id=1", DATED], [DATED]),
        (having("id", id=WHOLE), [DATED, "id=1; Path=/"], [DATED, "id=x"]),
    ],
)
def test_each_cookie_is_a_value_of_its_own(tmp_path, schema, right, wrong):
    judges = judges_of({"headers": {"Set-Cookie": {"schema": schema}}}, tmp_path)
    found = [judges.faults(Reply(200, "", {"set-cookie": cookies})) for cookies in (right, wrong)]
    assert found == [[], ["header: Set-Cookie invalid"]]
