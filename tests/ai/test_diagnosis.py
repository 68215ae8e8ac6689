import re
import socket
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.cli import lingtest
from tests.support.proposals import MANUAL, load, request, save, verdict, waiting_prompts
from tests.support.provider import Raw, scripted_provider
from tests.support.server import Reply, serve
from tests.support.specs_to_diff import content, document, thing

REPORT = "lingtest-report.json"
CRASH = Reply(500, {"message": "KeyError in cart_total for ann@corp.example"})


def run(routes, *paths, url=None):
    cases = [{"id": path, "method": "GET", "path": f"/{path}", "expected_status": 200} for path in paths]
    save("cases.json", {"schema_version": 1, "cases": cases})
    with serve(routes) as server:
        lingtest("run", "cases.json", "--base-url", url or server.url)


def diagnose(*replies, flags=()):
    with scripted_provider(*replies) as provider:
        done = lingtest("diagnose", REPORT, *provider.flags, *flags)
    return done, provider.requests


def entries(*keys):
    return [tuple(each[key] for key in keys) for each in load("diagnosis.json")["diagnoses"]]


def test_failures_alone_go_to_the_model_once_a_cause_and_evidence_is_checked():
    run({"GET /healthy": {"a": 1}, "GET /*": CRASH}, "healthy", "cart", "basket")
    before = Path(REPORT).read_bytes()
    done, [sent] = diagnose(verdict("keyerror in cart_total", "the disk is full", "expected_status", confidence=80))
    assert (done.code, Path(REPORT).read_bytes()) == (0, before)
    assert not any(text in sent.text for text in ("healthy", "ann@", "127.0.0.1"))
    assert entries("case_id", "by", "failure_type", "confidence", "evidence", "status") == [
        (name, "model", "product", 0.8, ["KeyError in cart_total"], "pending") for name in ("cart", "basket")
    ]
    assert "2 quotes dropped" in done.out


def test_a_diagnosis_with_no_true_evidence_is_unknown():
    run({"GET /*": CRASH}, "cart")
    diagnose(verdict("the disk is full"))
    assert entries("failure_type", "confidence", "evidence") == [("unknown", 0, [])]


@pytest.mark.parametrize("status", [401, 404, 429, 503])
def test_one_answer_everywhere_is_settled_by_a_rule(status):
    run({"GET /*": Reply(status)}, "cart", "orders", "me")
    done, sent = diagnose(verdict())
    assert (sent, entries("by", "failure_type", "evidence")) == (
        [],
        [("rule", "environment", [f"status: {status}"])] * 3,
    )
    assert "by rule" in done.out


def test_a_refused_connection_needs_no_provider():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run({}, "cart", url=f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert lingtest("diagnose", REPORT).code == 0
    assert entries("by", "failure_type", "evidence") == [("rule", "environment", [load(REPORT)["results"][0]["error"]])]


@pytest.mark.parametrize("reply", [Reply(401), Reply(500, "cannot connect to db: connection refused")])
def test_rules_do_not_guess(reply):
    run({"GET /cart": reply, "GET /*": {"a": 1}}, "cart", "orders", "me")
    assert lingtest("diagnose", REPORT).code == 0
    assert entries("by", "failure_type") == [("none", "unknown")]


def test_a_green_report_and_a_failing_provider():
    run({"GET /*": {"a": 1}}, "cart")
    done, sent = diagnose(verdict())
    assert (done.code, sent, entries()) == (0, [], [])
    run({"GET /*": CRASH}, "cart")
    assert (diagnose(Raw(401))[0].code, entries()) == (2, [])
    assert "also an input" in diagnose(verdict(), flags=("-o", REPORT))[0].err


def test_a_recording_fits_another_run_of_the_same_fault():
    run({"GET /*": Reply(500, {"message": "KeyError in request 17a"})}, "cart")
    diagnose(verdict("KeyError"), flags=("--record", "tape"))
    run({"GET /*": Reply(500, {"message": "KeyError in request 93f"})}, "cart")
    assert lingtest("diagnose", REPORT, "--replay", "tape").code == 0
    assert entries("by", "evidence") == [("model", ["KeyError"])]


def test_a_review_covers_the_cause_and_lasts_while_its_evidence_does():
    run({"GET /*": CRASH}, "cart", "basket")
    diagnose(verdict("KeyError"))
    assert "> GET http://127.0.0.1" in lingtest("review", "diagnosis.json", input="s\n").out
    assert lingtest("review", "diagnosis.json", "--approve", "basket").code == 0
    diagnose(verdict("KeyError", failure_type="data"))
    assert entries("case_id", "failure_type", "status") == [
        (name, "product", "approved") for name in ("cart", "basket")
    ]
    run({"GET /*": Reply(500, {"message": "Deadlock"})}, "cart")
    diagnose(verdict("Deadlock"))
    assert entries("status") == [("pending",)]


def test_another_crash_in_the_log_is_another_prompt():
    run({"GET /*": CRASH}, "cart")
    for number, (error, prompts) in enumerate([("KeyError: 7", 1), ("KeyError: 8", 1), ("OSError: down", 2)]):
        Path("server.log").write_text(f'"GET /cart HTTP/1.1" 500 in {number} ms\n{error}\n')
        assert lingtest("diagnose", REPORT, "--server-log=server.log", *MANUAL).code == 3
        assert len(waiting_prompts()) == prompts


def test_a_cause_with_an_unusable_answer_is_lost_alone():
    run({"GET /cart": CRASH, "GET /basket": Reply(418)}, "cart", "basket")
    done, _ = diagnose(lambda sent: verdict("KeyError") if "KeyError" in str(sent) else "I cannot say.")
    assert (done.code, sorted(entries("case_id", "by"))) == (0, [("basket", "none"), ("cart", "model")])
    assert "Not diagnosed" in done.out


def test_the_prompt_has_the_steps_in_order_and_what_the_user_names():
    def spec(*required):
        read = {"get": {"summary": "Sum up", "responses": {"200": content(thing(*required))}}}
        return document(dict.fromkeys(("/first", "/second", "/cart"), read))

    save("api.json", spec())
    save("old.json", spec("total"))
    steps = [request(f"GET /{name}") for name in ("first", "second", "cart", "never")]
    save("cases.json", {"schema_version": 2, "spec": "api.json", "cases": [{"id": "a", **steps[0], "then": steps[1:]}]})
    with serve({"GET /cart": CRASH, "GET /*": {}}) as server:
        lingtest("run", "cases.json", "--base-url", server.url)
    now = datetime.now(UTC).isoformat()
    log = f"2001-01-01T00:00:00Z GET /cart long ago\n{now} GET /cart failed\n  KeyError: 'vat' for ann@corp.example\n"
    Path("server.log").write_text(log)

    flags = ("--server-log=server.log", "--old-spec=old.json")
    shown = lingtest("diagnose", REPORT, "--preview", *flags).out
    failures = shown.rpartition("<failures>")[2]
    assert re.findall(r"step \d: (GET /\w+|THIS ONE FAILED)", failures) == [
        "GET /first",
        "GET /second",
        "THIS ONE FAILED",
    ]
    assert all(text in shown for text in ("GET /cart: Sum up", "KeyError: 'vat'", "GET /cart (breaking)"))
    assert not any(text in shown for text in ("long ago", "ann@"))
    assert "vat" not in lingtest("diagnose", REPORT, "--preview").out
    diagnose(verdict("KeyError: 'vat'"), flags=flags)
    assert entries("evidence") == [(["KeyError: 'vat'"],)]
