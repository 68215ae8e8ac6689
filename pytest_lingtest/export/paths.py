"""A JSONPath as the steps that the exported `select` takes."""

import re
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.cases.placeholders import Placeholder, escape, parse
from pytest_lingtest.export.source import Code, call, constant, flat, row
from pytest_lingtest.export.values import NotExportable, Scope

# A placeholder is parsed as this number, which is valid in a name, a text, an index and a comparison alike.
_MARK = 739_184_206_500
_MARKED = re.compile(rf"(?:_(?=\d))?({_MARK // 100}\d\d)")


@dataclass(frozen=True)
class Path:
    """A `singular` path has one match at most. In a `plain` one, each step is a key."""

    steps: list[Code]
    singular: bool
    plain: bool


def translate(jsonpath: str, scope: Scope, *, live: bool = True) -> Path:
    """Placeholders count only if the path is `live`."""
    import jsonpath_rfc9535

    holes: list[Placeholder] = []
    marked = ""
    for piece in parse(jsonpath) if live else [jsonpath]:
        if isinstance(piece, Placeholder):
            marked += f"{'_' if marked.endswith('.') else ''}{_MARK + len(holes)}"
            holes.append(piece)
        else:
            marked += piece
    try:
        query = jsonpath_rfc9535.compile(marked)
    except jsonpath_rfc9535.JSONPathError:
        raise NotExportable(f"the JSONPath {jsonpath} cannot be read before its placeholders are filled in") from None
    plain = all(hasattr(selector, "name") for segment in query.segments for selector in segment.selectors)
    singular = query.singular_query()
    return Path(_Translator(scope, holes).steps(query), singular, singular and plain)


@dataclass(frozen=True)
class _Translator:
    """The library's nodes are told apart by name, which keeps it from being imported until a path needs it."""

    scope: Scope
    holes: list[Placeholder]

    def steps(self, query: Any) -> list[Code]:
        steps = []
        for segment in query.segments:
            selectors = [self.selector(selector) for selector in segment.selectors]
            step = selectors[0] if len(selectors) == 1 else row(*selectors)
            steps.append(call("Anywhere", step) if "Descent" in type(segment).__name__ else step)
        return steps

    def selector(self, selector: Any) -> Code:
        match type(selector).__name__:
            case "NameSelector":
                return self.literal(selector.name)
            case "IndexSelector":
                return self.literal(selector.index)
            case "SliceSelector":
                return call(
                    "slice", *map(self.literal, (selector.slice.start, selector.slice.stop, selector.slice.step))
                )
            case "FilterSelector":
                return "lambda item: ", self.test(selector.expression.expression)
        return "ALL"

    def literal(self, value: Any) -> Code:
        if isinstance(value, str):
            return self.scope.text(_MARKED.sub(self.hole, escape(value)) if self.holes else escape(value))
        if type(value) is int and 0 <= value - _MARK < len(self.holes):
            return call("numeric", self.scope.lookup(self.holes[value - _MARK]))
        return constant(value)

    def hole(self, found: re.Match[str]) -> str:
        starts_a_name = found[0].startswith("_") and found.start() == 0
        return ("" if starts_a_name else found[0].removesuffix(found[1])) + str(self.holes[int(found[1]) - _MARK])

    def test(self, node: Any) -> Code:
        match type(node).__name__:
            case "LogicalExpression":
                sides = [flat(self.operand(side)) for side in (node.left, node.right)]
                return (" and " if node.operator == "&&" else " or ").join(sides)
            case "PrefixExpression":
                return "not ", self.operand(node.right)
            case "ComparisonExpression":
                left, right = self.value(node.left), self.value(node.right)
                if node.operator in ("==", "!="):
                    return "" if node.operator == "==" else "not ", call("same", left, right)
                return call("compares", left, constant(node.operator), right)
            case "FunctionExtension":
                whole = {"whole": "True"} if node.name == "match" else {}
                return call("text_matches", *map(self.value, node.args), **whole)
        return self.query("select", node)

    def operand(self, node: Any) -> Code:
        compound = (
            type(node).__name__ in ("LogicalExpression", "PrefixExpression") or getattr(node, "operator", "") == "!="
        )
        return f"({flat(self.test(node))})" if compound else self.test(node)

    def value(self, node: Any) -> Code:
        if hasattr(node, "query"):
            return self.query("pick", node)
        if not hasattr(node, "args"):
            return self.literal(node.value)
        if node.name == "length":
            return call("size", self.value(node.args[0]))
        return call("len" if node.name == "count" else "only", self.query("select", node.args[0]))

    def query(self, function: str, node: Any) -> Code:
        start = "response" if type(node).__name__ == "RootFilterQuery" else "item"
        return call(function, start, *self.steps(node.query))
