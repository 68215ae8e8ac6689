"""A list with three members of our own in it, asked in such a way that other data changes no answer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.inputs import Inputs
from pytest_lingtest.calibrate.behaviour.members import Members
from pytest_lingtest.calibrate.behaviour.pagers import Pager, first_page, sized
from pytest_lingtest.calibrate.behaviour.probes import Json, Probe
from pytest_lingtest.calibrate.behaviour.steps import checked, step_of, succeeded
from pytest_lingtest.cases.steps import MAX_PAGES
from pytest_lingtest.generate.oracles import BaseCase, Edit
from pytest_lingtest.model import queries
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.run.checks.jsonpath import select
from pytest_lingtest.run.response import Response
from pytest_lingtest.text.jsontext import json_or_text
from pytest_lingtest.text.record import ABSENT

RETRY = {"timeout_s": 1, "every_s": 0.3}
"""What other workers add or delete while we turn the pages may shift an item out of sight."""


@dataclass(frozen=True)
class Cell:
    """A field of a member as the list shows it. `template` is how a case can write that value, or `ABSENT`."""

    value: Any
    template: Any = ABSENT


@dataclass(frozen=True)
class Total:
    """Where a reply says how many things there are: at a place in its body, or in a header, which may be JSON."""

    place: Place = ()
    header: str | None = None

    def assertion(self, number: int) -> Json:
        if self.header is None:
            return {"jsonpath": json_path(self.place), "equals": number}
        if self.place:
            return {"header": self.header, "matches": rf'"{re.escape(str(self.place[-1]))}": *{number}\b'}
        return {"header": self.header, "equals": str(number)}


def counts_its_page(totals: Mapping[Total, int], array: str, items: int, size: int) -> list[Json]:
    """The assertion that the total is the number of items, unless the page is full. It holds with any data."""
    places = [it.place for it, number in totals.items() if number == items and it.header is None]
    paths = [f"$[?length({array}) == {json_path(place)} || length({array}) == {size}]" for place in places[:1]]
    return [{"jsonpath": path, "exists": True} for path in paths]


@dataclass(frozen=True)
class Answer:
    """`members` are the indexes of ours, in the order of the list."""

    members: list[int]
    items: list[Any]
    totals: dict[Total, int]
    curl: str


@dataclass
class Listing:
    """`keys` are the members' placeholders for the field `key`. `scope` narrows the list, and `pager` walks it.

    If it `is_exact`, the list in its scope has our members and nothing else, whatever else the server holds.
    """

    base: BaseCase
    inputs: Inputs
    members: Members
    needs: Sequence[str]
    items: Place = ()
    key: Place = ()
    keys: Sequence[str] = ()
    is_text_key: bool = True
    scope: Sequence[Edit] = ()
    pager: Pager | None = None
    is_exact: bool = False
    totals: Sequence[Total] = ()
    rows: list[dict[Place, Cell]] = field(default_factory=list)
    is_of_links: bool = False
    """Whether it shows things that were made elsewhere, as a list of favourites does."""
    empty_parents: Sequence[str] = ()
    """What a filter is tried with. Each request needs them, so that all the list's cases share one set of things."""

    @property
    def everyone(self) -> list[int]:
        return list(range(len(self.keys)))

    def request(self, edits: Sequence[Edit] = ()) -> Json:
        """In the scope, and to the last page."""
        if self.pager is None:
            return self.page([*([] if self.is_exact or self.scope else sized(self.inputs)), *edits])
        return self.walk(self.pager, [*sized(self.inputs), *edits], max=MAX_PAGES) | {"poll": RETRY}

    def page(self, edits: Sequence[Edit]) -> Json:
        """A fault in other people's items is the happy case's to report."""
        step = step_of(self.base, [*self.scope, *edits], **({} if self.is_exact else {"contract": False}))
        assert step is not None  # the judge allows any read
        return step | {"needs": [*self.needs, *self.empty_parents]}

    def walk(self, pager: Pager, edits: Sequence[Edit], **bounds: int) -> Json:
        return self.page([*first_page(pager), *edits]) | {"pages": pager.pages | bounds}

    def array(self, step: Json) -> str:
        return "$" if "pages" in step else json_path(self.items)

    def path_of_keys(self, step: Json) -> str:
        return f"{self.array(step)}[*]{json_path(self.key)[1:]}"

    def path_of(self, step: Json, members: Sequence[int]) -> str:
        """The JSONPath of some members."""
        quote, key = "'" * self.is_text_key, json_path(self.key)[1:]
        return f"{self.array(step)}[?{' || '.join(f'@{key} == {quote}{self.keys[it]}{quote}' for it in members)}]"

    def ask(self, probe: Probe, step: Json) -> Answer | None:
        """None if it is refused, or its pages lead nowhere."""
        outcome = probe.send({key: value for key, value in step.items() if key != "poll"})
        reply = outcome.response.json
        if not succeeded(outcome) or reply is ABSENT or any(it.check == "pages" for it in outcome.failures):
            return None
        items = [node.value for node in select(f"{self.array(step)}[*]", reply)]
        ours = [probe.value(key) for key in self.keys]
        shown = (node.value for node in select(self.path_of_keys(step), reply))
        numbers = dict(totals_in(outcome.response))
        return Answer([ours.index(key) for key in shown if key in ours], items, numbers, probe.curl())

    def item(self, probe: Probe, answer: Answer, member: int) -> Any:
        key = probe.value(self.keys[member])
        return next((item for item in answer.items if dict(fields_of(item)).get(self.key) == key), None)

    def expecting(self, step: Json, members: Sequence[int]) -> Json:
        """The step with the assertion that, of ours, it gives these members."""
        kept, dropped = [self.keys[it] for it in members], [it for n, it in enumerate(self.keys) if n not in members]
        if self.is_exact:
            totals = [total.assertion(len(kept)) for total in self.totals if "pages" not in step]
            return checked(step, [{"jsonpath": self.path_of_keys(step), "same_items": kept}, *totals])
        operators = {"contains": kept, "not_contains": dropped, "distinct": bool(kept)}
        return checked(
            step, [{"jsonpath": self.path_of_keys(step)} | {name: it for name, it in operators.items() if it}]
        )

    def in_order(self, step: Json, members: Sequence[int]) -> Json:
        ours = f"{self.path_of(step, self.everyone)}{json_path(self.key)[1:]}"
        path = self.path_of_keys(step) if self.is_exact else ours
        return checked(step, [{"jsonpath": path, "items_equal": [self.keys[it] for it in members]}])

    def narrowed(self, scope: Sequence[Edit]) -> "Listing":
        return replace(self, scope=scope, pager=None, is_exact=True)

    def column(self, place: Place) -> list[Cell]:
        return [row.get(place, Cell(None)) for row in self.rows]


def totals_in(response: Response) -> Iterator[tuple[Total, int]]:
    for header, holder in ((None, response.json), *((name, json_or_text(it)) for name, it in response.headers.items())):
        for place, value in [((), holder)] if header and type(holder) is int else fields_of(holder):
            is_outside = not any(isinstance(step, int) for step in place)
            if type(value) is int and is_outside and queries.is_total(str(place[-1] if place else header)):
                yield Total(place, header), value
