"""The cases of a list that we cannot add to. Each says what is true of any rows, so it holds with other data too."""

import re
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from more_itertools import interleave_longest

from pytest_lingtest.calibrate.behaviour.changes import figures
from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.finding import nobodys
from pytest_lingtest.calibrate.behaviour.inputs import Inputs, names_of
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.listing import RETRY, counts_its_page, totals_in
from pytest_lingtest.calibrate.behaviour.pagers import Pager, first_page, pagers, place_of_items, sized
from pytest_lingtest.calibrate.behaviour.probes import Json, Probe
from pytest_lingtest.calibrate.behaviour.sorting import ways_to_sort
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, in_a_row, rebased, step_of, succeeded
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.generate.oracles import BaseCase, Edit, label
from pytest_lingtest.model import Effect, queries, traits
from pytest_lingtest.model.queries import Purpose
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.run.checks.equivalence import plain_value
from pytest_lingtest.run.checks.jsonpath import select
from pytest_lingtest.run.resources import ResourceError
from pytest_lingtest.text.jsontext import compact_json
from pytest_lingtest.text.record import ABSENT

_MIN_ROWS = 3
_MAX_SORTS = 6
_MAX_WORDS = 3


def row_drafts(known: Known, base: BaseCase) -> list[Draft]:
    inputs = Inputs(base)
    if base.step.endpoint.effect != Effect.READS or base.route.ends_in_key or not inputs.all:
        return []
    filled = _filled(known, base)
    with known.prober.probe() as probe:
        rows = _Rows(known, filled or base, inputs, probe)
        if len(rows.rows) < _MIN_ROWS:
            return []
        filters = [*rows.filters(), *rows.searches()]
        if filled:  # the rows are all ours, so what they show is known too, such as a running balance
            filters = [checked(step, figures(known, probe.send(step).response)) for step in filters]
        found = [
            ("filters", "no row breaks a filter", filters),
            ("sorting", "each sort puts the rows in order", [*rows.sorts()]),
            ("paging", "pages are no larger than asked, and have no row twice", [*rows.pages()]),
        ]
    return [Draft(name, claim, in_a_row(steps)) for name, claim, steps in found]


def _filled(known: Known, base: BaseCase) -> BaseCase | None:
    """A list beneath a thing of ours, such as its ledger or its history, with the writes that give it rows."""
    target = str(base.step.target)
    if not known.is_own(target):
        return None

    def rows_after(names: Sequence[str]) -> int:
        with known.prober.probe() as probe, suppress(ResourceError):
            return len(_Rows(known, rebased(base, base.step.needing(*names)), Inputs(base), probe).rows)
        return 0

    needs, number = list[str](), rows_after([])
    if number >= _MIN_ROWS:
        return None
    for name in (*interleave_longest(*known.children(target)), *known.stages(target)[::-1]):
        if number <= _MIN_ROWS and (more := rows_after([*needs, name])) > number:
            needs, number = [*needs, name], more
    return rebased(base, base.step.needing(*needs)) if needs else None


def other_sorts(known: Known, base: BaseCase, done: Container[Place | None]) -> list[Json]:
    """For a list that we can add to: by the fields in which only other rows differ, such as a total or a rating."""
    inputs = Inputs(base)
    if any(map(known.is_own, base.step.parents)) or not inputs.first(Purpose.SORT):
        return []
    with known.prober.probe() as probe:
        rows = _Rows(known, base, inputs, probe)
        return [*rows.sorts(but=done)] if len(rows.rows) >= _MIN_ROWS else []


class _Rows:
    def __init__(self, known: Known, base: BaseCase, inputs: Inputs, probe: Probe) -> None:
        self._known, self._base, self._inputs, self._probe = known, base, inputs, probe
        optional = (it for it in inputs.of(Purpose.FILTER) if it.is_top_level and it.place[0] == "query")
        self._unfiltered = [(it.place, ABSENT) for it in optional if it.is_sent and not it.required]
        reply = probe.send(self._step([]), is_first=True).response.json
        self._items = place_of_items(reply)
        self._array = json_path(self._items or ())
        items = select(f"{self._array}[*]", reply) if self._items is not None else []
        self._orders: list[tuple[Sequence[Edit], Place, str]] = []
        self.rows = [dict(fields_of(node.value)) for node in items if isinstance(node.value, dict)]

    def _step(self, edits: Sequence[Edit], *assertions: Json) -> Json:
        step = step_of(self._base, [*self._unfiltered, *edits], contract=False)
        assert step is not None  # the judge allows any read
        return checked(step, assertions)

    def _holds(self, step: Json, *, may_be_empty: bool = False) -> bool | None:
        """None if it is refused, or gives no rows to judge."""
        outcome = self._probe.send(step)
        has_rows = may_be_empty or "pages" in step or select(f"{self._array}[*]", outcome.response.json)
        return not outcome.failures if succeeded(outcome) and has_rows else None

    def _columns(self) -> Iterator[tuple[Place, list[Any]]]:
        for place in self.rows[0]:
            values = [row.get(place) for row in self.rows]
            if all(isinstance(step, str) for step in place) and not any(isinstance(it, list) for it in values):
                yield place, values

    def filters(self) -> Iterator[Json]:
        """With a value that some row breaks, so that the filter is seen to work."""
        for slot in self._inputs.of(Purpose.FILTER):
            criterion = queries.criterion_of(names_of(slot), self._base.step.endpoint.nouns)
            named = ((name, column) for name in criterion.fields for column in self._columns())
            columns = (it for name, it in named if queries.is_same_field(name, [*map(str, it[0])]))
            place, values = next(columns, ((), []))
            usable = sorted(
                {
                    it
                    for it in values
                    if it not in (None, "") and self._known.prober.constants.allows(str(place[-1]), it)
                },
                key=lambda it: (str(type(it)), it),
            )
            usable = [it for it in usable if self._inputs.takes(slot, it)]
            if len(usable) == 1 and not (criterion.bound or criterion.is_negated):  # another choice drops them all
                usable += [it for it in self._inputs.options(slot) if it != usable[0] and type(it) is type(usable[0])][
                    :1
                ]
            is_ordered = all(type(it) in (int, float) for it in usable)
            if len(usable) < 2 or criterion.is_about_null or (criterion.bound and not is_ordered):
                continue
            # Code that asks "if value" takes false for no filter.
            value = usable[0 if usable[0] is False else len(usable) // 2 - (criterion.bound == "upper")]
            breach = {"lower": "<", "upper": ">", None: "==" if criterion.is_negated else "!="}[criterion.bound]
            breaking = escape(f"{self._array}[?@{json_path(place)[1:]} {breach} {compact_json(value)}]")
            is_exact = not isinstance(value, str) or bool(self._inputs.options(slot))
            if not is_exact and self._holds(self._step([(slot.place, slot.holding(escape(value[:-1])))])) is not None:
                continue  # it also finds parts of a text, so other rows may match
            edit, assertion = (slot.place, slot.holding(escape(value))), {"jsonpath": breaking, "exists": False}
            if holds := self._holds(step := self._step([edit], assertion), may_be_empty=value not in values):
                yield self._with_its_total(edit, assertion) or step
            elif holds is False:
                self._known.prober.suspect(
                    self._base.case, f"the filter {label(slot.place)} gives rows that break it", self._probe.curl()
                )

    def _with_its_total(self, edit: Edit, assertion: Json) -> Json | None:
        if not (size := sized(self._inputs)):
            return None
        response = self._probe.send(step := self._step([edit, *size], assertion)).response
        items = len(select(f"{self._array}[*]", response.json))
        counts = counts_its_page(dict(totals_in(response)), self._array, items, size[0][1])
        return checked(step, counts) | {"poll": RETRY} if counts else None

    def searches(self) -> Iterator[Json]:
        """A text that nothing has finds nothing, and a word finds the same in capitals."""
        for slot in self._inputs.of(Purpose.FILTER):
            if queries.criterion_of(names_of(slot), ()).is_search and slot.type == "string":
                nothing = self._step([(slot.place, nobodys(""))], {"jsonpath": f"{self._array}[*]", "count": 0})
                if self._holds(nothing, may_be_empty=True):
                    yield nothing
                    yield from next(filter(None, (self._in_any_case(slot, it) for it in self._words())), ())

    def _words(self) -> list[str]:
        """None where a row may change between two reads."""
        if any(traits.follows_the_clock(str(place[-1])) for place in self.rows[0]):
            return []
        allows = self._known.prober.constants.allows
        texts = (it for place, it in self.rows[0].items() if isinstance(it, str) and allows(str(place[-1]), it))
        return [found[0] for text in texts if (found := re.match(r"[A-Za-z]{5,}", text))][:_MAX_WORDS]

    def _in_any_case(self, slot: Slot, word: str) -> list[Json]:
        steps = [
            self._step([(slot.place, word.lower())]) | {"capture": {"found": self._array}},
            self._step([(slot.place, word.upper())], {"jsonpath": self._array, "equals": "${this.found}"}),
        ]
        return steps if all(map(self._holds, steps)) else []

    def sorts(self, but: Container[Place | None] = ()) -> Iterator[Json]:
        """By numbers and times. Texts have as many orders as databases have collations."""
        columns = [place for place, values in self._columns() if place not in but and _can_be_sorted(values)]
        for place in columns[:_MAX_SORTS]:
            for pair, is_promised in ways_to_sort(self._inputs, place):
                orders = [(edits, place, way) for edits, way in zip(pair, ("asc", "desc"), strict=True) if edits]
                steps = [self._step(edits, in_order(self._array, place, way)) for edits, _, way in orders]
                verdicts = [*map(self._holds, steps)]
                if is_promised and False in verdicts:
                    self._known.prober.suspect(
                        self._base.case, f"a sort by {place[-1]} does not put the list in order", self._probe.curl()
                    )
                if all(verdicts):
                    self._orders += orders
                    yield from steps
                    break

    def pages(self) -> Iterator[Json]:
        size = sized(self._inputs, _MIN_ROWS - 1)
        first = self._step(size, {"jsonpath": f"{self._array}[{_MIN_ROWS - 1}]", "exists": False})
        if not size or not (holds := self._holds(first)):
            if size and holds is False:
                self._known.prober.suspect(
                    self._base.case, f"the page size {label(size[0][0])} is ignored", self._probe.curl()
                )
            return
        yield first
        key = traits.id_field({str(place[0]): it for place, it in self.rows[0].items() if len(place) == 1})
        distinct = {"jsonpath": f"$[*]{json_path((key,))[1:] if key else ''}", "distinct": True}
        for pager in pagers(self._inputs, self._probe.send(first).response, self._items or ()):
            step = self._step([*first_page(pager), *size], distinct) | {"pages": pager.pages | {"first": 2}}
            if self._holds(step):
                yield step | {"poll": RETRY}
                yield from islice(self._sorted_pages(pager), 1)

    def _sorted_pages(self, pager: Pager) -> Iterator[Json]:
        """A server may cut the page first, and sort only that. It shows where the first rows are out of order."""
        for edits, place, way in self._orders:
            first = [plain_value(row[place]) for row in self.rows[:_MIN_ROWS] if row.get(place) is not None]
            if first != sorted(first, reverse=way == "desc"):
                step = self._step([*first_page(pager), *sized(self._inputs, 1), *edits], in_order("$", place, way))
                step |= {"pages": pager.pages | {"first": _MIN_ROWS}}
                yield from [step | {"poll": RETRY}] if self._holds(step) else []


def in_order(array: str, place: Place, way: str) -> Json:
    field = json_path(place)[1:]
    return {"jsonpath": f"{array}[?@{field} != null]{field}", "sorted": way}


def _can_be_sorted(values: Sequence[Any]) -> bool:
    plain = [plain_value(value) for value in values if value is not None]
    return len(set(plain)) > 1 and not any(isinstance(value, str | bool) for value in plain)
