"""One HTML file that works offline.

The page carries the results as JSON and draws only what is on screen, so its speed hardly depends on their number.
Text reaches the page through `textContent` alone, and a content security policy admits no code but ours.
"""

import base64
import hashlib
from collections import Counter
from dataclasses import asdict
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from pytest_lingtest.artifacts.proposals import CaseDiagnosis, Diagnosis, Plan
from pytest_lingtest.artifacts.report import ASPECTS, RED, Exchange, Failure, Message, RunReport, TestResult
from pytest_lingtest.report.bodies import is_json
from pytest_lingtest.report.breaches import breach_causes, describe_extent
from pytest_lingtest.report.causes import group_by_cause
from pytest_lingtest.report.coverage import Coverage, measure_coverage, unanswered_steps
from pytest_lingtest.report.depth import ADVICE, is_hollow
from pytest_lingtest.report.failure import (
    deciding_exchanges,
    headline,
    is_said_by_its_values,
    message_of,
    notes_on,
    role_of,
)
from pytest_lingtest.report.requirements import trace_requirements
from pytest_lingtest.report.snapshots import REMEDY, change_of
from pytest_lingtest.report.summary import describe_counts, summarize, totals
from pytest_lingtest.report.text import answer_of, duration, node_id, printable, printable_lines, requirement_of
from pytest_lingtest.report.unchecked import describe_remarks

_SCRIPTS = ("elements.js", "address.js", "bodies.js", "results.js", "tables.js", "latency.js", "main.js")
_NOT_DRAWN = {"calls": {"__all__": {"verified"}}}


def render_html(report: RunReport, plan: Plan | None = None, diagnosis: Diagnosis | None = None) -> str:
    style = _asset("style.css")
    script = "".join(map(_asset, _SCRIPTS))
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"printable": printable, "duration": duration}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    coverage = measure_coverage(report)
    data = _data(report, coverage, plan, diagnosis)
    return environment.from_string(_asset("page.html")).render(
        report=report,
        totals=totals(report),
        summary=summarize(report),
        coverage=coverage,
        alerts=_alerts(report),
        remarks=describe_remarks(report, in_full=True),
        breached=sum(bool(test.failures) for test in report.observed or ()),
        suspected=sum(len(result.suspected) for result in report.results),
        data=_as_text(data),
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}",
    )


def _alerts(report: RunReport) -> dict[str, list[str]]:
    """What is wrong with the run as a whole, which its cases alone would not show."""
    alerts = {
        "Stopped early": [report.stopped] if report.stopped else [],
        "The run fails": (report.gate or "").splitlines(),
        "The session fails": report.session_problems,
    }
    return {heading: lines for heading, lines in alerts.items() if lines}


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


def _data(report: RunReport, coverage: Coverage, plan: Plan | None, diagnosis: Diagnosis | None) -> dict[str, Any]:
    observed = report.observed or []
    positions = {id(result): number for number, result in enumerate([*report.results, *observed])}
    causes = [(cause, describe_counts(cause)) for cause in group_by_cause(report.results)]
    causes += [(cause, describe_extent(cause)) for cause in breach_causes(report)]
    entries = diagnosis.diagnoses if diagnosis else []
    diagnoses = {(entry.file, entry.case_id): entry for entry in entries if entry.by != "none"}
    depth = coverage.depth
    is_traced = plan or diagnosis or any(result.source_requirement for result in report.results)
    results = [_result(result, diagnoses.get((result.file, result.case_id))) for result in report.results]
    results += map(_observed_test, observed)
    _number_repeats(results)
    return {
        "results": results,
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
        "coverage": [vars(each) | {"hollow": is_hollow(each.verified)} for each in coverage.operations],
        "depth": {"aspects": ASPECTS, "totals": str(depth), "advice": ADVICE} if depth.operations else None,
        "planned": plan is not None,
        "requirements": list(map(asdict, trace_requirements(report, plan))) if is_traced else [],
        "leftovers": [leftover.model_dump() for leftover in report.leftovers],
        "snapshot_remedy": REMEDY,
    }


def _number_repeats(results: list[dict[str, Any]]) -> None:
    """A link names a result by its `id`, and a merged report may have one case for several base URLs."""
    seen: Counter[str] = Counter()
    for result in results:
        seen[name := result["id"]] += 1
        if seen[name] > 1:
            result["id"] = f"{name} ({seen[name]})"


def _result(result: TestResult, diagnosis: CaseDiagnosis | None) -> dict[str, Any]:
    red = result.status in RED
    deciding = deciding_exchanges(result)
    shown = {"file", "line", "case_id", "title", "kind", "tags", "operation", "status", "actual_status", "reason"}
    return result.model_dump(include={*shown, "retries", "calls", "duration_ms"}, exclude=_NOT_DRAWN) | {
        "id": node_id(result),
        "failures": list(map(_failure, result.failures)),
        "headline": headline(result) if red else None,
        "error": result.error if result.status == "error" else None,
        "requirement": requirement_of(result),
        "unchecked": "; ".join(result.unchecked),
        "notices": result.notices or None,
        "suspected": result.suspected or None,
        "unanswered": [
            {"operation": operation, "answer": answer_of(each), "waited_ms": each.duration_ms}
            for operation, each in unanswered_steps(result)
        ]
        or None,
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
    drawn = failure.model_dump(exclude={"fault"})
    if failure.check == "snapshot" and (change := change_of(failure)).way != "unrecorded":
        drawn["field"] = "status" if change.way == "status" else failure.pointer or "body"
    return drawn | {"message": None if is_said_by_its_values(failure) else message_of(failure)}


def _exchange(exchange: Exchange, result: TestResult, is_deciding: bool) -> dict[str, Any]:
    notes = notes_on(exchange, result, in_full=True) if is_deciding else {}
    return {
        "role": role_of(exchange),
        "line": f"{exchange.method} {exchange.url}",
        "answer": answer_of(exchange),
        "duration_ms": exchange.duration_ms or None,
        "deciding": is_deciding,
        "curl": exchange.curl,
        "request": _message(exchange.request, {}),
        "response": _message(exchange.response, notes) if exchange.response else None,
    }


def _message(message: Message, notes: dict[str, str]) -> dict[str, Any]:
    """The page lays out a body only when someone opens it. Each note goes to the part that has its place, if any."""
    left, parts = dict(notes), []
    for at, text in message.parts.items():
        inside = [(place.removeprefix(at), left.pop(place)) for place in list(left) if f"{place}/".startswith(f"{at}/")]
        parts.append({"at": at, **_body(Message(body=text), inside)})
    return {
        "headers": [f"{name}: {value}" for name, value in message.headers.items()],
        "bodies": [*parts, _body(message, list(left.items()))] if message.body else [],
    }


def _body(message: Message, notes: list[tuple[str, str]]) -> dict[str, Any]:
    text = message.body.replace("\r\n", "\n").expandtabs(4)
    return {"text": text, "is_json": is_json(message), "notes": notes, "cut": message.cut}
