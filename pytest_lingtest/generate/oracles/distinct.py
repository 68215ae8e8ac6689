"""A value for every writable field that differs from its default, from other fields' and from other turns'."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from enum import IntEnum
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding import UNIQUE, holds_unique
from pytest_lingtest.generate.oracles.base_case import BaseCase, Edit
from pytest_lingtest.model import is_reference, traits
from pytest_lingtest.request.data import leaves
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.request.values import Unfillable, plausible
from pytest_lingtest.secrets.redact import looks_sensitive
from pytest_lingtest.text.record import ABSENT


class Turn(IntEnum):
    """Three members of a list, and the update of the first."""

    FIRST = 0
    SECOND = 1
    THIRD = 2
    CHANGED = 3


_MAX_DEPTH = 4
# None is the order of creation or its reverse, and fields get different ones, so that a sort by the wrong field shows.
_RANKS = ((1, 2, 0, 3), (1, 0, 2, 3), (0, 2, 1, 3), (2, 0, 1, 3))
_NUMBERS = (2, 11, 30, 20)  # sorted as text, they come in another order
_STEPS = (1, 2, 4, 3)  # in a narrow range; the mean of the first three is no whole number
_ROUND = 10_000  # a smaller number may be a year
_LARGE = 1873  # where the spec expects thousands, as of cents or grams; rounding it up and down differs in most units
# For a search that must ignore case; and for what counts words, or may garble letters.
_ENDINGS = {Turn.THIRD: "X", Turn.CHANGED: " déjà vu"}
_OTHERS = {
    "#336699": ("#224466", "#446688", "#6688aa", "#88aacc"),
    "US": ("DE", "FR", "GB", "NL"),
    "USD": ("CHF", "EUR", "GBP", "JPY"),
    "en": ("de", "es", "fr", "it"),
    "en-US": ("de-DE", "es-ES", "fr-FR", "it-IT"),
    "UTC": ("Asia/Tokyo", "Europe/Berlin", "Europe/Paris", "Europe/Rome"),
    "12345": ("20095", "30159", "40213", "50667"),
    "+12025550100": ("+12025550101", "+12025550102", "+12025550103", "+12025550104"),
    "192.0.2.1": ("192.0.2.2", "192.0.2.3", "192.0.2.4", "192.0.2.5"),
    "1.0.0": ("1.1.0", "1.2.0", "1.3.0", "1.4.0"),
    "12:00:00Z": ("13:00:00Z", "14:00:00Z", "15:00:00Z", "16:00:00Z"),
}


def distinct_edits(base: BaseCase, turn: Turn, tag: str = "") -> list[Edit]:
    """Each edit keeps the request valid and safe. Names begin with `tag`, by which a search may find several things."""
    if not base.sends_json or not isinstance(base.request.get(("body",)), dict):
        return []
    inner = (
        edit
        for slot in base.slots
        if slot.place[:1] == ("body",) and slot.is_top_level
        for edit in _edits(base, slot, turn, tag)
    )
    return [edit for edit in inner if base.verdict_after([edit]).refusal is base.verdict.refusal]


def is_repeatable(value: Any) -> bool:
    """Whether a value is the same when it is written again, as ${now} and ${uuid} are not."""
    return all(found.owner or found.name == "unique" for found in placeholders.find(value))


def _edits(base: BaseCase, slot: Slot, turn: Turn, tag: str) -> Iterator[Edit]:
    """One for each plain field, so that a server's refusal of one costs no other."""
    if len(slot.place) > _MAX_DEPTH + 1 or not _is_free(base, slot):
        return
    if slot.type == "array" and isinstance(slot.value, list) and slot.value and isinstance(slot.value[0], dict):
        item = Slot((*slot.place, 0), base.request_schema((*slot.place, 0)), True, slot.value[0])
        yield from (edit for inner in _properties(base, item) for edit in _edits(base, inner, turn, tag))
    elif slot.schema.get("properties") and (isinstance(slot.value, dict) or not slot.schema.get("required")):
        yield from (edit for inner in _properties(base, slot) for edit in _edits(base, inner, turn, tag))
    elif not base.refers(slot.value) and (value := distinct_value(base, slot, turn, tag)) is not ABSENT:
        is_nobodys = holds_unique(value) or not (holds_unique(slot.value) or base.variation.may_select(slot.place))
        if is_nobodys or (base.variation.creates and not holds_unique(slot.value)):
            yield slot.place, value


def _properties(base: BaseCase, slot: Slot) -> Iterator[Slot]:
    for name, schema in slot.schema.get("properties", {}).items():
        place, flat = (*slot.place, name), base.spec.schemas.flatten(schema)
        value = slot.value.get(name, ABSENT) if isinstance(slot.value, dict) else ABSENT
        if not flat.get("readOnly"):
            yield Slot(place, flat, name in slot.schema.get("required", ()), value, str(flat.get("description", "")))


def _is_free(base: BaseCase, slot: Slot) -> bool:
    """Not a key, a secret, a person's pin, or a name by which the thing is cleaned up."""
    model, name, case = base.graph.model, slot.name, base.case
    is_precondition = traits.is_precondition(name) and not base.variation.creates
    if looks_sensitive(name) or is_precondition or slot.schema.get("deprecated"):
        return False
    if model.pins.covers(base.operation, base.route, slot) or not base.variation.may_change(slot.place):
        return False
    if isinstance(slot.value, str) and "${" in slot.value:
        is_the_key = slot.value in case.let.values() or (case.cleanup is not None and slot.value in case.cleanup.path)
        return holds_unique(slot.value) and is_repeatable(slot.value) and not is_the_key
    is_own_name = traits.is_own_name(slot, base.step.endpoint.noun)
    return not (model.wanted(slot).is_id or (is_reference(slot, model.index) and not is_own_name))


def distinct_value(base: BaseCase, slot: Slot, turn: Turn, tag: str = "") -> Any:
    """`ABSENT` if the schema leaves no choice."""
    schemas = base.spec.schemas
    for value in _proposals(base, slot, turn, tag):
        is_new = turn is not Turn.FIRST or value != slot.schema.get("default", ABSENT)
        is_safe = not any(traits.is_risky_setting(slot._replace(value=it)) for _, it in leaves(value))
        if is_new and is_safe and schemas.is_valid(slot.schema, base.sample(value), "request"):
            return value
    return ABSENT


def _proposals(base: BaseCase, slot: Slot, turn: Turn, tag: str) -> Iterator[Any]:
    is_a_time = slot.schema.get("format") in ("date", "date-time")  # the latest is not the last that is made
    is_of_a_period = is_a_time and (traits.is_a_start(slot.name) or traits.is_an_end(slot.name))  # both move alike
    salt = 0 if is_of_a_period else zlib.crc32(slot.name.encode(errors="replace"))
    ranks = [
        it for it in _RANKS if not is_a_time or it[Turn.THIRD] < it[Turn.SECOND] or it[Turn.THIRD] < it[Turn.FIRST]
    ]
    rank = ranks[salt % len(ranks)][turn]
    if slot.is_choice or slot.type == "boolean":
        options = [it for it in slot.schema.get("enum", [True, False] * (not slot.is_choice)) if it not in (None, "")]
        default = slot.schema.get("default")  # a risky one keeps its turn, in which the field is left alone
        options = [it for it in options if it == default or not traits.is_risky_setting(slot._replace(value=it))]
        options.sort(key=lambda option: option == slot.schema.get("default", slot.value))
        index = (1 if turn is Turn.CHANGED else turn) % max(len(options), 1)
        yield from placeholders.escape(options[index : index + 1])
    elif slot.type in ("integer", "number"):
        yield from _numbers(slot, rank, salt)
    elif slot.type == "array":
        yield from _lists(base, slot, turn)
    elif slot.schema.keys() & {"properties", "oneOf", "anyOf"} and not _is_text(slot):
        yield from _filled(base, slot, turn)
    elif slot.type == "object":
        inner = Slot(
            (*slot.place, "label"),
            base.spec.schemas.flatten(slot.schema.get("additionalProperties", True)),
            False,
            ABSENT,
        )
        if slot.is_constant and len(slot.place) <= _MAX_DEPTH:
            yield from ({"label": it} for it in [distinct_value(base, inner, turn)] if it is not ABSENT)
    else:
        yield from _texts(base, slot, turn, rank, salt, tag if holds_unique(slot.value) else "")
        yield from _codes(base, slot) if "pattern" in slot.schema and not slot.is_sent else ()


def _is_text(slot: Slot) -> bool:
    return slot.type == "string" or isinstance(slot.value, str)


def _numbers(slot: Slot, rank: int, salt: int) -> Iterator[int | float]:
    usual = slot.value if type(slot.value) in (int, float) else plausible.number(slot.name)
    number = (usual if usual > _NUMBERS[1] else 0) + _NUMBERS[rank] + salt % 7
    low, high = slot.schema.get("minimum", slot.schema.get("exclusiveMinimum", 0)), slot.schema.get("maximum")
    if rank == 2 and low >= _NUMBERS[1] and not traits.follows_the_clock(slot.name):  # one more digit than the others
        yield int(low) * 10 + 1 + salt % 7
    if rank == 0 and usual >= _ROUND and plausible.number(slot.name) == 1 and not traits.follows_the_clock(slot.name):
        yield 10 ** (len(str(int(usual))) - 1) - 1 - salt % 7  # one digit less than the others
    if rank == 2 and (high or 0) >= 2 * _LARGE > 2 * number:
        yield _LARGE + salt % 7
    places = 2 if slot.type == "number" else None
    if high is None or high >= low + max(_NUMBERS) + 7:
        yield from [round(number + 0.99, 2)] * (slot.type == "number")
        yield from (number, int(low) + number, number * slot.schema.get("multipleOf", 1))
    if step := slot.schema.get("multipleOf"):
        yield from (round((low // step + it) * step, 9) for it in (_STEPS[rank], 1 + rank, 1 + rank % 2))
    yield from [int(low) + _STEPS[rank]] * (high is None or high >= low + max(_STEPS))
    yield from (int(low) + 1 + rank, int(low) + 1 + rank % 2, round(low + ((high or 1) - low) * (rank + 1) / 5, places))


def _texts(base: BaseCase, slot: Slot, turn: Turn, rank: int, salt: int, tag: str) -> Iterator[str]:
    natural = plausible.texts(slot.schema, slot.name)[0]
    usual = slot.value if isinstance(slot.value, str) and slot.is_constant and slot.value != plausible.WORD else natural
    own = "bdfh"[rank] + re.sub("[^a-z]", "", slot.name.lower())[:4]
    marked = [f"{tag}{own}" + (UNIQUE if tag != UNIQUE else "")] * bool(tag) + [f"{own}{UNIQUE}", f"{own[0]}{UNIQUE}"]
    is_a_word = natural == plausible.WORD and not holds_unique(slot.value)
    if traits.is_prose(slot.name) or (turn is Turn.THIRD and (is_a_word or traits.is_title(slot, ()))):
        marked.insert(0, marked[0] + _ENDINGS.get(turn, ""))
    if holds_unique(slot.value):
        yield from (re.sub(r"(test)?\$\{unique\}", text.replace("\\", ""), slot.value) for text in marked)
    elif re.match(r"\d{4}-\d\d-\d\d", usual):
        with suppress(ValueError, OverflowError):
            usual = _after_its_start(base, slot, usual, rank) if traits.is_an_end(slot.name) else usual
            yield f"{date.fromisoformat(usual[:10]) + timedelta(days=10 * rank + 1 + salt % 7)}{usual[10:]}"
    elif "@" in natural:
        yield f"{marked[0]}@example.com"
    elif "://" in natural:
        yield f"https://example.com/{marked[0]}"
    elif natural in _OTHERS:
        yield _OTHERS[natural][rank]
    elif re.fullmatch(r"[\d.]+", usual):
        yield from (f"{_NUMBERS[rank] + salt % 7}{cents}" for cents in (".99", ""))
    elif "pattern" in slot.schema and slot.is_sent and (found := re.search(r"[^\W_](?=[\W_]*$)", usual)):
        last = found[0]  # a code such as AB-12, which may have to be unique, gets another last character
        kind = next((it for it in (digits, ascii_uppercase) if last in it), ascii_lowercase).replace(last, "")
        yield from (*marked, f"{usual[: found.start()]}{kind[1 + rank]}{usual[found.end() :]}")
    elif "format" not in slot.schema and (natural == plausible.WORD or traits.is_prose(slot.name)):
        yield from (*marked, own, own.upper(), own[0], own[0].upper())
    elif not slot.is_sent:
        yield placeholders.escape(natural)


def _after_its_start(base: BaseCase, end: Slot, usual: str, rank: int) -> str:
    """Each period has another length: some days, or some hours."""
    starts = (
        it for it in base.slots if it.place[:-1] == end.place[:-1] and traits.is_a_start(it.name) and it.is_constant
    )
    texts = (it.value if it.is_sent else plausible.texts(it.schema, it.name)[0] for it in starts if it.type == "string")
    start = next((it for it in texts if isinstance(it, str) and len(it) == len(usual)), None)
    if start is None:
        return usual
    moment = datetime.fromisoformat(start[:19]) + (
        timedelta(hours=1 + rank) if start[10:] else timedelta(days=2 + rank)
    )
    return moment.isoformat()[: min(len(start), 19)] + start[19:]


def _codes(base: BaseCase, slot: Slot) -> Iterator[str]:
    """An optional code, such as a serial number, may have to be unique, so its digits are drawn in each run."""
    with suppress(Unfillable):
        text = placeholders.escape(str(base.graph.model.filler.values.value(slot.schema, slot.name, lean=True)))
        yield re.sub(r"\d{3,99}(?=\D*$)", lambda found: f"${{digits:{len(found[0])}}}", text)


def _lists(base: BaseCase, slot: Slot, turn: Turn) -> Iterator[list[Any]]:
    item = Slot((*slot.place, 0), base.spec.schemas.flatten(slot.schema.get("items", True)), True, ABSENT)
    if len(slot.place) <= _MAX_DEPTH and (value := distinct_value(base, item, turn)) is not ABSENT:
        yield from [[value, f"{value}z"]] * (isinstance(value, str) and value.endswith(UNIQUE))
        yield [value]


def _filled(base: BaseCase, slot: Slot, turn: Turn) -> Iterator[Any]:
    """An object with required fields, or a union, starts from the generator's value. It may hold no made-up key."""
    if slot.is_sent:
        return
    try:
        value = placeholders.escape(base.graph.model.filler.values.value(slot.schema, slot.name, lean=True))
    except Unfillable:
        return
    if any(traits.may_select_target(("body", *place)) for place, _ in leaves(value) if place):
        value = (
            {name: it for name, it in value.items() if not traits.is_stable_key(name)}
            if isinstance(value, dict)
            else None
        )
    if value is None:
        return
    if not isinstance(value, dict):
        yield from (
            _proposals(base, slot._replace(schema={"type": "string"}), turn, "") if value == plausible.WORD else [value]
        )
        return
    request = base.request.put(slot.place, value)
    for inner in _properties(base, slot._replace(value=value)):
        for place, new in _edits(base, inner, turn, "") if inner.required else ():
            request = request.put(place, new)
    yield request.get(slot.place)
