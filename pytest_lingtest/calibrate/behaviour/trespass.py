"""Another user cannot point a thing of their own at one of the first user's, and has names of their own."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.probes import CONFLICTS, Json
from pytest_lingtest.calibrate.behaviour.steps import Draft, later, rebased, step_of
from pytest_lingtest.generate.binding import BoundStep, owner_of
from pytest_lingtest.generate.oracles import BaseCase, Edit, label
from pytest_lingtest.model import Effect, snake, words
from pytest_lingtest.run.resources import ResourceError
from pytest_lingtest.text.record import ABSENT

_REFUSALS = (*CONFLICTS, 403, 404)
_MAX_KEYS = 3


def trespass_drafts(known: Known, base: BaseCase, other: str) -> Iterator[Draft]:
    """Where a request names several things, the check of one would hide that another has none."""
    step = known.with_optional_keys(base).step
    keys = [(place, it) for place, it in step.request.leaves() if place[0] == "body" and known.is_own(owner_of(it))]
    lineage = known.graph.lineage(step)
    is_write = base.verdict.may_be_varied and step.endpoint.effect != Effect.READS
    if (
        not keys
        or known.involves(other, step)
        or not is_write
        or len(step.parents) < 2
        or not all(it in known.graph for it in lineage)
    ):
        return
    with suppress(ResourceError):  # the other user may not make such things
        theirs = rebased(base, _with_things_of(known, step, other))
        if (whole := step_of(theirs, auth=other, contract=False)) and _answer(known, whole)[0] < 300:
            steps = [it for key in keys[:_MAX_KEYS] for it in _refused(known, base, theirs, key, other)]
            first = [*steps[:1], *map(later, steps[1:])]
            yield Draft("foreign_key", "another user cannot refer to it from a thing of their own", first)


def namesake_drafts(known: Known, base: BaseCase, other: str) -> Iterator[Draft]:
    """A name that one user can have only once may be free for the other, who has things of their own to refer to."""
    is_ours = all(it in known.graph for it in known.graph.lineage(base.step))
    if base.case.id not in known.made_once or base.route.keys or base.step.needs or not is_ours:
        return
    with suppress(ResourceError):
        ours, theirs = (
            step_of(it, contract=False) for it in (base, rebased(base, _with_things_of(known, base.step, other)))
        )
        if ours is None or theirs is None:
            return
        alone, theirs = theirs | {"auth": other}, later(theirs, let=ABSENT, auth=other)
        if (status := known.prober.status([ours, theirs])) < 300:
            yield Draft("namesake", "another user may use the same name", [ours, theirs])
        elif status in CONFLICTS and known.prober.status([alone]) < 300:
            yield Draft("namesake", "another user cannot take the name", [ours, theirs | {"expected_status": status}])


def _with_things_of(known: Known, step: BoundStep, other: str) -> BoundStep:
    for name in (name for name in step.parents if known.graph[name].may_write):
        copy = _with_things_of(known, known.graph[name], other)
        step = step.renamed(name, known.prober.define(f"{name}_of_{snake(words(other))}", replace(copy, maker=other)))
    return step


def _refused(known: Known, base: BaseCase, theirs: BaseCase, key: Edit, other: str) -> Iterator[Json]:
    if step := step_of(theirs, [key], auth=other, contract=False):
        # Ours is made first, and so is deleted after whatever may come to refer to it.
        step["needs"] = [owner_of(key[1]), *step.get("needs", ())]
        status, curl = _answer(known, step)
        if status in _REFUSALS:
            yield step | {"expected_status": "4XX"}
        elif status < 300:
            known.prober.suspect(base.case, f"{other} can put another user's thing in {label(key[0])}", curl)


def _answer(known: Known, step: Json) -> tuple[int, str]:
    with known.prober.probe() as probe:
        return probe.send(step, is_first=True).response.status, probe.curl()
