"""What a planner must know beside the operations' shapes: who sends, what exists already, and the spec's own words."""

from collections.abc import Iterator, Sequence
from typing import Any

from pytest_lingtest.ai.conversion import Converter
from pytest_lingtest.ai.step_text import request_line, resource_lines
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.lineage import direct_needs, lineage
from pytest_lingtest.cases.placeholders import find
from pytest_lingtest.cases.steps import BODY_KEYS, PartialStep
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.spec.model import Operation


def identities(settings: Settings) -> list[str]:
    """The default identity, then the others."""
    return list(dict.fromkeys(filter(None, (settings.identity, settings.other_identity, *settings.identities))))


def setup_lines(operations: Sequence[Operation], converter: Converter, settings: Settings) -> Iterator[str]:
    first, *others = identities(settings)
    yield f'Requests and resources are sent as the identity "{first}".'
    if settings.other_identity:
        yield f'The identity "{settings.other_identity}" is another, ordinary user.'
    if rest := [f'"{name}"' for name in others if name != settings.other_identity]:
        yield f"Further identities: {', '.join(rest)}."
    if not others:
        yield "There is no second identity, so leave requests empty where a case needs one."
    for template in filter(None, (converter.templates.get(operation.key) for operation in operations)):
        if template.skip:
            yield f"Never sent: {template.operation}"
            continue
        yield from (_resource(name, converter) for name in lineage(template, converter.resources))
        if line := _working_request(template):
            yield line


def _resource(name: str, converter: Converter) -> str:
    resource = converter.resources[name]
    facts = list(resource_lines(name, resource.model_copy(update={"let": {}}) if resource.is_group else resource))
    if outputs := [f"${{{name}.{output}}}" for output in (*resource.let, *resource.capture)]:
        facts.append(f"gives {', '.join(outputs)}")
    if parents := lineage(resource, converter.resources):
        facts.append(f"using it also makes {', '.join(parents)}")
    return f"Resource {'; '.join(facts)}"


def _working_request(template: TestCase) -> str | None:
    """Without the values that a model may not write, which it can ask for by their names."""
    keys = {key: it for key, it in template.step_json().items() if key in ("method", "path", "query", *BODY_KEYS)}
    hidden: list[str] = []
    for key in keys.keys() & {"query", *BODY_KEYS}:
        if isinstance(keys[key], dict):
            hidden += [name for name, value in keys[key].items() if _is_ours(value)]
            keys[key] = {name: value for name, value in keys[key].items() if name not in hidden}
    if _is_ours(template.path):
        keys["path"] = str(template.operation).partition(" ")[2]
    if not (hidden or direct_needs(template) or keys.keys() - {"method", "path"}):
        return None
    facts = [f"A working request: {request_line(PartialStep.model_validate(keys))}"]
    facts += [f'write "{{{name}}}" for the right value of that field' for name in sorted(hidden)]
    return "; ".join([*facts, *([f"needs {', '.join(template.needs)}"] if template.needs else [])])


def _is_ours(value: Any) -> bool:
    return any(found.owner in ("env", "var", "this") for found in find(value))
