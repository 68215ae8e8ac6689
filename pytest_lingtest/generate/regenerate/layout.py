"""Which files a generated suite consists of, and which of them each case belongs in."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from pytest_lingtest.cases.editor import FOLDER_MAIN_FILE
from pytest_lingtest.cases.format import TestCase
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
            return cls(output / FOLDER_MAIN_FILE, by_tag=True)
        return cls(output, by_tag=False)

    @property
    def saved_spec(self) -> Path:
        """Where a spec that came from a URL is kept."""
        return self.main_file.with_name("openapi.json" if self.by_tag else f"{self.main_file.stem}.openapi.json")

    def file_for(self, case: TestCase) -> Path:
        """The file that a new case goes into."""
        return _tag_file(self.main_file, case.tags[0] if case.tags else "") if self.by_tag else self.main_file


@lru_cache(maxsize=1024)
def _tag_file(main_file: Path, tag: str) -> Path:
    stem = re.sub(r"\W+", "-", tag.lower()).strip("-")[:60]
    return main_file.with_name(f"{stem}-tag.json" if _RESERVED_STEMS.fullmatch(stem) else f"{stem or 'untagged'}.json")
