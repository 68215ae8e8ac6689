"""Sends one step, with its polling, pages and waiting, and judges the response."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import Any

import httpx

from pytest_lingtest.artifacts.report import Failure
from pytest_lingtest.cases.steps import Step, status_matches
from pytest_lingtest.run.auth.authenticator import sender
from pytest_lingtest.run.checks import contract
from pytest_lingtest.run.checks.assertions import check_assertions
from pytest_lingtest.run.checks.jsonpath import captured
from pytest_lingtest.run.evidence import Role, Sent
from pytest_lingtest.run.expansion import Lookup, expand
from pytest_lingtest.run.paging import read_pages
from pytest_lingtest.run.request import Request, build_request
from pytest_lingtest.run.resources.captured_secrets import learn_capture, sent_as_credentials
from pytest_lingtest.run.resources.cleanups import Keeper, Steps, not_proven
from pytest_lingtest.run.resources.fixtures import (
    Fixtures,
)
from pytest_lingtest.run.resources.things import Frame, Thing, is_due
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


class Performer:
    """`index` is the place in its case of the step that is being sent."""

    def __init__(self, target: Target, spec: Spec | None, scope: Steps, keeper: Keeper, fixtures: Fixtures) -> None:
        self.index = -1
        self.unchecked: set[str] = set()
        self.notices: set[str] = set()
        self._target, self._spec, self._keeper, self._fixtures = target, spec, keeper, fixtures
        self._log, self._lookup = scope.log, scope.lookup

    def perform(self, step: Step, frame: Frame, role: Role, pending: list[Thing], maker: str | None = None) -> Outcome:
        """What it makes is added to `pending`."""
        lookup = partial(self._lookup, frame)
        if step.cleanup is not None:
            _freeze(pending, frame)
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
            step.auth,
            operation,
            self._spec,
            step.expected_status,
            role == "cleanup",
            reads_body,
            maker,
            role == "resource",
        )
        give_up_at, made_before = monotonic() + step.poll.timeout_s if step.poll else 0, len(frame.things)
        while True:
            sent_before = len(self._log)
            response, pages, failures = self._attempt(step, request, options, frame, role, pending)
            new = frame.things[made_before:]
            doubts = [not_proven(thing, doubt) for thing in new if (doubt := self._keeper.settle(thing))]
            made_before += len(new)
            left = give_up_at - monotonic()
            if not failures or step.poll is None or left <= 0:
                break
            self._target.wire.pause(min(step.poll.every_s, left), cleanup=options.cleanup)
            del self._log[sent_before:]  # only the last try is evidence
            _freeze(pending, frame)
        if role == "step" and step.contract and self._spec and not self._target.settings.dry_run:
            statuses = [failure for failure in failures if failure.check in ("status", "server_error")]
            faults = contract.check_step(step, operation, pages, self._spec, self.unchecked.add)
            self.notices.update(contract.unlisted_refusals(step, operation, pages))
            failures = [*statuses, *faults, *failures[len(statuses) :]]
        if role == "step" and self.index:
            failures = [failure.model_copy(update={"step": self.index}) for failure in failures]
        return Outcome(response, failures, frame, next(iter(doubts), None), request)

    def _attempt(
        self, step: Step, request: Request, options: SendOptions, frame: Frame, role: Role, pending: list[Thing]
    ) -> tuple[Response, list[Response], list[Failure]]:
        """The response that was judged, the responses that came, and the failures. They differ for `pages`."""
        name, index = (None, self.index) if role == "step" else (frame.name, 0)
        if self._target.settings.dry_run:
            outgoing = self._target.preview(request, options)
            self._log.append(Sent(outgoing, None, role, name, index))
            frame.values.update({value: f"__{frame.name}.{value}__" for value in step.capture})
            if step.cleanup:
                pending.append(self._keeper.thing(step, frame, request, options))
            return Response(0, httpx.Headers(), b"", outgoing), [], []
        if step.pages is None:
            made_before = len(frame.things)
            response = reply = self._send(step, options, frame, role, pending, request)
            if step.wait:
                # Ctrl-C must not lose the key that a cleanup needs.
                options = replace(options, cleanup=options.cleanup or step.cleanup is not None)
                look = partial(self._look_at_task, step, options, name)
                response = awaited(step.wait, request, reply, look, self._target, cleanup=options.cleanup)
                for thing in frame.things[made_before:]:  # a task that failed may still have made it
                    thing.response, thing.surely_made = response, response.status < 300
            return response, [reply], self._judge(step, response, frame)
        send, lookup = partial(self._send, step, options, frame, role, pending), partial(self._lookup, frame)
        listing = read_pages(step, step.pages, request, send, lookup, self._target, self._spec)
        failures = self._judge(step, joined := listing.as_response(), frame)
        if failures and not listing.failures and joined is not listing.pages[-1]:
            # A failure's pointer leads into the joined items, so the evidence ends with them.
            self._log.append(Sent(joined.request, joined, role, name, index))
        return joined, listing.pages, failures + listing.failures

    def _send(
        self, step: Step, options: SendOptions, frame: Frame, role: Role, pending: list[Thing], request: Request
    ) -> Response:
        name, index = (None, self.index) if role == "step" else (frame.name, 0)
        key = options.operation.key if options.operation else None
        thing = self._keeper.before(step, frame, request, options)
        try:
            response = self._target.send(request, options)
        except NoResponse as error:
            self._log.append(Sent(error.request, None, role, name, index, key, error.retries, error.timeout_ms))
            self.register(thing, pending, error.status, was_sent=error.reached)
            raise
        except BaseException as error:
            self.register(thing, pending, None, was_sent=isinstance(error, KeyboardInterrupt))
            raise
        self._log.append(Sent(response.request, response, role, name, index, key, response.retries))
        self.register(thing, pending, response.status, response)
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
        if self._log[-1].role == "task":
            self._log.pop()
        self._log.append(Sent(response.request, response, "task", name, operation=operation.key if operation else None))
        return response

    def register(
        self,
        thing: Thing | None,
        pending: list[Thing],
        status: int | None,
        response: Response | None = None,
        *,
        was_sent: bool = True,
    ) -> None:
        if thing and was_sent and is_due(thing.step, status):
            thing.response, thing.surely_made = response, status is not None and status < 300
            pending.append(thing)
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
                self.keep(frame, name, source, value)
            elif status_matches(step.expected_status, response.status) and response.status < 400:
                why = None if source.startswith("header:") else response.json_problem()
                message = f'cannot capture "{name}": {why or f"the response has nothing at {source}"}'
                failures.append(
                    Failure(check="capture", message=message, expected=source, actual="nothing", fault=name)
                )
        if response.hook_error is not None:
            raise response.hook_error
        return failures + check_assertions(step.assertions, response, partial(self._lookup, frame), self._check_hook)

    def _check_hook(self, **arguments: Any) -> Any:
        return self._target.hooks.call("check", getfixturevalue=self._fixtures, **arguments)

    def keep(self, frame: Frame, name: str, source: str, value: Any) -> None:
        learn_capture(name, source, value, self._target.redactor)
        frame.values[name] = value

    def _learn_credentials(self, step: Step, lookup: Lookup) -> None:
        redactor, schemes = self._target.redactor, self._spec.security_schemes.values() if self._spec else ()
        for placeholder in sent_as_credentials(step, schemes, redactor):
            if isinstance(value := lookup(placeholder), str) and is_distinctive(value):
                redactor.add(value, placeholder.name)


def _freeze(pending: list[Thing], frame: Frame) -> None:
    """A step that makes another thing may reuse the names that an earlier cleanup reads."""
    for due in pending:
        if due.frame is frame:
            due.frame = replace(frame, values=dict(frame.values))
