"""Resolves the merge conflicts in generated case files that need no decision by a person."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pytest_lingtest.cases.format import CaseFile, Entry, Generated, Scenario, TestCase, Variant
from pytest_lingtest.cases.lock import Lock
from pytest_lingtest.cases.suite import parse_case_file
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError

T = TypeVar("T")
S = TypeVar("S", bound=Scenario)
P = TypeVar("P", bound=Entry | Variant)

_MARKER = re.compile(r"^(<{7}|\|{7}|={7}|>{7})(?: .*)?$\n?", re.MULTILINE)


def has_conflict(text: str) -> bool:
    return "<<<<<<<" in text and _MARKER.search(text) is not None


def resolved(text: str, path: Path, lock: Lock, limits: Limits | None) -> CaseFile:
    """The entries of both sides. Of two versions of one, a person's comes first, and then calibration's."""
    try:
        ours, theirs = (parse_case_file(_side(text, marker), path, limits)[0] for marker in ("<", "="))
    except InputError:
        return parse_case_file(text, path, limits)[0]  # raises, with the line of the conflict
    return _Merge(path, lock).files(ours, theirs)


def _side(text: str, wanted: str) -> str:
    """The text outside the conflicts, and in each conflict the part after this marker."""
    first, *rest = _MARKER.split(text)
    return first + "".join(
        part for marker, part in zip(rest[::2], rest[1::2], strict=True) if marker[0] in (wanted, ">")
    )


class _Merge:
    def __init__(self, path: Path, lock: Lock) -> None:
        self._path, self._lock = path, lock

    def files(self, ours: CaseFile, theirs: CaseFile) -> CaseFile:
        cases = union(by_id(ours.cases), by_id(theirs.cases), self._case)
        resources = union(ours.resources, theirs.resources, lambda name, *both: self._entry(f"resource {name}", *both))
        records = [side.generated for side in (ours, theirs) if side.generated]
        merged = {
            "cases": list(cases.values()),
            "resources": resources,
            "include": list(dict.fromkeys([*ours.include, *theirs.include])),
            "generated": _joined(records) if records else None,
        }
        others = ({key: it for key, it in side.to_json().items() if key not in merged} for side in (ours, theirs))
        file = CaseFile.model_validate(union(next(others), next(others), self._agreed))
        return file.model_copy(update={key: it for key, it in merged.items() if it or key == "cases"})

    def _case(self, name: str, ours: TestCase, theirs: TestCase) -> TestCase:
        def variant(own_id: str, ours: Variant, theirs: Variant) -> Variant:
            return self._entry(f"case {name}__{own_id}", ours, theirs)

        variants = union(by_id(ours.variants), by_id(theirs.variants), variant)
        return self._entry(f"case {name}", ours, theirs).with_variants(list(variants.values()))

    def _entry(self, name: str, ours: P, theirs: P) -> P:
        ranks = [self._rank(name, side) for side in (ours, theirs)]
        if all(is_edited for is_edited, *_ in ranks):
            self._agreed(name, ours.fingerprint(), theirs.fingerprint())
        notes = union(ours.annotations, theirs.annotations, lambda _, *both: self._agreed(name, *both))
        return (theirs if ranks[1] > ranks[0] else ours).changed(**notes)  # type: ignore[return-value]

    def _rank(self, name: str, entry: Entry | Variant) -> tuple[bool, bool, bool]:
        """Whether a person changed it, whether calibration did, and whether a server confirmed it."""
        origin = entry.origin if isinstance(entry, Entry) else None
        is_edited = self._lock.is_edited(name, entry) or (isinstance(entry, Entry) and not entry.is_generated)
        return is_edited, bool(origin and origin.by == "calibrate"), bool(origin and origin.confirmed)

    def _agreed(self, name: str, ours: T, theirs: T) -> T:
        if ours != theirs:
            problem = f"a merge conflict is not resolved, and both sides have changed {name}"
            raise InputError(problem, where=self._path, remedy="Resolve that one by hand. Nothing was written.")
        return ours


def by_id(items: Iterable[S]) -> dict[str, S]:
    return {item.id: item for item in items}


def union(ours: Mapping[str, T], theirs: Mapping[str, T], choose: Callable[[str, T, T], T]) -> dict[str, T]:
    """What only they have keeps its place, before the next name that both have."""
    names: list[str] = []
    waiting = iter(ours)
    taken: set[str] = set()
    for name in theirs:
        while name in ours and name not in taken:
            names.append(next(waiting))
            taken.add(names[-1])
        names += [] if name in ours else [name]
    both = {**theirs, **ours}
    return {
        name: choose(name, ours[name], theirs[name]) if name in ours and name in theirs else both[name]
        for name in (*names, *waiting)
    }


def _joined(records: list[Generated]) -> Generated:
    joined: dict[str, Any] = {}
    for key, value in (pair for record in reversed(records) for pair in record.to_json().items()):
        if isinstance(value, list) and key in ("kinds", "deleted"):
            value = list(dict.fromkeys([*value, *joined.get(key, ())]))
        joined[key] = joined.get(key, {}) | value if key in ("cases", "resources") else value
    return Generated.model_validate(joined)
