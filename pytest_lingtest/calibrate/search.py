"""A best-first search for a request that works. Each new answer of the server is a node, from which repairs lead on."""

import heapq
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count

from pytest_lingtest.calibrate.attempts import Attempt
from pytest_lingtest.calibrate.knowledge import Knowledge
from pytest_lingtest.calibrate.outages import BUSY
from pytest_lingtest.calibrate.repairs import AS_TOLD, REPAIRS, Repair
from pytest_lingtest.calibrate.sender import Sender
from pytest_lingtest.generate.binding import BoundStep
from pytest_lingtest.request.data import Place
from pytest_lingtest.request.slots import slots
from pytest_lingtest.text.record import ABSENT

_NOT_THE_REQUESTS_FAULT = BUSY | {401}
_MAX_NODES = 16
_MAX_TRIMMED = 12
_DEPTH_BONUS = 0.05  # a new answer is followed before the one that led to it
_GUESS_PENALTY = 0.3
_DETOUR_PENALTY = 1.0  # for an answer that is only about what a guess has changed


@dataclass(eq=False)
class _Node:
    """`repairs` are those that led here. `as_told` is set while each was one that the server asked for."""

    attempt: Attempt
    cost: float = 0
    as_told: bool = True
    repairs: tuple[Repair, ...] = ()
    is_dead_end: bool = False
    is_own_doing: bool = False
    """Whether its answer faults the last change, and so says nothing of why the request was refused."""


class Search:
    """The search for one request. It can be resumed when more resources work, and repeats nothing."""

    def __init__(
        self, sender: Sender, known: Knowledge, wanted: Mapping[str, str], may_go_on: Callable[[], bool]
    ) -> None:
        self.first: Attempt | None = None
        self.found: Attempt | None = None
        self.crash: Attempt | None = None
        self.rules: list[str] = []
        """The names of the repairs, and of their rules, that led to what was found."""
        self._sender, self._known, self._wanted, self._may_go_on = sender, known, wanted, may_go_on
        self._nodes: dict[tuple[int | None, str], _Node] = {}
        self._tried: set[str] = set()
        self._demanded: set[Place] = set()

    @property
    def furthest(self) -> Attempt | None:
        """The deepest answer that was reached by doing as the server said."""
        answered = [
            node for node in self._nodes.values() if node.as_told and node.attempt.status and not node.is_own_doing
        ]
        return min(answered, key=lambda node: node.cost).attempt if answered else self.first

    @property
    def steps_taken(self) -> int:
        """How many new answers came of doing as the server said."""
        return sum(node.as_told and not node.is_own_doing for node in self._nodes.values())

    def begin(self, start: BoundStep) -> Attempt:
        """Send the request as it is, unless that has been answered."""
        if self.first is None or self.first.blocked_by:
            self._nodes.pop((None, ""), None)
            self.first = self._send(start)
            self._add(_Node(self.first))
        return self.first

    def repair(self, start: BoundStep, attempts: int) -> None:
        queue: list[tuple[float, int, _Node, Repair, Iterator[BoundStep]]] = []
        order = count()

        def expand(node: _Node) -> None:
            for repair, cost in self._repairs_after(node):
                heapq.heappush(queue, (cost, next(order), node, repair, repair.propose(node.attempt, self._known)))

        for node in self._nodes.values():
            expand(node)
        while queue and attempts > 0 and self._may_go_on() and (self.found is None or self.found.flawed):
            cost, _, node, repair, proposals = heapq.heappop(queue)
            if step := next((it for it in proposals if it.identity not in self._tried), None):
                heapq.heappush(queue, (cost + repair.increase, next(order), node, repair, proposals))
                child = self._follow(node, repair, step, cost)
                attempts -= child.attempt.status is not None
                if child.attempt.works and not child.attempt.flawed:
                    self._finish(child, start)
                elif self._add(child):
                    expand(child)
        if self.found and self.found.flawed:  # such as one after which a parent cannot be deleted
            self.found = self._with_fewer_needs(self.found, start)

    def _repairs_after(self, node: _Node) -> Iterator[tuple[Repair, float]]:
        for repair in () if node.is_dead_end else REPAIRS:
            cost = repair.cost_after(node.attempt)
            if cost is not None and (node.as_told or not repair.is_blind):
                yield repair, node.cost + cost

    def _follow(self, node: _Node, repair: Repair, step: BoundStep, cost: float) -> _Node:
        attempt, before = self._send(step), node.attempt.status
        is_guess = repair is not AS_TOLD and before is not None
        if repair is AS_TOLD and len(added := _added(step, node.attempt.step)) == 1:
            self._demanded.update(added)
        cost = ((node.cost + cost) / 2 + _GUESS_PENALTY if is_guess else node.cost) - _DEPTH_BONUS
        is_step_back = is_guess and attempt.status == 404 != before  # the thing was found before
        is_own_doing = not attempt.works and before is not None and self._faults_the_change(attempt, node.attempt)
        cost += _DETOUR_PENALTY * (is_guess and is_own_doing)
        as_told = node.as_told and not is_guess
        return _Node(attempt, cost, as_told, (*node.repairs, repair), is_step_back, is_own_doing)

    def _faults_the_change(self, attempt: Attempt, before: Attempt) -> bool:
        """It misses a field that was taken out, or is about one that was put in unasked, or quotes the new value."""
        for slot in slots(attempt.step.request, self._known.model.schemas, with_path=False):
            if slot.is_top_level and slot.value != before.step.get(slot.place):
                is_quoted = isinstance(slot.value, str) and slot.value in str(attempt.error)
                was_asked_for = slot.is_sent and before.error.about(slot)
                if is_quoted or (attempt.error.about(slot) and not was_asked_for):
                    return True
        return False

    def _send(self, step: BoundStep) -> Attempt:
        attempt = self._sender.send(step, self._wanted)
        if not attempt.blocked_by:
            self._tried.add(step.identity)
        is_better = self.found is None or not attempt.flawed or (attempt.invented and not self.found.invented)
        if attempt.works and (is_better or self._is_shorter(attempt)):
            self.found = attempt
        if attempt.crashed and attempt.status not in _NOT_THE_REQUESTS_FAULT:
            self.crash = self.crash or attempt
        return attempt

    def _is_shorter(self, attempt: Attempt) -> bool:
        """Of two with the same flaw, as that a paid order stays, the one that needs fewer steps is better."""
        found, lineage = self.found, self._known.graph.lineage
        is_alike = (
            found is not None and found.flawed and (found.text, found.invented) == (attempt.text, attempt.invented)
        )
        return is_alike and found is not None and {*lineage(attempt.step)} < {*lineage(found.step)}

    def _add(self, node: _Node) -> bool:
        """Whether its answer is new, but for the values that it quotes, and one that a repair could change."""
        status, text = node.attempt.status, node.attempt.text
        sent = "|".join(re.escape(it) for _, it in node.attempt.step.request.leaves() if isinstance(it, str) and it)
        answer = (status, re.sub(rf"""\d+|(?<=['"`])({sent}|…)(?=['"`])|(?<=: )({sent}|…)$""", "0", text))
        is_hopeless = status in _NOT_THE_REQUESTS_FAULT or node.attempt.is_not_implemented
        is_hopeless = is_hopeless or (status is None and bool(self._nodes or text))
        if answer in self._nodes or len(self._nodes) >= _MAX_NODES or is_hopeless:
            return False
        self._nodes[answer] = node
        return True

    def _finish(self, node: _Node, start: BoundStep) -> None:
        """Take back the fields and the preparations that were added on the way and turn out not to be needed."""
        found = node.attempt
        added = [place for place in _added(found.step, start) if place not in self._demanded]
        for place in added[:_MAX_TRIMMED] if len(added) > 1 else ():
            found = self._leaner(found, found.step.put(place, ABSENT))
        found = self._with_fewer_needs(found, start)
        kept = [why.rule for place, why in found.step.evidence.items() if found.step.get(place) != start.get(place)]
        self.found, self.rules = found, [*dict.fromkeys([*(it.propose.__name__ for it in node.repairs), *kept])]

    def _with_fewer_needs(self, found: Attempt, start: BoundStep) -> Attempt:
        graph, waiting = self._known.graph, [it for it in found.step.needs if it not in start.needs]
        while waiting:  # each may have helped only by what it needs itself
            name, at_hand = waiting.pop(0), graph.lineage(replace(found.step, needs=()))
            earlier = [it for it in graph[name].parents if it not in at_hand] if name in graph else []
            if earlier and name in found.step.needs:
                needs = dict.fromkeys(it for need in found.step.needs for it in (earlier if need == name else [need]))
                found = self._leaner(found, replace(found.step, needs=tuple(needs)))
                waiting += earlier
        return found

    def _leaner(self, found: Attempt, step: BoundStep) -> Attempt:
        if step.identity in self._tried or not self._may_go_on():
            return found
        other = self._sender.send(step, self._wanted)
        return other if other.works and (not other.flawed or (found.flawed and self._is_shorter(other))) else found


def _added(step: BoundStep, before: BoundStep) -> list[Place]:
    parts = step.request.values.items()
    places = [(part, name) for part, values in parts if isinstance(values, dict) for name in values]
    return [place for place in places if before.get(place) is ABSENT]
