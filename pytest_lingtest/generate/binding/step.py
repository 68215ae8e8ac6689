"""A request whose keys are bound to resources, before it is written into a case file."""

import json
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import RESERVED_NAMES
from pytest_lingtest.cases.steps import READ_METHODS
from pytest_lingtest.model import Endpoint, Evidence, PathKey, Producer, Route
from pytest_lingtest.request.data import Place, RequestData
from pytest_lingtest.request.render import render
from pytest_lingtest.spec import templates
from pytest_lingtest.spec.model import Operation


class Output(NamedTuple):
    """A value that a step offers to others: from its response (a capture), or from what it sent (a `let`)."""

    name: str
    capture: str | None = None
    let: Any = None


@dataclass(frozen=True)
class BoundStep:
    """A request with the resources that it needs, its outputs and its cleanup. It becomes a case or a resource."""

    endpoint: Endpoint
    request: RequestData
    needs: tuple[str, ...] = ()
    let: Mapping[str, Any] = field(default_factory=dict)
    capture: Mapping[str, str] = field(default_factory=dict)
    cleanup: RequestData | None = None
    release: RequestData | None = None
    """An action after which a refused cleanup may work. It has the cleanup's keys, whatever its own path holds."""
    reader: RequestData | None = None
    """Reads what the step made, for its proof."""
    proof: str | Mapping[str, Any] | Literal[False] | None = None
    expects_refusal: bool = False
    maker: str | None = None
    """The identity that sends a resource, if that is not the usual one."""
    instance: int = 0
    """Tells apart resources that send the same request."""
    evidence: Mapping[Place, Evidence] = field(default_factory=dict, compare=False)
    """The rule that chose each value that a rule chose."""

    @property
    def operation(self) -> Operation:
        return self.endpoint.operation

    @property
    def route(self) -> Route:
        return self.endpoint.route

    @property
    def producer(self) -> Producer | None:
        return self.endpoint.producer

    @property
    def may_write(self) -> bool:
        return self.endpoint.may_write

    @cached_property
    def parents(self) -> tuple[str, ...]:
        """The resources that the request needs or refers to, in the order in which a run makes them."""
        return tuple(dict.fromkeys((*self.needs, *_owners(dict(self.request.values)))))

    @cached_property
    def identity(self) -> str:
        """Equal for steps that send the same request after the same resources."""
        media = self.request.media and self.request.media.media_type
        content = [self.operation.key, media, self.request.values, self.needs, self.instance, self.maker]
        return json.dumps(content, sort_keys=True, default=str)

    @property
    def constant_keys(self) -> list[PathKey]:
        """The path keys that hold no placeholder, and so may be the id of anything or of nothing."""
        return [key for key in self.route.keys if self.request.is_constant(key.place)]

    @cached_property
    def target(self) -> str | None:
        """The resource that the last key of the path comes from."""
        return self.owner_at(self.route.keys[-1].place) if self.route.keys else None

    @property
    def home(self) -> str | None:
        """The resource beneath which it creates, also if the path ends in the new thing's own key."""
        keys = self.producer.parent_keys if self.producer else ()
        return self.owner_at(keys[-1].place) if keys else None

    def get(self, place: Place) -> Any:
        return self.request.get(place)

    def owner_at(self, place: Place) -> str | None:
        return owner_of(self.get(place))

    def put(self, place: Place, value: Any) -> Self:
        return self._with(request=self.request.put(place, value))

    def because(self, evidence: Evidence, *places: Place) -> Self:
        return self._with(evidence={**self.evidence, **dict.fromkeys(places, evidence)}) if places else self

    def needing(self, *names: str) -> Self:
        new = [name for name in dict.fromkeys(names) if name not in self.parents]
        return self._with(needs=(*self.needs, *new)) if new else self

    def with_output(self, output: Output) -> tuple[Self, str]:
        """A copy that has an output, and the name under which it has it."""
        if output.capture and self.capture.get(output.name) == output.capture:
            return self, output.name
        known = {name: Output(name, capture=path) for name, path in self.capture.items()}
        known |= {name: Output(name, let=value) for name, value in self.let.items()}
        for name, other in known.items():
            is_echo = name == output.name and bool(other.capture) != bool(output.capture)
            if is_echo or (other.capture, other.let) == (output.capture, output.let):
                return self, name
        name = free_name([output.name], known)
        if output.capture:
            return self._with(capture={**self.capture, name: output.capture}), name
        return self._with(let={**self.let, name: output.let}), name

    def sent_output(self, name: str, value: Any) -> Output:
        """An output for a value that the request holds."""
        for own, held in self.let.items():
            if value == f"${{this.{own}}}":
                return Output(own, let=held)
        return Output(name, let=value)

    def renamed(self, old: str, new: str) -> Self:
        """A copy that uses another resource."""

        def rename(request: RequestData) -> RequestData:
            return replace(request, values=placeholders.rename(dict(request.values), old, new))

        return replace(
            self,
            request=rename(self.request),
            needs=tuple(dict.fromkeys(new if name == old else name for name in self.needs)),
            let=placeholders.rename(dict(self.let), old, new),
            cleanup=self.cleanup and rename(self.cleanup),
            reader=self.reader and rename(self.reader),
            proof=placeholders.rename(self.proof, old, new),
        )

    def to_json(self) -> dict[str, Any]:
        """The keys of a case or a resource."""
        keys = render(self.request)
        if self.may_write and self.operation.method in READ_METHODS:
            keys["writes"] = True
        if self.endpoint.changes_the_cart:
            keys["exclusive"] = True
        optional = {"auth": self.maker, "needs": list(self.needs), "let": dict(self.let), "capture": dict(self.capture)}
        keys |= {key: value for key, value in optional.items() if value}
        if self.proof is not None:
            keys["proof"] = self.proof
        if self.cleanup:
            keys["cleanup"] = render(self.cleanup)
            del keys["cleanup"]["operation"]
        if self.cleanup and self.release:
            keys["cleanup"]["if_refused"] = _beneath(self.cleanup, self.release)
        return keys

    def _with(self, **changes: Any) -> Self:
        """As `dataclasses.replace`, which is three times as slow. Binding copies a step for each value that it sets."""
        copy, own = object.__new__(type(self)), vars(self)
        is_same_request = _SENT.isdisjoint(changes)  # then the cached properties still hold
        vars(copy).update(own if is_same_request else {name: own[name] for name in _FIELDS}, **changes)
        return copy


_FIELDS = [it.name for it in fields(BoundStep)]
_SENT = frozenset({"endpoint", "request", "needs", "instance", "maker"})


def _beneath(thing: RequestData, action: RequestData) -> dict[str, Any]:
    names = (templates.variables(request.operation.path) for request in (action, thing))
    for theirs, ours in zip(*names, strict=False):
        action = action.put(("path", theirs), thing.get(("path", ours)))
    return {key: value for key, value in render(action).items() if key != "operation"}


def owner_of(value: Any) -> str | None:
    """The resource that a value comes from."""
    for found in placeholders.find(value):
        if found.owner and found.owner not in RESERVED_NAMES:
            return found.owner
    return None


def _owners(value: Any) -> list[str]:
    return [found.owner for found in placeholders.find(value) if found.owner and found.owner not in RESERVED_NAMES]


def free_name(wishes: Iterable[str], taken: Container[str]) -> str:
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
