"""Ask for test cases, and keep those that quote a real requirement."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pytest_lingtest.ai.answers import Invalid, after_repair
from pytest_lingtest.ai.assistant import Assistant, Question, require_an_answer
from pytest_lingtest.ai.conversion import Converter
from pytest_lingtest.ai.knowledge import Knowledge, Notes, all_citations
from pytest_lingtest.ai.operations import descriptions
from pytest_lingtest.ai.plan_answers import ProposedCase, ProposedPlan, format_guide
from pytest_lingtest.ai.plan_context import identities, setup_lines
from pytest_lingtest.ai.prompt import Prompt
from pytest_lingtest.ai.provider import TokenLimits, estimate_tokens, within
from pytest_lingtest.ai.requirements import Batch, Requirements, max_cases
from pytest_lingtest.artifacts.proposals import HeldBack, Plan, PlannedCase, Review
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError

_PLAN = """
You plan tests of the statements in <requirements>; the other sections are context. For each, write the few cases that \
would fail if the rule were broken: at its limits, in each state that it covers, and after the changes that bear on it.
source_requirement is the requirement, copied letter for letter. steps and expected_result are in words.
{requests}
notes lists the numbers of the team's notes that a case draws on. risks names what could go wrong in the product.
Be brief. Write in {language}.
"""
_WITH_REQUESTS = """\
requests are the calls that run the case, in order, to the given operations only; none if it cannot be automated.
Every response is also checked against the spec. Assert the rule itself, and read a change back in a later request.
Cases run in any order, on a server that holds other data: judge only what the case made, and never write a literal id.
<setup> lists resources. One is made anew for a case, with those that it rests on, when the case first refers to it, \
as in ${thing.id}, or at the start if it is in needs. All of them count in lists and totals. A case's own resources \
are further instances: {"three": {"like": "thing", "each": [{"body": {"size": 1}}, {}, {"body": {"size": 5}}]}}.
Its overrides are laid over that resource's request key by key, and all instances share its parents.
What a case makes is removed for you. ${unique} is 12 random characters, the same in all requests of one case; put it \
in the name of what you make. A resource has other random characters: to use its name, read it and capture it first.
A placeholder works in any value, but not in a JSONPath, and cannot do arithmetic.
Where a requirement is too vague to check, or contradicts another, leave requests empty and say why in steps.
Credentials are added for you: never write a real one. Use example.com for any host. Leave out needless keys.
"""
_WITHOUT_REQUESTS = "Leave requests empty, unless a requirement or a note names a method and a path."
_MAX_ID_CHARS = 48
_UNGROUNDED = "the quote is not in the requirements"


@dataclass(frozen=True)
class _Checked:
    """A proposal after the checks. `case` is None if it cannot be kept at all."""

    title: str
    quote: str
    case: PlannedCase | None
    fault: str | None


@dataclass(frozen=True)
class Planner:
    """Without a `converter` there is no spec, and requests are not checked."""

    requirements: Requirements
    converter: Converter | None
    assistant: Assistant
    settings: Settings

    def plan(self, batches: Sequence[Batch], knowledge: Knowledge, earlier: Plan | None) -> Plan:
        """Cases that a person has decided on, edited or written stay as they are."""
        requirements, limits = self.requirements, self.assistant.token_limits("plan")
        notes = [knowledge.notes(it.topics, limits.prompt // 4, with_operations=not self.converter) for it in batches]
        checks = [partial(self._check, batch, its_notes) for batch, its_notes in zip(batches, notes, strict=True)]
        questions = [
            Question(self._prompt(batch, its_notes, limits), ProposedPlan, partial(_faults, check))
            for batch, its_notes, check in zip(batches, notes, checks, strict=True)
        ]
        outcomes = self.assistant.ask_all(questions)
        require_an_answer(outcomes)
        proposed = [
            item
            for check, outcome in zip(checks, outcomes, strict=True)
            if outcome.attempts
            for item in after_repair([*map(check, outcome.attempts)], lambda it: it.fault, lambda it: it.title)
        ]
        kept = [requirements.relocate(case) for case in (earlier.cases if earlier else ()) if _reviewed_or_edited(case)]
        cases, refused = _with_proposed(kept, proposed)
        risks = (risk.strip() for outcome in outcomes for answer in outcome.attempts for risk in answer.risks)
        unanswered = [
            f'from "{it.topics[0]}": {its.error}' for it, its in zip(batches, outcomes, strict=True) if its.error
        ]
        lost: dict[str, Any] = {"refused": refused, "unanswered": unanswered}
        return Plan(
            model=self.assistant.provenance(questions[0].prompt),
            **requirements.names,
            risks=list(dict.fromkeys(filter(None, risks))),
            cases=sorted(cases, key=lambda case: case.source_requirement.line or 0),
            held_back=[
                HeldBack(title=it.title, quote=it.quote, reason=str(it.fault)) for it in proposed if not it.case
            ],
            uncovered=requirements.uncovered(case.source_requirement for case in cases if case.state != "rejected"),
            sources=all_citations(notes),
            **{key: items for key, items in lost.items() if items},
        )

    def _check(self, batch: Batch, notes: Notes, answer: ProposedPlan) -> list[_Checked]:
        checked = []
        for it in answer.cases:
            if isinstance(it, Invalid):
                checked.append(_Checked(it.text_of("title"), it.text_of("source_requirement"), None, it.reason))
            elif source := self.requirements.locate(it.source_requirement, batch.offset):
                case = _planned(it, source.to_json(), notes)
                checked.append(_Checked(it.title, source.quote, case, self._fault(case)))
            else:
                checked.append(_Checked(it.title, it.source_requirement, None, _UNGROUNDED))
        return checked

    def _fault(self, case: PlannedCase) -> str | None:
        if not (self.converter and case.requests):
            return None
        known = identities(self.settings)
        for request in case.requests:
            if request.auth and request.auth not in (*known, "invalid"):
                return f'no identity is called "{request.auth}"; the identities are {", ".join(known)}'
        try:
            self.converter.convert(case)
        except InputError as error:
            return str(error)
        return None

    def _prompt(self, batch: Batch, notes: Notes, limits: TokenLimits) -> Prompt:
        requests = _WITH_REQUESTS + format_guide() if self.converter else _WITHOUT_REQUESTS
        data = {"operations": batch.outlines, "notes": notes.text, "requirements": batch.requirements}
        max_items = min(max(limits.output // 500, 1), 12)
        return Prompt(
            "plan",
            2,
            _PLAN.format(requests=requests, language=self.requirements.language),
            self._context(batch, limits.prompt - estimate_tokens("".join(data.values()))) | data,
            # All else is only context, and the answer is checked against the current spec.
            identity=f"{sorted(self.requirements.names)} {batch.requirements}",
            bounds={
                "cases": {"maxItems": max_cases(limits)},
                "notes": {"maxItems": len(notes.citations)},
                **{name: {"maxItems": max_items} for name in ("steps", "requests", "assertions", "risks")},
                **{name: {"maxLength": 200} for name in ("title", "expected_result")},
            },
            choices={"source_requirement": batch.topics},
        )

    def _context(self, batch: Batch, tokens: int) -> dict[str, str]:
        """The most useful first, as far as there is room."""
        sections: dict[str, Iterable[str]] = {}
        if self.converter:
            sections["setup"] = setup_lines(batch.operations, self.converter, self.settings)
            sections["descriptions"] = descriptions(batch.operations, self.converter.spec)
        whole = self.requirements.text
        if "document" in self.requirements.names and len(whole.split()) > len(batch.requirements.split()):
            sections["whole_document"] = [whole]
        context = {}
        for tag, lines in sections.items():
            context[tag] = within(lines, tokens)
            tokens -= estimate_tokens(context[tag])
        return context


def _faults(check: Callable[[ProposedPlan], Sequence[_Checked]], answer: ProposedPlan) -> list[str]:
    """A case that only misquotes is not worth a repair, unless the whole answer is about something else."""
    checked = check(answer)
    is_foreign = all(it.fault == _UNGROUNDED for it in checked)
    return [f"{it.title!r}: {it.fault}" for it in checked if it.fault and (is_foreign or it.fault != _UNGROUNDED)]


def _with_proposed(
    kept: Sequence[PlannedCase], proposed: Iterable[_Checked]
) -> tuple[list[PlannedCase], dict[str, str]]:
    """All the cases, and the faults of the new ones by id."""
    cases = list(kept)
    refused: dict[str, str] = {}
    for item in proposed:
        if item.case and not any(_repeats(case, item.case) for case in cases):
            case = item.case.changed(id=_new_id(item.title, cases))
            # The digest of a pending case is how a later run knows that nobody has edited it.
            cases.append(case.changed(review=Review(status="pending", digest=case.fingerprint())))
            refused |= {case.id: item.fault} if item.fault else {}
    return cases, refused


def _reviewed_or_edited(case: PlannedCase) -> bool:
    return case.review.status != "pending" or case.review.covers != case.fingerprint()


def _repeats(case: PlannedCase, proposal: PlannedCase) -> bool:
    """Whether a proposal duplicates an earlier proposal, or a case that a person has reviewed or edited."""
    if (
        case.source_requirement.quote != proposal.source_requirement.quote
        or case.title.casefold() != proposal.title.casefold()
    ):
        return False
    return _reviewed_or_edited(case) or (case.steps, case.expected_result) == (proposal.steps, proposal.expected_result)


def _new_id(title: str, cases: Iterable[PlannedCase]) -> str:
    words = "_".join(re.findall(r"[^\W_]+", title.lower())) or "case"
    stem = words if len(words) <= _MAX_ID_CHARS else words[: _MAX_ID_CHARS + 1].rsplit("_", 1)[0]
    taken = {case.id for case in cases}
    return next(name for name in (stem, *(f"{stem}_{n}" for n in range(2, len(taken) + 3))) if name not in taken)


def _planned(proposal: ProposedCase, source: dict[str, Any], notes: Notes) -> PlannedCase:
    keys = proposal.to_json()
    first, *later = keys.pop("requests") or [{}]
    keys |= {"then": later, "sources": notes.cited(keys.pop("notes", ())), "source_requirement": source}
    written = {key: value for key, value in keys.items() if value}
    return PlannedCase.model_validate({"id": _new_id(proposal.title, ())} | written | first)
