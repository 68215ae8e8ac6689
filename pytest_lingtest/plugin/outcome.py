"""Gather a session's results, from xdist's workers too, and publish them once."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest
from pydantic import BaseModel, ConfigDict, Field

from pytest_lingtest.artifacts.report import Leftover, RunReport, TestResult
from pytest_lingtest.config.file import shown
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.plugin.settings import hooks_of, settings_of
from pytest_lingtest.plugin.verdicts import is_error, worded
from pytest_lingtest.report.dry_run import describe_dry_run
from pytest_lingtest.report.merge import merge_reports
from pytest_lingtest.report.summary import summarize
from pytest_lingtest.run.hooks import Hooks
from pytest_lingtest.workflows.report import publish
from pytest_lingtest.workflows.run import call_report_hook


class Circumstances(BaseModel):
    """What a process knows of a run beside its results. `refusal` is bad input, which kept cases from running."""

    model_config = ConfigDict(defer_build=True)

    base_urls: set[str] = Field(default_factory=set)
    operations: dict[str, list[str]] = Field(default_factory=dict)
    leftovers: list[Leftover] = Field(default_factory=list)
    inputs: set[Path] = Field(default_factory=set)
    warnings: set[str] = Field(default_factory=set)
    stopped: str | None = None
    refusal: str | None = None

    def absorb(self, other: "Circumstances") -> None:
        self.base_urls |= other.base_urls
        self.operations |= other.operations
        self.leftovers += other.leftovers
        self.inputs |= other.inputs
        self.warnings |= other.warnings
        self.stopped = self.stopped or other.stopped
        self.refusal = self.refusal or other.refusal


class Forwarder:
    """On an xdist worker: hands everything to the controller. Results go at once, so a crash loses only its own."""

    def __init__(self, workeroutput: dict[str, Any]) -> None:
        self.circumstances = Circumstances()
        self._workeroutput = workeroutput

    def record(self, result: TestResult, report: pytest.TestReport) -> None:
        vars(report)["lingtest_result"] = result.model_dump_json(exclude_defaults=True)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._workeroutput["lingtest"] = self.circumstances.model_dump_json()


class Publisher:
    """Writes the reports, applies the gates, and has our section of the terminal summary."""

    def __init__(self, config: pytest.Config, started: float) -> None:
        self.circumstances = Circumstances()
        self._config = config
        self._started = started
        self._results: dict[tuple[str, str], TestResult] = {}
        self._lines: list[str] = []
        self._problems: list[str] = []

    def record(self, result: TestResult, report: pytest.TestReport) -> None:
        """A test that is run again replaces its earlier result."""
        self._results[report.nodeid, getattr(report, "worker_id", "")] = result

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("error", "E", "ERROR") if is_error(report) else None

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._config.getoption("xmlpath", None) and any(each.status == "error" for each in self._results.values()):
            from pytest_lingtest.plugin.junit import mark_errors

            mark_errors(self._config)
        self._lines += [f"warning: {worded(warning, self._config)}" for warning in sorted(self.circumstances.warnings)]
        refusal = self.circumstances.refusal
        only_looked = self._config.getoption("setuponly", False) or self._config.getoption("collectonly")
        # A shard with no cases still owes its report to the job that merges them.
        if (self._results or (settings_of(self._config).shard and not refusal)) and not only_looked:
            try:
                self._publish(self._report(session))
            except LingtestError as error:
                refusal = str(error)
        passing = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
        if refusal:
            self._problems.append(worded(refusal, self._config))
        if self._problems and passing:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR if refusal else pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines or self._problems:
            terminalreporter.section("lingtest")
        for line in self._lines:
            terminalreporter.line(line)
        for problem in self._problems:
            terminalreporter.line(problem, red=True, bold=True)

    def _report(self, session: pytest.Session) -> RunReport:
        known = self.circumstances
        interrupted = session.exitstatus == pytest.ExitCode.INTERRUPTED
        halted = session.shouldfail or session.shouldstop or interrupted
        report = RunReport(
            started_at=datetime.fromtimestamp(self._started, UTC).isoformat(timespec="seconds"),
            base_url=", ".join(sorted(known.base_urls - {""})),
            duration_ms=round((time.time() - self._started) * 1000, 1),
            stopped=known.stopped or ((halted if isinstance(halted, str) else "interrupted") if halted else None),
            results=[self._results[key] for key in sorted(self._results)],
            leftovers=sorted(known.leftovers, key=lambda leftover: (leftover.name, leftover.request)),
            operations=known.operations,
        )
        return merge_reports([report])  # by file and line, whatever the order in which they ran

    def _publish(self, report: RunReport) -> None:
        if settings_of(self._config).dry_run:
            self._lines.append(describe_dry_run(report))
            return
        report = call_report_hook(report, Hooks(hooks_of(self._config)))
        settings = settings_of(self._config)  # a reporter may have amended them
        published = publish(
            report,
            settings,
            diagnosis=settings.diagnosis_file if self._config.getoption("lingtest_diagnose") else None,
            inputs=sorted(self.circumstances.inputs),
            root=self._config.invocation_params.dir,
        )
        self._lines += filter(None, (summarize(report, with_totals=False), *published.annotations))
        self._lines += [f"Wrote {shown(path)}" for path in published.written]
        if published.gate:
            self._problems.append(published.gate)
        if report.results and report.count("skipped") == len(report.results):
            self._problems.append("Nothing was tested: every case that was selected was skipped.")


_OUTCOME = pytest.StashKey[Forwarder | Publisher]()


def outcome_of(config: pytest.Config, started: float | None = None) -> Forwarder | Publisher:
    """Where this process puts its results."""
    if _OUTCOME not in config.stash:
        workeroutput = getattr(config, "workeroutput", None)
        outcome = Publisher(config, started or time.time()) if workeroutput is None else Forwarder(workeroutput)
        config.stash[_OUTCOME] = outcome
        config.pluginmanager.register(outcome, "lingtest-outcome")
    return config.stash[_OUTCOME]
