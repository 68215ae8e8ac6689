"""A snapshot goes red when a reply changes, and holds on another port, another day and other data."""

import json
import shutil

import pytest

from pytest_lingtest.run.wire import Wire
from tests.support.calibrated import red
from tests.support.cli import lingtest
from tests.support.lending import SETTINGS, Library, operations
from tests.support.rest import NUMBER, TEXT, Store, collection, listing, obj, op
from tests.support.server import Reply, serve


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr("pytest_lingtest.snapshot.rounds._PAUSE_S", 0)


def snapshot(project, api, *flags):
    with serve(api) as server:
        return lingtest("snapshot", project.file, "--base-url", server.url, *flags)


def results(project, api, *flags, cases=None):
    report = project.file.with_name("report.json")
    with serve(api) as server:
        lingtest("run", cases or project.file, "--base-url", server.url, "-o", report, *flags)
    return {result["case_id"]: result for result in json.loads(report.read_text())["results"]}


def failures(project, api, *flags, **keys):
    found = results(project, api, *flags, **keys).items()
    return {
        name: [it["message"] for it in result["failures"]] for name, result in found if result["status"] != "passed"
    }


def stored(project):
    return project.file.parent / "__snapshots__" / "cases.json.snap"


def fields(project, case):
    return json.loads(stored(project).read_text())["cases"][case]["steps"][0]["fields"]


@pytest.fixture
def library(project):
    project.file.with_name("lingtest.toml").write_text(SETTINGS)
    project.generate(operations())
    assert snapshot(project, Library()).code == 0
    return project


def test_a_field_is_a_relation_a_constant_or_a_type(library):
    made, read = fields(library, "add"), fields(library, "get")
    assert made["$.title"] == {"same_as": "this[0].body.title"}
    assert made["$.fee"] == {"equals": 3}
    assert made["$.due"] == {"equals": None}
    assert made["$.created_at"] == {"form": "date-time with zone"}
    assert made["$.id"] == made["$.shelf_position"] == read["$.views"] == {"type": "number"}
    assert made["$.owner"] == {"type": "string"}
    assert read["$.created_at"] == {"same_as": "book.reply.created_at"}
    assert fields(library, "list")["$.total"] == {"type": "number"}
    assert '"$.fee": {"equals": 3}' in [line.strip(" ,") for line in stored(library).read_text().splitlines()]


@pytest.mark.parametrize(
    ("now", "is_red"),
    [("2031-05-06T07:08:09.5+02:00", False), ("2031-05-06T07:08:09", True), ("2031-05-06 07:08:09Z", True)],
)
def test_a_time_keeps_its_notation(project, now, is_red):
    project.generate({"GET /clock": op(operationId="clock")})
    project.snapshot(lambda _: {"now": "2030-01-02T03:04:05Z"})
    assert red(project, lambda _: {"now": now}) == ({"clock"} if is_red else set())


def test_two_writes_within_a_millisecond_do_not_make_a_time_a_relation(project, monkeypatch):
    ticks = []
    monkeypatch.setattr(Wire, "pause", lambda *_, **__: ticks.append(1))

    def blog(*, is_slow):
        api = Store()

        def write(seen):
            ticks.extend([1] * is_slow)
            post = api.create(seen) if seen.path == "/posts" else api.things[seen.path.removesuffix("/publish")]
            post["updated_at"] = f"2030-01-02T03:04:05.{100 + len(ticks)}Z"
            return Reply(201 if seen.path == "/posts" else 200, post)

        api.rules["POST .*"] = write
        return api

    project.generate(collection("/posts", obj(name_=TEXT), obj(id=NUMBER)) | {"POST /posts/{id}/publish": op()})
    project.snapshot(blog(is_slow=False))
    assert red(project, blog(is_slow=True)) == set()


def test_a_thing_that_repeats_the_title_of_another_need_not_have_its_time(project):
    def blog(later):
        api = Store()

        def create(seen):
            post = api.create(seen)
            return Reply(201, post.update(created_at=f"2030-01-02T03:04:05.{post['id']}0Z", body="") or post)

        def revisions(seen):
            post = api.things[seen.path.removesuffix("/revisions")]
            return [{"number": 1, "name": post["name"], "body": "", "created_at": post["created_at"][:-2] + later}]

        api.rules = {"POST /posts": create, "GET .*/revisions": revisions}
        return api

    project.generate(collection("/posts", obj(name_=TEXT), obj(id=NUMBER)) | {"GET /posts/{id}/revisions": op()})
    project.snapshot(blog("0Z"))
    assert red(project, blog("1Z")) == set()


def test_it_holds_with_other_data_on_another_day_and_with_workers(library):
    assert failures(library, Library(others=45, days=400), "--workers", "3") == {}
    assert "No file changed" in snapshot(library, Library(others=45, days=400)).out


def test_a_failure_names_the_field_and_both_values(project):
    project.generate({"POST /teams": op(obj(name_=TEXT), status=201, operationId="add")})
    snapshot(project, lambda seen: Reply(201, seen.json | {"id": 1, "plan": "free", "seats": 5}))
    changed = failures(project, lambda seen: Reply(201, seen.json | {"id": 1, "plan": "gold"}))
    assert changed == {"add": ['$.plan: recorded "free", got "gold"', "$.seats: recorded 5, got nothing"]}


def test_a_field_that_breaks_the_spec_hides_no_other(project):
    project.generate({"POST /teams": op(obj(name_=TEXT), obj(id=TEXT), 201, operationId="add")})
    snapshot(project, lambda seen: Reply(201, seen.json | {"id": 1, "seats": 5}))
    content = project.content
    content["cases"][0]["xfail"] = "the id is a number"
    project.file.write_text(json.dumps(content))
    changed = results(project, lambda seen: Reply(201, seen.json | {"id": 1, "seats": 6}))["add"]
    assert (changed["status"], changed["failures"][0]["check"]) == ("failed", "snapshot")


def test_a_new_field_is_a_notice_unless_it_suggests_a_secret_or_the_run_is_strict(library):
    found = results(library, Library("new_field"))["get"]
    assert found["status"] == "passed"
    assert "isbn" in found["notices"][0]
    assert "snapshot_strict" in failures(library, Library("new_field"), "--snapshot-strict")["get"][0]
    assert failures(library, Library("leaks"))["get"] == ["$.password_hash is new, and its name suggests a secret"]
    assert snapshot(library, Library("leaks")).code == 1
    assert "password_hash" not in stored(library).read_text()
    assert snapshot(library, Library("new_field")).code == 0
    assert "$.isbn" in fields(library, "get")


def test_only_update_changes_a_snapshot_and_it_prints_each_change(library):
    before, api = stored(library).read_text(), lambda: Library("loses_time")
    refused = snapshot(library, api())
    assert refused.code == 1
    assert "--update" in refused.out
    assert stored(library).read_text() == before
    accepted = snapshot(library, api(), "--update")
    assert accepted.code == 0
    assert "add $.created_at: recorded a date-time with zone, now nothing" in accepted.out
    assert failures(library, api()) == {}
    removed = set(before.splitlines()) - set(stored(library).read_text().splitlines())
    assert all("created_at" in line for line in removed)


def test_a_stale_or_missing_snapshot_is_said(library):
    content = library.content
    added = next(case for case in content["cases"] if case["id"] == "add")
    added["body"]["pages"] = 7
    content["cases"].append({"id": "mine", "method": "GET", "path": "/books"})
    library.file.write_text(json.dumps(content))
    found = results(library, Library())
    assert "other requests" in found["add"]["notices"][0]
    assert "no snapshot" in found["mine"]["notices"][0]
    assert failures(library, Library(), "--snapshot-strict").keys() == {"add", "mine"}
    assert snapshot(library, Library()).code == 1
    assert snapshot(library, Library(), "--update").code == 0
    assert fields(library, "add")["$.fee"] == {"equals": 17}


def test_expanded_cases_hold_their_snapshots(library):
    plain = library.file.parent / "plain"
    lingtest("expand", library.file, "-o", plain)
    shutil.rmtree(stored(library).parent)
    assert "get" in failures(library, Library("loses_time"), cases=plain)


def test_what_may_derive_from_a_listed_thing_is_compared_while_that_is_unchanged(project):
    def shop(price, factor=2):
        order = lambda seen: Reply(201, seen.json | {"id": 5, "total": factor * price})  # noqa: E731
        return {"GET /products": [{"id": price, "price": price}], "POST /orders": order}

    product = {"method": "GET", "path": "/products", "capture": {"id": "$[0].id"}}
    order = {
        "id": "order",
        "method": "POST",
        "path": "/orders",
        "body": {"product_id": "${product.id}"},
        "expected_status": 201,
    }
    project.file.write_text(json.dumps({"schema_version": 2, "resources": {"product": product}, "cases": [order]}))
    snapshot(project, shop(10))
    assert failures(project, shop(10, factor=3)) == {"order": ["$.total: recorded 20, got 30"]}
    other = results(project, shop(12))["order"]
    assert other["status"] == "passed"
    assert "not compared" in other["notices"][0]


def test_ids_that_count_up_in_step_are_no_relation(project):
    def api(first_note):
        ids = {"teams": iter(range(1, 999)), "notes": iter(range(first_note, 999))}
        store = Store()

        def create(seen):
            thing = seen.json | {"id": next(ids[seen.path.rpartition("/")[2]])}
            store.things[f"{seen.path}/{thing['id']}"] = thing
            return Reply(201, thing)

        store.rules["POST .*"] = create
        return store

    named, thing = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
    notes = collection("/teams/{team_id}/notes", named, thing) | {
        "GET /teams/{team_id}/notes": op(returns=listing(thing))
    }
    project.generate(collection("/teams", named, thing) | notes, numbers=("id", "team_id"))
    snapshot(project, api(1), "--path", "/teams/*/notes*")
    assert fields(project, "get_teams_team_id_notes")["$[note]"] == {"key": "id", "same_as": "note.reply.id"}
    assert failures(project, api(500)) == {}


@pytest.mark.parametrize(
    "value",
    [
        "2031-05-06",
        1900000000,
        "https://example.com/a",
        "/srv/data",
        "INV-0042",
        "ann@example.com",
        "3.14.1",
        "9f86d081884c7d659a2f",
    ],
)
def test_a_value_that_only_seems_steady_is_no_constant(project, value):
    project.generate({"POST /teams": op(obj(name_=TEXT), status=201, operationId="add")})
    snapshot(
        project, lambda seen: Reply(201, seen.json | {"id": 1, "extra": value, "api_token": "plainword", "team": 4})
    )
    assert not any("equals" in rule for rule in fields(project, "add").values())
    assert "plainword" not in stored(project).read_text()


@pytest.mark.parametrize("name", ["header", "meta"])
def test_what_a_reply_says_of_the_server_may_change_with_a_restart(project, name):
    def teams(term, plan="free"):
        return lambda seen: Reply(201, seen.json | {"id": 1, name: {"term": term}, "plan": plan})

    project.generate({"POST /teams": op(obj(name_=TEXT), status=201, operationId="add")})
    snapshot(project, teams("two"))
    assert [red(project, it) for it in (teams("three"), teams(None), teams("two", "pro"))] == [set(), {"add"}, {"add"}]


def test_a_field_that_is_not_ours_may_be_null_where_the_spec_says_so(project):
    def timer(**fields):
        return Store({"GET /timer": lambda _: {"note": "a", "label": "b"} | fields})

    project.generate({"GET /timer": op(returns=obj(note={"type": ["string", "null"]}, label={}))})
    snapshot(project, timer())
    assert (red(project, timer(note=None)), red(project, timer(label=None))) == (set(), {"get_timer"})


def test_a_size_in_bytes_may_vary(project):
    def teams(size):
        return lambda seen: Reply(201, seen.json | {"id": 1, "historySizeBytes": size})

    project.generate({"POST /teams": op(obj(name_=TEXT), status=201, operationId="add")})
    snapshot(project, teams(512))
    assert (red(project, teams(513)), red(project, teams(None))) == (set(), {"add"})
