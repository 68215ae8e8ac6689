"""One happy case an operation, and the resources that those cases need."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.generate import binding
from pytest_lingtest.generate.binding import BoundStep, ResourceFactory, ResourceGraph
from pytest_lingtest.model import ApiModel, Endpoint, Refusal, Verdict
from pytest_lingtest.request.fill import success_status
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.names import snake_case


class Generation(NamedTuple):
    """`steps` and `verdicts` are by operation, and `graph` has the resources that the steps refer to."""

    resources: dict[str, Resource]
    cases: list[TestCase]
    warnings: list[str]
    steps: dict[str, BoundStep]
    graph: ResourceGraph
    verdicts: dict[str, Verdict]


def happy_cases(model: ApiModel, *, reads_only: bool = False) -> Generation:
    """With `reads_only`, no resource writes: keys are found by listing."""
    spec, graph = model.spec, ResourceGraph(model)
    factory = binding.resource_factory(graph, reads_only=reads_only)
    cases: list[TestCase] = []
    steps: dict[str, BoundStep] = {}
    verdicts: dict[str, Verdict] = {}
    warnings: list[str] = []
    for operation, case_id in zip(spec.operations, case_ids(spec.operations), strict=True):
        try:
            step = binding.happy_step(model.endpoint(operation), factory)
            verdict = _with_its_cause(binding.judge_step(step, graph), factory)
            cases.append(_case(operation, case_id, step.to_json(), binding.reason_to_skip(step, graph, verdict)))
            steps[operation.key], verdicts[operation.key] = step, verdict
        except Unfillable as error:
            path = "/" + operation.path.lstrip("/").replace("${", "$${")
            keys = {"operation": operation.key, "method": operation.method, "path": path}
            cases.append(_case(operation, case_id, keys, f"cannot be filled: {error}"))
            warnings += [] if operation.request_error else [f"{operation.key} is skipped: {error}"]
    read = binding.outputs_read(steps.values(), graph)
    resources = graph.fixtures_of(steps.values())
    resources |= {name: binding.as_resource(binding.pruned(graph[name], outputs)) for name, outputs in read.items()}
    # The cases of producers come first, so that a run that stops at its first failure stops at the cause.
    producers = {resource.operation for resource in resources.values() if resource.writes}
    cases.sort(key=lambda case: case.operation not in producers)
    return Generation(resources, cases, warnings, steps, graph, verdicts)


def _with_its_cause(verdict: Verdict, factory: ResourceFactory, seen: Collection[Endpoint] = ()) -> Verdict:
    """Where a creation only lacks a key, pin that one: a pin of what it makes would name an existing thing."""
    endpoint, model = verdict.endpoint, factory.model
    if verdict.refusal not in (Refusal.UNKNOWN_KEY, Refusal.NOT_OWN) or not verdict.key or endpoint in seen:
        return verdict
    place = verdict.key.slot.place
    groups = (group for group in endpoint.route.groups if any(key.place == place for key in group))
    for producer, _ in (it for group in groups for it in model.producers_of(endpoint, group)[:1]):
        with suppress(Unfillable):
            creation = binding.happy_step(model.endpoint(producer.operation), factory)
            cause = _with_its_cause(binding.judge_step(creation, factory.graph), factory, [*seen, endpoint])
            if cause.refusal is Refusal.UNKNOWN_KEY:
                return verdict._replace(cause=cause.cause or cause)
    return verdict


def case_ids(operations: Sequence[Operation]) -> list[str]:
    """An id from `operationId`, or else from method and path. Namesakes all take the latter, whatever their order."""
    short = [_slug(_given_name(operation)) or _slug(operation.key) for operation in operations]
    uses = Counter(short)
    ids = [name if uses[name] == 1 else _slug(operation.key) for name, operation in zip(short, operations, strict=True)]
    return list(_numbered(ids))


def _given_name(operation: Operation) -> str:
    """Without the path and method that some frameworks append to a function's name."""
    appended = re.sub(r"\W", "_", operation.path) + f"_{operation.method.lower()}"
    return (operation.operation_id or "").removesuffix(appended)


def _numbered(ids: list[str]) -> Iterable[str]:
    taken, seen = set(ids), set[str]()
    for name in ids:
        free, number = name, 1
        while free in seen or (number > 1 and free in taken):
            number += 1
            free = f"{name}_{number}"
        seen.add(free)
        yield free


def _slug(text: str) -> str:
    """In snake case, which `pytest -k` can match."""
    return snake_case(unicodedata.normalize("NFC", text))


def _case(operation: Operation, case_id: str, step: dict[str, Any], skip: str | None) -> TestCase:
    title = " ".join((operation.summary or operation.key).split())
    about = {"tags": list(operation.tags), "skip": skip}
    status = success_status(operation)
    return TestCase.model_validate(
        {"id": case_id, "title": title if len(title) <= 100 else f"{title[:99]}…"}
        | {key: value for key, value in about.items() if value}
        | step
        | ({} if status == "2XX" else {"expected_status": status})
    )
