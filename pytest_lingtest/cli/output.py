"""What commands print: data on standard output, and notes on standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import typer

from pytest_lingtest.report.text import printable, printable_lines

Format = Literal["text", "json", "yaml"]


def print_data(data: Any, format: Format, text: str = "") -> None:
    """Print JSON-like `data` for a program, or `text` for a person."""
    # Where the output cannot hold every character, only the format's own escapes keep the data readable.
    is_unicode = (sys.stdout.encoding or "utf").lower().startswith("utf")
    if format == "json":
        text = json.dumps(data, indent=2, ensure_ascii=not is_unicode)
    elif format == "yaml":
        import yaml

        text = yaml.safe_dump(json.loads(json.dumps(data)), sort_keys=False, allow_unicode=is_unicode).rstrip("\n")
    typer.echo(text)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print_warning(warning)


def print_warning(warning: str) -> None:
    typer.echo(f"{typer.style('warning:', fg='yellow')} {printable(warning)}", err=True)


def print_error(error: object) -> None:
    typer.echo(f"{typer.style('error:', fg='red', bold=True)} {printable_lines(str(error))}", err=True)


@contextmanager
def progress_bar() -> Iterator[Callable[..., None]]:
    """Yields a function that takes the keywords of rich's `Progress.update`, such as `total` and `advance`.

    With `start`, a new phase begins, and the time left is estimated anew.
    """
    if not sys.stderr.isatty():  # not rich's `disable`, so that CI does not wait for the import
        yield lambda **_: None
        return
    from rich import console, progress

    times = (progress.TimeElapsedColumn(), "elapsed,", progress.TimeRemainingColumn(), "left")
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), *times, "{task.description}")
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda **keys: (bar.reset if keys.get("start") else bar.update)(task, **keys)
