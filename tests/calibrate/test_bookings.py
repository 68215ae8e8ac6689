"""A time can be booked only once, also by the next run and by another worker."""

from datetime import date, datetime, timedelta
from pathlib import Path

from tests.support.calibrated import red
from tests.support.rest import NUMBER, TEXT, Store, children, collection, listing, obj, op
from tests.support.server import Reply

TIME = TEXT | {"format": "date-time"}
VISIT = obj(id=NUMBER, reason=TEXT, starts_at=TIME, ends_at=TIME)


def clinic(fault=None):
    api = Store()

    def visits():
        return [it for path, it in api.things.items() if path.startswith("/visits/")]

    def book(seen):
        start, end = seen.json["starts_at"], seen.json["ends_at"]
        if start[:10] != end[:10] or date.fromisoformat(start[:10]).weekday() > 4:
            return Reply(422, {"message": "we are closed then"})
        return Reply(409, {"message": "that is booked"}) if any(it["starts_at"] == start for it in visits()) else None

    def agenda(seen):
        last = seen.query.get("to", ["9999-12-31"])[0]
        found = [it for it in visits() if it["starts_at"][: None if fault == "ends_at_midnight" else 10] <= last]
        return sorted(found, key=lambda it: it["starts_at"], reverse=fault == "latest_first")

    api.rules = {"POST /visits": book, "GET /visits": agenda}
    return api


def test_the_day_of_a_booking_is_drawn_in_each_run(project):
    example = {"reason": "a cough", "starts_at": "2035-03-12T14:30:00Z", "ends_at": "2035-03-12T15:00:00Z"}
    body = obj(reason_=TEXT, starts_at_=TIME, ends_at_=TIME) | {"examples": [example]}
    until = [{"name": "to", "in": "query", "schema": TEXT | {"format": "date"}}]
    agenda = op(returns=listing(VISIT), parameters=until, operationId="list")
    project.generate(collection("/visits", body, VISIT) | {"GET /visits": agenda}, "--kind", "happy,lifecycle,query")
    project.calibrate(clinic())
    case = project.cases["post_visits"]
    assert (case["let"], case["body"]["ends_at"]) == ({"day": "${date:3}"}, "${this.day}T15:00:00Z")
    booked = clinic()
    booked.things["/visits/1"] = {"id": 1, **example}
    assert [red(project, booked, "--workers", "2") for _ in range(3)] == [set()] * 3
    assert red(project, clinic("ends_at_midnight")) == {"list__filters"}
    assert red(project, clinic("latest_first")) == {"list__sorting"}


def test_a_request_that_can_be_repeated_is_kept_although_it_locks_its_parent(project):
    api = clinic()
    api.rules["DELETE /pets/.*"] = lambda seen: (
        Reply(409) if any(f"/pets/{it.get('pet_id')}" == seen.path for it in api.things.values()) else None
    )
    times = {
        name: TIME | {"examples": [f"2035-03-12T{hour}:00:00Z"]}
        for name, hour in (("starts_at_", 14), ("ends_at_", 15))
    }
    visits = {"POST /visits": op(obj(pet_id_=NUMBER, **times), VISIT, 201), "GET /visits": op(returns=listing(VISIT))}
    project.generate(collection("/pets", obj(name_=TEXT), obj(id=NUMBER, name=TEXT)) | visits)
    project.calibrate(api)
    assert [project.run(api)["post_visits"] for _ in range(2)] == ["passed"] * 2


def test_an_allowance_of_none_is_raised_where_the_error_names_it(project):
    def pharmacy(spare=0):
        api = Store()

        def refill(seen):
            script = api.things[seen.path.removesuffix("/refill")]
            if script.get("used", 0) >= script.get("refills_allowed", 0) + spare:
                return Reply(409, {"message": "No refills remain"})
            script["used"] = script.get("used", 0) + 1
            return script

        api.rules["POST .*/refill"] = refill
        return api

    body = obj(name_=TEXT, refills_allowed=NUMBER | {"maximum": 12, "default": 0})
    refill = {"POST /scripts/{id}/refill": op(operationId="refill")}
    project.generate(collection("/scripts", body, obj(id=NUMBER, name=TEXT)) | refill, "--kind", "happy,lifecycle")
    project.calibrate(pharmacy())
    assert project.run(pharmacy())["refill"] == "passed"
    assert "refill__effects" in red(project, pharmacy(spare=1))


def test_the_pin_that_is_advised_is_the_key_that_a_booking_lacks(project):
    vets = {"GET /vets": op(returns=listing(obj(id=NUMBER))), "GET /vets/{id}": op(returns=obj(id=NUMBER))}
    visits = {
        "POST /visits": op(obj(vet_id_=NUMBER, reason_=TEXT), VISIT, 201),
        "GET /visits/{id}": op(returns=VISIT),
        "POST /visits/{id}/cancel": op(returns=VISIT, operationId="cancel"),
    }
    project.generate(vets | visits)
    assert 'since POST /visits is skipped; pin "visits.vet_id"' in project.cases["cancel"]["skip"]
    Path("lingtest.toml").write_text('[values]\n"visits.vet_id" = 1\n')
    project.generate(vets | visits)
    assert not [name for name, case in project.cases.items() if "skip" in case]


def test_one_calendar_for_all_with_a_duration_in_the_place_of_an_end(project):
    def studio(fault=None):
        api = Store()

        def span(lesson):
            start = datetime.fromisoformat(lesson["starts_at"])
            return start, start + timedelta(minutes=lesson["duration_minutes"] + (fault == "needs_a_gap"))

        def save(seen):
            old = api.things.get(seen.path, {})
            start, end = span(new := old | seen.json)
            others = (span(it) for it in api.things.values() if it is not old)
            if any(start < its_end and its_start < end for its_start, its_end in others):
                return Reply(409, {"message": "that is booked"})
            old.update(new | {"duration_minutes": old["duration_minutes"]} if old and fault == "keeps_length" else new)
            return old if seen.method == "PATCH" else None

        api.rules["(POST|PATCH) /lessons.*"] = save
        return api

    start = TIME | {"examples": ["2035-03-12T14:00:00Z"]}
    minutes = NUMBER | {"minimum": 15, "maximum": 120, "multipleOf": 15}
    lesson = obj(id=NUMBER, topic=TEXT, starts_at=TIME, duration_minutes=NUMBER)
    operations = collection("/lessons", obj(topic_=TEXT, starts_at_=start, duration_minutes_=minutes), lesson)
    operations["PATCH /lessons/{id}"] = op(obj(starts_at=start, duration_minutes=minutes), lesson, operationId="move")
    project.generate(operations, "--kind", "happy,lifecycle")
    project.calibrate(studio())
    booked = studio()
    booked.things["/lessons/1"] = {"id": 1, "starts_at": "2035-03-12T14:00:00Z", "duration_minutes": 60}
    assert red(project, booked) == set()
    assert red(project, studio("needs_a_gap")) == {"post_lessons__overlap"}
    assert red(project, studio("keeps_length")) == {"move__read_back"}


def test_a_period_that_an_action_gives_and_no_stage_that_only_goes_back(project):
    def conference(gap=0):
        api = Store()

        def act(seen):
            path, _, action = seen.path.rpartition("/")
            talk = api.things[path]
            if action == "unschedule":
                return Reply(409) if talk["status"] == "new" else talk.update(status="new", starts_at=None) or talk
            start = datetime.fromisoformat(seen.json["starts_at"])
            others = (it for it in children(api, path.rpartition("/")[0]) if it is not talk and it.get("starts_at"))
            if any(abs(datetime.fromisoformat(it["starts_at"]) - start) < timedelta(minutes=60 + gap) for it in others):
                return Reply(409)
            talk.update(seen.json, status="scheduled", ends_at=(start + timedelta(hours=1)).isoformat())
            return talk

        def submit(seen):
            api.create(seen).update(status="new")
            return Reply(201, children(api, seen.path)[-1])

        api.rules = {"POST .*schedule": act, r"POST /rooms/\d+/talks": submit}
        return api

    named, thing, talks = obj(name_=TEXT), obj(id=NUMBER, name=TEXT), "/rooms/{room_id}/talks"
    operations = collection("/rooms", named, thing) | collection(talks, named, thing)
    operations[f"POST {talks}/{{id}}/schedule"] = op(obj(starts_at_=TIME), thing, operationId="schedule")
    operations[f"POST {talks}/{{id}}/unschedule"] = op(returns=thing)
    project.generate(operations, "--kind", "happy,lifecycle", numbers=("id", "room_id"))
    project.calibrate(conference())
    assert (red(project, conference()), red(project, conference(gap=1))) == (set(), {"schedule__overlap"})
    assert not [name for name, it in project.cases.items() if "unschedule" in str(it.get("needs"))]


def test_an_approval_is_refused_for_a_period_that_encloses_another(project):
    def museum(sees_enclosed=True):
        def approve(seen):
            loan = api.things[seen.path.removesuffix("/approve")]
            for other in (
                it for it in children(api, "/loans") if it.get("status") and it["work_id"] == loan["work_id"]
            ):
                has_an_end_inside = any(other["start"] <= loan[it] <= other["end"] for it in ("start", "end"))
                if has_an_end_inside or (sees_enclosed and loan["start"] < other["start"] < loan["end"]):
                    return Reply(409)
            return loan.update(status="approved") or loan

        api = Store({"POST .*/approve": approve})
        return api

    days = {
        f"{name}_": TEXT | {"format": "date", "examples": [f"2031-0{it}-10"]} for name, it in (("start", 3), ("end", 5))
    }
    operations = collection("/works", obj(name_=TEXT), obj(id=NUMBER, name=TEXT))
    operations |= collection("/loans", obj(name_=TEXT, work_id_=NUMBER, **days), obj(id=NUMBER, name=TEXT, status=TEXT))
    project.generate(operations | {"POST /loans/{id}/approve": op(operationId="approve")}, "--kind", "happy,lifecycle")
    project.calibrate(museum())
    assert (red(project, museum()), red(project, museum(sees_enclosed=False))) == (set(), {"approve__rival"})


def test_an_action_that_moves_the_start_moves_the_end(project):
    def school(moves_the_end=True):
        def with_end(lesson):
            end = datetime.fromisoformat(lesson["starts_at"]) + timedelta(hours=1)
            return lesson.update(ends_at=end.isoformat()) or lesson

        def move(seen):
            lesson = api.things[seen.path.removesuffix("/reschedule")]
            lesson |= seen.json
            return with_end(lesson) if moves_the_end else lesson

        api = Store(
            {"POST .*/lessons": lambda seen: Reply(201, with_end(api.create(seen))), "POST .*/reschedule": move}
        )
        return api

    lessons = "/pupils/{pupil_id}/lessons"
    operations = collection("/pupils", obj(name_=TEXT), obj(id=NUMBER, name=TEXT))
    operations |= collection(lessons, obj(reason_=TEXT, starts_at_=TIME), VISIT)
    operations[f"POST {lessons}/{{id}}/reschedule"] = op(obj(starts_at_=TIME), VISIT, operationId="move")
    project.generate(operations, "--kind", "happy,lifecycle", numbers=("id", "pupil_id"))
    project.calibrate(school())
    assert (red(project, school()), red(project, school(moves_the_end=False))) == (set(), {"move__computed"})
