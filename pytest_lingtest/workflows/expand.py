"""Case files to plain ones, in which nothing is implied."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pytest_lingtest.cases.format import EMPTY_FILE, CaseFile, Entry
from pytest_lingtest.cases.suite import Suite, SuiteLoader, format_case_file, load_suites, with_includes
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.text.files import relative_path
from pytest_lingtest.text.folders import write_folder
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.workflows.run import warnings_of

E = TypeVar("E", bound=Entry)

_MANIFEST = ".lingtest-expand"


@dataclass(frozen=True)
class Expanded:
    files: Sequence[Path]
    cases: int
    warnings: Sequence[str]


def expand(cases: Sequence[Path], output: Path, settings: Settings, *, force: bool = False) -> Expanded:
    """Files keep their names under `output`. One that they include from elsewhere is named where it is."""
    if output.is_file() or output.suffix.lower() == ".json":
        raise InputError("the output is a folder", where=output, remedy="Name a folder.")
    named = load_suites(cases, settings)
    root = Path(os.path.commonpath([(path if path.is_dir() else path.parent).resolve() for path in cases]))
    sources = {suite: suite.path.parent.resolve() / suite.path.name for suite in with_includes(named) if suite.path}
    inside = {suite: path for suite, path in sources.items() if path.is_relative_to(root) or suite in named}
    places = {
        suite: output / (path.relative_to(root) if path.is_relative_to(root) else path.name)
        for suite, path in inside.items()
    }
    _refuse_overlap(cases, output, places, sources)
    texts = {path: format_case_file(_plain(suite, places, with_cases=suite in named)) for suite, path in places.items()}
    loader = SuiteLoader(settings, texts)
    for path in texts:
        loader.load(path)
    names = {path.relative_to(output).as_posix(): text for path, text in texts.items()}
    write_folder(names, output, _MANIFEST, settings, force=force)
    return Expanded(list(texts), sum(len(suite.cases) for suite in named), warnings_of(named))


def _refuse_overlap(
    cases: Sequence[Path], output: Path, places: Mapping[Suite, Path], sources: Mapping[Suite, Path]
) -> None:
    is_inside = any(path.is_dir() and output.resolve().is_relative_to(path.resolve()) for path in cases)
    if is_inside or {path.resolve() for path in places.values()} & {path.resolve() for path in sources.values()}:
        raise SafetyError("the output would be among the cases", where=output, remedy="Name a folder beside them.")


def _plain(suite: Suite, places: Mapping[Suite, Path], *, with_cases: bool) -> CaseFile:
    folder = places[suite].parent
    included = [places.get(other) or other.path for other in suite.includes]
    keys = {
        "spec": suite.spec_path and relative_path(suite.spec_path, folder),
        "include": [relative_path(path, folder) for path in included if path],
        "resources": {name: _unsigned(suite.resources[name]) for name in suite.file.resources},
    }
    flat = [suite.with_snapshot(_unsigned(case)) for case in suite.cases] if with_cases else []
    notes = suite.file.model_extra or {}
    return EMPTY_FILE.changed(**notes).model_copy(update={key: it for key, it in keys.items() if it} | {"cases": flat})


def _unsigned(entry: E) -> E:
    """An origin ties an entry to its name. Only one that forbids running it is kept."""
    return entry if entry.lacks_approval else entry.changed(origin=ABSENT)
