"""The health history, version 1: a SQLite file with one row for each check."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Literal

from pytest_lingtest.errors import InputError

State = Literal["up", "reachable", "down"]

VERSION = 1
_APPLICATION_ID = 0x4C544831  # tells our file from someone else's database
_COLUMNS = "checked_at, endpoint, state, status, latency_ms, reason"
_CREATE = (
    """CREATE TABLE checks (
        id INTEGER PRIMARY KEY,
        base_url TEXT NOT NULL,
        checked_at TEXT NOT NULL,
        endpoint TEXT NOT NULL,
        state TEXT NOT NULL,
        status INTEGER,
        latency_ms REAL,
        reason TEXT
    )""",
    "CREATE INDEX checks_of_endpoint ON checks (base_url, endpoint, id)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


@dataclass(frozen=True, slots=True)
class Check:
    """One request to one endpoint. `reachable` means a 4xx: the server answered, and refused the request."""

    checked_at: str
    endpoint: str
    state: State
    status: int | None
    latency_ms: float | None
    reason: str | None


class History:
    """The checks of every base URL that was watched. Several processes may add to it at once."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, base_url: str, checks: Iterable[Check]) -> None:
        rows = [(base_url, *astuple(check)) for check in checks]
        with self._database:
            self._database.executemany(f"INSERT INTO checks (base_url, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def latest(self, base_url: str, endpoint: str, count: int) -> list[Check]:
        """An endpoint's last checks, the oldest first."""
        query = f"SELECT {_COLUMNS} FROM checks WHERE base_url = ? AND endpoint = ? ORDER BY id DESC LIMIT ?"
        return [Check(*row) for row in reversed(self._database.execute(query, (base_url, endpoint, count)).fetchall())]


@contextmanager
def open_history(path: Path) -> Iterator[History]:
    """Open the history, or start one. Any other file is left as it is."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=30)) as database:
            _prepare(database, path)
            yield History(database)
    except (sqlite3.Error, OSError) as error:
        problem = f"cannot be used as a health history: {getattr(error, 'strerror', error)}"
        raise InputError(problem, where=path, remedy="Name another file with --history-file.") from None


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    with database:
        database.execute("BEGIN IMMEDIATE")
        (application_id,), (version,), (tables,) = (
            database.execute(query).fetchone()
            for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
        )
        if not (application_id or version or tables):
            for statement in _CREATE:
                database.execute(statement)
        elif application_id != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it is another program's database")
        elif version > VERSION:
            problem = f"this history is version {version}, and this pytest-lingtest reads version {VERSION}"
            raise InputError(problem, where=path, remedy="Upgrade pytest-lingtest, or give another --history-file.")
