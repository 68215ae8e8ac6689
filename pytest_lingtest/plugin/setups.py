"""Sets a case's fixtures up without running its test, and keeps them for as long as a command can use them."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pytest

from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.errors import CaseError
from pytest_lingtest.plugin.collection import copy_of
from pytest_lingtest.plugin.execution import CASE, Execution, fixtures_of, result_from_report
from pytest_lingtest.plugin.marks import selection_marks
from pytest_lingtest.report.text import one_line
from pytest_lingtest.run.resources.fixture_values import is_factory
from pytest_lingtest.run.setups import FollowingTarget, SetupFailed, Setups
from pytest_lingtest.run.target import Target

_NEEDS_A_PARAMETER = "has no parameter defined"  # pytest's words


class LiveSetup:
    """The one test that is set up at a time. `obstacles` has, for each key that was tried, why it cannot be."""

    def __init__(self, execution: Execution) -> None:
        self.target = FollowingTarget(lambda: self._view)
        self.obstacles: dict[Hashable, str | None] = {}
        self._execution = execution
        self._item: pytest.Function | None = None
        self._key: Hashable = None
        self._view: Target
        self._in_a_case = ExitStack()
        self._sent_before = 0
        self._gave_a_thing = False

    def prepare(self, item: pytest.Function, key: Hashable, clean_up: Callable[[], object] | None, fresh: bool) -> bool:
        if reason := self.obstacles.get(key):
            raise SetupFailed(reason)
        if key == self._key and not self._gave_a_thing and not (fresh and self._would_be_reset()):
            return False
        if clean_up:
            clean_up()
        self.close(next_item := copy_of(item))
        self._item, self._gave_a_thing = next_item, False
        report = _report(next_item, "setup", partial(next_item.ihook.pytest_runtest_setup, item=next_item))
        self.obstacles[key] = reason = None if report.passed else _reason(next_item, report)
        if reason:
            raise SetupFailed(reason)
        self._key, self._view = key, self._in_a_case.enter_context(self._execution.running(next_item))
        self._sent_before = self._view.sent
        return True

    def _would_be_reset(self) -> bool:
        return self._execution.resets.is_active and self._view.sent > self._sent_before

    def fixture(self, name: str) -> Any:
        """A probe or a repair may ask for one that its case does not have."""
        assert self._item is not None
        values, lookup = [], fixtures_of(self._item)
        call = pytest.CallInfo.from_call(lambda: values.append(lookup(name)), "setup", reraise=_STOPS)
        if call.excinfo and _NEEDS_A_PARAMETER in str(call.excinfo.value):
            raise CaseError(f'the fixture "{name}" is parametrised, and the case does not use it')
        if call.excinfo:
            self._key = None  # pytest keeps the failure until the teardown
            raise SetupFailed(_reason(self._item, _reported(self._item, call)))
        self._gave_a_thing |= values[0] is not None and not is_factory(values[0])
        return values[0]

    def close(self, next_item: pytest.Item | None = None) -> None:
        """Wider fixtures stay, as far as `next_item` shares them."""
        item, self._item, has_worked, self._key = self._item, None, self._key is not None, None
        if item is None:
            return
        try:
            self._in_a_case.close()
            if has_worked:  # a fixture's teardown may read the report of the call
                item.ihook.pytest_runtest_makereport(item=item, call=pytest.CallInfo.from_call(lambda: None, "call"))
        finally:
            _report(item, "teardown", partial(item.ihook.pytest_runtest_teardown, item=item, nextitem=next_item))


class CaseSetups(Setups):
    """The set-ups of the selected cases. Of a parametrised case, the first item counts."""

    def __init__(self, live: LiveSetup, by_file: dict[Path, dict[str, tuple[pytest.Function, Hashable]]]) -> None:
        super().__init__(live.fixture)
        self._live, self._by_file = live, by_file

    @classmethod
    def of(cls, live: LiveSetup, items: Iterable[pytest.Function]) -> "CaseSetups":
        by_file: dict[Path, dict[str, tuple[pytest.Function, Hashable]]] = {}
        for item in items:
            by_file.setdefault(item.path, {}).setdefault(item.stash[CASE].case.id, (item, _key(item)))
        return cls(live, by_file)

    @property
    def paths(self) -> list[Path]:
        return sorted(self._by_file)

    def start(self) -> bool:
        """Set up the first case that can be, so that there is a target. False if none can."""
        return any(self._obstacle(*found) is None for path in self.paths for found in self._by_file[path].values())

    def among(self, suites: Sequence[Suite]) -> Setups:
        return CaseSetups(self._live, {suite.path: self._by_file[suite.path] for suite in suites if suite.path})

    def is_selected(self, case_id: str) -> bool:
        return any(case_id in cases for cases in self._by_file.values())

    def key(self, case_id: str) -> Hashable:
        return self._find(case_id)[1]

    def skip_reason(self, case_id: str) -> str | None:
        return self._obstacle(*self._find(case_id))

    def prepare(
        self, case_id: str | None, clean_up: Callable[[], object] | None = None, *, fresh: bool = False
    ) -> bool:
        return self._live.prepare(*self._find(case_id), clean_up, fresh)

    def _obstacle(self, item: pytest.Function, key: Hashable) -> str | None:
        try:
            if key not in self._live.obstacles:
                self._live.prepare(item, key, None, fresh=False)
        except SetupFailed as failure:
            return str(failure)
        return self._live.obstacles[key]

    def _find(self, case_id: str | None) -> tuple[pytest.Function, Hashable]:
        """A case that calibration has just derived is named after its origin, and gets that one's set-up."""
        name = case_id or ""
        while name:
            if found := next((cases[name] for cases in self._by_file.values() if name in cases), None):
                return found
            name = name.rpartition("_")[0]
        every = [found for cases in self._by_file.values() for found in cases.values()]
        # The one with the most marks and fixtures is the most likely to have the database.
        return max(every, key=lambda it: (self._live.obstacles.get(it[1], "") is None, _size(it[0])))


def _marks(item: pytest.Function) -> list[pytest.Mark]:
    """Those that may change a set-up. Kinds, tags and labels differ from case to case, and do not."""
    labels = {*selection_marks(item.stash[CASE].case), "allure_description", "allure_label"}
    return [mark for mark in copy_of(item).iter_markers() if mark.name not in labels]


def _key(item: pytest.Function) -> Hashable:
    parameters = item.callspec.id if hasattr(item, "callspec") else None
    return item.path.parent, frozenset(item.fixturenames), parameters, repr(_marks(item))


def _size(item: pytest.Function) -> int:
    return len(item.fixturenames) + len(_marks(item))


_STOPS = (KeyboardInterrupt, pytest.exit.Exception)


def _report(item: pytest.Item, when: Literal["setup", "teardown"], hook: Callable[[], None]) -> pytest.TestReport:
    return _reported(item, pytest.CallInfo.from_call(hook, when, reraise=_STOPS))


def _reported(item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
    """Only a failure is logged, so pytest shows its traceback and counts no test."""
    report: pytest.TestReport = item.ihook.pytest_runtest_makereport(item=item, call=call)
    if report.failed:
        item.ihook.pytest_runtest_logreport(report=report)
    return report


def _reason(item: pytest.Item, report: pytest.TestReport) -> str:
    result = result_from_report(item.stash[CASE], report)
    return f"a fixture failed: {one_line(result.error, 200)}" if result.error else f"pytest skips it: {result.reason}"
