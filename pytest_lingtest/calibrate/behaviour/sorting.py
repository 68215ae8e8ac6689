"""Each sort puts the members in order, in both directions."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from more_itertools import longest_common_prefix

from pytest_lingtest.calibrate.behaviour.filters import Selection
from pytest_lingtest.calibrate.behaviour.inputs import Inputs
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.listing import Listing
from pytest_lingtest.calibrate.behaviour.probes import Json, Probe
from pytest_lingtest.calibrate.behaviour.steps import base_of
from pytest_lingtest.generate.oracles import Edit
from pytest_lingtest.model import queries, traits
from pytest_lingtest.model.queries import Purpose
from pytest_lingtest.request.data import Place
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.run.checks.equivalence import plain_value
from pytest_lingtest.snapshot import is_exact_time, is_time
from pytest_lingtest.text.record import ABSENT

Pair = tuple[Sequence[Edit] | None, Sequence[Edit] | None]
"""The edits that sort upwards, and those that sort downwards."""

_MAX_FIELDS = 6
_MAX_UNUSED = 3
_MAX_TRIED_FIELDS = 16
_SPELLINGS = (("{}", "-{}"), ("{}:asc", "{}:desc"), ("{},asc", "{},desc"), ("{} asc", "{} desc"), ("{}_asc", "{}_desc"))


def sorts(known: Known, listing: Listing, probe: Probe) -> list[Selection]:
    """Edits, and the order of the members that they were seen to give."""
    orders = {place: order for place in listing.rows[0] if (order := _order_by(listing, place))}
    sound, sorted_fields = [*_default_order(known, listing, probe, orders)], 0
    for place in list(orders)[:_MAX_TRIED_FIELDS]:
        for pair, is_promised in ways_to_sort(listing.inputs, place) if sorted_fields < _MAX_FIELDS else ():
            tries = (_tried(listing, probe, pair, it) for it in (orders[place], *_ranked(known, listing, place)))
            found, curl = next(tries)
            if curl and is_promised:
                found, curl = next((it for it in tries if not it[1]), (found, curl))
            if curl and (is_promised or (found and orders[place] != _order_without(listing, probe))):
                known.prober.suspect(listing.base.case, f"a sort by {place[-1]} does not put the list in order", curl)
            if found and (is_promised or not curl):
                sound, sorted_fields = (
                    sound + [replace(it, field=place) for it in found],
                    sorted_fields + (not is_promised),
                )
                break
    return sound


def unused_sorts(inputs: Inputs, steps: Sequence[Json]) -> list[list[Edit]]:
    """One choice for each field by which no step sorts. The members all lack it, which may crash a sort."""
    if (slot := inputs.first(Purpose.SORT)) is None or slot.place[0] != "query":
        return []
    sent = {queries.sort_option(str(it.get("query", {}).get(slot.name)))[0] for it in steps}
    unused = {field: it for it in inputs.options(slot) if (field := queries.sort_option(str(it))[0]) not in sent}
    return [[(slot.place, slot.holding(it))] for field, it in unused.items() if field][:_MAX_UNUSED]


def _tried(listing: Listing, probe: Probe, pair: Pair, order: list[int]) -> tuple[list[Selection], str | None]:
    """Those that gave the right order, and the curl line of one that did not."""
    sound, curl = [], None
    for edits, wanted in zip(pair, (order, order[::-1]), strict=True):
        if edits is not None and (answer := listing.ask(probe, listing.request(edits))):
            sound += [Selection(edits, wanted)] * (answer.members == wanted)
            curl = curl if answer.members == wanted else answer.curl
            if curl and not sound:
                break
    return sound, curl


def _ranked(known: Known, listing: Listing, place: Place) -> list[list[int]]:
    """Choices such as low, medium and high may be sorted as the spec lists them, from either end."""
    options = base_of(listing.members.steps[0], known.graph).request_schema(("body", *place)).get("enum", [])
    values = [cell.value for cell in listing.column(place)]
    if not all(value in options for value in values):
        return []
    order = sorted(listing.everyone, key=lambda member: options.index(values[member]))
    return [order, order[::-1]]


def _order_without(listing: Listing, probe: Probe) -> list[int] | None:
    answer = listing.ask(probe, listing.request())
    return answer.members if answer else None


def _order_by(listing: Listing, place: Place) -> list[int] | None:
    """The members from the least to the greatest, if that is the same in every run."""
    cells, name = listing.column(place), str(place[-1])
    values: list[Any] = [plain_value(cell.value) for cell in cells]
    kinds = {isinstance(it, int | float) or type(it) for it in values}
    if (
        any(it is None or isinstance(it, list | bool) for it in values)
        or len(kinds) > 1
        or len(set(values)) < len(values)
    ):
        return None
    order = sorted(listing.everyone, key=values.__getitem__)
    if all(cell.template is not ABSENT for cell in cells) and place != listing.key:
        templates = [str(cell.template) for cell in cells]
        return order if _starts_steadily(templates) or listing.members.are_ranked_days(templates) else None
    is_counted = all(type(cell.value) is int for cell in cells) and place == listing.key
    is_timed = all(is_time(name, cell.value) and is_exact_time(cell.value) for cell in cells)
    is_fixed = traits.is_creation_time(name) or len(listing.needs) == len(cells)  # an action sets other times
    return order if (is_counted or (is_timed and is_fixed)) and order == listing.everyone else None


def _starts_steadily(templates: Sequence[str]) -> bool:
    """Whether texts differ before any placeholder that is not the same in all."""
    shared = "".join(longest_common_prefix(templates))
    shared = shared[: shared.rfind("${")] if shared.rfind("${") > shared.rfind("}") else shared
    rests = [template[len(shared) :].partition("${")[0] for template in templates]
    return len(set(rests)) == len(rests) and all(rests)


def _default_order(known: Known, listing: Listing, probe: Probe, orders: dict[Place, list[int]]) -> Iterator[Selection]:
    """Not where it may rest on chance: on random keys, or on whether the clock ticks between two members."""
    found = _order_without(listing, probe)
    if not found or listing.is_text_key or not any(found in (order, order[::-1]) for order in orders.values()):
        return
    places = [
        it for it, cell in listing.rows[0].items() if traits.is_creation_time(str(it[-1])) and is_time("", cell.value)
    ]
    columns = [[cell.value for cell in listing.column(place)] for place in places]
    coarse = [times for times in columns if not all(map(is_exact_time, times))]
    if coarse and found in (listing.everyone, listing.everyone[::-1]):
        has_ties = all(len(set(times)) < len(times) for times in coarse)
        if not has_ties or found != _order_across_a_tick(known, listing):
            return
    yield Selection([], found)


def _order_across_a_tick(known: Known, listing: Listing) -> list[int] | None:
    with known.prober.probe() as probe:
        probe.make(listing.needs[0])
        time.sleep(1)
        return _order_without(listing, probe)


def ways_to_sort(inputs: Inputs, place: Place) -> Iterator[tuple[Pair, bool]]:
    """The requests that may sort by a field, each with whether the spec's own choices say so."""
    slot, direction, names = inputs.first(Purpose.SORT), inputs.first(Purpose.DIRECTION), [str(it) for it in place]
    if slot is None and direction and inputs.options(direction):
        slot, direction = (
            (None, direction)
            if all(queries.sort_option(str(it))[0] == () for it in inputs.options(direction))
            else (direction, None)
        )
    if slot is None:
        if direction and (turns := _directions(inputs, direction)):  # of the one order that the list has
            yield ([turns[0]], [turns[1]]), False
        return
    turns = _directions(inputs, direction) if direction else None
    parsed = [(option, *queries.sort_option(str(option))) for option in inputs.options(slot)]
    own = {descends: option for option, field, descends in parsed if queries.is_same_field(field, names)}
    for value, is_promised in [(own[None], True)] if None in own else [(".".join(names), False)] * (not parsed):
        if turns:
            yield (_both(slot, value, turns[0]), _both(slot, value, turns[1])), is_promised
    if own.keys() == {None} and not turns:  # the server chooses the direction
        yield from (((_both(slot, own[None]), None), False), ((None, _both(slot, own[None])), False))
    elif own and not (turns and None in own):
        up, down = own.get(False, own.get(None) if True in own else None), own.get(True)
        yield (_both(slot, up), _both(slot, down)), True
    for up, down in _SPELLINGS if not parsed and not turns else ():
        yield (_both(slot, up.format(".".join(names))), _both(slot, down.format(".".join(names)))), False


def _both(slot: Slot, value: Any, *more: Edit) -> list[Edit] | None:
    return None if value is None else [(slot.place, slot.holding(value)), *more]


def _directions(inputs: Inputs, slot: Slot) -> tuple[Edit, Edit] | None:
    if slot.type == "boolean":
        descends = bool(queries.sort_option(slot.name)[1])
        return (slot.place, not descends), (slot.place, descends)
    said = {queries.sort_option(str(option))[1]: option for option in inputs.options(slot) or ("asc", "desc")}
    return ((slot.place, said[False]), (slot.place, said[True])) if said.keys() >= {False, True} else None
