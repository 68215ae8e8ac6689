"""An action that takes the new state, as POST /issues/{id}/transition does, leads through the states and back."""

from collections.abc import Iterator, Sequence
from typing import Any

from pytest_lingtest.calibrate.behaviour.changes import changes
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, in_a_row, step_of, succeeded
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.model import traits
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.run.response import Response

_MAX_STATES = 6


def transition_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """The way back shows what a state has set and the next must clear, such as the time of closing."""
    choices = (it for it in base.slots if it.is_top_level and it.place[0] == "body" and it.is_sent and it.is_choice)
    slot = next((it for it in choices if traits.is_state(it.name)), None)
    if slot and is_plain_action(base) and known.is_own(base.step.target):
        options = [it for it in slot.schema.get("enum", ()) if not traits.is_risky_setting(slot._replace(value=it))]
        steps = _walk(known, base, slot, escape(options[:_MAX_STATES]))
        yield Draft("transitions", "it leads through the states and back", in_a_row(steps) * (len(steps) > 1))


def _walk(known: Known, base: BaseCase, slot: Slot, states: Sequence[Any]) -> list[Json]:
    """Onward in the order of the spec, as far as the server allows; then to the first earlier state that it takes."""
    start = states.index(slot.value) if slot.value in states else 0
    steps: list[Json] = []
    replies: list[Response] = []
    with known.prober.probe() as probe:

        def moves_to(state: Any) -> bool:
            step = step_of(base, [(slot.place, state)], contract=False)
            if step is None or not succeeded(outcome := probe.send(step, is_first=not steps)):
                return False
            steps.append(checked(step, [*changes(known, replies[-1], outcome.response)] if replies else []))
            replies.append(outcome.response)
            return True

        reached = [state for state in states[start:] if moves_to(state)]
        for state in states[: states.index(reached[-1])] if reached else ():
            if moves_to(state):
                break
    return steps
