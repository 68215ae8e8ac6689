"""What calibration costs, and what it keeps."""

import itertools
import signal

from tests.support.calibrated import red
from tests.support.rest import NUMBER, TEXT, Store, collection, obj, op
from tests.support.server import Reply

NAMED, THING = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
TWO = collection("/teams", NAMED, THING) | collection("/users", NAMED, THING)
TOKEN = ("-H", "Authorization: Bearer a-token-that-works")


def test_fitting_takes_at_most_ten_requests_an_operation(project):
    body = obj(**{f"field_{letter}": TEXT for letter in "abcdefghijkl"})
    project.generate(TWO | {f"POST /teams/{{id}}/hopeless{number}": op(body) for number in range(32)})
    done = project.calibrate(Store({"POST .*/hopeless.*": lambda _: Reply(400)}))
    assert len(project.server.seen) <= 400
    assert (done.code, "32 skipped" in done.out, "Not every repair was tried" in done.out) == (0, True, True)


def test_a_second_calibration_with_nothing_new_asks_only_what_was_refused(project):
    project.generate(
        TWO | {"GET /report": op(parameters=[{"name": "of", "in": "query", "schema": TEXT}])}, "--kind", "all"
    )
    api = Store({"GET /report": lambda _: Reply(400)})
    project.calibrate(api)
    written = project.file.read_text()
    done, sent = project.calibrate_again()
    assert (sent, project.file.read_text()) == (["GET /report"], written), done.text
    api.rules.clear()
    project.calibrate_again()
    assert "skip" not in project.cases["get_report"]
    assert "POST /teams" in project.calibrate_again("--afresh")[1]


def test_a_suite_that_is_generated_anew_is_repaired_anew(project):
    spec = TWO | collection("/users", obj(name_=TEXT, note=TEXT | {"example": "x"}), THING)
    project.generate(spec)
    project.calibrate(Store({"POST /users": lambda seen: Reply(500) if "note" in seen.json else None}))
    first = project.file.read_text()
    for file in (project.file, *project.file.parent.glob("*.lock")):
        file.unlink()
    project.generate(spec)
    project.calibrate_again()
    assert "post_users_fitted" in project.cases
    assert project.file.read_text() == first


def test_only_what_has_changed_in_the_spec_is_tried_again(project):
    project.generate(TWO, "--kind", "all")
    project.calibrate(Store())
    project.generate(TWO | collection("/users", obj(name_=TEXT, city=TEXT), THING), "--kind", "all")
    sent = project.calibrate_again()[1]
    assert {line.split("/")[1] for line in sent} == {"users"}
    assert project.cases["post_users__read_back"]["body"].keys() == {"name", "city"}
    assert "post_teams__read_back" in project.cases


def test_learning_goes_on_where_its_time_was_up(project, monkeypatch):
    project.generate(TWO, "--kind", "all")
    with monkeypatch.context() as patch:
        patch.setattr("pytest_lingtest.calibrate.behaviour.learning.monotonic", itertools.count(step=20).__next__)
        project.calibrate(Store())
    begun = set(project.cases)
    project.calibrate_again()
    assert begun < set(project.cases)
    assert project.calibrate_again()[1] == []


def interrupting(api, when):
    def answer(seen):
        if when(seen) and not interrupting.done:
            interrupting.done = True
            signal.raise_signal(signal.SIGINT)
        return api(seen)

    interrupting.done = False
    return answer


def test_ctrl_c_while_fitting_keeps_what_worked(project):
    project.generate(TWO)
    api = Store()
    done = project.calibrate(interrupting(api, lambda seen: seen.method == "PATCH"))
    confirmed = {name for name, case in project.cases.items() if case["origin"].get("confirmed")}
    assert (done.code, api.things) == (1, {}), done.text
    assert {"post_teams", "post_users"} <= confirmed < project.cases.keys()
    assert not any("skip" in case for case in project.cases.values())


def test_ctrl_c_while_learning_keeps_the_cases_so_far(project):
    project.generate(TWO, "--kind", "all")
    api, posts = Store(), itertools.count()
    done = project.calibrate(interrupting(api, lambda seen: seen.method == "POST" and next(posts) == 25))
    assert (done.code, api.things) == (1, {}), done.text
    assert "post_teams__read_back" in project.cases
    assert not red(project, Store(), "--kind", "happy")


def test_an_operation_that_is_skipped_keeps_its_auth_cases(project):
    def api(unguarded=None):
        store = Store({"POST /users": lambda _: Reply(400)})
        is_let_in = lambda seen: seen.headers["Authorization"] == TOKEN[1].partition(" ")[2]  # noqa: E731
        return lambda seen: store(seen) if is_let_in(seen) or seen.path == unguarded else Reply(401)

    secured = {key: it | {"security": [{"token": []}]} for key, it in TWO.items()}
    project.generate(secured, "--kind", "happy", "--kind", "auth")
    before = project.run(api(), *TOKEN).keys()
    project.calibrate(api(), *TOKEN)
    after = project.run(api(), *TOKEN)
    assert after.keys() == before
    assert {status for name, status in after.items() if "__" in name} == {"passed"}
    assert "post_users__no_credentials" in red(project, api(unguarded="/users"), *TOKEN)
