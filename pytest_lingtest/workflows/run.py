"""Run cases against an API, and report."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from pytest_lingtest.artifacts.report import RunReport, TestResult
from pytest_lingtest.cases.fixtures import fixture_names
from pytest_lingtest.cases.snapshots import snapshots_path
from pytest_lingtest.cases.suite import Suite, with_includes
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.run.auth.authenticator import pin_fits
from pytest_lingtest.run.hooks import Hooks
from pytest_lingtest.run.runner import case_writes
from pytest_lingtest.run.selection import Chosen, select
from pytest_lingtest.run.target import Target
from pytest_lingtest.run.workers import Crew
from pytest_lingtest.text.wording import listed
from pytest_lingtest.workflows.hooks import load_hooks, open_spec

if TYPE_CHECKING:
    from pytest_lingtest.spec.api import Spec


def open_target(settings: Settings) -> Target:
    """A target with the user's plugins."""
    return Target(settings, hooks=load_hooks(settings))


class SpecCache:
    """Loads each spec once, when a case first needs it. Safe to share between threads."""

    def __init__(self, settings: Settings, hooks: Any = None) -> None:
        self._settings, self._hooks = settings, hooks
        self._by_suite: dict[Suite, Spec | None] = {}
        self._by_path: dict[Path, Spec] = {}
        self._lock = threading.Lock()

    def add(self, suite: Suite, spec: "Spec | None") -> None:
        """Give a suite that was made in memory its spec."""
        self._by_suite[suite] = spec

    def of(self, suite: Suite) -> "Spec | None":
        if suite not in self._by_suite:
            self._by_suite[suite] = self.load(suite.spec_path) if suite.spec_path else None
        return self._by_suite[suite]

    def load(self, path: Path) -> "Spec":
        with self._lock:
            if (key := path.resolve()) not in self._by_path:
                self._by_path[key] = open_spec(path, self._settings, self._hooks)
            return self._by_path[key]

    def operations(self, suites: Iterable[Suite]) -> dict[str, list[str]]:
        """The documented statuses of every operation in the specs of these suites, for coverage."""
        specs = {id(spec): spec for spec in map(self.of, suites) if spec}
        return {key: statuses for spec in specs.values() for key, statuses in spec.statuses().items()}


def run(
    suites: Sequence[Suite],
    settings: Settings,
    *,
    on_result: Callable[[TestResult], object] | None = None,
    on_start: Callable[[int], object] | None = None,
    on_warning: Callable[[str], object] | None = None,
    target: Target | None = None,
    specs: SpecCache | None = None,
) -> RunReport:
    """Bad input and refused writes raise before anything is sent. Ctrl-C cleans up and gives a partial report."""
    started_at, started = datetime.now(UTC).isoformat(timespec="seconds"), monotonic()
    with nullcontext(target) if target else open_target(settings) as api:
        specs = specs or SpecCache(settings, api.hooks.relay)
        chosen = select(suites, settings, specs.of, on_warning)
        operations = specs.operations(dict.fromkeys(suite for suite, _ in chosen))
        check_before_sending(chosen, api)
        for warning in (*api.earlier_leftovers(), *_idle_pins(settings, (specs.of(suite) for suite, _ in chosen))):
            if on_warning:
                on_warning(warning)
        if on_start:
            on_start(len(chosen))
        crew = Crew(api, specs.of, on_result)
        results = crew.run(chosen)
    report = RunReport(
        started_at=started_at,
        base_url=api.redactor.text(api.base_url),
        duration_ms=round((monotonic() - started) * 1000, 1),
        stopped=crew.stopped,
        results=results,
        leftovers=sorted(crew.leftovers, key=lambda leftover: (leftover.name, leftover.request)),
        operations=operations,
    )
    return call_report_hook(report, api.hooks)


def _idle_pins(settings: Settings, specs: Iterable["Spec | None"]) -> Iterator[str]:
    """Only a warning, since one settings file may serve the suites of several specs."""
    if settings.identity_for:
        operations = [pair for spec in dict.fromkeys(specs) if spec for pair in spec.operation_ids.items()]
        for pin in settings.identity_for:
            if not any(pin_fits(pin, *operation) for operation in operations):
                yield f'identity_for."{pin}" matches no operation in the specs of these cases'


def call_report_hook(report: RunReport, hooks: Hooks) -> RunReport:
    """Call the report hook. If a plugin raises, the run fails through `gate` and keeps its results."""
    try:
        hooks.call("report", report=report)
    except LingtestError as error:
        return report.model_copy(update={"gate": str(error)})
    return report


def check_before_sending(chosen: Sequence[Chosen], target: Target) -> None:
    _ = target.address
    target.check_identity_pins()
    require_snapshots_readable(suite for suite, _ in chosen)
    if target.may_write or target.settings.read_only or target.settings.dry_run:
        return
    runnable = ((suite, case) for suite, case in chosen if not case.skip and not fixture_names(case, suite.resources))
    writing = [case.id for suite, case in runnable if case_writes(case, suite.resources)]
    if writing:
        target.refuse_writes("the case " + listed([f'"{name}"' for name in writing], 1))


def require_snapshots_readable(suites: Iterable[Suite]) -> None:
    """So that a damaged file is one error, and not one for each case."""
    for suite in suites:
        _ = suite.snapshots


def inputs_of(suites: Iterable[Suite], settings: Settings) -> list[Path]:
    """The files that no output of the run may replace."""
    suites = with_includes(suites)
    files = [path for suite in suites for path in (suite.path, suite.spec_path)]
    files += [snapshots_path(suite.path) for suite in suites if suite.path and suite.cases]
    named = (settings.config, settings.rerun_failed, settings.ca_bundle, settings.client_cert, settings.client_key)
    return [Path(path) for path in dict.fromkeys([*files, *named]) if path]


def warnings_of(suites: Iterable[Suite]) -> list[str]:
    return list(dict.fromkeys(warning for suite in with_includes(suites) for warning in suite.warnings))
