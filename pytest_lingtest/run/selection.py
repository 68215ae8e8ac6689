"""Which cases a run is about. A case must pass every filter, and within one filter any value will do."""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_lingtest.artifacts.cases import KINDS, TestCase
from pytest_lingtest.artifacts.record import closest
from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.artifacts.store import read_artifact
from pytest_lingtest.artifacts.suite import Suite
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError

if TYPE_CHECKING:
    from pytest_lingtest.spec.api import Spec

Chosen = tuple[Suite, TestCase]
SpecOf = Callable[[Suite], "Spec | None"]


def select(suites: Sequence[Suite], settings: Settings, spec_of: SpecOf | None = None) -> list[Chosen]:
    """The cases to run, in file order. Raises InputError if a filter matches nothing; a shard may be empty."""
    everything = [(suite, case) for suite in suites for case in suite.cases]
    chosen = everything
    readers: dict[str, Callable[[Chosen], Iterable[str]]] = {
        "tag": lambda pair: pair[1].tags,
        "method": lambda pair: [pair[1].method],
        "kind": lambda pair: [pair[1].kind, "all"],
        "path": lambda pair: _paths(pair[1]),
        "operation": lambda pair: _operations(pair[1], spec_of(pair[0]) if spec_of else None),
    }
    for name, read in readers.items():
        wanted, unwanted = (_patterns(name, getattr(settings, key)) for key in (name, f"exclude_{name}"))
        if everything and (wanted or unwanted):
            values = {id(pair[1]): list(read(pair)) for pair in everything}
            _refuse_idle_patterns(name, wanted, unwanted, {value for some in values.values() for value in some})
            chosen = [pair for pair in chosen if _passes(values[id(pair[1])], wanted, unwanted)]
    if everything and not chosen:
        raise InputError(f"the filters together leave none of the {len(everything)} cases", remedy="Loosen one.")
    if settings.rerun_failed:
        chosen = _failed_before(chosen, Path(settings.rerun_failed), settings)
    if settings.shard:
        # Dealt out by name, so that shards agree however their files were listed or their tests shuffled.
        ranked = sorted(chosen, key=lambda pair: (pair[0].path.parts[-2:] if pair[0].path else (), pair[1].id))
        mine = {id(pair) for pair in ranked[settings.shard[0] - 1 :: settings.shard[1]]}
        chosen = [pair for pair in chosen if id(pair) in mine]
    return chosen


def _patterns(name: str, given: Sequence[str]) -> list[str]:
    spell = {"method": str.upper, "kind": str.lower}.get(name, str)
    patterns = [spell(pattern.strip()) for pattern in given]
    for kind in patterns if name == "kind" else ():
        if kind not in (*KINDS, "all"):
            raise InputError(f'"{kind}" is not a kind', remedy=f"The kinds are {', '.join(KINDS)} and all.")
    return patterns


def _paths(case: TestCase) -> list[str]:
    """As the case writes it, and as the spec does."""
    template = (case.operation or "").partition(" ")[2]
    return [case.path, template] if template else [case.path]


def _operations(case: TestCase, spec: "Spec | None") -> list[str]:
    found = spec.operation(case.operation) if spec and case.operation else None
    if spec and found is None:
        found = spec.match(case.method, re.sub(r"\$\{[^}]*\}", "x", case.path).partition("?")[0])
    names = [case.operation, found.key if found else f"{case.method} {case.path}", found and found.operation_id]
    return [name for name in names if isinstance(name, str)]


def _matches(values: Iterable[str], pattern: str) -> bool:
    return any(value == pattern or fnmatchcase(value, pattern) for value in values)


def _passes(values: Sequence[str], wanted: Sequence[str], unwanted: Sequence[str]) -> bool:
    is_wanted = not wanted or any(_matches(values, pattern) for pattern in wanted)
    return is_wanted and not any(_matches(values, pattern) for pattern in unwanted)


def _refuse_idle_patterns(name: str, wanted: Sequence[str], unwanted: Sequence[str], known: set[str]) -> None:
    """A misspelt filter would silently test less, or more, than was meant."""
    if name in ("kind", "method") and (not wanted or any(_matches(known, pattern) for pattern in wanted)):
        return  # these come from a fixed list, and a suite need not have them all
    for pattern in wanted:
        if not _matches(known, pattern):
            close = closest(pattern, known)
            some = ", ".join(sorted(known - {"all"})[:8]) or "none"
            remedy = f'Did you mean "{close}"?' if close else f"The cases have: {some}{', ...' * (len(known) > 8)}."
            raise InputError(f'the filter {name} "{pattern}" matches no case', remedy=remedy)
    for pattern in unwanted if name in ("tag", "operation") else ():
        if not _matches(known, pattern) and (close := closest(pattern, known)):
            raise InputError(
                f'the filter exclude_{name} "{pattern}" matches no case', remedy=f'Did you mean "{close}"?'
            )


def _failed_before(chosen: Sequence[Chosen], path: Path, settings: Settings) -> list[Chosen]:
    report = read_artifact(path, RunReport, settings)
    files: dict[str, list[tuple[str, ...]]] = {}
    for result in report.results:
        if result.status in ("failed", "error"):
            files.setdefault(result.case_id, []).append(tuple(part for part in Path(result.file).parts if part != ".."))
    if not files:
        raise InputError("no case failed in this report, so there is nothing to run again", where=path)

    def is_named(suite: Suite, tail: tuple[str, ...]) -> bool:
        # By its end, since the report may have been written in another folder or on another machine.
        return not tail or suite.path is None or suite.path.resolve().parts[-len(tail) :] == tail

    again = [(suite, case) for suite, case in chosen if any(is_named(suite, tail) for tail in files.get(case.id, ()))]
    if not again:
        raise InputError("none of the cases that failed in this report is among those selected", where=path)
    return again
