"""`lingtest explore`, against small servers with planted faults."""

import json
import re
from itertools import count
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from pytest_lingtest.cases.suite import load_suite
from pytest_lingtest.explore import explorer
from tests.support.cli import lingtest
from tests.support.server import Raw, Reply, serve

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
CRASH = Reply(500, "oops")
THING = {
    "description": "",
    "content": {"application/json": {"schema": {"type": "object", "properties": {"id": NUMBER}}}},
}


def body(required, **properties):
    schema = {"type": "object", "required": required, "properties": properties}
    return {"content": {"application/json": {"schema": schema}}}


def query(seen):
    return {name: values[0] for name, values in parse_qs(urlsplit(seen.target).query).items()}


def numbers(seen):
    return {name: int(value) for name, value in query(seen).items() if value.isascii() and value.isdigit()}


SEARCH = {
    "/search": {
        "get": {
            "operationId": "search",
            "parameters": [{"name": name, "in": "query", "schema": NUMBER} for name in ("page", "size")],
            "responses": {"200": THING},
        }
    }
}
THINGS = {
    "/things": {
        "post": {"operationId": "create", "requestBody": body(["name"], name=TEXT), "responses": {"201": THING}},
        "get": {"operationId": "list", "responses": {"200": {"description": ""}}},
        "delete": {"parameters": [{"name": "older", "in": "query", "schema": NUMBER}], "responses": {"204": {}}},
    },
    "/things/bulk_delete": {"post": {"requestBody": body([], thing_ids={"type": "array"}), "responses": {"204": {}}}},
    "/things/{id}": {
        "parameters": [{"name": "id", "in": "path", "required": True, "schema": NUMBER}],
        "patch": {
            "operationId": "edit",
            "requestBody": body([], note=TEXT, parent_id=NUMBER),
            "responses": {"200": THING},
        },
        "delete": {"operationId": "remove", "responses": {"204": {}}},
    },
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(explorer, "_MAX_DRAWN", 25)  # so that a hunt ends by itself, whatever the machine's speed


def explore(paths, server, *flags):
    Path("spec.json").write_text(
        json.dumps({"openapi": "3.1.0", "info": {"title": "t", "version": "1"}, "paths": paths})
    )
    assert lingtest("generate", "spec.json", "-o", "cases.json").code == 0
    return lingtest("explore", "cases.json", "--base-url", server.url, "-o", "found.json", "--max-time", 300, *flags)


def found():
    return {case.id: case for case in load_suite("found.json").cases}


def test_a_fault_is_shrunk_and_its_case_is_red_until_the_server_is_fixed(tmp_path):
    with serve(lambda seen: CRASH if numbers(seen).get("page", 0) > 60000 else {}) as server:
        done = explore(SEARCH, server)
        assert (done.code, {name: case.query for name, case in found().items()}) == (
            1,
            {"search__crash_on_page": {"page": 2**16}},
        )
        assert "GET /search with page = 65536: 500" in done.out
        assert lingtest("run", "found.json", "--base-url", server.url).code == 1
        server.routes["*"] = Reply(400, {})
        assert lingtest("run", "found.json", "--base-url", server.url).code == 0
    assert not (tmp_path / ".hypothesis").exists()


def test_a_fault_that_takes_two_values_keeps_both():
    with serve(lambda seen: CRASH if min(numbers(seen).get(it, 0) for it in ("page", "size")) > 0 else {}) as server:
        explore(SEARCH, server)
    assert [case.query for case in found().values()] == [{"page": 1, "size": 1}]


def test_a_seed_repeats_a_hunt_and_a_sound_server_gives_no_case():
    with serve(lambda seen: {}) as server:
        hunts = []
        for seed in (1, 1, 2):
            assert explore(SEARCH, server, "--seed", seed).code == 0
            hunts.append(list(server.lines))
            server.seen.clear()
    assert hunts[0] == hunts[1] != hunts[2]
    assert found() == {}


def test_a_broken_contract_is_a_fault_unless_the_happy_case_shows_it():
    with serve(lambda seen: {"id": "none"} if query(seen).get("size") == "0" else {}) as server:
        explore(SEARCH, server)
    assert [case.query for case in found().values()] == [{"size": 0}]
    with serve(lambda seen: {"id": "none"}) as server:
        assert explore(SEARCH, server).code == 0


def test_a_crash_that_does_not_repeat_is_not_written():
    calls = count()
    with serve(lambda seen: CRASH if next(calls) == 3 else {}) as server:
        assert explore(SEARCH, server).code == 0


def test_a_header_that_crashes_every_operation_is_one_fault():
    paths = SEARCH | {"/other": {"get": {"responses": {"200": THING}}}}
    with serve(lambda seen: CRASH if seen.headers.get("If-Match") == '"' else {}) as server:
        done = explore(paths, server)
    assert [case.headers for case in found().values()] == [{"If-Match": '"'}]
    assert "seen in 1 other operation too" in done.out


class Store:
    """Things 1 to 3 were there before."""

    def __init__(self):
        self.ids, self.fresh = {1, 2, 3}, count(1000)

    def __call__(self, seen):
        key = seen.target.rpartition("/")[2]
        if seen.method == "POST" and key == "things":
            self.ids.add(made := next(self.fresh))
            return Reply(201, {"id": made, "name": "".join(re.findall(r"test\w{12}", seen.body.decode("latin-1"))[:1])})
        if seen.method == "GET" and key == "things":
            return [{"id": number} for number in self.ids]
        if not key.isdigit() or int(key) not in self.ids:
            return Reply(404, {})
        if seen.method == "DELETE":
            self.ids.remove(int(key))
            return Reply(204)
        return CRASH if seen.body == b"[null]" else {}


def test_writes_touch_only_their_own_things_and_leave_nothing():
    with serve(store := Store()) as server:
        explore(THINGS, server)
        assert store.ids == {1, 2, 3}
        assert not {"DELETE /things", "POST /things/bulk_delete"} & {line.partition("?")[0] for line in server.lines}
        keys = {seen.target.rpartition("/")[2] for seen in server.seen} - {"things"}
        parents = [json.loads(seen.body)["parent_id"] for seen in server.seen if b"parent_id" in seen.body]
        assert min(map(int, keys)) == 1000
        assert min(parent for parent in parents if isinstance(parent, int)) >= 2**31 - 1
        assert found()["edit__crash_on_body"].body == [None]
        assert "1 failed" in lingtest("run", "found.json", "--base-url", server.url).out


def test_read_only_sends_no_write():
    with serve(lambda seen: {}) as server:
        assert explore(SEARCH | THINGS, server, "--read-only").code == 0
    assert {seen.method for seen in server.seen} == {"GET"}


def test_the_output_is_added_to_and_holds_no_secret(tmp_path):
    def answer(seen):
        return Reply(500, seen.headers["X-Key"]) if "-1" in query(seen).values() else {}

    with serve(answer) as server:
        explore(SEARCH, server, "-H", "X-Key: canary-1234", "--operation", "search")
        data = json.loads((tmp_path / "found.json").read_text())
        data["cases"] = [data["cases"][0] | {"xfail": "known"}]
        (tmp_path / "found.json").write_text(json.dumps(data))
        done = explore(SEARCH, server, "-H", "X-Key: canary-1234")
    assert [case.xfail for case in found().values()] == ["known", None]
    assert done.out.count("(already there)") == 1
    assert "canary" not in done.text + (tmp_path / "found.json").read_text()


def test_the_output_may_be_saved_during_the_hunt_and_no_value_in_it_is_masked():
    mine = {"id": "mine", "method": "GET", "path": "/search", "query": {"org": "acme-corp"}}

    def answer(seen):
        Path("found.json").write_text(json.dumps({"schema_version": 2, "cases": [mine]}))
        return CRASH if query(seen).get("page") == "-1" else {}

    with serve(answer) as server:
        done = explore(SEARCH, server, "-H", "X-Tenant: acme-corp")
    assert (len(found()), found()["mine"].to_json(), "that change is kept" in done.err) == (2, mine, True)


def test_the_time_budget_ends_a_hunt(monkeypatch):
    with serve(lambda seen: {}) as server:
        monkeypatch.setattr(explorer, "monotonic", lambda: 30.0 * len(server.seen))
        assert explore(SEARCH, server).code == 0
    assert len(server.seen) == 9


def test_ctrl_c_cleans_up(monkeypatch):
    def clock():
        if len(store.ids) > 5:
            raise KeyboardInterrupt
        return 0

    monkeypatch.setattr(explorer, "monotonic", clock)
    with serve(store := Store()) as server:
        done = explore(THINGS, server)
    assert (done.code, store.ids) == (1, {1, 2, 3})
    assert "Stopped early: interrupted" in done.out


@pytest.mark.parametrize(
    ("reply", "flags", "words"),
    [
        (Reply(401, {}), [], "nothing was explored: no request was answered 2xx"),
        (Raw([]), [], "nothing was explored"),
        ({}, ["-o", "cases.json"], "also an input"),
        ({}, ["-o", "spec.json"], "also an input"),
        ({}, ["--max-time", 0], "--max-time is 0"),
    ],
)
def test_what_cannot_be_explored_exits_2_and_writes_nothing(tmp_path, reply, flags, words):
    with serve({"*": reply}) as server:
        done = explore(SEARCH, server, *flags)
    assert (done.code, (tmp_path / "found.json").exists()) == (2, False)
    assert words in done.err
