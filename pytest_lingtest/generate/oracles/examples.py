"""A case for each named example that the happy case does not send. It takes the example's content, not its keys."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from more_itertools import map_reduce, rstrip

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.generate.binding import holds_unique, made_unique
from pytest_lingtest.generate.oracles.base_case import BaseCase, Edit
from pytest_lingtest.model import RoleKind, is_reference, may_find_by, traits
from pytest_lingtest.request.data import Place, RequestData
from pytest_lingtest.request.fill import usable_example
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.spec.examples import error_status
from pytest_lingtest.spec.model import Media, Parameter
from pytest_lingtest.text.record import ABSENT

_BODY: Place = ("body",)
_CAUSED_BY_INPUT = ("400", "404", "410", "422")


def example_cases(base: BaseCase) -> Iterator[TestCase]:
    """Examples of one name belong together, so they are one request, which is sent only if all of them are usable."""
    for name, edits, _ in _requests(base, lambda name: not error_status(name, base.operation)):
        if not base.breaks_the_spec(edits):
            yield base.variant("boundary", f"example {name}", edits)


def error_example_cases(base: BaseCase) -> Iterator[TestCase]:
    """A read whose example has the name of an error's example expects that error, if it is sent as it is written."""
    owners: tuple[Parameter | Media, ...] = (*base.operation.parameters, *filter(None, [base.request.media]))
    statuses = {name: error_status(name, base.operation) for owner in owners for name in owner.named_examples}
    wanted = {name for name, status in statuses.items() if status in _CAUSED_BY_INPUT and base.variation.only_reads}
    for name, edits, examples in _requests(base, wanted.__contains__) if wanted else ():
        if edits == examples:
            yield base.variant("negative", f"example {name}", edits, expected_status=int(str(statuses[name])))


def _requests(base: BaseCase, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, list[Edit], list[Edit]]]:
    """Each name that gives another request, with the edits that make it and with its examples."""
    seen = [base.request.values]
    for name, examples in map_reduce(_named_examples(base), lambda it: it[0], lambda it: it[1]).items():
        request = _with_examples(base, examples) if is_wanted(name) else None
        if request is None or request.values in seen:
            continue
        seen.append(request.values)
        edits = [(place, request.get(place)) for place, _ in examples if request.get(place) != base.request.get(place)]
        if edits:
            yield name, edits, [(place, value) for place, value in examples if value != base.request.get(place)]


def _named_examples(base: BaseCase) -> Iterator[tuple[str, Edit]]:
    """The value is `ABSENT` where the example is of no use."""
    values, media = base.graph.model.filler.values, base.request.media
    for parameter in base.operation.parameters:
        place = (parameter.location, parameter.name)
        for name, example in parameter.named_examples.items():
            yield name, (place, usable_example(parameter, example, values))
    if media and not base.case.has("raw"):
        for name, example in media.named_examples.items():
            yield name, (_BODY, usable_example(media, example, values))


def _with_examples(base: BaseCase, examples: list[Edit]) -> RequestData | None:
    try:
        filled = base.graph.model.filler.fill(base.operation)
    except Unfillable:
        return None
    if any(example is ABSENT for _, example in examples):
        return None
    merged = [(place, _merged(filled.get(place), base.request.get(place), it)) for place, it in examples]
    request = _without_keys(base, base.edited(merged))
    is_marked = holds_unique(dict(request.values), base.case.let)
    keeps_the_marker = is_marked or not holds_unique(dict(base.request.values), base.case.let)
    return request if keeps_the_marker and (base.variation.only_reads or _is_all_judged(base, request)) else None


def _merged(filled: Any, happy: Any, example: Any) -> Any:
    """The example, with each change that binding, a pin, calibration or a person made to the filled request."""
    if isinstance(happy, dict) and isinstance(example, dict):
        sides = (filled if isinstance(filled, dict) else {}, happy, example)
        fields = {name: _merged(*(side.get(name, ABSENT) for side in sides)) for name in example | happy}
        return {name: value for name, value in fields.items() if value is not ABSENT}
    if isinstance(happy, list) and isinstance(example, list) and any(isinstance(item, dict) for item in happy):
        before = dict(enumerate(filled)) if isinstance(filled, list) else {}
        shared = [
            _merged(before.get(index, ABSENT), *pair) for index, pair in enumerate(zip(happy, example, strict=False))
        ]
        return [*shared, *example[len(happy) :]]
    return example if happy == filled else happy


def _without_keys(base: BaseCase, request: RequestData) -> RequestData:
    """Last place first, since an item that is taken out of a list moves those after it."""
    inputs = list(slots(request, base.spec.schemas))
    for slot in reversed(inputs):
        happy, value = base.request.get(slot.place), request.get(slot.place)
        is_still_there = request.get(slot.place[:-1]) is not ABSENT or slot.is_top_level
        if value == happy or not is_still_there or _is_content(base, slot._replace(value=value), inputs):
            continue
        if happy is not ABSENT:
            request = request.put(slot.place, happy)
        else:
            request = _with_unique_name(base, request, slot) or _without(base, request, slot.place)
    return request


def _is_content(base: BaseCase, slot: Slot, siblings: list[Slot]) -> bool:
    """Whether an example may decide the value: it is no key, name, credential or file, and picks no write's target."""
    model, endpoint, variation = base.graph.model, base.step.endpoint, base.variation
    if slot.place[0] == "path":
        return variation.only_reads and (slot.is_choice or not model.key_role(endpoint, slot, siblings))
    if slot.place in base.all_slots and all(slot.place != it.place for it in base.slots):
        return False
    if not variation.may_change(slot.place) or model.pins.covers(base.operation, base.route, slot):
        return False
    has_slots_inside = any(it.place[:-1][: len(slot.place)] == slot.place for it in siblings)
    if slot.is_choice or isinstance(slot.value, bool) or has_slots_inside:
        return True
    if model.role(endpoint, slot, siblings)[0].kind in (RoleKind.KEY, RoleKind.NAME, RoleKind.CREDENTIAL):
        return False
    if variation.only_reads:
        return True
    is_in_a_map = not slot.schema and not slot.is_top_level  # its name is data, and may be an id
    if is_in_a_map or slot.place[0] != "body":  # a parameter may say where the write goes, as a tenant does
        return False
    names_a_thing = traits.may_select_target(slot.place) or is_reference(slot, model.index)
    return not (names_a_thing or traits.is_name(slot, endpoint.noun) or may_find_by(endpoint, slot))


def _with_unique_name(base: BaseCase, request: RequestData, slot: Slot) -> RequestData | None:
    """For a name of the thing that is created, which the happy case does not send."""
    is_own = base.variation.creates and traits.is_own_field(slot) and traits.is_own_name(slot, base.step.endpoint.noun)
    named = made_unique(replace(base.step, request=request), slot, base.spec.schemas) if is_own else None
    return named.request if named and named.let == base.step.let else None


def _without(base: BaseCase, request: RequestData, place: Place) -> RequestData:
    """A required value goes with the item or the object that holds it."""
    required = {slot.place for slot in slots(request, base.spec.schemas) if slot.required}
    while place in required and len(place) > 2:
        place = place[:-1]
    return request.put(place, ABSENT)


def _is_all_judged(base: BaseCase, request: RequestData) -> bool:
    """Whether each new value is that of a slot. One that has no name, as in a body of `[7, 8]`, may be anyone's key."""
    known = {slot.place for slot in slots(request, base.spec.schemas)}
    new = (place for place, value in request.leaves() if value != base.request.get(place))
    return all(tuple(rstrip(place, lambda step: isinstance(step, int))) in known for place in new)
