"""The states that a write can name, as in POST /issues/{id}/transition with {"to": "closed"}."""

from typing import Any

from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.generate.binding import BoundStep
from pytest_lingtest.model import ApiModel, success_schema, traits
from pytest_lingtest.request.slots import Slot, slots

_MAX_STATES = 6


def state_slot(step: BoundStep, model: ApiModel) -> Slot | None:
    """The choice that is called a state, or has the words of one that the reply shows."""
    fields = model.schemas.flatten(success_schema(step.operation) or {}).get("properties", {})
    shown = [model.schemas.flatten(it).get("enum", ()) for name, it in fields.items() if traits.is_state(name)]
    top = (it for it in slots(step.request, model.schemas, with_path=False) if it.is_top_level)
    choices = (it for it in top if it.place[0] == "body" and "enum" in it.schema)
    return next((it for it in choices if traits.is_state(it.name) or it.schema["enum"] in shown), None)


def states_in(slot: Slot) -> list[Any]:
    options = [it for it in slot.schema["enum"] if it and not traits.is_risky_setting(slot._replace(value=it))]
    return list(escape(options[:_MAX_STATES]))
