"""One learnt case sends many values at their limits, and the cases that it covers are not written."""

import json

import pytest

from tests.support.calibrated import red
from tests.support.cli import lingtest
from tests.support.rest import NUMBER, TEXT, Store, collection, listing, obj, op
from tests.support.server import Reply

LIMITS = {"max_name", "max_size", "max_floor", "min_size", "min_floor"}


def operations(longest=40):
    number = NUMBER | {"minimum": 0, "maximum": 50}
    fields = {"size": number, "floor": number | {"minimum": -2}}
    name = TEXT | {"maxLength": longest}
    room = obj(id=NUMBER, name=TEXT, size=NUMBER, floor=NUMBER)
    return collection("/rooms", obj(name_=name, **fields), room) | {
        "PATCH /rooms/{id}": op(obj(name=name, **fields), room, operationId="change")
    }


def rooms(fault=None):
    api = Store()

    def write(seen):
        if (fault, seen.json.get("size")) == ("off_by_one", 50) or (fault, seen.json.get("floor")) == ("no_cellar", -2):
            return Reply(422)
        if seen.method == "POST" or seen.path not in api.things:
            return None
        cut = {"name": seen.json["name"][:30]} if fault == "update_cuts_name" and "name" in seen.json else {}
        api.things[seen.path] |= seen.json | cut
        return api.things[seen.path]

    api.rules["(POST|PATCH) /rooms.*"] = write
    return api


def variants(project, case="post_rooms"):
    return {it["id"] for it in project.cases[case].get("variants", ())}


def edit(project, change):
    content = project.content
    change(content["cases"])
    project.file.write_text(json.dumps(content))


@pytest.fixture
def generated(project):
    project.generate(operations(), "--kind", "happy,boundary")
    assert variants(project) == LIMITS
    return project


def test_the_limits_that_are_taken_become_one_case(generated):
    generated.calibrate(rooms())
    assert variants(generated) == variants(generated, "change") == set()
    assert red(generated, rooms()) == set()
    assert red(generated, rooms("off_by_one")) == {"post_rooms__limits", "change__limits"}
    assert red(generated, rooms("no_cellar")) == {"post_rooms__limits", "change__limits"}
    assert red(generated, rooms("update_cuts_name")) == {"change__limits"}
    assert lingtest("generate", generated.spec, "-o", generated.file, "--check").code == 0


def test_a_limit_that_is_refused_keeps_its_own_red_case(generated):
    generated.calibrate(rooms("off_by_one"))
    assert red(generated, rooms("off_by_one")) == {"post_rooms__max_size", "change__max_size"}
    assert variants(generated) == {"max_size"}


def test_a_limit_that_the_spec_raises_gets_a_case_again(generated):
    generated.calibrate(rooms())
    generated.generate(operations(longest=60))
    assert variants(generated) == {"max_name"}


def test_the_cases_come_back_when_the_learnt_one_is_deleted(generated):
    generated.calibrate(rooms())
    edit(generated, lambda cases: cases.remove(generated.cases["post_rooms__limits"]))
    generated.generate(operations())
    assert variants(generated) == LIMITS


@pytest.mark.parametrize(("is_freed", "name"), [(True, "limits"), (False, "lower_limits")])
def test_where_only_one_can_be_made_the_lower_limits_follow_its_deletion_or_get_a_case(project, is_freed, name):
    def one_room(fault=None):
        api, used = rooms(fault), set()

        def has_one(seen):
            used.update(it["code"] for it in api.things.values())
            taken = {it["code"] for it in api.things.values()} if is_freed else used
            return Reply(409) if seen.method == "POST" and seen.json["code"] in taken else None

        api.rules = {"(POST|DELETE) /rooms.*": has_one} | api.rules
        return api

    spec = operations()
    body = spec["POST /rooms"]["requestBody"]["content"]["application/json"]["schema"]
    body["properties"]["code"], body["required"] = TEXT, ["name", "code"]
    project.generate(spec, "--kind", "happy,boundary")
    project.calibrate(one_room())
    assert red(project, one_room()) == set()
    assert red(project, one_room("no_cellar")) == {f"post_rooms__{name}", "change__limits"}


@pytest.mark.parametrize("decide", [list.remove, lambda _, variant: variant.update(skip="it sends a letter")])
def test_a_limit_whose_case_a_person_ruled_out_is_not_sent(generated, decide):
    def rule_out(cases):
        some = next(it for it in cases if it["id"] == "post_rooms")["variants"]
        decide(some, next(it for it in some if it["id"] == "max_size"))

    edit(generated, rule_out)
    generated.calibrate(rooms())
    assert "post_rooms__limits" in generated.cases
    assert not [it for it in generated.server.seen if it.method == "POST" and it.json.get("size") == 50]


def pages(largest=50):
    def answer(seen):
        asked = {name: int(values[0]) for name, values in seen.query.items()}
        if asked.get("limit", 1) > largest:
            return Reply(422)
        return list(api.things.values())[asked.get("offset", 0) :][: asked.get("limit")]

    api = Store({"GET /rooms": answer})
    return api


def with_a_list(project, kinds, **limits):
    query = [{"name": name, "in": "query", "schema": NUMBER | it} for name, it in limits.items()]
    rooms = op(returns=listing(obj(id=NUMBER, name=TEXT)), parameters=query, operationId="rooms")
    project.generate(operations() | {"GET /rooms": rooms}, "--kind", kinds)


def test_the_limits_of_a_read_become_one_case(project):
    with_a_list(project, "happy,boundary", limit={"minimum": 1, "maximum": 50}, offset={"minimum": 0})
    assert variants(project, "rooms") == {"min_limit", "max_limit", "min_offset"}
    project.calibrate(pages())
    assert (variants(project, "rooms"), red(project, pages())) == (set(), set())
    assert red(project, pages(largest=49)) == {"rooms__limits"}
