"""A parent that has room for so many children, as a course has seats, refuses one more."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from pytest_lingtest.calibrate.behaviour.amounts import amounts_of, spelt
from pytest_lingtest.calibrate.behaviour.echoes import echo_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action
from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, base_of, checked, in_a_row, rebased, step_of
from pytest_lingtest.generate.binding import owner_of
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import snake, words
from pytest_lingtest.request.slots import type_of
from pytest_lingtest.run.resources import ResourceError

_MAX_AMOUNTS = 3
_MAX_PARENTS = 3
_MAX_SEATS = 4


def seat_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    creates = base.step.producer and known.may_make_several(base.step)
    if is_plain_action(base) and known.is_own(base.step.target) and not base.step.needs:
        yield Draft("full", "one too many is refused", _moved_into_a_full_one(known, base), times=2)
    elif creates and base.verdict.may_be_varied and base.case.id not in known.limited:
        tries = chain(
            _until_full(known, base, ()), _until_full(known, known.with_optional_keys(base), base.step.parents)
        )
        yield Draft("full", "one too many is refused", next(filter(None, tries), []), times=2)


def _until_full(known: Known, base: BaseCase, tried: Sequence[str]) -> Iterator[list[Json]]:
    for name, small, seats in _smallest_parents(known, base, tried):
        with suppress(ResourceError):
            yield _second_child(known, base, name, small) if seats == 1 else _one_more(known, base, name, small, seats)


def _one_more(known: Known, base: BaseCase, name: str, small: str, seats: int) -> list[Json]:
    """Where the spec asks for several seats. The usual parent must take as many."""
    graph, prober, noun = known.graph, known.prober, snake(base.step.endpoint.noun)
    child, moved = (
        graph.swapped(known.creation(base), name, small),
        rebased(base, graph.swapped(base.step, name, small)),
    )
    seated = [prober.define(f"{noun}_{number + 1}_in_{small}", child) for number in range(seats)]
    step = step_of(moved, contract=False)
    refused = prober.refusal([], step and step | {"needs": [*seated, *step.get("needs", ())]})
    return refused if refused and prober.status([step_of(base, contract=False)] * (seats + 1)) < 300 else []


def _moved_into_a_full_one(known: Known, base: BaseCase) -> list[Json]:
    """As a move puts an animal into a kennel. The one that is refused is read, to see that it has stayed."""
    graph, prober, target = known.graph, known.prober, str(base.step.target)
    named = {owner_of(value) for place, value in base.request.leaves() if place[0] == "body"}
    for name, small in (it for it in parents_with_one_seat(known, base) if it[0] in named):
        into_small, second = (
            base.step.renamed(name, small),
            known.linked(target) or known.members.other_instance(target),
        )
        graph.copy_outputs(name, small)
        graph.copy_outputs(target, second)
        first = prober.define(f"{target}_into_{small}", into_small)
        step = step_of(rebased(base, into_small.renamed(target, second)), contract=False)
        with suppress(ResourceError):
            if step and prober.status([step]) < 300 and (steps := prober.refusal([], step | {"needs": [small, first]})):
                return [*steps, *(_unchanged(known, read, second) for read in known.item_reads(second)[:1])]
    return []


def _unchanged(known: Known, read: Json, name: str) -> Json:
    """It still names what it was made with."""
    keys = {at: it for at, it in known.members.sent_by(name).items() if owner_of(it) in known.graph[name].parents}
    with known.prober.probe() as probe:
        return checked(read, echo_of(keys, probe.send(read).response.json, probe).assertions())


def parents_with_one_seat(known: Known, base: BaseCase) -> Iterator[tuple[str, str]]:
    return ((name, small) for name, small, seats in _smallest_parents(known, base, ()) if seats == 1)


def _smallest_parents(known: Known, base: BaseCase, tried: Sequence[str]) -> Iterator[tuple[str, str, int]]:
    """Each parent with a copy of it and its seats, for each of its amounts that may be their number."""
    graph = known.graph
    done = {it for name in tried if name in graph for it in (name, *graph.lineage(graph[name]))}
    for name in [name for name in graph.ancestors(base.step) if known.is_own(name) and name not in done][
        -_MAX_PARENTS:
    ]:
        parent = base_of(graph[name], graph)
        for place in amounts_of(parent)[:_MAX_AMOUNTS]:
            seats = next((it for it in range(1, _MAX_SEATS + 1) if spelt(parent, place, it)), None)
            if type_of(parent.request_schema(place)) == "integer" and seats:
                ending = f"at_{snake(words(str(place[-1])))}_{seats}"
                yield name, known.prober.define(f"{name}_{ending}", graph[name].put(place, seats)), seats


def _second_child(known: Known, base: BaseCase, name: str, small: str) -> list[Json]:
    """It is refused beside the first, as it is not under the usual parent; an action on the first may let it in."""
    graph, prober = known.graph, known.prober
    second, edits = with_other_references(known, base, name), known.members.edits(base, Turn.SECOND)
    moved = rebased(base, graph.swapped(second.step, name, small))
    if prober.status([step_of(moved, edits, contract=False)]) in CONFLICTS:  # it may take several seats
        edits = [it for it in edits if it[0] not in amounts_of(base)]
    under_small = step_of(moved, edits, contract=False)
    first = prober.define(
        f"first_{snake(base.step.endpoint.noun)}_in_{small}", graph.swapped(known.creation(base), name, small)
    )
    if under_small is None:
        return []
    steps = prober.refusal([], under_small | {"needs": [first, *under_small.get("needs", ())]})
    if not steps or prober.status([under_small]) in CONFLICTS:
        return []
    usual = [step_of(base, contract=False), step_of(second, edits, contract=False)]
    if graph[small].request != graph[name].request and prober.status(usual) in CONFLICTS:
        return []  # a rule that has nothing to do with this amount
    for action in known.actions_on(first):
        if prober.status([action, under_small]) < 300:
            return in_a_row([*steps, action, under_small])
    return steps


def with_other_references(known: Known, base: BaseCase, kept: str) -> BaseCase:
    """A course takes a student only once, so the second enrolment is of another."""
    graph, step = known.graph, base.step
    referred: Sequence[Any] = [owner_of(value) for place, value in step.request.leaves() if place[0] == "body"]
    for name in dict.fromkeys(it for it in referred if known.is_own(it) and it != kept):
        if name not in graph.lineage(graph[kept]) and kept not in graph.lineage(graph[name]):
            step = graph.swapped(step, name, known.members.other_instance(name))
    return rebased(base, step)
