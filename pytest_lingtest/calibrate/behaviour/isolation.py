"""A thing is not reached by another user."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from pytest_lingtest.calibrate.behaviour.echoes import Echo, fields_of
from pytest_lingtest.calibrate.behaviour.filters import Selection, searches_among
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.listing import Listing
from pytest_lingtest.calibrate.behaviour.pagers import is_a_page, place_of_items
from pytest_lingtest.calibrate.behaviour.probes import Json, Probe
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, in_a_row, later, rebased, step_of, succeeded
from pytest_lingtest.errors import InputError
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import Effect, noun_of, traits, words
from pytest_lingtest.request.data import Place, json_path
from pytest_lingtest.run.auth.authenticator import sender
from pytest_lingtest.run.checks.jsonpath import select
from pytest_lingtest.run.response import Response

_HIDDEN = [403, 404]
_BAD_REFERENCE = (400, 409, 422)
_MAX_FIELDS = 12
_MAX_FILTERS = 5
_MAX_CREATIONS = 2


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
    is_nested = listing and any(map(known.is_own, listing.base.step.parents))
    if listing and (not is_nested or known.prober.status([listing.base.step.to_json() | {"auth": other}]) < 300):
        yield from _not_listed(known, listing, selections, other)
    elif base.verdict.may_be_varied and any(map(known.is_own, base.step.parents)):
        yield from _refused(known, _where_it_is_private(known, base, other), other)
    elif any(_is_an_id(base, place) for place, _ in known.optional_keys.get(base.case.id, ())):
        yield from _refused(known, known.with_optional_keys(base), other)
    elif base.case.method == "GET" and not base.step.parents:
        yield Draft("other_user", "another user does not see our values", _values_in_use(known, base, other))


def _is_an_id(base: BaseCase, place: Place) -> bool:
    """Anybody may write the name of our company into a field of their own."""
    return base.graph.model.wanted(base.all_slots[place]).is_id or not traits.is_name_key(str(place[-1]))


def _values_in_use(known: Known, base: BaseCase, other: str) -> list[Json]:
    """As GET /tags gives the `tags` of all the caller's things."""
    noun, read = noun_of(base.route.shape), step_of(base, contract=False)
    creations = (it for it in known.bases if it.step.producer and it.verdict.may_be_varied)
    having = (it for it in creations if any(words(slot.name) == noun for slot in it.slots if slot.is_top_level))
    for creation in islice((it for it in having if known.may_make_several(it.step)), _MAX_CREATIONS if read else 0):
        name = known.members.first(known.creation(creation))
        ours, marker = {**(read or {}), "needs": [name]}, f"${{{name}.unique}}"
        with known.prober.probe() as probe:
            if probe.value(marker) in probe.send(ours, is_first=True).response.text:
                return [checked(ours | {"auth": other}, [{"text": True, "not_contains": marker}])]
    return []


def _where_it_is_private(known: Known, base: BaseCase, other: str) -> BaseCase:
    """Where a thing is public by default, the request for one whose flags and choices hide it."""
    target, prober = str(base.step.target), known.prober
    is_open = base.step.endpoint.effect == Effect.READS or base.step.endpoint.creates
    if not is_open or not known.is_own(target) or base.step.needs or not known.members.has_flags(known.graph[target]):
        return base
    if prober.status([step_of(base, auth=other, contract=False)]) >= 300:
        return base
    moved = known.moved_to(base.step, known.members.first(known.graph[target]))
    is_hidden = moved and prober.status([step_of(rebased(base, moved), auth=other, contract=False)]) in _HIDDEN
    return rebased(base, moved) if moved and is_hidden else base


def _not_listed(known: Known, listing: Listing, selections: Sequence[Selection], other: str) -> Iterator[Draft]:
    """Where some are public, such as those that are published, the others stay hidden."""
    step = listing.request() | {"auth": other}
    with known.prober.probe() as probe:
        status = probe.send(step).response.status
        answer = listing.ask(probe, step) if status < 300 else None
        hidden = [it for it in listing.everyone if answer and it not in answer.members]
        if (
            answer
            and not hidden
            and not known.involves(other, listing.members.steps[0])
            and not _is_public(probe, step)
        ):
            known.prober.suspect(listing.base.case, f"{other} can list what another user made", answer.curl)
    if status in (*_HIDDEN, *_BAD_REFERENCE):  # a filter by our parent may itself be refused
        refused = {key: it for key, it in step.items() if key not in ("pages", "poll")} | {"expected_status": "4XX"}
        yield Draft("other_user", "another user is refused", [refused])
    elif hidden:
        filters = {it.edits[0][0]: it for it in selections if {*hidden} & {*it.members} and len(it.edits) == 1}
        by_state = sorted(filters, key=lambda place: not traits.is_state(str(place[-1])))
        asked = [Selection([], listing.everyone), *(filters[place] for place in by_state[:_MAX_FILTERS])]
        asked += [it for it in searches_among(selections) if it not in asked]
        steps = [
            listing.expecting(listing.request(it.edits) | {"auth": other}, [n for n in it.members if n not in hidden])
            for it in asked
        ]
        yield Draft("other_user", "another user does not see it in the list", in_a_row(steps))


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
    only_adds = base.step.endpoint.creates or (not edits and _only_counts(known, before, after))
    if status in (*_HIDDEN, *(() if effect == Effect.READS else _BAD_REFERENCE)):
        expected = _HIDDEN if status in _HIDDEN else "4XX"
        yield Draft("other_user", "another user is refused", [step | {"expected_status": expected}, *spared])
    elif known.involves(other, base.step):
        return  # as the course's teacher, they may
    elif is_open_read:
        known.prober.suspect(base.case, f"{other} can read what another user made", curl)
    elif succeeded(outcome) and (only_adds or _is_one_for_each_user(known, base, step, view)):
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


def _only_counts(known: Known, before: Response | None, after: Response | None) -> bool:
    """Whether a write has only added one to a number, as a like or a vote does."""
    old, new = (_steady(known, it) if it and it.status < 300 else {} for it in (before, after))
    changed = [(old.get(place), it) for place, it in new.items() if old.get(place) != it]
    return bool(changed) and all(type(was) is int and now == was + 1 for was, now in changed)


def _is_one_for_each_user(known: Known, base: BaseCase, theirs: Json, view: Json | None) -> bool:
    """As a rating is: a count rises for the owner's, not for its repetition, and again for the other user's."""
    ours = step_of(base, contract=False)
    if view is None or ours is None or base.case.method == "DELETE" or base.route.ends_in_key:
        return False
    with known.prober.probe() as probe:
        shown = [_steady(known, probe.send(view).response)]
        for write in (ours, ours, theirs):
            probe.send(write, is_first=True)
            shown.append(_steady(known, probe.send(view).response))
    counts = (place for place, it in shown[0].items() if type(it) is int)
    return any([it.get(at) for it in shown[1:]] == [shown[0][at] + more for more in (1, 1, 2)] for at in counts)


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
