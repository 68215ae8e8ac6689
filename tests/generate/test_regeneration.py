"""`lingtest generate`, onto nothing and onto files that people and calibration have changed."""

import copy
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from pytest_lingtest.cases.suite import load_suite, load_suites
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.spec.load import load_spec
from pytest_lingtest.workflows.generate import generate
from tests.support.cli import lingtest
from tests.support.generated import ID, SPEC, Project, operation
from tests.support.server import serve


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    assert made.generate().code == 0
    return made


@pytest.fixture
def folder(tmp_path):
    made = Project(tmp_path, "cases")
    assert made.generate("--kind", "all").code == 0
    return made


def test_the_default_is_one_happy_case_an_operation_in_lingtest_cases_json(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = lingtest("generate", Project(tmp_path).save_spec())
    suite = load_suite(Path("lingtest-cases.json"))
    assert "4 cases (4 happy), 1 resource" in done.out
    assert [case.id for case in suite.cases] == ["create_user", "get_user", "delete_user", "get_status"]
    assert suite.file.spec == "spec.json"


def test_a_folder_gets_a_file_a_tag_and_the_same_bytes_again(folder):
    before = folder.bytes()
    assert folder.names() == {
        "resources.json",
        "users.json",
        "system-status.json",
    }
    assert "up to date" in folder.generate().out
    assert folder.bytes() == before


def test_adding_kinds_later_gives_what_asking_at_once_does(folder, tmp_path):
    (tmp_path / "later").mkdir()
    later = Project(tmp_path / "later", "cases")
    for flags in ([], ["--kind", "lifecycle,query,isolation"], ["--kind", "negative,auth", "--kind", "boundary"]):
        later.generate(*flags)
    assert all(folder.bytes()[path] == content for path, content in later.bytes().items())


def test_one_kind_alone_gives_only_that_kind(tmp_path):
    project = Project(tmp_path)
    project.generate("--kind", "negative")
    assert {case.kind for case in project.cases().values()} == {"negative"}
    assert project.is_settled()


def test_a_spec_from_a_url_is_saved_beside_the_cases(tmp_path):
    with serve({"GET /openapi.json": SPEC}) as server:
        arguments = ("generate", f"{server.url}/openapi.json", "-o", tmp_path / "cases")
        assert lingtest(*arguments).code == 0
        assert lingtest(*arguments, "--check").code == 0
        server.routes["GET /openapi.json"] = SPEC | {"info": {"title": "t", "version": "2"}}
        assert lingtest(*arguments, "--check").code == 1
    assert {load_spec(suite.spec_path).version for suite in load_suites([tmp_path / "cases"])} == {"1"}


def test_check_exits_1_on_drift_and_writes_nothing(project):
    project.set_status("/status", "get", "202")
    before = project.output.read_bytes()
    done = project.generate("--check")
    assert (done.code, project.output.read_bytes()) == (1, before)
    assert "changed: `get_status` (expected_status)" in done.out


def test_a_formatter_or_a_hand_edit_is_no_drift(project):
    project.edit_case("get_status", query={"deep": True})
    project.edit(lambda data: data["cases"].reverse())
    before = project.output.read_bytes()
    assert [project.generate("--check").code, project.generate().code] == [0, 0]
    assert project.output.read_bytes() == before


def test_untouched_cases_follow_the_spec_and_keep_their_notes(project):
    project.edit_case("get_status", xfail="slow", **{"x-ticket": 7})
    project.set_status("/status", "get", "202")
    assert "changed: `get_status` (expected_status)" in project.generate().out
    case = project.cases()["get_status"]
    assert (case.expected_status, case.xfail, case.model_extra) == (202, "slow", {"x-ticket": 7})
    assert not project.is_edited("get_status")


def test_when_both_sides_changed_the_edit_stays_and_the_conflict_is_listed(project):
    project.edit_case("get_status", query={"deep": True})
    edited = project.cases()["get_status"]
    project.set_status("/status", "get", "202")
    assert project.generate("--check").code == 1
    assert "get_status: your edit was kept" in (done := project.generate()).out
    assert "query, expected_status" in done.out
    assert project.cases()["get_status"] == edited
    assert project.is_settled()


def test_a_deleted_case_or_variant_stays_deleted_and_is_named_once(project):
    project.generate("--kind", "all")
    for case_id in ("get_user", "create_user__missing_name"):
        project.delete_case(case_id)
    kept = set(project.cases())
    project.set_status("/users/{id}", "get", "203")
    assert project.generate("--check").code == 1
    assert 'get_user, create_user__missing_name. To get one back, take its id out of "' in project.generate().out
    assert set(project.cases()) == kept
    assert "taken as deleted" not in project.generate().out


def test_a_case_comes_back_with_its_variants_once_it_is_not_listed_as_deleted(project):
    project.generate("--kind", "negative")
    before = project.bytes()
    project.delete_case("get_user")
    project.generate()
    project.edit(lambda data: data["generated"].pop("deleted"))
    project.generate()
    assert project.bytes() == before


def test_a_deleted_file_stays_deleted_and_a_moved_case_is_found(folder):
    (folder.output / "system-status.json").unlink()
    mine = [case.id for case in load_suite(folder.output / "users.json").cases]
    (folder.output / "users.json").rename(folder.output / "mine.json")
    folder.set_status("/users/{id}", "get", "203")
    folder.generate()
    assert folder.names() == {"resources.json", "mine.json"}
    assert (list(folder.cases()), folder.cases()["get_user"].expected_status) == (mine, 203)


def test_a_retagged_case_moves_and_its_empty_file_goes(folder):
    folder.spec["paths"]["/status"]["get"]["tags"] = ["resources"]
    folder.generate()
    assert folder.names() == {
        "resources.json",
        "users.json",
        "resources-tag.json",
    }
    assert folder.is_settled()


def test_cases_whose_operation_is_gone_are_listed_and_only_untouched_ones_removed(project):
    project.edit_case("get_user", title="Mine")
    del project.spec["paths"]["/users/{id}"], project.spec["paths"]["/users"]
    done = project.generate()
    assert "get_user: GET /users/{id} is not in the spec; kept" in done.out
    assert "delete_user: DELETE /users/{id} is not in the spec; removed" in done.out
    assert set(project.cases()) == {"get_user", "get_status"}
    assert "user" in load_suite(project.output).resources
    assert project.is_settled()


def test_a_persons_cases_and_resources_keep_their_names(tmp_path):
    project = Project(tmp_path)
    user = {"method": "GET", "path": "/me", "capture": {"login": "$.login"}}
    mine = {"id": "get_status", "method": "GET", "path": "/${user.login}", "expected_status": 200}
    project.output.write_text(json.dumps({"schema_version": 1, "resources": {"user": user}, "cases": [mine], "x-a": 1}))
    assert "get_status: yours has the name of a generated one" in project.generate().out
    suite = load_suite(project.output)
    assert (project.cases()["get_status"].to_json(), suite.resources["user"].to_json()) == (mine, user)
    assert (project.cases()["get_user"].path, suite.file.model_extra) == ("/users/${user_2.id}", {"x-a": 1})
    assert project.is_settled()


def test_cases_of_lingtest_0_2_are_kept(tmp_path):
    project = Project(tmp_path)
    project.output.write_text('[{"id": "old", "method": "GET", "path": "/", "expected_status": 200, "body": null}]')
    project.generate()
    assert set(project.cases()) > {"old", "get_user"}


def test_calibration_leaves_a_file_that_it_did_not_change_as_it_is(folder):
    old = '[{"id": "old", "method": "GET", "path": "/", "expected_status": 200}]'
    (folder.output / "old.json").write_text(old)
    folder.calibrate("get_status", query={"deep": True})
    assert (folder.output / "old.json").read_text() == old


def test_calibration_is_kept_and_derived_cases_follow_it(folder):
    def resources(user):
        user = user.changed(capture=user.capture | {"name": "$.name"}).signed("calibrate")
        return {"user": user, "team": user.changed(path="/teams").signed("calibrate")}

    folder.calibrate("create_user", resources, body={"name": "${unique}", "boss": "${user.name}", "team": "${team.id}"})
    before = folder.bytes()
    assert folder.cases()["create_user__missing_name"].body == {"boss": "${user.name}", "team": "${team.id}"}
    assert [folder.generate("--check").code, folder.generate().code] == [0, 0]
    assert folder.bytes() == before


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_kind_added_later_derives_from_the_happy_case_as_it_stands(project, by_hand):
    (project.edit_case if by_hand else project.calibrate)("create_user", body={"name": "${unique}", "plan": "free"})
    project.generate("--kind", "negative")
    assert project.cases()["create_user__missing_name"].body == {"plan": "free"}


def test_a_calibrated_case_takes_new_expectations_and_keeps_its_request(project):
    project.calibrate("get_status", query={"deep": True})
    project.set_status("/status", "get", "202")
    assert "Conflicts" not in project.generate().out
    project.spec["paths"]["/status"]["get"]["parameters"] = [ID | {"in": "query"}]
    assert "run `lingtest calibrate` again" in project.generate().out
    case = project.cases()["get_status"]
    assert (case.expected_status, case.query, case.origin.confirmed) == (202, {"deep": True}, True)
    assert not project.is_edited("get_status")


def test_an_updated_resource_keeps_the_values_that_kept_cases_read(project):
    project.edit_case("get_user", title="Mine")
    project.spec = json.loads(json.dumps(project.spec).replace('"id"', '"uid"').replace("{id}", "{uid}"))
    project.generate()
    assert set(load_suite(project.output).resources["user"].capture) == {"id", "uid"}
    assert project.is_settled()


@pytest.mark.parametrize(
    ("content", "words"),
    [('{"name": "my package"}', "not a case file"), ('{"schema_version": 1, "cases": [],}', "trailing comma")],
)
def test_an_output_that_cannot_be_merged_is_left_as_it_was(tmp_path, content, words):
    project = Project(tmp_path)
    project.output.write_text(content)
    done = project.generate()
    assert (done.code, project.output.read_text()) == (2, content)
    assert words in done.err


@pytest.mark.parametrize(
    ("output", "flags", "words"),
    [
        ("spec.json", [], "also an input"),
        ("cases.yaml", [], "case files are JSON"),
        ("spec.json/cases", [], "cannot be written"),
        ("cases", ["--kind", "negativ"], 'Did you mean "negative"?'),
    ],
)
def test_bad_arguments_get_one_message(tmp_path, output, flags, words):
    done = Project(tmp_path, output).generate(*flags)
    assert (done.code, [path.name for path in tmp_path.iterdir()]) == (2, ["spec.json"])
    assert words in done.err


moves = st.tuples(st.sampled_from(["edit", "delete", "respec", "drop", "kinds"]), st.integers(0, 30))


@settings(derandomize=True, database=None, deadline=None, max_examples=10, phases=[Phase.generate])
@given(st.lists(moves, min_size=2, max_size=7))
def test_whatever_happens_no_edit_is_lost_nothing_deleted_returns_and_a_second_run_changes_nothing(history):
    with tempfile.TemporaryDirectory() as scratch:
        project, edited, deleted, kinds = Project(Path(scratch)), {}, set(), []
        generate(project.save_spec(), project.output, Settings())
        for move, number in history:
            ids, paths = sorted(project.cases()), project.spec["paths"]
            path = sorted(paths)[number % len(paths)]
            if move == "edit" and ids:
                project.edit_case(case_id := ids[number % len(ids)], headers={"X-Mine": number})
                edited[case_id] = {"X-Mine": number}
            elif move == "delete" and ids:
                project.delete_case(case_id := ids[number % len(ids)])
                deleted.add(case_id)
                edited = {name: it for name, it in edited.items() if name in project.cases()}
            elif move == "respec":
                project.set_status(path, next(key for key in paths[path] if key != "parameters"), str(203 + number % 4))
            elif move == "drop":
                project.spec = copy.deepcopy(SPEC)
                del project.spec["paths"][path]
            else:
                kinds = ["all"]
            generate(project.save_spec(), project.output, Settings(), kinds=kinds)
            cases = project.cases()
            assert {name: cases[name].headers for name in edited} == edited
            assert not deleted & cases.keys()
            assert project.is_settled()


def test_skips_are_grouped_by_cause_with_pins_that_lift_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path)
    project.spec["paths"] |= {f"/{name}": {"post": operation(name, "rates")} for name in ("umrechnen", "schaetzen")}
    project.spec["paths"]["/users"]["delete"] = operation("delete_all", "users")
    said = project.generate().out
    assert "- 2 have an effect that the spec does not show" in said
    assert "- 1 would change the server, the caller's account, or things in bulk" in said
    Path("lingtest.toml").write_text("\n".join(line for line in said.splitlines() if line.startswith("      ")))
    project.generate()
    assert [case.id for case in project.cases().values() if case.skip] == ["delete_all"]
