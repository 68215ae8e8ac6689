"""The `--lingtest-*` flags.

Reading some seventy declarations would slow every pytest run by a tenth. So, like the options of a conftest.py, the
flags are added when something may use them: the command line, a conftest.py that mentions us, or the first case.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pytest_lingtest.config.declarations import Declaration

_ACTIONS = {
    "spec": ("SPEC", "Test an API from its spec, with no case files. It only reads, unless writes are allowed."),
    "generate": ("SPEC", "Write or update a spec's case files before collection."),
    "output": ("PATH", "The file or folder that --lingtest-generate writes. Default: lingtest-cases.json."),
    "analyze": ("DOC", "Have a model look for gaps in requirements, before collection."),
    "ai-generate": ("DOC", "Have a model plan tests from requirements, before collection."),
    "diagnose": (None, "Explain the failed cases, after the session."),
}
_GROUPS = (
    "project",
    "target",
    "selection",
    "pace",
    "report",
    "evidence",
    "limits",
    "model",
    "index",
    "analysis",
    "trace",
)
_NAME = "lingtest-flags"


class Flags:
    def __init__(self, parser: pytest.Parser) -> None:
        self.added = False
        self._parser = parser

    def pytest_load_initial_conftests(self, early_config: pytest.Config, args: list[str]) -> None:
        if early_config.known_args_namespace.help or any(str(each).startswith(("--lingtest", "@")) for each in args):
            self.add()

    def pytest_plugin_registered(self, plugin: object) -> None:
        file = getattr(plugin, "__file__", None)
        if not self.added and isinstance(file, str) and file.endswith("conftest.py") and _mentions_us(Path(file)):
            self.add()

    def add(self) -> None:
        if self.added:
            return
        self.added = True
        group = self._parser.getgroup("lingtest", "API cases (lingtest)")
        for name, (metavar, help) in _ACTIONS.items():
            how: dict[str, Any] = {"metavar": metavar} if metavar else {"action": "store_true"}
            group.addoption(f"--lingtest-{name}", default=None, help=help, **how)
        for declared in _settings():
            how = {"action": "append" if declared.is_list else "store", "metavar": declared.option.metavar}
            if declared.is_switch:
                how = {"action": "store_const", "const": not declared.default}
            how |= {"dest": f"lingtest_{declared.name}", "default": None, "help": declared.help.replace("%", "%%")}
            group.addoption(f"--lingtest-{declared.flag}", **how)


def register_flags(parser: pytest.Parser, manager: pytest.PytestPluginManager) -> None:
    manager.register(Flags(parser), _NAME)


def flags_of(config: pytest.Config) -> Flags:
    flags = config.pluginmanager.get_plugin(_NAME)
    assert isinstance(flags, Flags)
    return flags


def typed_actions(config: pytest.Config) -> set[str]:
    return {name for name in _ACTIONS if config.getoption(f"--lingtest-{name}")}


def typed_settings(config: pytest.Config) -> dict[str, Any]:
    flags_of(config).add()
    values = {declared.name: config.getoption(f"lingtest_{declared.name}") for declared in _settings()}
    return {name: value for name, value in values.items() if value is not None}


def _settings() -> "list[Declaration]":
    from pytest_lingtest.config.declarations import flags_in

    return [declared for declared in flags_in(*_GROUPS) if declared.name != "workers"]  # here, that is xdist's job


def _mentions_us(path: Path) -> bool:
    return path.is_file() and b"lingtest" in path.read_bytes()
