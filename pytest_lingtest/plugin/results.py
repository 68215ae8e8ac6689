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
from pytest_lingtest.plugin.messages import format_message, is_error
from pytest_lingtest.plugin.settings import hooks_of, settings_of
from pytest_lingtest.report.merge import merge_reports
from pytest_lingtest.report.summary import summarize
from pytest_lingtest.run.hooks import Hooks
from pytest_lingtest.text.wording import listed
from pytest_lingtest.workflows.report import publish


class RunInfo(BaseModel):
    """What the report needs besides the results. `usage_error` is invalid input that stopped cases from running."""

    model_config = ConfigDict(defer_build=True)

    base_urls: set[str] = Field(default_factory=set)
    operations: dict[str, list[str]] = Field(default_factory=dict)
    leftovers: list[Leftover] = Field(default_factory=list)
    inputs: set[Path] = Field(default_factory=set)
    warnings: set[str] = Field(default_factory=set)
    stopped: str | None = None
    usage_error: str | None = None
    observes: bool = False
    observed_origins: set[str] = Field(default_factory=set)
    ignored_origins: set[str] = Field(default_factory=set)

    def merge(self, other: "RunInfo") -> None:
        self.base_urls |= other.base_urls
        self.operations |= other.operations
        self.leftovers += other.leftovers
        self.inputs |= other.inputs
        self.warnings |= other.warnings
        self.stopped = self.stopped or other.stopped
        self.usage_error = self.usage_error or other.usage_error
        self.observed_origins |= other.observed_origins
        self.ignored_origins |= other.ignored_origins


class WorkerRecorder:
    """On an xdist worker: sends everything to the controller. Each result is sent at once, to survive a crash."""

    def __init__(self, workeroutput: dict[str, Any]) -> None:
        self.info = RunInfo()
        self._workeroutput = workeroutput

    def record(self, result: TestResult, report: pytest.TestReport) -> None:
        vars(report)["lingtest_result"] = result.model_dump_json(exclude_defaults=True)

    def record_observed(self, test: TestResult | None, report: pytest.TestReport) -> None:
        vars(report)["lingtest_observed"] = test.model_dump_json(exclude_defaults=True) if test else ""

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._workeroutput["lingtest"] = self.info.model_dump_json()


class MainRecorder:
    """Writes the reports, applies the gates, and prints our section of the terminal summary."""

    def __init__(self, config: pytest.Config, started: float) -> None:
        self.info = RunInfo.model_construct()  # building a model's validator takes longer than most reports
        self._config = config
        self._started = started
        self._results: dict[tuple[str, str], TestResult] = {}
        self._observed: dict[tuple[str, str], TestResult | None] = {}
        self._lines: list[str] = []
        self._errors: list[str] = []

    def record(self, result: TestResult, report: pytest.TestReport) -> None:
        """A test that is run again replaces its earlier result."""
        self._results[report.nodeid, getattr(report, "worker_id", "")] = result

    def record_observed(self, test: TestResult | None, report: pytest.TestReport) -> None:
        """None for a test that got nothing from the API."""
        self._observed[report.nodeid, getattr(report, "worker_id", "")] = test

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("error", "E", "ERROR") if is_error(report) else None

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._config.getoption("xmlpath", None) and any(each.status == "error" for each in self._results.values()):
            from pytest_lingtest.plugin.verdicts import mark_junit_errors

            mark_junit_errors(self._config)
        self._lines += [f"warning: {format_message(warning, self._config)}" for warning in sorted(self.info.warnings)]
        usage_error = self.info.usage_error
        nothing_ran = self._config.getoption("setuponly", False) or self._config.getoption("collectonly")
        # A shard with no cases still writes a report, for the job that merges them.
        is_expected = (self.info.observes or settings_of(self._config).shard) and not usage_error
        if (self._results or is_expected) and not nothing_ran:
            try:
                self._publish(self._report(session))
            except LingtestError as error:
                usage_error = str(error)
        passing = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
        if usage_error:
            self._errors.append(format_message(usage_error, self._config))
        if self._errors and passing:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR if usage_error else pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._lines or self._errors:
            terminalreporter.section("lingtest")
        for line in self._lines:
            terminalreporter.line(line)
        for problem in self._errors:
            terminalreporter.line(problem, red=True, bold=True)

    def _report(self, session: pytest.Session) -> RunReport:
        info = self.info
        interrupted = session.exitstatus == pytest.ExitCode.INTERRUPTED
        halted = session.shouldfail or session.shouldstop or interrupted
        report = RunReport.model_construct(
            started_at=datetime.fromtimestamp(self._started, UTC).isoformat(timespec="seconds"),
            base_url=", ".join(sorted(info.base_urls - {""} or info.observed_origins)),
            duration_ms=round((time.time() - self._started) * 1000, 1),
            stopped=info.stopped or ((halted if isinstance(halted, str) else "interrupted") if halted else None),
            results=[self._results[key] for key in sorted(self._results)],
            leftovers=sorted(info.leftovers, key=lambda leftover: (leftover.name, leftover.request)),
            operations=info.operations,
            observed=list(filter(None, self._observed.values())) if info.observes else None,
        )
        return merge_reports([report])  # by file and line, whatever the order in which they ran

    def _publish(self, report: RunReport) -> None:
        if settings_of(self._config).dry_run:
            from pytest_lingtest.report.dry_run import describe_dry_run

            self._lines.append(describe_dry_run(report))
            return
        if (hooks := Hooks(hooks_of(self._config))).has("report"):
            from pytest_lingtest.workflows.run import call_report_hook  # a session that only observes has no engine

            report = call_report_hook(report, hooks)
        settings = settings_of(self._config)  # a reporter may have changed them
        published = publish(
            report,
            settings,
            diagnosis=settings.diagnosis_file if self._config.getoption("lingtest_diagnose") else None,
            inputs=sorted(self.info.inputs),
            root=self._config.invocation_params.dir,
        )
        self._lines += filter(None, (summarize(report, with_totals=False), *published.annotations))
        if report.observed == [] and (ignored := sorted(self.info.ignored_origins)):
            advice = "If the API is there, name it with --lingtest-base-url."
            self._lines.append(format_message(f"Ignored: requests to {listed(ignored, 3)}. {advice}", self._config))
        self._lines += [f"Wrote {shown(path)}" for path in published.written]
        if published.gate:
            self._errors.append(published.gate)
        if report.results and report.count("skipped") == len(report.results):
            self._errors.append("Nothing was tested: every case that was selected was skipped.")


_RECORDER = pytest.StashKey[WorkerRecorder | MainRecorder]()


def recorder_of(config: pytest.Config, started: float | None = None) -> WorkerRecorder | MainRecorder:
    """This process's recorder, which is registered on first use."""
    if _RECORDER not in config.stash:
        if (workeroutput := getattr(config, "workeroutput", None)) is None:
            config.stash[_RECORDER] = MainRecorder(config, started or time.time())
        else:
            config.stash[_RECORDER] = WorkerRecorder(workeroutput)
        config.pluginmanager.register(config.stash[_RECORDER], "lingtest-recorder")
    return config.stash[_RECORDER]
