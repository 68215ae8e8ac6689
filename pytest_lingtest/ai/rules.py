"""What identifies a cause from run to run, and the diagnoses that need no model."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pytest_lingtest.artifacts.proposals import FailureType
from pytest_lingtest.artifacts.report import RunReport, TestResult
from pytest_lingtest.report.bodies import error_message
from pytest_lingtest.report.causes import Cause
from pytest_lingtest.report.failure import deciding_exchanges

# Ports, times, ids and ${unique} names differ from run to run. So do words in quotes, which may be any of them.
_VOLATILE = re.compile(r"""\w+://\S+|"[^"]*"|'[^']*'|[\w-]*\d[\w-]*|\b[a-z]{12}\b""")
_ERROR_LINE = re.compile("error|exception|panic|fatal", re.IGNORECASE)
_MIN_FOR_SHARE = 2

Finder = Callable[[TestResult, Sequence[int]], str | None]
"""Takes a result and the run's `last_statuses`, and returns the text that is evidence for a rule, or None."""


def identity(cause: Cause) -> str:
    """What stays the same when the fault recurs in another run: its operation, and the normalised error message."""
    # A case that meets the fault in a later step is named for another operation.
    direct = [result for result in cause.results if not any(failure.step for failure in result.failures)]
    first = min(direct or cause.results, key=lambda result: result.operation or result.case_id)
    broken = [f"{each.check} {re.sub('[0-9]+', '', each.pointer or '')}" for each in first.failures[:1]]
    messages = [error_message(each.response) for each in deciding_exchanges(first)[-1:] if (each.status or 0) >= 400]
    words = _VOLATILE.sub("_", "".join(messages) or (first.error or "" if first.status == "error" else ""))
    return " ".join([first.operation or first.case_id, str(first.actual_status), *broken, words])


def logged_errors(log: str) -> list[str]:
    """What stays the same of a server's log when the fault recurs."""
    return sorted({_VOLATILE.sub("_", line) for line in log.split("\n") if _ERROR_LINE.search(line)})


def last_statuses(report: RunReport) -> list[int]:
    """The last status of each case in a run. Rules ask for a share, since public operations may still succeed."""
    judged = (result for result in report.results if result.status != "skipped" and result.kind != "auth")
    return list(filter(None, map(last_status, judged)))


def last_status(result: TestResult) -> int | None:
    """The status at which the case stopped, also if that was a resource's."""
    sent = [exchange for exchange in result.exchanges if exchange.role != "cleanup"]
    return sent[-1].status if sent else result.actual_status


@dataclass(frozen=True)
class Rule:
    find: Finder
    failure_type: FailureType
    confidence: float
    diagnosis: str
    suggestion: str


def _error(pattern: str) -> Finder:
    """Matches only if no response came, so that a server's own message cannot trigger a rule."""

    def find(result: TestResult, run: Sequence[int]) -> str | None:
        unanswered = result.status == "error" and last_status(result) is None
        return result.error if unanswered and re.search(pattern, result.error or "", re.IGNORECASE) else None

    return find


def _answered(*statuses: int, share: float = 0) -> Finder:
    def find(result: TestResult, run: Sequence[int]) -> str | None:
        is_common = not share or sum(status in statuses for status in run) >= max(_MIN_FOR_SHARE, share * len(run))
        holds = last_status(result) in statuses and is_common
        unexpected = not result.failures or any(each.check in ("status", "server_error") for each in result.failures)
        return f"status: {last_status(result)}" if holds and unexpected else None

    return find


def _check(name: str) -> Finder:
    return lambda result, run: next((each.message for each in result.failures if each.check == name), None)


RULES = (
    Rule(
        _error(r"certificate|\bssl\b"),
        "environment",
        0.95,
        "The TLS handshake failed, so the API never saw the request.",
        "Check the server's certificate, or set ca_bundle.",
    ),
    Rule(
        _error(r"cannot connect|connect(ion)? ?(refused|error)|server is down|name or service|getaddrinfo"),
        "environment",
        0.95,
        "No connection could be made, so the API never saw the request.",
        "Start the server, or correct the base URL.",
    ),
    Rule(
        _error(r"\bis not set\b|no base URL|no identity is called|would write|cannot log in"),
        "environment",
        0.95,
        "The run lacks a setting or a credential that the case needs.",
        "Supply what the error names, and run again.",
    ),
    Rule(
        _error(r"lingtest review"),
        "test",
        0.95,
        "A model-written case changed after it was approved.",
        "Approve it again with `lingtest review`.",
    ),
    Rule(
        _check("xfail"),
        "test",
        0.95,
        "A failure that the case marks as known has been fixed.",
        "Remove `xfail` from the case.",
    ),
    Rule(
        _answered(401, 407, share=0.7),
        "environment",
        0.9,
        "Nearly every request was answered 401: the run's credentials are missing, wrong or expired.",
        "Check the header or the identity that the run uses.",
    ),
    Rule(
        _answered(404, share=0.9),
        "environment",
        0.8,
        "Nearly every request was answered 404: the base URL does not lead to this API.",
        "Check the base URL, and its base path.",
    ),
    Rule(
        _answered(502, 503, 504, share=0.9),
        "environment",
        0.8,
        "Nearly every request was answered 502, 503 or 504: the service is not up behind its gateway.",
        "Wait until the service is healthy, and run again.",
    ),
    Rule(
        _answered(429),
        "environment",
        0.8,
        "The server's rate limit was reached.",
        "Set rate_limit or retries, or use fewer workers.",
    ),
)


def match_rule(cause: Cause, run: Sequence[int]) -> tuple[Rule, str] | None:
    """The first rule that holds for every result of the cause, and its evidence."""
    for rule in RULES:
        evidence = [rule.find(result, run) for result in cause.results]
        if all(evidence) and evidence[0]:
            return rule, evidence[0]
    return None
