"""`lingtest analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.ai.summaries import summarize_analysis
from pytest_lingtest.cli.assistant import ProviderAlias, assistant_for
from pytest_lingtest.cli.options import output_option, with_settings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.workflows.analyze import DEFAULT_ANALYSIS, analyze, gate


@with_settings("analysis", "model", "embedding_model", "max_file_mb", "plugins", near="document")
def command(
    document: Annotated[Path, typer.Argument(help="Markdown, text, HTML, DOCX, YAML or JSON.", metavar="DOC")],
    settings: Settings,
    output: Annotated[Path | None, output_option("The file to write, if not analysis.json.", "FILE")] = None,
    base_url: ProviderAlias = None,
) -> None:
    """Find ambiguities, contradictions, missing requirements and testability risks in a document.

    Every quote is checked against the document. Findings that a person has marked keep their marks.
    """
    output = output or settings.analysis_file or DEFAULT_ANALYSIS
    with assistant_for(settings, base_url) as assistant:
        analysis = analyze(document, output, settings, assistant=assistant)
    typer.echo(f"{summarize_analysis(analysis)}\nWrote {output}.")
    if stop := gate(analysis, settings):
        typer.echo(stop)
        raise typer.Exit(1)
