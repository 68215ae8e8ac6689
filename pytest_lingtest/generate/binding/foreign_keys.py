"""Binds the keys in queries, headers and bodies. The first rule of the table that can bind a slot does."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding.factory import ResourceFactory
from pytest_lingtest.generate.binding.linked_bodies import with_linked_body
from pytest_lingtest.generate.binding.step import BoundStep
from pytest_lingtest.generate.binding.unique import made_unique
from pytest_lingtest.model import Role, first_match, traits, words
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.text.record import ABSENT


def openapi_link(step: BoundStep, slot: Slot, factory: ResourceFactory) -> BoundStep | None:
    """A link in the spec says which response holds the key."""
    links = factory.model.links.to_parameter(step.operation, slot.name) if slot.is_top_level else ()
    key = factory.linked_key(step, links) if links else None
    return step.put(slot.place, slot.holding(key)) if key else None


def kept_by_a_replacement(step: BoundStep, slot: Slot, factory: ResourceFactory) -> BoundStep | None:
    """A PUT or a PATCH keeps a field that serves as its target's key."""
    target = factory.graph.get(step.target) if _changes_its_target(step, slot) and _replaces(step) else None
    is_key = target and (slot.name in target.let or slot.name in target.capture)
    return step.put(slot.place, f"${{{step.target}.{slot.name}}}") if is_key else None


def same_as_in_the_path(step: BoundStep, slot: Slot, factory: ResourceFactory) -> BoundStep | None:
    """A body that names its target, as JSON:API's `data.id` does, has the key that the path has."""
    if (slot.value is ABSENT and slot.place != ("body", "data", "id")) or slot.place[0] != "body":
        return None
    if not step.route.ends_in_key or slot.type not in ("string", "integer", None) or slot.is_choice:
        return None
    key, noun = step.route.keys[-1], step.endpoint.noun
    holders = slot.place[1:-1]
    if not all(isinstance(it, str) and (traits.is_request_envelope(it) or words(it) == noun) for it in holders):
        return None
    if words(slot.name) == words(key.name) or (traits.is_own_id(slot.name, noun) and traits.is_own_id(key.name, noun)):
        value = step.get(key.place)
        is_repeatable = bool(placeholders.find(value)) and value != "${uuid}"
        return step.put(slot.place, value) if is_repeatable else None
    if traits.is_own_id(slot.name, noun) and slot.required and step.target in factory.graph and not step.producer:
        own = factory.graph.best_key(str(step.target), factory.model.wanted(slot))  # the path has its name
        return step.put(slot.place, own) if own else None
    return None


def new_name(step: BoundStep, slot: Slot, factory: ResourceFactory) -> BoundStep | None:
    """A name that an update gives its target is unique, so that it collides with nothing."""
    if not _changes_its_target(step, slot):
        return None
    target = step if step.target in factory.graph.fixtures else factory.graph.get(step.target)
    if target and (_replaces(step) or traits.renames(slot.name)) and traits.is_own_name(slot, target.endpoint.noun):
        return made_unique(step, slot, factory.model.schemas)
    return None


def merged_into(step: BoundStep, slot: Slot, factory: ResourceFactory) -> BoundStep | None:
    """A thing is merged into another of its kind."""
    graph, first = factory.graph, factory.graph.get(step.target)
    is_merge = traits.merges(step.route.last_segment) and slot.is_sent and traits.names_a_destination(slot)
    if not (is_merge and first and first.producer and slot.is_top_level):
        return None
    other = graph.add(replace(first, instance=first.instance + 1), f"other_{step.target}")
    key = graph.best_key(other, factory.model.wanted(slot).of_entity(first.endpoint.noun))
    return step.put(slot.place, key) if key else None


SLOT_RULES: tuple[Callable[[BoundStep, Slot, ResourceFactory], BoundStep | None], ...] = (
    openapi_link,
    kept_by_a_replacement,
    new_name,
    same_as_in_the_path,
    merged_into,
)
"""A slot that none of these binds is bound by its role in the model."""


def with_foreign_keys(step: BoundStep, factory: ResourceFactory) -> BoundStep:
    step, linked = with_linked_body(step, factory)
    every = list(slots(step.request, factory.model.schemas, with_path=False))
    for slot in every:
        if slot.is_sent and (step.get(slot.place) is ABSENT or slot.holds_a_document):
            continue
        if slot.place in linked:
            continue
        if found := first_match(SLOT_RULES, step, slot, factory):
            step = found[0].because(found[1], slot.place)
        elif slot.is_sent or _names_the_target(step, slot):
            step = _by_role(step, slot, every, factory)
    return step


def _by_role(step: BoundStep, slot: Slot, siblings: Sequence[Slot], factory: ResourceFactory) -> BoundStep:
    model = factory.model
    if not (found := model.key_role(step.endpoint, slot, siblings)):
        return step
    role, evidence = found
    if key := _key_for(role, step, slot, factory):
        return step.put(slot.place, slot.holding(key)).because(evidence, slot.place)
    # An example's id of an entity that we know, but cannot make here, is an id of nothing.
    is_stale = model.wanted(slot).is_id and not slot.required and any(map(model.producers.making, role.nouns))
    return step.put(slot.place, ABSENT) if is_stale else step


def _key_for(role: Role, step: BoundStep, slot: Slot, factory: ResourceFactory) -> str | None:
    """That of a resource in the step's lineage, or else of a new one."""
    want, graph = factory.model.wanted(slot), factory.graph
    if role.producer:
        name = factory.resource(role.producer.operation)
        return graph.best_key(name, want) if name else None
    keys = (graph.ancestor_key(step, want.of_entity(it)) or factory.new_key(step, it, want) for it in role.nouns)
    return next(filter(None, keys), None)


def _names_the_target(step: BoundStep, slot: Slot) -> bool:
    """PUT /pets says in its body which pet it means, though the schema leaves `id` optional."""
    is_put_by_id = slot.place == ("body", "id") and _replaces(step) and not step.producer and not step.route.keys
    return is_put_by_id or slot.place == step.endpoint.target


def _replaces(step: BoundStep) -> bool:
    return step.operation.method in ("PUT", "PATCH")


def _changes_its_target(step: BoundStep, slot: Slot) -> bool:
    if not (slot.is_sent and slot.is_top_level and slot.place[0] == "body"):
        return False
    is_scalar = slot.type in ("string", "integer", "number", None) and not slot.is_choice
    return is_scalar and step.may_write and not step.producer and step.target is not None
