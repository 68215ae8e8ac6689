"""The module that pytest loads at start-up.

It imports only the standard library and pytest. Each feature is a plugin object that is imported and registered
when a flag or a case file needs it.
"""

import re
from fnmatch import fnmatch
from pathlib import Path

import pytest

from pytest_lingtest import hookspecs
from pytest_lingtest.plugin.fixtures import lingtest_auth, lingtest_base_url, lingtest_client, lingtest_variables
from pytest_lingtest.plugin.flags import given_actions, given_settings, register_flags

__all__ = ["lingtest_auth", "lingtest_base_url", "lingtest_client", "lingtest_variables"]

_CHUNK = 1 << 20
_CASE_FILE_KEYS = (b'"expected_status"', b'"schema_version"')
_MARKS = {
    "lingtest": "API cases.",
    "kind_happy": "API cases that send a valid request.",
    "kind_boundary": "API cases at a limit that must be accepted.",
    "kind_negative": "API cases that must be refused.",
    "kind_auth": "API cases with missing or wrong credentials.",
    "kind_lifecycle": "API cases that read back a write.",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    register_flags(parser)
    patterns = ["*cases.json", "cases/*.json"]
    parser.addini("lingtest_files", "Patterns of the JSON files that may hold API cases.", "args", patterns)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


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
    """A quick check comes first, so that other JSON files make us load none of our dependencies."""
    if file_path.suffix != ".json":
        return None
    is_wanted = parent.session.isinitpath(file_path) or _matches(file_path, parent.config)
    if not (is_wanted and _has_case_file_key(file_path)):
        return None
    from pytest_lingtest.plugin.collection import collect_file

    return collect_file(file_path, parent)


def _matches(path: Path, config: pytest.Config) -> bool:
    """A pattern with a slash matches the end of the path. Folders above the project are ignored."""
    base = config.rootpath.parent if path.is_relative_to(config.rootpath) else Path(path.anchor)
    inside = f"/{path.relative_to(base).as_posix()}"
    patterns = config.getini("lingtest_files")
    return any(fnmatch(inside, f"*/{each}") if "/" in each else fnmatch(path.name, each) for each in patterns)


def _has_case_file_key(path: Path) -> bool:
    tail = b""
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                text = tail + chunk.replace(b"\0", b"")  # so UTF-16 and UTF-32 are seen too
                if any(key in text for key in _CASE_FILE_KEYS):
                    return True
                tail = text[-32:]
    except OSError:
        return True  # the loader reports the error
    return False


def _register_features(config: pytest.Config, actions: set[str]) -> None:
    from pytest_lingtest.errors import LingtestError
    from pytest_lingtest.plugin.settings import settings_of

    if "output" in actions and "generate" not in actions:
        raise pytest.UsageError("--lingtest-output goes with --lingtest-generate. For a report, use --lingtest-report.")
    try:
        settings_of(config)  # an invalid flag stops the session before it starts
    except LingtestError as error:
        raise pytest.UsageError(str(error)) from None
    if actions & {"spec", "generate"}:
        from pytest_lingtest.plugin import specs

        if "generate" in actions:
            config.pluginmanager.register(specs.Generation(config), "lingtest-generate")
        if "spec" in actions:
            config.pluginmanager.register(specs.SpecCollection(), "lingtest-spec")
    if actions & {"analyze", "ai-generate", "diagnose"} and not hasattr(config, "workerinput"):
        from pytest_lingtest.plugin.ai import AiSteps

        config.pluginmanager.register(AiSteps(config), "lingtest-ai")
