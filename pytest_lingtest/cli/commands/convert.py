"""`lingtest convert`."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.cli.options import output_option, with_settings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.report.text import one_line
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.convert import convert


@with_settings("limits", "plugins", near="plan")
def command(
    plan: Annotated[Path, typer.Argument(help="A plan that has been reviewed.", metavar="PLAN")],
    settings: Settings,
    output: Annotated[Path, output_option("A .json file, or a folder to put planned.json in.")] = Path(
        "planned-cases.json"
    ),
    spec: Annotated[str | None, typer.Option(help="The spec, if not the plan's own.", metavar="SPEC")] = None,
    cases: Annotated[
        Path | None,
        typer.Option(help="Generated cases whose resources to use, if not those beside the output.", metavar="PATH"),
    ] = None,
) -> None:
    """Turn the approved API cases of a plan into ordinary cases, after checking each again.

    Exits 1 if an approved case was refused, or has changed since its approval.
    """
    done = convert(plan, output, settings, spec=spec, cases=cases)
    sections = {
        "Refused": done.refused,
        "Written with skip, for a person to enable": done.skipped,
        "Manual": done.manual,
        "Not approved": done.waiting,
    }
    for heading, reasons in sections.items():
        if reasons:
            typer.echo(f"{heading}:")
        for name, why in reasons.items():
            typer.echo(f"  {one_line(f'{name}: {why}', 300)}")
    if done.path:
        typer.echo(f"Converted {counted(len(done.converted), 'case')} into {done.path}.")
    if done.refused:
        raise typer.Exit(1)
    if not done.converted and not done.manual:
        raise InputError("no case is approved", where=plan, remedy=f"Approve some with `lingtest review {plan}`.")
