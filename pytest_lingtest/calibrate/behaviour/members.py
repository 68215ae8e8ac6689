"""Three things of one kind that differ in every field, as resources."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pytest_lingtest.calibrate.behaviour.accepted import accepted
from pytest_lingtest.calibrate.behaviour.echoes import sent_fields
from pytest_lingtest.calibrate.behaviour.probes import Prober
from pytest_lingtest.calibrate.behaviour.steps import base_of, from_outside
from pytest_lingtest.generate.binding import UNIQUE, BoundStep, Output, owner_of, with_proof
from pytest_lingtest.generate.oracles import BaseCase, Edit, Turn, distinct_edits
from pytest_lingtest.model import snake, traits
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.run.resources import ResourceError


@dataclass(frozen=True)
class Members:
    """There is only one where the server takes no second."""

    names: Sequence[str]
    steps: Sequence[BoundStep]

    def outputs(self) -> list[list[str]]:
        """The placeholders of each output that all have."""
        common = [name for name in (*self.steps[0].capture, *self.steps[0].let) if name != "unique"]
        return [[f"${{{member}.{name}}}" for member in self.names] for name in common]


class MemberFactory:
    """Remembers which edits each request takes, and the members that were made of each creation."""

    def __init__(self, prober: Prober) -> None:
        self._prober, self._graph = prober, prober.graph
        self._edits: dict[tuple[str, Turn], list[Edit]] = {}
        self._first: dict[str, str] = {}
        self._members: dict[str, Members] = {}

    def edits(self, base: BaseCase, turn: Turn) -> list[Edit]:
        if (key := (base.step.identity, turn)) not in self._edits:
            self._edits[key] = accepted(self._prober, base, distinct_edits(base, turn, UNIQUE * (turn is Turn.FIRST)))
        return self._edits[key]

    def first(self, step: BoundStep) -> str:
        """The resource for a thing that has a value in every field."""
        if step.identity not in self._first:
            name = self._define(step, self.edits(base_of(step, self._graph), Turn.FIRST), "a")
            with self._prober.probe() as probe:
                output = next(_ids(probe.reply_of(name)), None)
            self._graph[name] = self._graph[name].with_output(output)[0] if output else self._graph[name]
            self._first[step.identity] = name
        return self._first[step.identity]

    def sent_by(self, name: str) -> dict[Place, Any]:
        """What a member is made with, as another step must write it."""
        return {place: from_outside(it, name) for place, it in sent_fields(self._graph[name].get(("body",))).items()}

    def of(self, step: BoundStep) -> Members:
        """They share the things that they refer to, unless the server takes only one for each, as with a review."""
        if step.identity not in self._members:
            first = self.first(step)
            tries = (self._with_others(step, first, is_apart=is_apart) for is_apart in (False, True))
            names = next(filter(None, tries), [first])
            self._members[step.identity] = Members(names, [self._graph[name] for name in names])
        return self._members[step.identity]

    def _with_others(self, step: BoundStep, first: str, *, is_apart: bool) -> list[str] | None:
        graph, names, made = self._graph, [first], self._graph[first]
        places = [place for place, _ in self.edits(base_of(step, graph), Turn.FIRST)]
        referred = {owner_of(value) for place, value in step.request.leaves() if place[0] == "body"}
        own = [name for name in sorted(filter(None, referred)) if name in graph and graph[name].producer]
        if is_apart and not own:
            return None
        for turn, letter in ((Turn.SECOND, "b"), (Turn.THIRD, "c")):
            other = replace(step, capture=made.capture)
            for name in own if is_apart else ():
                other = graph.swapped(other, name, self._prober.define(f"{name}_of_{letter}", graph[name]))
            base = base_of(other, graph)
            edits = [edit for edit in distinct_edits(base, turn, f"${{{first}.unique}}") if edit[0] in places]
            if is_apart or not self._can_be_made([*names, self._define(other, edits, letter, first)]):
                if not self._can_be_made([*names, self._define(other, [], letter, first)]):
                    return None
                edits = accepted(self._prober, base, edits)
            names.append(self._define(other, edits, letter, first))
        return names

    def _can_be_made(self, names: Sequence[str]) -> bool:
        with self._prober.probe() as probe:
            try:
                probe.make(*names)
            except ResourceError as error:
                if error.response is None:
                    raise
                return False
        return True

    def _define(self, step: BoundStep, edits: Sequence[Edit], letter: str, first: str | None = None) -> str:
        stem = first.rpartition("_a")[0] if first else self._graph.name_of(step) or f"new_{snake(step.endpoint.noun)}"
        while not first and f"{stem}_a" in self._first.values():
            stem += "_too"
        edited = replace(step, request=base_of(step, self._graph).edited(edits), let={**step.let, "unique": UNIQUE})
        return self._prober.define(f"{stem}_{letter}", edited if edited.proof else with_proof(edited, self._graph))


def _ids(reply: Any, place: Place = ()) -> Iterator[Output]:
    """The id of what a creation answers with, in or out of an envelope."""
    if isinstance(reply, dict) and (name := traits.id_field(reply)):
        yield Output("id", json_path((*place, name)))
    elif isinstance(reply, dict) and not place:
        yield from (it for name, inner in reply.items() for it in _ids(inner, (name,)))
