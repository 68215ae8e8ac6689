"""Three-way merge of case files: of two git branches, or of a command's edits and what a person saved meanwhile.

An entry's request, each variant, and each `xfail` or `x-*` key is merged by itself. Lock lines follow their entries.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Final, Generic, NamedTuple, Self, TypeVar

from pytest_lingtest.cases.format import EMPTY_FILE, CaseFile, Entry, Generated, TestCase, Variant
from pytest_lingtest.cases.lock import Lock, named_entries, without_fingerprints
from pytest_lingtest.cases.steps import ANNOTATIONS
from pytest_lingtest.cases.variants import is_same, misfits
from pytest_lingtest.text.record import ABSENT

T = TypeVar("T")
U = TypeVar("U")

_CLASH: Final[Any] = object()


class Versions(NamedTuple, Generic[T]):
    """`left` and `right` are the two sides in the working tree. What they agree on, git or a person has settled."""

    base: T
    ours: T
    theirs: T
    left: T
    right: T

    @classmethod
    def of(cls, base: U, ours: U, theirs: U) -> "Versions[U]":
        """With nothing settled yet."""
        return Versions(base, ours, theirs, ours, theirs)

    def map(self, change: Callable[[T], U]) -> "Versions[U]":
        return Versions(*map(change, self))


@dataclass(frozen=True)
class Snapshot:
    """Some files at one time, with the fingerprints of a generated suite in `lock` alone."""

    files: Mapping[Path, CaseFile]
    lock: Lock
    deleted: Sequence[str] = ()

    @classmethod
    def of(cls, files: Mapping[Path, CaseFile], main_file: Path | None) -> Self:
        """From files as the editor holds them. Without a `main_file` they are no generated suite."""
        if main_file is None:
            return cls(files, Lock(Path()))
        record = files.get(main_file, EMPTY_FILE).generated or Generated()
        stored = {path: without_fingerprints(file) for path, file in files.items()}
        return cls(stored, Lock.of(main_file, record, files.values()), record.deleted)

    def only(self, path: Path) -> Self:
        """An id is unique only within its file."""
        return replace(self, files={path: self.files[path]} if path in self.files else {})

    @cached_property
    def entries(self) -> dict[str, Entry | Variant]:
        return dict(pair for file in self.files.values() for pair in named_entries(file))

    def fingerprint(self, name: str) -> str | None:
        return self.entries[name].fingerprint() if name in self.entries else None

    def is_edited(self, name: str) -> bool:
        entry = self.entries[name]
        return self.lock.is_edited(name, entry) or (isinstance(entry, Entry) and not entry.is_generated)

    def remembers(self, name: str) -> bool:
        """A tool forgets an entry that it removes. One that a person deleted stays in the lock file, or is listed."""
        return name in self.lock.lines or name in self.entries or name.removeprefix("case ") in self.deleted


def merged(sides: Versions[Snapshot], *, theirs_wins: bool = False) -> tuple[Snapshot, list[tuple[Path, str]]]:
    """The result, and the file and name of each clash. There the result has their version.

    Unless `theirs_wins`, only two people clash: a person's change comes before a tool's, which can be made again.
    """
    files, clashes = {}, []
    for path in dict.fromkeys(path for side in sides for path in side.files):
        merge = _Merge(path, sides, theirs_wins)
        if file := merge.file():
            files[path] = file
        clashes += [(path, name) for name in merge.clashes]
    return Snapshot(files, _lock_for(Snapshot(files, sides.ours.lock), sides)), clashes


class _Merge:
    """The merge of one file. It works on JSON, with `ABSENT` for what a version does not have."""

    def __init__(self, path: Path, sides: Versions[Snapshot], theirs_wins: bool) -> None:
        self._files = sides.map(lambda side: side.files.get(path))
        self._sides, self._theirs_wins = sides.map(lambda side: side.only(path)), theirs_wins
        self.clashes: list[str] = []

    def file(self) -> CaseFile | None:
        """To remove a file is to remove its entries, so it stays if the other side has put one in."""
        files = self._files
        exists = _agreed(files.map(lambda file: file is not None))
        emptied = (files.base or files.ours or files.theirs or EMPTY_FILE).content("cases", "resources")
        missing = emptied if files.base else ABSENT
        written = _each(files.map(lambda file: file.to_json() if file else missing), self._key)
        file = CaseFile.model_validate(written) if written else None
        if file and self._theirs_wins and files.base and not files.theirs:
            self.clashes += [name for name, _ in named_entries(file)]
            return None
        return file if file and (exists or file.cases or file.resources) else None

    def _key(self, key: str, values: Versions[Any]) -> Any:
        """A key of a file, or of its `generated` record."""
        if key == "cases":
            value: Any = _by_id(values, lambda name, cases: self._entry(f"case {name}", cases))
        elif key == "resources":
            value = _each(values, lambda name, resources: self._entry(f"resource {name}", resources))
        elif key == "generated":
            value = _each(values, self._key)
        elif key in ("include", "kinds", "deleted") and _agreed(values) is _CLASH:
            names = _by_key(values.map(lambda names: names if names is ABSENT else dict.fromkeys(names)))
            value = sorted(names) if key == "deleted" else list(names)
        else:
            return self._plain(f'"{key}"', values)
        return value if value or _agreed(values.map(lambda it: it is not ABSENT)) else ABSENT

    def _plain(self, name: str, values: Versions[Any]) -> Any:
        value = _agreed(values)
        return self._clash(name, values) if value is _CLASH else value

    def _entry(self, name: str, entries: Versions[Any]) -> Any:
        """A resource, a case or a variant."""
        if (whole := _agreed(entries)) is _CLASH and ABSENT in (entries.ours, entries.theirs):
            return self._deleted_or_changed(name, entries)
        if ABSENT in entries[1:] or all(is_same(entry, whole) for entry in entries[1:]):
            return self._plain(name, entries)
        request = self._request(name, _part(entries, lambda key: key != "variants" and not _is_note(key)))
        if request is _CLASH:
            return self._clash(name, entries)
        notes = _each(_part(entries, _is_note), lambda _, values: self._plain(name, values))
        lists = entries.map(lambda entry: _get(entry, "variants"))
        variants = _by_id(lists, lambda own_id, variants: self._entry(f"{name}__{own_id}", variants))
        entry = request | notes | ({"variants": variants} if variants else {})
        return self._fitting(name, entry, entries) if variants and whole is _CLASH else entry

    def _request(self, name: str, requests: Versions[Any]) -> Any:
        """Two tools' versions are never mixed, even if git has done so: the mix would count as a person's edit."""
        keys, unsettled = _by_key(requests), Versions.of(*requests[:3])
        if _agreed(unsettled) is not _CLASH:
            return keys if _CLASH not in keys.values() else _agreed(unsettled)
        if self._theirs_wins:
            return _CLASH
        ours, theirs = (_rank(name, side) for side in (self._sides.ours, self._sides.theirs))
        is_resolved = keys != _by_key(unsettled)
        can_mix = requests.base is not ABSENT or is_same(requests.left, requests.right)
        if _CLASH not in keys.values() and (is_resolved or (can_mix and (ours.is_edited or theirs.is_edited))):
            return keys
        if is_resolved or (ours.is_edited and theirs.is_edited):
            return _CLASH
        return requests.theirs if theirs > ours else requests.ours

    def _deleted_or_changed(self, name: str, entries: Versions[Any]) -> Any:
        """What a tool removed is kept, for `generate` to judge again. What a person deleted, a tool cannot keep."""
        base, *sides = self._sides[:3]
        deleter, changer = sides if entries.ours is ABSENT else sides[::-1]
        if self._theirs_wins:
            return self._clash(name, entries)
        if name in base.lock.lines and not deleter.remembers(name):
            return entries.theirs if entries.ours is ABSENT else entries.ours
        entry = changer.entries[name]
        for part in [f"case {part}" for part in entry.parts()] if isinstance(entry, TestCase) else [name]:
            notes = base.entries[part].annotations if part in base.entries else {}
            is_edited = changer.is_edited(part) and changer.fingerprint(part) != base.fingerprint(part)
            if is_edited or changer.entries[part].annotations != notes:
                return self._clash(name, entries)
        return ABSENT

    def _fitting(self, name: str, case: dict[str, Any], cases: Versions[Any]) -> Any:
        """One side's variants may not fit the other's request, and a model's case is approved with its variants."""
        model = TestCase.model_validate(case)
        unfit = [f"case {model.id_of(variant)}" for variant, _ in misfits(model, model.variants)]
        if self._theirs_wins:
            return self._clash(name, cases) if unfit or (model.origin and model.origin.by == "model") else case
        ours, theirs = self._sides.ours, self._sides.theirs
        for side, other, old in ((ours, theirs, cases.ours), (theirs, ours, cases.theirs)):
            is_kept = any(side.is_edited(it) or side.entries[it].annotations for it in unfit if it in side.entries)
            if is_kept and not any(_rank(name, other)[:2]):
                # `generate` changes the request again, and then makes the variant a case of its own.
                request = {key: value for key, value in old.items() if not _is_note(key)}
                return request | model.annotations | {"variants": case["variants"]}
        return case

    def _clash(self, name: str, values: Versions[Any]) -> Any:
        self.clashes += [] if name in self.clashes else [name]
        return values.theirs


class _Rank(NamedTuple):
    is_edited: bool
    is_calibrated: bool
    is_confirmed: bool


def _rank(name: str, side: Snapshot) -> _Rank:
    entry = side.entries[name]
    origin = entry.origin if isinstance(entry, Entry) else None
    return _Rank(side.is_edited(name), bool(origin and origin.by == "calibrate"), bool(origin and origin.confirmed))


def _lock_for(result: Snapshot, sides: Versions[Snapshot]) -> Lock:
    """An entry that is one side's has that side's line. So one that was never written does not count as deleted."""
    lines = {}
    for name in dict.fromkeys(name for side in sides for name in side.lock.lines):
        found = sides.map(lambda side: side.lock.lines.get(name, ABSENT))  # noqa: B023
        line, entry = _agreed(found), result.fingerprint(name)
        is_ours, is_theirs = (side.fingerprint(name) == entry for side in (sides.ours, sides.theirs))
        if is_ours != is_theirs:
            line = found.ours if is_ours else found.theirs
        elif is_ours:
            line = _agreed(Versions.of(*found[:3]))
        if line is _CLASH:
            line = [each for side in (found.theirs, found.ours) if side is not ABSENT for each in side]
        if line is not ABSENT:
            lines[name] = line
    return Lock(sides.ours.lock.path, lines)


def _agreed(values: Versions[Any]) -> Any:
    if is_same(values.left, values.right):
        return values.left
    if is_same(values.base, values.ours):
        return values.theirs
    return values.ours if is_same(values.base, values.theirs) or is_same(values.ours, values.theirs) else _CLASH


def _is_note(key: str) -> bool:
    return key in ANNOTATIONS or key.startswith("x-")


def _get(holder: Any, key: str) -> Any:
    return ABSENT if holder is ABSENT else holder.get(key, ABSENT)


def _part(objects: Versions[Any], is_wanted: Callable[[str], bool]) -> Versions[Any]:
    return objects.map(lambda it: it if it is ABSENT else {key: it[key] for key in it if is_wanted(key)})


def _by_key(objects: Versions[Any]) -> dict[str, Any]:
    return _each(objects, lambda _, values: _agreed(values))


def _by_id(lists: Versions[Any], merge: Callable[[str, Versions[Any]], Any]) -> list[Any]:
    return list(_each(lists.map(lambda it: it if it is ABSENT else {item["id"]: item for item in it}), merge).values())


def _each(objects: Versions[Any], merge: Callable[[str, Versions[Any]], Any]) -> dict[str, Any]:
    """Merge objects member by member, in the order of the side that has moved some."""
    base, ours, theirs, left, right = objects.map(lambda it: {} if it is ABSENT else it)
    is_reordered = [key for key in theirs if key in base] != [key for key in base if key in theirs]
    order = _union(theirs, ours) if is_reordered else _union(ours, theirs)
    keys = _union(list(left) if list(left) == list(right) else order, _union(order, _union(left, right)))
    values = ((key, merge(key, objects.map(lambda it: _get(it, key)))) for key in keys)  # noqa: B023
    return {key: value for key, value in values if value is not ABSENT}


def _union(first: Iterable[str], second: Iterable[str]) -> Sequence[str]:
    """What only the second has keeps its place, before the next name that both have."""
    before: dict[str, list[str]] = {name: [] for name in first}
    waiting: list[str] = []
    for name in second:
        if name in before:
            before[name], waiting = waiting, []
        else:
            waiting.append(name)
    return [*(each for name, others in before.items() for each in (*others, name)), *waiting]
