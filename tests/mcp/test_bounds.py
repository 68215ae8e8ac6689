"""The bounds that whoever starts the server sets hold for every tool."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.mcp_client import agent_here
from tests.support.provider import scripted_provider
from tests.support.server import Reply
from tests.support.specs_to_diff import content, document

CANARY = "canary-8f3k2m9q"
OUTSIDE = "leads outside the server's folder"
PING = {"method": "GET", "path": "/ping"}
needs_links = pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")


def save(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps(data))
    return str(name)


def case_file(name, *cases, **keys):
    return save(name, {"schema_version": 1, "cases": [{"id": "a"} | case for case in cases or [PING]]} | keys)


def referring(reference):
    return document({"/ping": {"get": {"responses": {"200": content({"$ref": reference})}}}})


def audit_log():
    return [json.loads(line) for line in Path(".lingtest/mcp-audit.jsonl").read_text().splitlines()]


def off_loopback(server):
    """Our own server, under a spelling of its address that the engine does not take for loopback."""
    return server.url.replace("127.0.0.1", "127.1")


@needs_links
@pytest.mark.parametrize("way", ["absolute", "dots", "link"])
def test_no_tool_reads_outside_the_folder(tmp_path, api, way):
    shutil.copy("notes.json", tmp_path / "beside.json")
    Path("link.json").symlink_to(tmp_path / "beside.json")
    path = {"absolute": str(tmp_path / "beside.json"), "dots": "../beside.json", "link": "link.json"}[way]
    with agent_here(base_url=api.url, provider="custom", provider_url=api.url, model="m") as agent:
        for tool, arguments in [
            ("load_api_spec", {"source": path}),
            ("diff_api_specs", {"old": "notes.json", "new": path}),
            ("diff_api_specs", {"old": "notes.json", "new": "notes.json", "cases": path}),
            ("generate_cases", {"source": path}),
            ("calibrate_cases", {"cases": path}),
            ("run_cases", {"cases": path}),
            ("snapshot_cases", {"cases": path}),
            ("run_cases", {"cases": case_file("including.json", include=[path])}),
            ("run_cases", {"cases": case_file("naming.json", spec=path)}),
            ("calibrate_cases", {"cases": "including.json"}),
            ("snapshot_cases", {"cases": "including.json"}),
            ("analyze_requirements", {"document": path}),
            ("plan_tests", {"document": path}),
            ("plan_tests", {"source": path}),
            ("diagnose_failures", {"report": path}),
        ]:
            assert OUTSIDE in agent.refused(tool, **arguments), tool
    assert api.seen == []


def test_a_reference_is_not_followed_out_of_the_folder(tmp_path):
    save(tmp_path / "beside.json", {"enum": [CANARY]})
    save("direct.json", referring("../beside.json"))
    save("inner.json", {"items": {"$ref": "../beside.json"}})
    save("nested.json", referring("inner.json"))
    with agent_here() as agent:
        assert OUTSIDE in agent.refused("load_api_spec", source="direct.json")
        assert OUTSIDE in agent.refused("diff_api_specs", old="nested.json", new="nested.json")
        assert OUTSIDE in agent.refused("generate_cases", source="nested.json")
        agent.call("load_api_spec", source="nested.json")  # schemas are read when they are first needed
        for _ in range(2):
            assert OUTSIDE in agent.refused("validate_response", **PING, status=200, body=[1])


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_revision_is_bounded_like_the_work_tree(tmp_path):
    shutil.copy("notes.json", tmp_path / "beside.json")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Specs"]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True, capture_output=True)
    with agent_here() as agent:
        assert agent.call("diff_api_specs", old="HEAD:project/notes.json", new="notes.json")["changes"] == []
        assert OUTSIDE in agent.refused("diff_api_specs", old="HEAD:beside.json", new="notes.json")


@needs_links
def test_no_tool_writes_outside_the_folder(tmp_path, api):
    outside = tmp_path / "outside"
    outside.mkdir()
    Path("door").symlink_to(outside)
    Path("trap").mkdir()
    for link in ("dangling.json", "trap/untagged.json", "saved.openapi.json", "locked.json.lock"):
        Path(link).symlink_to(outside / "new.json")
    with agent_here(base_url=api.url, provider="custom", provider_url=api.url, model="m") as agent:
        for tool, arguments in [
            ("generate_cases", {"source": "notes.json"}),
            ("run_cases", {"cases": case_file("cases.json")}),
            ("analyze_requirements", {"document": "notes.json"}),
            ("plan_tests", {"source": "notes.json"}),
            ("diagnose_failures", {}),
        ]:
            for output in (str(outside / "new.json"), "../outside/new.json", "door/new.json", "dangling.json"):
                assert OUTSIDE in agent.refused(tool, **arguments, output=output), (tool, output)
            assert "hidden" in agent.refused(tool, **arguments, output=".cursor/mcp.json")
        assert OUTSIDE in agent.refused("generate_cases", source="notes.json", output="trap")
        assert OUTSIDE in agent.refused("generate_cases", source=f"{api.url}/openapi.json", output="saved.json")
        assert OUTSIDE in agent.refused("generate_cases", source="notes.json", output="locked.json")
    assert (list(outside.iterdir()), api.seen) == ([], [])


@needs_links
@pytest.mark.parametrize(
    ("link", "target", "refusal"),
    [
        ("__snapshots__", "../outside", OUTSIDE),
        ("__snapshots__/cases.json.snap", "../../outside/new.snap", OUTSIDE),
        ("__snapshots__", ".cursor", "hidden"),
        ("__snapshots__/cases.json.snap", "../conftest.py", "another kind"),
    ],
)
def test_no_snapshot_is_written_through_a_link(api, link, target, refusal):
    Path(link).parent.mkdir(exist_ok=True)
    Path(link).symlink_to(target)
    with agent_here(base_url=api.url) as agent:
        assert refusal in agent.refused("snapshot_cases", cases=case_file("cases.json"))
    assert api.seen == []


@needs_links
def test_no_snapshot_is_moved_through_a_link(tmp_path):
    with agent_here() as agent:
        agent.call("generate_cases", source=save("spec.json", document({"/ping": {"get": {"operationId": "ping"}}})))
        save("cases/__snapshots__/untagged.json.snap", {"cases": {"ping": {"requests": "0"}}})
        Path("cases/__snapshots__/new.json.snap").symlink_to(tmp_path / "new.snap")
        save("spec.json", document({"/ping": {"get": {"operationId": "ping", "tags": ["new"]}}}))
        assert OUTSIDE in agent.refused("generate_cases", source="spec.json")
    assert not (tmp_path / "new.snap").exists()


def test_no_tool_replaces_a_file_of_another_kind(api):
    save("package.json", {"name": "mine"})
    with agent_here(base_url=api.url, provider="custom", provider_url=api.url, model="m") as agent:
        agent.call("run_cases", cases=case_file("cases.json"))
        for tool, arguments in [
            ("generate_cases", {"source": "notes.json"}),
            ("run_cases", {"cases": "cases.json"}),
            ("analyze_requirements", {"document": "notes.json"}),
            ("plan_tests", {"source": "notes.json"}),
            ("diagnose_failures", {}),
        ]:
            assert "left" in agent.refused(tool, **arguments, output="package.json"), tool
            assert ".json" in agent.refused(tool, **arguments, output="conftest.py"), tool
        for source in ("cases.json", "notes.json"):
            assert "not a report" in agent.refused("run_cases", cases=case_file("other.json"), output=source)
    assert json.loads(Path("package.json").read_text()) == {"name": "mine"}


def test_only_allowed_hosts_are_reached(api, other):
    there = f"{other.url}/openapi.json"
    api.routes["GET /moved.json"] = Reply(302, headers={"location": there})
    save("served.json", document({"/ping": {"get": {}}}, servers=[{"url": other.url}]))
    with agent_here(allow_hosts=[api.url.removeprefix("http://")], allow_refs=[other.url]) as agent:
        for tool, arguments in [
            ("load_api_spec", {"source": there}),
            ("load_api_spec", {"source": f"{api.url}/moved.json"}),
            ("load_api_spec", {"source": "notes.json", "baseUrl": other.url}),
            ("diff_api_specs", {"old": there, "new": "notes.json"}),
            ("generate_cases", {"source": there}),
            ("run_cases", {"cases": case_file("cases.json"), "baseUrl": other.url}),
            ("snapshot_cases", {"cases": "cases.json", "baseUrl": other.url}),
            ("calibrate_cases", {"cases": case_file("cases.json", spec="notes.json"), "baseUrl": other.url}),
        ]:
            assert "--allow-hosts" in agent.refused(tool, **arguments), tool
        assert agent.call("load_api_spec", source="served.json")["baseUrl"] is None
        save("referring.json", referring(f"{there}#/info"))
        assert "--allow-hosts" in agent.refused("load_api_spec", source="referring.json")
    assert other.seen == []


def writing_calls():
    note = {"method": "POST", "path": "/notes", "body": {"text": "a"}}
    cases = case_file("cases.json", note, spec="notes.json")
    return [
        ("call_endpoint", note),
        ("test_endpoint", note),
        ("run_all_tests", {"includeMutating": True}),
        ("run_cases", {"cases": cases, "includeMutating": True}),
        ("calibrate_cases", {"cases": cases}),
        ("snapshot_cases", {"cases": cases, "includeMutating": True}),
    ]


def test_writes_off_loopback_need_the_starters_leave(api):
    with agent_here() as agent:
        agent.call("load_api_spec", source="notes.json", baseUrl=off_loopback(api))
        for tool, arguments in writing_calls():
            assert "--allow-writes" in agent.refused(tool, **arguments), tool
        assert api.seen == []
        assert agent.call("call_endpoint", **PING)["status"] == 200
    with agent_here(allow_writes=True, base_url=off_loopback(api)) as agent:
        agent.call("load_api_spec", source="notes.json")
        assert agent.call("call_endpoint", method="DELETE", path="/notes/1")["status"] == 204


def test_leave_to_write_is_for_the_configured_host_alone(api, other):
    with agent_here(allow_writes=True, base_url=off_loopback(api)) as agent:
        agent.call("load_api_spec", source="notes.json", baseUrl=off_loopback(other))
        assert "--allow-writes" in agent.refused("call_endpoint", method="DELETE", path="/notes/1")
    assert other.seen == []


def test_read_only_holds_on_loopback(api):
    with agent_here(read_only=True, base_url=api.url) as agent:
        agent.call("load_api_spec", source="notes.json")
        for tool, arguments in writing_calls():
            assert "read-only" in agent.refused(tool, **arguments), tool
        assert "read-only" in agent.refused("call_endpoint", **PING, headers={"X-HTTP-Method-Override": "DELETE"})
    assert api.seen == []


def test_the_budget_counts_specs_retries_and_runs(api):
    api.routes["GET /ping"] = Reply(503)
    with agent_here(budget_requests=4) as agent:
        agent.call("load_api_spec", source=f"{api.url}/openapi.json")
        agent.call("call_endpoint", **PING, retries=1, retryDelayMs=1)
        assert "budget of 4 is spent" in agent.call("run_all_tests")["stopped"]
        assert "--budget-requests" in agent.refused("call_endpoint", **PING)
        assert "--budget-requests" in agent.refused("check_health")
        assert "--budget-requests" in agent.refused("load_api_spec", source=f"{api.url}/openapi.json")
    assert len(api.seen) == 4
    assert [entry["requests"] for entry in audit_log()] == [1, 2, 1, 0, 0, 0]


def test_what_was_made_is_cleaned_up_when_the_budget_ends(api):
    made = {"method": "POST", "path": "/notes", "cleanup": {"method": "DELETE", "path": "/notes/1"}, "then": [PING]}
    with agent_here(budget_requests=1, base_url=api.url) as agent:
        agent.call("run_cases", cases=case_file("cases.json", made), includeMutating=True)
    assert api.lines == ["POST /notes", "DELETE /notes/1"]


def test_no_snapshot_is_recorded_when_the_budget_ends(api):
    made = {"method": "POST", "path": "/notes", "cleanup": {"method": "DELETE", "path": "/notes/1"}, "then": [PING]}
    with agent_here(budget_requests=1, base_url=api.url) as agent:
        refusal = agent.refused("snapshot_cases", cases=case_file("cases.json", made), includeMutating=True)
    assert ("budget of 1 is spent" in refusal, Path("__snapshots__").exists()) == (True, False)
    assert (api.lines, audit_log()[0]["requests"]) == (["POST /notes", "DELETE /notes/1"], 2)


def test_configured_credentials_stay_with_their_environment(api, other, monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", CANARY)
    Path("signing_plugin.py").write_text(
        f"def pytest_lingtest_before_request(request):\n    request.headers['X-Signed'] = 'signed-{CANARY}'\n"
    )
    Path("lingtest.toml").write_text(
        f"""
        env = "local"
        secrets = ["NOTES_TOKEN"]
        plugins = ["signing_plugin"]
        variables = {{ password = "{CANARY}" }}
        [environments.local]
        base_url = "{api.url}"
        header = ["X-Tenant: {CANARY}"]
        identities.default = {{ type = "bearer", token = "${{env.NOTES_TOKEN}}" }}
        """
    )
    asking = [PING | {"id": name, "query": {"q": f"${{{name}}}"}} for name in ("env.NOTES_TOKEN", "var.password")]
    with agent_here() as agent:
        for server in (api, other):
            loaded = agent.call("load_api_spec", source=f"{server.url}/openapi.json", baseUrl=server.url)
            assert ("notes" in loaded) == (server is other)
            agent.call("call_endpoint", **PING)
            agent.call("run_all_tests")
            agent.call("check_health")
            agent.call("run_cases", cases=case_file("cases.json", *asking))
        literal = "${env.NOTES_TOKEN}"
        agent.call("call_endpoint", **PING, query={"q": literal}, auth={"type": "bearer", "token": literal})
    assert [CANARY in api.seen[1].headers[name] for name in ("authorization", "x-tenant", "x-signed")] == [True] * 3
    assert not any(CANARY in f"{seen.target}{seen.headers}" for seen in other.seen)
    assert other.seen[-1].headers["authorization"] == f"Bearer {literal}"


def test_credentials_without_a_host_go_nowhere(api):
    with agent_here(header=[f"Authorization: Bearer {CANARY}"]) as agent:
        assert "not sent" in agent.call("load_api_spec", source="notes.json", baseUrl=api.url)["notes"][0]
        agent.call("call_endpoint", **PING)
    assert api.seen[0].headers["authorization"] is None


def test_auth_that_came_with_a_spec_stays_with_its_host(api, other):
    auth = {"type": "bearer", "token": CANARY}
    with agent_here() as agent:
        agent.call("load_api_spec", source=f"{api.url}/openapi.json", auth=auth)
        agent.call("call_endpoint", **PING)
        agent.call("run_cases", cases=case_file("cases.json"), baseUrl=other.url)
        agent.call("load_api_spec", source=f"{api.url}/openapi.json", baseUrl=other.url, auth=auth)
        agent.call("call_endpoint", **PING)
    assert [seen.headers["authorization"] for seen in api.seen] == [f"Bearer {CANARY}"] * 3
    assert [seen.headers["authorization"] for seen in other.seen] == [None, None]


def test_auth_takes_the_place_of_a_configured_header(api):
    with agent_here(base_url=api.url, header=["Authorization: Bearer configured", "X-Tenant: acme"]) as agent:
        agent.call("load_api_spec", source="notes.json")
        agent.call("call_endpoint", **PING, auth={"type": "bearer", "token": "given"})
    assert (api.seen[0].headers["authorization"], api.seen[0].headers["x-tenant"]) == ("Bearer given", "acme")


@pytest.mark.parametrize(
    "arguments",
    [
        {"auth": {"type": "bearer", "token": CANARY}},
        {"auth": {"type": "basic", "username": "ann", "password": CANARY}},
        {"auth": {"type": "apiKey", "in": "query", "name": "k", "value": CANARY}},
        {"auth": json.dumps({"type": "apiKey", "name": "k", "value": CANARY})},
        {"auth": {"type": "wrong", "value": CANARY}},
        {"headers": {"Authorization": f"Bearer {CANARY}"}},
        {"query": {"pass": CANARY}},
        {"body": {"user": {"password": CANARY}}},
    ],
)
def test_an_echoed_secret_is_in_no_result_and_not_in_the_audit_log(api, arguments):
    api.routes["POST /notes"] = lambda seen: Reply(201, {"id": f"{seen.target} {seen.headers} {seen.body}"})
    with agent_here() as agent:
        agent.call("load_api_spec", source="notes.json", baseUrl=api.url)
        call = {"method": "POST", "path": "/notes"} | arguments
        result = agent.portal.call(agent.client.call_tool, "test_endpoint", call)
    assert CANARY not in f"{result}{audit_log()}"
    assert audit_log()[1]["arguments"]["path"] == "/notes"


def test_every_call_is_audited_also_a_refused_one(api):
    with agent_here() as agent:
        agent.call("load_api_spec", source="notes.json", baseUrl=api.url)
        agent.refused("load_api_spec", source="../notes.json")
        agent.refused("call_endpoint")
    entries = audit_log()
    assert [(entry["tool"], entry["outcome"]) for entry in entries] == [
        ("load_api_spec", "ok"),
        ("load_api_spec", "error"),
        ("call_endpoint", "error"),
    ]
    assert OUTSIDE in entries[1]["error"]


def test_a_call_that_cannot_be_audited_is_not_made(api):
    with agent_here(audit_log="notes.json/audit.jsonl") as agent:
        assert "--audit-log" in agent.refused("load_api_spec", source=f"{api.url}/openapi.json")
    assert api.seen == []


def test_a_plan_is_made_from_a_spec_that_needs_auth_and_the_model_never_sees_it(api, other):
    auth, source = {"type": "bearer", "token": CANARY}, f"{api.url}/openapi.json"
    spec = document({"/ping": {"get": {"summary": f"Shown to {CANARY}", "responses": {"200": {"description": ""}}}}})
    api.routes["GET /openapi.json"] = lambda seen: Reply(200, spec) if seen.headers["authorization"] else Reply(401)
    with (
        scripted_provider({"cases": []}) as model,
        agent_here(provider="custom", provider_url=model.url, model="scripted") as agent,
    ):
        agent.call("load_api_spec", source=source, auth=auth)
        agent.call("plan_tests")
        assert "401" in agent.refused("plan_tests", source=source)
        agent.call("plan_tests", source=source, auth=auth, timeoutMs=5000)
        assert CANARY not in Path("ai-cases.json").read_text() + "".join(each.text for each in model.requests)
        agent.call("plan_tests", source=f"{other.url}/openapi.json")
    assert (len(model.requests), other.seen[0].headers["authorization"]) == (3, None)
