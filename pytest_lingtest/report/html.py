"""One HTML file that works offline.

The page carries the results as JSON and draws only what is on screen, so its speed hardly depends on their number.
Text reaches the page through `textContent` alone, and a content security policy admits no code but ours.
"""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import asdict
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from pytest_lingtest.artifacts.proposals import CaseDiagnosis, Diagnosis, Plan, PlannedCase
from pytest_lingtest.artifacts.report import ASPECTS, RED, Exchange, Failure, Message, RunReport, TestResult
from pytest_lingtest.cases.format import SourceRequirement
from pytest_lingtest.report.bodies import body_lines
from pytest_lingtest.report.breaches import breach_causes, describe_extent
from pytest_lingtest.report.causes import group_by_cause
from pytest_lingtest.report.coverage import measure_coverage
from pytest_lingtest.report.depth import ADVICE, is_hollow
from pytest_lingtest.report.failure import (
    deciding_exchanges,
    headline,
    is_said_by_its_values,
    message_of,
    notes_on,
    role_of,
)
from pytest_lingtest.report.summary import describe_counts, summarize, totals
from pytest_lingtest.report.text import duration, printable, printable_lines, requirement_of, status_line
from pytest_lingtest.report.unchecked import describe_remarks

_SCRIPTS = ("elements.js", "results.js", "matrices.js", "latency.js", "main.js")
_NOT_DRAWN = {"calls": {"__all__": {"verified"}}}
_WHY_NOT_RUN = {
    "pending": "waits for review",
    "rejected": "rejected in review",
    "lapsed": "changed since it was approved",
    "approved": "approved, but not in this run",
}


def render_html(report: RunReport, plan: Plan | None = None, diagnosis: Diagnosis | None = None) -> str:
    style = _asset("style.css")
    script = "".join(map(_asset, _SCRIPTS))
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"printable": printable, "duration": duration}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    data = _data(report, plan, diagnosis)
    return environment.from_string(_asset("page.html")).render(
        report=report,
        totals=totals(report),
        summary=summarize(report),
        coverage=measure_coverage(report),
        remarks=describe_remarks(report, in_full=True),
        breached=sum(bool(test.failures) for test in report.observed or ()),
        data=_as_text(data),
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}",
    )


def _asset(name: str) -> str:
    return (files("pytest_lingtest.report") / "page" / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _as_text(value: Any) -> Any:
    """The data without its empty keys, and without marks that would reorder or hide the text around them."""
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items() if item is not None and item != ""}
    if isinstance(value, list | tuple):
        return [_as_text(item) for item in value]
    return printable_lines(value) if isinstance(value, str) and not value.isprintable() else value


def _data(report: RunReport, plan: Plan | None, diagnosis: Diagnosis | None) -> dict[str, Any]:
    observed = report.observed or []
    positions = {id(result): number for number, result in enumerate([*report.results, *observed])}
    causes = [(cause, describe_counts(cause)) for cause in group_by_cause(report.results)]
    causes += [(cause, describe_extent(cause)) for cause in breach_causes(report)]
    entries = diagnosis.diagnoses if diagnosis else []
    diagnoses = {(entry.file, entry.case_id): entry for entry in entries if entry.by != "none"}
    coverage = measure_coverage(report)
    depth = coverage.depth
    is_traced = plan or diagnosis or any(result.source_requirement for result in report.results)
    return {
        "results": [
            *(_result(result, diagnoses.get((result.file, result.case_id))) for result in report.results),
            *map(_observed_test, observed),
        ],
        "causes": [
            {
                "category": cause.category,
                "title": cause.title,
                "extent": extent,
                "also": cause.also,
                "results": [positions[id(result)] for result in cause.results],
            }
            for cause, extent in causes
        ],
        "coverage": [asdict(each) | {"hollow": is_hollow(each.verified)} for each in coverage.operations],
        "depth": {"aspects": ASPECTS, "totals": str(depth), "advice": ADVICE} if depth.operations else None,
        "planned": plan is not None,
        "requirements": _requirements(report, plan) if is_traced else [],
    }


def _result(result: TestResult, diagnosis: CaseDiagnosis | None) -> dict[str, Any]:
    red = result.status in RED
    deciding = deciding_exchanges(result)
    shown = {"file", "line", "case_id", "title", "kind", "tags", "operation", "status", "actual_status", "reason"}
    return result.model_dump(include={*shown, "retries", "calls", "duration_ms"}, exclude=_NOT_DRAWN) | {
        "failures": list(map(_failure, result.failures)),
        "headline": headline(result) if red else None,
        "error": result.error if result.status == "error" else None,
        "requirement": requirement_of(result),
        "unchecked": "; ".join(result.unchecked),
        "notices": result.notices or None,
        "exchanges": [_exchange(each, result, any(each is one for one in deciding)) for each in result.exchanges],
        "diagnosis": diagnosis.model_dump(exclude={"sources", "review", "file"}) if diagnosis and red else None,
    }


def _observed_test(test: TestResult) -> dict[str, Any]:
    """Whether the test itself passed is not known, so its status says only what its responses were."""
    drawn = _result(test, None)
    for exchange, shown in zip(test.exchanges, drawn["exchanges"], strict=True):
        shown["role"] = f"response {exchange.step + 1}"
    return drawn | {"kind": "observed", "status": "breach" if test.failures else "observed"}


def _failure(failure: Failure) -> dict[str, Any]:
    return failure.model_dump() | {"message": message_of(failure), "is_said_below": is_said_by_its_values(failure)}


def _exchange(exchange: Exchange, result: TestResult, is_deciding: bool) -> dict[str, Any]:
    return {
        "role": role_of(exchange),
        "line": f"{exchange.method} {exchange.url}",
        "answer": status_line(exchange.status) if exchange.status else "no response",
        "duration_ms": exchange.duration_ms,
        "deciding": is_deciding,
        "curl": exchange.curl,
        "request": _message(exchange.request, {}),
        "response": _message(exchange.response, notes_on(exchange, result)) if exchange.response else None,
    }


def _message(message: Message, notes: dict[str, str]) -> dict[str, Any]:
    """`excerpt` leads to the places where checks broke. The page lays out `body` only when someone opens it."""
    return {
        "headers": [f"{name}: {value}" for name, value in message.headers.items()],
        "excerpt": body_lines(message, notes) if notes else None,
        "body": message.body.replace("\r\n", "\n").expandtabs(4),
        "cut": message.cut,
    }


def _requirements(report: RunReport, plan: Plan | None) -> list[dict[str, Any]]:
    """In the order of their documents. Red cases that name no requirement are gathered under an empty quote."""
    found: dict[str, dict[str, Any]] = {}
    for source, link in _links(report, plan):
        quote = " ".join(source.quote.split())
        traced = found.setdefault(quote, {"quote": quote, "file": "", "line": None, "links": []})
        traced["links"].append(link)
        if traced["line"] is None and source.line:
            traced |= {"file": source.file or "", "line": source.line}
    return sorted(found.values(), key=lambda it: (not it["quote"], not it["line"], it["file"], it["line"] or 0))


def _links(report: RunReport, plan: Plan | None) -> Iterator[tuple[SourceRequirement, dict[str, Any]]]:
    """The cases of requirements. `result` is a position in the report; without one, `gap` says what is missing."""
    for number, result in enumerate(report.results):
        source = result.source_requirement or ""
        if source or result.status in RED:
            placed = SourceRequirement(quote=source) if isinstance(source, str) else source
            yield placed, {"case_id": result.case_id, "title": result.title, "result": number}
    if plan is None:
        return
    # A generated case may share a planned one's id, but only a converted one carries a requirement.
    ran = {result.case_id for result in report.results if result.source_requirement}
    for case in plan.cases:
        if case.id not in ran:
            yield case.source_requirement, {"case_id": case.id, "title": case.title, "gap": _why_not_run(case)}
    for held in plan.held_back:
        yield SourceRequirement(quote=held.quote), {"title": held.title, "gap": f"held back: {held.reason}"}
    for requirement in plan.uncovered:
        yield requirement, {"gap": "no case"}


def _why_not_run(case: PlannedCase) -> str:
    return "to be tested by hand" if case.state == "approved" and not case.requests else _WHY_NOT_RUN[case.state]
