"""The journal: each creation is noted before it is sent, so that what a killed run made can still be found.

A process has a file of its own, with a JSON object on each line, and holds its lock for as long as it lives.
Later lines add to the entry that has their number.
"""

import json
import secrets
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import CaseError
from pytest_lingtest.text.files import write_texts
from pytest_lingtest.text.wording import counted

if TYPE_CHECKING:
    from filelock import BaseFileLock

Entry = dict[str, Any]

_VERSION = 1


def journal_folder(settings: Settings) -> Path:
    return settings.root.resolve() / ".lingtest" / "journal"


class Journal:
    """Also counts what could not be removed. Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self._folder, self._limit = journal_folder(settings), settings.max_leftovers
        self._path = self._folder / f"{secrets.token_hex(8)}.jsonl"
        self._file: IO[str] | None = None
        self._holder: BaseFileLock | None = None
        self._open: set[int] = set()
        self._count = 0
        self._left = Counter[str]()
        self.counted_leftovers = 0
        self._barred: set[str] = set()
        self._own: set[tuple[str, str]] = set()
        self._lock = threading.Lock()

    def begin(self, entry: Entry) -> int:
        with self._lock:
            self._count += 1
            self._open.add(number := self._count)
            self._write({"version": _VERSION, "number": number, **entry})
        return number

    def add(self, number: int, **keys: Any) -> None:
        with self._lock:
            if number in self._open:
                self._write({"number": number, **keys})

    def end(self, number: int) -> None:
        self.add(number, done=True)
        self._open.discard(number)

    def count_leftover(self, operation: str, *, stays: bool = True) -> None:
        """Only a thing that stays on the server counts towards `max_leftovers`."""
        with self._lock:
            self.counted_leftovers += 1
            self._left[operation] += stays

    def made(self, operation: str, cleanup: str) -> None:
        self._own.add((operation, cleanup))

    def found(self, operation: str, cleanup: str) -> None:
        """A creation answered with a thing that was there. Unless the run made it, the next could do more harm."""
        if (operation, cleanup) not in self._own:
            self._barred.add(operation)

    def refuse_more(self, operation: str, *, expects_refusal: bool) -> None:
        """A request that must be refused makes nothing, so it needs no room under `max_leftovers`."""
        if operation in self._barred:
            raise CaseError(f"{operation} is not sent again: it answered with a thing that was there before")
        if self._limit and not expects_refusal and (left := self._left[operation]) >= self._limit:
            problem = f"{operation} is not sent again: {counted(left, 'thing')} that it made could not be removed"
            raise CaseError(problem, remedy="Mend its cleanup, calibrate, or raise max_leftovers.")

    def earlier_leftovers(self, base_url: str) -> list[str]:
        count = sum(entry["base_url"] == base_url for it in ended_runs(self._folder) for entry in it.values())
        advice = f"run `lingtest sweep --base-url {base_url}`"
        return [f"an earlier run may have left {counted(count, 'thing')} on the server; {advice}"] if count else []

    def close(self) -> None:
        with self._lock, suppress(OSError):
            file, holder, self._file, self._holder = self._file, self._holder, None, None
            if file and holder:
                file.close()
                if not self._open:
                    self._path.unlink()
                _release(holder)

    def _write(self, line: Entry) -> None:
        with suppress(OSError):  # a folder that cannot be written is no reason to stop testing
            if self._file is None:
                self._folder.mkdir(parents=True, exist_ok=True)
                self._holder = self._holder or _acquired(self._path)
                self._file = self._path.open("a", encoding="utf-8", buffering=1)
            self._file.write(json.dumps(line) + "\n")


def ended_runs(folder: Path, *, rewrite: bool = False) -> Iterator[dict[int, Entry]]:
    """The open entries of each journal whose process is gone. `rewrite` saves the caller's changes to them."""
    for path in sorted(folder.glob("*.jsonl")):
        with _unless_live(path) as is_ended:
            if not is_ended or (entries := _open_entries(path)) is None:
                continue
            try:
                yield entries if rewrite else dict(entries)
            finally:
                if not entries:
                    path.unlink()
                elif rewrite:
                    write_texts({path: "".join(json.dumps(entry) + "\n" for entry in entries.values())})


def _open_entries(path: Path) -> dict[int, Entry] | None:
    """None for a journal that is gone, or is of a later version."""
    entries: dict[int, Entry] = {}
    try:
        lines = path.read_text("utf-8", "replace").splitlines()
    except OSError:
        return None
    for line in lines:
        with suppress(ValueError, KeyError, TypeError):  # a process may be killed in the middle of a line
            keys = json.loads(line)
            if keys["number"] in entries or "version" in keys:
                entries[keys["number"]] = entries.get(keys["number"], {}) | keys
    if any(entry["version"] != _VERSION for entry in entries.values()):
        return None
    return {number: entry for number, entry in entries.items() if not entry.get("done")}


@contextmanager
def _unless_live(path: Path) -> Iterator[bool]:
    try:
        holder = _acquired(path)
    except OSError:  # which a lock's Timeout is too
        yield False
        return
    try:
        yield True
    finally:
        _release(holder)


def _acquired(path: Path) -> "BaseFileLock":
    from filelock import FileLock

    holder = FileLock(path.with_suffix(".lock"), thread_local=False)
    holder.acquire(blocking=False)
    return holder


def _release(holder: "BaseFileLock") -> None:
    holder.release()
    with suppress(OSError):
        Path(holder.lock_file).unlink()
