"""Workers, the rate limit, retries, a dead server and Ctrl-C."""

import itertools
import os
import signal
import sys
import threading
import time
from email.utils import formatdate

import pytest

from pytest_lingtest.run import pace
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.run.target import Target
from pytest_lingtest.run.wire import Wire
from tests.support.engine import play, play_one, settings_for, statuses, step, suite
from tests.support.server import Raw, Reply, roundrobin

USER = {"user": step("POST /users", capture={"id": "$.id"}, cleanup=step("DELETE /users/${user.id}"))}


def test_workers_run_at_once_and_results_keep_the_order_of_the_cases(server):
    together = threading.Barrier(8, timeout=30)
    server.routes = {"*": lambda _: together.wait()}
    report = play(server.url, *[step("GET /a")] * 16, workers=8, timeout=60)
    assert [(result.case_id, result.status) for result in report.results] == [
        (f"case_{n}", "passed") for n in range(16)
    ]


def test_the_rate_limit_holds_over_threads(server):
    started = time.monotonic()
    play(server.url, *[step("GET /a")] * 21, workers=8, rate_limit=100)
    assert time.monotonic() - started >= 0.195


def test_processes_take_turns_without_knowing_of_each_other(monkeypatch):
    monkeypatch.setattr(pace.time, "time", lambda: 1_800_000_000.123)
    limits = [pace.RateLimit(10, (index, 3)) for index in range(3)]
    turns = sorted(limit.reserve() for limit in limits for _ in range(20))
    assert [later - earlier for earlier, later in itertools.pairwise(turns)] == pytest.approx([0.1] * 59, abs=1e-3)


@pytest.mark.parametrize(
    ("method", "first", "repeated"),
    [
        ("GET", Reply(503), True),
        ("GET", Raw([]), True),
        ("POST", Reply(429), True),
        ("GET", Reply(500), False),
        ("POST", Reply(503), False),
        ("PUT", Reply(502), False),
        ("DELETE", Raw([]), False),
        ("GET", Reply(429, headers={"retry-after": "3600"}), False),
    ],
)
def test_only_what_cannot_have_had_an_effect_is_repeated(server, method, first, repeated):
    server.routes = {"*": roundrobin(first, {})}
    result = play_one(server.url, step(f"{method} /a"), retries=2, backoff=0)
    assert (result.status == "passed", result.retries, len(server.seen)) == (repeated, repeated, 1 + repeated)


def test_there_are_no_retries_unless_asked_and_none_for_an_expected_status(server):
    server.routes = {"*": Reply(429)}
    play(server.url, step("GET /a"))
    play(server.url, step("GET /a", expected_status=429), retries=3)
    assert len(server.seen) == 2


def test_a_write_that_never_connected_is_repeated_and_not_cleaned_up(dead_url):
    report = play(dead_url, step("PUT /a", cleanup=step("DELETE /a")), retries=2, backoff=0)
    assert (report.results[0].retries, report.leftovers) == (2, [])


def test_waits_double_unless_the_server_names_one(server, monkeypatch):
    waits = []
    monkeypatch.setattr(Wire, "pause", lambda _, seconds, **__: waits.append(seconds))
    told = [
        {},
        {"retry-after": "soon"},
        {"retry-after": "7"},
        {"retry-after": formatdate(time.time() + 50, usegmt=True)},
    ]
    server.routes = {"*": roundrobin(*(Reply(503, headers=headers) for headers in told), {})}
    assert play_one(server.url, step("GET /a"), retries=4).status == "passed"
    assert [wait for wait in waits if wait] == [0.5, 1, 7, pytest.approx(40, abs=10)]


def test_a_server_that_refuses_ends_the_run_with_one_message(dead_url):
    with Target(settings_for(dead_url)) as target:
        loaded, runner = suite([step("GET /a")] * 50), Runner(target)
        errors = [runner.run(case, loaded, None).error for case in loaded.cases]
    assert (target.sent, set(errors[3:])) == (3, {target.down})
    assert play(dead_url, *[step("GET /a")] * 5).stopped.startswith(f"the server is down: cannot connect to {dead_url}")


def test_a_server_that_hangs_is_down_but_one_with_endpoints_that_drop_is_not(server):
    server.routes = {"GET /drop": Raw([]), "*": {}}
    report = play(server.url, *[step("GET /drop")] * 7, step("GET /a"))
    assert (report.stopped, report.results[-1].status) == (None, "passed")
    over = threading.Event()
    server.routes, server.seen = {"*": lambda _: over.wait(30)}, []
    report = play(server.url, *[step("GET /a")] * 50, timeout=0.05)
    over.set()
    assert ("the server is down" in report.stopped, len(server.seen) <= 4) == (True, True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals to a running process")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("during", ["GET /slow", "POST /slow"])
def test_an_interruption_cleans_up_and_gives_a_partial_report(store, number, during):
    over, make = threading.Event(), store.routes["POST *"]

    def interrupt(seen):
        os.kill(os.getpid(), number)
        over.wait(30 if seen.method == "GET" else 0.3)  # a read is not waited for, and a write is
        return make(seen) if seen.method == "POST" else Raw([])

    store.routes = {during: interrupt} | store.routes
    slow = step(during, needs=["user"], capture={"id": "$.id"}, cleanup=step("DELETE /slow/${this.id}"))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        report = play(
            store.url,
            step("GET /users/${user.id}"),
            slow | {"then": [step("GET /next")]},
            step("GET /next"),
            resources=USER,
            timeout=60,
        )
    finally:
        signal.signal(signal.SIGINT, previous)
        over.set()
    assert (report.stopped, statuses(report), report.leftovers) == ("interrupted", ["passed"], [])
    assert (store.things, "GET /next" in store.lines) == ({}, False)


def test_ctrl_c_in_the_runners_own_thread_cleans_up_and_is_passed_on(store, monkeypatch):
    def interrupt(_, seconds, **__):
        if seconds:
            raise KeyboardInterrupt

    monkeypatch.setattr(Wire, "pause", interrupt)
    loaded = suite([step("PUT /users/${user.id}", expected_status=418, poll={"timeout_s": 60})], USER)
    with Target(settings_for(store.url)) as target, pytest.raises(KeyboardInterrupt):
        Runner(target).run(loaded.cases[0], loaded, None)
    assert (store.lines[-1], store.things) == ("DELETE /users/1", {})
