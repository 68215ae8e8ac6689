"""Makes the resources that steps need, gives placeholders their values, and undoes it all at the end."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from pytest_lingtest.artifacts.report import Exchange, Failure, Leftover
from pytest_lingtest.cases.format import Entry, Resource, TestCase
from pytest_lingtest.cases.lineage import direct_needs, draws_a_value, lineage, needs_of, references
from pytest_lingtest.cases.placeholders import Placeholder
from pytest_lingtest.cases.steps import STATE_REFUSALS, Step
from pytest_lingtest.errors import CaseError
from pytest_lingtest.run.auth.authenticator import sender
from pytest_lingtest.run.checks.jsonpath import captured
from pytest_lingtest.run.evidence import Evidence, Sent
from pytest_lingtest.run.expansion import Unset, environment_variable, expand, fresh_value, variable
from pytest_lingtest.run.resources.cleanups import Keeper
from pytest_lingtest.run.resources.fixture_values import FixtureProblem, FixtureValues
from pytest_lingtest.run.resources.fixtures import (
    Fixtures,
    NeedsPytest,
    UnreadableFixture,
    no_response,
    outside_pytest,
    read_fixture,
)
from pytest_lingtest.run.resources.performer import Outcome, Performer
from pytest_lingtest.run.resources.things import Frame, Thing, undo_all
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.target import SendOptions, Target
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.text.record import ABSENT

_NAME_IS_TAKEN = frozenset({400, 409, 412, 422})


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

    @property
    def may_be_taken(self) -> bool:
        """Whether it was refused as it would be if another thing had its name or number."""
        return self.response is not None and self.response.status in _NAME_IS_TAKEN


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
        self.has_adopted = False
        self._target, self._resources, self._spec, self._shared = target, resources, spec, shared or {}
        self._fixtures: Fixtures = fixtures or outside_pytest
        self._of_fixtures: set[str] = set()
        self._own = Instances()
        self._frame: Frame | None = None
        self._making: list[str] = []
        self._keeper = Keeper(target, spec, self)
        self._performer = Performer(target, spec, self, self._keeper, self._fixtures)
        self.unchecked, self.notices = self._performer.unchecked, self._performer.notices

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

    def adopt(self, made: Instances) -> None:
        """Take over instances, by their names, with their cleanups."""
        self.has_adopted = bool(made.by_key)
        self._own.by_key |= made.by_key
        self._own.pending += made.pending
        for name, outcome in made.by_key.items():
            assert outcome.request is not None
            self._keeper.adopt(self._resources[name], outcome.frame, outcome.request, outcome.response)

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
            self._frame, self._performer.index = Frame(name, is_generated=_is_from_a_tool(step)), -1
        self._performer.index += 1
        for name in needs_of(step) if self._resources else ():
            self.instance(name)
        require_approval(step)
        # Before a request changes the thing, and so that a wrong name stops the case before it is sent.
        for found in references(step) if self._of_fixtures else ():
            if found.owner in self._of_fixtures:
                self.lookup(self._frame, found)
        return self._performer.perform(step, self._frame, "step", self._own.pending)

    def revise(self, outcome: Outcome, step: Step) -> str | None:
        """Give what was already sent the `let`, captures, proof and cleanup of a step. Returns any doubt about it.

        A capture may find nothing.
        """
        frame, response = outcome.frame, outcome.response
        for name, source in step.capture.items():
            frame.values.pop(name, None)
            if (value := captured(source, response)) not in (ABSENT, None, ""):
                self._performer.keep(frame, name, source, value)
        for name in step.let.keys() - frame.values.keys():
            with suppress(Unset):
                frame.values[name] = expand(step.let[name], partial(self.lookup, frame))
        if not frame.things and step.cleanup and outcome.request:
            operation = self._spec.called(step.method, outcome.request.path, step.operation) if self._spec else None
            options = SendOptions(maker=sender(self._target.settings, None, operation) or None)
            thing = self._keeper.thing(step, frame, outcome.request, options)
            self._performer.register(thing, self._own.pending, response.status, response)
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
        made, cleanup = list[Thing](), thing.step.cleanup
        send = partial(
            self._performer.perform, frame=frame, role="cleanup", pending=made, maker=thing.maker_for(cleanup)
        )
        outcome = send(cleanup)
        is_refused = outcome.failures and outcome.response.status in STATE_REFUSALS and thing.surely_made
        if is_refused and cleanup.if_refused and not thing.is_released:
            thing.is_released = not send(cleanup.if_refused).failures
            outcome = send(cleanup) if thing.is_released else outcome
        return outcome.response, outcome.failures, made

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
        new_frame = partial(Frame, name, True, _is_from_a_tool(resource))

        def one(step: Step, label: str = "") -> Outcome:
            try:
                return self._make_instance(new_frame(), step, made, label)
            except ResourceError as error:
                if not (error.name == name and error.may_be_taken and draws_a_value(step)):
                    raise
            return self._make_instance(new_frame(), step, made, label)

        if not resource.is_group:
            return one(resource)
        outcomes = [one(member, f"instance {index}: ") for index, member in enumerate(resource.members)]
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
            outcome = self._performer.perform(step, frame, "resource", self._own.pending)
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
