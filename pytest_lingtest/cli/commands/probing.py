"""Commands that try requests on a development server: calibrate and explore."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.cli.options import OPERATION_FILTERS, CasePaths, output_option, with_settings
from pytest_lingtest.cli.output import print_warnings, progress_bar
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.calibration import describe_calibration
from pytest_lingtest.report.summary import describe_leftovers
from pytest_lingtest.report.text import one_line, printable
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.calibrate import calibrate
from pytest_lingtest.workflows.explore import explore
from pytest_lingtest.workflows.run import warnings_of


@with_settings(
    "target", "calibrate", "limits", "rate_limit", "retries", "backoff", without=("read_only",), near="cases"
)
def calibrate_command(
    cases: Annotated[list[Path], typer.Argument(metavar="CASES...", help="Generated case files, or their folder.")],
    settings: Settings,
) -> None:
    """Fit generated cases to a development server, and write what was learnt into their files.

    Only requests change, never an expectation, and cases that you edited are left alone. Review the result as a diff.
    Exits 1 if a case stays red or the work was cut short.
    """
    with progress_bar() as update:
        outcome = calibrate(
            cases,
            settings,
            on_progress=lambda done, total: update(completed=done, total=total),
            on_phase=lambda name: update(start=True, total=None, description=name),
        )
    for line in describe_calibration(outcome):
        typer.echo(printable(line))
    if outcome.is_red:
        raise typer.Exit(1)


@with_settings("target", *OPERATION_FILTERS, "rate_limit", "limits", near="cases")
def explore_command(
    cases: CasePaths,
    settings: Settings,
    output: Annotated[Path, output_option("The case file that faults are added to.")] = Path("explored-cases.json"),
    max_time: Annotated[float, typer.Option(help="Seconds to spend.", metavar="S")] = 60,
    seed: Annotated[int, typer.Option(help="Another seed draws other values.", metavar="N")] = 0,
) -> None:
    """Send odd variations of the working cases to a development server, and write each fault as a case.

    A written case is red until the server is fixed. Exits 1 if a fault was found.
    """
    suites = load_suites(cases, settings)
    print_warnings(warnings_of(suites))
    if sys.stderr.isatty():
        typer.echo(f"Exploring for up to {max_time:g} s.", err=True)
    outcome = explore(suites, output, settings, max_time=max_time, seed=seed)
    print_warnings(one_line(note, 300) for note in outcome.notes)
    for finding in outcome.findings:
        typer.echo(one_line(finding.summary, 300))
        typer.echo(printable(f"  {outcome.path}::{finding.case_id}{'' if finding.is_new else ' (already there)'}"))
    for line in describe_leftovers(outcome.leftovers, len(outcome.leftovers)):
        typer.echo(line)
    if outcome.stopped:
        typer.echo(printable(f"Stopped early: {outcome.stopped}"))
    effort = f"{counted(outcome.requests, 'request')} to {counted(outcome.operations, 'operation')}"
    typer.echo(f"Found {counted(len(outcome.findings), 'fault')} in {effort}.")
    raise typer.Exit(1 if outcome.findings or outcome.stopped else 0)
