"""`agent`: the steps from requirements to a diagnosed run, as one graph that can stop and resume."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict

from pytest_lingtest.agent.budget import Audit, Budget, BudgetSpent, Spent, budgeted
from pytest_lingtest.agent.graphs import RESTART, open_checkpoint, untraced, unusable
from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.ai.summaries import summarize_analysis, summarize_diagnosis, summarize_plan
from pytest_lingtest.artifacts.proposals import Analysis, Plan
from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LingtestError
from pytest_lingtest.report.summary import summarize, totals
from pytest_lingtest.report.text import one_line
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.text.store import read_artifact, write_artifact
from pytest_lingtest.text.wording import counted
from pytest_lingtest.workflows import proposals
from pytest_lingtest.workflows.convert import convert
from pytest_lingtest.workflows.generate import generate, read_kinds
from pytest_lingtest.workflows.planned import open_document
from pytest_lingtest.workflows.report import DEFAULT_REPORT, load_reports, publish
from pytest_lingtest.workflows.run import open_target, run

_BEFORE_APPROVAL = ("analyze", "plan", "approve")
_AFTER_APPROVAL = ("generate", "convert", "run", "diagnose", "report")  # converted cases use the generated resources
_THREAD = "job"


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
        self.analysis = folder / proposals.DEFAULT_ANALYSIS
        self.plan = folder / proposals.DEFAULT_PLAN
        self.cases = folder / "cases"
        self.report = folder / DEFAULT_REPORT
        self.diagnosis = folder / proposals.DEFAULT_DIAGNOSIS
        self.checkpoint = folder / "checkpoint.sqlite"


@dataclass(frozen=True)
class JobResult:
    """How the job ended or paused. `review` is the file that a person must review before it can resume."""

    exit_code: int
    spent: Spent
    reason: str | None = None
    review: Path | None = None


def advance(job: Job, settings: Settings, notify: Callable[[str, str], None], *, restart: bool = False) -> JobResult:
    """Do the steps that are not done yet, until the end, a review, or a spent budget.

    `notify` takes a step's name and its outcome.
    """
    inputs = _check(job, settings)
    audit = Audit(job.folder / "audit.jsonl", redactor_for(settings))
    earlier = audit.resume()
    budget = Budget(settings, earlier if job.checkpoint.exists() and not restart else Spent(), audit)
    with untraced("`lingtest agent`"), budgeted(settings, budget) as assistant:
        budget.note("start", document=str(job.document), spec=job.spec, base_url=settings.base_url, restart=restart)
        try:
            with open_checkpoint(job.checkpoint, restart=restart) as saver:
                graph = _graph(Steps(job, settings, assistant, budget, notify)).compile(checkpointer=saver)
                outcome = _invoke(graph, inputs, job, settings)
        except (BudgetSpent, RunStopped) as stop:
            budget.note("stopped", reason=str(stop))
            return JobResult(1, budget.spent, str(stop))
        except (LingtestError, KeyboardInterrupt) as error:
            budget.note("stopped", reason=str(error) or "interrupted")
            raise
    if waits := outcome.get("__interrupt__"):
        budget.note("waiting", **waits[0].value)
        return JobResult(1, budget.spent, waits[0].value["reason"], Path(waits[0].value["file"]))
    budget.note("finished", exit_code=outcome["exit_code"])
    return JobResult(outcome["exit_code"], budget.spent)


def _check(job: Job, settings: Settings) -> str:
    """Refuse now what would fail only after tokens were spent, and give a digest of the requirements."""
    read_kinds(job.kinds)
    with open_target(settings) as target:
        _ = target.address
    if "://" not in job.spec and not Path(job.spec).is_file():
        raise InputError("no such file", where=job.spec, remedy="Check the path.")
    lines = open_document(job.document, settings).lines
    return hashlib.sha256("\n".join(line.text for line in lines).encode(errors="replace")).hexdigest()


def _graph(steps: "Steps") -> Any:
    from langgraph.graph import START, StateGraph

    def audited(name: str) -> tuple[str, Any]:
        def step(state: State) -> State:
            steps.budget.check()
            steps.budget.note("step_started", step=name)
            update: State = getattr(steps, name)(state)
            steps.budget.note("step_finished", step=name, **update)
            return update

        return name, step

    graph = StateGraph(State)
    graph.add_sequence([audited(name) for name in _BEFORE_APPROVAL])
    graph.add_sequence([audited(name) for name in _AFTER_APPROVAL])
    graph.add_edge(START, "analyze")
    graph.add_conditional_edges("approve", lambda state: "generate" if state["approved"] else "plan")
    return graph


def _invoke(graph: Any, inputs: str, job: Job, settings: Settings) -> dict[str, Any]:
    config = {"configurable": {"thread_id": _THREAD}, "recursion_limit": 2 * settings.rounds + 12}
    try:
        saved = graph.get_state(config)
    except (ValueError, LookupError, TypeError, NotImplementedError) as error:  # LangGraph's decoders share no root
        raise unusable(job.checkpoint, error) from None
    if "exit_code" in saved.values:
        raise InputError("this job has finished", where=job.folder, remedy=f"Its cases are in {job.cases}. {RESTART}")
    if saved.values and saved.values["inputs"] != inputs:
        raise InputError("has changed since the job began", where=job.document, remedy=RESTART)
    outcome: dict[str, Any] = graph.invoke(
        None if saved.values else State(inputs=inputs, round=0), config, durability="sync"
    )
    return outcome


@dataclass(frozen=True)
class Steps:
    """Each step is one workflow, and leaves the file that its own command would."""

    job: Job
    settings: Settings
    assistant: Assistant
    budget: Budget
    notify: Callable[[str, str], None]

    def analyze(self, state: State) -> State:
        analysis = proposals.analyze(self.job.document, self.job.analysis, self.settings, assistant=self.assistant)
        self.notify("analyze", summarize_analysis(analysis))
        return {}

    def plan(self, state: State) -> State:
        if state["round"] >= self.settings.rounds:
            raise BudgetSpent("rounds", self.settings.rounds, "; no plan had a case to approve")
        job = self.job
        planned = proposals.plan(job.document, job.spec, job.plan, self.settings, assistant=self.assistant)
        self.notify("plan", summarize_plan(planned))
        return {"round": state["round"] + 1}

    def approve(self, state: State) -> State:
        """The decisions are read from the files, so resuming the graph approves nothing."""
        from langgraph.types import interrupt

        if reason := proposals.gate(read_artifact(self.job.analysis, Analysis, self.settings), self.settings):
            interrupt({"file": str(self.job.analysis), "reason": reason})
        states = [case.state for case in read_artifact(self.job.plan, Plan, self.settings).cases]
        approved, waiting = states.count("approved"), states.count("pending") + states.count("lapsed")
        if waiting and not approved:
            reason = f"Waiting for approval: {counted(waiting, 'planned case')}."
            interrupt({"file": str(self.job.plan), "reason": reason})
        self.notify("approve", f"{approved} approved, {states.count('rejected')} rejected, {waiting} left waiting")
        return {"approved": approved}

    def generate(self, state: State) -> State:
        outcome = generate(self.job.spec, self.job.cases, self.settings, kinds=self.job.kinds)
        self.notify(
            "generate", "\n".join([f"{counted(len(outcome.cases), 'case')} in {self.job.cases}", *outcome.notices])
        )
        return {}

    def convert(self, state: State) -> State:
        done = convert(self.job.plan, self.job.cases, self.settings)
        refusals = [f"  {one_line(f'{name} was refused: {why}', 300)}" for name, why in done.refused.items()]
        self.notify(
            "convert",
            "\n".join([f"{len(done.converted)} converted, {len(done.manual)} manual", *refusals, *done.notes]),
        )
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
        diagnosis = proposals.diagnose(self.job.report, self.job.diagnosis, self.settings, assistant=self.assistant)
        self.notify("diagnose", summarize_diagnosis(diagnosis))
        return {}

    def report(self, state: State) -> State:
        job, report = self.job, load_reports([self.job.report], self.settings)
        html, junit = self.settings.html or job.folder / "report.html", self.settings.junit or job.folder / "junit.xml"
        settings = replace(self.settings, report=None, html=html, junit=junit)
        published = publish(report, settings, inputs=[job.document, job.report], plan=job.plan, diagnosis=job.diagnosis)
        written = f"Wrote {', '.join(map(str, published.written))}"
        lines = [written, summarize(report), published.gate, *published.annotations]
        self.notify("report", "\n".join(filter(None, lines)))
        return {"exit_code": published.exit_code or int(state["refused"] > 0)}
