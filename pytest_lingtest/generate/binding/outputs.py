"""Where a step's keys can be read: in its response, in what it sent, or in its `Location` header."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding.step import BoundStep, Output, owner_of
from pytest_lingtest.generate.binding.unique import admits
from pytest_lingtest.model import (
    ApiModel,
    Endpoint,
    Field,
    Link,
    Score,
    WantedKey,
    capture_of,
    declared_fields,
    observed_fields,
    ranked,
    success_schema,
)
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.request.memo import by_identity
from pytest_lingtest.request.slots import type_of
from pytest_lingtest.text.record import ABSENT


class Candidate(NamedTuple):
    """An output that may hold a wanted key. `is_text` is set for a name or a UUID, as against a number."""

    score: int
    output: Output
    is_text: bool = False


class Observed(NamedTuple):
    """A real response."""

    body: Any
    has_location: bool = False


class OutputFinder:
    """Goes by the spec, or by a real response where `observed` has one for the operation."""

    def __init__(self, model: ApiModel) -> None:
        self.observed: dict[str, Observed] = {}
        self._schemas, self._queues = model.schemas, model.queues
        self._declared: dict[tuple[Endpoint, WantedKey], list[tuple[int, Field]]] = {}
        self._by_spec = by_identity(self._find)

    def find(self, step: BoundStep, want: WantedKey) -> Sequence[Candidate]:
        """The best comes first."""
        return self._find(step, want) if step.operation.key in self.observed else self._by_spec(step, want)

    def _find(self, step: BoundStep, want: WantedKey) -> Sequence[Candidate]:
        observed, nouns = self.observed.get(step.operation.key), step.endpoint.nouns
        seen = observed_fields(observed.body) if observed else None
        fields = self._in_schema(step.endpoint, want) if seen is None else ranked(seen, want, nouns)
        found = [Candidate(score, _output(it, want), it.type == "string" and not it.is_digits) for score, it in fields]
        if step.request.wait:  # the reply is about its task, which has keys of its own
            task = step.request.wait["task"]
            is_the_task = task in ("$.id", "$.uid", "$.name/-1")
            found = [it for it in found if it.output.capture != task and not (is_the_task and _is_at_the_top(it))]
        found += self._in_request(step, want)
        has_location = observed.has_location if observed else _documents_location(step)
        if has_location and not step.request.wait:
            found.append(Candidate(Score.LOCATION_HEADER, Output("id", "header:Location/-1")))
        if not found and step.may_write and not observed:
            found.append(Candidate(Score.UNDECLARED_ID, self._undeclared_id(step)))
        return sorted(found, key=lambda candidate: -candidate.score)

    def _in_schema(self, endpoint: Endpoint, want: WantedKey) -> list[tuple[int, Field]]:
        if (endpoint, want) not in self._declared:
            schemas = filter(None, (success_schema(endpoint.operation), self._queues.result_of(endpoint.operation)))
            found = (
                it for each in schemas for it in declared_fields(each, self._schemas, {want.noun, *endpoint.nouns})
            )
            self._declared[endpoint, want] = ranked((it for it in found if it.place or it.type), want, endpoint.nouns)
        return self._declared[endpoint, want]

    def _in_request(self, step: BoundStep, want: WantedKey) -> list[Candidate]:
        sent = {place: value for place, value in step.request.leaves() if any(placeholders.find(value))}
        fields = [Field(place[1:], "string") for place in sent if place[0] in ("body", "query")]
        found = []
        for score, field in ranked(fields, want, step.endpoint.nouns):
            value = sent.get(("body", *field.place), sent.get(("query", *field.place)))
            if owner_of(value) or admits(want.schema, str(value), self._schemas):
                output, member = step.sent_output(_name(field.place), value), step.endpoint.member
                is_its_key = member and member.key and member.key.place[1:] == field.place
                found.append(Candidate(Score.SAME_NAME if is_its_key else score - Score.SENT_AND_NOT_RETURNED, output))
        return found

    def _undeclared_id(self, step: BoundStep) -> Output:
        if step.request.wait:
            return Output("id", "$.result.id")
        properties = self._schemas.flatten(success_schema(step.operation) or True).get("properties", {})
        is_wrapped = type_of(self._schemas.flatten(properties.get("data", True))) == "object"
        return Output("id", "$.data.id" if is_wrapped else "$.id")


def _output(field: Field, want: WantedKey) -> Output:
    capture = capture_of(field, want)
    return Output("id" if capture.endswith("/-1") else _name(field.place), capture)


def _is_at_the_top(candidate: Candidate) -> bool:
    return str(candidate.output.capture).count(".") == 1


def linked_output(link: Link, step: BoundStep) -> Output | None:
    """What a link points at, in a step that calls the link's operation."""
    name = next((part for part in reversed(link.place) if isinstance(part, str)), "key")
    if link.side == "response" and link.part in ("body", "header"):
        return Output(name, f"header:{name}" if link.part == "header" else json_path(link.place))
    value = step.get((link.part, *link.place)) if link.side == "request" else ABSENT
    return None if value is ABSENT else step.sent_output(name, value)


def _documents_location(step: BoundStep) -> bool:
    successes = (response for status, response in step.operation.responses.items() if status.startswith("2"))
    return any(header.name.lower() == "location" for response in successes for header in response.headers)


@lru_cache(maxsize=4096)
def _name(place: Place) -> str:
    """`owner_login` for owner.login; the names of envelopes and lists say nothing."""
    start = max((index + 1 for index, step in enumerate(place) if isinstance(step, int)), default=0)
    return "_".join([str(step) for step in place[start:] if step not in ("data", "result", "response")][-2:]) or "key"
