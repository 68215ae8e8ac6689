"""What was deleted is neither read nor listed, its siblings stay, and the things around it follow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.effects import GONE, effects_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action
from pytest_lingtest.calibrate.behaviour.listing import Listing
from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, later, rebased, step_of, succeeded
from pytest_lingtest.generate.binding import Output
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.model import Effect, traits
from pytest_lingtest.request.data import json_path


def deletion_drafts(known: Known, base: BaseCase, listings: Sequence[Listing]) -> Iterator[Draft]:
    deletes = base.case.method == "DELETE" or base.step.endpoint.effect == Effect.DELETES
    if not deletes or not base.verdict.may_be_varied or is_plain_action(base):
        return
    yield from _with_dependents(known, base)
    yield Draft("releases", "it lets go of what its parts held", next(_released(known, base), []))
    steps = _after_an_action(known, base, str(base.step.target))
    yield Draft("gone_after_action", "it takes effect after an action too", steps if len(steps) > 2 else [])
    listing, base, spared = _with_members(known, base, listings)
    if (write := step_of(base, contract=False)) is None:
        return
    write |= {"needs": [*write.get("needs", ()), *listing.members.names]} if listing else {}
    with known.prober.probe() as probe:
        steps, _ = effects_of(known, probe, base, write, known.views(base.step))
        answer = listing.ask(probe, listing.request()) if listing and steps else None
        if listing and answer and sorted(answer.members) == spared:
            steps += [later(_without_the_deleted(listing, spared)), *_next_number(known, listing, spared)]
        elif listing and answer and base.route.ends_in_key and len(listing.keys) // 2 in answer.members:
            known.prober.suspect(base.case, "what was deleted is still listed", answer.curl)
    yield Draft("gone", "it is gone afterwards", steps if len(steps) > 1 else [])


def _with_dependents(known: Known, base: BaseCase) -> Iterator[Draft]:
    """A thing that others rest on: its deletion stays refused, or goes on taking them along or sparing them."""
    write, target = step_of(base, contract=False), str(base.step.target)
    if write is None or base.step.needs or not base.route.ends_in_key or not known.is_own(target):
        return
    refusals, afterwards = dict[str, Json](), dict[str, Json]()
    for name in known.dependents(target):
        with known.prober.probe() as probe:
            outcome = probe.send(step := write | {"needs": [name]}, is_first=True)
            reads = known.item_reads(name)[:1] if succeeded(outcome) else []
            found = [(read, probe.send(read).response.status) for read in reads]
        if outcome.response.status in CONFLICTS:
            refusals[name] = step | {"expected_status": outcome.response.status}
        for read, status in found if not probe.left_something else ():
            if status < 300 or status in GONE:
                afterwards[name] = read | ({"expected_status": sorted({status, 404, 410})} if status in GONE else {})
    for name, refusal in list(refusals.items())[:1]:
        steps = [refusal, *known.item_reads(target)[:1], *_in_its_other_role(known, base, name)]
        yield Draft("in_use", "it is refused while the thing is in use", steps)
        steps = _after_an_action(known, base, name)
        yield Draft("in_use_after_action", "after an action on what uses the thing", steps)
    if afterwards:
        steps = [write | {"needs": list(afterwards)}, *afterwards.values()]
        yield Draft("dependents", "what rests on it goes with it, or stays", steps, times=2)


def _in_its_other_role(known: Known, base: BaseCase, name: str) -> list[Json]:
    """A transfer uses the account that it goes to, as well as the one that it comes from."""
    graph, target = known.graph, str(base.step.target)
    others = (
        it
        for it in graph[name].parents
        if it != target and graph.get(it) and graph[it].endpoint is graph[target].endpoint
    )
    moved = next(filter(None, (known.moved_to(base.step, it) for it in others)), None)
    step = step_of(rebased(base, moved.needing(name)), contract=False) if moved else None
    return [later(it) for it in known.prober.refusal([], step)]


def _released(known: Known, base: BaseCase) -> Iterator[list[Json]]:
    """As the products of a deleted order's lines get their stock back."""
    write, target = step_of(base, contract=False), str(base.step.target)
    if write is None or base.step.needs or not base.route.ends_in_key or not known.is_own(target):
        return
    for name in (*known.dependents(target), *known.stages(target)):
        views = [read for it in known.named_by([name], beside=target) for read in known.item_reads(it)[:1]]
        if views:
            with known.prober.probe() as probe:
                steps, _ = effects_of(known, probe, base, write | {"needs": [name]}, views)
            steps += _freed(known, write, name, target) if steps else []
            yield from [steps] * (len(steps) > 1 and not probe.left_something)


def _freed(known: Known, write: Json, part: str, target: str) -> list[Json]:
    """The deletion of a thing that a part held, which is refused before the part has gone with its parent."""
    held = known.named_by([part], beside=target)
    deletions = (it for it in known.bases if it.case.method == "DELETE" and it.route.ends_in_key and not it.step.needs)
    step = next(filter(None, (step_of(it, contract=False) for it in deletions if it.step.target in held)), None)
    if step is None or not known.prober.refusal([], step | {"needs": [part]}):
        return []
    return [step] * (known.prober.status([write | {"needs": [part]}, step]) < 300)


def _next_number(known: Known, listing: Listing, spared: Sequence[int]) -> list[Json]:
    """A server that numbers things by counting them gives the next one the number of a sibling."""
    members = listing.members
    counted = (at for at in listing.rows[0] if at != listing.key and traits.is_handed_out(str(at[-1])))
    place = next((at for at in counted if [cell.value for cell in listing.column(at)] == [1, 2, 3]), None)
    base = known.happy_case_of(members.steps[0])
    if place is None or base is None or spared != [0, 2] or not (step := step_of(base, contract=False)):
        return []
    with known.prober.probe() as probe:
        if place not in dict(fields_of(probe.reply_of(members.names[2]))):
            return []
    taken = known.graph.placeholder(members.names[2], Output(str(place[-1]), json_path(place)))
    return [checked(later(step), [{"jsonpath": json_path(place), "not_equals": taken}])]


def _after_an_action(known: Known, base: BaseCase, name: str) -> list[Json]:
    """An action on a resource, the deletion, and what that then changes or how it is refused."""
    action = known.action_on(name)
    if action is None or base.step.needs or (write := step_of(base, contract=False)) is None:
        return []
    with known.prober.probe() as probe:
        probe.send(action, is_first=True)
        steps, _ = effects_of(known, probe, base, write, known.views(base.step))
        status = None if steps else probe.send(write).response.status
    steps = [*steps[:2], *(it for it in steps[2:] if "assertions" in it)]  # that the rest is gone, another case checks
    refusal = [write | {"expected_status": status}] * (status in CONFLICTS)
    return [action, *map(later, steps or refusal)] if (steps or refusal) and not probe.left_something else []


def _with_members(
    known: Known, base: BaseCase, listings: Sequence[Listing]
) -> tuple[Listing | None, BaseCase, list[int]]:
    """The deletion of the middle member of a list, or of the whole list; and the members that must stay."""
    target = known.graph.get(base.step.target)
    for listing in (it for it in listings if len(it.needs) == len(it.keys) or not base.step.needs):
        plain = replace(listing, needs=listing.members.names)
        if listing.base.route.shape == base.route.shape and listing.base.step.parents == base.step.parents:
            return plain, base, []
        is_its_list = target and base.route.ends_in_key and target.endpoint is listing.members.steps[0].endpoint
        middle = len(listing.keys) // 2
        if is_its_list and not base.step.needs and (moved := known.moved_to(base.step, listing.members.names[middle])):
            return plain, rebased(base, moved), [it for it in listing.everyone if it != middle]
    return None, base, []


def _without_the_deleted(listing: Listing, spared: Sequence[int]) -> Json:
    """A database may hand a deleted id out again, to another worker's thing. A name of ours is never handed out."""
    step, row = listing.request(), listing.rows[len(listing.keys) // 2]
    names = (place for place, cell in row.items() if isinstance(cell.template, str) and ".unique}" in cell.template)
    if listing.is_exact or listing.is_text_key or (place := next(names, None)) is None:
        return listing.expecting(step, spared)
    kept = [{"jsonpath": listing.path_of_keys(step), "contains": [listing.keys[it] for it in spared]}] * bool(spared)
    gone = {
        "jsonpath": f"{listing.array(step)}[*]{json_path(place)[1:]}",
        "not_contains": row[place].template,
    }
    return checked(step, [*kept, gone])
