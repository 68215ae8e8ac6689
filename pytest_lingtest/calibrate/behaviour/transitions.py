"""An action that takes the new state, as POST /issues/{id}/transition does, leads through the states and back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pytest_lingtest.calibrate.behaviour.changes import changes, figures
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action, is_plain_update
from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, in_a_row, rebased, step_of, succeeded
from pytest_lingtest.calibrate.states import state_slot, states_in
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.run.response import Response


def transition_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """The way back shows what a state has set and the next must clear, such as the time of closing."""
    is_write = is_plain_action(base) or (is_plain_update(base) and base.verdict.may_be_varied)
    if is_write and known.is_own(base.step.target) and (slot := state_slot(base.step, known.graph.model)):
        walk = _Walk(known, base, slot)
        steps = walk.steps([*walk.detour(), *walk.route()])
        yield Draft("transitions", "it leads through the states and back", in_a_row(steps) * (len(steps) > 1))
        walk.note_last_state()


class _Walk:
    """`onward` are the states that the server takes one after the other, in the order of the spec."""

    def __init__(self, known: Known, base: BaseCase, slot: Slot) -> None:
        self._known, self._base, self._slot, self._states = known, base, slot, states_in(slot)
        self._start = self._states.index(slot.value) if slot.value in self._states else 0
        self._onward = self._taken(self._states[self._start :])

    def detour(self) -> list[Any]:
        """A state off the way, such as `lost` beside `won`, from which the way can still begin."""
        aside = (it for it in self._states[self._start :] if it not in self._onward and self._onward)
        return next(([it] for it in aside if self._taken([it, *self._onward]) == [it, *self._onward]), [])

    def route(self) -> list[Any]:
        """Onward, and back from the last state that allows it. From a final state, every other one is tried."""
        onward = self._onward
        for end in range(len(onward), 0, -1):
            earlier = self._states[: self._states.index(onward[end - 1])][::-1]
            if back := self._taken([*onward[:end], *earlier])[end:][:1]:
                way = [*onward[:end], *earlier[: earlier.index(back[0]) + 1]]
                if end == len(onward):
                    return way
                again = [it for it in onward if self._states.index(it) > self._states.index(back[0])]
                return [*way, *again, *self._all_but_the_last()]
        return [*onward, *self._all_but_the_last()]

    def steps(self, route: Sequence[Any]) -> list[Json]:
        """Each move with what it changes, or with the status that refuses it."""
        known, steps, replies = self._known, list[Json](), list[Response]()
        views = known.summaries(self._base.step)[:1]
        with known.prober.probe() as probe:
            for step in filter(None, map(self._move, route)):
                if succeeded(outcome := probe.send(step, is_first=not steps)):
                    steps.append(checked(step, [*changes(known, replies[-1], outcome.response)] if replies else []))
                    replies.append(outcome.response)
                    steps.extend(checked(view, figures(known, probe.send(view).response)) for view in views)
                elif outcome.response.status in CONFLICTS:
                    steps.append(step | {"expected_status": outcome.response.status})
        return steps

    def note_last_state(self) -> None:
        """Other checks then have a thing in its last state, such as a closed ticket."""
        known, base, onward = self._known, self._base, self._onward
        if len(onward) < 2:
            return
        step = base.step
        for state in onward[:-1] if not self._taken(onward[-1:]) else ():
            step = replace(base.step, needs=(known.after(step.put(self._slot.place, state)),))
        end = rebased(base, step.put(self._slot.place, onward[-1]))
        if write := step_of(end, contract=False):
            with known.prober.probe() as probe:
                is_taken = succeeded(probe.send(write, is_first=True))
            if is_taken and not known.leaves_more(probe):
                known.note_state_change(end, is_tidy=not probe.refused_cleanups)

    def _all_but_the_last(self) -> list[Any]:
        return [it for it in self._states if it not in self._onward[-1:]] * bool(self._onward)

    def _taken(self, states: Sequence[Any]) -> list[Any]:
        with self._known.prober.probe() as probe:
            moves = [(state, step) for state in states if (step := self._move(state))]
            return [state for state, step in moves if succeeded(probe.send(step, is_first=step is moves[0][1]))]

    def _move(self, state: Any) -> Json | None:
        return step_of(self._base, [(self._slot.place, state)], contract=False)
