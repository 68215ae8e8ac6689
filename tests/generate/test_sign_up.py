"""A sign-up can be sent again and again."""

import pytest

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.generate.happy import happy_cases
from pytest_lingtest.model import ApiModel
from pytest_lingtest.spec.load import parse_spec
from tests.support.calibrated import project, red  # noqa: F401
from tests.support.rest import NUMBER, TEXT, Store, collection, document, obj, op
from tests.support.server import Reply
from tests.support.small_specs import ref

EMAIL, USER = TEXT | {"format": "email"}, obj(id_=NUMBER, email=TEXT, username=TEXT)
USERS = collection("/users", obj(email_=EMAIL, username_=TEXT, password_=TEXT), ref("UserPublic"), status=200)
NEW_ADDRESS = "test${unique}@example.com"


def case_for(path, returns=None, status=200, **fields):
    operations = USERS | {f"POST {path}": op(obj(password_=TEXT, **fields), returns, status)}
    model = ApiModel(parse_spec(document(operations, UserPublic=USER)), Settings())
    return next(case for case in happy_cases(model).cases if case.operation == f"POST {path}")


@pytest.mark.parametrize(("returns", "status"), [(None, 200), (None, 201), (ref("UserPublic"), 200)])
@pytest.mark.parametrize("path", ["/users", "/users/signup", "/register", "/auth/sign-up", "/account/registration/"])
def test_it_is_sent_with_a_new_address_and_a_new_name(path, returns, status):
    case = case_for(path, returns, status, email_=EMAIL, username_=TEXT)
    assert (case.skip, case.body["email"], case.body["username"]) == (None, NEW_ADDRESS, "test${unique}")
    assert not returns or case.cleanup.path == "/users/${this.id}"


@pytest.mark.parametrize(
    ("name", "schema", "value"),
    [
        ("email", TEXT, NEW_ADDRESS),
        ("email", TEXT | {"example": "ann@corp.com"}, NEW_ADDRESS),
        ("email_address", TEXT, NEW_ADDRESS),
        ("contact_email", EMAIL | {"example": "ann@corp.com"}, NEW_ADDRESS),
        ("mail", {"anyOf": [EMAIL, {"type": "null"}]}, NEW_ADDRESS),
        ("username", TEXT | {"example": "ann@corp.com"}, NEW_ADDRESS),
        ("email", EMAIL | {"maxLength": 25}, "${unique}@example.com"),
        ("email", TEXT | {"pattern": r"^\w+@corp\.com$", "example": "ann@corp.com"}, "test${unique}@corp.com"),
    ],
)
def test_an_address_is_new_however_the_spec_shows_it(name, schema, value):
    assert case_for("/users/signup", **{f"{name}_": schema}).body[name] == value


def test_a_short_name_is_drawn_at_random():
    case = case_for("/users/signup", email_=EMAIL, username_=TEXT | {"maxLength": 8, "example": "johndoe"})
    assert (case.body["username"], case.let) == ("${this.username}", {"username": "${lower:7}"})


def test_a_write_that_waits_for_a_person_has_a_new_address_too():
    case = case_for("/join", email_=EMAIL)
    assert (case.body["email"], "unknown" in case.skip) == (NEW_ADDRESS, True)


def test_every_kind_passes_twice_where_an_address_can_be_used_once(project):  # noqa: F811
    taken, api = set(), Store()

    def sign_up(seen):
        body = seen.json if seen.body[:1] == b"{" else {}
        is_valid = all(isinstance(body.get(name), str) for name in ("email", "password")) and "@" in body["email"]
        if not is_valid or body["email"] in taken:
            return Reply(422, {"detail": "refused"})
        taken.add(body["email"])
        user = api.things[f"/users/{len(taken)}"] = {"id": len(taken), "email": body["email"]}
        return user

    api.rules["POST /users/signup"] = sign_up
    operation = op(obj(email_=EMAIL | {"example": "ann@corp.com"}, password_=TEXT), USER)
    operation["responses"]["422"] = {"description": ""}
    project.generate(
        {"POST /users/signup": operation, "DELETE /users/{id}": op(status=204)}, "--kind", "happy,boundary"
    )
    assert (red(project, api), red(project, api), api.things) == (set(), set(), {})
    assert len(taken) >= 4
