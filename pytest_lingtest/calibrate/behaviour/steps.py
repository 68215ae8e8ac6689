"""Composes the steps of learnt cases. Every write among them has passed the judge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.entries import with_request
from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.binding import UNIQUE, BoundStep, ResourceGraph
from pytest_lingtest.generate.oracles import LEARNT, BaseCase, Edit
from pytest_lingtest.run.resources import Outcome
from pytest_lingtest.snapshot import form_of
from pytest_lingtest.text.record import ABSENT


@dataclass(frozen=True)
class Draft:
    """A case to confirm `times` times. `name` ends its id, and `claim` its title. A red one is not confirmed."""

    name: str
    claim: str
    steps: Sequence[Json]
    times: int = 1
    is_red: bool = False


def case_of(happy: TestCase, draft: Draft, steps: Sequence[Json]) -> TestCase:
    title = f"{(happy.title or happy.operation or happy.id).rstrip('.')}: {draft.claim}"
    head = {"id": f"{happy.id}__{draft.name}", "title": title, "kind": LEARNT[draft.name], "tags": happy.tags}
    then = [{key: it for key, it in step.items() if (key, it) != ("operation", happy.operation)} for step in steps[1:]]
    keys = head | steps[0] | {"then": then}
    return TestCase.model_validate({key: it for key, it in keys.items() if it != [] or key == "body"})


def step_of(base: BaseCase, edits: Sequence[Edit] = (), **keys: Any) -> Json | None:
    """A happy case's step with some edits, or None if the judge refuses those. It only has to succeed."""
    keys = {"expected_status": ["2XX", "3XX"] if base.redirects else "2XX"} | keys
    case = base.admitted(base.variant("lifecycle", "trial", edits, **keys))
    return case.step_json() | ({"needs": case.needs} if case.needs else {}) if case else None


def later(step: Json, **keys: Any) -> Json:
    """A first step as one that follows it."""
    return {key: value for key, value in (step | keys).items() if key != "needs" and value is not ABSENT}


def is_deleted_afterwards(creation: Json) -> bool:
    return bool(creation.get("cleanup", {}).get("method") == "DELETE")


def undoing(creation: Json) -> Json:
    """Its cleanup, as a step of the case."""
    return {key: it for key, it in creation["cleanup"].items() if key not in ("if_refused", "after_status")}


def in_a_row(steps: Sequence[Json]) -> list[Json]:
    return [*steps[:1], *map(later, steps[1:])]


def checked(step: Json, assertions: Sequence[Json]) -> Json:
    return step | {"assertions": [*step.get("assertions", ()), *assertions]} if assertions else step


def rebased(base: BaseCase, step: BoundStep) -> BaseCase:
    """A happy case with another request."""
    return BaseCase(with_request(base.case.changed(variants=ABSENT), step), step, base.graph)


def base_of(step: BoundStep, graph: ResourceGraph) -> BaseCase:
    return BaseCase(TestCase.model_validate({"id": "resource"} | step.to_json()), step, graph)


def from_outside(template: Any, name: str) -> Any:
    """A value of a resource's request, as another step must write it. The resource has `unique` among its outputs."""
    renamed = placeholders.rename(template, "this", name)
    return placeholders.map_text(renamed, lambda text: text.replace(UNIQUE, f"${{{name}.unique}}"))


def in_capitals(template: str) -> str:
    return re.sub(r"(\$\{.*?\})|[a-z]", lambda found: found[1] or found[0].upper(), template)


def in_another_zone(edits: Sequence[Edit]) -> list[Edit]:
    """Those that set a time in UTC, with an offset in its place."""
    return [(place, f"{it[:-1]}+02:00") for place, it in edits if form_of(it) == "date-time" and it.endswith("Z")]


def succeeded(outcome: Outcome) -> bool:
    return 200 <= outcome.response.status < 300
