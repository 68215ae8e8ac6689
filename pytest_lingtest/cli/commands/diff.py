"""`lingtest diff`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pytest_lingtest.cli.options import with_settings
from pytest_lingtest.cli.output import print_data, print_warnings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.changes import render_markdown, render_text
from pytest_lingtest.workflows.diff import diff


@with_settings("limits")
def command(
    old: Annotated[str, typer.Argument(help="The earlier spec: a file, a URL or REVISION:PATH.", metavar="OLD")],
    new: Annotated[str, typer.Argument(help="The later spec, likewise.", metavar="NEW")],
    settings: Settings,
    cases: Annotated[
        list[Path] | None, typer.Option(help="Name the cases here that each change touches.", metavar="PATH")
    ] = None,
    format: Annotated[Literal["text", "json", "yaml", "markdown"], typer.Option(help="How to print.")] = "text",
) -> None:
    """List the changes between two specs, and exit 1 if one breaks existing clients.

    For example: `lingtest diff main:openapi.yaml openapi.yaml --cases cases/`
    """
    found = diff(old, new, settings, cases=cases or ())
    print_warnings(found.warnings)
    if format == "markdown":
        typer.echo(render_markdown(found.changes))
    elif format == "text":
        typer.echo(render_text(found.changes))
    else:
        print_data(found.to_json(), format)
    if found.count("breaking"):
        raise typer.Exit(1)
