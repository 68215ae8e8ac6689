"""A limit that another thing of ours sets, as a budget or a stock does, stays where it is."""

from bisect import bisect_left
from collections.abc import Collection, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from math import inf
from operator import itemgetter
from typing import Any

from more_itertools import map_reduce, unique_everseen

from pytest_lingtest.calibrate.behaviour.amounts import amounts_of, dates_of, day_in, number_in, spelt
from pytest_lingtest.calibrate.behaviour.changes import figures
from pytest_lingtest.calibrate.behaviour.echoes import fields_of
from pytest_lingtest.calibrate.behaviour.known import Known, is_plain_update
from pytest_lingtest.calibrate.behaviour.pagers import is_a_page
from pytest_lingtest.calibrate.behaviour.probes import Json
from pytest_lingtest.calibrate.behaviour.steps import (
    Draft,
    base_of,
    checked,
    in_a_row,
    is_deleted_afterwards,
    rebased,
    step_of,
    undoing,
)
from pytest_lingtest.generate.oracles import BaseCase, Edit, Turn
from pytest_lingtest.model import Effect, snake, traits, words
from pytest_lingtest.request.data import Place
from pytest_lingtest.run.resources import ResourceError
from pytest_lingtest.run.response import Response
from pytest_lingtest.snapshot import is_time
from pytest_lingtest.text.record import ABSENT

_MAX_AMOUNTS = 3
_MAX_DEPENDENTS = 2
_MAX_STAGES = 2


@dataclass(frozen=True)
class _Amount:
    """A number in a write or, where an action has none of its own, in the resource `holder` that it names."""

    known: Known
    base: BaseCase
    place: Place
    holder: str | None = None

    @property
    def source(self) -> BaseCase:
        return base_of(self.known.graph[self.holder], self.known.graph) if self.holder else self.base

    @property
    def is_a_date(self) -> bool:
        return self.place in dates_of(self.source)

    @property
    def usual(self) -> float | None:
        return (day_in if self.is_a_date else number_in)(self.source.request.get(self.place))

    def value(self, number: float) -> Any:
        """None if the spec forbids it."""
        return date.fromordinal(int(number)).isoformat() if self.is_a_date else spelt(self.source, self.place, number)

    def write(self, number: float, edits: Sequence[Edit] = ()) -> BaseCase | None:
        if (value := self.value(number)) is None:
            return None
        if self.holder is None:
            return rebased(self.base, replace(self.base.step, request=self.base.edited([*edits, (self.place, value)])))
        ending = f"at_{snake(words(f'{self.place[-1]} {value}'))}"
        edit = self.holder, (self.place, value)
        return rebased(self.base, self.known.prober.with_other_values(self.base.step, [edit], ending))

    def step(self, number: float, edits: Sequence[Edit] = ()) -> Json | None:
        write = self.write(number, edits)
        return step_of(write, contract=False) if write and write.verdict.may_be_varied else None


def threshold_drafts(known: Known, base: BaseCase) -> Iterator[Draft]:
    endpoint = base.step.endpoint
    is_undone = known.may_make_several(base.step) if endpoint.creates else base.case.cleanup is None
    is_write = endpoint.effect != Effect.READS and base.case.method != "DELETE"
    if not (is_write and is_undone and base.verdict.may_be_varied) or not _amounts(known, base):
        return
    if is_plain_update(base) and known.is_own(target := str(base.step.target)):  # one field may limit another
        users = [*known.dependents(target)[:_MAX_DEPENDENTS], *(it[0] for it in known.children(target))]
        users += known.stages(target)[:_MAX_STAGES]  # an order may take its stock only once it is confirmed
        users = [*unique_everseen(users, lambda name: known.graph[name].operation.key)]
        in_use = (_in_use(known, base, target, name) for name in users)
        yield Draft("threshold_in_use", "it cannot go below what is in use", next(filter(None, in_use), []), times=2)
        base = rebased(base, known.graph.swapped(base.step, target, known.members.first(known.graph[target])))
    steps = _at_the_limits(known, base, _amounts(known, base), (1, -1))
    if not steps and (scarce := _with_less_room(known, base)):
        with suppress(ResourceError):
            steps = _at_the_limits(known, scarce, _amounts(known, scarce), (1,))
    yield Draft("threshold", "it is taken up to the limit that its relatives set", steps, times=2)


def _with_less_room(known: Known, base: BaseCase) -> BaseCase | None:
    """The write on parents whose amounts, such as a stock, are lowered so that one valid request can exceed them."""
    most = min((base.request_schema(at).get("maximum", inf) for at in amounts_of(base)), default=inf)
    holders = (it for it in known.graph.ancestors(base.step) if known.is_own(it) and it != base.step.target)
    edits = [
        (name, (place, less))
        for name, holder in ((it, base_of(known.graph[it], known.graph)) for it in holders)
        for place in amounts_of(holder)
        if type(now := holder.request.get(place)) is int and now >= most and (less := spelt(holder, place, most - 1))
    ]
    return rebased(base, known.prober.with_other_values(base.step, edits, f"below_{int(most)}")) if edits else None


def _in_use(known: Known, base: BaseCase, target: str, dependent: str) -> list[Json]:
    """As the seats of a course cannot be fewer than those that are booked."""
    own = [(at, it) for at in amounts_of(base) if (it := known.graph[target].get(at)) is not ABSENT]

    def with_users(names: Sequence[str]) -> list[Json]:
        used = rebased(base, replace(base.step, request=base.edited(own), needs=(*base.step.needs, *names)))
        return _at_the_limits(known, used, [_Amount(known, used, place) for place, _ in own[:_MAX_AMOUNTS]], (-1,))

    if not own:
        return []
    may_use_it = not known.graph[dependent].producer or amounts_of(base_of(known.graph[dependent], known.graph))
    steps = []
    with suppress(ResourceError):
        steps = with_users([dependent]) if may_use_it else []
    if not steps and known.may_make_several(known.graph[dependent]):  # where each takes one seat
        several = [it for it in known.members.of(known.graph[dependent]).names if target in known.graph[it].parents]
        return with_users(several) if len(several) > 1 else []
    return steps


def _at_the_limits(known: Known, base: BaseCase, amounts: Sequence[_Amount], signs: Sequence[int]) -> list[Json]:
    with known.prober.probe() as probe:
        probe.make(*base.step.parents)
        read = [(view["operation"], _numbers(probe.send(view).response)) for view in known.views(base.step)]
    shown = map_reduce(read, itemgetter(0), itemgetter(1), lambda some: set[float]().union(*some))
    limits = {number for numbers in shown.values() for number in numbers if number > 0}
    sent = (it for name in known.graph.ancestors(base.step) for _, it in known.graph[name].request.leaves())
    days = {day for it in sent if (day := day_in(it))}  # a date in a reply may be today's
    tries = ((it, _edge(it, days if it.is_a_date else limits, sign)) for it in amounts for sign in signs)
    edges = [(it, *edge) for it, edge in tries if edge]
    known.limited.update(base.case.id for it, *_ in edges if not it.is_a_date)
    steps = [it for it in _steps(known, edges) if shown.get(it.get("operation"), True)] if edges else []
    return _with_figures(known, steps, shown) if steps else []


def _amounts(known: Known, base: BaseCase) -> list[_Amount]:
    own = [_Amount(known, base, place) for place in amounts_of(base)]
    holders = [it for it in base.step.parents if known.is_own(it) and it not in base.step.needs]
    holders = [] if is_plain_update(base) else holders
    held = [_Amount(known, base, at, it) for it in holders for at in amounts_of(base_of(known.graph[it], known.graph))]
    dates = [_Amount(known, base, place) for place in dates_of(base)]
    return [*(own or [it for it in held if it.usual is not None])[:_MAX_AMOUNTS], *dates[:_MAX_AMOUNTS]]


def _numbers(response: Response) -> set[float]:
    """Those of one thing that may be limits, or sums."""
    fields = [] if is_a_page(response) else fields_of(response.json)
    named = (it for place, it in fields if int not in map(type, place) and not traits.is_handed_out(str(place[-1])))
    return {number for it in named if (number := number_in(it)) is not None and not is_time("", it)}


def _edge(amount: _Amount, limits: Collection[float], sign: int) -> tuple[float, float] | None:
    """The last number that is taken and the first that is refused, upwards or downwards from the happy case's."""
    target, usual = amount.known.graph.get(amount.base.step.target), amount.usual
    held = number_in(target.get(amount.place)) if target else None  # an update may add to what the thing has
    near = {limit + more + off for limit in limits for more in {0, held or 0} for off in (-1, 0, 1)}
    points = [it for it in sorted(near, reverse=sign < 0) if usual is None or sign * it >= sign * usual]
    points = [it for it in points if amount.value(it) is not None]

    def is_refused(number: float) -> bool:
        return bool(amount.known.prober.refusal([], amount.step(number)))

    with suppress(ResourceError):  # the limit is one of the holder's own creation
        if len(points) > 1 and is_refused(points[-1]):
            index = bisect_left(points, True, hi=len(points) - 1, key=is_refused)
            if index and abs(points[index] - points[index - 1]) <= 1:
                return points[index - 1], points[index]
    return None


def _steps(known: Known, edges: Sequence[tuple[_Amount, float, float]]) -> list[Json]:
    """What is refused changes nothing. At the end, the things around show what it is to be at the limit."""
    amount, taken, refused = edges[0]
    steps = [step for it, _, number in edges for step in known.prober.refusal([], it.step(number))]
    beyond, within = amount.write(refused), amount.write(taken)
    if beyond is None or within is None:
        return []
    steps += known.views(beyond.step)[:1]
    parts = _in_two_parts(amount, taken) if taken < refused and not amount.is_a_date else []
    steps += parts or filter(None, [amount.step(taken)])
    views = known.views(amount.base.step if parts else within.step)
    is_undone = amount.base.step.endpoint.creates and is_deleted_afterwards(steps[-1])
    # What being at the limit has set off, as an invoice that is paid, is taken back with the last write.
    steps += [*views, undoing(steps[-1]), *views[:1]] if is_undone and "expected_status" not in steps[-1] else views
    needs = [*dict.fromkeys(name for step in steps for name in step.get("needs", ()))]
    return in_a_row([step | ({"needs": needs} if needs else {}) for step in steps])


def _with_figures(known: Known, steps: Sequence[Json], reads: Container[str]) -> list[Json]:
    with known.prober.probe() as probe:
        replies = [probe.send(step, is_first=step is steps[0]).response for step in steps]
    pairs = zip(steps, replies, strict=True)
    return [checked(step, figures(known, reply) if step.get("operation") in reads else []) for step, reply in pairs]


def _in_two_parts(amount: _Amount, limit: float) -> list[Json]:
    """Where writes add up to the limit: the happy one, one that is too much after it, and one that just fits."""
    known, base, usual = amount.known, amount.base, amount.usual
    if not usual or not (base.step.endpoint.creates or amount.holder) or not (first := step_of(base, contract=False)):
        return []
    others = [] if amount.holder else known.members.edits(base, Turn.SECOND)
    if not (refused := known.prober.refusal([first], amount.step(limit - usual + 1, others))):
        return []
    rest = amount.step(limit - usual, others) if limit > usual else None
    return [first, *refused, *([rest] if rest and known.prober.status([first, rest]) < 300 else [])]
