"""Performs steps, makes the resources that they need, and undoes it all at the end."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic
from typing import Any, Self

import httpx

from pytest_lingtest.artifacts.report import Exchange, Failure, Leftover
from pytest_lingtest.cases.format import Entry, Resource, TestCase
from pytest_lingtest.cases.lineage import direct_needs, lineage, needs_of, references
from pytest_lingtest.cases.placeholders import Placeholder
from pytest_lingtest.cases.steps import STATE_REFUSALS, Step, status_matches
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.auth.authenticator import sender
from pytest_lingtest.run.checks import contract
from pytest_lingtest.run.checks.assertions import check_assertions
from pytest_lingtest.run.checks.jsonpath import captured
from pytest_lingtest.run.evidence import Evidence, Role, Sent
from pytest_lingtest.run.expansion import Lookup, Unset, environment_variable, expand, fresh_value, variable
from pytest_lingtest.run.paging import read_pages
from pytest_lingtest.run.request import Request, build_request
from pytest_lingtest.run.resources.captured_secrets import learn_capture, sent_as_credentials
from pytest_lingtest.run.resources.cleanups import Keeper, not_proven
from pytest_lingtest.run.resources.fixture_values import FixtureProblem, FixtureValues
from pytest_lingtest.run.resources.fixtures import (
    Fixtures,
    NeedsPytest,
    UnreadableFixture,
    no_response,
    outside_pytest,
    read_fixture,
)
from pytest_lingtest.run.resources.things import Frame, Thing, is_due, undo_all
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.target import SendOptions, Target
from pytest_lingtest.run.waiting import awaited
from pytest_lingtest.run.wire import NoResponse
from pytest_lingtest.secrets.redact import is_distinctive
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.text.record import ABSENT
from pytest_lingtest.text.wording import clip


@dataclass(frozen=True, repr=False)
class Outcome:
    """How a step went, or how a resource was made. Nothing in it is redacted."""

    response: Response
    failures: list[Failure]
    frame: Frame
    doubt: str | None = None
    """Why what it made is not proven to be new."""
    request: Request | None = None
    members: Sequence["Outcome"] = ()
    """The instances of a group."""

    @property
    def values(self) -> dict[str, Any]:
        """The step's `let` and captures."""
        return self.frame.values


@dataclass(repr=False)
class Instances:
    """Resources that were made, and their cleanups. A scope has its own, and may share a worker's."""

    by_key: dict[Any, Outcome] = field(default_factory=dict)
    pending: list[Thing] = field(default_factory=list)
    kept_across: dict[str, None] = field(default_factory=dict)
    """The pytest fixtures that may have reset the database since these were last seen."""
    has_survived: bool = False


class ResourceError(CaseError):
    """The resource `name` could not be made. `response` is None if none came."""

    def __init__(self, name: str, problem: str, response: Response | None = None) -> None:
        super().__init__(f'the resource "{name}" could not be made: {problem}')
        self.name, self.response = name, response


class Scope:
    """One instance of each resource. `shared` says where those that outlive the scope are kept, and under which key.

    Without `fixtures`, whatever asks for one raises NeedsPytest.
    """

    def __init__(
        self,
        target: Target,
        resources: Mapping[str, Resource],
        spec: Spec | None,
        shared: Mapping[str, tuple[Instances, Any]] | None = None,
        fixtures: Fixtures | None = None,
    ) -> None:
        self.leftovers: list[Leftover] = []
        self.log: list[Sent] = []
        self.unchecked: set[str] = set()
        self.notices: set[str] = set()
        self._target, self._resources, self._spec, self._shared = target, resources, spec, shared or {}
        self._fixtures: Fixtures = fixtures or outside_pytest
        self._of_fixtures: set[str] = set()
        self._own = Instances()
        self._frame: Frame | None = None
        self._index = -1
        self._making: list[str] = []
        self._keeper = Keeper(target, spec, self)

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

    def value(self, template: Any) -> Any:
        """A JSON value with its placeholders filled in, as the last step would."""
        return expand(template, partial(self.lookup, self._frame or Frame("step")))

    def made(self, name: str) -> Outcome | None:
        """A resource's instance, if there is one by now."""
        made, key = self._shared.get(name) or (self._own, name)
        return made.by_key.get(key)

    def perform(self, step: Step, *, fresh: bool = True) -> Outcome:
        """One step, without a case's `then`. Unless `fresh`, it keeps the last step's `this` and ${unique}."""
        if fresh or self._frame is None:
            name = step.id if isinstance(step, TestCase) else "step"
            self._frame, self._index = Frame(name, is_generated=_is_from_a_tool(step)), -1
        self._index += 1
        for name in needs_of(step) if self._resources else ():
            self.instance(name)
        require_approval(step)
        # Before a request changes the thing, and so that a wrong name stops the case before it is sent.
        for found in references(step) if self._of_fixtures else ():
            if found.owner in self._of_fixtures:
                self.lookup(self._frame, found)
        return self._perform(step, self._frame, "step", self._own)

    def revise(self, outcome: Outcome, step: Step) -> str | None:
        """Give what was already sent the `let`, captures, proof and cleanup of a step. Returns any doubt about it.

        A capture may find nothing.
        """
        frame, response = outcome.frame, outcome.response
        for name, source in step.capture.items():
            frame.values.pop(name, None)
            if (value := captured(source, response)) not in (ABSENT, None, ""):
                self._keep(frame, name, source, value)
        for name in step.let.keys() - frame.values.keys():
            with suppress(Unset):
                frame.values[name] = expand(step.let[name], partial(self.lookup, frame))
        if not frame.things and step.cleanup and outcome.request:
            operation = self._spec.called(step.method, outcome.request.path, step.operation) if self._spec else None
            options = SendOptions(maker=sender(self._target.settings, None, operation) or None)
            self._register(
                self._keeper.thing(step, frame, outcome.request, options), self._own, response.status, response
            )
        for thing in (thing for thing in frame.things if thing.step is not step):
            thing.step = step
            if thing not in self._own.pending and not thing.is_removed:
                self._own.pending.append(thing)
        frame.is_removed = frame.is_removed or step.cleanup is not None
        return next(filter(None, map(self._keeper.settle, frame.things)), None)

    def clean_up_now(self, outcome: Outcome) -> Response | None:
        """Send a step's cleanup once, and not again at the end. None if there is none, or it lacks a key or a proof."""
        thing = next((thing for thing in self._own.pending if thing.frame is outcome.frame), None)
        if thing is None or thing.describe(thing) is None or thing.doubt(thing):
            return None
        response, *_ = self.clean_up(thing, thing.frame)
        if response.status < 300:
            self._own.pending.remove(thing)
            thing.is_removed = True
            self._keeper.forget(thing)
        return response

    def clean_up(self, thing: Thing, frame: Frame) -> tuple[Response, list[Failure], list[Thing]]:
        """Send a thing's cleanup. That may make something too."""
        assert thing.step.cleanup is not None
        made, cleanup = Instances(), thing.step.cleanup
        send = partial(self._perform, frame=frame, role="cleanup", made=made, maker=thing.maker_for(cleanup))
        outcome = send(cleanup)
        is_refused = outcome.failures and outcome.response.status in STATE_REFUSALS and thing.surely_made
        if is_refused and cleanup.if_refused and not thing.is_released:
            thing.is_released = not send(cleanup.if_refused).failures
            outcome = send(cleanup) if thing.is_released else outcome
        return outcome.response, outcome.failures, made.pending

    def frame_of(self, frame: Frame, owner: str | None) -> Frame | None:
        """The case or the resource instance whose values a placeholder's owner gives."""
        if owner in (None, "var", "env"):
            return None
        return frame if owner in ("this", frame.own_name) else self.instance(owner).frame

    def lineage(self, step: Step) -> list[str]:
        return lineage(step, self._resources)

    def _make(self, name: str, made: Instances) -> Outcome:
        resource = self._resources[name]
        for parent in direct_needs(resource, name):
            self.instance(parent)
        require_approval(resource)
        if resource.fixture:
            return self._from_fixture(name, resource.fixture, resource.count)
        is_generated = _is_from_a_tool(resource)
        if not resource.is_group:
            return self._make_instance(Frame(name, True, is_generated), resource, made)
        outcomes = [
            self._make_instance(Frame(name, True, is_generated), member, made, f"instance {index}: ")
            for index, member in enumerate(resource.members)
        ]
        frame = Frame.of_group([outcome.frame for outcome in outcomes])
        return Outcome(outcomes[-1].response, [], frame, members=outcomes)

    def _from_fixture(self, name: str, fixture: str, count: int | None) -> Outcome:
        """What the fixture itself raises is left for pytest to report."""
        frame = Frame(name, True, has_written=True, is_removed=True)
        if not self._target.settings.dry_run:
            try:
                frame.fixture = FixtureValues(fixture, self._fixtures(fixture), count)
            except FixtureProblem as problem:
                raise ResourceError(name, str(problem)) from None
        self._of_fixtures.add(name)
        return Outcome(no_response(), [], frame)

    def _make_instance(self, frame: Frame, step: Step, made: Instances, label: str = "") -> Outcome:
        """One that fails is never shared, so that it is cleaned up, and counted, with this case."""
        sharing = len(self._own.pending)
        try:
            outcome = self._perform(step, frame, "resource", self._own)
        except (NeedsPytest, UnreadableFixture):
            raise
        except CaseError as error:
            raise ResourceError(frame.name, f"{label}{error}") from None
        if outcome.failures or outcome.doubt:
            problems = "; ".join(failure.message for failure in outcome.failures[:3]) or outcome.doubt
            raise ResourceError(frame.name, f"{label}{step.method} {step.path}: {problems}", outcome.response)
        if made is not self._own:
            made.pending += self._own.pending[sharing:]
            del self._own.pending[sharing:]
        return outcome

    def _perform(self, step: Step, frame: Frame, role: Role, made: Instances, maker: str | None = None) -> Outcome:
        lookup = partial(self.lookup, frame)
        if step.cleanup is not None:
            _freeze(made, frame)
        for name, value in step.let.items():
            frame.values[name] = expand(value, lookup)
        request = build_request(step, lookup)
        if step.writes and role != "cleanup":
            self._keeper.require_proofs(step, frame)
            parents = self._keeper.parents(step, frame)
            frame.has_written = True
            frame.is_removed |= step.cleanup is not None or any(parent.is_removed for parent in parents)
        self._learn_credentials(step, lookup)
        operation = self._spec.called(step.method, request.path, step.operation) if self._spec else None
        reads_body = bool(step.assertions or step.capture or step.pages)
        options = SendOptions(
            step.auth, operation, self._spec, step.expected_status, role == "cleanup", reads_body, maker
        )
        give_up_at, made_before = monotonic() + step.poll.timeout_s if step.poll else 0, len(frame.things)
        while True:
            sent_before = len(self.log)
            response, pages, failures = self._attempt(step, request, options, frame, role, made)
            new = frame.things[made_before:]
            doubts = [not_proven(thing, doubt) for thing in new if (doubt := self._keeper.settle(thing))]
            made_before += len(new)
            left = give_up_at - monotonic()
            if not failures or step.poll is None or left <= 0:
                break
            self._target.wire.pause(min(step.poll.every_s, left), cleanup=options.cleanup)
            del self.log[sent_before:]  # only the last try is evidence
            _freeze(made, frame)
        if role == "step" and step.contract and self._spec and not self._target.settings.dry_run:
            statuses = [failure for failure in failures if failure.check in ("status", "server_error")]
            faults = contract.check_step(step, operation, pages, self._spec, self.unchecked.add)
            self.notices |= contract.unlisted_refusals(step, operation, pages)
            failures = [*statuses, *faults, *failures[len(statuses) :]]
        if role == "step" and self._index:
            failures = [failure.model_copy(update={"step": self._index}) for failure in failures]
        return Outcome(response, failures, frame, next(iter(doubts), None), request)

    def _attempt(
        self, step: Step, request: Request, options: SendOptions, frame: Frame, role: Role, made: Instances
    ) -> tuple[Response, list[Response], list[Failure]]:
        """The response that was judged, the responses that came, and the failures. They differ for `pages`."""
        name, index = (None, self._index) if role == "step" else (frame.name, 0)
        if self._target.settings.dry_run:
            outgoing = self._target.preview(request, options)
            self.log.append(Sent(outgoing, None, role, name, index))
            frame.values.update({value: f"__{frame.name}.{value}__" for value in step.capture})
            if step.cleanup:
                made.pending.append(self._keeper.thing(step, frame, request, options))
            return Response(0, httpx.Headers(), b"", outgoing), [], []
        if step.pages is None:
            made_before = len(frame.things)
            response = reply = self._send(step, options, frame, role, made, request)
            if step.wait:
                # Ctrl-C must not lose the key that a cleanup needs.
                options = replace(options, cleanup=options.cleanup or step.cleanup is not None)
                look = partial(self._look_at_task, step, options, name)
                response = awaited(step.wait, request, reply, look, self._target, cleanup=options.cleanup)
                for thing in frame.things[made_before:]:  # a task that failed may still have made it
                    thing.response, thing.surely_made = response, response.status < 300
            return response, [reply], self._judge(step, response, frame)
        send, lookup = partial(self._send, step, options, frame, role, made), partial(self.lookup, frame)
        listing = read_pages(step, step.pages, request, send, lookup, self._target, self._spec)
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
        thing = self._keeper.before(step, frame, request, options)
        try:
            response = self._target.send(request, options)
        except NoResponse as error:
            self.log.append(Sent(error.request, None, role, name, index, key, error.retries, error.timeout_ms))
            self._register(thing, made, error.status, was_sent=error.reached)
            raise
        except BaseException as error:
            self._register(thing, made, None, was_sent=isinstance(error, KeyboardInterrupt))
            raise
        self.log.append(Sent(response.request, response, role, name, index, key, response.retries))
        self._register(thing, made, response.status, response)
        if role != "cleanup":
            is_plain = role == "step" and options.auth is None and step.headers.keys() <= {"Accept"}
            self._keeper.after(step, frame, request, response, is_plain=is_plain)
        return response

    def _look_at_task(self, step: Step, write: SendOptions, name: str | None, request: Request) -> Response:
        """As the caller who made it, if that had credentials. Only the last look is evidence."""
        operation = self._spec.called("GET", request.path) if self._spec else None
        maker = sender(self._target.settings, None, write.operation, write.maker) or None
        options = SendOptions(step.identity, operation, self._spec, cleanup=write.cleanup, maker=maker)
        response = self._target.send(request, options)
        if self.log[-1].role == "task":
            self.log.pop()
        self.log.append(Sent(response.request, response, "task", name, operation=operation.key if operation else None))
        return response

    def _register(
        self,
        thing: Thing | None,
        made: Instances,
        status: int | None,
        response: Response | None = None,
        *,
        was_sent: bool = True,
    ) -> None:
        if thing and was_sent and is_due(thing.step, status):
            thing.response, thing.surely_made = response, status is not None and status < 300
            made.pending.append(thing)
            thing.frame.things.append(thing)
        elif thing:
            self._keeper.forget(thing)

    def _judge(self, step: Step, response: Response, frame: Frame) -> list[Failure]:
        failures = contract.check_status(step.expected_status, response.status)
        if failures and response.accepted_with:
            message = f"answered {response.accepted_with}, and then its task failed: {clip(response.text, 300)}"
            failures = [failures[0].model_copy(update={"message": message})]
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
        return failures + check_assertions(step.assertions, response, partial(self.lookup, frame), self._check_hook)

    def _check_hook(self, **arguments: Any) -> Any:
        return self._target.hooks.call("check", getfixturevalue=self._fixtures, **arguments)

    def _keep(self, frame: Frame, name: str, source: str, value: Any) -> None:
        learn_capture(name, source, value, self._target.redactor)
        frame.values[name] = value

    def _learn_credentials(self, step: Step, lookup: Lookup) -> None:
        redactor, schemes = self._target.redactor, self._spec.security_schemes.values() if self._spec else ()
        for placeholder in sent_as_credentials(step, schemes, redactor):
            if isinstance(value := lookup(placeholder), str) and is_distinctive(value):
                redactor.add(value, placeholder.name)

    def lookup(self, frame: Frame, placeholder: Placeholder) -> Any:
        owner, name = placeholder.owner, placeholder.name
        if owner is None:
            value = frame.unique if name == "unique" else fresh_value(name)
            frame.drawn += [str(value)] * (placeholder.is_marker and name != "unique")
            return value
        if owner == "var":
            return variable(name, self._target.variables)
        if owner == "env":
            if name not in self._target.settings.secrets:
                remedy = f'To allow it, add secrets = ["{name}"] to lingtest.toml.'
                raise CaseError(f"{placeholder} reads a variable that the configuration does not list", remedy=remedy)
            self._target.redactor.add(value := environment_variable(name), name)
            return value
        holder = frame if owner in ("this", frame.own_name) else self.instance(owner).frame
        if name in holder.values:
            return holder.values[name]
        if owner in self._of_fixtures:
            return read_fixture(holder, placeholder, self._target.redactor)
        raise Unset(f"{placeholder} has no value: no response gave it")


def _is_from_a_tool(step: Step) -> bool:
    return isinstance(step, Entry) and step.origin is not None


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
