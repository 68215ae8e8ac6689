"""Which cases a run is about. A case must pass every filter, and within one filter any value will do."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pytest_lingtest.artifacts.report import RED, RunReport
from pytest_lingtest.cases.format import KINDS, TestCase
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.text.store import read_artifact
from pytest_lingtest.text.wording import listed, suggestion

Chosen = tuple[Suite, TestCase]
SpecOf = Callable[[Suite], Spec | None]


def select(
    suites: Sequence[Suite],
    settings: Settings,
    spec_of: SpecOf | None = None,
    warn: Callable[[str], object] | None = None,
) -> list[Chosen]:
    """The cases to run, in file order. A filter that matches nothing goes to `warn`, or raises if no case is left."""
    chosen = _filtered([(suite, case) for suite in suites for case in suite.cases], settings, spec_of, warn)
    if settings.rerun_failed:
        chosen = _failed_before(chosen, Path(settings.rerun_failed), settings)
    if settings.shard:
        # Assigned by name, so that shards agree however their files were listed.
        files = {suite: suite.path.resolve().parts if suite.path else () for suite in suites}
        ranked = sorted(chosen, key=lambda pair: (files[pair[0]], pair[1].id))
        in_shard = {id(pair) for pair in ranked[settings.shard[0] - 1 :: settings.shard[1]]}
        chosen = [pair for pair in chosen if id(pair) in in_shard]
    return chosen


def _filtered(
    everything: list[Chosen], settings: Settings, spec_of: SpecOf | None, warn: Callable[[str], object] | None
) -> list[Chosen]:
    readers: dict[str, Callable[[Suite, TestCase], Iterable[str]]] = {
        "case_id": lambda _, case: [case.id],
        "tag": lambda _, case: case.tags,
        "method": lambda _, case: [case.method],
        "kind": lambda _, case: [case.kind, "all"],
        "path": lambda _, case: _paths(case),
        "operation": lambda suite, case: _operations(case, spec_of(suite) if spec_of else None),
    }
    chosen, unmatched = everything, []
    for name, read in readers.items():
        wanted, unwanted = (_patterns(name, getattr(settings, key, ())) for key in (name, f"exclude_{name}"))
        if everything and (wanted or unwanted):
            values = {id(pair): list(read(*pair)) for pair in everything}
            known = {value for some in values.values() for value in some}
            unmatched += [*_unmatched(name, wanted, known), *_unmatched(f"exclude_{name}", unwanted, known)]
            chosen = [pair for pair in chosen if _passes(values[id(pair)], wanted, unwanted)]
    if everything and not chosen:
        raise InputError(" ".join(unmatched) or f"together, the filters match none of the {len(everything)} cases")
    if warn:
        for message in unmatched:
            warn(message)
    return chosen


def _patterns(name: str, given: Sequence[str]) -> list[str]:
    normalize = {"method": str.upper, "kind": str.lower}.get(name, str)
    patterns = [normalize(pattern.strip()) for pattern in given]
    for kind in patterns if name == "kind" else ():
        if kind not in (*KINDS, "all"):
            raise InputError(f'"{kind}" is not a kind', remedy=f"The kinds are {', '.join(KINDS)} and all.")
    return patterns


def _paths(case: TestCase) -> list[str]:
    """As the case writes it, and as the spec does."""
    template = (case.operation or "").partition(" ")[2]
    return [case.path, template] if template else [case.path]


def _operations(case: TestCase, spec: Spec | None) -> list[str]:
    if spec and case.operation and (operation_id := spec.operation_ids.get(case.operation)):
        return [case.operation, operation_id]  # reading every operation of a large spec would delay the first case
    found = spec.called(case.method, case.path, case.operation) if spec else None
    names = [case.operation, found.key if found else f"{case.method} {case.path}", found and found.operation_id]
    return [name for name in names if isinstance(name, str)]


def _matches(values: Iterable[str], pattern: str) -> bool:
    return any(value == pattern or fnmatchcase(value, pattern) for value in values)


def _passes(values: Sequence[str], wanted: Sequence[str], unwanted: Sequence[str]) -> bool:
    is_wanted = not wanted or any(_matches(values, pattern) for pattern in wanted)
    return is_wanted and not any(_matches(values, pattern) for pattern in unwanted)


def _unmatched(setting: str, patterns: Sequence[str], known: set[str]) -> Iterator[str]:
    """A misspelt filter would silently test less, or more, than was meant."""
    for pattern in patterns:
        if not _matches(known, pattern):
            values = sorted(known - {"all"} if setting.endswith("kind") else known)
            advice = suggestion(pattern, values) or f"The cases have: {listed(values, 8) or 'none'}."
            yield f'the filter {setting} "{pattern}" matches no case. {advice}'


def _failed_before(chosen: Sequence[Chosen], path: Path, settings: Settings) -> list[Chosen]:
    report = read_artifact(path, RunReport, settings)
    files: dict[str, list[tuple[str, ...]]] = {}
    for result in report.results:
        if result.status in RED:
            files.setdefault(result.case_id, []).append(tuple(part for part in Path(result.file).parts if part != ".."))
    if not files:
        raise InputError("no case failed in this report, so there is nothing to run again", where=path)

    def is_named(suite: Suite, tail: tuple[str, ...]) -> bool:
        # By the path's last parts, since the report may have been written in another folder or on another machine.
        return not tail or suite.path is None or suite.path.resolve().parts[-len(tail) :] == tail

    again = [(suite, case) for suite, case in chosen if any(is_named(suite, tail) for tail in files.get(case.id, ()))]
    if not again:
        raise InputError("none of the cases that failed in this report is among those selected", where=path)
    return again
