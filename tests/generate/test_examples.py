"""Each named example gives one case, which reaches nothing that the run did not make."""

import json
from pathlib import Path

import pytest

from pytest_lingtest.cases.suite import load_suites
from tests.support.cli import lingtest
from tests.support.rest import FLAG, NUMBER, TEXT, Store, collection, document, listing, obj, op
from tests.support.server import serve

THING = obj(id=NUMBER, name=TEXT)
PLAN = {"type": "string", "enum": ["free", "paid"]}
TEAMS = collection("/teams", obj(name_=TEXT), THING)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def named(examples):
    return {"examples": {name: {"value": value} for name, value in examples.items()}}


def taking(schema, status=201, media="application/json", **examples):
    body = {"required": True, "content": {media: {"schema": schema, **named(examples)}}}
    return op(returns=THING, status=status, operationId="it", requestBody=body)


def parameter(name, schema, location="query", **examples):
    return {"name": name, "in": location, "required": location == "path", "schema": schema, **named(examples)}


def generate(operations):
    """The happy case of the operation `it`, and its example cases by name."""
    Path("spec.json").write_text(json.dumps(document(operations)))
    assert lingtest("generate", "spec.json", "-o", "cases.json", "--kind", "all").code == 0
    cases = {case.id: case for suite in load_suites([Path("cases.json")]) for case in suite.cases}
    prefix = "it__example_"
    return cases["it"], {name.removeprefix(prefix): case for name, case in cases.items() if name.startswith(prefix)}


def users(schema, **examples):
    return TEAMS | collection("/users", schema, THING) | {"POST /users": taking(schema, **examples)}


def test_each_other_usable_example_is_a_case_with_the_happy_keys_names_and_cleanup():
    schema = obj(id=NUMBER, name_=TEXT, team_id_=NUMBER, email=TEXT, plan=PLAN, bio=TEXT, is_default=FLAG)
    first = {"name": "Ann", "team_id": 1, "plan": "free", "bio": "Hello"}
    examples = {
        "first": first,
        "paidUser": {"id": 7, "name": "Bob", "team_id": 2, "email": "bob@example.com", "plan": "paid"},
        "text": first | {"bio": "${env.HOME}"},
        "only_other_keys": first | {"name": "Cy", "team_id": 3},
        "same_again": first | {"name": "Di", "bio": "${env.HOME}"},
        "broken": first | {"plan": "gold"},
        "reaches_others": first | {"is_default": True},
    }
    happy, cases = generate(users(schema, **examples))

    ours = {"name": "test${unique}", "team_id": "${team.id}"}
    assert {name: case.body for name, case in cases.items()} == {
        "paid_user": ours | {"email": "test${unique}@example.com", "plan": "paid"},
        "text": ours | {"plan": "free", "bio": "$${env.HOME}"},
    }
    for case in cases.values():
        assert (case.kind, case.expected_status) == ("boundary", 201)
        assert (case.cleanup, case.proof, case.capture) == (happy.cleanup, happy.proof, happy.capture)
    assert lingtest("generate", "spec.json", "-o", "cases.json", "--check").code == 0

    store = Store()
    store.things |= (old := {"/teams/2": {"id": 2}, "/users/7": {"id": 7, "name": "Bob"}})
    with serve(store) as server:
        done = lingtest("run", "cases.json", "--kind", "boundary", "--base-url", server.url)
    assert ("2 passed" in done.out, store.things) == (True, old)


def test_keys_that_the_happy_case_has_no_value_for_are_left_out_at_any_depth():
    seat = obj(team_id_=NUMBER, hours=NUMBER)
    schema = obj(name_=TEXT, seats=listing(seat), manager=obj(id_=NUMBER), team_ids=listing(NUMBER), password=TEXT)
    seats = [{"team_id": number, "hours": number} for number in (4, 5, 6)]
    more = {"name": "Bob", "seats": seats, "manager": {"id": 3}, "team_ids": [8, 9]}
    happy, cases = generate(users(schema, first={"name": "Ann", "seats": [{"team_id": 1, "hours": 1}]}, more=more))

    assert cases["more"].body == happy.body | {"seats": [{"team_id": "${team.id}", "hours": 4}]}


def test_an_example_that_cannot_do_without_its_key_gives_no_case():
    schema = {"oneOf": [obj(name_=TEXT, bio_=TEXT), obj(name_=TEXT, sponsor_id_=NUMBER)]}
    _, cases = generate(users(schema, first={"name": "Ann", "bio": "Hi"}, other={"name": "Bob", "sponsor_id": 4}))
    assert not cases


def test_an_example_may_take_another_branch():
    schema = {"oneOf": [obj(name_=TEXT, bio_=TEXT), obj(name_=TEXT, age_=NUMBER)]}
    _, cases = generate(users(schema, first={"name": "Ann", "bio": "Hi"}, other={"name": "Bob", "age": 4}))
    assert cases["other"].body == {"name": "test${unique}", "age": 4}


def test_an_update_keeps_its_target():
    change = taking(
        obj(id=NUMBER, slug=TEXT, plan=PLAN), 200, a={"plan": "free"}, b={"id": 2, "slug": "x", "plan": "paid"}
    )
    change["parameters"] = [parameter("id", NUMBER, "path", a=1, b=2)]
    _, cases = generate(TEAMS | {"PATCH /teams/{id}": change})
    assert (cases["b"].path, cases["b"].body) == ("/teams/${team.id}", {"plan": "paid"})


def test_values_without_a_name_are_not_written():
    happy, cases = generate(TEAMS | {"PUT /teams/{id}/members": taking(listing(NUMBER), 200, a=[1], b=[7, 8])})
    assert (happy.skip, cases) == (None, {})


def test_a_write_takes_no_tenant_and_no_map_of_ids_from_an_example():
    schema = obj(name_=TEXT, age=NUMBER, shares={"additionalProperties": NUMBER})
    create = taking(schema, a={"name": "Ann"}, b={"name": "Bob", "age": 2, "shares": {"17": 1}})
    create["parameters"] = [parameter("X-Tenant", TEXT, "header", a="test", b="acme")]
    happy, cases = generate(TEAMS | {"POST /teams": create})
    assert (cases["b"].headers, cases["b"].body) == ({"X-Tenant": "test"}, happy.body | {"age": 2, "shares": {}})


def test_a_form_is_varied_as_json_is():
    examples = {"a": {"name": "Ann", "age": 1}, "b": {"name": "Bob", "age": 2}}
    form = taking(obj(name_=TEXT, age=NUMBER), media="application/x-www-form-urlencoded", **examples)
    _, cases = generate(TEAMS | {"POST /teams": form})
    assert cases["b"].form == {"name": "test${unique}", "age": 2}


def test_parameters_with_examples_of_one_name_are_one_case():
    parameters = [
        parameter("plan", PLAN, "path", a="free", b="paid"),
        parameter("words", listing(TEXT), a=["x"], b=["y", "z"], c=["w"]),
        parameter("team_id", NUMBER, a=1, b=2, only_a_key=3),
        parameter("X-Mode", TEXT, "header", a="fast", d="slow", not_for_a_header="two\nlines"),
        parameter("api_key", TEXT, a="one", b="two"),
    ]
    happy, cases = generate(TEAMS | {"GET /prices/{plan}": op(operationId="it", parameters=parameters)})

    assert happy.query == {"words": ["x"], "team_id": "${team.id}"}
    assert {name: (case.path, case.query, case.headers) for name, case in cases.items()} == {
        "b": ("/prices/paid", happy.query | {"words": ["y", "z"]}, happy.headers),
        "c": ("/prices/free", happy.query | {"words": ["w"]}, happy.headers),
        "d": ("/prices/free", happy.query, {"X-Mode": "slow"}),
    }
