"""How each kind of proposal is shown, and what a decision does to it."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pytest_lingtest.artifacts import proposals
from pytest_lingtest.artifacts.proposals import Analysis, CaseDiagnosis, Diagnosis, Finding
from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.cases.editor import SuiteEditor
from pytest_lingtest.cases.format import EMPTY_FILE, CaseFile, Origin, SourceRequirement, TestCase
from pytest_lingtest.cases.suite import beside
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import LingtestError, SafetyError
from pytest_lingtest.report.failure import describe
from pytest_lingtest.text.files import write_text
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.store import read_artifact
from pytest_lingtest.workflows import drafts
from pytest_lingtest.workflows.review.base import Decision, FileReview, Item, Review, as_yaml

REJECTED = "rejected in review"


class AnalysisReview(FileReview[Analysis, Finding]):
    model = Analysis
    outcomes: ClassVar[Mapping[Decision, str]] = {"approve": "accepted", "reject": "rejected", "resolve": "resolved"}

    def entries(self) -> Mapping[str, Finding]:
        return {finding.id: finding for _, finding in self.file.findings}

    def item(self, name: str) -> Item:
        category, finding = next(pair for pair in self.file.findings if pair[1].id == name)
        text = f"among: {category}\n{as_yaml(finding, 'status')}"
        lines = self.excerpt(self.file.document, [piece.line for piece in finding.evidence])
        return Item(name, finding.description, finding.status, text, self.file.document, lines)

    def with_entries(self, entries: Mapping[str, Finding]) -> Analysis:
        lists: dict[str, Any] = {
            name: [entries.get(each.id, each) for each in getattr(self.file, name)] for name in proposals.CATEGORIES
        }
        return self.file.model_copy(update=lists)


class DiagnosisReview(FileReview[Diagnosis, CaseDiagnosis]):
    """An item is a cause, which can also be named by one of its cases."""

    model = Diagnosis

    def entries(self) -> Mapping[str, CaseDiagnosis]:
        return {cause: members[0] for cause, members in self.file.causes.items()}

    def members(self, name: str, decision: Decision) -> list[str]:
        causes = {entry.cause for entry in self.file.diagnoses if entry.case_id == name}
        return [*causes] if len(causes) == 1 else super().members(name, decision)

    def item(self, name: str) -> Item:
        first, *_ = members = self.file.causes[name]
        text = f"cases: {', '.join(each.case_id for each in members)}\n"
        text += as_yaml(first, "file", "case_id", "cause", "status")
        results = self._report.results if self._report else []
        found = [describe(each) for each in results if (each.file, each.case_id) == (first.file, first.case_id)]
        source = found[0] if found else "(the report cannot be shown)"
        return Item(name, first.diagnosis, first.status, text, self.file.report or "report", source)

    @cached_property
    def _report(self) -> RunReport | None:
        try:
            return read_artifact(beside(self.path.parent, self.file.report or ""), RunReport, self.settings)
        except LingtestError:
            return None

    def with_entries(self, entries: Mapping[str, CaseDiagnosis]) -> Diagnosis:
        updated = [
            entries.get(old.cause, old).changed(file=old.file, case_id=old.case_id) for old in self.file.diagnoses
        ]
        return self.file.model_copy(update={"diagnoses": updated})


class CaseReview(FileReview[CaseFile, TestCase]):
    """The converted cases of a case file, which need a new approval after an edit."""

    model = CaseFile

    def entries(self) -> Mapping[str, TestCase]:
        return {case.id: case for case in self.file.cases if case.origin and case.origin.by == "model"}

    def item(self, name: str) -> Item:
        case = self.entries()[name]
        approved = case.origin and case.origin.approved_by and not case.hand_edited
        state = "approved" if approved else "rejected" if case.skip == REJECTED else "lapsed"
        source = case.source_requirement
        source = source if isinstance(source, SourceRequirement) else SourceRequirement(quote=source or "")
        lines = f'"{source.quote}"\n\n{self.excerpt(source.file, [source.line])}'
        text = as_yaml(case, "origin", "source_requirement")
        return Item(name, case.title, state, text, source.file or "source", lines)

    def decided(self, entry: TestCase, decision: Decision, by: str, at: str) -> TestCase:
        if decision == "reject":
            return entry.changed(skip=REJECTED, origin=Origin(by="model"))
        enabled = entry.changed(skip=ABSENT) if entry.skip == REJECTED else entry
        return enabled.signed("model", approved_by=by, approved_at=at)

    def with_entries(self, entries: Mapping[str, TestCase]) -> CaseFile:
        return self.file.model_copy(update={"cases": [entries.get(case.id, case) for case in self.file.cases]})

    def _open(self) -> CaseFile:
        self._editor = SuiteEditor(self.settings)
        return self._editor.open(self.path).original or EMPTY_FILE

    def _write(self, file: CaseFile) -> None:
        self._editor.open(self.path).content = file
        saved = self._editor.save()
        self.notes += saved.notes
        if saved.overruled:
            problem = f"{', '.join(saved.overruled)} changed while it was being reviewed"
            raise SafetyError(problem, where=self.path, remedy="Review it again.")


class DraftReview(Review):
    """Model-written test code. Approving it makes it a module that pytest collects."""

    suffix = ".py"

    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__(path, settings)
        self._drafts = {draft.id: draft for draft in drafts.load_drafts(path)}

    def ids(self) -> list[str]:
        return list(self._drafts)

    def item(self, name: str) -> Item:
        return Item(name, str(self._drafts[name].path), "pending", self._drafts[name].code)

    def editable(self, name: str) -> str:
        return self._drafts[name].code

    def edit(self, name: str, text: str) -> None:
        write_text(self._drafts[name].path, text)
        [self._drafts[name]] = drafts.load_drafts(self._drafts[name].path)

    def _record(self, decisions: Mapping[str, Decision], by: str, at: str) -> None:
        for name, decision in decisions.items():
            if decision == "approve":
                drafts.accept(self._drafts.pop(name), by)
            else:
                drafts.reject(self._drafts.pop(name))
