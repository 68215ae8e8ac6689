"""The cases of a list that we cannot add to. Each says what is true of any rows, so it holds with other data too."""

from collections.abc import Iterator, Sequence
from typing import Any

from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.inputs import Inputs, names_of
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.listing import RETRY
from pytest_lingtest.calibrate.behaviour.pagers import first_page, pagers, place_of_items, sized
from pytest_lingtest.calibrate.behaviour.probes import Json, Probe
from pytest_lingtest.calibrate.behaviour.sorting import ways_to_sort
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, later, step_of, succeeded
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.generate.oracles import BaseCase, Edit, label
from pytest_lingtest.model import Effect, queries, traits
from pytest_lingtest.model.queries import Purpose
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.run.checks.equivalence import plain_value
from pytest_lingtest.run.checks.jsonpath import select
from pytest_lingtest.text.jsontext import compact_json

_MIN_ROWS = 3
_MAX_SORTS = 6


def row_drafts(known: Known, base: BaseCase) -> list[Draft]:
    inputs = Inputs(base)
    if base.step.endpoint.effect != Effect.READS or base.route.ends_in_key or not inputs.all:
        return []
    with known.prober.probe() as probe:
        rows = _Rows(known, base, inputs, probe)
        if len(rows.rows) < _MIN_ROWS:
            return []
        found = [
            ("filters", "no row breaks a filter", [*rows.filters()]),
            ("sorting", "each sort puts the rows in order", [*rows.sorts()]),
        ]
        found += [("paging", "pages are no larger than asked, and have no row twice", [*rows.pages()])]
    return [Draft(name, claim, [*steps[:1], *map(later, steps[1:])]) for name, claim, steps in found]


class _Rows:
    def __init__(self, known: Known, base: BaseCase, inputs: Inputs, probe: Probe) -> None:
        self._known, self._base, self._inputs, self._probe = known, base, inputs, probe
        reply = probe.send(self._step([]), is_first=True).response.json
        self._items = place_of_items(reply)
        self._array = json_path(self._items or ())
        items = select(f"{self._array}[*]", reply) if self._items is not None else []
        self.rows = [dict(fields_of(node.value)) for node in items if isinstance(node.value, dict)]

    def _step(self, edits: Sequence[Edit], *assertions: Json) -> Json:
        step = step_of(self._base, edits, contract=False)
        assert step is not None  # the judge allows any read
        return checked(step, assertions)

    def _holds(self, step: Json) -> bool | None:
        """None if it is refused, or gives no rows to judge."""
        outcome = self._probe.send(step)
        has_rows = succeeded(outcome) and ("pages" in step or select(f"{self._array}[*]", outcome.response.json))
        return not outcome.failures if has_rows else None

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
            is_ordered = all(type(it) in (int, float) for it in usable)
            if len(usable) < 2 or criterion.is_about_null or (criterion.bound and not is_ordered):
                continue
            value = usable[len(usable) // 2 - (criterion.bound == "upper")]
            breach = {"lower": "<", "upper": ">", None: "==" if criterion.is_negated else "!="}[criterion.bound]
            breaking = escape(f"{self._array}[?@{json_path(place)[1:]} {breach} {compact_json(value)}]")
            if not self._inputs.takes(slot, value):
                continue
            is_exact = not isinstance(value, str) or bool(self._inputs.options(slot))
            if not is_exact and self._holds(self._step([(slot.place, slot.holding(escape(value[:-1])))])) is not None:
                continue  # it also finds parts of a text, so other rows may match
            step = self._step([(slot.place, slot.holding(escape(value)))], {"jsonpath": breaking, "exists": False})
            if holds := self._holds(step):
                yield step
            elif holds is False:
                self._known.prober.suspect(
                    self._base.case, f"the filter {label(slot.place)} gives rows that break it", self._probe.curl()
                )

    def sorts(self) -> Iterator[Json]:
        """By numbers and times. Texts have as many orders as databases have collations."""
        columns = [place for place, values in self._columns() if _can_be_sorted(values)]
        for place in columns[:_MAX_SORTS]:
            path = f"{self._array}[?@{json_path(place)[1:]} != null]{json_path(place)[1:]}"
            for pair, is_promised in ways_to_sort(self._inputs, place):
                steps = [
                    self._step(edits, {"jsonpath": path, "sorted": way})
                    for edits, way in zip(pair, ("asc", "desc"), strict=True)
                    if edits
                ]
                verdicts = [*map(self._holds, steps)]
                if is_promised and False in verdicts:
                    self._known.prober.suspect(
                        self._base.case, f"a sort by {place[-1]} does not put the list in order", self._probe.curl()
                    )
                if all(verdicts):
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
            yield from [step | {"poll": RETRY}] if self._holds(step) else []


def _can_be_sorted(values: Sequence[Any]) -> bool:
    plain = [plain_value(value) for value in values if value is not None]
    return len(set(plain)) > 1 and not any(isinstance(value, str | bool) for value in plain)
