"""What a write does to the things around it can be read back, and what it then refuses stays refused."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_lingtest.calibrate.behaviour.accepted import accepted
from pytest_lingtest.calibrate.behaviour.changes import SentField, changes, figures, outline
from pytest_lingtest.calibrate.behaviour.echoes import sent_fields
from pytest_lingtest.calibrate.behaviour.forbidden import refused_after
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_action, is_plain_update
from pytest_lingtest.calibrate.behaviour.probes import Json, Probe
from pytest_lingtest.calibrate.behaviour.rules import reversed_ranges
from pytest_lingtest.calibrate.behaviour.states import note_flag, update_after
from pytest_lingtest.calibrate.behaviour.steps import (
    Draft,
    checked,
    in_another_zone,
    later,
    rebased,
    step_of,
    succeeded,
)
from pytest_lingtest.cases.placeholders import rename
from pytest_lingtest.generate.binding import owner_of
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import traits
from pytest_lingtest.request.data import json_path
from pytest_lingtest.run.resources import ResourceError
from pytest_lingtest.text.record import ABSENT

GONE = (403, 404, 410)


def effect_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """For an action, and for what an update does to the things that it names."""
    is_action, is_update = is_plain_action(base), is_plain_update(base)
    if not (is_action or (is_update and base.verdict.may_be_varied)):
        return
    if is_update:
        note_flag(known, base)
    base = _to_another_parent(known, base) if is_action else base
    views = known.views(base.step)
    if is_update:  # its own fields are read back by another case
        views = [it for it in views if it not in known.item_reads(str(base.step.target))]
    edits = known.members.edits(base, Turn.CHANGED if is_update else Turn.FIRST) if views else []
    zoned = accepted(known.prober, base, in_another_zone(edits), given=edits) if is_action else []
    if not views or (write := step_of(base, [*edits, *zoned], contract=False)) is None:
        return
    with known.prober.probe() as probe:
        steps, changed = effects_of(known, probe, base, write, views)
        if is_action and steps:
            steps += repeated(known, probe, write, steps[1:])
    known.usual_leftovers |= probe.refused_cleanups
    is_state_change = is_action and any(traits.is_state(name) or is_flag for name, is_flag in changed)
    if is_state_change and known.is_own(base.step.target):
        others = [*refused_after(known, base, write), *update_after(known, base, write)]
        steps += [*others, *_last_read(steps, views[0])] if others else []
        known.note_state_change(base, is_tidy=not probe.refused_cleanups)
    is_telling = len(steps) > 1 + is_action or any("expected_status" in step for step in steps[1:])
    claim = (
        "its effect can be read back, also when it is repeated" if is_action else "it changes the things that it names"
    )
    yield Draft("effects", claim, steps if is_telling else [])
    if is_action:
        yield from reversed_ranges(known, base, edits)


def _to_another_parent(known: Known, base: BaseCase) -> BaseCase:
    """A move to where the thing is would change nothing. The other parent is made first, and so deleted last."""
    homes = known.graph[str(base.step.target)].parents if known.is_own(base.step.target) else ()
    for place, value in base.request.leaves():
        if place[0] == "body" and (home := owner_of(value)) and home in homes and known.is_own(home):
            other = known.members.other_instance(home)
            moved = replace(base.step, needs=(other, *base.step.needs)).put(place, rename(value, home, other))
            with suppress(ResourceError):
                if known.prober.status([step_of(rebased(base, moved), contract=False)]) < 300:
                    return rebased(base, moved)
    return base


def linked_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """An action or a deletion, on a thing that has its optional references: what it changes in those."""
    is_fit = base.verdict.may_be_varied and (is_plain_action(base) or base.case.method == "DELETE")
    if is_fit and (name := known.linked(str(base.step.target))):
        linked = rebased(base, known.graph.swapped(base.step, str(base.step.target), name))
        views = [
            read for it in known.named_by([name], beside=str(base.step.target)) for read in known.item_reads(it)[:1]
        ]
        if views and (write := step_of(linked, contract=False)):
            with known.prober.probe() as probe:
                steps, _ = effects_of(known, probe, linked, write, views)
            yield Draft("linked", "it changes what the thing refers to", steps if len(steps) > 1 else [])


def _last_read(steps: Sequence[Json], view: Json) -> list[Json]:
    return [it for it in steps if (it["method"], it["path"]) == (view["method"], view["path"])][-1:]


def effects_of(
    known: Known, probe: Probe, base: BaseCase, write: Json, views: Sequence[Json]
) -> tuple[list[Json], list[tuple[str, bool]]]:
    """The write, and each view that it changed. Also the fields that changed in the first, with which are flags."""
    probe.make(*base.step.parents, *write.get("needs", ()))
    before = [probe.send(view).response for view in views]
    if not succeeded(probe.send(write, is_first=True)):
        return [], []
    steps, changed, summaries = [write], list[tuple[str, bool]](), known.summaries(base.step)
    sent = [SentField(str(at[-1]), it, probe.value(it)) for at, it in sent_fields(write.get("body")).items()]
    for view, old in zip(views, before, strict=True):
        new = probe.send(view).response
        if old.status < 300 and new.status in GONE:
            steps.append(view | {"expected_status": sorted({new.status, 404, 410})})
        elif view in summaries and (numbers := figures(known, new)):
            # An action that must leave a figure alone is as telling as one that changes it.
            steps += [checked(view, numbers)] * (is_plain_action(base) or numbers != figures(known, old))
        elif (
            new.status < 300 and (assertions := list(changes(known, old, new, sent)))
        ) or new.status < 300 <= old.status:
            steps.append(checked(view, assertions if old.status < 300 else []))
            changed += [(it["jsonpath"], isinstance(it.get("equals"), bool)) for it in assertions if view is views[0]]
    return steps, changed


def repeated(known: Known, probe: Probe, write: Json, reads: Sequence[Json]) -> list[Json]:
    """The second time: its status, and the same fields as they then are. After a refusal, one read is enough."""
    status = probe.send(later(write)).response.status
    if status >= 500 or status == 429:
        return []
    steps = [later(write, expected_status=status if status >= 300 else write.get("expected_status", ABSENT))]
    for read in [read for read in reads if "assertions" in read][: None if status < 300 else 1]:
        shown = {json_path(place): it for place, it in outline(probe.send(read).response.json)}
        now = [it | _as_it_is(it, shown[it["jsonpath"]]) for it in read["assertions"] if it["jsonpath"] in shown]
        now = [it for it in now if known.prober.constants.allows("", it.get("equals"))]
        steps += [read | {"assertions": now}] * bool(now)
    return steps


def _as_it_is(assertion: Json, value: Any) -> Json:
    if "count" in assertion and isinstance(value, list):
        return {"count": len(value)}
    return {"equals": value} if "equals" in assertion else {}
