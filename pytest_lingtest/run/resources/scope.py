"""Performs steps, makes the resources that they need, and undoes it all at the end."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic
from typing import Any, Self

import httpx

from pytest_lingtest.artifacts.report import Exchange, Failure, Leftover
from pytest_lingtest.cases.format import Entry, Resource, TestCase
from pytest_lingtest.cases.lineage import direct_needs, needs_of
from pytest_lingtest.cases.placeholders import Placeholder
from pytest_lingtest.cases.steps import Step, status_matches
from pytest_lingtest.errors import CaseError, LingtestError
from pytest_lingtest.run.checks import contract
from pytest_lingtest.run.checks.assertions import check_assertions
from pytest_lingtest.run.checks.jsonpath import captured
from pytest_lingtest.run.evidence import Evidence, Role, Sent
from pytest_lingtest.run.expansion import FRESH_VALUES, Lookup, Unset, environment_variable, expand, variable
from pytest_lingtest.run.paging import read_pages
from pytest_lingtest.run.request import Request, build_request
from pytest_lingtest.run.resources.cleanups import DueCleanup, Frame, is_due, undo_all
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.secrets import learn_capture, sent_as_credentials
from pytest_lingtest.run.target import SendOptions, Target
from pytest_lingtest.run.wire import NoResponse
from pytest_lingtest.secrets.redact import is_distinctive
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.text.record import ABSENT


@dataclass(frozen=True, repr=False)
class Outcome:
    """How a step went, or how a resource was made. Nothing in it is redacted."""

    response: Response
    failures: list[Failure]
    frame: Frame

    @property
    def values(self) -> dict[str, Any]:
        """The step's `let` and captures."""
        return self.frame.values


@dataclass(repr=False)
class Instances:
    """Resources that were made, and their cleanups. A scope has its own, and may share a worker's."""

    by_key: dict[Any, Outcome] = field(default_factory=dict)
    pending: list[DueCleanup] = field(default_factory=list)


class ResourceError(CaseError):
    """The resource `name` could not be made. `response` is None if none came."""

    def __init__(self, name: str, problem: str, response: Response | None = None) -> None:
        super().__init__(f'the resource "{name}" could not be made: {problem}')
        self.name, self.response = name, response


class Scope:
    """One instance of each resource. `shared` says where those that outlive the scope are kept, and under which key."""

    def __init__(
        self,
        target: Target,
        resources: Mapping[str, Resource],
        spec: Spec | None,
        shared: Mapping[str, tuple[Instances, Any]] | None = None,
    ) -> None:
        self.leftovers: list[Leftover] = []
        self.log: list[Sent] = []
        self.unchecked: set[str] = set()
        self._target, self._resources, self._spec, self._shared = target, resources, spec, shared or {}
        self._own = Instances()
        self._frame: Frame | None = None
        self._index = -1
        self._making: list[str] = []
        self._last_deleted: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        undo_all(self._own.pending, self.leftovers)

    @property
    def cleanups_due(self) -> int:
        return len(self._own.pending)

    def exchanges(self) -> list[Exchange]:
        """All that was sent so far, redacted."""
        return Evidence(self.log, self._target.redactor).exchanges()

    def instance(self, name: str) -> Outcome:
        made, key = self._shared.get(name) or (self._own, name)
        if key not in made.by_key:
            if name not in self._resources:
                raise CaseError(f'no resource is called "{name}"')
            if name in self._making:
                raise CaseError(f"these resources need each other: {' -> '.join([*self._making, name])}")
            self._making.append(name)
            try:
                made.by_key[key] = self._make(name, made)
            finally:
                self._making.pop()
        return made.by_key[key]

    def perform(self, step: Step, *, fresh: bool = True) -> Outcome:
        """One step, without a case's `then`. Unless `fresh`, it keeps the last step's `this` and ${unique}."""
        if fresh or self._frame is None:
            self._frame, self._index = Frame(step.id if isinstance(step, TestCase) else "step"), -1
        self._index += 1
        for name in needs_of(step) if self._resources else ():
            self.instance(name)
        require_approval(step)
        return self._perform(step, self._frame, "step", self._own)

    def revise(self, outcome: Outcome, step: Step) -> None:
        """Give what was already sent the `let`, captures and cleanup of a step. A capture may find nothing."""
        frame, response, pending = outcome.frame, outcome.response, self._own.pending
        for name, source in step.capture.items():
            frame.values.pop(name, None)
            if (value := captured(source, response)) not in (ABSENT, None, ""):
                self._keep(frame, name, source, value)
        for name in step.let.keys() - frame.values.keys():
            with suppress(Unset):
                frame.values[name] = expand(step.let[name], partial(self._lookup, frame))
        position = next((index for index, due in enumerate(pending) if due.frame is frame), len(pending))
        revised = Instances()
        self._register(step, frame, revised, surely_made=response.status < 300, due=is_due(step, response.status))
        pending[position : position + 1] = revised.pending

    def clean_up_now(self, outcome: Outcome) -> Response | None:
        """Send a step's cleanup once, and not again at the end. None if there is none, or it lacks a key."""
        due = next((due for due in self._own.pending if due.frame is outcome.frame), None)
        if due is None or self._describe(due) is None:
            return None
        self._own.pending.remove(due)
        return self._perform(due.step, due.frame, "cleanup", self._own).response

    def _make(self, name: str, made: Instances) -> Outcome:
        resource = self._resources[name]
        for parent in direct_needs(resource, name):
            self.instance(parent)
        require_approval(resource)
        if not resource.is_group:
            return self._make_instance(name, resource, made)
        members = enumerate(resource.members)
        outcomes = [self._make_instance(name, member, made, f"instance {index}: ") for index, member in members]
        values = {f"{index}.{key}": it for index, one in enumerate(outcomes) for key, it in one.values.items()}
        common = (key for key in outcomes[0].values if all(key in one.values for one in outcomes))
        values |= {f"*.{key}": [one.values[key] for one in outcomes] for key in common}
        return Outcome(outcomes[-1].response, [], Frame(name, is_resource=True, values=values))

    def _make_instance(self, name: str, step: Step, made: Instances, label: str = "") -> Outcome:
        try:
            outcome = self._perform(step, Frame(name, is_resource=True), "resource", made)
        except CaseError as error:
            raise ResourceError(name, f"{label}{error}") from None
        if outcome.failures:
            problems = "; ".join(failure.message for failure in outcome.failures[:3])
            raise ResourceError(name, f"{label}{step.method} {step.path}: {problems}", outcome.response)
        return outcome

    def _perform(self, step: Step, frame: Frame, role: Role, made: Instances, auth: Any = None) -> Outcome:
        lookup = partial(self._lookup, frame)
        if step.cleanup is not None:
            _freeze(made, frame)
        for name, value in step.let.items():
            frame.values[name] = expand(value, lookup)
        request = build_request(step, lookup)
        self._learn_credentials(step, lookup)
        operation = self._spec.called(step.method, request.path, step.operation) if self._spec else None
        reads_body = bool(step.assertions or step.capture or step.pages)
        auth = step.auth if step.has("auth") else auth
        options = SendOptions(auth, operation, self._spec, step.expected_status, role == "cleanup", reads_body)
        give_up_at = monotonic() + step.poll.timeout_s if step.poll else 0
        while True:
            sent_before = len(self.log)
            response, pages, failures = self._attempt(step, request, options, frame, role, made)
            left = give_up_at - monotonic()
            if not failures or step.poll is None or left <= 0:
                break
            self._target.wire.pause(min(step.poll.every_s, left), cleanup=options.cleanup)
            del self.log[sent_before:]  # only the last try is evidence
            _freeze(made, frame)
        if role == "step" and step.contract and self._spec and not self._target.settings.dry_run:
            statuses = [failure for failure in failures if failure.check in ("status", "server_error")]
            faults = contract.check_step(step, operation, pages, self._spec, self.unchecked.add)
            failures = [*statuses, *faults, *failures[len(statuses) :]]
        if role == "step" and self._index:
            failures = [failure.model_copy(update={"step": self._index}) for failure in failures]
        return Outcome(response, failures, frame)

    def _attempt(
        self, step: Step, request: Request, options: SendOptions, frame: Frame, role: Role, made: Instances
    ) -> tuple[Response, list[Response], list[Failure]]:
        """The response that was judged, the responses that came, and the failures. They differ for `pages`."""
        name, index = (None, self._index) if role == "step" else (frame.name, 0)
        if self._target.settings.dry_run:
            outgoing = self._target.preview(request, options)
            self.log.append(Sent(outgoing, None, role, name, index))
            frame.values.update({value: f"__{frame.name}.{value}__" for value in step.capture})
            self._register(step, frame, made, surely_made=True, due=step.cleanup is not None)
            return Response(0, httpx.Headers(), b"", outgoing), [], []
        if step.pages is None:
            response = self._send(step, options, frame, role, made, request)
            return response, [response], self._judge(step, response, frame)
        send, lookup = partial(self._send, step, options, frame, role, made), partial(self._lookup, frame)
        listing = read_pages(step, step.pages, request, send, lookup, self._target)
        failures = self._judge(step, joined := listing.as_response(), frame)
        if failures and not listing.failures and joined is not listing.pages[-1]:
            # A failure's pointer leads into the joined items, so the evidence ends with them.
            self.log.append(Sent(joined.request, joined, role, name, index))
        return joined, listing.pages, failures + listing.failures

    def _send(
        self, step: Step, options: SendOptions, frame: Frame, role: Role, made: Instances, request: Request
    ) -> Response:
        name, index = (None, self._index) if role == "step" else (frame.name, 0)
        key = options.operation.key if options.operation else None
        if step.writes and role != "cleanup":
            self._last_deleted = None
        try:
            response = self._target.send(request, options)
        except NoResponse as error:
            self.log.append(Sent(error.request, None, role, name, index, key, error.retries))
            succeeded = error.status is not None and error.status < 300
            self._register(step, frame, made, surely_made=succeeded, due=error.reached and is_due(step, error.status))
            raise
        except KeyboardInterrupt:
            self._register(step, frame, made, surely_made=False, due=is_due(step, None))
            raise
        self.log.append(Sent(response.request, response, role, name, index, key, response.retries))
        self._register(step, frame, made, surely_made=response.status < 300, due=is_due(step, response.status))
        is_plain = options.auth is None and not request.headers
        if role == "step" and step.method == "DELETE" and response.status in (200, 204) and is_plain:
            self._last_deleted = f"DELETE {request.target}"
        return response

    def _judge(self, step: Step, response: Response, frame: Frame) -> list[Failure]:
        failures = contract.check_status(step.expected_status, response.status)
        for name, source in step.capture.items():
            value = captured(source, response)
            if value is not ABSENT:
                self._keep(frame, name, source, value)
            elif status_matches(step.expected_status, response.status) and response.status < 400:
                why = None if source.startswith("header:") else response.json_problem()
                message = f'cannot capture "{name}": {why or f"the response has nothing at {source}"}'
                failures.append(
                    Failure(check="capture", message=message, expected=source, actual="nothing", fault=name)
                )
        if response.hook_error is not None:
            raise response.hook_error
        return failures + check_assertions(step.assertions, response, partial(self._lookup, frame), self._target.hooks)

    def _keep(self, frame: Frame, name: str, source: str, value: Any) -> None:
        learn_capture(name, source, value, self._target.redactor)
        frame.values[name] = value

    def _learn_credentials(self, step: Step, lookup: Lookup) -> None:
        redactor, schemes = self._target.redactor, self._spec.security_schemes.values() if self._spec else ()
        for placeholder in sent_as_credentials(step, schemes, redactor):
            if isinstance(value := lookup(placeholder), str) and is_distinctive(value):
                redactor.add(value, placeholder.name)

    def _lookup(self, frame: Frame, placeholder: Placeholder) -> Any:
        owner, name = placeholder.owner, placeholder.name
        if owner is None:
            return frame.unique if name == "unique" else FRESH_VALUES[name]()
        if owner == "var":
            return variable(name, self._target.variables)
        if owner == "env":
            if name not in self._target.settings.secrets:
                remedy = f'To allow it, add secrets = ["{name}"] to lingtest.toml.'
                raise CaseError(f"{placeholder} reads a variable that the configuration does not list", remedy=remedy)
            self._target.redactor.add(value := environment_variable(name), name)
            return value
        is_own = owner == "this" or (frame.is_resource and owner == frame.name)
        values = frame.values if is_own else self.instance(owner).values
        if name not in values:
            raise Unset(f"{placeholder} has no value: no response gave it")
        return values[name]

    def _register(self, step: Step, frame: Frame, made: Instances, *, surely_made: bool, due: bool) -> None:
        if due and step.cleanup is not None:
            identity = step.auth if step.auth and step.auth != "invalid" else None
            undo = partial(self._undo, identity)
            made.pending.append(DueCleanup(step.cleanup, frame, surely_made, undo, self._describe))

    def _describe(self, due: DueCleanup) -> str | None:
        try:
            request = build_request(due.step, partial(self._lookup, due.frame))
        except LingtestError:
            return None
        return self._target.redactor.text(f"{request.method} {request.target}")

    def _undo(self, identity: str | None, due: DueCleanup) -> Leftover | None:
        step, sent_before, own = due.step, len(self.log), Instances()
        if identity is None and self._is_deleted(due):
            return None
        try:
            if self._target.given_up:
                raise CaseError(str(self._target.down))
            outcome = self._perform(step, due.frame, "cleanup", own, identity)
            reason = "; ".join(failure.message for failure in outcome.failures[:3])
            # Some servers hide what does not exist behind a 400 or a 403.
            is_refused = 400 <= outcome.response.status < 500
            if is_refused and (not due.surely_made or self._is_gone(outcome.response.request)):
                return None
        except LingtestError as error:
            reason = str(error) if due.surely_made or self._describe(due) else ""
        if not reason:
            return own.pending[-1].undo(own.pending[-1]) if own.pending else None  # a cleanup may have one too
        evidence = Evidence(self.log[sent_before:], self._target.redactor)
        request = evidence.text(self._describe(due) or f"{step.method} {step.path}")
        return Leftover(name=due.frame.name, request=request, reason=evidence.text(reason))

    def _is_gone(self, cleanup: httpx.Request) -> bool:
        """Whether this scope has deleted what a cleanup deletes, or something above it."""
        deletions = (sent for sent in self.log if sent.request.method == "DELETE" and not sent.request.url.query)
        removed = (sent.request.url.path for sent in deletions if sent.response and sent.response.status < 300)
        return any(f"{cleanup.url.path}/".startswith(f"{path.rstrip('/')}/") for path in removed)

    def _is_deleted(self, due: DueCleanup) -> bool:
        """A second DELETE could hit what another worker has since made under the same, reused, id."""
        if self._last_deleted is None or due.step.method != "DELETE" or due.step.assertions or due.step.auth:
            return False
        return self._describe(due) == self._last_deleted


def require_approval(step: Step) -> None:
    if isinstance(step, Entry) and step.origin and step.lacks_approval:
        what = "this model-written case" if isinstance(step, TestCase) else "a model-written resource of this case"
        why = "changed after it was approved" if step.origin.approved_by else "has not been approved"
        raise CaseError(f"{what} {why}", remedy="Approve it with `lingtest review FILE`.")


def _freeze(made: Instances, frame: Frame) -> None:
    """A step that makes another thing may reuse the names that an earlier cleanup reads."""
    for due in made.pending:
        if due.frame is frame:
            due.frame = replace(frame, values=dict(frame.values))
