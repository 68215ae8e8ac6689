"""What calibration makes of a caller who may not do everything, and of a base URL that leads nowhere."""

import json

import pytest

from tests.support.calibrated import red
from tests.support.cli import lingtest
from tests.support.rest import NUMBER, TEXT, Store, collection, obj, op
from tests.support.server import Reply, serve

USERS = collection("/users", obj(name_=TEXT | {"maxLength": 40}), obj(id=NUMBER, name=TEXT))
del USERS["PATCH /users/{id}"]
PIN = '"DELETE /users/{id}" = "admin", under [identity_for]'
ADMIN = """
[identities.admin]
type = "bearer"
token = "token-of-admin"
[identity_for]
"* /users/{id}" = "admin"
"""


def sign_up(forbidden):
    def validate(seen):
        name = seen.json.get("name")
        return None if isinstance(name, str) and len(name) <= 40 else Reply(422)

    def guard(seen):
        return None if "admin" in seen.headers.get("authorization", "") else Reply(403)

    return Store({"POST /users": validate, f"({forbidden}) /users/.*": guard})


@pytest.mark.parametrize("forbidden", ["DELETE", "DELETE|GET"])
def test_what_only_an_administrator_may_delete_stays_until_one_is_pinned(project, forbidden):
    project.generate(USERS, "--kind=all")
    done = project.calibrate(sign_up(forbidden))
    assert (done.code, "what it makes stays on the server" in done.out, PIN in done.out) == (0, True, True), done.text
    assert red(project, sign_up(forbidden)) == set()
    calibrated = project.file.read_text()
    project.generate(USERS, "--kind=all")
    project.calibrate(sign_up(forbidden))
    assert project.file.read_text() == calibrated

    project.file.with_name("lingtest.toml").write_text(ADMIN)
    assert "stays on the server" not in project.calibrate(sign_up(forbidden)).out
    assert set(project.run(api := sign_up(forbidden)).values()) == {"passed"}
    assert api.things == {}


def test_before_calibration_the_leftovers_name_the_pin_and_refusals_are_still_tried(project):
    project.generate(USERS, "--kind=all")
    statuses = project.run(sign_up("DELETE"))
    assert "error" in statuses.values()
    assert {status for name, status in statuses.items() if name.endswith(("missing_name", "null_name"))} == {"passed"}
    assert PIN in json.loads(project.file.with_name("report.json").read_text())["leftovers"][0]["reason"]


def test_a_read_that_once_worked_and_is_now_forbidden_stays_red(project):
    project.generate(USERS, "--kind=all")
    project.calibrate(sign_up("DELETE"))
    project.calibrate(sign_up("DELETE|GET"))
    assert any(name.endswith("read_back") for name in red(project, sign_up("DELETE|GET")))


@pytest.mark.parametrize(
    ("servers", "advice"),
    [(["https://api.example.com/v1"], "use the base URL {}/v1."), ([], "Check that the base URL is that of this API")],
)
def test_nothing_is_written_if_every_request_gets_404(project, servers, advice):
    project.generate(USERS | {"GET /status": op()})
    spec = json.loads(project.spec.read_text())
    project.spec.write_text(json.dumps(spec | {"servers": [{"url": url} for url in servers]}))
    before = project.file.read_text()
    with serve(lambda seen: Reply(404)) as server:
        done = lingtest("calibrate", project.file, "--base-url", server.url)
    assert (done.code, advice.format(server.url) in done.err, project.file.read_text()) == (2, True, before), done.text
