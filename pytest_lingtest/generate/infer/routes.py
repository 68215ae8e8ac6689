"""A path template as literals and keys, so that operations on the same thing can be matched."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

from pytest_lingtest.generate.infer.words import CREATE_WORDS, Words, ends_in, split_key, words
from pytest_lingtest.spec.model import Operation, Parameter
from pytest_lingtest.spec.schemas import Schemas

Shape = tuple[str, ...]
KEY = "{}"
"""Stands in a shape for a parameter that names a stored thing."""
CHOICE = "{choice}"
"""Stands for a parameter that is a plain value, such as a format."""

_TOKEN = re.compile(r"\{[^}]*\}|[^/{}:.()=',]+")
_PLAIN_VALUES = frozenset({"position", "rank", "format", "count", "level", "page", "size", "language", "locale"})


@dataclass(frozen=True, slots=True)
class Key:
    """A path parameter that names a stored thing, and where it sits in the shape."""

    parameter: Parameter = field(compare=False)
    index: int

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def place(self) -> tuple[str, str]:
        return ("path", self.parameter.name)


@dataclass(frozen=True, slots=True)
class Route:
    shape: Shape
    keys: tuple[Key, ...]

    @classmethod
    def of(cls, operation: Operation, schemas: Schemas) -> Self:
        declared = {parameter.name: parameter for parameter in operation.parameters if parameter.location == "path"}
        shape: list[str] = []
        keys: list[Key] = []
        for token in _TOKEN.findall(operation.path.partition("#")[0].partition("?")[0]):
            parameter = declared.get(token[1:-1]) if token.startswith("{") else None
            if parameter is None:
                shape += [] if token == "json" else [token]
            elif _is_choice(parameter, schemas.flatten(parameter.schema)):
                shape.append(CHOICE)
            else:
                keys.append(Key(parameter, len(shape)))
                shape.append(KEY)
        return cls(tuple(shape), tuple(keys))

    @property
    def ends_in_key(self) -> bool:
        return self.shape[-1:] == (KEY,)

    def collection_of(self, key: Key) -> Shape:
        """The shape that a key picks from: /flows for /flows/{id}, and also for /flows/name/{name}."""
        before = self.shape[: key.index]
        if len(before) > 1 and before[-2] != KEY and before[-1] != KEY:
            selector = tuple(word for word in words(before[-1]) if word != "by")
            is_singular = before[-1].lower().endswith(selector[-1:])
            if is_singular and (selector in (words(key.name), split_key(key.name)[0]) or not split_key(before[-1])[0]):
                return before[:-1]
        return before

    def collection(self) -> Shape:
        """The shape that a POST adds to: /pages for /pages, and also for /pages/new."""
        last = words(self.shape[-1]) if self.shape else ()
        return self.shape[:-1] if len(last) == 1 and last[0] in CREATE_WORDS else self.shape


def runs(route: Route) -> list[list[Key]]:
    """Keys grouped where they stand side by side, as {owner}/{name} do: such keys name one thing together."""
    groups = [[key] for key in route.keys[:1]]
    for before, key in pairwise(route.keys):
        if key.index == before.index + 1:
            groups[-1].append(key)
        else:
            groups.append([key])
    return groups


def last_run(route: Route) -> list[Key]:
    return runs(route)[-1]


def literals(shape: Shape) -> list[str]:
    return [token for token in shape if token not in (KEY, CHOICE)]


def noun_of(shape: Shape) -> Words:
    """What the last literal of a shape names."""
    named = literals(shape)
    return tuple(word for word in words(named[-1]) if word not in CREATE_WORDS) if named else ()


def _is_choice(parameter: Parameter, schema: dict[str, Any]) -> bool:
    return (
        "enum" in schema
        or "const" in schema
        or schema.get("type") == "boolean"
        or ends_in(parameter.name, _PLAIN_VALUES)
    )
