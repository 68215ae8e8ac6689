"""`lingtest schema`."""

from typing import Annotated, Literal

import typer

from pytest_lingtest.artifacts.catalog import NAMES, json_schema
from pytest_lingtest.cli.output import print_data


def schema_command(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(NAMES)}.")],
    format: Annotated[Literal["json", "yaml"], typer.Option(help="How to print it.")] = "json",
) -> None:
    """Print the JSON Schema of one of our files, for an editor or a validator."""
    print_data(json_schema(name), format)
