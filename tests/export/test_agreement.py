"""Every part of the case format, run by the engine and by its export against one server."""

import json
import re
import sys
from dataclasses import replace

import pytest

from pytest_lingtest.cases.format import Resource, TestCase, Variant
from pytest_lingtest.cases.snapshot_format import FieldSnapshot, ReplySnapshot
from pytest_lingtest.cases.steps import Assertion, Cleanup, Pages, Part, Poll, Proof
from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.identities import parse_identities
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.workflows.export import export
from pytest_lingtest.workflows.run import run
from tests.support.server import Reply, roundrobin, serve

HOSTILE = "\"\"\"'''\\\n{__import__('os').abort()}\r\x00\u202e #$${x} \\N{DASH}"
BODY = {
    "one": 1,
    "yes": True,
    "none": None,
    "word": "abc",
    "day": "2024-05-01",
    "times": ["2024-05-01T09:00:00Z", "2024-05-01T09:00:00.5Z"],
    "mixed": [1, 1.0, None],
    "empty": {},
    "either": ["x", ["y"], 1, None],
    "odd key": HOSTILE.replace("$$", "$"),
    "items": [{"id": 1, "name": "a.b", "tags": ["x"]}, {"id": 2, "name": "it's", "tags": []}],
}
OPERANDS = {
    "equals": [1, True, None, "abc", 2, ["x"]],
    "equivalent": [1, "1.0", True, None, " ABC", "2024-05-01T00:00:00Z", [{"id": 2}, {"id": "1"}], "${var.two}"],
    "not_equals": [1, None],
    "contains": ["b", "x", {"id": 2}, [2, 1], [1, 3], ["x"], [{"id": 1}], []],
    "not_contains": ["b", "x", 2, {"id": 3}, [3, 1], [3, 4], ["x", "y"], [{"id": 1}, 3]],
    "one_of": [[1, "abc"], [True, None, 2]],
    "matches": ["^a", "tru"],
    "exists": [True, False],
    "type": ["integer", ["string", "null"]],
    "length": [3],
    "gt": [0, "2024-01-01"],
    "gte": [1],
    "lt": [1],
    "lte": ["1"],
}
SUBJECTS = [
    *({"jsonpath": path} for path in ("$.one", "$.yes", "$.none", "$.word", "$.word[0]", "$.day", "$.gone")),
    *({"jsonpath": path} for path in ("$.items", "$.items[*].id", "$..tags", "$.either", "$.either[*]")),
    {"header": "X-Count"},
    {"header": "X-Gone"},
    {"text": True},
]
LIST_OPERANDS = {
    "items_equal": [[1, 2], [2, 1], [], [1.0], "${var.deep.key}"],
    "same_items": [[2, 1], [1, 1, 2], [True]],
    "sorted": ["asc", "desc"],
    "distinct": [True],
    "count": [0, 1, "${var.two}"],
}
LISTS = ["$.items[*].id", "$.items", "$.one", "$.gone", "$.gone[*]", "$.items[1].tags[*]", "$.times", "$.mixed[*]"]
NO_MATCH = [
    *("$..gone", "$.empty[*].id", "$.items[*].gone", "$.items[*]['a','b']", "$.none[*]", "$.items[5,6]", "$.items[5:]"),
    *("$.items[?@.id == 5]", "$[?@.id == 5]", "$..[?@.id == 5]", "$.empty..*", "$.items[*].tags[3]", "$..[7]"),
]
PATHS = [
    *("$.items[-1].id", "$.items[0,1].id", "$.items[1:].id", "$.items[?@.id > 1].id", "$.items[?@.id == $.one].id"),
    *("$.items[?!(@.id < 2 || @.gone) && @.name != 'x'].id", "$.items[?length(@.tags) == 0].id"),
    *("$.items[?match(@.name, 'it.*')].id", "$.items[?search(@.name, 'b')].id", "$.items[?count(@.tags[*]) < 1].id"),
    *(
        '$.items[?value(@..name) == "it\'s"].id',
        "$.items[?@.name == '${var.name}'].id",
        "$.items[?@.id == ${var.two}].id",
    ),
]
GET = {"method": "GET", "path": "/body", "contract": False}
ECHO = {"method": "POST", "path": "/echo", "contract": False}
UNDO = {"method": "DELETE", "path": "/echo/${this.id}"}
WRONG = {"jsonpath": "$.one", "equals": 2}
PAGED = [
    *(("/pages", {"next": source, "items": "$.items"}) for source in ("$.next", "header:Link", "$.same", "$.away")),
    *(("/pages", {"next": "$.next", "items": items}) for items in ("$.items[*]", "$.gone", "$")),
    ("/pages", {"next": "$.next", "items": "$.items", "max": 2}),
    ("/pages", {"next": "$.cursor", "items": "$.items"}),
    ("/pages?size=1", {"next": "$.cursor", "items": "$.items", "into": "/query/page"}),
    ("/crash", {"next": "$.next"}),
    ("/crash", {"by": "page", "into": "/query/page"}),
    *(("/pages", {"next": "$.next", "items": "$.items", "first": first}) for first in (2, 3, 4)),
]
BY_OFFSET, BY_PAGE = {"by": "offset", "into": "/query/offset"}, {"by": "page", "into": "/query/page"}
# The query, the pages, and the numbers that are expected.
COUNTED = [
    *(({"total": total}, by, range(total)) for total in (0, 4, 5) for by in (BY_OFFSET, BY_PAGE)),
    ({"total": 5, "offset": 1}, BY_OFFSET, range(1, 5)),
    ({"total": 5, "page": 2}, BY_PAGE, range(2, 5)),
    ({"total": 5}, BY_OFFSET | {"into": "/query/ignored"}, range(2)),
    ({"total": 5}, BY_OFFSET | {"max": 2}, range(5)),
    *(({"total": 5}, BY_OFFSET | {"first": first, "max": 2}, range(4)) for first in (1, 2, 3)),
]
CASES = [
    *(
        {
            **GET,
            "path": "/numbers",
            "query": query,
            "pages": pages,
            "assertions": [{"jsonpath": "$", "equals": [*some]}],
        }
        for query, pages, some in COUNTED
    ),
    *(
        {**GET, "pages": BY_PAGE | {"items": "$.items"}, "xfail": {"reason": "r", "checks": [check]}}
        for check in ("pages by", "pages next")
    ),
    *(
        {**GET, "assertions": [{"jsonpath": "$.one", "equivalent": 2}], "xfail": {"reason": "r", "checks": [check]}}
        for check in ("assertion[0] equivalent", "assertion[0] equals")
    ),
    *(
        {**GET, "assertions": [{**subject, name: one}]}
        for subject in SUBJECTS
        for name, some in OPERANDS.items()
        for one in some
    ),
    *(
        {**GET, "assertions": [{"jsonpath": path, name: one}]}
        for path in LISTS
        for name, some in LIST_OPERANDS.items()
        for one in some
    ),
    *(
        {**GET, "assertions": [{"jsonpath": path, **operator}]}
        for path in NO_MATCH
        for operator in ({"count": 0}, {"not_contains": 1})
    ),
    *(
        {"method": "GET", "path": "/pages", "pages": {"next": source, "items": "$.items"}}
        for source in ("$.next", "$.nxet", "$.previous")
    ),
    *(
        {**GET, "path": path, "pages": pages, "assertions": [{"jsonpath": "$[*]", "items_equal": [0, 1, 2]}]}
        for path, pages in PAGED
    ),
    {**ECHO, "path": "/pages", "body": {}, "pages": {"next": "$.cursor", "items": "$.items", "into": "/body/page"}},
    {
        **GET,
        "path": "/pages",
        "pages": {"next": "$.same", "items": "$.items"},
        "xfail": {"reason": "r", "checks": ["pages"]},
    },
    {**ECHO, "body": ["${pair.1.id}", "${pair.*.id}", "${three.*.n}", "${three.2.id}"]},
    {
        **ECHO,
        "body": {"a": 1},
        "variants": [{"id": "b", "set": {"/body/b": 2}}, {"id": "no_a", "drop": ["/body/a"]}],
    },
    {**GET, "only_variants": True, "variants": [{"id": "red", "expected_status": 404}]},
    *({**GET, "assertions": [{"jsonpath": path, "equals": 2}]} for path in PATHS),
    *({**GET, "assertions": [{"schema": {"required": [key]}}]} for key in ("one", "gone")),
    *({**GET, "assertions": [{"max_ms": limit}]} for limit in (0, 60_000)),
    *({**GET, "expected_status": status} for status in (201, "4XX", [200, 404], ["3XX", 200])),
    *({**GET, "capture": {"x": source}} for source in ("$.none", "$.gone", "header:X-Count", "header:X-Gone")),
    {**GET, "capture": {"id": "header:Location/-1"}, "then": [{**ECHO, "body": "${this.id}"}]},
    {**GET, "title": HOSTILE, "assertions": [{"jsonpath": "$['odd key']", "equals": HOSTILE}]},
    {**GET, "skip": HOSTILE},
    {**GET, "xfail": HOSTILE},
    *(
        {**GET, "assertions": [WRONG], "xfail": {"reason": "r", "checks": checks}}
        for checks in ([], ["assertion[0]"], ["body"], ["assertion[0]", "status"])
    ),
    {"method": "GET", "path": "/typed/1", "xfail": {"reason": "r", "checks": ["body"]}},
    *(
        {**GET, "then": [{"method": "GET", "path": "/typed/1"}], "xfail": {"reason": "r", "checks": checks}}
        for checks in (
            ["body"],
            ["body /count type"],
            ["then[0] body /count type"],
            ["then[0] body /count type", "then[0] body /code pattern"],
            ["then[0] body /count type", "body /count type"],
        )
    ),
    {
        **GET,
        "expected_status": 404,
        "xfail": {"reason": "r", "checks": ["status"]},
        "then": [{**GET, "assertions": [WRONG]}],
    },
    {**GET, "needs": ["broken"], "xfail": "r"},
    {**GET, "path": "/slow", "poll": {"timeout_s": 30, "every_s": 0.001}},
    {**GET, "assertions": [WRONG], "poll": {"timeout_s": 0.001}},
    {
        **ECHO,
        "body": {HOSTILE: [HOSTILE + "${var.two}", "${var.two}", 1e300, None, "${var.deep.key}", "${env.LISTED}"]},
    },
    {
        **ECHO,
        "body": None,
        "query": {"a": [1, True, None], "b c": "é,&"},
        "headers": {"X-A": True},
        "cookies": {"c": "a b"},
    },
    {**ECHO, "path": "/echo/${var.name}?x=1", "query": {"y": 2}, "form": {"a": ["1", 2], "b": "x y"}},
    {**ECHO, "raw": "é", "content_type": "text/plain; charset=latin-1"},
    {**ECHO, "method": "PURGE", "raw": {"base64": "AAE="}},
    {
        **ECHO,
        "multipart": {
            "a": [1, "b"],
            "f": {"filename": 'q".txt', "text": "t"},
            "j": {"json": [1]},
            "b": {"base64": "AAE="},
        },
    },
    {**ECHO, "multipart": {}},
    {**ECHO, "multipart": {"a": {"text": "t", "headers": {"X-Side": "${var.name}", "X-N": 1}}}},
    {**ECHO, "multipart": [{"json": {}}, "${var.two}", {"filename": "a.txt", "text": "t"}]},
    {
        **ECHO,
        "query": {"a": ["x,y", "${var.name}"], "b": "c/d"},
        "form": {"a": ["x|y", "z"]},
        "delimiters": {"/query/a": ",", "/form/a": "|"},
        "allow_reserved": ["/query/b"],
    },
    {**ECHO, "multipart": {"a\\b": ["${var.deep.key}", True], "c": {"filename": "", "text": "é"}}},
    {**ECHO, "multipart": {"f": {"filename": "é.png", "content_type": "text/plain; charset=latin-1", "text": "é"}}},
    *(
        {**ECHO, "multipart": {"a": {"text": "t"}}, "content_type": label}
        for label in ("multipart/mixed", 'multipart/related; boundary="b 1"', "multipart/form-data; boundary=b")
    ),
    {**ECHO, "auth": "cookie", "headers": {"Cookie": "a=1; sid=${var.two}"}, "cookies": {"a": 2, "b": 3}},
    {**ECHO, "auth": "key", "query": {"api_key": ""}},
    {**ECHO, "auth": "key", "path": "/echo?api_key="},
    {**ECHO, "needs": ["shared"]},
    {**ECHO, "needs": ["shared"], "operation": "POST /echo/open"},
    *({**ECHO, "auth": auth} for auth in (False, "invalid", "basic", "key", "oauth", "cookie", "command")),
    {**ECHO, "path": "/echo/open"},
    {**ECHO, "headers": {"Authorization": "${var.name}"}},
    {
        **ECHO,
        "path": "/echo/${class.id}",
        "let": {"list": 1},
        "then": [{**ECHO, "body": ["${this.list}", "${test-child.id}"]}],
    },
    {**ECHO, "method": "DELETE", "path": "/echo/${class.id}"},
    {
        **ECHO,
        "expected_status": 400,
        "capture": {"id": "$.id"},
        "cleanup": {"method": "DELETE", "path": "/echo/${this.id}"},
    },
    {**ECHO, "cleanup": {"method": "DELETE", "path": "/echo/never", "after_status": 201}},
    {**ECHO, "cleanup": {"method": "DELETE", "path": "/crash"}},
    {**ECHO, "cleanup": {"method": "DELETE", "path": "/locked", "if_refused": ECHO}},
    {**ECHO, "cleanup": {"method": "DELETE", "path": "/echo/1", "if_refused": ECHO}},
    {**GET, "writes": True},
    {**GET, "exclusive": True},
    {
        **GET,
        "let": {"code": "${upper:2}-${digits:3}${lower:1}${number:2}${date:9}"},
        "assertions": [{"text": True, "not_contains": "${this.code}"}],
    },
    *(
        {
            **ECHO,
            "path": path,
            "body": {"name": "${unique}"},
            "capture": {"id": "$.id"},
            "proof": proof,
            "cleanup": UNDO,
        }
        for path in ("/things", "/echo")
        for proof in (False, "key", "marker", {"by": "marker", "read": "/echo/5"}, {"by": "absence", "list": "/things"})
    ),
    *(
        {
            **ECHO,
            "path": "/things",
            "body": {"parent": "${var.name}"},
            "capture": {"id": "$.id"},
            "proof": {"by": "marker", "shows": {"parent": shown}},
            "cleanup": UNDO,
        }
        for shown in ("${var.name}", "another")
    ),
]
MIRROR = {**ECHO, "path": "/mirror"}
LEAKY = {"method": "POST", "path": "/leaky", "contract": False, "snapshot": {"fields": {"$.id": {}}}}
RULES = [
    *({"$.one": rule} for rule in ({}, {"equals": 1}, {"equals": True}, {"type": "integer"}, {"type": "string"})),
    *({"$.gone": {"optional": optional}} for optional in (True, False)),
    *({"$.day": {"form": form}} for form in ("date", "uuid")),
    *({"$.items": {"count": count}, "$.items[*].name": {"type": "string"}} for count in (2, 3)),
    *({"$.items[it]": {"key": "id", "same_as": f"this[0].reply.{name}"}} for name in ("one", "word")),
]
# What is sent, and so comes back, and what it is recorded to be the same as.
RELATIONS = [
    *(("1", f"this[0].{place}") for place in ("body.x", "query.q", "query.gone", "values.n")),
    *((1, f"this[0].values.{name}") for name in ("n", "c", "gone")),
    *((5, f"{name}.reply.id") for name in ("class", "pair[1]", "pair[2]", "shared", "nobody")),
    *((value, "three[1].values.n") for value in (0, 1)),
    (1, "three[1].body"),
    ("${unique}", "this[0].unique"),
    *(("${named.name}", f"named.{place}") for place in ("body.name", "unique")),
]
CASES += [
    *({**GET, "snapshot": {"status": status}} for status in (200, 201)),
    *({**GET, "snapshot": {"fields": {"$": {"open": True}} | fields}} for fields in RULES),
    *(
        {
            **MIRROR,
            "needs": ["test-child", "pair", "three", "shared"],
            "let": {"n": 1},
            "query": {"q": 1},
            "body": {"x": value},
            "capture": {"c": "$.x"},
            "snapshot": {"fields": {"$.x": {"same_as": reference}}},
        }
        for value, reference in RELATIONS
    ),
    *(
        {**MIRROR, "body": ["a-${unique}"], "snapshot": {"fields": {"$[0]": {"same_as": "this[0].unique", **around}}}}
        for around in ({"between": ["a-", ""]}, {})
    ),
    {
        **ECHO,
        "form": {"a": "abc"},
        "then": [{**GET, "snapshot": {"fields": {"$.word": {"same_as": "this[0].body.a"}}}}],
    },
    {
        **ECHO,
        "snapshot": {"fields": {"$.id": {"same_as": "class.reply.id"}}},
        "then": [{**ECHO, "body": "${class.id}"}],
        "xfail": {"reason": "the resource is not made yet", "checks": ["snapshot"]},
    },
    *(
        {**ECHO, "needs": ["class"], "snapshot": {"given": {"class.reply.id": id}, "fields": {"$.id": {"equals": 2}}}}
        for id in (5, 6)
    ),
    {**GET, "path": "/slow", "snapshot": {"fields": {"$": {}}}},
    {**GET, "path": "/pages", "pages": PAGED[0][1], "snapshot": {"fields": {"$": {"count": 3}}}},
    *({**LEAKY, "body": {name: "x"}} for name in ("plain", "password_hash", "pin", "our_word", "next_token")),
    *({**LEAKY, "body": {"password": value}} for value in (True, None)),
    *(
        {
            **GET,
            "assertions": [WRONG],
            "then": [{**GET, "snapshot": snapshot}],
            "xfail": {"reason": "r", "checks": checks},
        }
        for snapshot in ({"status": 200}, {"status": 201}, {"fields": {"$.one": {"equals": 2}}})
        for checks in ([], *(["assertion[0]", it] for it in ("snapshot", "then[0] snapshot $.one")))
    ),
    {**GET, "snapshot": {"status": 201}, "xfail": {"reason": "r", "checks": ["snapshot status"]}},
    {**GET, "expected_status": 201, "snapshot": {"status": 201}, "xfail": "r"},
    {**GET, "snapshot": {"status": 201}, "variants": [{"id": "does_not_inherit"}]},
]
RESOURCES = {
    "named": {**MIRROR, "body": {"name": "${unique}"}, "capture": {"name": "$.name"}},
    "broken": {"method": "GET", "path": "/crash"},
    "shared": {**ECHO, "path": "/echo/shared", "scope": "worker"},
    "class": {**ECHO, "capture": {"id": "$.id"}, "cleanup": {"method": "DELETE", "path": "/echo/${class.id}"}},
    "pair": {"like": "class", "count": 2},
    "three": {"like": "class", "let": {"n": 0}, "each": [{}, {"let": {"n": 1}, "body": 1}, {"path": "/echo/3"}]},
    "test-child": {
        "like": "class",
        "path": "/echo/${class.id}/children",
        "let": {"n": 1},
        "capture": {"id": "$.child"},
    },
}

PROPERTIES = {
    "count": {"type": "integer"},
    "price": {"multipleOf": 0.01},
    "code": {"pattern": "^[a-z]+$"},
    "inner": {"$ref": "#/components/schemas/Typed"},
    **{
        name: {"type": "string", "format": name}
        for name in ("date", "date-time", "time", "uuid", "email", "uri", "ipv4")
    },
    "either": {"oneOf": [{"type": "integer", "nullable": True}, {"type": "number", "nullable": True}]},
}
JSON = {"Content-Type": "application/json"}
TEXTS = [
    "",
    "x y",
    "2024-02-30",
    "2024-02-03",
    "2024-02-03 10:00",
    "10:00:61",
    "10:00Z",
    "a@b",
    "0" * 32,
    "1.2.3.4",
    "abc\n",
]
TYPED = [
    *(Reply(200, {"count": count}) for count in (1, "1", True, 1.0)),
    *(Reply(200, {"either": either}) for either in (None, 1, 0.5)),
    *(Reply(200, {"inner": {"price": price}}) for price in (0.07, 0.075)),
    *(Reply(200, {name: text}) for name in list(PROPERTIES)[2:-1] if name != "inner" for text in TEXTS),
    *(Reply(200, {}, {"X-Limit": limit}) for limit in ("5", "five", "0")),
    *(Reply(200, body, JSON) for body in ("", "{", '{"price": NaN}')),
    Reply(200, "{}", {"Content-Type": "text/html"}),
    Reply(200, "{}", {"Content-Type": "Application/JSON; charset=utf-8"}),
    *(Reply(200, f"<a><count>{count}</count></a>", {"Content-Type": "text/xml"}) for count in (1, "one")),
    *(Reply(200, f'{{"count": {count}}}\n', {"Content-Type": "application/jsonl"}) for count in (1, 0.5)),
    *(Reply(status) for status in (201, 202, 404, 418)),
]
CASES += [
    {"method": "GET", "path": f"/typed/{index}", "expected_status": reply.status} for index, reply in enumerate(TYPED)
]
CASES += [{"method": "GET", "path": "/body"}]
RESPONSES = {
    "200": {
        "description": "",
        "headers": {"X-Limit": {"schema": {"type": "integer", "minimum": 1}}},
        "content": {
            name: {"schema": {"$ref": "#/components/schemas/Typed"}}
            for name in ("application/json", "text/xml", "application/jsonl")
        },
    },
    "201": {"description": "", "headers": {"Location": {"required": True, "schema": {"type": "string"}}}},
}
PAGE = {"schema": {"properties": {"items": {}, "next": {}, "previous": {}}}}
WITH_PIN = {"properties": {"card": {"properties": {"pin": {"writeOnly": True}}}}}
SPEC = {
    "openapi": "3.1.0",
    "info": {"title": "", "version": "1"},
    "paths": {
        "/typed/{n}": {"get": {"responses": RESPONSES}},
        "/pages": {"get": {"responses": {"200": {"description": "", "content": {"application/json": PAGE}}}}},
        "/leaky": {"post": {"requestBody": {"content": {"application/json": {"schema": WITH_PIN}}}, "responses": {}}},
        "/echo/open": {"post": {"security": [], "responses": {}}},
    },
    "components": {
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        "schemas": {"Typed": {"type": "object", "properties": PROPERTIES}},
    },
}
IDENTITIES = {
    "default": {"type": "bearer", "token": "literal-canary"},
    "basic": {"type": "basic", "username": "u", "password": "${env.LISTED}"},
    "key": {"type": "api_key", "key": "${env.LISTED}", "query": "api_key"},
    "oauth": {
        "type": "oauth2",
        "token_url": "/token",
        "client_id": "c",
        "client_secret": "${env.LISTED}",
        "scope": "a b",
    },
    "cookie": {"type": "login", "path": "/token", "form": {"password": "${env.LISTED}"}, "capture": "cookie:sid"},
    "command": {"type": "command", "command": [sys.executable, "-S", "-c", "print('printed')"]},
}


def page(seen):
    number = seen.json.get("page", 0) if seen.body else int(seen.query.get("page", [0])[0])
    cursor, link = (number + 1, f"/pages?page={number + 1}") if number < 2 else (None, None)
    body = {"items": [number], "cursor": cursor, "next": link, "same": "/pages", "away": "ftp:pages"}
    return Reply(200, body, {"Link": f'<{link}>; rel="next"'} if link else {})


def numbers(seen):
    query = {name: int(value) for name, (value,) in seen.query.items()}
    start = query.get("offset", 2 * (query.get("page", 1) - 1))
    return [*range(query["total"])][start : start + 2]


def routes():
    things = []
    return {
        "POST /things": lambda seen: things.append({"id": len(things), **seen.json}) or Reply(201, things[-1]),
        "GET /things": lambda _: things,
        "POST /mirror": lambda seen: seen.json,
        "POST /leaky": lambda seen: {"id": 1} | seen.json,
        "* /pages": page,
        "GET /numbers": numbers,
        "GET /body": Reply(200, BODY, {"X-Count": "1", "Location": "/things/a%20b"}),
        "GET /slow": roundrobin(Reply(404), Reply(404), Reply(200)),
        "GET /typed/*": lambda seen: TYPED[int(seen.path.rpartition("/")[2])],
        "POST /token": Reply(200, {"access_token": "issued-token"}, {"Set-Cookie": "sid=issued-cookie; Path=/"}),
        "* /echo*": {"id": 5, "child": 6},
        "* /crash": Reply(500),
        "* /locked": Reply(409),
    }


def requests(server):
    """What went over the wire, without random boundaries and the polled GET /body, whose count depends on timing."""
    names = ("Content-Type", "Authorization", "Cookie", "X-A")
    seen = [(one.method, one.target, [one.headers[name] for name in names], one.body) for one in server.seen]
    return [
        re.sub('[0-9a-f]{24,32}|(?<=["-])\\w{12}(?=")', "RANDOM", repr(request))
        for request in seen
        if request[1] != "/body"
    ]


@pytest.fixture(scope="module")
def both(tmp_path_factory, run_exported):
    folder = tmp_path_factory.mktemp("agreement")
    cases = [{"id": f"{index} {HOSTILE[:9]}" if index == 1 else str(index), **case} for index, case in enumerate(CASES)]
    (folder / "spec.json").write_text(json.dumps(SPEC))
    file = {"schema_version": 2, "spec": "spec.json", "resources": RESOURCES, "cases": cases}
    (folder / "cases.json").write_text(json.dumps(file))
    variables = {"name": "it's", "two": 2, "deep": {"key": [1]}}
    settings = Settings(
        variables=variables, secrets=("LISTED",), identities=parse_identities(IDENTITIES), max_leftovers=0
    )
    settings = replace(settings, redact=("Our_*",), reveal=("next_token",))
    with pytest.MonkeyPatch.context() as patch, serve(routes()) as first, serve(routes()) as second:
        patch.setenv("LISTED", "listed-canary")
        done = export([folder / "cases.json"], folder / "the-export", settings)
        report = run(load_suites([folder / "cases.json"]), replace(settings, base_url=first.url))
        environment = {"LINGTEST_BASE_URL": second.url, "LINGTEST_DEFAULT_TOKEN": "literal-canary"}
        plan = [(node, None) for node in done.tests.values()]
        found = run_exported(
            folder / "the-export", plan, environment, "--import-mode=importlib", "--assert=plain", "--tb=no"
        )
    return done, report.results, found, requests(first), requests(second)


def keys_in(value):
    if isinstance(value, dict):
        return {*value, *keys_in(list(value.values()))}
    return {key for item in value for key in keys_in(item)} if isinstance(value, list) else set()


def test_every_key_of_the_case_format_is_compared():
    """A key that is added to the format fails here until the export has been compared on it."""
    models = (TestCase, Resource, Cleanup, Assertion, Part, Poll, Pages, Proof, Variant, ReplySnapshot, FieldSnapshot)
    keys = {field.alias or name for model in models for name, field in model.model_fields.items()}
    only_describe = {"kind", "tags", "source_requirement"}
    not_exported = {"check", "args", "origin"}  # see test_command.py
    of_pytest = {"fixture", "marks"}  # see test_fixtures.py
    queued = {"wait"}  # see test_queued_writes.py
    assert keys - keys_in([CASES, RESOURCES]) == only_describe | not_exported | of_pytest | queued


def test_the_verdicts_are_the_same(both):
    done, results, found, *_ = both
    # What goes wrong inside a test function is a failure to pytest, and never an error.
    expected = {
        it.case_id: "failed" if re.search(r"pages\.|not proven", it.error or "") else it.status for it in results
    }
    assert dict(zip(expected, found, strict=True)) == expected
    assert set(found) == {"passed", "failed", "error", "skipped", "xfailed"}
    assert done.warnings == []
    assert {it.status for it in results if any(one.check == "snapshot" for one in it.failures)} == {"failed", "xfailed"}


def test_the_requests_are_the_same(both):
    *_, by_engine, by_export = both
    assert by_export == by_engine
    assert len(by_engine) > 25


def test_the_code_passes_ruff_and_holds_no_secret(both, ruff):
    done, *_ = both
    assert ruff("check", done.files[0].parent) + ruff("format", "--diff", done.files[0].parent) == ""
    assert not any("canary" in path.read_text("utf-8") for path in done.files)
    assert done.variables == ["LINGTEST_BASE_URL", "LINGTEST_DEFAULT_TOKEN", "LISTED"]
