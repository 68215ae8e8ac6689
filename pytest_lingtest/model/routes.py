"""A path template as literals and keys, so that operations on the same entity can be matched."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

from pytest_lingtest.model import vocabulary
from pytest_lingtest.model.names import Words, ends_in, is_plural, split_key, words
from pytest_lingtest.spec.model import Operation, Parameter
from pytest_lingtest.spec.schemas import Schemas

Shape = tuple[str, ...]
"""A path without the names of its parameters: /users/{id}/notes is ("users", KEY, "notes")."""

KEY = "{}"
CHOICE = "{choice}"
"""A parameter that is a plain value, such as a format, and not a key."""

_TOKEN = re.compile(r"\{[^}]*\}|[^/{}:.()=',]+")


@dataclass(frozen=True, slots=True)
class PathKey:
    """A path parameter that names a stored thing. `index` is its position in the shape."""

    parameter: Parameter = field(compare=False)
    index: int

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def place(self) -> tuple[str, str]:
        return ("path", self.parameter.name)


@dataclass(frozen=True)
class Route:
    shape: Shape
    keys: tuple[PathKey, ...]

    @classmethod
    def of(cls, operation: Operation, schemas: Schemas) -> Self:
        declared = {parameter.name: parameter for parameter in operation.parameters if parameter.location == "path"}
        shape: list[str] = []
        keys: list[PathKey] = []
        for token in _TOKEN.findall(operation.path.partition("#")[0].partition("?")[0]):
            parameter = declared.get(token[1:-1]) if token.startswith("{") else None
            if parameter is None:
                shape += [] if token == "json" else [token]
            elif _is_choice(parameter, schemas.flatten(parameter.schema)):
                shape.append(CHOICE)
            else:
                keys.append(PathKey(parameter, len(shape)))
                shape.append(KEY)
        return cls(tuple(shape), tuple(keys))

    @property
    def last_segment(self) -> str:
        return self.shape[-1] if self.shape else ""

    @property
    def ends_in_key(self) -> bool:
        return self.last_segment == KEY

    @cached_property
    def groups(self) -> list[list[PathKey]]:
        """The keys, grouped where they are adjacent: {owner}/{name} is one composite key."""
        groups = [[key] for key in self.keys[:1]]
        for before, key in pairwise(self.keys):
            if key.index == before.index + 1:
                groups[-1].append(key)
            else:
                groups.append([key])
        return groups

    def through(self, key: PathKey) -> Shape:
        """The shape of the thing that a key names: /users/{id} for /users/{id}/notes."""
        return self.shape[: key.index + 1]

    def collection_of(self, key: PathKey) -> Shape:
        """The shape that a key picks from: /flows for /flows/{id}, and also for /flows/name/{name}."""
        before = self.shape[: key.index]
        if len(before) > 1 and KEY not in before[-2:]:
            selector = tuple(word for word in words(before[-1]) if word != "by")
            is_singular = before[-1].lower().endswith(selector[-1:])
            if is_singular and (selector in (words(key.name), split_key(key.name)[0]) or not split_key(before[-1])[0]):
                return before[:-1]
        return before

    @property
    def collection(self) -> Shape:
        """The shape that a POST adds to: /pages for /pages, and also for /pages/new and /users/signup."""
        last = words(self.last_segment)
        is_verb = (len(last) == 1 and last[0] in vocabulary.CREATE) or (self.signs_up and len(self.shape) > 1)
        return self.shape[:-1] if is_verb else self.shape

    @cached_property
    def signs_up(self) -> bool:
        """True of /sign-up and /auth/register. A plural, such as /registrations, is a collection."""
        return "".join(words(self.last_segment)) in vocabulary.SIGN_UP and not is_plural(self.last_segment)


def literals(shape: Shape) -> list[str]:
    return [token for token in shape if token not in (KEY, CHOICE)]


def noun_of(shape: Shape) -> Words:
    """What the last literal of a shape names."""
    return tuple(word for last in literals(shape)[-1:] for word in words(last) if word not in vocabulary.CREATE)


def _is_choice(parameter: Parameter, schema: dict[str, Any]) -> bool:
    is_closed = "enum" in schema or "const" in schema or schema.get("type") == "boolean"
    return is_closed or ends_in(parameter.name, vocabulary.NOT_A_KEY)
