"""The named schemas of a spec: converted on first use, with endless `$ref` cycles cut, and flattened."""

import threading
from typing import Any

from pytest_lingtest.spec.dialect import Dialect
from pytest_lingtest.spec.keywords import (
    BROKEN,
    DEFS,
    SAME_VALUE,
    UNIONS,
    is_annotation,
    is_null,
    references_in,
    types_of,
)
from pytest_lingtest.spec.merge import merge
from pytest_lingtest.spec.model import Schema

_MAX_CACHED = 200_000
_MAX_WEIGHT = 100_000
_MAX_DEPTH = 64


class Definitions:
    def __init__(self, dialect: Dialect, lock: threading.RLock) -> None:
        self._dialect = dialect
        self.lock = lock
        self._converted: dict[str, Schema] = {}
        self._definitions: dict[str, Schema] = {}
        self._neighbours: dict[str, list[str]] = {}
        self._flat: dict[int, tuple[Schema, dict[str, Any]]] = {}
        self._weights: dict[str, int] = {}
        self._visited: set[str] = set()

    def definition(self, name: str) -> Schema:
        if name not in self._definitions:
            with self.lock:
                schema = self._convert(name)
                if self._weight(name, 0) > _MAX_WEIGHT:
                    schema = self._broken(name, "its references pile up too deeply or too widely to check")
                self._definitions.setdefault(name, self._cut_cycle(schema, name))
        return self._definitions[name]

    def resolve(self, schema: Schema) -> Schema:
        """What a reference points at, with the keywords beside it."""
        while isinstance(schema, dict) and "$ref" in schema:
            target = self.definition(schema["$ref"].removeprefix(DEFS))
            beside = {key: value for key, value in schema.items() if key != "$ref"}
            schema = merge(beside, _as_object(target)) if beside else target
        return schema

    def name_of(self, schema: Schema) -> str | None:
        """The component's name, also through a one-member `allOf` or a union with null."""
        return self._dialect.titles.get((self.reference_of(schema) or "").removeprefix(DEFS))

    def reference_of(self, schema: Schema) -> str | None:
        while isinstance(schema, dict):
            if "$ref" in schema:
                return str(schema["$ref"])
            members = [item for key in ("allOf", *UNIONS) for item in schema.get(key, ()) if _has_constraints(item)]
            if len(members) != 1:
                break
            schema = members[0]
        return None

    def flatten(self, schema: Schema) -> dict[str, Any]:
        """`$ref` and `allOf` merged at the top level, and a union with null collapsed. Do not change the result."""
        if not isinstance(schema, dict):
            return _as_object(schema)
        if "$ref" in schema and len(schema) == 1:
            return self.flatten(self.definition(schema["$ref"].removeprefix(DEFS)))
        if not ("$ref" in schema or "allOf" in schema or "anyOf" in schema or "oneOf" in schema):
            return schema
        if (cached := self._flat.get(id(schema))) is None:
            if len(self._flat) > _MAX_CACHED:
                self._flat.clear()
            # The schema is kept too, so that no other object can take its id.
            cached = self._flat[id(schema)] = (schema, self._flattened(schema))
        return cached[1]

    def admits_null(self, schema: Schema) -> bool:
        """Flattening drops the null of a union, so it is looked for in the schema as written."""
        schema = self.resolve(schema)
        if not isinstance(schema, dict):
            return schema
        return (
            "null" in (types_of(schema) or ["null"])
            and all(map(self.admits_null, schema.get("allOf", ())))
            and all(any(map(self.admits_null, schema[union])) for union in UNIONS if union in schema)
        )

    def with_discriminator(self, schema: dict[str, Any]) -> dict[str, Any]:
        """Generators for Java and .NET put a `oneOf`'s discriminator on the parent that its branches share."""
        if "oneOf" not in schema or "discriminator" in schema:
            return schema
        inherited = [self.flatten(branch).get("discriminator") for branch in schema["oneOf"] if not is_null(branch)]
        is_shared = inherited and inherited[0] and all(one == inherited[0] for one in inherited)
        return schema | {"discriminator": inherited[0]} if is_shared else schema

    def example(self, written: Any) -> Any:
        """An example, or what it points at if it is nothing but a `$ref`."""
        with self.lock:
            return self._dialect.example(written)

    def visit(self, schema: Schema) -> None:
        """Read every definition that a schema can reach, so that its flaws are among the spec's warnings."""
        pending = references_in(schema)
        for name in pending:
            if name not in self._visited:
                self._visited.add(name)
                pending += references_in(self.definition(name))

    def _flattened(self, schema: dict[str, Any]) -> dict[str, Any]:
        flat = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
        members: list[Schema] = [{"$ref": schema["$ref"]}] if "$ref" in schema else []
        members += schema.get("allOf", ())
        for union in UNIONS:
            if union in flat:
                branches = [branch for branch in flat.pop(union) if not is_null(branch)]
                if len(branches) == 1:
                    members += branches
                else:
                    flat[union] = branches or schema[union]
        for member in members:
            flat = merge(flat, self.flatten(member))
        return self.with_discriminator(flat)

    def _convert(self, name: str) -> Schema:
        if name not in self._converted:
            try:
                self._converted[name] = self._dialect.convert_target(name)
            except RecursionError:
                self._converted[name] = self._broken(name, "it is nested too deeply to read")
        return self._converted[name]

    def _broken(self, name: str, reason: str) -> Schema:
        self._dialect.warn(f"{self._dialect.targets[name].place}: {reason}")
        return {BROKEN: reason}

    def _weight(self, name: str, depth: int) -> int:
        """How many definitions one value is validated against. A few lines of `allOf` can make that billions."""
        if depth > _MAX_DEPTH:
            return _MAX_WEIGHT + 1
        if name not in self._weights:
            self._weights[name] = 1  # A loop is cut elsewhere.
            applied = references_in(self._convert(name), SAME_VALUE)
            self._weights[name] += sum(self._weight(other, depth + 1) for other in applied)
        return self._weights[name]

    def _has_cycle(self, schema: Schema, name: str) -> bool:
        """Whether validating a value against a schema leads to validating the same value against the named one."""
        pending, seen = references_in(schema, SAME_VALUE), set()
        for other in pending:
            if other == name:
                return True
            if other not in seen:
                seen.add(other)
                if other not in self._neighbours:
                    self._neighbours[other] = references_in(self._convert(other), SAME_VALUE)
                pending += self._neighbours[other]
        return False

    def _cut_cycle(self, schema: Schema, name: str, inlined: tuple[str, ...] = ()) -> Schema:
        """Cuts a loop. The usual one is a parent that lists its children, each of which extends the parent.

        A child gets a copy of its parent without that list; the parent keeps it.
        """
        if not isinstance(schema, dict) or not self._has_cycle(schema, name):
            return schema
        result = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
        for keyword in SAME_VALUE:
            if keyword in result and self._has_cycle({keyword: result[keyword]}, name):
                if keyword in UNIONS and not inlined:
                    result[keyword] = [self._cut_branch_cycle(branch, name) for branch in result[keyword]]
                else:
                    del result[keyword]
        members = [self._cut_cycle(member, name, inlined) for member in schema.get("allOf", ())]
        if "$ref" in schema:
            parent = schema["$ref"].removeprefix(DEFS)
            if not self._has_cycle({"$ref": schema["$ref"]}, name):
                members.insert(0, {"$ref": schema["$ref"]})
            elif parent not in (name, *inlined):
                members.insert(0, self._cut_cycle(self._convert(parent), name, (*inlined, parent)))
        return result | {"allOf": members} if members else result

    def _cut_branch_cycle(self, branch: Schema, name: str) -> Schema:
        if not isinstance(branch, dict) or not self._has_cycle(branch, name):
            return branch
        child = branch.get("$ref", "").removeprefix(DEFS)
        if child == name:
            return False
        written = self._convert(child) if child else False
        if isinstance(written, dict) and not self._has_cycle({key: written.get(key, []) for key in UNIONS}, name):
            return branch  # It loops only by extending us, and its own definition cuts that.
        return self._cut_cycle(branch, name, (name,))


def _as_object(schema: Schema) -> dict[str, Any]:
    return schema if isinstance(schema, dict) else {} if schema else {"not": {}}


def _has_constraints(schema: Schema) -> bool:
    return isinstance(schema, dict) and not is_null(schema) and not all(map(is_annotation, schema))
