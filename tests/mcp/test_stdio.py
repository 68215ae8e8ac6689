"""The real thing: `lingtest mcp` as a subprocess, the official client, and the example service."""

import json
import os
import re
import shlex
import shutil
import sysconfig
from pathlib import Path

import pytest
from mcp import StdioServerParameters

from tests.support.cli import lingtest
from tests.support.example import ENVIRONMENT, PRD, PROJECT, SPEC, example_server
from tests.support.mcp_client import connect
from tests.support.provider import scripted_provider

LINGTEST = shutil.which("lingtest", path=sysconfig.get_path("scripts"))
DOCS = (Path(__file__).parents[2] / "docs" / "how-to/mcp.md").read_text(encoding="utf-8")
CLIENTS = ("Claude Code", "Claude Desktop", "Cursor", "Windsurf")
QUOTE = "A wrong password is refused with 401."
FINDING = {"evidence": [QUOTE], "description": "No limit on tries.", "severity": "low", "question": "How many?"}
CASE = {"title": "Wrong password", "case_type": "exception", "priority": "high", "source_requirement": QUOTE}
# One answer that holds what each of the three questions asks for.
ANSWER = {
    "summary": "Tasks in projects.",
    "ambiguities": [],
    "contradictions": [],
    "missing_requirements": [FINDING],
    "testability_risks": [],
    "cases": [CASE | {"steps": ["Log in wrongly"], "expected_result": "401", "requests": []}],
    "evidence": [],
    "diagnosis": "The server is at fault.",
    "failure_type": "product",
    "confidence": 0.5,
    "suggestions": [],
}


def verdicts(results):
    return {(each.get("case") or each["case_id"]): each["status"] for each in results}


def test_every_tool_on_the_example_with_faults_off_and_on(project, monkeypatch):
    for path in (SPEC, PRD, PROJECT / "lingtest.toml"):
        shutil.copy(path, project)
    Path("next.yaml").write_text(SPEC.read_text(encoding="utf-8").replace("  /me:", "  /self:"), encoding="utf-8")
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    me = {"method": "GET", "path": "/me"}
    with example_server() as example, scripted_provider(ANSWER) as provider:
        arguments = ["mcp", "--base-url", example.base_url, *provider.flags]
        server = StdioServerParameters(command=LINGTEST, args=arguments, cwd=project, env=dict(os.environ))
        with connect(server) as agent:
            rows = example.rows()
            loaded = agent.call("load_api_spec", source="openapi.yaml")
            assert agent.call("list_endpoints")["endpoints"] == loaded["endpoints"]
            assert agent.call("explain_api")["operations"]
            bob = agent.call("call_endpoint", **me, auth={"type": "bearer", "token": example.tokens["bob"]})["body"]
            assert bob["username"] == "bob"
            assert agent.call("validate_response", **me, status=200, body=bob)["valid"]
            assert agent.call("test_endpoint", **me, expectedStatus=200)["passed"]
            assert agent.call("check_health").items() >= {"healthy": True, "up": 3}.items()
            assert agent.call("diff_api_specs", old="openapi.yaml", new="openapi.yaml")["changes"] == []
            reads, everything = agent.call("run_all_tests"), agent.call("run_all_tests", includeMutating=True)
            assert (reads["failed"], everything["failed"], everything["errors"]) == (0, 0, 0)
            assert 3 <= reads["passed"] < everything["passed"]
            assert agent.call("generate_cases")["cases"] == loaded["total"]
            assert "red" not in agent.call("calibrate_cases")
            assert agent.call("run_cases", includeMutating=True)["passed"] >= everything["passed"]
            assert agent.call("snapshot_cases", includeMutating=True)["added"] >= everything["passed"]
            assert example.rows() == rows
            touched = agent.call("diff_api_specs", old="openapi.yaml", new="next.yaml", cases="cases")["changes"][0]
            assert (touched["rule"], len(touched["cases"])) == ("operation-removed", 1)

            assert agent.call("analyze_requirements", document="prd.md")["total"] == 1
            planned = agent.call("plan_tests", document="prd.md")
            assert {case["state"] for case in planned["cases"]} == {"pending"}

            example.set_faults("null_field", "crash")
            broken = agent.call("call_endpoint", **me)["body"]
            assert not agent.call("validate_response", **me, status=200, body=broken)["valid"]
            assert [each["pointer"] for each in agent.call("test_endpoint", **me)["mismatches"]] == ["/email"]
            assert not agent.call("check_health", endpoints=["GET /tasks/1/comments"])["healthy"]
            assert verdicts(agent.call("run_all_tests")["results"])["get_me"] == "failed"
            assert agent.call("run_all_tests", includeMutating=True)["failed"] == 2
            ran = agent.call("run_cases", includeMutating=True)
            assert (ran["failed"], len(agent.call("diagnose_failures")["causes"])) == (2, 2)
            offered = set(agent.tools())

        assert lingtest("run", "cases", "--base-url", example.base_url, "-o", "cli.json").code == 1
    assert verdicts(json.loads(Path("cli.json").read_text())["results"]) == verdicts(ran["results"])
    log = Path(".lingtest/mcp-audit.jsonl").read_text()
    in_test_own_model = {"submit_answer", "review_plan", "request_approval", "convert_plan"}
    assert {json.loads(line)["tool"] for line in log.splitlines()} == offered - in_test_own_model
    assert not any(secret in log for secret in (*ENVIRONMENT.values(), *example.tokens.values()))


def snippet(client, project):
    """The command line that the docs give a client, with this project in the place of theirs."""
    language, text = re.search(rf"### {client}\n.*?```(\w+)\n(.*?)```", DOCS, re.S).groups()
    if language == "json":
        entry = json.loads(text)["mcpServers"]["lingtest"]
        words = [entry["command"], *entry["args"]]
    else:
        words = shlex.split(text.partition(" -- ")[2])
    words = [re.sub(r"^(/path/to/project|\$\{workspaceFolder\}|\$PWD)", lambda _: str(project), word) for word in words]
    assert words[0] == f"{project}/.venv/bin/lingtest"
    return words[1:]


def test_each_clients_snippet_starts_the_server(project, tmp_path):
    (arguments,) = {tuple(snippet(client, project)) for client in CLIENTS}
    # Clients start a server in a folder of their own choosing, with next to no environment.
    with connect(StdioServerParameters(command=LINGTEST, args=list(arguments), cwd=tmp_path)) as agent:
        assert agent.call("load_api_spec", source="notes.json")["total"] == 6
    assert (project / ".lingtest" / "mcp-audit.jsonl").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--folder", "gone"], "gone: cannot be the server's folder"), (["--base-url", "here"], "not an http")],
)
def test_a_bad_start_is_one_message(arguments, message):
    done = lingtest("mcp", *arguments)
    assert (done.code, done.out, message in done.err) == (2, "", True)


def test_the_whole_disk_is_no_folder(project, monkeypatch):
    monkeypatch.chdir(project.anchor)
    assert "--folder" in lingtest("mcp").err


def test_a_missing_extra_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("pytest_lingtest.cli.commands.mcp.find_spec", lambda _: None)
    assert 'pip install ".[mcp]"' in lingtest("mcp").err
