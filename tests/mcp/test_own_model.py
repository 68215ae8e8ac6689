"""From a PRD to a diagnosed run over MCP alone: the agent is the model, and the client asks its user."""

import shutil
from pathlib import Path

import pytest
from mcp.types import ElicitResult

from tests.support.example import ENVIRONMENT, PROJECT, example_server
from tests.support.mcp_client import agent_here
from tests.support.proposals import analysis, case, finding, load, request, verdict

COUNTED = case(
    "Counted",
    "how many of its tasks are not yet done",
    request("GET /projects/${project.id}", assertions=[{"jsonpath": "$.open_tasks", "equals": 1}]),
    needs=["task"],
)
HIDDEN = case("Hidden", "only their own projects", request("GET /projects/${project.id}", 404, auth="bob"))


@pytest.fixture(autouse=True)
def example_files(project, monkeypatch):
    for name in ("prd.md", "openapi.yaml", "lingtest.toml"):
        shutil.copy(PROJECT / name, name)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


def answered(agent, result, *answers):
    prompts = []
    for answer in answers:
        prompts += result["prompts"]
        result = agent.call("submit_answer", name=prompts.pop(0)["name"], answer=answer)
    return result


def planned(agent):
    asked = agent.call("plan_tests", document="prd.md", source="openapi.yaml")
    return answered(agent, asked, {"cases": [COUNTED, HIDDEN]}, {"cases": []})


def states():
    return [each["review"]["status"] for each in load("ai-cases.json")["cases"]]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_whole_chain(mode):
    shown = []

    async def user(_, question):
        shown.append(question.message)
        return ElicitResult(action="accept", content={"group1": "reject", "group2": "approve"})

    with (
        example_server(["wrong_count"]) as example,
        agent_here(client={"elicitation_callback": user, "mode": mode}, base_url=example.base_url) as agent,
    ):
        before = example.rows()
        asked = agent.call("analyze_requirements", document="prd.md")
        assert answered(agent, asked, analysis(ambiguities=[finding("must load quickly")]))["total"] == 1
        agent.call("generate_cases", source="openapi.yaml")
        assert planned(agent)["total"] == 2
        assert agent.call("convert_plan")["converted"] == 0

        agent.call("review_plan", trial=True, includeMutating=True)
        assert agent.call("request_approval").items() >= {"approved": 1, "rejected": 1}.items()
        [screens] = shown
        assert all(text in screens for text in ("$.open_tasks equals 1", "Trial: RED", "Trial: passed"))
        assert states() == ["rejected", "approved"]

        assert agent.call("convert_plan")["converted"] == 1
        assert agent.call("run_cases", includeMutating=True)["failed"] == 1
        [cause] = answered(agent, agent.call("diagnose_failures"), verdict("expected 1, got 0"))["causes"]
        assert (cause["by"], cause["failure_type"], cause["cases"]) == ("model", "product", ["counted"])
        assert example.rows() == before


def test_nothing_is_approved_unless_the_user_says_so():
    async def user(*_):
        return ElicitResult(action="decline")

    with agent_here() as agent:
        planned(agent)
        assert "lingtest review" in agent.refused("request_approval")
    with agent_here(client={"elicitation_callback": user}) as agent:
        assert "has no argument form" in agent.refused("request_approval", form={"group1": "approve"})
        assert "did not answer" in agent.refused("request_approval")
    assert states() == ["pending"] * 2


def test_a_stale_or_foreign_answer_is_refused():
    answer = analysis(ambiguities=[finding("must load quickly")])
    with agent_here() as agent:
        [name] = agent.call("analyze_requirements", document="prd.md")["waiting"]
        assert name in agent.refused("submit_answer", name="analyze-0", answer=answer)
        assert "and not" in agent.refused("submit_answer", name=name, answer=answer | {"prompt_id": "plan-0"})
        Path("prd.md").write_text("- The page must load quickly.\n")
        assert "stale" in agent.refused("submit_answer", name=name, answer=answer)
    assert not Path("analysis.json").exists()
