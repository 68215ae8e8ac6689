"""`lingtest explain`, and the pins that it advises."""

import json
import re
from pathlib import Path

import pytest

from tests.support.cli import lingtest
from tests.support.rest import NUMBER, TEXT, collection, document, obj, op

THING = obj(id=NUMBER | {"readOnly": True}, name=TEXT, token=TEXT)
OPERATIONS = (
    collection("/users", obj(name_=TEXT, password=TEXT), THING)
    | collection("/users/{user_id}/notes", obj(text_=TEXT), obj(id=NUMBER))
    | {
        "POST /rates/reset": op(obj(), operationId="resetRates"),
        "POST /enrol": op(obj(name_=TEXT), obj(id=NUMBER), 201),
        "DELETE /agents/{id}": op(status=204),
        "POST /zones/{id}/scan": op(),
    }
)


@pytest.fixture(autouse=True)
def spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spec.json").write_text(json.dumps(document(OPERATIONS)))


def explain(*flags, settings=""):
    Path("lingtest.toml").write_text(settings, "utf-8")
    return lingtest("explain", "spec.json", *flags)


def explained(settings=""):
    done = explain("--format", "json", settings=settings)
    assert done.code == 0, done.text
    return json.loads(done.out)


def test_text_says_where_a_key_comes_from_and_by_which_rule():
    done = explain("--operation", "delete /users/{user_id}/notes/{id}")
    assert "path.id: own, from POST /users/{user_id}/notes at $.id (parent_collection)" in done.out
    assert 'pin under [producers] or [values]: "notes.id"' in done.out
    assert "parent_collection: POST /things makes what /things/{id} names" in done.out
    assert re.findall(r"(?m)^Entity .*", done.out) == ["Entity user", "Entity note, in user"]
    assert "/rates" not in done.out


def test_json_has_the_entities_and_every_operation():
    found = explained()
    assert found["operations"].keys() == OPERATIONS.keys()
    reset = found["operations"]["POST /rates/reset"]
    assert (reset["effect"], reset["evidence"]) == ("server", "destructive_verb")
    assert "reset" in found["rules"]["destructive_verb"]
    user = found["entities"][0]
    assert (user["name"], user["keys"], user["operations"]["create"]) == ("user", ["id"], ["POST /users"])
    fields = [user[kind] for kind in ("writable", "read_only", "secret")]
    assert fields == [["name", "password"], ["id", "token"], ["token", "password"]]


def test_a_skip_is_the_one_that_generate_writes():
    lingtest("generate", "spec.json", "-o", "cases.json")
    written = {case["operation"]: case.get("skip") for case in json.loads(Path("cases.json").read_text())["cases"]}
    assert {key: each["skip"] for key, each in explained()["operations"].items()} == written
    assert sum(map(bool, written.values())) == 3


@pytest.mark.parametrize(
    ("operation", "table", "pin", "value"),
    [
        ("POST /rates/reset", "effects", '"POST /rates/reset"', '"reads"'),
        ("DELETE /agents/{id}", "producers", '"agents.id"', '"POST /enrol"'),
        ("POST /zones/{id}/scan", "values", '"zones.id"', "7"),
    ],
)
def test_the_advised_pin_lifts_the_skip(operation, table, pin, value):
    before = explained()["operations"][operation]
    assert f"[{table}]" in before["remedy"]
    assert pin in before["remedy"]
    after = explained(f"[{table}]\n{pin} = {value}")["operations"][operation]
    assert (after["skip"], after["remedy"]) == (None, None)
    assert f"pin in [{table}]" in json.dumps(after)


@pytest.mark.parametrize("name", ["resetRates", "post /rates/reset", "POST  /rates/reset "])
def test_an_effect_is_pinned_by_id_or_as_people_type_an_operation(name):
    assert explained(f'[effects]\n"{name}" = "Reads"')["operations"]["POST /rates/reset"]["effect"] == "reads"


def test_a_pinned_creation_gives_keys_and_a_pinned_read_gives_none():
    found = explained('[effects]\n"POST /users" = "reads"')["operations"]
    assert found["DELETE /users/{id}"]["skip"]
    assert found["POST /users"]["cleanup"] is None


@pytest.mark.parametrize(
    ("pins", "said"),
    [
        ('"POST /rate/reset" = "reads"', 'Did you mean "POST /rates/reset"?'),
        ('"resetRate" = "reads"', 'Did you mean "resetRates"?'),
        ('"POST /enrol" = "read"', 'Did you mean "reads"?'),
        ('"POST /enrol" = true', "Choose from reads, creates"),
        ('"POST /rates/reset" = "reads"\nresetRates = "bulk"', "pinned to two effects"),
    ],
)
@pytest.mark.parametrize("command", ["explain", "generate"])
def test_a_pin_that_fits_nothing_is_an_error(command, pins, said):
    Path("lingtest.toml").write_text(f"[effects]\n{pins}")
    done = lingtest(command, "spec.json")
    assert (done.code, done.out) == (2, "")
    assert said in done.err
    assert not Path("lingtest-cases.json").exists()


def test_an_unknown_operation_suggests_the_nearest():
    done = explain("--operation", "GET /user/{id}")
    assert done.code == 2
    assert 'Did you mean "GET /users/{id}"?' in done.err


def test_mermaid_draws_each_entity_under_its_parent():
    lines = explain("--format", "mermaid").out.splitlines()
    assert lines[:2] == ["flowchart LR", '  e0["user<br>{id}<br>create, read, update, delete"]']
    assert lines[-1] == "  e0 --> e1"


def test_a_specs_text_stays_text():
    Path("spec.json").write_text(json.dumps(document({'GET /a/{x"]-->b[<i>\x1b}': op()})))
    assert "{x#34;#93;--#62;b#91;#60;i#62;#27;}" in explain("--format", "mermaid").out
    assert "\x1b" not in explain().out
