"""The cases of a list that we can add to: its members are listed, filtered, sorted, paged and counted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pytest_lingtest.calibrate.behaviour.echoes import echo_of, fields_of
from pytest_lingtest.calibrate.behaviour.filters import Selection, selections
from pytest_lingtest.calibrate.behaviour.finding import acted_on
from pytest_lingtest.calibrate.behaviour.inputs import Inputs
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.listing import RETRY, Answer, Listing, counts_its_page
from pytest_lingtest.calibrate.behaviour.nulls import with_a_bare_thing
from pytest_lingtest.calibrate.behaviour.pagers import Pager, pagers, sized
from pytest_lingtest.calibrate.behaviour.probes import Json, Probe
from pytest_lingtest.calibrate.behaviour.rows import in_order, other_sorts
from pytest_lingtest.calibrate.behaviour.sorting import sorts, unused_sorts
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, in_a_row, later, step_of, succeeded
from pytest_lingtest.cases.placeholders import find
from pytest_lingtest.errors import CaseError
from pytest_lingtest.generate.oracles import BaseCase, label
from pytest_lingtest.model import Effect, queries, words
from pytest_lingtest.model.queries import Purpose
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.run.checks.equivalence import plain_value

_PAGE = 2
_MAX_FILTERS = 5


def list_drafts(known: Known, listing: Listing) -> tuple[list[Draft], list[Selection]]:
    """Also what each filter gave, for an operation that counts the same things."""
    with known.prober.probe() as probe:
        probe.make(*listing.needs)
        found = selections(known, listing, probe)
        named = dict.fromkeys(it.owner for it in find([value for each in found for _, value in each.edits]))
        at_hand = {it for name in listing.needs for it in (name, *known.graph.lineage(known.graph[name]))}
        listing.empty_parents = [name for name in named if name and known.is_own(name) and name not in at_hand]
        known.listed_among[*listing.needs] = listing.empty_parents
        listed = _listed(known, listing, probe)
        filters = [listing.expecting(listing.request(it.edits), it.members) for it in found]
        filters += _total_of_a_selection(listing, probe, found)
        has_three = len(listing.keys) > _PAGE
        orders = sorts(known, listing, probe) if has_three else []
        ordered = [listing.in_order(listing.request(it.edits), it.members) for it in orders]
        pages = _paging(known, listing, probe, found, orders) if has_three else []
    ordered += other_sorts(known, listing.base, [it.field for it in orders])
    for edits in unused_sorts(listing.inputs, ordered) if orders else ():
        ordered.append(listing.expecting(listing.request(edits), listing.everyone))
    drafts = [
        Draft("listed", "what was made is listed, once", listed),
        Draft(
            "hidden",
            "what is put away, or not yet published, is not listed",
            _drafts_among(listing, found) or _hidden(known, listing),
        ),
        Draft("filters", "each filter keeps what matches, and drops the rest", in_a_row(filters), times=2),
        Draft("sorting", "each sort puts the list in order", in_a_row(ordered), times=2),
        Draft(
            "nulls",
            "a thing that lacks a field breaks no filter or sort",
            with_a_bare_thing(known, listing, [*found, *orders]),
        ),
        Draft("paging", "the pages add up to the list", in_a_row(pages), times=2),
    ]
    return drafts, found


def _listed(known: Known, listing: Listing, probe: Probe) -> list[Json]:
    if (answer := listing.ask(probe, step := listing.request())) is None:
        return []
    assertions = []
    for index, name in enumerate(listing.members.names[:2]):  # the second has the other value of each flag
        sent = {at: it for at, it in known.members.sent_by(name).items() if not index or isinstance(it, bool)}
        assertions += echo_of(sent, listing.item(probe, answer, index), probe).assertions(
            listing.path_of(step, [index])
        )
    return [checked(listing.expecting(step, listing.everyone), assertions)]


def _drafts_among(listing: Listing, found: Sequence[Selection]) -> list[Json]:
    """Where it takes an action for a thing to be listed, no filter shows the second member without it."""
    if len(listing.needs) < 2 * len(listing.keys) or len(listing.keys) < 2:
        return []
    early = replace(listing, needs=[it for it in listing.needs if it != listing.needs[len(listing.keys) + 1]])
    filters = {it.edits[0][0]: it for it in found if 1 in it.members and len(it.edits) == 1}
    asked = [Selection([], listing.everyone), *list(filters.values())[:_MAX_FILTERS]]
    return in_a_row([early.expecting(early.request(it.edits), [n for n in it.members if n != 1]) for it in asked])


def _hidden(known: Known, listing: Listing) -> list[Json]:
    """As a list leaves out what is archived, unless a flag or a choice asks for it."""
    actions = [it for it in acted_on(known, listing.members) if it not in listing.needs]
    acted, others = replace(listing, needs=[*listing.needs, *actions]), [it for it in listing.everyone if it != 1]
    with known.prober.probe() as probe:
        if not actions or not (answer := acted.ask(probe, acted.request())) or sorted(answer.members) != others:
            return []
        inputs, steps = listing.inputs, [acted.expecting(acted.request(), others)]
        for edit in (
            (it.place, it.holding(option)) for it in inputs.of(Purpose.FILTER) for option in inputs.options(it)
        ):
            if (answer := acted.ask(probe, acted.request([edit]))) and 1 in answer.members:
                return in_a_row([*steps, acted.expecting(acted.request([edit]), sorted(answer.members))])
    return steps


def _total_of_a_selection(listing: Listing, probe: Probe, found: Sequence[Selection]) -> list[Json]:
    """Where other data counts too, a total is known only under a filter by one of our markers."""
    marked = (it for it in found if it.members and ".unique}" in str(it.edits) and not listing.is_exact)
    if (selection := next(marked, None)) is None:
        return _total_of_one_page(listing, probe, found)
    if not (answer := listing.ask(probe, step := listing.page(selection.edits))):
        return []
    number = len(selection.members)
    totals = [total.assertion(number) for total, it in answer.totals.items() if it == number == len(answer.items)]
    return [checked(step, totals)] * bool(totals)


def _total_of_one_page(listing: Listing, probe: Probe, found: Sequence[Selection]) -> list[Json]:
    """With no such filter: unless the page is full, the total is the number of its items."""
    size = sized(listing.inputs)
    narrow = min(found, key=lambda it: len(it.members), default=None) if size and not listing.is_exact else None
    if narrow is None or not (answer := listing.ask(probe, step := listing.page([*size, *narrow.edits]))):
        return []
    assertions = counts_its_page(answer.totals, listing.array(step), len(answer.items), size[0][1])
    return [checked(step, assertions) | {"poll": RETRY}] * bool(assertions)


def _paging(
    known: Known, listing: Listing, probe: Probe, filters: Sequence[Selection], orders: Sequence[Selection]
) -> list[Json]:
    """Pages of one and of two. Without an exact list, only the first few are read, and no item may come twice."""
    case, size = listing.base.case, sized(listing.inputs, _PAGE)
    if not size or not (answer := listing.ask(probe, first := listing.page(size))):
        return []
    if len(answer.items) != _PAGE:
        if len(answer.items) > _PAGE:
            known.prober.suspect(case, f"the page size {label(size[0][0])} is ignored", answer.curl)
        return []
    totals = [it for it in listing.totals if listing.is_exact and answer.totals.get(it) == len(listing.keys)]
    counts = [total.assertion(len(listing.keys)) for total in totals]
    counts += _sums_of_columns(listing, answer) if listing.is_exact else []
    if not listing.is_exact:  # whatever else there is, the total is more than a page
        outside = (it for it, number in answer.totals.items() if number > _PAGE and not (it.header and it.place))
        counts = [{"header": it.header} if it.header else {"jsonpath": json_path(it.place)} for it in outside]
        counts = [subject | {"gt": _PAGE} for subject in counts[:1]]
    steps = [
        checked(first, [{"jsonpath": listing.array(first), "count": _PAGE}, *counts, *_not_the_end(listing, probe)])
    ]
    steps += _full_last_page(listing, probe) if listing.is_exact else []
    walks = len(steps)
    for pager in pagers(listing.inputs, probe.send(first).response, listing.items):
        for number in (1, _PAGE) if listing.is_exact and len(steps) == walks else (_PAGE if listing.is_exact else 1,):
            bounds = {"max": len(listing.keys) + 2} if listing.is_exact else {"first": len(listing.keys)}
            step = listing.walk(pager, sized(listing.inputs, number), **bounds)
            if _adds_up(listing, probe, step):
                whole = {"jsonpath": listing.path_of_keys(step), "count": len(listing.keys), "distinct": True}
                if not listing.is_exact:
                    steps += [checked(step, [whole]) | {"poll": RETRY}, *_from_the_second(listing, pager)]
                    steps += _sorted_pages(listing, pager, orders) if len(steps) <= walks + 2 else []
                elif number == 1:
                    steps += [*_paged_selections(listing, pager, filters, orders), *_from_the_second(listing, pager)]
                else:
                    steps.append(listing.expecting(step, listing.everyone))
            elif "by" in pager.pages or pager.slot is None:
                way = label(pager.slot.place) if pager.slot else "its links"
                known.prober.suspect(case, f"the pages by {way} do not add up to the list", probe.curl())
    return steps + ([] if listing.is_exact else _first_of_a_selection(listing, filters))


def _sorted_pages(listing: Listing, pager: Pager, orders: Sequence[Selection]) -> list[Json]:
    """A server that cuts the page before it sorts gives the first rows in one order, whichever is asked for."""
    steps = []
    for order in (it for it in orders if it.edits and it.field):
        values = [plain_value(listing.rows[member][order.field].value) for member in order.members if order.field]
        if order.field and not isinstance(values[0], str):  # texts have as many orders as databases have collations
            step = listing.walk(pager, [*sized(listing.inputs, 1), *order.edits], first=len(listing.keys))
            way = "asc" if values[0] < values[-1] else "desc"
            steps.append(checked(step, [in_order("$", order.field, way)]) | {"poll": RETRY})
    return steps[:2]


def _from_the_second(listing: Listing, pager: Pager) -> list[Json]:
    """In pages of one, an offset and the number of a page could be taken for each other."""
    if pager.pages.get("by") == "page" and not listing.is_exact:
        step = listing.walk(pager, sized(listing.inputs, _PAGE), first=2)
        return [checked(step, [{"jsonpath": listing.path_of_keys(step), "distinct": True}]) | {"poll": RETRY}]
    if pager.slot is None or pager.pages.get("by") != "offset":
        return []
    step = listing.page([*sized(listing.inputs), (pager.slot.place, 1)])
    rest = {"jsonpath": listing.array(step), "count": len(listing.keys) - 1}
    return [checked(step, [rest if listing.is_exact else {"jsonpath": f"{listing.array(step)}[1]", "exists": True}])]


def _first_of_a_selection(listing: Listing, filters: Sequence[Selection]) -> list[Json]:
    """A server that cuts the page before it filters gives an empty one."""
    chosen = next((it for it in filters if len(it.members) == 1 and ".unique}" in str(it.edits)), None)
    steps = [listing.page([*sized(listing.inputs, 1), *chosen.edits])] if chosen else []
    return [listing.expecting(step, chosen.members) for step in steps if chosen]


def _sums_of_columns(listing: Listing, page: Answer) -> list[Json]:
    """A sum such as `total_minutes` is that of the whole list, on each page."""
    columns = ([cell.template for cell in listing.column(place)] for place in listing.rows[0])
    sums = {sum(cells) for cells in columns if all(type(it) is int for it in cells)} - {0, len(listing.keys)}
    return [total.assertion(number) for total, number in page.totals.items() if number in sums]


def _not_the_end(listing: Listing, probe: Probe) -> list[Json]:
    fields = fields_of(probe.send(listing.page(sized(listing.inputs, _PAGE))).response.json)
    envelope = ((at, it) for at, it in fields if int not in map(type, at))
    return [
        {"jsonpath": json_path(at)} | ({"equals": it} if it is True or listing.is_exact else {"gt": 1})
        for at, it in envelope
        if _tells_of_the_end(at, False if it is True else 1 if type(it) is int else "")
    ]


def _full_last_page(listing: Listing, probe: Probe) -> list[Json]:
    """A page that holds the whole list exactly does not say that there is more."""
    step = listing.page(sized(listing.inputs, len(listing.keys)))
    fields = ((at, it) for at, it in fields_of(probe.send(step).response.json) if int not in map(type, at))
    ends = [{"jsonpath": json_path(at), "equals": it} for at, it in fields if _tells_of_the_end(at, it)]
    return [checked(step, ends)] * bool(ends)


def _tells_of_the_end(place: Place, value: Any) -> bool:
    if type(value) is int:
        return value == 1 and queries.counts_pages(str(place[-1]))
    return value in (None, False) and (queries.is_next(map(str, place)) or "more" in words(str(place[-1])))


def _paged_selections(
    listing: Listing, pager: Pager, filters: Sequence[Selection], orders: Sequence[Selection]
) -> list[Json]:
    """A filter and a sort in pages of one, since a server may cut the page first, or lose them in its links."""
    # The middle member comes first in neither order of age, and the oldest does in storage.
    selection = min(
        (it for it in filters if 0 < len(it.members) < len(listing.keys)),
        key=lambda it: it.members != [1],
        default=None,
    )
    order = min(
        (it for it in orders if it.edits), key=lambda it: (it.members[1] == 1, it.members[0] == 0), default=None
    )
    steps = []
    whole = (order, listing.in_order) if order else (Selection([], listing.everyone), listing.expecting)
    for chosen, expect in ((selection, listing.expecting), whole):
        if chosen:
            step = listing.walk(pager, [*sized(listing.inputs, 1), *chosen.edits], max=len(listing.keys) + 2)
            steps.append(expect(step, chosen.members))
    return steps


def _adds_up(listing: Listing, probe: Probe, step: Json) -> bool:
    try:
        answer = listing.ask(probe, step)
    except CaseError:
        return False
    if answer is None or len(answer.items) != len(listing.keys):
        return False
    keys = [str(dict(fields_of(item)).get(listing.key)) for item in answer.items]
    return sorted(answer.members) == listing.everyone if listing.is_exact else len(set(keys)) == len(keys)


def counting_drafts(known: Known, base: BaseCase, listing: Listing, found: Sequence[Selection]) -> Iterator[Draft]:
    """An operation beside a list that takes the same filters, and answers with a number."""
    shape, theirs = base.route.shape, listing.base.route.shape
    if base.step.endpoint.effect != Effect.READS or not listing.is_exact or shape[:-1] not in (theirs, theirs[:-1]):
        return
    places, steps = {slot.place for slot in Inputs(base).all}, []
    parents = [
        (key.place, listing.base.step.get(it.place))
        for key, it in zip(base.route.keys, listing.base.route.keys, strict=False)
    ]
    with known.prober.probe() as probe:
        for selection in [Selection([], listing.everyone), *found]:
            edits = [*listing.scope, *selection.edits]
            if not {place for place, _ in edits} <= places or not (step := step_of(base, [*parents, *edits])):
                continue
            outcome = probe.send(step | {"needs": list(listing.needs)})
            reply = outcome.response.json
            numbers = {(): reply} | {it: number for it, number in fields_of(reply) if queries.is_total(str(it[-1]))}
            paths = [
                json_path(it)
                for it, number in numbers.items()
                if number == len(selection.members) and type(number) is int
            ]
            if succeeded(outcome) and paths:
                steps.append(checked(step, [{"jsonpath": paths[0], "equals": len(selection.members)}]))
            elif not steps:
                return
    if steps:
        first = steps[0] | {"needs": list(listing.needs)}
        yield Draft("filters", "it counts what each filter keeps", [first, *map(later, steps[1:])])
