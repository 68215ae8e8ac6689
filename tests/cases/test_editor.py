"""The editor, through which every command changes case files."""

import json

import pytest

from pytest_lingtest.cases.editor import SuiteEditor
from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.cases.suite import load_suite
from pytest_lingtest.errors import InputError, SafetyError

USER = Resource(method="POST", path="/users", capture={"id": "$.id"})


def case(name, **keys):
    return TestCase(**{"id": name, "method": "GET", "path": "/", "expected_status": 200} | keys)


def write(path, *cases, **keys):
    path.write_text(json.dumps({"cases": [each.to_json() for each in cases], "schema_version": 1, **keys}))
    return path


def test_cases_and_resources_are_put_replaced_and_removed(tmp_path):
    path = write(tmp_path / "cases.json", case("a"), case("b"), case("c"), resources={"old": USER.to_json()})
    editor = SuiteEditor()
    file = editor.open(path)
    file.put_cases([case("last"), case("a", path="/${user.id}")])
    file.put_cases([case("second")], after="a")
    file.remove_case("b")
    file.set_keys(resources={})
    file.put_resources({"user": USER})
    assert editor.save().paths == [path]
    suite = load_suite(path)
    assert [each.id for each in suite.cases] == ["a", "second", "c", "last"]
    assert (suite.cases[0].path, suite.resources) == ("/${user.id}", {"user": USER})


def test_only_files_whose_content_changed_are_written(tmp_path):
    same, other = (write(tmp_path / name, case("a", body=1)) for name in ("same.json", "other.json"))
    before, editor = same.read_text(), SuiteEditor()
    editor.open(same).put_cases([case("a", body=1)])
    editor.open(other).put_cases([case("a", body=True)])
    editor.open(tmp_path / "unused.json")
    assert editor.save().paths == [other]
    assert (same.read_text(), set(tmp_path.iterdir())) == (before, {same, other})


def test_a_file_is_open_once_under_any_of_its_names(tmp_path):
    path, editor = write(tmp_path / "cases.json", case("a")), SuiteEditor()
    assert editor.open(tmp_path / ".." / tmp_path.name / path.name) is editor.open(path)


def test_nothing_is_written_if_an_open_file_would_not_load(tmp_path):
    shared = write(tmp_path / "shared.json", resources={"user": USER.to_json()})
    user = write(tmp_path / "cases.json", case("a", path="/${user.id}"), include=["shared.json"])
    before, editor = shared.read_text(), SuiteEditor()
    editor.open(tmp_path / "new.json").put_cases([case("a")])
    editor.attach(tmp_path / "openapi.json", "{}")
    editor.open(shared).set_keys(resources={})
    editor.open(user)
    with pytest.raises(InputError, match=r'cases\.json.*no resource is called "user".*Nothing was written'):
        editor.save()
    assert (shared.read_text(), set(tmp_path.iterdir())) == (before, {shared, user})


def test_nothing_is_written_or_removed_if_one_file_cannot_be_written(tmp_path):
    kept, editor = write(tmp_path / "kept.json", case("a")), SuiteEditor()
    editor.open(tmp_path / "new.json").put_cases([case("a")])
    editor.open(kept).content = None
    editor.attach(kept / "openapi.json", "{}")
    with pytest.raises(InputError, match="cannot be written"):
        editor.save()
    assert list(tmp_path.iterdir()) == [kept]


def test_a_preview_names_what_saving_then_writes_and_removes(tmp_path):
    old, new, editor = write(tmp_path / "old.json", case("a")), tmp_path / "new.json", SuiteEditor()
    editor.open(old).content = None
    editor.open(new).put_cases([case("a")])
    assert (editor.preview().paths, list(tmp_path.iterdir())) == ([new, old], [old])
    assert (editor.save().paths, list(tmp_path.iterdir())) == ([new, old], [new])


@pytest.mark.parametrize("text", ['{"name": "my-package"}', '{"openapi": "3.1.0"}', "[1, 2]", "notes"])
def test_another_kind_of_file_is_refused(tmp_path, text):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(SafetyError, match="not a case file"):
        SuiteEditor().open(tmp_path / "other.json")


def test_duplicate_ids_are_refused_before_an_edit_could_drop_one(tmp_path):
    with pytest.raises(InputError, match="two cases have the id"):
        SuiteEditor().open(write(tmp_path / "cases.json", case("a"), case("a")))
