"""A schema as the set of plain schemas that a value must all satisfy, however `$ref` and `allOf` arranged them.

Merging them into a new schema would make new objects without end where inheritance is recursive. Sets of the spec's
own objects are finite, so a walk over them stops. The dialect has already dropped every malformed keyword.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pytest_lingtest.spec.keywords import is_annotation, is_null, json_type, listed_values, types_of
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas

ANY_TYPE = frozenset({"string", "number", "integer", "boolean", "array", "object"})

_IMPLIED_TYPE = {"properties": "object", "required": "object", "additionalProperties": "object", "items": "array"}


@dataclass(frozen=True)
class Union:
    """The members of an `anyOf` or a `oneOf`, without null. `owner` is the identity of the list in the spec."""

    owner: int
    exclusive: bool
    members: tuple[Schema, ...]


@dataclass(frozen=True, eq=False)
class Shape:
    """`unions` are the choices still to be made, and `only` narrows the types to make one variant of several."""

    parts: tuple[dict[str, Any], ...] = ()
    unions: tuple[Union, ...] = ()
    nullable: bool = True
    forbidden: bool = False
    only: frozenset[str] = ANY_TYPE

    @cached_property
    def key(self) -> Hashable:
        unions = tuple(union.owner for union in self.unions)
        return frozenset(map(id, self.parts)), unions, self.nullable, self.forbidden, self.only

    @cached_property
    def keywords(self) -> dict[str, list[Any]]:
        """Every value of every keyword, the outermost first."""
        return _by_key(self.parts)

    def every(self, keyword: str) -> list[Any]:
        return self.keywords.get(keyword, [])

    def first(self, keyword: str) -> Any:
        """The outermost value of a keyword, or None."""
        return next(iter(self.keywords.get(keyword, ())), None)

    def named(self, keyword: str) -> dict[str, list[Any]]:
        """The entries of a keyword such as `properties`, gathered by name."""
        return _by_key(self.every(keyword))

    @cached_property
    def properties(self) -> dict[str, list[Schema]]:
        return self.named("properties")

    @cached_property
    def required(self) -> frozenset[str]:
        return frozenset(name for names in self.every("required") for name in names)

    @cached_property
    def enum(self) -> list[Any] | None:
        """The only values allowed, null aside, if they are listed."""
        lists = self.every("enum") + [[value] for value in self.every("const")]
        if not lists:
            return None
        return [value for value in lists[0] if value is not None and all(value in other for other in lists[1:])]

    @cached_property
    def types(self) -> frozenset[str]:
        """The types allowed, null aside. Where none is stated, `properties`, `items` or an enum says what was meant."""
        stated = [_with_integer(types_of(part)) for part in self.parts if "type" in part]
        if not stated and self.enum:
            stated = [_with_integer(map(_type_of, self.enum))]
        implied = frozenset(name for keyword, name in _IMPLIED_TYPE.items() if keyword in self.keywords)
        return self.only.intersection(*stated or [implied or ANY_TYPE])

    @property
    def bare(self) -> bool:
        """Whether it asks for nothing but a type."""
        structure = {"type", "$ref", "allOf", "anyOf", "oneOf"}
        return not self.unions and all(key in structure or is_annotation(key) for key in self.keywords)


@dataclass
class _Gathered:
    parts: dict[int, dict[str, Any]]
    unions: list[Union]
    forbidden: bool = False


@dataclass
class Shapes:
    """Makes the shapes of one spec's schemas."""

    schemas: Schemas
    _targets: dict[str, Schema] = field(default_factory=dict)
    _enums: dict[int, dict[str, Any] | None] = field(default_factory=dict)
    _made: dict[tuple[int, ...], Shape] = field(default_factory=dict)

    def of(self, schemas: Iterable[Schema]) -> Shape:
        """The shape of a value that satisfies all of these."""
        # A bare reference is known by its target, so every use of a component has the same shape.
        roots = [self._target(schema) if _is_reference(schema) else schema for schema in schemas]
        key = tuple(map(id, roots))
        if key not in self._made:
            self._made[key] = self._extended(Shape(), roots)
        return self._made[key]

    def variants(self, shape: Shape) -> Iterator[tuple[Schema, Shape]]:
        """Each way to make the shape's first choice: the member chosen, and the whole shape with it."""
        if shape.unions:
            rest = replace(shape, unions=shape.unions[1:])
            for member in shape.unions[0].members:
                yield member, replace(self._extended(rest, [member]), nullable=False)
        elif shape.types != ANY_TYPE and len(names := type_list(shape.types)) > 1:
            for name in names:
                yield {"type": name}, replace(shape, only=_with_integer([name]), nullable=False)
        else:
            yield True, replace(shape, nullable=False)

    def _extended(self, shape: Shape, schemas: list[Schema]) -> Shape:
        found = _Gathered({id(part): part for part in shape.parts}, list(shape.unions), shape.forbidden)
        nullable = all([self._gather(schema, found) for schema in schemas])  # noqa: C419  (each must be gathered)
        # A child that inherits from the parent that lists it has already made the parent's choice.
        unions = [union for union in found.unions if not any(self._is_among(m, found) for m in union.members)]
        return Shape(tuple(found.parts.values()), tuple(unions), nullable, found.forbidden, shape.only)

    def _gather(self, schema: Schema, found: _Gathered) -> bool:
        """Add a schema's parts, and say whether it allows null."""
        if not isinstance(schema, dict):
            found.forbidden |= schema is False
            return schema is not False
        if id(schema) in found.parts:
            return True
        if not _is_reference(schema):
            found.parts[id(schema)] = schema
        inner = [self._target(schema)] if "$ref" in schema else []
        verdicts = [self._gather(member, found) for member in inner + schema.get("allOf", [])]
        verdicts += [self._gather_union(schema, key, found) for key in ("anyOf", "oneOf") if key in schema]
        type_allows_null = "type" not in schema or "null" in types_of(schema)
        return all(verdicts) and type_allows_null and None in (listed_values(schema) or [None])

    def _gather_union(self, schema: dict[str, Any], keyword: str, found: _Gathered) -> bool:
        listed = schema[keyword]
        members = [member for member in listed if not is_null(self._target(member))]
        if len(members) == 1:
            return self._gather(members[0], found) or len(listed) > 1
        if (enum := self._as_enum(listed, members)) is not None:
            found.parts[id(enum)] = enum
        else:
            found.unions.append(Union(id(listed), keyword == "oneOf", tuple(members)))
        return any(self.schemas.is_valid(member, None, "response") for member in listed)

    def _as_enum(self, listed: list[Schema], members: list[Schema]) -> dict[str, Any] | None:
        """A choice among constants is an enum whose values have descriptions."""
        if id(listed) not in self._enums:
            lists = [listed_values(self._target(member)) for member in members]
            values = [value for constants in lists for value in constants]
            self._enums[id(listed)] = {"enum": values} if all(lists) else None
        return self._enums[id(listed)]

    def _is_among(self, member: Schema, found: _Gathered) -> bool:
        return _is_reference(member) and id(self._target(member)) in found.parts

    def _target(self, schema: Schema) -> Schema:
        reference = schema.get("$ref") if isinstance(schema, dict) else None
        if reference is None:
            return schema
        if reference not in self._targets:
            self._targets[reference] = self.schemas.resolve({"$ref": reference})
        return self._targets[reference]


def type_list(types: frozenset[str]) -> list[str]:
    """Types as a spec would list them: `number` includes `integer`."""
    return sorted(types - {"integer"} if "number" in types else types)


def _by_key(objects: Iterable[dict[str, Any]]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for entries in objects:
        for key, value in entries.items():
            found.setdefault(key, []).append(value)
    return found


def _with_integer(types: Iterable[str]) -> frozenset[str]:
    names = frozenset(types)
    return names | {"integer"} if "number" in names else names


def _type_of(value: Any) -> str:
    return "integer" if isinstance(value, float) and value.is_integer() else json_type(value)


def _is_reference(schema: Schema) -> bool:
    return isinstance(schema, dict) and len(schema) == 1 and "$ref" in schema
