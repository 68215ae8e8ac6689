"""APIs that name things in other ways, or whose parents cannot be made."""

import json
import tomllib

import pytest

from tests.support.calibrated import red
from tests.support.cli import lingtest
from tests.support.rest import NUMBER, TEXT, Store, children, collection, listing, obj, op
from tests.support.server import Reply

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)


def skipped(project):
    return {case["operation"] for case in project.cases.values() if case.get("skip")}


class Procedures:
    """Keeps things by name, and removes every name from one up to `range_end`."""

    def __init__(self):
        self.names = {"old"}

    def __call__(self, seen):
        body, verb = seen.json if seen.body else {}, seen.path.lower()
        name = body.get("name") or body.get("role") or next(iter(seen.query.get("name", ())), None)
        if "list" in verb:
            return {"roles": sorted(self.names)}
        if "add" in verb or "create" in verb:
            self.names.add(name)
            return {}
        if name not in self.names or ("lock" in verb and "range_end" not in body):
            return Reply(400, {"message": "range_end is required" if name in self.names else "role not found"})
        if "delete" in verb or "lock" in verb:
            self.names -= set(self.names) if "range_end" in body else {name}
        return {}


BY_NAME = op(obj(name=TEXT))
FAMILIES = {
    "segments": {"POST /role/add": BY_NAME, "POST /role/get": op(obj(role=TEXT)), "POST /role/delete": BY_NAME},
    "methods": {f"POST /api/{name}": BY_NAME for name in ("CreateRole", "GetRole", "DeleteRole", "ListRoles")},
    "dots": {
        "POST /roles.create": BY_NAME,
        "GET /roles.info": op(parameters=[{"name": "name", "in": "query", "schema": TEXT}]),
        "POST /roles.delete": BY_NAME,
    },
}


@pytest.mark.parametrize("family", FAMILIES)
def test_an_rpc_family_is_reached_and_cleaned_up(project, family):
    project.generate(FAMILIES[family])
    assert set(project.run(api := Procedures()).values()) == {"passed"}
    assert api.names == {"old"}
    assert json.loads(project.file.with_name("report.json").read_text())["leftovers"] == []


def test_a_family_may_call_its_key_by_another_word(project):
    by_channel, made = op(obj(channel_=TEXT)), obj(channel=obj(id=TEXT, name=TEXT))
    calls = {f"POST /conversations.{verb}": by_channel for verb in ("info", "rename", "delete")}
    project.generate(calls | {"POST /conversations.create": op(NAMED, made)})
    assert project.cases["post_conversations_rename"]["body"] == {"channel": "${conversation.channel_id}"}
    assert (skipped(project), "cleanup" in project.cases["post_conversations_create"]) == (set(), True)


def test_the_cleanup_of_an_rpc_names_the_owner_that_its_creation_did(project):
    owner = TEXT | {"example": "alice"}
    users = {f"POST /{verb}User": op(obj(UserName_=owner)) for verb in ("Create", "Get", "Delete", "List")}
    keys = {"POST /CreateKey": op(obj(UserName_=owner), obj(KeyId=TEXT)), "POST /ListKeys": op(obj())}
    project.generate(users | keys | {"POST /DeleteKey": op(obj(UserName_=owner, KeyId_=TEXT))})
    assert project.cases["post_create_key"]["cleanup"]["body"] == {
        "UserName": "${user.UserName}",
        "KeyId": "${this.KeyId}",
    }


def test_a_200_that_says_it_failed_is_not_confirmed(project):
    project.generate({"GET /users.info": op()})
    project.calibrate(lambda _: {"ok": False, "error": "user_not_found"})
    assert project.cases["get_users_info"]["skip"] == 'calibrate: the server answered 200 "user_not_found"'


def test_a_listed_key_that_is_named_after_its_entity_may_be_its_name(project):
    items = listing(obj(namespace=TEXT, name=TEXT))
    project.generate({"GET /namespaces": op(returns=items), "GET /namespaces/{namespace}/pods": op()})
    api = Store()
    api.things["/namespaces/default"] = {"name": "default"}
    project.calibrate(api)
    assert set(project.run(api).values()) == {"passed"}


def test_a_put_that_says_it_creates_makes_its_thing(project):
    put = op(obj(size=NUMBER), status=202, summary="Create or update a disk")
    project.generate({"PUT /disks/{name}": put, "DELETE /disks/{name}": op()})
    assert (skipped(project), project.cases["put_disks_name"]["path"]) == (set(), "/disks/test${unique}")


def test_no_pin_offers_a_write_as_a_read(project):
    project.generate({"POST /conversations.rename": op(obj(channel=TEXT))})
    assert '"POST /conversations.rename" = "acts"' in lingtest("generate", project.spec, "-o", "again.json").text


def test_what_a_pinned_creation_leaves_is_listed(project):
    project.file.with_name("lingtest.toml").write_text('[effects]\n"POST /enqueue" = "creates"')
    project.generate({"POST /enqueue": op(obj(size_=NUMBER), status=202)})
    project.run(lambda _: Reply(202))
    assert len(json.loads(project.file.with_name("report.json").read_text())["leftovers"]) == 1


def test_no_repair_widens_the_key_of_an_rpc_to_a_range(project):
    project.generate(FAMILIES["segments"] | {"POST /role/lock": op(obj(name=TEXT, range_end=TEXT))})
    project.calibrate(api := Procedures())
    assert (api.names, skipped(project)) == ({"old"}, {"POST /role/lock"})


def test_procedures_on_the_callers_own_account_are_no_family(project):
    project.generate({f"POST /account/{verb}": BY_NAME for verb in ("create", "update", "delete")})
    assert skipped(project) >= {"POST /account/update", "POST /account/delete"}


class Shelves(Store):
    def create(self, seen):
        thing = super().create(seen)
        thing["name"] = f"{seen.path[1:]}/{thing.pop('id')}"
        return thing


@pytest.mark.parametrize(
    "paths",
    [
        ("/{name=shelves/*}", "/{parent=shelves/*}/books", "/{name=shelves/*/books/*}"),
        ("/shelves/{shelf}", "/shelves/{shelf}/books", "/shelves/{shelf}/books/{book}"),
    ],
)
def test_a_key_is_the_end_of_a_resource_name(project, paths):
    shelf, books, book = paths
    thing = obj(name=TEXT | {"description": "The resource name.", "readOnly": True}, title=TEXT)
    operations = {f"POST {path}": op(thing, thing, 201) for path in ("/shelves", books)}
    operations |= {f"GET {path}": op(returns=thing) for path in (shelf, book)}
    project.generate(operations | {f"DELETE {path}": op(status=204) for path in (shelf, book)})
    assert set(project.run(api := Shelves()).values()) == {"passed"}
    assert api.things == {}


def test_a_key_may_name_its_entity_by_the_last_word(project):
    project.generate(collection("/alert-rules", NAMED, THING) | {"POST /alerts": op(obj(rule_id_=NUMBER), status=201)})
    assert project.cases["post_alerts"]["body"] == {"rule_id": "${alert_rule.id}"}


def beneath(parent, child):
    """The parent cannot be made here, and one is listed."""
    api = Store({f"POST /{parent}": lambda _: Reply(400, {"message": "the quota is used up"})})
    api.things[f"/{parent}/1"] = {"id": 1, "name": "old"}
    parents = collection(f"/{parent}", NAMED, THING) | {f"GET /{parent}": op(returns=listing(THING))}
    return parents | collection(f"/{parent}/{{parent_id}}/{child}", NAMED, THING), api


def test_children_are_made_under_a_listed_container(project):
    operations, api = beneath("namespaces", "queues")
    project.generate(operations)
    project.calibrate(api)
    assert skipped(project) == {"POST /namespaces", "PATCH /namespaces/{id}", "DELETE /namespaces/{id}"}
    assert not red(project, fresh := beneath("namespaces", "queues")[1])
    assert api.things.keys() == fresh.things.keys() == {"/namespaces/1"}


def test_a_creation_under_a_listed_container_is_checked_like_any_other(project):
    operations, api = beneath("namespaces", "queues")
    creation = "POST /namespaces/{parent_id}/queues"
    operations[creation] = op(obj(name_=TEXT, note=TEXT), obj(id=NUMBER, name=TEXT, note=TEXT), 201, operationId="add")
    project.generate(operations, "--kind", "happy,lifecycle")
    project.calibrate(api)
    assert api.things.keys() == {"/namespaces/1"}
    assert not red(project, beneath("namespaces", "queues")[1])

    def drop_the_note(seen):
        thing = broken.create(seen)
        thing["note"] = ""
        return Reply(201, thing)

    broken = beneath("namespaces", "queues")[1]
    broken.rules["POST /namespaces/1/queues"] = drop_the_note
    assert "add__read_back" in red(project, broken)


@pytest.mark.parametrize(
    ("parent", "child"),
    [("orders", "lines"), ("products", "variants"), ("sites", "members"), ("sites", "rolebindings")],
)
def test_nothing_is_made_under_a_listed_thing_that_it_would_change(project, parent, child):
    operations, api = beneath(parent, child)
    project.generate(operations)
    project.calibrate(api)
    assert [line for line in project.server.lines if f"/{parent}/1" in line and not line.startswith("GET")] == []
    assert f"GET /{parent}/{{id}}" not in skipped(project)


def test_the_root_cause_comes_first_with_a_pin_that_works(project):
    operations, api = beneath("orders", "lines")
    project.generate(operations | {"GET /health": op()}, numbers=("id", "parent_id"))
    api.rules["GET /health"] = lambda _: Reply(400)
    lines = project.calibrate(api).out.splitlines()
    assert lines[1:3] == [
        "  No order could be made or found: 7 operations wait for one.",
        '    POST /orders: the server answered 400 "the quota is used up"',
    ]
    pin = "\n".join(line.strip() for line in lines[4:6])
    assert tomllib.loads(pin) == {"values": {"orders.parent_id": 1}}
    project.file.with_name("lingtest.toml").write_text(pin)
    project.calibrate(api)
    assert not any("/lines" in operation for operation in skipped(project))


def test_a_made_up_id_that_happens_to_exist_is_not_confirmed(project):
    project.generate(collection("/orders", obj(name_=TEXT, product_id_=NUMBER), THING))
    done = project.calibrate(Store({"POST /orders": lambda seen: None if seen.json["product_id"] == 1 else Reply(422)}))
    assert "it works only since this server has the made-up product_id 1" in done.out
    assert "confirmed" not in project.cases["post_orders"]["origin"]


def test_an_id_that_the_server_does_not_look_up_is_confirmed(project):
    project.generate(collection("/orders", obj(name_=TEXT, product_id_=NUMBER), THING))
    project.calibrate(Store())
    assert project.cases["post_orders"]["origin"]["confirmed"]


@pytest.mark.parametrize("status", [405, 501])
def test_what_is_not_implemented_is_asked_and_reported_once(project, status):
    project.generate(collection("/teams", NAMED, THING), "--kind", "all")
    done = project.calibrate(api := Store({"PATCH .*": lambda _: Reply(status)}))
    assert (done.code, "1 skipped: not implemented" in done.out) == (0, True)
    assert sum(line.startswith("PATCH") for line in project.server.lines) == 1
    assert [name for name in project.run(api) if name.startswith("patch")] == ["patch_teams_id"]


def test_a_cleanup_says_which_version_it_deletes(project):
    delete = op(status=204, parameters=[{"name": "version", "in": "query", "schema": NUMBER}])
    api = Store({"DELETE .*": lambda seen: None if seen.query.get("version") == ["3"] else Reply(400)})
    api.rules["POST /teams"] = lambda seen: Reply(201, api.create(seen) | {"version": 3})
    project.generate(
        collection("/teams", NAMED, obj(id=NUMBER, name=TEXT, version=NUMBER)) | {"DELETE /teams/{id}": delete}
    )
    project.calibrate(api)
    assert (red(project, api), api.things) == (set(), {})


@pytest.mark.parametrize(
    ("field", "error", "is_valid"),
    [
        (TEXT | {"description": "It must have a trailing dot."}, "", lambda it: it.endswith(".example.com.")),
        (TEXT, "zone is not canonical", lambda it: it.endswith(".")),
        (TEXT | {"pattern": "^[0-9]+s$"}, "zone must be a period of a day", lambda it: it == "86400s"),
        (TEXT, "zone is not a duration", lambda it: it == "PT1H"),
        (TEXT, "zone is not base64", lambda it: it.endswith("=")),
    ],
)
def test_a_value_follows_a_form_that_is_stated_in_words(project, field, error, is_valid):
    project.generate(collection("/teams", obj(name_=TEXT, zone_=field), THING))
    project.calibrate(Store({"POST /teams": lambda it: None if is_valid(it.json["zone"]) else Reply(422, error)}))
    assert not skipped(project)


def test_a_broken_reference_costs_only_what_depends_on_it(project):
    broken = {"$ref": "#/components/nothing"}
    operations = {
        "GET /teams": op(returns=broken, parameters=[broken | {"name": "total"}]),
        "POST /teams": op(obj(name_=TEXT, logo=broken), THING, 201),
        "POST /logos": op(obj(logo_=broken), status=201),
    }
    project.generate(operations)
    assert skipped(project) == {"POST /logos"}
    assert not red(project, Store())


def test_an_example_that_shuts_the_children_out_is_left_out_for_an_action(project):
    api = Store()

    def send(seen):
        appeal = api.things[seen.path.removesuffix("/send")]
        reaches = children(api, seen.path.replace("send", "readers")) and "segment" not in appeal
        return {} if reaches else Reply(409, {"message": "nobody would get it"})

    api.rules["POST .*/send"] = send
    operations = collection("/appeals", obj(name_=TEXT, segment=TEXT | {"examples": ["vip"]}), THING)
    operations |= collection("/appeals/{appeal_id}/readers", NAMED, THING)
    project.generate(operations | {"POST /appeals/{id}/send": op(operationId="send")}, numbers=("id", "appeal_id"))
    assert project.content["resources"]["appeal"]["body"]["segment"] == "vip"
    project.calibrate(api)
    assert project.run(api)["send"] == "passed"


def test_an_action_that_locks_its_thing_keeps_only_the_preparations_that_it_needs(project):
    """It takes two teams, which the cancellation of a match between them is the first to bring."""
    api = Store()

    def start(seen):
        league = seen.path.removesuffix("/start")
        if len([it for it in children(api, "/teams") if f"/leagues/{it['league_id']}" == league]) < 2:
            return Reply(409, {"message": "it is too small"})
        return api.things[league].update(on=True) or {}

    api.rules = {
        "POST .*/start": start,
        "DELETE /leagues/.*": lambda seen: Reply(409) if api.things.get(seen.path, {}).get("on") else None,
        "POST /matches": lambda seen: Reply(422) if seen.json["home_team_id"] == seen.json["away_team_id"] else None,
        "POST .*/cancel": lambda _: {},
    }
    operations = collection("/leagues", NAMED, THING) | collection("/teams", obj(name_=TEXT, league_id_=NUMBER), THING)
    operations |= collection("/matches", obj(name_=TEXT, home_team_id_=NUMBER, away_team_id_=NUMBER), THING)
    operations |= {"POST /matches/{id}/cancel": op(), "POST /leagues/{id}/start": op(operationId="start")}
    project.generate(operations)
    project.calibrate(api)
    assert sorted(project.cases["start"]["needs"]) == ["other_team", "team"]


def test_a_child_without_text_is_proven_by_the_list_beside_its_deletion(project):
    slot = obj(id=NUMBER, donor_id=NUMBER, price=NUMBER)
    operations = collection("/donors", NAMED, THING) | {
        "POST /donors/{id}/slots": op(obj(price_=NUMBER), slot, 201, operationId="book"),
        "GET /slots": op(returns=listing(slot)),
        "DELETE /slots/{id}": op(status=204),
    }
    project.generate(operations)
    assert ("skip" in project.cases["book"], project.cases["book"]["proof"]["list"]) == (False, "/slots")
