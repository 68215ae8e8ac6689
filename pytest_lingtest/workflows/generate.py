"""Spec to case files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_lingtest.cases.editor import OpenFile, SuiteEditor
from pytest_lingtest.cases.format import KINDS, CaseFile, Kind, TestCase
from pytest_lingtest.cases.lock import lock_path
from pytest_lingtest.cases.recognition import is_case_file, read_if_case_file
from pytest_lingtest.cases.suite import parse_case_file
from pytest_lingtest.cases.variants import flat_cases
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.generate.happy import Generation, happy_cases
from pytest_lingtest.generate.regenerate import Changes, Layout, new_case_file, regenerate
from pytest_lingtest.model import ApiModel, find_operation
from pytest_lingtest.report.regeneration import deletion_note
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.sources import is_url
from pytest_lingtest.text.files import read_text, refuse_overwrite
from pytest_lingtest.text.jsontext import format_json
from pytest_lingtest.text.wording import suggestion
from pytest_lingtest.workflows.hooks import open_spec
from pytest_lingtest.workflows.revisions import merge_history
from pytest_lingtest.workflows.snapshot_gaps import describe_gaps

if TYPE_CHECKING:
    from pytest_lingtest.generate.explanation import Explanation


@dataclass(frozen=True)
class GenerateOutcome:
    """`files` is the whole suite. `changed` names the files that were written or removed, or with `check` would be.

    `notes` say what was migrated, what was assumed of a lock file or a merge conflict, and what snapshots now lack.
    """

    files: Mapping[Path, CaseFile]
    changed: Sequence[Path]
    changes: Changes
    warnings: Sequence[str]
    notes: Sequence[str]
    main_file: Path
    happy: Generation

    @property
    def notices(self) -> list[str]:
        """For a face that prints no summary: what a person must still be told."""
        deleted = [deletion_note(self.changes.deleted, str(self.main_file))] if self.changes.deleted else []
        return [*self.notes, *deleted]

    @cached_property
    def cases(self) -> list[TestCase]:
        return [flat for file in self.files.values() for case in file.cases for flat in flat_cases(case)]


def read_kinds(names: Iterable[str]) -> list[Kind]:
    """Kinds as people name them: repeated or with commas, or as "all"."""
    words = {word.strip().lower() for name in names for word in name.split(",")}
    for word in sorted(words - {*KINDS, "all"}):
        remedy = suggestion(word, KINDS) or f"Choose from {', '.join(KINDS)} and all."
        raise InputError(f"{word!r} is not a kind of case", remedy=remedy)
    return [kind for kind in KINDS if kind in words or "all" in words]


def build_cases(spec: Spec, settings: Settings, kinds: Iterable[str] = (), *, reads_only: bool = False) -> CaseFile:
    """The flat cases of a spec, in memory, without a `spec` key. With `reads_only`, keys are listed, not created."""
    happy = happy_cases(model := ApiModel(spec, settings), reads_only=reads_only)
    file = new_case_file(model, happy.resources, happy.cases, read_kinds(kinds))
    return file.model_copy(update={"cases": [flat for case in file.cases for flat in flat_cases(case)]})


def generate(
    source: str | Path,
    output: Path,
    settings: Settings,
    *,
    kinds: Iterable[str] = (),
    check: bool = False,
    hooks: Any = None,
) -> GenerateOutcome:
    """Write a spec's cases to a file or a folder, or update those that are there. With `check`, write nothing."""
    wanted, layout = read_kinds(kinds), Layout.of(output)
    refuse_overwrite(layout.main_file, [source])
    spec = open_spec(source, settings, hooks)
    happy = happy_cases(model := ApiModel(spec, settings))

    editor, spec_path = SuiteEditor(settings, merge_history(layout.main_file.parent)), Path(source)
    paths = sorted(set(map(layout.file_for, happy.cases)))
    _refuse_damaged(layout, paths, settings)
    files = editor.open_generated(layout.main_file, paths).files
    if is_url(str(source)):
        spec_path = layout.saved_spec
        _attach_spec(editor, spec, spec_path, files[0], settings)
    changes = regenerate(
        files, layout, model, happy.resources, happy.cases, kinds=wanted, spec_path=spec_path, limits=settings
    )
    saved = editor.preview() if check else editor.save(regenerated=True)

    redactor = redactor_for(settings)
    warnings = [redactor.text(warning) for warning in dict.fromkeys([*spec.warnings, *happy.warnings])]
    contents = {file.path: file.content for file in files if file.content}
    notes = [*saved.notes, *describe_gaps(files, settings)]
    return GenerateOutcome(contents, saved.paths, changes, warnings, notes, layout.main_file, happy)


def _refuse_damaged(layout: Layout, paths: Iterable[Path], settings: Settings) -> None:
    """An emptied file is an accident, and no deletion of its cases. Only a first generation may find one."""
    # Version 1 has no lock file.
    was_generated = lock_path(layout.main_file).exists() or (layout.by_tag and layout.main_file.exists())
    for path in filter(Path.is_file, dict.fromkeys([layout.main_file, *paths])):
        text = read_text(path, settings)
        if not text.strip() or text.strip() == "{}":
            is_damaged = was_generated
        else:
            is_damaged = not is_case_file(text) and read_if_case_file(path, settings) is not None
        if is_damaged:
            parse_case_file(text, path, settings)  # raises, and says how to mend it


def _attach_spec(editor: SuiteEditor, spec: Spec, path: Path, main_file: OpenFile, settings: Settings) -> None:
    """Save a downloaded spec beside its cases. Only a copy that these cases name may be replaced."""
    text = format_json(spec.bundled(), open_levels=3)
    if path.exists() and read_text(path, settings) == text:
        return
    if path.exists() and not (main_file.original and main_file.original.spec == path.name):
        raise SafetyError("the spec would be saved over this file", where=path, remedy="Move it, or choose another -o.")
    editor.attach(path, text)


def explain(spec: Spec, settings: Settings, operation: str | None = None) -> "Explanation":
    """`operation` is a method and a path template, or an `operationId`."""
    from pytest_lingtest.generate.explanation import explanation_of

    only = None if operation is None else find_operation(operation, spec)
    return explanation_of(happy_cases(ApiModel(spec, settings)), only)
