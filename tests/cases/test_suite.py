import json
from pathlib import Path

import pytest

from pytest_lingtest.cases.editor import SuiteEditor
from pytest_lingtest.cases.format import CaseFile
from pytest_lingtest.cases.lineage import direct_needs, lineage
from pytest_lingtest.cases.recognition import is_case_file
from pytest_lingtest.cases.suite import (
    format_case_file,
    load_suite,
    load_suites,
    suite_of,
)
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, LimitError

SAMPLE = Path(__file__).parents[1] / "artifacts" / "samples" / "version-1.json"
USER = {"method": "POST", "path": "/users", "capture": {"id": "$.id"}}
CASE = {"id": "one", "method": "GET", "path": "/", "expected_status": 200}


def save(path, **keys):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"schema_version": 1, **keys}, indent=2))
    return path


def write(path, file):
    editor = SuiteEditor()
    editor.open(path).content = file
    editor.save()


def refusal(path, limits=None):
    with pytest.raises(InputError) as raised:
        load_suite(path, limits)
    return str(raised.value)


def test_the_version_1_sample_is_read_and_written_back_as_it_is():
    suite = load_suite(SAMPLE)
    assert format_case_file(suite.file) == SAMPLE.read_text("utf-8")
    assert not suite.cases[0].hand_edited, "fingerprints are part of the format"
    assert not suite.resources["user"].hand_edited
    assert suite.spec_path == SAMPLE.parent / "../openapi.yaml"
    assert suite.warnings == []
    assert '"id": "upload"' in SAMPLE.read_text("utf-8").splitlines()[suite.line_of("upload")]


def test_the_version_2_sample_is_read_and_written_back_as_it_is():
    path = SAMPLE.with_name("version-2.json")
    suite = load_suite(path)
    assert format_case_file(suite.file) == path.read_text("utf-8")
    assert [case.id for case in suite.cases] == ["make", "make__untitled", "make__low", "find__a", "list", "feed"]
    assert not any(suite.lock.is_edited(f"case {name}", part) for name, part in suite.file.cases[0].parts().items())
    assert not any(case.lacks_approval for case in suite.cases)


def test_like_merges_objects_and_cleans_up_the_copy():
    editor = load_suite(SAMPLE).resources["editor"]
    assert editor.body == {"name": "${this.name}", "profile": {"city": "北京", "role": "editor"}}
    assert editor.cleanup.path == "/users/${this.id}"
    assert (editor.like, editor.origin, direct_needs(editor)) == (None, None, [])


def test_like_can_change_the_kind_of_body():
    resources = {"b": {"like": "a", "form": {"n": 2}}, "a": USER | {"body": {"n": 1}}}
    copy = suite_of(CaseFile.model_validate({"schema_version": 1, "resources": resources})).resources["b"]
    assert (copy.form, copy.has("body")) == ({"n": 2}, False)


def test_lineage_puts_parents_first_and_leaves_out_the_resource_itself():
    resources = {
        "note": USER | {"path": "/${team.id}/${user.id}", "cleanup": {"method": "DELETE", "path": "/${note.id}"}},
        "team": USER | {"needs": ["user"]},
        "user": USER,
    }
    case = CASE | {"then": [{"method": "GET", "path": "/", "assertions": [{"text": True, "contains": "${note.id}"}]}]}
    suite = suite_of(CaseFile.model_validate({"schema_version": 1, "resources": resources, "cases": [case]}))
    assert lineage(suite.cases[0], suite.resources) == ["user", "team", "note"]
    assert lineage(suite.resources["note"], suite.resources) == ["user", "team"]


@pytest.mark.parametrize(
    ("keys", "field", "words"),
    [
        ({"expected_stauts": 200}, "expected_stauts", 'did you mean "expected_status"?'),
        ({"expected_status": 2000}, "expected_status", "2000 is not a status"),
        ({"path": "https://other.test/"}, "path", "cannot name a host"),
        ({"tags": "users"}, "tags", "should be an array"),
        ({"kind": "sad"}, "kind", "'happy', 'boundary'"),
        ({"skip": True}, "skip", "write the reason"),
        ({"xfail": {"reason": "r", "cheks": []}}, "xfail.cheks", 'did you mean "checks"?'),
        ({"headers": {"A": None}}, "headers.A", "should be a string or true or false or a number"),
        ({"raw": {"base64": "!"}}, "raw.base64", "not Base64"),
        ({"multipart": {"f": {"filename": "a"}}}, "multipart.f", "exactly one of text, json and base64"),
        ({"then": [{"method": "GET", "Path": "/"}]}, "then[0].Path", 'did you mean "path"?'),
        ({"path": "/${usr.id}"}, "path", 'no resource is called "usr". Did you mean "user"?'),
        ({"needs": ["team"]}, "needs", 'no resource is called "team"'),
        ({"body": {"a": ["${user.name}"]}}, "body.a[0]", 'no value "name" at this point (it has id)'),
        ({"path": "/${this.id}", "capture": {"id": "$.id"}}, "path", "${this.id} cannot be filled"),
        ({"query": {"q": "${oops}"}}, "query.q", "${oops} is not a placeholder"),
        ({"query": {"q": "${user.id"}}, "query.q", "is not a placeholder"),
        ({"capture": {"id": "id"}}, "capture.id", "not a JSONPath"),
        ({"assertions": [{"jsonpath": "$[", "exists": True}]}, "assertions[0].jsonpath", "not a JSONPath"),
        ({"assertions": [{"text": True, "matches": "("}]}, "assertions[0].matches", "not a regular expression"),
        ({"assertions": [{"schema": {"type": "text"}}]}, "assertions[0].schema", "not a JSON Schema"),
        ({"cleanup": {"method": "DELETE", "path": "/${this.id}"}}, "cleanup.path", "cannot be filled"),
    ],
)
def test_a_fault_in_a_case_is_named_with_file_line_and_field(tmp_path, keys, field, words):
    path = save(tmp_path / "cases.json", resources={"user": USER}, cases=[CASE | {"id": "first"}, CASE | keys])
    message = refusal(path)
    line, rest = message.removeprefix(f"{path}:").split(": ", 1)
    assert rest.startswith(f"cases[1].{field}: ")
    assert words in rest
    text = path.read_text().splitlines()[int(line) - 1]
    assert "${user.name}" in text if field.endswith("]") else f'"{field.rpartition(".")[2]}"' in text


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"cases": [CASE, CASE]}, 'cases[1].id: two cases have the id "one"'),
        ({"cases": [{"id": "one", "method": "GET"}]}, 'cases[0]: "path" is missing'),
        ({"schema_version": 3, "cases": {"new": "shape"}}, "version 3, and this pytest-lingtest reads version"),
        ({"artifact": "report"}, "this is a report file"),
        ({"openapi": "3.1.0"}, "this is a spec"),
        ({"resources": {"env": USER}}, "resources.env: 'env' cannot name a resource"),
        (
            {"resources": {"a": USER | {"needs": ["b"]}, "b": USER | {"path": "/${a.id}"}}},
            "need each other: a -> b -> a",
        ),
        ({"resources": {"a": USER | {"needs": ["a"]}}}, "cannot need itself"),
        ({"resources": {"a": USER | {"path": "/${a.id}"}}}, "${a.id} cannot be filled"),
        ({"resources": {"a": {"like": "b"}, "b": {"like": "a"}}}, "copy each other"),
        ({"resources": {"a": {"like": "b"}}}, 'resources.a.like: no resource is called "b"'),
        ({"include": ["missing.json"]}, "include[0]: no such file"),
        ({"include": ["a\x00b"]}, "include[0]: this cannot be the name of a file"),
        ({"spec": "a" * 999}, "spec: this cannot be the name of a file"),
        ({"spec": "https://api.test/openapi.json"}, "spec: name a file"),
        ({"include": ["cases.json"]}, "leads back to this file"),
        ({"include": ["a.json"], "resources": {"user": USER}}, 'an included file has a resource "user" too'),
        ({"include": ["a.json", "b.json"]}, 'two included files have a resource "user"'),
    ],
)
def test_a_fault_in_a_file_is_refused_at_load(tmp_path, keys, words):
    for name in ("a.json", "b.json"):
        save(tmp_path / name, resources={"user": USER})
    assert words in refusal(save(tmp_path / "cases.json", **keys))


def test_a_folder_gives_its_case_files_which_share_included_resources(tmp_path):
    save(tmp_path / "shared" / "base.json", resources={"user": USER})
    save(tmp_path / "shared" / "more.json", include=["base.json"], resources={"other": {"like": "user"}})
    first = save(tmp_path / "a b.json", include=["shared\\more.json", "shared/base.json"], cases=[CASE])
    second = save(tmp_path / "deep" / "b.json", include=["../shared/more.json"], cases=[CASE])
    save(tmp_path / ".cache" / "c.json", cases=[CASE])
    (tmp_path / "package.json").write_text("{broken, and not ours")
    (tmp_path / "other.json").write_bytes(b'{"name": "caf\xe9"}')
    suites = load_suites([tmp_path, first])
    assert [suite.path for suite in suites] == [first, second]
    assert all(suites[0].resources[name] is suites[1].resources[name] for name in ("user", "other"))


def test_a_folder_without_case_files_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no case files"):
        load_suites([tmp_path])


def test_an_array_of_lingtest_0_2_has_no_placeholders_and_null_is_no_body(tmp_path):
    old = [CASE | {"title": "t", "headers": {}, "query": {"q": "${x}"}, "body": None}, CASE | {"id": "two"}]
    path = tmp_path / "old.json"
    path.write_text(json.dumps(old, indent=2))
    suite = load_suite(path)
    assert (suite.cases[0].query, suite.cases[0].has("body")) == ({"q": "$${x}"}, False)
    assert [suite.line_of("one"), suite.line_of("two")] == [2, 14]
    path.write_text(json.dumps([CASE, CASE | {"id": "two", "method": 1}], indent=2))
    assert refusal(path) == f"{path}:10: [1].method: should be a string"


@pytest.mark.parametrize(
    ("text", "ours"),
    [
        ('[{"expected_status": 200}]', True),
        ('{"schema_version": 1, "cases": [,', True),
        ('{"schema_version": 1, "cases": [{"body": {"artifact": "report", "results": []}}]}', True),
        ('{"schema_version": 1, "cases": [{"body": {"artifact": "jar"}},]}', True),
        ('{"schema_version": 1, "artifact": "plan", "cases": []}', False),
        ('{"schema_version": 1, "artifact": "report", "results": [{"expected_status": 200', False),
        ('{"base_url": "", "results": [{"expected_status": 200}]}', False),
        ('{"openapi": "3.1.0", "x": {"expected_status": 1}}', False),
        ('{"cases": [1]}', False),
    ],
)
def test_which_files_are_ours(text, ours):
    assert is_case_file(text) is ours


@pytest.mark.parametrize(
    ("keys", "warned"),
    [
        ({"headers": {"Authorization": "Bearer abc123def"}}, True),
        ({"query": {"api_key": "abc123def"}}, True),
        ({"headers": {"Authorization": "Bearer ${env.TOKEN}"}}, False),
        ({"headers": {"Authorization": "Bearer invalid"}}, False),
        ({"query": {"page_token": "abc123def"}}, False),
    ],
)
def test_a_literal_credential_gets_a_warning_that_does_not_repeat_it(tmp_path, keys, warned):
    warnings = load_suite(save(tmp_path / "cases.json", cases=[CASE | keys])).warnings
    assert len(warnings) == warned
    assert all("cases.json:" in warning and "abc123def" not in warning for warning in warnings)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_encodings_line_ends_and_tabs_make_no_difference(tmp_path, encoding, newline):
    path = tmp_path / "用例 é.json"
    path.write_bytes(SAMPLE.read_text("utf-8").replace("  ", "\t").replace("\n", newline).encode(encoding))
    saved, clean = load_suite(path), load_suite(SAMPLE)
    assert (saved.file, saved.line_of("upload")) == (clean.file, clean.line_of("upload"))


def test_a_number_that_no_float_holds_is_refused(tmp_path):
    path = save(tmp_path / "cases.json", cases=[CASE | {"body": {"size": 1.5}}])
    path.write_text(path.read_text().replace("1.5", "1e999"))
    assert "cases[0].body.size: should be a finite number" in refusal(path)


def test_methods_and_statuses_as_people_type_them(tmp_path):
    typed = CASE | {"method": " get", "expected_status": ["200", "4xx"]}
    case = load_suite(save(tmp_path / "cases.json", cases=[typed])).cases[0]
    assert (case.method, case.expected_status) == ("GET", [200, "4XX"])


@pytest.mark.parametrize(("depth", "setting"), [(300, 256), (200_000, 256), (20, 10)])
def test_deep_nesting_names_the_setting(tmp_path, depth, setting):
    path = save(tmp_path / "cases.json", cases=[CASE | {"body": "HERE"}])
    path.write_text(path.read_text().replace('"HERE"', "[" * depth + "]" * depth))
    with pytest.raises(LimitError, match="max_depth"):
        load_suite(path, Limits(max_depth=setting))


def test_nesting_just_under_the_limit_can_be_read_and_written(tmp_path):
    path = save(tmp_path / "cases.json", cases=[CASE | {"body": "HERE"}])
    path.write_text(path.read_text().replace('"HERE"', "[" * 250 + "]" * 250))
    write(tmp_path / "copy.json", load_suite(path).file)
    assert json.loads((tmp_path / "copy.json").read_text()) == json.loads(path.read_text())
