"""Values that may satisfy a rule which a server, or a description, states in words."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from pytest_lingtest.calibrate.error_wording import Meaning, listed_options, says, stated
from pytest_lingtest.generate.binding import PASSWORD, UNIQUE
from pytest_lingtest.model import WantedKey, words
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.request.values.file_bytes import PIXEL

# Any 32 bytes make a well-formed Ed25519 public key, and ${unique} is valid base64.
_SSH_KEY = f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA{UNIQUE * 3}AAAAAA"

_TEXTS_BY_FORM: list[tuple[str, list[str]]] = [
    (r"\b(image|avatar|picture|photo)\b", [PIXEL]),
    (r"\bbase ?64\b", ["ZXhhbXBsZQ=="]),
    (r"\bssh\b|\bkey content\b|\bpublic key\b", [_SSH_KEY]),
    (r"\b(colou?r|hex)\b", ["#00aabb", "00aabb"]),
    (r"\be ?mail\b", [f"test{UNIQUE}@example.com"]),
    (r"\bpassword\b", [PASSWORD]),
    (r"\bur[li]\b", ["https://example.com/"]),
    (r"\b[ug]uid\b", ["${uuid}"]),
    (r"\b(content|media|mime) type\b", ["application/json", "json"]),
    (r"\b(emoji|reaction)\b", ["+1", "heart"]),
    (r"\bcron\b", ["0 0 * * *"]),
    (r"\btime ?zone\b", ["UTC"]),
    (r"\bfuture\b", ["2099-01-15T12:00:00Z", "2099-01-15"]),
    (r"\bpast\b", ["2000-01-15T12:00:00Z", "2000-01-15"]),
    (r"\b(date ?time|timestamp|rfc ?3339|iso ?8601)\b", ["2030-01-15T12:00:00Z"]),
    (r"\b(date|yyyy)\b", ["2030-01-15"]),
    (r"\b(sem ?ver|version)\b", ["1.0.0"]),
    (r"\bphone\b", ["+12025550123"]),
    (r"\bcurrency\b", ["USD"]),
    (r"\bcountry\b", ["US"]),
    (r"\b(ip|ipv4|cidr)\b", ["192.0.2.1", "192.0.2.0/24"]),
    (r"\b(canonical|trailing dot|fully qualified|fqdn)\b", [f"{UNIQUE}.example.com."]),
    (r"\b(duration|period|timeout|interval|retention|ttl)\b", ["86400s", "1h", "PT1H", "P1D", "01:00:00", "3600"]),
    (r"\b(domain|host name|dns name)\b", [f"{UNIQUE}.example.com"]),
    (r"\bjson\b", ["{}"]),
    (r"\b(upper ?case|capital)\b", ["EXAMPLE"]),
    (r"\b(digit|numeric|integer)\b", ["1", "123456"]),
]
_NUMBER = re.compile(r"(?<![\w.])-?\d{1,12}(?:\.\d+)?(?!\w)")
# What this run itself sent, and an error only repeats.
_ECHO = re.compile(r"(test)?[a-z][a-z0-9]{11}|[0-9a-f-]{32,}|\d+")
_UNIQUE_LENGTH = 12
_MAX_TEXT_LENGTH = 4096
_MAX_LIST_LENGTH = 10


def options_in(text: str, slot: Slot) -> list[str]:
    """The other values that a sentence offers for a slot."""
    found = [item for item in listed_options(text) if words(item) != words(slot.name) and item != slot.value]
    return [item for item in dict.fromkeys(found) if item.isalpha() or not _ECHO.fullmatch(item)]


def texts_like(text: str) -> list[str]:
    """Values of the forms that a name or a sentence mentions."""
    said = " ".join(words(text))
    return [value for pattern, values in _TEXTS_BY_FORM if re.search(pattern, said) for value in values]


def following(slot: Slot, text: str) -> Iterator[Any]:
    """Values for a slot that follow what is said of it."""
    yield from _BY_TYPE.get(slot.type or _type_of_value(slot.value), _for_text)(slot, text)


def _type_of_value(value: Any) -> str:
    return {bool: "boolean", int: "integer", float: "number", list: "array"}.get(type(value), "string")


def _limits(text: str) -> list[int | float]:
    return [float(number) if "." in number else int(number) for number in _NUMBER.findall(text)[:3]]


def _for_number(slot: Slot, text: str) -> Iterator[Any]:
    if says(text, Meaning.UNWANTED) or (WantedKey(slot.name).is_id and not says(text, Meaning.RANGE)):
        return  # the number in "no user 7" is an id of this run, not a limit
    for limit in _limits(text):
        yield from (limit, limit + 1, limit - 1)
    yield from (1, 0, 100)


def _for_text(slot: Slot, text: str) -> Iterator[Any]:
    yield from options_in(text, slot)
    if says(text, Meaning.LENGTH):
        for limit in (int(limit) for limit in _limits(text) if 0 < limit <= _MAX_TEXT_LENGTH):
            yield UNIQUE + "x" * (limit - _UNIQUE_LENGTH) if limit >= _UNIQUE_LENGTH else "examplevalue"[:limit]
    for prefix in stated(text, Meaning.PREFIX):
        yield f"{prefix}{UNIQUE}"
    for suffix in stated(text, Meaning.SUFFIX):
        yield f"test{UNIQUE}{suffix}"
    yield from texts_like(f"{slot.name} {text}")


def _for_list(slot: Slot, text: str) -> Iterator[Any]:
    if isinstance(slot.value, list) and slot.value:
        for size in (int(limit) for limit in _limits(text) if 0 < limit <= _MAX_LIST_LENGTH):
            yield (slot.value * size)[:size]
        yield slot.value[:1]
    yield from ([option] for option in options_in(text, slot))


_BY_TYPE: dict[str, Callable[[Slot, str], Iterator[Any]]] = {
    "integer": _for_number,
    "number": _for_number,
    "array": _for_list,
    "boolean": lambda slot, _: iter([slot.value is not True]),
    "object": lambda _, __: iter(()),
}
