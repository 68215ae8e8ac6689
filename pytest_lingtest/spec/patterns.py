"""Regular expressions as specs hold them: ECMA-262 by the standard, and often Java's, Python's or Ruby's in fact."""

import re
from functools import lru_cache
from typing import Any

# The generator tries many short texts. A response may hold a long one, where a look-around takes a step a character.
_MAX_STEPS = {"request": 100_000, "response": 1_000_000}
_MAX_UNROLLED_SIZE = 1_000_000
_DELIMITED = re.compile(r"/(\^.*|.*\$)/([gimsux]*)", re.DOTALL)
_PIECE = re.compile(r"\\[pP]\{\w+\}|\\.|\[:\^?\w+:\]|\{\d+(?:,\d*)?\}|.", re.DOTALL)
_JAVA_CLASSES = {
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "XDigit": "0-9a-fA-F",
    "Upper": "A-Z",
    "Lower": "a-z",
    "ASCII": r"\x00-\x7f",
    "Print": r"\x20-\x7e",
    "Graph": r"\x21-\x7e",
    "Space": r"\s",
    "Blank": r" \t",
    "Punct": r"!-/:-@\x5b-\x60\x7b-\x7e",
}
_POSIX_CLASSES = {f"[:{name.lower()}:]": members for name, members in _JAVA_CLASSES.items()} | {"[:word:]": r"\w"}
_ANCHORS = {r"\A": "^", r"\Z": "$", r"\z": "$"}
_CLASS_ESCAPES = frozenset({r"\w", r"\d", r"\s", r"\W", r"\D", r"\S"})


def regex_options(direction: str) -> Any:
    import jsonschema_rs

    return jsonschema_rs.FancyRegexOptions(backtrack_limit=_MAX_STEPS[direction])


@lru_cache(maxsize=4096)
def usable(pattern: str) -> str | None:
    """The pattern in a form that compiles, or None."""
    if delimited := _DELIMITED.fullmatch(pattern):
        pattern = ("(?i)" if "i" in delimited[2] else "") + delimited[1]
    if _unrolled_size(pattern) > _MAX_UNROLLED_SIZE:
        return None
    return next((candidate for candidate in (_translated(pattern), pattern) if _matcher(candidate)), None)


def matches(pattern: str, text: str) -> bool:
    """Whether a pattern is found in a text, in bounded time. One that cannot be used rules nothing out."""
    candidate = usable(pattern)
    return candidate is None or bool(_matcher(candidate).is_valid(text))


def _unrolled_size(pattern: str) -> int:
    """The regex engine unrolls counted repeats before it checks any limit, and aborts when memory runs out."""
    sizes, last = [0], 0
    for piece in _PIECE.findall(re.sub(r"(\\.)|\[(?:\\.|[^\]\\])*+\]", lambda found: found[1] or "x", pattern)):
        if piece == "(":
            sizes.append(0)
        elif count := re.match(r"\{(\d{1,9})", piece):
            sizes[-1] += last * max(int(count[1]) - 1, 0)
        else:
            last = sizes.pop() if piece == ")" and len(sizes) > 1 else 1
            sizes[-1] += last
    return sum(sizes)


@lru_cache(maxsize=512)
def _matcher(pattern: str) -> Any:
    import jsonschema_rs

    try:
        return jsonschema_rs.Draft202012Validator({"pattern": pattern}, pattern_options=regex_options("request"))
    except ValueError:
        return None


def _translated(pattern: str) -> str:
    """Other languages' anchors and classes, and the needless escapes that JavaScript allows."""
    pieces = _PIECE.findall(pattern)
    written, in_class = [], False
    for index, piece in enumerate(pieces):
        if piece[:3] == r"\p{" and (members := _JAVA_CLASSES.get(piece[3:-1])):
            written.append(members if in_class else f"[{members}]")
        elif in_class and piece in _POSIX_CLASSES:
            written.append(_POSIX_CLASSES[piece])
        elif len(piece) == 2 and not piece[1].isalnum() and piece[1] not in r"\^$.|?*+()[]{}/-":
            written.append(piece[1])
        elif in_class:
            beside_a_class = piece == "-" and _CLASS_ESCAPES & set(pieces[index - 1 : index + 2])
            written.append("\\" + piece if beside_a_class or piece == "[" else piece)
        else:
            written.append("\\" + piece if piece in ("{", "}", "]") else _ANCHORS.get(piece, piece))
        in_class = piece != "]" if in_class else piece == "["
    return "".join(written)
