"""`lingtest snapshot`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from pytest_lingtest.cli.options import OPERATION_FILTERS, CasePaths, with_settings
from pytest_lingtest.cli.output import print_warnings, progress_bar
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.summary import describe_leftovers
from pytest_lingtest.report.text import one_line, printable
from pytest_lingtest.text.wording import counted, first_lines
from pytest_lingtest.workflows.snapshot import SnapshotOutcome, snapshot

_MAX_LISTED = 15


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
    for line in _summary(outcome):
        typer.echo(printable(line))
    if outcome.is_red:
        raise typer.Exit(1)


def _summary(outcome: SnapshotOutcome) -> Iterator[str]:
    if outcome.changes and outcome.is_updated:
        yield f"Accepted {counted(len(outcome.changes), 'change')}:"
        yield from (f"  {one_line(change, 300)}" for change in outcome.changes)
    elif outcome.changes:
        yield f"{counted(len(outcome.changes), 'change')}, not written; if the API is right, add --update:"
        yield from first_lines([one_line(change, 300) for change in outcome.changes], _MAX_LISTED, "  ")
    if outcome.not_recorded:
        yield f"{counted(len(outcome.not_recorded), 'case')} not green, and so not recorded:"
        lines = [f"{it.case_id}: {one_line(it.error or it.reason or it.status, 160)}" for it in outcome.not_recorded]
        yield from first_lines(lines, _MAX_LISTED, "  ")
    yield from describe_leftovers(outcome.leftovers, _MAX_LISTED)
    if outcome.stopped:
        yield f"Stopped early: {outcome.stopped}"
    totals = f"{counted(outcome.fields, 'field')} of {counted(outcome.cases, 'case')} ({len(outcome.added):,} new)"
    yield f"Snapshots hold {totals}, after {counted(outcome.requests, 'request')}."
    yield f"Updated {', '.join(map(shown, outcome.written))}." if outcome.written else "No file changed."
