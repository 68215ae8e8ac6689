"""Gather a session's results, from xdist's workers too, and publish them once."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest
from pydantic import BaseModel, ConfigDict, Field

from pytest_lingtest.artifacts.report import RED, Leftover, RunReport, TestResult
from pytest_lingtest.config.file import shown
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.plugin.flags import COMMANDS, given_actions
from pytest_lingtest.plugin.messages import format_message, is_error
from pytest_lingtest.plugin.session_end import describe_exit, other_failures, why_stopped
from pytest_lingtest.plugin.settings import hooks_of, settings_of
from pytest_lingtest.report.merge import merge_reports
from pytest_lingtest.report.summary import summarize
from pytest_lingtest.run.hooks import Hooks
from pytest_lingtest.text.wording import listed
from pytest_lingtest.workflows.report import mark_unfinished, publish

# With these, pytest runs no test.
_ONLY_SHOWING = ("collectonly", "setuponly", "help", "markers", "cacheshow", "showfixtures", "show_fixtures_per_test")
_ALL_SKIPPED = "Nothing was tested: every case that was selected was skipped."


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
        self._interruption: BaseException | None = None
        is_showing = any(config.getoption(name, None) for name in _ONLY_SHOWING)
        self._runs_tests = not is_showing and not given_actions(config) & COMMANDS
        if self._runs_tests and not settings_of(config).dry_run:
            mark_unfinished(settings_of(config).html)

    def record(self, result: TestResult, report: pytest.TestReport) -> None:
        """A test that is run again replaces its earlier result."""
        self._results[report.nodeid, getattr(report, "worker_id", "")] = result

    def record_observed(self, test: TestResult | None, report: pytest.TestReport) -> None:
        """None for a test that got nothing from the API."""
        self._observed[report.nodeid, getattr(report, "worker_id", "")] = test

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("error", "E", "ERROR") if is_error(report) else None

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._interruption = excinfo.value

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._config.getoption("xmlpath", None) and any(each.status == "error" for each in self._results.values()):
            from pytest_lingtest.plugin.verdicts import mark_junit_errors

            mark_junit_errors(self._config)
        self._lines += [f"warning: {format_message(warning, self._config)}" for warning in sorted(self.info.warnings)]
        usage_error = self.info.usage_error
        # A shard with no cases still writes a report, for the job that merges them.
        is_expected = (self.info.observes or settings_of(self._config).shard) and not usage_error
        if self._runs_tests:
            try:
                (self._publish if self._results or is_expected else self._replace_earlier)(self._report(session))
            except LingtestError as error:
                usage_error = usage_error or str(error)
        # The session outlives this hook, and the garbage collections at its end would search every result.
        self._results.clear()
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
        stopped = info.stopped or why_stopped(session, self._interruption)
        report = RunReport.model_construct(
            started_at=datetime.fromtimestamp(self._started, UTC).isoformat(timespec="seconds"),
            base_url=", ".join(sorted(info.base_urls - {""} or info.observed_origins)),
            duration_ms=round((time.time() - self._started) * 1000, 1),
            stopped=stopped,
            session_problems=self._session_problems(session, is_stopped=bool(stopped)),
            results=[self._results[key] for key in sorted(self._results)],
            leftovers=sorted(info.leftovers, key=lambda leftover: (leftover.name, leftover.request)),
            operations=info.operations,
            observed=list(filter(None, self._observed.values())) if info.observes else None,
        )
        return merge_reports([report])  # by file and line, whatever the order in which they ran

    def _session_problems(self, session: pytest.Session, *, is_stopped: bool) -> list[str]:
        tests = [*self._results.items(), *self._observed.items()]
        red = {nodeid for (nodeid, _), test in tests if test and test.status in RED}
        problems = list(other_failures(self._config, red))
        if self.info.usage_error:
            problems.append(format_message(self.info.usage_error, self._config))
        if self._results and all(result.status == "skipped" for result in self._results.values()):
            problems.append(_ALL_SKIPPED)
        is_empty_shard = session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and settings_of(self._config).shard
        if session.exitstatus and not (problems or red or is_stopped or is_empty_shard):
            problems.append(describe_exit(session.exitstatus))
        return problems

    def _replace_earlier(self, report: RunReport) -> None:
        """No case ran, so there is nothing to summarise or to gate, but an earlier run's files must not stay."""
        from pytest_lingtest.workflows.run import inputs_of

        settings = replace(settings_of(self._config), min_coverage=None, annotations=False)
        if not settings.dry_run:
            written = publish(report, settings, inputs=[*self.info.inputs, *inputs_of((), settings)]).written
            self._lines += [f"Wrote {shown(path)}" for path in written]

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
        if _ALL_SKIPPED in report.session_problems:
            self._errors.append(_ALL_SKIPPED)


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
