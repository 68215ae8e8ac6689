"""`marks` and `fixture` in the loader, the JSON Schema, regeneration and `expand`."""

import json

import jsonschema_rs
import pytest

from pytest_lingtest.artifacts.catalog import json_schema
from pytest_lingtest.cases.suite import load_suite, load_suites
from pytest_lingtest.errors import InputError
from tests.support.cli import lingtest
from tests.support.engine import step
from tests.support.generated import Project

DATABASE = {"name": "django_db", "kwargs": {"transaction": True}}
MARKS = ["slow", DATABASE, {"name": "timeout", "args": [5]}]


def content(resources=None, **keys):
    return {"schema_version": 2, "resources": resources or {}, "cases": [step("GET /", id="a", **keys)]}


def load(folder, written):
    (folder / "cases.json").write_text(json.dumps(written, indent=1))
    return load_suite(folder / "cases.json")


def marks_of(cases):
    return {case.id: case.to_json().get("marks") for case in cases}


def test_variants_inherit_marks_and_expand_writes_them_out(tmp_path):
    variants = [{"id": "b"}, {"id": "c", "expected_status": 404}, {"id": "d", "marks": ["other"]}]
    written = content({"users": {"fixture": "make_user", "count": 2}}, marks=MARKS, variants=variants)
    written["cases"] += [step("GET /", id="a__gone"), step("GET /", id="a__plain", marks=[])]
    expected = dict.fromkeys(["a", "a__b", "a__c", "a__gone"], MARKS) | {"a__d": ["other"], "a__plain": []}
    loaded = load(tmp_path, written)
    assert marks_of(loaded.cases) == expected
    assert [(it.name, it.args, it.kwargs) for it in loaded.cases[0].marks[:2]] == [
        ("slow", [], {}),
        ("django_db", [], {"transaction": True}),
    ]
    assert jsonschema_rs.is_valid(json_schema("cases"), written)
    assert lingtest("expand", tmp_path / "cases.json", "-o", tmp_path / "plain").code == 0
    (plain,) = load_suites([tmp_path / "plain"])
    assert marks_of(plain.file.cases) == expected
    assert plain.file.to_json()["resources"] == written["resources"]


@pytest.mark.parametrize(
    ("written", "problem", "is_in_the_schema"),
    [
        (content(marks="slow"), "cases[0].marks: ", True),
        (content(marks=[5]), "cases[0].marks[0]: a mark is a name", True),
        (content(marks=["a b"]), "is not a Python name", False),
        (content(marks=[{"name": "a", "kwarg": {}}]), 'did you mean "kwargs"', True),
        (content(marks=[{"name": "skipif", "args": ["1 == 1"]}]), "pytest would run this text", False),
        (content(marks=[{"name": "xfail", "kwargs": {"condition": "1"}}]), "pytest would run this text", False),
        (content(marks=["parametrize"]), 'write "variants"', False),
        (content({"r": {"fixture": "a.b"}}), "resources.r.fixture: 'a.b' is not a Python name", True),
        (content({"r": {"fixture": "f", "scope": "worker"}}), "resources.r.scope: a fixture", True),
        (content({"r": step("GET /", fixture="f")}), "resources.r.method: a fixture", True),
        (content({"r": {"fixture": "f"}, "s": {"like": "r", "body": {}}}), "resources.s.body: a fixture", False),
        (content({"r": {"fixture": "f", "count": 2}}, query={"a": "${r.2.id}"}), "numbered from 0 to 1", False),
    ],
)
def test_bad_input_names_its_line(tmp_path, written, problem, is_in_the_schema):
    with pytest.raises(InputError, match=r"cases\.json:\d+: ") as caught:
        load(tmp_path, written)
    assert problem in str(caught.value)
    assert not (is_in_the_schema and jsonschema_rs.is_valid(json_schema("cases"), written))


def test_marks_survive_regeneration_and_do_not_stop_it(tmp_path):
    project = Project(tmp_path)
    project.generate("--kind", "all")
    project.edit_case("delete_user", marks=MARKS)
    assert project.is_settled()
    project.set_status("/users/{id}", "delete", "204")
    assert project.generate().code == 0
    family = {name: case for name, case in project.cases().items() if name.startswith("delete_user")}
    assert family["delete_user"].expected_status == 204
    assert {"delete_user__gone", "delete_user__unknown_id"} < family.keys()
    assert marks_of(family.values()) == dict.fromkeys(family, MARKS)


def test_a_fixture_that_a_person_put_in_place_of_a_resource_stays(tmp_path):
    project = Project(tmp_path)
    project.generate("--kind", "all")
    before = project.cases().keys()
    project.edit(lambda data: data["resources"].update(user={"fixture": "user"}))
    assert project.generate().code == 0
    assert json.loads(project.output.read_text())["resources"] == {"user": {"fixture": "user"}}
    assert project.cases().keys() == before
