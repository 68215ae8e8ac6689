"""`lingtest baseline`."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.cli.options import with_settings
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.text import printable
from pytest_lingtest.text.wording import counted, first_lines
from pytest_lingtest.workflows.baseline import baseline
from pytest_lingtest.workflows.report import load_reports

_MAX_LISTED = 20


@with_settings("max_file_mb")
def command(
    reports: Annotated[list[Path], typer.Argument(metavar="REPORT", help="The JSON report of a run, or of shards.")],
    settings: Settings,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The reason to write, such as a ticket. Default: the failure.")
    ] = None,
) -> None:
    """Write a report's failures into the case files as `xfail`, check by check.

    A new failure in a marked case is still red. So is a marked case that passes, until you run this again.
    """
    done = baseline(load_reports(reports, settings), [Path(), reports[0].parent], settings, reason=reason)
    for heading, names in (
        ("Marked {} as known to fail", done.marked),
        ("Took the mark off {}, now fixed", done.cleared),
        ("Left {} red: an error is not a verdict on the API", done.errored),
        ("Did not find {} in the files", done.missing),
    ):
        if names:
            typer.echo(heading.format(counted(len(names), "case")) + ":")
        for line in first_lines(names, _MAX_LISTED, "  "):
            typer.echo(printable(line))
    typer.echo(f"Wrote {', '.join(map(shown, done.written))}" if done.written else "No case file needed a change.")
