"""A child is not reached through another parent."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from pytest_lingtest.calibrate.behaviour.filters import Selection, searches_among
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action
from pytest_lingtest.calibrate.behaviour.listing import Listing
from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS
from pytest_lingtest.calibrate.behaviour.steps import Draft, in_a_row, rebased, step_of
from pytest_lingtest.generate.binding import owner_of
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.run.resources import ResourceError


def other_parent_drafts(
    known: Known, base: BaseCase, listing: Listing | None, selections: Sequence[Selection]
) -> Iterator[Draft]:
    """Under another parent of our own, a child is not found and not listed."""
    base = listing.base if listing else base
    keys = [key for key in base.route.keys if known.is_own(owner_of(base.step.get(key.place)))]
    owners = list(dict.fromkeys(str(owner_of(base.step.get(key.place))) for key in keys))
    if not base.verdict.may_be_varied or len(owners) < 2 - bool(listing) or base.step.endpoint.creates:
        return
    parent = owners[-1 if listing else -2]
    if not listing and (parent not in known.graph.lineage(known.graph[owners[-1]]) or base.case.method == "HEAD"):
        return
    with suppress(ResourceError):  # a workflow may leave no way to make a second parent
        yield from _under_another(
            known, rebased(base, base.step.renamed(parent, _second(known, parent))), listing, selections
        )


def mismatch_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """A write that names a child of another parent, as a deal with a contact of another company, or a merge."""
    if not (base.step.endpoint.creates or is_plain_action(base)) or not base.verdict.may_be_varied:
        return
    graph, step = known.graph, known.with_optional_keys(base).step
    named = [name for name in step.parents if known.is_own(name) and name not in step.needs]
    in_body = {owner_of(value) for place, value in step.request.leaves() if place[0] == "body"}
    above = [*named, *(graph[str(step.target)].parents if known.is_own(step.target) else ())]
    children = (it for it in named if it in in_body and it != step.target)
    pairs = ((child, it) for child in children for it in graph[child].parents if it in above and known.is_own(it))
    for child, parent in islice(pairs, 1):
        with suppress(ResourceError):
            other = _second(known, parent)
            stranger = known.prober.define(f"{child}_in_{other}", graph.swapped(graph[child], parent, other))
            write = step_of(rebased(base, step.renamed(child, stranger)), contract=False)
            steps = known.prober.refusal([], write, (*CONFLICTS, 403, 404))
            reads = known.item_reads(str(step.target))[:1] if steps and is_plain_action(base) else []
            yield Draft("other_parent", "it may not name a child of another parent", [*steps, *reads])


def _under_another(
    known: Known, moved: BaseCase, listing: Listing | None, selections: Sequence[Selection]
) -> Iterator[Draft]:
    if listing:
        searches = searches_among(selections)
        some = len(listing.keys) if searches else 1
        elsewhere = replace(
            listing,
            base=moved,
            needs=listing.members.names[:some],
            keys=listing.keys[:some],
            is_exact=False,
            empty_parents=(),
        )
        with known.prober.probe() as probe:
            answer = elsewhere.ask(probe, step := elsewhere.request())
        asked = [step, *(elsewhere.request(it.edits) for it in searches)] if answer and not answer.members else []
        yield Draft(
            "other_parent",
            "it is not listed under another parent",
            in_a_row([elsewhere.expecting(it, []) for it in asked]),
        )
    elif moved.verdict.may_be_varied and (write := step_of(moved, contract=False)):
        with known.prober.probe() as probe:
            status = probe.send(write, is_first=True).response.status
        steps = [write | {"expected_status": "4XX"}] * (400 <= status < 500)
        yield Draft("other_parent", "it is not reached through another parent", steps)


def _second(known: Known, name: str) -> str:
    """Another of a resource: its twin or, where the server takes none, one with other values."""
    with known.prober.probe() as probe:
        try:
            probe.make(name, twin := known.members.other_instance(name))
        except ResourceError:
            return known.members.first(known.graph[name])
    return twin
