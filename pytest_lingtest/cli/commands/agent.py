"""`lingtest agent`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.agent.pipeline import advance
from pytest_lingtest.agent.steps import Job
from pytest_lingtest.cli.commands.review import review_interactively
from pytest_lingtest.cli.options import output_option, with_settings
from pytest_lingtest.cli.output import print_error
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.workflows.review import open_review


@with_settings(
    "target",
    "pace",
    "model",
    "index",
    "analysis",
    "budget",
    "evidence",
    "limits",
    without=("preview",),
    near="document",
)
def command(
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
    result, reviewed = advance(job, settings, _print_step, restart=restart), set()
    while result.review and result.review not in reviewed and sys.stdin.isatty() and sys.stdout.isatty():
        typer.echo(result.reason)
        reviewed.add(result.review)
        if not _review(result.review, settings):
            break
        result = advance(job, settings, _print_step)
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


def _print_step(step: str, outcome: str) -> None:
    typer.echo(f"{typer.style(f'{step}:', bold=True)} {outcome}")
