"""Find and read `lingtest.toml`, or `[tool.lingtest]` in `pyproject.toml`."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_lingtest.errors import InputError
from pytest_lingtest.text.files import read_text

FILE_NAME = "lingtest.toml"
_OUR_TABLE = re.compile(r"""^[ \t]*\[*[ \t]*tool[ \t]*\.[ \t]*["']?lingtest\b""", re.MULTILINE)


@dataclass(frozen=True, eq=False, repr=False)
class SettingsFile:
    """A settings file as it was read."""

    path: Path
    text: str
    table: Mapping[str, Any]

    def place(self, *keys: str) -> str:
        """The file, and the line of a nested key as far as the text shows it."""
        ours = _OUR_TABLE.search(self.text)
        position, found = ours.start() if ours else 0, False
        for key in keys:
            written = re.compile(rf"""^(?:[^#\n]*?[\[.{{,])?[ \t]*["']?({re.escape(key)})["']?[ \t]*[=.\]]""", re.M)
            if match := written.search(self.text, self.text.rfind("\n", 0, position) + 1):
                position, found = match.start(1), True
        line = self.text.count("\n", 0, position) + 1
        return f"{shown(self.path)}:{line}" if found else shown(self.path)


def find_settings_file(start: Path) -> SettingsFile | None:
    """The nearest settings at or above `start`, within its repository."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if (own := folder / FILE_NAME).is_file():
            return read_settings_file(own)
        if (shared := folder / "pyproject.toml").is_file() and _OUR_TABLE.search(read_text(shared)):
            return read_settings_file(shared)
        if (folder / ".git").exists():
            break
    return None


def read_settings_file(path: Path) -> SettingsFile:
    import tomllib  # a session that only observes may have no settings file

    text = read_text(path)
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(path, text, str(error)) from None
    except RecursionError:
        raise InputError("nested too deeply to be settings", where=shown(path)) from None
    tool = document.get("tool")
    if path.name == "pyproject.toml" or (isinstance(tool, dict) and "lingtest" in tool):
        document = tool.get("lingtest") if isinstance(tool, dict) else None  # type: ignore[assignment]
        if not isinstance(document, dict):
            raise InputError("has no [tool.lingtest] table", where=shown(path), remedy=f"Add one, or use {FILE_NAME}.")
    return SettingsFile(path.absolute(), text, document)


def shown(path: Path) -> str:
    """A path as the user would type it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _syntax_error(path: Path, text: str, message: str) -> InputError:
    problem, _, position = message.partition(" (at ")
    lines = text.split("\n")
    number = int(found[1]) if (found := re.match(r"line (\d+)", position)) else len(text.rstrip().split("\n"))
    line = lines[number - 1]
    column = re.search(r"column (\d+)", position)
    culprit = line[int(column[1]) - 1 :][:1] if column else ""
    remedies = (
        ("overwrite" in problem or "twice" in problem, "Keep one of the two."),
        (bool(re.search("[“”‘’]", line)), "Use straight quotes."),
        (not culprit.isascii(), f"Retype the {unicodedata.name(culprit or ' ', 'character').lower()}, or quote it."),
        (line.startswith("```"), "Remove the Markdown fence."),
        ("\\" in line, "Write a path with / or in single quotes."),
        (bool(re.search(r"=\s*(True|False)\b", line)), "Write true and false in lower case."),
    )
    remedy = next((text for fits, text in remedies if fits), 'Write each setting as name = "value".')
    where = f"{shown(path)}:{number}"
    return InputError(f"not valid TOML: {problem[0].lower()}{problem[1:]}", where=where, remedy=remedy)
