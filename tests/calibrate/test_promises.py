"""What calibration must never do."""

import json

import pytest

from tests.support.cli import lingtest
from tests.support.rest import FLAG, NUMBER, TEXT, Store, collection, listing, obj, op
from tests.support.server import Raw, Reply, roundrobin

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
USERS = collection("/users", NAMED, THING)


def always(status, body=None):
    return lambda _: Reply(status, body)


def test_a_wrong_status_or_body_stays_red(project):
    project.generate(USERS)
    faulty = Store({r"GET /users/\d+": always(200, {"id": "text"}), r"PATCH /users/\d+": always(202)})
    project.calibrate(faulty)
    statuses = project.run(faulty)
    assert (statuses["get_users_id"], statuses["patch_users_id"]) == ("failed", "failed")
    assert project.cases["patch_users_id"]["expected_status"] == 200


def test_a_crash_stays_red_beside_the_request_that_works(project):
    project.generate(collection("/users", obj(name_=TEXT, note=TEXT | {"example": "x"}), THING))
    api = Store({"POST /users": lambda seen: Reply(500) if "note" in seen.json else None})
    assert project.calibrate(api).code == 1
    statuses = project.run(api)
    assert statuses.pop("post_users") == "failed"
    assert set(statuses.values()) == {"passed"}
    assert "post_users_fitted" in statuses


def test_a_skip_quotes_the_server_and_says_what_to_supply(project):
    project.generate(collection("/users", obj(name_=TEXT, voucher_=TEXT), THING))
    done = project.calibrate(Store({"POST /users": always(422, {"message": "voucher was not issued by us"})}))
    assert "4 skipped" in done.out
    assert project.cases["post_users"]["skip"] == (
        'calibrate: the server answered 422 "voucher was not issued by us"; '
        'fill in a valid voucher: "users.voucher" = "..." under [values]'
    )
    assert "POST /users answered 422" in project.cases["get_users_id"]["skip"]


def test_a_pin_lifts_the_skips(project):
    project.generate(collection("/users", obj(name_=TEXT, voucher_=TEXT), THING))
    api = Store({"POST /users": lambda seen: None if seen.json["voucher"] == "V-17" else Reply(422)})
    project.calibrate(api)
    assert set(project.run(api).values()) == {"skipped"}
    project.file.with_name("lingtest.toml").write_text('[values]\nusers.voucher = "V-17"\n')
    project.calibrate(api)
    assert set(project.run(api).values()) == {"passed"}


def test_a_confirmed_case_never_becomes_a_skip(project):
    project.generate(USERS)
    project.calibrate(Store())
    broken = Store({"POST /users": always(422, {"message": "no"})})
    done = project.calibrate(broken)
    assert (done.code, "once worked" in done.out) == (1, True)
    assert set(project.run(broken).values()) == {"failed", "error"}


def test_hand_edits_are_left_alone_and_an_edited_resource_is_used(project):
    project.generate(USERS)
    content = project.content
    content["resources"]["user"]["body"]["password"] = "${var.password}"
    edited = next(case for case in content["cases"] if case["id"] == "post_users")
    edited["body"] = {"name": "mine"}
    project.file.write_text(json.dumps(content))
    project.file.with_name("lingtest.toml").write_text('[variables]\npassword = "open-sesame"\n')
    api = Store({"POST /users": lambda seen: None if "password" in seen.json else Reply(422)})
    project.calibrate(api)
    assert (project.cases["post_users"], project.content["resources"]) == (edited, content["resources"])
    assert all(b"mine" not in seen.body for seen in project.server.seen)
    assert project.cases["get_users_id"]["origin"]["confirmed"]
    assert project.cases["delete_users_id"]["origin"]["confirmed"]
    assert api.things == {}


def test_no_write_is_aimed_at_what_was_there_before(project):
    """The ids of users and of keys overlap, so a user's id would delete someone's key, and be answered 204."""
    keys = {"GET /keys": op(returns=listing(THING)), "GET /keys/{id}": op(), "DELETE /keys/{id}": op(status=204)}
    example = {"name": "id", "in": "path", "required": True, "schema": NUMBER, "example": 101}
    keys |= {"POST /expire": op(obj(key_id_=NUMBER)), "POST /users/{id}/link": op(obj(key_id=NUMBER))}
    keys |= {"POST /check_out": op(obj(key_id_=NUMBER))}  # no search, though it has the word of one
    project.generate(USERS | keys | {"POST /keys/{id}/expire": op(parameters=[example]), "DELETE /users": op()})
    api = Store()
    before = {f"/keys/{number}": {"id": number} for number in range(1, 200)}
    api.things = dict(before)
    project.calibrate(api)
    assert api.things == before
    assert [line for line in project.server.lines if "/keys" in line and not line.startswith("GET")] == []
    assert not [seen for seen in project.server.seen if b"key_id" in seen.body]
    assert "DELETE /users" not in project.server.lines


def test_a_flag_that_widens_a_write_is_never_tried(project):
    project.generate(USERS | {"POST /users/{id}/sync": op(obj(force=FLAG, mode={"enum": ["keep", "purge"]}))})
    project.calibrate(Store({"POST .*/sync": always(409, {"message": "set force, or change mode"})}))
    assert not [seen for seen in project.server.seen if b"true" in seen.body or b"purge" in seen.body]


def test_a_fix_that_leans_on_leftovers_is_not_kept(project):
    api = Store()
    has_company = lambda seen: "period" in seen.json and any("/notes/" in path for path in api.things)  # noqa: E731
    api.rules["POST /reports"] = lambda seen: Reply(200) if has_company(seen) else Reply(422, {"message": "period"})
    project.generate(
        USERS
        | collection("/users/{user_id}/notes", NAMED, THING)
        | {"POST /reports": op(obj(period=NUMBER), summary="Create a report")}
    )
    project.calibrate(api)
    assert "on fresh resources" in project.cases["post_reports"]["skip"]


def test_no_id_or_secret_of_the_run_is_written(project):
    project.generate(USERS | {"POST /users/{id}/promote": op()})
    api = Store(first_id=987650)
    echo = lambda seen: Reply(409, {"message": f"{seen.path} {seen.headers['x-key']}"})  # noqa: E731
    api.rules["POST .*/promote"] = echo
    done = project.calibrate(api, "-H", "X-Key: canary-1234")
    assert "409" in project.cases["post_users_id_promote"]["skip"]
    assert not [text for text in (project.file.read_text(), done.text) if "canary-1234" in text or "98765" in text]


def test_a_token_that_is_captured_under_a_plain_name_is_not_written(project):
    project.generate(USERS)
    content = project.content
    content["resources"]["user"] |= {"capture": {"id": "$.access_token"}, "proof": False}
    project.file.write_text(json.dumps(content))
    issued = lambda seen: Reply(201, {"id": 1, "access_token": "canary-zyxwvuts", **seen.json})  # noqa: E731
    done = project.calibrate(
        lambda seen: issued(seen) if seen.method == "POST" else Reply(409, {"message": seen.path}), "--max-leftovers=0"
    )
    assert "409" in project.cases["get_users_id"]["skip"]
    assert "canary" not in project.file.read_text() + done.text


@pytest.mark.parametrize(
    "answer",
    [
        {"message": "confirm first", "mfa_token": "canary-zyxwvuts", "password": ["This is too short."]},
        "<error><message>confirm first. This is too short.</message><m:token>canary-zyxwvuts</m:token></error>",
    ],
)
def test_a_skip_does_not_quote_a_secret_that_the_error_itself_gives(project, answer):
    project.generate({"POST /reports": op(obj(period=NUMBER), summary="Create a report")})
    done = project.calibrate(always(409, answer))
    assert all(said in project.cases["post_reports"]["skip"] for said in ("confirm first", "This is too short."))
    assert "canary" not in project.file.read_text() + done.text


def test_the_budget_holds_and_what_was_not_reached_is_left(project):
    many = {key: it for name in "abcdefgh" for key, it in collection(f"/{name}{name}s", NAMED, THING).items()}
    project.generate(many)
    api = Store()
    done = project.calibrate(api, "--max-requests", 40)
    assert (done.code, "budget of 40" in done.out) == (1, True)
    assert 0 < len(project.server.seen) <= 40
    assert api.things == {}
    assert "skipped" not in project.run(Store()).values()


def test_without_credentials_or_a_server_nothing_changes(project):
    project.generate(USERS)
    before = project.file.read_text()
    done = project.calibrate(always(401))
    assert (done.code, "not authorised" in done.err) == (2, True)
    url = project.server.url
    project.server.shutdown()
    project.server.server_close()
    done = lingtest("calibrate", project.file, "--base-url", url)
    assert (done.code, "attempt-" in done.err) == (2, False)
    assert project.file.read_text() == before


def test_a_refusal_in_the_second_api_leaves_the_files_of_the_first(project):
    project.generate(USERS)
    first, before = project.file, project.file.read_text()
    project.file, project.spec = first.with_name("more-cases.json"), first.with_name("more.json")
    project.generate(collection("/vaults", NAMED, THING))
    second, project.file = project.file, first
    done = project.calibrate(Store({r"\w+ /vaults.*": always(401)}), second)
    assert (done.code, "Nothing was written" in done.err) == (2, True)
    assert first.read_text() == before


def test_a_server_that_goes_down_before_a_fix_is_confirmed_makes_no_skip(project):
    aged = obj(name_=TEXT, age=NUMBER)
    project.generate({key: it for name in "abcdef" for key, it in collection(f"/{name}{name}s", aged, THING).items()})
    store = Store({r"POST /\w+": lambda seen: None if "age" in seen.json else Reply(400, "age?")})
    done = project.calibrate(lambda seen: Raw([]) if "POST /ccs" in project.server.lines else store(seen))
    assert (done.code, "the server is down" in done.out) == (1, True)
    assert [name for name, case in project.cases.items() if "skip" in case] == []


def test_a_failed_cleanup_is_reported(project):
    project.generate(USERS)
    done = project.calibrate(Store({r"DELETE /users/\d+": always(500)}))
    assert "DELETE /users/1" in done.out
    assert "got 500" in done.out


def test_a_remote_host_needs_consent(project):
    project.generate(USERS)
    done = lingtest("calibrate", project.file, "--base-url", "https://api.example.invalid")
    assert (done.code, "--allow-writes" in done.err) == (2, True)


def test_a_folder_of_cases(project):
    tagged = {
        key: it | {"tags": ["people"]} for key, it in collection("/users", obj(name_=TEXT, age=NUMBER), THING).items()
    }
    project.file = project.file.with_name("cases")
    project.generate(tagged)
    api = Store({"POST /users": lambda seen: None if "age" in seen.json else Reply(400, "age?")})
    assert project.calibrate(api).code == 0
    assert set(project.run(api).values()) == {"passed"}


def test_a_cleanup_that_a_busy_server_turns_away_is_sent_again(project):
    project.generate({key: USERS[key] for key in ("POST /users", "DELETE /users/{id}")})
    api = Store({r"DELETE /users/\d+": roundrobin(Reply(503, headers={"Retry-After": "0"}), None)})
    done = project.calibrate(api)
    assert (api.things, "failed" in done.out) == ({}, False)
