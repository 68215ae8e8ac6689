"""Where a list's items are, and how one gets from a page to the next."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.inputs import Inputs
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.generate.oracles import Edit
from pytest_lingtest.model import queries
from pytest_lingtest.model.queries import Purpose
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.run.response import Response
from pytest_lingtest.text.pointers import pointer

_LARGE_PAGE = 100


@dataclass(frozen=True)
class Pager:
    """`pages` is the step's key. `slot` is the input that moves on, unless a link does."""

    pages: Json
    slot: Slot | None = None


def is_a_page(response: Response) -> bool:
    """A thing with an id may hold a list too."""
    return place_of_items(response.json) is not None and not (isinstance(response.json, dict) and "id" in response.json)


def place_of_items(reply: Any) -> Place | None:
    """The reply itself, or the longest list of objects in its envelope."""
    if isinstance(reply, list):
        return ()
    found = dict(_lists(reply, ()))
    return max(found, key=lambda place: len(found[place]), default=None)


def _lists(value: Any, place: Place) -> Iterator[tuple[Place, list[Any]]]:
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        yield place, value
    elif isinstance(value, dict) and len(place) < 2:
        for name, inner in value.items():
            yield from _lists(inner, (*place, name))


def sized(inputs: Inputs, size: int | None = None) -> list[Edit]:
    """The edit that asks for pages of a size, or for large ones."""
    if (slot := inputs.first(Purpose.SIZE)) is None:
        return []
    size = size or min(_LARGE_PAGE, int(slot.schema.get("maximum", _LARGE_PAGE)))
    return [(slot.place, str(size) if slot.type == "string" else size)] if size >= slot.schema.get("minimum", 0) else []


def pagers(inputs: Inputs, page: Response, items: Place) -> Iterator[Pager]:
    """The ways on that a page suggests, the server's own first. Links show only on a page that is not the last."""
    where = {"items": json_path(items)} if items else {}
    if "next" in page.as_httpx.links:
        yield Pager({"next": "header:Link"} | where)
    envelope = [(place, it) for place, it in fields_of(page.json) if not any(isinstance(step, int) for step in place)]
    offers = [(f"header:{name}", it) for name, it in page.headers.items() if queries.is_next([name])]
    offers += [(json_path(place), it) for place, it in envelope if queries.is_next(map(str, place))]
    # `from` and `after` may be cursors, but are filters beside one that is named so.
    cursor = inputs.first(Purpose.CURSOR) or next(filter(queries.may_take_a_cursor, inputs.all), None)
    for source, value in offers:
        if (isinstance(value, str) and re.match(r"https?://|[/?]", value)) or (value is None and cursor is None):
            yield Pager({"next": source} | where)
        elif cursor and not isinstance(value, bool):
            yield Pager({"next": source, "into": pointer(*cursor.place)} | where, cursor)
    if cursor and not offers and queries.may_follow_an_id(cursor):
        yield Pager({"next": f"{json_path(items)}[-1].id", "into": pointer(*cursor.place)} | where, cursor)
    for purpose, by in ((Purpose.OFFSET, "offset"), (Purpose.PAGE, "page")):
        if slot := inputs.first(purpose):
            yield Pager({"by": by, "into": pointer(*slot.place)} | where, slot)


def first_page(pager: Pager) -> list[Edit]:
    """Pages that count from 0 must say so, since `pages` starts from 1."""
    slot = pager.slot
    counts_from_0 = (
        slot and pager.pages.get("by") == "page" and 0 in (slot.schema.get("default"), slot.schema.get("minimum"))
    )
    return [(slot.place, 0)] if slot and counts_from_0 and slot.schema.get("default") != 1 else []
