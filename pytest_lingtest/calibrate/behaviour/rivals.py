"""An action takes something that its thing shares with others, as a trip that starts takes its driver."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from pytest_lingtest.calibrate.behaviour.amounts import moments_in, shifted
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, later, rebased, step_of
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.run.resources import ResourceError

_MAX_PARENTS = 3


def rival_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """The same action is refused for a twin of the thing, which is made before the first action."""
    target = str(base.step.target)
    if not is_plain_action(base) or base.step.needs or not known.is_own(target):
        return
    parents = [name for name in known.graph[target].parents if known.is_own(name)][:_MAX_PARENTS]
    first = known.stage_of(base)
    if not parents or not (usual := _refusal(known, base, known.members.other_instance(target), first)):
        return
    nearer = {name: _refusal(known, base, name, first) for name in _less_alike(known, target, parents)}
    refused = {name: it for name, it in nearer.items() if it} or {known.members.other_instance(target): usual}
    steps = [later(it) for it in refused.values()]
    steps[0] |= {"needs": [*refused, first]}
    yield Draft("rival", "it is refused while another holds what the two share", steps)


def _less_alike(known: Known, target: str, parents: list[str]) -> Iterator[str]:
    """Twins that share only one parent, one whose period is a day earlier, and one whose period encloses it."""
    graph, prober, thing = known.graph, known.prober, known.graph[target]
    for kept in parents if len(parents) > 1 else ():
        twin = thing
        for name in (it for it in parents if it != kept and it not in graph.lineage(graph[kept])):
            twin = graph.swapped(twin, name, known.members.other_instance(name))
        yield prober.define(f"{target}_with_same_{kept}", twin)
    if len(moments := moments_in(thing.request.leaves())) > 1:
        start = min(moments, key=moments.__getitem__)
        for name, days_at_the_end in (("earlier", -1), ("longer", 1)):
            request = thing.request
            for place in moments:
                by = timedelta(days=-1 if place == start else days_at_the_end)
                request = request.put(place, shifted(request.get(place), by))
            yield prober.define(f"{name}_{target}", replace(thing, request=request))


def _refusal(known: Known, base: BaseCase, twin: str, first: str) -> Json | None:
    step = step_of(rebased(base, base.step.renamed(str(base.step.target), twin)), contract=False)
    with suppress(ResourceError):
        return next(iter(known.prober.refusal([], step and step | {"needs": [twin, first]})), None)
    return None
