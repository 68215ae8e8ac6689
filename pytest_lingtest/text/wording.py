"""Helpers for the wording of messages."""

from collections.abc import Iterable, Sequence


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."


def listed(names: Sequence[str], most: int, separator: str = ", ") -> str:
    """The first `most` on one line, and how many more there are."""
    return separator.join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def first_lines(lines: Sequence[str], most: int, indent: str = "") -> list[str]:
    """The first `most`, and a line that counts the rest, unless that line would stand for only one."""
    shown = lines if len(lines) <= most + 1 else [*lines[:most], f"... and {len(lines) - most:,} more"]
    return [indent + line for line in shown]


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that this one is probably a typo of, if any."""
    from difflib import get_close_matches

    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[close[0]] if close else None


def suggestion(word: str, known: Iterable[str]) -> str | None:
    """A question that names the known word which was probably meant."""
    meant = closest(word, known)
    return f'Did you mean "{meant}"?' if meant else None
