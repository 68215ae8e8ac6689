"""The Python API. Keywords beyond a function's own are settings, by the names that they have in lingtest.toml."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import PrivateAttr

from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.cases.format import EMPTY_FILE, CaseFile, TestCase
from pytest_lingtest.cases.steps import Cleanup  # noqa: F401  (pydantic resolves GeneratedCase.cleanup here)
from pytest_lingtest.cases.suite import Suite, load_suites, suite_of
from pytest_lingtest.config.load import load_settings
from pytest_lingtest.errors import InputError

if TYPE_CHECKING:
    from pytest_lingtest.artifacts.proposals import Analysis, Diagnosis, Plan
    from pytest_lingtest.config.settings import Settings
    from pytest_lingtest.spec.api import Spec
    from pytest_lingtest.workflows.diff import SpecDiff
    from pytest_lingtest.workflows.snapshot import SnapshotOutcome

Place = str | PathLike[str]


@dataclass(frozen=True)
class _Context:
    """The resources and the spec that generated cases came with. They are no part of a case's value."""

    file: CaseFile = field(compare=False)
    spec: Spec | None = field(compare=False)

    def __deepcopy__(self, memo: object) -> _Context:
        return self


_NO_CONTEXT = _Context(EMPTY_FILE, None)


class GeneratedCase(TestCase):
    """A case that knows its resources and its spec, so that any selection of such cases can be run."""

    _context: _Context = PrivateAttr(_NO_CONTEXT)


def generate_cases(spec: Place | Mapping[str, Any], **settings: Any) -> list[TestCase]:
    """The cases for an OpenAPI file, URL or document. Nothing is written. `kind` asks for more than happy cases."""
    from pytest_lingtest.spec.load import parse_spec
    from pytest_lingtest.workflows.generate import build_cases
    from pytest_lingtest.workflows.hooks import open_spec

    loaded = _settings(settings)
    api = parse_spec(dict(spec), limits=loaded) if isinstance(spec, Mapping) else open_spec(fspath(spec), loaded)
    file = build_cases(api, loaded, loaded.kind)
    context = _Context(file, api)
    cases = [GeneratedCase.model_validate(case.to_json()) for case in file.cases]
    for case in cases:
        case._context = context
    _warn(api.warnings)
    return list(cases)


def run_cases(
    cases: Place | Iterable[Place] | Iterable[TestCase], base_url: str | None = None, **settings: Any
) -> RunReport:
    """Run cases, or the files and folders that hold them. A wrong answer is a result, never an exception."""
    from pytest_lingtest.workflows.report import check_outputs, publish
    from pytest_lingtest.workflows.run import SpecCache, inputs_of, run, warnings_of

    paths, objects = _paths_and_cases(cases)
    loaded = _settings(settings | {"base_url": base_url}, near=paths[0] if paths else None)
    specs, suites = SpecCache(loaded), load_suites(paths, loaded)
    for suite, spec in _suites_of(objects):
        suites.append(suite)
        specs.add(suite, spec)
    notes = warnings_of(suites)
    inputs = inputs_of(suites, loaded)
    check_outputs(loaded, inputs)
    report = run(suites, loaded, specs=specs, on_warning=notes.append)
    _warn(notes)
    if loaded.dry_run:
        return report
    published = publish(report, loaded, inputs=inputs)
    for line in published.annotations:
        print(line)
    return report.model_copy(update={"gate": published.gate})


def snapshot_cases(
    cases: Place | Iterable[Place], base_url: str | None = None, *, update: bool = False, **settings: Any
) -> SnapshotOutcome:
    """Record the replies of the green cases in files and folders. A change is written only with `update`."""
    from pytest_lingtest.workflows.snapshot import snapshot

    paths, objects = _paths_and_cases(cases)
    if objects:
        raise InputError("snapshots are kept beside case files", remedy="Give paths, and no TestCase objects.")
    outcome = snapshot(paths, _settings(settings | {"base_url": base_url}, near=paths[0]), update=update)
    _warn(outcome.notes)
    return outcome


def analyze(document: Place, *, output: Place | None = None, **settings: Any) -> Analysis:
    """Have the chosen model find ambiguities, contradictions and gaps in a requirements document."""
    from pytest_lingtest.workflows import proposals as workflow

    return workflow.analyze(Path(document), _path(output), _settings(settings))


def plan(
    document: Place | None = None, *, spec: Place | None = None, output: Place | None = None, **settings: Any
) -> Plan:
    """Have the chosen model plan tests from requirements, a spec or both. A person must still approve them."""
    from pytest_lingtest.workflows import proposals as workflow

    return workflow.plan(_path(document), fspath(spec) if spec else None, _path(output), _settings(settings))


def diagnose(report: RunReport | Place, *, output: Place | None = None, **settings: Any) -> Diagnosis:
    """Explain a run's failures: by rules, and by a model if a provider is chosen."""
    from pytest_lingtest.workflows import proposals as workflow

    source = report if isinstance(report, RunReport) else Path(report)
    return workflow.diagnose(source, _path(output), _settings(settings))


def diff_specs(old: Place, new: Place, *, cases: Place | None = None, **settings: Any) -> SpecDiff:
    """The changes between two specs, each a file, a URL or `REVISION:PATH`, and the `cases` that each one touches."""
    from pytest_lingtest.workflows.diff import diff

    return diff(fspath(old), fspath(new), _settings(settings), cases=[Path(cases)] if cases else ())


def _settings(keywords: dict[str, Any], near: Path | None = None) -> Settings:
    return load_settings(keywords, near, prefix=None)


def _path(place: Place | None) -> Path | None:
    return None if place is None else Path(place)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def _paths_and_cases(cases: Place | Iterable[Place] | Iterable[TestCase]) -> tuple[list[Path], list[TestCase]]:
    given: list[Any] = [cases] if isinstance(cases, str | PathLike | TestCase) else list(cases)
    for each in given:
        if not isinstance(each, str | PathLike | TestCase):
            raise InputError(f"cannot run a {type(each).__name__}", remedy="Give TestCase objects, or paths.")
    if not given:
        raise InputError("there are no cases to run")
    objects = [each for each in given if isinstance(each, TestCase)]
    return [Path(each) for each in given if not isinstance(each, TestCase)], objects


def _suites_of(cases: list[TestCase]) -> list[tuple[Suite, Spec | None]]:
    """One suite for each spec that the cases came from, and one for those that were made by hand."""
    groups: dict[int, tuple[_Context, list[TestCase]]] = {}
    for case in cases:
        context = case._context if isinstance(case, GeneratedCase) else _NO_CONTEXT
        groups.setdefault(id(context), (context, []))[1].append(case)
    return [
        (suite_of(context.file.model_copy(update={"cases": own})), context.spec) for context, own in groups.values()
    ]
