"""What the inputs of a list are likely to mean, by their names. Calibration tries each before it is demanded."""

import re
from collections.abc import Collection, Iterable, Sequence
from enum import Enum, auto
from typing import Literal, NamedTuple

from pytest_lingtest.model import vocabulary
from pytest_lingtest.model.names import Words, words
from pytest_lingtest.request.slots import Slot


class Purpose(Enum):
    SIZE = auto()
    OFFSET = auto()
    PAGE = auto()
    CURSOR = auto()
    SORT = auto()
    DIRECTION = auto()
    FILTER = auto()
    OTHER = auto()


def purpose_of(slot: Slot, options: Sequence[object]) -> Purpose:
    """`options` are those of its enum, or of its items'."""
    name = words(slot.name)
    is_number, said = slot.type in ("integer", "number"), {str(option).lower() for option in options if option}
    if name in vocabulary.SIZE_NAMES and (is_number or "limit" in name or "page" in name):
        return Purpose.SIZE
    if is_number and name in vocabulary.OFFSET_NAMES | vocabulary.PAGE_NAMES:
        return Purpose.PAGE if name in vocabulary.PAGE_NAMES else Purpose.OFFSET
    if vocabulary.CURSOR.intersection(name[-1:]):
        return Purpose.CURSOR
    directions = vocabulary.ASCENDING | vocabulary.DESCENDING
    if (said and said <= directions) or (slot.type == "boolean" and directions.intersection(name)):
        return Purpose.DIRECTION
    if (name in vocabulary.SORT or "sort" in name) and not is_number:
        return (
            Purpose.DIRECTION if {"direction", "dir"}.intersection(name) or name == ("sort", "order") else Purpose.SORT
        )
    return Purpose.OTHER if vocabulary.NOT_A_FILTER.intersection(name[-1:]) else Purpose.FILTER


def may_take_a_cursor(slot: Slot) -> bool:
    return words(slot.name) in vocabulary.CURSOR_NAMES or purpose_of(slot, ()) is Purpose.CURSOR


def may_follow_an_id(slot: Slot) -> bool:
    """As `starting_after` takes the id of the last item."""
    return "after" in words(slot.name) and "format" not in slot.schema


def is_next(names: Iterable[str]) -> bool:
    """Whether a header, or a field with those around it, may lead to the next page."""
    said = [word for name in names for word in words(name)]
    return vocabulary.NEXT in said or bool(vocabulary.CURSOR.intersection(said[-1:]))


def is_total(name: str) -> bool:
    return bool(vocabulary.TOTAL.intersection(words(name))) and "page" not in words(name)


def counts_pages(name: str) -> bool:
    said = words(name)
    return name.lower() == "pages" or ("page" in said and bool((vocabulary.TOTAL | {"last", "num"}).intersection(said)))


class Criterion(NamedTuple):
    """What a filter asks. `fields` are the names that its field may have, the likeliest first."""

    fields: Sequence[Words]
    bound: Literal["lower", "upper"] | None = None
    is_negated: bool = False
    is_about_null: bool = False
    is_search: bool = False


def criterion_of(names: Sequence[str], nouns: Collection[Words]) -> Criterion:
    """`names` lead to the input, as in ["tasks", "due", "before"]; `nouns` are those of the listed things."""
    whole = tuple(word for name in names[len(names) > 1 and words(names[0]) in nouns :] for word in words(name))
    bounds = [word for word in whole if word in vocabulary.LOWER_BOUND | vocabulary.UPPER_BOUND]
    # In start_time_before, the last word is the bound; in min_start_time, the first.
    bound = bounds[-1] if bounds and bounds[-1] == whole[-1] else next(iter(bounds), None)
    marks = vocabulary.NEGATION | vocabulary.NULLNESS | vocabulary.MATCHING
    field = tuple(word for word in whole if word not in marks and word != bound)
    return Criterion(
        [whole, field],
        bound=None if bound is None else "lower" if bound in vocabulary.LOWER_BOUND else "upper",
        is_negated=bool(vocabulary.NEGATION.intersection(whole)),
        is_about_null=bool(vocabulary.NULLNESS.intersection(whole)),
        is_search=bool(vocabulary.SEARCH_NAMES.intersection(whole)),
    )


def is_same_field(asked: Words, names: Sequence[str]) -> bool:
    """`project` may be `project_id` or `project.id`, `created` may be `created_at`, and `active` may be `is_active`."""
    shown = tuple(word for name in names for word in words(name))
    plain = [tuple(it for it in each if it != "is") for each in (asked, shown)]
    short = [it[:-1] if len(it) > 1 and it[-1] in vocabulary.ID | vocabulary.TIME_SUFFIXES else it for it in plain]
    return bool(asked) and (plain[0] == plain[1] or _stems(short[0]) == _stems(short[1]))


def _stems(name: Words) -> list[str]:
    """`released_after` is about the `release_date`."""
    return [re.sub("ed?$", "", word) for word in name]


def sort_option(option: str) -> tuple[Words, bool | None]:
    """The field that an option such as "-price" or "NAME_DESC" sorts by, and whether downwards, if it says."""
    said = words(option)
    field = tuple(word for word in said if word not in vocabulary.ASCENDING | vocabulary.DESCENDING)
    if re.match(r"\s*-", option) or vocabulary.DESCENDING.intersection(said):
        return field, True
    return field, False if field != said else None
