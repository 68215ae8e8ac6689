"""`lingtest explain`."""

from typing import Annotated, Literal

import typer

from pytest_lingtest.cli.options import SpecArgument, with_settings
from pytest_lingtest.cli.output import print_data, print_warnings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.explanation import render_json, render_mermaid, render_text
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.workflows.explain import explain
from pytest_lingtest.workflows.hooks import open_spec


@with_settings("limits", "plugins")
def command(
    spec: SpecArgument,
    settings: Settings,
    operation: Annotated[
        str | None, typer.Option(help='Only this one: "METHOD /path" or an operationId.', metavar="OP")
    ] = None,
    format: Annotated[Literal["text", "json", "mermaid"], typer.Option(help="How to print.")] = "text",
) -> None:
    """Show an API's entities, what each operation does, where its keys come from, and why it is skipped.

    Each finding names its rule, and the pin in lingtest.toml that changes it. Nothing is sent to the API.
    """
    loaded = open_spec(spec, settings)
    explanation = explain(loaded, settings, operation)
    print_warnings(map(redactor_for(settings).text, loaded.warnings))
    if format == "json":
        print_data(render_json(explanation), format)
    else:
        typer.echo(render_text(explanation) if format == "text" else render_mermaid(explanation))
