"""What was deleted is neither read nor listed, its siblings stay, and the things around it follow."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from more_itertools import unique_everseen

from pytest_lingtest.calibrate.behaviour.changes import outline
from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.effects import GONE, effects_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_deletion, is_plain_action
from pytest_lingtest.calibrate.behaviour.listing import Listing
from pytest_lingtest.calibrate.behaviour.members import Members
from pytest_lingtest.calibrate.behaviour.pagers import is_a_page, place_of_items
from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, later, rebased, step_of, succeeded
from pytest_lingtest.cases.placeholders import rename
from pytest_lingtest.generate.binding import Output
from pytest_lingtest.generate.oracles import BaseCase
from pytest_lingtest.request.data import json_path
from pytest_lingtest.run.checks.jsonpath import select
from pytest_lingtest.run.response import Response
from pytest_lingtest.snapshot import is_time

_MAX_NUMBERS = 2
_MAX_VARIANTS = 3


def deletion_drafts(known: Known, base: BaseCase, listings: Sequence[Listing]) -> Iterator[Draft]:
    if not is_deletion(base):
        return
    variants = islice(known.on_each_of_its_kind(base), _MAX_VARIANTS)
    drafts = (draft for it in variants for draft in _with_dependents(known, it))
    yield from unique_everseen(drafts, lambda it: it.name)
    yield Draft("releases", "it lets go of what its parts held", next(_released(known, base), []))
    listing, base, spared = _with_members(known, base, listings)
    base, siblings = (base, None) if listing else _among_siblings(known, base)
    if (write := step_of(base, contract=False)) is None:
        return
    write |= {"needs": [*write.get("needs", ()), *listing.members.names]} if listing else {}
    with known.prober.probe() as probe:
        steps, _ = effects_of(known, probe, base, write, known.views(base.step))
        answer = listing.ask(probe, listing.request()) if listing and steps else None
        if listing and answer and sorted(answer.members) == spared:
            steps += [later(_without_the_deleted(listing, spared)), *_next_number(known, listing.members, spared)]
        elif not listing and siblings and len(steps) > 1:
            steps[1] = checked(steps[1], _only_the_second_is_gone(known, siblings))
            steps += _next_number(known, siblings, [0, 2])
        elif listing and answer and base.route.ends_in_key and len(listing.keys) // 2 in answer.members:
            known.prober.suspect(base.case, "what was deleted is still listed", answer.curl)
    yield Draft("gone", "it is gone afterwards", steps if len(steps) > 1 else [])


def _with_dependents(known: Known, base: BaseCase) -> Iterator[Draft]:
    """A thing that others rest on: its deletion stays refused, or goes on taking them along or sparing them."""
    write, target = step_of(base, contract=False), str(base.step.target)
    if write is None or base.step.needs or not base.route.ends_in_key or not known.is_own(target):
        return
    refusals, afterwards = dict[str, Json](), dict[str, Json]()
    for name in (*known.dependents(target), *_placed_in(known, target)):
        with known.prober.probe() as probe:
            outcome = probe.send(step := write | {"needs": [name]}, is_first=True)
            is_beside = known.graph[name].endpoint is known.graph[target].endpoint  # a reply, in the list of comments
            reads = (known.item_reads(name) or known.list_reads(name) * is_beside)[:1] if succeeded(outcome) else []
            found = [(read, probe.send(read).response) for read in reads]
        if outcome.response.status in CONFLICTS:
            refusals[name] = step | {"expected_status": outcome.response.status}
        for read, reply in found if not known.leaves_more(probe) else ():
            if reply.status in GONE:
                afterwards[name] = read | {"expected_status": sorted({reply.status, 404, 410})}
            elif reply.status < 300:
                afterwards[name] = checked(read, _counted(reply) if is_beside and is_a_page(reply) else [])
    direct = [name for name in refusals if refusals.keys().isdisjoint(known.graph.lineage(known.graph[name]))]
    for name in direct[:1]:
        steps = [refusals[name], *known.item_reads(target)[:1], *_in_its_other_role(known, base, name)]
        yield Draft("in_use", "it is refused while the thing is in use", steps)
    yield Draft(
        "also_in_use", "it is refused while another kind of thing uses it", [refusals[it] for it in direct[1:2]]
    )
    for name, read in list(afterwards.items())[:1]:  # a loop may stop at the first child, or skip every second
        if "expected_status" in read and (twin := known.members.twin_of(name)):
            afterwards = {name: read, twin: rename(read, name, twin)} | afterwards  # before a later stage forbids it
    if afterwards:
        steps = [write | {"needs": list(afterwards)}, *afterwards.values()]
        yield Draft("dependents", "what rests on it goes with it, or stays", steps, times=2)


def _placed_in(known: Known, target: str) -> list[str]:
    """An action that ties a thing to this one, as a move puts an animal into a kennel."""
    actions = (it for it in known.bases if is_plain_action(it) and it.verdict.may_be_varied and not it.step.needs)
    tying = [it for it in actions if target in it.step.parents and known.is_own(it.step.target)]
    untied = (
        it for it in tying if target not in (it.step.target, *known.graph.lineage(known.graph[str(it.step.target)]))
    )
    return [known.stage_of(it) for it in islice(untied, 1)]


def _counted(page: Response) -> list[Json]:
    items = json_path(place_of_items(page.json) or ())
    return [{"jsonpath": items, "count": len(select(f"{items}[*]", page.json))}]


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
            yield from [steps] * (len(steps) > 1 and not known.leaves_more(probe))


def _freed(known: Known, write: Json, part: str, target: str) -> list[Json]:
    """The deletion of a thing that a part held, which is refused before the part has gone with its parent."""
    held = known.named_by([part], beside=target)
    deletions = (it for it in known.bases if it.case.method == "DELETE" and it.route.ends_in_key and not it.step.needs)
    step = next(filter(None, (step_of(it, contract=False) for it in deletions if it.step.target in held)), None)
    if step is None or not known.prober.refusal([], step | {"needs": [part]}):
        return []
    return [step] * (known.prober.status([write | {"needs": [part]}, step]) < 300)


def _only_the_second_is_gone(known: Known, siblings: Members) -> list[Json]:
    """A count alone would not show that the wrong sibling was deleted."""
    second, third = (f"${{{name}.unique}}" for name in siblings.names[1:3])
    is_marked = second in str(known.members.sent_by(siblings.names[1]))
    return [{"text": True, "contains": third, "not_contains": second}] * is_marked


def _next_number(known: Known, members: Members, spared: Sequence[int]) -> list[Json]:
    """A server that numbers things by counting them gives the next one the number of a sibling."""
    names, base = members.names, known.happy_case_of(members.steps[0])
    if base is None or spared != [0, 2] or not (step := step_of(base, contract=False)):
        return []
    with known.prober.probe() as probe:
        replies = [dict(fields_of(probe.reply_of(name))) for name in names]
    sent = {place[-1] for place in known.members.sent_by(names[0])}
    counted = [
        at for at in replies[0] if len(at) <= 2 and at[-1] not in sent and _counts([it.get(at) for it in replies])
    ]
    outputs = ((json_path(at), Output(str(at[-1]), json_path(at))) for at in counted[:_MAX_NUMBERS])
    taken = [{"jsonpath": path, "not_equals": known.graph.placeholder(names[2], it)} for path, it in outputs]
    return [checked(later(step), taken)] * bool(taken)


def _counts(values: Sequence[Any]) -> bool:
    """As 7, 8, 9 do, and INV-0007, INV-0008, INV-0009."""
    endings = [re.search(r"\d{1,9}$", str(it)) for it in values if not is_time("", it)]
    numbers = [int(it[0]) for it in endings if it]
    return bool(numbers) and numbers == list(range(numbers[0], numbers[0] + len(values)))


def _with_members(
    known: Known, base: BaseCase, listings: Sequence[Listing]
) -> tuple[Listing | None, BaseCase, list[int]]:
    """The deletion of the middle member of a list, or of the whole list; and the members that must stay."""
    target = known.graph.get(base.step.target)
    listings = [it for it in listings if not it.is_of_links]
    for listing in (it for it in listings if len(it.needs) == len(it.keys) or not base.step.needs):
        plain = replace(listing, needs=listing.members.names, empty_parents=())
        if listing.base.route.shape == base.route.shape and listing.base.step.parents == base.step.parents:
            return plain, base, []
        is_its_list = target and base.route.ends_in_key and target.endpoint is listing.members.steps[0].endpoint
        middle = len(listing.keys) // 2
        if is_its_list and not base.step.needs and (moved := known.moved_to(base.step, listing.members.names[middle])):
            return plain, rebased(base, moved), [it for it in listing.everyone if it != middle]
    return None, base, []


def _among_siblings(known: Known, base: BaseCase) -> tuple[BaseCase, Members | None]:
    """Where only their parent shows them, as an order does its lines."""
    target = known.graph.get(base.step.target)
    if target and known.is_own(target.home) and base.route.ends_in_key and not base.step.needs:
        with known.prober.probe() as probe:
            probe.make(str(base.step.target))
            parents = (probe.send(read).response.json for read in known.item_reads(str(target.home))[:1])
            is_shown = any(isinstance(it, list) for parent in parents for _, it in outline(parent))
        names = known.members.of(target).names if is_shown else []
        if len(names) > 2 and (moved := known.moved_to(base.step, names[1])):
            return rebased(base, replace(moved, needs=tuple(names))), known.members.of(target)
    return base, None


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
