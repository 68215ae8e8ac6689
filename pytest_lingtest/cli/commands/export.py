"""`lingtest export`."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.cli.options import CasePaths, output_option, with_settings
from pytest_lingtest.cli.output import print_warnings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.export import export


@with_settings("selection", "secrets", "identity", "plugins", "limits", without=("shard", "dry_run"), near="cases")
def export_command(
    cases: CasePaths,
    settings: Settings,
    output: Annotated[Path, output_option("The folder for the modules.", "DIR")],
    force: Annotated[bool, typer.Option("--force", help="Replace files that a person wrote or changed.")] = False,
) -> None:
    """Turn cases into plain pytest modules, which need only pytest, httpx and jsonschema. No model is used."""
    done = export(cases, output, settings, force=force)
    print_warnings(done.warnings)
    typer.echo(f"Wrote {counted(len(done.tests), 'test')} to {output}.")
    typer.echo(f"They read {', '.join(done.variables)} and, if it is set, LINGTEST_HEADER.")
