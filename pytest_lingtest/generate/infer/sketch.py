"""Steps while they are being worked out."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import RESERVED_NAMES
from pytest_lingtest.cases.steps import READ_METHODS
from pytest_lingtest.request.draft import Draft, Place
from pytest_lingtest.request.render import render
from pytest_lingtest.spec.model import Operation


@dataclass(frozen=True)
class Source:
    """Where a step's key is: in its response (a capture), or in what it sent (a `let`)."""

    name: str
    capture: str | None = None
    let: Any = None


@dataclass(frozen=True)
class Sketch:
    """A request with what it needs, what it hands on, and how it is undone."""

    draft: Draft
    needs: tuple[str, ...] = ()
    let: Mapping[str, Any] = field(default_factory=dict)
    capture: Mapping[str, str] = field(default_factory=dict)
    cleanup: Draft | None = None
    only_if_created: bool = False
    """The cleanup waits for a 201, as nothing in the request proves that the thing is new."""
    must_create: bool = False
    """Any answer but 201 is an error, as a write is about to be aimed at the thing."""
    twin: int = 0
    """Tells apart instances that are made by the same request."""

    @property
    def operation(self) -> Operation:
        return self.draft.operation

    @property
    def writes(self) -> bool:
        return self.operation.method not in READ_METHODS

    @cached_property
    def parents(self) -> tuple[str, ...]:
        """The resources that the request refers to or needs."""
        return tuple(dict.fromkeys((*_owners(dict(self.draft.values)), *self.needs)))

    @cached_property
    def identity(self) -> str:
        """Equal for sketches that send the same request in the same setting."""
        media = self.draft.media and self.draft.media.media_type
        content = [self.operation.key, media, self.draft.values, self.needs, self.must_create, self.twin]
        return json.dumps(content, sort_keys=True, default=str)

    def owner_at(self, place: Place) -> str | None:
        """The resource that the value at a place comes from."""
        return owner_of(self.draft.get(place))

    def put(self, place: Place, value: Any) -> Self:
        return replace(self, draft=self.draft.put(place, value))

    def needing(self, name: str) -> Self:
        return self if name in self.parents else replace(self, needs=(*self.needs, name))

    def offering(self, source: Source) -> tuple[Self, str]:
        """A copy that hands a key on, and the name under which it does."""
        if source.capture and self.capture.get(source.name) == source.capture:
            return self, source.name
        offered = {name: Source(name, capture=path) for name, path in self.capture.items()}
        offered |= {name: Source(name, let=value) for name, value in self.let.items()}
        for name, known in offered.items():
            is_echo = name == source.name and bool(known.capture) != bool(source.capture)
            if is_echo or (known.capture, known.let) == (source.capture, source.let):
                return self, name
        name = free_name([source.name], offered)
        if source.capture:
            return replace(self, capture={**self.capture, name: source.capture}), name
        return replace(self, let={**self.let, name: source.let}), name

    def renamed(self, old: str, new: str) -> Self:
        """A copy that uses another resource."""

        def rename(draft: Draft) -> Draft:
            return replace(draft, values=placeholders.rename(dict(draft.values), old, new))

        return replace(
            self,
            draft=rename(self.draft),
            needs=tuple(dict.fromkeys(new if name == old else name for name in self.needs)),
            let=placeholders.rename(dict(self.let), old, new),
            cleanup=self.cleanup and rename(self.cleanup),
        )

    def step(self) -> dict[str, Any]:
        """The sketch as the keys of a case or a resource."""
        step = render(self.draft)
        optional = {"needs": list(self.needs), "let": dict(self.let), "capture": dict(self.capture)}
        step |= {key: value for key, value in optional.items() if value}
        if self.cleanup:
            step["cleanup"] = render(self.cleanup) | ({"after_status": 201} if self.only_if_created else {})
            del step["cleanup"]["operation"]
        return step


def owner_of(value: Any) -> str | None:
    """The resource that a value comes from."""
    owners = _owners(value)
    return owners[0] if owners else None


def _owners(value: Any) -> list[str]:
    return [found.owner for found in placeholders.find(value) if found.owner and found.owner not in RESERVED_NAMES]


def free_name(wishes: Iterable[str], taken: Mapping[str, Any] | set[str]) -> str:
    """The first wish that is free, or else the last with a number; as a name that a placeholder can hold."""
    names = [re.sub(r"\W+", "_", wish).strip("_") for wish in wishes]
    names = [name if re.match(r"[^\W\d]", name) else f"the_{name or 'thing'}" for name in names]
    for name in names:
        if name not in taken:
            return name
    number = 2
    while f"{names[-1]}_{number}" in taken:
        number += 1
    return f"{names[-1]}_{number}"
