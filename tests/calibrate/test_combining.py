"""Where an error names every invalid field, one request checks several, and misses nothing that one each would find."""

import json

import pytest
from jsonschema import Draft202012Validator

from tests.support.calibrated import red
from tests.support.cli import lingtest
from tests.support.rest import NUMBER, TEXT, Store, collection, obj
from tests.support.server import Reply

COMBINED = {"several_missing", "several_wrong_types", "several_invalid", "several_below_min", "several_null"}


def body(most=50, **more):
    number = NUMBER | {"minimum": 1, "maximum": most}
    return obj(label_=TEXT, size_=number, floor=number, **more)


def operations(schema):
    return collection("/rooms", schema, obj(id=NUMBER, label=TEXT))


def by_field(fields, _):
    return {it: ["is wrong"] for it in fields}


def as_pydantic(fields, sent):
    return {"detail": [{"loc": ["body", it], "input": sent.get(it, sent)} for it in fields]}


def rooms(schema, error=by_field, unchecked=None):
    """`unchecked` is a field with the keyword that is not enforced for it."""

    def validate(seen):
        broken = [(it.path[0], it.validator) for it in Draft202012Validator(schema).iter_errors(seen.json) if it.path]
        broken += [(name, "required") for name in schema["required"] if name not in seen.json]
        fields = [name for name, keyword in broken if (name, keyword) != unchecked]
        return Reply(422, error(fields, seen.json)) if fields else None

    return Store({"POST /rooms": validate})


def variants(project):
    return {it["id"]: it for it in project.cases["post_rooms"]["variants"]}


def calibrated(project, schema, **server):
    project.generate(operations(schema), "--kind", "happy,negative")
    before = variants(project).keys()
    project.calibrate(rooms(schema, **server))
    return before


def edit(project, change):
    content = project.content
    change(next(it for it in content["cases"] if it["id"] == "post_rooms")["variants"])
    project.file.write_text(json.dumps(content))


@pytest.mark.parametrize("error", [by_field, as_pydantic])
def test_one_request_takes_the_place_of_several_and_finds_each_lost_check(project, error):
    calibrated(project, body(), error=error)
    assert variants(project).keys() == COMBINED
    assert red(project, rooms(body(), error)) == set()
    lost = {("floor", "maximum"): "invalid", ("size", "minimum"): "below_min", ("size", "required"): "missing"}
    for unchecked, name in lost.items():
        assert red(project, rooms(body(), error, unchecked)) == {f"post_rooms__several_{name}"}
    assert lingtest("generate", project.spec, "-o", project.file, "--check").code == 0


@pytest.mark.parametrize(
    "error",
    [lambda fields, _: {"error": f"{fields[0]} is wrong"}, lambda *_: {"help": "Send label, size and floor"}],
    ids=["first only", "always all"],
)
def test_nothing_is_combined_where_the_error_does_not_tell_the_fields_apart(project, error):
    assert calibrated(project, body(), error=error) == variants(project).keys()


def test_a_name_that_the_error_only_repeats_proves_nothing(project):
    calibrated(project, body(), error=lambda fields, sent: {"wrong": fields, "request": sent})
    assert not variants(project).keys() & COMBINED


def test_a_field_whose_name_is_in_every_error_keeps_its_case(project):
    schema = body(title=TEXT)
    calibrated(project, schema, error=lambda fields, _: {"title": "Bad request", "errors": fields})
    assert variants(project).keys() == {*COMBINED, "wrong_type_title", "null_title"}


def test_a_value_that_is_wrongly_taken_keeps_its_red_case(project):
    calibrated(project, body(), unchecked=("floor", "maximum"))
    assert red(project, rooms(body(), unchecked=("floor", "maximum"))) == {"post_rooms__floor_above_max"}


def test_another_calibration_does_not_hide_a_lost_check(project):
    schema = body(beds=NUMBER | {"maximum": 4})
    calibrated(project, schema)
    project.calibrate(rooms(schema, unchecked=("beds", "maximum")))
    assert red(project, rooms(schema, unchecked=("beds", "maximum"))) == {"post_rooms__several_invalid"}


def test_the_values_follow_the_spec_and_a_new_field_joins_at_the_next_calibration(project):
    calibrated(project, body())
    project.generate(operations(schema := body(most=90, beds=NUMBER | {"maximum": 4})))
    assert variants(project).keys() == {*COMBINED, "wrong_type_beds", "beds_above_max", "null_beds"}
    assert red(project, rooms(schema)) == set()
    project.calibrate(rooms(schema))
    assert variants(project).keys() == COMBINED


@pytest.mark.parametrize("decide", [list.remove, lambda _, variant: variant.update(skip="staging hides its errors")])
def test_the_cases_come_back_for_good_once_a_person_rules_the_combined_one_out(project, decide):
    calibrated(project, body())
    edit(project, lambda some: decide(some, next(it for it in some if it["id"] == "several_invalid")))
    project.generate(operations(body()))
    project.calibrate(rooms(body()))
    assert {"size_above_max", "floor_above_max"} <= variants(project).keys()
    assert project.run(rooms(body())).get("post_rooms__several_invalid", "skipped") == "skipped"


def test_a_value_whose_case_a_person_deleted_is_not_sent(project):
    project.generate(operations(body()), "--kind", "happy,negative")
    edit(project, lambda some: some.remove(next(it for it in some if it["id"] == "floor_above_max")))
    project.calibrate(rooms(body()))
    assert "several_below_min" in variants(project)
    assert not [it for it in project.server.seen if it.method == "POST" and it.json.get("floor") == 51]


def test_no_invalid_write_is_tried_on_a_server_that_shows_no_sign_of_checking(project):
    project.generate(operations(body()), "--kind", "happy,negative")
    project.calibrate(Store())
    assert all(isinstance(it.json.get("label"), str) for it in project.server.seen if it.method == "POST")
