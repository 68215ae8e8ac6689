"""What each test in a file asserts about the API, read from its syntax tree. Nothing is run.

Variables, helpers and fixtures are inlined. So an assertion stays equal when the code is only rearranged,
and differs when a value that it uses is changed.
"""

import ast
import builtins
import copy
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from pytest_lingtest.agent.syntax import CLIENT, Function, imported_names, request_in, tests_in

UNKNOWN = "__unknown__"
"""A wildcard for a name that is not defined or a path that the spec lacks: a repair may put anything there."""
RESPONSE = "__response__"

Locate = Callable[[str, str], str | None]
"""The key of the operation that a method and a path call."""

_REQUEST_ARGUMENTS = frozenset({"json", "data", "content", "files", "params", "headers"})
_MAX_NODES = 200
_MAX_STACK = 5
_MAX_CALLS = 200


@dataclass(frozen=True)
class Assertion:
    """One condition that a test asserts. `guards` are the branches and loops on which it depends."""

    condition: ast.expr
    guards: frozenset[str]
    text: str
    line: int


@dataclass(frozen=True)
class SentValue:
    """One value that a request sends, as source text: a field, a query in its URL, or else a whole argument."""

    operation: str | None
    name: str
    value: str


@dataclass
class ParsedTest:
    """The assertions of one test, what its requests send, and how many times it is parametrised to run."""

    assertions: list[Assertion] = field(default_factory=list)
    sent: set[SentValue] = field(default_factory=set)
    runs: int = 1


def read_tests(module: ast.Module, locate: Locate) -> dict[str, ParsedTest]:
    return {name: _Reader(module, locate).read(test) for name, test in tests_in(module)}


def _term(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name), list(arguments), [])


def _conjuncts(condition: ast.expr) -> Iterator[ast.expr]:
    if isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And):
        for value in condition.values:
            yield from _conjuncts(value)
    else:
        yield condition


def _sent_values(request: ast.Call) -> Iterator[tuple[str, str]]:
    for url in (*request.args, *(keyword.value for keyword in request.keywords if keyword.arg == "url")):
        if query := ast.unparse(url).partition("?")[2]:
            yield "the query", query
    for keyword in request.keywords:
        if keyword.arg in _REQUEST_ARGUMENTS and not isinstance(keyword.value, ast.Dict):
            yield str(keyword.arg), ast.unparse(keyword.value)
    for fields in (inner for inner in ast.walk(request) if isinstance(inner, ast.Dict)):
        pairs = zip(fields.keys, fields.values, strict=True)
        yield from ((ast.unparse(key), ast.unparse(item)) for key, item in pairs if key)


def mentions_response(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Name) and inner.id == RESPONSE for inner in ast.walk(node))


class _Reader(ast.NodeTransformer):
    """Walks one test in order. As a transformer, it rewrites an expression in terms of responses and literals."""

    def __init__(self, module: ast.Module, locate: Locate) -> None:
        self.locate = locate
        self.functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
        self.known = {*dir(builtins), *imported_names(module), CLIENT, "self"}
        self.found = ParsedTest()
        self.values: dict[str, ast.expr] = {}
        self.results: list[ast.expr] = []
        self.guards: frozenset[str] = frozenset()
        self.stack: list[str] = []
        self.calls = 0
        self.globals = self.values
        self.block(module.body)

    def read(self, test: Function) -> ParsedTest:
        given: dict[str, ast.expr] = {}
        for mark in test.decorator_list:
            if isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith("parametrize") and len(mark.args) > 1:
                given |= self.parameters(*map(self.value, mark.args[:2]))
        self.call(test, given)
        return self.found

    def parameters(self, names: ast.expr, rows: ast.expr) -> dict[str, ast.expr]:
        listed = [name.strip(" '()[]") for name in ast.unparse(names).split(",")]
        cells = rows.elts if isinstance(rows, ast.List | ast.Tuple) else [rows]
        self.found.runs *= len(cells)
        columns: dict[str, ast.expr] = {}
        for index, name in enumerate(listed):
            column = [
                row.elts[index] if isinstance(row, ast.Tuple | ast.List) and 1 < len(listed) == len(row.elts) else row
                for row in cells
            ]
            columns[name] = _term("each", *column)
        return columns

    def call(self, function: Function, given: dict[str, ast.expr]) -> ast.expr:
        """Read a function's body, and give what it returns or yields. A parameter that is not given is a fixture."""
        self.calls += 1
        if function.name in self.stack or len(self.stack) >= _MAX_STACK or self.calls > _MAX_CALLS:
            return _term(function.name)
        outer = self.values, self.results, self.guards
        self.stack.append(function.name)
        self.values, self.results = dict(self.globals), []
        names = [parameter.arg for parameter in function.args.args]
        defaults = dict(zip(reversed(names), map(self.value, reversed(function.args.defaults)), strict=False))
        for name in names:
            if name in given or name in defaults:
                self.values[name] = given.get(name) or defaults[name]
            elif name in self.functions and name != CLIENT:
                self.values[name] = self.call(self.functions[name], {})
        self.block(function.body)
        result = self.results[0] if len(self.results) == 1 else _term("either", *self.results)
        self.stack.pop()
        self.values, self.results, self.guards = outer
        return result

    def block(self, statements: Sequence[ast.stmt], guard: str | None = None) -> None:
        outer = self.guards
        self.guards |= {guard} if guard else set()
        for statement in statements:
            self.statement(statement)
            if isinstance(statement, ast.Return | ast.Break | ast.Continue):
                break
            leaves = ast.Return if isinstance(statement, ast.For | ast.While) else ast.Return | ast.Break | ast.Continue
            if not isinstance(statement, Function | ast.ClassDef) and any(
                isinstance(node, leaves) for node in ast.walk(statement)
            ):
                self.guards |= {"unless " + ast.unparse(statement).partition("\n")[0]}
        self.guards = outer

    def statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assert(test=test):
                for condition in _conjuncts(test):
                    self.assertion(self.value(condition), f"assert {ast.unparse(condition)}", statement.lineno)
            case ast.Assign(targets=targets, value=value):
                result = self.value(value)
                for target in targets:
                    self.assign(target, result)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self.assign(target, self.value(value))
            case ast.AugAssign(target=target, value=value):
                self.assign(target, _term("changed", self.value(target), self.value(value)))
            case ast.Return(value=ast.expr() as value) | ast.Expr(value=ast.Yield(value=ast.expr() as value)):
                self.results.append(self.value(value))
            case ast.Expr(value=value):
                self.effect(value)
            case _:
                self.compound(statement)

    def compound(self, statement: ast.stmt) -> None:
        match statement:
            case ast.If(test=test) | ast.While(test=test):
                condition = ast.unparse(self.value(test))
                self.block(statement.body, f"if {condition}")
                self.block(statement.orelse, f"if not {condition}")
            case ast.For():
                items = self.value(statement.iter)
                self.assign(statement.target, _term("each", items))
                self.block(statement.body, f"for each of {ast.unparse(items)}")
            case ast.With():
                for item in statement.items:
                    self.assign(item.optional_vars or ast.Name("_"), self.value(item.context_expr))
                self.block(statement.body)
            case ast.Try():
                self.block([*statement.body, *statement.orelse, *statement.finalbody])

    def assertion(self, condition: ast.expr, text: str, line: int) -> None:
        self.found.assertions.append(Assertion(condition, self.guards, text, line))

    def effect(self, expression: ast.expr) -> None:
        result = self.value(expression)
        match expression:
            case ast.Call(func=ast.Attribute(attr="raise_for_status")):
                self.assertion(result, ast.unparse(expression), expression.lineno)
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name))) if name in self.values:
                if not request_in(expression):  # such as body.update(...), which changes what is asserted later
                    self.values[name] = _term("changed", result)

    def assign(self, target: ast.expr, value: ast.expr) -> None:
        match target:
            case ast.Name(id=name):
                earlier = self.values.get(name) if self.guards else None
                self.values[name] = _term("either", earlier, value) if earlier else value
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                for index, part in enumerate(parts):
                    whole = isinstance(value, ast.Tuple) and len(value.elts) == len(parts)
                    self.assign(part, value.elts[index] if whole else ast.Subscript(value, ast.Constant(index)))  # type: ignore[attr-defined]
            case ast.Subscript(value=holder) | ast.Attribute(value=holder):
                self.assign(holder, _term("changed", self.value(holder), value))

    def value(self, expression: ast.expr) -> ast.expr:
        for node in ast.walk(expression):
            if isinstance(node, ast.comprehension | ast.Lambda):
                bound = ast.walk(node.target if isinstance(node, ast.comprehension) else node.args)
                self.known |= {getattr(name, "id", None) or getattr(name, "arg", "") for name in bound}
        result: ast.expr = self.visit(copy.deepcopy(expression))
        if sum(1 for _ in ast.walk(result)) > _MAX_NODES:  # inlining can double the size at each step
            digest = ast.Constant(hashlib.sha256(ast.unparse(result).encode()).hexdigest())
            return _term("large", digest, *([ast.Name(RESPONSE)] if mentions_response(result) else []))
        return result

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.values.get(node.id) or (node if node.id in self.known else ast.Name(UNKNOWN))

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        value: ast.expr = self.visit(node.value)
        self.assign(node.target, value)
        return value

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        """As a concatenation, since not every expression can be written inside an f-string."""
        total: ast.expr = ast.Constant("")
        for part in node.values:
            piece = part.value if isinstance(part, ast.FormattedValue) else part
            total = ast.BinOp(total, ast.Add(), self.visit(piece))
        return total

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.value, ast.Dict):
            for key, item in zip(node.value.keys, node.value.values, strict=True):
                if key and ast.unparse(key) == ast.unparse(node.slice):
                    return item
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        helper = self.functions.get(node.func.id) if isinstance(node.func, ast.Name) else None
        self.generic_visit(node)
        if helper:
            given = dict(zip((parameter.arg for parameter in helper.args.args), node.args, strict=False))
            return self.call(helper, given | {keyword.arg or "": keyword.value for keyword in node.keywords})
        if request := request_in(node):
            operation = self.locate(*request)
            self.found.sent |= {SentValue(operation, name, value) for name, value in _sent_values(node)}
            return _term(RESPONSE, ast.Constant(operation) if operation else ast.Name(UNKNOWN))
        return node
