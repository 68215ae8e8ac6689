"""Reads a project's Python files without running them."""

import ast
import warnings
from pathlib import Path

from pytest_lingtest.errors import InputError
from pytest_lingtest.text.files import read_text

Function = ast.FunctionDef | ast.AsyncFunctionDef


def parse_module(path: Path) -> ast.Module:
    """A file that is missing or broken counts as empty: Python reports it better, when it is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(read_text(path))
    except (InputError, SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def called_name(node: ast.AST | None) -> str:
    """`Flask` for both `Flask(...)` and `flask.Flask(...)`, and "" for what is not a call."""
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def calls_in(node: ast.AST) -> set[str]:
    return set(filter(None, map(called_name, ast.walk(node))))


def required_parameters(function: Function) -> tuple[str, ...]:
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    named = (name for name, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default)
    return tuple(each.arg for each in (*positional[: len(positional) - len(arguments.defaults)], *named))


def assignments(module: ast.Module) -> dict[str, ast.expr]:
    """The first value that each name gets at the top level."""
    values: dict[str, ast.expr] = {}
    for node in module.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                values.setdefault(ast.unparse(target), node.value)
    return values
