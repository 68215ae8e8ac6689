"""Rules between related things: what a host and a guest may add, what children hold, and what a copy shares."""

from dataclasses import replace

from tests.support.calibrated import red
from tests.support.lending import SETTINGS
from tests.support.rest import NUMBER, TEXT, Store, children, collection, listing, obj, op
from tests.support.server import Reply
from tests.support.small_specs import ref

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
DAY = TEXT | {"format": "date"}


def user(seen):
    return seen.headers["authorization"]


def academy(fault=None):
    """Nobody enrols in their own course, and only those who are enrolled hand in work. Course names are global."""
    api = Store()

    def enrolled(course_id):
        return [it["by"] for it in children(api, "/enrollments") if it["course_id"] == course_id]

    def signed(seen):
        return Reply(201, (made := api.create(seen)).update(by=user(seen)) or made)

    def create(seen):
        rivals = [it for it in children(api, "/courses") if fault != "names_by_user" or it["by"] == user(seen)]
        return Reply(409) if seen.json["name"] in [it["name"] for it in rivals] else signed(seen)

    def enrol(seen):
        if api.things[f"/courses/{seen.json['course_id']}"]["by"] == user(seen):
            return Reply(409, {"message": "You teach this course"})
        is_again = user(seen) in enrolled(seen.json["course_id"]) and fault != "enrols_twice"
        return Reply(409, {"message": "Already there"}) if is_again else signed(seen)

    def hand_in(seen):
        return None if user(seen) in enrolled(int(seen.path.split("/")[2])) else Reply(403, {"message": "Not enrolled"})

    def delete(seen):
        if api.things.get(seen.path, {"by": user(seen)})["by"] != user(seen):
            return Reply(403)
        return Reply(409) if enrolled(int(seen.path.split("/")[2])) and fault != "deletes_in_use" else None

    api.rules = {"POST /courses": create, "POST /enrollments": enrol, "POST .*/essays": hand_in}
    api.rules["DELETE /courses/[^/]*"] = delete
    return api


def test_what_only_a_guest_can_add(project):
    project.file.with_name("lingtest.toml").write_text(SETTINGS)
    operations = collection("/courses", NAMED, THING) | {
        "POST /enrollments": op(obj(course_id_=NUMBER, note=TEXT), obj(id=NUMBER, note=TEXT), 201, operationId="enrol"),
        "POST /courses/{id}/essays": op(NAMED, THING, 201, operationId="hand_in"),
    }
    del operations["PATCH /courses/{id}"]
    project.generate(operations, "--kind", "happy,lifecycle,isolation")
    project.calibrate(academy())
    assert (project.run(academy())["hand_in"], red(project, academy())) == ("passed", set())
    assert "enrol__twice" in red(project, academy("enrols_twice"))
    assert red(project, academy("deletes_in_use")) == {"delete_courses_id__in_use"}
    assert red(project, academy("names_by_user")) == {"post_courses__namesake"}


def inn(fault=None):
    """An inn has as many rooms as its size at most, and a stay holds its room until it is cancelled."""
    api = Store()

    def resize(seen):
        if seen.json.get("size", 99) < len(children(api, f"{seen.path}/rooms")) and fault != "shrinks":
            return Reply(409)
        return api.things[seen.path].update(seen.json)

    def show(seen):
        return (it := api.things.get(seen.path)) and it | {"room_count": len(children(api, f"{seen.path}/rooms"))}

    def book(seen):
        new, holds = seen.json, lambda it: it["status"] == "booked" or fault == "holds_for_ever"
        others = [it for it in children(api, "/stays") if it["room_id"] == new["room_id"] and holds(it)]
        if any(it["start"] < new["end"] and new["start"] < it["end"] for it in others):
            return Reply(409)
        path = next(it for it in api.things if it.endswith(f"/rooms/{new['room_id']}"))
        return Reply(201, (it := api.create(seen)).update(status="booked", inn_id=int(path.split("/")[2])) or it)

    def stays(seen):
        keys = [int(it) + (fault == "next_inn") for it in seen.query.get("inn_id", ())]
        return [it for it in children(api, "/stays") if not keys or it["inn_id"] in keys]

    def rooms(seen):
        offset, limit = (int(seen.query.get(name, [usual])[0]) for name, usual in (("offset", 0), ("limit", 20)))
        offset -= offset % limit * (fault == "whole_pages")
        return children(api, seen.path)[offset:][:limit]

    api.rules = {r"PATCH /inns/\d+": resize, "POST /stays": book, "GET /stays": stays, "GET .*/rooms": rooms}
    api.rules[r"GET /inns/\d+"] = show
    api.rules["POST .*/cancel"] = lambda seen: api.things[seen.path[:-7]].update(status="cancelled") or {}
    return api


def test_what_children_hold_and_a_filter_by_a_grandparent(project):
    def query(*names):
        return [{"name": it, "in": "query", "schema": NUMBER} for it in names]

    size = NUMBER | {"minimum": 1}
    stay = obj(
        room_id_=NUMBER, note_=TEXT, start_=DAY | {"example": "2031-05-01"}, end_=DAY | {"example": "2031-05-05"}
    )
    operations = collection("/inns", obj(name_=TEXT, size_=size | {"example": 9}), THING) | {
        **collection("/inns/{inn_id}/rooms", NAMED, THING),
        **collection("/stays", stay, obj(id=NUMBER, note=TEXT, status=TEXT)),
        "PATCH /inns/{id}": op(obj(size=size), THING, operationId="resize"),
        "GET /inns/{inn_id}/rooms": op(
            returns=listing(THING), parameters=query("offset", "limit"), operationId="rooms"
        ),
        "GET /stays": op(returns=listing(THING), parameters=query("inn_id"), operationId="stays"),
        "POST /stays/{id}/cancel": op(),
    }
    project.generate(operations, "--kind", "happy,lifecycle,query", numbers=("id", "inn_id"))
    project.calibrate(inn())
    assert red(project, inn()) == set()
    assert red(project, inn("shrinks")) == {"resize__threshold_in_use"}
    assert "post_stays__frees" in red(project, inn("holds_for_ever"))
    assert "stays__filters" in red(project, inn("next_inn"))
    assert red(project, inn("whole_pages")) == {"rooms__paging"}


def test_the_other_user_is_named_only_beneath_a_thing_of_ours(project):
    project.file.with_name("lingtest.toml").write_text(SETTINGS)
    api = Store(
        {"GET /me": lambda seen: {"id": "u2" if "bob" in user(seen) else "u1"}, ".* /admins/.*": lambda _: Reply(404)}
    )
    operations = {f"{method} /admins/{{user_id}}": op() for method in ("PUT", "DELETE")}
    project.generate(operations | {"GET /me": op(returns=obj(id=TEXT))} | collection("/teams", NAMED, THING))
    project.calibrate(api)
    assert "GET /me" in project.server.lines
    assert not [line for line in project.server.lines if "u2" in line]


def kitchen(fault=None):
    api = Store()

    def create(seen):
        return Reply(201, (made := api.create(seen)).update(steps=[]) or made)

    def fork(seen):
        original = api.things[seen.path.removesuffix("/fork")]
        copy = api.create(replace(seen, target="/recipes"))
        steps = original["steps"] if fault == "shallow" else [*original["steps"]]
        return Reply(201, copy.update(original, id=copy["id"], steps=steps) or copy)

    def add(seen):
        api.things[seen.path.removesuffix("/steps")]["steps"].append(made := api.create(seen))
        return Reply(201, made)

    def recipes(seen):
        most = [int(it) for it in seen.query.get("max_minutes", ()) if it != "0" or fault != "zero_is_no_bound"]
        return [it for it in children(api, "/recipes") if not most or it["minutes"] <= most[0]]

    api.rules = {"POST /recipes": create, "POST .*/fork": fork, "POST .*/steps": add, "GET /recipes": recipes}
    return api


def test_a_fork_has_its_own_children_and_zero_is_a_bound(project):
    bound = {"name": "max_minutes", "in": "query", "schema": NUMBER}
    operations = collection("/recipes", obj(name_=TEXT, minutes_=NUMBER), ref("Recipe")) | {
        "GET /recipes": op(returns=listing(ref("Recipe")), parameters=[bound], operationId="recipes"),
        "POST /recipes/{id}/fork": op(returns=ref("Recipe"), status=201, operationId="fork"),
        "POST /recipes/{id}/steps": op(NAMED, THING, 201),
    }
    project.generate(operations, "--kind", "happy,lifecycle,query", Recipe=obj(id=NUMBER, name=TEXT, minutes=NUMBER))
    project.calibrate(kitchen())
    assert red(project, kitchen()) == set()
    assert red(project, kitchen("shallow")) == {"fork__apart"}
    assert red(project, kitchen("zero_is_no_bound")) == {"recipes__filters"}
