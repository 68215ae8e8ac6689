"""A thing that lacks an optional field breaks no filter, sort or average."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_lingtest.calibrate.behaviour.accepted import accepted
from pytest_lingtest.calibrate.behaviour.changes import changes
from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.filters import Selection
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.listing import Listing
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import base_of, checked, in_a_row
from pytest_lingtest.generate.binding import BoundStep
from pytest_lingtest.model import snake
from pytest_lingtest.text.record import ABSENT


def with_a_bare_thing(known: Known, listing: Listing, found: Sequence[Selection]) -> list[Json]:
    """Beside a member, a thing that has only what is required. An average in their parent must leave that one out."""
    base = known.happy_case_of(listing.members.steps[0])
    if base is None or not any(it.field for it in found) or len(listing.keys) < 2:
        return []
    name = _bare(known, known.creation(base))
    if not known.members.can_be_made([listing.members.names[0], name]):  # as the members are, under its own parents
        name = _bare(known, known.members.apart(known.creation(base), "of_bare"))
    with known.prober.probe() as probe:
        lacking = {place[-1] for place, value in fields_of(probe.reply_of(name)) if value is None}
    chosen = {it.edits[0][0] + it.field: it for it in found if it.field and it.field[-1] in lacking}
    whole = replace(listing, needs=[listing.members.names[0], name], scope=[], is_exact=False, empty_parents=())
    steps = [whole.page(it.edits) for it in chosen.values()]
    steps = [checked(step, [{"jsonpath": whole.array(step), "type": "array"}]) for step in steps]
    numbers = [
        it.template for at, it in listing.rows[0].items() if at[-1] in lacking and type(it.template) in (int, float)
    ]
    return in_a_row([*steps, *(_averages(known, whole.needs, numbers) if steps and numbers else ())])


def _averages(known: Known, needs: Sequence[str], numbers: Sequence[float]) -> Iterator[Json]:
    """The read of a parent that has taken on the number of the one child that has it."""
    parent = known.graph[needs[0]].target
    for read in known.item_reads(parent)[:1] if parent else ():
        with known.prober.probe() as probe:
            before = probe.send(read).response
            probe.make(*needs)
            found = [it for it in changes(known, before, probe.send(read).response) if it.get("equals") in numbers]
        yield from [checked(read, found)] * bool(found)


def _bare(known: Known, step: BoundStep) -> str:
    """The resource of a creation without the optional values that it has from the spec's examples."""
    base, name = base_of(step, known.graph), known.graph.name_of(step)
    optional = (it for it in base.slots if it.is_top_level and it.place[0] == "body" and not it.required)
    edits = accepted(known.prober, base, [(it.place, ABSENT) for it in optional if it.is_sent and it.is_constant])
    if name and not edits:
        return name
    return known.prober.define(f"bare_{name or snake(step.endpoint.noun)}", replace(step, request=base.edited(edits)))
