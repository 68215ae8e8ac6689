"""What to try on one operation: a sweep of known edge values, then whatever Hypothesis draws."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from more_itertools import roundrobin

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.cases.steps import BODY_KEYS
from pytest_lingtest.explore import edge_values
from pytest_lingtest.explore.edge_values import EdgeValues
from pytest_lingtest.generate.binding import holds_unique
from pytest_lingtest.generate.oracles import BaseCase, Edit, label, unknown_key, with_path_edits
from pytest_lingtest.request import styles
from pytest_lingtest.request.data import Place
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.wording import clip

Mutation = tuple[Edit, ...]

# Places that request data does not have: the bytes of the body, and the media type that they are sent under.
RAW: Place = ("raw",)
CONTENT_TYPE: Place = ("content_type",)

_MAX_DEPTH = 4
_MAX_SLOTS = 150
_MAX_COMBINED = 10


class Mutator:
    """`required` holds the edits without which the case must not be sent at all."""

    def __init__(self, base: BaseCase, required: Mutation = ()) -> None:
        self.base, self.required = base, required

    @classmethod
    def of(cls, base: BaseCase) -> "Mutator | None":
        """A case that must not be varied is tried only with unused keys. A person's skip is respected."""
        case = base.case
        if case.skip and case.hand_edited:
            return None
        # Calibration also skips a safe request, if the server rejected every variant of it.
        may_run = not case.skip or (case.origin is not None and case.origin.by == "calibrate")
        if may_run and base.verdict.may_be_varied:
            return cls(base)
        required = tuple((key.place, unknown_key(base, base.all_slots[key.place])) for key in base.route.keys)
        if not required or any(value is ABSENT for _, value in required):
            return None
        return cls(base, required) if base.verdict_after(required).is_allowed else None

    def sweep(self) -> Iterator[Mutation]:
        """Most promising first, and taking each kind of change in turn, since an operation may get only a few."""
        if self.required:
            return (self.required + more for more in chain([()], self._bodies()))
        declared, common = self._headers()
        singles = self._singles(self.slots[:_MAX_COMBINED])
        first = roundrobin(self._paths(), self._combined(), self._bodies(), declared, singles)
        return chain(first, roundrobin(self._singles(self.slots[_MAX_COMBINED:]), common))

    @cached_property
    def slots(self) -> list[Slot]:
        """What can be changed, with the properties of the optional objects that the case leaves out."""
        base = self.base
        found = [] if self.required else list(base.slots)
        for slot in found:
            is_closed = slot.place[0] == "body" and slot.type == "object" and not slot.is_sent
            if is_closed and len(slot.place) < _MAX_DEPTH and len(found) < _MAX_SLOTS:
                opened = slots(base.request.put(slot.place, {}), base.spec.schemas)
                found += [it for it in opened if it.place[:-1] == slot.place and base.variation.may_change(it.place)]
        return found[:_MAX_SLOTS]

    def edge_values(self, slot: Slot) -> EdgeValues:
        in_json = slot.place[0] == "body" and self.base.sends_json
        left_out = edge_values.LEFT_OUT if slot.is_sent else {}
        if self.base.variation.may_select(slot.place):
            return self._unused(slot) | (edge_values.UNUSED_IN_JSON if in_json else {}) | left_out
        special = edge_values.BY_FORMAT.get(str(slot.schema.get("format")), {})
        general = edge_values.BY_TYPE.get(slot.type, edge_values.BY_TYPE[None])
        found = self._valid(slot) | special | (edge_values.IN_JSON if in_json else {}) | left_out
        found = {name: found.get(name, general.get(name)) for name in roundrobin(general, found)}
        if slot.place[0] in ("header", "cookie"):
            return {name: it for name, it in found.items() if styles.text(it if it is not ABSENT else "").isprintable()}
        return found

    def admits(self, place: Place, value: Any) -> bool:
        """Whether an edit that was tried elsewhere is one that the sweep here could make too."""
        if self.required or place[0] == "path":
            return False
        if len(place) == 1:
            return ((place, value),) in self._bodies()
        if is_of_http(place):
            return True
        return any(slot.place == place and value in self.edge_values(slot).values() for slot in self.base.slots)

    def case(self, mutation: Mutation, name: str = "trial") -> TestCase:
        """The case that sends a safe mutation, and asks only that the server does not crash or break its contract."""
        case = self._case(mutation, name)
        assert case is not None
        return case

    def is_safe(self, mutation: Mutation) -> bool:
        return self._case(mutation, "trial") is not None

    def _case(self, mutation: Mutation, name: str) -> TestCase | None:
        base, given = self.base, dict(mutation)
        edits, keys = with_path_edits(base, [edit for edit in mutation if edit[0] not in (RAW, CONTENT_TYPE)])
        keys["expected_status"] = base.not_a_crash
        if RAW in given:
            keys |= dict.fromkeys(BODY_KEYS, ABSENT) | {"raw": given[RAW], "content_type": "application/json"}
            edits.append((("body",), ABSENT))
        if CONTENT_TYPE in given:
            keys["content_type"] = given[CONTENT_TYPE]
        if any(map(is_of_http, given)):
            # HTTP itself gives the answers to these, such as 304, 412 and 415, and few specs list them.
            keys |= {"expected_status": ["2XX", "3XX", "4XX"], "contract": False}
        case = base.admitted(base.variant("negative", name, edits, claim=f"copes with {describe(mutation)}", **keys))
        proof = case.full_proof if case else None
        # A server may drop or rewrite an odd value, and the marker with it.
        is_at_risk = CONTENT_TYPE in given or any(holds_unique(base.request.get(place)) for place, _ in edits)
        if case and proof and proof.by == "marker" and proof.listing and is_at_risk:
            return case.changed(proof=proof.to_json() | {"by": "absence"})
        return case

    def _unused(self, slot: Slot) -> EdgeValues:
        key = unknown_key(self.base, slot)
        if slot.type in ("array", "object", "boolean") or slot.is_choice:
            return {}
        odd = edge_values.UNUSED_NUMBERS if slot.type in ("integer", "number") else edge_values.UNUSED_TEXTS
        return ({} if key is ABSENT else {"valid": key}) | odd

    def _valid(self, slot: Slot) -> EdgeValues:
        """An optional value that is plainly right reaches code that the happy case never does."""
        if choices := [choice for choice in slot.schema.get("enum", ()) if choice != slot.value]:
            return {f"valid{index or ''}": escape(choice) for index, choice in enumerate(choices[:8])}
        if slot.is_sent or (slot.type in ("array", "object") and not self.base.variation.only_reads):
            return {}  # a made-up list or object may hold made-up keys
        try:
            value = self.base.graph.model.filler.values.value(slot.schema, slot.name, lean=True)
        except Unfillable:
            return {}
        return {} if "://" in str(value) else {"valid": escape(value)}

    def _paths(self) -> Iterator[Mutation]:
        base = self.base
        keys = [base.all_slots[key.place] for key in reversed(base.route.keys) if base.variation.may_change_keys]
        for slot in keys:
            if (key := unknown_key(base, slot)) is not ABSENT:
                yield ((slot.place, key),)
        for slot in keys:
            odd = self._unused(slot) if base.variation.may_select(slot.place) else self.edge_values(slot)
            usable = (it for it in odd.values() if it not in ("", None, ABSENT) and isinstance(it, str | int))
            yield from (((slot.place, value),) for value in usable)

    def _singles(self, chosen: Sequence[Slot]) -> Iterator[Mutation]:
        each = [[((slot.place, value),) for value in self.edge_values(slot).values()] for slot in chosen]
        return roundrobin(*each)

    def _combined(self) -> Iterator[Mutation]:
        """One edge value in every place where the spec allows it, as nothing there should make the server refuse."""
        tables = [(slot, self.edge_values(slot)) for slot in self.slots]
        for name in dict.fromkeys(["huge", "null", "valid", *roundrobin(*(table for _, table in tables))]):
            edits: dict[Place, Any] = {}
            for slot, table in tables:
                is_inside = any(slot.place[: len(place)] == place for place in edits)
                if name in table and not is_inside and not self.base.breaks_the_spec([(slot.place, table[name])]):
                    edits[slot.place] = table[name]
                if len(edits) == _MAX_COMBINED:
                    break
            if edits:
                yield tuple(edits.items())

    def _bodies(self) -> Iterator[Mutation]:
        base = self.base
        is_json = base.sends_json or base.request.media is None
        if base.case.method in ("POST", "PUT", "PATCH") and is_json and base.variation.may_change(("body",)):
            yield from (((("body",), value),) for value in edge_values.BODIES.values())
            yield from (((RAW, value),) for value in edge_values.BROKEN_BODIES.values())
            if base.sends_json:
                yield from (((CONTENT_TYPE, value),) for value in edge_values.CONTENT_TYPES)

    def _headers(self) -> tuple[Iterator[Mutation], Iterator[Mutation]]:
        """Mutations of the headers that the operation declares, and of those that any server may read."""
        declared = {it.name.lower() for it in self.base.operation.parameters if it.location == "header"}
        groups: dict[bool, list[list[Mutation]]] = {True: [], False: []}
        for name, values in edge_values.HEADERS.items():
            groups[name.lower() in declared].append([((("header", name), value),) for value in values])
        return roundrobin(*groups[True]), roundrobin(*groups[False])


def is_of_http(place: Place) -> bool:
    """Whether a place belongs to HTTP itself, more than to one operation."""
    return place in (RAW, CONTENT_TYPE) or (place[0] == "header" and place[1] in edge_values.HEADERS)


def describe(mutation: Mutation) -> str:
    """A mutation in a few words."""

    def one(place: Place, value: Any) -> str:
        name = "Content-Type" if place == CONTENT_TYPE else label(place)
        if value is ABSENT:
            return f"no {name.removeprefix('the ')}"
        if isinstance(value, str) and len(value) > 40:
            return f"{name} of {len(value)} characters"
        return f"{name} = {clip(json.dumps(value), 60)}"

    return " and ".join(one(*edit) for edit in mutation)
