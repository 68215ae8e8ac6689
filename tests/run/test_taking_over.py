"""A generated case that writes uses up records that earlier cases have left as they were made."""

import pytest

from tests.support.engine import play, statuses, step
from tests.support.server import Reply

GENERATED = {"origin": {"by": "generate"}}


def made_at(path):
    return step(f"POST {path}", capture={"id": "$.id"}, cleanup=step(f"DELETE {path}/${{this.id}}"))


RESOURCES = {"user": made_at("/users"), "post": made_at("/users/${user.id}/posts")}
READ_USER, READ_POST = step("GET /users/${user.id}"), step("GET /users/${user.id}/posts/${post.id}")
WRITE_USER = step("PUT /users/${user.id}") | GENERATED


def test_it_builds_on_them_and_no_later_case_gets_them(store):
    write = step("PUT /users/${user.id}/posts/${post.id}") | GENERATED
    assert statuses(play(store.url, READ_USER, write, READ_USER, resources=RESOURCES)) == ["passed"] * 3
    assert store.lines == [
        *("POST /users", "GET /users/1"),
        *("POST /users/1/posts", "PUT /users/1/posts/2", "DELETE /users/1/posts/2", "DELETE /users/1"),
        *("POST /users", "GET /users/3", "DELETE /users/3"),
    ]


def test_what_it_deletes_is_not_deleted_again(store):
    report = play(store.url, READ_USER, step("DELETE /users/${user.id}") | GENERATED, resources=RESOURCES)
    assert (store.lines, report.leftovers) == (["POST /users", "GET /users/1", "DELETE /users/1"], [])


def test_it_takes_the_records_of_a_refused_write(store):
    store.routes = {"PATCH *": Reply(422)} | store.routes
    refused = step("PATCH /users/${user.id}", kind="negative", expected_status=422)
    play(store.url, refused, WRITE_USER, resources=RESOURCES)
    assert store.lines == ["POST /users", "PATCH /users/1", "PUT /users/1", "DELETE /users/1"]


@pytest.mark.parametrize(
    ("read", "write", "settings"),
    [
        (READ_USER, step("PUT /users/${user.id}"), {}),
        (READ_USER, WRITE_USER | {"xfail": "it is broken"}, {}),
        (READ_USER, WRITE_USER, {"share_resources": False}),
        (READ_POST, WRITE_USER, {}),
        (READ_POST, WRITE_USER | {"then": [READ_POST]}, {}),
    ],
    ids=["written by hand", "known failure", "turned off", "has a child", "child is made later"],
)
def test_it_gets_new_records(store, read, write, settings):
    play(store.url, read, write, resources=RESOURCES, **settings)
    assert (store.lines.count("POST /users"), "PUT /users/1" in store.lines) == (2, False)


@pytest.mark.parametrize(
    ("if_read", "if_new", "status", "tries", "notices"),
    [(409, 200, "passed", 2, 1), (409, 409, "failed", 2, 0), (500, 200, "failed", 1, 0)],
)
def test_new_records_decide_a_failure_unless_the_server_crashed(store, if_read, if_new, status, tries, notices):
    store.routes = {
        "PUT *": lambda seen: Reply(if_read if f"GET {seen.path}" in store.lines else if_new)
    } | store.routes
    result = play(store.url, READ_USER, WRITE_USER, resources=RESOURCES).results[1]
    assert (result.status, len(result.notices)) == (status, notices)
    assert (store.lines.count("POST /users"), store.things) == (tries, {})


@pytest.mark.parametrize(
    "other",
    [
        step("GET /users", capture={"id": "$"}),
        made_at("/teams") | {"scope": "worker"},
        made_at("/teams") | {"count": 2},
    ],
    ids=["lookup", "worker", "group"],
)
def test_it_takes_nothing_if_a_second_play_would_not_begin_afresh(store, other):
    reads, resources = [READ_USER, step("GET /", needs=["other"])], RESOURCES | {"other": other}
    play(store.url, *reads, WRITE_USER | {"needs": ["user", "other"]}, resources=resources)
    assert (store.lines.count("POST /users"), "PUT /users/1" in store.lines) == (2, False)


def test_a_crash_of_a_later_resource_is_not_played_away(store):
    crashes, make = [Reply(500)], store.routes["POST *"]
    store.routes["POST *"] = lambda seen: crashes.pop() if crashes and "posts" in seen.path else make(seen)
    write = step("PUT /users/${user.id}/posts/${post.id}") | GENERATED
    assert statuses(play(store.url, READ_USER, write, resources=RESOURCES)) == ["passed", "error"]


def test_the_failure_stands_if_no_new_records_can_be_made(store):
    make = store.routes["POST *"]
    store.routes = {"PUT *": Reply(422)} | store.routes
    store.routes["POST *"] = lambda seen: Reply(403) if "GET /users/1" in store.lines else make(seen)
    result = play(store.url, READ_USER, WRITE_USER, resources=RESOURCES).results[1]
    assert (result.status, result.actual_status) == ("failed", 422)
