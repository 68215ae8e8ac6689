"""Write a run's report files, and decide its exit code."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pytest_lingtest.artifacts.report import RED, RunReport
from pytest_lingtest.config.environment import on_github_actions, read_variable
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LingtestError, SafetyError
from pytest_lingtest.report.coverage import measure_coverage
from pytest_lingtest.report.merge import merge_reports
from pytest_lingtest.report.text import one_line, printable
from pytest_lingtest.text.files import refuse_overwrite, write_texts
from pytest_lingtest.text.wording import counted

_MAX_MISSED = 10
_KINDS_BY_SUFFIX = {".lock": "a lock file", ".snap": "a snapshot file"}
# Reports can quote a spec or a case, so they are told first: JUnit and HTML, our JSON, and that of LingTest 0.2.
_REPORT = re.compile(r'\s*(<(?!<)|\{([^\[{}]|\{[^\[{}]*\})*?("artifact":\s*"report"|"results":\s*\[))')
_KEY_OF_CASES = re.compile(r'"(cases|resources|include|method)"\s*:')
_KEY_OF_A_SPEC = re.compile(r'"(\$ref|components|definitions|properties|responses|schema|type)"\s*:')
_OUR_PAGE = re.compile(r"<!doctype html>.* - lingtest</title>", re.DOTALL)
_UNFINISHED = "the run has not finished, or it ended before it could write its results"

DEFAULT_REPORT = Path("lingtest-report.json")


@dataclass(frozen=True, eq=False, repr=False)
class Published:
    """`gate` says why the run fails regardless of its results. `annotations` are lines for standard output."""

    exit_code: int
    written: tuple[Path, ...] = ()
    gate: str | None = None
    annotations: tuple[str, ...] = ()


def load_reports(paths: Sequence[Path], settings: Settings) -> RunReport:
    from pytest_lingtest.text.store import read_artifact

    reports = [read_artifact(path, RunReport, settings) for path in paths]
    return reports[0] if len(reports) == 1 else merge_reports(reports)


def check_outputs(settings: Settings, inputs: Sequence[Path] = ()) -> None:
    """Refuse outputs that would destroy an input, a case file, a spec or each other. Call it before a long run."""
    names: dict[Path, str] = {}
    for name, value in {"report": settings.report, "junit": settings.junit, "html": settings.html}.items():
        if value:
            path = Path(value)
            refuse_overwrite(path, inputs)
            _refuse_source(path)
            if path.is_dir():
                raise InputError("is a folder", where=path, remedy=f"Give `{name}` the name of a file.")
            if (other := names.setdefault(path.resolve(), name)) != name:
                raise InputError(f"is given for both `{other}` and `{name}`", where=path, remedy="Name two files.")


def _refuse_source(path: Path) -> None:
    if kind := _kind_of_source(path):
        raise SafetyError(f"this is {kind}, so no report replaces it", where=path, remedy="Choose another output path.")


def _kind_of_source(path: Path) -> str | None:
    """By its look and not by parsing, since a file that is broken or half merged is still someone's work."""
    from pytest_lingtest.workflows.discovery import has_openapi_version, head_and_tail

    suffix = path.resolve().suffix.lower()
    if suffix in _KINDS_BY_SUFFIX:
        return _KINDS_BY_SUFFIX[suffix]
    text = head_and_tail(path) if path.is_file() else ""
    if not text.strip() or _REPORT.match(text):
        return None
    is_json = suffix == ".json" or text.lstrip().startswith(("{", "["))
    if has_openapi_version(text):
        return "a spec"
    if is_json and _KEY_OF_CASES.search(text):
        return "a case file"
    is_part = _KEY_OF_A_SPEC.search(text) if is_json else suffix in (".yaml", ".yml")
    return "perhaps a part of a spec" if is_part else None


def publish(
    report: RunReport,
    settings: Settings,
    *,
    inputs: Sequence[Path] = (),
    root: Path | None = None,
    plan: Path | None = None,
    diagnosis: Path | None = None,
) -> Published:
    """Write the files that the settings name. `root` is the folder from which the results name their files.

    The HTML shows the configured plan once it exists. A diagnosis belongs to one run, so it must be named.
    """
    if plan is None and settings.plan_file and settings.plan_file.is_file():
        plan = settings.plan_file
    check_outputs(settings, [*inputs, *filter(None, (plan, diagnosis))])
    stored = [printable(line) for line in (report.gate or "").splitlines()]
    gate = (
        "\n".join(filter(None, (*stored, *_crashed_cleanups(report), _coverage_gate(report, settings.min_coverage))))
        or None
    )
    # People are shown the coverage gate, but the JSON does not keep it: it is worked out again when shards are merged.
    with_gate = report.model_copy(update={"gate": gate})
    # Rendered first, so that a bad plan or diagnosis leaves every file as it was.
    texts = {}
    if settings.junit:
        from pytest_lingtest.report.junit import render_junit

        texts[Path(settings.junit)] = render_junit(report)
    if settings.html:
        texts[Path(settings.html)] = _html(with_gate, settings, plan, diagnosis)
    if settings.report:
        from pytest_lingtest.text.store import write_artifact

        write_artifact(Path(settings.report), report)
    write_texts(texts)
    written = [Path(settings.report), *texts] if settings.report else texts
    lines = _report_to_github(with_gate, root or Path()) if settings.annotations and on_github_actions() else []
    return Published(_exit_code(report, gate), tuple(written), gate, tuple(lines))


def mark_unfinished(page: Path | None) -> None:
    """Replace an earlier run's page, so that a run which is killed does not leave it to be taken for its own."""
    if page and page.is_file():
        from pytest_lingtest.report.html import render_html
        from pytest_lingtest.workflows.discovery import head_and_tail

        if _OUR_PAGE.match(head_and_tail(page)):
            now = datetime.now(UTC).isoformat(timespec="seconds")
            with suppress(LingtestError):  # `publish` reports a file that cannot be written
                write_texts({page: render_html(RunReport(started_at=now, base_url="", stopped=_UNFINISHED))})


def _html(report: RunReport, settings: Settings, plan: Path | None, diagnosis: Path | None) -> str:
    from pytest_lingtest.artifacts.proposals import Diagnosis, Plan
    from pytest_lingtest.report.html import render_html
    from pytest_lingtest.text.store import read_artifact

    return render_html(
        report,
        read_artifact(plan, Plan, settings) if plan else None,
        read_artifact(diagnosis, Diagnosis, settings) if diagnosis else None,
    )


def _exit_code(report: RunReport, gate: str | None) -> int:
    observed = report.observed or []
    if report.count(*RED) or report.stopped or any(test.status in RED for test in observed):
        return 1
    if not report.count("passed", "xfailed") and not observed:
        return 2
    return 1 if gate else 0


def _crashed_cleanups(report: RunReport) -> list[str]:
    """A 5xx is a fault whoever asked. It is known, and fails no run, if a case of that operation is `xfail` for it."""
    known = {result.operation for result in report.results if result.status == "xfailed"}
    crashes = {it.crashed: it for it in report.leftovers if it.crashed and it.crashed not in known}
    return [printable(f"{name} crashed in a cleanup: {it.request}: {it.reason}") for name, it in crashes.items()]


def _coverage_gate(report: RunReport, minimum: float | None) -> str | None:
    if not minimum:
        return None
    if not report.operations:
        return f'Coverage of {minimum:g}% is required, but no case file names a "spec" to measure it against.'
    coverage = measure_coverage(report)
    if coverage.percent >= minimum:
        return None
    missed = coverage.missed
    lines = [f"Coverage is below the required {minimum:g}%: {coverage}.", "Not reached:"]
    lines += [f"  - {one_line(f'{each.operation}: {each.why_not}')}" for each in missed[:_MAX_MISSED]]
    if len(missed) > _MAX_MISSED:
        lines.append(f"  ... and {counted(len(missed) - _MAX_MISSED, 'more operation')}; the HTML report lists all")
    return "\n".join(lines)


def _report_to_github(report: RunReport, root: Path) -> list[str]:
    from pytest_lingtest.report.markdown import annotations, render_markdown

    lines = annotations(report, root, Path(read_variable("GITHUB_WORKSPACE") or "."))
    if summary := read_variable("GITHUB_STEP_SUMMARY"):
        try:
            with Path(summary).open("a", encoding="utf-8") as file:
                file.write(render_markdown(report))
        except OSError as error:
            # A container often inherits the variable without the file. That must not change a verdict.
            lines.append(f"::warning::lingtest could not write the job summary: {error.strerror}")
    return lines
