"""Where another user may see or add to a thing, what is the owner's alone stays so, and what is the guest's too."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_update
from pytest_lingtest.calibrate.behaviour.steps import Draft, base_of, in_a_row, rebased, step_of
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import snake, words
from pytest_lingtest.run.resources import ResourceError

_FORBIDDEN = (403, 404)
_MAX_STAGES = 3


class Guests:
    def __init__(self, known: Known, other: str) -> None:
        self._known, self._other = known, other
        self._opening, self._theirs = cache(self._find_opening), cache(self._made_by_the_guest)

    def drafts(self, base: BaseCase) -> Iterator[Draft]:
        target, may_rename = str(base.step.target), base.case.cleanup and not base.step.endpoint.creates
        if self._known.is_own(target) and base.verdict.may_be_varied and not may_rename:
            with suppress(ResourceError):
                yield from self._once_it_is_visible(base, target)
            with suppress(ResourceError):
                yield from self._on_the_guests_thing(base, target)

    def _once_it_is_visible(self, base: BaseCase, target: str) -> Iterator[Draft]:
        """While a draft is hidden, any request to it is refused. That proves nothing of a published one."""
        if (stage := self._opening(target)) and stage not in self._known.graph.lineage(base.step):
            step = step_of(rebased(base, base.step.needing(stage)), auth=self._other, contract=False)
            steps = self._known.prober.refusal([], step, _FORBIDDEN)
            yield Draft("other_user_later", "another user is refused once they can see it", steps)

    def _find_opening(self, target: str) -> str | None:
        """The write, to it or above it, after which the other user can read a thing that was hidden."""
        known, status = self._known, self._known.prober.status
        reads = [read | {"auth": self._other} for read in known.item_reads(target)[:1]]
        things = (target, *filter(known.is_own, reversed(known.graph.ancestors(known.graph[target]))))
        if not reads or status(reads) < 300:
            return None
        changes = [change for name in things for change in known.changes_of(name)][:_MAX_STAGES]
        changes += self._by_a_flag(target)
        return next((it for it in map(known.stage_of, changes) if status([reads[0] | {"needs": [it]}]) < 300), None)

    def _by_a_flag(self, target: str) -> Iterator[BaseCase]:
        """The updates to the flags and choices that a creation does not have by default, such as `public`."""
        known = self._known
        edits = known.members.edits(base_of(known.graph[target], known.graph), Turn.FIRST)
        for update in (it for it in known.bases if it.step.target == target and is_plain_update(it)):
            slots = {it.place: it for it in update.slots}
            if flags := [(at, it) for at, it in edits if at in slots and (it is True or slots[at].is_choice)]:
                change = rebased(update, replace(update.step, request=update.edited(flags)))
                yield from [change] * change.verdict.may_be_varied

    def _on_the_guests_thing(self, base: BaseCase, target: str) -> Iterator[Draft]:
        """A guest may not approve their own booking of our room, and we may not edit their review of it."""
        if not base.step.needs and (theirs := self._theirs(target)):
            moved = rebased(base, self._known.graph.swapped(base.step, target, theirs))
            tries = step_of(moved, contract=False), step_of(moved, contract=False, auth=self._other)
            steps = [step for it in tries for step in self._known.prober.refusal([], it, _FORBIDDEN)]
            yield Draft("guest", "on what another user has added to our thing, the rights stay apart", in_a_row(steps))

    def _made_by_the_guest(self, target: str) -> str | None:
        known, step = self._known, self._known.graph[target]
        base, parents = known.happy_case_of(step), [*filter(known.is_own, step.parents)]
        if base is None or not parents or step.maker or known.involves(self._other, step):
            return None
        if stage := self._opening(parents[-1]):
            step = step.needing(stage)
        trial = step_of(rebased(base, step), auth=self._other, contract=False) if known.may_make_several(step) else None
        if known.prober.status([trial]) >= 300:
            return None
        return known.prober.define(f"{target}_by_{snake(words(self._other))}", replace(step, maker=self._other))
