"""What workflows return, as tools give it to an agent."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from more_itertools import constrained_batches

from pytest_lingtest.artifacts.report import RED, Failure, Leftover, RunReport, TestResult
from pytest_lingtest.errors import InputError
from pytest_lingtest.report.causes import Cause, group_by_cause
from pytest_lingtest.report.failure import deciding_exchanges, headline
from pytest_lingtest.report.summary import describe_counts
from pytest_lingtest.report.text import one_line
from pytest_lingtest.spec.model import Operation
from pytest_lingtest.text.jsontext import compact_json, deeper_than
from pytest_lingtest.text.wording import clip, first_lines
from pytest_lingtest.workflows.call import CallResult
from pytest_lingtest.workflows.snapshot import SnapshotOutcome

PAGE_ITEMS = 100
PAGE_CHARACTERS = 12_000
_BODY_CHARACTERS = 8_000
_MAX_HEADERS = 50
_MAX_MISMATCHES = 100  # where the validator stops
_DEEPEST_BODY = 50
_MISMATCHES_OF_A_CASE = 5
_BODY_OF_A_CASE = 400
_MAX_CHANGES = 20
_MAX_EXAMPLES = 5
_FEW_RED = 10


class PagedResult(NamedTuple):
    """A result that is stored and given out in pages: `summary` on the first, and `items` under `name`.

    With `lead`, the first page has so many items and no more.
    """

    summary: dict[str, Any]
    name: str
    items: list[Any]
    lead: int = 0


def paged(name: str, items: Sequence[Any], page: int, lead: int = 0) -> dict[str, Any]:
    """One page of a list under `name`, with the page number and the totals."""
    pages = [*_batches(items[:lead]), *_batches(items[lead:])] or [()]
    if page > len(pages):
        raise InputError(f"there is no page {page}", remedy=f"The last is page {len(pages)}.")
    return {"total": len(items), "page": page, "pages": len(pages), name: list(pages[page - 1])}


def _batches(items: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    return constrained_batches(items, PAGE_CHARACTERS, PAGE_ITEMS, lambda item: len(compact_json(item)), strict=False)


def truncated(name: str, value: Any, most: int) -> dict[str, Any]:
    """A value under `name` or, if it is too long, the start of its text and a note that it was cut."""
    text = value if isinstance(value, str) else compact_json(value)
    if len(text) <= most:
        return {name: value}
    return {name: text[:most], f"{name}Cut": f"truncated to the first {most:,} of {len(text):,} characters"}


def first_few(items: Sequence[str], most: int = 10) -> list[str]:
    """The first few lines, and one that counts the rest."""
    return [clip(line, 400) for line in first_lines(items, most)]


def non_empty(**fields: Any) -> dict[str, Any]:
    """The fields that are not None or empty."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {}, ())}


def endpoint(operation: Operation) -> dict[str, Any]:
    return non_empty(
        method=operation.method,
        path=operation.path,
        summary=one_line(operation.summary, 100),
        deprecated=operation.deprecated or None,
    )


def response(result: CallResult) -> dict[str, Any]:
    exchange, message = result.exchange, result.exchange.response
    assert message is not None
    headers = list(message.headers.items())
    shown: dict[str, Any] = {
        "request": clip(f"{exchange.method} {exchange.url}", 1000),
        "status": exchange.status,
        "headers": {clip(name, 100): clip(value, 500) for name, value in headers[:_MAX_HEADERS]},
        "body": message.body[:_BODY_CHARACTERS],
    }
    if message.cut or len(message.body) > _BODY_CHARACTERS:
        size = len(result.response.content)
        shown["bodyCut"] = f"truncated to the first {len(shown['body']):,} characters of {size:,} bytes"
    elif "json" in result.response.content_type.lower():
        shown["body"] = _as_json(message.body)
    if len(headers) > _MAX_HEADERS:
        shown["headersCut"] = f"truncated to the first {_MAX_HEADERS} of {len(headers):,} headers"
    return shown | {"durationMs": exchange.duration_ms} | non_empty(retries=result.response.retries or None)


def _as_json(text: str) -> Any:
    """The text itself where the protocol could not carry the value: NaN, half a surrogate pair, deep nesting."""
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return text
    return text if deeper_than(value, _DEEPEST_BODY) else value


def mismatches(failures: Sequence[Failure]) -> list[dict[str, Any]]:
    return [failure.model_dump(include={"check", "pointer", "message"}, exclude_none=True) for failure in failures]


def verdict(name: str, failures: Sequence[Failure]) -> dict[str, Any]:
    full = sum(failure.check == "body" for failure in failures) >= _MAX_MISMATCHES
    cut = f"truncated: checking stops after {_MAX_MISMATCHES} in one body" if full else None
    return {name: not failures, "mismatches": mismatches(failures)} | non_empty(mismatchesCut=cut)


def leftovers(left: Sequence[Leftover]) -> list[str]:
    return first_few([f"{each.request}: {each.reason}" for each in left])


def of_run(report: RunReport, guessed: Collection[str] = (), *, mutating: bool) -> PagedResult:
    """The causes first, then a case for each. If many cases are red, the first page ends after a few of those."""
    causes = group_by_cause(result for result in report.results if result.case_id not in guessed)
    red = [*(cause.results[0] for cause in causes), *(result for cause in causes for result in cause.results[1:])]
    rest = [result for result in report.results if result.status not in RED]
    items = [
        *map(_result, red),
        *(_result(result) | {"guessedKey": True} for result in report.results if result.case_id in guessed),
        *map(_result, sorted(rest, key=lambda result: result.status == "passed")),
    ]
    summary = _run_summary(report, causes, guessed, mutating)
    if len(red) <= _FEW_RED:
        return PagedResult(summary, "results", items)
    advice = "results has one case for each of the first causes. Mend those, and run again; later pages have the rest."
    return PagedResult(summary | {"next": advice}, "results", items, min(len(causes), _MAX_EXAMPLES))


def _run_summary(report: RunReport, causes: list[Cause], guessed: Collection[str], mutating: bool) -> dict[str, Any]:
    counts = {"passed": report.count("passed"), "failed": report.count("failed"), "errors": report.count("error")}
    notes = [] if report.count("passed", "failed", "xfailed") else ["Nothing was judged, so this shows nothing yet."]
    if not mutating and any("read-only" in (result.reason or "") for result in report.results):
        notes.append("Cases that write, or that need something made first, were skipped. includeMutating runs them.")
    if guessed:
        notes.append(
            f"{len(guessed)} of the failures, marked guessedKey, are 404s for a made-up key and show no fault. "
            "Give test_endpoint a real key, or use generate_cases and calibrate_cases."
        )
    if any(result.resource for result in report.results):
        notes.append("An error is a case that could not be judged, as when the thing that it reads could not be had.")
    titles = [f"{cause.title} ({describe_counts(cause)})" for cause in causes]
    return (
        non_empty(causes=first_few(titles))
        | counts
        | {"skipped": report.count("skipped")}
        | non_empty(xfailed=report.count("xfailed") or None, stopped=report.stopped)
        | non_empty(leftOnServer=leftovers(report.leftovers), gate=report.gate, notes=notes)
    )


def of_snapshot(outcome: SnapshotOutcome, *, mutating: bool) -> dict[str, Any]:
    """Changes first, since each is a fault of the API until a person says otherwise."""
    advice = "Mend the API or, if the user means these changes, call again with update."
    if outcome.is_updated:
        advice = "These changes are accepted. Tell the user, who can review them in the diff."
    skipped = "Cases that write, or that need something made first, are recorded only with includeMutating."
    return (
        {"changes": first_few(outcome.changes, _MAX_CHANGES)}
        | non_empty(next=advice if outcome.changes else None, stopped=outcome.stopped)
        | {"cases": outcome.cases, "added": len(outcome.added), "fields": outcome.fields, "requests": outcome.requests}
        | non_empty(
            notRecorded=first_few([f"{it.case_id}: {headline(it)}" for it in outcome.not_recorded]),
            changedFiles=first_few([path.as_posix() for path in outcome.written], 30),
            leftOnServer=leftovers(outcome.leftovers),
            notices=first_few([*[skipped] * (not mutating), *outcome.notes]),
        )
    )


def _result(result: TestResult) -> dict[str, Any]:
    red = result.status in RED
    shown = non_empty(
        case=result.case_id,
        file=result.file,
        operation=result.operation,
        status=result.status,
        reason=headline(result) if red else one_line(result.reason or "", 300),
        mismatches=mismatches(result.failures[:_MISMATCHES_OF_A_CASE]),
        moreMismatches=len(result.failures[_MISMATCHES_OF_A_CASE:]) or None,
    )
    for exchange in deciding_exchanges(result)[:1] if red else ():
        shown |= non_empty(request=clip(f"{exchange.method} {exchange.url}", 300), responseStatus=exchange.status)
        shown |= truncated("body", exchange.response.body, _BODY_OF_A_CASE) if exchange.response else {}
    return shown
