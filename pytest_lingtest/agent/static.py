"""The checks that model-written code must pass before it is run.

They reject tests that could pass without testing the API. Only the sandbox keeps the host safe.
"""

import ast
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from pytest_lingtest.agent.assertions import RESPONSE, UNKNOWN, Assertion, mentions_response, read_tests
from pytest_lingtest.agent.spec_checks import literal
from pytest_lingtest.agent.syntax import CLIENT, MODULES, Function, imported_names, imports_in, parse, tests_in
from pytest_lingtest.text.record import ABSENT

_NO_MOCKS = "mocks are not allowed; call the real API"
_NO_SKIPS = "a test may not be skipped or expected to fail"
_NO_CATCHING = "a failure may not be caught; let it fail the test"
_NO_DYNAMIC = "the code must say plainly what it does"
_ONLY_THE_API = "a test may only talk to the API"

_NAMES = {
    **dict.fromkeys(("Mock", "MagicMock", "mocker", "monkeypatch"), _NO_MOCKS),
    **dict.fromkeys(
        ("eval", "exec", "compile", "getattr", "setattr", "delattr", "globals", "locals", "vars"), _NO_DYNAMIC
    ),
    **dict.fromkeys(("open", "exit", "quit", "breakpoint", "input"), _ONLY_THE_API),
    "pytestmark": _NO_SKIPS,
}
_MEMBERS = {
    **dict.fromkeys(("MockTransport", "ASGITransport", "WSGITransport", "BaseTransport", "MonkeyPatch"), _NO_MOCKS),
    **dict.fromkeys(("skip", "skipif", "xfail", "importorskip", "exit", "add_marker", "applymarker"), _NO_SKIPS),
    **dict.fromkeys(("raises", "RaisesExc", "RaisesGroup"), _NO_CATCHING),
}
_OS_MEMBERS = ("environ", "getenv")
_STATUSES, _BELOW_500 = frozenset(range(200, 600)), frozenset(range(200, 500))
_COMPARISONS: dict[type[ast.cmpop], Callable[[int, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.IsNot: operator.is_not,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda status, listed: status in listed,
}


def check_code(code: str) -> list[str]:
    """What is wrong with a test file, each problem with its line."""
    try:
        module = parse(code)
    except SyntaxError as error:
        return [f"line {error.lineno or 1}: syntax error: {error.msg}"]
    problems = {(getattr(node, "lineno", 1), problem) for node in ast.walk(module) if (problem := _forbidden(node))}
    problems |= {*_imports(module), *_definitions(module), *_assertions(module)}
    return [f"line {line}: {problem}" for line, problem in sorted(problems)]


def _forbidden(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name) | ast.arg(arg=name) if name in _NAMES:
            return f"`{name}`: {_NAMES[name]}"
        case ast.Attribute(attr=name) | ast.alias(name=name) if name in _MEMBERS:
            return f"`{name}`: {_MEMBERS[name]}"
        case ast.Name(id=name) | ast.Attribute(attr=name) if name.startswith("__") and name != "__name__":
            return f"`{name}`: {_NO_DYNAMIC}"
        case ast.Attribute(value=ast.Name(id="os"), attr=name) if name not in _OS_MEMBERS:
            return f"`os.{name}`: {_ONLY_THE_API}"
        case ast.Call(func=ast.Attribute(attr="Response") | ast.Name(id="Response")) | ast.Attribute(ctx=ast.Store()):
            return f"making or altering an object in place of the API's answer: {_NO_MOCKS}"
        case ast.ExceptHandler():
            return f"`except`: {_NO_CATCHING}"
        case ast.Try(finalbody=last) if any(isinstance(inner, ast.Return) for part in last for inner in ast.walk(part)):
            return f"`return` in `finally`: {_NO_CATCHING}"
        case ast.FunctionDef(name="__exit__") | ast.Constant(value="__exit__"):
            return f"`__exit__`: {_NO_CATCHING}"
        case ast.AsyncFunctionDef():
            return "write plain functions, not async ones"
    return None


def _imports(module: ast.Module) -> Iterator[tuple[int, str]]:
    for node, _, allowed in imports_in(module):
        renames_os = any(name.name == "os" and name.asname for name in getattr(node, "names", ()))
        if not allowed or renames_os or getattr(node, "module", None) == "os":
            listed = ", ".join(sorted(MODULES - {"__future__"}))
            yield node.lineno, f"`{ast.unparse(node)}` is not allowed; use `import` with any of: {listed}"


def _definitions(module: ast.Module) -> Iterator[tuple[int, str]]:
    tests = list(tests_in(module))
    if not tests:
        yield 1, "there is no test function"
    counts = Counter(name for name, _ in tests)
    repeated = [(name, test) for name, test in tests if counts[name] > 1]
    yield from ((test.lineno, f"{name} is defined twice, so one never runs") for name, test in repeated)
    for node in module.body:
        if isinstance(node, Function) and node.name == CLIENT:
            yield node.lineno, f"the fixture `{node.name}` is given; take it as an argument and do not define it"
    imported = imported_names(module)
    for inner in ast.walk(module):
        if isinstance(inner, ast.Name) and inner.id in counts and not isinstance(inner.ctx, ast.Load):
            yield inner.lineno, "a test may not be replaced or deleted"
        for decorator in getattr(inner, "decorator_list", ()):
            # pytest and allure count even where the import is missing, which the run will name.
            if re.split(r"[.(]", ast.unparse(decorator))[0] not in {*imported, "pytest", "allure", "staticmethod"}:
                yield decorator.lineno, f"a decorator of the file's own can replace a test: {_NO_DYNAMIC}"


def _assertions(module: ast.Module) -> Iterator[tuple[int, str]]:
    found = read_tests(module, lambda method, path: f"{method} {path}")
    for name, test in tests_in(module):
        assertions = found[name].assertions
        for assertion in assertions:
            if cannot_fail(assertion):
                yield assertion.line, f"`{assertion.text}` cannot fail"
            elif expects_server_error(assertion):
                yield assertion.line, f"`{assertion.text}` accepts a server error"
        if not any(map(checks_response, assertions)):
            yield test.lineno, f"{name} asserts nothing about a response from the API"


def checks_response(assertion: Assertion) -> bool:
    """Whether an assertion can tell a right response from a wrong one. An undefined name may be a typo for one."""
    match assertion.condition:
        case (
            ast.Call(func=ast.Name(id=name)) | ast.Compare(left=ast.Call(func=ast.Name(id=name)), ops=[ast.IsNot()])
        ) if name == RESPONSE:
            return False
        case ast.Compare(left=ast.Call(func=ast.Name(id="len")), ops=[ast.GtE()], comparators=[ast.Constant(value=0)]):
            return False
    about_a_response = mentions_response(assertion.condition) or UNKNOWN in ast.dump(assertion.condition)
    return about_a_response and _accepted(assertion.condition) != _STATUSES


def expects_server_error(assertion: Assertion) -> bool:
    """Whether an assertion names a 5xx. `!= 404` does not count, since the gateway reports any 5xx anyway."""
    accepted = _accepted(assertion.condition) or frozenset()
    return bool(accepted - _BELOW_500) and len(accepted & _BELOW_500) < 100


def _accepted(condition: ast.expr) -> frozenset[int] | None:
    """The statuses for which a condition holds, if it is about a status alone."""
    match condition:
        case ast.Attribute(attr="status_code"):
            return _STATUSES
        case ast.BoolOp(op=ast.Or(), values=values):
            parts = [part for value in values if (part := _accepted(value)) is not None]
            return frozenset().union(*parts) if parts else None
        case ast.Compare(left=ast.Attribute(attr="status_code"), ops=[comparison], comparators=[other]):
            if type(comparison) in _COMPARISONS and (value := literal(other)) is not ABSENT:
                with suppress(TypeError):
                    return frozenset(status for status in _STATUSES if _COMPARISONS[type(comparison)](status, value))
    return None


def cannot_fail(assertion: Assertion) -> bool:
    match assertion.condition:
        case ast.Constant(value=value):
            return bool(value)
        case ast.Tuple(elts=[_, *_]):
            return True
        case ast.BoolOp(op=ast.Or(), values=values):
            return any(isinstance(value, ast.Constant) and value.value for value in values)
        case ast.Compare(ops=[ast.Eq() | ast.Is() | ast.GtE() | ast.LtE()]):
            written = parse(assertion.text).body[0]
            sides = [node for node in ast.walk(written) if isinstance(node, ast.Compare)][:1]
            return any(ast.unparse(side.left) == ast.unparse(side.comparators[0]) for side in sides)
    return False
