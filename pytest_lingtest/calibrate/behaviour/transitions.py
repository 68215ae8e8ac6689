"""An action that takes the new state, as POST /issues/{id}/transition does, leads through the states and back."""

from collections.abc import Iterator, Sequence
from typing import Any

from pytest_lingtest.calibrate.behaviour.changes import changes, figures
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action, is_plain_update
from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, in_a_row, step_of, succeeded
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.model import traits
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.run.response import Response

_MAX_STATES = 6


def transition_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """The way back shows what a state has set and the next must clear, such as the time of closing."""
    is_write = is_plain_action(base) or (is_plain_update(base) and base.verdict.may_be_varied)
    if is_write and known.is_own(base.step.target) and (slot := state_slot(base)):
        steps = _walk(known, base, slot, states_in(slot))
        yield Draft("transitions", "it leads through the states and back", in_a_row(steps) * (len(steps) > 1))


def state_slot(base: BaseCase) -> Slot | None:
    """The choice that is called a state, or has the words of one that the reply shows."""
    fields = base.response_schema(base.operation).get("properties", {})
    shown = [base.spec.schemas.flatten(it).get("enum", ()) for name, it in fields.items() if traits.is_state(name)]
    choices = (it for it in base.slots if it.is_top_level and it.place[0] == "body" and "enum" in it.schema)
    return next((it for it in choices if traits.is_state(it.name) or it.schema["enum"] in shown), None)


def states_in(slot: Slot) -> list[Any]:
    options = [it for it in slot.schema["enum"] if it and not traits.is_risky_setting(slot._replace(value=it))]
    return list(escape(options[:_MAX_STATES]))


def _walk(known: Known, base: BaseCase, slot: Slot, states: Sequence[Any]) -> list[Json]:
    """Onward in the order of the spec, as far as the server allows; then back to the nearest state that it takes.

    One that it refuses on the way back stays refused.
    """
    start = states.index(slot.value) if slot.value in states else 0
    steps: list[Json] = []
    replies: list[Response] = []
    views = known.summaries(base.step)[:1]
    with known.prober.probe() as probe:

        def moves_to(state: Any, *, is_back: bool = False) -> bool:
            if (step := step_of(base, [(slot.place, state)], contract=False)) is None:
                return False
            if not succeeded(outcome := probe.send(step, is_first=not steps)):
                steps.extend(
                    [step | {"expected_status": outcome.response.status}]
                    * (is_back and outcome.response.status in CONFLICTS)
                )
                return False
            steps.append(checked(step, [*changes(known, replies[-1], outcome.response)] if replies else []))
            replies.append(outcome.response)
            steps.extend(checked(view, figures(known, probe.send(view).response)) for view in views)
            return True

        reached = [state for state in states[start:] if moves_to(state)]
        any(moves_to(state, is_back=True) for state in (states[: states.index(reached[-1])][::-1] if reached else ()))
    return steps
