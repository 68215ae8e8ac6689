"""Runs that are killed or told to stop, in processes of their own, and `lingtest sweep`."""

import itertools
import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.cli import lingtest
from tests.support.rest import NUMBER, TEXT, Store, collection, document, listing, obj, op
from tests.support.server import Reply, serve

THING = obj(id=NUMBER, name=TEXT)
OPERATIONS = (
    collection("/teams", obj(name_=TEXT), THING)
    | {"GET /teams": op(returns=listing(THING))}
    | collection("/teams/{team_id}/notes", obj(), THING)
)
OLD = {"/teams/1": {"id": 1, "name": "Ann's"}}
RUN = ("pytest_lingtest", "run", "cases.json")

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    Path("spec.json").write_text(json.dumps(document(OPERATIONS)))
    lingtest("generate", "spec.json", "-o", "cases.json")
    store = Store()
    store.things |= OLD
    with serve(store) as server:
        Path("lingtest.toml").write_text(f'base_url = "{server.url}"\nheader = ["Authorization: Bearer canary-zyxw"]')
        store.url = server.url
        yield store


@contextmanager
def held(api, command, *, at):
    """A process whose write number `at` has been carried out, and is not yet answered."""
    count, reached, released = itertools.count(1), threading.Event(), threading.Event()

    def hold(seen):
        if next(count) != at:
            return None
        del api.rules["(POST|PATCH|DELETE) .*"]
        reply = api(seen)
        reached.set()
        released.wait(60)
        return reply

    api.rules["(POST|PATCH|DELETE) .*"] = hold
    with subprocess.Popen(
        [sys.executable, "-m", *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        try:
            assert reached.wait(60)
            yield process
        finally:
            released.set()
            process.communicate(timeout=60)


@pytest.mark.parametrize("at", [1, 3, 4, 5, 8])
def test_a_sweep_removes_what_a_killed_run_made_and_nothing_else(api, at):
    with held(api, RUN, at=at) as process:
        process.kill()
    left = dict(api.things)
    assert left != OLD
    assert "canary" not in "".join(path.read_text() for path in Path(".lingtest").rglob("*.*"))
    assert ("  DELETE /teams/1" in lingtest("sweep", "--dry-run").out, api.things) == (True, left)
    done = lingtest("sweep")
    assert (done.code, api.things) == (0, OLD), done.text
    assert (lingtest("sweep").out, list(Path(".lingtest").rglob("*.*"))) == ("Removed 0 things.\n", [])


def test_a_run_that_is_still_going_is_left_alone(api):
    with held(api, RUN, at=1):
        assert (lingtest("sweep").out, len(api.things)) == ("Removed 0 things.\n", 2)
    assert (api.things, list(Path(".lingtest").rglob("*.*"))) == (OLD, [])


def test_a_later_run_tells_of_leftovers_and_a_key_that_is_now_anothers_is_not_deleted(api):
    api.rules["DELETE .*"] = lambda _: Reply(409)
    lingtest("run", "cases.json", "--operation", "POST /teams")
    assert (
        f"may have left 1 thing on the server; run `lingtest sweep --base-url {api.url}`"
        in lingtest("run", "cases.json", "--read-only").err
    )
    assert "The next sweep tries 1 of these again" in lingtest("sweep").out
    api.rules.clear()
    api.things["/teams/100"] = {"id": 100, "name": "Bob's, under an id that was used again"}
    done = lingtest("sweep")
    assert (done.code, "POST /teams (id 100, marker" in done.out, len(api.things)) == (1, True, 2)


@pytest.mark.parametrize(
    ("command", "number"),
    [
        (("pytest", "-p", "lingtest", "cases.json"), "SIGTERM"),
        (("pytest", "-p", "lingtest", "cases.json"), "SIGHUP"),
        (RUN, "SIGHUP"),
        (("pytest_lingtest", "calibrate", "cases.json"), "SIGTERM"),
        (("pytest_lingtest", "explore", "cases.json"), "SIGTERM"),
    ],
)
def test_a_signal_during_a_creation_leaves_nothing(api, command, number):
    before = Path("cases.json").read_bytes()
    with held(api, command, at=1) as process:
        process.send_signal(getattr(signal, number))
    assert (process.returncode in (1, 2), api.things) == (True, OLD)
    assert "calibrate" in command or Path("cases.json").read_bytes() == before  # which keeps what has worked


def test_a_sweep_cancels_what_cannot_be_deleted_otherwise(api):
    Path("spec.json").write_text(json.dumps(document(OPERATIONS | {"POST /teams/{id}/cancel": op()})))
    lingtest("generate", "spec.json", "-o", "cases.json")
    api.rules["DELETE .*"] = lambda seen: Reply(409) if api.things[seen.path].get("open", 1) else None
    api.rules["POST .*/cancel"] = lambda _: Reply(503)
    lingtest("run", "cases.json")
    assert api.things != OLD
    api.rules["POST .*/cancel"] = lambda seen: api.things[seen.path.removesuffix("/cancel")].update(open=0) or {}
    lingtest("sweep")
    assert api.things == OLD
