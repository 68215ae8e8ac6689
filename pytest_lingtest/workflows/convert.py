"""The approved cases of a plan to a case file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_lingtest.ai.conversion import Converter
from pytest_lingtest.ai.masking import Masker
from pytest_lingtest.artifacts.plan import Plan, PlannedCase
from pytest_lingtest.cases.format import CaseFile, Origin, Resource, TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.suite import (
    Suite,
    beside,
    case_files_under,
    load_suite,
    load_suites,
    suite_of,
    with_includes,
    write_case_file,
)
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.spec.sources import is_url
from pytest_lingtest.text.files import read_text, refuse_overwrite, relative_path
from pytest_lingtest.text.store import read_artifact
from pytest_lingtest.workflows.generate import build_cases
from pytest_lingtest.workflows.hooks import open_spec

_LAPSED = "changed after it was approved; approve it again with `lingtest review`"


@dataclass
class Conversion:
    """What became of each case, by id. `skipped` are converted too. `path` is None if nothing was written."""

    path: Path | None = None
    converted: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    manual: dict[str, str] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)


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
    destination = _Destination(output, plan, spec, cases, settings)
    done = Conversion()
    for case in planned.cases:
        if case.state == "lapsed":
            done.refused[case.id] = _LAPSED
            destination.withdraw(case, f"the planned case {_LAPSED}")
        elif case.state != "approved":
            done.waiting[case.id] = case.state
            destination.withdraw(case, None)
        elif not case.requests:
            done.manual[case.id] = f"{case.title} (it has no request)"
            destination.withdraw(case, None)
        else:
            _convert_one(case, destination, done)
    done.path = destination.save()
    return done


def _convert_one(case: PlannedCase, destination: "_Destination", done: Conversion) -> None:
    converter = destination.converter()
    try:
        converted = destination.put(case, converter.convert(case))
    except InputError as error:
        done.refused[case.id] = str(error)
        destination.withdraw(case, f"refused by `lingtest convert`: {error}")
        return
    done.converted.append(case.id)
    if converted.skip:
        done.skipped[case.id] = converted.skip


class _Destination:
    """The output file as it will be."""

    def __init__(
        self, path: Path, plan: Path, spec: str | Path | None, generated: Path | None, settings: Settings
    ) -> None:
        self._path, self._plan, self._spec, self._generated, self._settings = path, plan, spec, generated, settings
        self._redactor = redactor_for(settings)
        self._before = load_suite(path, settings) if path.is_file() and read_text(path, settings).strip() else None
        if self._before and self._before.source.bare_array:
            raise InputError("this file is in LingTest 0.2's format", where=path, remedy="Choose another output.")
        self._cases = {case.id: case for case in self._before.cases} if self._before else {}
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
            twins = [case for suite in suites for case in suite.cases]
            self._converter = Converter(spec, twins, resources, Masker(self._redactor))
        return self._converter

    def _generated_suites(self) -> list[Suite]:
        if self._generated:
            return load_suites([self._generated], self._settings)
        if self._before and self._before.file.generated:
            return [self._before]
        if (self._path.parent / "resources.json").is_file():
            paths = [path for path, _ in case_files_under(self._path.parent, self._settings)]
            return load_suites([path for path in paths if path.parent == self._path.parent], self._settings)
        return []

    def put(self, planned: PlannedCase, case: TestCase) -> TestCase:
        """The later approval wins, and nothing that a person typed into the case file is replaced."""
        old = self._cases.get(case.id)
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
        case = case.signed("model", approved_by=planned.review.by or "unknown", approved_at=planned.review.at)
        try:
            suite_of(CaseFile(schema_version=1, resources=self._needed([case]), cases=[case]))
        except InputError as error:
            raise InputError(error.problem) from None
        self._cases[case.id] = case
        return case

    def withdraw(self, planned: PlannedCase, reason: str | None) -> None:
        """Stop a case that was converted earlier: with a reason it is skipped, and without one removed."""
        old = self._cases.get(planned.id)
        if old is None or old.origin is None or old.origin.by != "model" or old.hand_edited:
            return
        if reason or (old.origin.approved_at or "") > (planned.review.at or "") > "":
            stopped = old.changed(skip=reason or f"the planned case is {planned.state}")
            self._cases[old.id] = stopped.changed(origin=Origin(by="model", fingerprint=stopped.fingerprint()))
        else:
            del self._cases[old.id]

    def _needed(self, cases: Sequence[TestCase]) -> dict[str, Resource]:
        resources = {**self.converter().resources, **(self._before.resources if self._before else {})}
        return {name: resources[name] for case in cases for name in lineage(case, resources)}

    def save(self) -> Path | None:
        cases = list(self._cases.values())
        if self._before is None and not cases:
            return None
        file = self._before.file if self._before else CaseFile(schema_version=1)
        file = file.model_copy(update={"cases": cases, **(self._links(file, cases) if self._converter else {})})
        suite_of(file, self._path, self._settings)
        write_case_file(self._path, file, self._redactor)
        return self._path

    def _links(self, file: CaseFile, cases: Sequence[TestCase]) -> Mapping[str, Any]:
        """The spec, and the resources that the file lacks: included from where they are, or else copied in."""
        folder, known = self._path.parent, self._before.resources if self._before else {}
        lacking = {name: resource for name, resource in self._needed(cases).items() if name not in known}
        homes = [suite.path for suite in self._suites if suite.path and lacking.keys() & suite.file.resources.keys()]
        links = {
            "spec": file.spec or (self._spec_path and relative_path(self._spec_path, folder)),
            "include": [*file.include, *(relative_path(home, folder) for home in homes)],
            "resources": file.resources if homes else file.resources | lacking,
        }
        return {key: value for key, value in links.items() if value}
