"""The state machine that writes the tests of one operation.

retrieve -> plan -> write -> check -> run -> reflect -> (write again, or end)
                      ^--------'
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any

from pytest_lingtest.agent import prompts
from pytest_lingtest.agent.budget import Budget
from pytest_lingtest.agent.prompts import OperationExample, retrieve
from pytest_lingtest.agent.reflection import Bug, reflect
from pytest_lingtest.agent.static import check_code
from pytest_lingtest.agent.syntax import parses
from pytest_lingtest.agent.weakening import parse_tests, weakenings
from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.ai.knowledge import Knowledge
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import TransportError
from pytest_lingtest.model import ApiModel
from pytest_lingtest.run.target import Target
from pytest_lingtest.sandbox.runner import SandboxRun, run_in_sandbox
from pytest_lingtest.sandbox.session import Backend
from pytest_lingtest.spec.api import Spec

_STEPS_PER_ROUND = 4
_MAX_PROBLEMS = 8

Update = dict[str, Any]


@dataclass
class Progress:
    """The graph's state.

    `code` is the latest attempt. A repair may not be weaker than the attempt `baseline`; `baseline_problems` is
    what was wrong with that one. `best` is the last attempt in which every test really ran, with its run.
    """

    sections: dict[str, str] = field(default_factory=dict)
    scenarios: list[str] = field(default_factory=list)
    round: int = 0
    code: str = ""
    problems: list[str] = field(default_factory=list)
    sandbox_run: SandboxRun | None = None
    baseline: str = ""
    baseline_problems: list[str] = field(default_factory=list)
    best: tuple[str, SandboxRun] | None = None
    bugs: dict[str, Bug] = field(default_factory=dict)
    frozen: set[str] = field(default_factory=set)
    valid_requests: set[tuple[str, str]] = field(default_factory=set)
    history: list[str] = field(default_factory=list)


@dataclass
class AuthoringGraph:
    """The graph's nodes. `progress` outlives an error, so that what was found before it is not lost."""

    example: OperationExample
    file: str
    spec: Spec
    assistant: Assistant
    backend: Backend
    target: Target
    budget: Budget
    settings: Settings
    progress: Progress = field(default_factory=Progress)

    def invoke(self, notify: Callable[[str], None]) -> None:
        """`notify` gets a line as each round ends."""
        from langgraph.graph import END, START, StateGraph

        def again(state: Progress) -> str:
            return "write" if state.problems and state.round < self.settings.rounds else END

        graph = StateGraph(Progress)
        graph.add_sequence([self.retrieve, self.plan, self.write, self.check])
        graph.add_sequence([self.run, self.reflect])
        graph.add_edge(START, "retrieve")
        graph.add_conditional_edges("check", lambda state: again(state) if state.problems else "run")
        graph.add_conditional_edges("reflect", again)
        limit = _STEPS_PER_ROUND * (self.settings.rounds + 1)
        for values in graph.compile().stream(Progress(), {"recursion_limit": limit}, stream_mode="values"):
            reported, self.progress = len(self.progress.history), Progress(**values)
            for line in self.progress.history[reported:]:
                notify(line)

    def retrieve(self, state: Progress) -> Update:
        return {"sections": retrieve(self.example, self.spec, Knowledge(self.settings))}

    def plan(self, state: Progress) -> Update:
        return {"scenarios": self.assistant.ask(prompts.plan_prompt(state.sections), prompts.Scenarios).scenarios}

    def write(self, state: Progress) -> Update:
        if state.round:
            prompt = prompts.repair_prompt(state.sections, state.baseline, state.problems[:_MAX_PROBLEMS], state.round)
        else:
            prompt = prompts.write_prompt(state.sections, state.scenarios)
        # The model saw its own code masked, so a line that it gives back unchanged is restored.
        originals = {self.assistant.masker.mask(line): line for line in state.baseline.split("\n")}
        lines = prompts.code_in(self.assistant.ask_text(prompt)).split("\n")
        return {"code": "\n".join(originals.get(line, line) for line in lines), "round": state.round + 1}

    def check(self, state: Progress) -> Update:
        problems = check_code(state.code)
        if parses(state.code):
            weaker = weakenings(
                state.baseline, state.code, self.spec, frozen=sorted(state.frozen), valid_requests=state.valid_requests
            )
        else:  # it cannot be compared, so it may replace only what has never run either
            weaker = problems if state.baseline and parses(state.baseline) else []
        if weaker or (problems and state.best):
            return _rejected(state, weaker or problems)
        if problems:
            return {"baseline": state.code, **_failed(state, "did not pass the static checks", problems)}
        return {"problems": []}

    def run(self, state: Progress) -> Update:
        self.budget.check()
        caps = replace(self.settings, sandbox_time=min(self.settings.sandbox_time, ceil(self.budget.seconds_left)))
        model = ApiModel(self.spec, self.settings)
        sandbox_run = run_in_sandbox(state.code, self.file, self.backend, self.target, caps, model)
        if sandbox_run.report.stopped:
            self.budget.check()
        requests = [request for log in sandbox_run.logs.values() for request in log.requests]
        if requests and all(request.unreachable for request in requests):  # no repair can fix that
            raise TransportError(str(requests[0].error))
        return {"sandbox_run": sandbox_run}

    def reflect(self, state: Progress) -> Update:
        def judge(test: str, failure: str) -> prompts.Judgement:
            prompt = prompts.judge_prompt(state.sections, state.code, test, failure)
            return self.assistant.ask(prompt, prompts.Judgement)

        assert state.sandbox_run
        found = reflect(state.sandbox_run, parse_tests(state.code, self.spec), self.spec, judge, state.frozen)
        update: Update = {"bugs": found.bugs | state.bugs}
        if found.evasions and state.best:
            return update | _rejected(state, found.evasions)
        frozen = state.frozen | found.frozen
        update |= {"baseline": state.code, "frozen": frozen, "valid_requests": found.valid_requests}
        if not found.evasions and not state.sandbox_run.collection_error:
            update["best"] = state.code, state.sandbox_run
        if problems := found.evasions + found.mistakes:
            return update | _failed(state, "has faults of its own", problems)
        return update | {"baseline_problems": [], "history": [*state.history, f"Round {state.round} ran."]}


def _failed(state: Progress, how: str, problems: list[str]) -> Update:
    line = f"Round {state.round} {how}: {problems[0].splitlines()[0]}"
    return {"problems": problems, "baseline_problems": problems, "history": [*state.history, line]}


def _rejected(state: Progress, reasons: list[str]) -> Update:
    """The attempt is thrown away, and the next starts from the baseline again."""
    problems = [*state.baseline_problems, *(f"your last repair was rejected: {reason}" for reason in reasons[:3])]
    return {"problems": problems, "history": [*state.history, f"Round {state.round} was rejected: {reasons[0]}"]}
