"""Snapshot files stay in step with their cases, are never overwritten by a run, and fail clearly when damaged."""

import json
from pathlib import Path

import pytest

from pytest_lingtest.cases import snapshot_upkeep
from pytest_lingtest.cases.editor import SuiteEditor
from pytest_lingtest.cases.snapshots import (
    CaseSnapshot,
    Snapshots,
    digest_of_requests,
    format_snapshots,
    read_snapshots,
    snapshots_path,
)
from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.text.files import write_text
from pytest_lingtest.workflows import snapshot_gaps
from pytest_lingtest.workflows.run import inputs_of
from tests.support import generated
from tests.support import project as pytest_project
from tests.support.cli import lingtest
from tests.support.project import case
from tests.support.server import Reply, serve

USERS = ["create_user", "delete_user", "get_user"]
AT_FIRST = {"system-status.json": ["get_status"], "users.json": USERS}
USERS_SNAP = Path("cases/__snapshots__/users.json.snap")
STATUS_SNAP = Path("cases/__snapshots__/system-status.json.snap")
CONFLICT = '{\n  "cases": {\n<<<<<<< ours\n    "a": {"requests": "1"}\n=======\n>>>>>>> theirs\n  }\n}\n'


def record(place="cases"):
    """Each snapshot says whose it is, so that a mix-up shows."""
    for suite in (suite for suite in load_suites([place]) if suite.cases):
        cases = {
            it.id: CaseSnapshot(
                requests=digest_of_requests(it, suite.resources), steps=[{"fields": {"$.name": {"equals": it.id}}}]
            )
            for it in suite.cases
        }
        write_text(snapshots_path(suite.path), format_snapshots(Snapshots(cases=cases)))


def placed():
    found = {path.stem: read_snapshots(Path("cases", path.stem)) for path in Path("cases/__snapshots__").glob("*")}
    assert all(it.steps[0].fields["$.name"].equals == name for one in found.values() for name, it in one.cases.items())
    return {name: sorted(snapshots.cases) for name, snapshots in found.items()}


def move_by_hand(project, case_id, source, destination):
    moved = next(it for it in json.loads(Path("cases", source).read_text())["cases"] if it["id"] == case_id)
    project.edit(lambda data: data["cases"].remove(moved), Path("cases", source))
    project.edit(lambda data: data["cases"].append(moved), Path("cases", destination))


def retag(project, tag):
    project.spec["paths"]["/users/{id}"]["get"]["tags"] = [tag]


def require_parameter(project):
    parameter = {"name": "depth", "in": "query", "required": True, "schema": {"type": "integer"}}
    project.spec["paths"]["/status"]["get"]["parameters"] = [parameter]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = generated.Project(tmp_path, "cases")
    project.generate()
    record()
    return project


def test_a_suite_that_is_in_step_is_left_alone(project):
    STATUS_SNAP.write_text(json.dumps(json.loads(STATUS_SNAP.read_text()), indent=8))
    before = project.bytes()
    assert "napshot" not in project.generate().text
    assert project.bytes() == before


def test_a_removed_case_loses_its_snapshot_and_a_removed_file_its_file(project):
    del project.spec["paths"]["/users/{id}"]["get"], project.spec["paths"]["/status"]
    assert "Snapshots:" not in project.generate().text
    assert placed() == {"users.json": ["create_user", "delete_user"]}


def test_the_folder_goes_with_the_last_snapshot(project):
    USERS_SNAP.unlink()
    del project.spec["paths"]["/status"]
    project.generate()
    assert not STATUS_SNAP.parent.exists()


@pytest.mark.parametrize(
    ("tag", "there"),
    [("People", {"people.json": ["get_user"]}), ("System Status", {"system-status.json": ["get_status", "get_user"]})],
)
def test_a_snapshot_follows_a_changed_tag(project, tag, there):
    retag(project, tag)
    assert "Snapshots:" not in project.generate().text
    assert placed() == AT_FIRST | {"users.json": ["create_user", "delete_user"]} | there
    assert project.is_settled()


def test_the_snapshots_of_variants_follow_too(project):
    project.generate("--kind", "happy,negative")
    record()
    project.spec["paths"]["/users"]["post"]["tags"] = ["People"]
    assert "Snapshots:" not in project.generate().text
    assert len(placed()["people.json"]) > 1
    assert not any(name.startswith("create_user") for name in placed()["users.json"])


def test_a_case_that_a_person_moved_keeps_its_snapshot(project):
    move_by_hand(project, "get_user", "users.json", "system-status.json")
    assert (project.generate("--check").code, placed()) == (1, AT_FIRST)
    assert "Snapshots:" not in project.generate().text
    assert placed() == {"system-status.json": ["get_status", "get_user"], "users.json": ["create_user", "delete_user"]}


def test_a_file_that_a_person_renamed_keeps_its_snapshots(project):
    for old, new in [("users.json", "people.json"), ("people.json", "members.json")]:
        Path("cases", old).rename(Path("cases", new))
        project.generate()
        assert placed() == {"system-status.json": ["get_status"], new: USERS}


def test_a_snapshot_that_was_recorded_after_a_move_is_not_replaced(project):
    move_by_hand(project, "get_user", "users.json", "system-status.json")
    outdated = USERS_SNAP.read_text().replace('"equals": "get_user"', '"equals": "older"')
    record()
    USERS_SNAP.write_text(outdated)
    project.generate()
    assert placed()["system-status.json"] == ["get_status", "get_user"]


def test_another_case_of_the_same_id_gets_no_snapshot(project):
    project.edit(lambda data: data["cases"].append(case("get_status")), Path("cases/users.json"))
    del project.spec["paths"]["/status"]
    project.generate()
    assert placed() == {"users.json": USERS}


def test_the_snapshots_of_files_outside_the_suite_are_left_alone(project):
    Path("cases/own.json").write_text(json.dumps({"schema_version": 2, "cases": [case("own"), case("gone")]}))
    record()
    project.edit(lambda data: data["cases"].pop(), Path("cases/own.json"))
    Path("cases/__snapshots__/absent.json.snap").write_text(snapshots_path(Path("cases/own.json")).read_text())
    project.generate()
    assert placed() == AT_FIRST | {"own.json": ["gone", "own"], "absent.json": ["gone", "own"]}


def test_any_command_that_removes_a_case_drops_its_snapshot_and_no_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_text(path := Path("cases/own.json"), json.dumps({"schema_version": 2, "cases": [*map(case, "abc")]}))
    record()
    path.write_text(json.dumps({"schema_version": 2, "cases": [*map(case, "ab")]}))
    editor = SuiteEditor()
    editor.open(path).remove_case("a")
    assert editor.save().paths == [path, snapshots_path(path)]
    assert placed() == {"own.json": ["b", "c"]}


def test_cases_and_snapshots_are_saved_together_or_not_at_all(project):
    Path("cases/__snapshots__/people.json.snap").symlink_to(project.folder / "spec.json" / "no-folder")
    retag(project, "People")
    before = {path: path.read_bytes() for path in Path("cases").rglob("*") if path.is_file()}
    assert "cannot be written" in project.generate().err
    assert {path: path.read_bytes() for path in Path("cases").rglob("*") if path.is_file()} == before


def test_generate_says_what_is_stale_and_missing_and_that_is_no_drift(project):
    project.spec["paths"]["/other"] = {"get": generated.operation("get_other", "other")}
    assert "Snapshots: 1 missing. Run `lingtest snapshot cases`.\n" in project.generate().out
    require_parameter(project)
    line = "Snapshots: 1 stale and 1 missing. Run `lingtest snapshot cases --update`.\n"
    for flags, code in [(["--check"], 1), ([], 0), (["--check"], 0)]:
        done = project.generate(*flags)
        assert (done.code, done.out.count(line), placed()) == (code, 1, AT_FIRST)


def test_check_writes_nothing(project):
    retag(project, "People")
    project.save_spec()
    before = project.bytes()
    assert "people.json.snap" in project.generate("--check").out
    assert project.bytes() == before


def test_a_snapshot_without_a_case_is_no_drift(project):
    project.edit(lambda data: data["cases"].append(case("own")), Path("cases/users.json"))
    record()
    project.edit(lambda data: data["cases"].pop(), Path("cases/users.json"))
    assert project.generate("--check").code == 0
    project.generate()
    assert placed() == AT_FIRST


def test_calibrate_says_what_it_made_stale(project):
    def status(seen):
        return {"name": "up"} if "depth" in seen.query else Reply(422, {"message": "depth is required"})

    project.spec["paths"] = {"/status": project.spec["paths"]["/status"]}
    require_parameter(project)
    project.spec["paths"]["/status"]["get"]["parameters"][0]["required"] = False
    project.generate()
    with serve({"GET /status": status}) as server:
        done = lingtest("calibrate", "cases", "--base-url", server.url)
    assert "Snapshots: 1 stale. Run `lingtest snapshot cases --update`." in done.out


def test_a_suite_without_snapshots_pays_nothing(tmp_path, monkeypatch):
    monkeypatch.delattr(snapshot_upkeep, "_Holder")
    monkeypatch.delattr(snapshot_gaps, "SuiteLoader")
    project = generated.Project(tmp_path, "cases")
    project.generate()
    retag(project, "People")
    assert project.generate().code == 0
    assert list(tmp_path.rglob("__snapshots__")) == []


@pytest.mark.parametrize("damaged", [USERS_SNAP, STATUS_SNAP])
def test_a_damaged_file_stops_only_a_save_that_must_change_it(project, damaged):
    damaged.write_text(CONFLICT)
    require_parameter(project)
    done = project.generate()
    assert (done.code, done.text.count(f"{damaged}:3: a merge conflict")) == (0, 1)
    retag(project, "System Status")
    project.save_spec()
    before, done = project.bytes(), project.generate()
    assert (done.code, f"{damaged}:3" in done.err, "Nothing was written" in done.err) == (2, True, True)
    assert project.bytes() == before


@pytest.mark.parametrize("flag", ["--report", "--junit", "--html"])
@pytest.mark.parametrize("output", [USERS_SNAP, STATUS_SNAP, STATUS_SNAP.with_name("new.json.snap")])
def test_no_output_of_a_run_replaces_a_snapshot_file(project, flag, output):
    with serve() as server:
        done = lingtest("run", "cases/users.json", "--base-url", server.url, flag, output)
    assert (done.code, "Choose another output" in done.err, server.seen, placed()) == (2, True, [], AT_FIRST)
    assert USERS_SNAP in inputs_of(load_suites(["cases"]), Settings())


DAMAGE = [
    (CONFLICT, ":3: a merge conflict is not resolved. Keep either side, and then run `lingtest snapshot --update`."),
    ('{\n"cases": {\n"a": {"requests": "1"', ":3: the JSON ends too early. Look for a missing bracket"),
    ('{\n"cases": {"a": {"requests": "1"},\n"a": {"requests": "2"}}}', ':3: duplicate key "a". Keep one.'),
    ('{\n"cases": {"a": {"steps": []}}}', ':2: cases.a: "requests" is missing. Mend it'),
    ('{\n"schema_version": 9, "artifact": "snapshots"}', ":2: schema_version: the file is of version 9"),
    ("", ": the file is empty. Mend it, restore it from git, or remove it and run `lingtest snapshot`."),
]


@pytest.mark.parametrize(("text", "message"), DAMAGE)
@pytest.mark.parametrize("command", ["run", "snapshot", "calibrate"])
def test_a_damaged_file_is_one_error_before_anything_is_sent(project, command, text, message):
    USERS_SNAP.write_text(text)
    with serve() as server:
        done = lingtest(command, "cases", "--base-url", server.url)
    assert (done.code, done.text.count(f"{USERS_SNAP}{message}"), server.seen) == (2, 1, [])


def test_a_damaged_file_is_one_error_in_pytest(pytester, monkeypatch):
    project = pytest_project.Project(pytester, monkeypatch)
    project.cases([case("a"), case("b")])
    project.write("cases/__snapshots__/api.json.snap", CONFLICT)
    with serve({"*": {}}) as server:
        result = project.pytest(f"--lingtest-base-url={server.url}")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*api.json.snap:3: a merge conflict is not resolved. Keep either side*"])
    assert ("Traceback" in result.stdout.str(), server.seen) == (False, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_that_windows_saved_is_read(project, encoding):
    USERS_SNAP.write_bytes(USERS_SNAP.read_text().replace("\n", "\r\n").encode(encoding))
    assert placed() == AT_FIRST
    assert project.is_settled()
