"""The assertions that tell a reply from what it was before a write."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pytest_lingtest.calibrate.behaviour.amounts import is_a_decimal
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.model import traits, words
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.run.checks.equivalence import is_equivalent, plain_value
from pytest_lingtest.run.response import Response
from pytest_lingtest.snapshot import form_of
from pytest_lingtest.text.record import ABSENT

_MAX_DEPTH = 3
_MAX_COLUMNS = 6
_MAX_ROWS = 5


class SentField(NamedTuple):
    """A field of a write's body, as the case writes it and as it was sent."""

    name: str
    template: Any
    value: Any

    def shows_in(self, name: str, value: Any) -> bool:
        """Under another name, a number may be the same by chance."""
        is_named = words(self.name)[-2:] == words(name)[-2:]
        return (is_named or form_of(self.value) in ("date-time", "uuid")) and is_equivalent(value, self.value)


def changes(known: Known, old: Response, new: Response, sent: Sequence[SentField] = ()) -> Iterator[Json]:
    """What the write has sent may show under another name, and a time in another zone."""
    before, after = (dict(outline(it.json)) for it in (old, new))
    for place, value in after.items() if old.status < 300 else ():
        was, path, name = before.get(place), json_path(place), str(place[-1]) if place else ""
        if isinstance(value, list):
            yield from [{"jsonpath": path, "count": len(value)}] * (
                len(value) != len(was if isinstance(was, list) else [])
            )
        elif value != was and known.prober.constants.allows(name, value):
            yield {"jsonpath": path, "equals": value}
        elif value != was and (same := [it.template for it in sent if it.shows_in(name, value)]):
            yield {"jsonpath": path, "equivalent": same[0]}
        elif was is None and value is not None:
            yield {"jsonpath": path, "not_equals": None}


def figures(known: Known, summary: Response) -> list[Json]:
    """The numbers of a summary, and those in its rows, whose order may rest on names that differ in each run."""
    allows, found = known.prober.constants.allows, list[Json]()
    for place, value in outline(summary.json) if summary.status < 300 else ():
        if _is_a_figure(value) and allows(str(place[-1]) if place else "", value):
            found.append({"jsonpath": json_path(place), "equals": value})
        elif isinstance(value, list) and 0 < len(value) <= _MAX_ROWS and all(isinstance(it, dict) for it in value):
            columns = ((name, [row.get(name) for row in value]) for name in value[0])
            found += [
                {
                    "jsonpath": f"{json_path(place)}[*]{json_path((name,))[1:]}",
                    "same_items": sorted(cells, key=plain_value),
                }
                for name, cells in columns
                if all(map(_is_a_figure, cells)) and allows(name, cells)
            ][:_MAX_COLUMNS]
    return found


def _is_a_figure(value: Any) -> bool:
    return type(value) in (int, float) or is_a_decimal(value)


def outline(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """The fields of a thing and of its parts. An embedded thing with a number as its id is no part."""
    if not isinstance(value, dict):
        yield from [(place, value)] * (value is not ABSENT)
        return
    key = traits.id_field(value)
    is_embedded = (
        bool(place) and key is not None and isinstance(value[key], int) and not traits.is_envelope(str(place[-1]))
    )
    for name, item in value.items() if len(place) < _MAX_DEPTH and not is_embedded else ():
        yield from outline(item, (*place, name))
