"""The tools that write files, for a person to review and commit. None of them approves anything."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.cases.format import Kind
from pytest_lingtest.cases.snapshots import snapshots_path
from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.errors import InputError, SafetyError
from pytest_lingtest.generate.regenerate import Layout
from pytest_lingtest.mcp import results
from pytest_lingtest.mcp.arguments import (
    REPORT,
    BaseUrl,
    ClientOptions,
    IncludeMutating,
    Output,
    RetryingClientOptions,
    Selection,
    SendingOptions,
    SpecSource,
    described,
)
from pytest_lingtest.mcp.results import PagedResult, first_few, non_empty
from pytest_lingtest.mcp.session import Session
from pytest_lingtest.mcp.tool import Result, tool
from pytest_lingtest.report.text import one_line
from pytest_lingtest.text.store import read_artifact, write_artifact
from pytest_lingtest.workflows.calibrate import calibrate
from pytest_lingtest.workflows.generate import generate
from pytest_lingtest.workflows.run import run, warnings_of
from pytest_lingtest.workflows.snapshot import snapshot

Cases = Annotated[str, described("A case file, or a folder of them.")]


@dataclass(frozen=True)
class FileTools:
    session: Session

    @tool(reads_only=False, destructive=True)
    def generate_cases(
        self,
        source: SpecSource = None,
        output: Annotated[str, described("A folder, for a file a tag, or a .json file.")] = "cases",
        kinds: Annotated[list[Kind | Literal["all"]] | None, described("By default, happy.")] = None,
        *,
        client: ClientOptions,
    ) -> Result:
        """Write case files from a spec, which `pytest` runs. Existing files are updated, and edits in them are kept."""
        session = self.session
        if not source:
            source, client = session.loaded_source(client)
        layout = Layout.of(session.bounds.writable(output))
        if not layout.by_tag:
            session.json_output(output)
        # A symbolic link among the files that may be written must not lead out of the folder.
        for path in (layout.saved_spec, *(Path(output).iterdir() if Path(output).is_dir() else ())):
            if path.is_symlink() and path.suffix.lower() == ".json":
                session.bounds.writable(path)
        with session.reading_specs(client, source) as settings:
            outcome = generate(source, Path(output), settings, kinds=kinds or ())
        changes = outcome.changes
        counts = {"cases": len(outcome.cases), "skipped": sum(bool(case.skip) for case in outcome.cases)}
        return (
            counts
            | {name: len(getattr(changes, name)) for name in ("added", "updated", "removed")}
            | non_empty(
                changedFiles=first_few([path.as_posix() for path in outcome.changed], 30),
                conflicts=first_few([f"{name}: {note}" for name, note in (changes.conflicts | changes.gone).items()]),
                warnings=first_few(outcome.warnings),
                notices=outcome.notices,
                next="Call calibrate_cases to fit them to a development server, or run_cases.",
            )
        )

    @tool(reads_only=False, destructive=True, idempotent=False)
    def calibrate_cases(
        self,
        cases: Cases = "cases",
        baseUrl: BaseUrl = None,
        maxRequests: Annotated[int, described("It keeps what it has learnt by then.", ge=1)] = 5000,
        *,
        client: SendingOptions,
    ) -> PagedResult:
        """Fit generated cases to a development server. Sends writes and cleans up; never edits an expectation."""
        session = self.session
        path = session.bounds.writable(cases)
        with session.target(client, baseUrl, writes=True) as target:
            # Calibration saves its work when it reaches its own limit, but not when the server's budget stops it.
            most = min(maxRequests, target.settings.max_requests or maxRequests, session.bounds.requests_left or 1)
            outcome = calibrate([path], replace(target.settings, max_requests=most), target=target)
        summary = dict(Counter(case.status for case in outcome.cases), requests=outcome.requests) | non_empty(
            changedFiles=first_few([path.as_posix() for path in outcome.changed], 30),
            stopped=outcome.stopped and outcome.stopped.replace("--max-requests", "maxRequests"),
            leftOnServer=results.leftovers(outcome.leftovers),
            notices=outcome.notes,
        )
        noted = (case for case in outcome.cases if case.note.strip())
        notes = [{"case": case.case_id, "fate": case.status, "note": one_line(case.note, 300)} for case in noted]
        return PagedResult(summary, "notes", notes)

    @tool(reads_only=False, destructive=True, idempotent=False)
    def run_cases(
        self,
        cases: Cases = "cases",
        baseUrl: BaseUrl = None,
        includeMutating: IncludeMutating = False,
        output: Output = REPORT,
        rerunFailed: Annotated[bool, described("Only the cases that are red in the report at output.")] = False,
        *,
        selection: Selection,
        client: RetryingClientOptions,
    ) -> PagedResult:
        """Run case files, or some cases, with reads only by default, and save the report for diagnose_failures."""
        session = self.session
        suites, path = load_suites([session.bounds.readable(cases)], session.settings), session.json_output(output)
        if path.exists():
            self._refuse_unless_report(path)
        filters, warnings = selection.as_settings() | non_empty(rerun_failed=output * rerunFailed), warnings_of(suites)
        with session.target(client, baseUrl, writes=includeMutating) as target:
            report = run(suites, replace(target.settings, **filters), target=target, on_warning=warnings.append)
        write_artifact(path, report)
        result = results.of_run(report, mutating=includeMutating)
        result.summary.update(non_empty(report=output, warnings=first_few(warnings)))
        return result

    @tool(reads_only=False, destructive=True, idempotent=False)
    def snapshot_cases(
        self,
        cases: Cases = "cases",
        baseUrl: BaseUrl = None,
        includeMutating: IncludeMutating = False,
        update: Annotated[bool, described("Accept the changes. Only for changes that the user has asked for.")] = False,
        *,
        selection: Selection,
        client: RetryingClientOptions,
    ) -> Result:
        """Run the green cases three times, with reads only by default, and record what their replies hold.

        Every later run checks that. Without update it only adds, and lists the replies that have changed.
        """
        session = self.session
        path = session.bounds.writable(cases)
        for suite in load_suites([path], session.settings):
            assert suite.path is not None
            session.bounds.before_write(snapshots_path(suite.path))
        with session.target(client, baseUrl, writes=includeMutating) as target:
            outcome = snapshot(
                [path], replace(target.settings, **selection.as_settings()), update=update, target=target
            )
        return results.of_snapshot(outcome, mutating=includeMutating)

    def _refuse_unless_report(self, path: Path) -> None:
        try:
            read_artifact(path, RunReport, self.session.settings)
        except InputError:
            remedy = "Choose another output."
            raise SafetyError("this is not a report, so it is left alone", where=path, remedy=remedy) from None
