"""`lingtest report`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from pytest_lingtest.cli.options import output_option, with_settings
from pytest_lingtest.cli.output import print_data, print_error
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.report.markdown import render_markdown
from pytest_lingtest.report.summary import summarize, summary_json
from pytest_lingtest.workflows.report import load_reports, publish


@with_settings("evidence", "max_file_mb", near="reports")
def command(
    reports: Annotated[list[Path], typer.Argument(metavar="REPORT...", help="JSON reports; several are merged.")],
    settings: Settings,
    output: Annotated[Path | None, output_option("Write the merged JSON report here.", "FILE")] = None,
    plan_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Show this plan's gaps in the HTML.")] = None,
    diagnosis_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Show this diagnosis in the HTML.")
    ] = None,
    format: Annotated[
        Literal["text", "markdown", "json", "yaml"], typer.Option(help="How to print the summary.")
    ] = "text",
) -> None:
    """Summarise saved reports, merge those of shards, and write JUnit or HTML. Sends nothing.

    Exits as the run did: 0 if all passed, 1 if a case failed or a gate tripped, and 2 if nothing was tested.
    """
    if (plan_file or diagnosis_file) and not settings.html:
        raise InputError("a plan and a diagnosis are shown in the HTML report", remedy="Add --html FILE.")
    report = load_reports(reports, settings)
    # The stored `report` setting names what a run writes, which is usually what is being read here.
    published = publish(
        report, replace(settings, report=output), inputs=reports, plan=plan_file, diagnosis=diagnosis_file
    )
    if format == "markdown":
        typer.echo(render_markdown(report), nl=False)
    else:
        print_data(summary_json(report), format, summarize(report))
    wrote = f"Wrote {', '.join(map(shown, published.written))}" if published.written else None
    for line in filter(None, (*published.annotations, published.gate, wrote)):
        typer.echo(line, err=format != "text")
    if published.exit_code == 2:
        print_error("nothing was tested")
    raise typer.Exit(published.exit_code)
