"""The syntax of `${...}`. The engine fills in the values."""

import re
import string
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from pytest_lingtest.errors import InputError

BUILT_INS = ("unique", "uuid", "now")
ALPHABETS = {"digits": string.digits, "upper": string.ascii_uppercase, "lower": string.ascii_lowercase}
"""Of the built-ins such as `${digits:4}`, for codes that have no room for `${unique}`."""

_MANY = 10**11  # eight letters, or twelve digits

_TOKEN = re.compile(r"\$\$\{|\$\{([^{}]*)\}|\$\{")
_RANDOM = re.compile(rf"({'|'.join(ALPHABETS)}):([1-9][0-9]?)|number:[1-9]|date:[3-9]")
_NAME = re.compile(r"([^\W\d][\w-]*)\.((?:\*\.)?[\w.-]+)")


class Placeholder(NamedTuple):
    """`${owner.name}`, or a built-in such as `${unique}`, which has no owner."""

    owner: str | None
    name: str

    @property
    def is_drawn(self) -> bool:
        """Whether it is a random code, number or date, such as `${digits:4}`."""
        return self.owner is None and bool(_RANDOM.fullmatch(self.name))

    @property
    def is_marker(self) -> bool:
        """Whether it is drawn from so many values that nothing else has it."""
        alphabet, length = random_text(self.name) or ("", 0)
        return self.owner is None and (self.name in ("unique", "uuid") or len(alphabet) ** length > _MANY)

    def __str__(self) -> str:
        return f"${{{self.owner}.{self.name}}}" if self.owner else f"${{{self.name}}}"


@lru_cache(maxsize=4096)
def parse(text: str) -> tuple[str | Placeholder, ...]:
    """Split text into literal pieces, already unescaped, and placeholders."""
    pieces: list[str | Placeholder] = []
    literal, position = "", 0
    for token in _TOKEN.finditer(text):
        literal += text[position : token.start()]
        position = token.end()
        if token[0] == "$${":
            literal += "${"
        else:
            pieces += [literal, _placeholder(token)]
            literal = ""
    return tuple(piece for piece in (*pieces, literal + text[position:]) if piece)


def _placeholder(token: re.Match[str]) -> Placeholder:
    if token[1] in BUILT_INS or _RANDOM.fullmatch(token[1] or ""):
        return Placeholder(None, token[1])
    if named := _NAME.fullmatch(token[1] or ""):
        return Placeholder(named[1], named[2])
    built_ins = "${unique}, ${uuid}, ${now} or ${digits:4}"
    remedy = "Write ${RESOURCE.NAME}, ${var.NAME}, ${env.NAME}, " + built_ins + "; $${ is a literal ${."
    raise InputError(f"{token[0]} is not a placeholder", remedy=remedy)


def random_text(name: str) -> tuple[str, int] | None:
    """The alphabet and the length that a built-in's name asks for."""
    found = _RANDOM.fullmatch(name)
    return (ALPHABETS[found[1]], int(found[2])) if found and found[1] else None


def random_number(name: str) -> range | None:
    """The integers that a built-in such as `${number:3}` is drawn from."""
    length = int(name[-1]) if name.startswith("number:") else 0
    return range(10 ** (length - 1), 10**length) if length else None


def random_millennium(name: str) -> int | None:
    """The first year that a built-in such as `${date:3}` is drawn from."""
    return 1000 * int(name[-1]) if name.startswith("date:") else None


def escape(value: Any) -> Any:
    """A JSON value in which no text is read as a placeholder. Object keys never are."""
    return map_text(value, lambda text: text.replace("${", "$${"))


def find(value: Any) -> list[Placeholder]:
    """The placeholders in a JSON value, in reading order."""
    if isinstance(value, str):
        return [*_in_text(value)] if "${" in value else []
    found: list[Placeholder] = []
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        if not isinstance(item, str):
            found += find(item)
        elif "${" in item:
            found += _in_text(item)
    return found


@lru_cache(maxsize=4096)
def _in_text(text: str) -> tuple[Placeholder, ...]:
    return tuple(piece for piece in parse(text) if isinstance(piece, Placeholder))


def rename(value: Any, owner: str, new_owner: str) -> Any:
    """A JSON value in which `${owner.NAME}` has become `${new_owner.NAME}`."""

    def renamed(token: re.Match[str]) -> str:
        return token[0].replace(owner, new_owner, 1) if (token[1] or "").startswith(f"{owner}.") else token[0]

    return map_text(value, lambda text: _TOKEN.sub(renamed, text))


def map_text(value: Any, change: Callable[[str], Any]) -> Any:
    """A JSON value with each string changed. Object keys stay."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    return value
