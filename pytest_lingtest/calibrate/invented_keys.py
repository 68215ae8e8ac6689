"""A request that works with a made-up id may do so only because this server happens to have such a thing."""

from collections.abc import Iterator

from pytest_lingtest.generate.binding import BoundStep, ResourceGraph, source_of
from pytest_lingtest.model import UNUSED_INT32, Source
from pytest_lingtest.request.slots import Slot, slots


def invented_keys(step: BoundStep, graph: ResourceGraph) -> Iterator[Slot]:
    """The numeric ids that neither a response nor a person gave. The spec vouches for a name, such as "MIT"."""
    model = graph.model
    every = list(slots(step.request, model.schemas))
    for slot in every:
        value = slot.value[0] if isinstance(slot.value, list) and slot.value else slot.value
        if not (slot.is_sent and slot.is_constant and str(value).isdigit() and int(value)):
            continue
        if model.key_role(step.endpoint, slot, every) and source_of(slot, step, graph) in (
            Source.GUESSED,
            Source.EXAMPLE,
        ):
            yield slot


def with_unused_key(step: BoundStep, slot: Slot) -> BoundStep:
    """If this works too, the server does not look the key up."""
    is_text = isinstance(slot.value[0] if isinstance(slot.value, list) else slot.value, str)
    return step.put(slot.place, slot.holding(str(UNUSED_INT32) if is_text else UNUSED_INT32))
