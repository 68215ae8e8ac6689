"""Version 1 to version 2. Every case keeps its id, its file, its request and what it expects."""

from collections.abc import Iterable, MutableMapping
from typing import TypeVar

from pytest_lingtest.cases.format import VERSION, CaseFile, Entry, TestCase, Variant
from pytest_lingtest.cases.lock import UNKNOWN
from pytest_lingtest.cases.variants import Expander, default_title, fits_on_a_line
from pytest_lingtest.text.record import ABSENT

E = TypeVar("E", bound=Entry)


def migrated(file: CaseFile, record: MutableMapping[str, str]) -> CaseFile:
    """The file with its derived cases as variants. Their fingerprints in `record` are updated to match."""
    file = file.with_entries(lambda _, entry: _without_default_status(entry))
    bases = {case.id: case for case in file.cases if case.kind == "happy" and case.is_generated}
    variants: dict[str, list[Variant]] = {}
    cases = []
    for case in file.cases:
        if not _is_derived(case):
            cases.append(case)
            continue
        base, is_edited, case = bases.get(case.id.partition("__")[0]), case.hand_edited, _with_default_title(case)
        # A variant has no origin, so a case with notes in its origin stays as it is.
        if base and case.origin and case.origin.model_fields_set <= {"by", "fingerprint"}:
            variants.setdefault(base.id, []).append(variant := Expander(base).fold(case))
            fingerprint = variant.fingerprint()
        else:
            cases.append(case)
            fingerprint = case.fingerprint()
        record[case.id] = UNKNOWN if is_edited else fingerprint
    cases = [
        case.with_variants([*case.variants, *variants[case.id]]) if case.id in variants else case for case in cases
    ]
    return file.model_copy(update={"schema_version": VERSION} | ({"cases": cases} if cases else {}))


def deleted_cases(record: Iterable[str], files: Iterable[CaseFile]) -> list[str]:
    """Version 1 knows a deleted case by a fingerprint that has no case."""
    present = {name for file in files for case in file.cases for name in case.parts()}
    return sorted(name for name in record if name not in present)


def _is_derived(case: TestCase) -> bool:
    is_named_so = all(case.id.partition("__")) and not case.variants and not case.only_variants
    return is_named_so and case.origin is not None and case.origin.by == "generate" and fits_on_a_line(case)


def _with_default_title(case: TestCase) -> TestCase:
    """A generated title only spelt out the id. The title of an edited case may be a person's, and stays."""
    if case.hand_edited:
        return case
    title = default_title(case.title.rpartition(": ")[0], case.id.partition("__")[2])
    return case.changed(title=title).signed_again()


def _without_default_status(entry: E) -> E:
    is_needless = entry.is_generated and entry.has("expected_status") and entry.expected_status == "2XX"
    return entry.changed(expected_status=ABSENT) if is_needless else entry
