import pytest

from pytest_lingtest.plugin.flags import SETTING_FLAGS_FILE
from tests.plugin.setting_flags import setting_flags_json
from tests.support.project import Project, case
from tests.support.server import serve


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


def test_a_suite_without_cases_loads_next_to_nothing(project):
    project.pytester.makepyfile("""
        import sys

        def test_modules():
            assert not {"httpx", "pydantic", "hypothesis", "openai"} & set(sys.modules)
            ours = {name.partition(".")[2] for name in sys.modules if name.startswith("pytest_lingtest.")}
            assert {name.removeprefix("plugin.") for name in ours} == {
                "hookspecs", "plugin", "entry", "fixtures", "flags"
            }
    """)
    project.pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_other_peoples_json_loads_no_dependency(project):
    project.write("cases/data.json", {"users": []})
    project.write("cases/empty.json", "")
    project.write("cases/report.json", {"schema_version": 1, "artifact": "report", "expected_status": 200})
    project.write("router_cases.json", {"cases": [{"input": "/a", "output": 1}]})
    project.pytester.makepyfile("""
        import sys

        def test_modules():
            assert not {"httpx", "pydantic", "jiter", "more_itertools"} & set(sys.modules)
    """)
    project.pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_the_import_system_and_the_garbage_collector_are_left_alone(project):
    project.cases([case("a")])
    project.conftest("""
        import gc, sys

        def changed(*_):
            raise AssertionError("the garbage collector was changed")

        gc.disable = gc.freeze = gc.set_threshold = changed

        def pytest_runtest_call():
            assert not [finder for finder in sys.meta_path if "lingtest" in type(finder).__module__]
    """)
    with serve({"*": {}}) as server:
        project.pytester.runpytest_subprocess(f"--lingtest-base-url={server.url}").assert_outcomes(passed=1)


def test_help_lists_the_flags(project):
    project.pytest("--help").stdout.fnmatch_lines(["*--lingtest-spec*", "*--lingtest-base-url*", "*lingtest_files*"])


def test_a_conftest_can_read_a_flag_that_was_not_given(project):
    project.conftest("def pytest_configure(config): print('given:', config.getoption('--lingtest-base-url'))")
    project.pytest().stdout.fnmatch_lines(["given: None"])


def test_a_plugin_can_read_a_flag_that_was_not_given(project):
    project.pytester.makepyfile(mine="def pytest_configure(config): print(config.getoption('--lingtest-base-url'))")
    project.conftest("pytest_plugins = ['mine']")
    project.pytester.syspathinsert()
    project.pytest().stdout.fnmatch_lines(["None"])


def test_the_flags_match_the_settings():
    assert SETTING_FLAGS_FILE.read_text("utf-8") == setting_flags_json(), "run `python -m tests.plugin.setting_flags`"


@pytest.mark.parametrize("way", ["addopts", "variable", "pytest_plugins"])
def test_flags_work_however_they_arrive(project, monkeypatch, way):
    flag = "--lingtest-base-url=http://localhost:1"
    project.pytester.makepyfile("def test_url(lingtest_base_url): assert lingtest_base_url == 'http://localhost:1'")
    if way == "pytest_plugins":
        project.conftest("pytest_plugins = ['pytest_lingtest.plugin.entry']")
    if way == "variable":
        monkeypatch.setenv("PYTEST_ADDOPTS", flag)
    stored = {"addopts": f"-p lingtest {flag}", "variable": "-p lingtest", "pytest_plugins": flag}[way]
    project.write("pytest.ini", f"[pytest]\naddopts = {stored}")
    project.pytest("-W", "ignore::pytest.PytestAssertRewriteWarning").assert_outcomes(passed=1)
