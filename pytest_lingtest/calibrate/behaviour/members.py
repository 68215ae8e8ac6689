"""Three things of one kind that differ in every field, as resources."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from typing import Any

from pytest_lingtest.calibrate.behaviour.accepted import accepted, accepted_side_by_side
from pytest_lingtest.calibrate.behaviour.echoes import sent_fields
from pytest_lingtest.calibrate.behaviour.probes import Prober
from pytest_lingtest.calibrate.behaviour.steps import base_of, from_outside
from pytest_lingtest.cases.placeholders import find
from pytest_lingtest.generate.binding import FAR_DATE, UNIQUE, BoundStep, Output, free_name, owner_of, with_proof
from pytest_lingtest.generate.oracles import BaseCase, Edit, Turn, distinct_edits
from pytest_lingtest.model import snake, traits
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.run.resources import ResourceError
from pytest_lingtest.snapshot import form_of

_MAX_CONSTANTS = 4
_GAPS = (0, 1000, 2500)
# Days that are drawn at random must still come in the same order in every run. The latest is not the last made.
_FAR_DATES = {"a": "${date:5}", "b": "${date:6}", "c": "${date:4}"}


@dataclass(frozen=True)
class Members:
    """There is only one where the server takes no second."""

    names: Sequence[str]
    steps: Sequence[BoundStep]
    rising: Sequence[Place] = ()
    """The numbers and dates that were made to grow from each to the next, as the readings of a meter must."""

    def outputs(self) -> list[list[str]]:
        """The placeholders of each output that all have."""
        common = [name for name in (*self.steps[0].capture, *self.steps[0].let) if name != "unique"]
        return [[f"${{{member}.{name}}}" for member in self.names] for name in common]

    def drawn_in(self, templates: Iterable[Any]) -> set[str]:
        """The placeholders, such as ${number:4}, from which the members draw these values in each run."""
        lets = {name: step.let for name, step in zip(self.names, self.steps, strict=True)}
        held = [lets.get(found.owner or "", {}).get(found.name) for found in find(list(templates))]
        return {str(found) for found in find(held) if found.is_drawn}

    def are_ranked_days(self, templates: Iterable[Any]) -> bool:
        """Whether they are drawn, and yet in the same order in every run."""
        return self.drawn_in(templates) == {*_FAR_DATES.values()}


class MemberFactory:
    """Remembers which edits each request takes, and the members that were made of each creation.

    Members that are `plain` keep the default of every flag and choice, since a list may hide a private thing.
    """

    def __init__(self, prober: Prober) -> None:
        self._prober, self._graph = prober, prober.graph
        self._edits: dict[tuple[str, Turn], list[Edit]] = {}
        self._avoided: set[tuple[Sequence[str], str]] = set()
        self._first: dict[tuple[str, bool], str] = {}
        self._members: dict[str, Members] = {}
        self._others: dict[str, str] = {}

    def edits(self, base: BaseCase, turn: Turn) -> list[Edit]:
        if (key := (base.step.identity, turn)) not in self._edits:
            edits = distinct_edits(base, turn, UNIQUE * (turn is Turn.FIRST))
            self._edits[key] = accepted_side_by_side(self._prober, base, edits)
        return [edit for edit in self._edits[key] if (base.step.endpoint.noun, edit[0][-1]) not in self._avoided]

    def avoid(self, base: BaseCase, names: Sequence[str]) -> None:
        """These fields keep their defaults in every write to such a thing."""
        self._avoided |= {(base.step.endpoint.noun, name) for name in names}

    def has_flags(self, step: BoundStep) -> bool:
        return self._first_edits(step, plain=True) != self._first_edits(step, plain=False)

    def first(self, step: BoundStep, *, plain: bool = False) -> str:
        """The resource for a thing that has a value in every field."""
        if (step.identity, plain) not in self._first:
            stem = "plain_" * plain + (self._graph.name_of(step) or f"new_{snake(step.endpoint.noun)}")
            stem = free_name([stem], [name.rpartition("_a")[0] for name in self._first.values()])
            name = self._define(f"{stem}_a", step, self._first_edits(step, plain=plain))
            with self._prober.probe() as probe:
                output = next(_ids(probe.reply_of(name)), None)
            self._graph[name] = self._graph[name].with_output(output)[0] if output else self._graph[name]
            self._first[step.identity, plain] = name
        return self._first[step.identity, plain]

    def sent_by(self, name: str) -> dict[Place, Any]:
        """What a member is made with, as another step must write it."""
        return {place: from_outside(it, name) for place, it in sent_fields(self._graph[name].get(("body",))).items()}

    def of(self, step: BoundStep, *, plain: bool = False) -> Members:
        """They share the things that they refer to, unless the server takes only one for each, as with a review."""
        if (first := self.first(step, plain=plain)) not in self._members:
            places = [place for place, _ in self._first_edits(step, plain=plain)]
            rising = [at for at in places if _risen(self._graph[first].get(at), 1) is not None]
            ways = [(False, []), (True, []), *[(False, rising)] * bool(rising)]
            has_key = Members([first], [self._graph[first]]).outputs()
            found = ((self._with_others(step, first, places, *way), way[1]) for way in ways if has_key)
            names, rising = next((it for it in found if it[0]), (None, []))
            self._members[first] = Members(names or [first], [self._graph[it] for it in names or [first]], rising)
        return self._members[first]

    def other_instance(self, name: str) -> str:
        """The same request again. Where the server refuses that beside the first, one of its constants differs."""
        if name not in self._others:
            step, define = self._graph[name], partial(self._prober.define, f"other_{name}")
            constants = self._other_constants(step)
            tries = (step, *(step.put(*edit) for edit in constants[:_MAX_CONSTANTS])) if constants else ()
            self._others[name] = define(next((it for it in tries if self.can_be_made([name, define(it)])), step))
        return self._others[name]

    def _other_constants(self, step: BoundStep) -> list[Edit]:
        """A number or a code may have to be unique under its parent. None for a thing that would be left behind."""
        edits = distinct_edits(base_of(step, self._graph), Turn.SECOND) if step.cleanup and step.producer else []
        sent = ((place, step.get(place), value) for place, value in edits)
        return [(at, new) for at, old, new in sent if type(old) in (int, str) and not (find(old) or form_of(old))]

    def twin_of(self, name: str) -> str | None:
        """A second thing of its kind under the same parents, if the server takes one."""
        twin = self.other_instance(name)
        self._graph.copy_outputs(name, twin)
        return twin if self.can_be_made([name, twin]) else None

    def apart(self, step: BoundStep, ending: str) -> BoundStep:
        """A creation with another instance of each thing that its body refers to."""
        for name in self._referred_by(step):
            step = self._graph.swapped(step, name, self._prober.define(f"{name}_{ending}", self._graph[name]))
        return step

    def _referred_by(self, step: BoundStep) -> list[str]:
        referred = {owner_of(value) for place, value in step.request.leaves() if place[0] == "body"}
        return [name for name in sorted(filter(None, referred)) if name in self._graph and self._graph[name].producer]

    def _first_edits(self, step: BoundStep, *, plain: bool) -> list[Edit]:
        edits = self.edits(base := base_of(step, self._graph), Turn.FIRST)
        flags = [edit for edit in edits if isinstance(edit[1], bool) or "enum" in base.request_schema(edit[0])]
        return [edit for edit in edits if not plain or edit not in flags]

    def _with_others(
        self, step: BoundStep, first: str, places: Sequence[Place], is_apart: bool, rising: Sequence[Place]
    ) -> list[str] | None:
        graph, names = self._graph, [first]
        if is_apart and not self._referred_by(step):
            return None
        capture = self._captures_of_the_last(first)
        for turn, letter in ((Turn.SECOND, "b"), (Turn.THIRD, "c")):
            other, wish = replace(step, capture=capture), f"{first.rpartition('_a')[0]}_{letter}"
            other = self.apart(other, f"of_{letter}") if is_apart else other
            base = base_of(other, graph)
            edits = [edit for edit in distinct_edits(base, turn, f"${{{first}.unique}}") if edit[0] in places]
            risen = {at: _risen(graph[first].get(at), turn) for at in rising}
            edits = [
                (at, risen[at] if at in risen and not base.breaks_the_spec([(at, risen[at])]) else it)
                for at, it in edits
            ]
            if not self.can_be_made([*names, self._define(wish, other, edits)]):
                edits = accepted(self._prober, base, edits)
                if not self.can_be_made([*names, self._define(wish, other, edits)]):
                    return None
            names.append(self._define(wish, other, edits))
        return names if capture == graph[first].capture or self._are_distinct(names) else None

    def _are_distinct(self, names: Sequence[str]) -> bool:
        keys = [key for key, path in self._graph[names[-1]].capture.items() if "[-1]" in path]
        with self._prober.probe() as probe:
            return len({str([probe.value(f"${{{name}.{key}}}") for key in keys]) for name in names}) == len(names)

    def _captures_of_the_last(self, first: str) -> Mapping[str, str]:
        """Where a creation answers with a list of all its siblings, the new one is the last."""
        return {name: path.replace("[0]", "[-1]") for name, path in self._graph[first].capture.items()}

    def can_be_made(self, names: Sequence[str]) -> bool:
        with self._prober.probe() as probe:
            try:
                probe.make(*names)
            except ResourceError as error:
                if error.response is None:
                    raise
                return False
        return True

    def _define(self, wish: str, step: BoundStep, edits: Sequence[Edit]) -> str:
        let = {name: _let_of(wish[-1], it) for name, it in step.let.items()}
        edited = replace(step, request=base_of(step, self._graph).edited(edits), let=let | {"unique": UNIQUE})
        return self._prober.define(wish, edited if edited.proof else with_proof(edited, self._graph))


def _let_of(letter: str, value: Any) -> Any:
    """Each member has a day of its own."""
    if form_of(value) == "date":
        return str(
            date.fromisoformat(value) + timedelta(days=sorted(_FAR_DATES, key=_FAR_DATES.__getitem__).index(letter))
        )
    return _FAR_DATES[letter] if value == FAR_DATE else value


def _risen(value: Any, steps: int) -> Any:
    """None if it is neither a number nor a date. The gaps differ, so that a difference from the wrong one shows."""
    gap = _GAPS[steps]
    if form_of(value) in ("date", "date-time"):
        return f"{date.fromisoformat(value[:10]) + timedelta(days=gap // 100)}{value[10:]}"
    return round(value + gap, 2) if type(value) in (int, float) else None


def _ids(reply: Any, place: Place = ()) -> Iterator[Output]:
    """The id of what a creation answers with, in or out of an envelope."""
    if isinstance(reply, dict) and (name := traits.id_field(reply)):
        yield Output("id", json_path((*place, name)))
    elif isinstance(reply, dict) and not place:
        yield from (it for name, inner in reply.items() for it in _ids(inner, (name,)))
