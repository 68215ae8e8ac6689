"""An example for each rule, which holds with the rule and not without it."""

import pytest

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.generate.happy import happy_cases
from pytest_lingtest.model import ApiModel, Field, WantedKey, ranked
from pytest_lingtest.request.slots import slots
from pytest_lingtest.spec.load import parse_spec
from tests.support.rest import NUMBER, TEXT, collection, document, listing, obj, op
from tests.support.rule_tables import TABLES, rules_in, switch_off
from tests.support.small_specs import ref

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
USERS = collection("/users", obj(login_=TEXT), obj(id=NUMBER, login=TEXT))
POOLS = collection("/pools", NAMED, THING)
SITES = {"POST /me/sites": op(NAMED, ref("Site")), "GET /sites/{id}": op(returns=ref("Site"))}

ROLES_BY_RPC = {"POST /role/get": op(obj(role=TEXT), THING), "POST /role/put": op(obj(name=TEXT))}


def model_of(operations):
    """The model, and the endpoint of the last operation."""
    model = ApiModel(parse_spec(document(operations, Site=THING), "spec.json"), Settings())
    return model, model.endpoint(model.spec.operation([*operations][-1]))


def collection_added_to(operations):
    producer = model_of(operations)[1].producer
    return producer and "/".join(producer.collection)


def effect(operations):
    return model_of(operations)[1].effect


def role(operations, name):
    model, endpoint = model_of(operations)
    every = list(slots(model.filler.fill(endpoint.operation), model.schemas))
    found, _ = model.role(endpoint, next(slot for slot in every if slot.name == name), every)
    return " of ".join([found.kind, *("_".join(noun) for noun in found.nouns[-1:])])


def best_field(wanted, *places):
    fields = [Field(tuple(filter(None, it.rstrip("/").split("."))), "string", False, "/" in it) for it in places]
    return next((".".join(field.place) for _, field in ranked(fields, WantedKey(wanted), [("ticket",)])), None)


def written(operations, key):
    model, endpoint = model_of(operations)
    return (
        next(case for case in happy_cases(model).cases if case.operation == endpoint.operation.key).to_json().get(key)
    )


def path(operations):
    return written(operations, "path")


def producer(operations):
    model, endpoint = model_of(operations)
    happy = happy_cases(model)
    resource = happy.resources.get(happy.steps[endpoint.operation.key].target)
    return resource and resource.operation


def query(*names):
    return [{"name": name, "in": "query", "required": True, "schema": TEXT} for name in names]


def signup(parameter):
    link = {"operationId": "target", "parameters": {parameter: "$response.body#/serial"}}
    return {"POST /signups": op(NAMED, obj(serial=NUMBER), 201, {"links": {"it": link}})}


PRODUCERS = {
    "creates_in_a_family": (ROLES_BY_RPC, "role"),
    "says_it_creates_under_a_name": ({"POST /jobs/{name}": op(operationId="StartJob")}, "jobs"),
    "posts_a_verb_that_makes": ({"GET /jobs/{id}": op(), "POST /jobs/submit": op(NAMED, THING)}, "jobs"),
    "copies_a_thing": (
        {"GET /sites/{id}": op(returns=ref("Site")), "POST /sites/{id}/copy": op(returns=ref("Site"), status=201)},
        "sites",
    ),
    "answers_201_at_its_key": ({"PUT /buckets/{name}": op(status=201)}, "buckets"),
    "puts_what_is_deleted": (
        {"DELETE /teams/{id}/members/{login}": op(), "PUT /teams/{id}/members/{login}": op()},
        "teams/{}/members",
    ),
    "posts_into_its_own_kind": (
        {
            "GET /folders/{path}": op(returns=ref("Site")),
            "PUT /folders/{path}": op(status=201),
            "POST /folders/{path}": op(NAMED, ref("Site"), 201),
        },
        "folders/{}",
    ),
    "puts_to_a_collection": ({"GET /tags/{name}": op(), "PUT /tags": op(NAMED)}, "tags"),
    "posts_to_a_collection": ({"GET /tags/{name}": op(), "POST /tags": op(NAMED)}, "tags"),
    "returns_a_stored_schema": (dict(reversed(SITES.items())), "me/sites"),
    "answers_201_at_a_plural": ({"POST /alerts": op(NAMED, status=201)}, "alerts"),
}
EFFECTS = {
    "ends_the_session": ({"GET /logout": op()}, "account"),
    "verb_in_a_family": (ROLES_BY_RPC | {"POST /role/delete": op(obj(role=TEXT))}, "deletes"),
    "command_by_get": ({"GET /cache/clear": op(returns=THING)}, "bulk"),
    "get_that_shows_nothing": ({"GET /waren/{id}/loeschen": op(returns=obj(code=NUMBER, msg=TEXT))}, "acts"),
    "safe_method": ({"GET /restart-policy": op()}, "reads"),
    "destructive_verb": ({"POST /cache/flush": op()}, "bulk"),
    "signs_of_a_read": ({"POST /waren/suche": op(obj(offset=NUMBER), listing(THING))}, "reads"),
    "checks_credentials": ({"POST /login": op(obj(username_=TEXT, password_=TEXT))}, "reads"),
    "bulk_word": ({"POST /batch": op(obj())}, "bulk"),
    "signs_up": ({"POST /account/sign-up": op(obj(email_=TEXT, password_=TEXT))}, "creates"),
    "posts_to_the_account": ({"POST /me/limit": op(obj(), status=201)}, "account"),
    "posts_a_secret_alone": ({"POST /passwords": op(obj(new_password_=TEXT), status=201)}, "account"),
    "posts_to_a_singleton": (
        {"GET /optionen": op(returns=obj(farbe=TEXT)), "POST /optionen": op(obj(farbe=TEXT), status=201)},
        "server",
    ),
    "says_it_removes": (POOLS | {"POST /imports": op(NAMED, status=201, description="Replaces all pools.")}, "bulk"),
    "may_replace": ({"GET /carts/{id}": op(), "POST /carts": op(NAMED, summary="Get or create a cart")}, "upserts"),
    "produces": ({"GET /karren/{id}": op(), "POST /karren": op(NAMED)}, "creates"),
    "method_on_a_key": ({"DELETE /pools/{id}": op()}, "deletes"),
    "key_outside_the_path": (POOLS | {"PUT /pools": op(obj(id=NUMBER))}, "updates"),
    "method_without_a_key": ({"PUT /settings": op(obj())}, "server"),
    "change_verb": ({"POST /jobs/pause": op(obj())}, "bulk"),
    "looks_like_creation": ({"POST /events": op(obj(), summary="Add an event")}, "creates"),
    "posts_to_a_key": ({"POST /pools/{id}/drain": op()}, "acts"),
}
ROLES = {
    "path_parameter": (POOLS | {"GET /pools/{which}/size": op()}, "which", "key of pool"),
    "key_in_a_family": (ROLES_BY_RPC | {"POST /role/lock": op(obj(role=TEXT))}, "role", "key of role"),
    "own_id": ({"GET /links/{id}": op(), "POST /links": op(obj(link_id_=TEXT))}, "link_id", "name"),
    "own_name": (USERS | {"POST /accounts": op(obj(username_=TEXT), status=201)}, "username", "name"),
    "key_of_the_collection": (POOLS | {"POST /pools/drain": op(obj(name_=TEXT))}, "name", "key of pool"),
    "id_in_named_object": ({"POST /ping": op(obj(pool_=obj(id_=NUMBER)))}, "id", "key of pool"),
    "noun_and_id": ({"POST /ping": op(obj(poolIds_=listing(NUMBER)))}, "poolIds", "key of pool"),
    "person": (USERS | {"POST /ping": op(obj(assignee_=TEXT))}, "assignee", "key of user"),
    "noun_and_key": (POOLS | {"POST /ping": op(obj(pool_name_=TEXT))}, "pool_name", "key of pool"),
    "standard_code": (
        collection("/items", obj(sku_=TEXT), obj(sku=TEXT), key="sku") | {"POST /ping": op(obj(sku_=TEXT))},
        "sku",
        "key of item",
    ),
    "named_after_an_entity": (POOLS | {"POST /ping": op(obj(pool_=NUMBER))}, "pool", "key of pool"),
    "paging_word": ({"GET /pools": op(parameters=query("page_token"))}, "page_token", "paging"),
    "credential_name": ({"POST /login": op(obj(password_=TEXT))}, "password", "credential"),
    "sort_word": ({"GET /pools": op(parameters=query("orderBy"))}, "orderBy", "sort"),
    "named_like_a_field": (
        {"GET /pools": op(returns=listing(obj(colour=TEXT)), parameters=query("colour"))},
        "colour",
        "filter",
    ),
}
FIELDS = {
    "last_of_a_resource_name": ("ticket_id", "number", "name/", "name"),
    "named_after_the_entity": ("name", "id", "ticket", "ticket"),
    "bare_value": ("id", "", ""),
    "same_name": ("owner_id", "id", "owner.id", "owner.id"),
    "key_of_named_object": ("owner", "name", "owner.login", "owner.login"),
    "embedded": ("id", "owner.id", "name", "name"),
    "same_name_without_noun": ("ticket_code", "slug", "code", "code"),
    "usual_name": ("index", "id", "number", "number"),
}
KEY_PRODUCERS = {
    "parent_collection": (POOLS | {"PUT /pools/{name}": op(status=201), "GET /pools/{name}/size": op()}, "POST /pools"),
    "created_under_this_key": (
        {"PUT /pools/{name}": op(status=201), "POST /pools": op(obj(), obj(id=TEXT)), "GET /pools/{name}": op()},
        "PUT /pools/{name}",
    ),
    "parent_collection_with_any_key": (
        {"POST /pools": op(obj(), status=201), "POST /hub/pools": op(obj()), "GET /hub/pools/{id}": op()},
        "POST /hub/pools",
    ),
    "same_schema": (
        {"POST /imports": op(NAMED, ref("Site"), 201), "GET /web/{id}": op(returns=ref("Site"))},
        "POST /imports",
    ),
    "noun_of_the_key": (USERS | {"GET /stats/{username}": op()}, "POST /users"),
    "noun_of_the_collection": (POOLS | {"GET /admin/pools/{id}": op()}, "POST /pools"),
    "named_in_an_association": (
        {f"POST {path}": op(NAMED, THING, 201) for path in ("/boards", "/cards", "/boards/{id}/labels")}
        | {f"{method} /cards/{{id}}/labels/{{label_id}}": op() for method in ("DELETE", "PUT")},
        "POST /boards/{id}/labels",
    ),
    "enclosing_collection": (POOLS | {"GET /pools/history/{name}": op()}, "POST /pools"),
}
PATH_GROUPS = {
    "openapi_link": (signup("id") | {"GET /people/{id}": op(operationId="target")}, "/people/${signup.serial}"),
    "producer_of_the_key": (POOLS, "/pools/${pool.id}"),
    "picked_by_the_client": ({"PUT /buckets/{name}": op(status=201)}, "/buckets/test${unique}"),
    "task_of_a_creation": (
        collection("/pools", NAMED, obj(job_id=NUMBER), status=202) | {"GET /jobs/{id}": op()},
        "/jobs/${pool.task}",
    ),
    "listing_of_its_schema": (
        {"GET /popular": op(returns=listing(ref("Site"))), "GET /sites/{id}": op(returns=ref("Site"))},
        "/sites/${any_popular.id}",
    ),
}
PATH_KEYS = {
    "part_of_a_composite_key": (
        USERS | {"GET /packages/{owner}/{name}": op()},
        "/packages/${user.login}/example",
    ),
    "listing_of_its_collection": (
        {"GET /nodes": op(returns=listing(THING)), "GET /nodes/{id}": op()},
        "/nodes/${any_node.id}",
    ),
    "unused_text": ({"POST /translate/{text}": op()}, "/translate/test${unique}"),
}
SLOTS = {
    "openapi_link": (
        signup("who") | {"GET /stats": op(operationId="target", parameters=query("who"))},
        "query",
        {"who": "${signup.serial}"},
    ),
    "kept_by_a_replacement": (
        {"POST /pools": op(NAMED, obj(name=TEXT), 201), "PUT /pools/{pool}": op(NAMED)},
        "body",
        {"name": "${pool.name}"},
    ),
    "same_as_in_the_path": (
        POOLS | {"PUT /pools/{id}": op(obj(data_=obj(id_=NUMBER)))},
        "body",
        {"data": {"id": "${pool.id}"}},
    ),
    "merged_into": (
        POOLS | {"POST /pools/{id}/merge": op(obj(target_id_=NUMBER))},
        "body",
        {"target_id": "${other_pool.id}"},
    ),
    "new_name": (POOLS | {"PUT /pools/{id}": op(NAMED)}, "body", {"name": "test${unique}"}),
}

# For each table: how to look at an example, and by rule the arguments of that, followed by what must be seen.
EXAMPLES = {
    "producer": (collection_added_to, PRODUCERS),
    "effect": (effect, EFFECTS),
    "role": (role, ROLES),
    "field": (best_field, FIELDS),
    "key producer": (producer, KEY_PRODUCERS),
    "path group": (path, PATH_GROUPS),
    "path key": (path, PATH_KEYS),
    "slot": (written, SLOTS),
}


@pytest.mark.parametrize(("table", "name"), [(table, name) for table in TABLES for name in rules_in(table)])
def test_rule(table, name, monkeypatch):
    look, examples = EXAMPLES[table]
    *arguments, expected = examples[name]
    assert look(*arguments) == expected
    switch_off(monkeypatch, table, name)
    assert look(*arguments) != expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"status": 204}, "unknown"),
        ({"status": 204, "body": obj(size=NUMBER)}, "creates"),
        ({"returns": obj(id=NUMBER)}, "creates"),
    ],
)
def test_a_post_that_takes_nothing_and_shows_nothing_is_no_creation(keys, expected):
    assert effect({"POST /pools/defaults": op(summary="Create default pools", **keys)}) == expected


def test_a_new_thing_that_starts_empty_removes_nothing():
    def importing(description):
        return effect(POOLS | {"POST /imports": op(NAMED, status=201, description=description)})

    assert importing("Creates an import with an empty list of pools.") == "creates"
    assert importing("Leaves all pools empty.") == "bulk"
