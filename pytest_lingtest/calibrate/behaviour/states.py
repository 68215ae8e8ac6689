"""What a thing's state forbids stays refused, and leaves the thing as it was."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action, is_plain_update
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, base_of, later, rebased, step_of
from pytest_lingtest.cases.steps import STATE_REFUSALS
from pytest_lingtest.generate.binding import owner_of
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import Effect, snake, words
from pytest_lingtest.run.resources import ResourceError

_MAX_FOLLOWERS = 8
_MAX_FLAGS = 4


def refused_after(known: Known, action: BaseCase, write: Json) -> list[Json]:
    """The other writes to the same thing that its new state forbids, as an order that is cancelled cannot be paid."""
    others = [it for it in known.bases if it is not action and action.step.target in _things_of(known, it)]
    others = [it for it in others if it.step.endpoint.effect != Effect.READS and it.verdict.may_be_varied]
    at_hand = known.graph.lineage(action.step)
    # A thing beneath ours could not be made any more.
    others = [it for it in others if it.step.target in (None, *at_hand)]
    others.sort(key=lambda other: not is_plain_action(other))
    waiting = [later(it) for other in others[:_MAX_FOLLOWERS] if (it := _changing(known, other, at_hand))]
    refused = []
    while waiting:
        with known.prober.probe() as probe:
            probe.send(write, is_first=True)
            with suppress(ResourceError):  # what the step names cannot be made in this state
                while waiting and (status := probe.send(step := waiting.pop(0)).response.status) in STATE_REFUSALS:
                    refused.append(step | {"expected_status": status})
    return refused


def _things_of(known: Known, base: BaseCase) -> Sequence[str]:
    """What a request names, and what those are beneath."""
    named = [name for name in base.step.parents if name not in base.step.needs]
    return [*named, *(known.graph.lineage(known.graph[str(base.step.target)]) if base.step.target in named else ())]


def _changing(known: Known, base: BaseCase, at_hand: Sequence[str]) -> Json | None:
    """An update gets new values, so that it shows if they are saved although it is refused.

    So does a creation whose thing is there already, or it might be refused only as a duplicate.
    """
    if base.step.endpoint.creates and known.graph.name_of(base.step) in at_hand:
        return step_of(base, known.members.edits(base, Turn.FIRST), contract=False)
    is_update = base.step.endpoint.effect == Effect.UPDATES and base.case.cleanup is None
    return step_of(base, known.members.edits(base, Turn.CHANGED) if is_update else [], contract=False)


def update_after(known: Known, action: BaseCase, write: Json) -> list[Json]:
    """An update that the new state allows, and that must not undo it."""
    updates = (it for it in known.bases if is_plain_update(it) and it.step.target == action.step.target)
    step = next(filter(None, (step_of(it, contract=False) for it in updates if not it.step.needs)), None)
    return [step] if step and known.prober.status([write, step]) < 300 else []


def barred_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """A write that refers to a thing which an action has put out of use, as a suspended bidder cannot bid."""
    if base.step.endpoint.effect == Effect.READS or not base.verdict.may_be_varied:
        return
    graph, named = known.graph, (owner_of(it) for place, it in base.request.leaves() if place[0] == "body")
    done = {graph[name].endpoint for name in graph.ancestors(base.step)}
    for name in (name for name in named if name and known.is_own(name)):
        for action in known.state_changes.get(graph[name].operation.key, ()):
            if action.step.endpoint not in done and (moved := known.moved_to(action.step, name)):
                after = known.prober.define(f"{name}_after_{snake(words(moved.route.last_segment))}", moved)
                barred = rebased(base, replace(base.step, needs=(*base.step.parents, after)))
                with suppress(ResourceError):
                    if steps := known.prober.refusal([], step_of(barred, contract=False), STATE_REFUSALS):
                        yield Draft("barred", "it is refused once what it names is out of use", steps)
                        return


def switched_off_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """A creation beneath a thing whose flag forbids it, as `comments_enabled: false` does a comment."""
    if not base.step.endpoint.creates or not base.verdict.may_be_varied:
        return
    above = (name for name in reversed(known.graph.ancestors(base.step)) if known.is_own(name))
    edits = ((name, known.members.edits(base_of(known.graph[name], known.graph), Turn.FIRST)) for name in above)
    flags = ((name, edit) for name, some in edits for edit in some if isinstance(edit[1], bool))
    for name, (place, value) in islice(flags, _MAX_FLAGS):
        label = snake((*["not"] * (not value), *words(str(place[-1]))))
        step = known.prober.with_other_values(base.step, [(name, (place, value))], label)
        with suppress(ResourceError):
            if steps := known.prober.refusal([], step_of(rebased(base, step), contract=False), STATE_REFUSALS):
                yield Draft("switched_off", "it is refused where a flag forbids it", steps)
                return


def too_early_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """A write that calibration had to prepare for, without the last of those preparations."""
    is_write = base.step.endpoint.effect != Effect.READS and base.verdict.may_be_varied
    if not is_write or not base.step.needs or (step := step_of(base, contract=False)) is None:
        return
    *earlier, last = base.step.needs
    needs = [*earlier, *(known.graph[last].needs if last in known.graph else ())]
    early = later(step) | ({"needs": needs} if needs else {})
    yield Draft("too_early", "it is refused before its time", known.prober.refusal([], early, STATE_REFUSALS))
