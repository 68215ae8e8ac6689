"""Rules that only the server knows: what it refuses, what rests on what, and what changes by itself."""

import json
import shutil
import time

import pytest

from tests.support.calibrated import red
from tests.support.hotel import Hotel, operations
from tests.support.lending import SETTINGS
from tests.support.rest import NUMBER, TEXT, Store, collection, obj, op
from tests.support.server import Reply

KINDS = ("--kind", "happy,boundary,lifecycle,query,isolation")


@pytest.fixture
def hotel(project, tmp_path_factory):
    """The project, calibrated against the healthy hotel. That is done once."""
    kept = tmp_path_factory.getbasetemp() / "hotel"
    if not kept.exists():
        project.file.with_name("lingtest.toml").write_text(SETTINGS)
        project.generate(operations(), *KINDS)
        done = project.calibrate(api := Hotel())
        assert (done.code, "suspected" in done.out, "not fully tried" in done.out) == (0, False, False), done.text
        assert not any(api.tables.values())
        shutil.copytree(project.file.parent, kept)
    shutil.copytree(kept, project.file.parent, dirs_exist_ok=True)
    return project


def test_the_healthy_server_is_green_and_left_empty(hotel):
    assert red(hotel, api := Hotel()) == set()
    assert not any(api.tables.values())


@pytest.mark.parametrize(
    ("fault", "case"),
    [
        ("zero_is_default", "add_room__limits"),
        ("skips_null", "change_room__read_back"),
        ("renames_to_a_twin", "change_room__twice"),
        ("booking_unchecked", "book__ranges"),
        ("removes_used_room", "remove_room__in_use"),
        ("forgets_past_stays", "remove_room__dependents_later"),
        ("keeps_nights", "remove_stay__later"),
        ("false_is_unset", "rooms__filters"),
        ("counts_all", "rooms__filters"),
        ("since_is_after", "stays__filters"),
        ("oldest_last", "stays__sorting"),
        ("sorts_each_page", "stays__paging"),
        ("counts_the_page", "stays__paging"),
        ("change_unchecked", "change_stay__ranges"),
        ("cuts_name", "add_room__limits"),
        ("last_for_latest", "book__sums"),
        ("stale_room_name", "change_room__dependents"),
        ("closes_booked_room", "book__blocks"),
        ("takes_any_cleaner", "book__foreign_key"),
    ],
)
def test_a_regression_turns_its_case_red(hotel, fault, case):
    assert case in red(hotel, Hotel(fault))


def test_what_a_deletion_takes_along_stays_gone(project):
    project.generate(operations(), "--kind", "happy,lifecycle")
    project.calibrate(Hotel(cascades=True))
    assert red(project, Hotel("leaves_orphans", cascades=True)) == {
        "remove_room__dependents",
        "remove_room__dependents_later",
    }


@pytest.mark.parametrize(("most", "status"), [(100, "xfailed"), (499, "failed")])
def test_a_limit_that_another_rule_hides_is_known_and_one_that_is_off_by_one_is_red(project, most, status):
    project.generate(operations(), "--kind", "happy,boundary")
    done = project.calibrate(Hotel(most_guests=most))
    assert project.run(Hotel(most_guests=most))["book__max_guests"] == status
    assert ("guests is refused well inside" in done.out) == (status == "xfailed")


def test_a_number_that_changes_by_itself_is_left_at_its_default(project):
    api, made = Store(), {}

    def read(seen):
        if thing := api.things.get(seen.path):
            drained = int(thing.get("rate", 0) * (time.monotonic() - made.setdefault(seen.path, time.monotonic())))
            return thing | {"level": thing.get("level", 0) and thing["level"] - drained}
        return None

    api.rules["GET /tanks/.*"] = read
    fields = {"level": NUMBER, "rate": NUMBER}
    project.generate(collection("/tanks", obj(name_=TEXT, **fields), obj(id=NUMBER, name=TEXT, **fields)), *KINDS)
    project.calibrate(api)
    assert project.cases["post_tanks__read_back"]["body"].keys() == {"name", "rate"}


def cars(**rule):
    api = Store()

    def refuse_twin(seen):
        is_taken = any(it["plate"] == seen.json["plate"] for it in api.things.values() if "plate" in it)
        return Reply(400, {"detail": "Another car has this plate"}) if is_taken else None

    api.rules["POST /cars"] = refuse_twin
    plate, part = TEXT | rule, obj(id=NUMBER, name=TEXT)
    spec = collection("/cars", obj(plate_=plate, notes=TEXT), obj(id=NUMBER, plate=plate, notes=TEXT))
    return api, spec | collection("/cars/{car_id}/parts", obj(name_=TEXT), part)


@pytest.mark.parametrize(
    ("rule", "written"),
    [
        ({"maxLength": 12}, "${unique}"),
        ({"maxLength": 8}, "${lower:7}"),
        ({"pattern": "^[A-Z]{2}-[0-9]{3}$", "example": "AB-123"}, "${upper:2}-${digits:3}"),
        ({"pattern": "^CAR-[0-9]{3}$", "example": "CAR-123"}, "CAR-${digits:3}"),
        ({"type": "integer", "maximum": 99999}, "${number:5}"),
    ],
)
def test_a_field_that_cannot_be_sent_twice_is_made_to_differ_whatever_the_error_says(project, rule, written):
    api, spec = cars(**rule)
    project.generate(spec, numbers=("id", "car_id"))
    project.calibrate(api)
    car = project.content["resources"]["car"]
    assert car.get("let", car["body"])["plate"] == written
    assert red(project, api) == set()


def test_a_thing_of_which_there_can_be_one_is_calibrated_and_recorded(project, monkeypatch):
    monkeypatch.setattr("pytest_lingtest.snapshot.rounds._PAUSE_S", 0)
    api, spec = cars(enum=["only"])
    project.generate(spec, numbers=("id", "car_id"))
    project.calibrate(api)
    assert project.snapshot(api).code == 0
    assert set(project.run(api).values()) == {"passed"}


def test_a_thing_that_a_lasting_record_refers_to_stops_no_other_case(project):
    api = Store()
    is_billed = lambda seen: any(seen.path == f"/meters/{it.get('meter_id')}" for it in api.things.values())  # noqa: E731
    api.rules["DELETE /meters/.*"] = lambda seen: Reply(409) if is_billed(seen) else None
    bills = {"POST /bills": op(obj(meter_id_=NUMBER, note_=TEXT), obj(id=NUMBER, note=TEXT), 201)}
    project.generate(collection("/meters", obj(name_=TEXT), obj(id=NUMBER, name=TEXT)) | bills)
    content = project.content
    project.file.write_text(
        json.dumps(content | {"cases": [it | {"id": f"{it['id']}{n}"} for n in range(4) for it in content["cases"]]})
    )
    assert red(project, api) == set()
    assert sum(path.startswith("/meters/") for path in api.things) == 4


def test_a_refused_cleanup_is_tried_again_after_the_thing_that_referred_to_it(project):
    project.generate(operations())
    content = project.content
    content["resources"]["later_room"] = {"like": "room"}
    move = {"method": "PATCH", "path": "/stays/${stay.id}", "body": {"room_id": "${later_room.id}"}}
    project.file.write_text(json.dumps(content | {"cases": [{"id": "move", "needs": ["stay"]} | move]}))
    assert project.run(api := Hotel()) == {"move": "passed"}
    assert not any(api.tables.values())
