"""Compares many pairs of schemas at once, so that a shared or recursive component is compared a single time."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import date

from pytest_lingtest.spec.diff.rules import Difference
from pytest_lingtest.spec.diff.shape import Shape, Shapes
from pytest_lingtest.spec.diff.structure import Comparison, Inner
from pytest_lingtest.spec.model import Direction


@dataclass(eq=False, slots=True)
class Pair:
    """An old shape and its new one. `found` gathers the differences at any depth, for pairs that were asked for."""

    own: list[Difference] = field(default_factory=list)
    parents: list[tuple["Pair", Inner]] = field(default_factory=list)
    found: dict[Difference, None] | None = None


class SchemaGraph:
    """Call `add` for each pair of schemas, then `compare_all`, then read each pair's `found`."""

    def __init__(self, before: Shapes, after: Shapes, today: date) -> None:
        self.before = before
        self.after = after
        self.today = today
        self._pairs: dict[Hashable, Pair] = {}
        self._waiting: deque[tuple[Pair, Comparison, Shape, Shape]] = deque()

    def add(self, old: Shape, new: Shape, direction: Direction, *, as_text: bool) -> Pair:
        pair = self._pair(Comparison(self.before, self.after, direction, as_text, self.today), old, new)
        pair.found = {}
        return pair

    def compare_all(self) -> None:
        while self._waiting:
            pair, comparison, old, new = self._waiting.popleft()
            for found in comparison.compare(old, new):
                if isinstance(found, Inner):
                    self._pair(comparison, found.old, found.new).parents.append((pair, found))
                else:
                    pair.own.append(found)
        for pair in self._pairs.values():
            if pair.own:
                _propagate(pair)

    def _pair(self, comparison: Comparison, old: Shape, new: Shape) -> Pair:
        key = (old.key, new.key, comparison.direction, comparison.as_text)
        if key not in self._pairs:
            self._pairs[key] = Pair()
            self._waiting.append((self._pairs[key], comparison, old, new))
        return self._pairs[key]


def _propagate(changed: Pair) -> None:
    """Breadth first, so that each ancestor gets a difference once, at the shortest path to it."""
    start: tuple[Pair, str | None] = (changed, None)
    paths = {start: ""}
    queue = deque([start])
    while queue:
        pair, condition = reached = queue.popleft()
        if pair.found is not None:
            for difference in changed.own:
                name, detail = difference.name, difference.detail
                if condition:
                    name, detail = "constraint-changed", f"under `{condition}`, {detail}"
                pair.found[Difference(name, detail, paths[reached] + difference.path)] = None
        for parent, inner in pair.parents:
            above = (parent, inner.condition or condition)
            if above not in paths:
                paths[above] = inner.step + paths[reached]
                queue.append(above)
