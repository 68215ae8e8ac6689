"""The `lingtest` program. Only the module of the command that is run gets imported."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from pytest_lingtest.cli.output import print_error
from pytest_lingtest.cli.streams import StandardStreams
from pytest_lingtest.errors import AnswersDue, LingtestError

BAD_INPUT = 2
ANSWERS_DUE = 3

# name: (its module in commands/, its panel in the help, its summary)
COMMANDS = {
    "init": ("init", "Cases", "Find the spec, and write settings and cases."),
    "generate": ("generating", "Cases", "Write cases from an OpenAPI spec, keeping your edits."),
    "run": ("running", "Cases", "Run cases against an API."),
    "report": ("running", "Cases", "Show, merge or convert saved reports."),
    "expand": ("export", "Cases", "Write cases out in full, each variant as a case of its own."),
    "schema": ("schema", "Cases", "Print the JSON Schema of one of our files."),
    "calibrate": ("probing", "Fit to a live server", "Fit the cases' requests to a development server."),
    "snapshot": ("snapshot", "Fit to a live server", "Record what each reply holds, so that a change is red."),
    "explore": ("probing", "Fit to a live server", "Hunt for faults, and write each as a case."),
    "sweep": ("sweep", "Fit to a live server", "Remove what a killed run left on a server."),
    "baseline": ("running", "Fit to a live server", "Mark today's failures as expected."),
    "explain": ("generating", "Specs", "Show what is inferred from a spec, and the pins that change it."),
    "diff": ("watching", "Specs", "List the changes between two specs."),
    "health": ("watching", "Specs", "Check that an API is up, and show its trend."),
    "analyze": ("proposing", "With a model", "Find gaps and contradictions in requirements."),
    "ai-generate": ("proposing", "With a model", "Plan tests from requirements or a spec."),
    "review": ("review", "With a model", "Approve, reject or edit what a model proposed."),
    "convert": ("proposing", "With a model", "Turn an approved plan into cases."),
    "diagnose": ("proposing", "With a model", "Explain the failures of a report."),
    "index": ("proposing", "With a model", "Index documents for planning and diagnosis."),
    "export": ("export", "Code and agents", "Turn cases into plain pytest modules."),
    "author": ("authoring", "Code and agents", "Have a model write pytest code, in the sandbox."),
    "sandbox": ("running", "Code and agents", "Run a test file in isolation."),
    "agent": ("authoring", "Code and agents", "Go from requirements to a diagnosed run."),
    "mcp": ("mcp", "Code and agents", "Serve coding agents over the Model Context Protocol."),
}


def _spare_the_garbage_collector() -> None:
    """Most objects, such as a spec's, live to the end, and searching them for garbage takes a tenth of the time."""
    gc.set_threshold(500_000, 10, 2)  # it stays on, since `lingtest mcp` runs for a long time
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    if arguments is not None:
        return _run(arguments, "lingtest")
    # The process is ours, not a caller's.
    _spare_the_garbage_collector()
    streams = StandardStreams()
    code = _run(sys.argv[1:], None)
    if loss := streams.loss():
        print_error(f"standard output cannot be written: {loss}")
        return code or BAD_INPUT
    return code


def _run(arguments: Sequence[str], program: str | None) -> int:
    """With no `program`, help and usage errors use the name that the user typed."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a server's text may not fit the console's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        typer.main.get_command(build_app(arguments[0] if arguments else None)).main(list(arguments), program)
    except AnswersDue as due:
        typer.echo(due)
        return ANSWERS_DUE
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
    for name, (module, panel, summary) in COMMANDS.items():
        path, function = f"pytest_lingtest.cli.commands.{module}", f"{name.replace('-', '_')}_command"
        command = getattr(import_module(path), function) if name == chosen else _listed
        app.command(name, short_help=summary, rich_help_panel=panel)(command)
    return app


def _listed() -> None:
    raise typer.BadParameter("the command must come first")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"lingtest {version('pytest-lingtest')}")
        raise typer.Exit


_VERSION = typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)


def _program(version: Annotated[bool, _VERSION] = False) -> None:
    """API tests from specs, as case files that pytest collects."""
