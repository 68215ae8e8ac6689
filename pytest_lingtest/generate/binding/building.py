"""From an operation to a bound step, for a case or for a resource."""

from contextlib import suppress
from functools import partial

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding.cleanups import with_cleanup, with_proof
from pytest_lingtest.generate.binding.factory import ResourceFactory
from pytest_lingtest.generate.binding.foreign_keys import with_foreign_keys
from pytest_lingtest.generate.binding.graph import ResourceGraph
from pytest_lingtest.generate.binding.harmless import made_harmless
from pytest_lingtest.generate.binding.paths import with_path_keys
from pytest_lingtest.generate.binding.proofs import is_under_new, listing_of
from pytest_lingtest.generate.binding.sources import judge_step, lacks_its_parent, source_of
from pytest_lingtest.generate.binding.step import BoundStep, Output
from pytest_lingtest.generate.binding.unique import is_marked, made_unique, uniquely_named, with_new_logins
from pytest_lingtest.model import (
    Effect,
    Endpoint,
    PinnedFixture,
    RoleKind,
    Source,
    Verdict,
    is_own_key,
    is_reference,
    pin_advice,
    pin_evidence,
    success_schema,
    traits,
)
from pytest_lingtest.request.slots import Slot, slot_at, slots, type_of
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.secrets.redact import looks_sensitive
from pytest_lingtest.text.record import ABSENT


def resource_factory(graph: ResourceGraph, *, reads_only: bool = False) -> ResourceFactory:
    """With `reads_only`, no resource writes: keys are found by listing."""
    for fixture in graph.model.pins.fixtures:  # first, so that each resource has its fixture's name
        graph.add_fixture(fixture)
    return ResourceFactory(graph, partial(_resource_step, reads_only=reads_only))


def happy_step(endpoint: Endpoint, factory: ResourceFactory) -> BoundStep:
    """The request of an operation's happy case. Raises Unfillable."""
    if endpoint.creates and endpoint.operation.method == "POST" and (built := factory.unhindered.get(endpoint)):
        return built
    return with_cleanup(with_a_member(_bound(endpoint, factory, unique=endpoint.creates), factory), factory.graph)


def reason_to_skip(step: BoundStep, graph: ResourceGraph, verdict: Verdict | None = None) -> str | None:
    """Why a step waits for a person: the judge refuses it, or it logs in."""
    if not (verdict := verdict or judge_step(step, graph)).is_allowed:
        return str(verdict)
    if credential := _missing_credential(step, graph):
        return f"it logs in, which takes real credentials; {pin_advice(step.route, credential)}"
    return None


def _missing_credential(step: BoundStep, graph: ResourceGraph) -> Slot | None:
    model = graph.model
    for slot in slots(step.request, model.schemas) if step.endpoint.logs_in else ():
        is_made_up = slot.is_sent and slot.is_constant and not model.pins.covers(step.operation, step.route, slot)
        if is_made_up and model.role(step.endpoint, slot)[0].kind == RoleKind.CREDENTIAL:
            return slot
    return None


def _resource_step(endpoint: Endpoint, factory: ResourceFactory, *, reads_only: bool) -> BoundStep | None:
    graph = factory.graph
    if reads_only and endpoint.may_write:
        return None
    try:
        step = _bound(endpoint, factory, unique=endpoint.may_write and endpoint.operation.method in ("POST", "PUT"))
    except Unfillable:
        return None
    step = with_cleanup(step, graph)
    constants = (slot_at(step.request, key.place, graph.model.schemas) for key in step.constant_keys)
    if any(source_of(slot, step, graph) == Source.GUESSED for slot in constants) or reason_to_skip(step, graph):
        return None
    return step


def _bound(endpoint: Endpoint, factory: ResourceFactory, *, unique: bool) -> BoundStep:
    with factory.binding(endpoint):
        step = with_path_keys(BoundStep(endpoint, factory.model.filler.fill(endpoint.operation)), factory)
        step = _with_pinned_producers(step, factory)  # here too, since the rules below go by the step's target
        step = with_foreign_keys(after_its_opposite(step, factory), factory)
        # An empty body is given a name even where the path has one, as servers tend to take `{}` for no body.
        is_named_by_path = step.producer and step.producer.takes_its_key and step.get(("body",)) != {}
        if unique and not is_named_by_path:
            step = _marked(step, factory.graph)
        elif endpoint.effect == Effect.UNKNOWN and not endpoint.logs_in:
            step = with_new_logins(step, factory.model.schemas)
        step = with_pins(made_harmless(step, factory), factory)
        _prove_what_it_names(step, factory.graph)
        return step


def _prove_what_it_names(step: BoundStep, graph: ResourceGraph) -> None:
    """A policy names a pet without the pet's owner in its path, so the pet needs a proof of its own."""
    for name in (name for name in step.parents if step.may_write and name in graph and name not in step.needs):
        if graph[name].endpoint.effect == Effect.CREATES and lacks_its_parent(step, graph[name], graph):
            graph.note_named_elsewhere(graph[name])
            graph[name] = with_proof(graph[name], graph)


def _marked(step: BoundStep, graph: ResourceGraph) -> BoundStep:
    """Text that we know nothing of may be refused, so an optional one is the marker only if no other proof is left."""
    schemas, is_confined = graph.model.schemas, is_under_new(step, graph)
    needs_marker = not is_confined or _is_deleted_elsewhere(step, graph)
    step = uniquely_named(_with_its_key(step, graph), schemas, is_confined=is_confined, needs_marker=needs_marker)
    if not needs_marker or is_marked(step) or step.endpoint.effect != Effect.CREATES or listing_of(step, graph):
        return step
    own = (slot for slot in slots(step.request, schemas) if traits.is_own_field(slot) and slot.is_free_text)
    plain = (slot for slot in own if slot.is_constant and not slot.schema.keys() & {"format", "pattern", "default"})
    spare = (it for it in plain if graph.model.role(step.endpoint, it)[0].kind in (RoleKind.VALUE, RoleKind.NAME))
    return next((marked for slot in spare if (marked := made_unique(step, slot, schemas))), step)


def _with_its_key(step: BoundStep, graph: ResourceGraph) -> BoundStep:
    """A thing that is reached by a name must be given one, though the spec calls every field optional."""
    model, producer = graph.model, step.producer
    if producer is None or producer.takes_its_key or not isinstance(step.get(("body",)), dict):
        return step
    items = (model.index.route(it) for it in model.index.on_items_of(producer.collection))
    ways = {tuple(key.name for key in route.groups[-1]) for route in items}
    if len(ways) > 1:  # it has another key, which the server may give
        return step
    other_parts = {name for names in ways for name in names[:-1]}
    for slot in slots(step.request, model.schemas, with_path=False):
        if slot.is_sent or not slot.is_free_text or not slot.is_top_level or model.wanted(slot).is_id:
            continue
        if is_own_key(slot, producer, model.index) and (step.endpoint.member or not looks_sensitive(slot.name)):
            step = made_unique(step, slot, model.schemas) or step
        elif slot.name in other_parts and not is_reference(slot, model.index):
            with suppress(Unfillable):
                step = step.put(slot.place, placeholders.escape(model.filler.values.value(slot.schema, slot.name)))
    return step


def _is_deleted_elsewhere(step: BoundStep, graph: ResourceGraph) -> bool:
    """Whether its DELETE has no parent in its path, as /comments/{id} for what POST /tasks/{id}/comments makes."""
    delete = next(graph.model.producers.deletes(step.producer), None) if step.producer else None
    return delete is not None and len(graph.model.index.route(delete).groups) == 1


def after_its_opposite(step: BoundStep, factory: ResourceFactory) -> BoundStep:
    """DELETE /issues/{id}/lock, and a GET of it, need the PUT that locks."""
    model, route = factory.model, step.route
    methods = model.index.at(route.shape)
    setter = methods.get("PUT") or methods.get("POST")
    if route.ends_in_key or not route.keys or setter is None or "DELETE" not in methods:
        return step
    is_list = type_of(model.schemas.flatten(success_schema(step.operation) or True)) == "array"
    is_collection = any(map(model.producers.is_stored, model.producers.adding_to(route.shape)))
    if step.operation.method not in ("GET", "DELETE") or is_list or is_collection:
        return step
    name = factory.resource(setter)
    return step.needing(name) if name and _shares_parents(step, factory.graph[name], factory) else step


def with_a_member(step: BoundStep, factory: ResourceFactory) -> BoundStep:
    """Under a new parent a list is empty, and the schema of its items would never be checked."""
    producers = factory.model.producers
    producer = next(iter(producers.adding_to(step.route.shape)), None)
    if step.operation.method != "GET" or step.route.ends_in_key or not producer:
        return step
    is_empty = producers.is_stored(producer) and is_under_new(step, factory.graph)
    member = factory.step(producer.operation) if is_empty else None
    # A creation with an empty body is too likely to be refused.
    if member and member.get(("body",)) != {} and _shares_parents(step, member, factory):
        return step.needing(factory.graph.add(member))
    return step


def _shares_parents(step: BoundStep, other: BoundStep, factory: ResourceFactory) -> bool:
    return {*step.parents} <= {*factory.graph.lineage(other)}


def _with_pinned_producers(step: BoundStep, factory: ResourceFactory) -> BoundStep:
    pins, schemas = factory.model.pins, factory.model.schemas
    for slot in slots(step.request, schemas) if pins.producers else ():
        if pins.fills(step.route, slot) and (key := pinned_key(step, slot, factory)):
            step = step.put(slot.place, slot.holding(key)).because(pin_evidence("producers"), slot.place)
    return step


def with_pins(step: BoundStep, factory: ResourceFactory) -> BoundStep:
    pins, schemas, step = factory.model.pins, factory.model.schemas, _with_pinned_producers(step, factory)
    for slot in slots(step.request, schemas) if pins.values else ():
        if (value := pins.value(step.route, slot)) is not ABSENT and pins.fills(step.route, slot):
            step = step.put(slot.place, value).because(pin_evidence("values"), slot.place)
    return step


def pinned_key(step: BoundStep, slot: Slot, factory: ResourceFactory) -> str | None:
    """The placeholder for the key that the slot's pinned producer gives."""
    pin = factory.model.pins.producer(step.operation, step.route, slot)
    if isinstance(pin, PinnedFixture):
        return f"${{{factory.graph.add_fixture(pin.fixture)}.{pin.attribute_for(slot)}}}"
    name = pin and factory.resource(pin.operation)
    if not pin or not name:
        return None
    if pin.capture:
        return factory.graph.placeholder(name, Output(slot.name, pin.capture))
    return factory.graph.best_key(name, factory.model.wanted(slot))
