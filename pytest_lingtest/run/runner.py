"""One case to one result. Every face comes through here."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from time import monotonic
from typing import Any

from pytest_lingtest.artifacts.report import Failure, Leftover, Status, TestResult
from pytest_lingtest.cases.fixtures import fixtures_among, needs_pytest, place_of_placeholder
from pytest_lingtest.cases.format import Entry, Resource, TestCase, known_failure
from pytest_lingtest.cases.lineage import draws_a_value, lineage
from pytest_lingtest.cases.placeholders import find
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.errors import CaseError, InputError, LingtestError
from pytest_lingtest.run.calls import calls_of
from pytest_lingtest.run.checks.known import compare_with_xfail
from pytest_lingtest.run.evidence import Evidence, Sent
from pytest_lingtest.run.exclusive import turn_for
from pytest_lingtest.run.replies import Replies
from pytest_lingtest.run.resources.cleanups import NotProven
from pytest_lingtest.run.resources.fixtures import Fixtures, NeedsPytest, UnreadableFixture
from pytest_lingtest.run.resources.scope import ResourceError, Scope, require_approval
from pytest_lingtest.run.resources.sharing import Pool, writes
from pytest_lingtest.run.resources.things import remaining
from pytest_lingtest.run.snapshots import SnapshotChecks
from pytest_lingtest.run.target import Target
from pytest_lingtest.secrets.redact import Redactor
from pytest_lingtest.spec.api import Spec

# After these, a later step would only fail for the same reason.
_FATAL_CHECKS = frozenset({"status", "server_error", "capture"})
_ONLY_ON_NEW = "it passed on new records, but had failed on records that earlier cases had only read or been refused"


class Runner:
    """One for each worker: it holds the instances that the worker's cases share.

    With `on_replies`, snapshots are not checked: the caller gets what each case sent and received, to record it.
    """

    def __init__(self, target: Target, on_replies: Callable[[Replies], object] | None = None) -> None:
        self.target, self._on_replies = target, on_replies
        self._pool = Pool()

    def run(
        self,
        case: TestCase,
        suite: Suite,
        spec: Spec | None,
        *,
        target: Target | None = None,
        fixtures: Fixtures | None = None,
    ) -> TestResult:
        """`target` is a view from `Target.using`. Without `fixtures`, a case that needs one is skipped.

        Raises only Ctrl-C, what `fixtures` raises, and SafetyError when the run must stop.
        """
        target = target or self.target
        if case.skip:
            return result_of(case, suite, "skipped", reason=case.skip)
        names = lineage(case, suite.resources)
        try:
            if reason := _admit(case, [suite.resources[name] for name in names], target, fixtures):
                return result_of(case, suite, "skipped", reason=reason)
        except LingtestError as refusal:
            return result_of(case, suite, "error", error=target.redactor.text(str(refusal)))
        started = monotonic()
        with turn_for([case, *(suite.resources[name] for name in names)], target.settings):
            play = partial(self._play, case, names, suite, spec, target, fixtures)
            scope, failures, error, checks = play(may_take_over=self._may_take_over(case))
            if _may_be_due_to_old_records(scope, failures, error) and _has_sent_a_step((again := play())[0]):
                scope, failures, error, checks = again
                scope.notices.update([_ONLY_ON_NEW] * (not failures and error is None))
            rivals = _rivals(case, suite.resources, scope, failures, error)
            if rivals and (self._pool.evict(rivals) or (error is None and draws_a_value(case))):
                scope, failures, error, checks = play()
        if isinstance(error, NeedsPytest) and not failures:
            return result_of(case, suite, "skipped", reason=str(error))
        if target.settings.dry_run and error is None:
            return result_of(case, suite, "skipped", reason="dry run", exchanges=scope.exchanges())
        status, fields = verdict(case, scope.log, failures, error, target.redactor)
        fields["unchecked"] = sorted(map(target.redactor.text, scope.unchecked))
        fields["notices"] = sorted(map(target.redactor.text, checks.notices | scope.notices))
        fields["calls"] = calls_of(case, scope.log, spec, checks.steps_with_values)
        return result_of(case, suite, status, duration_ms=round((monotonic() - started) * 1000, 1), **fields)

    def close(self) -> list[Leftover]:
        """Clean up what is shared, and tell what could not be removed since the last call. The runner stays usable."""
        self._pool.close()
        leftovers, self._pool.leftovers = self._pool.leftovers, []
        return remaining(leftovers)

    def keep_across(self, fixtures: Sequence[str]) -> None:
        """Before pytest fixtures that may reset the database: clean up, but for what the user has asked to share."""
        self._pool.keep_across(fixtures, everything=self.target.settings.asks_for_sharing)

    def _may_take_over(self, case: TestCase) -> bool:
        """Snapshots are recorded on new resources, and a known failure would have to be played twice."""
        return case.is_generated and case.xfail is None and self._on_replies is None

    def _play(
        self,
        case: TestCase,
        names: Sequence[str],
        suite: Suite,
        spec: Spec | None,
        target: Target,
        fixtures: Fixtures | None,
        *,
        may_take_over: bool = False,
    ) -> tuple[Scope, list[Failure], LingtestError | None, SnapshotChecks]:
        shares = names and target.settings.share_resources and not target.settings.dry_run
        places = self._pool.places(case, names, suite.resources, target.context) if shares else None
        scope = Scope(target, suite.resources, spec, places, fixtures)
        failures: list[Failure] = []
        error: LingtestError | None = None
        replies = Replies(scope, names)
        checks = SnapshotChecks(case, replies, target, spec)
        try:
            with scope:
                if places:
                    self._pool.require_alive(places)
                if shares and not places and may_take_over:
                    scope.adopt(self._pool.hand_over(case, suite.resources, target.context))
                if self._on_replies is None:
                    checks.load(suite)
                self._perform_steps(case, scope, replies, checks, failures)
        except (CaseError, InputError) as caught:
            error = _with_its_place(caught, case, suite)
        except RecursionError:
            error = CaseError("a value is nested too deeply to be judged")
        finally:
            self._pool.leftovers += scope.leftovers
        if places and self._pool.watch:
            error = self._pool.reset_behind(places, scope.log, is_red=bool(failures or error)) or error
        if shares and (deleted := _deleted(scope, target)):
            self._pool.evict_deleted(names, deleted)
        if places and not _was_all_refused(case, replies):
            self._pool.evict_written(places)
        return scope, failures, error, checks

    def _perform_steps(
        self, case: TestCase, scope: Scope, replies: Replies, checks: SnapshotChecks, failures: list[Failure]
    ) -> None:
        """`failures` is filled, so that they outlast an error in a later step."""
        for step in case.steps:
            replies.add(outcome := scope.perform(step, fresh=not replies.outcomes))
            failures += outcome.failures
            if outcome.doubt:
                raise NotProven(outcome.doubt)
            if any(failure.check in _FATAL_CHECKS for failure in failures):
                return
            failures += checks.failures_of_last_step()
        failures += checks.closing_failures(failures)
        if self._on_replies:
            self._on_replies(replies)


def case_writes(case: TestCase, resources: Mapping[str, Resource]) -> bool:
    """Whether running a case would send a write: in a step, a cleanup or a resource."""
    return writes(case) or any(writes(resources[name]) for name in lineage(case, resources))


def _admit(case: TestCase, resources: Sequence[Resource], target: Target, fixtures: Fixtures | None) -> str | None:
    """The reason to skip a case, if any. Raises if it may not or cannot be run."""
    if fixtures is None and (needed := fixtures_among(resources)):
        return needs_pytest(needed)
    entries: list[Entry] = [case, *resources]
    for entry in entries:
        require_approval(entry)
    if target.settings.read_only and any(map(writes, entries)):
        return "it writes, and this run is read-only"
    _ = target.address
    if not target.may_write and not target.settings.dry_run and any(map(writes, entries)):
        target.refuse_writes("this case")
    if target.down:
        raise CaseError(target.down)
    return None


def _with_its_place(error: LingtestError, case: TestCase, suite: Suite) -> LingtestError:
    """The loader cannot check what a fixture has, so the run names the line."""
    if isinstance(error, UnreadableFixture):
        return CaseError(error.problem, where=place_of_placeholder(str(error.placeholder), case, suite))
    return error


def _rivals(
    case: TestCase,
    resources: Mapping[str, Resource],
    scope: Scope,
    failures: Sequence[Failure],
    error: Exception | None,
) -> set[str]:
    """The resources whose shared instances may hold a fixed name that the case was refused for."""
    is_known = (known := known_failure(case)) is not None and "status 409" in known.checks
    if isinstance(error, ResourceError) and error.may_be_taken and not _has_sent_a_step(scope):
        operations, own = {resources[error.name].operation}, {error.name}
    elif any((it.check, it.step, it.actual) == ("status", 0, "409") for it in failures) and not is_known:
        targets = (resources[str(it.owner)] for it in find(case.path)[-1:] if it.owner in resources)
        operations, own = {case.operation, *(it.operation for it in targets if case.method in ("PUT", "PATCH"))}, set()
    else:
        return set()
    return own | {name for name, resource in resources.items() if resource.operation in operations - {None}}


def _may_be_due_to_old_records(scope: Scope, failures: Sequence[Failure], error: Exception | None) -> bool:
    """No earlier read excuses a crash, and a write that may have met another's thing is not sent twice."""
    has_crashed = any(sent.response is None or sent.response.status >= 500 for sent in scope.log)
    is_refused = isinstance(error, ResourceError) and error.may_be_taken
    return scope.has_adopted and not has_crashed and (is_refused or (bool(failures) and error is None))


def _has_sent_a_step(scope: Scope) -> bool:
    return any(sent.role == "step" for sent in scope.log)


def _was_all_refused(case: TestCase, replies: Replies) -> bool:
    """Whether the first step and each later write were answered 4xx. One with no answer may have been taken."""
    statuses = [outcome.response.status for outcome in replies.outcomes]
    due = (index for index, step in enumerate(case.steps) if step.writes or not index)
    return all(index < len(statuses) and 400 <= statuses[index] < 500 for index in due)


def _deleted(scope: Scope, target: Target) -> set[str]:
    taken = (sent for sent in scope.log if not (sent.response and 400 <= sent.response.status < 500))
    deletions = (sent.request for sent in taken if sent.request.method == "DELETE")
    return {f"DELETE {str(request.url).removeprefix(target.base_url)}" for request in deletions}


def result_of(case: TestCase, suite: Suite, status: Status, **fields: Any) -> TestResult:
    """A result with the fields that come from the case itself, also for a case that was never sent."""
    return TestResult(
        file=file_name(suite.path) if suite.path else "",
        line=suite.line_of(case.id),
        case_id=case.id,
        title=case.title,
        kind=case.kind,
        tags=case.tags,
        status=status,
        expected_status=case.expected_status,
        source_requirement=case.source_requirement,
        suspected=case.suspected,
        **{"operation": case.operation} | fields,
    )


def file_name(path: Path) -> str:
    """As reports name a file: relative to the working folder if it is under it, with forward slashes."""
    return _from_folder(path, os.getcwd())  # noqa: PTH109  (runs for each case, and Path.cwd() is slower)


@lru_cache(maxsize=4096)
def _from_folder(path: Path, folder: str) -> str:
    whole = Path(folder, path).resolve()
    return (whole.relative_to(folder) if whole.is_relative_to(folder) else path).as_posix()


def verdict(
    case: TestCase, log: Sequence[Sent], failures: list[Failure], error: LingtestError | None, redactor: Redactor
) -> tuple[Status, dict[str, Any]]:
    """The status of a case that was run, and the fields of its result that explain it."""
    answered = [(sent, sent.response) for sent in log if sent.role == "step" and sent.response]
    fields: dict[str, Any] = {
        "actual_status": answered[0][1].status if answered else None,
        "retries": sum(sent.retries for sent in log if sent.role != "cleanup"),
    }
    if answered and answered[0][0].operation:
        fields["operation"] = answered[0][0].operation
    if not failures and error is None and case.xfail is None:
        return "passed", fields
    status: Status = "failed" if failures else "error"
    evidence = Evidence(log, redactor)
    failures = [evidence.failure(failure) for failure in failures]
    if known := known_failure(case):  # after redaction, since a baseline is made from redacted failures
        status, failures = compare_with_xfail(known, failures, complete=error is None)
        fields["reason"] = known.reason
    summary = "; ".join(failure.message for failure in failures[:3]) if status == "failed" else None
    return status, fields | {
        "failures": failures,
        "exchanges": evidence.exchanges(failures),
        "error": evidence.text(str(error)) if error else summary,
        "resource": error.name if isinstance(error, ResourceError) else None,
    }
