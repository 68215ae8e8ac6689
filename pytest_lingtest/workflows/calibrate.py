"""Fit generated cases to a development server."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.calibrate.session import Calibration, Session
from pytest_lingtest.calibrate.verdicts import Fate
from pytest_lingtest.cases.format import CaseFile, Resource, TestCase
from pytest_lingtest.cases.suite import Suite, load_suites, with_includes
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.generate.regenerate.reconcile import is_ours
from pytest_lingtest.run.target import Target
from pytest_lingtest.workflows.generate import save_calibrated
from pytest_lingtest.workflows.run import SpecCache, open_target


@dataclass(frozen=True)
class Calibrated:
    """What became of one generated happy case. `note` says why it is not green."""

    file: Path
    case_id: str
    fate: Fate
    note: str = ""


@dataclass
class CalibrateOutcome:
    cases: list[Calibrated] = field(default_factory=list)
    resources: list[str] = field(default_factory=list)
    """Those that were changed or added."""
    changed: list[Path] = field(default_factory=list)
    leftovers: list[Leftover] = field(default_factory=list)
    requests: int = 0
    stopped: str | None = None

    def having(self, fate: Fate) -> list[Calibrated]:
        return [case for case in self.cases if case.fate == fate]

    @property
    def is_red(self) -> bool:
        return bool(self.having("red") or self.having("regressed") or self.stopped)

    def add(
        self, places: Sequence[tuple[Path, TestCase]], before: Mapping[str, Resource], calibration: Calibration
    ) -> None:
        for (path, case), verdict in zip(places, calibration.verdicts, strict=True):
            self.cases.append(Calibrated(path, case.id, verdict.fate, verdict.note))
        self.resources += [name for name, resource in calibration.resources.items() if resource != before.get(name)]
        self.leftovers += calibration.leftovers
        self.stopped = self.stopped or calibration.stopped


def calibrate(
    paths: Sequence[Path],
    settings: Settings,
    *,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    target: Target | None = None,
) -> CalibrateOutcome:
    """Edit the case files in place. If it is interrupted, it cleans up and writes nothing."""
    groups = _by_resources(load_suites(paths, settings))
    if not groups:
        remedy = "Calibration fits the happy cases that `lingtest generate` wrote."
        raise InputError("there are no generated cases to calibrate", where=paths[0], remedy=remedy)
    outcome = CalibrateOutcome()
    with nullcontext(target) if target else open_target(settings) as api:
        _ = api.address
        api.refuse_writes("calibration")
        specs, sent_before = SpecCache(settings, api.hooks.relay), api.sent
        unsaved = []
        for (spec_path, _), suites in groups.items():
            spec = specs.load(spec_path)
            resources = {name: resource for suite in suites for name, resource in suite.resources.items()}
            budget = settings.max_requests and max(settings.max_requests - (api.sent - sent_before), 1)
            places = list(_generated_cases(suites))
            calibration = Session(api, spec, resources, budget).calibrate([case for _, case in places], on_progress)
            unsaved.append((_updated_files(suites, places, resources, calibration), spec))
            outcome.add(places, resources, calibration)
        outcome.requests = api.sent - sent_before
    for files, spec in unsaved:
        outcome.changed += save_calibrated(files, spec, settings, api.redactor)
    return outcome


def _by_resources(suites: Sequence[Suite]) -> dict[tuple[Path, Suite], list[Suite]]:
    """Files that were generated together share a spec and resources, and are calibrated together."""
    groups: dict[tuple[Path, Suite], list[Suite]] = {}
    for suite in suites:
        if suite.spec_path and any(_generated_cases([suite])):
            groups.setdefault((suite.spec_path.resolve(), _ledger(suite)), []).append(suite)
    return groups


def _ledger(suite: Suite) -> Suite:
    return next((each for each in (suite, *with_includes([suite])) if each.file.generated), suite)


def _generated_cases(suites: Sequence[Suite]) -> Iterator[tuple[Path, TestCase]]:
    for suite in suites:
        if suite.path:
            yield from ((suite.path, case) for case in suite.cases if case.kind == "happy" and is_ours(case))


def _updated_files(
    suites: Sequence[Suite],
    places: Sequence[tuple[Path, TestCase]],
    before: Mapping[str, Resource],
    calibration: Calibration,
) -> dict[Path, CaseFile]:
    successors = {
        (path, case.id): [verdict.case, *filter(None, [calibration.added.get(index)])]
        for index, ((path, case), verdict) in enumerate(zip(places, calibration.verdicts, strict=True))
    }
    changed = {name: resource for name, resource in calibration.resources.items() if resource != before.get(name)}
    files = {}
    for suite in with_includes(suites):
        if suite.path:
            cases = [new for case in suite.cases for new in successors.get((suite.path, case.id), [case])]
            resources = {name: changed.get(name, resource) for name, resource in suite.file.resources.items()}
            if suite is _ledger(suites[0]):
                resources |= {name: resource for name, resource in changed.items() if name not in before}
            keys = {"cases": cases, "resources": resources}
            files[suite.path] = suite.file.model_copy(update={key: value for key, value in keys.items() if value})
    return files
