"""The `lingtest` program. Only the module of the command that is run gets imported."""

import gc
import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated

import typer

from pytest_lingtest.cli.output import print_error
from pytest_lingtest.errors import LingtestError

BAD_INPUT = 2


@dataclass(frozen=True)
class _Listing:
    module: str
    panel: str
    summary: str


COMMANDS = {
    "init": _Listing("init", "Cases", "Find the spec, and write settings and cases."),
    "generate": _Listing("generating", "Cases", "Write cases from an OpenAPI spec, keeping your edits."),
    "run": _Listing("running", "Cases", "Run cases against an API."),
    "report": _Listing("running", "Cases", "Show, merge or convert saved reports."),
    "schema": _Listing("generating", "Cases", "Print the JSON Schema of one of our files."),
    "calibrate": _Listing("probing", "Fit to a live server", "Fit the cases' requests to a development server."),
    "explore": _Listing("probing", "Fit to a live server", "Hunt for faults, and write each as a case."),
    "baseline": _Listing("running", "Fit to a live server", "Mark today's failures as expected."),
    "explain": _Listing("generating", "Specs", "Show what is inferred from a spec, and the pins that change it."),
    "diff": _Listing("watching", "Specs", "List the changes between two specs."),
    "health": _Listing("watching", "Specs", "Check that an API is up, and show its trend."),
    "analyze": _Listing("proposing", "With a model", "Find gaps and contradictions in requirements."),
    "ai-generate": _Listing("proposing", "With a model", "Plan tests from requirements or a spec."),
    "review": _Listing("review", "With a model", "Approve, reject or edit what a model proposed."),
    "convert": _Listing("proposing", "With a model", "Turn an approved plan into cases."),
    "diagnose": _Listing("proposing", "With a model", "Explain the failures of a report."),
    "index": _Listing("proposing", "With a model", "Index documents for planning and diagnosis."),
    "export": _Listing("export", "Code and agents", "Turn cases into plain pytest modules."),
    "author": _Listing("authoring", "Code and agents", "Have a model write pytest code, in the sandbox."),
    "sandbox": _Listing("running", "Code and agents", "Run a test file in isolation."),
    "agent": _Listing("authoring", "Code and agents", "Go from requirements to a diagnosed run."),
    "mcp": _Listing("mcp", "Code and agents", "Serve coding agents over the Model Context Protocol."),
}


@contextmanager
def fewer_collections() -> Iterator[None]:
    """For a whole command. Old garbage still goes, which matters to a long `lingtest mcp`."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000, 2, 2)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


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
        module, function = f"pytest_lingtest.cli.commands.{listing.module}", f"{name.replace('-', '_')}_command"
        command = getattr(import_module(module), function) if name == chosen else _listed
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
