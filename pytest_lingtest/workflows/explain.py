"""Show the API model of a spec."""

from pytest_lingtest.config.settings import Settings
from pytest_lingtest.generate.explanation import Explanation, explanation_of
from pytest_lingtest.generate.happy import happy_cases
from pytest_lingtest.model import ApiModel, find_operation
from pytest_lingtest.spec.api import Spec


def explain(spec: Spec, settings: Settings, operation: str | None = None) -> Explanation:
    """`operation` is a method and a path template, or an `operationId`."""
    only = None if operation is None else find_operation(operation, spec)
    return explanation_of(happy_cases(ApiModel(spec, settings)), only)
