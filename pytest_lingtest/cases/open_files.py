"""Case files as the editor holds them.

In memory every file is of the latest version, and a generated suite has its fingerprints in its entries and its record.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_lingtest.cases.format import EMPTY_FILE, VERSION, CaseFile, Generated, Resource, TestCase
from pytest_lingtest.cases.lock import UNKNOWN, Lock, with_fingerprints
from pytest_lingtest.cases.migration import deleted_cases, migrated


class OpenFile:
    """A case file in the editor: `original` as it was opened, and `content` as edited. None means no file."""

    def __init__(self, path: Path, original: CaseFile | None, *, is_old: bool) -> None:
        self.path = path
        self.original = original
        self.content = original
        self.is_old = is_old
        self.suite: OpenSuite | None = None

    @property
    def cases(self) -> Mapping[str, TestCase]:
        return {case.id: case for case in (self.content or EMPTY_FILE).cases}

    @property
    def resources(self) -> Mapping[str, Resource]:
        return (self.content or EMPTY_FILE).resources

    def set_keys(self, **keys: Any) -> None:
        """Set top-level keys, such as `spec`. Like every edit, this creates the file if there is none."""
        self.content = (self.content or EMPTY_FILE).model_copy(update=keys)

    def put_cases(self, cases: Iterable[TestCase], *, after: str | None = None) -> None:
        """Replace the cases that have these ids. New ones follow the case `after`, or else go at the end."""
        old, given = self.cases, {case.id: case for case in cases}
        kept = [given.pop(case_id, case) for case_id, case in old.items()]
        position = len(kept) if after is None else list(old).index(after) + 1
        self.set_keys(cases=[*kept[:position], *given.values(), *kept[position:]])

    def change_each(self, change: Callable[[str, Any], Any]) -> None:
        """Pass each case and each variant through `change`, with the id under which it runs."""
        self.set_keys(
            cases=[
                change(case.id, case.with_variants([change(case.id_of(each), each) for each in case.variants]))
                for case in self.cases.values()
            ]
        )

    def remove_case(self, case_id: str) -> None:
        self.set_keys(cases=[case for case in self.cases.values() if case.id != case_id])

    def put_resources(self, resources: Mapping[str, Resource]) -> None:
        """Replace the resources that have these names, and add the others."""
        if resources:
            self.set_keys(resources={**self.resources, **resources})


@dataclass(eq=False)
class OpenSuite:
    """The files that one `generate` command keeps up to date. The first has the `generated` record."""

    files: Sequence[OpenFile]
    lock: Lock
    is_in_doubt: bool
    """Whether the lock file was needed, and could not be read whole."""

    @property
    def has_new_record(self) -> bool:
        """Whether other fingerprints were generated. To learn one that migration did not know is no change."""
        before, after = ((file or EMPTY_FILE).generated for file in (self.files[0].original, self.files[0].content))
        if before is None or after is None:
            return before is not after
        known = before.cases | {name: it for name, it in after.cases.items() if before.cases.get(name) == UNKNOWN}
        return (known, before.resources) != (after.cases, after.resources)


def in_memory(stored: Mapping[Path, CaseFile | None], main_file: Path, lock: Lock) -> dict[Path, CaseFile]:
    """The files of a generated suite, migrated and with their fingerprints."""
    files = {path: with_fingerprints(file, lock) for path, file in stored.items() if file}
    main = files.get(main_file, EMPTY_FILE)
    old = main.generated or Generated()
    is_trusted = main.generated is not None and main.schema_version == VERSION and lock.fault is None
    record = lock.record(files.values(), with_absent=is_trusted)
    cases, resources = record["cases"] | old.cases, record["resources"] | old.resources
    deleted = deleted_cases(old.cases, files.values())
    files = {path: migrated(file, cases) if file.schema_version < VERSION else file for path, file in files.items()}
    if main.generated:
        keys = {"cases": {name: cases[name] for name in cases.keys() - deleted}, "resources": resources}
        generated = old.changed(**keys, **({"deleted": sorted({*old.deleted, *deleted})} if deleted else {}))
        files[main_file] = files[main_file].model_copy(update={"generated": generated})
    return files
