"""A progress bar for a run, on a terminal only."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pytest_lingtest.artifacts.report import RED, TestResult

if TYPE_CHECKING:
    import rich.progress


class Progress:
    """Receives a run's events. This base class shows nothing, for output that is not a terminal."""

    def start(self, total: int) -> None:
        """The number of cases is known."""

    def advance(self, result: TestResult) -> None:
        """A case has its verdict."""

    def show(self, done: int, total: int) -> None:
        """For work whose total changes while it runs."""


class _Bar(Progress):
    def __init__(self, display: "rich.progress.Progress") -> None:
        self._display = display
        self._task = display.add_task("", total=None)
        self._red = 0

    def start(self, total: int) -> None:
        self._display.update(self._task, total=total)

    def advance(self, result: TestResult) -> None:
        self._red += result.status in RED
        self._display.update(self._task, advance=1, description=f"[red]{self._red} red" if self._red else "")

    def show(self, done: int, total: int) -> None:
        self._display.update(self._task, completed=done, total=total)


@contextmanager
def progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Progress()
        return
    from rich import console
    from rich import progress as bars

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn(), "{task.description}")
    with bars.Progress(*columns, console=console.Console(stderr=True), transient=True) as display:
        yield _Bar(display)
