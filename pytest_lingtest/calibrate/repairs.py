"""The table of repairs: what to try after which answer, and how soon."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pytest_lingtest.calibrate import key_repairs, role_repairs, setup_repairs, value_repairs
from pytest_lingtest.calibrate.attempts import Attempt
from pytest_lingtest.calibrate.knowledge import Knowledge
from pytest_lingtest.generate.binding import BoundStep

_ABOUT_VALUES = (200, 400, 403, 409, 422)  # a refusal's 200 has its reason in the body


@dataclass(frozen=True)
class Repair:
    """The cheapest is tried first. There is a cost for each sort of answer, and None where it is not tried at all."""

    propose: Callable[[Attempt, Knowledge], Iterator[BoundStep]]
    unsent: float | None = None
    """The request is unsafe, or a resource of it could not be made."""
    bad_values: float | None = None
    bad_state: float | None = None
    """Any other refusal, such as 404 or 500."""
    flawed_write: float | None = None
    invented_key: float | None = None
    increase: float = 0.1
    """What each proposal that fails adds to the cost."""
    changes_setup: bool = False
    is_blind: bool = False
    """One blind change of the set-up on top of another is rarely worth its resources."""

    def cost_after(self, attempt: Attempt) -> float | None:
        if attempt.status is None:
            return self.unsent
        if attempt.invented:
            return self.invented_key
        if attempt.works:
            return self.flawed_write if attempt.step.may_write else None
        if self.changes_setup and attempt.status == 404 and attempt.step.constant_keys:
            return None  # no set-up will make a made-up key exist
        return self.bad_values if attempt.status in _ABOUT_VALUES else self.bad_state


AS_TOLD = Repair(value_repairs.named_fields, bad_values=0, bad_state=0.5, flawed_write=0, increase=0.25)

REPAIRS = (
    AS_TOLD,
    Repair(value_repairs.unique_texts, bad_values=0.8, bad_state=1.8, flawed_write=0.8, increase=0.2),
    Repair(value_repairs.fewer_fields, bad_values=0.8, bad_state=1.8, flawed_write=0.8, increase=0.2),
    Repair(value_repairs.filled_body, bad_values=0.8, bad_state=1.8, flawed_write=0.8),
    Repair(value_repairs.filled_period, bad_values=0.7),
    Repair(value_repairs.short_period, bad_values=0.7),
    Repair(value_repairs.body_of_a_sibling, bad_values=0.6),
    Repair(value_repairs.each_field_in_turn, bad_values=1.5, bad_state=2.5, flawed_write=1.5),
    Repair(key_repairs.keys_that_worked, unsent=0, bad_values=1.1, bad_state=0.1, increase=0.3),
    Repair(key_repairs.other_keys, unsent=0.5, bad_values=1.4, bad_state=0.4),
    Repair(key_repairs.real_keys, invented_key=0),
    Repair(setup_repairs.sibling_first, bad_values=1.3, bad_state=0.3, increase=0.3, changes_setup=True),
    Repair(setup_repairs.named_variant, bad_values=0.3, bad_state=0.3, changes_setup=True),
    Repair(setup_repairs.another_of_its_kind, bad_values=0.7, changes_setup=True),
    Repair(role_repairs.made_by_another, bad_values=0.5, changes_setup=True),
    Repair(role_repairs.after_the_others_action, bad_values=0.6, changes_setup=True),
    Repair(role_repairs.the_other_as_a_member, bad_values=0.4, bad_state=0.2),
    Repair(setup_repairs.plenty, bad_values=0.3, bad_state=0.3, changes_setup=True),
    Repair(setup_repairs.left_empty, bad_values=0.5, changes_setup=True),
    Repair(setup_repairs.filled_in, bad_values=0.5, changes_setup=True),
    Repair(setup_repairs.in_another_state, bad_values=0.6, changes_setup=True),
    Repair(setup_repairs.acted_on_first, bad_values=0.9, bad_state=0.9, increase=0.2, changes_setup=True),
    Repair(setup_repairs.further_along, bad_values=1.0, bad_state=1.0, changes_setup=True),
    Repair(setup_repairs.acted_on_again, bad_values=1.2, increase=0.2, changes_setup=True),
    Repair(setup_repairs.child_first, bad_values=1.0, changes_setup=True),
    Repair(setup_repairs.cart_first, bad_values=0.6, changes_setup=True),
    Repair(setup_repairs.linked_child_first, bad_values=1.1, changes_setup=True),
    Repair(setup_repairs.agreeing, bad_values=1.0, increase=0.2, changes_setup=True),
    Repair(setup_repairs.blind_variant, bad_values=2.5, bad_state=1.5, changes_setup=True, is_blind=True),
)
