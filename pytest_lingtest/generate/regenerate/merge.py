"""Regeneration: bring case files up to date without losing what people and calibration wrote."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from pytest_lingtest.cases.format import KINDS, CaseFile, Entry, Generated, Kind, Resource, TestCase
from pytest_lingtest.cases.lineage import resolve_like
from pytest_lingtest.generate.binding import graph_of
from pytest_lingtest.generate.regenerate.reconcile import (
    annotations_of,
    is_untouched,
    reconcile,
    signed_fingerprint,
    with_references_restored,
)
from pytest_lingtest.model import ApiModel

E = TypeVar("E", bound=Entry)


@dataclass
class Changes:
    """What regeneration did, by case id or as "resource NAME". `conflicts` and `gone` say more of each name."""

    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    conflicts: dict[str, str] = field(default_factory=dict)
    gone: dict[str, str] = field(default_factory=dict)


class Regeneration:
    """Merges newly generated entries into the files of one generated suite.

    `main_file` has the `generated` record, and `external` holds the resources that the files include from elsewhere.
    Call `merge_happy`, unless only the files have changed, and then `finish`.
    """

    def __init__(
        self,
        files: Mapping[Path, CaseFile],
        main_file: Path,
        model: ApiModel,
        kinds: Iterable[Kind] = (),
        external: Mapping[str, Resource] | None = None,
    ) -> None:
        self._files = {main_file: CaseFile(schema_version=1), **files}
        self._main_file, self._model, self._external = main_file, model, external or {}
        self._record = self._files[main_file].generated or Generated()
        wanted = {*self._record.kinds, *kinds} or {"happy"}
        self._kinds = [kind for kind in KINDS if kind in wanted]
        self._case_record, self._resource_record = dict(self._record.cases), dict(self._record.resources)
        self._cases: dict[Path, dict[str, TestCase]] = defaultdict(dict)
        self._cases.update({path: {case.id: case for case in file.cases} for path, file in self._files.items()})
        self._files_by_id: dict[str, list[Path]] = defaultdict(list)
        for path, file in self._files.items():
            for case in file.cases:
                self._files_by_id[case.id].append(path)
        self._resource_files = {name: path for path, file in self._files.items() for name in file.resources}
        self._before = {name: self._files[path].resources[name] for name, path in self._resource_files.items()}
        self._resources = dict(self._before)
        self._fresh: dict[str, Resource] = {}
        self._unwritten: list[tuple[Path, TestCase]] = []
        self._predecessors: dict[tuple[Path, str], str | None] = {}
        self.changes = Changes()

    def merge_happy(
        self, resources: Mapping[str, Resource], cases: Sequence[TestCase], file_for: Callable[[TestCase], Path]
    ) -> None:
        """Merge the unsigned resources and happy cases that were generated. `file_for` places a new case."""
        names = self._free_names(resources)
        self._fresh = {names.get(name, name): it.renamed(names).signed("generate") for name, it in resources.items()}
        self._merge_resources()
        happy = [(file_for(case), case.renamed(names).signed("generate")) for case in cases]
        if "happy" not in self._kinds:
            self._unwritten, happy = happy, []
        previous: dict[Path, str] = {}
        for path, case in happy:
            if self._merge_case(case, path, previous.get(path), file_for) == path:
                previous[path] = case.id
        generated_ids = {case.id for _, case in happy}
        self._remove_stale(lambda case: case.kind == "happy" and case.id not in generated_ids)

    def finish(self) -> dict[Path, CaseFile]:
        """Derive the other kinds from the happy cases as they now are, and return every file of the suite."""
        self._merge_derived()
        cases = [case for cases in self._cases.values() for case in cases.values()]
        self._resources = with_references_restored(self._resources, cases, self._before, self._fresh)
        self._list_changes()
        return {path: self._file(path) for path in self._cases}

    def _free_names(self, fresh: Mapping[str, Resource]) -> dict[str, str]:
        """Other names for generated resources, where a person or calibration has used the name for something else."""
        unknown = {name for name in self._before if name not in self._resource_record}
        taken = {*self._external, *(name for name in unknown if not is_untouched(self._before[name], None))}
        used = {*taken, *fresh}
        return {
            name: next(other for number in count(2) if (other := f"{name}_{number}") not in used)
            for name in fresh
            if name in taken
        }

    def _merge_resources(self) -> None:
        for name, old in self._before.items():
            if name in self._fresh:
                continue
            if is_untouched(old, self._resource_record.pop(name, None)) and not annotations_of(old):
                del self._resources[name]
        for name, new in self._fresh.items():
            recorded = self._resource_record.get(name)
            if name in self._before:
                self._resources[name] = self._reconcile(f"resource {name}", self._before[name], new, recorded)
            elif recorded is None:
                self._resources[name] = new
            self._resource_record[name] = signed_fingerprint(new)

    def _merge_case(
        self, new: TestCase, path: Path, after: str | None, file_for: Callable[[TestCase], Path] | None = None
    ) -> Path | None:
        """Add a case to a file, or update it where it is. Returns the file that holds it, if one does."""
        recorded = self._case_record.get(new.id)
        found = self._find(new.id, path)
        self._case_record[new.id] = signed_fingerprint(new)
        if found is None and recorded is not None:
            return None  # someone deleted it
        if found is not None:
            old = self._cases[found][new.id]
            new = self._reconcile(new.id, old, new, recorded)
            has_moved = file_for is not None and file_for(old) == found != file_for(new)
            retagged = has_moved and new.id not in self._cases[path]
            if not retagged:
                self._cases[found][new.id] = new
                return found
            del self._cases[found][new.id]
        self._cases[path][new.id] = new
        self._files_by_id[new.id].append(path)
        self._predecessors[path, new.id] = after
        return path

    def _find(self, case_id: str, preferred: Path | None = None) -> Path | None:
        """The file that holds a generated case. People move cases, and an id is unique only within a file."""
        places = [path for path in self._files_by_id.get(case_id, ()) if case_id in self._cases[path]]
        generated = [path for path in places if self._cases[path][case_id].is_generated]
        candidates = generated or [path for path in places if path == preferred or case_id in self._case_record]
        return preferred if preferred in candidates else next(iter(candidates), None)

    def _reconcile(self, name: str, old: E, new: E, recorded: str | None) -> E:
        kept, conflict = reconcile(old, new, recorded)
        if conflict:
            self.changes.conflicts[name] = conflict
        return kept

    def _merge_derived(self) -> None:
        sources = [*self._unwritten, *self._happy_cases()] if self._kinds != ["happy"] else []
        generated_ids = self._derive_from(sources) if sources else set()
        # A derived case stays if its happy case was deleted, or is in a file that is not open.
        followed = {happy.operation for _, happy in sources}
        self._remove_stale(
            lambda case: (
                case.kind != "happy"
                and case.id not in generated_ids
                and (case.operation in followed or case.kind not in self._kinds or self._is_gone(case))
            )
        )

    def _derive_from(self, sources: Sequence[tuple[Path, TestCase]]) -> set[str]:
        """Merge the cases that are derived from these happy cases, and return their ids."""
        from pytest_lingtest.generate.oracles import derive_cases

        cases = [happy for _, happy in sources]
        resources = with_references_restored(self._resources, cases, self._before, self._fresh)
        graph = graph_of(resolve_like({**self._external, **resources}), self._model)
        generated_ids = set()
        for path, happy in sources:
            previous = happy.id
            for case in derive_cases([happy], graph, self._kinds):
                generated_ids.add(case.id)
                if self._merge_case(case.signed("generate"), path, previous) == path:
                    previous = case.id
        return generated_ids

    def _happy_cases(self) -> Iterator[tuple[Path, TestCase]]:
        for path, cases in self._cases.items():
            for case in cases.values():
                # Nothing is derived from a model's case of the same name: nobody has approved the result.
                is_ours = case.id in self._case_record and (case.is_generated or not case.origin)
                is_source = case.kind == "happy" and is_ours
                if is_source and self._find(case.id) == path:
                    yield path, case

    def _remove_stale(self, is_stale: Callable[[TestCase], bool]) -> None:
        """Remove the cases that are no longer generated, unless a person or calibration changed them."""
        for path, cases in self._cases.items():
            for case in [case for case in cases.values() if is_stale(case)]:
                recorded = self._case_record.pop(case.id, None) if self._find(case.id) == path else None
                removed = is_untouched(case, recorded) and not annotations_of(case)
                if removed:
                    del cases[case.id]
                if self._is_gone(case) and (case.kind == "happy" or not removed):
                    outcome = "removed" if removed else "kept, for you to change or delete"
                    self.changes.gone[case.id] = f"{case.operation} is not in the spec; {outcome}"

    def _is_gone(self, case: TestCase) -> bool:
        return case.operation is not None and self._model.spec.operation(case.operation) is None

    def _list_changes(self) -> None:
        before: dict[str, Entry] = {case.id: case for file in self._files.values() for case in file.cases}
        after: dict[str, Entry] = {name: case for path in self._cases for name, case in self._cases[path].items()}
        before |= {f"resource {name}": resource for name, resource in self._before.items()}
        after |= {f"resource {name}": resource for name, resource in self._resources.items()}
        self.changes.added = [name for name in after if name not in before]
        self.changes.updated = [name for name in after if name in before and after[name] != before[name]]
        self.changes.removed = [name for name in before if name not in after]

    def _file(self, path: Path) -> CaseFile:
        file = self._files.get(path, CaseFile(schema_version=1))
        resources = {
            name: resource
            for name, resource in self._resources.items()
            if self._resource_files.get(name, self._main_file) == path
        }
        keys: dict[str, Any] = {"cases": self._ordered(path), "resources": resources}
        if path == self._main_file:
            record = {"cases": self._case_record, "resources": self._resource_record}
            record = {key: dict(sorted(value.items())) for key, value in record.items() if value}
            keys["generated"] = Generated.model_validate(annotations_of(self._record) | {"kinds": self._kinds} | record)
        # A file without cases still says "cases", which identifies it as a case file.
        written = {key: value for key, value in keys.items() if value or file.has(key) or key == "cases"}
        return file.model_copy(update=written)

    def _ordered(self, path: Path) -> list[TestCase]:
        """Old cases keep their order. A new one comes after its predecessor and that one's derived cases."""
        cases = self._cases[path]
        followers: dict[str | None, list[TestCase]] = defaultdict(list)
        roots = [case for case in cases.values() if (path, case.id) not in self._predecessors]
        last_derived = {case.id.rpartition("__")[0]: case.id for case in roots if case.kind != "happy"}
        for case in cases.values():
            if (path, case.id) in self._predecessors:
                after = self._predecessors[path, case.id]
                after = last_derived.get(after or "", after) if case.kind == "happy" else after
                followers[after if after in cases else None].append(case)
        ordered, waiting = [], [*followers[None], *roots][::-1]
        while waiting:
            ordered.append(waiting.pop())
            waiting += sorted(followers[ordered[-1].id], key=lambda case: case.kind != "happy")
        return ordered
