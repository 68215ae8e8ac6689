"""An analysis, a plan or a diagnosis in a few lines, for a terminal."""

from collections import Counter
from collections.abc import Sequence

from pytest_lingtest.artifacts import proposals
from pytest_lingtest.artifacts.proposals import CATEGORIES, SEVERITIES, Analysis, CaseDiagnosis, Diagnosis, Plan
from pytest_lingtest.report.text import one_line
from pytest_lingtest.text.wording import counted, first_lines, listed

_LISTED = 10
_BY = {"rule": "by rule", "model": "by model", "none": "not diagnosed"}


def summarize_analysis(analysis: Analysis) -> str:
    counts = ", ".join(f"{category.replace('_', ' ')} {len(getattr(analysis, category))}" for category in CATEGORIES)
    waiting = sorted(analysis.blocking("low"), key=lambda finding: -SEVERITIES.index(finding.severity))
    lines = [f"{counted(len(analysis.findings), 'finding')}, {len(waiting)} open ({counts})"]
    lines += _listed([f"{each.id}  {each.severity:<6}  line {_lines(each)}: {each.description}" for each in waiting])
    if analysis.dropped:
        lines.append(
            f"{counted(analysis.dropped, 'finding')} dropped: not backed by quotes from the document, or malformed"
        )
        lines += _listed([f"{each.title}: {each.reason}" for each in analysis.held_back])
    if analysis.unanswered:
        lines += ["Not analysed:", *_listed(analysis.unanswered)]
    return _with_provenance(lines, analysis)


def summarize_plan(plan: Plan) -> str:
    states = ", ".join(f"{count} {state}" for state, count in Counter(case.state for case in plan.cases).items())
    automated = sum(bool(case.requests) for case in plan.cases)
    lines = [f"{counted(len(plan.cases), 'case')}, {automated} with requests" + (f" ({states})" if states else "")]
    if plan.document and (orphans := [case.id for case in plan.cases if not case.source_requirement.line]):
        lines += ["Kept, though their requirement is no longer in the document:", *_listed(orphans)]
    if plan.held_back:
        lines.append(f"{counted(len(plan.held_back), 'case')} held back:")
        lines += _listed([f"{each.title}: {each.reason}" for each in plan.held_back])
    if plan.refused:
        lines.append(f"{counted(len(plan.refused), 'case')} to edit or reject, since a check fails:")
        lines += _listed([f"{name}: {reason}" for name, reason in plan.refused.items()])
    if plan.unanswered:
        lines += ["Not planned:", *_listed(plan.unanswered)]
    if plan.uncovered:
        lines.append(f"{counted(len(plan.uncovered), 'requirement')} with no case:")
        lines += _listed([f"line {each.line}: {each.quote}" if each.line else each.quote for each in plan.uncovered])
    return _with_provenance(lines, plan)


def summarize_diagnosis(diagnosis: Diagnosis) -> str:
    causes = diagnosis.causes
    if not causes:
        return "Nothing failed, so there is nothing to diagnose."
    lines = [f"{counted(len(diagnosis.diagnoses), 'failure')}, {counted(len(causes), 'cause')}"]
    lines += first_lines([_cause(entries) for entries in causes.values()], _LISTED, "  ")
    if diagnosis.dropped:
        lines.append(f"{counted(diagnosis.dropped, 'quote')} dropped: not in what the model was shown")
    return _with_provenance(lines, diagnosis)


def _cause(entries: Sequence[CaseDiagnosis]) -> str:
    first, cases = entries[0], listed([entry.case_id for entry in entries], 1)
    how = _BY[first.by] + (f", {first.confidence:.0%}" if first.confidence else "")
    advice = [f"try: {one_line(suggestion)}" for suggestion in first.suggestions[:1]]
    heading = one_line(f"{first.cause} {first.failure_type} ({how}): {cases}")
    return "\n    ".join([heading, one_line(first.diagnosis, 300), *advice])


def _lines(finding: proposals.Finding) -> str:
    return ", ".join(dict.fromkeys(str(piece.line) for piece in finding.evidence))


def _listed(lines: Sequence[str]) -> list[str]:
    return first_lines([one_line(line, 240) for line in lines], _LISTED, "  ")


def _with_provenance(lines: list[str], proposal: proposals.Proposal) -> str:
    if source := proposal.model:
        how = "Replayed from a recording of" if source.replayed else "Proposed by"
        lines.append(one_line(f"{how} the model {source.model} ({source.provider})."))
    return "\n".join(lines)
