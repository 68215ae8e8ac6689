"""Readable texts that match a pattern, the same on every machine and with every version of our dependencies."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random

from pytest_lingtest.request.values.plausible import WORD
from pytest_lingtest.spec import patterns

_TOKEN = re.compile(
    r"""\[\^?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]
      | \\[pPux]\{[^}]*\} | \\[pP]\w | \\u[0-9a-fA-F]{4} | \\x[0-9a-fA-F]{2} | \\k<\w+> | \\.
      | \(\?[a-z-]+\) | \((?:\?(?:<?[=!]|P?<\w+>|[a-z-]*:|>))?
      | (?:[*+?]|\{\d+(?:,\d*)?\})[?+]? | .""",
    re.VERBOSE | re.DOTALL,
)
_QUANTIFIER = re.compile(r"([*+?])[?+]?|\{(\d+)(,?)(\d*)\}[?+]?")
_ASCII = string.ascii_letters + string.digits + "-_.!@#$%&*+=:/,;?~^|()[]{}<>'\"`\\ "
_FURTHER = "éÅßяЯαΩ中文あア한אعก€😀\t\n"
_ENDLESS = 10**9
_ATTEMPTS = 200


@dataclass
class _Piece:
    """One character of a class, or a group of alternatives, with how often it repeats."""

    atom: str = ""
    options: list[list["_Piece"]] = field(default_factory=list)
    name: str = ""
    least: int = 1
    most: int = 1


def texts_matching(pattern: str, least: int, most: int) -> Iterator[str]:
    """Texts within the length limits that follow a pattern. Look-arounds are not followed, so the caller checks."""
    root = _Piece(options=_options(iter(_TOKEN.findall(pattern)), [0]))
    seen = set()
    try:
        shortest = len(_Writer(0, None, most).write(root))
        for attempt in range(_ATTEMPTS if least < 1000 else 8):
            chance = Random(attempt) if attempt > 2 else None
            wish = (len(WORD), 1, least)[attempt] if chance is None else least + int(chance.random() * 16)
            spare = max(min(wish, most), least) - shortest
            text = _Writer(spare, chance, most, groups_grow=attempt > 0).write(root)
            # A pattern without anchors leaves room on either side.
            for padded in (text, text.ljust(least, "x"), text.rjust(least, "x")):
                if least <= len(padded) <= most and padded not in seen and (padded or attempt > 2):
                    seen.add(padded)
                    yield padded
    except OverflowError:
        return


def _options(tokens: Iterator[str], groups: list[int]) -> list[list[_Piece]]:
    options: list[list[_Piece]] = [[]]
    for token in tokens:
        if token == ")":
            break
        if token == "|":
            options.append([])
        elif quantifier := _QUANTIFIER.fullmatch(token):
            for piece in options[-1][-1:]:
                piece.least, piece.most = _bounds(quantifier)
        elif token.startswith("(") and not token.endswith(")"):
            options[-1].append(_group(token, tokens, groups))
        elif token not in ("^", "$", r"\b", r"\B") and not token.startswith("("):
            options[-1].append(_Piece(token))
    return options


def _group(opening: str, tokens: Iterator[str], groups: list[int]) -> _Piece:
    name = ""
    if opening == "(" or re.search(r"<\w+>", opening):
        groups[0] += 1
        name = rf"\{groups[0]}" if opening == "(" else rf"\k{opening.lstrip('(?P')}"
    options = _options(tokens, groups)
    return _Piece(options=[[]] if opening.endswith(("=", "!")) else options, name=name)


def _bounds(quantifier: re.Match[str]) -> tuple[int, int]:
    if quantifier[1]:
        return {"*": (0, _ENDLESS), "+": (1, _ENDLESS), "?": (0, 1)}[quantifier[1]]
    return int(quantifier[2]), int(quantifier[4] or (_ENDLESS if quantifier[3] else quantifier[2]))


@dataclass
class _Writer:
    """Spends `spare` characters on the first repeats that take them. With `chance`, its choices vary."""

    spare: int
    chance: Random | None
    most: int
    groups_grow: bool = True
    steps: int = 0
    position: int = 0
    captured: dict[str, str] = field(default_factory=dict)

    def write(self, piece: _Piece) -> str:
        self.position = self.position if piece.atom and piece.most == 1 else 0
        parts = [self._once(piece) for _ in range(piece.least)]
        grows = self.groups_grow or (piece.atom and piece.most > 1)
        while grows and self.spare > 0 and len(parts) < piece.most and self._pick(8) != 7:
            parts.append(self._once(piece))
            self.spare -= len(parts[-1]) or 1
        return "".join(parts)

    def _once(self, piece: _Piece) -> str:
        self.steps += 1
        if self.steps > 4 * min(self.most, 5000) + 2000:
            raise OverflowError
        if not piece.atom:
            self.captured[piece.name] = "".join(map(self.write, piece.options[self._pick(len(piece.options))]))
            return self.captured[piece.name]
        if piece.atom in self.captured:
            return self.captured[piece.atom]
        allowed = _allowed(piece.atom)
        self.position += 1
        if self.chance and len(allowed) > 1:
            kinds = [kind for kind in _by_kind(allowed) if kind]
            kind = kinds[self._pick(len(kinds))]
            return kind[self._pick(min(len(kind), 26))]
        for word in (WORD, WORD.upper(), "123456789", "ABC"):
            if all(letter in allowed for letter in word):
                return word[(self.position - 1) % len(word)]
        return allowed[:1]

    def _pick(self, choices: int) -> int:
        # Only random() is promised to give the same numbers in every Python.
        return int(self.chance.random() * choices) if self.chance else 0


@lru_cache(maxsize=1024)
def _by_kind(allowed: str) -> list[str]:
    tests = (str.islower, str.isupper, str.isdigit, lambda letter: not letter.isalnum() and letter != " ")
    return ["".join(filter(test, allowed)) for test in tests] if allowed.strip() and allowed.isascii() else [allowed]


@lru_cache(maxsize=4096)
def _allowed(atom: str) -> str:
    """The characters that a class takes: plain ones if there are any."""
    if len(atom) == 1 and atom != ".":
        return atom
    codes = [int(code, 16) for code in re.findall(r"\\[ux]\{?([0-9a-fA-F]{2,4})", atom)]
    named = atom + "".join(chr(code) for code in codes if not 0xD800 <= code < 0xE000)
    for letters in (_ASCII, _FURTHER + named):
        if found := "".join(letter for letter in letters if patterns.matches(f"^(?:{atom})$", letter)):
            return found
    return ""
