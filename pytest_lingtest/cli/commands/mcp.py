"""`lingtest mcp`."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.cli.options import with_settings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, MissingExtraError


def _change_folder(folder: Path | None) -> Path | None:
    """As with `git -C`, the settings file and all relative paths are then found from there."""
    try:
        os.chdir((folder or Path()).expanduser())
    except OSError as error:
        raise InputError(f"cannot be the server's folder: {error.strerror}", where=folder) from None
    return folder


@with_settings("mcp", "budget_requests", "target", "pace", "model", "limits", without=("app", "preview"))
def mcp_command(
    settings: Settings,
    folder: Annotated[
        Path | None,
        typer.Option(
            help="The folder that tools may read and write, if not this one.", callback=_change_folder, metavar="DIR"
        ),
    ] = None,
) -> None:
    """Serve coding agents over the Model Context Protocol, on standard input and output.

    The folder, `--allow-hosts`, `--allow-writes`, `--read-only` and `--budget-requests` bound every tool.
    """
    if not find_spec("mcp"):
        raise MissingExtraError.of("mcp", "lingtest mcp")
    if folder is None and Path.cwd() == Path.cwd().parent:
        raise InputError("the server would have the whole disk as its folder", remedy="Name the project with --folder.")
    from pytest_lingtest.mcp.server import LingtestServer

    LingtestServer(settings, Path.cwd()).run()
