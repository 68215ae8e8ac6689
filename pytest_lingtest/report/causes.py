"""Red results grouped by what is most likely behind them, the gravest first."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, get_args

from pytest_lingtest.artifacts.report import Exchange, Failure, TestResult
from pytest_lingtest.report.bodies import servers_words
from pytest_lingtest.report.failure import deciding_exchanges, headline
from pytest_lingtest.report.text import brief, status_line

Category = Literal["server_error", "body", "resource", "error", "status", "assertion", "contract"]
_GRAVEST_FIRST: tuple[Category, ...] = get_args(Category)

# URLs, quoted values, and words with a digit in them (ids, times, ${unique}) differ between cases of one cause.
_PARTICULARS = re.compile(r"""\w+://\S+|"[^"]*"|(?<!\w)'[^']*'|(?<![\w-])(?=[\w-]*\d)[\w-]+""")
# A message that is no more than this tells nothing of the cause.
_STOCK_PHRASE = re.compile(
    r"[\W\d]*(internal( server)? error|server error|unknown error|error|something went wrong|bad request|not found"
    r"|unprocessable (entity|content)|conflict|an unexpected error( has)? occurred)?[\W\d]*",
    re.IGNORECASE,
)
# These come from what stands in front of the operations: credentials, a rate limit, a gateway.
_SERVICE_WIDE = frozenset({401, 407, 429, 502, 503, 504})


@dataclass(frozen=True)
class Cause:
    """One entry of a summary. `also` names further faults in its results that have no entry of their own."""

    category: Category
    title: str
    results: tuple[TestResult, ...]
    also: tuple[str, ...] = ()

    @property
    def operations(self) -> list[str]:
        return list(dict.fromkeys(result.operation for result in self.results if result.operation))


@dataclass(frozen=True)
class _Symptom:
    category: Category
    key: tuple[object, ...]
    title: str = field(compare=False)


def group_by_cause(results: Iterable[TestResult]) -> list[Cause]:
    """Each failed or errored result is in exactly one cause: that of its gravest, then most widespread, symptom."""
    red = [(result, _symptoms(result)) for result in results if result.status in ("failed", "error")]
    spread = Counter(symptom for _, symptoms in red for symptom in symptoms)
    groups: dict[_Symptom, list[tuple[TestResult, list[_Symptom]]]] = {}
    for result, symptoms in red:
        chief = min(symptoms, key=lambda symptom: (_GRAVEST_FIRST.index(symptom.category), -spread[symptom]))
        groups.setdefault(chief, []).append((result, symptoms))
    causes = []
    for chief, members in groups.items():
        unlisted = dict.fromkeys(symptom for _, symptoms in members for symptom in symptoms if symptom not in groups)
        also = tuple(symptom.title for symptom in unlisted)
        causes.append(Cause(chief.category, chief.title, tuple(result for result, _ in members), also))
    return sorted(causes, key=lambda cause: (_GRAVEST_FIRST.index(cause.category), -len(cause.results)))


def _symptoms(result: TestResult) -> list[_Symptom]:
    exchanges = deciding_exchanges(result)
    if result.status == "error" or not result.failures:
        return [_unjudged(result, exchanges[-1] if exchanges else None)]
    steps = {exchange.step: exchange for exchange in exchanges if exchange.role == "step"}
    # Once the status is wrong, whatever else is wrong with that response follows from it.
    wrong_status = {failure.step for failure in result.failures if failure.check in ("status", "server_error")}
    symptoms = []
    for failure in result.failures:
        rule = _RULES.get(failure.check, _other)
        if rule is _status or failure.step not in wrong_status:
            symptoms.append(rule(failure, result, steps.get(failure.step)))
    return list(dict.fromkeys(symptoms))


def _shape(text: str) -> str:
    return _PARTICULARS.sub("_", brief(text, 400))


def _answer(status: int, exchange: Exchange | None) -> tuple[str, str]:
    """The response in a few words, and the part of them that tells one cause from another."""
    words = brief(servers_words(exchange.response), 120) if exchange and status >= 400 else ""
    if _STOCK_PHRASE.fullmatch(words):
        return status_line(status), ""
    return f"{status_line(status)}: {words}", _shape(words)


def _unjudged(result: TestResult, last: Exchange | None) -> _Symptom:
    # A resource that got no response at all shares its cause with the cases that got none.
    if result.resource and last and last.status:
        title = headline(result)
        if last.status >= 300:
            title = f"Resource {brief(result.resource)} could not be made: {_answer(last.status, last)[0]}"
        return _Symptom("server_error" if last.status >= 500 else "resource", (result.resource, last.status), title)
    return _Symptom("error", (_shape(headline(result)),), headline(result))


def _status(failure: Failure, result: TestResult, exchange: Exchange | None) -> _Symptom:
    status = exchange.status if exchange else result.actual_status
    if status is None:
        return _other(failure, result, exchange)
    answer, telling = _answer(status, exchange)
    # With no words to go by, only the same operation suggests the same cause.
    widespread = telling or status in _SERVICE_WIDE or (result.kind == "auth" and status < 400)
    where = None if widespread else (result.operation or result.case_id, failure.step)
    if status >= 500:
        return _Symptom("server_error", (status, telling, where), answer)
    expected = brief(failure.expected or str(result.expected_status), 60)
    if status < 300 and result.kind in ("auth", "negative"):
        what = "without valid credentials" if result.kind == "auth" else "that should be refused"
        return _Symptom("status", (result.kind, where), f"A request {what} was accepted")
    title = f"Unexpected {answer}" if widespread else f"Expected {expected}, got {answer}"
    return _Symptom("status", (status, telling, where), title)


def _body(failure: Failure, result: TestResult, exchange: Exchange | None) -> _Symptom:
    """One schema serves many operations at many depths, so a fault is known by its field and not by its whole path."""
    names = [segment for segment in (failure.pointer or "").split("/") if segment and not segment.isdigit()]
    status = (exchange.status if exchange else result.actual_status) or 200
    subject = f"field {names[-1]}" if names else "body"
    title = brief(f"{'Response' if status < 300 else 'Error response'} {subject} breaks the spec: {failure.message}")
    key = (*names[-1:], failure.expected or _shape(failure.message))
    return _Symptom("body" if status < 300 else "contract", key, title)


def _contract(failure: Failure, result: TestResult, exchange: Exchange | None) -> _Symptom:
    what = (failure.expected, failure.message.replace(failure.actual or "", "")) if failure.check == "header" else ()
    return _Symptom(
        "contract", (failure.check, *(what or (failure.actual or failure.message,))), brief(failure.message)
    )


def _other(failure: Failure, result: TestResult, exchange: Exchange | None) -> _Symptom:
    key = (result.operation or result.case_id, failure.pointer, _shape(failure.message))
    return _Symptom("assertion", key, brief(failure.message))


_RULES: dict[str, Callable[[Failure, TestResult, Exchange | None], _Symptom]] = {
    "server_error": _status,
    "status": _status,
    "body": _body,
    "content_type": _contract,
    "header": _contract,
    "undocumented_status": _contract,
}
