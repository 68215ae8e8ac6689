"""The approved cases of a plan to a case file."""

from dataclasses import dataclass, field
from pathlib import Path

from pytest_lingtest.ai.conversion import Converted, with_originals
from pytest_lingtest.artifacts.proposals import Plan, PlannedCase
from pytest_lingtest.cases.editor import SuiteEditor
from pytest_lingtest.cases.format import CaseFile, SourceRequirement, TestCase
from pytest_lingtest.cases.masking import with_prose_masked
from pytest_lingtest.cases.suite import Suite, beside, case_files_under, load_suites, with_includes
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.spec.sources import is_url
from pytest_lingtest.text.files import refuse_overwrite, relative_path
from pytest_lingtest.text.store import read_artifact
from pytest_lingtest.workflows.planned import PlanChecker, generated_suites, spec_of

_AUTHOR = "convert"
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
    spec = spec or spec_of(planned, plan)
    refuse_overwrite(output, [spec])
    destination = _Output(output, planned, plan, spec, cases, settings)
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
    checker = destination.checker()
    try:
        converted = destination.put(case, checker.convert(case))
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
        self, path: Path, planned: Plan, plan: Path, spec: str | Path | None, generated: Path | None, settings: Settings
    ) -> None:
        self._path, self._plan, self._spec, self._generated, self._settings = path, plan, spec, generated, settings
        self._planned, self._secrets = planned, redactor_for(settings)
        self._editor = SuiteEditor(settings)
        self._file = self._editor.open(path)
        self._before = load_suites([path], settings)[0] if self._file.original else None
        if self._before and self._before.source.bare_array:
            raise InputError("this file is in LingTest 0.2's format", where=path, remedy="Choose another output.")
        self._checker: PlanChecker | None = None

    def checker(self) -> PlanChecker:
        """Made on first use, so that a plan of manual cases needs no spec."""
        if self._checker is None:
            suites = with_includes(self._generated_suites())
            self._checker = PlanChecker(self._planned, self._plan, self._spec, suites, self._settings)
            self._secrets = self._checker.converter.masker.redactor
        return self._checker

    def _generated_suites(self) -> list[Suite]:
        if self._generated:
            return load_suites([self._generated], self._settings)
        if self._before and self._before.file.generated:
            return [self._before]
        if (self._path.parent / "resources.json").is_file():
            new_output = None if self._before else self._path  # it may be there already, and empty
            paths = [path for path, _ in case_files_under(self._path.parent, self._settings, but=new_output)]
            return load_suites([path for path in paths if path.parent == self._path.parent], self._settings)
        return generated_suites(None, self._plan.parent, self._spec, self._settings)

    def put(self, planned: PlannedCase, converted: Converted) -> TestCase:
        """The later approval wins, and nothing that a person typed into the case file is replaced."""
        case, old = converted.case, self._file.cases.get(planned.id)
        if old and not (old.origin and old.origin.by == "model"):
            raise InputError(f"{self._path} has another case with this id; rename one")
        if old and old.origin and (old.origin.approved_at or "") > (planned.review.at or "") and not old.hand_edited:
            return old
        if old and old.hand_edited:
            raise InputError(f"it was edited in {self._path}; approve it there with `lingtest review`, or delete it")
        for name in converted.resources.keys() & self._file.resources.keys():
            if self._file.resources[name].hand_edited:
                raise InputError(f"its resource {name} was edited in {self._path}; edit the plan, and delete it there")
        source = case.source_requirement
        if isinstance(source, SourceRequirement) and source.file and not is_url(source.file):
            file = relative_path(beside(self._plan.parent, source.file), self._path.parent)
            case = case.changed(source_requirement=source.changed(file=file))
        case = with_prose_masked(case, self._secrets)
        case = case.signed("model", approved_by=planned.review.by or "unknown", approved_at=planned.review.at)
        self._file.put_resources({name: it.signed(_AUTHOR) for name, it in converted.resources.items()})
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

    def save(self) -> tuple[Path | None, list[str]]:
        if self._file.content is None:
            return None, []
        if self._checker:
            self._link(self._file.content, self._checker)
        self._remove_unused_resources()
        return self._path, self._editor.save().notes

    def _link(self, content: CaseFile, checker: PlanChecker) -> None:
        """Name the spec, and include the files that have the missing resources, or else copy those in."""
        folder, known = self._path.parent, {**(self._before.resources if self._before else {}), **content.resources}
        if not content.spec:
            self._file.set_keys(spec=relative_path(checker.spec_path, folder))
        resources = {**checker.converter.resources, **known}
        needed = (name for case in content.cases for name in with_originals(case, resources))
        missing = {name: resources[name] for name in needed if name not in known}
        paths = [suite.path for suite in checker.suites if suite.path and missing.keys() & suite.file.resources.keys()]
        if paths:
            self._file.set_keys(include=[*content.include, *(relative_path(path, folder) for path in paths)])
        else:
            self._file.put_resources(missing)

    def _remove_unused_resources(self) -> None:
        resources = self._file.resources
        used = {name for case in self._file.cases.values() for name in with_originals(case, resources)}
        ours = {name for name, it in resources.items() if it.origin and it.origin.by == _AUTHOR and not it.hand_edited}
        if unused := ours - used:
            self._file.set_keys(resources={name: it for name, it in resources.items() if name not in unused})
