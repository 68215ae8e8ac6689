"""A thing is reached neither by another user, nor through another parent."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from pytest_lingtest.calibrate.behaviour.echoes import Echo, fields_of
from pytest_lingtest.calibrate.behaviour.filters import Selection
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.listing import Listing
from pytest_lingtest.calibrate.behaviour.pagers import is_a_page, place_of_items
from pytest_lingtest.calibrate.behaviour.probes import Json, Probe
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, later, rebased, step_of, succeeded
from pytest_lingtest.errors import InputError
from pytest_lingtest.generate.binding import owner_of
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import Effect, traits
from pytest_lingtest.request.data import json_path
from pytest_lingtest.run.auth.authenticator import sender
from pytest_lingtest.run.checks.jsonpath import select
from pytest_lingtest.run.resources import ResourceError
from pytest_lingtest.run.response import Response

_HIDDEN = [403, 404]
_BAD_REFERENCE = (400, 409, 422)
_MAX_FIELDS = 12
_MAX_FILTERS = 5


def other_user_drafts(
    known: Known, base: BaseCase, other: str, listing: Listing | None, selections: Sequence[Selection]
) -> Iterator[Draft]:
    steps = [
        base.step,
        *map(known.graph.__getitem__, known.graph.ancestors(listing.members.steps[0] if listing else base.step)),
    ]
    steps += listing.members.steps[:1] if listing else []
    if any(sender(known.prober.target.settings, None, step.operation) == other for step in steps):
        return  # a pin makes the other user the owner
    if listing and not any(map(known.is_own, listing.base.step.parents)):
        yield from _not_listed(known, listing, selections, other)
    elif base.verdict.may_be_varied and any(map(known.is_own, base.step.parents)):
        yield from _refused(known, base, other)
    elif keys := known.optional_keys.get(base.case.id):
        yield from _refused(known, rebased(base, replace(base.step, request=base.edited(keys))), other)


def _not_listed(known: Known, listing: Listing, selections: Sequence[Selection], other: str) -> Iterator[Draft]:
    step = listing.request() | {"auth": other}
    with known.prober.probe() as probe:
        status = probe.send(step).response.status
        answer = listing.ask(probe, step) if status < 300 else None
        if answer and answer.members and not _is_public(probe, step):
            known.prober.suspect(listing.base.case, f"{other} can list what another user made", answer.curl)
    if status in (*_HIDDEN, *_BAD_REFERENCE):  # a filter by our parent may itself be refused
        refused = {key: it for key, it in step.items() if key not in ("pages", "poll")} | {"expected_status": "4XX"}
        yield Draft("other_user", "another user is refused", [refused])
    elif answer and not answer.members:
        filters = {it.edits[0][0]: it.edits for it in selections if it.members and len(it.edits) == 1}
        narrowed = [later(listing.request(edits), auth=other) for edits in list(filters.values())[:_MAX_FILTERS]]
        steps = [listing.expecting(it, []) for it in (step, *narrowed)]
        yield Draft("other_user", "another user does not see it in the list", steps)


def _refused(known: Known, base: BaseCase, other: str) -> Iterator[Draft]:
    """Then, as the owner, nothing has changed. A write that got through is written too, and is red."""
    effect = base.step.endpoint.effect
    edits = known.members.edits(base, Turn.CHANGED) if effect == Effect.UPDATES and base.case.cleanup is None else []
    if (step := step_of(base, edits, auth=other, contract=False)) is None:
        return
    if "cleanup" in step and not base.step.endpoint.creates:
        step["cleanup"] = step["cleanup"] | {"auth": None}  # the owner
    view = next(iter(known.views(base.step)), None) if effect != Effect.READS and base.step.target else None
    with known.prober.probe() as probe:
        probe.make(*base.step.parents)
        earlier, before = (probe.send(view).response if view else None for _ in range(2))
        outcome, curl = probe.send(step, is_first=True), probe.curl()
        after = probe.send(view).response if view else None
        is_open_read = (
            effect == Effect.READS
            and succeeded(outcome)
            and not _is_empty(outcome.response)
            and not _is_public(probe, step)
        )
    status, spared = (
        outcome.response.status,
        _as_before(known, view, earlier, before, edits) if view and earlier and before else [],
    )
    if status in (*_HIDDEN, *(() if effect == Effect.READS else _BAD_REFERENCE)):
        expected = _HIDDEN if status in _HIDDEN else "4XX"
        yield Draft("other_user", "another user is refused", [step | {"expected_status": expected}, *spared])
    elif is_open_read:
        known.prober.suspect(base.case, f"{other} can read what another user made", curl)
    elif succeeded(outcome) and base.step.endpoint.creates:
        known.prober.suspect(base.case, f"{other} can add to, or refer to, what another user made", curl)
    elif succeeded(outcome) and effect != Effect.READS:
        is_spared = (
            before and after and _steady(known, before) == _steady(known, after) and after.status == before.status
        )
        if is_spared and (effect == Effect.DELETES or not edits):
            yield Draft("other_user", "another user changes nothing", [step, *spared])
        else:
            known.prober.suspect(base.case, f"{other} can change or delete what another user made", curl)
            yield Draft(
                "other_user", "another user is refused", [step | {"expected_status": _HIDDEN}, *spared], is_red=True
            )


def _steady(known: Known, response: Response) -> dict[Any, Any]:
    fields = ((place, it) for place, it in fields_of(response.json) if all(isinstance(step, str) for step in place))
    return {place: it for place, it in fields if known.prober.constants.allows(str(place[-1]), it)}


def _as_before(known: Known, view: Json, earlier: Response, before: Response, edits: Sequence[Any]) -> list[Json]:
    """Flags, states and numbers stay, but for those that a read changes. No text of the refused update shows."""
    if before.status >= 300:
        return []
    steady = ((place, it) for place, it in _steady(known, before).items() if _steady(known, earlier).get(place) == it)
    plain = {place: it for place, it in steady if len(place) == 1 or traits.is_envelope(place[0])}
    kept = {
        place: it for place, it in plain.items() if isinstance(it, bool | int | float) or traits.is_state(place[-1])
    }
    is_marked = any("${unique}" in str(value) for _, value in edits)
    texts = [{"text": True, "not_contains": "${unique}"}] * is_marked
    return [checked(view, [*Echo(dict(list(kept.items())[:_MAX_FIELDS])).assertions(), *texts])]


def _is_empty(response: Response) -> bool:
    if is_a_page(response):  # whatever its envelope says of the page's size
        return not select(f"{json_path(place_of_items(response.json) or ())}[*]", response.json)
    return not any(
        value for _, value in fields_of([response.json] if isinstance(response.json, dict) else response.json)
    )


def _is_public(probe: Probe, step: Json) -> bool:
    return succeeded(probe.send(later(step, auth=False)))


def check_other_user(known: Known, other: str) -> None:
    """With credentials that are refused, every case of isolation would hold, and prove nothing."""
    reads = [base for base in known.bases if not base.step.may_write and not base.step.parents]
    with known.prober.probe() as probe:
        for base in sorted(reads, key=lambda base: not base.operation.security)[:3]:
            if probe.send(base.step.to_json() | {"auth": other}).response.status == 401:
                problem = f'the server answers 401 to the other identity "{other}", on {base.operation.key}'
                raise InputError(problem, remedy="Mend its credentials in lingtest.toml. Nothing was written.")


def other_parent_drafts(known: Known, base: BaseCase, listing: Listing | None) -> Iterator[Draft]:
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
        yield from _under_another(known, rebased(base, base.step.renamed(parent, _second(known, parent))), listing)


def mismatch_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """A creation that names a parent and a child of another one, as a deal with a contact of another company."""
    if not base.step.endpoint.creates or not base.verdict.may_be_varied:
        return
    graph, step = known.graph, replace(base.step, request=base.edited(known.optional_keys.get(base.case.id, ())))
    named = [name for name in step.parents if known.is_own(name) and name not in step.needs]
    in_body = {owner_of(value) for place, value in step.request.leaves() if place[0] == "body"}
    pairs = ((child, it) for child in named if child in in_body for it in graph[child].parents if it in named)
    for child, parent in islice(pairs, 1):
        with suppress(ResourceError):
            other = _second(known, parent)
            stranger = known.prober.define(f"{child}_in_{other}", graph.swapped(graph[child], parent, other))
            write = step_of(rebased(base, step.renamed(child, stranger)), contract=False)
            steps = known.prober.refusal([], write, (*_HIDDEN, *_BAD_REFERENCE))
            yield Draft("other_parent", "it may not name a child of another parent", steps)


def _under_another(known: Known, moved: BaseCase, listing: Listing | None) -> Iterator[Draft]:
    if listing:
        elsewhere = replace(listing, base=moved, needs=listing.members.names[:1], keys=listing.keys[:1], is_exact=False)
        with known.prober.probe() as probe:
            answer = elsewhere.ask(probe, step := elsewhere.request())
        steps = [elsewhere.expecting(step, [])] if answer and not answer.members else []
        yield Draft("other_parent", "it is not listed under another parent", steps)
    elif moved.verdict.may_be_varied and (write := step_of(moved, contract=False)):
        with known.prober.probe() as probe:
            status = probe.send(write, is_first=True).response.status
        steps = [write | {"expected_status": "4XX"}] * (400 <= status < 500)
        yield Draft("other_parent", "it is not reached through another parent", steps)


def _second(known: Known, name: str) -> str:
    """Another of a resource: its twin or, where the server takes none, one with other values."""
    with known.prober.probe() as probe:
        try:
            probe.make(name, twin := known.prober.other_instance(name))
        except ResourceError:
            return known.members.first(known.graph[name])
    return twin
