"""Finds which creation fills a list, where the list shows its members, and how it can be narrowed to them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from pytest_lingtest.calibrate.behaviour.echoes import echo_of, fields_of
from pytest_lingtest.calibrate.behaviour.inputs import Inputs, names_of
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.listing import Answer, Cell, Listing
from pytest_lingtest.calibrate.behaviour.members import Members
from pytest_lingtest.calibrate.behaviour.pagers import pagers, place_of_items, sized
from pytest_lingtest.calibrate.behaviour.probes import Probe
from pytest_lingtest.calibrate.behaviour.steps import rebased, succeeded
from pytest_lingtest.cases import placeholders
from pytest_lingtest.generate.binding import UNIQUE, BoundStep, holds_unique, is_under_new, owner_of
from pytest_lingtest.generate.oracles import BaseCase, Edit
from pytest_lingtest.model import UNUSED_INT32, Effect, noun_of, queries, snake, traits
from pytest_lingtest.model.queries import Purpose
from pytest_lingtest.request.data import Place
from pytest_lingtest.snapshot import form_of
from pytest_lingtest.text.record import ABSENT

_MAX_CREATIONS = 2
_MAX_SCOPES = 6
_MAX_ACTIONS = 2


def creations_for(known: Known, base: BaseCase) -> list[BoundStep]:
    """The working creations whose things a read may list, the likeliest first."""
    index, shape = known.graph.model.index, base.route.shape
    if base.step.endpoint.effect != Effect.READS or base.route.ends_in_key:
        return []
    schema = index.listed_schema(base.operation)

    def distance(step: BoundStep) -> int | None:
        assert step.producer is not None
        fits = [step.producer.collection == shape, step.producer.collection == shape[:-1]]
        fits += [schema is not None and step.producer.schema == schema, noun_of(shape) in step.endpoint.nouns]
        return fits.index(True) if any(fits) else None

    steps = [
        known.creation(it)
        for it in known.bases
        if it.step.producer and not it.step.producer.copies and it.step.endpoint.creates and it.verdict.may_be_varied
    ]
    found = [(far, known.graph.name_of(step) is None, step) for step in steps if (far := distance(step)) is not None]
    return [step for *_, step in sorted(found, key=lambda it: it[:2])[:_MAX_CREATIONS]]


def listing_of(known: Known, base: BaseCase, creation: BoundStep) -> Listing | None:
    """None if the list does not show what the creation makes."""
    if (aligned := _under_the_same_parents(known, base, creation)) is None:
        return None
    with known.prober.probe() as probe:  # before three things are made for what is no list
        probe.make(*aligned.step.parents)
        if place_of_items(probe.send(aligned.step.to_json()).response.json) is None:
            return None
    is_confined = is_under_new(aligned.step, known.graph) or any(map(known.is_own, aligned.step.parents))
    curl = None
    for members, needs in _choices_of_members(known, creation):
        listing = Listing(aligned, Inputs(aligned), members, needs)
        listing.is_of_links = members.steps[0].endpoint is not creation.endpoint
        with known.prober.probe() as probe:
            probe.make(*needs)
            if whole := _located(listing, probe, is_confined=is_confined):
                return _completed(known, listing, probe, whole, is_confined=is_confined)
            curl = probe.curl()
    if curl and creation.producer and creation.producer.collection == base.route.shape:
        known.prober.suspect(base.case, f"what {creation.operation.key} makes is not listed", curl)
    return None


def _choices_of_members(known: Known, creation: BoundStep) -> Iterator[tuple[Members, list[str]]]:
    """With the resources that they take. Those that differ most come first, but a list may hide some of those."""
    if creation.operation.method == "PUT" and creation.route.ends_in_key and known.is_own(creation.target):
        yield from _linked_members(known, creation)
        return
    members = known.members.of(creation)
    if not members.outputs():
        return
    yield from ((members, [*members.names, action]) for action in acted_on(known, members))
    yield members, [*members.names]
    if known.members.has_flags(creation):
        plain = known.members.of(creation, plain=True)
        yield plain, [*plain.names]
    # A catalogue shows only what is published.
    yield from (
        (members, [*members.names, *it]) for it in islice(_actions(known, members, members.names), _MAX_ACTIONS)
    )


def _linked_members(known: Known, link: BoundStep) -> Iterator[tuple[Members, list[str]]]:
    """As PUT /saved/{job_id} puts a job on a list. The first is put there twice, and must still be listed once."""
    graph, target = known.graph, str(link.target)
    members = known.members.of(graph[target], plain=True)
    links = [graph.swapped(link, target, name) for name in members.names]
    names = [known.prober.define(f"{it.target}_in_{snake(noun_of(link.route.shape[:-1]))}", it) for it in links]
    again = known.prober.define(f"{names[0]}_again", links[0].needing(names[0]))
    for published in ([], *islice(_actions(known, members, members.names), _MAX_ACTIONS)):
        needs = ([*members.names, *published, *names, *more] for more in ([again], []))
        yield from ((members, it) for it in islice(filter(known.members.can_be_made, needs), 1))


def _completed(known: Known, listing: Listing, probe: Probe, whole: Answer, *, is_confined: bool) -> Listing:
    listing.rows = [_row(known, listing, probe, whole, index) for index in listing.everyone]
    listing = listing if is_confined else _narrowed(listing, probe) or listing
    if answer := listing.ask(probe, listing.request()):
        listing.is_exact = (is_confined or listing.is_exact) and len(answer.items) == len(listing.keys)
        listing.totals = [total for total, number in answer.totals.items() if number == len(answer.items)]
    return listing


def acted_on(known: Known, members: Members) -> list[str]:
    """The resource that brings the second member into another state, if an action does."""
    return next(_actions(known, members, members.names[1:2]), [])


def _actions(known: Known, members: Members, names: Sequence[str]) -> Iterator[list[str]]:
    """For each action that changes a state, the resources that send it to some members."""
    graph = known.graph
    for action in known.state_changes.get(members.steps[0].operation.key, ()) if names else ():
        target = str(action.step.target)
        steps = [
            graph.swapped(action.step, target, name)
            if action.step.needs and {*graph[target].parents} <= {*graph[name].parents}
            else known.moved_to(action.step, name)
            for name in names
        ]
        actions = [known.after(step) for step in steps if step]
        if len(actions) == len(names) and known.members.can_be_made([*members.names, *actions]):
            yield actions


def _under_the_same_parents(known: Known, base: BaseCase, creation: BoundStep) -> BaseCase | None:
    """The list's request without the filters that examples gave it."""
    step = replace(base.step, needs=())
    for slot in base.slots:
        if slot.is_top_level and slot.is_sent and not slot.required and slot.place[0] in ("query", "body"):
            step = step.put(slot.place, ABSENT) if slot.has_example and slot.is_constant else step
    for key, theirs in zip(step.route.keys, creation.route.keys, strict=False):
        if step.route.through(key) == creation.route.through(theirs):
            step = step.put(key.place, creation.get(theirs.place))
    is_apart = any(known.is_own(name) and name not in known.graph.lineage(creation) for name in step.parents)
    return None if is_apart or holds_unique(dict(step.request.values)) else rebased(base, step)


def _located(listing: Listing, probe: Probe, *, is_confined: bool) -> Answer | None:
    """Gives the listing its items, its key and, unless it is confined, the way to its last page."""
    small = probe.send(listing.page(sized(listing.inputs, 1)))
    if not succeeded(small) or (items := place_of_items(small.response.json)) is None:
        return None
    listing.items = items
    for pager in (*([] if is_confined else pagers(listing.inputs, small.response, items)), None):
        listing.pager = pager
        answer = listing.ask(probe, listing.request())
        if answer and _with_key(listing, probe, answer.items):
            return answer
    return None


def _with_key(listing: Listing, probe: Probe, items: Sequence[Any]) -> bool:
    """The field in which each member shows a value of its own, once."""
    rows = [dict(fields_of(item)) for item in items]
    for keys in listing.members.outputs():
        values = [probe.value(key) for key in keys]
        places = [place for row in rows for place, it in row.items() if it == values[0] and len(place) <= 2]
        places.sort(key=lambda place: (len(place), not traits.is_own_key(str(place[-1]))))
        for place in dict.fromkeys(places):
            is_number_of_another = isinstance(values[0], int) and not traits.is_own_key(str(place[-1]))
            shown = [row.get(place) for row in rows]
            if (
                not is_number_of_another
                and len(set(values)) == len(values)
                and all(shown.count(it) == 1 for it in values)
            ):
                listing.key, listing.keys, listing.is_text_key = place, keys, isinstance(values[0], str)
                return True
    return False


def _row(known: Known, listing: Listing, probe: Probe, answer: Answer, index: int) -> dict[Place, Cell]:
    name, item = listing.members.names[index], listing.item(probe, answer, index)
    templates = echo_of(known.members.sent_by(name), item, probe).shown | {listing.key: listing.keys[index]}
    markers = {f"${{{it}.unique}}": probe.value(f"${{{it}.unique}}") for it in listing.members.names}
    row = {}
    for place, value in fields_of(item):
        if not any(isinstance(key, int) for key in place):
            row[place] = Cell(value, templates.get(place, _template(known, place, value, markers)))
    return row


def _template(known: Known, place: Place, value: Any, markers: dict[str, str]) -> Any:
    """For a value that the server chose: a constant, or a text made of our markers."""
    allows, name = known.prober.constants.allows, str(place[-1])
    if not isinstance(value, str) or not any(marker in value for marker in markers.values()):
        return placeholders.escape(value) if allows(name, value) else ABSENT
    rest, text = value, placeholders.escape(value)
    for placeholder, marker in markers.items():
        rest, text = rest.replace(marker, " "), text.replace(marker, placeholder)
    return text if allows(name, rest) else ABSENT


def _narrowed(listing: Listing, probe: Probe) -> Listing | None:
    """By a filter that gives our members alone."""
    for scope, nothing in list(_scopes(listing, probe))[:_MAX_SCOPES]:
        narrow = listing.narrowed([scope])
        answers = [narrow.ask(probe, narrow.request(edits)) for edits in ([], [nothing])]
        is_heeded = answers[1] is None or len(answers[1].members) < len(listing.keys)
        if is_heeded and answers[0] and len(answers[0].members) == len(answers[0].items) == len(listing.keys):
            return narrow
    return None


def _scopes(listing: Listing, probe: Probe) -> Iterator[tuple[Edit, Edit]]:
    """The members' keys, a parent that they share, or the start of their names; each with an edit for fewer."""
    inputs, nouns, first = listing.inputs, listing.members.steps[0].endpoint.nouns, listing.members.names[0]
    filters = [(slot, queries.criterion_of(names_of(slot), nouns)) for slot in inputs.of(Purpose.FILTER)]
    filters = [(slot, it) for slot, it in filters if not (it.bound or it.is_negated or it.is_about_null)]
    matched = [
        (slot, listing.column(place), place)
        for slot, it in filters
        for place in listing.rows[0]
        if any(queries.is_same_field(name, [str(step) for step in place]) for name in it.fields)
    ]
    for slot, cells, place in matched:
        if slot.type == "array" and place == listing.key and inputs.takes(slot, cells[0].value):
            yield (slot.place, list(listing.keys)), (slot.place, list(listing.keys[:1]))
    for slot, cells, _ in matched:
        parent = cells[0].template
        is_shared = owner_of(parent) not in (None, *listing.members.names) and all(
            it.template == parent for it in cells
        )
        if is_shared and inputs.takes(slot, cells[0].value):
            yield (slot.place, slot.holding(parent)), (slot.place, slot.holding(nobodys(cells[0].value)))
    tag = f"${{{first}.unique}}"
    texts = [slot for slot, it in filters if it.is_search] + [
        slot for slot, cells, _ in matched if tag in str(cells[-1].template)
    ]
    for slot in texts:
        if slot.type in ("string", None) and inputs.takes(slot, probe.value(tag)):
            yield (slot.place, tag), (slot.place, nobodys(""))


def nobodys(like: Any) -> Any:
    """A value of the same form that nothing has."""
    if isinstance(like, int):
        return UNUSED_INT32
    return "${uuid}" if form_of(like) == "uuid" else f"none{UNIQUE}"
