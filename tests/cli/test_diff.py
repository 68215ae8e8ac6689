"""`lingtest diff`: its sources, its output and its exit codes."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from pytest_lingtest.spec.diff.rules import RULES
from tests.support.cli import lingtest
from tests.support.server import serve
from tests.support.specs_to_diff import content, document, echoing, posting, thing

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
ONE, TWO = echoing({"enum": ["a"]}), echoing({"enum": ["a", "b"]})
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps(data), encoding="utf-8")
    return name


def diff(old, new, *flags):
    return lingtest("diff", save("old.json", old), save("new.json", new), *flags)


def commit_all():
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Spec"]):
        subprocess.run(["git", *command], check=True, capture_output=True)


def test_only_a_breaking_change_exits_1():
    assert [diff(*pair).code for pair in ((ONE, ONE), (ONE, TWO), (TWO, ONE))] == [0, 0, 1]
    assert diff(ONE, ONE).out == "No changes\n"


@pytest.mark.parametrize(("format", "parse"), [("json", json.loads), ("yaml", yaml.safe_load)])
def test_data_has_the_promised_shape(format, parse):
    keys = ("rule", "level", "operation", "message")
    rows = [
        ("response-enum-value-added", "warning", "POST /notes", 'response 200 body: enum gained "b"'),
        ("request-enum-value-added", "safe", "POST /notes", 'request body: enum gained "b"'),
    ]
    expected = {"changes": [dict(zip(keys, row, strict=True)) for row in rows]}
    assert parse(diff(ONE, TWO, "--format", format).out) == expected


def test_text_shows_a_shared_change_once():
    def spec(schema):
        return document({f"/{n}": {"get": {"responses": {"200": content(schema)}}} for n in "ab"})

    assert diff(spec(thing("id", id=TEXT)), spec(thing(id=TEXT))).out.splitlines() == [
        "Breaking",
        "  GET /a, GET /b",
        "    response 200 body $.id: is now optional  [response-became-optional]",
        "",
        "2 breaking, 0 warning, 0 safe",
    ]


def test_text_from_a_spec_stays_text():
    odd = document({"/\x1b[2J`<img>`": {"get": {"responses": {}}}})
    assert "\x1b" not in diff(odd, posting()).out
    assert "- `` GET /\\x1b[2J`<img>` ``: `was removed`" in diff(odd, posting(), "--format", "markdown").out


def test_markdown_fits_in_a_comment_and_says_what_it_left_out():
    many = document({f"/{n:040}": {"get": {"responses": {}}} for n in range(1500)})
    text = diff(many, document({}), "--format", "markdown").out
    assert len(text) < 65_536
    assert text.count("was removed") + int(re.search(r"and ([\d,]+) more", text)[1].replace(",", "")) == 1500


def test_a_team_overrides_levels():
    Path("lingtest.toml").write_text('[diff_levels]\nresponse-enum-value-added = "breaking"\n')
    assert diff(ONE, TWO).code == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [('operation-remove = "safe"', 'Did you mean "operation-removed"?'), ('operation-removed = "ok"', "not a level")],
)
def test_a_wrong_override_is_refused(line, message):
    Path("lingtest.toml").write_text(f"[diff_levels]\n{line}\n")
    done = diff(ONE, TWO)
    assert (done.code, message in done.err) == (2, True)


def test_the_docs_list_every_rule_with_its_level():
    page = (Path(__file__).parents[2] / "docs" / "reference/diff-rules.md").read_text(encoding="utf-8")
    level = r" (breaking|warning|safe) \|"
    listed = {}
    for name, first, second in re.findall(rf"^\| `([\w-]+)` \|{level}(?:{level})?", page, re.M):
        listed |= {f"request-{name}": first, f"response-{name}": second} if second else {name: first}
    assert listed == RULES


def test_a_url_is_compared_with_a_yaml_file():
    Path("new.yaml").write_text(yaml.safe_dump(ONE))
    with serve({"GET /openapi.json": TWO}) as server:
        assert lingtest("diff", f"{server.url}/openapi.json", "new.yaml").code == 1


@needs_git
def test_a_revision_is_read_with_the_files_that_it_referred_to(monkeypatch):
    save("api/openapi.json", echoing({"$ref": "../shared/note.json"}))
    save("shared/note.json", TEXT)
    commit_all()
    assert lingtest("diff", "HEAD:api/openapi.json", "api/openapi.json").out == "No changes\n"
    save("shared/note.json", WHOLE)
    monkeypatch.chdir("api")
    for old in ("HEAD:api/openapi.json", "HEAD:./openapi.json", "HEAD:openapi.json"):
        assert "type changed from string to integer" in lingtest("diff", old, "openapi.json").out


@needs_git
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nowhere:new.json", 'git knows no revision "nowhere"'),
        ("HEAD:gone.json", "HEAD has no file gone.json"),
        ("HEAD:list.json", "HEAD:list.json: this is not an OpenAPI document"),
        ("gone.json", "gone.json: no such file"),
    ],
)
def test_a_wrong_source_is_named(source, message):
    save("new.json", ONE)
    save("list.json", [])
    commit_all()
    done = lingtest("diff", source, "new.json")
    assert (done.code, done.out) == (2, "")
    assert message in done.err


def test_a_reference_that_cannot_be_read_is_not_passed_in_silence():
    broken = echoing(thing(a={"$ref": "gone.json"}))
    assert "gone.json" in diff(broken, broken).err


def test_a_case_whose_path_has_the_specs_base_path_is_named_too():
    old, new = (document({path: {"get": {}}}) | {"servers": [{"url": "/v1"}]} for path in ("/notes", "/memos"))
    save("cases/notes.json", {"schema_version": 1, "cases": [{"id": "list", "method": "GET", "path": "/v1/notes"}]})
    assert "case cases/notes.json::list" in diff(old, new, "--cases", "cases").out


def test_cases_are_named_for_the_changes_that_touch_them():
    def spec(sent=TEXT, key=WHOLE, words=TEXT, parameter="id", removable=True):
        one = {"get": {"responses": {"200": {"description": ""}}}} | ({"delete": {}} if removable else {})
        made = {"requestBody": content(thing(text=sent)), "responses": {"201": content(thing(id=key, text=words))}}
        return document({"/notes": {"post": made}, f"/notes/{{{parameter}}}": one, "/health": {"get": {}}})

    cleanup = {"method": "DELETE", "path": "/notes/${note.id}"}
    note = {"method": "POST", "path": "/notes", "capture": {"id": "$.id"}, "cleanup": cleanup}
    cases = [
        {"id": "make", "method": "POST", "path": "/notes"},
        {"id": "read", "method": "GET", "path": "/notes/${note.id}"},
        {"id": "health", "method": "GET", "path": "/health"},
    ]
    save("cases/notes.json", {"schema_version": 1, "resources": {"note": note}, "cases": cases})

    def touched(**edit):
        (change,) = json.loads(diff(spec(), spec(**edit), "--cases", "cases", "--format", "json").out)["changes"]
        return [name.removeprefix("cases/notes.json::") for name in change["cases"]]

    assert touched(sent=WHOLE) == ["make", "read"]
    assert touched(key=TEXT) == ["make", "read"]
    assert touched(words=WHOLE) == ["make"]  # the resource does not capture it
    assert touched(removable=False, parameter="note") == ["read"]
    assert "case cases/notes.json::read" in diff(spec(), spec(removable=False), "--cases", "cases").out


@pytest.mark.parametrize("key", ["webhooks", "x-webhooks"])
def test_a_spec_with_only_webhooks_can_be_compared_and_not_tested(key):
    def hooks(schema):
        return {"openapi": "3.1.0", key: {"flood": {"post": {"requestBody": content(schema)}}}}

    done = diff(hooks(WHOLE), hooks(TEXT))
    assert (done.code, "webhook POST flood" in done.out) == (1, True)
    assert "nothing to test" in lingtest("generate", "old.json").err
    assert diff(hooks(WHOLE), {"openapi": "3.1.0", "components": {}}).code == 2
