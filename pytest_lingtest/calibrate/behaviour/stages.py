"""An action or a deletion, later in a workflow: on a thing that has moved on, or whose dependents have."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from pytest_lingtest.calibrate.behaviour.changes import outline
from pytest_lingtest.calibrate.behaviour.effects import effects_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_deletion, is_plain_action
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, rebased, step_of
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.model import traits
from pytest_lingtest.run.resources import ResourceError

_MAX_STAGES = 5


def stage_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """Each at the stage at which the write does most that it does not do at once, as a cancellation that refunds."""
    graph, target = known.graph, str(base.step.target)
    if not known.is_own(target) or not (is_plain_action(base) or (is_deletion(base) and not base.step.needs)):
        return
    stages = [it for it in known.stages(target) if it not in graph.lineage(base.step)]
    known.going_back |= {it: _goes_back(known, it) for it in stages if it not in known.going_back}
    if not (stages := [it for it in stages if not known.going_back[it]]):
        return
    usual = _findings(_steps(known, base, []))
    own = [it for it in stages if graph[it].target == target]
    claims = {
        "later": "it takes effect at a later stage too",
        "dependents_later": "after an action on what rests on it",
    }
    for (name, claim), some in zip(claims.items(), (own, [it for it in stages if it not in own]), strict=True):
        tries = [_at_stage(known, base, stage, may_be_refused=some is not own) for stage in some[:_MAX_STAGES]]
        yield Draft(name, claim, max(tries, key=lambda it: (len(_findings(it) - usual), len(it)), default=[]))


def _goes_back(known: Known, stage: str) -> bool:
    """As `restore` does. A write then does what it did in that earlier state."""
    graph, target, states = known.graph, str(known.graph[stage].target), []
    way = [*(it for it in graph.ancestors(graph[stage]) if target in (it, graph[it].target)), stage]
    with suppress(ResourceError), known.prober.probe() as probe:
        for name, read in product(way, known.item_reads(target)[:1] if len(way) > 2 else ()):
            probe.make(name)
            fields = outline(probe.send(read).response.json)
            states.append(
                {at: it for at, it in fields if at and (isinstance(it, bool) or traits.is_state(str(at[-1])))}
            )
    return len(states) == len(way) and states[-1] != states[-2] and states[-1] in states[:-2]


def _at_stage(known: Known, base: BaseCase, stage: str, *, may_be_refused: bool) -> list[Json]:
    """What a thing's own state forbids is checked with the action that leads to that state."""
    graph, staged = known.graph, rebased(base, base.step.needing(stage))
    if graph[stage].endpoint is base.step.endpoint:  # its repetition is checked with its effects
        return []
    moved_on = [read for read in known.item_reads(str(graph[stage].target))[:1] if may_be_refused]
    with suppress(ResourceError):  # the stage and what the write needs may exclude each other
        if steps := _steps(known, staged, moved_on):
            # That the rest is gone, another case checks.
            steps = [*steps[:2], *(it for it in steps[2:] if "assertions" in it)]
            return steps * (len(steps) > 1 + is_deletion(base) or may_be_refused)
        return known.prober.refusal([], step_of(staged, contract=False)) if may_be_refused else []
    return []


def _steps(known: Known, base: BaseCase, reads: Sequence[Json]) -> list[Json]:
    if (write := step_of(base, contract=False)) is None:
        return []
    views = known.views(base.step)
    with known.prober.probe() as probe:
        steps, _ = effects_of(known, probe, base, write, [*reads, *(it for it in views if it not in reads)])
    return [] if known.leaves_more(probe) else steps


def _findings(steps: Sequence[Json]) -> set[tuple[Any, ...]]:
    """What a case shows: the statuses, the fields that change, and the words that they change to."""
    statuses = {(step["operation"], str(step.get("expected_status"))) for step in steps}
    return statuses | {
        (step["operation"], it.get("jsonpath"), it["equals"] if isinstance(it.get("equals"), str | bool) else None)
        for step in steps
        for it in step.get("assertions", ())
    }
