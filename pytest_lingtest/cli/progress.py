"""A progress bar, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial


@contextmanager
def progress_bar() -> Iterator[Callable[..., None]]:
    """Yields a function that takes the keywords of rich's `Progress.update`, such as `total` and `advance`."""
    if not sys.stderr.isatty():  # not rich's `disable`, so that CI does not wait for the import
        yield lambda **_: None
        return
    from rich import console, progress

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn(), "{task.description}")
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        yield partial(bar.update, bar.add_task("", total=None))
