"""`--lingtest-analyze`, `--lingtest-ai-generate` and `--lingtest-diagnose`. Under xdist, the controller runs them."""

from pathlib import Path
from typing import Any

import pytest

from pytest_lingtest.ai.assistant import Preview
from pytest_lingtest.ai.summaries import summarize_analysis, summarize_diagnosis, summarize_plan
from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.config.file import shown
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.plugin.settings import hooks_of, settings_of, update_settings
from pytest_lingtest.report.text import printable
from pytest_lingtest.workflows import proposals


class AiSteps:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._here = config.invocation_params.dir
        self._sections: dict[str, str] = {}
        self._gate_failure: str | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """Before xdist starts its workers, and so before anything is collected."""
        steps = (("lingtest_analyze", "analysis", self._analyze), ("lingtest_ai_generate", "plan", self._plan))
        for flag, title, step in steps:
            if (document := self._config.getoption(flag)) and not self._gate_failure:
                try:
                    self._sections[title] = step(self._here / document)
                except Preview as preview:
                    self._sections[title] = str(preview)
                except LingtestError as error:
                    raise pytest.UsageError(f"lingtest: {printable(str(error))}") from None
        if self._gate_failure:
            pytest.exit(f"{self._sections['analysis']}\n{self._gate_failure}", returncode=pytest.ExitCode.TESTS_FAILED)

    def _analyze(self, document: Path) -> str:
        settings = settings_of(self._config)
        output = settings.analysis_file or self._here / proposals.DEFAULT_ANALYSIS
        analysis = proposals.analyze(document, output, settings, hooks=hooks_of(self._config))
        self._gate_failure = proposals.gate(analysis, settings)
        return f"{summarize_analysis(analysis)}\nWrote {shown(output)}"

    def _plan(self, document: Path) -> str:
        settings = settings_of(self._config)
        output = settings.plan_file or self._here / proposals.DEFAULT_PLAN
        spec = self._config.getoption("lingtest_generate") or self._config.getoption("lingtest_spec")
        planned = proposals.plan(document, spec, output, settings, hooks=hooks_of(self._config))
        update_settings(self._config, plan_file=output)
        return f"{summarize_plan(planned)}\nWrote {shown(output)}; none of it runs before `lingtest review`"

    def pytest_lingtest_report(self, report: RunReport) -> None:
        """An error here is printed, and changes no verdict and no exit code."""
        if not self._config.getoption("lingtest_diagnose"):
            return
        settings = settings_of(self._config)
        output = settings.diagnosis_file or self._here / proposals.DEFAULT_DIAGNOSIS
        update_settings(self._config, diagnosis_file=None)  # the HTML report must not show an earlier diagnosis
        try:
            diagnosis = proposals.diagnose(report, output, settings)
            update_settings(self._config, diagnosis_file=output)
            self._sections["diagnosis"] = f"{summarize_diagnosis(diagnosis)}\nWrote {shown(output)}"
        except Preview as preview:
            self._sections["diagnosis"] = str(preview)
        except LingtestError as error:
            self._sections["diagnosis"] = f"No diagnosis was written: {error}"

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._config.getoption("lingtest_diagnose"):
            self._sections.setdefault("diagnosis", "No case ran, so there is nothing to diagnose.")
        for title, text in self._sections.items():
            terminalreporter.section(f"lingtest {title}")
            for line in text.expandtabs().split("\n"):
                terminalreporter.line(printable(line))
