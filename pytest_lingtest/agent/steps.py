"""The steps of `lingtest agent`. Each is one workflow, and leaves the file that its own command would."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

from pytest_lingtest.agent.budget import Budget, BudgetSpent
from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.ai.summaries import summarize_analysis, summarize_diagnosis, summarize_plan
from pytest_lingtest.artifacts.proposals import Analysis, Plan
from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import LingtestError
from pytest_lingtest.report.summary import summarize, totals
from pytest_lingtest.report.text import one_line
from pytest_lingtest.text.store import read_artifact, write_artifact
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows.convert import convert
from pytest_lingtest.workflows.generate import generate
from pytest_lingtest.workflows.proposals import (
    DEFAULT_ANALYSIS,
    DEFAULT_DIAGNOSIS,
    DEFAULT_PLAN,
    analyze,
    diagnose,
    gate,
    plan,
)
from pytest_lingtest.workflows.report import DEFAULT_REPORT, load_reports, publish
from pytest_lingtest.workflows.run import run


class State(TypedDict, total=False):
    """What the checkpoint keeps. All else is in the files, where a person can read and change it."""

    inputs: str
    round: int
    approved: int
    refused: int
    exit_code: int


class RunStopped(LingtestError):
    """The run did not reach its end, so the step is still to do."""


class Job:
    """A job's inputs, and the files in its folder."""

    def __init__(self, document: Path, spec: str, folder: Path, kinds: tuple[str, ...]) -> None:
        self.document, self.spec, self.folder, self.kinds = document, spec, folder, kinds
        self.analysis = folder / DEFAULT_ANALYSIS
        self.plan = folder / DEFAULT_PLAN
        self.cases = folder / "cases"
        self.report = folder / DEFAULT_REPORT
        self.diagnosis = folder / DEFAULT_DIAGNOSIS
        self.checkpoint = folder / "checkpoint.sqlite"


@dataclass(frozen=True)
class Steps:
    """`notify` takes a step's name and its outcome."""

    job: Job
    settings: Settings
    assistant: Assistant
    budget: Budget
    notify: Callable[[str, str], None]

    def analyze(self, state: State) -> State:
        analysis = analyze(self.job.document, self.job.analysis, self.settings, assistant=self.assistant)
        self.notify("analyze", summarize_analysis(analysis))
        return {}

    def plan(self, state: State) -> State:
        if state["round"] >= self.settings.rounds:
            raise BudgetSpent("rounds", self.settings.rounds, "; no plan had a case to approve")
        planned = plan(self.job.document, self.job.spec, self.job.plan, self.settings, assistant=self.assistant)
        self.notify("plan", summarize_plan(planned))
        return {"round": state["round"] + 1}

    def approve(self, state: State) -> State:
        """The decisions are read from the files, so resuming the graph approves nothing."""
        from langgraph.types import interrupt

        if reason := gate(read_artifact(self.job.analysis, Analysis, self.settings), self.settings):
            interrupt({"file": str(self.job.analysis), "reason": reason})
        states = [case.state for case in read_artifact(self.job.plan, Plan, self.settings).cases]
        approved, waiting = states.count("approved"), states.count("pending") + states.count("lapsed")
        if waiting and not approved:
            interrupt(
                {"file": str(self.job.plan), "reason": f"Waiting for approval: {counted(waiting, 'planned case')}."}
            )
        self.notify("approve", f"{approved} approved, {states.count('rejected')} rejected, {waiting} left waiting")
        return {"approved": approved}

    def generate(self, state: State) -> State:
        outcome = generate(self.job.spec, self.job.cases, self.settings, kinds=self.job.kinds)
        self.notify("generate", f"{counted(len(outcome.cases), 'case')} in {self.job.cases}")
        return {}

    def convert(self, state: State) -> State:
        done = convert(self.job.plan, self.job.cases, self.settings)
        refusals = [f"  {one_line(f'{name} was refused: {why}', 300)}" for name, why in done.refused.items()]
        self.notify("convert", "\n".join([f"{len(done.converted)} converted, {len(done.manual)} manual", *refusals]))
        return {"refused": len(done.refused)}

    def run(self, state: State) -> State:
        report = run(load_suites([self.job.cases], self.settings), self.settings)
        write_artifact(self.job.report, report)
        if report.stopped:
            self.budget.check()
            raise RunStopped(f"the run stopped early: {report.stopped}")
        self.notify("run", totals(report))
        return {}

    def diagnose(self, state: State) -> State:
        diagnosis = diagnose(self.job.report, self.job.diagnosis, self.settings, assistant=self.assistant)
        self.notify("diagnose", summarize_diagnosis(diagnosis))
        return {}

    def report(self, state: State) -> State:
        job, report = self.job, load_reports([self.job.report], self.settings)
        html, junit = self.settings.html or job.folder / "report.html", self.settings.junit or job.folder / "junit.xml"
        settings = replace(self.settings, report=None, html=html, junit=junit)
        published = publish(report, settings, inputs=[job.document, job.report], plan=job.plan, diagnosis=job.diagnosis)
        written = f"Wrote {', '.join(map(str, published.written))}"
        self.notify(
            "report", "\n".join(filter(None, [written, summarize(report), published.gate, *published.annotations]))
        )
        return {"exit_code": published.exit_code or int(state["refused"] > 0)}
