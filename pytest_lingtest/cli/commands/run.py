"""`lingtest run`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.artifacts.suite import load_suites
from pytest_lingtest.cli.options import with_settings
from pytest_lingtest.cli.output import print_error, print_warnings
from pytest_lingtest.cli.progress import progress
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.causes import group_by_cause
from pytest_lingtest.report.dry_run import describe_dry_run
from pytest_lingtest.report.failure import describe
from pytest_lingtest.report.summary import summarize, totals
from pytest_lingtest.report.text import node_id, printable
from pytest_lingtest.workflows.inputs import inputs_of, warnings_of
from pytest_lingtest.workflows.report import check_outputs, publish
from pytest_lingtest.workflows.run import run

_MOST_EXAMPLES = 10
_COLOURS = {"passed": "green", "failed": "red", "error": "red", "skipped": "yellow", "xfailed": "yellow"}


@with_settings("target", "selection", "pace", "report", "evidence", "limits", near="cases")
def command(
    cases: Annotated[list[Path], typer.Argument(metavar="CASES...", help="Case files, or folders of them.")],
    settings: Settings,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="List every case, and show every failure, not one for each cause.")
    ] = False,
) -> None:
    """Run cases against an API, and write lingtest-report.json.

    Exits 0 if all passed, 1 if a case failed or a gate tripped, and 2 on bad input or if nothing was tested.
    """
    suites = load_suites(cases, settings)
    print_warnings(map(printable, warnings_of(suites)))
    settings = replace(settings, report=settings.report or _default_report(settings))
    inputs = inputs_of(suites, settings)
    check_outputs(settings, inputs)
    with progress() as bar:
        report = run(suites, settings, on_start=bar.start, on_result=bar.advance)
    if settings.dry_run:
        typer.echo(describe_dry_run(report))
        raise typer.Exit(1 if report.count("error") else 0)
    _print_results(report, verbose=verbose)
    published = publish(report, settings, inputs=inputs)
    for line in filter(None, (*published.annotations, published.gate)):
        typer.echo(line)
    typer.echo(f"Wrote {', '.join(map(shown, published.written))}")
    typer.secho(totals(report), fg=("green", "red", "yellow")[published.exit_code], bold=True)
    if published.exit_code == 2:
        print_error("nothing was tested, since every case was skipped" if report.results else "nothing was tested")
    raise typer.Exit(published.exit_code)


def _default_report(settings: Settings) -> Path:
    """A rerun must not replace the report that it reads."""
    usual = Path("lingtest-report.json")
    taken = settings.rerun_failed and Path(settings.rerun_failed).resolve() == usual.resolve()
    return Path("lingtest-rerun.json") if taken else usual


def _print_results(report: RunReport, *, verbose: bool) -> None:
    if verbose:
        for result in report.results:
            status = typer.style(f"{result.status.upper():<7}", fg=_COLOURS[result.status])
            typer.echo(f"{status} {printable(node_id(result))}")
        examples = [result for result in report.results if result.status in ("failed", "error")]
    else:
        examples = [cause.results[0] for cause in group_by_cause(report.results)[:_MOST_EXAMPLES]]
    for result in examples:
        typer.secho(f" {printable(node_id(result))} ".center(79, "_"), fg="red", bold=True)
        typer.echo(f"{describe(result)}\n")
    if len(examples) < report.count("failed", "error"):
        typer.echo(f"Shown: {len(examples)} of {report.count('failed', 'error'):,} red cases. Add -v to see all.\n")
    if summary := summarize(report, with_totals=False):
        typer.echo(summary)
