"""`lingtest agent`, with a scripted model and a real server."""

import json
import os
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from pytest_lingtest.agent import budget
from pytest_lingtest.config.settings import Settings
from tests.support.cli import lingtest
from tests.support.proposals import MANUAL, answer_prompts
from tests.support.provider import Raw, scripted_provider
from tests.support.server import Reply, serve

RULE = "An item must have a name, or the request is refused."
FINDING = {"evidence": [RULE], "description": "No status is given.", "severity": "high", "question": "Which?"}
ANSWERS = {
    "testability_risks": {
        "summary": "Items.",
        "ambiguities": [FINDING],
        "contradictions": [],
        "missing_requirements": [],
        "testability_risks": [],
    },
    "expected_result": {
        "risks": [],
        "cases": [
            {
                "source_requirement": RULE,
                "title": "No name",
                "case_type": "exception",
                "priority": "high",
                "steps": ["Send no name"],
                "expected_result": "It is refused",
                "requests": [{"method": "POST", "path": "/items", "body": {}, "expected_status": 422}],
            }
        ],
    },
    "failure_type": {
        "evidence": ["actual_status: 201"],
        "diagnosis": "The name is not checked.",
        "failure_type": "product",
        "confidence": 0.9,
        "suggestions": ["Check it."],
    },
}
JOB = Path("job")


def answer(request):
    return next(reply for key, reply in ANSWERS.items() if f'"{key}"' in request["messages"][0]["content"])


@pytest.fixture
def provider():
    with scripted_provider(answer) as provider:
        yield provider


@pytest.fixture
def arguments(api, folder, provider):
    api.routes["POST /items"] = lambda seen: Reply(201, {"id": 7, "name": "pen"} | seen.json)
    Path("prd.md").write_text(f"# Items\n\n{RULE}\n")
    return ["agent", "prd.md", "--spec", "spec.json", "--base-url", api.url, "-o", str(JOB), *provider.flags]


def decide(flag):
    plan = JOB / "ai-cases.json"
    assert lingtest("review", plan, flag, json.loads(plan.read_text())["cases"][0]["id"]).code == 0


def audit(event):
    lines = map(json.loads, (JOB / "audit.jsonl").read_text().splitlines())
    return [line for line in lines if line["event"] == event]


def finished():
    return [line["step"] for line in audit("step_finished")]


def test_it_waits_for_approval_then_goes_on_to_a_diagnosed_report(arguments, api, provider):
    arguments += ["-H", "Authorization: Bearer canary-31c9"]
    for _ in range(2):
        done = lingtest(*arguments)
        assert (done.code, api.lines, len(provider.requests)) == (1, [], 2), done.text
        assert f"run `lingtest review {JOB / 'ai-cases.json'}`, then run this command again" in done.out

    decide("--approve")
    done = lingtest(*arguments)

    assert done.code == 1
    assert "1 failed, 3 passed" in done.out, done.text
    assert finished() == ["analyze", "plan", "approve", "generate", "convert", "run", "diagnose", "report"]
    assert (len(audit("model_call")), len(audit("request"))) == (len(provider.requests), len(api.lines))
    assert "The name is not checked." in (JOB / "report.html").read_text("utf-8")
    assert not any(b"canary" in path.read_bytes() for path in JOB.rglob("*") if path.is_file())
    again = lingtest(*arguments)
    assert (again.code, "--restart" in again.err) == (2, True)


def test_a_killed_run_resumes_without_repeating_finished_steps_and_leaves_no_trace(arguments, api, provider):
    lingtest(*arguments)
    decide("--approve")
    diagnosing, killed = threading.Event(), threading.Event()
    provider.replies = [lambda request: (diagnosing.set(), killed.wait(60), answer(request))[-1]]
    with serve(lambda _: {}) as collector:
        switches = ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2", "LANGCHAIN_TRACING")
        tracing = dict.fromkeys(switches, "true") | {"LANGSMITH_ENDPOINT": collector.url, "LANGSMITH_API_KEY": "key"}
        command = [sys.executable, "-m", "pytest_lingtest.cli", *arguments]
        with subprocess.Popen(command, env=os.environ | tracing) as process:
            while not diagnosing.wait(0.1):
                assert process.poll() is None
            process.kill()
        killed.set()
        sent = len(api.lines)
        done = subprocess.run(command, env=os.environ | tracing, capture_output=True, text=True)

    assert (done.returncode, done.stderr, collector.lines) == (1, "", [])
    assert len(api.lines) == sent == audit("finished")[0]["spent"]["requests"]
    assert finished() == ["analyze", "plan", "approve", "generate", "convert", "run", "diagnose", "report"]


def test_the_token_budget_stops_the_job_and_counts_across_resumes(arguments, provider):
    done = lingtest(*arguments, "--budget-tokens", "100")
    assert (done.code, "budget_tokens = 100" in done.out, provider.requests) == (1, True, [])
    lingtest(*arguments)
    decide("--approve")
    done = lingtest(*arguments, "--budget-tokens", "300")
    assert "240 are used" in done.out
    assert finished()[-1] == "run"


def test_the_request_budget_stops_the_run_but_not_its_cleanups(arguments, api):
    lingtest(*arguments)
    decide("--approve")
    api.routes["POST /items"] = lambda seen: Reply(201, {"id": 7, **seen.json}) if seen.json else Reply(422)
    done = lingtest(*arguments, "--budget-requests", "2")
    assert (done.code, "budget_requests = 2" in done.out) == (1, True), done.text
    assert (api.lines, finished()[-1]) == (["POST /items", "POST /items", "DELETE /items/7"], "convert")
    assert lingtest(*arguments).code == 0


def test_the_time_budget_stops_the_job(arguments, provider, monkeypatch):
    monkeypatch.setattr(budget, "monotonic", lambda: 61.0 * len(provider.requests))  # each call takes a minute
    done = lingtest(*arguments, "--budget-time", "60")
    assert (done.code, "budget_time = 60" in done.out, finished()) == (1, True, ["analyze"])


def test_the_time_budget_cuts_a_model_call_and_the_job_can_go_on(arguments, provider, monkeypatch):
    provider.replies = [Raw(hang=True)]
    ticks = iter([0.0])
    monkeypatch.setattr(budget, "monotonic", lambda: next(ticks, 59.9))  # a tenth of a second is left
    done = lingtest(*arguments, "--budget-time", "60")
    assert (done.code, "budget_time = 60" in done.out, finished()) == (1, True, [])

    provider.replies = [answer]
    assert "Waiting for approval" in lingtest(*arguments).out


def test_the_rounds_stop_planning_anew_after_everything_was_rejected(arguments, api):
    lingtest(*arguments)
    decide("--reject")
    done = lingtest(*arguments, "--rounds", "2")
    assert (done.code, "rounds = 2" in done.out, finished().count("plan"), api.lines) == (1, True, 2, [])


def test_an_open_finding_holds_the_job_under_fail_on(arguments, api):
    lingtest(*arguments)
    decide("--approve")
    done = lingtest(*arguments, "--fail-on", "high")
    assert (str(JOB / "analysis.json") in done.out, api.lines) == (True, [])


def test_a_host_that_is_not_allowed_is_refused_before_anything_is_spent(arguments, api, provider):
    done = lingtest(*arguments, "--allow-hosts", "staging.invalid")
    assert (done.code, "allow_hosts" in done.err, provider.requests, api.lines) == (2, True, [], [])


@pytest.mark.parametrize("file", ["prd.md", "job/checkpoint.sqlite"])
def test_changed_requirements_or_a_broken_checkpoint_need_a_restart(arguments, file):
    lingtest(*arguments)
    Path(file).write_text(f"# Other items\n\n{RULE}\n")
    done = lingtest(*arguments)
    assert (done.code, "--restart" in done.err) == (2, True)
    assert "Waiting for approval" in lingtest(*arguments, "--restart").out


def test_a_checkpoint_is_marked_with_its_version(arguments):
    lingtest(*arguments)
    with closing(sqlite3.connect(JOB / "checkpoint.sqlite")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)


def test_workers_cannot_pass_the_request_budget_together(monkeypatch):
    shared = budget.Budget(Settings(budget_requests=3), budget.Spent())
    monkeypatch.setattr(budget, "monotonic", lambda: time.sleep(0.002) or 0.0)  # hands the turn to another worker
    with ThreadPoolExecutor(8) as workers:
        calls = [workers.submit(shared.before_send, "/items") for _ in range(8)]
    assert sum(call.exception() is None for call in calls) == shared.spent.requests == 3


def test_the_manual_provider_leads_to_a_diagnosed_report(arguments):
    command = [*arguments[: arguments.index("--provider")], *MANUAL]

    def answered():
        assert lingtest(*command).code == 3
        answer_prompts(lambda prompt: answer({"messages": [{"content": prompt}]}))

    answered()
    answered()
    assert "lingtest review" in lingtest(*command).out
    decide("--approve")
    answered()
    assert lingtest(*command).code == 1
    assert "The name is not checked." in (JOB / "report.html").read_text("utf-8")
