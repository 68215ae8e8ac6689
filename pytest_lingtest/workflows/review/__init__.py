"""A person's decisions on what a model proposed."""

from pathlib import Path

from pytest_lingtest.cases.recognition import is_case_file
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.files import read_text
from pytest_lingtest.text.jsontext import parse_json
from pytest_lingtest.workflows.drafts import is_draft
from pytest_lingtest.workflows.review.base import Review
from pytest_lingtest.workflows.review.kinds import AnalysisReview, CaseReview, DiagnosisReview, DraftReview
from pytest_lingtest.workflows.review.plans import PlanReview

_BY_ARTIFACT: dict[str, type[Review]] = {"analysis": AnalysisReview, "diagnosis": DiagnosisReview}


def open_review(path: Path, settings: Settings, *, cases: Path | None = None, spec: str | None = None) -> Review:
    """The right kind of review for a file. `cases` and `spec` are for a plan."""
    if is_draft(path):
        return DraftReview(path, settings)
    text = read_text(path, settings)
    data = parse_json(text, path, settings)
    if isinstance(data, dict) and data.get("artifact") == "plan":
        return PlanReview(path, settings, cases=cases, spec=spec)
    if isinstance(data, dict) and str(data.get("artifact")) in _BY_ARTIFACT:
        return _BY_ARTIFACT[data["artifact"]](path, settings)
    if is_case_file(text):
        return CaseReview(path, settings)
    raise InputError("there is nothing to review here", where=path, remedy="Name a plan, an analysis or a diagnosis.")
