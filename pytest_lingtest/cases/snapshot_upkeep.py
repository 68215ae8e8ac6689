"""Keeps snapshots with their cases when cases are removed, or moved to another file. No snapshot's content changes."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from more_itertools import map_reduce

from pytest_lingtest.cases.format import CaseFile
from pytest_lingtest.cases.open_files import OpenFile
from pytest_lingtest.cases.snapshots import Snapshots, format_snapshots, read_snapshots, snapshots_path
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.access import access_policy


@dataclass
class SnapshotEdits:
    """`kept` has the snapshots of each case file as they will be. `notes` name the files that cannot be read."""

    kept: dict[Path, Snapshots] = field(default_factory=dict)
    texts: dict[Path, str] = field(default_factory=dict)
    removed: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_moves: bool = False

    @property
    def paths(self) -> list[Path]:
        return [*self.texts, *self.removed]

    def remove_files(self) -> None:
        for path in self.removed:
            path.unlink()
            with suppress(OSError):  # it has other snapshots
                path.parent.rmdir()


def snapshot_edits(files: Iterable[OpenFile], limits: Limits | None) -> SnapshotEdits:
    """What follows from the edits to these files. Cases move only within a generated suite."""
    edits = SnapshotEdits()
    for group in map_reduce(files, lambda file: file.suite or file).values():
        folders = [it for it in dict.fromkeys(snapshots_path(file.path).parent for file in group) if it.is_dir()]
        if folders:
            holders = [_Holder(file.path, file, limits) for file in group]
            holders += [_Holder(path, None, limits) for path in _gone(folders, group)] if len(group) > 1 else []
            edits.has_moves |= _rearrange(holders)
            for holder in holders:
                holder.add_to(edits)
    return edits


class _Holder:
    """The snapshots of one case file. Without `file`, the case file is gone, and may not have been of this suite."""

    def __init__(self, path: Path, file: OpenFile | None, limits: Limits | None) -> None:
        self.path, self.file = path, file
        self.error: InputError | None = None
        try:
            self.stored = read_snapshots(path, limits)
        except InputError as error:
            self.stored, self.error = None, error
        self.cases = dict(self.stored.cases) if self.stored else {}

    @cached_property
    def ids_before(self) -> set[str]:
        return _running_ids(self.file.original if self.file else None)

    @cached_property
    def ids(self) -> set[str]:
        return _running_ids(self.file.content if self.file else None)

    def require_readable(self) -> None:
        if error := self.error:
            raise type(error)(error.problem, where=error.where, remedy=f"{error.remedy} Nothing was written.")

    def add_to(self, edits: SnapshotEdits) -> None:
        path, old = snapshots_path(self.path), self.stored or Snapshots()
        edits.notes += [str(self.error)] if self.error else []
        if self.stored and not self.cases and not self.ids and (self.file or old.cases):
            access_policy.get().before_write(path)
            edits.removed.append(path)
        elif self.stored or self.cases:
            edits.kept[self.path] = new = old.model_copy(update={"cases": self.cases})
            if new.cases != old.cases:
                access_policy.get().before_write(path)
                edits.texts[path] = format_snapshots(new)


def _rearrange(holders: Sequence[_Holder]) -> bool:
    """Move or drop each snapshot whose case is not in its file. Returns whether any was moved."""
    by_id = map_reduce(((name, it) for it in holders for name in it.ids), lambda pair: pair[0], lambda pair: pair[1])
    has_moves = False
    for holder in holders:
        if holder.error and holder.ids_before - holder.ids:
            holder.require_readable()
        for name in [name for name in holder.cases if name not in holder.ids]:
            if destination := _destination(name, holder, by_id):
                destination.require_readable()
                destination.cases[name], has_moves = holder.cases.pop(name), True
            # Outside a generated suite, a person may have moved the case to a file that is not open.
            elif holder.file and (holder.file.suite or name in holder.ids_before):
                del holder.cases[name]
    return has_moves


def _destination(name: str, source: _Holder, by_id: Mapping[str, Sequence[_Holder]]) -> _Holder | None:
    """An id is unique only within a file, so another case of that id gets no snapshot that the command took away."""
    gained = [it for it in by_id.get(name, ()) if name not in it.ids_before]
    moved_by_hand = [it for it in by_id.get(name, ()) if name not in it.cases and name not in source.ids_before]
    return next(iter([*gained, *moved_by_hand]), None)


def _gone(folders: Iterable[Path], files: Sequence[OpenFile]) -> list[Path]:
    """The case files that have snapshots here, and that a person has renamed or removed."""
    known = {file.path.resolve() for file in files}
    paths = (folder.parent / path.stem for folder in folders for path in sorted(folder.glob("*.snap")))
    return [path for path in paths if not path.exists() and path.resolve() not in known]


def _running_ids(file: CaseFile | None) -> set[str]:
    cases = file.cases if file else ()
    return {name for case in cases for name in case.parts() if name != case.id or not case.only_variants}
