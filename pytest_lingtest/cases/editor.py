"""The one way to change case files: open them, edit them in memory, then save all of them or none.

What a person saves in the meantime is merged in, and never overwritten.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_lingtest.cases.conflicts import GitMerge, History, has_markers
from pytest_lingtest.cases.format import VERSION, CaseFile
from pytest_lingtest.cases.lock import Lock, without_fingerprints
from pytest_lingtest.cases.migration import migrated
from pytest_lingtest.cases.open_files import OpenFile, OpenSuite, in_memory
from pytest_lingtest.cases.recognition import is_case_file
from pytest_lingtest.cases.snapshot_upkeep import snapshot_edits
from pytest_lingtest.cases.suite import SuiteLoader, case_files_under, format_case_file, included_paths, parse_case_file
from pytest_lingtest.cases.three_way import Snapshot, Versions, merged
from pytest_lingtest.cases.validation import refuse_duplicate_ids
from pytest_lingtest.cases.variants import is_same
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.text.files import read_text, write_texts
from pytest_lingtest.text.wording import listed

__all__ = ["FOLDER_MAIN_FILE", "OpenFile", "OpenSuite", "Saved", "SuiteEditor"]

FOLDER_MAIN_FILE = "resources.json"


class Saved(NamedTuple):
    """`paths` were written or removed. `notes` say what was migrated, resolved, merged or assumed.

    `overruled` names what a person changed meanwhile too, so that the command's change to it was dropped.
    """

    paths: list[Path]
    notes: list[str]
    overruled: Sequence[str] = ()


class SuiteEditor:
    """Holds the edits of one command. With a `history`, it resolves the merge conflicts of generated suites."""

    def __init__(self, limits: Limits | None = None, history: History | None = None) -> None:
        self._limits, self._history = limits, history
        self._files: dict[Path, OpenFile] = {}
        self._suites: list[OpenSuite] = []
        self._attachments: dict[Path, str] = {}
        self._resolved: list[Path] = []
        self._texts_read: dict[Path, str] = {}

    def open(self, path: Path) -> OpenFile:
        """A case file, which may be empty or not exist yet. One with generated entries is opened with its suite."""
        if path.resolve() not in self._files:
            file = self._read(path)
            if file and (file.generated or file.has_generated_entries) and (main := self._main_file_of(path, file)):
                self.open_generated(main)
            if path.resolve() not in self._files:
                self._track(path, file, migrated(file, {}) if file and file.schema_version < VERSION else file)
        return self._files[path.resolve()]

    def open_generated(self, main_file: Path, others: Iterable[Path] = ()) -> OpenSuite:
        """The suite of a main file, with `others` that are to join it."""
        if (known := self._files.get(main_file.resolve())) and known.suite:
            return known.suite
        git = self._history and GitMerge(self._history, self._limits)
        lock, stored = Lock.read(main_file, self._limits), self._members(main_file, others, git)
        if git and (result := git.resolved({it: self._texts_read[it.resolve()] for it in stored}, main_file, lock)):
            contents = in_memory(result.suite.files, main_file, result.suite.lock)
            self._resolved += result.changed
            stored |= result.old
        else:
            contents = in_memory(stored, main_file, lock)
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

    def preview(self) -> Saved:
        """The files that `save` would change, other than by migrating them. Raises where `save` would."""
        texts = self._changed_texts()
        self._check_loading(texts)
        locks = [it.lock.path for it in self._suites if it.is_in_doubt or (it.has_new_record and _changed_lock(it))]
        is_old = any(file.is_old and _holds_generated(file) for file in self._files.values())
        notes = [f"The cases are of version 1. Without --check, they are migrated to version {VERSION}."] * is_old
        paths = [*texts, *self._attachments, *self._removed(), *locks]
        snapshots = snapshot_edits(self._files.values(), self._limits)
        paths += snapshots.paths if paths or snapshots.has_moves else []  # a snapshot without a case is no drift
        return Saved(paths, [*self._assumptions(), *notes, *snapshots.notes])

    def save(self, *, regenerated: bool = False) -> Saved:
        """Write the files whose content changed, if all open files then load.

        A generated suite is migrated and locked as a whole: if it was `regenerated`, or if a generated file changed.
        """
        if self._changed_on_disk():
            return self._save_merged(regenerated=regenerated)
        texts, removed = self._changed_texts(), self._removed()
        locks: dict[Path, str] = {}
        for suite in self._suites:
            generated = [file for file in suite.files if _holds_generated(file)]
            if regenerated or any(file.path in texts for file in generated):
                stale = [file for file in generated if file.is_old and file.path not in texts]
                texts |= {file.path: format_case_file(_stored(file, file.content)) for file in stale if file.content}
                locks |= _changed_lock(suite)
        self._check_loading(texts)
        if self._changed_on_disk():  # again, since checking a large suite takes seconds
            return self._save_merged(regenerated=regenerated)
        snapshots = snapshot_edits(self._files.values(), self._limits)
        write_texts(texts | locks | self._attachments | snapshots.texts)
        for path in removed:
            path.unlink()
        snapshots.remove_files()
        old = [shown(file.path) for file in self._files.values() if file.is_old and file.path in texts]
        notes = [f"Migrated to version {VERSION} of the case format: {listed(old, 10)}."] if old else []
        notes += [f"Commit {shown(path)} too; it holds the fingerprints." for path in locks if old]
        paths = [*texts, *self._attachments, *removed, *locks, *snapshots.paths]
        return Saved(paths, [*self._assumptions(), *notes, *snapshots.notes])

    def _changed_on_disk(self) -> list[Path]:
        files = [file.path for key, file in self._files.items() if not self._is_as_read(key)]
        locks = [it.lock.path for it in self._suites if Lock.read(it.files[0].path, self._limits) != it.lock]
        return files + locks

    def _is_as_read(self, path: Path) -> bool:
        try:
            return self._text_of(path) == self._texts_read[path]
        except InputError:
            return False

    def _save_merged(self, *, regenerated: bool) -> Saved:
        """Open the files as they are now, and make the same edits there. So the lock file follows from the result."""
        changed = listed([shown(path) for path in self._changed_on_disk()], 10)
        editor = SuiteEditor(self._limits, self._history)
        editor._attachments = self._attachments
        try:
            for main, *others in ([file.path for file in suite.files] for suite in self._suites):
                editor.open_generated(main, others)
            reopened = {editor.open(file.path): file for file in self._files.values()}
            suites = dict.fromkeys(file.suite for file in reopened)
            overruled = [name for suite in suites for name in _apply_edits(reopened, suite)]
            saved = editor.save(regenerated=regenerated)
        except (InputError, SafetyError) as error:
            problem = f"{changed} changed while the command worked, and both changes cannot be saved: "
            problem += f"{error.where}: {error.problem}" if error.where else error.problem
            raise SafetyError(problem, remedy="Nothing was written. Run the command again.") from None
        note = f"{changed} changed while the command worked, and that change is kept."
        if overruled:
            note += f" The command's own change to these is dropped: {listed(overruled, 10)}."
        return Saved(saved.paths, [note, *saved.notes], [*overruled, *saved.overruled])

    def _assumptions(self) -> list[str]:
        """What was taken for granted in order to open the files."""
        conflicted = [f"{path} has a merge conflict. The changes of both sides are kept." for path in self._resolved]
        return [*conflicted, *(str(suite.lock.assumption) for suite in self._suites if suite.is_in_doubt)]

    def _track(self, path: Path, stored: CaseFile | None, content: CaseFile | None) -> OpenFile:
        is_old = stored is not None and stored.schema_version < VERSION
        return self._files.setdefault(path.resolve(), OpenFile(path, content, is_old=is_old))

    def _text_of(self, path: Path) -> str:
        return read_text(path, self._limits) if path.exists() else ""

    def _read(self, path: Path, git: GitMerge | None = None, text: str | None = None) -> CaseFile | None:
        text = text or self._text_of(path)
        if (key := path.resolve()) not in self._files:
            self._texts_read[key] = text
        if text.strip() in ("", "[]", "{}"):
            return None
        try:
            if git and has_markers(text):
                return git.one_side(path, text)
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

    def _members(self, main_file: Path, others: Iterable[Path], git: GitMerge | None) -> dict[Path, CaseFile | None]:
        """The main file, the others and, in a generated folder, each file that includes a member."""
        members = {path: self._read(path, git) for path in dict.fromkeys([main_file, *others])}
        for path, file in members.items():
            if path != main_file and file and file.generated:
                raise SafetyError("this is a generated suite of its own", where=path, remedy="Choose another output.")
        found = case_files_under(main_file.parent, self._limits) if main_file.name == FOLDER_MAIN_FILE else ()
        rest = {path: self._read(path, git, text) for path, text in found if path not in members}
        includes = {path: included_paths(path, file) for path, file in rest.items() if file and not file.generated}
        while True:
            known = {path.resolve() for path in members}
            joining = {path: rest[path] for path, included in includes.items() if known.intersection(included)}
            if joining.keys() <= members.keys():
                return members
            members |= joining

    def _removed(self) -> list[Path]:
        return [it.path for it in self._files.values() if (it.original or it.path in self._resolved) and not it.content]

    def _changed_texts(self) -> dict[Path, str]:
        files = self._files.values()
        return {it.path: text for it in files if (text := _changed_text(it, it.path in self._resolved))}

    def _check_loading(self, texts: Mapping[Path, str]) -> None:
        loader = SuiteLoader(self._limits, texts)
        try:
            for file in self._files.values():
                if file.content:
                    loader.load(file.path)
        except InputError as error:
            remedy = f"{error.remedy or ''} Nothing was written.".strip()
            raise type(error)(error.problem, where=error.where, remedy=remedy) from None


def _apply_edits(reopened: Mapping[OpenFile, OpenFile], suite: OpenSuite | None) -> list[str]:
    """Merge the edits to each file as first opened into that file as it is now. Returns what was overruled."""
    main_file = suite.files[0].path if suite else None
    pairs = [(now, reopened.get(now)) for now in (suite.files if suite else reopened) if now.suite is suite]
    sides = Versions.of(
        {now.path: old.original for now, old in pairs if old and old.original},
        {now.path: old.content for now, old in pairs if old and old.content},
        {now.path: now.original for now, _ in pairs if now.original},
    )
    result, clashes = merged(sides.map(lambda files: Snapshot.of(files, main_file)), theirs_wins=True)
    contents = in_memory(result.files, main_file, result.lock) if main_file else result.files
    for now, _ in pairs:
        now.content = contents.get(now.path)
    return [name for _, name in clashes]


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


def _changed_text(file: OpenFile, must_write: bool) -> str | None:
    """The text to write, or None if the content is the same. So a user's own formatting is kept."""
    if file.content is None or (file.content is file.original and not must_write):
        return None
    content = _stored(file, file.content)
    if file.original and not must_write:
        now, before = ({"cases": [], **it.to_json()} for it in (content, _stored(file, file.original)))
        if is_same(now, before):
            return None
    return format_case_file(content)
