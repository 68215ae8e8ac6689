"""A parent with only so much room, for children that are made in it or moved into it."""

from tests.support.calibrated import red
from tests.support.rest import NUMBER, TEXT, Store, children, collection, obj, op
from tests.support.server import Reply

KINDS = ("--kind", "happy,lifecycle")
DOG = obj(id=NUMBER, name=TEXT, kennel_id=NUMBER)


def kennels(least):
    capacity = NUMBER | {"minimum": least, "examples": [9]}
    return collection("/kennels", obj(name_=TEXT, capacity_=capacity), obj(id=NUMBER, name=TEXT, capacity=NUMBER))


def shelter(fault=None):
    api = Store()

    def is_full(kennel):
        inside = [it for it in children(api, "/dogs") if it.get("kennel_id") == kennel]
        return kennel and len(inside) >= api.things[f"/kennels/{kennel}"]["capacity"] + (fault == "off_by_one")

    def move(seen):
        dog = api.things[seen.path.removesuffix("/move")]
        if dog.get("kennel_id") != seen.json["kennel_id"] and is_full(seen.json["kennel_id"]):
            dog |= {"kennel_id": None} if fault == "leaves_first" else {}
            return Reply(409)
        return dog.update(seen.json) or dog

    api.rules = {"POST /dogs": lambda seen: Reply(409) if is_full(seen.json.get("kennel_id")) else None}
    api.rules["POST .*/move"] = move
    return api


def test_the_smallest_parent_may_have_several_seats(project):
    project.generate(kennels(least=2) | collection("/dogs", obj(name_=TEXT, kennel_id_=NUMBER), DOG), *KINDS)
    project.calibrate(shelter())
    assert (red(project, shelter()), red(project, shelter("off_by_one"))) == (set(), {"post_dogs__full"})


def test_a_move_into_a_full_parent_is_refused_as_a_whole(project):
    move = {"POST /dogs/{id}/move": op(obj(kennel_id_=NUMBER), DOG, operationId="move")}
    project.generate(kennels(least=1) | collection("/dogs", obj(name_=TEXT, kennel_id=NUMBER), DOG) | move, *KINDS)
    project.calibrate(shelter())
    assert (red(project, shelter()), red(project, shelter("leaves_first"))) == (set(), {"move__full"})
    assert "move__full" in red(project, shelter("off_by_one"))
