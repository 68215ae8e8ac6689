"""Helpers that parse a test file and search its syntax tree."""

import ast
import warnings
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef

CLIENT = "lingtest_client"
"""The fixture that a draft is given: by the sandbox, and once it is accepted by our pytest plugin."""

MODULES = frozenset(
    {
        *("allure", "httpx", "pytest", "requests"),
        *("__future__", "base64", "collections", "copy", "csv", "datetime", "decimal", "hashlib", "http", "io"),
        *("itertools", "json", "math", "os", "random", "re", "string", "time", "typing", "urllib.parse", "uuid"),
    }
)

_METHODS = frozenset({"get", "post", "put", "patch", "delete", "head", "options"})
_MAX_LENGTH = 50_000
_MAX_DEPTH = 30


def parse(code: str) -> ast.Module:
    """The tree of some code. Whatever keeps us from reading it is a SyntaxError."""
    if len(code) > _MAX_LENGTH:
        raise SyntaxError(f"the file is over {_MAX_LENGTH} characters long")
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(code)
        ast.unparse(module)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "the code is nested too deeply") from None
    level: list[ast.AST] = [module]
    for _ in range(_MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level or any(isinstance(node, ast.JoinedStr) and len(node.values) > _MAX_DEPTH for node in ast.walk(module)):
        raise SyntaxError("the code is nested too deeply")
    return module


def parses(code: str) -> bool:
    try:
        parse(code)
    except SyntaxError:
        return False
    return True


def tests_in(module: ast.Module) -> Iterator[tuple[str, Function]]:
    """The tests that pytest would collect, under the names that it would give them."""
    for node in module.body:
        is_class = isinstance(node, ast.ClassDef) and node.name.startswith("Test")
        prefix, members = (f"{node.name}::", node.body) if is_class else ("", [node])  # type: ignore[attr-defined]
        for member in members:
            if isinstance(member, Function) and member.name.startswith("test"):
                yield prefix + member.name, member


def imports_in(module: ast.Module) -> Iterator[tuple[ast.stmt, str, bool]]:
    """Each import, the name that it binds, and whether it is allowed."""
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            yield from ((node, name.asname or name.name.split(".")[0], name.name in MODULES) for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            for name in node.names:
                allowed = node.module in MODULES or f"{node.module}.{name.name}" in MODULES
                yield node, name.asname or name.name, allowed and not node.level and name.name != "*"


def imported_names(module: ast.Module) -> set[str]:
    return {name for _, name, allowed in imports_in(module) if allowed}


def request_in(call: ast.Call) -> tuple[str, str] | None:
    """The method and path of a call such as `api.get(f"/users/{id}")`, with "1" for each part that is computed."""
    if not isinstance(call.func, ast.Attribute):
        return None
    method, arguments = call.func.attr, [*call.args, *(item.value for item in call.keywords if item.arg == "url")]
    if method == "request" and arguments:
        method = _text(arguments.pop(0)).lower()
    if method not in _METHODS or not arguments:
        return None
    url = _text(arguments[0])
    if "/" not in url and ast.unparse(call.func.value) not in (CLIENT, "httpx", "requests"):
        return None  # dict.get
    return method.upper(), url[max(url.find("/"), 0) :].partition("?")[0]


def _text(node: ast.expr) -> str:
    match node:
        case ast.Constant(value=str() as text):
            return text
        case ast.Call(func=ast.Attribute(value=inner, attr="format")):
            return _text(inner)
        case ast.BinOp(op=ast.Add()):
            return _text(node.left) + _text(node.right)
    return "1"
