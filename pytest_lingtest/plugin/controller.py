"""xdist's controller, which collects nothing and so learns from its workers whether there are any cases."""

import time
from typing import Any

import pytest


class Controller:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._started = time.time()
        self._workers = 0
        self._has_cases = False

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Number the workers, whose own names are free text."""
        node.workerinput["lingtest_index"] = self._workers
        self._workers += 1

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if result := vars(report).pop("lingtest_result", None):
            from pytest_lingtest.artifacts.report import TestResult
            from pytest_lingtest.plugin.outcome import outcome_of

            self._has_cases = True
            outcome_of(self._config, self._started).record(TestResult.model_validate_json(result), report)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        # xdist can announce a worker's end twice.
        if said := getattr(node, "workeroutput", {}).pop("lingtest", None):
            from pytest_lingtest.plugin.outcome import Circumstances, outcome_of

            outcome_of(self._config, self._started).circumstances.absorb(Circumstances.model_validate_json(said))
        elif error and self._has_cases:
            from pytest_lingtest.plugin.outcome import outcome_of

            stopped = f"the worker {node.gateway.id} died, so its case has no result and may not have been cleaned up"
            outcome_of(self._config, self._started).circumstances.stopped = stopped
