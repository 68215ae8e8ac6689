"""Measure a model on analysis, planning and diagnosis: python -m tests.benchmarks.ai_quality --help"""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from statistics import mean
from typing import Annotated, Any

import typer

from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.artifacts.proposals import Analysis
from pytest_lingtest.cli.options import with_settings
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import AnswersDue, LingtestError, ModelError
from pytest_lingtest.workflows.convert import convert
from pytest_lingtest.workflows.proposals import analyze, diagnose, plan
from pytest_lingtest.workflows.review import open_review
from tests.benchmarks.ai_faults import SUBJECT, reports
from tests.support.example import PRD, SPEC

OWN_PRDS = Path(__file__).with_name("ai_prds")


class Tally:
    """Runs jobs, and counts the prompts whose answers were valid. A job that the model fails gives None."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.counts: Counter[str] = Counter()

    def attempt(self, job: Callable[..., Any], *arguments: Any) -> Any:
        keys: list[str] = []
        with Assistant(self.settings, middleware=lambda request, send: keys.append(request.key) or send()) as assistant:
            try:
                return job(*arguments, self.settings, assistant=assistant)
            except AnswersDue as due:
                self.counts.update(waiting=len(due.prompts))
                return None
            except ModelError as error:
                typer.echo(f"  failed: {error}", err=True)
                self.counts.update(failed=1, failed_at_once=not keys[-1].endswith("-repair"))
                return None
            finally:
                repairs = sum(key.endswith("-repair") for key in keys)
                self.counts.update(prompts=len(keys) - repairs, repairs=repairs, tokens=assistant.usage.output_tokens)

    def lines(self) -> Iterator[str]:
        counts, prompts = self.counts, self.counts["prompts"]
        if counts["waiting"]:
            yield f"NOT FINAL: {counts['waiting']} prompts wait in {self.settings.exchange}; answer them and run again"
        yield f"valid at once: {share(prompts - counts['repairs'] - counts['failed_at_once'], prompts)}"
        yield f"valid after at most one repair: {share(prompts - counts['failed'], prompts)}"
        yield f"output tokens: {counts['tokens']}"


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "0 of 0"


def stability(groups: Sequence[Sequence[set[Any]]]) -> str:
    """The mean overlap (Jaccard) between repeats of one input. Two empty results say nothing, and are left out."""
    overlaps = [len(a & b) / len(a | b) for repeats in groups for a, b in combinations(repeats, 2) if a | b]
    return f"stability: {mean(overlaps):.2f} over {len(overlaps)} pairs" if overlaps else "stability: not measured"


def cited(analysis: Analysis | None) -> set[tuple[str, frozenset[int]]]:
    findings = analysis.findings if analysis else []
    return {(category, frozenset(piece.line for piece in finding.evidence)) for category, finding in findings}


def finds(finding: tuple[str, frozenset[int]], defect: dict[str, Any]) -> bool:
    """The right category, all of the defect's lines, and at most one more."""
    category, lines = finding
    return category == defect["category"] and lines >= set(defect["lines"]) and len(lines) <= len(defect["lines"]) + 1


def measure_analysis(tally: Tally, prds: Path, repeats: int) -> Iterator[str]:
    counts: Counter[str] = Counter()
    groups = []
    for labels in sorted(prds.glob("*.labels.json")):
        planted = json.loads(labels.read_text("utf-8"))["planted"]
        document = labels.with_name(labels.name.replace(".labels.json", ".md"))
        analyses = [tally.attempt(analyze, document, None) for _ in range(repeats)]
        groups.append([cited(analysis) for analysis in analyses])
        for analysis, findings in zip(analyses, groups[-1], strict=True):
            found = sum(any(finds(finding, defect) for finding in findings) for defect in planted)
            other = sum(not any(finds(finding, defect) for defect in planted) for finding in findings)
            counts.update(found=found, planted=len(planted), other=other)
            counts.update({"kept": len(analysis.findings), "dropped": analysis.dropped} if analysis else {})
    yield f"grounded findings: {share(counts['kept'], counts['kept'] + counts['dropped'])}"
    yield f"planted defects found: {share(counts['found'], counts['planted'])}; other findings: {counts['other']}"
    yield stability(groups)


def measure_plan(tally: Tally, prds: Path, repeats: int) -> Iterator[str]:
    counts: Counter[str] = Counter()
    results = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "plan.json"
            planned = tally.attempt(plan, PRD, SPEC, path)
            results.append(
                {(case.source_requirement.line, case.case_type) for case in planned.cases} if planned else set()
            )
            if planned:
                open_review(path, tally.settings).decide([(case.id, "approve") for case in planned.cases], "test")
                done = convert(path, path.with_name("cases.json"), tally.settings)
                counts.update(kept=len(planned.cases), held=len(planned.held_back), uncovered=len(planned.uncovered))
                counts.update(converted=len(done.converted), refused=len(done.refused))
    yield f"grounded cases: {share(counts['kept'], counts['kept'] + counts['held'])}"
    yield f"requirements with no case: {counts['uncovered']}"
    yield f"API cases that pass convert's checks: {share(counts['converted'], counts['converted'] + counts['refused'])}"
    yield stability([results])


def measure_diagnosis(tally: Tally, prds: Path, repeats: int) -> Iterator[str]:
    counts: Counter[str] = Counter()
    right: dict[str, list[bool]] = {}
    groups = []
    for trial, report in reports():
        types = []
        for diagnosis in (tally.attempt(diagnose, report, None) for _ in range(repeats)):
            [entry] = [each for each in diagnosis.diagnoses if each.case_id == SUBJECT] if diagnosis else [None]
            types.append(entry.failure_type if entry else "no answer")
            for group in ("all", trial.failure_type, f"settled by {entry.by if entry else 'none'}"):
                right.setdefault(group, []).append(types[-1] == trial.failure_type)
            if entry and entry.by == "model":
                counts.update(kept=len(entry.evidence), dropped=diagnosis.dropped)
        typer.echo(f"  {trial.failure_type}, {trial.name}: {', '.join(types)}", err=True)
        groups.append([{each} for each in types])
    yield from (f"right type, {group}: {share(sum(marks), len(marks))}" for group, marks in sorted(right.items()))
    yield f"grounded evidence: {share(counts['kept'], counts['kept'] + counts['dropped'])}"
    yield stability(groups)


PARTS = {"analysis": measure_analysis, "plan": measure_plan, "diagnosis": measure_diagnosis}


@with_settings("model", without=("preview",))
def benchmark(
    settings: Settings,
    prds: Annotated[Path, typer.Option(help="A folder of NAME.md and NAME.labels.json.", exists=True)] = OWN_PRDS,
    part: Annotated[list[str] | None, typer.Option(help="analysis, plan or diagnosis. Default: all.")] = None,
    repeats: Annotated[int, typer.Option(help="Runs of each input.", min=1)] = 3,
) -> None:
    """Measure a provider. With none, measure diagnosis by rules alone."""
    if unknown := set(part or ()) - PARTS.keys():
        raise typer.BadParameter(f"no part is called {unknown.pop()}")
    for name in part or (PARTS if settings.provider or settings.replay else ["diagnosis"]):
        tally = Tally(settings)
        lines = [*PARTS[name](tally, prds, repeats), *tally.lines()]
        typer.echo("\n  ".join([name, *lines]))


if __name__ == "__main__":
    try:
        typer.run(benchmark)
    except LingtestError as error:
        raise SystemExit(f"error: {error}") from None
