"""The module that pytest loads at start-up.

It imports only the standard library and pytest. Each feature is a plugin object that is imported and registered
when a flag or a case file needs it.
"""

import re
from collections.abc import Generator
from fnmatch import fnmatch
from pathlib import Path

import pytest

from pytest_lingtest import hookspecs
from pytest_lingtest.plugin.fixtures import lingtest_auth, lingtest_base_url, lingtest_client, lingtest_variables
from pytest_lingtest.plugin.flags import COMMANDS, given_actions, given_settings, register_flags

__all__ = ["lingtest_auth", "lingtest_base_url", "lingtest_client", "lingtest_variables"]

_DEFAULT_PATTERNS = ("*cases.json", "cases/*.json")
_MARKS = {
    "lingtest": "API cases.",
    "kind_happy": "API cases that send a valid request.",
    "kind_boundary": "API cases at a limit that must be accepted.",
    "kind_negative": "API cases that must be refused.",
    "kind_auth": "API cases with missing or wrong credentials.",
    "kind_lifecycle": "API cases that read back a write.",
    "kind_query": "API cases of filters, sorting and paging.",
    "kind_isolation": "API cases in which a second user must be refused.",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    register_flags(parser)
    parser.addini("lingtest_files", "Patterns of the JSON files that may hold API cases.", "args", [*_DEFAULT_PATTERNS])


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, object]:
    """A conftest.py that cannot be imported ends pytest before any other hook of ours."""
    try:
        return (yield)
    except Exception:
        if page := getattr(early_config.known_args_namespace, "lingtest_html", None):
            from pytest_lingtest.workflows.report import mark_unfinished

            mark_unfinished(Path(page))
        raise


def pytest_configure(config: pytest.Config) -> None:
    # A tag in -m is valid even when the files that have it are not among those collected.
    tags = dict.fromkeys(re.findall(r"\btag_\w+", config.getoption("markexpr", "")), "API cases with this tag.")
    for name, meaning in (_MARKS | tags).items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    if (actions := given_actions(config)) or given_settings(config):
        _register_features(config, actions)


def pytest_sessionstart(session: pytest.Session) -> None:
    if session.config.pluginmanager.has_plugin("dsession"):
        from pytest_lingtest.plugin.controller import Controller

        session.config.pluginmanager.register(Controller(session.config), "lingtest-controller")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Other people's JSON files make us load none of our dependencies."""
    if file_path.suffix != ".json":
        return None
    is_named, patterns = parent.session.isinitpath(file_path), _matching_patterns(file_path, parent.config)
    # The default patterns also match in projects that have never heard of us, so they do not claim a file.
    claimed = is_named or not patterns.issubset(_DEFAULT_PATTERNS)
    if not (is_named or patterns) or not _is_ours(file_path, claimed=claimed):
        return None
    from pytest_lingtest.plugin.collection import CaseFile

    return CaseFile.from_parent(parent, path=file_path)


def _matching_patterns(path: Path, config: pytest.Config) -> set[str]:
    """A pattern with a slash matches the end of the path. Folders above the project are ignored."""
    base = config.rootpath.parent if path.is_relative_to(config.rootpath) else Path(path.anchor)
    inside = f"/{path.relative_to(base).as_posix()}"
    patterns = config.getini("lingtest_files")
    return {each for each in patterns if (fnmatch(inside, f"*/{each}") if "/" in each else fnmatch(path.name, each))}


def _is_ours(path: Path, *, claimed: bool) -> bool:
    from pytest_lingtest.cases.recognition import read_if_case_file
    from pytest_lingtest.errors import LingtestError

    try:
        return read_if_case_file(path, claimed=claimed) is not None
    except LingtestError:
        return True  # collection reports the error


def _register_features(config: pytest.Config, actions: set[str]) -> None:
    from pytest_lingtest.errors import LingtestError
    from pytest_lingtest.plugin.settings import settings_of

    if "output" in actions and "generate" not in actions:
        raise pytest.UsageError("--lingtest-output goes with --lingtest-generate. For a report, use --lingtest-report.")
    if "observe-strict" in actions and "observe" not in actions:
        raise pytest.UsageError("--lingtest-observe-strict goes with --lingtest-observe=SPEC.")
    try:
        settings_of(config)  # an invalid flag stops the session before it starts
    except LingtestError as error:
        raise pytest.UsageError(str(error)) from None
    if given_settings(config).keys() & {"report", "html", "junit"}:
        from pytest_lingtest.plugin.results import recorder_of

        recorder_of(config)  # they are written even if no case is collected
    if actions & {"spec", "generate"}:
        from pytest_lingtest.plugin import specs

        if "generate" in actions:
            config.pluginmanager.register(specs.Generation(config), "lingtest-generate")
        if "spec" in actions:
            config.pluginmanager.register(specs.SpecCollection(), "lingtest-spec")
    if actions & COMMANDS:
        from pytest_lingtest.plugin.commands import Commands

        config.pluginmanager.register(Commands(config, actions), "lingtest-commands")
    if "observe" in actions:
        from pytest_lingtest.plugin.observing import Observing

        config.pluginmanager.register(Observing(config), "lingtest-observe")
    if actions & {"analyze", "ai-generate", "diagnose"} and not hasattr(config, "workerinput"):
        from pytest_lingtest.plugin.ai import AiSteps

        config.pluginmanager.register(AiSteps(config), "lingtest-ai")
