"""Apply regeneration to the files that are open in the editor."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_lingtest.cases.editor import OpenFile
from pytest_lingtest.cases.format import CaseFile, Kind, Resource, TestCase
from pytest_lingtest.cases.suite import SuiteLoader, beside
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.generate.regenerate.layout import Layout, included_paths
from pytest_lingtest.generate.regenerate.merge import Changes, Regeneration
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


def update_derived_cases(files: Sequence[OpenFile], model: ApiModel) -> None:
    """Make derived cases follow the happy cases and resources as edited. `files` has their included files too."""
    for main_file in [path for path, content in _contents(files).items() if content.generated]:
        contents = _contents(files)
        members = {
            path: content
            for path, content in contents.items()
            if path == main_file or (not content.generated and main_file.resolve() in included_paths(path, content))
        }
        external = {name: it for file in files if file.path not in members for name, it in file.resources.items()}
        updated = Regeneration(members, main_file, model, external=external).finish()
        for file in files:
            file.content = updated.get(file.path, file.content)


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
