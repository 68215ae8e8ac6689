"""One happy case an operation, and the resources that those cases need."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pytest_lingtest.cases.format import Resource, TestCase
from pytest_lingtest.config.generate_settings import GenerateSettings
from pytest_lingtest.generate.infer.assemble import resources_for
from pytest_lingtest.generate.infer.binder import Binder
from pytest_lingtest.generate.infer.sketch import Sketch
from pytest_lingtest.request.fill import success_status
from pytest_lingtest.request.values import Unfillable
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.names import snake_case


@dataclass(frozen=True)
class Generation:
    resources: dict[str, Resource]
    cases: list[TestCase]
    warnings: list[str]


def happy_cases(spec: Spec, settings: GenerateSettings, *, reads_only: bool = False) -> Generation:
    """With `reads_only`, no resource writes: keys are found by listing."""
    binder = Binder(spec, settings, reads_only=reads_only)
    cases: list[TestCase] = []
    sketches: list[Sketch] = []
    warnings: list[str] = []
    for operation, case_id in zip(spec.operations, case_ids(spec.operations), strict=True):
        try:
            if operation.flaw:
                raise Unfillable(operation.flaw)
            sketch = binder.case(operation)
            cases.append(_case(operation, case_id, sketch.step(), binder.reason_to_skip(sketch)))
            sketches.append(sketch)
        except Unfillable as error:
            path = "/" + operation.path.lstrip("/").replace("${", "$${")
            step = {"operation": operation.key, "method": operation.method, "path": path}
            cases.append(_case(operation, case_id, step, f"cannot be filled: {error}"))
            warnings += [] if operation.flaw else [f"{operation.key} is skipped: {error}"]
    resources = resources_for(sketches, binder.registry)
    # What other cases stand on comes first, so that a run that stops at its first failure stops at the cause.
    makers = {resource.operation for resource in resources.values() if resource.writes}
    return Generation(resources, sorted(cases, key=lambda case: case.operation not in makers), warnings)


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
    return TestCase.model_validate(
        {"id": case_id, "title": title if len(title) <= 100 else f"{title[:99]}…"}
        | {key: value for key, value in about.items() if value}
        | step
        | {"expected_status": success_status(operation)}
    )
