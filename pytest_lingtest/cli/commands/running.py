"""Commands that run tests, or work on their reports: run, sandbox, report and baseline."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from pytest_lingtest.artifacts.report import RED, RunReport, TestResult
from pytest_lingtest.cases.suite import Suite, load_suites
from pytest_lingtest.cli.options import output_option, with_settings
from pytest_lingtest.cli.output import print_data, print_error, print_warning, print_warnings, progress_bar
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.report.causes import group_by_cause
from pytest_lingtest.report.dry_run import describe_dry_run
from pytest_lingtest.report.failure import describe
from pytest_lingtest.report.markdown import render_markdown
from pytest_lingtest.report.summary import summarize, summary_json, totals
from pytest_lingtest.report.text import node_id, printable
from pytest_lingtest.text.wording import counted, first_lines
from pytest_lingtest.workflows.baseline import baseline
from pytest_lingtest.workflows.report import DEFAULT_REPORT, check_outputs, load_reports, mark_unfinished, publish
from pytest_lingtest.workflows.run import inputs_of, run, warnings_of
from pytest_lingtest.workflows.sandbox import run_sandboxed

_MAX_LISTED = 20
_MAX_EXAMPLES = 10
_COLOURS = {"passed": "green", "failed": "red", "error": "red", "skipped": "yellow", "xfailed": "yellow"}


@with_settings("target", "selection", "pace", "report", "evidence", "limits", near="cases")
def run_command(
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
    if not settings.dry_run:
        mark_unfinished(settings.html)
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


@with_settings("target", "rate_limit", "sandbox", "report", "junit", "html", "limits", near="file")
def sandbox_command(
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


@with_settings("evidence", "max_file_mb", near="reports")
def report_command(
    reports: Annotated[list[Path], typer.Argument(metavar="REPORT...", help="JSON reports; several are merged.")],
    settings: Settings,
    output: Annotated[Path | None, output_option("Write the merged JSON report here.", "FILE")] = None,
    plan_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Show this plan's gaps in the HTML.")] = None,
    diagnosis_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Show its causes in the HTML.")] = None,
    format: Annotated[Literal["text", "markdown", "json", "yaml"], typer.Option(help="How to print.")] = "text",
) -> None:
    """Summarise saved reports, merge those of shards, and write JUnit or HTML. Sends nothing.

    Exits as the run did: 0 if all passed, 1 if a case failed or a gate tripped, and 2 if nothing was tested.
    """
    if (plan_file or diagnosis_file) and not settings.html:
        raise InputError("a plan and a diagnosis are shown in the HTML report", remedy="Add --html FILE.")
    report = load_reports(reports, settings)
    # The stored `report` setting names what a run writes, which is usually what is being read here.
    settings = replace(settings, report=output)
    published = publish(report, settings, inputs=reports, plan=plan_file, diagnosis=diagnosis_file)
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


@with_settings("max_file_mb")
def baseline_command(
    reports: Annotated[list[Path], typer.Argument(metavar="REPORT", help="The JSON report of a run, or of shards.")],
    settings: Settings,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="The reason to write, such as a ticket.")] = None,
) -> None:
    """Write a report's failures into the case files as `xfail`, fault by fault.

    A new failure in a marked case is still red. So is a marked case that passes, until you run this again.
    """
    done = baseline(load_reports(reports, settings), [Path(), reports[0].parent], settings, reason=reason)
    for heading, names in (
        ("Marked {} as known to fail", done.marked),
        ("Took the mark off {}, now fixed", done.cleared),
        ("Left {} red: an error is not a verdict on the API", done.errored),
        ("Did not find {} in the files", done.missing),
    ):
        if names:
            typer.echo(heading.format(counted(len(names), "case")) + ":")
        for line in first_lines(names, _MAX_LISTED, "  "):
            typer.echo(printable(line))
    for note in done.notes:
        typer.echo(printable(note))
    typer.echo(f"Wrote {', '.join(map(shown, done.written))}" if done.written else "No case file needed a change.")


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
