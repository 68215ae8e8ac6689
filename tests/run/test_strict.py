"""`contract_strict` judges a response by the letter of the specification."""

import json

import pytest

from tests.support.cli import lingtest
from tests.support.judges import judges_of
from tests.support.project import Project, case
from tests.support.server import Reply
from tests.support.small_specs import content, having, ref

TEXT, WHOLE, NULLABLE = {"type": "string"}, {"type": "integer"}, {"nullable": True}
COMPONENTS = {
    "Text": TEXT,
    "Animal": having(kind=TEXT) | {"discriminator": {"propertyName": "kind"}},
    "Goat": {"allOf": [ref("Animal"), having("horns")]},
    "Hen": {"allOf": [ref("Animal"), having("eggs")]},
}
BOTH = {"oneOf": [ref("Goat"), ref("Hen")]}
GOAT = {"kind": "Goat", "horns": 2}
# A version, a schema, a value that is right by the letter, and one that only lenience admits.
LENIENCES = {
    "nullable beside $ref": ("3.0.3", ref("Text") | NULLABLE, "a", None),
    "nullable beside allOf": ("3.0.3", {"allOf": [TEXT]} | NULLABLE, "a", None),
    "nullable beside enum": ("3.0.3", TEXT | {"enum": ["a"]} | NULLABLE, "a", None),
    "nullable in 3.1": ("3.1.0", TEXT | NULLABLE, "a", None),
    "null in two branches": ("3.0.3", {"oneOf": [TEXT | NULLABLE, WHOLE | NULLABLE]}, 1, None),
    "date-time": ("3.0.3", TEXT | NULLABLE | {"format": "date-time"}, None, "2024-02-29T08:15:00"),
    "uri": ("3.1.0", {"format": "uri"}, "https://example.com", "/relative"),
    "duration": ("3.1.0", {"format": "duration"}, "PT5S", "5s"),
    "byte": ("3.0.3", {"format": "byte"}, "YQ==", "a"),
    "closed member": (
        "3.0.3",
        {"allOf": [having(a=TEXT) | {"additionalProperties": False}, having(b=TEXT)]},
        {"a": ""},
        {"b": ""},
    ),
    "overlapping branches": ("3.0.3", BOTH, GOAT, GOAT | {"eggs": 0}),
    "unknown tag of a union": ("3.0.3", BOTH, GOAT, GOAT | {"kind": "Yak"}),
    "unknown tag of a parent": ("3.0.3", ref("Animal"), GOAT, {"kind": "Yak"}),
    "masked secret": ("3.0.3", having("pin", pin={"writeOnly": True}), {}, {"pin": "***"}),
    "enum of another type": ("3.0.3", TEXT | {"enum": ["a", 1]}, "a", "1"),
}


@pytest.mark.parametrize(("version", "schema", "right", "lenient"), LENIENCES.values(), ids=LENIENCES)
def test_a_lenience_is_the_default_and_can_be_turned_off(tmp_path, version, schema, right, lenient):
    for strict in (False, True):
        judges = judges_of(content(having(x=schema)), tmp_path, version, strict=strict, **COMPONENTS)
        assert [bool(judges.faults(Reply(200, {"x": x}))) for x in (right, lenient)] == [False, strict]


@pytest.mark.parametrize(
    ("version", "response", "reply"),
    [
        ("3.0.3", content(having("a"), "*/*"), Reply(404, "")),
        ("3.0.3", content(having("a", a=TEXT), "text/xml"), Reply(200, "<r><A/></r>", {"content-type": "text/xml"})),
        ("2.0", {"schema": {"type": "file"}, "produces": ["image/png"]}, Reply(200, "a", {"content-type": "text/csv"})),
    ],
)
def test_so_is_that_about_other_bodies(tmp_path, version, response, reply):
    found = [judges_of(response, tmp_path, version, strict=strict).faults(reply) for strict in (False, True)]
    assert [*map(bool, found)] == [False, True]


@pytest.fixture
def project(pytester, monkeypatch, server):
    project = Project(pytester, monkeypatch)
    body = content(having("at", at={"allOf": [TEXT | {"enum": [1]}], **NULLABLE}))
    paths = {"/a": {"get": {"responses": {"200": body}}, "put": {"requestBody": body, "responses": {"200": {}}}}}
    project.write("openapi.json", {"openapi": "3.0.3", "paths": paths})
    project.cases([case("a", "/a")], spec="../openapi.json")
    project.write("lingtest.toml", f'base_url = "{server.url}"')
    server.routes = {"*": {"at": None}}
    return project


def test_every_face_has_the_setting(project, server):
    assert [lingtest("run", "cases", *flags).code for flags in ([], ["--contract-strict"])] == [0, 1]
    assert [project.pytest(*flags).ret for flags in ([], ["--lingtest-contract-strict"])] == [0, 1]
    assert lingtest("export", "cases", "-o", "exported", "--contract-strict").code == 0
    assert json.loads((project.path / "exported" / "contract.json").read_text())["strict"] is True
    project.write("lingtest.toml", f'base_url = "{server.url}"\ncontract_strict = true')
    assert lingtest("run", "cases").code == 1


def test_generated_cases_do_not_depend_on_it(project):
    for folder, flags in (("lenient", []), ("strict", ["--contract-strict"])):
        assert lingtest("generate", "openapi.json", "-o", f"{folder}/api.json", *flags).code == 0
    assert (project.path / "strict/api.json").read_text() == (project.path / "lenient/api.json").read_text()
