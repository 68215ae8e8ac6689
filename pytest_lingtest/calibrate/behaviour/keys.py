"""Gives the foreign keys of a write things of our own to name."""

from collections.abc import Iterator

from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.generate.binding import Output
from pytest_lingtest.generate.oracles import BaseCase, Edit
from pytest_lingtest.model import traits
from pytest_lingtest.request.slots import Slot


def foreign_keys(known: Known, base: BaseCase) -> list[Edit]:
    """An optional key gets a thing of our own, and an update moves each key to another thing."""
    slots = (it for it in base.slots if it.is_top_level and it.place[0] == "body" and base.sends_json)
    found = (
        (it, next(_keys(known, base, it), None)) for it in slots if not (it.is_sent and base.step.endpoint.creates)
    )
    return [(slot.place, slot.holding(key)) for slot, key in found if key]


def _keys(known: Known, base: BaseCase, slot: Slot) -> Iterator[str]:
    graph, endpoint = known.graph, base.step.endpoint
    role, want = graph.model.key_role(endpoint, slot), graph.model.wanted(slot)
    is_own_kind = endpoint.creates and traits.names_a_parent(want.noun)  # as a reply to a comment is a comment
    for noun in [*role[0].nouns, *[endpoint.noun] * is_own_kind] if role and (want.noun or want.is_id) else ():
        for name in (it for it in graph.stored if known.is_own(it) and noun in graph[it].endpoint.nouns):
            is_another = (graph[name].endpoint is not endpoint or is_own_kind) and name != base.step.target
            if is_another and (found := graph.outputs.find(graph[name], want.of_entity(noun))):
                name = _under_the_same_parents(known, base, name)
                is_taken = name in graph.lineage(base.step) and not endpoint.creates
                sent = (it.output for it in found if it.output.let and it.output.name == found[0].output.name)
                yield _placeholder(known, name, next(sent, found[0].output), is_taken=is_taken)


def _under_the_same_parents(known: Known, base: BaseCase, name: str) -> str:
    """A coupon must be of the very course that the request names."""
    graph, step = known.graph, known.graph[name]
    ours = {graph[it].endpoint: it for it in graph.ancestors(base.step) if graph[it].producer}
    for theirs in (it for it in step.parents if it in graph and it not in graph.lineage(base.step)):
        if parent := ours.get(graph[theirs].endpoint):
            return known.prober.define(f"{name}_in_{parent}", graph.moved(step, theirs, parent))
    return name


def _placeholder(known: Known, name: str, output: Output, *, is_taken: bool) -> str:
    """A stored resource is left as it is, so a further output needs a copy."""
    step = known.graph[name]
    if is_taken or step.with_output(output)[0] is not step:
        name = known.members.other_instance(name)
    return known.graph.placeholder(name, output)
