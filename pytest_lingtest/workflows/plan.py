"""Requirements, a spec or both to a test plan."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.ai.batches import document_batches, spec_batches
from pytest_lingtest.ai.knowledge import Knowledge
from pytest_lingtest.ai.operations import describe_operation
from pytest_lingtest.ai.planning import plan_cases
from pytest_lingtest.ai.requirements import Requirements
from pytest_lingtest.artifacts.plan import Plan
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.spec.sources import is_url
from pytest_lingtest.text.files import read_text, refuse_overwrite
from pytest_lingtest.text.store import write_artifact
from pytest_lingtest.workflows.assistant import name_in_output, open_document, read_previous, use_assistant
from pytest_lingtest.workflows.discovery import is_spec
from pytest_lingtest.workflows.hooks import open_spec

DEFAULT_PLAN = Path("ai-cases.json")


def plan(
    document: Path | None,
    spec: str | Path | None,
    output: Path | None,
    settings: Settings,
    *,
    operations: Sequence[str] = (),
    assistant: Assistant | None = None,
    hooks: Any = None,
) -> Plan:
    """Plan tests. The document may be a spec. `operations` narrows the spec by id, tag or "METHOD /path"."""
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
            batches = list(spec_batches(described, limits))
            written = read_text(spec_file, settings) if spec_file else ""
            requirements = Requirements.of_spec(chosen, described, written, names)
        else:
            raise InputError(
                "there is nothing to plan from", remedy="Give a document, a spec with operations, or both."
            )
        planned = plan_cases(batches, requirements, assistant, knowledge, before)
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
            raise InputError(
                f"no operation matches {pattern!r}", remedy="Give a spec, and an id, a tag or a path of it."
            )
    return [each for each in operations if not patterns or any(matches(each, pattern) for pattern in patterns)]
