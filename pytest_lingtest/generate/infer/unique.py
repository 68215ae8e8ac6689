"""Names that no other run, worker or person has used."""

from collections.abc import Mapping
from typing import Any

from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.infer.sketch import Sketch, Source
from pytest_lingtest.generate.infer.slots import Slot, slots
from pytest_lingtest.generate.infer.words import Words, ends_in, is_id, words
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.text.record import ABSENT

UNIQUE = "${unique}"
PASSWORD = f"Pw1!-{UNIQUE}"

_SAMPLES = ("a1b2c3d4e5f6", "zyxwvutsrqpo", "q00000000000")
_NAMING = frozenset(
    {"name", "slug", "login", "handle", "email", "title", "alias", "sku", "key", "code", "tag", "label"}
)
_PROSE = frozenset({"description", "text", "note", "comment", "message", "body", "summary", "subject", "content"})


def holds_unique(value: Any) -> bool:
    return any(found.owner is None and found.name in ("unique", "uuid") for found in placeholders.find(value))


def becomes_unique(value: Any, let: Mapping[str, Any]) -> bool:
    """Whether a value is one that nothing can have yet, in itself or through its step's `let`."""
    own = [let.get(found.name) for found in placeholders.find(value) if found.owner == "this"]
    return holds_unique([value, *own])


def admits(schema: Schema, text: str, schemas: Schemas) -> bool:
    """Whether a text is valid whatever ${unique} turns out to be. Other placeholders get the benefit of the doubt."""
    filled = {text.replace(UNIQUE, sample) for sample in _SAMPLES}
    return all("${" in each or schemas.is_valid(schema, each, "request") for each in filled)


def has_unique_name(sketch: Sketch) -> bool:
    return holds_unique([dict(sketch.draft.values), dict(sketch.let)])


def is_naming(slot: Slot, noun: Words = ()) -> bool:
    """Whether the slot gives a thing its name, and does not pick from a set as `country_code` does."""
    parts = words(slot.name)
    if not (slot.is_free_text and parts and parts[-1] in _NAMING):
        return False
    if parts[-1] in ("name", "email", "slug"):
        return not slot.has_example or {*parts[:-1]} <= {*noun, "new", "user", "display", "full"}
    return {*parts[:-1]} <= {*noun, "new"}


def names_own_id(name: str, noun: Words) -> bool:
    """In the creation of a connection, `id` and `connection_id` are the client's choice and no reference."""
    return words(name)[:-1] in ((), noun) and is_id(name)


def made_unique(sketch: Sketch, slot: Slot, schemas: Schemas) -> Sketch | None:
    """The sketch with a unique value in the slot, or None if its schema admits none."""
    if slot.type not in ("string", None) or slot.is_choice:
        return None
    if slot.schema.get("format") == "uuid":
        named, name = sketch.offering(Source(slot.name, let="${uuid}"))
        return named.put(slot.place, f"${{this.{name}}}")
    for text in _spellings(slot):
        if admits(slot.schema, text, schemas):
            return sketch.put(slot.place, text)
    return None


def uniquely_named(sketch: Sketch, noun: Words, schemas: Schemas) -> Sketch:
    """A creation whose names are unique. If it sends none, it gains the best optional one."""
    own = [slot for slot in slots(sketch.draft, schemas) if _is_own(slot)]
    for slot in own:
        is_own_id = names_own_id(slot.name, noun)
        if not slot.is_sent or any(placeholders.find(slot.value)):
            continue
        if is_own_id and not slot.required:
            sketch = sketch.put(slot.place, ABSENT)  # an example's id could overwrite what has it
        elif is_own_id or is_naming(slot, noun):
            sketch = made_unique(sketch, slot, schemas) or sketch
    for slot in own if {*noun} & {"user", "account"} else ():
        # Specs call it optional for the sake of accounts that sign in elsewhere.
        if words(slot.name) == ("password",) and not slot.is_sent and admits(slot.schema, PASSWORD, schemas):
            sketch = sketch.put(slot.place, PASSWORD)
    if holds_unique([sketch.draft.values.get(part) for part in ("body", "query")]) or sketch.let:
        return sketch
    spare = [slot for slot in own if words(slot.name) in (("name",), ("title",), (*noun, "name"))]
    if "201" not in sketch.operation.responses:
        spare += [slot for slot in own if slot.is_free_text and ends_in(slot.name, _PROSE)]
    return next((named for slot in spare if (named := made_unique(sketch, slot, schemas))), sketch)


def _is_own(slot: Slot) -> bool:
    """Deeper than an envelope, a name is that of some other thing."""
    names = [step for step in slot.place[1:] if isinstance(step, str)]
    is_first = not any(isinstance(step, int) and step for step in slot.place)
    if slot.place[0] not in ("body", "query") or not is_first:
        return False
    return len(names) == 1 or names[0] in ("data", "metadata") or (slot.required and slot.is_sent and len(names) == 2)


def _spellings(slot: Slot) -> list[str]:
    kind = slot.schema.get("format") or "".join(words(slot.name)[-1:])
    if kind in ("email", "idn-email"):
        return [f"test{UNIQUE}@example.com"]
    if kind in ("uri", "url"):
        return [f"https://example.com/{UNIQUE}"]
    if kind in ("hostname", "domain"):
        return [f"{UNIQUE}.example.com"]
    known = slot.value if isinstance(slot.value, str) and "${" not in slot.value else ""
    stem, dot, suffix = known.rpartition(".")
    like_a_file = [f"test{UNIQUE}.{suffix}"] if stem and dot and suffix.isalpha() else []
    return [*like_a_file, f"test{UNIQUE}", UNIQUE, f"{known}{UNIQUE}", f"{known}-{UNIQUE}"]
