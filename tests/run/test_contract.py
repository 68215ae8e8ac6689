"""Responses against the spec."""

import pytest

from pytest_lingtest.report.summary import summarize
from tests.support.engine import checks, play, play_one, step
from tests.support.server import Reply

USER = {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}}}
JSON = {"content-type": "application/json"}
RESPONSES = {
    "200": {"content": {"application/json": {"schema": USER}, "text/csv": {}}},
    "201": {"content": {"application/json": {"schema": USER}}},
    "202": {"headers": {"X-Left": {"required": True, "schema": {"type": "integer"}}, "X-Maybe": {"schema": {}}}},
    "203": {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}},
    "204": {"content": {"application/json": {"schema": USER}}},
    "5XX": {"content": {"application/json": {"schema": USER}}},
}
SPEC = {"paths": {"/users/{id}": {"get": {"responses": RESPONSES}, "head": {"responses": RESPONSES}}}}


@pytest.mark.parametrize(
    ("reply", "expected", "broken"),
    [
        (Reply(200, {"id": 1}), "2XX", []),
        (Reply(200, {"id": "1"}), "2XX", ["body"]),
        (Reply(200, "a,b", {"content-type": "text/csv; charset=utf-8"}), "2XX", []),
        (Reply(200, "<html>", {"content-type": "text/html"}), "2XX", ["content_type"]),
        (Reply(200), "2XX", []),
        (Reply(201), "2XX", ["content_type"]),
        (Reply(201, "", JSON), "2XX", ["body"]),
        (Reply(201, '{"id": 1', JSON), "2XX", ["body"]),
        (Reply(201, '{"id": 1, "x": NaN}', JSON), "2XX", ["body"]),
        (Reply(201, b'{"id": 1, "x": "\xe9"}', JSON), "2XX", ["body"]),
        (Reply(201, b'\xef\xbb\xbf{"id": 1}', JSON), "2XX", []),
        (Reply(201, {}), 200, ["status", "body"]),
        (Reply(202, headers={"x-left": "3"}), "2XX", []),
        (Reply(202, headers={"x-left": "many"}), "2XX", ["header"]),
        (Reply(202), "2XX", ["header"]),
        (Reply(203, {"a file": "that is JSON"}), "2XX", []),
        (Reply(204), "2XX", []),
        (Reply(206), "2XX", ["undocumented_status"]),
        (Reply(404), 404, []),
        (Reply(418), "4XX", []),
        (Reply(418), 404, ["status"]),
        (Reply(302), "3XX", ["undocumented_status"]),
        (Reply(404), "2XX", ["status"]),
        (Reply(500, "oops"), "2XX", ["server_error"]),
        (Reply(500, "oops"), 500, ["content_type"]),
    ],
)
def test_verdicts(server, reply, expected, broken):
    server.routes = {"*": reply}
    assert checks(play_one(server.url, step("GET /users/1", expected_status=expected), spec=SPEC)) == broken


def test_a_failure_points_at_the_value_and_the_result_names_the_operation(server):
    server.routes = {"*": {"id": "x"}}
    report = play(f"{server.url}/api", step("GET /users/a%2Fb?full=1"), spec=SPEC)
    (result,) = report.results
    assert (result.failures[0].pointer, result.failures[0].expected) == ("/id", "integer")
    assert (result.operation, [call.status for call in result.calls]) == ("GET /users/{id}", [200])
    assert report.operations["GET /users/{id}"] == list(RESPONSES)


def test_a_refusal_that_the_spec_omits_is_one_notice_and_no_failure(server):
    server.routes = {"GET /listed": Reply(422), "* /users/1": Reply(422), "*": Reply(415)}
    spec = {"paths": SPEC["paths"] | {"/listed": {"get": {"responses": {"4XX": {}}}}}}
    lines = ("GET /users/1", "HEAD /users/1", "GET /users/2", "GET /listed", "GET /nowhere")
    cases = [step(line, expected_status="4XX") for line in lines]

    report = play(server.url, *cases, step("GET /users/1", expected_status=422, contract=False), spec=spec)

    assert report.count("passed") == 6
    assert summarize(report).split("\n\n")[0].splitlines() == [
        "Notices:",
        "  - the spec does not list 422 (2 cases: case_0, case_1)",
        "  - the spec does not list 415 (1 case: case_2)",
    ]
    assert play_one(server.url, step("GET /users/1"), spec=spec).notices == []


def test_head_has_no_body_to_check(server):
    assert play_one(server.url, step("HEAD /users/1"), spec=SPEC).status == "passed"


def test_a_request_outside_the_spec_is_not_passed_in_silence(server):
    assert checks(play_one(server.url, step("GET /health"), spec=SPEC)) == ["undocumented_status"]
    assert play_one(server.url, step("GET /health", contract=False), spec=SPEC).status == "passed"


@pytest.mark.parametrize("listed", ["https://api.example/v1/", "/v1"])
def test_a_path_may_start_with_the_specs_base_path(server, listed):
    server.routes = {"GET /v1/users/2": {"id": "two"}, "*": {"id": 1}}
    cases = [step(f"GET {path}") for path in ("/v1/users/1", "/v1/users/2", "/v2/users/1")]
    report = play(server.url, *cases, spec=SPEC | {"servers": [{"url": listed}]})
    assert list(map(checks, report.results)) == [[], ["body"], ["undocumented_status"]]


def test_a_resources_broken_contract_is_left_to_its_own_case(server):
    server.routes = {"GET /users/1": {"id": "wrong"}, "*": {"id": 2}}
    result = play_one(
        server.url, step("GET /users/2", needs=["user"]), resources={"user": step("GET /users/1")}, spec=SPEC
    )
    assert result.status == "passed"
