"""An example for each rule of calibration: a server that refuses the generated request until that rule mends it."""

import re
from datetime import date

import pytest

from pytest_lingtest.calibrate import key_repairs, references, repairs, slot_values
from tests.support.lending import SETTINGS
from tests.support.rest import FLAG, NUMBER, TEXT, Store, collection, listing, obj, op
from tests.support.server import Reply

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
TEAMS = collection("/teams", NAMED, THING)


def users(is_valid, error, **fields):
    """POST /users has these fields, and is refused unless `is_valid(body, things)`."""
    api = Store()
    api.rules["POST /users"] = lambda seen: None if is_valid(seen.json or {}, api.things) else Reply(422, error)
    return TEAMS | collection("/users", obj(**fields), THING) | {"GET /users": op()}, api


def team_route(route, answer, operation=None, teams=TEAMS, key="id"):
    """One more route beside the teams, which works if `answer(segments, body, things)`."""
    api, pattern = Store(key=key), re.sub(r"\{\w+\}", "[^/]+", route)
    works = lambda seen: answer(seen.path.split("/")[1:], seen.json if seen.body else {}, api.things)  # noqa: E731
    api.rules[pattern] = lambda seen: Reply(200, {}) if works(seen) else Reply(404, {"message": "no"})
    return teams | {route: operation or op()}, api


def seeded_team(error):
    api = Store()
    is_seeded = lambda seen: api.things[seen.path.removesuffix("/pages")].get("seeded")  # noqa: E731
    api.rules["GET .*/pages"] = lambda seen: {} if is_seeded(seen) else Reply(409, error)
    return collection("/teams", obj(name_=TEXT, seeded=FLAG), THING) | {"GET /teams/{id}/pages": op()}, api


def shop(error, is_ready):
    """An order is refused unless `is_ready(its product)`. A product can be published."""
    api = Store()
    product = lambda seen: api.things.get(f"/products/{seen.json['product']}", {})  # noqa: E731
    publish = lambda seen: api.things[seen.path.removesuffix("/publish")].update(public=True) or Reply(200)  # noqa: E731
    api.rules["POST /orders"] = lambda seen: None if is_ready(product(seen)) else Reply(422, error)
    api.rules["POST .*/publish"] = publish
    products = collection("/products", obj(name_=TEXT, stock=NUMBER), THING) | {"POST /products/{id}/publish": op()}
    return products | collection("/orders", obj(name_=TEXT, product_=NUMBER), THING), api


def timer():
    started = set()
    start = lambda seen: started.add(seen.path.split("/")[2]) or Reply(200)  # noqa: E731
    finish = lambda seen: Reply(200 if seen.path.split("/")[2] in started else 409)  # noqa: E731
    operations = {"POST /teams/{id}/timer/finish": op(), "POST /teams/{id}/timer/start": op()}
    return TEAMS | operations, Store({"POST .*/start": start, "POST .*/finish": finish})


def workers():
    alive = set()
    beat = lambda seen: alive.add(seen.json["name"]) or Reply(204)  # noqa: E731
    read = lambda seen: Reply(200 if seen.path.split("/")[2] in alive else 404)  # noqa: E731
    operations = {"POST /workers/heartbeat": op(NAMED, status=201), "GET /workers/{name}/load": op()}
    return operations, Store({"POST /workers/heartbeat": beat, "GET .*/load": read})


def zones():
    rules = {
        "GET /zones": lambda _: [{"code": "eu"}],
        "GET /zones/.*": lambda it: Reply(200 if "eu" in it.path else 404),
    }
    return {"GET /zones": op(), "GET /zones/{code}": op()}, Store(rules)


def players(**operations):
    return TEAMS | collection("/players", obj(name_=TEXT, team_id_=NUMBER), THING) | operations


def move():
    api = Store()
    is_there = lambda seen: api.things[seen.path.removesuffix("/move")]["team_id"] == seen.json["team_id"]  # noqa: E731
    api.rules["POST .*/move"] = lambda seen: Reply(409 if is_there(seen) else 200)
    return players(**{"POST /players/{id}/move": op(obj(team_id_=NUMBER))}), api


def membership():
    """Adding a member answers with the team, whose `user_id` is its owner's."""
    api, members = Store(), set()

    def add(seen):
        members.add(f"{seen.path}/{seen.json['user_id']}")
        return Reply(200, api.things[seen.path.removesuffix("/users")] | {"user_id": 1})

    api.rules["POST /teams/.*/users"] = add
    api.rules["DELETE /teams/.*/users/.*"] = lambda seen: Reply(204 if seen.path in members else 404)
    links = {
        "POST /teams/{id}/users": op(obj(user_id_=NUMBER), THING),
        "DELETE /teams/{id}/users/{user_id}": op(status=204),
    }
    return TEAMS | collection("/users", NAMED, THING) | links, api


def crews():
    """A team is closed once a player of it has retired."""
    api, retired = Store(), set()
    retire = lambda seen: retired.add(api.things[seen.path.removesuffix("/retire")]["team_id"]) or Reply(200)  # noqa: E731
    close = lambda seen: Reply(200 if int(seen.path.split("/")[2]) in retired else 409)  # noqa: E731
    api.rules |= {"POST .*/retire": retire, "POST .*/close": close}
    return players(**{"POST /teams/{id}/close": op(), "POST /players/{id}/retire": op()}), api


def meters():
    api = Store()
    is_read = lambda seen: any(it.startswith(f"/meters/{seen.json['meter_id']}/") for it in api.things)  # noqa: E731
    api.rules["POST /bills"] = lambda seen: None if is_read(seen) else Reply(409)
    spec = collection("/meters", NAMED, THING) | collection("/meters/{meter_id}/readings", NAMED, THING)
    return spec | collection("/bills", obj(name_=TEXT, meter_id_=NUMBER), THING), api


def wallets():
    api, currency = Store(), TEXT | {"enum": ["EUR", "USD"]}
    pays_in = lambda seen: api.things[f"/wallets/{seen.json['wallet_id']}"]["currency"]  # noqa: E731
    api.rules["POST /bills"] = lambda seen: None if pays_in(seen) == seen.json["bill_currency"] else Reply(422)
    bill = obj(name_=TEXT, wallet_id_=NUMBER, bill_currency_=TEXT | {"enum": ["USD"]})
    return collection("/wallets", obj(name_=TEXT, currency_=currency), THING) | collection("/bills", bill, THING), api


def stages():
    """A team is hired once it has been advanced twice."""
    advanced = []
    advance = lambda seen: advanced.append(seen.path.split("/")[2]) or Reply(200)  # noqa: E731
    hire = lambda seen: Reply(200 if advanced.count(seen.path.split("/")[2]) == 2 else 409)  # noqa: E731
    operations = {"POST /teams/{id}/advance": op(), "POST /teams/{id}/hire": op()}
    return TEAMS | operations, Store({"POST .*/advance": advance, "POST .*/hire": hire})


def rows():
    put = op(listing({}) | {"example": [{"size": 1}]})
    takes_objects = lambda seen: Reply(200 if all(isinstance(it, dict) for it in seen.json) else 400)  # noqa: E731
    operations = {"PUT /teams/{id}/rows": put, "POST /teams/{id}/rows": op(listing({}))}
    return TEAMS | operations, Store({"(PUT|POST) .*/rows": takes_objects})


def period():
    ends = [{"name": it, "in": "query", "schema": TEXT | {"format": "date"}} for it in ("start", "end")]
    return {"GET /sales": op(parameters=ends)}, Store(
        {"GET /sales": lambda it: Reply(200 if len(it.query) == 2 else 400)}
    )


def stay():
    def is_short(body, _):
        return 1 <= (date.fromisoformat(body["check_out"]) - date.fromisoformat(body["check_in"])).days <= 30

    day = TEXT | {"format": "date"}
    return users(is_short, {"message": "A stay lasts 1 to 30 nights."}, name_=TEXT, check_in_=day, check_out_=day)


def ciphers():
    operations, api = users(lambda it, _: it.get("engine") == "argon", {}, name_=TEXT, engine=TEXT)
    api.things["/users/1"] = {"id": 1, "name": "old", "engine": "argon"}
    return operations, api


def catalogue(product_id):
    """Products are only listed, and the spec does not say how."""
    api = Store({"POST /orders": lambda seen: None if seen.json["product_id"] == product_id else Reply(422)})
    api.things[f"/products/{product_id}"] = {"id": product_id}
    return {"GET /products": op()} | collection("/orders", obj(name_=TEXT, product_id_=NUMBER), THING), api


def claims():
    """Nobody approves their own claim."""
    api = Store()
    api.rules["POST /claims"] = lambda seen: Reply(201, (it := api.create(seen)).update(by=user(seen)) or it)
    user = lambda seen: seen.headers["authorization"]  # noqa: E731
    is_own = lambda seen: api.things[seen.path.removesuffix("/approve")]["by"] == user(seen)  # noqa: E731
    api.rules["POST .*/approve"] = lambda seen: Reply(403) if is_own(seen) else {}
    return collection("/claims", NAMED, THING) | {"POST /claims/{id}/approve": op()}, api


def offers():
    """An applicant applies to another's job, and accepts the offer that its owner makes."""
    api = Store()
    user = lambda seen: seen.headers["authorization"]  # noqa: E731

    def create(seen):
        if seen.path != "/jobs" and api.things[f"/jobs/{seen.json['job_id']}"]["by"] == user(seen):
            return Reply(403, {"message": "it is your own job"})
        return Reply(201, (it := api.create(seen)).update(by=user(seen)) or it)

    def act(seen):
        path, _, verb = seen.path.rpartition("/")
        if (api.things[path]["by"] == user(seen)) != (verb == "accept"):
            return Reply(403)
        api.things[path]["has_offer"] = api.things[path].get("has_offer") or verb == "offer"
        return {} if api.things[path]["has_offer"] else Reply(409)

    api.rules = {"POST /(jobs|applications)": create, "POST /applications/.*": act}
    api.rules["DELETE /applications/.*"] = lambda seen: api.things.pop(seen.path) and Reply(204)
    actions = {f"POST /applications/{{id}}/{verb}": op() for verb in ("offer", "accept")}
    applications = collection("/applications", obj(name_=TEXT, job_id_=NUMBER), THING)
    return collection("/jobs", NAMED, THING) | applications | actions, api


def accounts():
    api = Store()
    has_money = lambda seen: "opening_balance" in api.things[seen.path.removesuffix("/close")]  # noqa: E731
    api.rules["POST .*/close"] = lambda seen: Reply(409, {"message": "Balance must be zero"}) if has_money(seen) else {}
    body = obj(name_=TEXT, opening_balance=TEXT) | {"examples": [{"name": "savings", "opening_balance": "100.00"}]}
    return collection("/accounts", body, THING) | {"POST /accounts/{id}/close": op()}, api


def episodes():
    api = Store()
    has_audio = lambda seen: "audio_url" in api.things[seen.path.removesuffix("/publish")]  # noqa: E731
    api.rules["POST .*/publish"] = lambda seen: {} if has_audio(seen) else Reply(409, {"message": "Needs an audio_url"})
    return collection("/episodes", obj(name_=TEXT, audio_url=TEXT), THING) | {"POST /episodes/{id}/publish": op()}, api


def reviews():
    """Only a finished job can be rated, and it is finished only after it was started."""
    api, states = Store(), ["new", "started", "finished"]
    job = lambda seen: api.things[seen.path.rpartition("/")[0]]  # noqa: E731

    def move(seen):
        is_next = states.index(seen.json["status"]) == states.index(job(seen).get("status", "new")) + 1
        return job(seen).update(seen.json) or {} if is_next else Reply(409)

    refusal = Reply(409, {"message": "Only finished jobs can be rated"})
    api.rules = {"POST .*/move": move, "POST .*/rate": lambda seen: {} if "finished" in job(seen).values() else refusal}
    operations = {"POST /jobs/{id}/move": op(obj(status_=TEXT | {"enum": states})), "POST /jobs/{id}/rate": op()}
    return collection("/jobs", obj(name_=TEXT), THING) | operations, api


def meal_plans():
    def add(seen):
        plan = api.things[seen.path.removesuffix("/meals")]
        return None if seen.json["date"] == plan["start"] else Reply(422, {"message": "The date is outside the plan"})

    api, day = Store({"POST .*/meals": add}), TEXT | {"format": "date"}
    plans = collection("/plans", obj(name_=TEXT, start_=day | {"example": "2024-05-06"}), THING)
    return plans | collection("/plans/{plan_id}/meals", obj(date_=day), THING), api


def deliveries():
    """A new line is answered with its order, whose `id` is not the line's."""

    def add(seen):
        line = api.create(seen)
        return Reply(201, api.things[seen.path.removesuffix("/lines")] | {"lines": [line]})

    def receive(seen):
        is_known = seen.path.replace("receive", f"lines/{seen.json['line_id']}") in api.things
        return {} if is_known else Reply(422, {"message": "line_id is not on this order"})

    api = Store({"POST .*/lines": add, "POST .*/receive": receive})
    return collection("/orders", obj(name_=TEXT), THING) | {
        "POST /orders/{id}/lines": op(obj(name_=TEXT), obj(id=NUMBER, lines=listing(THING)), 201),
        "DELETE /orders/{id}/lines/{line_id}": op(status=204),
        "POST /orders/{id}/receive": op(obj(line_id_=NUMBER)),
    }, api


def shares():
    api = Store({"GET /me": lambda seen: {"id": "u2" if "bob" in seen.headers["authorization"] else "u1"}})
    api.rules["PUT .*/shares/.*"] = lambda seen: {} if seen.path.endswith("/u2") else Reply(404)
    api.rules["DELETE .*/shares/.*"] = lambda _: Reply(204)
    share = "/teams/{id}/shares/{user_id}"
    return TEAMS | {"GET /me": op(returns=obj(id=TEXT)), f"PUT {share}": op(obj()), f"DELETE {share}": op()}, api


def billing():
    """Only a team that a job names can be billed."""
    api = Store()
    has_work = lambda seen: any(it.get("team_id") == int(seen.path.split("/")[2]) for it in api.things.values())  # noqa: E731
    api.rules["POST .*/bill"] = lambda seen: {} if has_work(seen) else Reply(409, {"message": "nothing to bill"})
    return TEAMS | collection("/jobs", obj(name_=TEXT, team_id=NUMBER), THING) | {"POST /teams/{id}/bill": op()}, api


def checkout():
    cart = []
    api = Store({"POST /cart/add": lambda seen: cart.append(seen.json) or {}})
    api.rules["POST /orders"] = lambda _: None if cart else Reply(400)
    operations = collection("/products", NAMED, THING) | collection("/orders", NAMED, THING)
    return operations | {"POST /cart/add": op(obj(product_id_=NUMBER))}, api


def is_free(field):
    return lambda body, things: all(it.get(field) != body.get(field) for it in [*things.values(), {field: "example"}])


def is_team(field):
    return lambda body, things: f"/teams/{body.get(field)}" in things


def has(field):
    return lambda body, _: field in body


EXAMPLES = {
    "named_fields": lambda: users(has("plan"), {"message": "plan is required"}, name_=TEXT, plan=TEXT),
    "unique_texts": lambda: users(is_free("badge"), {"message": "duplicate entry"}, name_=TEXT, badge_=TEXT),
    "fewer_fields": lambda: users(lambda it, _: "plan" not in it, {}, name_=TEXT, plan=TEXT | {"example": "old"}),
    "filled_body": lambda: users(lambda it, _: len(it) == 2, {}, size=NUMBER, plan=TEXT),
    "each_field_in_turn": lambda: users(has("plan"), {}, name_=TEXT, plan=TEXT),
    "keys_that_worked": lambda: (TEAMS, Store(key="name")),
    "other_keys": lambda: (TEAMS, Store(key="name")),
    "other_field": lambda: (TEAMS, Store(key="name")),
    "other_producer": workers,
    "listed_key": zones,
    "referenced_key": lambda: team_route(
        "GET /stats/{who}",
        lambda path, _, things: path[1] in [team["name"] for team in things.values()],
        op(parameters=[{"name": "who", "in": "path", "required": True, "schema": TEXT, "description": "A team."}]),
    ),
    "unused_name": lambda: team_route("POST /teams/{id}/signals/{signal}", lambda *_: True, op(obj())),
    "sibling_first": timer,
    "acted_on_again": stages,
    "in_another_state": reviews,
    "date_of_a_resource": meal_plans,
    "as_in_another_path": deliveries,
    "body_of_a_sibling": rows,
    "filled_period": period,
    "short_period": stay,
    "like_existing_things": ciphers,
    "listed_entity": lambda: catalogue(7),
    "real_keys": lambda: catalogue(1),
    "another_of_its_kind": move,
    "sent_key": membership,
    "plenty": lambda: shop({"message": "not enough stock"}, lambda product: product.get("stock", 0) > 5),
    "acted_on_first": lambda: shop({}, lambda product: product.get("public")),
    "further_along": crews,
    "child_first": meters,
    "cart_first": checkout,
    "linked_child_first": billing,
    "made_by_another": claims,
    "the_other_as_a_member": shares,
    "after_the_others_action": offers,
    "left_empty": accounts,
    "filled_in": episodes,
    "agreeing": wallets,
    "named_variant": lambda: seeded_team({"message": "the team is not seeded"}),
    "blind_variant": lambda: seeded_team({}),
    "pinned_producer": lambda: users(is_team("crew"), {"message": "crew is required"}, name_=TEXT, crew=NUMBER),
    "unique_where_taken": lambda: users(is_free("badge"), {"message": "badge is taken"}, name_=TEXT, badge_=TEXT),
    "stated_rule": lambda: users(lambda it, _: it["size"] >= 40, {"message": "size is at least 40"}, size_=NUMBER),
    "described_value": lambda: users(
        lambda it, _: it.get("tint") == "#00aabb", {}, name_=TEXT, tint=TEXT | {"description": "A colour in hex."}
    ),
    "unique_name": lambda: users(has("nick_name"), {}, size_=NUMBER, nick_name=TEXT),
    "generated_value": lambda: users(has("tags"), {}, name_=TEXT, tags=listing(TEXT)),
    "dropped": lambda: users(
        lambda it, _: "on" not in it, {"message": "on is wrong"}, name_=TEXT, on=FLAG | {"example": True}
    ),
    "repeats_the_path": lambda: team_route(
        "POST /teams/{id}/rename", lambda path, body, _: str(body.get("id")) == path[1], op(obj(id=NUMBER))
    ),
    "entity_in_its_name": lambda: users(is_team("team_id"), {}, name_=TEXT, team_id=NUMBER),
    "field_of_that_name": lambda: team_route(
        "POST /teams/{id}/rename",
        lambda path, body, things: body["old_slug"] == things[f"/teams/{path[1]}"]["old_slug"],
        op(obj(old_slug_=TEXT)),
        collection("/teams", obj(old_slug_=TEXT | {"example": "first"}), obj(id=NUMBER, old_slug=TEXT)),
    ),
    "entity_in_its_description": lambda: users(
        is_team("crew"), {}, name_=TEXT, crew=NUMBER | {"description": "The user's team."}
    ),
}
# These two only place the rules of `references` in the order, and those get the credit.
GROUPS = {slot_values.likely_key, slot_values.possible_key}
RULES = [
    *(repair.propose for repair in repairs.REPAIRS),
    key_repairs.other_producer,
    *key_repairs.KEY_RULES,
    *slot_values.INFORMED_RULES,
    *slot_values.GUESSING_RULES,
    *references.LIKELY,
    *references.POSSIBLE,
]


def test_an_action_that_needs_an_emptied_thing_brings_that_along(project):
    operations, api = accounts()
    was_closed = lambda seen: seen.path.replace("reopen", "close") in closed  # noqa: E731
    closed, close = set(), api.rules["POST .*/close"]
    api.rules["POST .*/close"] = lambda seen: close(seen) or closed.add(seen.path) or {}
    api.rules["POST .*/reopen"] = lambda seen: {} if was_closed(seen) else Reply(409)
    project.generate(operations | {"POST /accounts/{id}/reopen": op(operationId="reopen")})
    project.calibrate(api)
    assert project.run(api)["reopen"] == "passed"


@pytest.mark.parametrize("name", [rule.__name__ for rule in RULES if rule not in GROUPS])
def test_rule(project, name):
    operations, api = EXAMPLES[name]()
    if name == "unused_name":  # which the spec shows to be a key
        operations["GET /teams/{id}/signals"] = op()
    project.generate(operations, numbers=())
    if name == "pinned_producer":
        project.file.with_name("lingtest.toml").write_text('[producers]\ncrew = "POST /teams"')
    if name in ("made_by_another", "after_the_others_action", "the_other_as_a_member"):
        project.file.with_name("lingtest.toml").write_text(SETTINGS)
    done = project.calibrate(api)
    assert re.search(rf"^Repaired by: .*\b{name} \(", done.out, re.MULTILINE), done.text
    assert "skipped" not in done.out
