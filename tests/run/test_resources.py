"""Making, sharing and removing what cases need."""

import itertools

import pytest

from pytest_lingtest.run.resources import Scope
from pytest_lingtest.run.resources.scope import ResourceError
from pytest_lingtest.run.runner import Runner
from pytest_lingtest.run.target import Target
from tests.support.engine import play, play_one, settings_for, statuses, step, suite
from tests.support.server import Raw, Reply, roundrobin


def made_at(path, **keys):
    return step(f"POST {path}", capture={"id": "$.id"}, cleanup=step(f"DELETE {path}/${{this.id}}")) | keys


RESOURCES = {
    "user": made_at("/users", body={"name": "${unique}"}),
    "other": {"like": "user"},
    "post": made_at("/users/${user.id}/posts"),
    "first": step("GET /users/${user.id}", capture={"path": "$[0]"}),
}
READ_USER = step("GET /users/${user.id}", assertions=[{"jsonpath": "$", "length": 1}])
READ_POST = step("GET /users/${user.id}/posts/${post.id}", assertions=[{"jsonpath": "$", "length": 1}])
WRITE_USER = step("PUT /users/${user.id}")


def made(server, path="/users"):
    return server.lines.count(f"POST {path}")


def test_parents_come_first_and_go_last_also_after_a_failure(store):
    report = play(store.url, step("PUT /users/${user.id}/posts/${post.id}", expected_status=418), resources=RESOURCES)
    assert store.lines == [
        "POST /users",
        "POST /users/1/posts",
        "PUT /users/1/posts/2",
        "DELETE /users/1/posts/2",
        "DELETE /users/1",
    ]
    assert [exchange.role for exchange in report.results[0].exchanges] == [*["resource"] * 2, "step", *["cleanup"] * 2]


def test_a_copy_is_a_second_instance_with_its_own_unique(store):
    play(store.url, step("PUT /users/${user.id}/follows/${other.id}"), resources=RESOURCES)
    assert store.seen[0].json != store.seen[1].json
    assert (store.lines[2], store.things) == ("PUT /users/1/follows/2", {})


def test_a_resource_of_a_later_step_is_not_there_for_the_first(store):
    case = READ_USER | {"then": [READ_POST]}
    assert statuses(play(store.url, READ_POST, case, case, resources=RESOURCES)) == ["passed"] * 3


def test_a_resource_that_cannot_be_made_is_an_error_that_names_the_root(store):
    store.routes = {"POST /users": Reply(422, {"detail": "too short"})} | store.routes
    result = play_one(store.url, READ_POST, resources=RESOURCES)
    assert (result.status, result.resource, store.lines) == ("error", "user", ["POST /users"])
    assert "too short" in result.exchanges[0].response.body


def test_readers_share_and_a_writer_gets_its_own(store):
    report = play(store.url, READ_USER, WRITE_USER, READ_USER, READ_USER | {"needs": ["first"]}, resources=RESOURCES)
    assert (statuses(report), made(store), store.things) == (["passed"] * 4, 2, {})


@pytest.mark.parametrize("order", list(itertools.permutations([READ_USER, READ_POST, WRITE_USER])))
def test_a_child_never_shows_under_a_parent_that_another_case_reads(store, order):
    report = play(store.url, *order, *order, resources=RESOURCES)
    assert (statuses(report), made(store), store.things) == (["passed"] * 6, 4, {})


def test_cases_that_are_refused_share_until_one_is_not(store):
    refused = step("PUT /users/${user.id}", body="bad", kind="negative", expected_status="4XX")
    lenient = refused | {"body": "odd", "expected_status": ["2XX", "4XX"]}
    store.routes = {"PUT *": lambda seen: Reply(422 if seen.json == "bad" else 200)} | store.routes
    report = play(store.url, refused, refused, READ_USER, lenient, refused, resources=RESOURCES)
    assert (statuses(report), made(store), store.things, report.leftovers) == (["passed"] * 5, 3, {}, [])


@pytest.mark.parametrize(("second", "users"), [("bad", 1), ("odd", 2)])
def test_a_case_of_several_refusals_shares_until_one_of_them_is_taken(store, second, users):
    refused = step("PUT /users/${user.id}", body="bad", expected_status="4XX")
    both = refused | {"kind": "lifecycle", "then": [refused | {"body": second}]}
    store.routes = {"PUT *": lambda seen: Reply(422 if seen.json == "bad" else 200)} | store.routes
    report = play(store.url, both, refused | {"kind": "negative"}, resources=RESOURCES)
    assert (statuses(report)[1], made(store), store.things) == ("passed", users, {})


def test_a_deletion_that_is_refused_removes_nothing_that_is_shared(store):
    refused = step("DELETE /users/${user.id}", kind="isolation", headers={"X-As": "bob"}, expected_status=403)
    refused |= {"then": [{"method": "GET", "path": "/users/${user.id}"}]}
    delete = store.routes["DELETE *"]
    store.routes["DELETE *"] = lambda seen: Reply(403) if seen.headers["X-As"] else delete(seen)
    report = play(store.url, READ_USER, refused, refused, READ_USER, resources=RESOURCES)
    assert (statuses(report), made(store), store.things) == (["passed"] * 4, 2, {})


def test_a_shared_thing_that_a_wrong_caller_has_deleted_is_no_leftover(store):
    look = step("PUT /users/${user.id}", body="bad", kind="negative", expected_status="4XX")
    store.routes = {"PUT *": lambda _: Reply(422)} | store.routes
    refused = step("DELETE /users/${user.id}", kind="auth", auth=False, expected_status=401)
    report = play(store.url, look, refused, resources={"user": RESOURCES["user"] | {"origin": {"by": "generate"}}})
    assert (statuses(report), store.things, report.leftovers) == (["passed", "failed"], {}, [])


def test_families_that_are_not_joined_are_shared_apart(store):
    play(store.url, READ_USER, READ_USER | {"needs": ["other"]}, step("GET /users/${other.id}"), resources=RESOURCES)
    assert made(store) == 2


@pytest.mark.parametrize(
    ("scope", "share", "count"), [("case", True, 3), ("worker", True, 1), (None, False, 3), ("worker", False, 3)]
)
def test_scope_and_the_setting_override_the_rule(store, scope, share, count):
    resources = {"user": RESOURCES["user"] | {"scope": scope}}
    play(store.url, READ_USER, WRITE_USER, READ_USER, resources=resources, share_resources=share)
    assert (made(store), store.things) == (count, {})


def test_a_child_of_a_worker_wide_parent_lasts_one_case(store):
    resources = RESOURCES | {"user": RESOURCES["user"] | {"scope": "worker"}}
    assert (statuses(play(store.url, READ_POST, READ_USER, resources=resources)), made(store)) == (["passed"] * 2, 1)


def test_a_change_to_what_was_there_before_lasts_one_case(server):
    resources = {"dark": step("PUT /theme", body="dark", cleanup=step("PUT /theme", body="light"))}
    play(server.url, step("GET /a", needs=["dark"]), step("GET /b"), resources=resources)
    assert server.lines == ["PUT /theme", "GET /a", "PUT /theme", "GET /b"]


@pytest.mark.parametrize(("code", "status"), [("${number:3}", "passed"), (123, "error")])
def test_a_short_random_value_that_is_taken_is_drawn_once_more(store, code, status):
    make, refusals = store.routes["POST *"], [Reply(409)]
    store.routes["POST *"] = lambda seen: refusals.pop() if refusals else make(seen)
    user = RESOURCES["user"] | {"body": {"name": "${unique}", "code": code}}
    assert statuses(play(store.url, WRITE_USER, resources={"user": user})) == [status]
    assert all(seen.json["code"] in range(100, 1000) for seen in store.seen if seen.method == "POST")


def test_a_shared_instance_gives_way_when_its_fixed_name_is_needed(store):
    make = store.routes["POST *"]
    store.routes["POST *"] = lambda seen: Reply(409) if store.things else make(seen)
    report = play(store.url, READ_USER, WRITE_USER, READ_USER, resources={"user": made_at("/users")})
    assert (statuses(report), store.things) == (["passed"] * 3, {})


def test_shared_instances_give_way_to_an_update_of_their_kind_that_conflicts_with_them(store):
    store.routes = {"PUT *": lambda _: Reply(409 if len(store.things) > 1 else 204)} | store.routes
    user = RESOURCES["user"] | {"operation": "POST /users"}
    report = play(store.url, READ_USER, step("PUT /users/${other.id}"), resources={"user": user, "other": user})
    assert (statuses(report), store.things) == (["passed"] * 2, {})


def test_shared_instances_stay_where_the_conflict_is_a_known_failure(store):
    store.routes = {"PUT *": Reply(409)} | store.routes
    user = RESOURCES["user"] | {"operation": "POST /users"}
    known = step("PUT /users/${other.id}", xfail={"reason": "too large", "checks": ["status 409"]})
    report = play(store.url, READ_USER, known, READ_USER, resources={"user": user, "other": user})
    assert (statuses(report), made(store)) == (["passed", "xfailed", "passed"], 2)


@pytest.mark.parametrize(("refusals", "status"), [(2, "passed"), (3, "error")])
def test_a_resource_that_meets_a_rate_limit_is_tried_twice_more(store, refusals, status):
    make, answers = store.routes["POST *"], [Reply(429)] * refusals
    store.routes["POST *"] = lambda seen: answers.pop() if answers else make(seen)
    assert statuses(play(store.url, READ_USER, resources=RESOURCES, backoff=0)) == [status]


def test_a_shared_instance_is_made_again_after_a_case_removed_its_fixed_path(store):
    store.routes = {"PUT *": lambda seen: store.things.update({seen.path: b""})} | store.routes
    user = step("PUT /users/${this.id}", let={"id": "ann"}, cleanup=step("DELETE /users/${this.id}"))
    assert statuses(play(store.url, READ_USER, WRITE_USER, READ_USER, resources={"user": user})) == ["passed"] * 3


def test_views_share_only_when_they_are_equal(store):
    loaded = suite([READ_USER], RESOURCES)
    with Target(settings_for(store.url)) as target:
        runner = Runner(target)
        for token in ("ann-token", "ann-token", "bob-token"):
            runner.run(loaded.cases[0], loaded, None, target=target.using(auth=token))
        assert (runner.close(), made(store), store.things) == ([], 2, {})
    owners = [seen.headers["authorization"] for seen in store.seen if seen.method == "DELETE"]
    assert owners == ["Bearer bob-token", "Bearer ann-token"]


@pytest.mark.parametrize(
    ("reply", "after", "cleaned"),
    [
        (Reply(201), {}, True),
        (Reply(409), {}, False),
        (Reply(500), {}, True),
        (Raw([]), {}, True),
        (Reply(200), {"after_status": 201}, False),
        (Raw([]), {"after_status": 201}, False),
        (Reply(201), {"after_status": 201}, True),
    ],
)
def test_a_cleanup_runs_if_something_of_ours_may_exist(server, reply, after, cleaned):
    server.routes = {"PUT *": reply, "*": Reply(410)}
    report = play(
        server.url, step("PUT /a/${unique}", expected_status=422, cleanup=step("DELETE /a/${unique}") | after)
    )
    assert [seen.path for seen in server.seen] == [server.seen[0].path] * (1 + cleaned)
    assert report.leftovers == []


def test_a_failed_cleanup_is_reported_and_stops_neither_the_others_nor_the_verdict(store):
    store.routes = {"DELETE */posts/*": Reply(500)} | store.routes
    report = play(store.url, READ_POST, resources=RESOURCES)
    assert (statuses(report), list(store.things)) == (["passed"], ["/users/1/posts/2"])
    assert [(left.name, left.request) for left in report.leftovers] == [("post", "DELETE /users/1/posts/2")]
    assert "500" in report.leftovers[0].reason


@pytest.mark.parametrize(
    ("method", "answers", "sent", "left"),
    [
        ("DELETE", [503, 429, 204], 3, 0),
        ("DELETE", [503], 3, 1),
        ("DELETE", [504, 204], 1, 1),
        ("POST", [429, 204], 2, 0),
        ("POST", [503, 204], 1, 1),
    ],
)
def test_a_cleanup_that_a_busy_server_turns_away_is_tried_again(server, method, answers, sent, left):
    server.routes = {"* /undo": roundrobin(*map(Reply, answers)), "*": {}}
    report = play(server.url, step("POST /a", cleanup=step(f"{method} /undo")), backoff=0)
    assert (len(server.seen) - 1, len(report.leftovers), report.results[0].retries) == (sent, left, 0)


@pytest.mark.parametrize(("status", "left"), [(201, 1), (500, 0)])
def test_a_thing_whose_key_never_came_is_a_leftover_only_if_it_was_surely_made(server, status, left):
    server.routes = {"*": Reply(status, {})}
    assert (len(play(server.url, made_at("/users")).leftovers), server.lines) == (left, ["POST /users"])


def test_a_refusal_to_delete_is_no_leftover_if_the_thing_cannot_be_there(store):
    store.routes = {"DELETE */posts/*": Reply(403), "PUT *": Reply(500)} | store.routes
    parent_goes = step("DELETE /users/${user.id}", needs=["post"])
    crashes = step("PUT /a/posts/1", cleanup=step("DELETE /a/posts/1"))
    assert play(store.url, parent_goes, crashes, resources=RESOURCES).leftovers == []
    assert len(play(store.url, READ_POST, resources=RESOURCES).leftovers) == 1


def test_a_cleanup_may_have_its_own(store):
    play(store.url, step("PUT /a", cleanup=made_at("/trash")))
    assert store.lines == ["PUT /a", "POST /trash", "DELETE /trash/1"]


def test_what_a_case_deleted_is_not_deleted_again_unless_it_wrote_since(store):
    delete = step("DELETE /users/${user.id}")
    play(store.url, delete, delete | {"then": [WRITE_USER]}, resources=RESOURCES)
    assert (store.lines.count("DELETE /users/1"), store.lines.count("DELETE /users/2")) == (1, 2)


def test_a_cleanup_follows_a_rename_and_not_a_second_thing(store):
    store.routes = {"PATCH *": {"id": "renamed"}} | store.routes
    play(store.url, made_at("/a", then=[step("PATCH /a/${this.id}", capture={"id": "$.id"}), made_at("/a")]))
    assert store.lines[-2:] == ["DELETE /a/2", "DELETE /a/renamed"]


def test_a_scope_makes_each_resource_once_and_tells_which_one_failed(store):
    loaded = suite([READ_POST], RESOURCES | {"bad": made_at("/bad", expected_status=200)})
    with Target(settings_for(store.url)) as target, Scope(target, loaded.resources, None) as scope:
        assert scope.instance("post").values == {"id": 2}
        assert scope.perform(loaded.cases[0]).response.json == ["/users/1/posts/2"]
        with pytest.raises(ResourceError) as caught:
            scope.instance("bad")
    assert (caught.value.name, caught.value.response.status, store.things, target.sent) == ("bad", 201, {}, 7)


def test_a_thing_is_released_once_however_often_its_deletion_is_tried(store):
    store.routes = {
        "DELETE /locked": Reply(409),
        "POST /locked/void": Reply(200),
        "POST /locked": Reply(200),
    } | store.routes
    cleanup = step("DELETE /locked", if_refused=step("POST /locked/void"))
    report = play(store.url, step("POST /locked", cleanup=cleanup, needs=["user"], proof=False), resources=RESOURCES)
    assert (store.lines.count("DELETE /locked"), store.lines.count("POST /locked/void")) == (3, 1)
    assert len(report.leftovers) == 1


def test_another_instance_of_its_parent_does_not_end_the_tries_of_a_refused_cleanup(store):
    """The shared user of the first case goes before the holder does, and is not the product's own user."""

    def remove_product(_):
        return Reply(204 if "DELETE /holder" in store.lines else 409)

    routes = {"DELETE /products/*": remove_product, "DELETE /holder": Reply(204), "DELETE /note": Reply(204)}
    store.routes = routes | {"DELETE /users/2": Reply(409), "POST /holder": {}, "POST /note": {}} | store.routes
    things = {name: step(f"POST /{name}", cleanup=step(f"DELETE /{name}")) for name in ("holder", "note")}
    things |= {"user": RESOURCES["user"], "product": made_at("/products", body={"by": "${user.id}"})}
    reads = [step("GET /users", needs=needs) for needs in (["holder"], ["user"], ["note"], ["product"])]
    report = play(store.url, *reads, resources=things)
    assert [it.name for it in report.leftovers] == ["user"]


def test_a_refused_cleanup_is_tried_at_the_end_if_what_held_the_thing_went_later(store):
    def remove_product(_):
        return Reply(204 if "DELETE /invoice" in store.lines else 409)

    store.routes = {"DELETE /product": remove_product, "DELETE *": Reply(204), "PUT *": Reply(200)}
    things = {name: step(f"PUT /{name}", cleanup=step(f"DELETE /{name}")) for name in ("invoice", "note", "product")}
    report = play(store.url, step("PUT /line", needs=list(things)), resources=things)
    assert (store.lines.count("DELETE /product"), report.leftovers) == (3, [])


@pytest.mark.parametrize(("origin", "times"), [({"origin": {"by": "generate"}}, 1), ({}, 2)])
def test_a_generated_thing_under_a_listed_parent_is_shared(server, origin, times):
    routes = {"GET /servers": [{"id": 1}], "POST *": lambda seen: Reply(201, seen.json | {"id": 2})}
    server.routes = routes | server.routes
    zone = made_at("/servers/${any_server.id}/zones", body={"name": "${unique}"}, proof="marker", **origin)
    resources = {"any_server": step("GET /servers", capture={"id": "$[0].id"}), "zone": zone}
    read = step("GET /servers/${any_server.id}/zones/${zone.id}")
    assert statuses(play(server.url, read, read, resources=resources)) == ["passed"] * 2
    assert made(server, "/servers/1/zones") == server.lines.count("DELETE /servers/1/zones/2") == times
