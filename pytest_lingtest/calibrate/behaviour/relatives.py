"""What things do to their relatives: they add up in their parents, block other writes, and follow an action."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_lingtest.calibrate.behaviour.amounts import number_in
from pytest_lingtest.calibrate.behaviour.changes import changes, figures
from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.finding import acted_on
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action, is_plain_update
from pytest_lingtest.calibrate.behaviour.members import Members
from pytest_lingtest.calibrate.behaviour.pagers import is_a_page
from pytest_lingtest.calibrate.behaviour.probes import Json, Probe
from pytest_lingtest.calibrate.behaviour.steps import Draft, base_of, checked, in_a_row, step_of, succeeded
from pytest_lingtest.generate.binding import BoundStep, holds_unique
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import snake, words
from pytest_lingtest.request.data import json_path
from pytest_lingtest.run.response import Response
from pytest_lingtest.snapshot import form_of

_MAX_WRITES = 6


def relative_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    if not base.verdict.may_be_varied or not any(map(known.is_own, base.step.parents)):
        return
    if known.may_make_several(base.step) and base.step.producer:
        yield Draft("blocks", "it keeps other writes from the things that it names", _blocked(known, base))
    elif is_plain_action(base) and known.is_own(base.step.target) and not base.step.needs:
        yield Draft("dependents", "what rests on the thing follows, or stays", with_dependents(known, base), times=2)
    elif is_plain_update(base):
        tries = (_shown_by_dependents(known, it) for it in known.on_each_of_its_kind(base))
        yield Draft("dependents", "what rests on the thing shows the change", next(filter(None, tries), []))


def sum_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    is_a_child = base.verdict.may_be_varied and any(map(known.is_own, base.step.parents))
    if is_a_child and known.may_make_several(base.step) and base.step.producer:
        yield Draft("sums", "several add up in the things that they name", _sums(known, base), times=2)


def _sums(known: Known, base: BaseCase) -> list[Json]:
    """Three members tell a sum from the last value, and the latest date from the last one entered."""
    creation = known.creation(base)
    if not (views := known.views(creation)):
        return []
    members, summaries = known.members.of(creation), known.summaries(creation)
    is_shared = all({*it.parents} >= {*creation.parents} for it in members.steps)
    needs = [*members.names, *acted_on(known, members)]
    needs += [] if len(members.names) > 1 and is_shared else _of_the_other_user(known, members.names[0], creation)
    if len(needs) < 2:
        return []
    needs += known.listed_among.get(tuple(needs), ())
    if is_shared and len(members.names) > 1:  # a join of two kinds of children multiplies their rows
        others = next((known.summed[it] for it in creation.parents if it in known.summed), [])
        needs += others * known.members.can_be_made([*needs, *others]) if others else []
    with known.prober.probe() as probe:
        probe.make(*creation.parents)
        before = [probe.send(view).response for view in views]
        probe.make(*needs)
        after = [probe.send(view).response for view in views]
        steps = [
            checked(view, assertions)
            for view, old, new in zip(views, before, after, strict=True)
            if new.status < 300
            if (
                assertions := [
                    *_sums_in(known, old, new, view in summaries),
                    *_chosen_dates(known, probe, members, new),
                ]
            )
        ]
    if steps and is_shared and len(members.names) > 1:
        known.summed |= {it: [*members.names[:2]] for it in creation.parents if it not in known.summed}
    return [first | {"needs": needs} for first in steps[:1]] + steps[1:]


def _of_the_other_user(known: Known, first: str, creation: BoundStep) -> list[str]:
    """Where a user can have only one, as of reviews, an average needs a second user."""
    if not (other := known.prober.target.settings.other_identity):
        return []
    base = base_of(creation, known.graph)
    step = replace(creation, request=base.edited(known.members.edits(base, Turn.SECOND)), maker=other)
    name = known.prober.define(f"{first.rpartition('_a')[0]}_b_by_{snake(words(other))}", step)
    return [name] * known.members.can_be_made([first, name])


def _sums_in(known: Known, old: Response, new: Response, is_summary: bool) -> list[Json]:
    if is_summary and (numbers := figures(known, new)) != figures(known, old):
        return numbers
    return [] if is_a_page(new) else list(changes(known, old, new))


def _chosen_dates(known: Known, probe: Probe, members: Members, response: Response) -> Iterator[Json]:
    sent = (it for name in members.names for it in known.members.sent_by(name).values() if form_of(it) == "date")
    dates = {probe.value(it) for it in sent}
    for place, value in fields_of(response.json):
        if isinstance(value, str) and value in dates and all(isinstance(step, str) for step in place):
            yield {"jsonpath": json_path(place), "equals": value}


def _blocked(known: Known, base: BaseCase) -> list[Json]:
    """The writes that work alone and are refused beside the thing; then an action on it, and those that it frees."""
    name = known.graph.name_of(base.step) or known.members.first(base.step)
    parents = {it for it in base.step.parents if known.is_own(it)}
    others = [
        it
        for it in known.bases
        if it.verdict.may_be_varied and (is_plain_action(it) or known.may_make_several(it.step))
    ]
    others = [it for it in others if parents & {*it.step.parents} and name not in known.graph.lineage(it.step)]
    others.sort(key=lambda it: (it is base, is_plain_action(it)))  # those that may block the rest go last
    prepared = {*known.graph.lineage(base.step)}  # as an invoice is sent before it is paid, and before it is voided
    others = [it for it in others if prepared.issuperset(it.step.needs)][:_MAX_WRITES]
    writes = [step for it in others if (step := step_of(it, contract=False))]
    refused = [(write, it) for write in writes for it in known.prober.refusal([], write | {"needs": [name]})]
    steps = [step for _, step in refused]
    actions = (step_of(it, contract=False) for it in known.bases if is_plain_action(it) and it.step.target == name)
    if steps and (action := next(filter(None, actions), None)):
        freed = [write for write, _ in refused if known.prober.status([action, write]) < 300]
        steps += [action, *freed] * bool(freed)
    return in_a_row(steps)


def _shown_by_dependents(known: Known, base: BaseCase) -> list[Json]:
    """As an order shows its customer's new name, and keeps its product's old price."""
    target, edits = str(base.step.target), known.members.edits(base, Turn.CHANGED)
    holders = {name: (name, known.graph[name].target) for name in known.dependents(target)}  # as an order, of its lines
    reads = {
        name: read
        for name, some in holders.items()
        for it in some[::-1]
        if it and it != target
        for read in known.item_reads(it)[:1]
    }
    if not edits or not reads or base.step.needs or (write := step_of(base, edits, contract=False)) is None:
        return []
    marked = [value for _, value in edits if isinstance(value, str) and holds_unique(value)]
    amounts = {number_in(it) for place, new in edits for it in (new, known.graph[target].get(place))} - {None, 0, 1}
    for name, read in reads.items():
        with known.prober.probe() as probe:
            if succeeded(probe.send(first := write | {"needs": [name]}, is_first=True)):
                shown, texts = [*fields_of(probe.send(read).response.json)], {probe.value(it): it for it in marked}
                found = [(at, texts[it]) for at, it in shown if isinstance(it, str) and it in texts]
                copies = ((at, it) for at, it in shown if number_in(it) in amounts)
                found += [(at, it) for at, it in copies if known.prober.constants.allows(str(at[-1]), it)]
                if found:
                    return [first, checked(read, [{"jsonpath": json_path(at), "equals": it} for at, it in found])]
    return []


def with_dependents(known: Known, base: BaseCase) -> list[Json]:
    """Reads that the action does not change are kept too, for their snapshots."""
    if (write := step_of(base, known.members.edits(base, Turn.FIRST), contract=False)) is None:
        return []
    dependents = known.dependents(str(base.step.target))
    # One that takes an action on another would leave that one no longer as it was made.
    acted = {it for it in known.stages(str(base.step.target)) if known.graph[it].target in dependents}
    dependents = [it for it in dependents if acted.isdisjoint(known.graph.lineage(known.graph[it]))]
    if base.step.endpoint.creates:  # the copy of a published thing may have to be a draft
        dependents += [known.stage_of(it) for it in known.changes_of(str(base.step.target))[:1]]
    needs = [name for name in dependents if known.prober.status([write | {"needs": [name]}]) < 300]
    steps = _followed_by(known, base, write, needs)
    changed = [it["path"] for it in steps[1:] if "assertions" in it]
    following = (name for name in needs if any(it["path"] in changed for it in known.item_reads(name)))
    twin = next(filter(None, map(known.members.twin_of, following)), None)  # a loop may stop at the first
    return (_followed_by(known, base, write, [*needs, twin]) if twin else []) or steps


def _followed_by(known: Known, base: BaseCase, write: Json, needs: Sequence[str]) -> list[Json]:
    things = [*needs, *known.named_by(needs, beside=str(base.step.target))]
    views = [*known.views(base.step), *(read for name in things for read in known.item_reads(name)[:1])]
    if not needs:
        return []
    with known.prober.probe() as probe:
        probe.make(*base.step.parents, *needs)
        before = [probe.send(view).response for view in views]
        if not succeeded(probe.send(write, is_first=True)):
            return []
        after = [probe.send(view).response for view in views]
    kept = [
        checked(view, list(changes(known, old, new)))
        for view, old, new in zip(views, before, after, strict=True)
        if new.status < 300 and not is_a_page(new)
    ]
    return [write | {"needs": [*needs]}, *kept] if kept and not known.leaves_more(probe) else []
