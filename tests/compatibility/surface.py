"""What users may rely on, one fact a line. `python -m tests.compatibility.surface` writes it to surface.txt."""

import inspect
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import typer

import pytest_lingtest
from pytest_lingtest import hookspecs
from pytest_lingtest.artifacts import catalog
from pytest_lingtest.cli.main import COMMANDS, build_app
from pytest_lingtest.config.declarations import declarations
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.mcp.server import LingtestServer
from tests.support.mcp_client import connect

SNAPSHOT = Path(__file__).with_name("surface.txt")

_ADDED_ARGUMENTS = {"pytest_lingtest_check": ("getfixturevalue",)}


def surface() -> list[str]:
    parts = (_sdk, _hooks, _settings, _commands, _plugin, _tools, _files)
    return [line for part in parts for line in sorted(set(part()))]


def _sdk() -> Iterator[str]:
    for name in pytest_lingtest.__all__:
        member = getattr(pytest_lingtest, name)
        yield f"sdk {name}{'' if inspect.isclass(member) else _signature(member)}"


def _hooks() -> Iterator[str]:
    for name, hook in vars(hookspecs).items():
        if name.startswith("pytest_"):
            # An implementation takes only the arguments that it names, so one that is added is a fact of its own.
            added = _ADDED_ARGUMENTS.get(name, ())
            first = ", ".join(it for it in inspect.signature(hook).parameters if it not in added)
            yield f"hook {name}({first}){' first result' if hook.pytest_spec['firstresult'] else ''}"
            yield from (f"hook {name}.{it}" for it in inspect.signature(hook).parameters if it in added)


def _signature(function: Callable[..., Any]) -> str:
    bare = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
    return str(inspect.Signature(bare))


def _settings() -> Iterator[str]:
    for name, declared in declarations().items():
        yield f"setting {name} = {declared.default!r}"


def _commands() -> Iterator[str]:
    for name in COMMANDS:
        parameters = typer.main.get_command(build_app(name)).commands[name].params
        arguments = [each for each in parameters if each.param_type_name == "argument"]
        usage = [each.name.upper() if each.required else f"[{each.name.upper()}]" for each in arguments]
        yield " ".join(["lingtest", name, *usage])
        yield from (f"lingtest {name} {' '.join(each.opts)}" for each in parameters if each not in arguments)


def _plugin() -> Iterator[str]:
    """As pytest itself lists them."""
    listings = {
        "--help": {"flag": r"^  (--lingtest-[\w-]+)", "ini": r"^  (lingtest_\w+) \("},
        "--markers": {"mark": r"^@pytest\.mark\.(lingtest|kind_\w+)"},
        "--fixtures": {"fixture": r"^(lingtest_\w+(?: \[\w+ scope\])?)"},
    }
    for flag, patterns in listings.items():
        text = _pytest_says(flag)
        for kind, pattern in patterns.items():
            yield from (f"pytest {kind} {name}" for name in re.findall(pattern, text, re.MULTILINE))


def _pytest_says(flag: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pytest", "-p", "lingtest", "--color=no", flag]
        alone = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.run(command, cwd=folder, env=alone, capture_output=True, text=True, check=True).stdout


def _tools() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, connect(LingtestServer(Settings(), Path(folder).resolve())) as agent:
        for name, tool in agent.tools().items():
            hints = {"read-only": tool.annotations.read_only_hint, "destructive": tool.annotations.destructive_hint}
            yield " ".join(["tool", name, *(f"({hint})" for hint, holds in hints.items() if holds)])
            yield from _keys("tool", name, tool.input_schema)


def _files() -> Iterator[str]:
    for name in catalog.NAMES:
        yield from _keys("file", name, catalog.json_schema(name))


def _keys(kind: str, name: str, schema: dict[str, Any]) -> Iterator[str]:
    """The keys of a JSON Schema, and those of each object that it defines."""
    for owner, part in {name: schema, **schema.get("$defs", {})}.items():
        for key in part.get("properties", ()):
            yield f"{kind} {owner}.{key}{' (required)' if key in part.get('required', ()) else ''}"


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in surface()), "utf-8", newline="\n")
