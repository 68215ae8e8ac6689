"""Results that fit in a context window: lists come in pages, and whatever is cut says so."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pytest_lingtest.errors import InputError
from pytest_lingtest.text.jsontext import compact_json
from pytest_lingtest.text.wording import clip, first_lines

PAGE_ITEMS = 100
PAGE_CHARACTERS = 12_000


class PagedResult(NamedTuple):
    """A result that is stored and given out in pages: `summary` on the first, and `items` under `name`."""

    summary: dict[str, Any]
    name: str
    items: list[Any]


def paged(name: str, items: Sequence[Any], page: int) -> dict[str, Any]:
    """One page of a list under `name`, with the page number and the totals."""
    starts, size = [0], 0
    for index, item in enumerate(items):
        length = len(compact_json(item))
        if index > starts[-1] and (index - starts[-1] == PAGE_ITEMS or size + length > PAGE_CHARACTERS):
            starts.append(index)
            size = 0
        size += length
    if page > len(starts):
        raise InputError(f"there is no page {page}", remedy=f"The last is page {len(starts)}.")
    start, end = [*starts, len(items)][page - 1 : page + 1]
    return {"total": len(items), "page": page, "pages": len(starts), name: list(items[start:end])}


def truncated(name: str, value: Any, most: int) -> dict[str, Any]:
    """A value under `name` or, if it is too long, the start of its text and a note that it was cut."""
    text = value if isinstance(value, str) else compact_json(value)
    if len(text) <= most:
        return {name: value}
    return {name: text[:most], f"{name}Cut": f"truncated to the first {most:,} of {len(text):,} characters"}


def first_few(items: Sequence[str], most: int = 10) -> list[str]:
    """The first few lines, and one that counts the rest."""
    return [clip(line, 400) for line in first_lines(items, most)]


def non_empty(**fields: Any) -> dict[str, Any]:
    """The fields that are not None or empty."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {}, ())}
