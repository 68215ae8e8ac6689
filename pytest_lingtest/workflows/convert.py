"""The approved cases of a plan to a case file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pytest_lingtest.ai.conversion import Converter
from pytest_lingtest.ai.masking import Masker
from pytest_lingtest.artifacts.proposals import Plan, PlannedCase
from pytest_lingtest.cases.editor import SuiteEditor
from pytest_lingtest.cases.format import VERSION, CaseFile, Resource, TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.masking import unwritten_secrets, with_prose_masked
from pytest_lingtest.cases.suite import Suite, beside, case_files_under, load_suites, suite_of, with_includes
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.model import ApiModel
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.spec.sources import is_url
from pytest_lingtest.text.files import refuse_overwrite, relative_path
from pytest_lingtest.text.store import read_artifact
from pytest_lingtest.workflows.generate import build_cases
from pytest_lingtest.workflows.hooks import open_spec

_APPROVAL_EXPIRED = "changed after it was approved; approve it again with `lingtest review`"


@dataclass
class Conversion:
    """The result for each case, by id. `skipped` are converted too. `path` is None if there is no output file."""

    path: Path | None = None
    converted: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    manual: dict[str, str] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def convert(
    plan: Path, output: Path, settings: Settings, *, spec: str | Path | None = None, cases: Path | None = None
) -> Conversion:
    """Other cases in the output stay. Resources come from `cases`, the files beside the output, or the spec."""
    output = output if output.suffix.lower() == ".json" and not output.is_dir() else output / "planned.json"
    refuse_overwrite(output, [plan, spec])
    planned = read_artifact(plan, Plan, settings)
    if not spec and planned.spec:
        spec = planned.spec if is_url(planned.spec) else beside(plan.parent, planned.spec)
    refuse_overwrite(output, [spec])
    destination = _Output(output, plan, spec, cases, settings)
    result = Conversion()
    for case in planned.cases:
        if case.state == "lapsed":
            result.refused[case.id] = _APPROVAL_EXPIRED
            destination.withdraw(case, f"the planned case {_APPROVAL_EXPIRED}")
        elif case.state != "approved":
            result.waiting[case.id] = case.state
            destination.withdraw(case, None)
        elif not case.requests:
            result.manual[case.id] = f"{case.title} (it has no request)"
            destination.withdraw(case, None)
        else:
            _convert_one(case, destination, result)
    result.path, result.notes = destination.save()
    return result


def _convert_one(case: PlannedCase, destination: "_Output", result: Conversion) -> None:
    converter = destination.converter()
    try:
        converted = destination.put(case, converter.convert(case))
    except InputError as error:
        result.refused[case.id] = str(error)
        destination.withdraw(case, f"refused by `lingtest convert`: {error}")
        return
    result.converted.append(case.id)
    if converted.skip:
        result.skipped[case.id] = converted.skip


class _Output:
    """The output file, with the spec and the generated cases that conversion needs."""

    def __init__(
        self, path: Path, plan: Path, spec: str | Path | None, generated: Path | None, settings: Settings
    ) -> None:
        self._path, self._plan, self._spec, self._generated, self._settings = path, plan, spec, generated, settings
        self._secrets = redactor_for(settings)
        self._editor = SuiteEditor(settings)
        self._file = self._editor.open(path)
        self._before = load_suites([path], settings)[0] if self._file.original else None
        if self._before and self._before.source.bare_array:
            raise InputError("this file is in LingTest 0.2's format", where=path, remedy="Choose another output.")
        self._converter: Converter | None = None
        self._suites: Sequence[Suite] = ()
        self._spec_path: Path | None = None

    def converter(self) -> Converter:
        """Made on first use, so that a plan of manual cases needs no spec."""
        if self._converter is None:
            self._suites = with_includes(self._generated_suites())
            saved = next((suite.spec_path for suite in self._suites if suite.spec_path), None)
            self._spec_path = Path(self._spec) if self._spec and not is_url(str(self._spec)) else saved
            if self._spec_path is None:
                remedy = "Give a spec file with --spec, or convert into a folder that `lingtest generate` wrote."
                raise InputError("there is no spec on disk to check the requests by", where=self._plan, remedy=remedy)
            spec = open_spec(self._spec_path, self._settings)
            suites = self._suites or [suite_of(build_cases(spec, self._settings))]
            resources = {name: resource for suite in suites for name, resource in suite.resources.items()}
            generated = [case for suite in suites for case in suite.cases]
            self._secrets = unwritten_secrets(self._secrets, [spec.bundled(), *(suite.file for suite in suites)])
            self._converter = Converter(ApiModel(spec, self._settings), generated, resources, Masker(self._secrets))
        return self._converter

    def _generated_suites(self) -> list[Suite]:
        if self._generated:
            return load_suites([self._generated], self._settings)
        if self._before and self._before.file.generated:
            return [self._before]
        if (self._path.parent / "resources.json").is_file():
            new_output = None if self._before else self._path  # it may be there already, and empty
            paths = [path for path, _ in case_files_under(self._path.parent, self._settings, but=new_output)]
            return load_suites([path for path in paths if path.parent == self._path.parent], self._settings)
        return []

    def put(self, planned: PlannedCase, case: TestCase) -> TestCase:
        """The later approval wins, and nothing that a person typed into the case file is replaced."""
        old = self._file.cases.get(case.id)
        if old and not (old.origin and old.origin.by == "model"):
            raise InputError(f"{self._path} has another case with this id; rename one")
        if old and old.origin and (old.origin.approved_at or "") > (planned.review.at or "") and not old.hand_edited:
            return old
        if old and old.hand_edited:
            raise InputError(f"it was edited in {self._path}; approve it there with `lingtest review`, or delete it")
        source = planned.source_requirement
        if source.file and not is_url(source.file):
            file = relative_path(beside(self._plan.parent, source.file), self._path.parent)
            case = case.changed(source_requirement=source.changed(file=file))
        case = with_prose_masked(case, self._secrets)
        case = case.signed("model", approved_by=planned.review.by or "unknown", approved_at=planned.review.at)
        try:
            suite_of(CaseFile(schema_version=VERSION, resources=self._resources_for([case]), cases=[case]))
        except InputError as error:
            raise InputError(error.problem) from None
        self._file.put_cases([case])
        return case

    def withdraw(self, planned: PlannedCase, reason: str | None) -> None:
        """Disable a case that was converted earlier: with a reason it is skipped, and without one removed."""
        old = self._file.cases.get(planned.id)
        if old is None or old.origin is None or old.origin.by != "model" or old.hand_edited:
            return
        if reason or (old.origin.approved_at or "") > (planned.review.at or "") > "":
            stopped = old.changed(skip=reason or f"the planned case is {planned.state}")
            self._file.put_cases([with_prose_masked(stopped, self._secrets).signed("model")])
        else:
            self._file.remove_case(old.id)

    def _resources_for(self, cases: Sequence[TestCase]) -> dict[str, Resource]:
        resources = {**self.converter().resources, **(self._before.resources if self._before else {})}
        return {name: resources[name] for case in cases for name in lineage(case, resources)}

    def save(self) -> tuple[Path | None, list[str]]:
        if self._file.content is None:
            return None, []
        if self._converter:
            self._link(self._file.content)
        return self._path, self._editor.save().notes

    def _link(self, content: CaseFile) -> None:
        """Name the spec, and include the files that have the missing resources, or else copy those in."""
        folder, known = self._path.parent, self._before.resources if self._before else {}
        if self._spec_path and not content.spec:
            self._file.set_keys(spec=relative_path(self._spec_path, folder))
        missing = {name: it for name, it in self._resources_for(content.cases).items() if name not in known}
        paths = [suite.path for suite in self._suites if suite.path and missing.keys() & suite.file.resources.keys()]
        if paths:
            self._file.set_keys(include=[*content.include, *(relative_path(path, folder) for path in paths)])
        else:
            self._file.put_resources(missing)
