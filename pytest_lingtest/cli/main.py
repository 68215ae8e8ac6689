"""The `lingtest` program. Only the command that is run gets imported."""

import io
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated

import typer

from pytest_lingtest.cli.garbage import fewer_collections
from pytest_lingtest.cli.output import print_error
from pytest_lingtest.errors import LingtestError

BAD_INPUT = 2


@dataclass(frozen=True)
class _Listing:
    panel: str
    summary: str


COMMANDS = {
    "init": _Listing("Cases", "Find the spec, and write settings and cases."),
    "generate": _Listing("Cases", "Write cases from an OpenAPI spec, keeping your edits."),
    "run": _Listing("Cases", "Run cases against an API."),
    "report": _Listing("Cases", "Show, merge or convert saved reports."),
    "schema": _Listing("Cases", "Print the JSON Schema of one of our files."),
    "calibrate": _Listing("Fit to a live server", "Fit the cases' requests to a development server."),
    "explore": _Listing("Fit to a live server", "Hunt for faults, and write each as a case."),
    "baseline": _Listing("Fit to a live server", "Mark today's failures as expected."),
    "explain": _Listing("Specs", "Show what is inferred from a spec, and the pins that change it."),
    "diff": _Listing("Specs", "List the changes between two specs."),
    "health": _Listing("Specs", "Check that an API is up, and show its trend."),
    "analyze": _Listing("With a model", "Find gaps and contradictions in requirements."),
    "ai-generate": _Listing("With a model", "Plan tests from requirements or a spec."),
    "review": _Listing("With a model", "Approve, reject or edit what a model proposed."),
    "convert": _Listing("With a model", "Turn an approved plan into cases."),
    "diagnose": _Listing("With a model", "Explain the failures of a report."),
    "index": _Listing("With a model", "Index documents for planning and diagnosis."),
    "export": _Listing("Code and agents", "Turn cases into plain pytest modules."),
    "author": _Listing("Code and agents", "Have a model write pytest code, in the sandbox."),
    "sandbox": _Listing("Code and agents", "Run a test file in isolation."),
    "agent": _Listing("Code and agents", "Go from requirements to a diagnosed run."),
    "mcp": _Listing("Code and agents", "Serve coding agents over the Model Context Protocol."),
}


@fewer_collections()
def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a server's words may not fit the console's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        typer.main.get_command(build_app(arguments[0] if arguments else None)).main(arguments, "lingtest")
    except LingtestError as error:
        print_error(error)
        return BAD_INPUT
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    return 0


def build_app(chosen: str | None) -> typer.Typer:
    """The program with the chosen command loaded, and the others only listed."""
    app = typer.Typer(
        callback=_program,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, listing in COMMANDS.items():
        module = f"pytest_lingtest.cli.commands.{name.replace('-', '_')}"
        command = import_module(module).command if name == chosen else _listed
        app.command(name, short_help=listing.summary, rich_help_panel=listing.panel)(command)
    return app


def _listed() -> None:
    raise typer.BadParameter("the command must come first")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"lingtest {version('pytest-lingtest')}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """API tests from specs, as case files that pytest collects."""
