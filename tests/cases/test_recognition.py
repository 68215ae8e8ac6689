"""A damaged case file is an error in every command, and other people's JSON is left alone."""

import json
from pathlib import Path

import pytest

from pytest_lingtest import LingtestError, run_cases
from tests.support import generated
from tests.support.cli import lingtest
from tests.support.project import Project, case
from tests.support.server import serve

REQUEST = {"method": "GET", "path": "/ok"}
DAMAGED = {
    "empty": ("", "the file is empty. Restore"),
    "whitespace": (" \r\n", "the file is empty. Restore"),
    "zeroed": ("\0" * 64, "the file is empty. Restore"),
    "cut at once": ("{\n", "cut short. Restore"),
    "cut in a key": ('{\n  "schema_ver', "cut short. Restore"),
    "cut in the head": ('{"$schema": "s.json", "schema_version": 2, "spec": "../op', "cut short. Restore"),
    "cut in a case": ('{"cases": [{"id": "a", "meth', "cut short. Restore"),
    "no version": (json.dumps({"cases": [{"id": "a", **REQUEST}]}), 'Add "schema_version": 2'),
    "no version or id": (json.dumps({"cases": [REQUEST]}), 'Add "schema_version": 2'),
    "resources with no version": (json.dumps({"resources": {"a": REQUEST}}), 'Add "schema_version": 2'),
    "no version and a comma": ('{"cases": [{"id": "a", "method": "GET", "path": "/"},]}', "trailing comma"),
}
FOREIGN = {
    "package.json": {"name": "shop", "version": "1.0.0"},
    "tsconfig.json": '{"$schema": "s.json", "include": ["src"], // a comment\n}',
    "nothing.json": {},
    "list.json": [],
    "routes.json": [{"id": 1, **REQUEST}],
    "sums.json": {"cases": [{"id": 1, "input": [1, 2], "output": 3}]},
    "counts.json": {"cases": 12, "id": 1, **REQUEST},
    "settings.json": {"schema_version": 3, "spec": "x"},
    "openapi.json": {"openapi": "3.1.0", "cases": [{"id": "a", **REQUEST}]},
    "cut-report.json": '{"schema_version": 1, "artifact": "report", "results": [{"expected_status": 2',
    "cut-data.json": '{"users": [{"name": "A',
    "fixtures/empty.json": "",
    "fixtures/routing.json": {"cases": [REQUEST]},
}


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


@pytest.fixture
def server():
    with serve({"GET /ok": {}}) as running:
        yield running


@pytest.mark.parametrize(("text", "said"), DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_file_among_case_files_stops_every_face(project, server, text, said):
    project.cases([case("fine")])
    project.write("cases/users.json", text)
    url = ("--base-url", server.url)
    for command in (("run", "cases", *url), ("calibrate", "cases", *url), ("export", "cases", "-o", "out")):
        done = lingtest(*command)
        assert (done.code, "users.json" in done.err, said in done.err) == (2, True, True), done.text
    with pytest.raises(LingtestError, match=said):
        run_cases("cases", server.url)
    result = project.pytest(f"--lingtest-base-url={server.url}")
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines([f"cases/users.json*{said}*"])
    assert server.seen == []


def test_other_peoples_json_among_case_files_is_left_alone(project, server):
    project.cases([case("fine")])
    for name, content in FOREIGN.items():
        project.write(f"cases/{name}", content)
    assert lingtest("run", "cases", "--base-url", server.url).code == 0
    project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("name", "arguments", "errors"),
    [
        ("cases/a.json", [], 0),
        ("cases/a.json", ["cases/a.json"], 1),
        ("api/a.json", ["-o", "lingtest_files=api/*.json"], 1),
        ("smoke-cases.json", [], 1),
    ],
)
def test_an_empty_file_on_its_own_is_ours_only_if_something_says_so(project, name, arguments, errors):
    project.write(name, "")
    project.pytest(*arguments).assert_outcomes(errors=errors)


def test_a_lock_file_says_so_but_not_another_tools(project):
    suite = generated.Project(project.path, "cases/api.json")
    suite.generate()
    project.write("cases/api.json", "")
    project.pytest().assert_outcomes(errors=1)
    project.write("cases/api.json.lock", "")
    project.pytest().assert_outcomes(errors=0)


@pytest.mark.parametrize("text", ["", "\n", "{}", "{", '{"schema_version": 2, "spec": "../sp'])
@pytest.mark.parametrize(
    ("output", "name"), [("cases", "cases/users.json"), ("cases", "cases/resources.json"), ("x.json", "x.json")]
)
def test_generate_takes_no_damaged_file_for_a_deletion(tmp_path, output, name, text):
    suite = generated.Project(tmp_path, output)
    suite.generate()
    whole = (tmp_path / name).read_text()
    (tmp_path / name).write_text(text)
    before = suite.bytes()
    for flags in ([], ["--check"]):
        done = suite.generate(*flags)
        assert (done.code, Path(name).name in done.err, "Restore the file" in done.err) == (2, True, True), done.text
    assert suite.bytes() == before
    (tmp_path / name).write_text(whole)
    assert suite.is_settled()


def test_generate_notices_an_emptied_file_that_cases_were_moved_to(tmp_path):
    suite = generated.Project(tmp_path, "cases")
    suite.generate()
    (suite.output / "users.json").rename(suite.output / "mine.json").write_text("")
    assert "mine.json: the file is empty" in suite.generate().err
    (suite.output / "mine.json").unlink()
    assert suite.generate().code == 0
    assert list(suite.cases()) == ["get_status"]


def test_a_first_generation_may_find_its_file_empty_also_beside_other_cases(tmp_path):
    generated.Project(tmp_path, "first.json").generate()
    suite = generated.Project(tmp_path, "more-cases.json")
    suite.output.touch()
    assert suite.generate().code == 0
    assert "get_user" in suite.cases()
