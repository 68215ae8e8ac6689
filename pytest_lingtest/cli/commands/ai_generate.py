"""`lingtest ai-generate`."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.ai.summaries import summarize_plan
from pytest_lingtest.cli.assistant import ProviderAlias, assistant_for
from pytest_lingtest.cli.options import output_option, with_settings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.workflows.plan import DEFAULT_PLAN, plan


@with_settings("model", "index", "limits", "plugins", near="document")
def command(
    settings: Settings,
    document: Annotated[Path | None, typer.Argument(help="The requirements, or a spec.", metavar="DOC")] = None,
    spec: Annotated[str | None, typer.Option(help="The API's spec: a file or a URL.", metavar="SPEC")] = None,
    output: Annotated[Path | None, output_option("The file to write, if not ai-cases.json.", "FILE")] = None,
    operation: Annotated[
        list[str] | None,
        typer.Option(help="Use only operations with this id, tag or path; * is a wildcard.", metavar="PATTERN"),
    ] = None,
    base_url: ProviderAlias = None,
) -> None:
    """Plan functional, boundary, exception and API cases from requirements, a spec or both.

    Nothing in the plan runs until `lingtest review` approves it and `lingtest convert` makes a case of it. Cases that a
    person has reviewed or edited are kept when the plan is made again.
    """
    output = output or settings.plan_file or DEFAULT_PLAN
    with assistant_for(settings, base_url) as assistant:
        planned = plan(document, spec, output, settings, operations=operation or (), assistant=assistant)
    typer.echo(f"{summarize_plan(planned)}\nWrote {output}. Next: lingtest review {output}")
