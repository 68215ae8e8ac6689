"""Three-way merge of a command's edits with what a person saved while it worked.

Where both changed one entry, the person wins. A case counts as one with its variants, which may fit no other request.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_lingtest.cases.conflicts import union
from pytest_lingtest.cases.format import EMPTY_FILE, CaseFile, Generated
from pytest_lingtest.text.record import ABSENT, Record

Versions = tuple[CaseFile | None, CaseFile | None, CaseFile | None]
"""A file as it was opened, as the command edited it, and as it is on the disk now. None means no file."""

_BY_PARTS = ("cases", "resources", "include", "generated")


def merged(files: Sequence[Versions]) -> tuple[list[CaseFile | None], list[str]]:
    """Each file's content, and the names of the things in which the command's change was dropped."""
    merge = _Merge()
    contents = [merge.file(*versions) for versions in files]
    # The record comes last, since it covers the entries of other files.
    for index, (content, versions) in enumerate(zip(contents, files, strict=True)):
        if content and (record := merge.record(*(file.generated if file else None for file in versions))):
            contents[index] = content.model_copy(update={"generated": record})
    return contents, merge.overruled


def canonical(value: Any) -> str:
    """Values are compared as text, since in Python 1 equals true."""
    if value is ABSENT:
        return ""
    return json.dumps(value.to_json() if isinstance(value, Record) else value, sort_keys=True)


class _Merge:
    def __init__(self) -> None:
        self.overruled: list[str] = []
        self._as_on_disk: dict[str, set[str]] = {"cases": set(), "resources": set()}

    def file(self, opened: CaseFile | None, edited: CaseFile | None, current: CaseFile | None) -> CaseFile | None:
        base = opened or EMPTY_FILE
        # To remove a file is to remove its entries, so that it stays if a person has put one in.
        ours, theirs = (it or base.model_copy(update={"cases": [], "resources": {}}) for it in (edited, current))
        versions = (base, ours, theirs)
        cases = [{case.id: case for case in file.cases} for file in versions]
        resources = [file.resources for file in versions]
        others = [file.model_dump(by_alias=True, exclude_unset=True, exclude=set(_BY_PARTS)) for file in versions]
        is_deleted = opened is not None and current is None

        for name in _changed(*cases[:2]) if is_deleted else _clashes(*cases):
            self.overruled.append(f"case {name}")
            self._as_on_disk["cases"].update(part for side in cases if name in side for part in side[name].parts())
        for name in _changed(*resources[:2]) if is_deleted else _clashes(*resources):
            self.overruled.append(f"resource {name}")
            self._as_on_disk["resources"].add(name)
        self.overruled += [f'"{key}"' for key in _clashes(*others)]

        parts = {
            "cases": list(_three_way(*cases).values()),
            "resources": _three_way(*resources),
            "include": _three_way_list(*(file.include for file in versions)),
        }
        is_emptied = edited is None and not (parts["cases"] or parts["resources"])
        if is_deleted or (is_emptied and (opened or current is None)):
            return None
        file = CaseFile.model_validate(_three_way(*others))
        return file.model_copy(update={key: it for key, it in parts.items() if it or ours.has(key) or theirs.has(key)})

    def record(self, opened: Generated | None, edited: Generated | None, current: Generated | None) -> Generated | None:
        """A dropped change leaves no fingerprint, or a variant that was never written would count as deleted."""
        if current is None and (opened or edited is None):
            return None
        base, ours, theirs = (record.to_json() if record else {} for record in (opened, edited, current))
        record = _three_way(base, ours, theirs)
        for key in record.keys() & {"kinds", "deleted"}:
            record[key] = _three_way_list(*(side.get(key, []) for side in (base, ours, theirs)))
        for key, names in self._as_on_disk.items():
            lines = _three_way(*(side.get(key, {}) for side in (base, ours, theirs)))
            record[key] = {name: it for name, it in lines.items() if name not in names}
            record[key] |= {name: it for name, it in theirs.get(key, {}).items() if name in names}
        return Generated.model_validate(record)


def _changed(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    pairs = ((name, before.get(name, ABSENT), after.get(name, ABSENT)) for name in {**before, **after})
    return [name for name, old, new in pairs if old is not new and canonical(old) != canonical(new)]


def _clashes(base: Mapping[str, Any], ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> list[str]:
    theirs_differs = {*_changed(base, theirs)} & {*_changed(ours, theirs)}
    return [name for name in _changed(base, ours) if name in theirs_differs]


def _three_way(base: Mapping[str, Any], ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, Any]:
    """In the person's order."""
    by_person = set(_changed(base, theirs))
    sides = {name: theirs if name in by_person else ours for name in union(theirs, ours, lambda _, one, __: one)}
    return {name: side[name] for name, side in sides.items() if name in side}


def _three_way_list(*versions: Sequence[str]) -> list[str]:
    return list(_three_way(*map(dict.fromkeys, versions)))
