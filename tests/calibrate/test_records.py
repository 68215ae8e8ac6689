"""What the writes of one record must keep, refuse and leave alone."""

import calendar
from datetime import date, timedelta

import pytest

from tests.support.calibrated import red
from tests.support.rest import FLAG, NUMBER, TEXT, Store, children, collection, listing, obj, op
from tests.support.server import Reply
from tests.support.small_specs import ref

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
DAY = TEXT | {"format": "date"}
KINDS = ("--kind", "happy,lifecycle,query")


def query(**schemas):
    return [{"name": name, "in": "query", "schema": schema} for name, schema in schemas.items()]


def catalogue(fault=None):
    api, names = Store(), []

    def create(seen):
        body, taken = seen.json, children(api, "/parts")
        if any(it["name"] == body["name"] or it.get("code", 1) == body.get("code", 2) for it in taken):
            return Reply(409)
        if fault == "remembers_names" and body["name"] in names:
            return Reply(500)
        if fault == "needs_a_note" and "note" not in body:
            return Reply(500)
        names.append(body["name"])
        part = api.create(seen)
        part["number"] = f"P-{len(taken) + 1 if fault == 'counts_rows' else len(names):04}"
        return Reply(201, part)

    def change(seen):
        for part in children(api, "/parts") if fault == "updates_all" else [api.things[seen.path]]:
            part.update(seen.json)

    api.rules = {"POST /parts": create, "PATCH /parts/.*": change}
    return api


def test_names_numbers_and_siblings(project):
    code, note = TEXT | {"pattern": "^[A-Z]{2,6}$"}, TEXT | {"example": "spare"}
    operations = collection("/parts", obj(name_=TEXT, code=code, note=note), THING)
    operations |= {"GET /parts": op(returns=listing(THING)), "PATCH /parts/{id}": op(obj(note=TEXT), THING)}
    project.generate(operations, *KINDS)
    project.calibrate(catalogue())
    assert red(project, catalogue()) == set()
    assert "code" not in project.content["resources"]["part_a"]["body"]  # two workers could not both have it
    assert red(project, catalogue("remembers_names")) == {"post_parts__twice"}
    assert red(project, catalogue("needs_a_note")) == {"post_parts__bare"}
    assert red(project, catalogue("counts_rows")) == {"delete_parts_id__gone"}
    assert red(project, catalogue("updates_all")) == {"patch_parts_id__read_back"}


def test_an_update_draws_what_a_creation_has_to_draw(project):
    api = Store()
    is_taken = lambda seen: any(it["plate"] == seen.json["plate"] for it in api.things.values())  # noqa: E731
    api.rules["POST /vans"] = lambda seen: Reply(409, {"message": "plate is taken"}) if is_taken(seen) else None
    van = obj(name_=TEXT, plate_=TEXT | {"pattern": "^[A-Z]{2}-[0-9]{3}$", "example": "NW-210"})
    project.generate(collection("/vans", van, THING) | {"PATCH /vans/{id}": op(van, THING, operationId="change")})
    project.calibrate(api)
    assert project.cases["change"]["body"]["plate"] == "${this.plate}"


def test_values_that_make_no_sense_stay_refused(project):
    def expenses(lax=None):
        def refusal(seen):
            body = seen.json
            faults = {
                "blank": not str(body.get("title", "")).strip(),
                "negative": body.get("amount") == -1,
                "day": body.get("spent_on") == "2030-02-30",
            }
            return Reply(422) if any(is_bad for name, is_bad in faults.items() if name != lax) else None

        return Store({"POST /expenses": refusal})

    body = obj(title_=TEXT, amount_=NUMBER, spent_on_=DAY)
    operations = collection("/expenses", body, obj(id=NUMBER, title=TEXT)) | {"GET /expenses": op()}
    project.generate(operations, "--kind", "happy,negative")
    project.calibrate(expenses())
    verdicts = [project.run(expenses(it))["post_expenses__unstated"] for it in (None, "blank", "negative", "day")]
    assert verdicts == ["passed", "failed", "failed", "failed"]


def gym(fault=None):
    """A workout shows its sets, which have no list of their own."""
    api = Store()

    def shown(path):
        sets = children(api, f"{path}/sets")
        for position, it in enumerate(sets, 1):
            it["position"] = it.get("position", position) if fault == "leaves_gaps" else position
        return api.things[path] | {"sets": sets}

    def copy(seen):
        old = seen.path.removesuffix("/copy")
        new = api.create(seen)
        del api.things[f"{seen.path}/{new['id']}"]
        api.things[path := f"/workouts/{new['id']}"] = new | {"name": f"Copy of {api.things[old]['name']}"}
        for it in children(api, f"{old}/sets"):
            api.things[f"{path}/sets/{it['id']}"] = dict(it)
            api.things.pop(f"{old}/sets/{it['id']}" if fault == "moves_the_sets" else "", None)
        return Reply(201, shown(path))

    def add(seen):
        made = api.create(seen)
        return shown(seen.path.removesuffix("/sets")) and Reply(201, made)

    api.rules = {"POST .*/copy": copy, "POST .*/sets": add}
    api.rules["GET /workouts/\\d+"] = lambda seen: shown(seen.path) if seen.path in api.things else None
    return api


def test_a_copy_is_removed_and_positions_close_up(project, monkeypatch):
    monkeypatch.setattr("pytest_lingtest.snapshot.rounds._PAUSE_S", 0)
    operations = collection("/workouts", NAMED, ref("Workout"))
    operations |= collection("/workouts/{workout_id}/sets", NAMED, THING)
    operations["GET /workouts"] = op(returns=listing(ref("Workout")))
    operations["POST /workouts/{id}/copy"] = op(returns=ref("Workout"), status=201, operationId="copy")
    project.generate(operations, *KINDS, numbers=("id", "workout_id"), Workout=THING)
    assert project.cases["copy"]["proof"]["shows"] == {"name": "${workout.unique}"}
    project.calibrate(gym())
    project.snapshot(gym())
    assert (red(project, api := gym()), api.things) == (set(), {})
    assert red(project, gym("moves_the_sets")) == {"copy__dependents"}
    assert red(project, gym("leaves_gaps")) == {"delete_workouts_workout_id_sets_id__gone"}


def diary(fault=None):
    api = Store()

    def put(seen):
        api.things[seen.path] = {"day": seen.path.rpartition("/")[2], **seen.json}
        return api.things[seen.path]

    def report(seen):
        if fault == "divides_by_zero" and "until" in seen.query:
            return Reply(500)
        habits = seen.query.get("habit_id") if fault != "reports_on_all" else None
        paths = [path for path in api.things if "/days/" in path and (not habits or path.split("/")[2] in habits)]
        return {"minutes": 500 * (not habits) + sum(api.things[path]["minutes"] for path in paths)}

    def forecast(seen):
        weeks = int(seen.query.get("weeks", ["1"])[0])
        return {"sessions": weeks * 3 + (weeks > 7 if fault == "bonus_too_late" else weeks >= 7)}

    api.rules = {"PUT .*": put, "GET /report": report, "GET .*/forecast": forecast}
    return api


def test_days_as_keys_reports_and_forecasts(project):
    path, day = "/habits/{id}/days/{day}", [{"name": "day", "in": "path", "required": True, "schema": DAY}]
    operations = collection("/habits", NAMED, THING) | {
        f"PUT {path}": op(obj(minutes_=NUMBER), obj(day=DAY), parameters=day, operationId="log"),
        f"DELETE {path}": op(status=204, parameters=day, operationId="unlog"),
        "GET /report": op(returns=obj(minutes=NUMBER), parameters=query(habit_id=NUMBER, until=DAY)),
        "GET /habits/{id}/forecast": op(returns=obj(sessions=NUMBER), parameters=query(weeks=NUMBER)),
    }
    project.generate(operations, *KINDS)
    project.calibrate(diary())
    assert set(project.run(diary()).values()) == {"passed"}
    assert red(project, diary("reports_on_all")) >= {"log__read_back", "log__sums"}
    assert red(project, diary("divides_by_zero")) == {"get_report__nulls"}
    assert red(project, diary("bonus_too_late")) == {"get_habits_id_forecast__computed"}


def test_a_period_around_another_is_refused(project):
    def rooms(*, sees_the_middle):
        api = Store()

        def book(seen):
            start, end = seen.json["start_date"], seen.json["end_date"]
            for it in children(api, seen.path):
                is_at_an_edge = any(it["start_date"] <= day <= it["end_date"] for day in (start, end))
                if is_at_an_edge or (sees_the_middle and start <= it["start_date"] <= end):
                    return Reply(409)
            return None

        api.rules["POST .*/stays"] = book
        return api

    stays = collection("/rooms/{room_id}/stays", obj(start_date_=DAY, end_date_=DAY), obj(id=NUMBER))
    project.generate(collection("/rooms", NAMED, THING) | stays, *KINDS, numbers=("id", "room_id"))
    project.calibrate(rooms(sees_the_middle=True))
    assert red(project, rooms(sees_the_middle=True)) == set()
    assert red(project, rooms(sees_the_middle=False)) == {"post_rooms_room_id_stays__overlap"}


def pages(fault=None):
    api = Store()

    def notes(seen):
        rows, size = children(api, seen.path), int(seen.query.get("limit", ["10"])[0])
        rows = rows[::-1] if seen.query.get("order") == ["desc"] and fault != "one_direction" else rows
        after = next((at for at, it in enumerate(rows) if [str(it["id"])] == seen.query.get("starting_after")), -1)
        start = max(after, 0) if fault == "repeats_the_cursor" else after + 1
        count = len(rows) // size + 1 if fault == "a_page_too_many" else -(-len(rows) // size)
        return {"data": rows[start : start + size], "total_pages": count}

    api.rules["GET .*/notes"] = notes
    return api


def test_pages_after_an_id_their_count_and_a_direction_alone(project):
    path = "/books/{book_id}/notes"
    parameters = query(limit=NUMBER, starting_after=NUMBER, order=TEXT | {"enum": ["asc", "desc"]})
    operations = collection("/books", NAMED, THING) | collection(path, NAMED, THING)
    operations[f"GET {path}"] = op(returns=obj(data=listing(THING)), parameters=parameters, operationId="notes")
    project.generate(operations, "--kind", "happy,query", numbers=("id", "book_id"))
    project.calibrate(pages())
    assert red(project, pages()) == set()
    assert red(project, pages("repeats_the_cursor")) == red(project, pages("a_page_too_many")) == {"notes__paging"}
    assert "notes__sorting" in red(project, pages("one_direction"))


@pytest.mark.parametrize("field", ["target_id_", "into_"])
def test_a_copy_into_a_guessed_thing_is_not_sent(project, field):
    copy = {"POST /stages/{id}/copy": op(obj(**{field: NUMBER}), THING, operationId="copy")}
    project.generate(collection("/stages", NAMED, THING) | copy)
    assert "did not make" in project.cases["copy"]["skip"]


def test_a_long_list_is_sorted_before_it_is_cut(project):
    def stock(*, cuts_first):
        api = Store()

        def parts(seen):
            rows, sort = children(api, "/parts"), seen.query.get("sort", ["id"])[0]
            start = int(seen.query.get("offset", ["0"])[0])
            page = slice(start, start + int(seen.query.get("limit", ["10"])[0]))
            ordered = sorted(
                rows[page] if cuts_first else rows, key=lambda it: it[sort.lstrip("-")], reverse="-" in sort
            )
            return ordered if cuts_first else ordered[page]

        api.rules["GET /parts"] = parts
        return api

    parameters = query(limit=NUMBER, offset=NUMBER, sort=TEXT | {"enum": ["size", "-size"]})
    operations = collection("/parts", obj(name_=TEXT, size_=NUMBER), THING)
    project.generate(operations | {"GET /parts": op(returns=listing(THING), parameters=parameters)}, *KINDS)
    project.calibrate(stock(cuts_first=False))
    assert (red(project, stock(cuts_first=False)), red(project, stock(cuts_first=True))) == (
        set(),
        {"get_parts__paging"},
    )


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


def test_a_number_that_may_be_a_key_is_sent_only_outside_its_range(project):
    change = op(obj(shirt_number=NUMBER | {"minimum": 1, "maximum": 99}), THING, operationId="change")
    project.generate(collection("/players", NAMED, THING) | {"PATCH /players/{id}": change}, "--kind", "all")
    sent = {it["set"].get("/body/shirt_number") for it in project.cases["change"]["variants"] if "set" in it}
    assert {it for it in sent if isinstance(it, int)} == {0, 100}


def test_one_limit_alone_is_checked_against_the_stored_other(project):
    def museum(sees_stored=True):
        api = Store()

        def write(seen):
            stored = api.things.get(seen.path, {})
            years = stored | seen.json if sees_stored else seen.json
            if (years.get("birth_year") or 0) > (years.get("death_year") or 9999):
                return Reply(422)
            return stored.update(seen.json) or stored if stored else None

        api.rules["(POST|PATCH) /artists.*"] = write
        return api

    years = {"birth_year": NUMBER | {"examples": [1841]}, "death_year": NUMBER | {"examples": [1895]}}
    artist = obj(id=NUMBER, name=TEXT, **years)
    change = {"PATCH /artists/{id}": op(obj(**years), artist, operationId="change")}
    project.generate(collection("/artists", obj(name_=TEXT, **years), artist) | change, *KINDS)
    project.calibrate(museum())
    assert (red(project, museum()), red(project, museum(sees_stored=False))) == (set(), {"change__ranges"})


def test_a_nested_optional_field_is_left_out_too(project):
    def loans(needs_email=False):
        return Store(
            {"POST /loans": lambda seen: Reply(500) if needs_email and "city" not in seen.json["to"] else None}
        )

    borrower = obj(name_=TEXT, city=TEXT | {"examples": ["Oslo"]})
    project.generate(collection("/loans", obj(name_=TEXT, to_=borrower), THING), *KINDS)
    project.calibrate(loans())
    assert (red(project, loans()), red(project, loans(needs_email=True))) == (set(), {"post_loans__bare"})


@pytest.mark.parametrize("lost", [True, False])
def test_an_update_turns_a_flag_both_ways(project, lost):
    def surveys(ignored=None):
        def change(seen):
            api.things[seen.path] |= {name: it for name, it in seen.json.items() if it is not ignored or it is None}
            return api.things[seen.path]

        api = Store({"PATCH /surveys/.*": change})
        return api

    survey = obj(id=NUMBER, name=TEXT, has_bar=FLAG)
    operations = collection("/surveys", obj(name_=TEXT, has_bar=FLAG | {"default": True}), survey)
    project.generate(operations | {"PATCH /surveys/{id}": op(obj(name=TEXT, has_bar=FLAG), survey)}, *KINDS)
    project.calibrate(surveys())
    assert (red(project, surveys()), red(project, surveys(lost))) == (set(), {"patch_surveys_id__read_back"})


def test_a_month_is_counted_from_the_end_of_january(project):
    def gym(clamps=True):
        def sell(seen):
            start = date.fromisoformat(seen.json["starts_on"])
            first = date(start.year + start.month // 12, start.month % 12 + 1, 1)
            days = min(start.day, calendar.monthrange(first.year, first.month)[1]) if clamps else start.day
            return Reply(201, api.create(seen) | {"renews_on": str(first + timedelta(days=days - 1))})

        api = Store({"POST /passes": sell})
        return api

    project.generate(collection("/passes", obj(name_=TEXT, starts_on_=DAY), THING), *KINDS)
    project.calibrate(gym())
    assert (red(project, gym()), red(project, gym(clamps=False))) == (set(), {"post_passes__computed"})
