"""Workflow commands that make GitHub Actions annotate the line of each red case."""

from itertools import islice
from pathlib import Path

from more_itertools import roundrobin

from pytest_lingtest.artifacts.report import RunReport, TestResult
from pytest_lingtest.report.causes import group_by_cause
from pytest_lingtest.report.failure import describe
from pytest_lingtest.report.text import one_line, printable
from pytest_lingtest.text.wording import clip

_MAX_ANNOTATIONS = 50
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(report: RunReport, root: Path, workspace: Path) -> list[str]:
    """Files are named from `root` in the report, and from `workspace` on GitHub.

    GitHub shows only the first few annotations of a step, so each cause gets one before any gets a second.
    """
    results = roundrobin(*(cause.results for cause in group_by_cause(report.results)))
    return [_annotation(result, root, workspace) for result in islice(results, _MAX_ANNOTATIONS)]


def _annotation(result: TestResult, root: Path, workspace: Path) -> str:
    fields = {}
    if result.file:
        path = root.resolve() / printable(result.file)
        inside = path.is_relative_to(workspace.resolve())
        fields["file"] = (path.relative_to(workspace.resolve()) if inside else path).as_posix()
        fields["line"] = str(result.line or 1)
    fields["title"] = one_line(f"{result.case_id}: {result.title}" if result.title else result.case_id)
    written = ",".join(f"{name}={value.translate(_IN_PROPERTY)}" for name, value in fields.items())
    return f"::error {written}::{clip(describe(result), 4000).translate(_IN_MESSAGE)}"
