"""Python source, laid out as Ruff would lay it out.

Text from a case enters the code through `quoted`, `docstring` and `identifier` alone, so it cannot become code.
"""

import builtins
import keyword
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.text.names import split_humps

WIDTH = 88
INDENT = "    "


@dataclass(frozen=True)
class Brackets:
    """Items that go on one line if they fit, and otherwise on a line each."""

    opening: str
    items: Sequence["Code"]
    closing: str


Code = str | Brackets | tuple["Code", ...]
"""A piece of source, or several in a row."""


def call(function: Code, *arguments: Code, **keywords: Code) -> Code:
    return function, Brackets("(", [*arguments, *((f"{name}=", value) for name, value in keywords.items())], ")")


def listing(items: Iterable[Code]) -> Code:
    return Brackets("[", list(items), "]")


def row(*items: Code) -> Code:
    """A tuple of two items or more."""
    return Brackets("(", items, ")")


def mapping(items: Iterable[tuple[str, Code]]) -> Code:
    return Brackets("{", [(quoted(key), ": ", value) for key, value in items], "}")


def constant(value: Any) -> Code:
    """A JSON value as a Python literal."""
    if isinstance(value, dict):
        return mapping((key, constant(item)) for key, item in value.items())
    if isinstance(value, list):
        return listing(map(constant, value))
    if isinstance(value, float):
        return repr(value).replace("e+", "e") if math.isfinite(value) else f'float("{value}")'
    return quoted(value) if isinstance(value, str) else repr(value)


def escaped(text: str, quote: str = '"') -> str:
    """Text as it stands between quotes."""
    return "".join(
        f"\\{sign}" if sign in (quote, "\\") else sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text
    )


def quote_for(text: str) -> str:
    return "'" if text.count('"') > text.count("'") else '"'


def quoted(text: str) -> str:
    quote = quote_for(text)
    return f"{quote}{escaped(text, quote)}{quote}"


def docstring(text: str) -> str:
    words = " ".join(text.split())
    return f'"""{escaped(words)}{"" if words.endswith((".", "?", "!", "。")) else "."}"""'


def identifier(text: str) -> str:
    """Text as a snake_case name, which may still be empty or start with a digit."""
    letters = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", split_humps(text)).lower())
    return re.sub("_+", "_", "".join(sign if f"a{sign}".isidentifier() else "_" for sign in letters)).strip("_")


class Names:
    """Hands out names that differ from each other and from those that Python keeps."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = {*taken, *keyword.kwlist, *dir(builtins)}

    def new(self, wish: str, prefix: str = "") -> str:
        stem = prefix + (identifier(wish) or "unnamed")
        stem = stem if stem.isidentifier() else f"the_{stem}"
        name, number = stem, 1
        while name in self.taken:
            number += 1
            name = f"{stem}_{number}"
        self.taken.add(name)
        return name


def _pieces(code: Code) -> Iterator[str | Brackets]:
    if isinstance(code, tuple):
        for part in code:
            yield from _pieces(part)
    else:
        yield code


def flat(code: Code) -> str:
    return "".join(
        piece if isinstance(piece, str) else f"{piece.opening}{', '.join(map(flat, piece.items))}{piece.closing}"
        for piece in _pieces(code)
    )


def width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(sign) in "WF" for sign in text if not sign.isascii())


def lines(code: Code, depth: int = 0) -> list[str]:
    """One statement. If it is too long, its last brackets open up."""
    indent, pieces = INDENT * depth, list(_pieces(code))
    places = [index for index, piece in enumerate(pieces) if isinstance(piece, Brackets) and piece.items]
    if width(indent + flat(code)) <= WIDTH:
        return [indent + flat(code)]
    if not places:
        target, value = flat(tuple(pieces[:-1])), f"{indent}{INDENT}{flat(pieces[-1])}"
        wraps = target.endswith(" = ") and width(value) <= WIDTH
        return [f"{indent}{target}(", value, f"{indent})"] if wraps else [indent + flat(code)]
    last = pieces[places[-1]]
    assert isinstance(last, Brackets)
    return [
        *lines((*pieces[: places[-1]], last.opening), depth),
        *(line for item in last.items for line in lines((item, ","), depth + 1)),
        indent + last.closing + flat(tuple(pieces[places[-1] + 1 :])),
    ]
