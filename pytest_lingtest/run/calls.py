"""The calls that a case's steps made, each with what the case verified of it beyond status and schema."""

from collections.abc import Container, Sequence

from pytest_lingtest.artifacts.report import Aspect, Call
from pytest_lingtest.cases.format import TestCase
from pytest_lingtest.cases.steps import OPERATORS, Assertion, Step, status_matches
from pytest_lingtest.run.evidence import Sent
from pytest_lingtest.run.response import Response
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation

# These are about what must be refused, so they show nothing of what an operation does when it works.
_OF_REFUSALS = frozenset({"negative", "auth", "isolation"})


def calls_of(case: TestCase, log: Sequence[Sent], spec: Spec | None, by_snapshot: Container[int]) -> list[Call]:
    """`by_snapshot` has the steps whose reply was compared with a relation or a constant of a snapshot."""
    answered = [(sent, sent.response) for sent in log if sent.role == "step" and sent.response]
    steps, counts = case.steps, case.kind not in _OF_REFUSALS
    with_fields, last_read = set(), -1
    for sent, response in answered if counts else ():
        step = steps[sent.step]
        if response.status < 400 and (sent.step in by_snapshot or any(map(_is_on_values, step.assertions))):
            with_fields.add(sent.step)
        if (sent.step in with_fields or _expects_it_gone(step)) and _reads(step, case):
            last_read = sent.step

    def verified(sent: Sent, response: Response) -> dict[Aspect, bool]:
        step, has_fields = steps[sent.step], sent.step in with_fields
        aspects: dict[Aspect, bool] = {"fields": has_fields} if response.content or has_fields else {}
        if not _reads(step, case):
            aspects["result"] = sent.step < last_read
        elif spec and _takes_filters(spec.operation(sent.operation or "")):
            aspects["filters"] = case.kind == "query" and any(map(_is_on_values, step.assertions))
        return aspects

    return [
        Call(
            operation=sent.operation,
            status=response.status,
            duration_ms=round(response.duration_ms, 1),
            verified=verified(sent, response) if response.status < 400 else None,
        )
        for sent, response in answered
        if sent.operation
    ]


def _is_on_values(assertion: Assertion) -> bool:
    """Whether it looks at the body, and at more than its types."""
    if assertion.jsonpath is None and not assertion.text:
        return assertion.check is not None
    return assertion.type is None or any(assertion.has(name) for name in OPERATORS if name != "type")


def _reads(step: Step, case: TestCase) -> bool:
    """A run has no model of the API, so it knows a POST to be a search only where a `query` case ends with it."""
    is_search = case.kind == "query" and step.method == "POST" and step.path == case.steps[-1].path
    return not step.writes or (is_search and bool(step.assertions) and not (step.cleanup or step.proof))


def _expects_it_gone(step: Step) -> bool:
    expected = step.expected_status
    return (status_matches(expected, 404) or status_matches(expected, 410)) and step.expects_refusal


def _takes_filters(read: Operation | None) -> bool:
    if read is None:
        return False
    return read.body is not None or any(it.location == "query" and not it.required for it in read.parameters)
