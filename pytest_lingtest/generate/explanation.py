"""What the model says of each operation, and where its happy case takes each key from."""

from dataclasses import dataclass

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding import BoundStep, ResourceGraph, owner_of, source_of
from pytest_lingtest.generate.happy import Generation
from pytest_lingtest.model import Effect, Entity, Evidence, RoleKind, Source, effect_pin, pin_name
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.spec.model import Operation

_UNBOUND = Evidence("no_producer", "No operation that is safe to send gives this key.")


@dataclass(frozen=True)
class ExplainedKey:
    """`producer` is the operation that gives the key, and `capture` its place in that response.

    For a key from pytest, they are "fixture NAME" and the attribute.
    """

    source: Source
    producer: str | None
    capture: str | None
    evidence: Evidence
    pin: str


@dataclass(frozen=True)
class ExplainedInput:
    """`key` is set for a key that the happy case sends."""

    place: str
    role: RoleKind
    evidence: Evidence
    key: ExplainedKey | None


@dataclass(frozen=True)
class ExplainedOperation:
    """`pin` is the one for the effect, and `remedy` says how to lift the `skip`."""

    effect: Effect
    evidence: Evidence
    pin: str
    producer_evidence: Evidence | None
    inputs: list[ExplainedInput]
    cleanup: str | None
    skip: str | None
    remedy: str | None


@dataclass(frozen=True)
class Explanation:
    entities: list[Entity]
    operations: dict[str, ExplainedOperation]


def explanation_of(happy: Generation, only: Operation | None = None) -> Explanation:
    """With `only`, that operation and the entities that it uses."""
    model, skips = happy.graph.model, {case.operation: case.skip for case in happy.cases}
    operations = {it.key: _operation(it, happy, skips[it.key]) for it in ([only] if only else model.spec.operations)}
    used = {*operations, *(it.key.producer for each in operations.values() for it in each.inputs if it.key)}
    entities = [it for it in model.entities if any(used.intersection(keys) for keys in it.operations.values())]
    return Explanation(entities, operations)


def _operation(operation: Operation, happy: Generation, skip: str | None) -> ExplainedOperation:
    graph, endpoint, step = happy.graph, happy.graph.model.endpoint(operation), happy.steps.get(operation.key)
    every = list(slots(step.request, graph.model.schemas)) if step else []
    return ExplainedOperation(
        endpoint.effect,
        endpoint.evidence,
        effect_pin(operation, endpoint.effect),
        endpoint.producer.evidence if endpoint.producer else None,
        [_input(slot, every, step, graph) for slot in every if step],
        step.cleanup.operation.key if step and step.cleanup else None,
        skip,
        happy.verdicts[operation.key].remedy if step else None,
    )


def _input(slot: Slot, siblings: list[Slot], step: BoundStep, graph: ResourceGraph) -> ExplainedInput:
    role, evidence = graph.model.role(step.endpoint, slot, siblings)
    is_key = slot.is_sent and (role.kind == RoleKind.KEY or (slot.is_top_level and owner_of(slot.value)))
    key = _key(slot, step, graph) if is_key else None
    return ExplainedInput(".".join(map(str, slot.place)), role.kind, evidence, key)


def _key(slot: Slot, step: BoundStep, graph: ResourceGraph) -> ExplainedKey:
    evidence = step.evidence.get(slot.place, _UNBOUND)
    return ExplainedKey(source_of(slot, step, graph), *_origin(slot, graph), evidence, pin_name(step.route, slot))


def _origin(slot: Slot, graph: ResourceGraph) -> tuple[str | None, str | None]:
    for found in placeholders.find(slot.value):
        if resource := graph.get(found.owner):
            return resource.operation.key, resource.capture.get(found.name)
        if found.owner in graph.fixtures:
            return f"fixture {graph.fixtures[found.owner].fixture}", found.name
    return None, None
