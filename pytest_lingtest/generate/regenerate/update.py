"""Apply regeneration to the files that are open in the editor."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_lingtest.cases.editor import OpenFile, OpenSuite
from pytest_lingtest.cases.format import CaseFile, Generated, Kind, Resource, TestCase
from pytest_lingtest.cases.lock import Lock, with_fingerprints
from pytest_lingtest.cases.suite import SuiteLoader, beside, included_paths
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.generate.happy import happy_cases
from pytest_lingtest.generate.regenerate.changes import Changes
from pytest_lingtest.generate.regenerate.layout import Layout
from pytest_lingtest.generate.regenerate.merge import Regeneration
from pytest_lingtest.model import ApiModel
from pytest_lingtest.text.files import relative_path


def new_case_file(
    model: ApiModel, resources: Mapping[str, Resource], happy: Sequence[TestCase], kinds: Iterable[Kind]
) -> CaseFile:
    """What a first generation gives, in memory and without a `spec` key."""
    path = Path()
    regeneration = Regeneration({}, path, model, kinds)
    regeneration.merge_happy(resources, happy, lambda _: path)
    return regeneration.finish()[path]


def regenerate(
    files: Sequence[OpenFile],
    layout: Layout,
    model: ApiModel,
    resources: Mapping[str, Resource],
    happy: Sequence[TestCase],
    *,
    kinds: Iterable[Kind],
    spec_path: Path,
    limits: Limits,
) -> Changes:
    """Merge newly generated resources and happy cases into the `files` of a layout, and derive the other kinds."""
    before = _contents(files)
    regeneration = Regeneration(before, layout.main_file, model, kinds, _external_resources(files, limits))
    regeneration.merge_happy(resources, happy, layout.file_for)
    after = _without_emptied(regeneration.finish(), before, layout.main_file)
    old_spec = _spec_path(layout.main_file, before.get(layout.main_file))
    for file in files:
        file.content = after.get(file.path)
        if file.content:
            file.set_keys(**_links(file.path, file.content, layout.main_file, spec_path, old_spec))
    return regeneration.changes


def update_derived_cases(suite: OpenSuite, model: ApiModel, limits: Limits) -> list[str]:
    """Make derived cases follow the edits to happy cases and resources. Returns a note on each conflict."""
    files, opened = suite.files, {file.path: file.original for file in suite.files if file.original}
    external = _external_resources(files, limits)
    regeneration = Regeneration(_contents(files), files[0].path, model, external=external, opened=opened)
    updated = regeneration.finish()
    for file in files:
        file.content = updated.get(file.path, file.content)
    return [f"{name}: {note}" for name, note in regeneration.changes.conflicts.items()]


def recognise_unedited(suite: OpenSuite, model: ApiModel) -> None:
    """In place of a lock file that is in doubt, take an entry as unedited if it is what the spec gives now."""
    main, happy = suite.files[0], happy_cases(model)
    record = main.content.generated if main.content and main.content.generated else Generated()
    fresh = new_case_file(model, happy.resources, happy.cases, record.kinds).generated or Generated()
    lock = Lock.of(main.path, fresh, ())
    for file in suite.files:
        file.content = file.content and with_fingerprints(file.content, lock)
    assumed = lock.record(_contents(suite.files).values(), with_absent=False)
    main.set_keys(generated=record.changed(**{key: lines | getattr(record, key) for key, lines in assumed.items()}))


def _contents(files: Sequence[OpenFile]) -> dict[Path, CaseFile]:
    return {file.path: file.content for file in files if file.content}


def _external_resources(files: Sequence[OpenFile], limits: Limits) -> dict[str, Resource]:
    """The resources that these files include from others. Regeneration can use them, and never changes them."""
    members, loader = {file.path.resolve() for file in files}, SuiteLoader(limits)
    return {
        name: resource
        for path, content in _contents(files).items()
        for included in included_paths(path, content)
        if included not in members
        for name, resource in loader.load(included).file.resources.items()
    }


def _without_emptied(
    files: Mapping[Path, CaseFile], before: Mapping[Path, CaseFile], main_file: Path
) -> dict[Path, CaseFile]:
    """Drop each file that has lost its last case, unless another file includes it."""
    needed = {main_file.resolve(), *(target for path, file in files.items() for target in included_paths(path, file))}
    was_empty = {path for path, file in before.items() if not file.cases}
    return {
        path: file
        for path, file in files.items()
        if file.cases or file.resources or file.model_extra or path in was_empty or path.resolve() in needed
    }


def _links(path: Path, file: CaseFile, main_file: Path, spec_path: Path, old_spec: Path | None) -> dict[str, Any]:
    """The `spec` and `include` keys that a file needs anew. A user's own file follows a spec that has moved."""
    keys: dict[str, Any] = {}
    is_generated = path == main_file or any(case.origin and case.origin.by == "generate" for case in file.cases)
    named = _spec_path(path, file)
    if named != spec_path.resolve() and (is_generated or (named and named == old_spec)):
        keys["spec"] = relative_path(spec_path, path.parent)
    if is_generated and path != main_file and main_file.resolve() not in included_paths(path, file):
        keys["include"] = [*file.include, relative_path(main_file, path.parent)]
    return keys


def _spec_path(path: Path, file: CaseFile | None) -> Path | None:
    return beside(path.parent, file.spec).resolve() if file and file.spec else None
