"""Cases with an `exclusive` step take turns, across the threads and the processes of one project."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, suppress

from pytest_lingtest.cases.format import Entry
from pytest_lingtest.cases.lineage import steps_of
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.run.journal import journal_folder


def turn_for(entries: Iterable[Entry], settings: Settings) -> AbstractContextManager[object]:
    """Waits for the turn of a case and its resources, if they need one."""
    turn = ExitStack()
    if not settings.dry_run and any(step.exclusive for entry in entries for _, step in steps_of(entry)):
        from filelock import FileLock

        with suppress(OSError):  # a folder that cannot be written is no reason to stop testing
            turn.enter_context(FileLock(journal_folder(settings).with_name("exclusive.lock")))
    return turn
