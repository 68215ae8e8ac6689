"""The context that a model gets about the operation that it writes tests for."""

import json
from dataclasses import dataclass

from pytest_lingtest.ai.knowledge import Knowledge
from pytest_lingtest.ai.operations import describe_operation
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation

_NOTE_TOKENS = 400
_LEGEND = (
    "These requests work, in this order. ${unique} stands for a unique word, and ${NAME.KEY} for a value that the "
    "request NAME gave. Write Python in their place."
)


@dataclass(frozen=True)
class OperationExample:
    """An operation, and a case of it that works."""

    operation: Operation
    case: TestCase
    suite: Suite


def retrieve(example: OperationExample, spec: Spec, knowledge: Knowledge) -> dict[str, str]:
    """The sections of a prompt: the operation's schemas, its working case, and what the team has indexed on it."""
    resources = example.suite.resources
    steps = [_describe_step(name, resources[name]) for name in lineage(example.case, resources)]
    steps += [_describe_step("this", step) for step in example.case.steps]
    return {
        "operation": describe_operation(example.operation, spec),
        "working_case": "\n".join([_LEGEND, *steps]),
        "notes": knowledge.notes(
            [f"{example.operation.key} {example.operation.summary}"], _NOTE_TOKENS, with_operations=False
        ).text,
    }


def _describe_step(name: str, step: Step) -> str:
    keys = {
        key: value for key, value in step.step_json().items() if key not in ("method", "path", "operation", "cleanup")
    }
    undo = f"; undone by {step.cleanup.method} {step.cleanup.path}" if step.cleanup else ""
    return f"{name}: {step.method} {step.path} {json.dumps(keys, ensure_ascii=False)}{undo}"
