"""`lingtest run`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.artifacts.report import RED, RunReport, TestResult
from pytest_lingtest.cases.suite import Suite, load_suites
from pytest_lingtest.cli.options import with_settings
from pytest_lingtest.cli.output import print_warning, print_warnings
from pytest_lingtest.cli.progress import progress_bar
from pytest_lingtest.cli.results import finish_run
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.dry_run import describe_dry_run
from pytest_lingtest.workflows.inputs import inputs_of, warnings_of
from pytest_lingtest.workflows.report import DEFAULT_REPORT, check_outputs
from pytest_lingtest.workflows.run import run


@with_settings("target", "selection", "pace", "report", "evidence", "limits", near="cases")
def command(
    cases: Annotated[list[Path], typer.Argument(metavar="CASES", help="Case files, or folders of them.")],
    settings: Settings,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="List every case, and show every failure, not one for each cause.")
    ] = False,
) -> None:
    """Run cases against an API, and write lingtest-report.json.

    Exits 0 if all passed, 1 if a case failed or a gate tripped, and 2 on bad input or if nothing was tested.
    """
    suites = load_suites(cases, settings)
    print_warnings(warnings_of(suites))
    settings = replace(settings, report=settings.report or _default_report(settings))
    inputs = inputs_of(suites, settings)
    check_outputs(settings, inputs)
    report = _run_with_progress(suites, settings)
    if settings.dry_run:
        typer.echo(describe_dry_run(report))
        raise typer.Exit(1 if report.count("error") else 0)
    raise typer.Exit(finish_run(report, settings, inputs, verbose=verbose))


def _run_with_progress(suites: list[Suite], settings: Settings) -> RunReport:
    red = 0

    def advance(result: TestResult) -> None:
        nonlocal red
        red += result.status in RED
        update(advance=1, description=f"[red]{red} red" if red else "")

    with progress_bar() as update:
        return run(suites, settings, on_start=lambda n: update(total=n), on_result=advance, on_warning=print_warning)


def _default_report(settings: Settings) -> Path:
    """A rerun must not replace the report that it reads."""
    taken = settings.rerun_failed and Path(settings.rerun_failed).resolve() == DEFAULT_REPORT.resolve()
    return Path("lingtest-rerun.json") if taken else DEFAULT_REPORT
