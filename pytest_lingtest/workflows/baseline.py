"""Write today's failures into the cases as expected ones, so that a suite can guard an API that has known faults."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pytest_lingtest.artifacts.report import RunReport, TestResult
from pytest_lingtest.cases.editor import SuiteEditor
from pytest_lingtest.cases.format import ExpectedFailure, Scenario
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.report.text import node_id
from pytest_lingtest.run.checks.known import FIXED, signature
from pytest_lingtest.text.record import ABSENT

_DEFAULT_REASON = "known fault"  # a failure's own message would put the response's data in the file


@dataclass(frozen=True)
class Baseline:
    """Node ids by result. `errored` cases were not judged, so they have no failure to expect."""

    marked: list[str] = field(default_factory=list)
    cleared: list[str] = field(default_factory=list)
    errored: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def baseline(report: RunReport, folders: Sequence[Path], settings: Settings, *, reason: str | None = None) -> Baseline:
    """Mark what fails and unmark what is fixed. The report's files are looked for from each of `folders` upwards."""
    done = Baseline(errored=[node_id(result) for result in report.results if result.status == "error"])
    editor = SuiteEditor(settings)
    for path, results in _by_file(report, folders).items():
        editor.open(path).change_each(partial(_updated, results, reason, done))
        done.missing.extend(node_id(first) for first, *_ in results.values())
    saved = editor.save()
    done.written.extend(saved.paths)
    done.notes.extend(saved.notes)
    return done


def _by_file(report: RunReport, folders: Sequence[Path]) -> dict[Path, dict[str, list[TestResult]]]:
    """The results of failed cases. A case has several if it ran under a parametrised fixture, or on several hosts."""
    failed = {(result.file, result.case_id) for result in report.results if result.status == "failed"}
    paths = {name: _locate(name, folders) for name in sorted({name for name, _ in failed})}
    found: dict[Path, dict[str, list[TestResult]]] = {}
    for result in report.results:
        if (result.file, result.case_id) in failed:
            found.setdefault(paths[result.file], {}).setdefault(result.case_id, []).append(result)
    return found


def _locate(name: str, folders: Sequence[Path]) -> Path:
    candidates = (above / name for folder in folders for above in (folder.resolve(), *folder.resolve().parents))
    path = next((path for path in candidates if path.is_file()), None)
    if path is None:
        problem = "the report names this case file, which is not here" if name else "the report's cases have no file"
        raise InputError(problem, where=name or None, remedy="Run case files, and then baseline, from the same folder.")
    return path


def _updated(
    unplaced: dict[str, list[TestResult]], reason: str | None, done: Baseline, case_id: str, case: Scenario
) -> Scenario:
    if not (results := unplaced.pop(case_id, [])):
        return case
    failures = [failure for result in results for failure in result.failures if failure.check != FIXED]
    if not failures:
        if case.xfail:
            done.cleared.append(node_id(results[0]))
        return case.changed(xfail=ABSENT)
    kept = case.xfail.reason if isinstance(case.xfail, ExpectedFailure) else case.xfail
    checks = list(dict.fromkeys(map(signature, failures)))
    notes = case.xfail.to_json() if isinstance(case.xfail, ExpectedFailure) else {}
    marked = case.changed(xfail=notes | {"reason": kept or reason or _DEFAULT_REASON, "checks": checks})
    if marked != case:
        done.marked.append(node_id(results[0]))
    return marked
