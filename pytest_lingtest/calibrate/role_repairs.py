"""Repairs that bring in the other user. The request itself stays the usual identity's."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from pytest_lingtest.calibrate.attempts import Attempt
from pytest_lingtest.calibrate.knowledge import Knowledge
from pytest_lingtest.generate.binding import BoundStep, Output, ResourceGraph, is_under_new, owner_of
from pytest_lingtest.model import observed_fields, snake, traits, words
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.request.slots import Slot, slots

_MAX_ACTIONS = 4


def made_by_another(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Let the two users change places, since nobody may buy their own goods or approve their own request.

    What the other user has made may be hidden until a flag, a choice or an action publishes it.
    """
    step, graph, other = attempt.step, known.graph, known.other_identity
    if not other or not (attempt.status == 403 or traits.tells_of_the_caller(str(attempt.error))):
        return
    if not (made := [name for name in known.made(step) if graph[name].producer]):
        return
    yield exchanged(step, graph, other)
    for name in (name for name in made if not graph[name].maker):
        for place, value in islice(_ways_to_publish(graph[name], known), 1):
            public = graph.add(graph[name].put(place, value), f"public_{name}")
            yield exchanged(graph.swapped(step, name, public), graph, other)
    theirs = {known.kind(name) for name in made if not graph[name].maker}
    actions = [it for it in known.actions() if known.kind(str(it.target)) in theirs and not it.route.ends_in_key]
    actions.sort(key=lambda it: len(known.graph.lineage(it)))  # the first steps of a workflow
    for action in actions[:_MAX_ACTIONS]:
        base, name = known.attached(step, action)
        yield exchanged(base.needing(name), graph, other)
    yield graph.swapped(step, made[-1], _by_the_other(made[-1], graph[made[-1]], graph, other))


def _ways_to_publish(creation: BoundStep, known: Knowledge) -> Iterator[tuple[Place, Any]]:
    for slot in (it for it in slots(creation.request, known.model.schemas, with_path=False) if it.is_top_level):
        yield from [(slot.place, True)] * (slot.type == "boolean" and traits.makes_public(slot.name))
        yield from ((slot.place, it) for it in slot.schema.get("enum", ()) if traits.makes_public(str(it)))


def after_the_others_action(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Let the other user take our thing as far as we can take theirs, as an offer is made before it is accepted."""
    step, graph, other = attempt.step, known.graph, known.other_identity
    ours = str(step.target)
    if not other or attempt.status != 409 or step.needs or ours not in graph or not step.may_write:
        return
    for action in (it for it in known.actions() if it.endpoint is not step.endpoint):
        theirs = str(action.target)
        if theirs in graph and graph[theirs].maker and known.kind(theirs) == known.kind(ours):
            graph.copy_outputs(ours, theirs)
            yield exchanged(step.renamed(ours, theirs).needing(graph.add(action)), graph, other)


def the_other_as_a_member(attempt: Attempt, known: Knowledge) -> Iterator[BoundStep]:
    """Name the other user where a thing of ours is given a member, since a made-up user is unknown."""
    step, graph, other = attempt.step, known.graph, known.other_identity
    if not other or not step.producer or not is_under_new(step, graph):
        return
    people = (it for it in slots(step.request, known.model.schemas) if it.is_sent and not owner_of(it.value))
    for slot, want in ((it, known.model.wanted(it)) for it in people):
        for read in [it for it in known.working.values() if it.endpoint.shows_the_caller] * want.is_person:
            name = graph.add(replace(read, maker=other), snake(words(other)), "other_user")
            if key := graph.best_key(name, want.of_entity(("user",))):
                yield step.put(slot.place, slot.holding(key))
        for key in islice(_as_an_owner(other, slot, known), 1) if want.is_person else ():
            yield step.put(slot.place, slot.holding(key))


def _as_an_owner(other: str, slot: Slot, known: Knowledge) -> Iterator[str]:
    """Where no read shows the caller, a thing that the other user makes may name them."""
    graph = known.graph
    creations = (it for it in known.writes() if it.producer and it.cleanup and not it.maker)
    for creation in sorted(creations, key=lambda it: len(graph.lineage(it))):
        seen = graph.outputs.observed.get(creation.operation.key)
        for field in observed_fields(seen.body) if seen else ():
            if traits.names_its_maker(field.place) and (field.type == "string") == (slot.type != "integer"):
                name = _by_the_other(graph.add(creation), exchanged(creation, graph, other), graph, other)
                yield graph.placeholder(name, Output("owner", json_path(field.place)))


def exchanged(step: BoundStep, graph: ResourceGraph, other: str) -> BoundStep:
    """The step on resources that each user makes in the place of the other."""
    for name in (name for name in step.parents if name in graph and graph[name].may_write):
        copy = _by_the_other(name, exchanged(graph[name], graph, other), graph, other)
        graph.copy_outputs(name, copy)
        step = step.renamed(name, copy)
    return step


def _by_the_other(name: str, step: BoundStep, graph: ResourceGraph, other: str) -> str:
    ending = f"_of_{snake(words(other))}"
    if step.maker:
        return graph.add(replace(step, maker=None), name.removesuffix(ending), f"own_{name.removesuffix(ending)}")
    return graph.add(replace(step, maker=other), f"{name}{ending}")
