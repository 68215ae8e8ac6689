"""`lingtest author`, with a scripted model, the real SDK, a real sandbox and a real server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import lingtest
from tests.support.proposals import MANUAL, answer_prompts, waiting_prompts
from tests.support.provider import Raw, scripted_provider
from tests.support.server import Reply, roundrobin

PLAN = {"scenarios": ["Creating an item answers 201 with its name."]}
GOOD = """\
import uuid


def test_create(lingtest_client):
    response = lingtest_client.post("/items", json={"name": "pen", "note": uuid.uuid4().hex})
    assert response.status_code == 201
    assert response.json()["name"] == "pen"
"""
DRAFT = Path("drafts/test_create_item.py.draft")


@pytest.fixture
def author(bubblewrap, api, folder):
    def author(*replies, flags=()):
        fenced = [f"Here it is:\n```python\n{reply}```" if isinstance(reply, str) else reply for reply in replies]
        with scripted_provider(PLAN, *fenced) as provider:
            arguments = ["spec.json", "--base-url", api.url, "-o", "drafts", "--operation", "create_item"]
            done = lingtest("author", *arguments, *provider.flags, *flags)
        return done, [request.text for request in provider.requests]

    return author


def test_a_syntax_error_and_a_missing_import_are_repaired_and_the_draft_waits_for_review(author, api):
    no_import = GOOD.replace("import uuid\n", "")
    done, prompts = author(no_import.replace("client):", "client)"), no_import, GOOD)

    assert done.code == 0, done.text
    assert 'answers 201 {"id"' in prompts[0]
    assert "this: POST /items" in prompts[0]
    assert "syntax error" in prompts[2]
    assert "NameError: name 'uuid' is not defined" in prompts[3]
    assert DRAFT.read_text().endswith(GOOD)

    DRAFT.with_name("test_pending.py.draft").write_text(DRAFT.read_text())
    assert lingtest("review", "drafts", "--approve", "test_create_item", "--by", "dev").code == 0
    assert "accepted by dev" in DRAFT.with_suffix("").read_text()
    command = [sys.executable, "-m", "pytest", "-p", "pytest_lingtest.plugin.entry", f"--lingtest-base-url={api.url}"]
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert "= 1 passed in " in subprocess.run(command, env=variables, capture_output=True, text=True).stdout


def test_a_wrong_field_is_repaired_because_the_spec_shows_it(author):
    mine, as_shown = (GOOD.replace("uuid.uuid4().hex", f'"{note}"') for note in ("pat@shop.org", "[email]"))
    done, prompts = author(mine.replace('json()["name"]', 'json()["title"]'), as_shown)
    assert DRAFT.read_text().endswith(mine)
    assert done.code == 0, done.text
    assert "no field title" in prompts[2]


def test_a_500_is_reported_with_evidence_and_never_offered_for_repair(author, api):
    api.routes["POST /items"] = Reply(500, {"error": "disk on fire"})
    done, prompts = author(GOOD, GOOD.replace("== 201", "!= 404"), flags=["-H", "Authorization: Bearer canary-77aa"])

    assert (done.code, len(prompts)) == (1, 2)
    assert "Suspected bug in the API, by the gateway's evidence: POST /items: server_error" in done.out
    assert "disk on fire" in done.out
    assert "# Suspected bug" in DRAFT.read_text()
    assert DRAFT.read_text().endswith(GOOD)
    evidence = Path("drafts/test_create_item.report.json").read_text()
    assert json.loads(evidence)["results"][0]["exchanges"][0]["status"] == 500
    assert "canary" not in done.text + evidence + "".join(prompts)


def test_a_500_that_a_passing_test_overlooks_and_that_does_not_recur_is_still_reported(author, api):
    api.routes["DELETE /items/7"] = roundrobin(Reply(500), Reply(204))
    tidy = GOOD + '    lingtest_client.delete("/items/7")\n'
    other = (
        'def test_other(lingtest_client):\n    assert lingtest_client.get("/items/8").status_code == math.floor(404)\n'
    )
    done, _ = author(tidy + other, "import math\n" + tidy + other)
    assert (done.code, "Round 2 ran" in done.out) == (1, True), done.text
    assert "DELETE /items/{id}: server_error" in done.out


def test_a_repair_that_weakens_is_rejected_whatever_the_model_says(author, api):
    api.routes["POST /items"] = Reply(201, {"id": 7, "name": "PEN"})
    excuse = {"reason": "The test is too strict.", "fault": "test"}
    loosened, swallowed = GOOD.replace('== "pen"', "is not None"), GOOD.replace('== "pen"', '== "pen" or True')
    done, prompts = author(GOOD, excuse, loosened, swallowed)

    assert done.code == 1
    assert "Round 2 was rejected" in done.out
    assert "Round 3 was rejected" in done.out
    assert "your last repair was rejected" in prompts[-1]
    assert (len(prompts), api.lines) == (5, ["POST /items"])
    assert DRAFT.read_text().endswith(GOOD)
    assert "# Not mended" in DRAFT.read_text()


REFUSED = GOOD.replace("== 201", "== 422").rpartition("    assert")[0]
EXCUSE = {"reason": "It sends the wrong name.", "fault": "test"}


@pytest.mark.parametrize(
    ("code", "name", "answer"),
    [(GOOD, '"Zoë"', Reply(201, {"id": 7, "name": "Zo?"})), (GOOD, '"x" * 50', Reply(422)), (REFUSED, "5", None)],
    ids=["a value is mangled", "a valid body is refused", "an invalid body is taken"],
)
def test_a_repair_may_not_dodge_a_failure_by_sending_something_else(author, api, code, name, answer):
    api.routes["POST /items"] = answer or api.routes["POST /items"]
    first = code.replace('"pen"', name)
    done, _ = author(first, EXCUSE, code, flags=["--rounds", "2"])
    assert (done.code, api.lines) == (1, ["POST /items"])
    assert "Round 2 was rejected: test_create: nothing shows its request to POST /items to be wrong" in done.out
    assert DRAFT.read_text("utf-8").endswith(first)


@pytest.mark.parametrize(("name", "status"), [("5", 422), ('"taken"', 409)])
def test_a_request_that_the_spec_or_a_conflict_shows_to_be_wrong_may_be_mended(author, api, name, status):
    api.routes["POST /items"] = roundrobin(Reply(status), api.routes["POST /items"])
    done, _ = author(GOOD.replace('"name": "pen"', f'"name": {name}'), EXCUSE, GOOD)
    assert (done.code, "Round 2 ran" in done.out) == (0, True), done.text


def test_a_wrong_answer_that_the_spec_cannot_judge_is_the_models_to_call(author, api):
    api.routes["POST /items"] = Reply(201, {"id": 7, "name": "PEN"})
    done, _ = author(GOOD, {"reason": "The name was changed.", "fault": "api"})
    assert (done.code, "in the model's view: The name was changed." in done.out) == (1, True)


def test_a_test_that_sends_no_request_is_no_draft(author):
    idle = 'def test_create(lingtest_client):\n    if []:\n        assert lingtest_client.get("/items/7").text\n'
    done, _ = author(idle, flags=["--rounds", "1"])
    assert (done.code, DRAFT.exists()) == (2, False)
    assert "passed without sending a request" in done.out


def test_the_rounds_stop_a_model_that_never_improves(author, api):
    done, prompts = author("import socket\n" + GOOD, flags=["--rounds", "2"])
    assert (done.code, len(prompts), api.lines) == (2, 3, [])


def test_the_token_budget_stops_before_the_call_that_could_pass_it(author):
    done, prompts = author("def broken(\n", flags=["--max-output-tokens", "500", "--budget-tokens", "1100"])
    assert (done.code, "budget_tokens = 1100" in done.err) == (1, True)
    assert 0 < len(prompts) < 4


def test_the_request_budget_stops_the_sandbox(author, api):
    done, _ = author(
        GOOD + '    for _ in range(9):\n        lingtest_client.get("/items/7")\n', flags=["--budget-requests", "3"]
    )
    assert (done.code, "budget_requests = 3" in done.err, len(api.lines)) == (1, True, 3)


def test_a_draft_that_exists_is_left_alone(author):
    DRAFT.parent.mkdir()
    DRAFT.write_text("# edited by hand\n")
    done, prompts = author(GOOD)
    assert (prompts, DRAFT.read_text(), "is there already" in done.out) == ([], "# edited by hand\n", True)


def test_a_preview_sends_nothing(author, api):
    done, prompts = author(GOOD, flags=["--preview"])
    assert (done.code, prompts, api.lines, "<working_case>" in done.out) == (0, [], [], True)


def test_a_provider_that_fails_midway_costs_one_message_and_no_half_written_draft(author):
    done, _ = author(Raw(401, {"error": {"message": "bad key"}}))
    assert (done.code, "401" in done.text, DRAFT.parent.exists()) == (2, True, False)


def test_ctrl_c_keeps_the_last_attempt_that_ran(author, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("pytest_lingtest.agent.prompts.repair_prompt", interrupt)
    done, _ = author(GOOD.replace("import uuid\n", ""))
    assert (done.code, "# Not mended: interrupted" in DRAFT.read_text()) == (1, True)


def test_a_failure_counts_when_the_name_of_its_test_is_redacted(author):
    code = """\
import pytest


@pytest.mark.parametrize("query", ["token=abc123"])
def test_read(lingtest_client, query):
    assert lingtest_client.get(f"/items/7?{query}").json()["title"] == "pen"
"""
    done, _ = author(code, flags=["--rounds", "1"])
    assert (done.code, "KeyError" in done.text) == (1, True), done.text
    assert "abc123" not in done.text


def test_the_manual_provider_leads_to_a_draft(bubblewrap, api, folder):
    command = ["author", "spec.json", "--base-url", api.url, "-o", "drafts", "--operation", "create_item", *MANUAL]
    for answer in (PLAN, {"text": GOOD.replace("import uuid\n", "")}, {"text": GOOD}):
        assert lingtest(*command).code == 3
        assert "<api_model>" in waiting_prompts()[0].read_text()
        answer_prompts(lambda _, answer=answer: answer)
    assert lingtest(*command).code == 0
    assert DRAFT.read_text().endswith(GOOD)


def test_a_recording_of_the_first_release_still_replays(bubblewrap, api, folder):
    recording = Path(__file__).with_name("samples") / "recording"
    arguments = ["spec.json", "--base-url", api.url, "-o", "drafts", "--operation", "create_item"]
    done = lingtest("author", *arguments, "--replay", recording)
    assert (done.code, DRAFT.read_text().endswith(GOOD)) == (0, True), done.text
