"""What to try on one operation: a sweep of known oddities, then whatever Hypothesis draws."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from more_itertools import roundrobin

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.cases.steps import BODY_KEYS
from pytest_lingtest.explore import oddities
from pytest_lingtest.explore.oddities import Oddities
from pytest_lingtest.generate.infer.slots import Slot, slots
from pytest_lingtest.generate.oracles.subject import Edit, Subject, label
from pytest_lingtest.generate.oracles.unknown import unknown_key, with_cleanup
from pytest_lingtest.request import styles
from pytest_lingtest.request.draft import Place
from pytest_lingtest.request.values import Unfillable, Values
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.wording import clip

Trial = tuple[Edit, ...]

# Places that a draft does not have: the bytes of the body, and the media type that they are sent under.
RAW: Place = ("raw",)
CONTENT_TYPE: Place = ("content_type",)

_DEEPEST = 4
_MOST_SLOTS = 150
_PACKED = 10


class Trials:
    """`base` holds the edits without which the case must not be sent at all."""

    def __init__(self, subject: Subject, base: Trial = ()) -> None:
        self.subject, self.base = subject, base

    @classmethod
    def of(cls, subject: Subject) -> "Trials | None":
        """A case that is unsafe as it stands is tried only with keys that nothing has; a person's skip is respected."""
        case = subject.case
        by_calibration = case.origin is not None and case.origin.by == "calibrate"
        if case.skip and case.hand_edited:
            return None
        may_run = not case.skip or (by_calibration and "destructive" not in case.skip)
        if may_run and not subject.reach.is_guessed:
            return cls(subject)
        keys = [subject.all_slots[key.place] for key in subject.route.keys]
        base = tuple((slot.place, unknown_key(subject, slot)) for slot in keys)
        return cls(subject, base) if base and all(value is not ABSENT for _, value in base) else None

    def sweep(self) -> Iterator[Trial]:
        """Most promising first, and taking each kind of change in turn, since an operation may get only a few."""
        if self.base:
            return (self.base + more for more in chain([()], self._bodies()))
        declared, common = self._headers()
        first = roundrobin(self._paths(), self._packs(), self._bodies(), declared, self._singles(self.slots[:_PACKED]))
        return chain(first, roundrobin(self._singles(self.slots[_PACKED:]), common))

    @cached_property
    def slots(self) -> list[Slot]:
        """What can be changed, with the properties of the optional objects that the case leaves out."""
        subject = self.subject
        found = [] if self.base else list(subject.slots)
        for slot in found:
            is_closed = slot.place[0] == "body" and slot.type == "object" and not slot.is_sent
            if is_closed and len(slot.place) < _DEEPEST and len(found) < _MOST_SLOTS:
                opened = slots(subject.draft.put(slot.place, {}), subject.spec.schemas)
                found += [it for it in opened if it.place[:-1] == slot.place and subject.reach.may_change(it.place)]
        return found[:_MOST_SLOTS]

    def oddities(self, slot: Slot) -> Oddities:
        in_json = slot.place[0] == "body" and self.subject.sends_json
        left_out = oddities.LEFT_OUT if slot.is_sent else {}
        if self.subject.reach.points(slot.place):
            return self._unowned(slot) | (oddities.UNOWNED_IN_JSON if in_json else {}) | left_out
        special = oddities.BY_FORMAT.get(str(slot.schema.get("format")), {})
        general = oddities.BY_TYPE.get(slot.type, oddities.BY_TYPE[None])
        found = self._valid(slot) | special | (oddities.IN_JSON if in_json else {}) | left_out
        found = {name: found.get(name, general.get(name)) for name in roundrobin(general, found)}
        if slot.place[0] in ("header", "cookie"):
            return {name: it for name, it in found.items() if styles.text(it if it is not ABSENT else "").isprintable()}
        return found

    def admits(self, place: Place, value: Any) -> bool:
        """Whether an edit that was tried elsewhere is one that the sweep here could make too."""
        if self.base or place[0] == "path":
            return False
        if len(place) == 1:
            return ((place, value),) in self._bodies()
        if is_of_http(place):
            return True
        return any(slot.place == place and value in self.oddities(slot).values() for slot in self.subject.slots)

    def case(self, trial: Trial, name: str = "trial") -> TestCase:
        """The case that sends a trial, and asks only that the server does not crash or break its contract."""
        subject, given = self.subject, dict(trial)
        edits, keys = with_cleanup(subject, [edit for edit in trial if edit[0] not in (RAW, CONTENT_TYPE)])
        keys["expected_status"] = subject.not_a_crash
        if RAW in given:
            keys |= dict.fromkeys(BODY_KEYS, ABSENT) | {"raw": given[RAW], "content_type": "application/json"}
            edits.append((("body",), ABSENT))
        if CONTENT_TYPE in given:
            keys["content_type"] = given[CONTENT_TYPE]
        if any(map(is_of_http, given)):
            # HTTP itself gives the answers to these, such as 304, 412 and 415, and few specs list them.
            keys |= {"expected_status": ["2XX", "3XX", "4XX"], "contract": False}
        return subject.variant("negative", name, f"copes with {describe(trial)}", edits, **keys)

    def is_safe(self, trial: Trial) -> bool:
        """Without its unique name or a 201, a creation cannot be told from a find, and could not be cleaned up."""
        subject = self.subject
        edits = [(("body",), ABSENT) if place == RAW else (place, value) for place, value in trial]
        if not subject.reach.creates or subject.documents(201) or not subject.may_return_an_old_thing(edits):
            return True
        return subject.breaks_the_spec(edits)

    def _unowned(self, slot: Slot) -> Oddities:
        key = unknown_key(self.subject, slot)
        if slot.type in ("array", "object", "boolean") or slot.is_choice:
            return {}
        odd = oddities.UNOWNED_NUMBERS if slot.type in ("integer", "number") else oddities.UNOWNED_TEXTS
        return ({} if key is ABSENT else {"valid": key}) | odd

    def _valid(self, slot: Slot) -> Oddities:
        """An optional value that is plainly right reaches code that the happy case never does."""
        if choices := [choice for choice in slot.schema.get("enum", ()) if choice != slot.value]:
            return {f"valid{index or ''}": escape(choice) for index, choice in enumerate(choices[:8])}
        if slot.is_sent or (slot.type in ("array", "object") and not self.subject.reach.only_reads):
            return {}  # a made-up list or object may hold made-up keys
        try:
            value = Values(self.subject.spec.schemas).value(slot.schema, slot.name, lean=True)
        except Unfillable:
            return {}
        return {} if "://" in str(value) else {"valid": escape(value)}

    def _paths(self) -> Iterator[Trial]:
        subject = self.subject
        keys = [subject.all_slots[key.place] for key in reversed(subject.route.keys) if subject.reach.may_change_keys]
        for slot in keys:
            if (key := unknown_key(subject, slot)) is not ABSENT:
                yield ((slot.place, key),)
        for slot in keys:
            odd = self._unowned(slot) if subject.reach.points(slot.place) else self.oddities(slot)
            usable = (it for it in odd.values() if it not in ("", None, ABSENT) and isinstance(it, str | int))
            yield from (((slot.place, value),) for value in usable)

    def _singles(self, chosen: Sequence[Slot]) -> Iterator[Trial]:
        each = [[((slot.place, value),) for value in self.oddities(slot).values()] for slot in chosen]
        return roundrobin(*each)

    def _packs(self) -> Iterator[Trial]:
        """One oddity in every place where the spec allows it, as nothing there should make the server refuse."""
        tables = [(slot, self.oddities(slot)) for slot in self.slots]
        for name in dict.fromkeys(["huge", "null", "valid", *roundrobin(*(table for _, table in tables))]):
            pack: dict[Place, Any] = {}
            for slot, table in tables:
                is_inside = any(slot.place[: len(place)] == place for place in pack)
                if name in table and not is_inside and not self.subject.breaks_the_spec([(slot.place, table[name])]):
                    pack[slot.place] = table[name]
                if len(pack) == _PACKED:
                    break
            if pack:
                yield tuple(pack.items())

    def _bodies(self) -> Iterator[Trial]:
        subject = self.subject
        is_json = subject.sends_json or subject.draft.media is None
        if subject.case.method in ("POST", "PUT", "PATCH") and is_json and subject.reach.may_change(("body",)):
            yield from (((("body",), value),) for value in oddities.BODIES.values())
            yield from (((RAW, value),) for value in oddities.BROKEN_BODIES.values())
            if subject.sends_json:
                yield from (((CONTENT_TYPE, value),) for value in oddities.CONTENT_TYPES)

    def _headers(self) -> tuple[Iterator[Trial], Iterator[Trial]]:
        """Trials of the headers that the operation declares, and of those that any server may read."""
        declared = {it.name.lower() for it in self.subject.operation.parameters if it.location == "header"}
        groups: dict[bool, list[list[Trial]]] = {True: [], False: []}
        for name, values in oddities.HEADERS.items():
            groups[name.lower() in declared].append([((("header", name), value),) for value in values])
        return roundrobin(*groups[True]), roundrobin(*groups[False])


def is_of_http(place: Place) -> bool:
    """Whether a place belongs to HTTP itself, more than to one operation."""
    return place in (RAW, CONTENT_TYPE) or (place[0] == "header" and place[1] in oddities.HEADERS)


def describe(trial: Trial) -> str:
    """A trial in a few words."""

    def one(place: Place, value: Any) -> str:
        name = "Content-Type" if place == CONTENT_TYPE else label(place)
        if value is ABSENT:
            return f"no {name.removeprefix('the ')}"
        if isinstance(value, str) and len(value) > 40:
            return f"{name} of {len(value)} characters"
        return f"{name} = {clip(json.dumps(value), 60)}"

    return " and ".join(one(*edit) for edit in trial)
