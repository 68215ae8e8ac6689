"""A write that takes the keys of a thing's children, as PUT /surveys/{id}/question-order does, sets their order."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import getitem

from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.pagers import place_of_items
from pytest_lingtest.calibrate.behaviour.probes import Json, Probe
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, step_of, succeeded
from pytest_lingtest.cases.placeholders import rename
from pytest_lingtest.generate.binding import owner_of
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.request.data import json_path

_NEW_ORDER = (2, 0, 1)  # neither that of creation nor its reverse


def reorder_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    graph, parent = known.graph, base.step.target
    if not (base.verdict.may_be_varied and base.step.may_write and known.is_own(parent)) or base.step.endpoint.creates:
        return
    lists = (it for it in base.all_slots.values() if isinstance(it.value, list) and len(it.value) == 1)
    for slot, child in ((it, owner_of(it.value[0])) for it in lists if it.place[0] == "body"):
        if child and known.is_own(child) and parent in graph[child].parents:
            names = known.members.of(graph[child]).names
            for name in names:
                graph.copy_outputs(child, name)
            keys = [rename(slot.value[0], child, names[it]) for it in _NEW_ORDER if it < len(names)]
            if len(keys) > 1 and (write := step_of(base, [(slot.place, keys)], contract=False)):
                reads = [*known.list_reads(child), *known.item_reads(str(parent))]
                with known.prober.probe() as probe:
                    is_taken = succeeded(probe.send(write := write | {"needs": [*names]}, is_first=True))
                    steps = [it for read in reads if is_taken for it in _in_order(probe, read, keys)]
                yield Draft("reordered", "the new order is kept", [write, *steps[:1]] * bool(steps), times=2)
                return


def _in_order(probe: Probe, read: Json, keys: Sequence[str]) -> Iterator[Json]:
    """The read with an assertion, for each field in which its list has the keys in that order."""
    reply = probe.send(read).response.json
    if (place := place_of_items(reply)) is not None:
        items = reduce(getitem, place, reply)
        for name in items[0] if items else ():
            if [it.get(name) for it in items] == probe.value(list(keys)):
                path = f"{json_path(place)}[*]{json_path((name,))[1:]}"
                yield checked(read, [{"jsonpath": path, "items_equal": list(keys)}])
