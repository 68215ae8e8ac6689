"""Commands that write cases in another form: export and expand."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.cli.options import CasePaths, output_option, with_settings
from pytest_lingtest.cli.output import print_warnings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.expand import expand
from pytest_lingtest.workflows.export import export

Force = Annotated[bool, typer.Option("--force", help="Replace files that a person wrote or changed.")]


@with_settings(
    "selection",
    "secrets",
    "identity",
    "snapshot_strict",
    "plugins",
    "limits",
    without=("shard", "dry_run"),
    near="cases",
)
def export_command(
    cases: CasePaths,
    settings: Settings,
    output: Annotated[Path, output_option("The folder for the modules.", "DIR")],
    force: Force = False,
) -> None:
    """Turn cases into plain pytest modules, which need only pytest, httpx and jsonschema. No model is used."""
    done = export(cases, output, settings, force=force)
    print_warnings(done.warnings)
    typer.echo(f"Wrote {counted(len(done.tests), 'test')} to {output}.")
    typer.echo(f"They read {', '.join(done.variables)} and, if it is set, LINGTEST_HEADER.")


@with_settings("limits", near="cases")
def expand_command(
    cases: CasePaths,
    settings: Settings,
    output: Annotated[Path, output_option("The folder for the files.", "DIR")],
    force: Force = False,
) -> None:
    """Write cases out in full: each variant as a case of its own, and each `like` filled in.

    The folder gives the same verdicts, and needs no lock file. Use it to see what a variant sends, or for other tools.
    """
    done = expand(cases, output, settings, force=force)
    print_warnings(done.warnings)
    typer.echo(f"Wrote {counted(done.cases, 'case')} in {counted(len(done.files), 'file')} to {output}.")
