"""What calibration learns of lists, beyond three members that differ in plain fields."""

import operator

import pytest

from tests.support.calibrated import red
from tests.support.rest import NUMBER, TEXT, Store, children, collection, listing, obj, op
from tests.support.server import Reply

KINDS = ("--kind", "happy,lifecycle,query")
RANKS = ["low", "medium", "high"]
TEAMS = collection("/teams", obj(name_=TEXT), obj(id=NUMBER, name=TEXT))


def query(**inputs):
    return [{"name": name, "in": "query", "schema": schema} for name, schema in inputs.items()]


def asked(seen):
    return {name: values[0] for name, values in seen.query.items()}


def page(rows, given, **more):
    return {"items": rows[int(given.get("offset", 0)) :][: int(given.get("limit", 50))], "total": len(rows)} | more


CITIES = [
    {"id": 1, "name": "Bergen", "coast": "west", "size": 30},
    {"id": 2, "name": "Narvik", "coast": "north", "size": 10},
    {"id": 3, "name": "Arendal", "coast": "south", "size": 50},
    {"id": 4, "name": "Molde", "coast": "west", "size": 20},
]


def atlas(fault=None, cities=CITIES):
    def answer(seen):
        given = asked(seen)
        text = given.get("q", "") if fault == "minds_case" else given.get("q", "").lower()
        rows = [it for it in cities if fault == "ignores_q" or text in it["name"].lower()]
        rows = [it for it in rows if given.get("coast") in (None, it["coast"])]

        def in_order(some):
            return sorted(some, key=lambda it: it["size"] * {"size": 1, "-size": -1}.get(given.get("sort"), 0))

        shown = page(rows if fault == "sorts_the_page" else in_order(rows), given)
        return shown | {"items": in_order(shown["items"])} | ({"total": len(cities)} if fault == "counts_all" else {})

    api = Store({"GET /cities": answer})
    api.rules["GET /teams"] = lambda seen: [it for it in api.things.values() if asked(seen).get("q", "") in it["name"]]
    return api


def test_a_fixed_list_is_checked_beside_one_that_we_add_to(project):
    coasts = TEXT | {"enum": ["west", "north", "south"]}
    cities = op(parameters=query(q=TEXT, coast=coasts, sort=TEXT, limit=NUMBER, offset=NUMBER), operationId="cities")
    teams = op(returns=listing(obj(id=NUMBER, name=TEXT)), parameters=query(q=TEXT))
    project.generate(
        TEAMS | {"GET /teams": teams, "GET /cities": cities | {"parameters": cities["parameters"][1:]}}, *KINDS
    )
    project.calibrate(atlas())
    assert red(project, atlas("counts_all")) == {"cities__filters"}
    assert red(project, atlas("sorts_the_page")) == {"cities__paging"}
    assert red(project, atlas(cities=[])) == red(project, atlas(cities=CITIES[::-1])) == set()


@pytest.mark.parametrize("cities", [CITIES, [it | {"coast": "west"} for it in CITIES]])
def test_a_search_and_a_choice_on_a_fixed_list(project, cities):
    inputs = query(q=TEXT, coast=TEXT | {"enum": ["west", "north"]}, limit=NUMBER)
    project.generate({"GET /cities": op(parameters=inputs, operationId="cities")}, *KINDS)
    project.calibrate(atlas(cities=cities))
    for fault in ("minds_case", "ignores_q", "counts_all"):
        assert red(project, atlas(fault)) == {"cities__filters"}
    assert red(project, atlas(cities=[])) == red(project, atlas(cities=CITIES[1:])) == set()


def tracker(fault=None, *, one_each=False):
    """Teams have tasks, which can be changed and listed, but not read one by one."""
    api = Store()

    def tasks_of(seen):
        return [it for path, it in api.things.items() if path.rpartition("/")[0] == seen.path]

    def tasks(seen):
        given = asked(seen)
        least = int(given.get("min_minutes", 0)) + (fault == "strict_minimum")
        rows = [it for it in tasks_of(seen) if it["minutes"] >= least]
        field, descends = given.get("sort", "id").lstrip("-"), given.get("sort", "").startswith("-")
        keys = {
            "priority": lambda it: (
                it.get("priority", "") if fault == "by_letter" else ["", *RANKS].index(it.get("priority", ""))
            )
        }
        keys["due"] = lambda it: it["due"] or ""
        if fault == "sorts_null" and field == "due" and not all(it["due"] for it in rows):
            return Reply(500)
        shown = page(sorted(rows, key=keys.get(field, lambda it: it["id"]), reverse=descends), given)
        return shown | {
            "total_minutes": sum(it["minutes"] for it in (shown["items"] if fault == "sums_the_page" else rows))
        }

    def create(seen):
        if one_each and tasks_of(seen):
            return Reply(409)
        task = api.create(seen)
        task.setdefault("due", None)
        return Reply(201, task)

    def change(seen):
        task = api.things[seen.path]
        task.update({} if fault == "unsaved" else seen.json)
        return task | seen.json

    api.rules = {r"GET .*/tasks": tasks, "POST .*/tasks": create, r"PATCH .*/tasks/\d+": change}
    return api


def learn_tracker(project, api):
    fields = {"priority": TEXT | {"enum": RANKS}, "due": {"type": ["string", "null"], "format": "date"}}
    body = obj(title_=TEXT, minutes_=NUMBER, **fields) | {
        "examples": [{"title": "a", "minutes": 5, "due": "2030-01-02"}]
    }
    task = obj(id=NUMBER, title=TEXT, minutes=NUMBER, **fields)
    sorts = TEXT | {"enum": ["priority", "-priority", "due", "-due"]}
    path = "/teams/{team_id}/tasks"
    operations = {
        f"POST {path}": op(body, task, 201),
        f"GET {path}": op(parameters=query(sort=sorts, min_minutes=NUMBER, limit=NUMBER), operationId="list"),
        f"PATCH {path}/{{id}}": op(obj(title=TEXT), task, operationId="change"),
        f"DELETE {path}/{{id}}": op(status=204),
    }
    project.generate(TEAMS | operations, *KINDS, numbers=("id", "team_id"))
    done = project.calibrate(api)
    assert "suspected" not in done.out, done.out


def test_regressions_in_a_nested_list(project):
    learn_tracker(project, tracker())
    faults = (None, "by_letter", "sums_the_page", "sorts_null", "unsaved")
    assert {fault: red(project, tracker(fault)) for fault in faults} == {
        None: set(),
        "by_letter": {"list__sorting"},
        "sums_the_page": {"list__paging"},
        "sorts_null": {"list__nulls"},
        "unsaved": {"change__read_back"},
    }


def test_an_average_leaves_out_a_child_without_the_number(project):
    def shop(divisor):
        api = Store()

        def ratings(path):
            return [it["rating"] for at, it in api.things.items() if at.startswith(f"{path}/")]

        def team(seen):
            given = [it for it in ratings(seen.path) if it]
            mean = sum(given) / len(divisor(ratings(seen.path))) if given else None
            return api.things.get(seen.path) and api.things[seen.path] | {"average": mean}

        def create(seen):
            review = api.create(seen)
            review.setdefault("rating", None)
            return Reply(201, review)

        def reviews(seen):
            own = (it for at, it in api.things.items() if at.startswith(f"{seen.path}/"))
            return [it for it in own if (it["rating"] or 0) >= int(asked(seen).get("min_rating", 0))]

        api.rules = {r"GET /teams/\d+": team, "POST .*/reviews": create, "GET .*/reviews": reviews}
        return api

    def rated(ratings):
        return [it for it in ratings if it]

    path = "/teams/{team_id}/reviews"
    reviews = {f"POST {path}": op(obj(title_=TEXT, rating=NUMBER), obj(id=NUMBER, title=TEXT), 201)}
    reviews[f"GET {path}"] = op(parameters=query(min_rating=NUMBER), operationId="list")
    project.generate(TEAMS | reviews, *KINDS, numbers=("id", "team_id"))
    project.calibrate(shop(rated))
    assert (red(project, shop(rated)), red(project, shop(list))) == (set(), {"list__nulls"})


def test_a_bound_is_checked_where_a_parent_takes_one_child(project):
    learn_tracker(project, tracker(one_each=True))
    assert red(project, tracker(one_each=True)) == set()
    assert red(project, tracker("strict_minimum", one_each=True)) == {"list__filters"}


def test_a_sort_by_what_the_server_works_out_is_checked_on_other_rows(project):
    def league(key):
        api = Store()
        api.things = {f"/teams/{it}": {"id": it, "name": "old", "points": it**3} for it in (2, 5, 3)}
        api.rules["POST /teams"] = lambda seen: Reply(201, api.create(seen))
        api.rules["GET /teams"] = lambda seen: sorted(
            ({"points": 0} | it for it in api.things.values()),
            key=lambda it: key(it["points"]) if seen.query else it["id"],
        )
        return api

    teams = op(parameters=query(sort=TEXT | {"enum": ["points"]}), operationId="list")
    project.generate(TEAMS | {"GET /teams": teams}, *KINDS)
    project.calibrate(league(int))
    assert (red(project, league(int)), red(project, league(str))) == (set(), {"list__sorting"})


def test_no_bound_is_taken_from_a_key_that_lies_between_two_amounts(project):
    def ledger(first_id, *, is_strict=False):
        api = Store(first_id=first_id)

        def entries(seen):
            least = int(asked(seen).get("min_amount", 0)) + is_strict
            return [it for at, it in api.things.items() if at.startswith(f"{seen.path}/") and it["cents"] >= least]

        api.rules["GET .*/entries"] = entries
        return api

    path, cents = "/teams/{team_id}/entries", NUMBER | {"maximum": 10**6}
    entries = {f"POST {path}": op(obj(title_=TEXT, cents_=cents), obj(id=NUMBER), 201)}
    entries[f"GET {path}"] = op(parameters=query(min_amount=NUMBER), operationId="list")
    project.generate(TEAMS | entries, *KINDS, numbers=("id", "team_id"))
    project.calibrate(ledger(100))
    assert type(project.cases["list__filters"]["query"]["min_amount"]) is int
    assert (red(project, ledger(5000)), red(project, ledger(1, is_strict=True))) == (set(), {"list__filters"})


def test_a_cursor_is_told_from_a_filter_that_might_be_one(project):
    def teams(others):
        api = Store()
        api.things = {f"/teams/{it}": {"id": it, "name": "old"} for it in range(others)}

        def answer(seen):
            rows, given = [*api.things.values()], asked(seen)
            start, size = int(given.get("cursor", "c0")[1:]), min(int(given.get("limit", 10)), 10)
            return {"items": rows[start:][:size], "next_cursor": f"c{start + size}" if rows[start + size :] else None}

        api.rules["GET /teams"] = answer
        return api

    inputs = query(**{"from": TEXT | {"format": "date"}, "limit": NUMBER, "cursor": TEXT})
    project.generate(TEAMS | {"GET /teams": op(parameters=inputs, operationId="list")}, *KINDS)
    project.calibrate(teams(0))
    assert project.cases["list__listed"]["pages"]["into"] == "/query/cursor"
    assert red(project, teams(25)) == set()


def test_the_cases_of_a_list_replace_those_from_the_spec_that_they_cover(project):
    def teams(seen):
        return page([it for it in children(api, "/teams") if asked(seen).get("q", "") in it["name"]], asked(seen))

    api, inputs = Store({"GET /teams": teams}), query(q=TEXT, limit=NUMBER | {"minimum": 1}, offset=NUMBER)
    listed = op(returns=obj(items=listing(obj(id=NUMBER, name=TEXT))), parameters=inputs, operationId="teams")
    project.generate(TEAMS | {"GET /teams": listed}, "--kind", "happy,boundary,lifecycle,query")
    before = project.run(api).keys()
    project.calibrate(api)
    assert before - project.run(api).keys() == {"teams__min_limit", "post_teams__then_list"}


def test_a_day_is_found_at_both_ends_of_a_period(project):
    def shows(has_last_day=True):
        def on(seen):
            day, every = asked(seen).get("on"), children(api, "/shows")
            is_over = operator.lt if has_last_day else operator.le
            return [it for it in every if not day or (it["start_date"] <= day and not is_over(it["end_date"], day))]

        api = Store({"GET /shows": on})
        return api

    day = TEXT | {"format": "date"}
    show = obj(id=NUMBER, name=TEXT, start_date=day, end_date=day)
    operations = collection("/shows", obj(name_=TEXT, start_date_=day, end_date_=day), show)
    project.generate(operations | {"GET /shows": op(returns=listing(show), parameters=query(on=day))}, *KINDS)
    project.calibrate(shows())
    assert (red(project, shows()), red(project, shows(has_last_day=False))) == (set(), {"get_shows__filters"})


def test_a_page_number_is_not_taken_for_an_offset_in_a_list_of_all(project):
    def teams(multiplies=True):
        def cut(seen):
            size, before = int(asked(seen).get("per_page", 50)), int(asked(seen).get("page", 1)) - 1
            return children(api, "/teams")[before * (size if multiplies or size > 2 else 1) :][:size]

        api = Store({"GET /teams": cut})
        return api

    paged = op(returns=listing(obj(id=NUMBER, name=TEXT)), parameters=query(page=NUMBER, per_page=NUMBER))
    project.generate(TEAMS | {"GET /teams": paged}, *KINDS)
    project.calibrate(teams())
    assert (red(project, teams()), red(project, teams(multiplies=False))) == (set(), {"get_teams__paging"})


def test_a_second_parent_gets_a_number_of_its_own(project):
    def podcast(heeds=True):
        def add(seen):
            is_taken = any(it["number"] == seen.json["number"] for it in children(api, seen.path))
            return Reply(409) if is_taken else None

        def slots(seen):
            wanted = asked(seen).get("episode_id") if heeds else None
            return [it for it in children(api, "/slots") if wanted in (None, str(it["episode_id"]))]

        api = Store({"POST /teams/.*/episodes": add, "GET /slots": slots})
        return api

    slot = obj(id=NUMBER, name=TEXT, episode_id=NUMBER)
    episodes = collection("/teams/{team_id}/episodes", obj(name_=TEXT, number_=NUMBER), obj(id=NUMBER, name=TEXT))
    operations = TEAMS | episodes | collection("/slots", obj(name_=TEXT, episode_id_=NUMBER), slot)
    operations["GET /slots"] = op(returns=listing(slot), parameters=query(episode_id=NUMBER))
    project.generate(operations, *KINDS, numbers=("id", "team_id"))
    done = project.calibrate(podcast())
    assert "not fully tried" not in done.out
    assert (red(project, podcast()), "get_slots__filters" in red(project, podcast(heeds=False))) == (set(), True)
