"""Gives parents room for three children: a budget of 1 or a single seat would leave little to check."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_lingtest.calibrate.behaviour.amounts import amounts_of, number_in, spelt
from pytest_lingtest.calibrate.behaviour.known import Known
from pytest_lingtest.calibrate.behaviour.members import MemberFactory
from pytest_lingtest.calibrate.behaviour.probes import BudgetSpent, Prober
from pytest_lingtest.calibrate.behaviour.steps import base_of, rebased, step_of
from pytest_lingtest.calibrate.entries import is_changeable
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.errors import CaseError
from pytest_lingtest.generate.oracles import BaseCase, Turn
from pytest_lingtest.request.data import Place
from pytest_lingtest.text.record import ABSENT

Amounts = Mapping[tuple[str, Place], Any]
"""By resource and place."""

_PLENTY = 10_000
_MAX_AMOUNTS = 6
_MEMBERS = 3
_MAX_USERS = 40
_PRIMES = (13, 7, 5, 3, 2)


def amounts_for_room(prober: Prober, happy: Sequence[TestCase]) -> Amounts:
    """The fewest amounts to raise, with which every happy case still works."""
    known = Known(prober, [base for case in happy if (base := BaseCase.of(case, prober.graph))])
    creations = [it for it in known.bases if it.step.producer and it.step.endpoint.creates and it.verdict.may_be_varied]
    search = _Search(known, {base: known.graph.name_of(base.step) for base in known.bases})
    with suppress(BudgetSpent):
        for base in (base for base in creations if known.may_make_several(base.step)):
            search.make_room(base)
        for name in prober.graph.stored:
            search.avoid_ones(name)
    return search.found


def _is_one(base: BaseCase, place: Place) -> bool:
    """An optional one that is sent was put there for a reason, such as an allowance that an action uses up."""
    value, slot = base.request.get(place), base.all_slots.get(place)
    if value is ABSENT:
        return number_in(base.request_schema(place).get("default")) == 1
    return number_in(value) == 1 and (slot is None or slot.required)


class _Search:
    """`names` has the resource that sends the same as a happy case, if any does."""

    def __init__(self, known: Known, names: Mapping[BaseCase, str | None]) -> None:
        self.found: Amounts = {}
        self._known, self._graph, self._names = known, known.graph, names
        self._stored = {name: known.graph[name] for name in known.graph}

    def make_room(self, base: BaseCase) -> None:
        raises = dict(list(self._raises(base))[-_MAX_AMOUNTS:])
        if not raises or (before := self._room(base, {})) == _MEMBERS + len(amounts_of(base)):
            return
        raised: dict[tuple[str, Place], Any] = {}
        for where, value in raises.items():
            raised |= {where: value} if self._works(base, raised | {where: value}) else {}
        if (after := self._room(base, raised)) <= before:
            return
        for where in reversed(list(raised)):
            fewer = {other: value for other, value in raised.items() if other != where}
            raised = fewer if self._room(base, fewer) >= after else raised
        names = {name for name, _ in raised}
        # An invoice may be closed only once it is paid in full.
        if all(self._works(it, raised) for it in self._known.bases if names & {*self._graph.lineage(it.step)}):
            self.found = {**self.found, **raised}

    def avoid_ones(self, name: str) -> None:
        """A quantity or a price of 1 hides a product that is left out. What rests on a thing gets less than it."""
        if name not in self._stored or not is_changeable(self._graph.stored[name]):
            return
        base, depth = base_of(self._stored[name], self._graph), len(self._graph.lineage(self._stored[name]))
        users = [it for it in self._known.bases if self._names[it] == name or name in self._graph.lineage(it.step)]
        if not base.step.endpoint.creates or not base.verdict.may_be_varied or len(users) > _MAX_USERS:
            return
        ones = [at for at in amounts_of(base) if (name, at) not in self.found and _is_one(base, at)]
        for index, place in enumerate(ones[:_MAX_AMOUNTS]):
            primes = _PRIMES[min(depth + index, len(_PRIMES) - 2) :]
            valid = [value for it in primes if (value := spelt(base, place, it))]
            for value in dict.fromkeys([*valid[:1], *valid[-1:]]):
                if all(self._works(user, {(name, place): value}) for user in users):
                    self.found = {**self.found, (name, place): value}
                    break

    def _raises(self, base: BaseCase) -> Iterator[tuple[tuple[str, Place], Any]]:
        """From the root down. Each thing gets ten times as much as the things that rest on it."""
        graph = self._graph
        names = [it for it in graph.ancestors(base.step) if self._known.is_own(it) and is_changeable(graph.stored[it])]
        for name in names:
            parent = base_of(self._stored[name], graph)
            plenty = _PLENTY * 10 ** sum(name in graph.lineage(graph[it]) for it in names)
            for place in amounts_of(parent):
                most, now = min(plenty, parent.request_schema(place).get("maximum", plenty)), parent.request.get(place)
                if (number_in(now) or most) < most and (value := spelt(parent, place, most)) is not None:
                    yield (name, place), value

    def _use(self, amounts: Amounts) -> None:
        steps = dict(self._stored)
        for (name, place), value in {**self.found, **amounts}.items():
            steps[name] = replace(steps[name], request=steps[name].request.put(place, value))
        for name, step in steps.items():
            if step.request != self._graph[name].request:
                self._known.prober.revise(name, step)

    def _room(self, base: BaseCase, amounts: Amounts) -> int:
        """How many members can be made, and how many of their amounts may differ."""
        self._use(amounts)
        members, name = MemberFactory(self._known.prober), self._names[base]
        try:
            places = {place for place, _ in members.edits(base, Turn.FIRST)}.intersection(amounts_of(base))
            steps = members.of(self._graph[name] if name else base.step).steps
        except CaseError:
            return 0
        return len(steps) + sum(len({it.get(place) for it in steps}) > 1 for place in places)

    def _works(self, base: BaseCase, amounts: Amounts) -> bool:
        self._use(amounts)
        if name := self._names[base]:
            base = rebased(base, replace(base.step, request=self._graph[name].request))
        step = step_of(base, contract=False) if base.verdict.may_be_varied else None
        try:
            return step is None or self._known.prober.status([step]) < 400
        except CaseError:
            return False
