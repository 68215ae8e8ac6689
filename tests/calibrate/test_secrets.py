"""No value in a case file is masked, and no secret gets into one from a server."""

import base64
import json
from pathlib import Path

import pytest

from tests.support.rest import NUMBER, TEXT, Store, collection, obj
from tests.support.server import Reply

THING = obj(id=NUMBER, name=TEXT)
KEY = "canary-key-zyx"


def wanting(field, value, said):
    return Store({"POST /users": lambda seen: None if seen.json.get(field) == value else Reply(422, {"message": said})})


def as_user(password):
    return "-H", "Authorization: Basic " + base64.b64encode(f"me:{password}".encode()).decode()


def test_what_is_generated_does_not_depend_on_the_secrets(project, monkeypatch):
    Path("lingtest.toml").write_text('secrets = ["WORD"]')
    texts = set()
    for word in ("test", "admin", "k3Jx9QpLm2"):
        monkeypatch.setenv("WORD", word)
        project.file.unlink(missing_ok=True)
        Path("cases.json.lock").unlink(missing_ok=True)
        project.generate(collection("/users", obj(name_=TEXT, role_={"enum": ["admin"]}), THING), "--kind", "all")
        texts.add(project.file.read_text())
    assert (len(texts), "admin" in texts.pop()) == (1, True)


def test_values_of_the_spec_and_of_a_person_stay_though_they_equal_secrets(project):
    project.generate(collection("/users", obj(name_=TEXT, role_={"enum": ["guest", "admin"]}), THING))
    content, mine = project.content, {"id": "mine", "method": "GET", "path": "/users", "query": {"org": "acme-corp"}}
    project.file.write_text(json.dumps(content | {"cases": [*content["cases"], mine]}))
    project.calibrate(wanting("role", "admin", "role is invalid"), *as_user("admin"), "-H", "X-Tenant: acme-corp")
    assert (project.cases["post_users"]["body"]["role"], project.cases["mine"]) == ("admin", mine)


def test_a_pinned_value_is_written_though_it_equals_a_secret(project):
    project.generate(collection("/users", obj(name_=TEXT, org_=TEXT), THING))
    Path("lingtest.toml").write_text('[values]\norg = "acme-corp"')
    project.calibrate(wanting("org", "acme-corp", "org is invalid"), "-H", "X-Tenant: acme-corp")
    assert project.cases["post_users"]["body"]["org"] == "acme-corp"


def test_a_value_that_calibration_makes_up_may_hold_a_weak_password(project):
    project.generate(collection("/users", obj(colour=TEXT, homepage=TEXT), THING))
    project.calibrate(wanting("homepage", "https://example.com/", "homepage must be a URL"), *as_user("http"))
    assert project.cases["post_users"]["body"]["homepage"] == "https://example.com/"


def test_a_secret_that_the_server_asks_for_is_written_as_its_variable(project, monkeypatch):
    monkeypatch.setenv("LICENCE", KEY)
    Path("lingtest.toml").write_text('secrets = ["LICENCE"]')
    project.generate(collection("/users", obj(name_=TEXT, edition_=TEXT), THING), "--kind", "all")
    api = wanting("edition", KEY, f"edition must be '{KEY}'")
    project.calibrate(api)
    assert (project.cases["post_users"]["body"]["edition"], KEY in project.file.read_text()) == (
        "${env.LICENCE}",
        False,
    )
    assert project.run(api)["get_users_id"] == "passed"
    assert "edited by hand" not in project.calibrate(api).out


@pytest.mark.parametrize("secret", [KEY, "hunter"])
def test_a_secret_with_no_variable_is_not_written_and_nor_is_what_needs_it(project, secret):
    project.generate(
        collection("/users", obj(name_=TEXT, edition_=TEXT), THING) | collection("/notes", obj(name=TEXT), THING)
    )
    before = project.content["resources"]["user"]
    done = project.calibrate(wanting("edition", secret, f"edition must be '{secret}'"), "-H", f"X-Licence: {secret}")
    assert secret not in project.file.read_text() + done.text
    assert "post_users: the request that was found holds a secret" in done.out
    confirmed = {name for name, case in project.cases.items() if case["origin"].get("confirmed")}
    assert (project.content["resources"]["user"], confirmed) == (before, {it for it in project.cases if "notes" in it})
