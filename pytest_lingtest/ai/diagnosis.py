"""Explain each cause of a run's failures: by a rule where one holds, else by a model whose evidence is checked."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from pytest_lingtest.ai.answers import NonBlank, any_case, quotes_only
from pytest_lingtest.ai.assistant import Assistant, Question, require_an_answer
from pytest_lingtest.ai.facts import Background, Facts
from pytest_lingtest.ai.knowledge import Knowledge, Notes, all_citations
from pytest_lingtest.ai.prompt import Prompt, digest
from pytest_lingtest.ai.provider import TokenLimits
from pytest_lingtest.ai.rules import identity, last_statuses, logged_errors, match_rule
from pytest_lingtest.artifacts.proposals import CaseDiagnosis, Diagnosis, FailureType
from pytest_lingtest.artifacts.report import RunReport
from pytest_lingtest.report.causes import Cause, group_by_cause

_DIAGNOSE = """
You explain why an API test failed. <failures> has its requests in the order that they were sent. The cause may lie \
in one before the one that failed. failure_type is one of:
product: the API is wrong, such as a crash or a response that breaks its spec.
test: the case is wrong, such as a bad request or a mistaken expectation.
environment: the address, credentials, configuration or network are wrong.
data: a record that the case relies on is missing, left over or in the wrong state.
dependency: a service that the API calls has failed.
unknown: the facts do not tell.
evidence holds short quotes from the failures, the log or the spec, copied letter for letter. confidence is from 0 to 1.
notes lists the numbers of the team's notes that you draw on. Be brief.
"""


def _as_fraction(value: Any) -> Any:
    """Some models answer in percent."""
    return value / 100 if isinstance(value, int | float) and 10 <= value <= 100 else value


class ProposedDiagnosis(BaseModel):
    evidence: Annotated[list[str], quotes_only]
    diagnosis: NonBlank
    failure_type: Annotated[FailureType, any_case]
    confidence: Annotated[float, Field(ge=0, le=1), BeforeValidator(_as_fraction)]
    suggestions: list[str]
    notes: list[int] = []


def diagnose_report(
    report: RunReport,
    name: str | None,
    assistant: Assistant,
    knowledge: Knowledge,
    earlier: Diagnosis | None,
    background: Background,
) -> Diagnosis:
    causes, run, limits = group_by_cause(report.results), last_statuses(report), assistant.token_limits("diagnose")
    verdicts = [_by_rule(cause, run, assistant) for cause in causes]
    facts = cache(lambda place: Facts(causes[place], report, background, limits.prompt, assistant.masker.mask))
    asked = [place for place, verdict in enumerate(verdicts) if verdict["by"] == "none" and assistant.available]
    notes = {place: _notes(causes[place], knowledge, limits) for place in asked}
    questions = [_question(causes[place], facts(place), notes[place], limits) for place in asked]
    outcomes = assistant.ask_all(questions)
    if len(asked) == len(causes):
        require_an_answer(outcomes)
    dropped = 0
    for place, outcome in zip(asked, outcomes, strict=True):
        for answer in outcome.attempts[-1:]:
            confirmed = [facts(place).confirm(quote) for quote in answer.evidence]
            dropped += confirmed.count(None)
            verdicts[place] = _by_model(answer, list(dict.fromkeys(filter(None, confirmed))), notes[place])
        if error := outcome.error:
            verdicts[place] |= {"diagnosis": f"Not diagnosed: {error.problem}", "suggestions": [str(error.remedy)]}
    entries: list[CaseDiagnosis] = []
    for place, (cause, verdict) in enumerate(zip(causes, verdicts, strict=True)):
        key = _key(cause, entries)
        verdict = _reviewed(key, verdict, partial(facts, place), earlier) or verdict | {"status": "pending"}
        entries += [CaseDiagnosis(file=each.file, case_id=each.case_id, cause=key, **verdict) for each in cause.results]
    return Diagnosis(
        model=assistant.provenance(questions[0].prompt) if asked else None,
        report=name,
        diagnoses=entries,
        dropped=dropped,
        sources=all_citations(notes.values()),
    )


def _key(cause: Cause, entries: Sequence[CaseDiagnosis]) -> str:
    key = f"cause-{digest(identity(cause), length=6)}"
    alike = {entry.cause for entry in entries if entry.cause.startswith(key)}
    return f"{key}-{len(alike) + 1}" if alike else key


def _by_rule(cause: Cause, run: Sequence[int], assistant: Assistant) -> dict[str, Any]:
    if matched := match_rule(cause, run):
        rule, evidence = matched
        found = {"failure_type": rule.failure_type, "confidence": rule.confidence, "diagnosis": rule.diagnosis}
        return {"by": "rule", **found, "evidence": [assistant.masker.mask(evidence)], "suggestions": [rule.suggestion]}
    return {
        "by": "none",
        "failure_type": "unknown",
        "confidence": 0,
        "diagnosis": f"No rule explains this: {assistant.masker.mask(cause.title)}",
        "evidence": [],
        "suggestions": ["Choose a model provider to have it diagnosed."],
    }


def _notes(cause: Cause, knowledge: Knowledge, limits: TokenLimits) -> Notes:
    return knowledge.notes([" ".join([cause.title, *cause.operations[:3]])], limits.prompt // 3, with_operations=True)


def _question(cause: Cause, facts: Facts, notes: Notes, limits: TokenLimits) -> Question[ProposedDiagnosis]:
    def faults(answer: ProposedDiagnosis) -> list[str]:
        is_foreign = answer.evidence and not any(map(facts.confirm, answer.evidence))
        return ["the diagnosis: none of its evidence is in the data"] if is_foreign else []

    data, volatile = {"notes": notes.text, **facts.sections}, ("failures", "server_log")
    subject = "\n".join([identity(cause), *logged_errors(data["server_log"])])
    prompt = Prompt("diagnose", 2, _DIAGNOSE, data, subject, _bounds(limits, notes), volatile=volatile)
    return Question(prompt, ProposedDiagnosis, faults)


def _bounds(limits: TokenLimits, notes: Notes) -> dict[str, dict[str, Any]]:
    """Ask for no more than fits in the answer."""
    text = {"type": "string", "maxLength": min(limits.output // 2, 400)}
    texts = {"items": text, "minItems": 1, "maxItems": min(max(limits.output // 300, 1), 3)}
    return {"evidence": texts, "diagnosis": text, "suggestions": texts, "notes": {"maxItems": len(notes.citations)}}


def _by_model(answer: ProposedDiagnosis, evidence: list[str], notes: Notes) -> dict[str, Any]:
    verdict = {"by": "model", **answer.model_dump(exclude={"notes"}), "evidence": evidence}
    if sources := notes.cited(answer.notes):
        verdict["sources"] = sources
    if not evidence:
        guess = f"Unsupported, since none of its evidence is in the report. The model's guess ({answer.failure_type})"
        verdict |= {"failure_type": "unknown", "confidence": 0, "diagnosis": f"{guess}: {answer.diagnosis}"}
    return verdict


def _reviewed(
    key: str, verdict: dict[str, Any], facts: Callable[[], Facts], earlier: Diagnosis | None
) -> dict[str, Any] | None:
    """An approved diagnosis is kept while its evidence is in the report, and a rejected one is not offered again."""
    for entry in (earlier.causes.get(key, []) if earlier else [])[:1]:
        still_holds = entry.status == "approved" and all(map(facts().confirm, entry.evidence))
        if still_holds or (entry.status != "pending" and entry.diagnosis == verdict["diagnosis"]):
            kept = {name: value for name, value in entry.to_json().items() if name not in ("file", "case_id", "cause")}
            return kept if still_holds else kept | {"evidence": verdict["evidence"]}
    return None
