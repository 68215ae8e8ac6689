"""A person's decisions on what a model proposed."""

from pathlib import Path

from pytest_lingtest.cases.suite import is_case_file
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.files import read_text
from pytest_lingtest.text.jsontext import parse_json
from pytest_lingtest.workflows.drafts import is_draft
from pytest_lingtest.workflows.review.desk import Desk
from pytest_lingtest.workflows.review.kinds import AnalysisDesk, CaseDesk, DiagnosisDesk, DraftDesk, PlanDesk

_DESKS: dict[str, type[Desk]] = {"plan": PlanDesk, "analysis": AnalysisDesk, "diagnosis": DiagnosisDesk}


def open_review(path: Path, settings: Settings) -> Desk:
    """The desk for a file, by what the file is."""
    if is_draft(path):
        return DraftDesk(path, settings)
    text = read_text(path, settings)
    data = parse_json(text, path, settings)
    if isinstance(data, dict) and str(data.get("artifact")) in _DESKS:
        return _DESKS[data["artifact"]](path, settings)
    if is_case_file(text):
        return CaseDesk(path, settings)
    raise InputError("there is nothing to review here", where=path, remedy="Name a plan, an analysis or a diagnosis.")
