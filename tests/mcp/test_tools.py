"""What the tools send and return."""

import base64
import json
import threading
from pathlib import Path

import pytest

from tests.support.mcp_client import agent_here
from tests.support.server import Raw, Reply, roundrobin
from tests.support.specs_to_diff import document


@pytest.fixture
def agent(api):
    with agent_here() as agent:
        agent.call("load_api_spec", source="notes.json", baseUrl=api.url)
        yield agent


def test_explain_api_gives_an_overview_and_the_details_of_one_operation(agent):
    overview = agent.call("explain_api")
    assert overview["entities"] == ["note"]
    assert {"operation": "GET /notes", "effect": "reads", "evidence": "safe_method"} in overview["operations"]
    details = agent.call("explain_api", operation="DELETE /notes/{id}")
    key = details["operations"][0]["inputs"][0]["key"]
    assert (key["producer"], key["pin"]) == ("POST /notes", "notes.id")
    assert key["evidence"] in details["rules"]
    assert 'Did you mean "GET /notes"?' in agent.refused("explain_api", operation="GET /note")


def test_names_arguments_and_hints_are_kept(agent):
    reach, retry = "auth timeoutMs", "auth timeoutMs identity retries retryDelayMs"
    request = "method path pathParams query headers body"
    reads = {
        "load_api_spec": f"source baseUrl {reach}",
        "list_endpoints": f"filter page {reach}",
        "explain_api": f"operation {reach} page",
        "validate_response": f"method path status body {reach}",
        "check_health": f"endpoints {retry} page",
        "diff_api_specs": f"old new cases level page {reach}",
    }
    writes = {
        "call_endpoint": f"{request} {retry}",
        "test_endpoint": f"{request} expectedStatus {retry}",
        "run_all_tests": f"includeMutating {retry} page",
        "generate_cases": f"source output kinds {reach}",
        "calibrate_cases": f"cases baseUrl maxRequests {reach} identity page",
        "run_cases": f"cases baseUrl includeMutating output rerunFailed ids operations kinds tags {retry} page",
        "snapshot_cases": f"cases baseUrl includeMutating update ids operations kinds tags {retry}",
        "analyze_requirements": "document output page",
        "plan_tests": f"document source operations output cases {reach} page",
        "diagnose_failures": "report output serverLog oldSpec page",
        "submit_answer": "name answer page",
        "review_plan": f"plan cases trial baseUrl includeMutating {reach} identity page",
        "request_approval": "plan requirements cases",
        "convert_plan": "plan output cases",
    }
    tools = agent.tools()
    assert {name: " ".join(tool.input_schema["properties"]) for name, tool in tools.items()} == reads | writes
    for name, tool in tools.items():
        assert (tool.annotations.read_only_hint, tool.annotations.destructive_hint) == (name in reads, name in writes)


def test_snapshot_cases_adds_snapshots_and_accepts_a_change_only_if_asked(agent, api):
    def save(*cases):
        Path("cases.json").write_text(json.dumps({"schema_version": 2, "cases": cases}))

    read, listing = (
        {"id": "read", "method": "GET", "path": "/notes/1"},
        {"id": "list", "method": "GET", "path": "/notes"},
    )
    save(read, listing, read | {"id": "write", "method": "DELETE"}, read | {"id": "red", "expected_status": 404})
    first, file = agent.call("snapshot_cases", cases="cases.json"), Path("__snapshots__/cases.json.snap")
    assert (first["changes"], first["added"], first["changedFiles"]) == ([], 2, [file.as_posix()])
    assert first["notRecorded"][0].startswith("red: ")
    assert "includeMutating" in first["notices"][0]
    assert {seen.method for seen in api.seen} == {"GET"}

    recorded, api.routes["GET /notes/*"] = file.read_text(), {"id": "one", "text": "a"}
    save(read, listing | {"query": {"tags": "other"}})
    second = agent.call("snapshot_cases", cases="cases.json")
    assert list(second)[:2] == ["changes", "next"]
    assert [change.partition(":")[0] for change in second["changes"]] == ["read $.id", "list its requests"]
    assert "with update" in second["next"]
    assert file.read_text() == recorded

    third = agent.call("snapshot_cases", cases="cases.json", update=True, ids=["read"])
    assert (third["changes"], third["changedFiles"]) == (second["changes"][:1], [file.as_posix()])
    assert json.loads(file.read_text())["cases"]["list"] == json.loads(recorded)["cases"]["list"]
    assert agent.call("run_cases", cases="cases.json", ids=["read"])["passed"] == 1


def test_a_spec_from_a_url_is_called_where_it_came_from(api):
    with agent_here() as agent:
        loaded = agent.call("load_api_spec", source=f"{api.url}/openapi.json")
        assert (loaded["title"], loaded["baseUrl"], loaded["total"]) == ("T", api.url, 6)
        assert agent.call("call_endpoint", method="GET", path="/ping")["status"] == 200


def test_a_large_spec_comes_in_pages_that_lose_nothing(agent):
    paths = {f"/things/{number}": {"get": {"summary": "word " * 60}} for number in range(1234)}
    Path("large.json").write_text(json.dumps(document(paths)))
    pages = [agent.call("load_api_spec", source="large.json")]
    pages += [agent.call("list_endpoints", page=page) for page in range(2, pages[0]["pages"] + 1)]
    assert [entry["path"] for page in pages for entry in page["endpoints"]] == list(paths)
    assert max(len(json.dumps(page)) for page in pages) < 14_000
    assert f"The last is page {len(pages)}" in agent.refused("list_endpoints", page=99)


def test_a_filter_narrows_and_few_matches_show_their_schemas(agent):
    def listed(words):
        return [f"{each['method']} {each['path']}" for each in agent.call("list_endpoints", filter=words)["endpoints"]]

    assert listed("get NOTES") == ["GET /notes", "GET /notes/{id}"]
    assert listed("read") == ["GET /notes/{id}"]
    assert listed("GET /notes") == ["GET /notes"]
    assert '"text"' in agent.call("list_endpoints", filter="POST /notes")["endpoints"][0]["details"]


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ({"path": "/notes/{id}", "pathParams": {"id": 7}}, "GET /notes/7"),
        ({"path": "/notes/{note}", "pathParams": {"note": 7}}, "GET /notes/7"),
        ({"path": "/notes/7"}, "GET /notes/7"),
        ({"path": "/notes/a%20b"}, "GET /notes/a%20b"),
        ({"path": "/notes/{id}", "pathParams": {"id": "../x?y"}}, "GET /notes/..%2Fx%3Fy"),
        ({"path": "/notes", "query": {"tags": ["a", "b"], "new": True, "none": None}}, "GET /notes?tags=a,b&new=true"),
        ({"path": "/notes?a=1", "query": {"b": 2}}, "GET /notes?a=1&b=2"),
    ],
)
def test_a_call_is_written_as_the_spec_says(agent, api, arguments, line):
    agent.call("call_endpoint", method="get", **arguments)
    assert api.lines == [line]


def test_a_body_goes_in_its_documented_media_type(agent, api):
    made = agent.call("call_endpoint", method="POST", path="/notes", body={"text": "a"}, headers={"X-Trace": 5})
    assert (made["status"], made["body"]) == (201, {"id": 1, "text": "a"})
    assert made["headers"]["content-type"] == "application/json"
    agent.call("call_endpoint", method="POST", path="/search", body={"word": "a b"})
    agent.call("call_endpoint", method="POST", path="/search", body="a", headers={"content-type": "text/plain"})
    assert [seen.body for seen in api.seen] == [b'{"text":"a"}', b"word=a%20b", b"a"]
    assert api.seen[0].headers["x-trace"] == "5"


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("call_endpoint", {"method": "GET", "path": "/note"}, "The nearest are: GET /notes"),
        ("call_endpoint", {"method": "PUT", "path": "/notes/1"}, "the spec has no PUT /notes/1"),
        ("call_endpoint", {"method": "GET", "path": "/notes/{id}"}, "needs a usable value for {id}"),
        ("call_endpoint", {"method": "GET", "path": "/notes/.."}, "needs a usable value for {id}"),
        ("call_endpoint", {"method": "GET", "path": "/notes/1", "pathParams": {"id": 2}}, "has no {id}"),
        ("call_endpoint", {"method": "GET", "path": "/notes", "path_params": {}}, 'Did you mean "pathParams"?'),
        ("call_endpoint", {"method": "GET"}, "path: Field required"),
        (
            "call_endpoint",
            {"method": "GET", "path": "/notes", "auth": {"type": "basic"}},
            "needs username and password",
        ),
        ("call_endpoint", {"method": "GET", "path": "/notes", "timeoutMs": 0}, "timeoutMs: Input should be greater"),
        ("check_health", {"auth": {"type": "apiKey", "key": "k"}}, "apiKey: value, and name and in"),
        ("check_health", {"endpoints": ["DELETE /notes/1"]}, "only reads"),
        ("run_all_tests", {"page": 2}, "without a page first"),
        ("load_api_spec", {"source": "gone.yaml"}, "no such file"),
        ("load_api_spec", {"source": "notes.json", "baseUrl": "localhost"}, "Write it as http://HOST:PORT"),
        ("submit_answer", {"name": "plan-1", "answer": "{}"}, "Call the tool that needs a model first"),
        ("run_cases", {"cases": "x" * 5000}, "path"),
        ("approve", {}, "The tools are: load_api_spec"),
    ],
)
def test_an_error_says_what_to_do_and_nothing_is_sent(agent, api, tool, arguments, advice):
    assert advice in agent.refused(tool, **arguments)
    assert api.seen == []
    assert agent.call("list_endpoints")["total"] == 6


def test_what_is_missing_is_asked_for():
    with agent_here() as agent:
        assert "Call load_api_spec first" in agent.refused("run_all_tests")
        assert agent.call("load_api_spec", source="notes.json")["baseUrl"] is None
        assert "Give baseUrl" in agent.refused("run_all_tests")


def test_a_long_body_is_cut_and_still_judged_whole(agent, api):
    api.routes["GET /notes"] = [{"id": 1, "text": "a" * 100}] * 999 + [{"id": "last", "text": "a"}]
    tested = agent.call("test_endpoint", method="GET", path="/notes")
    assert len(tested["body"]) == 8000
    assert tested["bodyCut"].startswith("truncated to the first 8,000 characters of 12")
    assert [each["pointer"] for each in tested["mismatches"]] == ["/999/id"]
    api.routes["GET /notes"] = [1] * 101
    assert "stops after 100" in agent.call("test_endpoint", method="GET", path="/notes")["mismatchesCut"]


@pytest.mark.parametrize(
    ("reply", "expected", "checks"),
    [
        (Reply(200, {"id": 1, "text": "a"}), None, []),
        (Reply(200, {"id": "1"}), None, ["body", "body"]),
        (Reply(200, "<p>", {"content-type": "text/html"}), None, ["content_type"]),
        (Reply(404, {"message": "gone"}), None, []),
        (Reply(404, {"message": "gone"}), 200, ["status"]),
        (Reply(404, {}), None, ["body"]),
        (Reply(401), None, ["status"]),
        (Reply(500), None, ["server_error"]),
    ],
)
def test_an_endpoint_passes_only_as_documented(agent, api, reply, expected, checks):
    api.routes["GET /notes/*"] = reply
    tested = agent.call("test_endpoint", method="GET", path="/notes/1", expectedStatus=expected)
    assert (tested["passed"], [each["check"] for each in tested["mismatches"]]) == (not checks, checks)
    assert ("note" in tested) == (reply.status == 404 and not checks)


@pytest.mark.parametrize(
    ("status", "body", "places"),
    [
        (200, {"id": 1, "text": "a"}, []),
        (200, '{"id": 1, "text": "a"}', []),  # some clients send every object as text
        (200, {"id": "1"}, ["/id", "/text"]),
        (200, None, [""]),
        (404, {}, ["/message"]),
        (418, {}, [None]),
    ],
)
def test_a_response_is_validated_without_a_request(agent, api, status, body, places):
    checked = agent.call("validate_response", method="GET", path="/notes/{id}", status=status, body=body)
    assert (checked["valid"], sorted(each.get("pointer") for each in checked["mismatches"])) == (not places, places)
    assert api.seen == []


def test_each_kind_of_auth_arrives(agent, api):
    for auth in (
        {"type": "bearer", "token": "t0ken"},
        {"type": "basic", "username": "ann", "password": "s3cret"},
        {"type": "apiKey", "name": "X-Key", "value": "k3y-1"},
        {"type": "apiKey", "in": "query", "name": "k", "value": "k3y-2"},
        {"type": "apiKey", "value": "k3y-3"},
        None,
    ):
        agent.call("call_endpoint", method="GET", path="/ping", auth=auth)
    basic = f"Basic {base64.b64encode(b'ann:s3cret').decode()}"
    assert [seen.headers["authorization"] for seen in api.seen] == ["Bearer t0ken", basic, None, None, None, None]
    assert api.seen[2].headers["x-key"] == "k3y-1"
    assert api.lines[3:] == ["GET /ping?k=k3y-2", "GET /ping?pass=k3y-3", "GET /ping"]


def test_a_password_that_is_a_word_leaves_the_verdict_readable(agent):
    auth = {"type": "basic", "username": "user", "password": "pass"}
    assert agent.call("test_endpoint", method="GET", path="/ping", auth=auth)["passed"]
    assert agent.call("run_all_tests", auth=auth)["results"][-1]["status"] == "passed"


@pytest.mark.parametrize("text", ['{"a": "\\ud800"}', "[NaN]", "[1e999]", "[" * 300 + "]" * 300, '{"a": '])
def test_a_body_that_the_protocol_cannot_carry_comes_as_text(agent, api, text):
    api.routes["GET /ping"] = Reply(200, text, {"content-type": "application/json"})
    assert agent.call("call_endpoint", method="GET", path="/ping")["body"] == text


def test_reads_are_retried_and_writes_are_not(agent, api):
    api.routes["GET /ping"] = roundrobin(Reply(503), Raw([]), Reply(200))
    api.routes["POST /search"] = Raw([])
    again = {"retries": 3, "retryDelayMs": 1}
    answered = agent.call("call_endpoint", method="GET", path="/ping", **again)
    assert answered["status"] == 200
    assert answered["retries"] >= 1
    assert "dropped" in agent.refused("call_endpoint", method="POST", path="/search", **again)
    assert api.lines.count("POST /search") == 1


def test_a_timeout_holds_for_calls_and_for_specs(agent, api):
    release = threading.Event()
    api.routes = {"*": lambda _: release.wait(20)}
    try:
        assert "within 0.05 s" in agent.refused("call_endpoint", method="GET", path="/ping", timeoutMs=50)
        assert "timed out" in agent.refused("load_api_spec", source=f"{api.url}/openapi.json", timeoutMs=50)
    finally:
        release.set()


def test_a_run_reads_only_unless_asked(agent, api):
    reads = agent.call("run_all_tests")
    assert {seen.method for seen in api.seen} == {"GET"}
    assert (reads["failed"], reads["passed"] + reads["skipped"]) == (0, 6)
    assert all(result["reason"] for result in reads["results"] if result["status"] == "skipped")
    assert agent.call("run_all_tests", includeMutating=True)["passed"] == 6
    assert "DELETE /notes/1" in api.lines


def test_a_404_for_a_made_up_key_is_told_from_a_fault(agent, api):
    ok = {"get": {"responses": {"200": {"description": ""}}}}
    Path("guess.json").write_text(json.dumps(document({"/things/{id}": ok, "/gone": ok})))
    agent.call("load_api_spec", source="guess.json", baseUrl=api.url)
    ran = agent.call("run_all_tests")
    assert [(each["operation"], "guessedKey" in each) for each in ran["results"]] == [
        ("GET /gone", False),
        ("GET /things/{id}", True),
    ]
    assert ran["notes"][0].startswith("1 of the failures")


def test_later_pages_of_a_run_send_nothing(agent, api):
    paths = {f"/notes/{number}": {"get": {"responses": {"200": {"description": ""}}}} for number in range(150)}
    Path("large.json").write_text(json.dumps(document(paths)))
    api.routes = {"GET /notes/149": Reply(500), "*": Reply(200)}
    agent.call("load_api_spec", source="large.json", baseUrl=api.url)
    first, second = agent.call("run_all_tests"), agent.call("run_all_tests", page=2)
    assert first["results"][0]["operation"] == "GET /notes/149"
    assert len(first["results"] + second["results"]) == len(api.seen) == 150


def test_health_tells_down_from_refused(agent, api):
    api.routes |= {"GET /notes": Reply(401), "GET /notes/*": Reply(503)}
    assert agent.call("check_health").items() >= {"healthy": True, "up": 1, "reachable": 1}.items()
    named = agent.call("check_health", endpoints=["/ping", {"method": "GET", "path": "/notes/1"}])
    assert (named["healthy"], named["endpoints"][0]["endpoint"]) == (False, "GET /notes/1")
    assert named["endpoints"][1]["latencyMs"] > 0


def test_a_cancelled_run_stops_sending(agent, api):
    arrived, release = threading.Event(), threading.Event()
    api.routes = {"*": lambda _: (arrived.set(), release.wait(20))}
    running = agent.portal.start_task_soon(agent.client.call_tool, "run_all_tests", {})
    assert arrived.wait(20)
    running.cancel()
    agent.tools()  # a round trip, by which time the server has heard of it
    release.set()
    agent.call("list_endpoints")
    assert len(api.seen) == 1
