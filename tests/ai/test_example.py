"""The whole chain on the example project: from its recording, and on request with a real model."""

import os
import shutil
from pathlib import Path

import pytest

from pytest_lingtest.artifacts.proposals import CATEGORIES
from tests.support.cli import lingtest
from tests.support.example import ENVIRONMENT, PRD, PROJECT, example_server
from tests.support.proposals import MANUAL, analysis, answer_prompts, finding, load, verdict

MODEL_URL = os.environ.get("OLLAMA_TEST_URL")


@pytest.fixture
def project(workspace, monkeypatch):
    shutil.copytree(PROJECT, "example", ignore=shutil.ignore_patterns(".*", "__pycache__", "planned.json"))
    monkeypatch.chdir("example")
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


def chain(*model: object) -> None:
    """Holds for any model: it asserts what our guards promise, and nothing about the quality of the answers."""

    def step(*arguments: object, codes: tuple[int, ...] = (0,)) -> None:
        done = lingtest(*arguments)
        print(done.text)
        assert done.code in codes

    lines = PRD.read_text("utf-8").splitlines()
    step("analyze", "prd.md", "-o", "found.json", *model, "--max-output-tokens=900")
    findings = [each for category in CATEGORIES for each in load("found.json")[category]]
    assert findings or load("found.json")["dropped"]
    assert all(piece["quote"] in lines[piece["line"] - 1] for each in findings for piece in each["evidence"])

    limits = ("--max-output-tokens=900", "--max-prompt-tokens=900")
    step("ai-generate", "prd.md", "--spec=openapi.yaml", "-o", "plan.json", *model, *limits)
    planned = load("plan.json")["cases"]
    assert planned
    assert all(source["quote"] in lines[source["line"] - 1] for source in (it["source_requirement"] for it in planned))

    step("review", "plan.json", "--by=test", *(f"--approve={case['id']}" for case in planned))
    step("convert", "plan.json", "-o", "cases/", codes=(0, 1))
    files = [path for path in ("cases/comments.json", "cases/planned.json") if Path(path).exists()]
    with example_server(["crash"]) as example:
        step("run", *files, "--base-url", example.base_url, "-o", "report.json", codes=(1,))

    step("diagnose", "report.json", "-o", "why.json", *model, "--max-output-tokens=300")
    red = [each["case_id"] for each in load("report.json")["results"] if each["status"] in ("failed", "error")]
    assert sorted(each["case_id"] for each in load("why.json")["diagnoses"]) == sorted(red)

    step(
        "report",
        "report.json",
        "--html=report.html",
        "--plan-file=plan.json",
        "--diagnosis-file=why.json",
        codes=(0, 1),
    )
    assert planned[0]["id"] in Path("report.html").read_text("utf-8")


def test_the_recording_that_ships(project):
    chain("--replay", "recording")
    assert all(load(name)["model"]["replayed"] for name in ("found.json", "plan.json", "why.json"))


@pytest.mark.skipif(not MODEL_URL, reason="set OLLAMA_TEST_URL and OLLAMA_TEST_MODEL to run a real model")
def test_a_real_model(project, tmp_path):
    model = ("--provider=ollama", f"--provider-url={MODEL_URL}", f"--model={os.environ['OLLAMA_TEST_MODEL']}")
    chain(*model, "--provider-timeout=3600", "--provider-retries=0", "--record", tmp_path / "recording")


def test_the_manual_provider_alone_leads_from_the_prd_to_a_diagnosed_run(project):
    def answered(model, *command):
        assert lingtest(*command, *MANUAL).code == 3
        answer_prompts(model)
        assert lingtest(*command, *MANUAL).code == 0

    def reviewed_cases(prompt):
        asked, cases = prompt.rpartition("<requirements>")[2], load("planned/plan.json")["cases"]
        return {"cases": [each for each in cases if each["source_requirement"]["quote"] in asked]}

    answered(lambda _: analysis(ambiguities=[finding("must load quickly")]), "analyze", "prd.md")
    answered(
        reviewed_cases, "ai-generate", "prd.md", "--spec=openapi.yaml", "-o", "planned/again.json", "--cases=cases"
    )
    assert lingtest("review", "planned/again.json", "--cases=cases", "--approve-all").code == 0
    assert lingtest("convert", "planned/again.json", "--cases=cases", "-o", "planned/new.json").code == 0
    new, shipped = (
        [each | {"origin": None} for each in load(f"planned/{it}.json")["cases"]] for it in ("new", "cases")
    )
    assert new == shipped

    with example_server(["wrong_author"]) as example:
        assert lingtest("run", "planned/new.json", "--base-url", example.base_url).code == 1
    answered(lambda _: verdict('expected "bob", got "alice"'), "diagnose", "lingtest-report.json")
    assert [(it["by"], it["failure_type"]) for it in load("diagnosis.json")["diagnoses"]] == [("model", "product")]
