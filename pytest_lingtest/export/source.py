"""Pieces of Python source, one line each, and the formatter that lays a whole module out.

Text from a case enters the code only through `literal`, `escaped` and `identifier`, so it cannot become code.
"""

import builtins
import keyword
import math
import re
import subprocess
import sys
import unicodedata
from collections.abc import Iterable
from typing import Any

from pytest_lingtest.errors import InputError
from pytest_lingtest.text.names import split_humps

INDENT = "    "


def format_module(source: str) -> str:
    """Ruff's default style. -P and --isolated keep the project's own modules and Ruff settings out."""
    command = [sys.executable, "-P", "-m", "ruff", "format", "--isolated", "--no-cache", "--target-version=py311", "-"]
    done = subprocess.run(command, input=source, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise InputError(f"Ruff could not format the export: {done.stderr.strip()}")
    return done.stdout


def indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line for line in lines]


def call(function: str, *arguments: str, **keywords: str) -> str:
    return f"{function}({', '.join([*arguments, *(f'{name}={value}' for name, value in keywords.items())])})"


def list_of(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def tuple_of(*items: str) -> str:
    """A tuple of two items or more."""
    return f"({', '.join(items)})"


def dict_of(items: Iterable[tuple[str, str]]) -> str:
    return "{" + ", ".join(f"{literal(key)}: {value}" for key, value in items) + "}"


def literal(value: Any) -> str:
    """A JSON value as a Python literal. Only a variable from the settings can be infinite, and it comes bare."""
    return f"float('{value}')" if isinstance(value, float) and not math.isfinite(value) else repr(value)


def escaped(text: str) -> str:
    """Text that is safe between double quotes."""
    return "".join('\\"' if char == '"' else repr(char)[1:-1] for char in text)


def docstring(text: str) -> str:
    words = " ".join(text.split())
    return f'"""{escaped(words)}{"" if words.endswith((".", "?", "!", "。")) else "."}"""'


def identifier(text: str) -> str:
    """Text as a snake_case name, which may still be empty or start with a digit."""
    letters = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", split_humps(text)).lower())
    return re.sub("_+", "_", "".join(char if f"a{char}".isidentifier() else "_" for char in letters)).strip("_")


class Names:
    """Makes identifiers that differ from each other, and from Python's keywords and builtins."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = {*taken, *keyword.kwlist, *dir(builtins)}

    def new(self, text: str, prefix: str = "") -> str:
        stem = prefix + (identifier(text) or "unnamed")
        stem = stem if stem.isidentifier() else f"the_{stem}"
        name, number = stem, 1
        while name in self.taken:
            number += 1
            name = f"{stem}_{number}"
        self.taken.add(name)
        return name
