"""What is known of one cause, which is all that a model may quote."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from more_itertools import take, unique_everseen

from pytest_lingtest.ai.documents.quotes import Quotes
from pytest_lingtest.ai.documents.reading import plain_document
from pytest_lingtest.ai.operations import describe_operation, descriptions
from pytest_lingtest.ai.provider import estimate_tokens, within
from pytest_lingtest.ai.server_log import ServerLog
from pytest_lingtest.artifacts.report import Exchange, RunReport, TestResult
from pytest_lingtest.report.causes import Cause
from pytest_lingtest.report.failure import deciding_exchanges, role_of
from pytest_lingtest.report.text import one_line, requirement_of
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.diff.rules import Change

_SAMPLES = 3
_MAX_CHECKS = 4
_MAX_OTHER_REQUESTS = 12
_LOG_LINE_CHARS = 400
_ORIGIN = re.compile(r"^\w+://[^/]*")


@dataclass(frozen=True)
class Background:
    """What a report does not hold. `changes` lead from an earlier spec to the one that the cases ran with."""

    spec_of: Callable[[TestResult], Spec | None] = lambda _: None
    log: ServerLog | None = None
    changes: Callable[[Spec], Sequence[Change]] | None = None


class Facts:
    """The first result of a cause, as many more of its operations as fit, and the background of the first."""

    def __init__(
        self, cause: Cause, report: RunReport, background: Background, tokens: int, mask: Callable[[str], str]
    ) -> None:
        texts = []
        for result in take(_SAMPLES, unique_everseen(cause.results, key=lambda result: result.operation)):
            # Masked before it is cut short, so that no half of a secret gets through.
            texts.append(
                "\n".join(
                    f"{label}: {one_line(mask(value), tokens // share)}"
                    for label, value, share in _facts(result)
                    if value
                )
            )
            if len(texts) > 1 and estimate_tokens("".join(texts)) > tokens // 2:
                texts.pop()
        first = cause.results[0]
        spec = background.spec_of(first)
        self.sections = {
            "spec": within(map(mask, _spec_lines(first, spec)), tokens // 6) if spec else "",
            "spec_changes": within(map(mask, _changes(first, background.changes(spec))), tokens // 10)
            if spec and background.changes
            else "",
            "server_log": _shortened(mask(_log_text(first, report, background.log)), tokens // 4)
            if background.log
            else "",
            "failures": "\n\n".join(texts),
        }

    def confirm(self, quote: str) -> str | None:
        """The exact text for a quote, if the facts have it. Our labels alone are no evidence."""
        for tag, text in reversed(self.sections.items()):
            quotes = Quotes(plain_document(text)) if text else None
            span = quotes.find(quote) if quotes else None
            if quotes and span and (tag != "failures" or ": " in text[text.rfind("\n", 0, span.end) + 1 : span.end]):
                return quotes.words(span)
        return None


def _facts(result: TestResult) -> Iterator[tuple[str, str | None, int]]:
    """Each with a label, and with the share of the room that it may take."""
    yield "case", f"{result.case_id} ({result.title})" if result.title else result.case_id, 6
    yield "operation", result.operation, 6
    yield "requirement", requirement_of(result), 6
    deciding = deciding_exchanges(result)
    if not any(each.step for each in deciding):  # these are the first step's
        yield "expected_status", str(result.expected_status or ""), 6
        yield "actual_status", str(result.actual_status or ""), 6
    sent = [each for each in result.exchanges if each.role != "cleanup"]
    others = [each for each in sent if not any(each is one for one in deciding)]
    hidden = {id(each) for each in others[:-_MAX_OTHER_REQUESTS]}
    yield "earlier requests that are not shown", str(len(hidden) or ""), 6
    failures = result.failures[:_MAX_CHECKS]
    for exchange in (each for each in sent if id(each) not in hidden):
        reply = (
            f"{exchange.status} {exchange.response.body if exchange.response else ''}" if exchange.status else "none"
        )
        if not any(exchange is one for one in deciding):
            yield role_of(exchange), f"{_request(exchange)} {exchange.request.body}", 12
            yield "  answered", reply, 12
            continue
        yield role_of(exchange), "THIS ONE FAILED", 6
        yield "  request", f"{_request(exchange)} {exchange.request.body}", 6
        yield "  response", reply, 6
        own = [it for it in failures if exchange.role == "step" and it.step == exchange.step]
        failures = [it for it in failures if it not in own]
        yield from ((f"  failed {it.check}", f"{it.pointer or ''} {it.message}", 6) for it in own)
    yield from ((f"failed {it.check}", f"{it.pointer or ''} {it.message}", 6) for it in failures)
    yield "error", result.error, 6


def _request(exchange: Exchange) -> str:
    return f"{exchange.method} {_ORIGIN.sub('', exchange.url)}"


def _operation_keys(result: TestResult) -> list[str]:
    """That of the failing request first. What the case did before it may be the cause."""
    called = [*deciding_exchanges(result), *(each for each in reversed(result.exchanges) if each.role != "cleanup")]
    return list(dict.fromkeys(filter(None, [*(each.operation for each in called), result.operation])))


def _spec_lines(result: TestResult, spec: Spec) -> Iterator[str]:
    for operation in filter(None, map(spec.operation, _operation_keys(result))):
        yield describe_operation(operation, spec, every_response=True)
        yield from descriptions([operation], spec)


def _changes(result: TestResult, changes: Sequence[Change]) -> list[str]:
    keys = [re.sub(r"\{[^}]*\}", "{}", key) for key in _operation_keys(result)]
    own = [it for it in changes if re.sub(r"\{[^}]*\}", "{}", it.operation) in keys]
    return [f"{it.operation} ({it.level}): {it.message}" for it in own] or ["These operations have not changed."]


def _log_text(result: TestResult, report: RunReport, log: ServerLog) -> str:
    exchange = next(iter(deciding_exchanges(result)), None)
    if exchange is None:
        return ""
    lines = log.around(*_time_of(exchange, report), exchange.method, urlsplit(exchange.url).path, exchange.status)
    return "\n".join(lines) or "The log has no line from the time of this request."


def _time_of(exchange: Exchange, report: RunReport) -> tuple[datetime, datetime]:
    """By the server's own clock, where its response has a Date. Else the time of the whole run."""
    headers = {name.lower(): value for name, value in exchange.response.headers.items()} if exchange.response else {}
    with suppress(ValueError):
        answered = parsedate_to_datetime(headers.get("date", "")).replace(tzinfo=UTC)
        return answered - timedelta(milliseconds=exchange.duration_ms), answered
    started = datetime.fromisoformat(report.started_at).astimezone()
    return started, started + timedelta(milliseconds=report.duration_ms)


def _shortened(text: str, tokens: int) -> str:
    """The middle goes: a traceback names its error at one end."""
    lines = [one_line(line, _LOG_LINE_CHARS) for line in text.split("\n")]
    head, tail = len(lines) // 2, len(lines) // 2
    while estimate_tokens("\n".join(lines[:head] + lines[tail:])) > tokens:
        head, tail = (head - 1, tail) if head * 2 > len(lines) - tail else (head, tail + 1)
    return "\n".join([*lines[:head], *([f"({tail - head} lines left out)"] if tail > head else []), *lines[tail:]])
