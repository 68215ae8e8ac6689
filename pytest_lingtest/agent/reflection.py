"""Whose fault a failure is.

The gateway's evidence and the spec decide wherever they can. A model is asked only about what they leave open, and
its word can never clear the API of a fault that the evidence shows.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from pytest_lingtest.agent.claims import Claim, Claims
from pytest_lingtest.agent.promises import Promises, claimed_statuses
from pytest_lingtest.agent.prompts import Judgement
from pytest_lingtest.artifacts.report import RED, TestResult
from pytest_lingtest.report.text import brief
from pytest_lingtest.sandbox.gateway import Passage, Story
from pytest_lingtest.sandbox.trial import Trial, deciding_event, gist
from pytest_lingtest.spec.api import Spec

_SLIPS = frozenset({"NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError", "FixtureLookupError"})
_INVALID = (400, 422)
_EXCHANGES_TOLD = 4

Judge = Callable[[str, str], Judgement]
"""Asks a model about a test, given its name and an account of its failure."""


@dataclass(frozen=True)
class Bug:
    """A suspected fault in the API. `result` holds the gateway's evidence."""

    reason: str
    result: TestResult
    by_model: bool = False


@dataclass
class Reflection:
    """`mistakes` are for the model to repair. `evasions` are tests that got out of testing, which voids the attempt.

    `sound` pairs a failed test with each operation to which its requests were not at fault.
    """

    bugs: dict[str, Bug] = field(default_factory=dict)
    frozen: set[str] = field(default_factory=set)
    sound: set[tuple[str, str]] = field(default_factory=set)
    mistakes: list[str] = field(default_factory=list)
    evasions: list[str] = field(default_factory=list)


def reflect(trial: Trial, claims: Mapping[str, Claims], spec: Spec, judge: Judge, settled: set[str]) -> Reflection:
    """`settled` names the tests that are already held to show a bug."""
    found = Reflection()
    if problem := trial.broken or trial.report.stopped:
        found.mistakes.append(f"the file did not run to its end: {gist(problem)}")
    for test, story in trial.stories.items():
        if not test:
            continue
        result, name, event = trial.results[test], test.partition("[")[0], deciding_event(story)
        slipped = event is not None and event.exception in _SLIPS
        if bug := _shown_by_evidence(result, story):
            found.bugs[test] = bug
        if bug and not slipped:
            found.frozen.add(name)
        elif evasion := _evasion(result, story):
            found.evasions.append(f"{result.case_id} {evasion}")
        elif result.status in RED and name not in settled:
            account = "\n".join([f"{result.case_id}: {result.error}", *_exchanges(result)])
            if refuted := _refuted(story, claims.get(name), spec):
                found.mistakes.append(f"{account}\n  The test is wrong: {refuted}.")
            elif result.status == "error" or event is None or event.exception != "AssertionError":
                found.mistakes.append(account)
            elif (judgement := judge(result.case_id, account)).fault == "test":
                found.mistakes.append(f"{account}\n  {judgement.reason}")
                found.sound |= {(name, key) for key in _sound_operations(story, claims.get(name))}
            else:
                found.bugs[test] = Bug(judgement.reason, result, by_model=True)
                found.frozen.add(name)
    if not problem:
        ran = {test.partition("[")[0] for test in trial.stories}
        found.evasions += [f"{name} did not run" for name in claims if name not in ran]
    return found


def _shown_by_evidence(result: TestResult, story: Story) -> Bug | None:
    """A server error or a broken contract is a bug even where the test did not notice it."""
    faulty = [passage for passage in story.passages if passage.faults and passage.exchange]
    if not faulty:
        return None
    fault, exchange = faulty[0].faults[0], faulty[0].exchange
    assert exchange
    place = f" at {fault.pointer}" if fault.pointer else ""
    reason = f"{faulty[0].operation or f'{exchange.method} {exchange.url}'}: {fault.check}{place}: {fault.message}"
    failures = [*(each for passage in faulty for each in passage.faults), *result.failures]
    return Bug(reason, result.model_copy(update={"status": "failed", "failures": failures, "error": reason}))


def _evasion(result: TestResult, story: Story) -> str | None:
    if result.status in ("skipped", "xfailed"):
        return f"was {result.status}: {result.reason}"
    return "passed without sending a request" if result.status == "passed" and not story.sent else None


def _failing(story: Story, claims: Claims | None) -> list[Claim]:
    """The claims of the statement at which a test stopped."""
    event = deciding_event(story)
    if claims is None or event is None or event.line is None:
        return []
    line = max((claim.line for claim in claims.claims if claim.line <= event.line), default=None)
    return [claim for claim in claims.claims if claim.line == line]


def _refuted(story: Story, claims: Claims | None, spec: Spec) -> str | None:
    promises = Promises(spec, claims.claims if claims else ())
    return next(filter(None, map(promises.refutes, _failing(story, claims))), None)


def _sound_operations(story: Story, claims: Claims | None) -> set[str]:
    """The operations whose requests neither the spec nor the API's answer shows to be the cause of a failure."""
    expected = [found for claim in _failing(story, claims) if (found := claimed_statuses(claim.condition))]
    to_refuse = {found.operation for found in expected if min(found.codes) >= 400}

    def is_sound(passage: Passage) -> bool:
        assert passage.exchange
        status = passage.exchange.status or 0
        if passage.operation in to_refuse:
            return passage.valid_body is False
        if status in _INVALID:
            return passage.valid_body is True and "?" not in passage.exchange.url
        return status < 400 and passage.valid_body is not False

    # Of several requests to one operation, the last is the one that the failed assertion is most likely about.
    last = {passage.operation: passage for passage in story.passages if passage.exchange}
    return {operation for operation, passage in last.items() if operation and is_sound(passage)}


def _exchanges(result: TestResult) -> Iterator[str]:
    for exchange in result.exchanges[-_EXCHANGES_TOLD:]:
        path = "/" + exchange.url.split("/", 3)[-1]
        answer = brief(exchange.response.body, 300) if exchange.response else ""
        yield f"  {exchange.method} {path} {brief(exchange.request.body, 200)} -> {exchange.status} {answer}"
