"""Commands that run a LangGraph graph: author and agent."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.agent.author import AuthorOutcome, author
from pytest_lingtest.agent.pipeline import Job, advance
from pytest_lingtest.cli.commands.proposing import exit_on_preview
from pytest_lingtest.cli.commands.review import review_interactively
from pytest_lingtest.cli.options import OPERATION_FILTERS, GeneratedCases, output_option, with_settings
from pytest_lingtest.cli.output import print_error
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.report.failure import describe
from pytest_lingtest.report.text import one_line
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.review import open_review

_WITH_A_MODEL = ("model", "index", "budget", "limits")


@with_settings("target", *OPERATION_FILTERS, "rate_limit", *_WITH_A_MODEL, "sandbox", near="spec")
def author_command(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="The OpenAPI spec: a file or a URL.")],
    settings: Settings,
    output: Annotated[Path, output_option("The folder for the drafts.", "DIR")],
    cases: GeneratedCases = None,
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


@with_settings(
    "target", "pace", "evidence", *_WITH_A_MODEL, "analysis", "diagnosis", without=("preview",), near="document"
)
def agent_command(
    document: Annotated[Path, typer.Argument(metavar="DOC", help="The requirements.")],
    spec: Annotated[str, typer.Option(metavar="SPEC", help="The OpenAPI spec: a file or a URL.")],
    settings: Settings,
    output: Annotated[Path, output_option("The job's folder.", "DIR")] = Path("lingtest-agent"),
    kind: Annotated[list[str] | None, typer.Option(metavar="KIND", help="A kind of case to generate, or all.")] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Begin again, and not from the checkpoint.")] = False,
) -> None:
    """Analyse, plan, wait for your approval, then generate, convert, run, diagnose and report.

    The same command goes on from where the job stopped. Exits as `run` does, and 1 while the job is not finished.
    """
    job = Job(document, spec, output, tuple(kind or ()))
    result, reviewed = advance(job, settings, _print_stage, restart=restart), set()
    while result.review and result.review not in reviewed and sys.stdin.isatty() and sys.stdout.isatty():
        typer.echo(result.reason)
        reviewed.add(result.review)
        if not _review(result.review, settings):
            break
        result = advance(job, settings, _print_stage)
    typer.echo(f"Spent {result.spent}.")
    if result.reason:
        typer.secho(f"Stopped. {result.reason[0].upper()}{result.reason[1:]}", fg="yellow", bold=True)
        first = f"run `lingtest review {shlex.quote(str(result.review))}`, then " if result.review else ""
        typer.echo(f"To go on, {first}run this command again{', without --restart' if restart else ''}.")
    raise typer.Exit(result.exit_code)


def _review(path: Path, settings: Settings) -> bool:
    """Whether the review ended normally, so that the job can go on."""
    try:
        review_interactively(open_review(path, settings))
    except LingtestError as error:
        print_error(error)
    except KeyboardInterrupt:
        typer.echo()
    else:
        return True
    return False


def _print_stage(step: str, outcome: str) -> None:
    typer.echo(f"{typer.style(f'{step}:', bold=True)} {outcome}")
