"""Record snapshots of the cases' replies."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from more_itertools import map_reduce

from pytest_lingtest.cases.snapshots import Snapshots, format_snapshots, read_snapshots, snapshots_path
from pytest_lingtest.cases.suite import Suite, load_suites
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.run.resources import Fixtures, remaining
from pytest_lingtest.run.selection import select
from pytest_lingtest.run.setups import Setups, as_setups
from pytest_lingtest.run.signals import deferred_interrupt
from pytest_lingtest.run.snapshots import refusal_of_new_field
from pytest_lingtest.run.target import Target
from pytest_lingtest.snapshot import Constants, Observation, Rounds, SnapshotOutcome, merged, recorded
from pytest_lingtest.text.files import write_texts
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.leftovers import saved_list
from pytest_lingtest.workflows.run import SpecCache, check_before_sending, open_target, warnings_of

__all__ = ["SnapshotOutcome", "snapshot"]


def snapshot(
    paths: Sequence[Path],
    settings: Settings,
    *,
    update: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    target: Target | None = None,
    fixtures: Fixtures | Setups | None = None,
) -> SnapshotOutcome:
    """Add the snapshots that are missing and, with `update`, accept changes. If interrupted, it writes nothing."""
    suites = load_suites(paths, settings)
    outcome = SnapshotOutcome(update, notes=warnings_of(suites))
    if settings.dry_run:
        raise InputError("a dry run gets no replies to record", remedy="Leave out dry_run.")
    with nullcontext(target) if target else open_target(settings) as api:
        specs, sent_before = SpecCache(settings, api.hooks.relay), api.sent
        setups, chosen = as_setups(fixtures), select(suites, settings, specs.of, outcome.notes.append)
        chosen = [
            (suite, case) for suite, case in chosen if not case.skip and setups.among([suite]).is_selected(case.id)
        ]
        check_before_sending(chosen, api)
        outcome.notes += api.earlier_leftovers()
        rounds, observations = Rounds(api, specs.of, setups), []
        try:
            with deferred_interrupt(api):
                observations = rounds.observe(chosen, on_progress)
        except KeyboardInterrupt:
            outcome.stopped, observations = "interrupted", []
        outcome.leftovers, outcome.requests = remaining(rounds.leftovers), api.sent - sent_before
        outcome.leftovers_file = saved_list(outcome.leftovers, "snapshot", settings)
        outcome.notes += _skips(observations)
        texts = {}
        for suite, group in map_reduce(observations, lambda observation: observation.chosen[0]).items():
            assert suite.path is not None
            old = read_snapshots(suite.path, settings) or Snapshots()  # again, in case a person has edited it
            if (new := _with_observations(old, suite, group, api, specs, outcome)).cases != old.cases:
                texts[snapshots_path(suite.path)] = format_snapshots(new)
    write_texts(texts)
    outcome.written = list(texts)
    return outcome


def _skips(observations: Sequence[Observation]) -> list[str]:
    reasons = Counter(it.problem.reason for it in observations if it.problem and it.problem.status == "skipped")
    return [f"{counted(times, 'case')} skipped: {reason}." for reason, times in reasons.items()]


def _with_observations(
    old: Snapshots,
    suite: Suite,
    observations: Sequence[Observation],
    target: Target,
    specs: SpecCache,
    outcome: SnapshotOutcome,
) -> Snapshots:
    ids, constants = {case.id for case in suite.cases}, Constants(target, specs.of(suite))
    cases = {name: it for name, it in old.cases.items() if name in ids}
    for observation in observations:
        case = observation.chosen[1]
        if observation.problem:
            outcome.not_recorded += [observation.problem] * (observation.problem.status not in ("skipped", "xfailed"))
            continue
        new = recorded(observation, constants)
        if case.id in cases:
            refusal = partial(refusal_of_new_field, specs.of(suite), target.redactor, case)
            new, changes = merged(cases[case.id], new, observation, refusal, update=outcome.is_updated)
            outcome.changes += [target.redactor.text(str(change)) for change in changes]
        else:
            outcome.added.append(case.id)
        cases[case.id] = new
        outcome.cases += 1
        outcome.fields += sum(len(step.fields) for step in new.steps)
    return old.model_copy(update={"cases": cases})
