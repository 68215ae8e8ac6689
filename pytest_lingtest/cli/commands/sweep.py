"""`lingtest sweep`."""

import typer

from pytest_lingtest.cli.options import with_settings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.summary import describe_leftovers
from pytest_lingtest.report.text import printable
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.sweep import sweep


@with_settings(
    "target", "dry_run", "limits", "rate_limit", "retries", "backoff", without=("read_only", "max_leftovers")
)
def sweep_command(settings: Settings) -> None:
    """Remove what a killed run, or a failed cleanup, left on a server. A run that is still going is left alone.

    Each thing is first proven to be that run's. Exits 1 if something could not be found or removed.
    """
    swept = sweep(settings)
    verb = "Would remove" if settings.dry_run else "Removed"
    typer.echo(
        f"{verb} {counted(len(swept.removed), 'thing')}" + (f"; {swept.gone} already gone." if swept.gone else ".")
    )
    for request in swept.removed:
        typer.echo(printable(f"  {request}"))
    left = [*swept.failed, *swept.not_found]
    for line in describe_leftovers(left, len(left)):
        typer.echo(line)
    if swept.failed:
        typer.echo(f"The next sweep tries {len(swept.failed)} of these again.")
    raise typer.Exit(1 if left else 0)
