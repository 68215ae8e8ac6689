"""The snapshots that exported tests check their replies against, as the data file beside them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.snapshot_format import ReplySnapshot
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.write_only import write_only_names
from pytest_lingtest.text.jsontext import OneLine, format_json
from pytest_lingtest.text.snapshot_paths import PathStep, steps_in


@dataclass(frozen=True)
class Recorded:
    """What a case is checked against: a snapshot for each step, or else none, and perhaps a `gap` that says why."""

    steps: Sequence[ReplySnapshot] = ()
    gap: str | None = None

    @classmethod
    def of(cls, case: TestCase, suite: Suite) -> Self:
        snapshots = [step.snapshot for step in suite.with_snapshot(case).steps]
        if any(snapshots):
            return cls([snapshot or ReplySnapshot() for snapshot in snapshots])
        return cls(gap=suite.snapshots.gap(case, suite.resources) if suite.snapshots else None)

    @property
    def sources(self) -> set[str]:
        """The names of the resources that it refers to."""
        return {str(reference[0]) for step in self.steps for reference in _references(step)} - {"this"}

    def refers_to(self, *keys: str) -> bool:
        """Whether it refers to this part of one of the case's own exchanges, such as "unique"."""
        own = (it[2:] for step in self.steps for it in _references(step) if it[0] == "this")
        return any(reference[: len(keys)] == keys[: len(reference)] for reference in own)

    @property
    def constants(self) -> list[Any]:
        """The values that came from a server."""
        rules = [rule for step in self.steps for rule in step.fields.values()]
        return [*([rule.equals, *(rule.between or ())] for rule in rules), *([*it.given.values()] for it in self.steps)]


class SnapshotFile:
    """Collects the snapshots of tests, by their node ids."""

    def __init__(self, settings: Settings) -> None:
        self._head = {"strict": settings.snapshot_strict, "redact": [*settings.redact], "reveal": [*settings.reveal]}
        self._tests: dict[str, Any] = {}

    def __bool__(self) -> bool:
        return bool(self._tests)

    def add(
        self,
        test: str,
        recorded: Recorded,
        case: TestCase,
        suite: Suite,
        spec: Spec | None,
        fixtures: Mapping[str, str],
    ) -> None:
        if recorded.gap:
            self._tests[test] = OneLine(gap=recorded.gap)
        elif recorded.steps:
            steps = [_step(it, index, case, suite, spec, fixtures) for index, it in enumerate(recorded.steps)]
            self._tests[test] = {"steps": steps}

    def text(self) -> str:
        return format_json(self._head | {"tests": self._tests}, open_levels=6)


def _step(
    snapshot: ReplySnapshot, index: int, case: TestCase, suite: Suite, spec: Spec | None, fixtures: Mapping[str, str]
) -> dict[str, Any]:
    """With the fixtures that it refers to, if they exist by this step, and the fields that must not come to be."""
    step, written = case.steps[index], snapshot.to_json()
    operation = spec.called(step.method, step.path, step.operation) if spec and snapshot.fields else None
    sources = {reference[0] for reference in _references(snapshot)}
    made = lineage(case.model_copy(update={"then": case.then[:index]}), suite.resources)
    more = {
        "fixtures": OneLine({name: fixtures[name] for name in made if name in sources}),
        "write_only": sorted(write_only_names(operation, spec)) if spec and operation else [],
        "fields": {path: OneLine(rule) for path, rule in written.pop("fields", {}).items()},
    }
    return written | {key: value for key, value in more.items() if value}


def _references(snapshot: ReplySnapshot) -> Iterator[tuple[PathStep, ...]]:
    return map(steps_in, filter(None, [*snapshot.given, *(rule.same_as for rule in snapshot.fields.values())]))
