"""`lingtest sandbox`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.cli.options import with_settings
from pytest_lingtest.cli.results import finish_run
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.text import printable
from pytest_lingtest.workflows.report import check_outputs
from pytest_lingtest.workflows.sandbox import run_sandboxed


@with_settings("target", "rate_limit", "sandbox", "report", "junit", "html", "limits", near="file")
def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A pytest file, or a draft of one.")],
    settings: Settings,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List every test, and show every failure.")] = False,
) -> None:
    """Run a test file in isolation, where it can reach the API and nothing else.

    The report, lingtest-sandbox.json, holds every exchange. Exits as `run` does.
    """
    settings = replace(settings, report=settings.report or Path("lingtest-sandbox.json"), min_coverage=None)
    check_outputs(settings, [file])
    sandbox_run = run_sandboxed(file, settings)
    for line in sandbox_run.output.rstrip().splitlines():
        typer.echo(f"| {printable(line)}")
    raise typer.Exit(finish_run(sandbox_run.report, settings, [file], verbose=verbose))
