"""The one way to change case files: open them, edit them in memory, then save all of them or none."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import CaseFile, Entry, Resource, TestCase
from pytest_lingtest.cases.placeholders import escape, map_text
from pytest_lingtest.cases.suite import Suite, SuiteLoader, format_case_file, is_case_file, parse_case_file
from pytest_lingtest.cases.validation import refuse_duplicate_ids
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.text.files import read_text, write_texts

_EMPTY = CaseFile(schema_version=1, cases=[])
E = TypeVar("E", bound=Entry)

# These keys hold names, which may equal a development password such as "admin" by chance.
_UNMASKED_KEYS = frozenset({"id", "kind", "operation", "tags", "like", "needs", "method", "auth", "capture", "origin"})


class OpenFile:
    """A case file in the editor: `original` as it was opened, and `content` as edited. None means no file."""

    def __init__(self, path: Path, original: CaseFile | None) -> None:
        self.path = path
        self.original = original
        self.content = original

    @property
    def cases(self) -> Mapping[str, TestCase]:
        return {case.id: case for case in (self.content or _EMPTY).cases}

    @property
    def resources(self) -> Mapping[str, Resource]:
        return (self.content or _EMPTY).resources

    def set_keys(self, **keys: Any) -> None:
        """Set top-level keys, such as `spec`. Like every edit, this creates the file if there is none."""
        self.content = (self.content or _EMPTY).model_copy(update=keys)

    def put_cases(self, cases: Iterable[TestCase], *, after: str | None = None) -> None:
        """Replace the cases that have these ids. New ones follow the case `after`, or else go at the end."""
        old, given = self.cases, {case.id: case for case in cases}
        kept = [given.pop(case_id, case) for case_id, case in old.items()]
        position = len(kept) if after is None else list(old).index(after) + 1
        self.set_keys(cases=[*kept[:position], *given.values(), *kept[position:]])

    def remove_case(self, case_id: str) -> None:
        self.set_keys(cases=[case for case in self.cases.values() if case.id != case_id])

    def put_resources(self, resources: Mapping[str, Resource]) -> None:
        """Replace the resources that have these names, and add the others."""
        if resources:
            self.set_keys(resources={**self.resources, **resources})


class SuiteEditor:
    """Holds the edits of one command. Every file comes in through `_track`, and goes out through `save`."""

    def __init__(self, limits: Limits | None = None) -> None:
        self._limits = limits
        self._files: dict[Path, OpenFile] = {}
        self._attachments: dict[Path, str] = {}

    def open(self, path: Path) -> OpenFile:
        """A case file, which may be empty or not exist yet. Any other file is refused."""
        return self._files.get(path.resolve()) or self._track(path, self._read(path))

    def open_suite(self, suite: Suite) -> OpenFile:
        """The file of a suite that was loaded from the disk, as it was then."""
        assert suite.path is not None
        return self._files.get(suite.path.resolve()) or self._track(suite.path, suite.file)

    def attach(self, path: Path, text: str) -> None:
        """Save another file together with the case files, such as their spec."""
        self._attachments[path] = text

    def save(self, redactor: Redactor | None, *, dry_run: bool = False) -> list[Path]:
        """Write the files whose content changed, with the redactor's secrets masked, if all open files then load.

        Returns the paths that were written or removed, or with `dry_run` would be.
        """
        files = self._files.values()
        texts = {file.path: text for file in files if (text := _changed_text(file, redactor))}
        removed = [file.path for file in files if file.original and not file.content]
        self._check_loading(texts)
        texts |= self._attachments
        if not dry_run:
            write_texts(texts)
            for path in removed:
                path.unlink()
        return [*texts, *removed]

    def _track(self, path: Path, original: CaseFile | None) -> OpenFile:
        file = self._files[path.resolve()] = OpenFile(path, original)
        return file

    def _read(self, path: Path) -> CaseFile | None:
        text = read_text(path, self._limits) if path.exists() else ""
        if text.strip() in ("", "[]", "{}"):
            return None
        try:
            file, source = parse_case_file(text, path, self._limits)
        except InputError:
            if is_case_file(text):
                raise
            problem = "this is not a case file, so it is left alone"
            raise SafetyError(problem, where=path, remedy="Choose another output.") from None
        refuse_duplicate_ids(file, source)
        return file

    def _check_loading(self, texts: Mapping[Path, str]) -> None:
        loader = SuiteLoader(self._limits, texts)
        try:
            for file in self._files.values():
                if file.content:
                    loader.load(file.path)
        except InputError as error:
            remedy = f"{error.remedy or ''} Nothing was written.".strip()
            raise type(error)(error.problem, where=error.where, remedy=remedy) from None


def _changed_text(file: OpenFile, redactor: Redactor | None) -> str | None:
    """The text to write, or None if the content is the same. So a user's own formatting is kept."""
    if file.content is None or _same_content(file.content, file.original):
        return None
    text = format_case_file(file.content)
    if redactor is None or redactor.known(text) == text:
        return text
    # The only change may have been a secret, which the original has masked too.
    content = masked(file.content, redactor.known)
    return None if _same_content(content, file.original) else format_case_file(content)


def _same_content(file: CaseFile, other: CaseFile | None) -> bool:
    return other is not None and (file is other or _canonical(file) == _canonical(other))


def _canonical(file: CaseFile) -> str:
    """Compared as text, since in Python 1 equals true."""
    return json.dumps({"cases": [], **file.to_json()}, sort_keys=True)


def masked(file: CaseFile, mask: Callable[[str], str]) -> CaseFile:
    """The file with `mask` applied to its values. Names, placeholders and the spec's own path segments stay."""
    entries = [*file.cases, *file.resources.values()]
    segments = {segment for entry in entries if entry.operation for segment in entry.operation.split("/")}
    masker = _Masker(mask, segments)
    keys = {
        "cases": [masker.entry(case) for case in file.cases],
        "resources": {name: masker.entry(resource) for name, resource in file.resources.items()},
    }
    return file.model_copy(update={key: value for key, value in keys.items() if file.has(key)})


class _Masker:
    def __init__(self, mask: Callable[[str], str], segments: Collection[str]) -> None:
        self._mask, self._segments = mask, segments

    def entry(self, entry: E) -> E:
        written = entry.to_json()
        cleaned = self._step(written)
        if cleaned == written:
            return entry
        result = entry.model_validate(cleaned)
        if entry.origin is None or entry.hand_edited:
            return result
        # Signed again, so that masking does not count as a person's edit.
        return result.changed(origin=entry.origin.to_json() | {"fingerprint": result.fingerprint()})

    def _step(self, step: dict[str, Any]) -> dict[str, Any]:
        return {key: self._value(key, value) for key, value in step.items()}

    def _value(self, key: str, value: Any) -> Any:
        if key in _UNMASKED_KEYS or value is None:
            return value
        if key == "cleanup":
            return self._step(value)
        if key == "then":
            return [self._step(step) for step in value]
        if key == "path":
            # Runs of other segments are masked together, since a secret can hold a slash.
            runs = groupby(value.split("/"), key=self._segments.__contains__)
            return "/".join("/".join(run) if known else self._text("/".join(run)) for known, run in runs)
        return map_text(value, self._text)

    def _text(self, text: str) -> str:
        cleaned = self._mask(text)
        if cleaned == text:
            return text
        try:
            pieces = placeholders.parse(text)
        except InputError:  # a title or a note, in which ${ means nothing
            return cleaned
        return "".join(escape(self._mask(piece)) if isinstance(piece, str) else str(piece) for piece in pieces)
