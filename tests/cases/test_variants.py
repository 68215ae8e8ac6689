"""Variants, and groups of resources, as they are loaded."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.suite import format_case_file, load_suite
from pytest_lingtest.cases.variants import Expander, flat_cases
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.jsontext import format_json
from tests.support.cli import lingtest
from tests.support.server import serve

CASE = {
    "id": "make",
    "title": "Make a task",
    "tags": ["tasks"],
    "xfail": "slow",
    "method": "POST",
    "path": "/tasks",
    "body": {"title": "a", "a/b": 1, "labels": ["x", "y", "z"]},
    "expected_status": 201,
    "assertions": [{"jsonpath": "$.title", "equals": "a"}],
    "capture": {"id": "$.id"},
    "cleanup": {"method": "DELETE", "path": "/tasks/${this.id}"},
    "then": [{"method": "GET", "path": "/tasks/${this.id}"}],
    "x-ticket": 7,
}
TASK = {"method": "POST", "path": "/tasks", "capture": {"id": "$.id"}}


def expanded(variant, **keys):
    return flat_cases(TestCase.model_validate(CASE | keys | {"variants": [{"id": "my_way", **variant}]}))[-1]


def save(folder, cases, **resources):
    path = folder / "cases.json"
    path.write_text(format_json({"schema_version": 2, "resources": resources, "cases": cases}, open_levels=4))
    return path


@pytest.mark.parametrize(
    ("variant", "body"),
    [
        ({"set": {"/body/title": None, "/body/a~1b": {"c": 2}}}, {"title": None, "a/b": {"c": 2}, "labels": [*"xyz"]}),
        ({"set": {"/body/labels/-": "new"}, "drop": ["/body/title", "/body/a~1b"]}, {"labels": [*"xyz", "new"]}),
        ({"drop": ["/body/labels/0", "/body/labels/1", "/body/a~1b"]}, {"title": "a", "labels": ["z"]}),
        ({"body": {"other": 1}, "set": {"/body/more": 2}}, {"other": 1, "more": 2}),
        ({"form": {"title": "a"}}, None),
        ({"drop": ["/body"]}, None),
    ],
)
def test_a_variant_changes_its_copy_of_the_request(variant, body):
    assert expanded(variant).body == body


def test_a_variant_has_the_checks_of_its_case_but_not_its_notes():
    flat = expanded({"set": {"/query/draft": True}})
    assert (flat.id, flat.title, flat.query) == ("make__my_way", "Make a task: my way", {"draft": True})
    assert (flat.expected_status, len(flat.assertions), len(flat.then), flat.annotations) == (201, 1, 1, {})


def test_one_with_its_own_status_leaves_the_checks_behind_and_still_cleans_up():
    flat = expanded({"expected_status": "4XX"})
    assert (flat.assertions, flat.then, flat.tags, flat.capture) == ([], [], ["tasks"], {"id": "$.id"})
    assert flat.cleanup.path == "/tasks/${this.id}"


@pytest.mark.parametrize(("status", "auth"), [(403, "owner"), (201, None)])
def test_what_a_refused_caller_made_is_cleaned_up_by_the_owner(status, auth):
    assert expanded({"auth": "guest", "expected_status": status}, auth="owner").cleanup.auth == auth


def test_the_skip_of_a_case_holds_for_its_variants_unless_they_say_otherwise():
    assert expanded({"expected_status": 400}, skip="unsafe").skip == "unsafe"
    assert expanded({"skip": None}, skip="unsafe").skip is None


def test_a_table_of_inputs_leaves_its_case_out_and_may_leave_values_to_its_rows(tmp_path):
    rows = [{"id": name, "let": {"q": name}} for name in ("one", "two")]
    case = {"id": "find", "method": "GET", "path": "/${this.q}", "only_variants": True, "variants": rows}
    assert [flat.id for flat in load_suite(save(tmp_path, [case])).cases] == ["find__one", "find__two"]


def test_an_approval_covers_the_variants_as_they_were():
    case = TestCase.model_validate(CASE | {"variants": [{"id": "a", "drop": ["/body"]}]})
    approved = case.signed("model", approved_by="reviewer")
    edited = approved.with_variants([approved.variants[0].changed(method="DELETE")])
    assert [flat.lacks_approval for flat in flat_cases(approved)] == [False, False]
    assert [flat.lacks_approval for flat in flat_cases(edited)] == [True, True]


def test_a_variant_is_written_on_one_line_which_is_its_own(tmp_path):
    variants = [{"id": name, "set": {"/body/title": name * 200}} for name in "ab"]
    path = save(tmp_path, [CASE | {"variants": variants}, CASE | {"id": "last"}])
    path.write_text(format_case_file(load_suite(path).file))
    suite, lines = load_suite(path), ["", *path.read_text().splitlines()]
    assert json.loads(lines[suite.line_of("make__b")]) == variants[1]
    assert '"last"' in lines[suite.line_of("last") + 1]


@pytest.mark.parametrize(
    ("variant", "words"),
    [
        ({"drop": ["/body/titel"]}, r'variants\[1\].drop\[0\]: in the case, .*titel.* Did you mean "title"'),
        ({"set": {"/body/no/such": 1}}, r"variants\[1\].set.*: in the case, .*no"),
        ({"set": {"/body/labels/7": 1}}, r"variants\[1\].set.*: in the case, .*7"),
        ({"set": {"body.title": 1}}, "not a JSON Pointer into the step"),
        ({"set": {"/bdy/title": 1}}, 'Did you mean "/body"'),
        ({"set": {"/path": "tasks"}}, r'variants\[1\].set.*: a path starts with "/"'),
        ({"set": {"/body/title": "${usr.id}"}}, r'variants\[1\].set.*: no resource is called "usr"'),
        ({"drop": ["/capture"]}, r'variants\[1\]: .* has no value "id"'),
        ({"id": "fine"}, r'variants\[1\].id: two cases have the id "make__fine"'),
        ({"variants": []}, 'unknown key "variants"'),
    ],
)
def test_a_fault_in_a_variant_is_named_at_its_line(tmp_path, variant, words):
    path = save(tmp_path, [CASE | {"variants": [{"id": "fine"}, {"id": "wrong", **variant}]}])
    line = path.read_text().splitlines().index('        {"id": "fine"},') + 2
    with pytest.raises(InputError, match=rf"cases\.json:{line}: .*{words}"):
        load_suite(path)


@pytest.mark.parametrize(
    ("group", "placeholder", "words"),
    [
        ({"count": 3}, "${tasks.3.id}", "has 3 instances, numbered from 0 to 2"),
        ({"count": 3}, "${tasks.id}", r"Write \$\{tasks.0.id\} for the first"),
        ({"each": [{"let": {"n": 1}}, {}]}, "${tasks.*.n}", 'no value "n"'),
        ({}, "${tasks.*.id}", "is one instance"),
        ({"count": 1001}, "", "resources.tasks.count: .*1,?000"),
        ({"count": 2, "each": [{}]}, "", '"each" or "count", and not both'),
        ({"each": [{"body": "${usr.id}"}]}, "", r'each\[0\].body: no resource is called "usr"'),
    ],
)
def test_a_fault_in_a_group_is_refused_at_load(tmp_path, group, placeholder, words):
    path = save(tmp_path, [CASE | {"body": placeholder}], tasks=TASK | group)
    with pytest.raises(InputError, match=rf"cases\.json:\d+: .*{words}"):
        load_suite(path)


values = st.recursive(
    st.sampled_from([None, 0, 1, True, "", "a"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", "0", "-", "~/", ""]), inner),
    max_leaves=6,
)
keys = st.fixed_dictionaries(
    {"method": st.sampled_from(["GET", "POST"]), "path": st.sampled_from(["/a", "/b"])},
    optional={
        "title": st.sampled_from(["One", "Two"]),
        "skip": st.just("later"),
        "tags": st.just(["a"]),
        "body": values,
        "query": st.dictionaries(st.sampled_from("ab"), values, min_size=1),
        "auth": st.sampled_from([False, "admin"]),
        "contract": st.just(False),
        "expected_status": st.sampled_from([200, "4XX"]),
        "assertions": st.just([{"max_ms": 1}]),
        "needs": st.sampled_from([["a"], ["a", "b"]]),
    },
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(keys, keys)
def test_any_case_can_be_written_as_a_variant_of_any_other(base, other):
    expander, flat = Expander(TestCase(id="a", **base)), TestCase(id="a__b", **other)
    again = expander.expand(expander.fold(flat))
    assert json.dumps(again.model_dump(), sort_keys=True) == json.dumps(flat.model_dump(), sort_keys=True)
    assert again.has("body") == flat.has("body")


@pytest.mark.parametrize(("variants", "is_warned"), [([], True), ([{"id": "one"}], False)])
def test_only_variants_without_variants_gets_a_warning(tmp_path, variants, is_warned):
    get = {"method": "GET", "path": "/"}
    cases = [{"id": "table", **get, "only_variants": True, "variants": variants}, {"id": "other", **get}]
    (tmp_path / "cases.json").write_text(json.dumps({"schema_version": 2, "cases": cases}))
    with serve({"*": {}}) as server:
        done = lingtest("run", tmp_path / "cases.json", "--base-url", server.url, "--report", tmp_path / "report.json")
    assert (done.code, 'cases.json:1: cases[0].only_variants: "table" has no variants' in done.text) == (0, is_warned)
