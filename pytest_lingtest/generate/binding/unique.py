"""Names that no other run, worker or person has used."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding.step import BoundStep, Output
from pytest_lingtest.model import Effect, WantedKey, may_find_by, traits
from pytest_lingtest.request.slots import Slot, slots
from pytest_lingtest.request.values import WORD, described_host
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.record import ABSENT

UNIQUE = "${unique}"
FAR_DATE = "${date:3}"
PASSWORD = f"Pw1!-{UNIQUE}"

_DAY = re.compile(r"\d{4}-\d\d-\d\d(?=$|[T ]\d\d:)")
_LONGEST_NUMBER = 7  # far below the limit of a 32-bit column, and below any epoch
_SAMPLES = ("a1b2c3d4e5f6", "zyxwvutsrqpo", "q00000000000")


def holds_unique(value: Any, let: Mapping[str, Any] | None = None) -> bool:
    """Whether a value is one that nothing can have yet, in itself or through its step's `let`."""
    for found in placeholders.find(value):
        if found.is_marker:
            return True
        if let and found.owner == "this" and holds_unique(let.get(found.name)):
            return True
    return False


def is_marked(step: BoundStep) -> bool:
    return holds_unique([dict(step.request.values), dict(step.let)])


def admits(schema: Schema, text: str, schemas: Schemas) -> bool:
    """Whether a text is valid whatever ${unique} turns out to be. Other placeholders are assumed to fit."""
    filled = {text.replace(UNIQUE, sample) for sample in _SAMPLES}
    return all("${" in each or schemas.is_valid(schema, each, "request") for each in filled)


def made_unique(step: BoundStep, slot: Slot, schemas: Schemas) -> BoundStep | None:
    """The step with a unique value in the slot, or None if its schema admits none."""
    if slot.type not in ("string", None) or slot.is_choice or slot.holds_a_document:
        return None
    if slot.schema.get("format") == "uuid":
        return _drawn(step, slot, "${uuid}")
    if text := next((text for text in _spellings(slot) if admits(slot.schema, text, schemas)), None):
        return step.put(slot.place, text)
    code = next(_long_codes(slot, schemas), None) if "pattern" in slot.schema else None
    return _drawn(step, slot, code) if code else None


def _drawn(step: BoundStep, slot: Slot, template: str) -> BoundStep:
    """In `let`, since each use of such a placeholder draws another value."""
    named, name = step.with_output(Output(slot.name, let=template))
    return named.put(slot.place, f"${{this.{name}}}")


def _long_codes(slot: Slot, schemas: Schemas) -> Iterator[str]:
    """Markers for a pattern that takes only capitals or only small letters, perhaps after a prefix such as SKU-."""
    start = re.match(r"[A-Za-z]+[-_]", slot.value) if isinstance(slot.value, str) else None
    for prefix, name, length in product(("", start[0]) if start else ("",), ("upper", "lower"), (12, 10, 8)):
        samples = (prefix + letter * length for letter in placeholders.ALPHABETS[name])
        if all(schemas.is_valid(slot.schema, it, "request") for it in samples):
            yield f"{prefix}${{{name}:{length}}}"


def randomised(step: BoundStep, slot: Slot, schemas: Schemas) -> BoundStep | None:
    """A creation whose day, or whose code such as AB-12, is drawn anew each time, as far as its schema allows.

    Such a value is seldom taken, but is too short to prove that a thing is ours.
    """
    if step.endpoint.effect != Effect.CREATES or not slot.is_constant or slot.is_choice:
        return None
    if isinstance(slot.value, str) and (day := _DAY.match(slot.value)):
        return _on_a_far_day(step, day[0])
    text = _random_number(slot, schemas) if type(slot.value) is int else _random_code(slot, schemas)
    return _drawn(step, slot, text) if text and placeholders.find(text) else None


def _on_a_far_day(step: BoundStep, day: str) -> BoundStep | None:
    """A booking keeps its time of day. Its start and its end move together, so they must be on the same day."""
    times = [(place, it) for place, it in step.request.leaves() if isinstance(it, str) and _DAY.match(it)]
    if not all(value.startswith(day) for _, value in times):
        return None
    step, name = step.with_output(Output("day", let=FAR_DATE))
    for place, value in times:
        step = step.put(place, f"${{this.{name}}}{value.removeprefix(day)}")
    return step


def _random_number(slot: Slot, schemas: Schemas) -> str | None:
    """As long as the schema allows. Not for a key, since any number may be someone's."""
    lengths = () if WantedKey(slot.name).is_id else range(_LONGEST_NUMBER, 1, -1)
    fits = (
        it for it in lengths if all(schemas.is_valid(slot.schema, n, "request") for n in (10 ** (it - 1), 10**it - 1))
    )
    return next((f"${{number:{length}}}" for length in fits), None)


def _random_code(slot: Slot, schemas: Schemas) -> str:
    parts = re.findall(r"[0-9]{1,99}|[A-Z]{1,99}|[a-z]{1,99}|.", slot.value) if isinstance(slot.value, str) else []
    written = [placeholders.escape(part) for part in parts]
    for index, part in enumerate(parts):
        for name, alphabet in placeholders.ALPHABETS.items():
            samples = ("".join([*parts[:index], it * len(part), *parts[index + 1 :]]) for it in alphabet)
            if part[0] in alphabet and all(schemas.is_valid(slot.schema, it, "request") for it in samples):
                written[index] = f"${{{name}:{len(part)}}}"
    return "".join(written)


def uniquely_named(step: BoundStep, schemas: Schemas, *, is_confined: bool, needs_marker: bool) -> BoundStep:
    """A creation whose names are unique, and which carries the run's marker. It `is_confined` under a new parent."""
    noun, own = step.endpoint.noun, [slot for slot in slots(step.request, schemas) if traits.is_own_field(slot)]
    for slot in (slot for slot in own if slot.is_sent and slot.is_constant):
        is_own_id = traits.is_own_id(slot.name, noun)
        if is_own_id and not slot.required:
            step = step.put(slot.place, ABSENT)  # an example's id could overwrite what has it
        elif traits.is_login_name(slot):
            step = _with_new_login(step, slot, schemas)
        elif is_own_id or traits.is_name(slot, noun):
            step = made_unique(step, slot, schemas) or step
    for slot in own:
        # Specs call it optional for the sake of accounts that sign in elsewhere.
        if not slot.is_sent and traits.is_account_password(slot.name, noun) and admits(slot.schema, PASSWORD, schemas):
            step = step.put(slot.place, PASSWORD)
    if not is_confined:
        step = _without_constant_keys(step, own, schemas)
    if step.endpoint.effect == Effect.UPSERTS and not is_confined:
        return step
    if holds_unique([step.request.values.get(part) for part in ("body", "query")]) or step.let:
        return step
    spare = [slot for slot in own if traits.is_title(slot, noun)]
    if needs_marker or "201" not in step.operation.responses:
        spare += sorted(
            (it for it in own if it.is_free_text and traits.is_prose(it.name)), key=lambda it: not it.is_sent
        )
    if needs_marker:
        spare += [slot for slot in own if slot.value == WORD and not slot.has_example]
    return next((named for slot in spare if (named := made_unique(step, slot, schemas))), step)


def with_new_logins(step: BoundStep, schemas: Schemas) -> BoundStep:
    """For a write that may turn out to be a sign-up once a person enables it. A constant would work only once."""
    for slot in slots(step.request, schemas, with_path=False):
        if slot.is_sent and slot.is_constant and traits.is_own_field(slot) and traits.is_login_name(slot):
            step = _with_new_login(step, slot, schemas)
    return step


def _with_new_login(step: BoundStep, slot: Slot, schemas: Schemas) -> BoundStep:
    """A name with no room for ${unique} is drawn at random. An address is not, since its domain may be anyone's."""
    return made_unique(step, slot, schemas) or (not traits.is_email(slot) and randomised(step, slot, schemas)) or step


def _without_constant_keys(step: BoundStep, own: Sequence[Slot], schemas: Schemas) -> BoundStep:
    """Any of an upsert's fields may be the one by which it finds a thing to overwrite."""
    for slot in own:
        if (
            slot.is_sent
            and step.get(slot.place) == slot.value
            and slot.is_constant
            and may_find_by(step.endpoint, slot)
        ):
            step = (made_unique(step, slot, schemas) or step) if slot.required else step.put(slot.place, ABSENT)
    return step


def _spellings(slot: Slot) -> list[str]:
    kind = slot.schema.get("format") or traits.last_word(slot.name)
    known = slot.value if isinstance(slot.value, str) and "${" not in slot.value else ""
    if kind in ("email", "idn-email") or traits.is_email(slot):
        # The example's own domain is for a pattern that asks for it.
        domains = ["example.com", *known.split("@")[1:2]]
        return [f"{start}{UNIQUE}@{domain}" for domain in domains for start in ("test", "")]
    if kind in ("uri", "url"):
        return [f"https://example.com/{UNIQUE}"]
    if host := described_host(slot.description) or ("example.com" if kind in ("hostname", "domain") else None):
        return [f"{UNIQUE}.{host}", UNIQUE]
    stem, dot, suffix = known.rpartition(".")
    like_a_file = [f"test{UNIQUE}.{suffix}"] if stem and dot and suffix.isalpha() else []
    return [*like_a_file, f"test{UNIQUE}", UNIQUE, f"{known}{UNIQUE}", f"{known}-{UNIQUE}"]
