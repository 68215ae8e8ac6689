import pytest

from tests.support.project import Project


@pytest.fixture
def project(pytester, monkeypatch):
    return Project(pytester, monkeypatch)


def test_a_suite_without_cases_loads_next_to_nothing(project):
    project.write("cases/data.json", {"users": []})
    project.pytester.makepyfile("""
        import sys

        def test_modules():
            assert not {"httpx", "pydantic", "hypothesis", "openai"} & set(sys.modules)
            ours = {name.partition(".")[2] for name in sys.modules if name.startswith("pytest_lingtest.")}
            assert {name.removeprefix("plugin.") for name in ours} == {
                "hookspecs", "plugin", "entry", "fixtures", "flags", "importing", "discovery"
            }
    """)
    project.pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_pytest_rewrites_the_users_asserts_and_not_ours(project):
    project.pytester.makeconftest("import pytest; pytest.register_assert_rewrite('pytest_lingtest.run')")
    project.pytester.makepyfile("""
        from importlib.machinery import SourceFileLoader

        from pytest_lingtest.run import runner

        def test_loaders():
            assert isinstance(runner.__loader__, SourceFileLoader)
            assert not isinstance(__loader__, SourceFileLoader)
    """)
    project.pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_help_lists_the_flags(project):
    project.pytest("--help").stdout.fnmatch_lines(["*--lingtest-spec*", "*--lingtest-base-url*", "*lingtest_files*"])


def test_a_conftest_can_read_a_flag_that_was_not_given(project):
    project.conftest("def pytest_configure(config): print('given:', config.getoption('--lingtest-base-url'))")
    project.pytest().stdout.fnmatch_lines(["given: None"])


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
