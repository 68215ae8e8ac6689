"""The end of a command that ran tests: failures, summary, files and exit code."""

from collections.abc import Sequence
from pathlib import Path

import typer

from pytest_lingtest.artifacts.report import RED, RunReport
from pytest_lingtest.cli.output import print_error
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.causes import group_by_cause
from pytest_lingtest.report.failure import describe
from pytest_lingtest.report.summary import summarize, totals
from pytest_lingtest.report.text import node_id, printable
from pytest_lingtest.workflows.report import publish

_MAX_EXAMPLES = 10
_COLOURS = {"passed": "green", "failed": "red", "error": "red", "skipped": "yellow", "xfailed": "yellow"}


def finish_run(report: RunReport, settings: Settings, inputs: Sequence[Path], *, verbose: bool) -> int:
    """Print the report, write the files that the settings name, and return the exit code."""
    _print_results(report, verbose=verbose)
    published = publish(report, settings, inputs=inputs)
    for line in published.annotations:
        typer.echo(line)
    if published.gate:
        typer.secho(published.gate, fg="red")
    if published.written:
        typer.echo(f"Wrote {', '.join(map(shown, published.written))}")
    typer.secho(totals(report), fg=("green", "red", "yellow")[published.exit_code], bold=True)
    if published.exit_code == 2:
        print_error("nothing was tested, since every case was skipped" if report.results else "nothing was tested")
    return published.exit_code


def _print_results(report: RunReport, *, verbose: bool) -> None:
    if verbose:
        for result in report.results:
            status = typer.style(f"{result.status.upper():<7}", fg=_COLOURS[result.status])
            typer.echo(f"{status} {printable(node_id(result))}")
        examples = [result for result in report.results if result.status in RED]
    else:
        examples = [cause.results[0] for cause in group_by_cause(report.results)[:_MAX_EXAMPLES]]
    for result in examples:
        typer.secho(f" {printable(node_id(result))} ".center(79, "_"), fg="red", bold=True)
        typer.echo(f"{describe(result)}\n")
    if len(examples) < report.count(*RED):
        typer.echo(f"Shown: {len(examples)} of {report.count(*RED):,} red cases. Add -v to see all.\n")
    if summary := summarize(report, with_totals=False):
        typer.echo(summary)
