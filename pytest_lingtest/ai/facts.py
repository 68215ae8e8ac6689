"""What a report says of one cause: all that a model is shown, and all that it may quote."""

import re
from collections.abc import Callable, Iterator

from more_itertools import take, unique_everseen

from pytest_lingtest.ai.documents.quotes import Quotes
from pytest_lingtest.ai.documents.reading import plain_document
from pytest_lingtest.ai.provider import estimate_tokens
from pytest_lingtest.artifacts.report import Exchange, TestResult
from pytest_lingtest.report.bodies import error_message
from pytest_lingtest.report.causes import Cause
from pytest_lingtest.report.failure import deciding_exchanges
from pytest_lingtest.report.text import one_line, requirement_of

_SAMPLES = 3
_MAX_CHECKS = 4
_MAX_EARLIER = 5
_ORIGIN = re.compile(r"^\w+://[^/]*")
# Ports, times, ids and ${unique} names differ from run to run. So do words in quotes, which may be any of them.
_VOLATILE = re.compile(r"""\w+://\S+|"[^"]*"|'[^']*'|[\w-]*\d[\w-]*|\b[a-z]{12}\b""")


class Facts:
    """The first result of a cause, and as many more of its operations as fit."""

    def __init__(self, cause: Cause, tokens: int, mask: Callable[[str], str]) -> None:
        texts = []
        for result in take(_SAMPLES, unique_everseen(cause.results, key=lambda result: result.operation)):
            # Masked before it is cut short, so that no half of a secret gets through.
            lines = [f"{label}: {one_line(mask(value), tokens // 3)}" for label, value in _facts(result) if value]
            texts.append("\n".join(lines))
            if len(texts) > 1 and estimate_tokens("".join(texts)) > tokens:
                texts.pop()
        self.text = "\n\n".join(texts)
        self._quotes = Quotes(plain_document(self.text))

    def confirm(self, quote: str) -> str | None:
        """The report's exact text for a quote, if it has it. Our labels alone are no evidence."""
        span = self._quotes.find(quote)
        if span is None or ": " not in self.text[self.text.rfind("\n", 0, span.end) + 1 : span.end]:
            return None
        return self._quotes.words(span)


def identity(cause: Cause) -> str:
    """What stays the same when the fault recurs in another run: its operation, and the normalised error message."""
    first = min(cause.results, key=lambda result: result.operation or result.case_id)
    broken = [f"{each.check} {re.sub('[0-9]+', '', each.pointer or '')}" for each in first.failures[:1]]
    messages = [error_message(each.response) for each in deciding_exchanges(first)[-1:] if (each.status or 0) >= 400]
    words = _VOLATILE.sub("_", "".join(messages) or (first.error or "" if first.status == "error" else ""))
    return " ".join([first.operation or first.case_id, str(first.actual_status), *broken, words])


def _facts(result: TestResult) -> Iterator[tuple[str, str | None]]:
    yield "case", f"{result.case_id} ({result.title})" if result.title else result.case_id
    yield "operation", result.operation
    yield "requirement", requirement_of(result)
    yield "expected_status", str(result.expected_status or "")
    yield "actual_status", str(result.actual_status or "")
    yield "error", result.error
    for failure in result.failures[:_MAX_CHECKS]:
        yield f"failed {failure.check}", f"{failure.pointer or ''} {failure.message}"
    deciding = deciding_exchanges(result)[-1:]
    earlier = [each for each in result.exchanges if each.role != "cleanup" and each not in deciding]
    for exchange in earlier[-_MAX_EARLIER:]:
        yield "also sent", f"{_request(exchange)} -> {exchange.status}"
    for exchange in deciding:
        yield "request", f"{_request(exchange)} {exchange.request.body}"
        yield "response", f"{exchange.status} {exchange.response.body}" if exchange.response else None


def _request(exchange: Exchange) -> str:
    return f"{exchange.method} {_ORIGIN.sub('', exchange.url)}"
