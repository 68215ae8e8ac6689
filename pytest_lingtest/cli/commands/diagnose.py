"""`lingtest diagnose`."""

from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.ai.summaries import summarize_diagnosis
from pytest_lingtest.cli.assistant import ProviderAlias, assistant_for
from pytest_lingtest.cli.options import output_option, with_settings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.workflows.diagnose import DEFAULT_DIAGNOSIS, diagnose


@with_settings("model", "index_file", "max_file_mb", near="report")
def command(
    report: Annotated[Path, typer.Argument(help="The JSON report of a run.", metavar="REPORT")],
    settings: Settings,
    output: Annotated[Path | None, output_option("The file to write, if not diagnosis.json.", "FILE")] = None,
    base_url: ProviderAlias = None,
) -> None:
    """Explain the failed and errored results of a report, one cause at a time.

    Rules settle the plain causes, also with no provider. The report is never changed.
    """
    output = output or settings.diagnosis_file or DEFAULT_DIAGNOSIS
    with assistant_for(settings, base_url) as assistant:
        diagnosis = diagnose(report, output, settings, assistant=assistant)
    typer.echo(f"{summarize_diagnosis(diagnosis)}\nWrote {output}.")
