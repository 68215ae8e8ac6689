"""What calibration learns of a server goes red when that server breaks, and only then."""

import itertools
import json
import shutil

import pytest

from tests.support.calibrated import red
from tests.support.cli import lingtest
from tests.support.lending import SETTINGS, Library, operations
from tests.support.rest import NUMBER, TEXT, Store, collection, listing, obj, op
from tests.support.server import Reply

KINDS = ("--kind", "happy,auth,lifecycle,query,isolation")


def learnt(project, api=None, settings=SETTINGS, kinds=KINDS, **spec):
    project.file.with_name("lingtest.toml").write_text(settings)
    project.generate(operations(**spec), *kinds)
    return project.calibrate(api or Library(paging=spec.get("paging", "offset")))


@pytest.fixture
def library(project, tmp_path_factory):
    """The project, calibrated against the healthy library. That is done once."""
    kept = tmp_path_factory.getbasetemp() / "library"
    if not kept.exists():
        done = learnt(project)
        assert (done.code, "suspected" in done.out, "not fully tried" in done.out) == (0, False, False), done.text
        shutil.copytree(project.file.parent, kept)
    shutil.copytree(kept, project.file.parent, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize(
    ("fault", "case"),
    [
        ("drops_flag", "add__read_back"),
        ("takes_twins", "add__twice"),
        ("patch_unsaved", "change__read_back"),
        ("patch_resets", "change__read_back"),
        ("skips_zero", "change__read_back"),
        ("takes_fee", "change__read_back"),
        ("lists_deleted", "remove__gone"),
        ("lend_unsaved", "lend__effects"),
        ("lends_twice", "lend__effects"),
        ("ignores_genre", "list__filters"),
        ("ignores_status", "list__filters"),
        ("ignores_q", "list__filters"),
        ("strict_minimum", "list__filters"),
        ("counts_all", "list__filters"),
        ("never_descends", "list__sorting"),
        ("sorts_as_text", "list__sorting"),
        ("ignores_limit", "list__paging"),
        ("ignores_offset", "list__paging"),
        ("skips_a_row", "list__paging"),
        ("others_GET", "get__other_user"),
        ("others_PATCH", "change__other_user"),
        ("others_DELETE", "remove__other_user"),
        ("others_POST", "lend__other_user"),
        ("others_list", "list__other_user"),
        ("anyone_reads", "get__no_credentials"),
    ],
)
def test_a_regression_turns_its_case_red(library, fault, case):
    assert case in red(library, Library(fault))


def test_other_data_changes_no_verdict_and_is_left_as_it_was(library):
    api = Library(others=300, days=400)
    before = json.dumps(api.books)
    assert red(library, api) == set()
    assert json.dumps(api.books) == before


@pytest.mark.parametrize("paging", ["offset", "page", "cursor", "link"])
def test_a_list_that_cannot_be_narrowed_is_read_to_its_end(project, paging):
    learnt(project, kinds=("--kind", "happy,query"), paging=paging, search=False)
    assert {"list__filters", "list__sorting", "list__paging"} <= project.cases.keys()
    assert red(project, Library(paging=paging, others=230)) == set()
    assert "list__filters" in red(project, Library("ignores_signed", paging=paging, others=130))


def test_the_largest_set_of_fields_is_found(project):
    learnt(project, Library("refuses_note"))
    assert project.cases["add__read_back"]["body"].keys() == {"title", "genre", "pages", "signed", "due"}
    assert red(project, Library("refuses_note")) == set()


def test_a_likely_rule_that_does_not_hold_is_listed_and_noted(project):
    faults = ("ignores_genre", "drops_flag", "others_GET")
    done = learnt(project, Library(*faults))
    notes = {name: case["x-suspected"] for name, case in project.cases.items() if "x-suspected" in case}
    assert notes == {
        "add": ["signed does not come back as it was written"],
        "list": ["the filter genre is ignored"],
        "get": ["bob can read what another user made"],
    }
    assert "3 suspected faults" in done.out
    assert "curl 'http://127.0.0.1" in done.out
    assert "token-of" not in done.out
    assert done.code == 0
    assert red(project, Library(*faults)) == set()
    project.calibrate(Library())
    assert "x-suspected" not in project.file.read_text()


def test_a_write_that_another_user_got_through_is_red(project):
    done = learnt(project, Library("others_DELETE"))
    assert done.code == 1
    assert "remove__other_user" in done.out
    assert red(project, Library("others_DELETE")) == {"remove__other_user"}
    assert red(project, Library()) == set()


def test_when_the_time_is_up_what_was_found_is_kept_and_the_rest_is_said_to_be_missing(project, monkeypatch):
    monkeypatch.setattr("pytest_lingtest.calibrate.behaviour.learning.monotonic", itertools.count(step=18).__next__)
    done = learnt(project)
    assert (done.code, "Calibrate again to go on" in done.out) == (0, True)
    assert ("add__twice" in project.cases, "list__filters" in project.cases) == (True, False)


def test_without_a_second_user_it_says_once_how_to_set_one(project):
    done = learnt(project, settings=SETTINGS.replace('other_identity = "bob"', ""))
    assert done.out.count("other_identity") == 1
    assert not any(case.get("kind") == "isolation" for case in project.cases.values())


def test_a_second_user_whose_credentials_are_refused_is_an_error(project):
    done = learnt(project, settings=SETTINGS.replace("token-of-bob", "expired-token"))
    assert done.code == 2
    assert 'answers 401 to the other identity "bob"' in done.err


def test_generating_and_calibrating_again_change_nothing(library):
    before = library.file.read_text()
    library.generate(operations(), "--check")
    assert "No file changed" in library.calibrate(Library()).out
    assert library.file.read_text() == before


def test_calibrating_a_broken_server_weakens_nothing(library):
    before = library.cases
    done = library.calibrate(Library("ignores_genre", "anyone_reads"))
    assert done.code == 1
    assert "list__filters" in done.out
    assert library.cases["list__filters"] == before["list__filters"]
    assert {"list__filters", "get__no_credentials"} <= red(library, Library("ignores_genre", "anyone_reads"))


@pytest.mark.parametrize("generates_first", [False, True])
def test_a_learnt_case_that_was_deleted_or_edited_stays_so(library, generates_first):
    content = library.content
    content["cases"] = [case for case in content["cases"] if case["id"] != "list__sorting"]
    for case in content["cases"]:
        case.update({"title": "Mine"} if case["id"] == "list__paging" else {})
        case.update({"variants": case["variants"][:1]} if case["id"] == "get" else {})
    library.file.write_text(json.dumps(content))
    if generates_first:
        library.generate(operations())
    library.calibrate(Library())
    assert "list__sorting" not in library.cases
    assert library.cases["list__paging"]["title"] == "Mine"
    assert [variant["id"] for variant in library.cases["get"]["variants"]] == ["no_credentials"]


def test_learnt_cases_go_with_their_operation(library):
    library.generate({key: it for key, it in operations().items() if key != "GET /books"})
    assert not [name for name in library.cases if name.startswith("list__")]


def secured(project):
    spec = json.loads(project.spec.read_text()) | {"security": [{"token": []}]}
    spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    project.spec.write_text(json.dumps(spec))
    assert lingtest("generate", project.spec, "-o", project.file, "--kind", "happy,auth").code == 0


def test_reads_that_the_spec_secures_in_vain_are_one_finding(project):
    project.file.with_name("lingtest.toml").write_text(SETTINGS)
    project.generate(operations())
    secured(project)
    done = project.calibrate(Library("anyone_reads"))
    assert "anyone can read without credentials, though the spec secures it, in 2 operations" in done.out
    assert red(project, Library("anyone_reads")) == set()


def test_no_401_is_expected_of_a_server_that_asks_for_no_credentials(project):
    project.generate(collection("/teams", obj(name_=TEXT), obj(id=NUMBER, name=TEXT)))
    secured(project)
    project.calibrate(Store())
    assert {status for name, status in project.run(Store()).items() if "credentials" in name} == {"skipped"}


def test_a_child_is_not_reached_through_another_parent(project):
    named, thing = obj(name_=TEXT), obj(id=NUMBER, name=TEXT)
    notes = collection("/teams/{team_id}/notes", named, thing) | {
        "GET /teams/{team_id}/notes": op(returns=listing(thing))
    }
    project.generate(collection("/teams", named, thing) | notes, *KINDS, numbers=("id", "team_id"))
    project.calibrate(Store())
    api = Store()
    api.rules["GET /teams/.*/notes"] = lambda _: [it for path, it in api.things.items() if "notes" in path]
    api.rules["GET /teams/.*/notes/.*"] = lambda seen: next(
        (it for it in api.things.values() if seen.path.endswith(f"/{it['id']}")), None
    )
    assert {name for name in red(project, api) if name.endswith("other_parent")} == {
        "get_teams_team_id_notes__other_parent",
        "get_teams_team_id_notes_id__other_parent",
    }


def test_a_list_that_we_cannot_add_to_is_judged_by_its_rows(project):
    def cities(rows, *ignored):
        def answer(seen):
            query = {name: it[0] for name, it in seen.query.items() if name not in ignored}
            found = [row for row in rows if row["size"] >= int(query.get("min_size", 0))]
            found.sort(key=lambda row: row["size"] * {"size": 1, "-size": -1}.get(query.get("sort"), 0))
            return found[int(query.get("offset", 0)) :][: int(query.get("limit", 50))]

        return answer

    rows = [{"id": number, "size": size} for number, size in enumerate((30, 10, 50, 20, 40))]
    inputs = {"min_size": NUMBER, "sort": TEXT, "limit": NUMBER, "offset": NUMBER}
    query = [{"name": name, "in": "query", "schema": schema} for name, schema in inputs.items()]
    project.generate({"GET /cities": op(parameters=query, operationId="cities")}, *KINDS)
    project.calibrate(cities(rows))
    assert red(project, cities([])) == red(project, cities([*rows[::-1], {"id": 9, "size": 1}])) == set()
    broken = {name: red(project, cities(rows, name)) for name in inputs}
    assert broken == {
        "min_size": {"cities__filters"},
        "sort": {"cities__sorting", "cities__paging"},
        "limit": {"cities__paging"},
        "offset": {"cities__paging"},
    }


def test_a_thing_that_an_action_makes_undeletable_stops_no_other_case(project):
    learnt(project, Library("keeps_lent"))
    assert {"lend__effects", "list__filters"} <= project.cases.keys()
    assert red(project, api := Library("keeps_lent")) == set()
    assert {book["status"] for book in api.books.values()} == {"lent"}


def test_a_thing_is_cancelled_if_it_cannot_be_deleted_otherwise(project):
    api = Store()
    api.rules["POST .*/cancel"] = lambda seen: api.things[seen.path.removesuffix("/cancel")].update(open=0) or {}
    api.rules["DELETE .*"] = lambda seen: Reply(409) if api.things[seen.path].get("open", 1) else None
    orders = collection("/orders", obj(name_=TEXT), obj(id=NUMBER, name=TEXT)) | {"POST /orders/{id}/cancel": op()}
    project.generate(orders)
    assert red(project, api) == {"delete_orders_id"}
    assert api.things == {}


def things(*names):
    fields = dict.fromkeys(names, TEXT)
    thing = obj(id=NUMBER, name=TEXT, **fields)
    return collection("/things", obj(name_=TEXT, **fields), thing) | {"GET /things": op(returns=listing(thing))}


def test_what_a_resource_shows_is_noted_on_the_case_of_its_operation(project):
    project.generate(things("note"), "--kind", "happy,query")
    project.calibrate(Store({"POST /things": lambda seen: Reply(500) if "note" in seen.json else None}))
    assert project.cases["post_things"]["x-suspected"] == ["a note that the spec allows is answered 500"]


def test_a_request_that_shows_several_suspected_faults_is_printed_once(project):
    def create(seen):
        (thing := api.create(seen)).update(colour="", shape="")
        return Reply(201, thing)

    project.generate(things("colour", "shape"), "--kind", "happy,lifecycle")
    out = project.calibrate(api := Store({"POST /things": create})).out
    assert ("2 suspected faults" in out, out.count("curl ")) == (True, 1)
