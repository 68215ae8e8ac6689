"""The module that pytest loads at start-up.

It loads the standard library and pytest, no more. Each feature is a plugin object that is imported and registered
when a flag or a case file calls for it.
"""

import re
from pathlib import Path

import pytest

from pytest_lingtest import hookspecs
from pytest_lingtest.plugin.discovery import DEFAULT_PATTERNS, may_hold_cases
from pytest_lingtest.plugin.fixtures import lingtest_auth, lingtest_base_url, lingtest_client, lingtest_variables
from pytest_lingtest.plugin.settings import add_flags, settings_of, typed_flags

__all__ = ["lingtest_auth", "lingtest_base_url", "lingtest_client", "lingtest_variables"]

_ACTIONS = {
    "spec": ("SPEC", "Test an API straight from its spec, with no case files; reads only, unless writes are allowed."),
    "generate": ("SPEC", "Write or update a spec's case files before collection."),
    "output": ("PATH", "The file or folder that --lingtest-generate writes. Default: lingtest-cases.json."),
    "analyze": ("DOC", "Have a model look for gaps in requirements, before collection."),
    "ai-generate": ("DOC", "Have a model plan tests from requirements, before collection."),
}
_MARKS = {
    "lingtest": "API cases.",
    "kind_happy": "API cases that send a valid request.",
    "kind_boundary": "API cases at a limit that must be accepted.",
    "kind_negative": "API cases that must be refused.",
    "kind_auth": "API cases with missing or wrong credentials.",
    "kind_lifecycle": "API cases that read back a write.",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lingtest", "API cases (lingtest)")
    for name, (metavar, help) in _ACTIONS.items():
        group.addoption(f"--lingtest-{name}", metavar=metavar, help=help)
    group.addoption("--lingtest-diagnose", action="store_true", help="Explain failed cases, after the session.")
    add_flags(group)
    parser.addini("lingtest_files", "Patterns of the JSON files that may hold cases.", "args", DEFAULT_PATTERNS)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_configure(config: pytest.Config) -> None:
    # A tag in -m is valid even when the files that have it are not among those collected.
    tags = dict.fromkeys(re.findall(r"\btag_\w+", config.getoption("markexpr", "")), "API cases with this tag.")
    for name, meaning in (_MARKS | tags).items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    asked = {name for name in (*_ACTIONS, "diagnose") if config.getoption(f"--lingtest-{name}")}
    if asked or typed_flags(config):
        _register_features(config, asked)


def pytest_sessionstart(session: pytest.Session) -> None:
    if session.config.pluginmanager.has_plugin("dsession"):
        from pytest_lingtest.plugin.controller import Controller

        session.config.pluginmanager.register(Controller(session.config), "lingtest-controller")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix != ".json" or not may_hold_cases(file_path, parent.session):
        return None
    from pytest_lingtest.plugin.collection import collect_file

    return collect_file(file_path, parent)


def _register_features(config: pytest.Config, asked: set[str]) -> None:
    from pytest_lingtest.errors import LingtestError

    if "output" in asked and "generate" not in asked:
        raise pytest.UsageError("--lingtest-output goes with --lingtest-generate. For a report, use --lingtest-report.")
    try:
        settings_of(config)  # a slip on the command line stops the session before it starts
        if asked & {"spec", "generate"}:
            from pytest_lingtest.plugin import specs

            if "generate" in asked:
                config.pluginmanager.register(specs.Generation(config), "lingtest-generate")
            if "spec" in asked:
                config.pluginmanager.register(specs.SpecCollection(), "lingtest-spec")
        if asked & {"analyze", "ai-generate", "diagnose"} and not hasattr(config, "workerinput"):
            from pytest_lingtest.plugin import ai

            ai.register(config)
    except LingtestError as error:
        raise pytest.UsageError(str(error)) from None
