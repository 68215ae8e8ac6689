"""What a plan is checked against: the generated cases, and the documents that it quotes."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pytest_lingtest.ai.conversion import Converted, Converter
from pytest_lingtest.ai.documents.quotes import Quotes
from pytest_lingtest.ai.documents.reading import Document, plain_document, read_document
from pytest_lingtest.ai.masking import Masker
from pytest_lingtest.ai.operations import describe_operation
from pytest_lingtest.ai.requirements import Requirements
from pytest_lingtest.artifacts.proposals import Plan, PlannedCase
from pytest_lingtest.cases.format import SourceRequirement
from pytest_lingtest.cases.masking import unwritten_secrets
from pytest_lingtest.cases.suite import Suite, beside, load_suite, load_suites, suite_of, with_includes
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.model import ApiModel
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.sources import is_url
from pytest_lingtest.text.files import read_text
from pytest_lingtest.workflows.generate import build_cases
from pytest_lingtest.workflows.hooks import open_spec, parse_document


def open_document(path: Path, settings: Settings, hooks: object = None) -> Document:
    text = parse_document(path, settings, hooks)
    if text is None:
        return read_document(path, settings)
    if not text.strip():
        raise InputError("the document holds no text", where=path)
    return plain_document(text)


def generated_suites(cases: Path | None, near: Path, spec: str | Path | None, settings: Settings) -> list[Suite]:
    """Those in `cases`, or else in the folder cases/ in `near`, if it was generated from this spec."""
    main = near / "cases" / "resources.json"
    if cases is None and spec and main.is_file():
        theirs = load_suite(main, settings).spec_path
        cases = main.parent if theirs and theirs.resolve() == Path(spec).resolve() else None
    return with_includes(load_suites([cases], settings)) if cases else []


def converter_for(spec: Spec, suites: Sequence[Suite], settings: Settings) -> Converter:
    """With no suites, the cases are generated afresh."""
    suites = suites or [suite_of(build_cases(spec, settings))]
    resources = {name: resource for suite in suites for name, resource in suite.resources.items()}
    secrets = unwritten_secrets(redactor_for(settings), [spec.bundled(), *(suite.file for suite in suites)])
    generated = [case for suite in suites for case in suite.cases]
    return Converter(ApiModel(spec, settings), generated, resources, Masker(secrets))


def spec_of(plan: Plan, path: Path) -> str | Path | None:
    return plan.spec if not plan.spec or is_url(plan.spec) else beside(path.parent, plan.spec)


class Sources:
    """Finds a plan's quotes as the documents are now, whoever wrote the plan."""

    def __init__(self, plan: Plan, path: Path, settings: Settings) -> None:
        self._plan, self._path, self._settings = plan, path, settings
        self._in_document, self._in_spec = cache(self._read_document), cache(self._read_spec)

    def locate(self, case: PlannedCase, spec: Spec, spec_path: Path) -> SourceRequirement:
        """The case's requirement, with the line that it is on. Raises InputError if it is not there."""
        source, plan = case.source_requirement, self._plan
        name = None if source.file and source.file == plan.spec else plan.document or source.file
        path = beside(self._path.parent, name) if name and not is_url(name) else None
        if name and path and path.resolve() not in (self._path.resolve(), spec_path.resolve()):
            requirements = self._in_document(name)
            if requirements.holds(source):
                return requirements.relocate(case).source_requirement
            raise InputError(f"its quote is not in {name}: {source.quote!r}")
        # A model saw the operations' outlines, and a person sees the file.
        if self._in_spec(spec, None).find(source.quote) or self._in_spec(spec, spec_path).find(source.quote):
            return source
        raise InputError(f"its quote is not in the spec, and the plan names no other document: {source.quote!r}")

    def _read_document(self, name: str) -> Requirements:
        document = open_document(beside(self._path.parent, name), self._settings)
        return Requirements.of_document(document, {"document": name})

    def _read_spec(self, spec: Spec, path: Path | None) -> Quotes:
        outlines = (describe_operation(operation, spec) for operation in spec.operations)
        return Quotes(plain_document(read_text(path, self._settings) if path else "\n".join(outlines)))


class PlanChecker:
    """Checks and converts a plan's cases, as `convert` and `review` both do."""

    def __init__(
        self, plan: Plan, path: Path, spec: str | Path | None, suites: Sequence[Suite], settings: Settings
    ) -> None:
        saved = next((suite.spec_path for suite in suites if suite.spec_path), None)
        spec_path = Path(spec) if spec and not is_url(str(spec)) else saved
        if spec_path is None:
            remedy = "Give a spec file with --spec, or a folder that `lingtest generate` wrote with --cases."
            raise InputError("there is no spec on disk to check the requests by", where=path, remedy=remedy)
        self.spec_path, self.suites = spec_path, suites
        self.converter = converter_for(open_spec(spec_path, settings), suites, settings)
        self._sources = Sources(plan, path, settings)

    def convert(self, case: PlannedCase) -> Converted:
        source = self._sources.locate(case, self.converter.spec, self.spec_path)
        return self.converter.convert(case.changed(source_requirement=source))
