"""The checks that model-written code must pass before it is run.

They keep tests honest. They are not what keeps the host safe: the sandbox does that.
"""

import ast
from collections import Counter
from collections.abc import Iterator

from pytest_lingtest.agent.claims import UNKNOWN, Claim, mentions_response, read_claims
from pytest_lingtest.agent.promises import claimed_statuses
from pytest_lingtest.agent.syntax import CLIENT, MODULES, Function, imports_in, parse, tests_in

_MOCKS = "mocks are not allowed; call the real API"
_SKIPS = "a test may not be skipped or expected to fail"
_SWALLOWS = "a failure may not be caught; let it fail the test"
_HIDES = "the code must say plainly what it does"
_REACHES = "a test may only talk to the API"

_NAMES = {
    **dict.fromkeys(("Mock", "MagicMock", "mocker", "monkeypatch"), _MOCKS),
    **dict.fromkeys(("eval", "exec", "compile", "getattr", "setattr", "delattr", "globals", "locals", "vars"), _HIDES),
    **dict.fromkeys(("open", "exit", "quit", "breakpoint", "input"), _REACHES),
    "pytestmark": _SKIPS,
}
_MEMBERS = {
    **dict.fromkeys(("MockTransport", "ASGITransport", "WSGITransport", "BaseTransport", "MonkeyPatch"), _MOCKS),
    **dict.fromkeys(("skip", "skipif", "xfail", "importorskip", "exit"), _SKIPS),
    "raises": _SWALLOWS,
}
_OS_MEMBERS = ("environ", "getenv")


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
            return f"`{name}`: {_HIDES}"
        case ast.Attribute(value=ast.Name(id="os"), attr=name) if name not in _OS_MEMBERS:
            return f"`os.{name}`: {_REACHES}"
        case ast.Call(func=ast.Attribute(attr="Response") | ast.Name(id="Response")) | ast.Attribute(ctx=ast.Store()):
            return f"making or altering an object in place of the API's answer: {_MOCKS}"
        case ast.ExceptHandler():
            return f"`except`: {_SWALLOWS}"
        case ast.Try(finalbody=last) if any(isinstance(inner, ast.Return) for part in last for inner in ast.walk(part)):
            return f"`return` in `finally`: {_SWALLOWS}"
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
    yield from (
        (test.lineno, f"{name} is defined twice, so one never runs") for name, test in tests if counts[name] > 1
    )
    for node in module.body:
        if isinstance(node, Function) and node.name == CLIENT:
            yield node.lineno, f"the fixture `{node.name}` is given; take it as an argument and do not define it"
        elif isinstance(node, ast.Assign | ast.Delete) and any(ast.unparse(name) in counts for name in node.targets):
            yield node.lineno, "a test may not be replaced or deleted"


def _assertions(module: ast.Module) -> Iterator[tuple[int, str]]:
    found = read_claims(module, lambda method, path: f"{method} {path}")
    for name, test in tests_in(module):
        claims = found[name].claims
        for claim in claims:
            if cannot_fail(claim):
                yield claim.line, f"`{claim.text}` cannot fail"
            elif (statuses := claimed_statuses(claim.condition)) and max(statuses.codes) >= 500:
                yield claim.line, f"`{claim.text}` accepts a server error"
        # An undefined name may be a misspelt response; the run will name it.
        if not any(mentions_response(claim.condition) or UNKNOWN in ast.dump(claim.condition) for claim in claims):
            yield test.lineno, f"{name} asserts nothing about a response from the API"


def cannot_fail(claim: Claim) -> bool:
    match claim.condition:
        case ast.Constant(value=value):
            return bool(value)
        case ast.Tuple(elts=[_, *_]):
            return True
        case ast.BoolOp(op=ast.Or(), values=values):
            return any(isinstance(value, ast.Constant) and value.value for value in values)
        case ast.Compare(ops=[ast.Eq() | ast.Is() | ast.GtE() | ast.LtE()]):
            written = parse(claim.text).body[0]
            sides = [node for node in ast.walk(written) if isinstance(node, ast.Compare)][:1]
            return any(ast.unparse(side.left) == ast.unparse(side.comparators[0]) for side in sides)
    return False
