"""Whole modules: their imports, and the fixtures that every export has."""

import ast
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import resources

from pytest_lingtest.export.source import dict_of, docstring, literal

RUNTIME_MODULES = ("api_checks", "api_client", "api_contract")
STDLIB_MODULES = ("base64", "functools", "re", "subprocess", "sys", "urllib.parse")

Block = list[str]

_SEARCH_PATH = [
    "# So that the helpers beside this file are found in every import mode of pytest.",
    "sys.path.insert(0, str(Path(__file__).parent))",
]
_UNDO_LATER = '''\
@pytest.fixture
def undo_later(api, request):
    """`api.undo`, deferred until the end of the test."""

    def defer(*arguments, **keys):
        request.node.addfinalizer(functools.partial(api.undo, *arguments, **keys))

    return defer'''
_CONTRACT = """\
@pytest.fixture(scope="session")
def contract():
    return Contract(Path(__file__).with_name("contract.json"))"""


def runtime_source(module: str) -> str:
    return resources.files(f"{__package__}.runtime").joinpath(f"{module}.py").read_text("utf-8")


@cache
def runtime_names() -> dict[str, str]:
    """Each public name of the runtime, and its module."""
    found = {}
    for module in RUNTIME_MODULES:
        for node in ast.parse(runtime_source(module)).body:
            target = node.target if isinstance(node, ast.AnnAssign) else node
            name = getattr(target, "name", None) or getattr(target, "id", "_")
            if not name.startswith("_"):
                found[name] = module
    return found


def common_fixtures(identities: Mapping[str, str], default: str, variables: str, *, contract: bool) -> list[Block]:
    """`identities` maps each identity to its login function."""
    return [
        ['@pytest.fixture(scope="session")', "def variables():", f"    return {variables}"],
        [
            '@pytest.fixture(scope="session")',
            "def api(variables):",
            f"    identities = {dict_of(identities.items())}",
            f"    api = Api(identities, variables, default={literal(default)})",
            "    yield api",
            "    api.client.close()",
        ],
        *([_CONTRACT.split("\n")] if contract else []),
        _UNDO_LATER.split("\n"),
    ]


def module_text(title: str, blocks: Sequence[Block], *, is_conftest: bool = False) -> str:
    body = "\n\n\n".join("\n".join(block) for block in blocks)
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    used |= {"sys", "Path"} if is_conftest else set()
    standard = [f"import {name}" for name in STDLIB_MODULES if name.partition(".")[0] in used]
    standard += ["from pathlib import Path"] if "Path" in used else []
    own = []
    for module in RUNTIME_MODULES:
        names = sorted(
            (name for name in used if runtime_names().get(name) == module), key=lambda name: (not name.isupper(), name)
        )
        if names:
            own.append(f"from {module} import {', '.join(names)}")
    # Whether isort counts the helpers as first-party depends on where it runs, so fix their place.
    split = ["# isort: split"] if own and "pytest" in used and not is_conftest else []
    sections = [
        [docstring(title)],
        standard,
        ["import pytest"] * ("pytest" in used),
        _SEARCH_PATH * is_conftest,
        split + own,
    ]
    head = "\n\n".join("\n".join(section) for section in sections if section)
    return f"{head}\n\n\n{body}\n"
