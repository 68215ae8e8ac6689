"""Load a case file with all that it includes, and check it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_lingtest.cases.format import VERSION, CaseFile, Resource, TestCase
from pytest_lingtest.cases.placeholders import escape
from pytest_lingtest.cases.recognition import is_case_file, read_if_case_file
from pytest_lingtest.cases.snapshots import Snapshots, read_snapshots
from pytest_lingtest.cases.validation import FileValidator
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, LimitError
from pytest_lingtest.text.access import access_policy
from pytest_lingtest.text.files import read_text
from pytest_lingtest.text.jsontext import OneLine, ends_early, format_json, lines_of_items, parse_json
from pytest_lingtest.text.store import Source, validate
from pytest_lingtest.text.wording import closest

if TYPE_CHECKING:
    from pytest_lingtest.cases.lock import Lock

_RESTORE = "Restore the file, as with `git restore`, or remove it if its cases are meant to go."
_SENT = ("path", "query", "headers", "body")


@dataclass(frozen=True, eq=False)
class Suite:
    """`file` is what was written. `resources` also has those of included files, and each `like` written out.

    `cases` are flat: each variant is a case of its own.
    """

    path: Path | None
    file: CaseFile
    resources: Mapping[str, Resource]
    cases: Sequence[TestCase] = ()
    spec_path: Path | None = None
    warnings: Sequence[str] = ()
    includes: Sequence["Suite"] = ()
    source: Source = field(default=Source("cases"), repr=False)
    limits: Limits | None = None

    @property
    def main(self) -> "Suite | None":
        """The suite with the `generated` record that covers this one: itself, or one that it includes."""
        return next((suite for suite in (self, *with_includes(self.includes)) if suite.file.generated), None)

    @cached_property
    def lock(self) -> "Lock":
        """Read on first use, since a run needs none."""
        from pytest_lingtest.cases.lock import Lock

        main = self.main
        if main is None or main.path is None:
            return Lock(Path())
        return Lock.read(main.path) if main is self else main.lock

    @cached_property
    def snapshots(self) -> Snapshots | None:
        """Those beside the file, if any were recorded."""
        return read_snapshots(self.path, self.limits) if self.path and self.cases else None

    def with_snapshot(self, case: TestCase) -> TestCase:
        """A flat case with its recorded snapshots in its steps, unless they are missing or stale."""
        return self.snapshots.put_into(case, self.resources) if self.snapshots else case

    def line_of(self, case_id: str) -> int | None:
        """The line on which a case or a variant starts."""
        return self._lines.get(case_id)

    @cached_property
    def _lines(self) -> dict[str, int]:
        written = self.file.cases
        if self.source.text is None or not written:
            return {}
        inner = {index: "variants" for index, case in enumerate(written) if case.variants}
        lines = lines_of_items(self.source.text, () if self.source.bare_array else ("cases",), inner)
        return dict(zip((name for case in written for name in case.parts()), lines, strict=True))


class SuiteLoader:
    """Reads each file once, so that suites which include the same file share its `Resource` objects.

    `unsaved` holds texts to use instead of what is on the disk, so that files can be checked before they are written.
    """

    def __init__(self, limits: Limits | None = None, unsaved: Mapping[Path, str] | None = None) -> None:
        self._limits = limits or Limits()
        self._unsaved = {path.resolve(): text for path, text in (unsaved or {}).items()}
        self._loaded: dict[Path, Suite] = {}

    def load(self, path: Path, text: str | None = None, *, including: tuple[Path, ...] = ()) -> Suite:
        """The suite of a file, whose `text` the caller may have read already."""
        key = path.resolve()
        if key not in self._loaded:
            text = text or self._unsaved.get(key) or read_text(path, self._limits)
            file, source = parse_case_file(text, path, self._limits)
            self._loaded[key] = self.assemble(file, path, source, (*including, key))
        return self._loaded[key]

    def assemble(self, file: CaseFile, path: Path | None, source: Source, including: tuple[Path, ...] = ()) -> Suite:
        folder = path.parent if path else Path()
        includes: list[Suite] = []
        included: dict[str, Resource] = {}
        for index, name in enumerate(file.include):
            target, where = beside(folder, name), source.place(("include", index))
            access_policy.get().before_read(target)
            if not target.is_file() and target.resolve() not in self._unsaved:
                raise InputError(f"no such file: {target}", where=where, remedy="The path is relative to this file.")
            if target.resolve() in including:
                raise InputError(f"{name} leads back to this file", where=where, remedy="Break the cycle.")
            includes.append(self.load(target, including=including))
            for key, resource in includes[-1].resources.items():
                if included.setdefault(key, resource) is not resource:
                    raise InputError(f'two included files have a resource "{key}"', where=where, remedy="Rename one.")
        validator = FileValidator(file, included, source)
        validator.check()
        spec_path = beside(folder, file.spec) if file.spec else None
        suite = Suite(path, file, validator.resources, validator.cases, spec_path, (), includes, source, self._limits)
        # Generated values are no real credentials, and one warning for each file is enough.
        typed = (found for found in validator.credentials if suite.lock.is_edited(found.name, found.entry))
        return replace(suite, warnings=[*validator.warnings, *(found.warning(source) for found in islice(typed, 1))])


def beside(folder: Path, name: str) -> Path:
    """A file name relative to `folder`, as a path. The name may have been typed on Windows."""
    return folder / name.replace("\\", "/")


def included_paths(path: Path, file: CaseFile) -> list[Path]:
    return [beside(path.parent, name).resolve() for name in file.include]


def parse_case_file(text: str, where: object, limits: Limits | None = None) -> tuple[CaseFile, Source]:
    """One file's text as its model, without following or checking what it refers to."""
    data = _parse_whole(text, where, limits)
    source = Source(where, text, bare_array=isinstance(data, list))
    if isinstance(data, dict) and ("openapi" in data or "swagger" in data):
        raise InputError("this is a spec, not a case file", where=where, remedy="Make cases with `lingtest generate`.")
    if isinstance(data, dict) and data.keys().isdisjoint(("schema_version", "artifact")):
        if not data:
            raise InputError("the file has been emptied", where=where, remedy=_RESTORE)
        if not closest("schema_version", data):  # the validator names a misspelt key
            raise InputError('"schema_version" is missing', where=where, remedy=f'Add "schema_version": {VERSION}.')
    return validate(_from_lingtest_02(data) if source.bare_array else data, CaseFile, source), source


def _parse_whole(text: str, where: object, limits: Limits | None) -> Any:
    if not text.replace("\0", "").strip():  # a crash can leave a file full of zero bytes
        raise InputError("the file is empty", where=where, remedy=_RESTORE)
    try:
        return parse_json(text, where, limits)
    except LimitError:
        raise
    except InputError as error:
        if not ends_early(text):
            raise
        remedy = f"If no closing bracket or quote is missing, it was cut short. {_RESTORE}"
        raise InputError("the JSON ends too early", where=error.where, remedy=remedy) from None


def load_suite(path: Path, limits: Limits | None = None) -> Suite:
    """One case file."""
    return SuiteLoader(limits).load(Path(path))


def load_suites(paths: Iterable[Path | str], limits: Limits | None = None) -> list[Suite]:
    """The files that are named, and the case files under the folders that are, each once."""
    loader, suites = SuiteLoader(limits), []
    for path in map(Path, paths):
        if not path.is_dir():
            suites.append(loader.load(path))
        elif found := [loader.load(file, text) for file, text in case_files_under(path, limits)]:
            suites += found
        else:
            raise InputError("no case files are in this folder", where=path, remedy="Run `lingtest generate` first.")
    return list(dict.fromkeys(suites))


def case_files_under(
    folder: Path, limits: Limits | None = None, *, but: Path | None = None
) -> Iterator[tuple[Path, str]]:
    """The path and text of each case file under a folder, in a stable order. A damaged one raises."""
    for path in sorted(folder.rglob("*.json")):
        foreign = any(part.startswith(".") or part == "node_modules" for part in path.relative_to(folder).parts)
        if not foreign and path != but and path.is_file() and (text := read_if_case_file(path, limits)) is not None:
            if not is_case_file(text):
                parse_case_file(text, path, limits)  # raises here, or the editor would take its cases as deleted
            yield path, text


def suite_of(file: CaseFile, path: Path | None = None) -> Suite:
    """The suite of a file that is in memory. What it names is looked for beside `path`."""
    return SuiteLoader().assemble(file, path, Source(path or "cases"))


def with_includes(suites: Iterable[Suite]) -> list[Suite]:
    """The suites and all that they include, each once, included files first."""
    return list(dict.fromkeys(each for suite in suites for each in (*with_includes(suite.includes), suite)))


def format_case_file(file: CaseFile) -> str:
    """A case file's text, with a line for each key of a case, and for each variant."""
    written = file.to_json()
    for case in (case for case in written.get("cases", ()) if "variants" in case):
        case["variants"] = [OneLine(variant) for variant in case["variants"]]
    return format_json(written, open_levels=3)


def _from_lingtest_02(cases: list[Any]) -> dict[str, Any]:
    """LingTest 0.2 wrote a bare array, with null for "nothing" and no placeholders."""
    return {"schema_version": 1, "cases": [_old_case(case) if isinstance(case, dict) else case for case in cases]}


def _old_case(case: dict[str, Any]) -> dict[str, Any]:
    upgraded = {key: escape(value) if key in _SENT else value for key, value in case.items() if value is not None}
    path = upgraded.get("path")
    if isinstance(path, str) and not path.startswith("/") and "://" not in path:
        upgraded["path"] = f"/{path}"
    return upgraded
