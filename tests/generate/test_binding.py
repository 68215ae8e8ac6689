import pytest

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.generate.happy import happy_cases
from pytest_lingtest.model import ApiModel
from pytest_lingtest.spec.load import parse_spec
from tests.support.rest import NUMBER, TEXT, collection, document, listing, obj, op
from tests.support.small_specs import ref

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
USERS = collection("/users", NAMED, THING)


def infer(operations, settings=None, reads_only=False, **more):
    spec = parse_spec(document(operations, **more), "spec.json")
    made = happy_cases(ApiModel(spec, settings or Settings()), reads_only=reads_only)
    return {case.operation: case for case in made.cases}, made.resources


def test_a_child_is_made_beneath_its_own_parent():
    cases, resources = infer(USERS | collection("/users/{user_id}/notes", obj(title_=TEXT), THING))
    assert cases["GET /users/{user_id}/notes/{id}"].path == "/users/${user.id}/notes/${note.id}"
    assert resources["note"].to_json() == {
        "operation": "POST /users/{user_id}/notes",
        "method": "POST",
        "path": "/users/${user.id}/notes",
        "body": {"title": "test${unique}"},
        "capture": {"id": "$.id"},
        "proof": "parent",
        "cleanup": {"method": "DELETE", "path": "/users/${user.id}/notes/${this.id}"},
    }


def test_a_case_that_creates_cleans_up():
    case = infer(USERS)[0]["POST /users"]
    assert (case.body, case.capture) == ({"name": "test${unique}"}, {"id": "$.id"})
    assert (case.cleanup.path, case.cleanup.after_status) == ("/users/${this.id}", None)


def test_a_link_beats_the_path_hierarchy():
    link = {"links": {"get": {"operationId": "getUser", "parameters": {"id": "$response.body#/ref/serial"}}}}
    signup = op(NAMED, obj(ref=obj(serial=NUMBER)), 201, link)
    cases, resources = infer(USERS | {"POST /signups": signup, "GET /users/{id}": op(operationId="getUser")})
    assert cases["GET /users/{id}"].path == cases["DELETE /users/{id}"].path == "/users/${signup.serial}"
    assert resources["signup"].capture == {"serial": "$.ref.serial"}


def test_keys_side_by_side_come_from_one_response_found_by_its_schema():
    cases, resources = infer(
        {"POST /me/sites": op(NAMED, ref("Site"), 201), "GET /sites/{owner}/{site}": op(returns=ref("Site"))},
        Site=obj(id=NUMBER, name=TEXT, owner=obj(id=NUMBER, login=TEXT)),
    )
    assert cases["GET /sites/{owner}/{site}"].path == "/sites/${site.owner_login}/${site.name}"
    assert resources["site"].capture == {"owner_login": "$.owner.login", "name": "$.name"}


def test_the_plain_producer_is_preferred_to_a_special_one():
    site = op(NAMED, ref("Site"), 201)
    operations = {"POST /hub/import": site, "POST /me/sites": site, "GET /sites/{id}": op(returns=ref("Site"))}
    assert [it.path for it in infer(operations, Site=THING)[1].values()] == ["/me/sites"]


@pytest.mark.parametrize(
    ("key", "returns", "response", "capture", "let"),
    [
        ("index", obj(id=NUMBER, number=NUMBER), None, {"number": "$.number"}, {}),
        ("ticketId", obj(data=obj(id=NUMBER)), None, {"id": "$.data.id"}, {}),
        ("slug", obj(id=NUMBER, name=TEXT, slug=TEXT), None, {"slug": "$.slug"}, {}),
        ("name", None, None, {}, {"name": "test${unique}"}),
        ("id", None, {"headers": {"Location": {"schema": TEXT}}}, {"id": "header:Location/-1"}, {}),
        ("id", obj(data={"type": "object"}), None, {"id": "$.data.id"}, {}),
    ],
)
def test_where_a_key_is_read(key, returns, response, capture, let):
    _, resources = infer({"POST /tickets": op(NAMED, returns, 201, response), f"GET /tickets/{{{key}}}": op()})
    assert (resources["ticket"].capture, resources["ticket"].let) == (capture, let)


def test_a_sent_name_is_no_key_where_its_schema_is_refused():
    uuid = {"name": "app", "in": "path", "required": True, "schema": {"type": "string", "format": "uuid"}}
    _, resources = infer({"POST /apps": op(NAMED, None, 201), "GET /apps/{app}": op(parameters=[uuid])})
    assert resources["app"].let == {}


def test_foreign_keys_in_bodies_and_queries():
    by_user = {"name": "userId", "in": "query", "required": True, "schema": NUMBER}
    order = obj(user_id_=NUMBER, reviewer_ids_=listing(NUMBER), quantity_=NUMBER)
    cases, _ = infer(USERS | {"POST /orders": op(order, THING, 201), "GET /orders": op(parameters=[by_user])})
    assert cases["POST /orders"].body == {"user_id": "${user.id}", "reviewer_ids": ["${user.id}"], "quantity": 1}
    assert cases["GET /orders"].query == {"userId": "${user.id}"}


def test_things_that_need_each_other_do_not_loop():
    teams = collection("/teams", obj(name_=TEXT, user_id_=NUMBER), THING)
    cases, _ = infer(teams | collection("/users", obj(name_=TEXT, team_id_=NUMBER), THING))
    assert 'pin "teams.user_id"' in cases["POST /teams"].skip


def test_a_put_that_creates_names_the_thing_itself():
    cases, resources = infer({"PUT /buckets/{name}": op(status=201), "DELETE /buckets/{name}": op(status=204)})
    assert cases["PUT /buckets/{name}"].path == cases["PUT /buckets/{name}"].cleanup.path == "/buckets/test${unique}"
    assert cases["DELETE /buckets/{name}"].path == "/buckets/${bucket.name}"
    assert resources["bucket"].let == {"name": "test${unique}"}


def test_a_tie_is_made_before_it_is_undone():
    tie = "/teams/{id}/members/{user_id}"
    cases, resources = infer(USERS | collection("/teams", NAMED, THING) | {f"PUT {tie}": op(), f"DELETE {tie}": op()})
    assert cases[f"DELETE {tie}"].path == resources["member"].path == "/teams/${team.id}/members/${user.id}"
    assert cases[f"DELETE {tie}"].needs == ["member"]


def test_a_list_beneath_a_new_parent_gets_a_member():
    notes = collection("/users/{user_id}/notes", NAMED, THING)
    cases, _ = infer(USERS | notes | {"GET /users": op(), "GET /users/{user_id}/notes": op(returns=listing(THING))})
    assert (cases["GET /users/{user_id}/notes"].needs, cases["GET /users"].needs) == (["note"], [])


def test_a_rename_is_cleaned_up_under_the_new_name():
    orgs = collection("/orgs", NAMED, obj(name=TEXT), key="name")
    case = infer(orgs | {"POST /orgs/{name}/rename": op(obj(new_name_=TEXT))})[0]["POST /orgs/{name}/rename"]
    assert (case.body, case.cleanup.path) == ({"new_name": "test${unique}"}, "/orgs/test${unique}")


def test_a_copy_is_deleted_by_its_own_key():
    sites = collection("/sites", NAMED, ref("Site"))
    cases, _ = infer(sites | {"POST /sites/{id}/forks": op(obj(name=TEXT), ref("Site"), 201)}, Site=THING)
    assert cases["POST /sites/{id}/forks"].cleanup.path == "/sites/${this.id}"


def test_what_a_post_merely_returns_is_not_deleted():
    members = {"POST /teams/{id}/members": op(obj(role_=TEXT), ref("User"), 201)}
    cases, _ = infer(
        collection("/users", NAMED, ref("User")) | collection("/teams", NAMED, THING) | members, User=THING
    )
    assert cases["POST /teams/{id}/members"].cleanup is None


def test_a_thing_without_text_is_proven_by_its_list_or_else_is_not_made():
    orders = collection("/orders", obj(quantity_=NUMBER), THING)
    cases, _ = infer(orders)
    assert "nothing could prove" in cases["POST /orders"].skip
    assert "did not make" in cases["DELETE /orders/{id}"].skip
    limit = {"name": "limit", "in": "query", "schema": NUMBER | {"maximum": 500}}
    cases, resources = infer(orders | {"GET /orders": op(returns=listing(THING), parameters=[limit])})
    listed = {"method": "GET", "path": "/orders", "query": {"limit": 500}}
    assert resources["order"].to_json()["proof"] == {"by": "absence", "read": "/orders/${this.id}", "list": listed}
    assert (cases["DELETE /orders/{id}"].path, cases["DELETE /orders/{id}"].skip) == ("/orders/${order.id}", None)


def test_with_no_proof_at_all_a_delete_is_skipped():
    cases, _ = infer(collection("/orders", obj(quantity_=NUMBER), THING, status=200))
    assert cases["DELETE /orders/{id}"].skip.startswith("destructive")
    assert cases["GET /orders/{id}"].skip is None


def test_listing_serves_reads_only():
    cases, resources = infer(
        {"GET /nodes": op(returns=listing(THING)), "GET /nodes/{id}": op(), "PUT /nodes/{id}": op()}
    )
    assert (cases["GET /nodes/{id}"].path, resources["any_node"].capture) == (
        "/nodes/${any_node.id}",
        {"id": "$[0].id"},
    )
    assert "did not make" in cases["PUT /nodes/{id}"].skip


def test_reads_only_finds_what_it_could_make():
    sites = {"POST /me/sites": op(NAMED, ref("Site"), 201), "GET /me/sites": op(returns=listing(ref("Site")))}
    cases, resources = infer(sites | {"GET /sites/{id}": op(returns=ref("Site"))}, reads_only=True, Site=THING)
    assert cases["GET /sites/{id}"].path == "/sites/${any_site.id}"
    assert [resource.method for resource in resources.values()] == ["GET"]


@pytest.mark.parametrize(
    "key",
    [
        "DELETE /users",
        "PUT /settings",
        "PATCH /me",
        "DELETE /keys/{id}",
        "DELETE /users/{id}/keys/{key_id}",
        "DELETE /users/keys/{id}",
        "POST /users/bulk_delete",
        "POST /users/bulkUpdate",
        "POST /users/_delete_by_query",
        "POST /users/_update_by_query",
        "POST /users/values:batchClearByDataFilter",
        "POST /admin/reset",
        "POST /admin/reset-error-count",
        "POST /me/password",
        "POST /logout",
        "GET /logout",
    ],
)
def test_destructive(key):
    assert infer(USERS | {key: op()})[0][key].skip.startswith("destructive: ")


@pytest.mark.parametrize("key", ["POST /users/{id}/reset", "DELETE /users/{id}/notes", "POST /users/search"])
def test_harmless(key):
    assert infer(USERS | {key: op()})[0][key].skip is None


def test_a_login_waits_for_pinned_credentials():
    login = {"POST /login": op(obj(username_=TEXT, password_=TEXT))}
    assert 'pin "login.password"' in infer(login)[0]["POST /login"].skip
    case = infer(login, Settings(values={"login": {"username": "ada", "password": "${env.PW}"}}))[0]["POST /login"]
    assert (case.skip, case.body) == (None, {"username": "ada", "password": "${env.PW}"})


def test_a_pinned_value_reaches_every_operation_but_makes_no_delete_safe():
    operations = {"GET /zones/{id}": op(), "POST /zones/{id}/scan": op(), "DELETE /zones/{id}": op()} | USERS
    assert "zones.id" in infer(operations)[0]["POST /zones/{id}/scan"].skip
    cases, _ = infer(operations, Settings(values={"zones.id": 7}))
    assert (cases["GET /zones/{id}"].path, cases["POST /zones/{id}/scan"].skip) == ("/zones/7", None)
    assert cases["DELETE /zones/{id}"].skip.startswith("destructive")
    assert cases["GET /users/{id}"].path == "/users/${user.id}"


def test_a_pinned_producer():
    operations = {"POST /enrol": op(NAMED), "DELETE /agents/{agent}": op()}
    pins = {"agent": {"operation": "post /enrol", "capture": "$.ticket"}}
    cases, resources = infer(operations, Settings(producers=pins))
    assert (cases["DELETE /agents/{agent}"].path, cases["DELETE /agents/{agent}"].skip) == (
        "/agents/${enrol.agent}",
        None,
    )
    assert resources["enrol"].capture == {"agent": "$.ticket"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (Settings(producers={"id": "POST /user"}), 'Did you mean "POST /users"'),
        (Settings(producers={"id": 3}), "not a producer"),
        (Settings(values={"id": "${user.id}"}), "cannot refer to a resource"),
    ],
)
def test_a_bad_pin_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        infer(USERS, settings)


def test_ids_are_stable_and_distinct():
    operations = {"GET /a": op(operationId="listAPIKeys"), "GET /b/{id}": op(), "GET /b/id": op()}
    operations |= {"GET /e/{id}": op(operationId="read_book_e__id__get")}
    twins = {"GET /c": op(operationId="same"), "GET /d": op(operationId="same")}
    ids = [case.id for case in infer(operations | twins)[0].values()]
    assert ids == ["list_api_keys", "get_b_id", "get_b_id_2", "read_book", "get_c", "get_d"]


def test_what_others_stand_on_comes_first():
    assert list(infer({"GET /status": op()} | USERS)[0])[:2] == ["POST /users", "GET /status"]


def test_an_id_that_the_client_picks_is_unique():
    pools = collection("/pools", obj(pool_id_=TEXT), obj(pool_id=TEXT), key="pool_id")
    cases, resources = infer(
        pools | collection("/teams", NAMED, THING) | {"POST /teams/{id}/pools": op(obj(pool_id_=TEXT), status=201)}
    )
    assert resources["pool"].body == {"pool_id": "test${unique}"}
    assert cases["POST /teams/{id}/pools"].body == {"pool_id": "${pool.pool_id}"}


def test_what_is_made_inside_a_thing_of_its_own_kind_is_cleaned_up():
    made, item = op(obj(), ref("Node"), 201), "/nodes/{path}"
    operations = {
        f"PUT {item}": made,
        f"POST {item}": made,
        f"GET {item}": op(returns=ref("Node")),
        f"DELETE {item}": op(),
    }
    case = infer(operations, Node=obj(name=TEXT, path=TEXT))[0][f"POST {item}"]
    assert (case.path, case.capture) == ("/nodes/${node.path}", {"path": "$.path"})
    assert (case.cleanup.path, case.skip) == ("/nodes/${this.path}", None)
