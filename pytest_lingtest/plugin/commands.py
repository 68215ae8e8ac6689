"""`--lingtest-calibrate` and `--lingtest-snapshot`: those commands, in the place of the session's tests."""

import sys
from collections.abc import Iterable
from functools import partial
from typing import Any

import pytest

from pytest_lingtest.config.declarations import flags_in
from pytest_lingtest.errors import InputError, LingtestError
from pytest_lingtest.plugin.collection import collect_again
from pytest_lingtest.plugin.execution import CASE, execution_of
from pytest_lingtest.plugin.flags import given_settings
from pytest_lingtest.plugin.messages import format_message
from pytest_lingtest.plugin.results import recorder_of
from pytest_lingtest.plugin.settings import settings_of
from pytest_lingtest.plugin.setups import CaseSetups, LiveSetup
from pytest_lingtest.report.calibration import describe_calibration
from pytest_lingtest.report.recording import describe_recording
from pytest_lingtest.run.signals import termination_as_interrupt
from pytest_lingtest.run.workers import INTERRUPTED
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.calibrate import calibrate
from pytest_lingtest.workflows.snapshot import snapshot
from pytest_lingtest.workflows.snapshot_gaps import is_about_gaps

_WHOLE_FILES = "--lingtest-calibrate works on whole case files"


class Commands:
    def __init__(self, config: pytest.Config, actions: set[str]) -> None:
        self._config, self._actions = config, actions
        self._sections: dict[str, list[str]] = {}
        self._order: dict[pytest.Item, int] = {}
        self._takes_snapshots = bool(actions & {"snapshot", "snapshot-update"})
        self._is_red = False
        self._refuse_other_flags()

    def _refuse_other_flags(self) -> None:
        config, actions = self._config, self._actions
        flag = "--lingtest-calibrate" if "calibrate" in actions else "--lingtest-snapshot"
        if config.getoption("dist", "no") != "no" and config.getoption("tx", None):
            raise pytest.UsageError(f"{flag} runs in one process, and xdist is on. Add -n 0.")
        if "spec" in actions:
            raise pytest.UsageError(f"{flag} needs case files. Use --lingtest-generate instead of --lingtest-spec.")
        if "observe" in actions:
            raise pytest.UsageError(
                f"{flag} runs no test, so there is nothing to observe. Leave out --lingtest-observe."
            )
        given = given_settings(config).keys() - ({"kind"} if "generate" in actions else set())
        if "calibrate" in actions and (filters := [it.flag for it in flags_in("selection") if it.name in given]):
            raise pytest.UsageError(f"{_WHOLE_FILES}. Leave out --lingtest-{filters[0]}.")

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """Before a plugin shuffles them, since the files that are written must not depend on that."""
        self._order[item] = len(self._order)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """None leaves errors of collection, and the flags that only show things, to pytest."""
        config = self._config
        if config.getoption("collectonly") or config.getoption("setuponly", False):
            return None
        if session.testsfailed and not config.getoption("continue_on_collection_errors"):
            return None
        try:
            with termination_as_interrupt():
                self._run(session)
        except LingtestError as error:
            recorder_of(config).info.usage_error = str(error)
        return True

    def _run(self, session: pytest.Session) -> None:
        items = self._cases_in(session.items)
        if not items:
            raise InputError("no API case is selected", remedy="Name the case files, or their folder.")
        if "calibrate" in self._actions:
            _require_whole_files(items)
        execution = execution_of(self._config)
        execution.is_recording, live = False, LiveSetup(execution)
        try:
            goes_on = "calibrate" not in self._actions or self._calibrate(live, CaseSetups.of(live, items))
            if goes_on and self._takes_snapshots:
                if "calibrate" in self._actions:
                    items = self._cases_in(collect_again(session, items))
                self._snapshot(live, CaseSetups.of(live, items))
        finally:
            live.close()

    def _cases_in(self, items: Iterable[pytest.Item]) -> list[pytest.Function]:
        cases = (item for item in items if isinstance(item, pytest.Function) and CASE in item.stash)
        return sorted(cases, key=lambda item: self._order.get(item, len(self._order)))

    def _calibrate(self, live: LiveSetup, setups: CaseSetups) -> bool:
        """False if it was cut short, so that the cases are not yet worth recording."""
        if not self._start("calibrate", live, setups):
            return False
        settings, progress = settings_of(self._config), partial(self._show_progress, "calibrate")
        outcome = calibrate(setups.paths, settings, on_progress=progress, target=live.target, fixtures=setups)
        if self._takes_snapshots and not outcome.stopped:  # they are about to be filled
            outcome.notes = [note for note in outcome.notes if not is_about_gaps(note)]
        self._finish("calibrate", describe_calibration(outcome), outcome.notes, outcome.is_red, outcome.stopped)
        return not outcome.stopped

    def _snapshot(self, live: LiveSetup, setups: CaseSetups) -> None:
        if not self._start("snapshot", live, setups):
            return
        outcome = snapshot(
            setups.paths,
            settings_of(self._config),
            update="snapshot-update" in self._actions,
            on_progress=partial(self._show_progress, "snapshot"),
            target=live.target,
            fixtures=setups,
        )
        lines = [f"warning: {note}" for note in outcome.notes]
        lines += describe_recording(outcome, update_flag="--lingtest-snapshot-update")
        self._finish("snapshot", lines, outcome.notes, outcome.is_red, outcome.stopped)

    def _start(self, command: str, live: LiveSetup, setups: CaseSetups) -> bool:
        if setups.start():
            return True
        reasons = dict.fromkeys(f"  {reason}" for reason in live.obstacles.values() if reason)
        self._finish(command, ["No case could be set up:", *reasons, "No file changed."], [], True, None)
        return False

    def _finish(self, command: str, lines: Iterable[str], notes: list[str], is_red: bool, stopped: str | None) -> None:
        self._sections[command] = [format_message(line, self._config) for line in lines]
        self._is_red |= is_red
        recorder_of(self._config).info.warnings -= set(notes)  # or they would be printed twice
        if stopped == INTERRUPTED:
            pytest.exit(f"lingtest {command} was interrupted")

    def _show_progress(self, command: str, done: int, total: int) -> None:
        reporter = self._config.pluginmanager.get_plugin("terminalreporter")
        if reporter and sys.stdout.isatty():
            reporter.rewrite(f"lingtest {command}: {done}/{total}", erase=True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._is_red and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for command, lines in self._sections.items():
            terminalreporter.section(f"lingtest {command}")
            for line in lines:
                terminalreporter.line(line)


def _require_whole_files(items: list[pytest.Function]) -> None:
    """A repair of a resource changes every case that needs it, selected or not."""
    selected = {(item.stash[CASE].suite, item.stash[CASE].case.id) for item in items}
    for suite in dict.fromkeys(item.stash[CASE].suite for item in items):
        if left_out := sum((suite, case.id) not in selected for case in suite.cases):
            problem = f"{_WHOLE_FILES}, and the selection leaves out {counted(left_out, 'case')}"
            remedy = 'Name files or folders, with no node id, -k, -m, --deselect or --lf. -m "" undoes one in addopts.'
            raise InputError(problem, where=suite.path, remedy=remedy)
