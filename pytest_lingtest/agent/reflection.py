"""Decide whether a failure is the test's fault or the API's.

The gateway's evidence and the spec decide wherever they can. A model is asked only about what they leave open, and
it can never overrule the evidence of a fault in the API.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from pytest_lingtest.agent.assertions import Assertion, ParsedTest
from pytest_lingtest.agent.prompts import Judgement
from pytest_lingtest.agent.spec_checks import SpecChecker, asserted_statuses
from pytest_lingtest.artifacts.report import RED, TestResult
from pytest_lingtest.report.text import one_line
from pytest_lingtest.sandbox.gateway import RequestRecord, TestLog
from pytest_lingtest.sandbox.runner import SandboxRun, error_lines
from pytest_lingtest.spec.api import Spec

_CODE_ERRORS = frozenset({"NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError", "FixtureLookupError"})
_INVALID = (400, 422)
_MAX_EXCHANGES = 4

Judge = Callable[[str, str], Judgement]
"""Asks a model about a test, given its name and a description of its failure."""


@dataclass(frozen=True)
class Bug:
    """A suspected fault in the API. `result` holds the gateway's evidence."""

    reason: str
    result: TestResult
    by_model: bool = False


@dataclass
class Reflection:
    """`mistakes` are for the model to repair. `evasions` are tests that tested nothing, which rejects the attempt.

    `valid_requests` holds (failed test, operation) pairs whose requests did not cause the failure.
    """

    bugs: dict[str, Bug] = field(default_factory=dict)
    frozen: set[str] = field(default_factory=set)
    valid_requests: set[tuple[str, str]] = field(default_factory=set)
    mistakes: list[str] = field(default_factory=list)
    evasions: list[str] = field(default_factory=list)


def reflect(
    sandbox_run: SandboxRun, tests: Mapping[str, ParsedTest], spec: Spec, judge: Judge, frozen: set[str]
) -> Reflection:
    """`frozen` names the tests that showed a bug in an earlier round."""
    found = Reflection()
    if problem := sandbox_run.collection_error or sandbox_run.report.stopped:
        found.mistakes.append(f"the file did not run to its end: {error_lines(problem)}")
    for test, log in sandbox_run.logs.items():
        if not test:
            continue
        result, name, event = sandbox_run.results[test], test.partition("[")[0], log.deciding_event
        parsed = tests.get(name, ParsedTest())
        has_code_error = event is not None and event.exception in _CODE_ERRORS
        if bug := _shown_by_evidence(result, log):
            found.bugs[test] = bug
        if bug and not has_code_error:
            found.frozen.add(name)
        elif evasion := _evasion(result, log):
            found.evasions.append(f"{result.case_id} {evasion}")
        elif result.status in RED and name not in frozen:
            description = "\n".join([f"{result.case_id}: {result.error}", *_exchanges(result)])
            if refuted := _refuted(log, parsed, spec):
                found.mistakes.append(f"{description}\n  The test is wrong: {refuted}.")
            elif result.status == "error" or event is None or event.exception != "AssertionError":
                found.mistakes.append(description)
            elif (judgement := judge(result.case_id, description)).fault == "test":
                found.mistakes.append(f"{description}\n  {judgement.reason}")
                found.valid_requests |= {(name, key) for key in _validly_called(log, parsed)}
            else:
                found.bugs[test] = Bug(judgement.reason, result, by_model=True)
                found.frozen.add(name)
    if not problem:
        ran = {test.partition("[")[0] for test in sandbox_run.logs}
        found.evasions += [f"{name} did not run" for name in tests if name not in ran]
    return found


def _shown_by_evidence(result: TestResult, log: TestLog) -> Bug | None:
    """A server error or a broken contract is a bug even where the test did not notice it."""
    faulty = [request for request in log.requests if request.faults and request.exchange]
    if not faulty:
        return None
    fault, exchange = faulty[0].faults[0], faulty[0].exchange
    assert exchange
    place = f" at {fault.pointer}" if fault.pointer else ""
    reason = f"{faulty[0].operation or f'{exchange.method} {exchange.url}'}: {fault.check}{place}: {fault.message}"
    failures = [*(each for request in faulty for each in request.faults), *result.failures]
    return Bug(reason, result.model_copy(update={"status": "failed", "failures": failures, "error": reason}))


def _evasion(result: TestResult, log: TestLog) -> str | None:
    if result.status in ("skipped", "xfailed"):
        return f"was {result.status}: {result.reason}"
    return "passed without sending a request" if result.status == "passed" and not log.exchanges else None


def _failing(log: TestLog, parsed: ParsedTest) -> list[Assertion]:
    """The assertions of the statement at which a test stopped."""
    event = log.deciding_event
    if event is None or event.line is None:
        return []
    line = max((assertion.line for assertion in parsed.assertions if assertion.line <= event.line), default=None)
    return [assertion for assertion in parsed.assertions if assertion.line == line]


def _refuted(log: TestLog, parsed: ParsedTest, spec: Spec) -> str | None:
    checker = SpecChecker(spec, parsed.assertions)
    return next(filter(None, map(checker.refutes, _failing(log, parsed))), None)


def _validly_called(log: TestLog, parsed: ParsedTest) -> set[str]:
    """The operations whose requests neither the spec nor the API's answer shows to be the cause of a failure."""
    expected = [found for assertion in _failing(log, parsed) if (found := asserted_statuses(assertion.condition))]
    to_refuse = {found.operation for found in expected if min(found.codes) >= 400}

    def is_valid(request: RequestRecord) -> bool:
        assert request.exchange
        status = request.exchange.status or 0
        if request.operation in to_refuse:
            return request.valid_body is False
        if status in _INVALID:
            return request.valid_body is True and "?" not in request.exchange.url
        return status < 400 and request.valid_body is not False

    # Of several requests to one operation, the last is the one that the failed assertion is most likely about.
    last = {request.operation: request for request in log.requests if request.exchange}
    return {operation for operation, request in last.items() if operation and is_valid(request)}


def _exchanges(result: TestResult) -> Iterator[str]:
    for exchange in result.exchanges[-_MAX_EXCHANGES:]:
        path = "/" + exchange.url.split("/", 3)[-1]
        answer = one_line(exchange.response.body, 300) if exchange.response else ""
        yield f"  {exchange.method} {path} {one_line(exchange.request.body, 200)} -> {exchange.status} {answer}"
