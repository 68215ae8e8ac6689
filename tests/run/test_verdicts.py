"""Statuses, assertions, captures, further steps, polling and known failures."""

import pytest

from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.resources.scope import Scope
from pytest_lingtest.run.target import Target
from tests.support.engine import checks, play, play_one, settings_for, statuses, step, suite
from tests.support.server import Reply, roundrobin

BODY = {
    "id": 1,
    "on": True,
    "none": None,
    "name": "Ann's",
    "at": "2024-03-01",
    "tags": ["a", "b"],
    "items": [{"n": 1, "s": "x"}, {"n": 2.0, "s": "y"}],
}

HOLD = [
    {"jsonpath": "$.id", "equals": 1.0, "not_equals": "1", "type": "integer", "gte": 1, "lte": 1, "lt": 2, "gt": 0},
    {"jsonpath": "$.id", "equals": "${var.one}", "lt": "${var.two}"},
    {"jsonpath": "$.none", "equals": None, "exists": True, "type": ["string", "null"]},
    {"jsonpath": "$.gone", "exists": False},
    {"jsonpath": "$.name", "contains": "nn", "matches": r"^\p{Lu}", "length": 5},
    {"jsonpath": "$.at", "gt": "2024-02-29"},
    {"jsonpath": "$.tags", "contains": "b", "length": 2, "equals": ["a", "b"]},
    {"jsonpath": "$", "contains": "id"},
    {"jsonpath": "$", "contains": {"on": True}},
    {"jsonpath": "$.items", "contains": {"s": "y"}},
    {"jsonpath": "$.items[*].n", "gt": 0, "type": "integer", "contains": 2},
    {"jsonpath": "$.items[?@.n == ${var.one}].s", "equals": "x"},
    {"jsonpath": "$[?@ == '${var.name}']", "exists": True},
    {"header": "x-count", "equals": 12, "gt": 9, "type": "integer", "matches": "^1"},
    {"header": "x-gone", "exists": False},
    {"text": True, "contains": "Ann", "exists": True},
    {"schema": {"required": ["id"], "properties": {"id": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "integer"}}}},
    {"max_ms": 60_000},
]
BREAK = [
    {"jsonpath": "$.id", "equals": True},
    {"jsonpath": "$.id", "equals": "1"},
    {"jsonpath": "$.on", "type": "integer"},
    {"jsonpath": "$.on", "gt": 0},
    {"jsonpath": "$.id", "length": 1},
    {"jsonpath": "$.id", "lt": 1},
    {"jsonpath": "$.none", "exists": False},
    {"jsonpath": "$.none", "matches": "null"},
    {"jsonpath": "$.gone", "exists": True},
    {"jsonpath": "$.gone", "not_equals": 1},
    {"jsonpath": "$.gone", "equals": None},
    {"jsonpath": "$.name[0]", "exists": True},
    {"jsonpath": "$.name", "matches": "^${var.dots}"},
    {"jsonpath": "$.tags", "contains": "ab"},
    {"jsonpath": "$.tags", "equals": ["b", "a"]},
    {"jsonpath": "$.items[*].n", "lt": 2},
    {"jsonpath": "$.items[*].n", "contains": 3},
    {"header": "x-count", "lt": 9},
    {"header": "x-gone", "not_equals": "a"},
    {"text": True, "contains": "Bob"},
    {"schema": {"required": ["gone"]}},
    {"schema": False},
    {"max_ms": 0},
]
VARIABLES = {"one": 1, "two": "2", "name": "Ann's", "dots": "..."}


def test_assertions_that_hold(server):
    server.routes = {"*": Reply(200, BODY, {"X-Count": "12"})}
    result = play_one(server.url, step("GET /a", assertions=HOLD), variables=VARIABLES)
    assert (result.status, result.failures, result.exchanges) == ("passed", [], [])


def test_every_assertion_that_breaks_is_reported(server):
    server.routes = {"*": Reply(200, BODY, {"X-Count": "12"})}
    result = play_one(server.url, step("GET /a", assertions=BREAK), variables=VARIABLES)
    assert (result.status, checks(result)) == ("failed", [f"assertion[{index}]" for index in range(len(BREAK))])
    second_item = result.failures[BREAK.index({"jsonpath": "$.items[*].n", "lt": 2})]
    assert (second_item.pointer, second_item.expected, second_item.actual) == ("/items/1/n", "less than 2", "2.0")


def test_absence_is_not_proved_by_a_page_that_is_not_json(server):
    server.routes = {"GET /page": Reply(200, "<html>"), "*": Reply(204)}
    absent = [{"jsonpath": "$.error", "exists": False}]
    report = play(server.url, step("GET /page", assertions=absent), step("GET /empty", assertions=absent))
    assert statuses(report) == ["failed", "passed"]


@pytest.mark.parametrize(
    ("expected", "status", "broken"),
    [
        (200, 200, []),
        ("4XX", 418, []),
        ([201, "3XX"], 304, []),
        (500, 500, []),
        (200, 201, ["status"]),
        ("2XX", 503, ["server_error"]),
    ],
)
def test_status(server, expected, status, broken):
    server.routes = {"*": Reply(status)}
    result = play_one(server.url, step("GET /a", expected_status=expected))
    assert (checks(result), result.expected_status, result.actual_status) == (broken, expected, status)


def test_captures_feed_later_steps_and_their_own_assertions(server):
    server.routes = {"*": Reply(201, {"a": {"id": 4}, "same": 4}, {"ETag": "v1"})}
    case = step(
        "POST /a",
        capture={"id": "$.a.id", "tag": "header:etag"},
        assertions=[{"jsonpath": "$.same", "equals": "${this.id}"}],
        then=[step("GET /a/${this.id}", headers={"If-Match": "${this.tag}"})],
    )
    assert play_one(server.url, case).status == "passed"
    assert (server.seen[1].path, server.seen[1].headers["if-match"]) == ("/a/4", "v1")


@pytest.mark.parametrize(("status", "broken"), [(200, ["capture"]), (404, ["status"])])
def test_a_case_stops_where_later_steps_would_mean_nothing(server, status, broken):
    server.routes = {"*": Reply(status, {})}
    result = play_one(server.url, step("GET /a", capture={"id": "$.id"}, then=[step("GET /b/${this.id}")]))
    assert (result.status, checks(result), server.lines) == ("failed", broken, ["GET /a"])


def test_a_case_goes_on_after_a_broken_assertion(server):
    missing = [{"jsonpath": "$.id", "exists": True}]
    result = play_one(server.url, step("GET /a", assertions=missing, then=[step("GET /b", assertions=missing)]))
    assert [failure.step for failure in result.failures] == [exchange.step for exchange in result.exchanges] == [0, 1]


def test_polling_ends_when_the_expectations_hold(server):
    server.routes = {"*": roundrobin(Reply(404), {"state": "busy"}, {"state": "done"})}
    case = step(
        "GET /job", assertions=[{"jsonpath": "$.state", "equals": "done"}], poll={"timeout_s": 30, "every_s": 0.001}
    )
    assert (play_one(server.url, case).status, len(server.seen)) == ("passed", 3)


def test_polling_that_runs_out_shows_the_last_try(server):
    result = play_one(server.url, step("GET /job", expected_status=201, poll={"timeout_s": 0.05, "every_s": 0.01}))
    assert (checks(result), len(result.exchanges)) == (["status"], 1)


def test_a_skipped_case_sends_nothing(server):
    result = play_one(server.url, step("DELETE /everything", skip="destructive"))
    assert (result.status, result.reason, server.seen) == ("skipped", "destructive", [])


@pytest.mark.parametrize(
    ("known", "body", "status", "broken"),
    [
        ([], {"a": 1}, "xfailed", ["assertion[1]"]),
        ([], {"a": 1, "b": 1}, "failed", ["xfail"]),
        (["assertion[0]"], {"b": 1}, "xfailed", ["assertion[0]"]),
        (["assertion[0]"], {}, "failed", ["assertion[1]", "assertion[0]"]),
        (["assertion[0]", "assertion[1]"], {"b": 1}, "failed", ["xfail", "assertion[0]"]),
    ],
)
def test_known_failures_are_strict_by_check(server, known, body, status, broken):
    server.routes = {"*": body}
    assertions = [{"jsonpath": f"$.{name}", "exists": True} for name in "ab"]
    xfail = {"reason": "known", "checks": known} if known else "known"
    result = play_one(server.url, step("GET /a", assertions=assertions, xfail=xfail))
    assert (result.status, checks(result), result.reason) == (status, broken, "known")


def test_a_known_failure_does_not_hide_an_error(dead_url):
    assert play_one(dead_url, step("GET /a", xfail="known")).status == "error"


def test_a_model_written_case_runs_only_as_it_was_approved(server):
    (written,) = suite([step("GET /a")]).cases
    approved = written.signed("model", approved_by="ann").to_json()
    cases = [approved, approved | {"path": "/b"}, written.signed("model").to_json()]
    results = [play_one(server.url, case) for case in cases]
    assert ([result.status for result in results], server.lines) == (["passed", "error", "error"], ["GET /a"])
    assert "changed after it was approved" in results[1].error
    assert "has not been approved" in results[2].error


def test_a_bare_scope_sends_nothing_that_lacks_approval(server):
    proposed = {"origin": {"by": "model"}}
    loaded = suite(
        [step("GET /a", **proposed), step("GET /b", needs=["thing"])], {"thing": step("POST /c", **proposed)}
    )
    with Target(settings_for(server.url)) as target, Scope(target, loaded.resources, None) as scope:
        for case in loaded.cases:
            with pytest.raises(CaseError, match="has not been approved"):
                scope.perform(case)
    assert server.seen == []
