"""What a plan can say about a rule, and how it is checked, tried and approved, on the example service."""

import shutil
from pathlib import Path

import pytest

from pytest_lingtest.artifacts.proposals import PlannedRequest
from pytest_lingtest.cases.steps import Assertion
from tests.support.cli import lingtest
from tests.support.example import ENVIRONMENT, PROJECT, example_server
from tests.support.proposals import case, load, request, save
from tests.support.provider import scripted_provider

PLAN = "ai-cases.json"
COUNT, PRIVATE = "how many of its tasks are not yet done", "A user sees only their own projects"
PROJECT_PATH = "GET /projects/${project.id}"
THREE = {"three": {"like": "task", "each": [{"body": {"priority": n}} for n in (3, 1, 2)]}}


def check(path, **operators):
    return [{"jsonpath": path, **operators}]


COUNTED = case(
    "Counted",
    COUNT,
    request("POST /tasks/${three.0.id}/complete"),
    request(PROJECT_PATH, assertions=check("$.open_tasks", equals=2), poll={"timeout_s": 0.05}),
    resources=THREE,
)
RELATED = case(
    "Related",
    COUNT,
    request(PROJECT_PATH, capture={"open": "$.open_tasks"}),
    request(f"{PROJECT_PATH}/tasks", assertions=check("$[*].id", count="${this.open}", same_items="${three.*.id}")),
    resources=THREE,
    needs=["three"],
)
HIDDEN = case("Hidden", PRIVATE, request(PROJECT_PATH, 404, auth="bob"))
OFF_SPEC = case("Off spec", COUNT, request("GET /counts"))


@pytest.fixture(scope="module")
def running():
    with example_server() as running:
        yield running


@pytest.fixture(autouse=True)
def example(workspace, running, monkeypatch):
    for name in ("prd.md", "openapi.yaml", "lingtest.toml"):
        shutil.copy(PROJECT / name, name)
    for name, value in (ENVIRONMENT | {"LINGTEST_BASE_URL": running.base_url}).items():
        monkeypatch.setenv(name, value)
    running.set_faults()
    return running


def plan(*answers):
    with scripted_provider(*({"cases": cases} for cases in answers)) as provider:
        done = lingtest("ai-generate", "prd.md", "--spec=openapi.yaml", "--max-output-tokens=20000", *provider.flags)
    assert done.code == 0, done.text
    return done, [sent.text for sent in provider.requests]


def states():
    return {each["id"]: each["review"]["status"] for each in load(PLAN)["cases"]}


def red():
    lingtest("run", "out.json")
    return [each["case_id"] for each in load("lingtest-report.json")["results"] if each["status"] != "passed"]


def test_instances_relations_polls_and_a_second_identity_run_and_can_fail(example):
    plan([COUNTED, RELATED, HIDDEN])
    lingtest("review", PLAN, "--approve-all")
    assert lingtest("convert", PLAN, "-o", "out.json").code == 0
    before = example.rows()
    assert red() == []
    example.set_faults("wrong_count", "others_project_shown")
    assert sorted(red()) == ["counted", "hidden", "related"]
    assert example.rows() == before


def test_the_prompt_has_the_format_the_setup_and_the_words_of_the_spec():
    _, [prompt] = plan([HIDDEN])
    operators = (field.alias or name for name, field in Assertion.model_fields.items() if name not in ("check", "args"))
    assert [name for name in operators if f"\n- {name}: " not in prompt] == []
    assert [name for name in PlannedRequest.model_fields if f'"{name}"' not in prompt] == []
    told = ("each must hold", 'The identity "bob"', "using it also makes project", "Unique for each user")
    assert [text for text in told if text not in prompt] == []


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"assertions": check("$.open_tasks", at_least=1)}, "at_least"),
        ({"assertions": check("$.open_tasks", exists=True, greater=1)}, "greater"),
        ({"expect_body": {"open_tasks": 1}}, "expect_body"),
        ({"assertions": [{"check": "mine"}]}, "calls a plugin"),
    ],
)
def test_an_unknown_key_is_sent_back_and_then_loses_its_case_alone(keys, said):
    bad = case("Bad", COUNT, request(PROJECT_PATH, **keys))
    done, [_, repair] = plan([bad, HIDDEN], [bad])
    assert said in repair.rpartition("These cannot be used")[2]
    [lost] = load(PLAN)["held_back"]
    assert (list(states()), lost["title"], said in lost["reason"], said in done.out) == (["hidden"], "Bad", True, True)


def test_a_case_cannot_expect_the_random_name_of_a_resource():
    def named(*requests):
        return case(
            "Named", COUNT, *requests, request(PROJECT_PATH, assertions=check("$.name", equals="test${unique}"))
        )

    renamed = named(request("PATCH /projects/${project.id}", body={"name": "test${unique}"}))
    _, [prompt, repair] = plan([named()], [renamed])
    assert 'Resource project: POST /projects {"name": "test<random>"' in prompt
    assert "has its own ${unique}" in repair
    assert "refused" not in load(PLAN)


def test_an_identity_that_is_not_configured_is_sent_back():
    _, [_, repair] = plan([case("Hidden", PRIVATE, request(PROJECT_PATH, 404, auth="eve"))], [HIDDEN])
    assert 'no identity is called "eve"' in repair
    assert load(PLAN)["cases"][0]["auth"] == "bob"


@pytest.mark.parametrize("text", ["See https://docs.python.org/3 for more", "Use Basic Authentication here"])
def test_ordinary_text_passes_the_guards(text):
    plan([case("Note", COUNT, request("POST /tasks/${task.id}/comments", 201, body={"text": text}))])
    lingtest("review", PLAN, "--approve-all")
    assert lingtest("convert", PLAN, "-o", "out.json").code == 0
    assert load("out.json")["cases"][0]["body"] == {"text": text}


def test_a_screen_shows_a_requirement_with_its_requests_and_their_trial(example):
    plan([COUNTED, RELATED, HIDDEN, OFF_SPEC], [OFF_SPEC])
    written, before = load(PLAN), example.rows()
    example.set_faults("wrong_count")
    out = lingtest("review", PLAN, "--try", "--show").out
    _, private, count = out.split("---- requirement ")
    assert all(text in private for text in ("given project: POST /projects", "as bob", "Trial: passed"))
    assert count.count("Trial: RED, a possible product fault") == 2
    assert "FAILS A CHECK: GET /counts is not an operation" in count.replace("request 1: ", "")
    assert (load(PLAN), example.rows()) == (written, before)


def test_a_trial_keeps_to_the_safety_rules(example):
    plan([COUNTED])
    before = example.rows()
    assert "Trial: not sent" in lingtest("review", PLAN, "--try", "--show", "--read-only").out
    assert example.rows() == before


def test_a_group_is_approved_at_once_without_a_case_that_fails_a_check():
    plan([COUNTED, RELATED, HIDDEN, OFF_SPEC], [OFF_SPEC])
    assert lingtest("review", PLAN, "--approve=prd.md:15").code == 0
    assert states() == {"hidden": "pending", "counted": "approved", "related": "approved", "off_spec": "pending"}


@pytest.mark.parametrize("source", [{"quote": "Projects are free", "file": "prd.md", "line": 15}, {"quote": "Free"}])
def test_a_plan_written_by_hand_must_quote_the_document(source):
    plan([HIDDEN, COUNTED])
    written = load(PLAN)
    written["cases"][0]["source_requirement"] = source
    written["cases"][1]["source_requirement"]["line"] = 2
    save(PLAN, written)
    lingtest("review", PLAN, "--approve=hidden", "--approve=counted")
    assert "its quote is not in" in lingtest("review", PLAN, "--list").err
    done = lingtest("convert", PLAN, "-o", "out.json")
    assert (done.code, "its quote is not in prd.md" in done.text) == (1, True)
    assert [(it["id"], it["source_requirement"]["line"]) for it in load("out.json")["cases"]] == [("counted", 15)]


def test_a_quote_may_be_shortened():
    plan([case("Hidden", "A user sees only ... as if it did not exist.")])
    [source] = (each["source_requirement"] for each in load(PLAN)["cases"])
    assert source["quote"] in Path("prd.md").read_text().splitlines()[source["line"] - 1]
    assert "answers 404" in source["quote"]
