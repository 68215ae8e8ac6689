"""Finds the largest set of edits that a server takes."""

import re
from collections.abc import Sequence
from typing import Any

from pytest_lingtest.calibrate.behaviour.probes import Prober
from pytest_lingtest.calibrate.behaviour.steps import step_of, succeeded
from pytest_lingtest.calibrate.error_parser import ServerError
from pytest_lingtest.cases.placeholders import find
from pytest_lingtest.errors import CaseError
from pytest_lingtest.generate.oracles import BaseCase, Edit, label
from pytest_lingtest.request.data import Place
from pytest_lingtest.request.slots import Slot

_MAX_TRIES = 24


def accepted_side_by_side(prober: Prober, base: BaseCase, edits: Sequence[Edit]) -> list[Edit]:
    """Without the constants that must be unique, such as a code, since two workers could not both send those."""
    taken = accepted(prober, base, edits)
    is_nested = len(base.route.keys) > base.route.ends_in_key
    constants = [
        it for it in taken if type(it[1]) in (str, int) and not find(it[1]) and "enum" not in base.request_schema(it[0])
    ]
    if is_nested or not constants or (step := step_of(base, taken, contract=False)) is None:
        return taken
    with prober.beside([step]):
        if _refusal(prober, base, taken, taken) is None or _refusal(prober, base, [], []) is not None:
            return taken
        others = [it for it in taken if it not in constants]
        kept = [*others, *accepted(prober, base, constants, given=others)]
    return [it for it in taken if it in kept]


def accepted(prober: Prober, base: BaseCase, edits: Sequence[Edit], given: Sequence[Edit] = ()) -> list[Edit]:
    """All at once; then without those that the error names; then by halves. The `given` are sent every time."""
    taken: list[Edit] = []
    waiting = [list(edits)] if edits else []
    for _ in range(_MAX_TRIES):
        if not waiting:
            break
        some = waiting.pop(0)
        if (error := _refusal(prober, base, [*given, *taken, *some], some)) is None:
            taken += some
        elif len(some) == 1 and some[0] in edits:
            waiting += [[other] for other in _second_choice(*some[0])]
        elif len(some) > 1:
            unnamed = [edit for edit in some if not error.about(Slot(edit[0], {}, False, edit[1]))]
            if 0 < len(unnamed) < len(some):  # of two that exclude each other, one may be taken later
                waiting = [unnamed, *waiting, *([edit] for edit in some if edit not in unnamed)]
            else:
                waiting = [some[: len(some) // 2], some[len(some) // 2 :], *waiting]
    return [(place, dict(taken)[place]) for place, _ in edits if place in dict(taken)]


def _second_choice(place: Place, value: Any) -> list[Edit]:
    """A date that may not be in the future is tried in the past, and the reverse. A name may take no capital."""
    if isinstance(value, str) and value.endswith("}X"):
        return [(place, value[:-1])]
    found = re.fullmatch(r"20([23])0(-\d\d-\d\d.*)", value) if isinstance(value, str) else None
    return [(place, f"{2020 if found[1] == '3' else 2030}{found[2]}")] if found else []


def _refusal(prober: Prober, base: BaseCase, edits: Sequence[Edit], new: Sequence[Edit]) -> ServerError | None:
    if (step := step_of(base, edits, contract=False)) is None:
        return ServerError()
    with prober.probe() as probe:
        probe.make(*base.step.parents)
        try:
            outcome = probe.send(step, is_first=True)
        except CaseError:
            if base.variation.creates:
                raise  # a creation that cannot be proven or removed is not tried over and over
            return ServerError()
        if outcome.response.status == 500 and len(new) == 1:
            prober.suspect(base.case, f"a {label(new[0][0])} that the spec allows is answered 500", probe.curl())
    is_taken = succeeded(outcome) and not outcome.failures
    return None if is_taken else ServerError.of(outcome.response)
