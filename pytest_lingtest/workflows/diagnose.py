"""A report to the diagnosis of its failures. The report is only read."""

from pathlib import Path

from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.ai.diagnosis import diagnose_report
from pytest_lingtest.ai.knowledge import Knowledge
from pytest_lingtest.artifacts.diagnosis import Diagnosis
from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.text.files import refuse_overwrite
from pytest_lingtest.text.store import read_artifact, write_artifact
from pytest_lingtest.workflows.assistant import name_in_output, read_previous, use_assistant

DEFAULT_DIAGNOSIS = Path("diagnosis.json")


def diagnose(
    report: Path | RunReport, output: Path | None, settings: Settings, *, assistant: Assistant | None = None
) -> Diagnosis:
    """With no provider chosen, rules explain what they can and the rest is `unknown`."""
    source = report if isinstance(report, Path) else settings.report
    refuse_overwrite(output, [source, settings.config])
    run = read_artifact(report, RunReport, settings) if isinstance(report, Path) else report
    name, before = name_in_output(output, source) if source else None, read_previous(output, Diagnosis, settings)
    knowledge = Knowledge(settings, output.parent if output else Path())
    with use_assistant(assistant, settings) as assistant:
        diagnosis = diagnose_report(run, name, assistant, knowledge, before)
    if output:
        write_artifact(output, diagnosis)
    return diagnosis
