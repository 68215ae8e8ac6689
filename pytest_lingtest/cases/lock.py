"""The lock file: the fingerprints by which regeneration tells a person's change from the spec's.

A line has an entry's name, its fingerprint as last generated, and, if a tool has written it otherwise, that one too.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self, TypeVar

from pytest_lingtest.cases.format import CaseFile, Entry, Generated, Variant
from pytest_lingtest.cases.recognition import LOCK_SIGNATURE
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, LimitError
from pytest_lingtest.text.files import read_text

E = TypeVar("E", bound=Entry)

UNKNOWN = "?"
"""For an entry that was generated, where migration cannot know as what."""

_NOT_GENERATED = "-"
_HEADER = f"{LOCK_SIGNATURE} Commit it. After a merge conflict, run `lingtest generate`."
_LINE = re.compile(r"((?:case|resource) \S+)((?: (?:[0-9a-f]{12}|[?-]))+)")
_ASSUMPTIONS = {
    "missing": "is missing. What differs from the generated is taken as your edit, and an absent case as new",
    "conflicted": "has a merge conflict. The lines of both sides are used",
    "damaged": "has lines that cannot be read. The others are used, and an absent case is taken as new",
}


def lock_path(main_file: Path) -> Path:
    """With ".json" kept, so that it is never another tool's lock file."""
    return main_file.with_name(f"{main_file.name}.lock")


@dataclass(frozen=True)
class Lock:
    """`lines` holds the fingerprints by name. After a merge, a name can have several lines."""

    path: Path
    lines: Mapping[str, Sequence[Sequence[str]]] = field(default_factory=dict)
    fault: Literal["missing", "conflicted", "damaged"] | None = None

    @classmethod
    def read(cls, main_file: Path, limits: Limits | None = None) -> Self:
        path = lock_path(main_file)
        try:
            return cls.parse(path, read_text(path, limits))
        except LimitError:
            raise
        except InputError:
            return cls(path, {}, "damaged" if path.exists() else "missing")

    @classmethod
    def parse(cls, path: Path, text: str) -> Self:
        rows = [" ".join(row.split()) for row in text.splitlines()]
        lines: dict[str, list[list[str]]] = {}
        unread = []
        for row in rows:
            if found := _LINE.fullmatch(row):
                lines.setdefault(found[1], []).append(found[2].split())
            elif row and not row.startswith("#"):
                unread.append(row)
        if any(row.startswith("<<<<<<<") for row in unread):
            return cls(path, lines, "conflicted")
        return cls(path, lines, "damaged" if unread else None if any(rows) else "missing")

    @classmethod
    def of(cls, main_file: Path, record: Generated, files: Iterable[CaseFile]) -> Self:
        """The lock of a suite as it is in memory, with its fingerprints in the record and in origins."""
        lines = {f"case {name}": [generated] for name, generated in record.cases.items()}
        lines |= {f"resource {name}": [generated] for name, generated in record.resources.items()}
        for name, entry in (pair for file in files for pair in named_entries(file)):
            if isinstance(entry, Entry) and entry.is_generated and entry.origin and entry.origin.fingerprint:
                line = lines.setdefault(name, [_NOT_GENERATED])
                line += [] if entry.origin.fingerprint in line else [entry.origin.fingerprint]
        readable = {name: [line] for name, line in lines.items() if _LINE.fullmatch(" ".join([name, *line]))}
        return cls(lock_path(main_file), readable)

    @property
    def text(self) -> str:
        rows = sorted(" ".join([name, *line]) for name, lines in self.lines.items() for line in lines)
        return "".join(f"{row}\n" for row in (_HEADER, *rows))

    @property
    def assumption(self) -> str | None:
        return f"{self.path} {_ASSUMPTIONS[self.fault]}." if self.fault else None

    def is_edited(self, name: str, entry: Entry | Variant) -> bool:
        """Whether a person wrote the entry, or changed it after a tool did."""
        if isinstance(entry, Entry):
            return self.signed(name, entry).hand_edited
        fingerprint = entry.fingerprint()
        return not any(fingerprint in line for line in self.lines.get(name, ()))

    def signed(self, name: str, entry: E) -> E:
        """A generated entry with its fingerprint back in its origin, so that `hand_edited` can tell."""
        if not entry.is_generated or entry.origin is None or entry.origin.fingerprint or name not in self.lines:
            return entry
        fingerprint = entry.fingerprint()
        line = self._line(name, fingerprint)
        written = fingerprint if fingerprint in line else None if line[-1] in (UNKNOWN, _NOT_GENERATED) else line[-1]
        return entry.model_copy(update={"origin": entry.origin.model_copy(update={"fingerprint": written})})

    def record(self, files: Iterable[CaseFile], *, with_absent: bool) -> dict[str, dict[str, str]]:
        """The keys `cases` and `resources` of the `generated` record. An absent entry in it counts as deleted."""
        present = {name: entry for file in files for name, entry in named_entries(file)}
        record: dict[str, dict[str, str]] = {"cases": {}, "resources": {}}
        for name, lines in self.lines.items():
            line = self._line(name, present[name].fingerprint()) if len(lines) > 1 and name in present else lines[0]
            if line[0] != _NOT_GENERATED and (with_absent or name in present):
                what, _, own_name = name.partition(" ")
                record[f"{what}s"][own_name] = line[0]
        return record

    def _line(self, name: str, fingerprint: str) -> Sequence[str]:
        return next((line for line in self.lines[name] if fingerprint in line), self.lines[name][0])


def named_entries(file: CaseFile) -> Iterator[tuple[str, Entry | Variant]]:
    """Each case, variant and resource, by its name in the lock file."""
    yield from ((f"case {name}", part) for case in file.cases for name, part in case.parts().items())
    yield from ((f"resource {name}", resource) for name, resource in file.resources.items())


def with_fingerprints(file: CaseFile, lock: Lock) -> CaseFile:
    return file.with_entries(lock.signed)


def without_fingerprints(file: CaseFile) -> CaseFile:
    """A file of a generated suite as it is stored. An approval keeps its fingerprint, since a run checks it."""
    stored = file.with_entries(lambda _, entry: _unsigned(entry))
    if file.generated is None:
        return stored
    record = {key: value for key, value in file.generated.to_json().items() if key not in ("cases", "resources")}
    return stored.model_copy(update={"generated": Generated.model_validate(record)})


def _unsigned(entry: E) -> E:
    if not entry.is_generated or entry.origin is None:
        return entry
    origin = {key: value for key, value in entry.origin.to_json().items() if key != "fingerprint"}
    return entry.model_copy(update={"origin": entry.origin.model_validate(origin)})
