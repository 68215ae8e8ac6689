"""Ask for test cases, and keep those that quote a real requirement."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from pytest_lingtest.ai.answers import Level, NonBlank, any_case, quote_only
from pytest_lingtest.ai.assistant import Assistant, TokenLimits
from pytest_lingtest.ai.knowledge import Knowledge, Notes, all_citations
from pytest_lingtest.ai.prompt import Prompt
from pytest_lingtest.ai.requirements import Batch, Requirements, max_cases
from pytest_lingtest.artifacts.proposals import CaseType, HeldBack, Plan, PlannedCase, PlannedRequest, Review
from pytest_lingtest.cases.steps import Assertion

_PLAN = """
You plan tests. For each requirement write the cases that prove it, at its limits and in failure too.
source_requirement is the requirement, copied letter for letter. steps and expected_result are in words.
{requests}
notes lists the numbers of the team's notes that a case draws on. risks names what could go wrong in the product.
Be brief. Write in {language}.
"""
_WITH_REQUESTS = """\
requests are the calls that run the case, to the given operations only; none if it cannot be automated.
Keep {name} in a path, or write "{name}" as a field's value, for something that exists; it is made for you.
Put ${unique} in names that must differ. capture maps a name to a JSONPath; later requests use it as ${this.name}.
Credentials are added for you: never write one. "auth": false sends none.
Leave out the keys that a request does not need: {"method": "GET", "path": "/things/{id}", "expected_status": 200}"""
_WITHOUT_REQUESTS = "Leave requests empty, unless a requirement or a note names a method and a path."
_MAX_ID_CHARS = 48


class _Answer(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key == "equals"}


class ProposedAssertion(_Answer):
    jsonpath: str
    equals: Any = None
    contains: Any = None
    exists: bool = True
    length: int = 0

    def assertion(self) -> Assertion:
        operators = self.model_dump(exclude_unset=True, exclude={"jsonpath"})
        return Assertion(jsonpath=self.jsonpath, **(operators or {"exists": True}))


class ProposedRequest(_Answer):
    method: Annotated[str, BeforeValidator(lambda method: str(method).upper())]
    path: str
    expected_status: int = Field(ge=100, le=599)
    body: Any = None
    query: dict[str, Any] = {}
    headers: dict[str, str | int] = {}
    auth: Literal[False, True, "invalid"] = True
    assertions: list[ProposedAssertion] = []
    capture: dict[str, str] = {}

    @model_validator(mode="after")
    def _fits_a_plan(self) -> Self:
        """Validated here, so that the model can repair a request that a plan cannot hold."""
        PlannedRequest.model_validate(self.keys())
        return self

    def keys(self) -> dict[str, Any]:
        checks = [each.assertion().to_json() for each in self.assertions]
        return self.model_dump(exclude_defaults=True) | ({"assertions": checks} if checks else {})


class ProposedCase(_Answer):
    source_requirement: Annotated[str, quote_only]
    title: NonBlank
    case_type: Annotated[CaseType, any_case]
    priority: Level
    steps: list[str] = Field(min_length=1)
    expected_result: NonBlank
    requests: list[ProposedRequest]
    notes: list[int] = []

    @model_validator(mode="before")
    @classmethod
    def _requests_may_be_inline(cls, data: Any) -> Any:
        """As a plan file has them, which a model may have seen in the notes."""
        if not isinstance(data, dict) or data.get("requests") is not None:
            return data
        later = data["then"] if isinstance(data.get("then"), list) else []
        return data | {"requests": [data, *later] if data.get("method") else []}


class ProposedPlan(_Answer):
    cases: list[ProposedCase]
    risks: list[str] = []


def plan_cases(
    batches: Sequence[Batch],
    requirements: Requirements,
    assistant: Assistant,
    knowledge: Knowledge,
    earlier: Plan | None,
) -> Plan:
    """Cases that a person has decided on, edited or written stay as they are."""
    limits = assistant.token_limits("plan")
    has_no_spec = "spec" not in requirements.names
    notes = [knowledge.notes(batch.topics, limits.prompt // 4, with_operations=has_no_spec) for batch in batches]
    prompts = [
        _prompt(batch, batch_notes, requirements, limits) for batch, batch_notes in zip(batches, notes, strict=True)
    ]
    assistant.preview((prompts, ProposedPlan))
    cases = [requirements.relocate(case) for case in (earlier.cases if earlier else ()) if _reviewed_or_edited(case)]
    held_back: list[HeldBack] = []
    risks: list[str] = []
    for batch, batch_notes, prompt in zip(batches, notes, prompts, strict=True):
        answer = assistant.ask(prompt, ProposedPlan)
        risks += answer.risks
        for proposal in answer.cases:
            source = requirements.locate(proposal.source_requirement, batch.offset)
            if source is None:
                reason = "the quote is not in the requirements"
                held_back.append(HeldBack(title=proposal.title, quote=proposal.source_requirement, reason=reason))
            elif not any(_repeats(case, proposal, source.quote) for case in cases):
                cases.append(_planned(proposal, _new_id(proposal.title, cases), source.to_json(), batch_notes))
    return Plan(
        model=assistant.provenance(prompts[0]),
        **requirements.names,
        risks=list(dict.fromkeys(filter(None, map(str.strip, risks)))),
        cases=sorted(cases, key=lambda case: case.source_requirement.line or 0),
        held_back=held_back,
        requirements=requirements.uncovered(()),
        uncovered=requirements.uncovered(case.source_requirement for case in cases if case.state != "rejected"),
        sources=all_citations(notes),
    )


def _prompt(batch: Batch, notes: Notes, requirements: Requirements, limits: TokenLimits) -> Prompt:
    requests = _WITH_REQUESTS if "spec" in requirements.names else _WITHOUT_REQUESTS
    max_items = min(max(limits.output // 500, 1), 8)
    return Prompt(
        "plan",
        1,
        _PLAN.format(requests=requests, language=requirements.language),
        {"operations": batch.operations, "notes": notes.text, "requirements": batch.requirements},
        # Operations and notes are only context, and `convert` checks the answer against the current spec.
        identity=f"{sorted(requirements.names)} {batch.requirements}",
        bounds={
            "cases": {"maxItems": max_cases(limits)},
            "notes": {"maxItems": len(notes.citations)},
            **{name: {"maxItems": max_items} for name in ("steps", "requests", "assertions", "risks")},
            **{name: {"maxLength": 200} for name in ("title", "expected_result")},
        },
        choices={"source_requirement": batch.topics},
    )


def _reviewed_or_edited(case: PlannedCase) -> bool:
    return case.review.status != "pending" or case.review.covers != case.fingerprint()


def _repeats(case: PlannedCase, proposal: ProposedCase, quote: str) -> bool:
    """Whether a proposal duplicates an earlier proposal, or a case that a person has reviewed or edited."""
    if case.source_requirement.quote != quote or case.title.casefold() != proposal.title.casefold():
        return False
    return _reviewed_or_edited(case) or (case.steps, case.expected_result) == (proposal.steps, proposal.expected_result)


def _new_id(title: str, cases: Iterable[PlannedCase]) -> str:
    words = "_".join(re.findall(r"[^\W_]+", title.lower())) or "case"
    stem = words if len(words) <= _MAX_ID_CHARS else words[: _MAX_ID_CHARS + 1].rsplit("_", 1)[0]
    taken = {case.id for case in cases}
    return next(name for name in (stem, *(f"{stem}_{n}" for n in range(2, len(taken) + 3))) if name not in taken)


def _planned(proposal: ProposedCase, case_id: str, source: dict[str, Any], notes: Notes) -> PlannedCase:
    first, *later = [request.keys() for request in proposal.requests] or [{}]
    extras = {"then": later, "sources": notes.cited(proposal.notes)}
    words = proposal.model_dump(include={"title", "case_type", "priority", "steps", "expected_result"})
    keys = {"id": case_id, "source_requirement": source, **words, **first}
    case = PlannedCase.model_validate(keys | {name: value for name, value in extras.items() if value})
    # The digest of a pending case is how a later run knows that nobody has edited it.
    return case.changed(review=Review(status="pending", digest=case.fingerprint()))
