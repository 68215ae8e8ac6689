"""Fit generated cases to a development server."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from pytest_lingtest.calibrate import WORKING, Calibration, Memory, Session, Settled, is_changeable
from pytest_lingtest.cases.editor import OpenFile, SuiteEditor
from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.cases.lineage import lineage, resolve_like
from pytest_lingtest.cases.masking import FittedEntries, unwritten_secrets
from pytest_lingtest.cases.suite import Suite, load_suites, with_includes
from pytest_lingtest.config.environment import read_variable
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.generate.regenerate import recognise_unedited, update_derived_cases
from pytest_lingtest.model import ApiModel
from pytest_lingtest.report.calibration import CalibratedCase, CalibrateOutcome
from pytest_lingtest.run.resources import Fixtures, remaining
from pytest_lingtest.run.setups import Setups, as_setups
from pytest_lingtest.run.target import Target
from pytest_lingtest.workflows.learning import Learning, needs_room
from pytest_lingtest.workflows.leftovers import saved_list
from pytest_lingtest.workflows.run import SpecCache, open_target, require_snapshots_readable
from pytest_lingtest.workflows.snapshot_gaps import describe_gaps

_HOLDS_A_SECRET = (
    "the request that was found holds a secret, so it is not written; "
    "list the secret's environment variable in `secrets`, or pin a value"
)


def calibrate(
    paths: Sequence[Path],
    settings: Settings,
    *,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    on_phase: Callable[[str], None] = lambda name: None,
    target: Target | None = None,
    fixtures: Fixtures | Setups | None = None,
) -> CalibrateOutcome:
    """Edit the case files in place. If it is interrupted, it cleans up and writes what was confirmed."""
    groups = _generated_together(load_suites(paths, settings))
    if not groups:
        remedy = "Calibration fits the happy cases that `lingtest generate` wrote."
        raise InputError("there are no generated cases to calibrate", where=paths[0], remedy=remedy)
    require_snapshots_readable(suite for suites in groups.values() for suite in suites)
    outcome, editor, memories = CalibrateOutcome(), SuiteEditor(settings), []
    with nullcontext(target) if target else open_target(settings) as api:
        _ = api.address
        api.refuse_writes("calibration")
        outcome.notes += api.earlier_leftovers()
        specs, sent_before = SpecCache(settings, api.hooks.relay), api.sent
        for (spec_path, main), suites in groups.items():
            budget = settings.max_requests and max(settings.max_requests - (api.sent - sent_before), 1)
            group = _Group(ApiModel(specs.load(spec_path), settings), main, suites, editor, settings, api)
            session = Session(api, group.model, group.resources, budget, as_setups(fixtures).among(suites))
            calibration = group.calibrate(session, outcome, on_phase, on_progress)
            outcome.leftovers += remaining(calibration.leftovers)
            outcome.requests = api.sent - sent_before
            if not calibration.results:
                notes = ["Nothing that was learnt could be confirmed, so nothing is written."]
                return CalibrateOutcome(
                    notes=notes, leftovers=outcome.leftovers, requests=outcome.requests, stopped=calibration.stopped
                )
            memories.append(group.memory)
            if session.is_interrupted:
                break
    outcome.leftovers_file = saved_list(outcome.leftovers, "calibrate", settings)
    saved = editor.save()
    for memory in memories:
        memory.save()
    outcome.changed, outcome.notes = saved.paths, [*saved.notes, *outcome.notes]
    for main_file in dict.fromkeys(_open(editor, main) for _, main in groups):
        outcome.notes += describe_gaps(main_file.suite.files if main_file.suite else [main_file], settings)
    return outcome


class _Group:
    """The suites that were generated together. `_named` are those to calibrate, and `_files` has what they include."""

    def __init__(
        self,
        model: ApiModel,
        main: Suite,
        suites: Sequence[Suite],
        editor: SuiteEditor,
        settings: Settings,
        api: Target,
    ) -> None:
        self.model, self._main, self._settings, self._api = model, _open(editor, main), settings, api
        if self._main.suite and self._main.suite.is_in_doubt:
            recognise_unedited(self._main.suite, model)
        self._files = [_open(editor, suite) for suite in with_includes(suites)]
        self._named = [_open(editor, suite) for suite in suites]
        record = self._main.content and self._main.content.generated
        self.memory = Memory(self._main.path, record.kinds if record else (), model, api, settings)

    @property
    def resources(self) -> dict[str, Resource]:
        return resolve_like({name: it for file in self._files for name, it in file.resources.items()})

    @property
    def _cases(self) -> list[tuple[OpenFile, TestCase]]:
        return [(file, case) for file in self._named for case in _happy_cases(file.cases.values())]

    def calibrate(
        self,
        session: Session,
        outcome: CalibrateOutcome,
        on_phase: Callable[[str], None],
        on_progress: Callable[[int, int], None],
    ) -> Calibration:
        cases, resources = self._cases, self.resources
        settled = self.memory.settled([case for _, case in cases if is_changeable(case)], resources)
        written = [self.model.spec.bundled(), dict(self._settings.values), *(file.original for file in self._files)]
        on_phase("fitting")
        calibration = session.calibrate([it for _, it in cases], settled, on_progress, with_room=needs_room(self._main))
        if not calibration.results:
            return calibration
        outcome.fitting_requests += calibration.requests
        variables = {name: read_variable(name) or "" for name in self._settings.secrets}
        writable = partial(FittedEntries, unwritten_secrets(self._api.redactor, written), variables)
        fitted = writable(calibration.resources)
        changed = {name: it for name, it in fitted.resources.items() if it != resources.get(name)}
        outcome.cases += (results := _put_cases(cases, calibration, fitted))
        _put_resources(changed, self._files, self._main)
        outcome.resources += changed
        outcome.notes += self._update_derived_cases()
        outcome.stopped = outcome.stopped or calibration.stopped
        outcome.has_given_up |= calibration.has_given_up
        stages = {it.case_id: _stages_learnt(it, settled) for it in results if it.status in WORKING}
        if self._main.suite and not calibration.stopped:
            on_phase("learning")
            learning = Learning(session, self._named, self._files, self._main, self._settings)
            learning.run(stages, writable, outcome.behaviour, on_progress)
            stages |= learning.stages
            outcome.notes += self._update_derived_cases() if learning.has_changed else []
            outcome.stopped = outcome.stopped or outcome.behaviour.stopped
            self._settle_derived_cases(session, calibration, settled)
        self._remember(calibration, results, stages, {*changed})
        return calibration

    def _update_derived_cases(self) -> list[str]:
        return update_derived_cases(self._main.suite, self.model, self._settings) if self._main.suite else []

    def _settle_derived_cases(self, session: Session, calibration: Calibration, settled: Mapping[str, Settled]) -> None:
        """Those that rest on an operation for which no request was found."""
        skipped = [it for it in calibration.results if it.status in ("skipped", "unimplemented")]
        new = {it.case.id for it in skipped if it.case.id not in settled or settled[it.case.id].refusal != it.refusal}
        operations = {it.case.operation for it in skipped}
        for file in self._named:
            file.put_cases(session.with_settled_skips([*file.cases.values()], self.resources, operations, new))

    def _remember(
        self, calibration: Calibration, results: Sequence[CalibratedCase], stages: Mapping[str, int], changed: set[str]
    ) -> None:
        """A case that was not sent is forgotten if one of its resources has changed since."""
        cases, resources = {case.id: case for _, case in self._cases}, self.resources
        for result, shown in zip(calibration.results, results, strict=True):
            case = cases.get(result.case.id, result.case)
            is_stale = result.status == "unchanged" and not changed.isdisjoint(lineage(case, resources))
            if is_stale or not (shown.status in ("worked", "fitted", "unchanged") or result.refusal):
                self.memory.forget(case)
            else:
                self.memory.remember(case, resources, result.refusal, stages.get(case.id, 0))


def _stages_learnt(result: CalibratedCase, settled: Mapping[str, Settled]) -> int:
    return settled[result.case_id].stages_learnt if result.status == "unchanged" else 0


def _open(editor: SuiteEditor, suite: Suite) -> OpenFile:
    assert suite.path is not None
    return editor.open(suite.path)


def _generated_together(suites: Sequence[Suite]) -> dict[tuple[Path, Suite], list[Suite]]:
    """Suites by their spec and the file with their `generated` record. Each group shares its resources."""
    groups: dict[tuple[Path, Suite], list[Suite]] = {}
    for suite in suites:
        if suite.spec_path and _happy_cases(suite.file.cases):
            groups.setdefault((suite.spec_path.resolve(), suite.main or suite), []).append(suite)
    return groups


def _happy_cases(cases: Iterable[TestCase]) -> list[TestCase]:
    return [case for case in cases if case.kind == "happy" and case.is_generated]


def _put_cases(
    cases: Sequence[tuple[OpenFile, TestCase]], calibration: Calibration, fitted: FittedEntries
) -> list[CalibratedCase]:
    results = []
    for index, ((file, case), result) in enumerate(zip(cases, calibration.results, strict=True)):
        writable = case if result.status in ("edited", "unchanged") else fitted.case(result.case)
        if writable is None:
            results.append(CalibratedCase(case.id, "untried", _HOLDS_A_SECRET))
            continue
        file.put_cases([writable])
        if (added := calibration.added.get(index)) and (added := fitted.case(added)) and added.id not in file.cases:
            file.put_cases([added], after=case.id)
        results.append(CalibratedCase(case.id, result.status, result.note, result.rules, result.blocker))
    return results


def _put_resources(resources: Mapping[str, Resource], files: Sequence[OpenFile], main_file: OpenFile) -> None:
    """A changed resource stays in its file, and a new one goes into the main file."""
    for name, resource in resources.items():
        for file in [file for file in files if name in file.resources] or [main_file]:
            file.put_resources({name: resource})
