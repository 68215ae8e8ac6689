"""Faults that show only with a second child, or with a second kind of child."""

from tests.support.calibrated import red
from tests.support.rest import NUMBER, TEXT, Store, children, collection, listing, obj, op
from tests.support.server import Reply

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)


def of_a_donor(path):
    return collection(path, obj(name_=TEXT, donor_id_=NUMBER), obj(id=NUMBER, name=TEXT, donor_id=NUMBER))


def given_by(api, path, donor):
    return [it for it in children(api, path) if f"/donors/{it['donor_id']}" == donor]


def test_a_deletion_and_an_action_reach_every_child(project):
    def charity(reach=None):
        api = Store()

        def leave(seen):
            for gift in given_by(api, "/gifts", seen.path.removesuffix("/leave"))[:reach]:
                gift["status"] = "cancelled"
            return {}

        def delete(seen):
            for gift in given_by(api, "/gifts", seen.path)[:reach]:
                del api.things[f"/gifts/{gift['id']}"]

        api.rules = {"POST .*/leave": leave, "DELETE /donors/.*": delete}
        return api

    operations = collection("/donors", NAMED, THING) | of_a_donor("/gifts")
    project.generate(operations | {"POST /donors/{id}/leave": op(operationId="leave")}, "--kind", "happy,lifecycle")
    project.calibrate(charity())
    assert red(project, charity()) == set()
    assert red(project, charity(reach=1)) == {"leave__dependents", "delete_donors_id__dependents"}


def test_each_of_two_kinds_of_child_keeps_its_parent(project):
    def charity(*kinds):
        api = Store()
        api.rules["DELETE /donors/.*"] = lambda seen: (
            Reply(409) if any(given_by(api, it, seen.path) for it in kinds) else None
        )
        return api

    operations = collection("/donors", NAMED, THING) | of_a_donor("/gifts") | of_a_donor("/pledges")
    project.generate(operations, "--kind", "happy,lifecycle")
    project.calibrate(charity("/gifts", "/pledges"))
    assert red(project, charity("/gifts", "/pledges")) == set()
    assert red(project, charity("/pledges")) == {"delete_donors_id__in_use"}
    assert red(project, charity("/gifts")) == {"delete_donors_id__also_in_use"}


def test_removing_a_tag_leaves_the_later_ones(project):
    def tagged(count=1):
        api = Store()

        def tag(seen):
            path, _, name = seen.path.partition("/tags/")
            tags = api.things[path].setdefault("tags", [])
            if seen.method == "PUT":
                tags += [name] * (name not in tags)
            elif name in tags:
                del tags[tags.index(name) : tags.index(name) + count]
            return Reply(204)

        api.rules["(PUT|DELETE) .*/tags/.*"] = tag
        return api

    operations = collection("/donors", NAMED, obj(id=NUMBER, name=TEXT, tags=listing(TEXT))) | {
        "PUT /donors/{id}/tags/{tag}": op(status=204),
        "DELETE /donors/{id}/tags/{tag}": op(status=204, operationId="untag"),
    }
    project.generate(operations, "--kind", "happy,lifecycle")
    project.calibrate(tagged())
    assert (red(project, tagged()), red(project, tagged(count=9))) == (set(), {"untag__gone"})


def test_a_sort_meets_a_missing_value_where_each_parent_takes_one_child(project):
    def charity(crashes=False):
        api = Store()

        def give(seen):
            is_second = given_by(api, "/gifts", f"/donors/{seen.json['donor_id']}")
            return Reply(409) if is_second else Reply(201, {"amount": None} | api.create(seen))

        def ranked(seen):
            gifts = [{"amount": None} | it for it in children(api, "/gifts")]
            if "sort" in seen.query and crashes and len({type(it["amount"]) for it in gifts}) > 1:
                return Reply(500)
            return sorted(gifts, key=lambda it: it["amount"] or 0) if "sort" in seen.query else gifts

        api.rules = {"POST /gifts": give, "GET /gifts": ranked}
        return api

    amount = {"type": ["integer", "null"]}
    gift = obj(id=NUMBER, name=TEXT, donor_id=NUMBER, amount=amount)
    sort = [{"name": "sort", "in": "query", "schema": TEXT | {"enum": ["amount"]}}]
    operations = collection("/donors", NAMED, THING) | {"GET /gifts": op(returns=listing(gift), parameters=sort)}
    operations |= collection("/gifts", obj(name_=TEXT, donor_id_=NUMBER, amount=amount), gift)
    project.generate(operations, "--kind", "happy,query")
    project.calibrate(charity())
    assert red(project, charity()) == set()
    assert "get_gifts__nulls" in red(project, charity(crashes=True))


def test_what_an_action_has_put_into_a_thing_keeps_it(project):
    def shelter(is_guarded=True):
        api = Store()

        def remove(seen):
            is_used = any(f"/kennels/{it.get('kennel_id')}" == seen.path for it in children(api, "/dogs"))
            return Reply(409) if is_used and is_guarded else None

        def move(seen):
            return api.things[seen.path.removesuffix("/move")].update(seen.json) or {}

        api.rules = {"POST .*/move": move, "DELETE /kennels/.*": remove}
        return api

    operations = collection("/kennels", NAMED, THING) | collection("/dogs", NAMED, THING)
    project.generate(operations | {"POST /dogs/{id}/move": op(obj(kennel_id_=NUMBER))}, "--kind", "happy,lifecycle")
    project.calibrate(shelter())
    assert (red(project, shelter()), red(project, shelter(is_guarded=False))) == (set(), {"delete_kennels_id__in_use"})


def test_a_new_order_is_kept(project):
    def surveys(saves=True):
        def reorder(seen):
            for key in seen.json["question_ids"] * saves:
                path = seen.path.replace("question-order", f"questions/{key}")
                api.things[path] = api.things.pop(path)
            return {}

        api = Store({"PUT .*/question-order": reorder})
        return api

    questions, keys = "/surveys/{survey_id}/questions", listing(NUMBER) | {"minItems": 1}
    operations = collection("/surveys", NAMED, THING) | collection(questions, NAMED, THING)
    operations[f"GET {questions}"] = op(returns=listing(THING))
    operations["PUT /surveys/{survey_id}/question-order"] = op(obj(question_ids_=keys), operationId="reorder")
    project.generate(operations, "--kind", "happy,lifecycle", numbers=("id", "survey_id"))
    project.calibrate(surveys())
    assert (red(project, surveys()), red(project, surveys(saves=False))) == (set(), {"reorder__reordered"})
