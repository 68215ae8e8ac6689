"""Reads the sides of a git merge that has left conflicts in a generated suite, and merges them."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pytest_lingtest.cases.format import VERSION, CaseFile
from pytest_lingtest.cases.lock import Lock
from pytest_lingtest.cases.open_files import in_memory
from pytest_lingtest.cases.suite import parse_case_file
from pytest_lingtest.cases.three_way import Snapshot, Versions, merged
from pytest_lingtest.cases.validation import refuse_duplicate_ids
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.store import Source

_MARKER = re.compile(r"(<{7}|\|{7}|={7}|>{7})(?: .*)?")


class Stages(NamedTuple):
    """A file in the three commits of a merge. It is empty where there was none."""

    base: str
    ours: str
    theirs: str
    is_unmerged: bool


class Resolution(NamedTuple):
    """`changed` are the files that must be written, and `old` those that a side has in version 1."""

    suite: Snapshot
    changed: list[Path]
    old: dict[Path, CaseFile]


History = Callable[[Path], Stages | None]


def has_markers(text: str) -> bool:
    return "<<<<<<<" in text and any(map(_MARKER.fullmatch, text.split("\n")))


class GitMerge:
    """`history` gives what git knows of a file, if a merge is under way."""

    def __init__(self, history: History, limits: Limits | None) -> None:
        self._history, self._limits = history, limits
        self._versions: dict[Path, Versions[CaseFile | None]] = {}
        self._conflicted: set[Path] = set()

    def one_side(self, path: Path, text: str) -> CaseFile | None:
        """Enough of a file with markers to tell which suite it belongs to."""
        versions = self._read(path, text)
        return versions.ours or versions.theirs

    def resolved(self, texts: Mapping[Path, str], main_file: Path, lock: Lock) -> Resolution | None:
        """None if neither the files nor the lock file have a conflict."""
        files = {path: self._read(path, text) for path, text in texts.items()}
        if self._conflicted.isdisjoint(files) and lock.fault != "conflicted":
            return None
        locks = Versions.of(lock, lock, lock)
        if stages := self._history(lock.path):
            # A side of version 1 has no lock file, but may share files that git took from the other side.
            base, ours, theirs = (Lock.parse(lock.path, text) if text else lock for text in stages[:3])
            locks = Versions(base, ours, theirs, lock, lock)
        snapshots = []
        for index, its_lock in enumerate(locks):
            stored = {path: versions[index] for path, versions in files.items()}
            snapshots.append(Snapshot.of(in_memory(stored, main_file, its_lock), main_file))
        result, clashes = merged(sides := Versions(*snapshots))
        for path, name in clashes:
            raise self._clash(path, texts[path], name)
        on_disk = {**sides.right.files, **sides.left.files}
        changed = [path for path in files if has_markers(texts[path]) or result.files.get(path) != on_disk.get(path)]
        old = {path: it for path in files for it in files[path][3:] if it and it.schema_version < VERSION}
        return Resolution(result, changed, old)

    def _read(self, path: Path, text: str) -> Versions[CaseFile | None]:
        if path not in self._versions:
            read = self._with_markers if has_markers(text) else self._without_markers
            self._versions[path] = read(path, text, self._history(path))
        return self._versions[path]

    def _without_markers(self, path: Path, text: str, stages: Stages | None) -> Versions[CaseFile | None]:
        file = self._parsed(path, text)
        if stages is None or (known := self._all_parsed(path, *stages[:3])) is None:
            return Versions.of(file, file, file)
        if stages.is_unmerged and stages.base and {stages.ours, stages.theirs} == {"", text}:
            self._conflicted.add(path)  # one side deleted it, and git left the other's
            return Versions.of(*known)
        return Versions(known[0], known[1], known[2], file, file)

    def _with_markers(self, path: Path, text: str, stages: Stages | None) -> Versions[CaseFile | None]:
        self._conflicted.add(path)
        shown = self._all_parsed(path, _side(text, "<"), _side(text, "="))
        known = stages and self._all_parsed(path, *stages[:3])
        if stages and known:
            lines = {*"\n".join(stages[:3]).split("\n"), ""}
            typed = {place for place, line in _placed_lines(text) if line not in lines}
            # Where git mixed two versions of the format, or broke the JSON, the working file shows neither side.
            if shown and len({file.schema_version for file in known if file}) == 1:
                base, ours, theirs = known if typed <= {">"} else (known[0], *shown)
                return Versions(base, ours, theirs, *shown)
            if not typed:
                return Versions.of(*known)
            shown = None
        if shown is None:
            line = next(number for number, line in enumerate(text.split("\n"), 1) if _MARKER.fullmatch(line))
            problem = "a merge conflict is not resolved, and its sides cannot be read"
            remedy = f"Resolve this file by hand, or undo your edits with `git checkout --merge {path}`."
            raise InputError(problem, where=f"{path}:{line}", remedy=remedy)
        bases = self._all_parsed(path, _side(text, "|")) if "\n|||||||" in text else None
        return Versions.of(bases[0] if bases else None, *shown)

    def _all_parsed(self, path: Path, *texts: str) -> list[CaseFile | None] | None:
        with suppress(InputError):
            return [self._parsed(path, text) for text in texts]
        return None

    def _parsed(self, path: Path, text: str) -> CaseFile | None:
        if text.strip() in ("", "[]", "{}"):
            return None
        file, source = parse_case_file(text, path, self._limits)
        refuse_duplicate_ids(file, source)
        return file

    def _clash(self, path: Path, text: str, name: str) -> InputError:
        problem = f"a merge conflict is not resolved, and both sides have changed {name}"
        remedy = "Resolve that one by hand." if has_markers(text) else "Remove the file, or keep it with `git add`."
        where = next((place for marker in "<=" if (place := self._place(path, _side(text, marker), name))), path)
        return InputError(problem, where=where, remedy=f"{remedy} Nothing was written.")

    def _place(self, path: Path, text: str, name: str) -> str | None:
        (file,) = self._all_parsed(path, text) or [None]
        if file is None:
            return None
        places: dict[str, tuple[str | int, ...]] = {f'"{key}"': (key,) for key in file.to_json()}
        places |= {f"resource {key}": ("resources", key) for key in file.resources}
        for index, case in enumerate(file.cases):
            inner = [(), *(("variants", number) for number in range(len(case.variants)))]
            places |= {f"case {part}": ("cases", index, *it) for part, it in zip(case.parts(), inner, strict=True)}
        return Source(path, text).place(places[name]) if name in places else None


def _placed_lines(text: str) -> list[tuple[str, str]]:
    """Each line, with the first character of the last marker: ">" is outside a conflict. A marker's line is empty."""
    placed, place = [], ">"
    for line in text.split("\n"):
        place, line = (line[0], "") if _MARKER.fullmatch(line) else (place, line)
        placed.append((place, line))
    return placed


def _side(text: str, marker: str) -> str:
    """The text outside the conflicts, and in each the part after this marker. Every line keeps its number."""
    return "\n".join(line if place in (marker, ">") else "" for place, line in _placed_lines(text))
