"""A request before it is serialised: plain values by place."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

from pytest_lingtest.cases import placeholders
from pytest_lingtest.spec.model import Media, Operation
from pytest_lingtest.text.pointers import has_key
from pytest_lingtest.text.record import ABSENT

Place = tuple[str | int, ...]
"""Where a value sits: ("path", "id"), ("query", "tags", 0), ("body",) or ("body", "owner", "name")."""

_CONTAINER = (dict, list)


@dataclass(frozen=True)
class RequestData:
    """`values` maps "path", "query", "header" and "cookie" to parameters by name, and "body" to the body.

    Strings are case-file text: a placeholder is live, and literal text has been escaped.
    """

    operation: Operation
    media: Media | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    wait: Mapping[str, Any] | None = None
    """The step's key of that name, for a queued write."""

    def get(self, place: Place) -> Any:
        """The value at a place, or `ABSENT`."""
        value: Any = self.values
        for key in place:
            if not (key in value if isinstance(value, dict) else has_key(value, key)):
                return ABSENT
            value = value[key]
        return value

    def is_constant(self, place: Place) -> bool:
        """Whether the value at a place holds no placeholder, and so is the same in every run."""
        return not placeholders.find(self.get(place))

    def put(self, place: Place, value: Any) -> Self:
        """A copy with a value set, and the containers above it made. `ABSENT` removes the value."""
        if value is ABSENT and self.get(place) is ABSENT:
            return self
        return type(self)(self.operation, self.media, _put(self.values, place, value), self.wait)

    def leaves(self) -> Iterator[tuple[Place, Any]]:
        """Every scalar, with its place."""
        return leaves(self.values)


def leaves(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Every scalar in a JSON value, with its place."""
    if not isinstance(value, _CONTAINER):
        yield place, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, _CONTAINER):
            yield from leaves(item, (*place, key))
        else:
            yield (*place, key), item


@lru_cache(maxsize=4096)
def json_path(place: Place) -> str:
    """The JSONPath of a place inside a body."""
    return "$" + "".join(
        f".{step}" if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", str(step)) else f"[{json.dumps(step)}]" for step in place
    )


def _put(container: Any, place: Place, value: Any) -> Any:
    if not place:
        return value
    key = place[0]
    kind = list if isinstance(key, int) else dict
    result: Any = kind(container) if isinstance(container, kind) else kind()
    inner = _put(result[key] if has_key(result, key) else None, place[1:], value)
    if inner is ABSENT:
        del result[key]
    elif isinstance(key, int) and not has_key(result, key):
        result.append(inner)
    else:
        result[key] = inner
    return result
