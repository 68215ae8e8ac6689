"""Each test calibrates against one server, and runs the result against a fresh one that counts from elsewhere."""

import pytest

from pytest_lingtest.cases.suite import load_suite
from tests.support.rest import FLAG, NUMBER, TEXT, Store, collection, listing, obj, op
from tests.support.server import Reply
from tests.support.small_specs import ref

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)


def fits(project, operations, make_store, **more):
    project.generate(operations, **more)
    assert set(project.run(make_store()).values()) != {"passed"}
    first, second = make_store(), make_store()
    second.skip_ids(500)
    done = project.calibrate(first)
    assert done.code == 0, done.text
    assert set(project.run(second).values()) == {"passed"}, done.text
    assert first.things == second.things == {}


def refusing(is_valid, error, status=422):
    return lambda seen: None if is_valid(seen.json) else Reply(status, error)


@pytest.mark.parametrize(
    ("extra", "is_valid", "error"),
    [
        (TEXT, lambda it: "extra" in it, {"message": "[Extra]: Required"}),
        (TEXT, lambda it: "extra" in it, {"detail": [{"loc": ["body", "extra"], "msg": "Field required"}]}),
        (TEXT, lambda it: "extra" in it, {"extra": ["This field may not be blank."]}),
        (TEXT, lambda it: "extra" in it, {"errors": [{"source": {"pointer": "/extra"}, "detail": "is blank"}]}),
        (TEXT, lambda it: "extra" in it, "<html><body><h1>Extra is required</h1></body></html>"),
        (TEXT, lambda it: "extra" in it, {}),
        (TEXT, lambda it: it.get("extra") == "blue", {"message": "extra must be one of: green, blue"}),
        (TEXT, lambda it: it.get("extra") == "#00aabb", {"message": "extra must be a colour in hex"}),
        (TEXT, lambda it: len(it.get("extra", "")) >= 30, {"message": "extra needs at least 30 characters"}),
        (NUMBER | {"example": 512}, lambda it: 0 < it.get("extra", 0) <= 200, {"error": "extra is at most 200"}),
        (TEXT | {"example": "stale"}, lambda it: "extra" not in it, {"message": "no"}),
        ({"type": "object"}, lambda it: "url" in it.get("extra", {}), {"message": "Missing extra option: url"}),
        (listing(TEXT), lambda it: it.get("extra"), {"message": "extra is empty"}),
        (TEXT, lambda it: "plan" in it, {"message": "'plan' is a required property"}),
    ],
)
def test_a_rule_that_only_the_server_knows(project, extra, is_valid, error):
    operations = collection("/users", obj(name_=TEXT, extra=extra), THING)
    fits(project, operations, lambda: Store({"POST /users": refusing(is_valid, error)}))
    assert project.content["resources"]["user"]["body"] == project.cases["post_users"]["body"]


def test_errors_are_followed_one_after_another_and_nothing_needless_stays(project):
    def rule(seen):
        missing = [name for name in ("kind", "size") if name not in seen.json]
        return Reply(400, {"message": f"{missing[0]} is missing"}) if missing else None

    body = obj(name_=TEXT, note=TEXT, kind=TEXT, size=NUMBER)
    fits(project, collection("/users", body, THING), lambda: Store({"POST /users": rule}))
    assert list(project.cases["post_users"]["body"]) == ["name", "kind", "size"]


def test_a_key_that_the_spec_does_not_declare(project):
    def store():
        api = Store()
        api.rules["POST /users"] = lambda seen: Reply(201, {"result": api.create(seen)})
        return api

    fits(project, collection("/users", obj(size_=NUMBER), None) | {"GET /users": op()}, store)
    assert project.content["resources"]["user"]["capture"] == {"id": "$.result.id"}


def test_the_route_wants_the_name_although_it_says_id(project):
    fits(project, collection("/users", NAMED, THING), lambda: Store(key="name"), numbers=())
    assert project.cases["delete_users_id"]["path"] == "/users/${user.name}"


def test_a_parent_in_another_state_is_a_second_resource(project):
    def store():
        api = Store()
        is_ready = lambda seen: api.things[seen.path.removesuffix("/pages")].get("seeded")  # noqa: E731
        api.rules[r"POST /sites/\d+/pages"] = lambda seen: None if is_ready(seen) else Reply(409, {"message": "empty"})
        return api

    sites = collection("/sites", obj(name_=TEXT, hidden=FLAG, seeded=FLAG), THING)
    fits(project, sites | collection("/sites/{site_id}/pages", NAMED, THING), store)
    assert project.cases["get_sites_site_id_pages_id"]["path"] == "/sites/${site_seeded.id}/pages/${page.id}"
    assert "seeded" not in project.content["resources"]["site"]["body"]


def test_a_sibling_write_comes_first(project):
    def store():
        started = set()
        start = lambda seen: started.add(seen.path.split("/")[2]) or Reply(200)  # noqa: E731
        stop = lambda seen: Reply(200 if seen.path.split("/")[2] in started else 409)  # noqa: E731
        return Store({"POST .*/timer/start": start, "POST .*/timer/finish": stop})

    timers = {"POST /tasks/{id}/timer/finish": op(), "POST /tasks/{id}/timer/start": op()}
    fits(project, collection("/tasks", NAMED, THING) | timers, store)
    assert project.cases["post_tasks_id_timer_finish"]["needs"] == ["start"]


def test_a_foreign_key_that_only_the_error_asks_for(project):
    def store():
        api = Store()
        is_valid = lambda it: f"/teams/{it.get('team_id')}" in api.things  # noqa: E731
        api.rules["POST /users"] = refusing(is_valid, {"message": "team_id is required"})
        return api

    users = collection("/users", obj(name_=TEXT, team_id=NUMBER), THING)
    fits(project, users | collection("/teams", NAMED, THING), store)
    assert project.content["resources"]["user"]["body"]["team_id"] == "${team.id}"


def test_a_creation_that_works_only_once_is_made_repeatable(project):
    api = Store()
    is_free = lambda it: all(thing["badge"] != it["badge"] for thing in api.things.values())  # noqa: E731
    api.rules["POST /users"] = refusing(is_free, {"message": "duplicate entry"}, 409)
    project.generate(collection("/users", obj(name_=TEXT, badge_=TEXT), THING))
    project.calibrate(api)
    assert project.cases["post_users"]["body"]["badge"] == "test${unique}"


def test_derived_cases_follow_and_regeneration_keeps_it_all(project):
    operations = collection("/users", obj(name_=TEXT, extra=TEXT), THING)
    project.generate(operations, "--kind", "all")
    store = Store({"POST /users": refusing(lambda it: "extra" in it, {"message": "extra is required"})})
    project.calibrate(store)
    derived = [case for case in load_suite(project.file).cases if case.kind == "negative" and case.path == "/users"]
    assert derived
    assert all("extra" in case.body for case in derived)
    calibrated = project.file.read_text()
    project.generate(operations, "--check")
    assert "No file changed" in project.calibrate(store).out
    assert project.file.read_text() == calibrated


@pytest.mark.parametrize(("name", "needs"), [(TEXT, None), (NUMBER, ["user"])])
def test_a_list_gets_a_member_only_if_that_shows_a_fault(project, name, needs):
    operations = collection("/users", NAMED, ref("User")) | {"GET /users": op(returns=listing(ref("User")))}
    project.generate(operations, User=obj(id=NUMBER, name=name))
    project.calibrate(Store())
    assert project.cases["get_users"].get("needs") == needs
    assert project.run(Store())["get_users"] == ("failed" if needs else "passed")


def test_a_key_from_the_response_of_an_action(project):
    def store():
        issued = f"lease-{id(leases := set())}"
        acquire = lambda _: leases.add(issued) or {"lease_id": issued}  # noqa: E731
        renew = lambda seen: Reply(200 if seen.path.split("/")[3] in leases else 410)  # noqa: E731
        return Store({"POST /locks/acquire": acquire, "POST /locks/leases/.*": renew})

    acquire = op(obj(holder_=TEXT), obj(lease_id=TEXT))
    project.file.with_name("lingtest.toml").write_text('[effects]\n"POST /locks/acquire" = "creates"')
    fits(project, {"POST /locks/acquire": acquire, "POST /locks/leases/{lease_id}/renew": op()}, store)


def test_a_key_from_location_needs_no_calibration(project):
    api = Store()
    api.rules["POST /users"] = lambda seen: Reply(201, headers={"Location": f"/users/{api.create(seen)['id']}"})
    creation = op(NAMED, None, 201, {"headers": {"Location": {"schema": TEXT}}})
    project.generate(collection("/users", NAMED, THING) | {"POST /users": creation})
    assert (set(project.run(api).values()), api.things) == ({"passed"}, {})
    assert "4 worked as they were" in project.calibrate(api).out


def test_a_server_that_stores_equal_things_once_gets_things_that_differ(project):
    def store():
        api = Store()

        def find_or_make(seen):
            equal = (it for it in api.things.values() if it.get("edition") == seen.json.get("edition"))
            return Reply(201, next(equal, None) or api.create(seen))

        api.rules["POST /forms"] = find_or_make
        return api

    body = obj(size_=NUMBER, edition=TEXT | {"default": "first"})
    project.generate(collection("/forms", body, THING) | {"GET /forms": op()})
    assert project.content["resources"]["form"]["body"].get("edition", "first") == "first"
    project.calibrate(store())
    assert set(project.run(store()).values()) == {"passed"}
    assert "${unique}" in project.content["resources"]["form"]["body"]["edition"]
