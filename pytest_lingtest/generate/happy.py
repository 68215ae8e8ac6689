"""One happy case an operation, and the resources that those cases need."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.generate import binding
from pytest_lingtest.generate.binding import BoundStep, ResourceGraph
from pytest_lingtest.model import ApiModel, Verdict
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
            verdict = binding.judge_step(step, graph)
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
