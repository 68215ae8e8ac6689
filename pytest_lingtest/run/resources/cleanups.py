"""Looks after what a scope makes: notes it in the journal, proves that it is the run's own, and removes it."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

from pytest_lingtest.artifacts.report import Failure, Leftover
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.lineage import references
from pytest_lingtest.cases.placeholders import Placeholder, find
from pytest_lingtest.cases.steps import STATE_REFUSALS, Step
from pytest_lingtest.config.identities import NOT_PERMITTED, identity_pin_advice
from pytest_lingtest.errors import CaseError, LingtestError
from pytest_lingtest.run.auth.authenticator import sender
from pytest_lingtest.run.evidence import Evidence, Role, Sent
from pytest_lingtest.run.expansion import Unset
from pytest_lingtest.run.request import Request, build_request
from pytest_lingtest.run.resources import proofs
from pytest_lingtest.run.resources.notes import captures_read, journal_entry, own_values
from pytest_lingtest.run.resources.ownership import LAG_WAITS_S, is_another, is_marked
from pytest_lingtest.run.resources.things import Frame, RolledBack, Thing
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.target import SendOptions, Target
from pytest_lingtest.run.task_states import says_not_found
from pytest_lingtest.spec.api import Spec

_RANDOM_KEY = 20
"""A key of this length is no serial number."""


class Steps(Protocol):
    """What the keeper needs of its scope."""

    log: list[Sent]

    def lookup(self, frame: Frame, placeholder: Placeholder) -> Any: ...

    def frame_of(self, frame: Frame, owner: str | None) -> Frame | None: ...

    def lineage(self, step: Step) -> list[str]: ...

    def clean_up(self, thing: Thing, frame: Frame) -> tuple[Response, list[Failure], list[Thing]]: ...


class NotProven(CaseError):
    """A thing may not be the run's own, so nothing is written to it."""


@dataclass(repr=False)
class Keeper:
    target: Target
    spec: Spec | None
    scope: Steps
    _done: dict[str, int] = field(default_factory=dict)
    _writes: int = 0
    _last_action: int = 0
    _actions: set[str] = field(default_factory=set)
    _writes_before: dict[Thing, int] = field(default_factory=dict)

    def thing(self, step: Step, frame: Frame, request: Request, options: SendOptions) -> Thing:
        operation = options.operation
        maker = sender(self.target.settings, None, operation, options.maker) or None
        name = operation.key if operation else step.operation or f"{step.method} {step.path}"
        answers_201 = operation is not None and "201" in operation.responses
        named = (self.scope.frame_of(frame, it.owner) for it in references(_request_alone(step)))
        parents = [it for other in named if other and other.things is not frame.things for it in other.things]
        return Thing(step, frame, request, name, *self._callbacks, answers_201, maker, parents)

    @property
    def _callbacks(self) -> tuple[Any, Any, Any, Any, Any]:
        return self.undo, self.describe, self.doubt, self.read, self.forget

    def adopt(self, step: Step, frame: Frame, request: Request, response: Response) -> None:
        """A resource that another scope has made, as if this one had."""
        self.after(step, frame, request, response, is_plain=False)
        for thing in frame.things:
            thing.undo, thing.describe, thing.doubt, thing.read, thing.forget = self._callbacks
            self._writes_before[thing] = self._writes

    def before(self, step: Step, frame: Frame, request: Request, options: SendOptions) -> Thing | None:
        """Called before a step is sent. None if it makes nothing that we look after."""
        if not (step.cleanup or step.proof is not None or (frame.is_generated and step.method == "POST")):
            return None
        thing = self.thing(step, frame, request, options)
        if not (step.cleanup or step.proof is not None or thing.answers_201):
            return None
        self.target.journal.refuse_more(thing.operation, expects_refusal=step.expects_refusal)
        if step.cleanup or not isinstance(step, TestCase) or step.then:  # else nothing will be written to it
            thing.before = proofs.read_before(step, self._reader(thing, "resource"))
        self._note(thing)
        return thing

    def _note(self, thing: Thing) -> None:
        outlasts_us = not (self.target.is_in_process or self.target.is_rolled_back)
        if outlasts_us and (thing.step.cleanup or not self._ends_with_a_parent(thing)):
            parents = [it.number for frame in self.parents(thing.step, thing.frame) for it in frame.things]
            lookup = partial(self.scope.lookup, thing.frame)
            markers = [it for frame in self.parents(thing.step, thing.frame) for it in frame.markers]
            entry = journal_entry(thing, lookup, self.target, self.spec)
            thing.number = self.target.journal.begin(entry | {"parents": parents, "parent_markers": markers})

    def after(self, step: Step, frame: Frame, request: Request, response: Response, *, is_plain: bool) -> None:
        """Called after each step and resource that is answered."""
        if step.writes:
            is_done = response.status in (200, 204) and is_plain and not step.cleanup
            self._writes += response.status < 400
            if response.status < 400 and not step.cleanup:  # it may have brought a thing back
                self._done.clear()
            if is_done:
                self._done[self.target.redactor.text(_line(step, request))] = self._writes
            is_lasting = response.status < 400 and step.method == "POST" and not step.cleanup
            if is_lasting and any(found.owner for found in references(_request_alone(step))):
                self._last_action = self._writes
                self._actions.update([frame.name] * frame.is_resource)

    def settle(self, thing: Thing) -> str | None:
        """Once its captures are known. A thing with a cleanup is proven now, while it is as it was made."""
        self._writes_before.setdefault(thing, self._writes)
        self.target.journal.add(thing.number, values=own_values(thing, self.target.redactor))
        if not thing.surely_made or not thing.step.cleanup or self.target.settings.dry_run:
            return None
        doubt, cleanup, journal = self.doubt(thing), self.describe(thing), self.target.journal
        if doubt is None and cleanup:
            journal.add(thing.number, proven=True)
            if thing.before is not None:
                journal.made(thing.operation, cleanup)
        elif doubt and proofs.was_there(thing):
            journal.found(thing.operation, cleanup or "")
        return doubt

    def forget(self, thing: Thing) -> None:
        self.target.journal.end(thing.number)

    def require_proofs(self, step: Step, frame: Frame) -> None:
        """Before a write: each thing that it refers to must be the run's own."""
        for owner in {found.owner for found in references(_request_alone(step))}:
            other = self.scope.frame_of(frame, owner)
            for thing in other.things if other else ():
                if thing.surely_made and (doubt := thing.doubt(thing)):
                    raise NotProven(f"{step.method} {step.path} is not sent: {not_proven(thing, doubt)}")
                if thing.surely_made and self._names_another(thing, step):
                    problem = f"for this caller, the key that {thing.operation} gave is that of another thing"
                    raise NotProven(f"{step.method} {step.path} is not sent: {problem}")

    def _names_another(self, thing: Thing, write: Step) -> bool:
        """Where each tenant numbers its things from 1, the key of one user's thing is that of another's too."""
        proof, settings = thing.step.full_proof, self.target.settings
        read = proof.steps.get("read") if proof else None
        if read is None or thing.response is None or write.auth in (False, "invalid") or settings.dry_run:
            return False
        key = thing.frame.values.get(proofs.key_name(thing.step, thing.frame.own_name) or "")
        operation = self.spec.called(write.method, write.path, write.operation) if self.spec else None
        caller = sender(settings, write.auth, operation) or settings.identity
        if (
            caller == (thing.maker_for(read) or settings.identity)
            or len(str(key)) >= _RANDOM_KEY
            or is_marked(key, thing.frame.markers)
        ):
            return False
        if (asked := f"as {caller}") not in thing.doubts:
            reader = self._reader(thing, "resource")
            shown = reader.read(read.model_copy(update={"auth": caller}), waits=False)
            differs = is_another(thing.response.json, shown, thing.frame.markers)
            # An update may have taken the marker out. Then its maker sees the same.
            thing.doubts[asked] = asked if differs and reader.read(read, waits=False) != shown else None
        return thing.doubts[asked] is not None

    def doubt(self, thing: Thing) -> str | None:
        if self.target.settings.dry_run:
            return None
        name = proofs.key_name(thing.step, thing.frame.own_name)
        asked = repr((name, thing.step.capture.get(name or ""), thing.step.proof, thing.step.cleanup))
        if asked not in thing.doubts:
            has_proven_parent = partial(self._has_proven_parent, thing.frame)
            try:
                thing.doubts[asked] = proofs.doubt_about(thing, self._reader(thing, "cleanup"), has_proven_parent)
            except Unset:  # without a key, nothing can be sent to it
                return None
        return thing.doubts[asked]

    def describe(self, thing: Thing, frame: Frame | None = None) -> str | None:
        """The request of its cleanup, or None if that lacks a key."""
        if thing.step.cleanup is None:
            return None
        try:
            request = build_request(thing.step.cleanup, partial(self.scope.lookup, frame or thing.frame))
        except LingtestError:
            return None
        return self.target.redactor.text(_line(thing.step.cleanup, request))

    def read(self, thing: Thing) -> Response | None:
        """The thing as it is now, from the path that its cleanup deletes. None if that cannot be asked."""
        cleanup = thing.step.cleanup
        if cleanup is None or cleanup.method != "DELETE" or cleanup.has("body") or not thing.surely_made:
            return None
        step = cleanup.model_copy(update={"method": "GET", "operation": None})
        try:
            request = build_request(step, partial(self.scope.lookup, thing.frame))
            if self.spec and not self.spec.called("GET", request.path):
                return None
            return self._reader(thing, "cleanup").send(step, request)
        except LingtestError:
            return None

    def undo(self, thing: Thing) -> Leftover | None:
        sent_before = len(self.scope.log)
        if thing.step.cleanup is None:
            self.forget(thing)
            stays = thing.surely_made and not self._ends_with_a_parent(thing) and not self.target.settings.dry_run
            return self._leftover(thing, None, "no way to delete it is known", sent_before) if stays else None
        try:
            leftover = self._remove(thing, sent_before)
        except NotProven as error:
            stays = thing.surely_made and not self._ends_with_a_parent(thing) and not proofs.was_there(thing)
            leftover = self._leftover(thing, None, str(error), sent_before) if stays else None
        except LingtestError as error:
            request = self.describe(thing)
            leftover = self._leftover(thing, request, str(error), sent_before) if thing.surely_made or request else None
        # A request that should have been refused is red, and says nothing of the operation's usual cleanup.
        counts = leftover is not None and not thing.step.expects_refusal and not self._is_locked(thing)

        def count() -> None:
            if counts:
                self.target.journal.count_leftover(thing.operation, stays=not self.target.is_rolled_back)

        if leftover and len(self.scope.log) > sent_before and self._was_refused():
            thing.refusal = count
        else:
            count()
        if not leftover and (thing.response is not None or self.describe(thing)):  # else its key never came
            self.forget(thing)
        return leftover

    def _is_locked(self, thing: Thing) -> bool:
        """Whether an action has made it one that the API does not delete, as a paid order and its customer are.

        One that came before the thing counts too, unless no such thing is ever made without it.
        """
        is_acted_on = self._last_action > self._writes_before.get(thing, self._last_action)
        return self._was_refused() and (is_acted_on or bool(self._actions.difference(self.scope.lineage(thing.step))))

    def _was_refused(self) -> bool:
        last = self.scope.log[-1].response if self.scope.log else None
        return last is not None and last.status in STATE_REFUSALS

    def _remove(self, thing: Thing, sent_before: int) -> Leftover | None:
        if self._is_deleted(thing):
            return None
        if self.target.given_up:
            raise CaseError(str(self.target.down))
        frame = self._frame_to_remove(thing)
        response, failures, made = self.scope.clean_up(thing, frame)
        for seconds in LAG_WAITS_S:
            if self._may_lag(thing, response):
                self.target.wire.pause(seconds, cleanup=True)
                response, failures, made = self.scope.clean_up(thing, frame)
        reason = "; ".join(failure.message for failure in failures[:3])
        if self._may_lag(thing, response):
            reason = "its cleanup got 404, though nothing has deleted it, so it may still be there"
        # Some servers hide what does not exist behind a 400 or a 403.
        elif 400 <= response.status < 500 and (not thing.surely_made or self._is_gone(response, thing)):
            return None
        if not reason:
            return made[-1].undo(made[-1]) if made else None  # a cleanup may have one too
        operation = self.scope.log[-1].operation
        if response.status in NOT_PERMITTED and operation and not self._is_locked(thing):
            reason += f"; {identity_pin_advice(operation)}"
        leftover = self._leftover(thing, self.describe(thing, frame), reason, sent_before)
        if response.status < 500 or not thing.surely_made:
            return leftover
        return leftover.model_copy(update={"crashed": operation or leftover.request})

    def _frame_to_remove(self, thing: Thing) -> Frame:
        doubt, frame, proof = self.doubt(thing), thing.frame, thing.step.full_proof
        if (doubt or self.describe(thing) is None) and proof and proof.by == "marker":
            reader, reply = self._reader(thing, "cleanup"), thing.response.json if thing.response else None
            if found := proofs.found_by_marker(frame.markers, captures_read(thing), proof.steps, reader, reply):
                return replace(frame, values=frame.values | found)
        if doubt:
            raise NotProven(not_proven(thing, doubt))
        return frame

    def _leftover(self, thing: Thing, request: str | None, reason: str, sent_before: int) -> Leftover:
        """Without a cleanup to show, it names the creation and what came of it."""
        evidence = Evidence(self.scope.log[sent_before:], self.target.redactor)
        if request is None:
            keys = [f"{name} {value}" for name, value in thing.frame.values.items() if name in thing.step.capture]
            is_marked = thing.frame.unique.encode() in thing.request.content
            signs = ", ".join(keys + [f"marked {thing.frame.unique}"] * is_marked)
            request = f"{thing.request.method} {thing.request.path}" + (f" ({signs})" if signs else "")
        kind = RolledBack if self.target.is_rolled_back else Leftover
        return kind(name=thing.frame.name, request=evidence.text(request), reason=evidence.text(reason))

    def _reader(self, thing: Thing, role: Role) -> proofs.Reader:
        def send(step: Step, request: Request) -> Response:
            operation = self.spec.called(request.method, request.path) if self.spec else None
            options = SendOptions(
                step.auth, operation, self.spec, cleanup=role == "cleanup", maker=thing.maker_for(step)
            )
            response = self.target.send(request, options)
            self.scope.log.append(Sent(response.request, response, role, thing.frame.name))
            return response

        return proofs.Reader(self.target, partial(self.scope.lookup, thing.frame), send)

    def parents(self, step: Step, frame: Frame) -> list[Frame]:
        """The resources whose keys are in a step's path."""
        frames = (self.scope.frame_of(frame, found.owner) for found in find(step.path))
        return [other for other in frames if other and other.things is not frame.things]

    def _has_proven_parent(self, frame: Frame, write: Step) -> bool:
        return any(it.has_written and not any(map(_doubt, it.things)) for it in self.parents(write, frame))

    def _ends_with_a_parent(self, thing: Thing) -> bool:
        return any(frame.is_removed for frame in self.parents(thing.step, thing.frame))

    def _may_lag(self, thing: Thing, response: Response) -> bool:
        """A 404 for a thing that was just made, where no later write can have removed or renamed it."""
        is_untouched = self._writes_before.get(thing) == self._writes and not self._is_gone(response, thing)
        is_untouched = is_untouched or b"\\ud800" in thing.request.content  # no request can spell such a name again
        cleanup = thing.step.cleanup
        is_sure = thing.surely_made and not (cleanup and cleanup.after_status)
        return (
            response.status == 404 and is_untouched and is_sure and bool(thing.step.proof or thing.frame.is_generated)
        )

    def _is_gone(self, cleanup: Response, thing: Thing) -> bool:
        """Whether this scope has deleted what a cleanup deletes, or something above it."""
        if cleanup.request.method == "POST":  # only its words can tell
            return self._writes_before.get(thing) != self._writes and says_not_found(cleanup.text)
        deletions = (sent for sent in self.scope.log if sent.request.method == "DELETE" and not sent.request.url.query)
        removed = (sent.request.url.path for sent in deletions if sent.response and sent.response.status < 300)
        return any(f"{cleanup.request.url.path}/".startswith(f"{path.rstrip('/')}/") for path in removed)

    def _is_deleted(self, thing: Thing) -> bool:
        """A second DELETE could hit what another worker has since made under the same, reused, id."""
        step = thing.step.cleanup
        if not self._done or step is None or step.assertions or step.auth or thing.step.identity:
            return False
        is_done = self._done.get(self.describe(thing) or "", 0) > self._writes_before.get(thing, self._writes)
        return is_done and not self._is_sent_as_its_maker(thing, step)

    def _is_sent_as_its_maker(self, thing: Thing, cleanup: Step) -> bool:
        """And so as another than a plain step is, who may see another thing under the same path."""
        settings = self.target.settings
        operation = self.spec.called(cleanup.method, cleanup.path, cleanup.operation) if self.spec else None
        return sender(settings, None, operation, thing.usual_maker) != sender(settings, None, operation)


def _line(step: Step, request: Request) -> str:
    """With its body, if that is what names the thing."""
    has_key_in_body = not find(step.path) and find([step.body, step.form])
    return f"{request.method} {request.target}" + (
        f" {request.content.decode(errors='replace')}" if has_key_in_body else ""
    )


def not_proven(thing: Thing, doubt: str) -> str:
    return f"what {thing.operation} returned is not proven to be new: {doubt}"


def _doubt(thing: Thing) -> str | None:
    return thing.doubt(thing)


def _request_alone(step: Step) -> Step:
    return step.model_copy(update={"cleanup": None, "proof": None, "then": [], "assertions": []})
