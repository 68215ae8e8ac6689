"""A discriminator on a parent picks the child that judges a response; and what is `writeOnly` stays out of one."""

import json

import pytest

from tests.support.judges import judges_of
from tests.support.server import Reply
from tests.support.small_specs import content, having, ref

TEXT, WHOLE, CLOSED = {"type": "string"}, {"type": "integer"}, {"additionalProperties": False}
ANIMAL = having("kind", kind=TEXT) | {"discriminator": {"propertyName": "kind"}}
OPEN = {
    "Animal": ANIMAL,
    "Goat": {"allOf": [ref("Animal"), having("horns", horns=WHOLE)]},
    "Kid": {"allOf": [ref("Goat"), having(age=WHOLE)]},
    "Hen": {"allOf": [ref("Animal"), having(eggs=WHOLE)], "x-ms-discriminator-value": "#hen"},
    "Alias": ref("Animal"),
}
SHUT = {name: schema | CLOSED if name != "Alias" else schema for name, schema in OPEN.items()}
USES = {
    "a reference": ref("Animal"),
    "an alias": ref("Alias"),
    "nullable": {"allOf": [ref("Animal")], "nullable": True},
    "with more": {"allOf": [ref("Animal"), having(note=TEXT)]},
    "a branch": {"oneOf": [ref("Animal"), TEXT]},
}


@pytest.mark.parametrize("version", ["2.0", "3.0.3", "3.1.0"])
@pytest.mark.parametrize("family", [OPEN, SHUT], ids=["open", "closed"])
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_the_tag_picks_the_subtype(tmp_path, use, family, version):
    schema = {"type": "array", "items": use}
    judges = judges_of({"schema": schema} if version == "2.0" else content(schema), tmp_path, version, **family)
    right = [{"kind": "Animal"}, {"kind": "Goat", "horns": 2}, {"kind": "Kid", "horns": 0, "age": 1}]
    assert judges.faults(Reply(200, [*right, {"kind": "#hen", "eggs": 1}, {"kind": "goat", "horns": 2}])) == []
    for wrong, fault in [
        ({"kind": "Goat"}, "/*/horns required"),
        ({"kind": "Kid", "horns": 0, "age": "one"}, "/*/age type"),
        ({"kind": "#hen", "eggs": "one"}, "/*/eggs type"),
        ({}, "/*/kind required"),
    ]:
        assert judges.faults(Reply(200, [wrong])) == [f"body: {fault}"]


@pytest.mark.parametrize("closing", ["additionalProperties", "unevaluatedProperties"])
def test_a_closed_family_admits_only_the_properties_of_the_subtype(tmp_path, closing):
    judges = judges_of(content(ref("Animal")), tmp_path, "3.1.0", **OPEN | {"Animal": ANIMAL | {closing: False}})
    assert judges.faults(Reply(200, {"kind": "Goat", "horns": 2})) == []
    for wrong in ({"kind": "Goat", "horns": 2, "eggs": 1}, {"kind": "Animal", "eggs": 1}):
        assert judges.faults(Reply(200, wrong)) == [f"body: /eggs {closing}"]


def test_a_child_stands_for_its_own_children_and_not_for_its_siblings(tmp_path):
    judges = judges_of(content(ref("Goat")), tmp_path, **OPEN)
    assert judges.faults(Reply(200, {"kind": "Kid", "horns": 0, "age": ""})) == ["body: /age type"]
    assert judges.faults(Reply(200, {"kind": "#hen"})) == ["body: /horns required"]


def test_a_mapping_may_name_a_stranger_a_default_and_a_second_discriminator(tmp_path):
    mapping = {"propertyName": "kind", "mapping": {"s": "Stranger", "d": "Dog"}, "defaultMapping": "Goat"}
    family = OPEN | {
        "Animal": ANIMAL | {"discriminator": mapping},
        "Stranger": having(legs=WHOLE),
        "Dog": {"allOf": [ref("Animal")], "discriminator": {"propertyName": "breed"}},
        "Pug": {"allOf": [ref("Dog"), having(folds=WHOLE, friend=ref("Animal"))]},
    }
    judges = judges_of(content(ref("Animal")), tmp_path, "3.2.0", **family)
    assert judges.faults(Reply(200, {"kind": "s", "legs": ""})) == ["body: /legs type"]
    assert judges.faults(Reply(200, {"kind": "new"})) == ["body: /horns required"]
    pug = {"kind": "d", "breed": "Pug", "folds": "", "friend": {"kind": "Goat"}}
    assert judges.faults(Reply(200, pug)) == ["body: /folds type", "body: /friend/horns required"]


@pytest.mark.parametrize("is_listed", [True, False])
def test_the_family_may_be_in_other_files(tmp_path, is_listed):
    goat = {"allOf": [{"$ref": "all.json#/Animal"}, having("horns")]}
    (tmp_path / "all.json").write_text(json.dumps({"Animal": ANIMAL} | ({} if is_listed else {"Goat": goat})))
    (tmp_path / "ibex.json").write_text(json.dumps(goat))
    listed = {"Animal": {"$ref": "all.json#/Animal"}} | ({"Goat": {"$ref": "ibex.json"}} if is_listed else {})
    judges = judges_of(content(ref("Animal")), tmp_path, **listed)
    assert judges.faults(Reply(200, {"kind": "Goat"})) == ["body: /horns required"]


def test_a_broken_alias_of_a_child_costs_no_check(tmp_path):
    family = OPEN | {"Odd": ref("Loop"), "Loop": ref("Animal") | {"title": ""}, "Animal": ANIMAL | {"$ref": 1}}
    judges = judges_of(content(ref("Animal")), tmp_path, "3.1.0", **family)
    assert judges.faults(Reply(200, {"kind": "Goat"})) == ["body: /horns required"]


def test_a_child_that_leads_back_to_its_parent_ends(tmp_path):
    family = OPEN | {
        "Any": {"anyOf": [ref("Animal"), TEXT]},
        "Odd": {"allOf": [ref("Animal"), ref("Any"), having("a")]},
    }
    judges = judges_of(content(ref("Animal")), tmp_path, **family)
    assert [judges.faults(Reply(200, {"kind": "Odd", key: 1})) for key in "ab"] == [[], ["body: /a required"]]


SECRET = TEXT | {"writeOnly": True, "minLength": 20}
HOLDERS = {
    "plain": having("pin", pin=SECRET),
    "behind a reference": having(pin=ref("Secret")),
    "beside a reference": having(pin=ref("Text") | {"writeOnly": True}),
    "in allOf": {"allOf": [having(pin=TEXT), having(pin={"allOf": [ref("Secret")]})]},
    "in a closed allOf": {"allOf": [having(pin=SECRET) | CLOSED, having(name=TEXT)]},
    "in a branch": {"oneOf": [having(pin=SECRET), TEXT]},
}


@pytest.mark.parametrize("version", ["3.0.3", "3.1.0"])
@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_a_write_only_property_must_not_come_back(tmp_path, holder, version):
    judges = judges_of(content(having(users={"items": holder})), tmp_path, version, Secret=SECRET, Text=TEXT)
    assert judges.faults(Reply(200, {"users": [{}, {"pin": ""}, {"pin": "**********"}]})) == []
    leak = Reply(200, {"users": [{"pin": "8841"}]})
    assert judges.faults(leak) == ["body: /users/*/pin writeOnly"]
    assert "8841" not in repr([judges.engine(leak), judges.export(leak)])


@pytest.mark.parametrize(
    ("schema", "value"),
    [(having(pin=SECRET | {"nullable": True}), None), (having(pin=TEXT | {"writeOnly": True, "readOnly": True}), "1")],
)
def test_what_is_no_leak(tmp_path, schema, value):
    assert judges_of(content(schema), tmp_path).faults(Reply(200, {"pin": value})) == []
