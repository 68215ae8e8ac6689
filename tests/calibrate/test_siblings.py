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


def test_a_refusal_is_seen_to_be_for_the_state_and_not_for_a_missing_child(project):
    def events(*states_to_publish):
        api = Store()

        def act(seen):
            path, _, action = seen.path.rpartition("/")
            event = api.things[path]
            if action == "publish" and not children(api, f"{path}/rooms"):
                return Reply(409, {"message": "it has no room"})
            if event.get("status", "draft") not in (states_to_publish if action == "publish" else ("draft",)):
                return Reply(409, {"message": "not now"})
            event["status"] = {"publish": "published", "cancel": "cancelled"}[action]
            return event

        api.rules["POST .*/(publish|cancel)"] = act
        return api

    operations = collection("/events", NAMED, THING) | collection("/events/{event_id}/rooms", NAMED, THING)
    operations |= {f"POST /events/{{id}}/{it}": op(operationId=it) for it in ("publish", "cancel")}
    project.generate(operations, "--kind", "happy,lifecycle", numbers=("id", "event_id"))
    project.calibrate(events("draft"))
    assert (red(project, events("draft")), red(project, events("draft", "cancelled"))) == (set(), {"cancel__forbids"})


def test_an_unknown_optional_key_is_still_refused(project):
    def charity(status):
        api = Store()
        api.rules["POST /gifts"] = lambda seen: (
            Reply(status) if "donor_id" in seen.json and f"/donors/{seen.json['donor_id']}" not in api.things else None
        )
        return api

    operations = collection("/donors", NAMED, THING) | collection("/gifts", obj(name_=TEXT, donor_id=NUMBER), THING)
    project.generate(operations, "--kind", "happy,negative")
    project.calibrate(charity(404))
    assert "post_gifts__unstated" in red(project, charity(500)) - red(project, charity(404))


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


def test_a_child_without_text_is_proven_by_the_list_beside_its_deletion(project):
    slot = obj(id=NUMBER, donor_id=NUMBER, price=NUMBER)
    operations = collection("/donors", NAMED, THING) | {
        "POST /donors/{id}/slots": op(obj(price_=NUMBER), slot, 201, operationId="book"),
        "GET /slots": op(returns=listing(slot)),
        "DELETE /slots/{id}": op(status=204),
    }
    project.generate(operations)
    assert ("skip" in project.cases["book"], project.cases["book"]["proof"]["list"]) == (False, "/slots")


def test_a_number_that_may_be_a_key_is_sent_only_outside_its_range(project):
    change = op(obj(shirt_number=NUMBER | {"minimum": 1, "maximum": 99}), THING, operationId="change")
    project.generate(collection("/players", NAMED, THING) | {"PATCH /players/{id}": change}, "--kind", "all")
    sent = {it["set"].get("/body/shirt_number") for it in project.cases["change"]["variants"] if "set" in it}
    assert {it for it in sent if isinstance(it, int)} == {0, 100}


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
