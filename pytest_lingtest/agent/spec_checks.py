"""Where an assertion contradicts the spec. That is the only reason for which a repair may drop one."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from pytest_lingtest.agent.assertions import RESPONSE, Assertion
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.media import is_json
from pytest_lingtest.spec.model import Operation, Schema
from pytest_lingtest.text.record import ABSENT


@dataclass(frozen=True)
class Statuses:
    """The codes that an assertion accepts from an operation, which is None if the spec lacks it."""

    operation: str | None
    codes: frozenset[int]


@dataclass(frozen=True)
class Field:
    """A place in the JSON body of an operation's response."""

    operation: str
    path: tuple[str | int, ...]


def literal(node: ast.expr) -> Any:
    """The value of a literal expression, or `ABSENT`."""
    match node:
        case ast.Attribute(value=ast.Name(id="HTTPStatus") | ast.Attribute(attr="HTTPStatus" | "codes"), attr=name):
            return HTTPStatus.__members__.get(name, ABSENT)
        case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items):
            values = [literal(item) for item in items]
            return ABSENT if ABSENT in values else values
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return ABSENT


def asserted_statuses(condition: ast.expr) -> Statuses | None:
    match condition:
        case ast.Compare(
            left=ast.Attribute(value=ast.Call(func=ast.Name(id=name), args=[operation]), attr="status_code"),
            ops=[ast.Eq() | ast.In()],
            comparators=[expected],
        ) if name == RESPONSE:
            value = literal(expected)
            codes = value if isinstance(value, list) else [value]
            if codes and all(isinstance(code, int) for code in codes):
                return Statuses(getattr(operation, "value", None), frozenset(codes))
    return None


def documents(operation: Operation, status: int) -> bool:
    return str(status) in operation.responses or f"{status // 100}XX" in operation.responses


def field_at(node: ast.expr) -> Field | None:
    """The field that an expression such as `response.json()["items"][0].get("id")` reads."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Call(func=ast.Name(id=name), args=[operation]), attr="json")):
            known = name == RESPONSE and isinstance(operation, ast.Constant)
            return Field(literal(operation), ()) if known else None
        case ast.Call(func=ast.Name(id="each"), args=[holder]):
            key: Any = 0
        case ast.Compare(left=index, ops=[ast.In()], comparators=[holder]):
            key = _Member(text) if isinstance(text := literal(index), str) else None
        case (
            ast.Subscript(value=holder, slice=index)
            | ast.Call(func=ast.Attribute(value=holder, attr="get"), args=[index, *_])
        ):
            key = literal(index)
        case _:
            return None
    outer = field_at(holder)
    return Field(outer.operation, (*outer.path, key)) if outer and isinstance(key, str | int) else None


class _Member(str):
    """The left side of `in`, which names a field only if the right side is an object."""


class SpecChecker:
    """What the spec says of the responses that one test expects."""

    def __init__(self, spec: Spec, assertions: Sequence[Assertion]) -> None:
        self._spec = spec
        self._expected = [found for assertion in assertions if (found := asserted_statuses(assertion.condition))]

    def refutes(self, assertion: Assertion) -> str | None:
        """Why the spec shows an assertion to be wrong, if it does."""
        return self.wrong_status(assertion) or self.wrong_field(assertion) or self.wrong_value(assertion)

    def wrong_status(self, assertion: Assertion) -> str | None:
        statuses = asserted_statuses(assertion.condition)
        operation = self._spec.operation(statuses.operation or "") if statuses else None
        if not statuses or not operation or any(documents(operation, code) for code in statuses.codes):
            return None
        # Specs leave many statuses out, so it must list another status of the same class.
        classes = {str(code // 100) for code in statuses.codes}
        listed = [status for status in operation.responses if status[0] in classes]
        return f"the spec says that {operation.key} answers {' or '.join(listed)}" if listed else None

    def wrong_field(self, assertion: Assertion) -> str | None:
        for node in ast.walk(assertion.condition):
            if isinstance(node, ast.expr) and (found := field_at(node)) and self._schemas_at(found) == []:
                return f"the spec gives the response of {found.operation} no field {'.'.join(map(str, found.path))}"
        return None

    def wrong_value(self, assertion: Assertion) -> str | None:
        match assertion.condition:
            case ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right]):
                found, value = field_at(left), literal(right)
                schemas = self._schemas_at(found) if found and isinstance(value, str | int | float | None) else None
                if schemas and not any(self._spec.schemas.is_valid(schema, value, "response") for schema in schemas):
                    return f"the spec does not allow the value {value!r} there"
        return None

    def _schemas_at(self, found: Field) -> list[Schema] | None:
        """The schemas that a field may have: none if it cannot exist, and None if the spec does not say."""
        operation = self._spec.operation(found.operation)
        if operation is None:
            return None
        expected = {code for item in self._expected if item.operation == operation.key for code in item.codes}
        keys = {str(code) for code in expected if code >= 300}
        if not expected or min(expected) < 300:
            keys |= {status for status in operation.responses if status.startswith("2")}
        bodies = [
            [media.schema for media in response.media if is_json(media.media_type)] if response else []
            for response in map(operation.responses.get, keys)
        ]
        if not bodies or not all(bodies):
            return None
        schemas = [schema for body in bodies for schema in body]
        for key in found.path:
            schemas = [inner for schema in schemas for inner in self._inside(schema, key, depth=0)]
        return schemas

    def _inside(self, schema: Schema, key: str | int, depth: int) -> Iterator[Schema]:
        flat = self._spec.schemas.flatten(schema)
        branches = [*flat.get("oneOf", ()), *flat.get("anyOf", ())]
        for branch in branches:
            yield from self._inside(branch, key, depth + 1) if depth < 8 else [True]
        properties, kind = flat.get("properties", {}), flat.get("type")
        if isinstance(key, int):
            if kind != "object" and not properties:
                yield True if "prefixItems" in flat else flat.get("items", True)
        elif key in properties:
            yield properties[key]
        else:
            is_open = flat.get("additionalProperties") or "patternProperties" in flat or key in flat.get("required", ())
            is_unspecified = not properties and not branches and (kind != "array" or isinstance(key, _Member))
            if is_open or is_unspecified:
                yield True
