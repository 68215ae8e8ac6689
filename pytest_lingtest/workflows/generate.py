"""Spec to case files."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_lingtest.cases.format import KINDS, CaseFile, Kind, TestCase
from pytest_lingtest.cases.suite import SuiteLoader, beside, format_case_file, parse_case_file, read_if_ours
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.generate.happy import happy_cases
from pytest_lingtest.generate.regenerate.layout import Layout, included_paths, outside_resources
from pytest_lingtest.generate.regenerate.merge import Changes, Regeneration
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.sources import is_url
from pytest_lingtest.text.files import read_text, refuse_overwrite, relative_path, write_texts
from pytest_lingtest.text.jsontext import format_json
from pytest_lingtest.text.wording import suggestion
from pytest_lingtest.workflows.hooks import open_spec


@dataclass(frozen=True)
class GenerateOutcome:
    """`files` is the whole suite. `changed` names the files that were written or removed, or with `check` would be."""

    files: Mapping[Path, CaseFile]
    changed: Sequence[Path]
    changes: Changes
    warnings: Sequence[str]

    @property
    def cases(self) -> list[TestCase]:
        return [case for file in self.files.values() for case in file.cases]


def read_kinds(names: Iterable[str]) -> list[Kind]:
    """Kinds as people name them: repeated or with commas, or as "all"."""
    words = {word.strip().lower() for name in names for word in name.split(",")}
    for word in sorted(words - {*KINDS, "all"}):
        remedy = suggestion(word, KINDS) or f"Choose from {', '.join(KINDS)} and all."
        raise InputError(f"{word!r} is not a kind of case", remedy=remedy)
    return [kind for kind in KINDS if kind in words or "all" in words]


def build_cases(spec: Spec, settings: Settings, kinds: Iterable[str] = (), *, reads_only: bool = False) -> CaseFile:
    """The cases of a spec, in memory and without a `spec` key. With `reads_only`, keys are found and not made."""
    happy, nowhere = happy_cases(spec, settings, reads_only=reads_only), Path()
    regeneration = Regeneration({}, nowhere, spec, read_kinds(kinds))
    regeneration.take_happy(happy.resources, happy.cases, lambda _: nowhere)
    return regeneration.finish()[nowhere]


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
    refuse_overwrite(layout.ledger, [source])
    spec = open_spec(source, settings, hooks)
    happy = happy_cases(spec, settings)
    before = layout.read({layout.home(case) for case in happy.cases}, settings)
    outside = outside_resources(before, layout.ledger, settings)
    regeneration = Regeneration(before, layout.ledger, spec, wanted, outside)
    regeneration.take_happy(happy.resources, happy.cases, layout.home)
    from_url = is_url(str(source))
    files = _linked(regeneration.finish(), before, layout, layout.saved_spec if from_url else Path(source))

    redactor = redactor_for(settings)
    texts = _changed_texts(files, settings, redactor)
    if from_url:
        texts |= _spec_to_save(spec, layout, before.get(layout.ledger), settings)
    emptied = [path for path in before if path not in files]
    if not check:
        write_texts(texts)
        for path in emptied:
            path.unlink()
    warnings = [redactor.text(warning) for warning in dict.fromkeys([*spec.warnings, *happy.warnings])]
    return GenerateOutcome(files, [*texts, *emptied], regeneration.changes, warnings)


def save_calibrated(
    files: Mapping[Path, CaseFile], spec: Spec, settings: Settings, redactor: Redactor | None = None
) -> list[Path]:
    """Write files whose happy cases and resources have changed, with the derived cases following them.

    `files` holds what they include too. Gives the paths whose content changed.
    """
    updated = dict(files)
    for ledger in [path for path, file in files.items() if file.generated]:
        members = {
            path: file
            for path, file in updated.items()
            if path == ledger or (not file.generated and ledger.resolve() in included_paths(path, file))
        }
        outside = {name: it for path in files if path not in members for name, it in files[path].resources.items()}
        updated |= Regeneration(members, ledger, spec, outside=outside).finish()
    texts = _changed_texts(updated, settings, redactor or redactor_for(settings))
    write_texts(texts)
    return list(texts)


def _linked(
    files: Mapping[Path, CaseFile], before: Mapping[Path, CaseFile], layout: Layout, spec_path: Path
) -> dict[Path, CaseFile]:
    """The files with generated cases naming the spec and the resources; a file that lost its last case is dropped."""
    linked = {}
    included = {target for path, file in files.items() for target in included_paths(path, file)}
    for path, file in files.items():
        emptied = not (file.cases or file.resources or file.model_extra) and (path not in before or before[path].cases)
        if emptied and path != layout.ledger and path.resolve() not in included:
            continue
        keys: dict[str, Any] = {}
        if path == layout.ledger or any(case.origin and case.origin.by == "generate" for case in file.cases):
            if not (file.spec and beside(path.parent, file.spec).resolve() == spec_path.resolve()):
                keys["spec"] = relative_path(spec_path, path.parent)
            if path != layout.ledger and layout.ledger.resolve() not in included_paths(path, file):
                keys["include"] = [*file.include, relative_path(layout.ledger, path.parent)]
        elif file.spec and _same_spec(path, file, layout.ledger, before.get(layout.ledger)):
            keys["spec"] = relative_path(spec_path, path.parent)
        linked[path] = file.model_copy(update=keys)
    return linked


def _same_spec(path: Path, file: CaseFile, other_path: Path, other: CaseFile | None) -> bool:
    if not (file.spec and other and other.spec):
        return False
    return beside(path.parent, file.spec).resolve() == beside(other_path.parent, other.spec).resolve()


def _changed_texts(files: Mapping[Path, CaseFile], settings: Settings, redactor: Redactor) -> dict[Path, str]:
    """The text of each file whose content would change. Layout alone is no change, so formatters are not fought."""
    changed = {}
    for path, file in files.items():
        saved = _saved_content(path, settings)
        if saved is None or saved != _content(file):
            text = format_case_file(file, redactor)
            if saved is None or saved != _content(parse_case_file(text, path, settings)[0]):
                changed[path] = text
    loader = SuiteLoader(settings, changed)
    try:
        for path in files:
            loader.load(path)
    except InputError as error:
        remedy = f"{error.remedy or ''} Nothing was written.".strip()
        raise type(error)(error.problem, where=error.where, remedy=remedy) from None
    return changed


def _saved_content(path: Path, settings: Settings) -> str | None:
    text = read_if_ours(path, settings) if path.is_file() else None
    return _content(parse_case_file(text, path, settings)[0]) if text else None


def _content(file: CaseFile) -> str:
    return json.dumps({"cases": [], **file.to_json()}, sort_keys=True)


def _spec_to_save(spec: Spec, layout: Layout, ledger: CaseFile | None, settings: Settings) -> dict[Path, str]:
    path, text = layout.saved_spec, format_json(spec.bundled(), open_levels=3)
    if not path.exists():
        return {path: text}
    if read_text(path, settings) == text:
        return {}
    if ledger is None or ledger.spec != path.name:
        raise SafetyError("the spec would be saved over this file", where=path, remedy="Move it, or choose another -o.")
    return {path: text}
