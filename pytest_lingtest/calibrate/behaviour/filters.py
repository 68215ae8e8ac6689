"""Each filter keeps the members that match, and drops those that do not."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import combinations, islice
from typing import Any

from more_itertools import always_iterable, map_reduce, unique_everseen, unique_justseen

from pytest_lingtest.calibrate.behaviour.amounts import day_in, number_in, shifted
from pytest_lingtest.calibrate.behaviour.finding import nobodys
from pytest_lingtest.calibrate.behaviour.inputs import names_of
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.listing import Answer, Cell, Listing
from pytest_lingtest.calibrate.behaviour.probes import Probe
from pytest_lingtest.calibrate.behaviour.steps import in_capitals
from pytest_lingtest.generate.binding import owner_of
from pytest_lingtest.generate.oracles import Edit, label
from pytest_lingtest.model import UNUSED_INT32, queries, traits, words
from pytest_lingtest.model.queries import Criterion, Purpose
from pytest_lingtest.request.data import Place
from pytest_lingtest.request.slots import Slot, type_of
from pytest_lingtest.request.values import UUID
from pytest_lingtest.run.checks.equivalence import is_equivalent, plain_value
from pytest_lingtest.snapshot import form_of, is_time
from pytest_lingtest.text.record import ABSENT

_MAX_VALUES = 3
_MAX_PAIRS = 4
_MAX_SEARCHES = 3
_MAX_TRIES_OF_A_RELATION = 4
# Far in the past and far ahead, in each form that a bound may have.
_EXTREMES: dict[str, tuple[Any, Any]] = {
    "date-time": ("2000-01-01T00:00:00Z", "2100-01-01T00:00:00Z"),
    "date": ("2000-01-01", "2100-01-01"),
    "epoch in ms": (10**12, 1000 * UNUSED_INT32),
    "epoch": (10**9, UNUSED_INT32),
    "number": (0, 10**6),
}


@dataclass(frozen=True)
class Trial:
    """A value for a filter, and the sets of members that would fit the filter's name. With none, any set does."""

    template: Any
    fitting: Sequence[Sequence[int]] = ()


@dataclass(frozen=True)
class Selection:
    """Edits, the members that they were seen to give, and the field that they go by."""

    edits: Sequence[Edit]
    members: Sequence[int]
    field: Place | None = None


def selections(known: Known, listing: Listing, probe: Probe) -> list[Selection]:
    """Of the many filters on a related entity, which our members lack, one stands for all."""
    found: list[Selection] = []
    nouns = listing.members.steps[0].endpoint.nouns
    groups = map_reduce(listing.inputs.of(Purpose.FILTER), lambda slot: slot.place[:2])
    is_by_entity = any(words(str(place[1])) in nouns for place in groups)
    for place, slots in groups.items():
        each = (_Filter(known, listing, probe, slot).selections() for slot in slots if not slot.is_sent)
        if is_by_entity and len(slots) > 1 and words(str(place[1])) not in nouns:
            found += next(filter(None, (it for _, it in zip(range(_MAX_TRIES_OF_A_RELATION), each, strict=False))), [])
        else:
            found += [selection for some in each for selection in some]
    return [*found, *_combined(listing, probe, found)]


def searches_among(selections: Sequence[Selection]) -> list[Selection]:
    """By each field in which a search finds text: an OR without brackets lets one of those past all else."""
    single = [it for it in selections if len(it.edits) == len(it.members) == 1 and it.field is None]
    found = [it for it in single if ".unique}" in str(it.edits) and not str(it.edits[0][1])[:2].isupper()]
    return found[1:_MAX_SEARCHES]


def _combined(listing: Listing, probe: Probe, found: Sequence[Selection]) -> Iterator[Selection]:
    """Two filters at once, for each of a few pairs, with values by which each drops what the other keeps."""

    def worth(pair: tuple[Selection, Selection]) -> int:
        one, other = ({*it.members} for it in pair)
        return 2 * (bool(one - other) + bool(other - one)) if one and other else int(one != other)

    others = [it for it in found if it.edits[0] not in listing.scope]  # which every request has
    pairs = (it for it in combinations(others, 2) if it[0].edits[0][0] != it[1].edits[0][0] and worth(it))
    best = unique_everseen(sorted(pairs, key=worth, reverse=True), lambda it: (it[0].edits[0][0], it[1].edits[0][0]))
    for one, other in islice(best, _MAX_PAIRS):
        answer = listing.ask(probe, listing.request(edits := [*one.edits, *other.edits]))
        if answer and sorted(answer.members) == (both := sorted({*one.members} & {*other.members})):
            yield Selection(edits, both)


class _Filter:
    def __init__(self, known: Known, listing: Listing, probe: Probe, slot: Slot) -> None:
        self._known, self._listing, self._probe, self._slot = known, listing, probe, slot
        self._criterion: Criterion = queries.criterion_of(names_of(slot), listing.members.steps[0].endpoint.nouns)
        self._schema, self._options = listing.inputs.item_schema(slot), listing.inputs.options(slot)
        places = [(place, [str(step) for step in place]) for place in listing.rows[0]]
        named = (place for name in self._criterion.fields for place, it in places if queries.is_same_field(name, it))
        self._field = next(named, None)
        whole = self._criterion.fields[0]
        self._is_plain = any(queries.is_same_field(whole, it) for _, it in places)  # as `start_date` is, if a field
        self._cells = listing.column(self._field) if self._field else []

    def selections(self) -> list[Selection]:
        """None unless some value drops a member, and the filter does as its name says."""
        asked = [(trial, answer) for trial in self._trials() if (answer := self._ask(trial.template))]
        wrong = [answer for trial, answer in asked if trial.fitting and sorted(answer.members) not in trial.fitting]
        is_heeded = any(len(answer.members) < len(self._listing.keys) for _, answer in asked)
        if wrong:
            does = "gives other things than its name suggests" if is_heeded else "is ignored"
            self._known.prober.suspect(
                self._listing.base.case, f"the filter {label(self._slot.place)} {does}", wrong[0].curl
            )
        sound = [(trial, answer) for trial, answer in asked if answer not in wrong and self._is_steady(answer)]
        if not any(len(answer.members) < len(self._listing.keys) for _, answer in sound):
            return []
        if self._options and not self._cells and len({len(answer.members) for _, answer in sound}) == 1:
            sound = sound[:1]
        return [Selection([self._edit(trial.template)], sorted(it.members), self._field) for trial, it in sound]

    def _is_steady(self, answer: Answer) -> bool:
        """In an exact list, a value that takes the place of the scope must narrow it too."""
        return not self._listing.is_exact or len(answer.items) == len(answer.members)

    def _edit(self, template: Any) -> Edit:
        return self._slot.place, template if isinstance(template, list) else self._slot.holding(template)

    def _ask(self, template: Any) -> Answer | None:
        if not all(
            self._listing.inputs.takes(self._slot, it)
            for it in always_iterable(self._probe.value(template), (str, dict))
        ):
            return None
        return self._listing.ask(self._probe, self._listing.request([self._edit(template)]))

    def _trials(self) -> Iterator[Trial]:
        criterion = self._criterion
        is_spelt_as_text = (
            bool(self._cells) and isinstance(self._cells[0].value, bool) and {*self._options} == {"true", "false"}
        )
        if is_spelt_as_text and self._is_plain:
            return iter([Trial(str(flag).lower(), self._fitting(flag)) for flag in (True, False)])
        if self._options and (not self._cells or (criterion.is_about_null and not self._is_plain)):
            return iter([Trial(option) for option in self._options[: _MAX_VALUES + 1]])
        if criterion.bound and not self._is_plain and not self._options:
            return self._bounds()
        if not self._cells and self._schema.get("format") == "date" and (days := self._days_of_a_period()):
            return iter(days)
        return self._values() if self._cells and not (criterion.is_search and not self._is_plain) else self._searches()

    def _where(self, holds: Callable[[Any], bool]) -> list[int]:
        return [index for index, cell in enumerate(self._cells) if cell.value is not None and holds(cell.value)]

    def _bounds(self) -> Iterator[Trial]:
        """At the middle member, which shows whether the bound itself is inside; or else far on both sides."""
        cells, is_lower = self._cells, self._criterion.bound == "lower"
        if trial := self._at_the_middle(cells) if cells else next(self._at_some_field(), None):
            yield trial
            if len(cells) == 1 and type(trial.template) is int:  # no other member is beyond the bound
                yield Trial(trial.template + (1 if is_lower else -1), [[]])
            if not is_lower and cells and all((number_in(it.value) or 0) > 0 for it in cells):
                yield from self._zero()
            return
        have = self._where(lambda _: True) if cells else self._listing.everyone
        is_named = bool(cells and have)  # where all are null, the server may well go by another field
        for form in self._forms_of_bounds():
            keeping, dropping = _EXTREMES[form] if is_lower else _EXTREMES[form][::-1]
            answer = self._ask(keeping)
            other = self._ask(dropping) if answer and (answer.members or not have) else None
            if other and (is_named or not other.members):
                yield from [Trial(keeping, [have] * is_named)] * bool(answer and answer.members)
                yield Trial(dropping, [[]] * is_named)
                return

    def _days_of_a_period(self) -> list[Trial]:
        """For a filter such as `on`: the first and the last day of a member, and the day after, if it goes by those."""
        listing = self._listing
        columns = ((at, listing.column(at)) for at in listing.rows[0])
        days = {at: cells for at, cells in columns if all(day_in(it.value) for it in cells)}
        starts = next((cells for at, cells in days.items() if traits.is_a_start(str(at[-1]))), [])
        ends = next((cells for at, cells in days.items() if traits.is_an_end(str(at[-1]))), [])
        if not (starts and ends) or any(it.template != it.value for it in (*starts, *ends)):
            return []
        last = max(it.value for it in ends)
        trials = []
        for day in dict.fromkeys([min(it.value for it in starts), last, shifted(last, timedelta(days=1))]):
            inside = [it for it in listing.everyone if starts[it].value <= day <= ends[it].value]
            trials += [Trial(day)] * bool((answer := self._ask(day)) and sorted(answer.members) == inside)
        return trials * (len(trials) > 1)

    def _zero(self) -> list[Trial]:
        """Code that asks "if value" takes a zero for no filter."""
        return [Trial(0)] * bool((answer := self._ask(0)) and not answer.members)

    def _at_the_middle(self, cells: Sequence[Cell]) -> Trial | None:
        keys = [plain_value(cell.value) for cell in cells if cell.template is not ABSENT and cell.value is not None]
        kinds = {isinstance(it, int | float) or type(it) for it in keys}
        if len(keys) != len(cells) or len(kinds) != 1 or len(set(map(str, keys))) < min(len(cells), 2):
            return None
        members, templates = self._listing.members, [cell.template for cell in cells]
        if len(cells) > 1 and members.drawn_in(templates) and not members.are_ranked_days(templates):
            return None
        ranked = [*unique_justseen(sorted(keys, reverse=self._criterion.bound != "lower"))]
        bound, *beyond = ranked[len(ranked) // 2 :]
        inside = [[index for index, key in enumerate(keys) if key in some] for some in ([bound, *beyond], beyond)]
        return Trial(self._in_its_type(cells[keys.index(bound)].template), inside)

    def _at_some_field(self) -> Iterator[Trial]:
        """For a filter such as `since` or `max_length`, which names no field: those by which it is seen to go."""
        # Keys differ on another server, and may lie between two amounts by chance.
        may_go_by_key = all(map(traits.is_handed_out, self._criterion.fields[-1]))
        places = (it for it in self._listing.rows[0] if may_go_by_key or it != self._listing.key)
        columns = map(self._listing.column, places)
        ordered = (cells for cells in columns if len(cells) > 2 and _may_have_bounds(cells[0].value))
        for trial in filter(None, map(self._at_the_middle, ordered)):
            if (answer := self._ask(trial.template)) and sorted(answer.members) in trial.fitting:
                yield trial

    def _forms_of_bounds(self) -> list[str]:
        if type_of(self._schema) == "string":
            return [it for it in ("date-time", "date") if self._schema.get("format", it) == it]
        is_a_time = not self._cells or is_time(str(self._field and self._field[-1]), self._cells[0].value)
        return ["epoch in ms", "epoch"] * is_a_time + ["number"]

    def _in_its_type(self, template: Any) -> Any:
        """A price may be text in a body, and a number in a filter. A time may be filtered by its date."""
        if isinstance(template, str) and self._schema.get("format") == "date":
            return re.sub(r"T\d\d:\d\d.*", "", template)
        if isinstance(template, str) and type_of(self._schema) in ("integer", "number") and "${" not in template:
            return number if isinstance(number := plain_value(template), int | float) else template
        return str(template) if type_of(self._schema) == "string" and type(template) in (int, float) else template

    def _values(self) -> Iterator[Trial]:
        """Each value of a flag or a choice, or else one member's. Where all agree, also one that none has."""
        cells = [_first_item(cell) for cell in self._cells]
        usable = list(
            unique_everseen((it for it in cells if it.template not in (ABSENT, None, "")), lambda it: str(it.value))
        )
        usable = usable or [Cell(cells[0].value, it) for it in self._keeping(self._keys_of_ancestors())[:1]]
        for cell in usable[:_MAX_VALUES] if self._options else usable[1:2] or usable:
            yield Trial(self._in_its_type(cell.template), self._fitting(cell.value))
        texts = (it.template for it in usable[1:][-1:] if isinstance(it.template, str) and ".unique}" in it.template)
        yield from map(Trial, self._keeping(in_capitals(it) for it in texts if in_capitals(it) != it))
        if len(usable) > 1 and not self._options and all(type(it.template) is int for it in usable):
            yield from self._zero()
        if self._slot.type == "array" and len(usable) > 1:  # any of the two, or both
            yield Trial([self._in_its_type(cell.template) for cell in usable[:2]])
        if usable and isinstance(self._cells[0].value, list) and ".unique}" in str(usable[0].template):
            part = usable[0].template[1:]  # of a tag, which is not found by a part of its text
            yield from [Trial(part)] * bool(
                usable[0].template[0].isalpha() and (it := self._ask(part)) and not it.members
            )
        if len(usable) < 2:
            others = [it for it in self._options if not any(is_equivalent(it, cell.value) for cell in cells)]
            yield from (Trial(it, self._fitting(it)) for it in (others[:1] if self._options else self._unknown(usable)))

    def _keys_of_ancestors(self) -> list[str]:
        """A filter may go by a key that no member was sent, as one on bookings of rooms does by the hotel's."""
        graph, want = self._known.graph, self._known.graph.model.wanted(self._slot)
        names = (it for it in graph.ancestors(self._listing.members.steps[0]) if self._known.is_own(it))
        return [f"${{{it}.id}}" for it in names if want.noun in graph[it].endpoint.nouns and "id" in graph[it].capture]

    def _keeping(self, templates: Iterable[Any]) -> list[Any]:
        return [it for it in templates if (answer := self._ask(it)) and answer.members]

    def _fitting(self, value: Any) -> list[list[int]]:
        def has(shown: Any) -> bool:
            return any(is_equivalent(item, value) for item in (shown if isinstance(shown, list) else [shown]))

        equal = self._where(has)
        if self._criterion.is_negated and not self._is_plain:
            others = self._where(lambda shown: not has(shown))
            return [others, [index for index in self._listing.everyone if index not in equal]]
        return [equal, self._where(lambda shown: has(shown) or (isinstance(value, str) and value in str(shown)))]

    def _unknown(self, usable: Sequence[Cell]) -> list[Any]:
        """A server may refuse a key that nothing has, so another parent of our own is used where there is one."""
        parent = owner_of(usable[0].template) if usable else None
        if parent and parent not in self._listing.members.names and self._known.is_own(parent):
            other = self._known.members.other_instance(parent)
            return [usable[0].template.replace(f"${{{parent}.", f"${{{other}.")]
        return [nobodys(self._example())]

    def _example(self) -> Any:
        return (
            0
            if type_of(self._schema) in ("integer", "number")
            else UUID
            if "uuid" in self._schema.get("format", "")
            else ""
        )

    def _searches(self) -> Iterator[Trial]:
        """Where no field is named: the texts of one member, the keys of our parents, and what nothing has."""
        listing, last = self._listing, self._listing.everyone[-1]
        own = (cell.template for cell in listing.rows[last].values() if isinstance(cell.template, str))
        marked = [it for it in dict.fromkeys(own) if f"${{{listing.members.names[last]}.unique}}" in it]
        is_text = type_of(self._schema) in ("string", None) and "format" not in self._schema
        found = [
            it for it in marked[: _MAX_VALUES + 1] if is_text and (answer := self._ask(it)) and answer.members == [last]
        ]
        yield from map(Trial, found)
        # A part of the text, in capitals, for a search that ignores case and need not match from the start.
        parts = (in_capitals(it.removeprefix(f"${{{listing.members.names[0]}.unique}}")) for it in found[:1])
        yield from (Trial(it) for it in parts if (answer := self._ask(it)) and answer.members == [last])
        # Text that SQL or a regular expression would take for its own syntax.
        signs = (f"{it}{sign}" for it in found[:1] for sign in ("%", "'("))
        yield from (Trial(it) for it in signs if (answer := self._ask(it)) and not answer.members)
        if not found and not self._criterion.is_negated:
            parents = dict.fromkeys(cell.template for cell in listing.rows[0].values() if self._is_a_parents_key(cell))
            kept = self._keeping(parents | dict.fromkeys(self._keys_of_ancestors()))
            yield from map(Trial, kept[:2])  # a thing may name two parents of one kind
            yield Trial(nobodys(self._example()), [[]] * (self._criterion.is_search and is_text))

    def _is_a_parents_key(self, cell: Cell) -> bool:
        """Not a number, which may by chance be the key of what the filter means."""
        is_bound = isinstance(cell.template, str) and owner_of(cell.template) not in (
            None,
            *self._listing.members.names,
        )
        return is_bound and isinstance(cell.value, str)


def _may_have_bounds(value: Any) -> bool:
    return form_of(value) in ("date", "date-time") or number_in(value) is not None


def _first_item(cell: Cell) -> Cell:
    if not isinstance(cell.value, list):
        return cell
    if not cell.value or not isinstance(cell.template, list):
        return Cell(None)
    return Cell(min(cell.value, key=lambda item: len(str(item))), cell.template[0])
