"""What a thing's state forbids stays refused."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action, is_plain_update
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, later, rebased, step_of, succeeded
from pytest_lingtest.calibrate.states import state_slot, states_in
from pytest_lingtest.cases.steps import STATE_REFUSALS
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import Effect
from pytest_lingtest.run.resources import ResourceError

_MAX_FOLLOWERS = 8


def refused_after(known: Known, action: BaseCase, write: Json) -> list[Json]:
    """The other writes to the same thing that its new state forbids, as an order that is cancelled cannot be paid."""
    at_hand = known.graph.lineage(action.step)
    others = [it for it in _writes_to(known, action) if _is_at_hand(known, it, at_hand)]
    return _refused(known, others, [write], at_hand)


def _is_at_hand(known: Known, write: BaseCase, at_hand: Sequence[str]) -> bool:
    """Not if it needs a child first, as an order needs a line. Without that it is refused in any state."""
    needs = [it for it in write.step.needs if it not in at_hand and it in known.graph]
    lacks_a_child = bool(needs) and all(_is_a_plain_child(known, it) for it in needs)
    return write.step.target in (None, *at_hand) and not (is_plain_action(write) and lacks_a_child)


def _is_a_plain_child(known: Known, name: str) -> bool:
    steps = map(known.graph.__getitem__, [name, *known.graph.ancestors(known.graph[name])])
    return all(it.producer or not it.may_write for it in steps)


def forbidden_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """All that a state forbids which a request can name; and for an action, the writes that need a child."""
    if not known.is_own(base.step.target) or not base.verdict.may_be_varied:
        return
    graph, changes = known.graph, [*_named_states(known, base)]
    others = [it for it in _writes_to(known, base) if not known.follows(it.step, base.step)]
    if not changes and any(it.case.id == base.case.id for it in known.changes_of(str(base.step.target))):
        changes = [(base, None)]
        others = [it for it in others if not _is_at_hand(known, it, graph.lineage(base.step))]
    if changes and others:
        needs = _made_first(known, base, others[:_MAX_FOLLOWERS])
        others = [it for it in others if {*it.step.parents} <= {*needs}]
        tries = (_in_that_state(known, change, undo, others, needs) for change, undo in changes)
        yield Draft("forbids", "what the new state forbids is refused", max(tries, key=len))


def _made_first(known: Known, base: BaseCase, others: Sequence[BaseCase]) -> list[str]:
    """What the others need, since it may not be made afterwards; as far as the write still works with that."""
    step, needs = step_of(base, contract=False), [*base.step.parents]
    for name in dict.fromkeys(name for it in others for name in it.step.parents if name not in needs):
        with suppress(ResourceError):
            needs += [name] * bool(step and known.prober.status([step | {"needs": [*needs, name]}]) < 300)
    return needs


def _in_that_state(
    known: Known, change: BaseCase, undo: Json | None, others: Sequence[BaseCase], needs: list[str]
) -> list[Json]:
    if (write := step_of(change, contract=False)) is None:
        return []
    writes = [write | {"needs": needs}, *filter(None, [undo])]
    refused = _refused(known, others, writes, [*known.graph.lineage(change.step), *needs])
    return [writes[0], *refused, *writes[1:]] * bool(refused)


def _named_states(known: Known, base: BaseCase) -> Iterator[tuple[BaseCase, Json | None]]:
    """The request for each state that a write can name, and for a flag such as `archived` the way back."""
    if not (is_plain_update(base) or is_plain_action(base)):
        return
    if slot := state_slot(base.step, known.graph.model):
        for state in states_in(slot):
            yield rebased(base, base.step.put(slot.place, state)), None
    for change in known.changes_of(str(base.step.target)) if is_plain_update(base) else ():
        flags = [
            (place, False)
            for place, it in change.request.leaves()
            if it is True and base.request.get(place) is not True
        ]
        if change.step.endpoint is base.step.endpoint and flags:
            yield change, step_of(base, flags, contract=False)


def _writes_to(known: Known, action: BaseCase) -> list[BaseCase]:
    """The others that name the action's thing, or something beneath it; the actions first."""
    others = [it for it in known.bases if it.case.id != action.case.id and action.step.target in _things_of(known, it)]
    others = [it for it in others if it.step.endpoint.effect != Effect.READS and it.verdict.may_be_varied]
    return sorted(others, key=lambda other: not is_plain_action(other))


def _refused(known: Known, others: Sequence[BaseCase], writes: Sequence[Json], at_hand: Sequence[str]) -> list[Json]:
    """After the first of the `writes`. A second takes it back."""
    waiting = [later(it) for other in others[:_MAX_FOLLOWERS] if (it := _changing(known, other, at_hand))]
    refused = []
    while waiting:
        with known.prober.probe() as probe:
            if not succeeded(probe.send(writes[0], is_first=True)):
                return []
            with suppress(ResourceError):  # what the step names cannot be made in this state
                while waiting and (status := probe.send(step := waiting.pop(0)).response.status) in STATE_REFUSALS:
                    refused.append(step | {"expected_status": status})
            for undo in writes[1:]:
                probe.send(undo)
    return refused


def _things_of(known: Known, base: BaseCase) -> Sequence[str]:
    """What a request names, and what those are beneath."""
    named = [name for name in base.step.parents if name not in base.step.needs]
    target = known.graph.get(base.step.target) if base.step.target in named else None
    return [*named, *(known.graph.lineage(target) if target else ())]


def _changing(known: Known, base: BaseCase, at_hand: Sequence[str]) -> Json | None:
    """An update gets new values, so that it shows if they are saved although it is refused.

    So does a creation whose thing is there already, or it might be refused only as a duplicate.
    """
    if base.step.endpoint.creates and known.graph.name_of(base.step) in at_hand:
        return step_of(base, known.members.edits(base, Turn.FIRST), contract=False)
    is_update = base.step.endpoint.effect == Effect.UPDATES and base.case.cleanup is None
    return step_of(base, known.members.edits(base, Turn.CHANGED) if is_update else [], contract=False)
