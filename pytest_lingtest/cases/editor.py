"""The one way to change case files: open them, edit them in memory, then save all of them or none.

In memory every file is of the latest version, and a generated suite has its fingerprints in its entries and its record.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_lingtest.cases import conflicts
from pytest_lingtest.cases.format import EMPTY_FILE, VERSION, CaseFile, Generated, Resource, TestCase
from pytest_lingtest.cases.lock import UNKNOWN, Lock, with_fingerprints, without_fingerprints
from pytest_lingtest.cases.masking import masked
from pytest_lingtest.cases.migration import deleted_cases, migrated
from pytest_lingtest.cases.suite import (
    SuiteLoader,
    case_files_under,
    format_case_file,
    included_paths,
    is_case_file,
    parse_case_file,
)
from pytest_lingtest.cases.validation import refuse_duplicate_ids
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.text.files import read_text, write_texts
from pytest_lingtest.text.wording import listed

FOLDER_MAIN_FILE = "resources.json"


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


@dataclass(frozen=True)
class Saved:
    """`paths` were written or removed. `notes` say what was migrated, resolved or assumed."""

    paths: list[Path]
    notes: list[str]


class SuiteEditor:
    """Holds the edits of one command."""

    def __init__(self, limits: Limits | None = None) -> None:
        self._limits = limits
        self._files: dict[Path, OpenFile] = {}
        self._suites: list[OpenSuite] = []
        self._attachments: dict[Path, str] = {}
        self._resolved: list[Path] = []

    def open(self, path: Path) -> OpenFile:
        """A case file, which may be empty or not exist yet. One with generated entries is opened with its suite."""
        if path.resolve() not in self._files:
            file = self._read(path)
            if file and (file.generated or file.has_generated_entries) and (main := self._main_file_of(path, file)):
                self.open_generated(main)
            if path.resolve() not in self._files:
                self._track(path, file, migrated(file, {}) if file and file.schema_version < VERSION else file)
        return self._files[path.resolve()]

    def open_generated(self, main_file: Path, others: Iterable[Path] = (), *, resolve: bool = False) -> OpenSuite:
        """The suite of a main file, with `others` that are to join it. With `resolve`, merge conflicts are resolved."""
        if (known := self._files.get(main_file.resolve())) and known.suite:
            return known.suite
        lock = Lock.read(main_file, self._limits)
        stored = self._members(main_file, others, lock if resolve else None)
        contents = _in_memory(stored, main_file, lock)
        files = [self._track(path, stored[path], contents.get(path)) for path in stored]
        main = stored[main_file]
        needs_lock = main is not None and main.generated is not None and main.schema_version == VERSION
        self._suites.append(suite := OpenSuite(files, lock, needs_lock and lock.fault is not None))
        for file in files:
            file.suite = suite
        return suite

    def attach(self, path: Path, text: str) -> None:
        """Save another file together with the case files, such as their spec."""
        self._attachments[path] = text

    def preview(self, redactor: Redactor | None) -> Saved:
        """The files that `save` would change, other than by migrating them. Raises where `save` would."""
        texts = self._changed_texts(redactor)
        self._check_loading(texts)
        locks = [suite.lock.path for suite in self._suites if suite.is_in_doubt or suite.has_new_record]
        is_old = any(file.is_old and _holds_generated(file) for file in self._files.values())
        notes = [f"The cases are of version 1. Without --check, they are migrated to version {VERSION}."] * is_old
        return Saved([*texts, *self._attachments, *self._removed(), *locks], [*self._assumptions(), *notes])

    def save(self, redactor: Redactor | None, *, regenerated: bool = False) -> Saved:
        """Write the files whose content changed, with the redactor's secrets masked, if all open files then load.

        A generated suite is migrated and locked as a whole: if it was `regenerated`, or if a generated file changed.
        """
        texts, removed = self._changed_texts(redactor), self._removed()
        locks: dict[Path, str] = {}
        for suite in self._suites:
            generated = [file for file in suite.files if _holds_generated(file)]
            if regenerated or any(file.path in texts for file in generated):
                stale = [file for file in generated if file.is_old and file.path not in texts]
                texts |= {file.path: format_case_file(_stored(file, file.content)) for file in stale if file.content}
                locks |= _changed_lock(suite)
        self._check_loading(texts)
        write_texts(texts | locks | self._attachments)
        for path in removed:
            path.unlink()
        old = [shown(file.path) for file in self._files.values() if file.is_old and file.path in texts]
        notes = [f"Migrated to version {VERSION} of the case format: {listed(old, 10)}."] if old else []
        notes += [f"Commit {shown(path)} too; it holds the fingerprints." for path in locks if old]
        return Saved([*texts, *self._attachments, *removed, *locks], [*self._assumptions(), *notes])

    def _assumptions(self) -> list[str]:
        """What was taken for granted in order to open the files."""
        conflicted = [f"{path} has a merge conflict. The entries of both sides are kept." for path in self._resolved]
        return [*conflicted, *(str(suite.lock.assumption) for suite in self._suites if suite.is_in_doubt)]

    def _track(self, path: Path, stored: CaseFile | None, content: CaseFile | None) -> OpenFile:
        is_old = stored is not None and stored.schema_version < VERSION
        return self._files.setdefault(path.resolve(), OpenFile(path, content, is_old=is_old))

    def _read(self, path: Path, resolve_by: Lock | None = None, text: str | None = None) -> CaseFile | None:
        text = text or (read_text(path, self._limits) if path.exists() else "")
        if text.strip() in ("", "[]", "{}"):
            return None
        try:
            if resolve_by and conflicts.has_conflict(text):
                self._resolved.append(path)
                return conflicts.resolved(text, path, resolve_by, self._limits)
            file, source = parse_case_file(text, path, self._limits)
        except InputError:
            if is_case_file(text):
                raise
            problem = "this is not a case file, so it is left alone"
            raise SafetyError(problem, where=path, remedy="Choose another output.") from None
        refuse_duplicate_ids(file, source)
        return file

    def _main_file_of(self, path: Path, file: CaseFile) -> Path | None:
        """The file with the `generated` record: this one, or the nearest that it includes."""
        if file.generated:
            return path
        main = SuiteLoader(self._limits).load(path).main
        return main.path if main else None

    def _members(self, main_file: Path, others: Iterable[Path], resolve_by: Lock | None) -> dict[Path, CaseFile | None]:
        """The main file, the others and, in a generated folder, each file that includes a member."""
        members = {path: self._read(path, resolve_by) for path in dict.fromkeys([main_file, *others])}
        for path, file in members.items():
            if path != main_file and file and file.generated:
                raise SafetyError("this is a generated suite of its own", where=path, remedy="Choose another output.")
        found = case_files_under(main_file.parent, self._limits) if main_file.name == FOLDER_MAIN_FILE else ()
        rest = {path: self._read(path, resolve_by, text) for path, text in found if path not in members}
        includes = {path: included_paths(path, file) for path, file in rest.items() if file and not file.generated}
        while True:
            known = {path.resolve() for path in members}
            joining = {path: rest[path] for path, included in includes.items() if known.intersection(included)}
            if joining.keys() <= members.keys():
                self._resolved = [path for path in self._resolved if path in members]
                return members
            members |= joining

    def _removed(self) -> list[Path]:
        return [file.path for file in self._files.values() if file.original and not file.content]

    def _changed_texts(self, redactor: Redactor | None) -> dict[Path, str]:
        files = self._files.values()
        return {it.path: text for it in files if (text := _changed_text(it, redactor, it.path in self._resolved))}

    def _check_loading(self, texts: Mapping[Path, str]) -> None:
        loader = SuiteLoader(self._limits, texts)
        try:
            for file in self._files.values():
                if file.content:
                    loader.load(file.path)
        except InputError as error:
            remedy = f"{error.remedy or ''} Nothing was written.".strip()
            raise type(error)(error.problem, where=error.where, remedy=remedy) from None


def _in_memory(stored: Mapping[Path, CaseFile | None], main_file: Path, lock: Lock) -> dict[Path, CaseFile]:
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


def _holds_generated(file: OpenFile) -> bool:
    return any(it and (it.generated or it.has_generated_entries) for it in (file.original, file.content))


def _stored(file: OpenFile, content: CaseFile) -> CaseFile:
    return without_fingerprints(content) if file.suite else content


def _changed_lock(suite: OpenSuite) -> dict[Path, str]:
    main = suite.files[0]
    if main.content is None or main.content.generated is None:
        return {}
    contents = [file.content for file in suite.files if file.content]
    lock = Lock.of(main.path, main.content.generated, contents)
    if lock.lines == suite.lock.lines and suite.lock.fault is None:
        return {}
    if lock.path.is_symlink():
        raise SafetyError("the lock file is a symbolic link", where=lock.path, remedy="Make it a plain file.")
    return {lock.path: lock.text}


def _changed_text(file: OpenFile, redactor: Redactor | None, must_write: bool) -> str | None:
    """The text to write, or None if the content is the same. So a user's own formatting is kept."""
    if file.content is None or (file.content is file.original and not must_write):
        return None
    content = _stored(file, file.content)
    before = _canonical(_stored(file, file.original)) if file.original and not must_write else None
    if before and _canonical(content) == before:
        return None
    text = format_case_file(content)
    if redactor is None or redactor.known(text) == text:
        return text
    file.content = masked(file.content, redactor.known)
    content = _stored(file, file.content)
    # The only change may have been a secret, which the original has masked too.
    return None if _canonical(content) == before else format_case_file(content)


def _canonical(file: CaseFile) -> str:
    """Compared as text, since in Python 1 equals true."""
    return json.dumps({"cases": [], **file.to_json()}, sort_keys=True)
