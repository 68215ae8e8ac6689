"""Which files a generated suite consists of, and which of them each case belongs in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from pytest_lingtest.cases.editor import OpenFile, SuiteEditor
from pytest_lingtest.cases.format import CaseFile, TestCase
from pytest_lingtest.cases.suite import beside, case_files_under, parse_case_file
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError

_RESERVED_STEMS = re.compile(r"resources|openapi|con|prn|aux|nul|(com|lpt)\d")  # by us, or by Windows


@dataclass(frozen=True)
class Layout:
    """One file, or a folder with a file for each tag. `main_file` has the resources and the `generated` record."""

    main_file: Path
    by_tag: bool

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
        return self.main_file.with_name("openapi.json" if self.by_tag else f"{self.main_file.stem}.openapi.json")

    def file_for(self, case: TestCase) -> Path:
        """The file that a new case goes into."""
        return _tag_file(self.main_file, case.tags[0] if case.tags else "") if self.by_tag else self.main_file

    def open(self, editor: SuiteEditor, cases: Iterable[TestCase], limits: Limits) -> list[OpenFile]:
        """The main file, the files for these cases, and the files in the folder that include one of those."""
        files = [editor.open(path) for path in dict.fromkeys([self.main_file, *sorted(map(self.file_for, cases))])]
        others = dict(self._other_files({file.path for file in files}, limits)) if self.by_tag else {}
        while True:
            members = {file.path.resolve() for file in files}
            joining = [path for path, included in others.items() if members.intersection(included)]
            if not joining:
                return files
            files += map(editor.open, joining)
            others = {path: included for path, included in others.items() if path not in joining}

    def _other_files(self, known: set[Path], limits: Limits) -> Iterator[tuple[Path, list[Path]]]:
        """Each other case file of the folder that is not a generated suite of its own, with what it includes."""
        for path, text in case_files_under(self.main_file.parent, limits):
            if path not in known and (file := parse_case_file(text, path, limits)[0]).generated is None:
                yield path, included_paths(path, file)


def included_paths(path: Path, file: CaseFile) -> list[Path]:
    return [beside(path.parent, name).resolve() for name in file.include]


@lru_cache(maxsize=1024)
def _tag_file(main_file: Path, tag: str) -> Path:
    stem = re.sub(r"\W+", "-", tag.lower()).strip("-")[:60]
    return main_file.with_name(f"{stem}-tag.json" if _RESERVED_STEMS.fullmatch(stem) else f"{stem or 'untagged'}.json")
