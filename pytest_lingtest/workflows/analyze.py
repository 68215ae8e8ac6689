"""A requirements document to its analysis."""

from pathlib import Path
from typing import Any

from pytest_lingtest.ai.analysis import analyze_document
from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.artifacts.analysis import Analysis
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.text.files import refuse_overwrite
from pytest_lingtest.text.store import write_artifact
from pytest_lingtest.workflows.assistant import name_in_output, open_document, read_previous, use_assistant

DEFAULT_ANALYSIS = Path("analysis.json")


def analyze(
    document: Path, output: Path | None, settings: Settings, *, assistant: Assistant | None = None, hooks: Any = None
) -> Analysis:
    """Analyse the document. People's decisions in `output` are kept."""
    refuse_overwrite(output, [document, settings.config])
    text, before = open_document(document, settings, hooks), read_previous(output, Analysis, settings)
    with use_assistant(assistant, settings) as assistant:
        analysis = analyze_document(text, name_in_output(output, document), assistant, before, settings.embedding_model)
    if output:
        write_artifact(output, analysis)
    return analysis


def gate(analysis: Analysis, settings: Settings) -> str | None:
    """Why `fail_on` stops the job, if it does."""
    blocking = analysis.blocking(settings.fail_on) if settings.fail_on else []
    if not blocking:
        return None
    return (
        f"Open findings of severity {settings.fail_on} or higher: {', '.join(finding.id for finding in blocking)}. "
        "Mark each as resolved or accepted with `lingtest review`."
    )
