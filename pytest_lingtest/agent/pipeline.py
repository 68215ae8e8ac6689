"""`agent`: the steps from requirements to a diagnosed run, as one graph that can stop and resume."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_lingtest.agent.audit import Audit
from pytest_lingtest.agent.budget import Budget, BudgetSpent, Spent, budgeted
from pytest_lingtest.agent.graphs import RESTART, open_checkpoint, untraced, unusable
from pytest_lingtest.agent.steps import Job, RunStopped, State, Steps
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, LingtestError
from pytest_lingtest.run.secrets import redactor_for
from pytest_lingtest.workflows.generate import read_kinds
from pytest_lingtest.workflows.proposals import open_document
from pytest_lingtest.workflows.run import open_target

_BEFORE_APPROVAL = ("analyze", "plan", "approve")
_AFTER_APPROVAL = ("generate", "convert", "run", "diagnose", "report")  # converted cases use the generated resources
_THREAD = "job"


@dataclass(frozen=True)
class JobResult:
    """How the job ended or paused. `review` is the file that a person must review before it can resume."""

    exit_code: int
    spent: Spent
    reason: str | None = None
    review: Path | None = None


def advance(job: Job, settings: Settings, notify: Callable[[str, str], None], *, restart: bool = False) -> JobResult:
    """Do the steps that are not done yet, until the end, a review, or a spent budget."""
    inputs = _check(job, settings)
    audit = Audit(job.folder / "audit.jsonl", redactor_for(settings))
    earlier = audit.resume()

    def note(event: str, **facts: Any) -> None:
        audit.note(event, budget.spent, **facts)

    budget = Budget(settings, earlier if job.checkpoint.exists() and not restart else Spent(), note)
    with untraced("`lingtest agent`"), budgeted(settings, budget) as assistant:
        note("start", document=str(job.document), spec=job.spec, base_url=settings.base_url, restart=restart)
        try:
            with open_checkpoint(job.checkpoint, restart=restart) as saver:
                graph = _graph(Steps(job, settings, assistant, budget, notify), note).compile(checkpointer=saver)
                outcome = _invoke(graph, inputs, job, settings)
        except (BudgetSpent, RunStopped) as stop:
            note("stopped", reason=str(stop))
            return JobResult(1, budget.spent, str(stop))
        except (LingtestError, KeyboardInterrupt) as error:
            note("stopped", reason=str(error) or "interrupted")
            raise
    if waits := outcome.get("__interrupt__"):
        note("waiting", **waits[0].value)
        return JobResult(1, budget.spent, waits[0].value["reason"], Path(waits[0].value["file"]))
    note("finished", exit_code=outcome["exit_code"])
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


def _graph(steps: Steps, note: Callable[..., None]) -> Any:
    from langgraph.graph import START, StateGraph

    def audited(name: str) -> tuple[str, Any]:
        def step(state: State) -> State:
            steps.budget.check()
            note("step_started", step=name)
            update: State = getattr(steps, name)(state)
            note("step_finished", step=name, **update)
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
