"""The modules that are copied beside exported tests: those of `runtime/`, and some of the engine's own."""

import ast
import re
from functools import cache
from importlib import resources

from pytest_lingtest.export.source import format_module

# Tests import from these.
PUBLIC = (
    "api_checks",
    "api_client",
    "api_commands",
    "api_contract",
    "api_encoding",
    "api_equivalence",
    "api_fixtures",
    "api_lists",
    "api_proofs",
    "api_snapshots",
    "api_tasks",
    "api_token_types",
)

_OF_THE_ENGINE = {
    "api_commands": "pytest_lingtest.run.auth.commands",
    "api_comparison": "pytest_lingtest.run.checks.snapshot",
    "api_cookies": "pytest_lingtest.run.checks.cookies",
    "api_encoding": "pytest_lingtest.run.encoding",
    "api_equivalence": "pytest_lingtest.run.checks.equivalence",
    "api_fixtures": "pytest_lingtest.run.resources.fixture_values",
    "api_iregexp": "pytest_lingtest.run.checks.iregexp",
    "api_other_bodies": "pytest_lingtest.run.checks.other_bodies",
    "api_ownership": "pytest_lingtest.run.resources.ownership",
    "api_secret_names": "pytest_lingtest.secrets.names",
    "api_snapshot_paths": "pytest_lingtest.text.snapshot_paths",
    "api_streams": "pytest_lingtest.run.checks.streams",
    "api_task_states": "pytest_lingtest.run.task_states",
    "api_token_types": "pytest_lingtest.run.auth.token_types",
    "api_xml": "pytest_lingtest.run.checks.xml_values",
}
_FOR_SNAPSHOTS = ("api_comparison", "api_secret_names", "api_snapshot_paths", "api_snapshots")
# Each is copied only if the exported code imports the module that is named beside it.
_ON_DEMAND = {
    "api_commands": "api_commands",
    "api_task_states": "api_tasks",
    "api_tasks": "api_tasks",
    "api_token_types": "api_token_types",
}
_COPIES = {module: name for name, module in _OF_THE_ENGINE.items()}
_OUR_IMPORT = re.compile(r"^from (pytest_lingtest[\w.]*) import (.+)", re.MULTILINE)


def helper_files(*, with_snapshots: bool, with_fixtures: bool, code: str) -> dict[str, str]:
    """By file name. The engine's modules are laid out anew, since their lines are longer."""
    return {
        f"{name}.py": format_module(_source(name)) if name in _OF_THE_ENGINE else _source(name)
        for name in dict.fromkeys([*PUBLIC, *_OF_THE_ENGINE])
        if (with_snapshots or name not in _FOR_SNAPSHOTS) and (with_fixtures or name != "api_fixtures")
        if name not in _ON_DEMAND or _ON_DEMAND[name] in code
    }


@cache
def public_names() -> dict[str, str]:
    """Each name that a test may import, and its module."""
    found = {}
    for module in PUBLIC:
        for node in ast.parse(_source(module)).body:
            target = node.target if isinstance(node, ast.AnnAssign) else node
            name = getattr(target, "name", None) or getattr(target, "id", "_")
            if not name.startswith("_"):
                found[name] = module
    return found


def _source(name: str) -> str:
    package, _, module = _OF_THE_ENGINE.get(name, f"{__package__}.runtime.{name}").rpartition(".")
    source = resources.files(package).joinpath(f"{module}.py").read_text("utf-8")
    # Whether isort counts the copies as first-party depends on where it runs, so fix their place.
    return _OUR_IMPORT.sub(_import_of_copy, _OUR_IMPORT.sub(r"# isort: split\n\g<0>", source, count=1))


def _import_of_copy(found: re.Match[str]) -> str:
    origin, names = found.groups()
    if origin in _COPIES:
        return f"from {_COPIES[origin]} import {names}"
    return f"import {_COPIES[f'{origin}.{names}']} as {names}"
