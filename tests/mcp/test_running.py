"""Who sends, which cases run, and how a run and the case format reach an agent."""

import json
from pathlib import Path

import pytest

from pytest_lingtest.artifacts.catalog import json_schema
from tests.support.engine import step
from tests.support.mcp_client import agent_here
from tests.support.server import Reply

IDENTITIES = """
[identities.bob]
type = "bearer"
token = "token-of-bob"
[identities.admin]
type = "bearer"
token = "token-of-admin"
[identity_for]
"GET /notes" = "admin"
"""


def save(*cases, **keys):
    Path("cases.json").write_text(json.dumps({"schema_version": 2, "spec": "notes.json", "cases": cases, **keys}))


@pytest.fixture
def agent(api):
    Path("lingtest.toml").write_text(IDENTITIES)
    with agent_here(base_url=api.url, header=("Authorization: Bearer of-the-default",)) as agent:
        assert agent.call("load_api_spec", source="notes.json")["identities"] == ["bob", "admin"]
        yield agent


def test_an_identity_sends_in_place_of_the_default(agent, api):
    save(step("GET /ping", id="ping"), step("GET /notes", id="pinned"))
    agent.call("call_endpoint", method="GET", path="/ping")
    agent.call("call_endpoint", method="GET", path="/notes", identity="bob")
    agent.call("check_health", endpoints=["/ping"], identity="admin")
    agent.call("run_cases", cases="cases.json", identity="bob")
    assert [seen.headers["Authorization"].split("-")[-1] for seen in api.seen] == [
        *("default", "bob", "admin"),
        *("bob", "admin"),
    ]
    sending = {name for name, tool in agent.tools().items() if "identity" in tool.input_schema["properties"]}
    assert sending == {"call_endpoint", "test_endpoint", "run_all_tests", "check_health", "review_plan"} | {
        f"{verb}_cases" for verb in ("calibrate", "run", "snapshot")
    }


def test_an_identity_is_checked_before_anything_is_sent(agent, api, other):
    save(step("GET /ping", id="ping"))
    auth = {"type": "bearer", "token": "another"}
    assert 'Did you mean "bob"?' in agent.refused("run_cases", cases="cases.json", identity="bobb")
    assert "Give one of them" in agent.refused("run_cases", cases="cases.json", identity="bob", auth=auth)
    assert "not sent to this host" in agent.refused("run_cases", cases="cases.json", identity="bob", baseUrl=other.url)
    assert api.seen == other.seen == []


def test_cases_are_selected(agent):
    save(
        step("GET /ping", id="ping", tags=["smoke"], variants=[{"id": "red", "kind": "auth", "expected_status": 401}]),
        step("GET /notes/1", id="read"),
        step("GET /notes/${note.id}", id="own"),
        resources={"note": {"fixture": "note"}},
    )

    def ran(**selection):
        return {each["case"] for each in agent.call("run_cases", cases="cases.json", **selection)["results"]}

    assert ran(ids=["read", "ping__*"]) == {"read", "ping__red"}
    assert ran(rerunFailed=True) == ran(kinds=["auth"]) == {"ping__red"}
    assert ran(tags=["smoke"], kinds=["happy"]) == {"ping"}
    assert ran(operations=["GET /notes/{id}"]) == {"read", "own"}
    assert 'Did you mean "read"?' in agent.refused("run_cases", cases="cases.json", ids=["raed"])
    result = agent.call("run_cases", cases="cases.json", ids=["own", "nothing"])
    assert '"nothing" matches no case' in result["warnings"][0]
    assert 'needs the pytest fixture "note"' in result["results"][0]["reason"]


def test_a_run_with_many_red_cases_leads_with_its_causes_and_stays_small(agent, api):
    api.routes |= {"GET /ping": Reply(500, {"error": "the pool is closed"}), "GET /notes/*": {"id": "1", "text": "a"}}
    paths = ["/ping"] * 200 + ["/notes/1"] * 99 + ["/nowhere"]
    save(*(step(f"GET {path}", id=f"case_{number}") for number, path in enumerate(paths)))
    first = agent.call("run_cases", cases="cases.json")
    assert (next(iter(first)), len(first["causes"]), first["failed"]) == ("causes", 3, 300)
    assert [each["case"] for each in first["results"]] == ["case_0", "case_200", "case_299"]
    assert len(json.dumps(first)) < 2500
    later = [agent.call("run_cases", page=page)["results"] for page in range(2, first["pages"] + 1)]
    assert len({each["case"] for page in later for each in page}) == 297


def test_the_case_format_is_a_resource(agent):
    listed = agent.portal.call(agent.client.list_resources).resources
    texts = {it.name: agent.portal.call(agent.client.read_resource, str(it.uri)).contents[0].text for it in listed}
    assert texts["case-format"] == (Path(__file__).parents[2] / "docs/reference/case-format.md").read_text("utf-8")
    assert json.loads(texts["case-schema"]) == json_schema("cases")
