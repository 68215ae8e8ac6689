"""A parent that is full may put one more child on a waiting list, from which other writes move it on."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pytest_lingtest.calibrate.behaviour.amounts import amounts_of, spelt
from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.effects import effects_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_update
from pytest_lingtest.calibrate.behaviour.seats import parents_with_one_seat, with_other_references
from pytest_lingtest.calibrate.behaviour.steps import Draft, checked, rebased, step_of
from pytest_lingtest.generate.binding import BoundStep
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.model import snake, traits
from pytest_lingtest.request.data import json_path
from pytest_lingtest.run.resources import ResourceError


@dataclass(frozen=True)
class _Queue:
    """Three resources."""

    parent: str
    seated: str
    waiting: str


class WaitingLists:
    def __init__(self, known: Known) -> None:
        self._known, self._graph, self._queues = known, known.graph, list[_Queue]()

    def creation_drafts(self, base: BaseCase) -> Iterator[Draft]:
        known = self._known
        if not (base.step.producer and known.may_make_several(base.step) and base.verdict.may_be_varied):
            return
        with known.prober.probe() as probe:
            if not _states(probe.reply_of(known.members.first(known.creation(base)))):
                return
        for name, small in parents_with_one_seat(known, base):
            for maker in dict.fromkeys([base.step.maker, known.prober.target.settings.other_identity]):
                with suppress(ResourceError):
                    if draft := self._beside_the_first(base, name, small, maker):
                        yield draft
                        return
                    break  # a second is taken like the first

    def _beside_the_first(self, base: BaseCase, name: str, small: str, maker: str | None) -> Draft | None:
        """`maker` has the seat, where a user can have only one."""
        known, graph, noun = self._known, self._graph, snake(base.step.endpoint.noun)
        first = graph.swapped(_for_one(base, known.creation(base)), name, small)
        seated = known.prober.define(f"seated_{noun}_in_{small}", replace(first, maker=maker))
        another = with_other_references(known, rebased(base, known.creation(base)), name).step
        second = graph.swapped(_for_one(base, another), name, small).needing(seated)
        waiting = known.prober.define(f"waiting_{noun}_in_{small}", second)
        with known.prober.probe() as probe:
            usual, shown = (_states(probe.reply_of(it)) for it in (seated, waiting))
        states = [{"jsonpath": path, "equals": it} for path, it in shown.items() if it != usual.get(path)]
        step = step_of(rebased(base, replace(second, capture=base.step.capture)), contract=False)
        if not states or step is None:
            return None
        self._queues.append(_Queue(small, seated, waiting))
        return Draft("waiting", "one too many has to wait", [checked(step | {"needs": [*second.needs]}, states)])

    def effect_drafts(self, base: BaseCase) -> Iterator[Draft]:
        """Of a write to the full parent, or to the child that has its seat."""
        known, target = self._known, self._graph.get(base.step.target)
        if target is None or not base.step.may_write or base.step.endpoint.creates or not base.verdict.may_be_varied:
            return
        for queue, name in ((it, name) for it in self._queues for name in (it.parent, it.seated)):
            if self._graph[name].endpoint is target.endpoint and (moved := known.moved_to(base.step, name)):
                moved_base = rebased(base, moved)
                edits = known.members.edits(base, Turn.CHANGED) if is_plain_update(base) else []
                caller = {"auth": maker} if (maker := self._graph[name].maker) else {}
                views = (known.item_reads(queue.waiting) or known.list_reads(queue.waiting))[:1]
                if write := step_of(moved_base, edits, contract=False, **caller):
                    with known.prober.probe() as probe:
                        steps, _ = effects_of(known, probe, moved_base, write | {"needs": [queue.waiting]}, views)
                    yield Draft("waiting", "it moves on the one that waits", steps if len(steps) > 1 else [])
                    return


def _for_one(base: BaseCase, creation: BoundStep) -> BoundStep:
    for place in (it for it in amounts_of(base) if type(creation.get(it)) is int and spelt(base, it, 1)):
        creation = creation.put(place, 1)
    return creation


def _states(reply: Any) -> dict[str, Any]:
    fields = ((at, it) for at, it in fields_of(reply) if len(at) <= 2 and isinstance(it, str))
    return {json_path(at): it for at, it in fields if traits.is_state(str(at[-1]))}
