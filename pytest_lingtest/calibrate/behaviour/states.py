"""A write stays refused where the things that it names are not in the state for it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from pytest_lingtest.calibrate.behaviour.accepted import accepted
from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.keys import foreign_keys
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_update
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, base_of, later, rebased, step_of, succeeded
from pytest_lingtest.cases.steps import STATE_REFUSALS
from pytest_lingtest.generate.binding import owner_of
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import Effect, snake, traits, words
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.run.resources import ResourceError

_MAX_FLAGS = 4


def note_flag(known: Known, base: BaseCase) -> None:
    """An update changes a state as an action does, by a flag that no creation sets, such as `archived` or `starred`."""
    target = str(base.step.target)
    slot = next(_flags(known, base, target), None) if known.is_own(target) else None
    if slot and (write := step_of(base, [(slot.place, True)], contract=False)):
        with known.prober.probe() as probe:
            is_taken = succeeded(probe.send(write, is_first=True))
            was = [it for at, it in fields_of(probe.reply_of(target)) if at[-1] == slot.name]
        if is_taken and was == [False] and not known.leaves_more(probe):
            change = rebased(base, base.step.put(slot.place, True))
            known.note_state_change(change, is_tidy=not probe.refused_cleanups)


def _flags(known: Known, base: BaseCase, target: str) -> Iterator[Slot]:
    at_first = dict(known.members.edits(base_of(known.graph[target], known.graph), Turn.FIRST))
    for slot in (it for it in base.slots if it.is_top_level and it.type == "boolean" and it.place not in at_first):
        if traits.marks_deletion(slot.name) or not traits.is_risky_setting(slot._replace(value=True)):
            yield slot


def update_after(known: Known, action: BaseCase, write: Json) -> list[Json]:
    """An update that the new state allows, and that must not undo it."""
    updates = (it for it in known.bases if is_plain_update(it) and it.step.target == action.step.target)
    step = next(filter(None, (step_of(it, contract=False) for it in updates if not it.step.needs)), None)
    return [step] if step and known.prober.status([write, step]) < 300 else []


def barred_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """A write that refers to a thing which an action has put out of use, as a suspended bidder cannot bid."""
    if base.step.endpoint.effect == Effect.READS or not base.verdict.may_be_varied:
        return
    base = known.with_optional_keys(base)
    if is_plain_update(base) and (keys := accepted(known.prober, base, foreign_keys(known, base))):
        base = rebased(base, replace(base.step, request=base.edited(keys)))
    graph, named = known.graph, (owner_of(it) for place, it in base.request.leaves() if place[0] == "body")
    done = {graph[name].endpoint for name in graph.ancestors(base.step)}
    for name in (name for name in named if name and known.is_own(name)):
        for action in known.state_changes.get(graph[name].operation.key, ()):
            if action.step.endpoint not in done and (moved := known.moved_to(action.step, name)):
                after = known.after(moved)
                barred = rebased(base, replace(base.step, needs=(*base.step.parents, after)))
                with suppress(ResourceError):
                    if steps := known.prober.refusal([], step_of(barred, contract=False), STATE_REFUSALS):
                        yield Draft("barred", "it is refused once what it names is out of use", steps)
                        return


def switched_off_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """A creation beneath a thing whose flag forbids it, as `comments_enabled: false` does a comment."""
    if not base.step.endpoint.creates or not base.verdict.may_be_varied:
        return
    above = (name for name in reversed(known.graph.ancestors(base.step)) if known.is_own(name))
    edits = ((name, known.members.edits(base_of(known.graph[name], known.graph), Turn.FIRST)) for name in above)
    flags = ((name, edit) for name, some in edits for edit in some if isinstance(edit[1], bool))
    for name, (place, value) in islice(flags, _MAX_FLAGS):
        label = snake((*["not"] * (not value), *words(str(place[-1]))))
        step = known.prober.with_other_values(base.step, [(name, (place, value))], label)
        with suppress(ResourceError):
            if steps := known.prober.refusal([], step_of(rebased(base, step), contract=False), STATE_REFUSALS):
                yield Draft("switched_off", "it is refused where a flag forbids it", steps)
                return


def too_early_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    """A write that calibration had to prepare for, without the last of those preparations."""
    is_write = base.step.endpoint.effect != Effect.READS and base.verdict.may_be_varied
    if not is_write or not base.step.needs or (step := step_of(base, contract=False)) is None:
        return
    *earlier, last = base.step.needs
    needs = [*earlier, *(known.graph[last].needs if last in known.graph else ())]
    early = later(step) | ({"needs": needs} if needs else {})
    yield Draft("too_early", "it is refused before its time", known.prober.refusal([], early, STATE_REFUSALS))
