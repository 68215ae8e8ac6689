"""Finds a value in a text however it was written there: escaped, percent-encoded, in hex or in base64."""

import base64
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from html.entities import codepoint2name
from urllib.parse import quote, quote_plus

# A shorter piece of base64 occurs by chance.
_MIN_BASE64 = 8
_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9_.-]+")
_BACKSLASHES = r"(?:\\|%(?:25)*5[Cc]){0,64}+"
_SHORT_ESCAPES = {" ": "+", "\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f", "/": "~1", "~": "~0"}


def occurrences(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each."""
    forms, anchor = _forms(secret)
    for form in forms:
        start = text.find(form)
        while start >= 0:
            yield start, start + len(form)
            start = text.find(form, start + 1)
    if anchor != secret and anchor in text:
        yield from (found.span() for found in _escaped(secret).finditer(text) if found[0])


def traces(secret: str) -> list[list[str]]:
    """For each way to write a secret, the pieces that a text then has unchanged. All of them are in it."""
    forms, anchor = _forms(secret)
    return [[form] for form in forms] + ([_NEVER_ESCAPED.findall(secret)] if anchor != secret else [])


@lru_cache(maxsize=16384)
def _forms(secret: str) -> tuple[frozenset[str], str]:
    """The secret as it is, in hex and in base64; and its longest piece that no escaping changes.

    A server may echo in base64 the bytes that it got, so each form in which we send a value is encoded too.
    """
    raw = secret.encode(errors="replace")
    sent = {quote(raw, safe=""), quote(raw, safe=","), quote_plus(raw), json.dumps(secret, ensure_ascii=False)[1:-1]}
    in_base64 = (form for text in {secret, *sent} for form in _in_base64(text.encode(errors="replace")))
    return frozenset({secret, raw.hex(), *in_base64}), max(_NEVER_ESCAPED.findall(secret), key=len, default="")


@lru_cache(maxsize=1024)
def _escaped(secret: str) -> re.Pattern[str]:
    """Matches the secret however its characters are escaped, also one escaping inside another."""
    return re.compile("".join(re.escape(char) if _NEVER_ESCAPED.match(char) else _escapes_of(char) for char in secret))


def _escapes_of(char: str) -> str:
    if char == "\\":
        return _BACKSLASHES
    raw, units = char.encode(errors="replace"), char.encode("utf-16-be", errors="replace").hex(" ", 2).split()
    escapes = [
        "".join(f"%(?:25)*{byte:02x}" for byte in raw),
        _BACKSLASHES.join(f"u{unit}" for unit in units),
        _BACKSLASHES.join(f"x{byte:02x}" for byte in raw),
        _BACKSLASHES.join(f"u{byte:04x}" for byte in raw),  # UTF-8 that a server read as Latin-1
        f"x{ord(char):02x}",
        f"u{ord(char):08x}",
        rf"&(?:amp;)*(?:#0*{ord(char)}|#x0*{ord(char):x}|{codepoint2name.get(ord(char), 'apos')});",
        *map(re.escape, (char, raw.decode("latin-1"), _SHORT_ESCAPES.get(char, char))),
    ]
    # An alternative that is listed twice would double the backtracking with each character.
    return f"{_BACKSLASHES}(?i:{'|'.join(dict.fromkeys(escapes))})"


def _in_base64(raw: bytes) -> Iterator[str]:
    """Alone, and at each of the three offsets at which it can lie inside a longer text."""
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(raw).decode()
        for offset in range(3):
            inner = encode(bytes(offset) + raw).decode()[-(-offset * 4 // 3) : (offset + len(raw)) * 4 // 3]
            if len(inner) >= _MIN_BASE64:
                yield inner
