"""Compare two specs, and find the committed cases that each change touches."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_lingtest.cases.format import Entry
from pytest_lingtest.cases.lineage import lineage, steps_of
from pytest_lingtest.cases.steps import Cleanup
from pytest_lingtest.cases.suite import Suite, load_suites
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.diff.compare import Located, compare_specs
from pytest_lingtest.spec.diff.rules import Change, Level, levels_with
from pytest_lingtest.workflows.revisions import open_revision


@dataclass(frozen=True)
class SpecDiff:
    """The changes between two specs, the most severe first. `warnings` names the flaws that the specs have."""

    changes: Sequence[Change]
    warnings: Sequence[str] = ()

    def count(self, level: Level) -> int:
        return sum(change.level == level for change in self.changes)

    def to_json(self) -> dict[str, Any]:
        return {"changes": [change.to_json() for change in self.changes]}


@dataclass(frozen=True, slots=True)
class _Use:
    """A case's call of an operation. A resource or a cleanup reads only its `captures` from the body."""

    case: str
    captures: tuple[str, ...] | None


def diff(old: str | Path, new: str | Path, settings: Settings, *, cases: Iterable[str | Path] = ()) -> SpecDiff:
    """Compare two specs, each a file, a URL or `REVISION:PATH`. With `cases`, each change names those it touches."""
    levels = levels_with(settings.diff_levels)
    suites = load_suites(cases, settings)
    with open_revision(old, settings) as before, open_revision(new, settings) as after:
        located = compare_specs(before, after, levels)
        warnings = list(dict.fromkeys([*after.warnings, *before.warnings]))
        if not suites:
            return SpecDiff([each.change for each in located], warnings)
        uses = _uses(suites, before)
    return SpecDiff([replace(each.change, cases=_affected_cases(each, uses)) for each in located], warnings)


def _uses(suites: Sequence[Suite], spec: Spec) -> dict[str | None, list[_Use]]:
    """The calls of each operation, in a case's own steps, its resources and their cleanups."""
    uses: dict[str | None, list[_Use]] = {}
    for suite in suites:
        for case in suite.cases:
            name = f"{suite.path.as_posix()}::{case.id}" if suite.path else case.id
            entries: list[Entry] = [case, *(suite.resources[needed] for needed in lineage(case, suite.resources))]
            for entry in entries:
                for _, step in steps_of(entry):
                    is_checked = entry is case and not isinstance(step, Cleanup)
                    captures = None if is_checked else tuple(step.capture.values())
                    if operation := spec.called(step.method, step.path, step.operation):
                        uses.setdefault(operation.key, []).append(_Use(name, captures))
    return uses


def _affected_cases(located: Located, uses: dict[str | None, list[_Use]]) -> tuple[str, ...]:
    def reads(use: _Use) -> bool:
        if located.body_path is None or use.captures is None:
            return True
        changed = _segments(located.body_path)
        return any(_segments(capture)[: len(changed)] == changed for capture in use.captures if capture[:1] == "$")

    return tuple(dict.fromkeys(use.case for use in uses.get(located.old_key, ()) if reads(use)))


def _segments(jsonpath: str) -> list[str]:
    """The names along a JSONPath, however they are quoted, with every index as `*`."""
    return ["*" if part.lstrip("-").isdigit() else part for part in re.findall(r"[^$.\[\]'\"]+", jsonpath)]
