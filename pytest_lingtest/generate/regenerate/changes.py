"""What regeneration did, for the person who reviews it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pytest_lingtest.cases.format import CaseFile, Entry, Variant


@dataclass
class Changes:
    """Names are case ids, or "resource NAME".

    `updated` has the keys that changed, and `conflicts` and `gone` a note. `edited` were kept as a person left them,
    and `deleted` were found missing for the first time. `operations` has the operation of each name that changed.
    """

    added: list[str] = field(default_factory=list)
    updated: dict[str, list[str]] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    conflicts: dict[str, str] = field(default_factory=dict)
    gone: dict[str, str] = field(default_factory=dict)
    edited: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    operations: dict[str, str] = field(default_factory=dict)

    def compare(self, old_files: Iterable[tuple[Path, CaseFile]], new_files: Iterable[tuple[Path, CaseFile]]) -> None:
        before, after = dict(_entries(old_files)), dict(_entries(new_files))
        self.added = [name for name in after if name not in before]
        self.removed = [name for name in before if name not in after]
        kept = (name for name in after if name in before and before[name] != after[name])
        self.updated = {name: keys for name in kept if (keys := _changed_keys(before[name], after[name]))}
        found = before | after
        self.operations = {name: found[name].operation for name in (*self.added, *self.updated, *self.removed)}


class _Placed(NamedTuple):
    entry: Entry | Variant
    operation: str
    path: Path


def _entries(files: Iterable[tuple[Path, CaseFile]]) -> Iterator[tuple[str, _Placed]]:
    for path, file in files:
        for case in file.cases:
            operation = case.operation or f"{case.method} {case.path}"
            yield from ((name, _Placed(part, operation, path)) for name, part in case.parts().items())
        for name, resource in file.resources.items():
            yield f"resource {name}", _Placed(resource, resource.operation or "", path)


def _changed_keys(old: _Placed, new: _Placed) -> list[str]:
    has_moved = old.path != new.path and isinstance(new.entry, Entry)
    return differences(old.entry, new.entry) + ["file"] * has_moved


def differences(old: Entry | Variant, new: Entry | Variant, ignored: Collection[str] = ()) -> list[str]:
    """The keys in which two versions of an entry differ, but for its origin and its variants."""
    ours: dict[str, Any] = old.content("origin", "variants", *ignored)
    theirs = new.content("origin", "variants", *ignored)
    return [key for key in ours | theirs if key not in ours or key not in theirs or ours[key] != theirs[key]]
