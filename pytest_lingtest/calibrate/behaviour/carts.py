"""A product that is put into the caller's cart twice is one line, with both quantities."""

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, later, step_of
from pytest_lingtest.generate.binding import owner_of
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.request.data import Place, json_path, leaves
from pytest_lingtest.text.record import ABSENT


def cart_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    if base.step.endpoint.changes_the_cart and base.case.method == "POST" and base.verdict.may_be_varied:
        yield Draft("twice", "the same again is added to the first", _added_twice(known, base))


def _added_twice(known: Known, base: BaseCase) -> list[Json]:
    """The reply may be the whole cart, in which our line is the one that names our product."""
    sent = {at: it for at, it in base.request.leaves() if at[0] == "body"}
    product = next((it for it in sent.values() if isinstance(it, str) and known.is_own(owner_of(it))), None)
    doubled = {at[-1]: 2 * it for at, it in sent.items() if type(it) is int}
    if not (product and doubled) or not (step := step_of(base, contract=False)):
        return []
    again = later(step, let=ABSENT, capture=ABSENT, proof=ABSENT, cleanup=ABSENT)
    with known.prober.probe() as probe:
        probe.send(step, is_first=True)
        shown, key = dict(leaves(probe.send(again).response.json)), probe.value(product)
    for place in (at for at, it in shown.items() if at and doubled.get(at[-1], ABSENT) == it):
        if path := _in_our_line(shown, place, product, key):
            return [step, checked(again, [{"jsonpath": path, "equals": shown[place]}])]
    return []


def _in_our_line(shown: Mapping[Place, Any], place: Place, product: str, key: Any) -> str | None:
    """The JSONPath of a field of a line, by the product that the line names and not by its position."""
    line = place[:-1]
    if not line or not isinstance(line[-1], int):
        return json_path(place)
    names = [at[len(line) :] for at, it in shown.items() if it == key and at[: len(line)] == line and at != place]
    if len(names) != 1:  # the line's own id may be the same number by chance
        return None
    quoted = f"'{product}'" if isinstance(key, str) else product
    return f"{json_path(line[:-1])}[?@{json_path(names[0])[1:]} == {quoted}]{json_path(place[-1:])[1:]}"
