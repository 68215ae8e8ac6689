"""Failed and errored results grouped by their likely cause, the most severe first."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, get_args

from pytest_lingtest.artifacts.report import RED, Exchange, Failure, TestResult
from pytest_lingtest.report.bodies import error_message
from pytest_lingtest.report.failure import deciding_exchanges, headline, statement
from pytest_lingtest.report.snapshots import change_of
from pytest_lingtest.report.text import one_line, status_line
from pytest_lingtest.text.pointers import tokens_of

Category = Literal["server_error", "body", "resource", "error", "status", "snapshot", "assertion", "contract"]
_BY_SEVERITY: tuple[Category, ...] = get_args(Category)

# URLs, quoted values, and words with a digit or a ${unique} in them differ between cases of one cause.
_VOLATILE = re.compile(r"""\w+://\S+|"[^"]*"|(?<!\w)'[^']*'|(?<![\w-])(?=[\w-]*(\d|[a-z]{12}))[\w-]+""")
# What a catch-all handler says of any crash. A detail after a colon or in quotes makes a message specific again.
_CATCH_ALL = re.compile(
    r"error (has )?occurred|(internal|server|unknown|unexpected|unhandled|uncaught) (error|exception)|went wrong"
    r"|try again|contact (the|your|support)|^error\W*$",
    re.IGNORECASE,
)
# These come from a layer in front of the operations: credentials, a rate limit, a gateway.
_SERVICE_WIDE = frozenset({401, 407, 429, 502, 503, 504})
_CONTRACT = {"content_type": "Media type", "header": "Response headers", "undocumented_status": "Undocumented"}


@dataclass(frozen=True)
class Cause:
    """One entry of a summary. `also` names further faults in its results that have no entry of their own."""

    category: Category
    title: str
    results: tuple[TestResult, ...]
    also: tuple[str, ...] = ()
    known_operations: tuple[str, ...] = ()

    @property
    def operations(self) -> list[str]:
        """Where the fault showed, which for a later step is not the operation that its case is named for."""
        return list(self.known_operations or dict.fromkeys(filter(None, map(_operation_at_fault, self.results))))


@dataclass(frozen=True)
class _Symptom:
    category: Category
    key: tuple[object, ...]
    title: str = field(compare=False)


def group_by_cause(results: Iterable[TestResult]) -> list[Cause]:
    """Each failed or errored result is in exactly one cause: that of its most severe, then commonest, symptom."""
    red = [(result, _symptoms(result)) for result in results if result.status in RED]
    frequency = Counter(symptom for _, symptoms in red for symptom in symptoms)
    groups: dict[_Symptom, list[tuple[TestResult, list[_Symptom]]]] = {}
    for result, symptoms in red:
        main = min(symptoms, key=lambda symptom: (_BY_SEVERITY.index(symptom.category), -frequency[symptom]))
        groups.setdefault(main, []).append((result, symptoms))
    causes = []
    for main, members in groups.items():
        unlisted = dict.fromkeys(symptom for _, symptoms in members for symptom in symptoms if symptom not in groups)
        also = list(dict.fromkeys(symptom.title for symptom in unlisted))
        causes.append(_cause(main, [result for result, _ in members], also))
    return sorted(causes, key=lambda cause: (_BY_SEVERITY.index(cause.category), -len(cause.results)))


def group_breaches(tests: Iterable[TestResult]) -> list[Cause]:
    """The breaches of observed tests, the cause with the most tests first. A test is in each cause that it met."""
    met: dict[_Symptom, dict[int, TestResult]] = {}
    operations: dict[_Symptom, Counter[str]] = {}
    for test in tests:
        exchanges = {exchange.step: exchange for exchange in test.exchanges}
        for failure in test.failures:
            exchange = exchanges.get(failure.step)
            symptom = _contract(failure) if failure.check in _CONTRACT else _body(failure, test, exchange)
            met.setdefault(symptom, {})[id(test)] = test
            operations.setdefault(symptom, Counter())[(exchange and exchange.operation) or test.operation or ""] += 1
    causes = [
        Cause(it.category, it.title, tuple(group.values()), (), tuple(name for name, _ in operations[it].most_common()))
        for it, group in met.items()
    ]
    return sorted(causes, key=lambda cause: (-len(cause.results), _BY_SEVERITY.index(cause.category)))


def _cause(main: _Symptom, results: list[TestResult], also: list[str]) -> Cause:
    """The results that show the fault most plainly come first: those that met it themselves, in their first step."""
    category, title = main.category, main.title
    blocked = list(dict.fromkeys(result.resource for result in results if result.resource))
    if blocked and category in ("server_error", "status"):
        category = "resource" if category == "status" else category
        noun = "Resources" if len(blocked) > 1 else "Resource"
        title = f"{noun} {one_line(', '.join(blocked), 60)} could not be made. {title}"
    results.sort(key=lambda result: (bool(result.resource), any(failure.step for failure in result.failures)))
    return Cause(category, title, tuple(results), tuple(also))


def _operation_at_fault(result: TestResult) -> str | None:
    steps = [exchange for exchange in deciding_exchanges(result) if exchange.role == "step"]
    return (steps[0].operation if steps else None) or result.operation


def _symptoms(result: TestResult) -> list[_Symptom]:
    exchanges = deciding_exchanges(result)
    if result.status == "error" or not result.failures:
        return [_error(result, exchanges[-1] if exchanges else None)]
    steps = {exchange.step: exchange for exchange in exchanges if exchange.role == "step"}
    # Once the status is wrong, whatever else is wrong with that response follows from it.
    wrong_status = {failure.step for failure in result.failures if failure.check in ("status", "server_error")}
    # So does an assertion or a snapshot of a value that breaks the spec.
    wrong_values = {(failure.step, failure.pointer) for failure in result.failures if failure.check == "body"}
    symptoms = []
    for failure in result.failures:
        if failure.check in ("status", "server_error"):
            symptoms.append(_status(failure, result, steps.get(failure.step)))
        elif failure.step in wrong_status:
            continue
        elif failure.check == "body":
            symptoms.append(_body(failure, result, steps.get(failure.step)))
        elif failure.check in _CONTRACT:
            symptoms.append(_contract(failure))
        elif (failure.step, failure.pointer) in wrong_values:
            continue
        elif failure.check != "snapshot":
            symptoms.append(_other(failure, result))
        elif len(result.failures) == 1 or change_of(failure).way != "unrecorded":  # a real fault comes first
            symptoms.append(_snapshot(failure, result, steps.get(failure.step)))
    return list(dict.fromkeys(symptoms))


def _template(text: str) -> str:
    return _VOLATILE.sub("_", one_line(text, 400))


def _error(result: TestResult, last: Exchange | None) -> _Symptom:
    """A resource that got no response at all shares its cause with the cases that got none."""
    if not (result.resource and last and last.status):
        problem = headline(result).partition("could not be made: ")[2] if result.resource else ""
        return _Symptom("error", (_template(problem or headline(result)),), problem or headline(result))
    if last.status >= 400:
        return _refusal(last.status, last, last.operation or result.resource)
    return _Symptom("resource", (result.resource, last.status), headline(result))


def _status(failure: Failure, result: TestResult, exchange: Exchange | None) -> _Symptom:
    status = exchange.status if exchange else result.actual_status
    if status is None:
        return _other(failure, result)
    where = (exchange.operation if exchange else None) or result.operation or result.case_id
    if status >= 400:
        return _refusal(status, exchange, where)
    if result.kind == "auth":
        return _Symptom("status", ("auth",), "A request without the right credentials was accepted")
    if result.kind == "negative":
        return _Symptom("status", ("negative", where), f"{one_line(where)} accepted a request that it should refuse")
    return _Symptom("status", (status, where), f"{one_line(where)}: {one_line(failure.message)}")


def _refusal(status: int, exchange: Exchange | None, where: str) -> _Symptom:
    """An unexpected 4xx or 5xx. Without a specific error message, only the same operation suggests the same cause."""
    category: Category = "server_error" if status >= 500 else "status"
    message = one_line(error_message(exchange.response), 120) if exchange else ""
    if status == 501 or (status == 405 and not _is_specific(message, status)):
        return _Symptom("status", ("not implemented",), "Not implemented: the server answers 405 or 501")
    if _is_specific(message, status):
        return _Symptom(category, (status, "says", _template(message)), f"Unexpected {status_line(status)}: {message}")
    if status in _SERVICE_WIDE:
        return _Symptom(category, (status,), f"Unexpected {status_line(status)}")
    return _Symptom(category, (status, where), f"{one_line(where)} answered {status_line(status)}")


def _is_specific(message: str, status: int) -> bool:
    if _CATCH_ALL.search(message) and not re.search(r""":\s*\w|["`]""", message):
        return False
    return not set(re.findall(r"[^\W\d]+", message.lower())) <= set(status_line(status).lower().split())


def _body(failure: Failure, result: TestResult, exchange: Exchange | None) -> _Symptom:
    """One schema serves many operations at many depths, so faults are grouped by field name, not by whole path."""
    names = [name for name in tokens_of(failure.pointer or "") if name and not name.isdigit()]
    status = (exchange.status if exchange else result.actual_status) or 200
    what = f"field {names[-1]}" if names else "body"
    title = one_line(f"{'Response' if status < 300 else 'Error response'} {what}: {failure.message}")
    key = (*names[-1:], failure.expected or _template(failure.message))
    return _Symptom("body" if status < 300 else "contract", key, title)


def _snapshot(failure: Failure, result: TestResult, exchange: Exchange | None) -> _Symptom:
    """One serializer serves many operations, so a field goes by its name, whatever its place and its values."""
    change = change_of(failure)
    where = (exchange.operation if exchange else None) or result.operation or result.case_id
    subject = change.detail if change.way in ("status", "unrecorded") else change.field or where
    return _Symptom("snapshot", (change.way, subject), one_line(change.title(where), 200))


def _contract(failure: Failure) -> _Symptom:
    """Header faults are grouped by header name, and the others by the status or media type that came."""
    key = _template(failure.message) if failure.check == "header" else failure.actual or failure.message
    return _Symptom("contract", (failure.check, key), one_line(f"{_CONTRACT[failure.check]}: {failure.message}"))


def _other(failure: Failure, result: TestResult) -> _Symptom:
    key = (result.operation or result.case_id, failure.pointer, _template(failure.message))
    return _Symptom("assertion", key, statement(failure))
