"""`lingtest snapshot`."""

from typing import Annotated

import typer

from pytest_lingtest.cli.options import OPERATION_FILTERS, CasePaths, with_settings
from pytest_lingtest.cli.output import print_warnings, progress_bar
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.recording import describe_recording
from pytest_lingtest.report.text import printable
from pytest_lingtest.workflows.snapshot import snapshot


@with_settings("target", *OPERATION_FILTERS, "limits", "rate_limit", "retries", "backoff", near="cases")
def snapshot_command(
    cases: CasePaths,
    settings: Settings,
    update: Annotated[bool, typer.Option("--update", help="Accept what has changed, and print each change.")] = False,
) -> None:
    """Run the green cases three times, and record what held of each reply, in `__snapshots__/` beside the cases.

    From then on, every run checks it. Without `--update`, snapshots are only added, and a change exits 1.
    """
    with progress_bar() as show:
        outcome = snapshot(
            cases, settings, update=update, on_progress=lambda done, total: show(completed=done, total=total)
        )
    print_warnings(outcome.notes)
    for line in describe_recording(outcome, update_flag="--update"):
        typer.echo(printable(line))
    if outcome.is_red:
        raise typer.Exit(1)
