"""What `author` tells a model about an operation."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_lingtest.ai.knowledge import Knowledge
from pytest_lingtest.ai.operations import describe_operation, descriptions
from pytest_lingtest.ai.provider import within
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.lineage import lineage
from pytest_lingtest.cases.steps import Step
from pytest_lingtest.cases.suite import Suite
from pytest_lingtest.model import ApiModel
from pytest_lingtest.spec.model import Operation

_CONTEXT_TOKENS = 600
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


class ApiContext:
    def __init__(self, model: ApiModel, suites: Sequence[Suite]) -> None:
        self.model = model
        cases = [case for suite in reversed(suites) for case in reversed(suite.cases) if case.kind == "happy"]
        self._happy = {case.operation: case for case in cases if case.is_generated}

    def sections(self, example: OperationExample, knowledge: Knowledge) -> dict[str, str]:
        """The operation's part of the spec and of the API model, its working case, and what the team has indexed."""
        operation, resources, spec = example.operation, example.suite.resources, self.model.spec
        steps = [_describe_step(name, resources[name]) for name in lineage(example.case, resources)]
        steps += [_describe_step("this", step) for step in example.case.steps]
        notes = knowledge.notes([f"{operation.key} {operation.summary}"], _NOTE_TOKENS, with_operations=False)
        return {
            "operation": describe_operation(operation, spec),
            "descriptions": within(descriptions([operation], spec), _CONTEXT_TOKENS),
            "api_model": within(self._model_lines(operation), _CONTEXT_TOKENS),
            "working_case": "\n".join([_LEGEND, *steps]),
            "notes": notes.text,
        }

    def _model_lines(self, operation: Operation) -> Iterator[str]:
        """The entity's other operations come with their working requests, so that a test can read its write back."""
        yield f"Effect of {operation.key}: {self.model.endpoint(operation).effect}"
        for entity in self.model.entities:
            if not any(operation.key in keys for keys in entity.operations.values()):
                continue
            yield f"Entity {entity.name}" + (f", which lies in {entity.parent}" if entity.parent else "")
            fields = {"Writable": entity.writable, "Read-only": entity.read_only, "Secret": entity.secret}
            yield from (f"{label} fields: {', '.join(names)}" for label, names in fields.items() if names)
            for verb, keys in entity.operations.items():
                for case in filter(None, (self._happy.get(key) for key in keys if key != operation.key)):
                    yield f"Never send {case.operation}" if case.skip else _describe_step(verb, case)


def _describe_step(name: str, step: Step) -> str:
    keys = {
        key: value
        for key, value in step.step_json().items()
        if key not in ("method", "path", "operation", "cleanup", "proof")
    }
    undo = f"; undone by {step.cleanup.method} {step.cleanup.path}" if step.cleanup else ""
    return f"{name}: {step.method} {step.path} {json.dumps(keys, ensure_ascii=False)}{undo}"
