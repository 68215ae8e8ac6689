"""Finds a cleanup that really removes what an attempt has made."""

from dataclasses import replace

from pytest_lingtest.calibrate.attempts import Attempt
from pytest_lingtest.config.identities import NOT_PERMITTED
from pytest_lingtest.generate import binding
from pytest_lingtest.generate.binding import BoundStep, ResourceGraph, as_resource
from pytest_lingtest.model import Score
from pytest_lingtest.run.resources import Outcome, Scope

_WRONG_KEY = (400, 404, 409, 412, 422, 428)
_MAX_CLEANUP_KEYS = 4


def with_working_cleanup(scope: Scope, outcome: Outcome, attempt: Attempt, graph: ResourceGraph) -> Attempt:
    """A cleanup with the wrong key is answered 404, which in a run would pass for success.

    One that the caller may not send is left out, since in each run it would only use up `max_leftovers`.
    """
    step, forbidden = attempt.step, None
    for option in _options(step, graph):
        scope.revise(outcome, as_resource(option))
        response = scope.clean_up_now(outcome)
        if response is None or 200 <= response.status < 300:
            return replace(attempt, step=option)
        if response.status in NOT_PERMITTED and option.cleanup:
            forbidden = option.cleanup.operation.key
        if response.status not in _WRONG_KEY:
            break
    goes_with_a_parent = binding.has_parent_with_cleanup(step, graph)
    if goes_with_a_parent or forbidden:
        step = binding.with_proof(replace(step, cleanup=None), graph)
    scope.revise(outcome, as_resource(step))
    return replace(attempt, step=step, forbidden_cleanup=None if goes_with_a_parent else forbidden)


def _options(step: BoundStep, graph: ResourceGraph) -> list[BoundStep]:
    """The inferred cleanup; then with each other key that surely names this very thing, or with its version."""
    assert step.cleanup is not None
    options = [step]
    delete = step.cleanup.operation
    key = graph.model.index.target_of(delete) or graph.model.index.route(delete).keys[-1]
    own = [it.output for it in graph.outputs.find(step, graph.model.wanted(key)) if it.score >= Score.OWN]
    for output in own[:_MAX_CLEANUP_KEYS]:
        if binding.holds_unique(output.let) or binding.is_under_new(step, graph):
            other, name = step.with_output(output)
            cleanup = step.cleanup.put(key.place, f"${{this.{name}}}")
            options += [binding.with_proof(replace(other, cleanup=cleanup), graph)] * (cleanup != step.cleanup)
    guarded = binding.with_preconditions(step, graph)
    return [*options, guarded] if guarded.cleanup != step.cleanup else options
