"""A person saves a case file while a command works on it."""

import json
from pathlib import Path

import pytest

from pytest_lingtest.cases.editor import SuiteEditor
from pytest_lingtest.cases.format import TestCase
from tests.support.cli import lingtest
from tests.support.generated import Project
from tests.support.project import case
from tests.support.rest import NUMBER, TEXT, Store, collection, document, obj
from tests.support.server import Reply, serve

NEW = obj(name_=TEXT, plan=TEXT | {"enum": ["free", "paid"]})
USERS, NOTES = Path("cases/users.json"), Path("cases/notes.json")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Calibration gives `post_users` and `post_notes` a plan, which changes their variants and resources too."""
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path, "cases")
    operations = {
        key: operation | {"tags": [name]}
        for name in ("users", "notes")
        for key, operation in collection(f"/{name}", NEW, obj(id=NUMBER, name=TEXT)).items()
    }
    project.spec = document(operations)
    assert project.generate("--kind", "happy,boundary,negative").code == 0
    return project


def calibrate(meanwhile):
    waiting = [meanwhile]

    def create(seen):
        if waiting:
            waiting.pop()()
        return None if "plan" in seen.json else Reply(422, {"message": "plan is required"})

    with serve(Store({"POST .*": create})) as server:
        return lingtest("calibrate", "cases", "--base-url", server.url)


def written(path, case_id="post_users"):
    return next(each for each in json.loads(path.read_text())["cases"] if each["id"] == case_id)


def change(project, case_id, **keys):
    project.edit(lambda data: next(it for it in data["cases"] if it["id"] == case_id).update(keys), USERS)


def test_both_changes_are_kept_and_the_lock_is_as_if_one_came_after_the_other(project):
    def edit():
        project.edit(lambda data: (data["cases"].insert(1, case("mine")), data.update({"x-owner": "ann"})), USERS)
        change(project, "patch_users_id", title="Mine")

    before = project.bytes()
    done, together = calibrate(edit), project.bytes()
    assert (done.code, "users.json changed while the command worked, and that change is kept." in done.out) == (0, True)
    assert ("plan" in written(USERS)["body"], written(USERS, "patch_users_id")["title"]) == (True, "Mine")
    assert (project.is_edited("patch_users_id"), project.is_edited("post_users")) == (True, False)
    saved = json.loads(USERS.read_text())
    assert (saved["cases"][1]["id"], saved["x-owner"]) == ("mine", "ann")

    for path, content in before.items():
        path.write_bytes(content)
    edit()
    calibrate(lambda: None)
    lock = Path("cases/resources.json.lock")
    assert together[lock].decode() == lock.read_text()


def test_the_person_wins_a_case_that_both_changed_with_its_variants(project):
    mine = written(USERS) | {"body": {"name": "Mine"}}
    done = calibrate(lambda: change(project, "post_users", body=mine["body"]))
    assert "dropped: case post_users" in done.out
    assert (written(USERS), "plan" in written(NOTES, "post_notes")["body"]) == (mine, True)
    assert [name for name in project.cases() if project.is_edited(name)] == ["post_users"]
    assert project.generate().code == 0
    assert "deleted" not in json.loads(Path("cases/resources.json").read_text())["generated"]


def test_a_mark_and_an_edited_variant_are_kept_beside_the_commands_change_to_their_case(project):
    first, *others = written(USERS)["variants"]
    mine = first | {"expected_status": 418}
    done = calibrate(lambda: change(project, "post_users", xfail="API-1", variants=[mine, *others]))
    saved = written(USERS)
    assert ("dropped" in done.out, "plan" in saved["body"], saved["xfail"]) == (False, True, "API-1")
    assert [name for name in project.cases() if project.is_edited(name)] == [f"post_users__{mine['id']}"]


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_case_that_was_deleted_or_moved_does_not_come_back(project, is_moved):
    def take_out():
        data = json.loads(USERS.read_text())
        if is_moved:
            Path("cases/mine.json").write_text(json.dumps(data | {"cases": [written(USERS)]}))
        USERS.write_text(json.dumps(data | {"cases": [it for it in data["cases"] if it["id"] != "post_users"]}))

    assert calibrate(take_out).code == 0
    assert project.generate().code == 0
    assert ('"post_users"' in USERS.read_text(), "post_users" in project.cases()) == (False, is_moved)
    assert not [name for name in project.cases() if project.is_edited(name)]


def test_a_file_that_was_deleted_stays_deleted(project):
    assert calibrate(USERS.unlink).code == 0
    assert (USERS.exists(), "plan" in written(NOTES, "post_notes")["body"]) == (False, True)


def test_what_generate_wrote_meanwhile_stays_generated(project):
    def regenerate():
        project.spec["paths"]["/status"] = {"get": {"tags": ["status"], "responses": {"200": {"description": ""}}}}
        project.generate()

    assert calibrate(regenerate).code == 0
    assert ("plan" in written(USERS)["body"], project.is_edited("get_status")) == (True, False)
    assert project.is_settled()


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('{"schema_version": 2, "cases": [{"id": ', "users.json:1"),
        (json.dumps({"schema_version": 2, "cases": [case("mine", "/${nobody.id}")]}), "no resource is called"),
    ],
)
def test_nothing_is_written_where_the_changes_cannot_be_merged(project, text, why):
    expected = project.bytes() | {USERS: text.encode()}
    done = calibrate(lambda: USERS.write_text(text))
    assert (done.code, project.bytes()) == (2, expected)
    assert all(said in done.err for said in ("changed while the command worked", why, "Nothing was written"))


def test_a_file_that_the_command_would_remove_stays_for_a_new_case(tmp_path):
    path, editor = tmp_path / "cases.json", SuiteEditor()
    path.write_text(json.dumps({"schema_version": 2, "cases": [case("old")]}))
    editor.open(path).content = None
    path.write_text(json.dumps({"schema_version": 2, "cases": [case("old"), case("mine")]}))
    editor.save()
    assert json.loads(path.read_text())["cases"] == [case("mine")]


def test_a_file_that_both_create_has_the_cases_of_both(tmp_path):
    path, editor = tmp_path / "cases.json", SuiteEditor()
    editor.open(path).put_cases([TestCase(**case("found"))])
    path.write_text(json.dumps({"schema_version": 2, "cases": [case("mine")]}))
    editor.save()
    assert {each["id"] for each in json.loads(path.read_text())["cases"]} == {"mine", "found"}
