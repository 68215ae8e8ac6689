"""A report on the whole account shows one thing of ours, if it has a filter by that thing."""

from pytest_lingtest.calibrate.behaviour.changes import figures
from pytest_lingtest.calibrate.behaviour.inputs import Inputs
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.steps import Draft
from pytest_lingtest.generate.binding import BoundStep
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.model import Effect
from pytest_lingtest.model.queries import Purpose


def note_report(known: Known, base: BaseCase) -> list[Draft]:
    """From then on, it is among the reads that may show what a write does."""
    graph = known.graph
    if base.step.endpoint.effect != Effect.READS or base.case.method != "GET" or base.step.parents:
        return []
    for slot in Inputs(base).of(Purpose.FILTER) if known.sums_up(base.step) else ():
        want = graph.model.wanted(slot)
        for name in (
            it for it in graph.stored if want.is_id and known.is_own(it) and want.noun in graph[it].endpoint.nouns
        ):
            keys = (
                key
                for key, path in graph[name].capture.items()
                for it in graph.outputs.find(graph[name], want)[:1]
                if path == it.output.capture
            )
            if (key := next(keys, None)) and _is_heeded(
                known, read := base.step.put(slot.place, slot.holding(f"${{{name}.{key}}}")), name
            ):
                known.note_read(name, read)
                return []
    return []


def _is_heeded(known: Known, read: BoundStep, name: str) -> bool:
    """What rests on a thing changes its figures, and not those of its twin."""
    if not (dependents := known.dependents(name)):
        return False
    steps = [it.to_json() for it in (read, read.renamed(name, known.prober.other_instance(name)))]
    with known.prober.probe() as probe:
        before = [figures(known, probe.send(step).response) for step in steps]
        if figures(known, probe.send(steps[0]).response) != before[0]:  # one of them counts the twin too
            return False
        probe.make(*dependents)
        ours, twins = (figures(known, probe.send(step).response) for step in steps)
    return ours != before[0] and twins == before[1]
