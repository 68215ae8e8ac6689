"""`lingtest author`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.agent.author import AuthorOutcome, author
from pytest_lingtest.cli.assistant import exit_on_preview
from pytest_lingtest.cli.options import OPERATION_FILTERS, output_option, with_settings
from pytest_lingtest.cli.output import print_error
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.failure import describe
from pytest_lingtest.report.text import one_line
from pytest_lingtest.text.wording import counted


@with_settings("target", *OPERATION_FILTERS, "rate_limit", "model", "index", "budget", "sandbox", "limits", near="spec")
def command(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="The OpenAPI spec: a file or a URL.")],
    settings: Settings,
    output: Annotated[Path, output_option("The folder for the drafts.", "DIR")],
    cases: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Working cases to learn from, if not freshly generated ones.")
    ] = None,
) -> None:
    """Have a model write pytest code for each operation, and run and repair it in the sandbox.

    Exits 0 if every draft passed, 1 on a suspected bug, a test that was not mended or a spent budget, and 2 if the
    model gave no usable code.
    """
    outcomes = []
    with exit_on_preview():
        for outcome in author(spec, output, settings, _print_step, cases=cases):
            outcomes.append(outcome)
            _print(outcome)
    drafts, bugs = sum(bool(each.draft) for each in outcomes), sum(len(each.bugs) for each in outcomes)
    typer.secho(f"{counted(drafts, 'draft')}, {counted(bugs, 'suspected bug')}. Spent {outcomes[-1].spent}.", bold=True)
    if drafts:
        typer.echo(f"pytest collects a draft once you accept it: lingtest review {shlex.quote(str(output))}")
    if stopped := outcomes[-1].stopped:
        print_error(stopped)
    elif not drafts and not bugs:
        tried = any(not each.skip_reason for each in outcomes)
        print_error("the model wrote no code that could be run" if tried else "there was nothing to write")
        raise typer.Exit(2)
    raise typer.Exit(int(any(each.bugs or each.unfixed for each in outcomes)))


def _print_step(operation: str, line: str) -> None:
    typer.echo(f"{typer.style(one_line(operation), bold=True)}: {one_line(line, 400)}")


def _print(outcome: AuthorOutcome) -> None:
    lines = [f"Passed over: {outcome.skip_reason}"] if outcome.skip_reason else []
    lines += [f"Not mended: {problem}" for problem in outcome.unfixed]
    lines += [f"Wrote {path}" for path in (outcome.draft, outcome.evidence) if path]
    for line in lines:
        _print_step(outcome.operation, line)
    for bug in outcome.bugs:
        ground = "in the model's view" if bug.by_model else "by the gateway's evidence"
        _print_step(outcome.operation, f"Suspected bug in the API, {ground}: {bug.reason}")
        typer.echo("\n".join(f"    {line}".rstrip() for line in describe(bug.result).splitlines()))
