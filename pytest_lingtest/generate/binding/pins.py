"""Puts a person's pinned values and producers into a step."""

from pytest_lingtest.generate.binding.factory import ResourceFactory
from pytest_lingtest.generate.binding.step import BoundStep, Output
from pytest_lingtest.model import pin_evidence
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.text.record import ABSENT


def with_pins(step: BoundStep, factory: ResourceFactory) -> BoundStep:
    pins, schemas = factory.model.pins, factory.model.schemas
    for slot in slots(step.request, schemas) if pins.producers else ():
        if pins.fills(step.route, slot) and (key := pinned_key(step, slot, factory)):
            step = step.put(slot.place, slot.holding(key)).because(pin_evidence("producers"), slot.place)
    for slot in slots(step.request, schemas) if pins.values else ():
        if (value := pins.value(step.route, slot)) is not ABSENT and pins.fills(step.route, slot):
            step = step.put(slot.place, value).because(pin_evidence("values"), slot.place)
    return step


def pinned_key(step: BoundStep, slot: Slot, factory: ResourceFactory) -> str | None:
    """The placeholder for the key that the slot's pinned producer gives."""
    pin = factory.model.pins.producer(step.operation, step.route, slot)
    name = pin and factory.resource(pin.operation)
    if not pin or not name:
        return None
    if pin.capture:
        return factory.graph.placeholder(name, Output(slot.name, pin.capture))
    return factory.graph.best_key(name, factory.model.wanted(slot))
