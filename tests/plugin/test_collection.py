import json

import pytest

from tests.support.project import Project, case
from tests.support.server import Reply, serve


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


def collected(project, *arguments):
    return [line for line in project.pytest("--collect-only", "-q", *arguments).outlines if "::" in line]


def test_each_case_is_an_item_named_by_file_and_id(project):
    project.cases([case("get_user"), case("列出")], "cases/users.json")
    assert collected(project) == ["cases/users.json::get_user", "cases/users.json::列出"]
    assert collected(project, "cases/users.json::get_user") == ["cases/users.json::get_user"]


def test_only_files_that_match_or_are_named_are_looked_at(project):
    for name in ("cases/deep/a.json", "smoke-cases.json", "data/b.json"):
        project.cases([case("one")], name)
    assert collected(project) == ["cases/deep/a.json::one", "smoke-cases.json::one"]
    assert collected(project, "data/b.json") == ["data/b.json::one"]
    assert collected(project, "-o", "lingtest_files=data/*.json") == ["data/b.json::one"]


def test_a_folder_called_cases_above_the_project_does_not_count(project):
    project.cases([case("one")], "cases/shop/data/b.json")
    project.write("cases/shop/pytest.ini", "[pytest]\naddopts = -p lingtest\n")
    assert collected(project, "cases/shop") == []


def test_other_json_is_left_alone(project):
    project.write("cases/users.json", [{"name": "Ada"}])
    project.write("cases/broken.json", "{not json")
    project.write("cases/report.json", {"schema_version": 1, "artifact": "report", "expected_status": 200})
    project.write("lingtest.toml", "not toml")
    project.pytester.makepyfile(test_own="def test_own(): pass")
    result = project.pytest()
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*= lingtest =*")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_collected(project, encoding):
    project.cases([]).write_text(json.dumps([case("one", title="é")], ensure_ascii=False), encoding=encoding)
    assert collected(project) == ["cases/api.json::one"]


def test_a_broken_file_is_a_collection_error_with_its_place(project):
    project.write("cases/api.json", '{"schema_version": 1, "cases": [\n{"id": "a", "method": "GET",\n"pth": "/"}]}')
    result = project.pytest()
    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines(['cases/api.json:3: *did you mean "path"?'])
    result.stdout.no_fnmatch_line("*pytest_lingtest*")


def test_broken_settings_are_told_once(project):
    project.cases([case("a")], "cases/a.json")
    project.cases([case("b")], "cases/b.json")
    project.write("lingtest.toml", "timout = 3")
    result = project.pytest()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(['lingtest.toml:1: unknown setting "timout". Did you mean "timeout"?'])


def test_a_bad_flag_is_a_usage_error(project):
    result = project.pytest("--lingtest-timeout=soon")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["ERROR: --lingtest-timeout: expected a number*"])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["-m", "tag_user_accounts"], ["get_user"]),
        (["-m", "tag_skip"], ["odd"]),
        (["-m", "kind_negative"], ["odd"]),
        (["-m", "not lingtest"], ["test_own"]),
        (["-m", "lingtest and not tag_of_another_file"], ["get_user", "odd"]),
        (["-k", "get_"], ["get_user"]),
    ],
)
def test_marks_and_keywords_select(project, arguments, expected):
    project.cases([case("get_user", tags=["user accounts"]), case("odd", kind="negative", tags=["skip"])])
    project.pytester.makepyfile(test_own="def test_own(): pass")
    assert [line.partition("::")[2] for line in collected(project, *arguments)] == expected


def test_exitfirst_and_last_failed(project):
    project.cases([case("a"), case("b", "/bad"), case("c", "/bad"), case("d")])
    with serve({"GET /ok": {}, "GET /bad": Reply(500)}) as server:
        url = f"--lingtest-base-url={server.url}"
        project.pytest(url, "-x").assert_outcomes(passed=1, failed=1)
        project.pytest(url).assert_outcomes(passed=2, failed=2)
        server.seen.clear()
        project.pytest(url, "--lf").assert_outcomes(failed=2)
        assert server.lines == ["GET /bad", "GET /bad"]


def test_an_id_may_be_a_name_that_pytest_gives_a_meaning(project):
    project.cases([case("pytestmark"), case("setup_module", tags=["a"]), case("__file__", tags=["b"])])
    with serve({"GET /ok": {}}) as server:
        project.pytest(f"--lingtest-base-url={server.url}").assert_outcomes(passed=3)


@pytest.mark.parametrize("flag", ["--collect-only", "--setup-only", "--setup-plan"])
def test_looking_sends_and_writes_nothing(project, flag):
    project.cases([case("a"), case("b", skip="later")])
    with serve({"GET /ok": {}}) as server:
        result = project.pytest(flag, f"--lingtest-base-url={server.url}", "--lingtest-report=report.json")
    assert (result.ret, server.lines) == (0, [])
    assert not (project.path / "report.json").exists()
