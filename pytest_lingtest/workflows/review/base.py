"""The base classes of reviews."""

import getpass
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import ClassVar, Generic, Literal, TypeVar

import yaml

from pytest_lingtest.ai.documents.reading import Document, plain_document
from pytest_lingtest.cases.suite import beside
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LingtestError, SafetyError
from pytest_lingtest.text.files import read_text
from pytest_lingtest.text.jsontext import format_json, parse_json
from pytest_lingtest.text.record import Record
from pytest_lingtest.text.store import Source, read_artifact, validate, write_artifact
from pytest_lingtest.text.wording import clip, closest
from pytest_lingtest.workflows.discovery import is_spec
from pytest_lingtest.workflows.planned import open_document

Decision = Literal["approve", "reject", "resolve"]
F = TypeVar("F", bound=Record)
E = TypeVar("E", bound=Record)

_CONTEXT_LINES = 2
# Keys that say which item this is and who decided on it. An edit cannot change them.
_PROTECTED_KEYS = frozenset({"id", "file", "case_id", "cause", "by", "status", "review", "origin"})


@dataclass(frozen=True)
class Item:
    """One thing to decide on. `text` shows all that the decision covers."""

    id: str
    title: str
    state: str
    text: str
    source_name: str = ""
    source: str = ""

    @property
    def waiting(self) -> bool:
        return self.state in ("pending", "lapsed", "open")


class Review(ABC):
    """`outcomes` maps each possible decision to the state that it gives an item."""

    outcomes: ClassVar[Mapping[Decision, str]] = {"approve": "approved", "reject": "rejected"}
    suffix: ClassVar[str] = ".json"

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self.settings = settings
        self.notes: list[str] = []

    @abstractmethod
    def ids(self) -> list[str]: ...

    @abstractmethod
    def item(self, name: str) -> Item: ...

    @abstractmethod
    def editable(self, name: str) -> str:
        """The item as text for an editor."""

    @abstractmethod
    def edit(self, name: str, text: str) -> None:
        """Save the edited text, or raise InputError and change nothing."""

    @abstractmethod
    def _record(self, decisions: Mapping[str, Decision], by: str, at: str) -> None: ...

    def items(self) -> list[Item]:
        return [self.item(name) for name in self.ids()]

    def decide(self, decisions: Sequence[tuple[str, Decision]], by: str | None = None) -> dict[str, Decision]:
        """Save all the decisions, or none if one of them cannot be made. Gives them by item."""
        checked: dict[str, Decision] = {}
        for name, decision in decisions:
            if decision not in self.outcomes:
                raise InputError(f"only findings can be marked with --{decision}", where=self.path)
            if any(checked.setdefault(it, decision) != decision for it in self.members(name, decision)):
                raise InputError(f"{name} is given two different decisions", remedy="Keep one.")
        self._record(checked, by or login_name(), datetime.now(UTC).isoformat(timespec="milliseconds")[:-6] + "Z")
        return checked

    def members(self, name: str, decision: Decision) -> list[str]:
        """The ids of the items that a name stands for."""
        if name not in self.ids():
            close = closest(name, self.ids())
            remedy = f"Did you mean {close}?" if close else "--list shows the ids."
            raise InputError(f"no item has the id {name!r}", where=self.path, remedy=remedy)
        return [name]


def as_yaml(entry: Record, *left_out: str) -> str:
    keys = {key: value for key, value in entry.to_json().items() if key not in ("id", "review", *left_out)}
    return yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, default_flow_style=False, width=10_000).rstrip()


def login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):
        raise InputError("there is no login name to record", remedy="Say who decides with --by NAME.") from None


class FileReview(Review, Generic[F, E]):
    """The entries of one JSON file. What is saved is what was shown, so an entry that changes meanwhile is refused."""

    model: type[F]

    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__(path, settings)
        self.file = self._open()
        self._document = cache(self._read_document)

    @abstractmethod
    def entries(self) -> Mapping[str, E]: ...

    def decided(self, entry: E, decision: Decision, by: str, at: str) -> E:
        signature = {"by": by, "at": at, "digest": entry.digest("status", "review", "file", "case_id")}
        return entry.changed(status=self.outcomes[decision], review=signature)

    @abstractmethod
    def with_entries(self, entries: Mapping[str, E]) -> F:
        """The file with these entries in place of those with their ids."""

    def ids(self) -> list[str]:
        return list(self.entries())

    def editable(self, name: str) -> str:
        entry = self.entries()[name].to_json()
        return format_json({key: value for key, value in entry.items() if key not in _PROTECTED_KEYS})

    def edit(self, name: str, text: str) -> None:
        entry, data = self.entries()[name], parse_json(text, "the edit", self.settings)
        protected = {key: value for key, value in entry.to_json().items() if key in _PROTECTED_KEYS}
        edited = validate(data | protected if isinstance(data, dict) else data, type(entry), Source("the edit", text))
        self._save(self.with_entries({name: edited}))

    def _record(self, decisions: Mapping[str, Decision], by: str, at: str) -> None:
        entries = self.entries()
        decided = {name: self.decided(entries[name], decision, by, at) for name, decision in decisions.items()}
        self._save(self.with_entries(decided))

    def _open(self) -> F:
        self._text = read_text(self.path, self.settings)
        return read_artifact(self.path, self.model, self.settings)

    def _save(self, file: F) -> None:
        self._write(file)
        self.file = self._open()

    def _write(self, file: F) -> None:
        if read_text(self.path, self.settings) != self._text:
            raise SafetyError("changed while it was being reviewed", where=self.path, remedy="Review it again.")
        write_artifact(self.path, file)

    def excerpt(self, name: str | None, numbers: Collection[int | None]) -> str:
        """The cited lines of a document as it is now, marked, with the lines around them."""
        document = self._document(name) if name else ""
        if isinstance(document, str):
            return document
        return "\n".join(
            f"{'>' if line.number in numbers else ' '} {line.number:>3}  {clip(line.text, 600)}"
            for line in document.lines
            if line.text.strip() and any(number and abs(line.number - number) <= _CONTEXT_LINES for number in numbers)
        )

    def _read_document(self, name: str) -> Document | str:
        """The document, or a note on why it cannot be shown."""
        path = beside(self.path.parent, name)
        try:
            if is_spec(path, self.settings):
                return plain_document(read_text(path, self.settings))
            return open_document(path, self.settings)
        except LingtestError as error:
            return f"(cannot be shown: {error.problem})"
