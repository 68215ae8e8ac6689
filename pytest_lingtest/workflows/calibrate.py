"""Fit generated cases to a development server."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from pytest_lingtest.calibrate import Calibration, Session
from pytest_lingtest.cases.editor import OpenFile, SuiteEditor
from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.cases.lineage import resolve_like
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
    target: Target | None = None,
    fixtures: Fixtures | Setups | None = None,
) -> CalibrateOutcome:
    """Edit the case files in place. If it is interrupted, it cleans up and writes nothing."""
    groups = _generated_together(load_suites(paths, settings))
    if not groups:
        remedy = "Calibration fits the happy cases that `lingtest generate` wrote."
        raise InputError("there are no generated cases to calibrate", where=paths[0], remedy=remedy)
    require_snapshots_readable(suite for suites in groups.values() for suite in suites)
    outcome, editor = CalibrateOutcome(), SuiteEditor(settings)
    with nullcontext(target) if target else open_target(settings) as api:
        _ = api.address
        api.refuse_writes("calibration")
        outcome.notes += api.earlier_leftovers()
        specs, sent_before = SpecCache(settings, api.hooks.relay), api.sent
        for (spec_path, main), suites in groups.items():
            model = ApiModel(specs.load(spec_path), settings)
            main_file = _open(editor, main)
            if main_file.suite and main_file.suite.is_in_doubt:
                recognise_unedited(main_file.suite, model)
            files = [_open(editor, suite) for suite in with_includes(suites)]
            named = [_open(editor, suite) for suite in suites]
            cases = [(file, case) for file in named for case in _happy_cases(file.cases.values())]
            resources = resolve_like({name: it for file in files for name, it in file.resources.items()})
            written = [model.spec.bundled(), dict(settings.values), *(file.original for file in files)]
            budget = settings.max_requests and max(settings.max_requests - (api.sent - sent_before), 1)
            session = Session(api, model, resources, budget, as_setups(fixtures).among(suites))
            calibration = session.calibrate([case for _, case in cases], on_progress, with_room=needs_room(main_file))
            if not calibration.results:
                outcome.leftovers += remaining(calibration.leftovers)
                notes = ["Nothing that was learnt could be confirmed, so nothing is written."]
                return CalibrateOutcome(
                    notes=notes,
                    leftovers=outcome.leftovers,
                    requests=api.sent - sent_before,
                    stopped=calibration.stopped,
                )

            variables = {name: read_variable(name) or "" for name in settings.secrets}
            writable = partial(FittedEntries, unwritten_secrets(api.redactor, written), variables)
            fitted = writable(calibration.resources)
            changed = {name: it for name, it in fitted.resources.items() if it != resources.get(name)}
            outcome.cases += (results := _put_cases(cases, calibration, fitted))
            _put_resources(changed, files, main_file)
            if main_file.suite:
                outcome.notes += update_derived_cases(main_file.suite, model, settings)
            outcome.resources += changed
            outcome.stopped = outcome.stopped or calibration.stopped
            if main_file.suite and not calibration.stopped:
                working = {it.case_id for it in results if it.status in ("worked", "fitted")}
                learning = Learning(session, named, files, main_file, settings)
                learning.run(working, writable, outcome.behaviour, on_progress)
                outcome.notes += update_derived_cases(main_file.suite, model, settings) if learning.has_changed else []
                outcome.stopped = outcome.stopped or outcome.behaviour.stopped
                _skip_forbidden_reads(session, named, files, calibration)
            outcome.leftovers += remaining(calibration.leftovers)
        outcome.requests = api.sent - sent_before
    saved = editor.save()
    outcome.changed, outcome.notes = saved.paths, [*saved.notes, *outcome.notes]
    for main_file in dict.fromkeys(_open(editor, main) for _, main in groups):
        outcome.notes += describe_gaps(main_file.suite.files if main_file.suite else [main_file], settings)
    return outcome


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
        writable = case if result.status == "edited" else fitted.case(result.case)
        if writable is None:
            results.append(CalibratedCase(case.id, "untried", _HOLDS_A_SECRET))
            continue
        file.put_cases([writable])
        if (added := calibration.added.get(index)) and (added := fitted.case(added)) and added.id not in file.cases:
            file.put_cases([added], after=case.id)
        results.append(CalibratedCase(case.id, result.status, result.note, result.rules))
    return results


def _skip_forbidden_reads(
    session: Session, named: Sequence[OpenFile], files: Sequence[OpenFile], calibration: Calibration
) -> None:
    skipped = {result.case.operation for result in calibration.results if result.status == "skipped"}
    resources = resolve_like({name: it for file in files for name, it in file.resources.items()})
    for file in named:
        file.put_cases(session.with_forbidden_reads(file.cases.values(), resources, skipped))


def _put_resources(resources: Mapping[str, Resource], files: Sequence[OpenFile], main_file: OpenFile) -> None:
    """A changed resource stays in its file, and a new one goes into the main file."""
    for name, resource in resources.items():
        for file in [file for file in files if name in file.resources] or [main_file]:
            file.put_resources({name: resource})
