"""Looks for a request that works, trying the likeliest changes first."""

import heapq
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count

from pytest_lingtest.calibrate.rekeying import Rekeying
from pytest_lingtest.calibrate.repairs import Repairs
from pytest_lingtest.calibrate.stock import Stock
from pytest_lingtest.calibrate.surroundings import Surroundings
from pytest_lingtest.calibrate.trials import Trial, Trials
from pytest_lingtest.generate.infer.sketch import Sketch
from pytest_lingtest.request.draft import Place
from pytest_lingtest.text.record import ABSENT

_NOT_THE_REQUESTS_FAULT = (401, 429, 501, 502, 503, 504)
_MOST_LEADS = 16


@dataclass(frozen=True)
class Lead:
    """An answer that was not seen before, and so is worth following. `told` is set while each step was asked for."""

    trial: Trial
    cost: float = 0
    told: bool = True


@dataclass(frozen=True)
class Moves:
    """Changes of one sort. `cost` orders the sorts, and each change that fails adds `step` to it."""

    cost: float
    step: float
    sketches: Iterator[Sketch]
    told: bool = False


class Tactics:
    """The table of what to try after which answer."""

    def __init__(self, stock: Stock, trials: Trials) -> None:
        self._repairs = Repairs(stock)
        self._around = Surroundings(stock, self._repairs)
        self._keys = Rekeying(stock, trials.look)
        self._stock = stock

    def after(self, lead: Lead, *, late: bool) -> list[Moves]:
        trial = lead.trial
        sketch, complaint, repairs, around = trial.sketch, trial.complaint, self._repairs, self._around
        if trial.status is None:
            last_resort = [Moves(3, 0, around.without_needs(sketch))] if late else []
            return [
                Moves(0, 0.1, self._keys.borrowed(sketch)),
                Moves(0.5, 0.1, self._keys.other_keys(sketch)),
                *last_resort,
            ]
        is_about_values = trial.status in (400, 403, 409, 422) or trial.works
        values, setting = (0, 1) if is_about_values else (1, 0)
        moves = [
            Moves(values / 2, 0.25, repairs.as_told(sketch, complaint, may_invent=not trial.works), told=True),
            Moves(values + 0.8, 0.2, repairs.untold(sketch, complaint)),
            Moves(values + 1.5, 0.1, repairs.additions(sketch, complaint)),
        ]
        if trial.works:
            return moves if sketch.writes else [Moves(0, 0, self._stock.proven(sketch))]
        moves += [
            Moves(setting + 0.1, 0.3, self._keys.borrowed(sketch)),
            Moves(setting + 0.4, 0.1, self._keys.other_keys(sketch)),
        ]
        if trial.status == 404 and self._stock.binder.guard.guessed(sketch):
            return moves  # no setting will make a made-up key exist
        moves += [
            Moves(setting + 0.2, 0.3, self._stock.proven(sketch)),
            Moves(setting + 0.3, 0.3, around.after_a_sibling(sketch, near=True)),
            Moves(0.3, 0.1, around.variants(sketch, complaint, named=True)),
        ]
        if not lead.told:
            return moves  # one blind change on top of another is rarely worth its resources
        return [
            *moves,
            Moves(setting + 1.5, 0.1, around.variants(sketch, complaint, named=False)),
            Moves(setting + 3, 0.1, around.after_a_sibling(sketch, near=False)),
        ]


class Search:
    """The search for one request. It can be taken up again when more resources work, and repeats nothing."""

    def __init__(
        self, trials: Trials, tactics: Tactics, wanted: Mapping[str, str], may_go_on: Callable[[], bool]
    ) -> None:
        self.first: Trial | None = None
        self.found: Trial | None = None
        self.crash: Trial | None = None
        self._trials, self._tactics, self._wanted, self._may_go_on = trials, tactics, wanted, may_go_on
        self._leads: dict[tuple[int | None, str], Lead] = {}
        self._tried: set[str] = set()
        self._rounds = 0
        self._insisted: set[Place] = set()
        self._dead_ends: set[int] = set()

    @property
    def furthest(self) -> Trial | None:
        """The deepest answer that was reached by doing as the server said."""
        answered = [lead for lead in self._leads.values() if lead.told and lead.trial.status]
        return min(answered, key=lambda lead: lead.cost).trial if answered else self.first

    def run(self, start: Sketch, attempts: int) -> None:
        self._rounds += 1
        if self.first is None or self.first.blocked_by:
            self._leads.pop((None, ""), None)
            self.first = self._try(start, 0, told=True)[0]
        queue: list[tuple[float, int, Lead, Moves]] = []
        order = count()

        def follow(lead: Lead) -> None:
            for moves in self._tactics.after(lead, late=self._rounds > 2):
                heapq.heappush(queue, (lead.cost + moves.cost, next(order), lead, moves))

        for lead in self._leads.values():
            if id(lead) not in self._dead_ends:
                follow(lead)
        while queue and attempts > 0 and self._may_go_on() and (self.found is None or self.found.flawed):
            cost, _, lead, moves = heapq.heappop(queue)
            sketch = next((it for it in moves.sketches if it.identity not in self._tried), None)
            if sketch is None:
                continue
            heapq.heappush(queue, (cost + moves.step, next(order), lead, moves))
            progress = lead.cost if moves.told or lead.trial.status is None else (lead.cost + cost) / 2 + 0.3
            trial, new_lead = self._try(
                sketch, progress - 0.05, told=lead.told and (moves.told or not lead.trial.status)
            )
            attempts -= trial.status is not None
            if moves.told and len(added := _added(sketch, lead.trial.sketch)) == 1:
                self._insisted.update(added)
            if trial.works and not trial.flawed:
                self.found = self._trimmed(trial, start)
            elif new_lead and trial.status == 404 and lead.trial.status not in (None, 404) and not moves.told:
                self._dead_ends.add(id(new_lead))  # the thing was found before, so this is a step back
            elif new_lead:
                follow(new_lead)

    def _try(self, sketch: Sketch, cost: float, *, told: bool) -> tuple[Trial, Lead | None]:
        trial = self._trials.run(sketch, self._wanted)
        if not trial.blocked_by:
            self._tried.add(sketch.identity)
        if trial.works and (self.found is None or not trial.flawed):
            self.found = trial
        if trial.crashed and trial.status not in _NOT_THE_REQUESTS_FAULT:
            self.crash = self.crash or trial
        answer = (trial.status, re.sub(r"\d+", "0", trial.words))
        is_dead_end = trial.status in _NOT_THE_REQUESTS_FAULT or (trial.status is None and (self._leads or trial.words))
        if answer in self._leads or len(self._leads) >= _MOST_LEADS or is_dead_end:
            return trial, None
        self._leads[answer] = Lead(trial, cost, told)
        return trial, self._leads[answer]

    def _trimmed(self, trial: Trial, start: Sketch) -> Trial:
        """Take back the changes that were made on the way and turn out not to be needed."""
        added = [place for place in _added(trial.sketch, start) if place not in self._insisted]
        for place in added[:12] if len(added) > 1 else ():
            leaner = trial.sketch.put(place, ABSENT)
            if leaner.identity not in self._tried and self._may_go_on():
                other = self._trials.run(leaner, self._wanted)
                trial = other if other.works and not other.flawed else trial
        return trial


def _added(sketch: Sketch, before: Sketch) -> list[Place]:
    parts = sketch.draft.values.items()
    places = [(part, name) for part, values in parts if isinstance(values, dict) for name in values]
    return [place for place in places if before.draft.get(place) is ABSENT]
