"""Wording that all reports share, and the escaping of text that comes from a spec or a server."""

import re
from http import HTTPStatus
from typing import TYPE_CHECKING

from pytest_lingtest.text.wording import clip

if TYPE_CHECKING:  # `lingtest --help` comes through here, and should not wait for Pydantic
    from pytest_lingtest.artifacts.report import Exchange, TestResult

# Control codes, marks that reorder or break a line, and code points that XML or UTF-8 cannot hold.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# CI runners read their logs for commands: "::" at the start of a line, and "##[" anywhere.
_RUNNER_COMMAND = re.compile(r"(^\s*:(?=:)|##(?:vso)?(?=\[))")


def printable(text: str) -> str:
    """One line in which whatever a terminal or a CI runner would act on is escaped."""
    if text.isascii() and text.isprintable() and "::" not in text and "##" not in text:  # as nearly all is
        return text
    return _RUNNER_COMMAND.sub(r"\1\\", _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text))


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def one_line(text: str, width: int = 160) -> str:
    """Any text as one short, printable line."""
    return clip(printable(" ".join(text.split())), width)


def status_line(status: int) -> str:
    try:
        return f"{status} {HTTPStatus(status).phrase}"
    except ValueError:
        return str(status)


def answer_of(exchange: "Exchange") -> str:
    if exchange.status is None:
        return "timed out" if exchange.timed_out else "no response"
    return status_line(exchange.status)


def duration(milliseconds: float) -> str:
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds:.0f} ms" if milliseconds >= 10 else f"{milliseconds:.1f} ms"


def node_id(result: "TestResult") -> str:
    """The case's name as pytest takes it."""
    return f"{result.file}::{result.case_id}" if result.file else result.case_id


def requirement_of(result: "TestResult") -> str | None:
    source = result.source_requirement
    return source if source is None or isinstance(source, str) else source.quote


def properties(result: "TestResult") -> list[tuple[str, str]]:
    """What JUnit carries beside the verdict, from pytest and from the CLI alike."""
    found = [("operation", one_line(result.operation, 1000))] if result.operation else []
    if requirement := requirement_of(result):
        found.append(("requirement", one_line(requirement, 1000)))
    found += [("kind", result.kind), *remark_properties(result)]
    return [*found, ("retries", str(result.retries))] if result.retries else found


def remark_properties(result: "TestResult") -> list[tuple[str, str]]:
    remarks = {"unchecked": result.unchecked, "notices": result.notices}
    return [(name, one_line("; ".join(causes), 1000)) for name, causes in remarks.items() if causes]
