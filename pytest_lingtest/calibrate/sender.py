"""Sends one request through the engine, and says how it went."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pytest_lingtest.calibrate.attempts import ONLY_ONCE, Attempt
from pytest_lingtest.calibrate.cleanup_repairs import with_working_cleanup
from pytest_lingtest.calibrate.entries import is_changeable
from pytest_lingtest.calibrate.error_parser import Message, ServerError
from pytest_lingtest.calibrate.invented_keys import invented_keys, with_unused_key
from pytest_lingtest.calibrate.outages import BUSY
from pytest_lingtest.cases import placeholders
from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.cases.steps import status_matches
from pytest_lingtest.errors import CaseError
from pytest_lingtest.generate import binding
from pytest_lingtest.generate.binding import BoundStep, Observed, ResourceGraph, as_resource, pruned
from pytest_lingtest.model import Effect, Score, WantedKey, traits, words
from pytest_lingtest.request.fill import success_status
from pytest_lingtest.run.checks.jsonpath import captured
from pytest_lingtest.run.evidence import Sent, quotable
from pytest_lingtest.run.resources import OpenScopes, Outcome, ResourceError, Scope
from pytest_lingtest.run.resources.cleanups import NotProven
from pytest_lingtest.run.resources.proofs import field_of
from pytest_lingtest.run.response import Response
from pytest_lingtest.run.setups import Setups
from pytest_lingtest.run.target import Target
from pytest_lingtest.text.record import ABSENT

Lineage = tuple[str, ...]

_NOT_OF_THE_CONTRACT = ("status", "server_error", "capture")


class Sender:
    """A refused request changes nothing, so attempts of one lineage share a scope until a write succeeds."""

    def __init__(self, target: Target, graph: ResourceGraph, setups: Setups) -> None:
        self.scopes = OpenScopes[Lineage](target, setups.fixtures)
        self._setups = setups
        self._case_id: str | None = None
        stored = {**graph.stored, **graph.fixtures}
        self.fixed = {name for name, resource in stored.items() if name not in graph or not is_changeable(resource)}
        self._redactor, self._graph = target.redactor, graph
        self._resources: dict[str, Resource] = {name: stored[name] for name in self.fixed}
        self._rendered: dict[str, tuple[BoundStep, Resource]] = {}
        self._broken: set[str] = set()
        self._listed: dict[str, Observed] = {}

    def start(self, case_id: str) -> None:
        """What follows is sent for this case, and must not work only thanks to what earlier ones left."""
        self._case_id = case_id
        self._setups.prepare(case_id, self.scopes.close_all, fresh=True)

    def send(self, step: BoundStep, wanted: Mapping[str, str] | None = None) -> Attempt:
        """`wanted` are the captures that others read from the response."""
        attempt, log = self._send(step, wanted)
        if self._learns_to_wait(attempt.step, log):
            return self.send(step, wanted)
        for slot in invented_keys(attempt.step, self._graph) if attempt.works and not attempt.flawed else ():
            if not self._send(with_unused_key(attempt.step, slot), wanted)[0].works:
                return replace(attempt, flawed=True, invented=slot, text=f"{slot.name} is made up")
        return attempt

    def _learns_to_wait(self, step: BoundStep, log: Sequence[Sent]) -> bool:
        """A real 202 may name a task that the spec does not, or name none where the spec does."""
        graph, requests = self._graph, {it.operation.key: it for it in (step.request, step.cleanup) if it}
        known = len(graph.waits)
        for sent in log:
            request, reply = requests.get(sent.operation or ""), sent.response
            if not (request and reply and reply.status == 202) or request.operation.key in graph.waits:
                continue
            if not request.wait or captured(request.wait["task"], reply) is ABSENT:
                wait = graph.model.queues.wait_after(request.operation, reply.json, reply.headers)
                graph.waits |= {request.operation.key: wait} if wait != request.wait else {}
        return len(graph.waits) > known

    def _send(self, step: BoundStep, wanted: Mapping[str, str] | None) -> tuple[Attempt, Sequence[Sent]]:
        graph = self._graph
        step = binding.with_cleanup(replace(step, request=graph.with_known_wait(step.request)), graph)
        lineage = tuple(graph.lineage(step))
        for each in (step, *(graph[name] for name in lineage if name in graph)):
            if reason := binding.reason_to_skip(each, graph):
                return Attempt(step, skip_reason=reason), ()
        if broken := next((name for name in lineage if self._identity(name) in self._broken), None):
            return Attempt(step, blocked_by=broken), ()
        scope = self._scope_for(lineage)
        scope.log.clear()
        return self._send_in(scope, lineage, step, wanted), scope.log

    def _send_in(self, scope: Scope, lineage: Lineage, step: BoundStep, wanted: Mapping[str, str] | None) -> Attempt:
        try:
            if keyless := self._make_resources(scope, lineage, step):
                return Attempt(step, blocked_by=keyless)
            attempt = self._perform(scope, step, wanted or {})
        except CaseError as error:
            self.scopes.close(lineage)
            if isinstance(error, ResourceError) and error.response is not None:
                if any(error.name in other for other in self.scopes.by_key):  # the server may take only one at a time
                    self.forget(error.name)
                    return self.send(step, wanted)
                if not self._follows_an_obstacle(error.name, lineage):
                    self.mark(error.name, broken=True)
                return Attempt(step, blocked_by=error.name)
            if isinstance(error, NotProven):
                return Attempt(step, skip_reason=self._redactor.text(str(error)))
            return Attempt(step, text=self._redactor.text(str(error)))
        if attempt.doubt:
            self.scopes.close(lineage)
            return self._unproven(attempt, wanted)
        if step.may_write and (attempt.works or attempt.crashed):
            self.scopes.close(lineage)
            if attempt.refuses_a_second and not step.cleanup:
                self._setups.prepare(self._case_id, self.scopes.close_all, fresh=True)
                return replace(attempt, works_only_once=not self._works_anew(step))
            # The request may be why the server now refuses to delete something.
            statuses = [sent.response.status for sent in scope.log if sent.role == "cleanup" and sent.response]
            is_refused = any(400 <= status < 500 and status not in (404, 410) for status in statuses)
            if scope.leftovers and is_refused and not attempt.forbidden_cleanup and not self._makes_what_stays(step):
                return replace(attempt, flawed=attempt.works)
        return attempt

    def _makes_what_stays(self, step: BoundStep) -> bool:
        """A thing with no way to delete it keeps what it refers to, and no other value would change that."""
        steps = (step, *map(self._graph.__getitem__, self._graph.ancestors(step)))
        return any(it.producer and not (it.cleanup or binding.has_parent_with_cleanup(it, self._graph)) for it in steps)

    def _scope_for(self, lineage: Lineage) -> Scope:
        if lineage not in self.scopes.by_key:
            self._setups.prepare(self._case_id, self.scopes.close_all)
        return self.scopes.get(lineage, self._resources, self._graph.model.spec)

    def _follows_an_obstacle(self, name: str, lineage: Lineage) -> bool:
        """Whether it was made after an action or a twin that it does not need, which may be why it was refused."""
        graph = self._graph
        own = graph.lineage(graph[name]) if name in graph else ()
        earlier = (graph.get(it) for it in lineage[: lineage.index(name)] if it not in own)
        endpoint = graph[name].endpoint if name in graph else None
        return any(it and it.may_write and (not it.producer or it.endpoint is endpoint) for it in earlier)

    def _unproven(self, attempt: Attempt, wanted: Mapping[str, str] | None) -> Attempt:
        """Where a server shows the marker nowhere, a list may still show that the thing is new."""
        step, hiding = attempt.step, self._graph.hiding_the_marker
        if binding.proof_kind(step, self._graph) == "marker" and step.operation.key not in hiding:
            self._graph.hides_the_marker(step)
            if binding.proof_kind(step, self._graph) == "absence":
                return self.send(step, wanted)
        return Attempt(step, skip_reason=self._redactor.text(str(attempt.doubt)))

    def observe(self, name: str) -> bool:
        """Learn a listing's real response. One at the top is taken as it was before this run made anything."""
        step, observed = self._graph[name], self._graph.outputs.observed
        if not step.parents:
            return step.operation.key in observed or self.send(step).works
        if step.identity not in self._listed:
            observed.pop(step.operation.key, None)
            self.send(step)
            self._listed[step.identity] = observed.get(step.operation.key, Observed(None))
        observed[step.operation.key] = self._listed[step.identity]
        return bool(self._listed[step.identity].body)

    def mark(self, name: str, *, broken: bool) -> None:
        """Nothing that needs a broken resource is sent, until the resource or one of its parents changes."""
        (self._broken.add if broken else self._broken.discard)(self._identity(name))

    def forget(self, name: str) -> None:
        """Remove the live instances of a resource whose request has changed."""
        for lineage in [lineage for lineage in self.scopes.by_key if name in lineage]:
            self.scopes.close(lineage)

    def _identity(self, name: str) -> str:
        if name not in self._graph:
            return name
        return "\n".join([self._graph[name].identity, *map(self._identity, self._graph[name].parents)])

    def _make_resources(self, scope: Scope, lineage: Lineage, step: BoundStep) -> str | None:
        """Gives the name of a resource that lacks a key which is read from it.

        Outputs are added to a resource as repairs guess at them, so one that is missing blocks only its readers.
        """
        for name in lineage:
            if name in self.fixed:
                scope.instance(name)
                continue
            resource = self._graph[name]
            if keyless := _lacking_a_key(resource, scope, self._graph):
                return keyless
            if name not in self._rendered or self._rendered[name][0] is not resource:
                self._rendered[name] = resource, as_resource(resource)
                self._resources[name] = as_resource(pruned(resource))
            scope.revise(scope.instance(name), self._rendered[name][1])
        return _lacking_a_key(step, scope, self._graph)

    def _perform(self, scope: Scope, step: BoundStep, wanted: Mapping[str, str]) -> Attempt:
        outcome = scope.perform(_as_case(step))
        response = outcome.response
        if not _is_success(step, response):
            return self._refused(scope, step, outcome)
        observed = self._graph.outputs.observed
        if step.may_write or step.parents or step.operation.key not in observed:
            body = None if response.json is ABSENT else response.json
            observed[step.operation.key] = Observed(body, "location" in response.headers)
        step, missing = self._with_real_keys(step, response, wanted)
        if doubt := scope.revise(outcome, as_resource(step)):
            return Attempt(step, doubt=_without_keys(f"what it returns is not proven to be new: {doubt}", [outcome]))
        breaks_contract = any(failure.check not in _NOT_OF_THE_CONTRACT for failure in outcome.failures)
        attempt = Attempt(step, response.status, works=True, breaks_contract=breaks_contract)
        makes_a_thing = step.producer or step.endpoint.effect == Effect.CREATES
        may_collide = makes_a_thing and not binding.is_under_new(step, self._graph)
        if second := scope.perform(_as_case(step)) if may_collide else None:
            attempt = self._repeated(scope, attempt, response, second)
        elif step.endpoint.effect == Effect.ACTS and not step.route.keys and self._is_taken_once(step):
            return Attempt(step, skip_reason=ONLY_ONCE)
        if step.cleanup:
            attempt = with_working_cleanup(scope, outcome, attempt, self._graph)
        if second:
            scope.revise(second, as_resource(attempt.step))
        if missing and not attempt.flawed:
            error = ServerError(tuple(Message("required", (name,)) for name in missing))
            return replace(attempt, flawed=True, error=error, text=f"no {', '.join(missing)}")
        return attempt

    def _refused(self, scope: Scope, step: BoundStep, outcome: Outcome) -> Attempt:
        error, made = ServerError.of(outcome.response), [*map(scope.instance, self._graph.lineage(step)), outcome]
        text = _without_keys(self._redactor.text(str(ServerError.of(quotable(outcome.response, self._redactor)))), made)
        is_taken = outcome.response.status == 409 and step.endpoint.creates and not step.parents
        error, is_of_a_task = error.as_taken() if is_taken else error, outcome.response.accepted_with is not None
        return Attempt(step, outcome.response.status, error=error, text=text, is_of_a_task=is_of_a_task)

    def _with_real_keys(
        self, step: BoundStep, response: Response, wanted: Mapping[str, str]
    ) -> tuple[BoundStep, list[str]]:
        """Captures that find nothing are pointed at what the response has. Gives the names for which it has nothing."""
        step, missing = replace(step, capture={}), []
        for name, path in wanted.items():
            if captured(path, response) not in (ABSENT, None, ""):
                step = replace(step, capture={**step.capture, name: path})
                continue
            is_its_name = words(field_of(path) or "") == step.endpoint.noun
            want = WantedKey("name" if is_its_name else name)
            found = [it.output for it in self._graph.outputs.find(step, want) if it.score > Score.BARE_VALUE]
            if not found or (want.name not in ("id", "name") and not found[0].name.endswith(name)):
                missing.append(name)
            elif found[0].capture:
                step = replace(step, capture={**step.capture, name: found[0].capture})
            else:
                step = replace(step, let={**step.let, name: found[0].let})
        return binding.with_cleanup(step, self._graph), missing

    def _repeated(self, scope: Scope, attempt: Attempt, first: Response, second: Outcome) -> Attempt:
        """Workers and reruns make the same thing side by side, so a second one must be possible, and be another."""
        if second.response.status in BUSY:
            return attempt
        if not _is_success(attempt.step, second.response):
            if self._works_beside(attempt.step):
                return attempt
            refused = self._refused(scope, attempt.step, second)
            error = refused.error.as_taken()  # whatever its words
            return replace(refused, status=attempt.status, works=True, flawed=True, error=error, refuses_a_second=True)
        keys = list(pruned(attempt.step).capture.values())
        if keys and all(captured(path, first) == captured(path, second.response) for path in keys):
            return replace(attempt, flawed=True, error=ServerError((Message("already exists"),)), text="the same thing")
        return attempt

    def _is_taken_once(self, step: BoundStep) -> bool:
        """As POST /timer/start, which takes a project of ours and starts the caller's one timer."""
        return self._names_a_new_thing(step) and not self._works_beside(step)

    def _names_a_new_thing(self, step: BoundStep) -> bool:
        return any(binding.is_new(self._graph[name], self._graph) for name in step.parents if name in self._graph)

    def _works_beside(self, step: BoundStep) -> bool:
        """With other things to refer to, as there is one invoice for each order. Each worker has its own of those."""
        return self._names_a_new_thing(step) and self._works_anew(step)

    def _works_anew(self, step: BoundStep) -> bool:
        lineage = tuple(self._graph.lineage(step))
        scope = self.scopes.get(key := (*lineage, ""), self._resources, self._graph.model.spec)
        try:
            self._make_resources(scope, lineage, step)
            return _is_success(step, scope.perform(_as_case(step)).response)
        except CaseError:
            return False
        finally:
            self.scopes.close(key)


def _as_case(step: BoundStep) -> TestCase:
    return TestCase.model_validate({"id": step.operation.key} | step.to_json())


def _is_success(step: BoundStep, response: Response) -> bool:
    if traits.says_it_failed(response.json):
        return False
    return 200 <= response.status < 300 or status_matches(success_status(step.operation), response.status)


def _lacking_a_key(step: BoundStep, scope: Scope, graph: ResourceGraph) -> str | None:
    """A fixture's values are read when they are first used."""
    read = [
        it for it in placeholders.find([dict(step.request.values), dict(step.let)]) if it.owner not in graph.fixtures
    ]
    lacking = (it for it in read if it.owner in step.parents and it.name not in scope.instance(it.owner).values)
    return next((it.owner for it in lacking), None)


def _without_keys(text: str, made: Iterable[Outcome]) -> str:
    """The text without this run's keys, which would differ in the next."""
    for outcome in made:
        text = re.sub(rf"(test)?{outcome.frame.unique}", "…", text, flags=re.IGNORECASE)
        for number in (value for value in outcome.values.values() if type(value) is int):
            text = re.sub(rf"(?<![\w.]){number}(?![\w.])", "…", text)
    return text
