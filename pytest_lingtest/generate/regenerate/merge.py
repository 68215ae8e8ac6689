"""Regeneration: bring case files up to date without losing what people and calibration wrote."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from more_itertools import map_reduce

from pytest_lingtest.cases.format import (
    EMPTY_FILE,
    KINDS,
    SUSPECTED,
    CaseFile,
    Entry,
    Generated,
    Kind,
    Resource,
    TestCase,
    Variant,
)
from pytest_lingtest.cases.lineage import resolve_like
from pytest_lingtest.cases.variants import Expander, fits_on_a_line, misfits
from pytest_lingtest.generate.binding import graph_of
from pytest_lingtest.generate.regenerate.changes import Changes
from pytest_lingtest.generate.regenerate.ledger import Ledger
from pytest_lingtest.generate.regenerate.reconcile import (
    is_untouched,
    reconcile,
    signed_fingerprint,
    with_references_restored,
)
from pytest_lingtest.generate.regenerate.variants import merge_variants
from pytest_lingtest.model import ApiModel
from pytest_lingtest.text.record import ABSENT

E = TypeVar("E", bound=Entry)


def _is_version_of(new: Resource | None, old: Resource) -> bool:
    """For a resource that the lock file does not know, which is any if that file is lost."""
    return is_untouched(old, None) or (new is not None and old.is_generated and old.operation == new.operation)


def _spec_path(case: TestCase) -> str:
    return (case.operation or "").partition(" ")[2]


class Regeneration:
    """Merges newly generated entries into the files of one generated suite.

    `main_file` has the `generated` record, and `external` holds the resources that the files include from elsewhere.
    Call `merge_happy`, unless only the files have changed since they were `opened`, and then `finish`.
    """

    def __init__(
        self,
        files: Mapping[Path, CaseFile],
        main_file: Path,
        model: ApiModel,
        kinds: Iterable[Kind] = (),
        external: Mapping[str, Resource] | None = None,
        opened: Mapping[Path, CaseFile] | None = None,
    ) -> None:
        self._files = {main_file: EMPTY_FILE, **files}
        self._opened = {case.id: case for file in (opened or files).values() for case in file.cases if case.variants}
        self._main_file, self._model, self._external = main_file, model, external or {}
        self._record = self._files[main_file].generated or Generated()
        wanted = {*self._record.kinds, *kinds} or {"happy"}
        self._kinds = [kind for kind in KINDS if kind in wanted]
        present = {name for file in self._files.values() for case in file.cases for name in case.parts()}
        self._ledger, self._resource_record = Ledger(self._record, present), dict(self._record.resources)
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
        self._has_read_the_spec = False
        self._predecessors: dict[tuple[Path, str], str | None] = {}
        self.changes = Changes()

    def merge_happy(
        self, resources: Mapping[str, Resource], cases: Sequence[TestCase], file_for: Callable[[TestCase], Path]
    ) -> None:
        """Merge the unsigned resources and happy cases that were generated. `file_for` places a new case."""
        names = self._free_names(resources)
        self._fresh = {names.get(name, name): it.renamed(names).signed("generate") for name, it in resources.items()}
        self._merge_resources()
        self._has_read_the_spec = True
        if "happy" not in self._kinds:
            cases = [case.changed(only_variants=True) for case in cases]
        happy = [(file_for(case), case.renamed(names).signed("generate")) for case in cases]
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
        if self._has_read_the_spec:
            self.changes.deleted = self._ledger.list_deletions()
        files = {path: self._file(path) for path in self._cases}
        self.changes.compare(self._files.items(), files.items())
        return files

    def _free_names(self, fresh: Mapping[str, Resource]) -> dict[str, str]:
        """Other names for generated resources, where a person or calibration has used the name for something else."""
        unknown = {name: it for name, it in self._before.items() if name not in self._resource_record}
        taken = {*self._external, *(name for name, it in unknown.items() if not _is_version_of(fresh.get(name), it))}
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
            if is_untouched(old, self._resource_record.pop(name, None)) and not old.annotations:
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
        found = self._find(new.id, path)
        if found is None and self._ledger.is_deleted(new.id):
            return None
        recorded = self._ledger.replace(new.id, signed_fingerprint(new))
        if found is not None:
            old = self._cases[found][new.id]
            new = self._reconcile(new.id, old, new, recorded).with_variants(old.variants)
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
        candidates = generated or [path for path in places if path == preferred or case_id in self._record.cases]
        return preferred if preferred in candidates else next(iter(candidates), None)

    def _reconcile(self, name: str, old: E, new: E, recorded: str | None) -> E:
        kept, conflict = reconcile(old, new, recorded)
        if conflict:
            self.changes.conflicts[name] = conflict
        if kept is old and old.is_generated and old.hand_edited:
            self.changes.edited.append(name)
        return kept

    def _merge_derived(self) -> None:
        sources = list(self._happy_cases())
        derived = self._derive_from([case for _, case in sources]) if self._kinds != ["happy"] else {}
        generated_ids = set()
        followed = set()
        for path, happy in sources:
            if happy.skip and self._kinds != ["happy"] and happy.hand_edited:
                continue  # a person skipped it for now, and expects the same cases back
            followed.add(happy.operation)
            generated_ids |= self._merge_from(happy, path, derived.get(happy.id, ())) | self._learnt_from(happy, path)
        # A derived case stays if its happy case was deleted, or is in a file that is not open.
        self._remove_stale(
            lambda case: (
                case.kind != "happy"
                and case.id not in generated_ids
                and (case.operation in followed or case.kind not in self._kinds or self._is_gone(case))
            )
        )

    def _learnt_from(self, happy: TestCase, path: Path) -> set[str]:
        """The ids of the cases that calibration has added to a happy case. One that is missing was deleted."""
        if self._kinds == ["happy"]:
            return set()
        from pytest_lingtest.generate.oracles import LEARNT

        ids = (f"{happy.id}__{name}" for name, kind in LEARNT.items() if kind in self._kinds)
        places = {name: self._find(name, path) for name in ids if not self._ledger.is_deleted(name)}
        origins = {name: self._cases[place][name].origin for name, place in places.items() if place}
        return {name for name, origin in origins.items() if origin and origin.by == "calibrate"}

    def _derive_from(self, cases: Sequence[TestCase]) -> dict[str, list[TestCase]]:
        from pytest_lingtest.generate.oracles import derive_cases

        resources = with_references_restored(self._resources, cases, self._before, self._fresh)
        graph = graph_of(resolve_like({**self._external, **resources}), self._model)
        skipped = {happy.operation for happy in cases if happy.skip}
        everything = (case for cases in self._cases.values() for case in cases.values())
        learnt = map_reduce((it for it in everything if it.origin and it.origin.by == "calibrate"), _spec_path)
        return {it.id: derive_cases([it], graph, self._kinds, skipped, learnt.get(_spec_path(it), ())) for it in cases}

    def _merge_from(self, happy: TestCase, path: Path, derived: Sequence[TestCase]) -> set[str]:
        """Merge what is derived from one happy case. Returns the ids of those that are cases of their own."""
        if not derived and not happy.variants and not happy.only_variants:
            return set()
        inline = {happy.id_of(variant) for variant in happy.variants}
        alone = {
            case.id: case
            for case in derived
            if case.id not in inline and (not fits_on_a_line(case) or self._find(case.id, path))
        }
        expander = Expander(happy)
        fresh = [expander.fold(case) for case in derived if case.id not in alone]
        variants = merge_variants(happy, fresh, self._ledger, self.changes)
        self._cases[path][happy.id] = happy.with_variants(self._fitting(happy, path, variants, fresh))
        previous = happy.id
        for case in alone.values():
            if self._merge_case(case.signed("generate"), path, previous) == path:
                previous = case.id
        if happy.only_variants and not self._cases[path][happy.id].variants and not happy.hand_edited:
            del self._cases[path][happy.id]  # it would run nothing
            self._ledger.forget(happy.id)
        return set(alone)

    def _fitting(self, case: TestCase, path: Path, variants: list[Variant], fresh: list[Variant]) -> list[Variant]:
        """The variants that still apply to a case that a tool has changed. The others become cases of their own."""
        old = self._opened.get(case.id)
        if old is None or old.fingerprint() == case.fingerprint():
            return variants
        for variant, problem in list(misfits(case, [variant for variant in variants if variant not in fresh])):
            if self._detach(old, variant, path):
                variants.remove(variant)
                note = f"it no longer fits its case ({problem}), and is now a case of its own, with its old request"
                self.changes.conflicts[case.id_of(variant)] = note
        return variants

    def _detach(self, case: TestCase, variant: Variant, path: Path) -> bool:
        """Make a person's variant a case of its own, under the same node id. Not if it was broken already."""
        if any(misfits(case, [variant])):
            return False
        flat = Expander(case).expand(variant).changed(origin=ABSENT)
        self._cases[path][flat.id] = flat
        self._files_by_id[flat.id].append(path)
        self._predecessors[path, flat.id] = case.id
        return True

    def _happy_cases(self) -> Iterator[tuple[Path, TestCase]]:
        for path, cases in self._cases.items():
            for case in cases.values():
                # Nothing is derived from a model's case of the same name: nobody has approved the result.
                is_ours = case.id in self._ledger.fingerprints and (case.is_generated or not case.origin)
                if case.kind == "happy" and is_ours and self._find(case.id) == path:
                    yield path, case

    def _remove_stale(self, is_stale: Callable[[TestCase], bool]) -> None:
        """Remove the cases that are no longer generated, unless a person or calibration changed them."""
        for path, cases in self._cases.items():
            for case in [case for case in cases.values() if is_stale(case)]:
                is_recorded = self._find(case.id) == path and case.id in self._ledger.fingerprints
                variants = merge_variants(case, (), self._ledger, self.changes) if is_recorded else case.variants
                removed = is_untouched(case, self._ledger.forget(case.id) if is_recorded else None)
                removed = removed and not case.annotations.keys() - {SUSPECTED} and not any(misfits(case, variants))
                if removed:
                    del cases[case.id]
                    kept = [case.id_of(variant) for variant in variants if self._detach(case, variant, path)]
                else:
                    cases[case.id], kept = case.with_variants(variants), [case.id]
                if self._is_gone(case):
                    notes = dict.fromkeys(kept, "kept, for you to change or delete")
                    notes = {case.id: "removed"} | notes if case.kind == "happy" else notes
                    self.changes.gone |= {
                        name: f"{case.operation} is not in the spec; {it}" for name, it in notes.items()
                    }

    def _is_gone(self, case: TestCase) -> bool:
        return case.operation is not None and self._model.spec.operation(case.operation) is None

    def _file(self, path: Path) -> CaseFile:
        file = self._files.get(path, EMPTY_FILE)
        resources = {
            name: resource
            for name, resource in self._resources.items()
            if self._resource_files.get(name, self._main_file) == path
        }
        keys: dict[str, Any] = {"cases": self._ordered(path), "resources": resources}
        if path == self._main_file:
            keys["generated"] = self._new_record()
        # A file without cases still says "cases", which identifies it as a case file.
        written = {key: value for key, value in keys.items() if value or file.has(key) or key == "cases"}
        return file.model_copy(update=written)

    def _new_record(self) -> Generated:
        """Lists that say the same as before keep their order, so that a person's way of writing them is no drift."""
        old = self._record
        keys = {"cases": self._ledger.fingerprints, "resources": self._resource_record}
        lists: dict[str, Sequence[str]] = {"kinds": self._kinds, "deleted": sorted(self._ledger.deleted)}
        changed = {key: value or ABSENT for key, value in lists.items() if set(value) != set(getattr(old, key))}
        return old.changed(**keys, **changed)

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
