"""The last changes to a write, so that no value which we filled in reaches a thing that is not ours."""

from pytest_lingtest.generate.binding.factory import ResourceFactory
from pytest_lingtest.generate.binding.sources import composed
from pytest_lingtest.generate.binding.step import BoundStep
from pytest_lingtest.model import Effect, Source, Use, collections_meant, is_reference, traits
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.request.values import UUID
from pytest_lingtest.text.record import ABSENT


def made_harmless(step: BoundStep, factory: ResourceFactory) -> BoundStep:
    if not step.may_write:
        return step
    inputs = slots(step.request, factory.model.schemas, with_path=False)
    constants = [slot for slot in inputs if slot.is_sent and slot.place[0] in ("body", "query") and slot.is_constant]
    for slot in constants:
        if slot.value in (UUID, [UUID]):  # seeded data may well have it
            step = step.put(slot.place, slot.holding("${uuid}"))
        elif step.endpoint.effect not in (Effect.READS, Effect.DELETES) and traits.reaches_others(slot):
            step = step.put(slot.place, _milder(slot))
    if any(is_reference(slot, factory.model.index) for slot in constants):
        step = _without_stray_keys(step, factory)
    return step


def _milder(slot: Slot) -> object:
    options = slot.schema.get("enum", [False])
    mild = (option for option in options if not traits.reaches_others(slot._replace(value=option)))
    return next(mild, slot.value if slot.required else ABSENT)


def _without_stray_keys(step: BoundStep, factory: ResourceFactory) -> BoundStep:
    """A key that may be anyone's is left out if it is optional, or else is that of a thing which we make."""
    for key in composed(step, factory.graph).other_keys:
        slot = key.slot
        if key.use is Use.MAY_CHANGE and key.source in (Source.GUESSED, Source.EXAMPLE) and slot.is_top_level:
            if not slot.required:
                step = step.put(slot.place, ABSENT)
            elif own := _own_key(slot, factory):
                step = step.put(slot.place, slot.holding(own))
    return step


def _own_key(slot: Slot, factory: ResourceFactory) -> str | None:
    """In the form in which the thing's own path takes it."""
    model = factory.model
    for collection in collections_meant(slot, model.index):
        for producer, operation in zip(
            model.producers.adding_to(collection), model.index.on_items_of(collection), strict=False
        ):
            want = model.wanted(model.index.route(operation).keys[-1])
            if want.type == model.wanted(slot).type and (name := factory.resource(producer.operation)):
                return factory.graph.best_key(name, want)
    return None
