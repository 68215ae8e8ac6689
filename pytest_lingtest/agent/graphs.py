"""How LangGraph is run: with a checkpoint file under a version of our own, and with no tracing to a third party."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pytest_lingtest.config.environment import without_variables
from pytest_lingtest.errors import InputError, MissingExtraError

RESTART = "Add --restart to begin again; decisions on what has not changed are kept."

_VERSION = 1  # of the state's keys and the steps' names, which a checkpoint holds


@contextmanager
def open_checkpoint(path: Path, *, restart: bool) -> Iterator[Any]:
    """A checkpointer for a graph. With `restart`, what the file held is gone."""
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
    from langgraph.checkpoint.sqlite import SqliteSaver

    if restart:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
    try:
        with closing(sqlite3.connect(path, check_same_thread=False)) as database:
            _check_version(database, path)
            # By default, reading a checkpoint can import and call what the file names.
            yield SqliteSaver(database, serde=JsonPlusSerializer(allowed_msgpack_modules=None))
    except sqlite3.DatabaseError as error:
        raise unusable(path, error) from None


def unusable(path: Path, error: Exception) -> InputError:
    return InputError(f"the checkpoint cannot be used: {error}", where=path, remedy=RESTART)


def _check_version(database: sqlite3.Connection, path: Path) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > _VERSION:
        problem = f"this checkpoint is version {version}, and this pytest-lingtest reads version {_VERSION}"
        raise InputError(problem, where=path, remedy="Upgrade pytest-lingtest, or add --restart to begin again.")
    if not version:
        database.execute(f"PRAGMA user_version = {_VERSION}")


@contextmanager
def untraced(feature: str) -> Iterator[None]:
    """The block in which a graph may be imported and run."""
    if find_spec("langgraph") is None or find_spec("langgraph.checkpoint.sqlite") is None:
        raise MissingExtraError.of("agent", feature)
    # Both are needed: code can switch tracing on without a variable, and old variables make LangChain raise.
    with without_variables("LANGSMITH_", "LANGCHAIN_"):
        from langsmith import tracing_context

        with tracing_context(enabled=False):
            yield
