"""Traces each key of a step to its source, which is what the safety judge goes by."""

from functools import partial
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.placeholders import Placeholder
from pytest_lingtest.generate.binding.graph import ResourceGraph
from pytest_lingtest.generate.binding.proofs import is_a_free_period, is_new, is_under_new, proof_kind
from pytest_lingtest.generate.binding.step import BoundStep, owner_of
from pytest_lingtest.generate.binding.unique import holds_unique
from pytest_lingtest.model import (
    ComposedRequest,
    Effect,
    Field,
    Score,
    SentKey,
    Source,
    Use,
    Verdict,
    compose,
    judge,
    literals,
    ranked,
)
from pytest_lingtest.request.data import Place, leaves
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.text.pointers import plain_keys, split_segment

_BY_SAFETY = list(Source)


def judge_step(step: BoundStep, graph: ResourceGraph) -> Verdict:
    return judge(composed(step, graph) if step.may_write else ComposedRequest(step.endpoint))


def composed(step: BoundStep, graph: ResourceGraph) -> ComposedRequest:
    model, inputs = graph.model, list(slots(step.request, graph.model.schemas))
    request = compose(model, step.endpoint, inputs, partial(source_of, step=step, graph=graph), _is_bound)
    path = list(request.path_keys)
    is_made = path and path[-1].source in (Source.OWN, Source.UNPROVEN)
    if is_made and not is_key_of_its_target(step, path[-1].slot, graph):
        path[-1] = path[-1]._replace(source=Source.OTHER_ENTITY)
    # What comes before the target may be a plain value, such as a version.
    path[:-1] = [key for key in path[:-1] if key.source != Source.GUESSED or model.key_role(step.endpoint, key.slot)]
    path = [key._replace(use=Use.MENTIONS) if _holds_our_thing(key, step, graph) else key for key in path]
    others = [_as_a_target(key, step, graph) for key in request.other_keys]
    is_cleaned_up = step.endpoint.creates and step.cleanup is not None and not step.expects_refusal
    lacks_proof = is_cleaned_up and not is_new(step, graph)
    return request._replace(path_keys=path, other_keys=others, lacks_proof=lacks_proof, is_cleaned_up=is_cleaned_up)


def _holds_our_thing(key: SentKey, step: BoundStep, graph: ResourceGraph) -> bool:
    """Whether a listed thing is in the path only since the target was made in it, or lies in a thing that we made."""
    if key.source != Source.LISTED:
        return False
    places: list[Place] = [it.place for it in step.route.keys]
    later = [graph.get(step.owner_at(place)) for place in places[places.index(key.slot.place) + 1 :]]
    between = later[:-1] if step.route.ends_in_key else later
    is_made_in_it = any(it and it.may_write and owner_of(key.slot.value) in graph.lineage(it) for it in later)
    return is_made_in_it or any(it and is_new(it, graph) for it in between)


def _as_a_target(key: SentKey, step: BoundStep, graph: ResourceGraph) -> SentKey:
    """In an RPC family, only the key of the family's own thing names it."""
    member, resource = step.endpoint.member, graph.get(owner_of(key.slot.value))
    if not member or key.slot.place != member.target:
        return key._replace(use=Use.SELECTS) if _selects(key.slot, step, graph) else key
    if resource is None or key.source != Source.OWN or graph.model.pins.covers(step.operation, step.route, key.slot):
        return key
    best = graph.outputs.find(resource, graph.model.wanted(key.slot))[:1]
    name = placeholders.find(key.slot.value)[0].name
    is_its_key = holds_unique(resource.let.get(name)) or any(
        it.output.capture and it.output.capture == resource.capture.get(name) for it in best
    )
    is_of_the_family = resource.producer and resource.producer.collection == member.stem
    return key if is_its_key and is_of_the_family else key._replace(source=Source.OTHER_ENTITY)


def _is_bound(slot: Slot) -> bool:
    items = slot.value if isinstance(slot.value, list) else [slot.value]
    return any(isinstance(item, str) and owner_of(item) for item in items)


def source_of(slot: Slot, step: BoundStep, graph: ResourceGraph) -> Source:
    """Of a list, the source of its least safe item. The constants in a list of objects are slots of their own."""
    if not isinstance(slot.value, dict | list):
        return _source(slot.value, slot, step, graph)
    items = [item for _, item in leaves(slot.value)]
    is_flat = not isinstance(slot.value, list) or items == slot.value
    sources = [_source(item, slot, step, graph) for item in items if is_flat or owner_of(item)]
    return max(sources, key=_BY_SAFETY.index, default=Source.GUESSED)


def _source(value: Any, slot: Slot, step: BoundStep, graph: ResourceGraph) -> Source:
    if holds_unique(value, step.let) or (step.producer and is_a_free_period(step, slot, graph)):
        return Source.UNUSED
    found = next((it for it in placeholders.find(value) if it.owner), None)
    if found and found.owner == "this":
        value = step.let.get(found.name)
        found = next((it for it in placeholders.find(value) if it.owner not in (None, "this")), None)
    if found is None:
        return graph.model.source_of_constant(step.endpoint, slot)
    if found.owner in ("var", "env"):
        return Source.PINNED
    if found.owner in graph.fixtures:
        return Source.OWN
    if resource := graph.get(found.owner):
        if resource.endpoint.effect == Effect.READS:
            # The other test user is in nothing that is new, so a write beneath that finds no membership of theirs.
            is_a_guest = resource.maker and resource.endpoint.shows_the_caller and is_under_new(step, graph)
            return Source.UNUSED if is_a_guest else Source.LISTED
        is_unique = holds_unique(resource.let.get(found.name))  # no other parent has one of that name
        is_proven = is_new(resource, graph) and (is_unique or not lacks_its_parent(step, resource, graph))
        return Source.OWN if is_proven else Source.UNPROVEN
    outside = graph.stored.get(str(found.owner))
    return Source.UNPROVEN if outside and outside.writes else Source.LISTED


def lacks_its_parent(step: BoundStep, resource: BoundStep, graph: ResourceGraph) -> bool:
    """A thing that is proven by its parent alone is ours only in a request that has such a parent in its path."""
    if proof_kind(resource, graph) != "parent" or not step.may_write:
        return False
    in_path = [step.get(key.place) for key in step.route.keys]
    owners = filter(None, (graph.get(owner_of(value)) for value in in_path))
    has_own_proof = any(is_new(it, graph) and proof_kind(it, graph) != "parent" for it in owners)
    return not (
        has_own_proof or any(owner_of(it) in graph.fixtures for it in in_path) or holds_unique(in_path, step.let)
    )


def _selects(slot: Slot, step: BoundStep, graph: ResourceGraph) -> bool:
    """As `id` does in PUT /pets. A server may ignore an optional key of a DELETE, and delete all."""
    resource, shape = graph.get(owner_of(slot.value)), step.route.shape
    is_binding = slot.is_top_level and (slot.required or step.operation.method != "DELETE")
    is_binding = is_binding and not step.endpoint.creates
    if owner_of(slot.value) in graph.fixtures:  # it has no producer to tell its collection
        return is_binding and any(map(graph.model.wanted(slot).refers_to, literals(shape)[-2:]))
    return bool(is_binding and resource and resource.producer and resource.producer.collection in (shape, shape[:-1]))


def is_key_of_its_target(step: BoundStep, slot: Slot, graph: ResourceGraph) -> bool:
    """A user's id in the place of a token's may be the id of someone's real token."""
    model = graph.model
    if model.pins.covers(step.operation, step.route, slot):
        return True
    return all(_names_its_target(step, found, graph) for found in placeholders.find(slot.value) if found.owner in graph)


def _names_its_target(step: BoundStep, found: Placeholder, graph: ResourceGraph) -> bool:
    model, resource, group = graph.model, graph[str(found.owner)], step.route.groups[-1]
    want, capture = model.wanted(group[-1]), resource.capture.get(found.name)
    links = model.links.to_item(step.route.through(group[-1]))
    if found.name in resource.let or any(link.operation is resource.operation for link in links):
        return True
    # Under a parent of our own, a name can reach only what is ours. A number can reach more.
    is_confined = is_under_new(step, graph, -len(group))
    if (is_confined and want.type != "integer") or _was_just_issued(step, resource, capture):
        return True
    if not any(producer is resource.producer for producer, _ in model.producers_of(step.endpoint, group)):
        return False
    own = [it for it in graph.outputs.find(resource, want) if it.output.capture and it.score >= Score.OWN]
    if found_at := [it for it in own if it.output.capture == capture]:
        # Of two numbers, the second best may well be the key of something else.
        return found_at[0] is own[0] or is_confined or found_at[0].is_text
    # The spec does not declare the field, so only its name can tell.
    named = ranked([Field(plain_keys(split_segment(capture or "")[0]) or (), None)], want, resource.endpoint.nouns)
    return any(score >= (Score.SURE if own else Score.OWN) for score, _ in named)


def _was_just_issued(step: BoundStep, resource: BoundStep, capture: str | None) -> bool:
    """POST /locks/acquire answers with the `lease_id` that POST /locks/leases/{lease_id}/renew takes."""
    key, action = step.route.keys[-1], resource.route.shape
    is_sibling = len(action) > 1 and action[:-1] == step.route.collection_of(key)[:-1]
    return is_sibling and step.operation.method == "POST" and capture == f"$.{key.name}"
