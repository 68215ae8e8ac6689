"""A JSONPath as the steps that the exported `select` takes."""

import re
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.cases.placeholders import Placeholder, escape, parse
from pytest_lingtest.export.patterns import require_python_pattern
from pytest_lingtest.export.source import call, literal, tuple_of
from pytest_lingtest.export.values import NotExportable, Scope
from pytest_lingtest.run.checks.iregexp import python_pattern
from pytest_lingtest.run.checks.jsonpath import is_pattern

# For parsing, a placeholder is replaced by a number from here up, which is valid in any part of a JSONPath.
_MARK = 739_184_206_500
_MARKED = re.compile(rf"(?:_(?=\d))?({_MARK // 100}\d\d)")


@dataclass(frozen=True)
class Path:
    """A `singular` path has one match at most. In a `plain` one, each step is a key."""

    steps: list[str]
    singular: bool
    plain: bool


def translate(jsonpath: str, scope: Scope, *, expand: bool = True) -> Path:
    """Without `expand`, a placeholder is plain text."""
    import jsonpath_rfc9535

    placeholders: list[Placeholder] = []
    marked = ""
    for piece in parse(jsonpath) if expand else [jsonpath]:
        if isinstance(piece, Placeholder):
            marked += f"{'_' if marked.endswith('.') else ''}{_MARK + len(placeholders)}"
            placeholders.append(piece)
        else:
            marked += piece
    try:
        query = jsonpath_rfc9535.compile(marked)
    except jsonpath_rfc9535.JSONPathError:
        raise NotExportable(f"the JSONPath {jsonpath} cannot be read before its placeholders are filled in") from None
    plain = all(hasattr(selector, "name") for segment in query.segments for selector in segment.selectors)
    singular = query.singular_query()
    return Path(_Translator(scope, placeholders).steps(query), singular, singular and plain)


@dataclass(frozen=True)
class _Translator:
    """Matches the library's nodes by class name, so that the library is imported only when a path needs it."""

    scope: Scope
    placeholders: list[Placeholder]

    def steps(self, query: Any) -> list[str]:
        steps = []
        for segment in query.segments:
            selectors = [self.selector(selector) for selector in segment.selectors]
            step = selectors[0] if len(selectors) == 1 else tuple_of(*selectors)
            steps.append(call("Anywhere", step) if "Descent" in type(segment).__name__ else step)
        return steps

    def selector(self, selector: Any) -> str:
        match type(selector).__name__:
            case "NameSelector":
                return self.literal(selector.name)
            case "IndexSelector":
                return self.literal(selector.index)
            case "SliceSelector":
                bounds = (selector.slice.start, selector.slice.stop, selector.slice.step)
                return call("slice", *map(self.literal, bounds))
            case "FilterSelector":
                return f"lambda item: {self.test(selector.expression.expression)}"
        return "ALL"

    def literal(self, value: Any) -> str:
        if isinstance(value, str):
            text = escape(value)
            return self.scope.text(_MARKED.sub(self.restore_placeholder, text) if self.placeholders else text)
        if type(value) is int and 0 <= value - _MARK < len(self.placeholders):
            return call("numeric", self.scope.lookup(self.placeholders[value - _MARK]))
        return literal(value)

    def restore_placeholder(self, found: re.Match[str]) -> str:
        starts_a_name = found[0].startswith("_") and found.start() == 0
        before = "" if starts_a_name else found[0].removesuffix(found[1])
        return before + str(self.placeholders[int(found[1]) - _MARK])

    def test(self, node: Any) -> str:
        match type(node).__name__:
            case "LogicalExpression":
                sides = [self.operand(side) for side in (node.left, node.right)]
                return (" and " if node.operator == "&&" else " or ").join(sides)
            case "PrefixExpression":
                return f"not {self.operand(node.right)}"
            case "ComparisonExpression":
                left, right = self.value(node.left), self.value(node.right)
                if node.operator in ("==", "!="):
                    return ("" if node.operator == "==" else "not ") + call("same", left, right)
                return call("compares", left, literal(node.operator), right)
            case "FunctionExtension":
                if isinstance(pattern := getattr(node.args[1], "value", None), str) and is_pattern(pattern):
                    require_python_pattern(python_pattern(pattern), pattern)
                whole = {"whole": "True"} if node.name == "match" else {}
                return call("text_matches", *map(self.value, node.args), **whole)
        return self.query("select", node)

    def operand(self, node: Any) -> str:
        is_logical = type(node).__name__ in ("LogicalExpression", "PrefixExpression")
        compound = is_logical or getattr(node, "operator", "") == "!="
        return f"({self.test(node)})" if compound else self.test(node)

    def value(self, node: Any) -> str:
        if hasattr(node, "query"):
            return self.query("pick", node)
        if not hasattr(node, "args"):
            return self.literal(node.value)
        if node.name == "length":
            return call("size", self.value(node.args[0]))
        return call("len" if node.name == "count" else "only", self.query("select", node.args[0]))

    def query(self, function: str, node: Any) -> str:
        start = "response" if type(node).__name__ == "RootFilterQuery" else "item"
        return call(function, start, *self.steps(node.query))
