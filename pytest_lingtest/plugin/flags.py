"""The `--lingtest-*` flags: a few that start an action, and one for each setting."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import pytest

# Generated from the settings' declarations, since importing those would slow every start of pytest by an eighth.
# After a change to the settings, run `python -m tests.plugin.setting_flags`.
SETTING_FLAGS_FILE = Path(__file__).with_name("setting_flags.json")

_ACTIONS = {
    "spec": ("SPEC", "Test an API from its spec, with no case files. It only reads, unless writes are allowed."),
    "generate": ("SPEC", "Write or update a spec's case files before collection."),
    "output": ("PATH", "The file or folder that --lingtest-generate writes. Default: lingtest-cases.json."),
    "calibrate": (None, "Fit the generated cases to the API, with the session's fixtures. No test runs."),
    "snapshot": (None, "Record the snapshots that are missing, with the session's fixtures. No test runs."),
    "snapshot-update": (None, "As --lingtest-snapshot, and accept what has changed."),
    "observe": ("SPEC", "Check the responses that your own tests get against a spec."),
    "observe-strict": (None, "Fail a test that gets a response which breaks the spec of --lingtest-observe."),
    "analyze": ("DOC", "Have a model look for gaps in requirements, before collection."),
    "ai-generate": ("DOC", "Have a model plan tests from requirements, before collection."),
    "diagnose": (None, "Explain the failed cases, after the session."),
}
COMMANDS = frozenset({"calibrate", "snapshot", "snapshot-update"})


def register_flags(parser: pytest.Parser) -> None:
    group = parser.getgroup("lingtest", "API cases (lingtest)")
    for name, (metavar, help) in _ACTIONS.items():
        arguments: dict[str, Any] = {"metavar": metavar} if metavar else {"action": "store_true"}
        group.addoption(f"--lingtest-{name}", dest=_dest(name), default=None, help=help, **arguments)
    for flag, arguments in _setting_flags().items():
        group.addoption(flag, default=None, **arguments)


def given_actions(config: pytest.Config) -> set[str]:
    return {name for name in _ACTIONS if config.getoption(_dest(name))}


def given_settings(config: pytest.Config) -> dict[str, Any]:
    """The values of the flags that were given, by the name of the setting."""
    values = {arguments["dest"]: config.getoption(arguments["dest"]) for arguments in _setting_flags().values()}
    return {dest.removeprefix("lingtest_"): value for dest, value in values.items() if value is not None}


def _dest(action: str) -> str:
    return f"lingtest_{action.replace('-', '_')}"


@cache
def _setting_flags() -> dict[str, dict[str, Any]]:
    """The arguments of `addoption`, by flag."""
    return dict(json.loads(SETTING_FLAGS_FILE.read_bytes()))
