"""Which files a generated suite consists of, and which of them each case belongs in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pytest_lingtest.cases.format import CaseFile, Resource, TestCase
from pytest_lingtest.cases.soundness import refuse_duplicate_ids
from pytest_lingtest.cases.suite import SuiteLoader, beside, case_files_under, is_case_file, parse_case_file
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.text.files import read_text

_TAKEN = re.compile(r"resources|openapi|con|prn|aux|nul|(com|lpt)\d")  # by us, or by Windows


@dataclass(frozen=True)
class Layout:
    """One file, or a folder with a file a tag. The `ledger` holds the resources and the `generated` record."""

    ledger: Path
    by_tag: bool
    _homes: dict[str, Path] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, output: Path) -> Self:
        suffix = output.suffix.lower()
        if not output.is_dir() and suffix in (".yaml", ".yml", ".toml", ".py"):
            raise InputError("case files are JSON", where=output, remedy="Name a .json file, or a folder.")
        if output.is_dir() or (suffix != ".json" and not output.exists()):
            return cls(output / "resources.json", by_tag=True)
        return cls(output, by_tag=False)

    @property
    def saved_spec(self) -> Path:
        """Where a spec that came from a URL is kept."""
        return self.ledger.with_name("openapi.json" if self.by_tag else f"{self.ledger.stem}.openapi.json")

    def home(self, case: TestCase) -> Path:
        """The file that a new case goes into."""
        if not self.by_tag:
            return self.ledger
        tag = case.tags[0] if case.tags else ""
        if tag not in self._homes:
            self._homes[tag] = self.ledger.with_name(_file_name(tag))
        return self._homes[tag]

    def read(self, homes: set[Path], limits: Limits) -> dict[Path, CaseFile]:
        """The suite's files that exist: the ledger, the `homes` of cases, and those that include one of them."""
        files = {path: file for path in sorted({self.ledger, *homes}) if (file := _existing(path, limits))}
        others = dict(self._neighbours(files, limits)) if self.by_tag else {}
        while True:
            members = {path.resolve() for path in (self.ledger, *files)}
            joining = [path for path, file in others.items() if members.intersection(included_paths(path, file))]
            if not joining:
                return files
            files |= {path: others.pop(path) for path in joining}

    def _neighbours(self, files: dict[Path, CaseFile], limits: Limits) -> Iterator[tuple[Path, CaseFile]]:
        for path, text in case_files_under(self.ledger.parent, limits):
            if path not in files and (file := _parse(text, path, limits)).generated is None:
                yield path, file


def included_paths(path: Path, file: CaseFile) -> list[Path]:
    return [beside(path.parent, name).resolve() for name in file.include]


def outside_resources(files: dict[Path, CaseFile], ledger: Path, limits: Limits) -> dict[str, Resource]:
    """The resources that these files include from others, which regeneration can use and never changes."""
    members = {path.resolve() for path in (ledger, *files)}
    loader = SuiteLoader(limits)
    return {
        name: resource
        for path, file in files.items()
        for included in included_paths(path, file)
        if included not in members
        for name, resource in loader.load(included).file.resources.items()
    }


def _file_name(tag: str) -> str:
    stem = re.sub(r"\W+", "-", tag.lower()).strip("-")[:60]
    return f"{stem}-tag.json" if _TAKEN.fullmatch(stem) else f"{stem or 'untagged'}.json"


def _existing(path: Path, limits: Limits) -> CaseFile | None:
    text = read_text(path, limits) if path.exists() else ""
    if text.strip() in ("", "[]", "{}"):
        return None
    if not is_case_file(text):
        raise SafetyError("this is not a case file, so it is left alone", where=path, remedy="Choose another output.")
    return _parse(text, path, limits)


def _parse(text: str, path: Path, limits: Limits) -> CaseFile:
    file, source = parse_case_file(text, path, limits)
    refuse_duplicate_ids(file, source)
    return file
