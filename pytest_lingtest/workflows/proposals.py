"""Ask a model for a proposal: an analysis, a plan or a diagnosis."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeVar

from pytest_lingtest.ai.analysis import analyze_document
from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.ai.diagnosis import diagnose_report
from pytest_lingtest.ai.knowledge import Knowledge
from pytest_lingtest.ai.operations import describe_operation
from pytest_lingtest.ai.planning import Planner
from pytest_lingtest.ai.requirements import Requirements, document_batches, spec_batches
from pytest_lingtest.artifacts.proposals import Analysis, Diagnosis, Plan, Proposal
from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.spec.sources import is_url
from pytest_lingtest.text.files import read_text, refuse_overwrite, relative_path
from pytest_lingtest.text.store import read_artifact, write_artifact
from pytest_lingtest.workflows.background import background_of
from pytest_lingtest.workflows.discovery import is_spec
from pytest_lingtest.workflows.hooks import open_spec
from pytest_lingtest.workflows.planned import converter_for, generated_suites, open_document

P = TypeVar("P", bound=Proposal)
DEFAULT_ANALYSIS = Path("analysis.json")
DEFAULT_PLAN = Path("ai-cases.json")
DEFAULT_DIAGNOSIS = Path("diagnosis.json")


def use_assistant(assistant: Assistant | None, settings: Settings) -> AbstractContextManager[Assistant]:
    """The caller's assistant, which stays open, or else a new one."""
    return nullcontext(assistant) if assistant else Assistant(settings)


def read_previous(output: Path | None, model: type[P], settings: Settings) -> P | None:
    """What the output holds now. It has people's decisions in it, so one that cannot be read is not replaced."""
    if output is None:
        return None
    # Checked first, since model calls cost money.
    if output.is_dir() or any(map(Path.is_file, output.parents)):
        problem = "this is a folder" if output.is_dir() else "a file stands where its folder should be"
        raise InputError(problem, where=output, remedy="Name a file to write.")
    if not output.is_file() or not output.stat().st_size:
        return None
    try:
        return read_artifact(output, model, settings)
    except InputError as error:
        remedy = f"{error.remedy or ''} The file was left as it is; mend it, or choose another output.".strip()
        raise type(error)(error.problem, where=error.where, remedy=remedy) from None


def name_in_output(output: Path | None, path: Path) -> str:
    """How the output names a file that it refers to."""
    return relative_path(path, output.parent if output else Path())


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
        is_partial = settings.fail_on and analysis.unanswered
        return (
            "A part of the document was not analysed, so it may have such findings. Run again." if is_partial else None
        )
    return (
        f"Open findings of severity {settings.fail_on} or higher: {', '.join(finding.id for finding in blocking)}. "
        "Mark each as resolved or accepted with `lingtest review`."
    )


def plan(
    document: Path | None,
    spec: str | Path | None,
    output: Path | None,
    settings: Settings,
    *,
    operations: Sequence[str] = (),
    cases: Path | None = None,
    assistant: Assistant | None = None,
    hooks: Any = None,
) -> Plan:
    """Plan tests. The document may be a spec. `operations` narrows the spec by id, tag or "METHOD /path".

    The plan uses the resources of the generated `cases`.
    """
    refuse_overwrite(output, [document, spec, settings.config])
    if document and is_spec(document, settings) and (spec is None or Path(spec).resolve() == document.resolve()):
        document, spec = None, document
    text = open_document(document, settings, hooks) if document else None
    api = open_spec(spec, settings, hooks) if spec else None
    spec_file = Path(spec) if spec and not is_url(str(spec)) else None
    names = {"document": name_in_output(output, document)} if document else {}
    if api:
        names["spec"] = name_in_output(output, spec_file) if spec_file else api.source
    chosen, before = _matching_operations(api, operations), read_previous(output, Plan, settings)
    knowledge = Knowledge(settings, output.parent if output else Path(), without=[document, output])
    with use_assistant(assistant, settings) as assistant:
        limits, mask = assistant.token_limits("plan"), assistant.masker.mask
        if text:
            text = text.masked(mask)
            batches = list(document_batches(text, api, chosen, limits, settings.embedding_model))
            requirements = Requirements.of_document(text, names)
        elif api and chosen:
            described = [mask(describe_operation(operation, api)) for operation in chosen]
            batches = list(spec_batches(chosen, described, limits))
            written = read_text(spec_file, settings) if spec_file else ""
            requirements = Requirements.of_spec(chosen, described, written, names)
        else:
            remedy = "Give a document, a spec with operations, or both."
            raise InputError("there is nothing to plan from", remedy=remedy)
        suites = generated_suites(cases, output.parent if output else Path(), spec_file, settings) if api else []
        converter = converter_for(api, suites, settings) if api else None
        planned = Planner(requirements, converter, assistant, settings).plan(batches, knowledge, before)
    if output:
        write_artifact(output, planned)
    return planned


def _matching_operations(spec: Spec | None, patterns: Sequence[str]) -> list[Operation]:
    def matches(operation: Operation, pattern: str) -> bool:
        names = (operation.key, operation.path, operation.operation_id or "", *operation.tags)
        return any(fnmatchcase(name.lower(), pattern.lower()) for name in names)

    operations = spec.operations if spec else ()
    for pattern in patterns:
        if not any(matches(operation, pattern) for operation in operations):
            remedy = "Give a spec, and an id, a tag or a path of it."
            raise InputError(f"no operation matches {pattern!r}", remedy=remedy)
    return [each for each in operations if not patterns or any(matches(each, pattern) for pattern in patterns)]


def diagnose(
    report: Path | RunReport,
    output: Path | None,
    settings: Settings,
    *,
    spec: str | Path | None = None,
    assistant: Assistant | None = None,
) -> Diagnosis:
    """With no provider chosen, rules explain what they can and the rest is `unknown`."""
    source = report if isinstance(report, Path) else settings.report
    refuse_overwrite(output, [source, spec, settings.config, settings.server_log, settings.old_spec])
    run = read_artifact(report, RunReport, settings) if isinstance(report, Path) else report
    name, before = name_in_output(output, source) if source else None, read_previous(output, Diagnosis, settings)
    knowledge = Knowledge(settings, output.parent if output else Path())
    with use_assistant(assistant, settings) as assistant:
        diagnosis = diagnose_report(run, name, assistant, knowledge, before, background_of(source, spec, settings))
    if output:
        write_artifact(output, diagnosis)
    return diagnosis
