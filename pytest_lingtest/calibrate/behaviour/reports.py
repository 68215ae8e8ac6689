"""A report on the whole account shows one thing of ours, if it has a filter by that thing."""

from collections.abc import Iterator
from itertools import islice, product

from pytest_lingtest.calibrate.behaviour.changes import figures
from pytest_lingtest.calibrate.behaviour.inputs import Inputs
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, step_of
from pytest_lingtest.generate.binding import BoundStep
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.model import Effect, traits
from pytest_lingtest.model.queries import Purpose
from pytest_lingtest.request.slots import Slot

_LONG_AGO = "2001-01-15"


def report_drafts(known: Known, base: BaseCase) -> list[Draft]:
    """From then on, a filtered one is among the reads that may show what a write does."""
    if is_a_report(known, base):
        for name, read in islice((it for it in _filtered(known, base) if _is_heeded(known, *it)), 1):
            known.note_read(name, read)
        return [Draft("nulls", "it works for a period in which nothing happened", _of_nothing(base))]
    return []


def is_a_report(known: Known, base: BaseCase) -> bool:
    is_a_read = base.step.endpoint.effect == Effect.READS and base.case.method == "GET"
    return is_a_read and not base.step.parents and known.sums_up(base.step)


def period_bounds(base: BaseCase) -> list[Slot]:
    days = (it for it in Inputs(base).of(Purpose.FILTER) if it.schema.get("format") == "date")
    return [it for it in days if traits.is_a_start(it.name) or traits.is_an_end(it.name)]


def _of_nothing(base: BaseCase) -> list[Json]:
    edits = [(it.place, _LONG_AGO) for it in period_bounds(base)]
    step = step_of(base, edits) if edits else None
    return [step | {"expected_status": base.case.expected_status}] if step else []


def _filtered(known: Known, base: BaseCase) -> Iterator[tuple[str, BoundStep]]:
    graph = known.graph
    for slot, name in product(Inputs(base).of(Purpose.FILTER), filter(known.is_own, graph.stored)):
        want = graph.model.wanted(slot)
        is_its_key = want.is_id and want.noun in graph[name].endpoint.nouns
        for found in graph.outputs.find(graph[name], want)[:1] if is_its_key else ():
            if found.output.capture in graph[name].capture.values():
                yield name, base.step.put(slot.place, slot.holding(graph.placeholder(name, found.output)))


def _is_heeded(known: Known, name: str, read: BoundStep) -> bool:
    """What rests on a thing changes its figures, and not those of its twin."""
    dependents = known.dependents(name)
    dependents += [it[0] for it in known.children(name) if known.members.can_be_made([*dependents, it[0]])]
    if not dependents:
        return False
    steps = [it.to_json() for it in (read, read.renamed(name, known.members.other_instance(name)))]
    with known.prober.probe() as probe:
        before = [figures(known, probe.send(step).response) for step in steps]
        if figures(known, probe.send(steps[0]).response) != before[0]:  # one of them counts the twin too
            return False
        probe.make(*dependents)
        ours, twins = (figures(known, probe.send(step).response) for step in steps)
    return ours != before[0] and twins == before[1]
