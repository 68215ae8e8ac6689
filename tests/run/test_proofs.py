"""Ownership is proven at run time, and what stays on the server is counted and listed."""

import pytest

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.run.resources import cleanups, proofs
from pytest_lingtest.workflows.report import publish
from tests.support.engine import play, statuses, step
from tests.support.server import Reply, roundrobin

UNDO = step("DELETE /things/${this.id}")
MAKE = step("POST /things", body={"name": "test${unique}"}, capture={"id": "$.id"}, cleanup=UNDO)
CHANGE = step("PUT /things/${thing.id}")
READ = {"by": "marker", "read": "/things/${this.id}"}
LISTED = {"by": "absence", "list": "/things"}
OLD = {"id": 1, "name": "Ann"}


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    for module in (cleanups, proofs):
        monkeypatch.setattr(module, "LAG_WAITS_S", (0, 0))


def answering(server, reply, status=201):
    """Thing 1 exists. A POST makes thing 7, and is answered with `reply(that thing)`."""
    things = {"1": OLD}

    def create(seen):
        things["7"] = {"id": 7, **seen.json}
        return Reply(status, reply(things["7"]))

    server.routes = {
        "POST /things": create,
        "GET /things": lambda _: {"items": list(things.values())},
        "GET /things/*": lambda seen: things.get(seen.path[8:], Reply(404)),
        "*": Reply(204),
    }


@pytest.mark.parametrize(("more", "lists"), [({}, False), ({"then": [step("PUT /things/${this.id}")]}, True)])
def test_no_list_is_read_for_a_thing_that_nothing_is_sent_to(server, more, lists):
    answering(server, lambda new: new)
    case = {key: it for key, it in MAKE.items() if key != "cleanup"} | {"proof": LISTED} | more
    report = play(server.url, case)
    assert (statuses(report), "GET /things" in server.lines, len(report.leftovers)) == (["passed"], lists, 1)


def writes(server):
    return [line for line in server.lines if line.startswith(("PUT", "DELETE"))]


@pytest.mark.parametrize(
    ("proof", "reply", "reads"),
    [
        (READ, lambda new: new, 0),
        (READ, lambda new: {"id": 7, "attributes": {"name": new["name"].upper()}}, 0),
        (READ, lambda _: {"id": 7}, 1),
        ({"by": "marker", "list": "/things"}, lambda _: {"id": 7}, 1),
        (LISTED, lambda _: {"id": 7}, 2),
        (False, lambda _: {"id": 7}, 0),
    ],
)
def test_a_proven_thing_is_changed_and_removed(server, proof, reply, reads):
    answering(server, reply)
    report = play(server.url, CHANGE, resources={"thing": MAKE | {"proof": proof}})
    assert (statuses(report), writes(server), report.leftovers) == (
        ["passed"],
        ["PUT /things/7", "DELETE /things/7"],
        [],
    )
    assert sum(line.startswith("GET") for line in server.lines) == reads


@pytest.mark.parametrize(
    ("proof", "reply", "status"),
    [
        ("marker", lambda _: OLD, 201),
        ("marker", lambda new: {"id": 1, "items": [new]}, 201),
        ("marker", lambda new: {"id": 1, "latest": new}, 201),
        ("marker", lambda new: new | {"id": 1}, 202),
        (READ, lambda new: {"id": 1, "about": f"making {new['name']}"}, 201),
        ("key", lambda new: new, 201),
        ("parent", lambda new: new, 201),
    ],
)
def test_nothing_is_written_to_a_thing_that_is_not_proven(server, proof, reply, status):
    answering(server, reply, status)
    report = play(server.url, CHANGE, MAKE | {"proof": proof}, resources={"thing": MAKE | {"proof": proof}})
    assert (statuses(report), writes(server), len(report.leftovers)) == (["error", "error"], [], 2)
    assert all("is not proven to be new" in result.error for result in report.results)


def test_a_creation_that_answers_with_an_old_thing_is_not_sent_again_and_leaves_nothing_to_delete(server):
    answering(server, lambda new: new | {"id": 1})
    report = play(server.url, *[MAKE | {"proof": LISTED}] * 2)
    assert (statuses(report), server.lines, report.leftovers) == (["error"] * 2, ["GET /things", "POST /things"], [])
    assert "may now be overwritten" in report.results[0].error


def test_a_thing_without_a_cleanup_can_be_read_unproven_but_not_changed(server):
    answering(server, lambda _: OLD)
    thing = MAKE | {"proof": "marker", "cleanup": None}
    report = play(server.url, step("GET /things/${thing.id}"), CHANGE, resources={"thing": thing})
    assert (statuses(report), writes(server)) == (["passed", "error"], [])


def test_a_thing_whose_key_did_not_come_is_found_by_its_marker_and_removed(server):
    answering(server, lambda _: {"accepted": True})
    report = play(server.url, MAKE | {"proof": READ | {"list": "/things"}})
    assert (statuses(report), writes(server), report.leftovers) == (["failed"], ["DELETE /things/7"], [])


@pytest.mark.parametrize(
    ("capture", "reply", "sent"),
    [
        ("$.id", lambda _: {"id": 7}, ["DELETE /things/7"]),
        ("$.id", lambda _: OLD, []),
        ("$[0].id", lambda new: [{"id": 1}, new], []),
    ],
)
def test_a_generated_case_without_a_proof_is_stopped_only_by_evidence_against(server, capture, reply, sent):
    answering(server, reply)
    (result,) = play(server.url, MAKE | {"capture": {"id": capture}, "origin": {"by": "generate"}}).results
    assert writes(server) == sent
    assert result.status == "passed" if sent else "run `lingtest generate`" in result.error


@pytest.mark.parametrize(("limit", "made"), [(2, 2), (0, 4)])
def test_no_more_is_made_of_what_cannot_be_removed(server, limit, made):
    server.routes = {"POST *": {"id": 7}, "*": Reply(409)}
    report = play(server.url, *[MAKE] * 4, max_leftovers=limit)
    assert (server.lines.count("POST /things"), len(report.leftovers)) == (made, made)
    assert statuses(report) == ["passed"] * made + ["error"] * (4 - made)


def test_what_the_api_cannot_delete_is_listed_and_not_counted(server):
    answering(server, lambda new: new)
    report = play(server.url, *[MAKE | {"proof": "marker", "cleanup": None}] * 3)
    assert statuses(report) == ["passed"] * 3
    assert [left.reason for left in report.leftovers] == ["no way to delete it is known"] * 3


@pytest.mark.parametrize(("misses", "left"), [(2, 0), (3, 1)])
def test_a_404_for_what_was_just_made_is_not_taken_as_removed(server, misses, left):
    answering(server, lambda new: new)
    server.routes = {"DELETE *": roundrobin(*[Reply(404)] * misses, Reply(204))} | server.routes
    assert len(play(server.url, MAKE | {"proof": "marker"}).leftovers) == left


def test_a_cleanup_that_crashes_fails_the_run_unless_that_is_known(server):
    server.routes = {"POST *": {"id": 7}, "*": Reply(500)}
    spec = {"paths": {"/things/{id}": {"delete": {"responses": {}}}}}
    published = publish(play(server.url, MAKE | {"contract": False}, spec=spec), Settings())
    assert (published.exit_code, published.gate.split(":")[0]) == (1, "DELETE /things/{id} crashed in a cleanup")
    known = step("DELETE /things/9", xfail="it crashes")
    assert publish(play(server.url, MAKE | {"contract": False}, known, spec=spec), Settings()).exit_code == 0


def test_a_get_that_has_an_effect_is_not_sent_in_a_read_only_run(server):
    assert statuses(play(server.url, step("GET /things/1/delete", writes=True), read_only=True)) == ["skipped"]
    assert server.seen == []


@pytest.mark.parametrize(
    ("reply", "status", "is_ours"),
    [
        (lambda new: new, 201, True),
        (lambda new: new, 200, False),
        (lambda _: OLD | {"parent": 40}, 201, False),
        (lambda _: OLD | {"latest": {"id": 7, "parent": 4}}, 201, False),
    ],
)
def test_a_thing_without_text_is_new_if_it_shows_a_new_parent(server, reply, status, is_ours):
    answering(server, reply, status)
    proof = {"by": "marker", "shows": {"parent": "${this.parent}"}}
    report = play(server.url, MAKE | {"let": {"parent": 4}, "body": {"parent": 4}, "proof": proof})
    assert (statuses(report), writes(server)) == ((["passed"], ["DELETE /things/7"]) if is_ours else (["error"], []))


def test_a_deleted_thing_is_not_deleted_again_after_another_was_made(server):
    answering(server, lambda new: new)
    play(server.url, MAKE | {"proof": "marker", "then": [UNDO, MAKE | {"proof": "marker"}]})
    assert writes(server) == ["DELETE /things/7"] * 2


def test_an_old_thing_that_now_shows_a_new_parent_is_not_deleted(server):
    answering(server, lambda _: OLD | {"parent": 4})
    report = play(server.url, MAKE | {"let": {"parent": 4}, "proof": LISTED | {"shows": {"parent": "${this.parent}"}}})
    assert (statuses(report), writes(server)) == (["error"], [])
