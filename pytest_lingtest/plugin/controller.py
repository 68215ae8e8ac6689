"""Receive results on xdist's controller. It collects nothing, so it loads the rest only when a worker has cases."""

import time
from contextlib import ExitStack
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
        """Give each worker an index, since its id can be any text."""
        node.workerinput["lingtest_index"] = self._workers
        self._workers += 1

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (observed := vars(report).pop("lingtest_observed", None)) is not None:
            from pytest_lingtest.artifacts.report import TestResult
            from pytest_lingtest.plugin.results import recorder_of

            test = TestResult.model_validate_json(observed) if observed else None
            recorder_of(self._config, self._started).record_observed(test, report)
        if result := vars(report).pop("lingtest_result", None):
            from pytest_lingtest.artifacts.report import TestResult
            from pytest_lingtest.plugin.results import recorder_of

            if not self._has_cases:
                from pytest_lingtest.run.signals import termination_as_interrupt

                # On an interruption xdist stops its workers in good order, so that they clean up.
                self._config.add_cleanup((signals := ExitStack()).close)
                signals.enter_context(termination_as_interrupt())
            self._has_cases = True
            recorder_of(self._config, self._started).record(TestResult.model_validate_json(result), report)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        # xdist can announce a worker's end twice.
        if serialized := getattr(node, "workeroutput", {}).pop("lingtest", None):
            from pytest_lingtest.plugin.results import RunInfo, recorder_of

            recorder_of(self._config, self._started).info.merge(RunInfo.model_validate_json(serialized))
        elif error and self._has_cases:
            from pytest_lingtest.plugin.results import recorder_of

            stopped = f"the worker {node.gateway.id} died, so its case has no result and may not have been cleaned up"
            recorder_of(self._config, self._started).info.stopped = stopped
