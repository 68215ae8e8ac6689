"""`author`: a draft test file for each chosen operation. This state machine writes the tests of one:

retrieve -> plan -> write -> check -> run -> reflect -> (write again, or end)
                      ^--------'
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil
from pathlib import Path
from textwrap import wrap
from typing import Any

from pytest_lingtest.agent import prompts
from pytest_lingtest.agent.budget import Budget, BudgetSpent, Spent, budgeted
from pytest_lingtest.agent.context import ApiContext, OperationExample
from pytest_lingtest.agent.graphs import untraced
from pytest_lingtest.agent.reflection import Bug, reflect
from pytest_lingtest.agent.static import check_code
from pytest_lingtest.agent.syntax import parses
from pytest_lingtest.agent.weakening import parse_tests, weakenings
from pytest_lingtest.ai.assistant import Assistant
from pytest_lingtest.ai.knowledge import Knowledge
from pytest_lingtest.cases.fixtures import fixture_names, needs_pytest
from pytest_lingtest.cases.suite import Suite, suite_of
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import AnswersDue, InputError, ModelError, TransportError
from pytest_lingtest.export.source import Names
from pytest_lingtest.model import ApiModel
from pytest_lingtest.report.text import one_line
from pytest_lingtest.run.request import Request
from pytest_lingtest.run.runner import case_writes
from pytest_lingtest.run.selection import select
from pytest_lingtest.run.target import SendOptions, Target
from pytest_lingtest.sandbox.runner import SandboxRun, choose_backend, run_in_sandbox
from pytest_lingtest.sandbox.session import Backend
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.text.store import write_artifact
from pytest_lingtest.workflows.drafts import SUFFIX, save_draft
from pytest_lingtest.workflows.generate import build_cases
from pytest_lingtest.workflows.hooks import open_spec
from pytest_lingtest.workflows.planned import generated_suites
from pytest_lingtest.workflows.run import open_target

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


@dataclass(frozen=True)
class AuthorOutcome:
    """The outcome for one operation. `unfixed` lists the problems left when the rounds ran out or the model failed."""

    operation: str
    draft: Path | None = None
    evidence: Path | None = None
    skip_reason: str | None = None
    bugs: Sequence[Bug] = ()
    unfixed: Sequence[str] = ()
    stopped: str | None = None
    spent: Spent = field(default_factory=Spent)


def author(
    source: str, output: Path, settings: Settings, notify: Callable[[str, str], None], *, cases: Path | None = None
) -> Iterator[AuthorOutcome]:
    """Each operation's outcome, as soon as its files are written. A spent budget or Ctrl-C ends the job with `stopped`.

    `notify` takes an operation and a line on how a round went.
    """
    if output.is_file():
        raise InputError("is a file", where=output, remedy="Name a folder for the drafts.")
    budget = Budget(settings, Spent())
    with untraced("`lingtest author`"), budgeted(settings, budget) as assistant, open_target(settings) as target:
        spec = open_spec(source, settings, target.hooks.relay)
        suites = generated_suites(cases, Path(), source, settings) or [suite_of(build_cases(spec, settings))]
        examples = _happy_cases(suites, spec, settings)
        _check_target(examples, target, spec)
        backend, names, model = choose_backend(settings), Names(), ApiModel(spec, settings)
        context = ApiContext(model, suites)
        due: dict[str, str] = {}
        for example in examples:
            draft = output / (names.new(example.case.id[:100], "test_") + SUFFIX)
            if reason := _reason_to_skip(example, draft, settings):
                yield AuthorOutcome(example.operation.key, skip_reason=reason, spent=budget.spent)
                continue
            graph = AuthoringGraph(example, draft.as_posix(), context, assistant, backend, target, budget, settings)
            error_text = stopped = None
            try:
                graph.invoke(partial(notify, example.operation.key))
            except (BudgetSpent, KeyboardInterrupt) as stop:
                error_text = stopped = str(stop) or "interrupted"
            except AnswersDue as waiting:
                due |= waiting.prompts
                continue
            except ModelError as error:
                if not graph.progress.scenarios:
                    raise  # a provider that fails at the first question would fail for every operation
                error_text = str(error)
            yield replace(_saved(graph.progress, example, draft, error_text), stopped=stopped, spent=budget.spent)
            if stopped:
                return
        if due:
            raise assistant.hand_over(due)


def _happy_cases(suites: Sequence[Suite], spec: Spec, settings: Settings) -> list[OperationExample]:
    """For each operation, its first happy case: one that is not skipped, and a generated one, before the others."""
    found: dict[str, OperationExample] = {}
    for suite, case in select(suites, settings, lambda _: spec):
        operation = spec.called(case.method, case.path, case.operation)
        if operation and case.kind == "happy":
            known = [found[operation.key]] if operation.key in found else []
            examples = [*known, OperationExample(operation, case, suite)]
            found[operation.key] = min(examples, key=lambda it: (bool(it.case.skip), not it.case.is_generated))
    if not found:
        raise InputError("no happy case belongs to an operation of the spec", remedy="Check the spec and --cases.")
    return list(found.values())


def _check_target(examples: Sequence[OperationExample], target: Target, spec: Spec) -> None:
    for example in examples if not target.settings.read_only else ():
        if not example.case.skip and case_writes(example.case, example.suite.resources):
            target.refuse_writes(f"the tests of {example.operation.key}")
    if not target.settings.preview:
        target.preview(Request("GET", "/"), SendOptions(spec=spec))  # logs in, so that wrong credentials cost no tokens


def _reason_to_skip(example: OperationExample, draft: Path, settings: Settings) -> str | None:
    if example.case.skip:
        return f"its case is skipped: {example.case.skip}"
    if fixtures := fixture_names(example.case, example.suite.resources):
        return f"its case is skipped: {needs_pytest(fixtures)}"
    if settings.read_only and case_writes(example.case, example.suite.resources):
        return "it writes, and this run is read-only"
    existing = next((path for path in (draft, draft.with_suffix("")) if path.exists()), None)
    return f"{existing} is there already; remove it to write it anew" if existing else None


def _saved(progress: Progress, example: OperationExample, draft: Path, error: str | None) -> AuthorOutcome:
    bugs = list(progress.bugs.values())
    unfixed = [problem.splitlines()[0] for problem in progress.baseline_problems] + ([error] if error else [])
    outcome = AuthorOutcome(example.operation.key, bugs=bugs, unfixed=unfixed)
    if sandbox_run := progress.best[1] if progress.best else progress.sandbox_run:
        # A bug stays in the evidence even if a later round did not meet it again.
        results = {**sandbox_run.results, **{test: bug.result for test, bug in progress.bugs.items()}}
        evidence = draft.with_name(draft.name.removesuffix(SUFFIX) + ".report.json")
        write_artifact(evidence, sandbox_run.report.model_copy(update={"results": list(results.values())}))
        outcome = replace(outcome, evidence=evidence)
    if progress.best is None:
        return outcome
    notes = [
        f"Tests of {example.operation.key}:",
        *(f"- {scenario}" for scenario in progress.scenarios),
        *(f"Suspected bug in the API, shown by {bug.result.case_id}: {bug.reason}" for bug in bugs),
        *(f"Not mended: {problem}" for problem in unfixed),
    ]
    lines = [line for note in notes for line in wrap(one_line(note, 600), 86, subsequent_indent="  ")]
    save_draft(draft, progress.best[0], lines)
    return replace(outcome, draft=draft)


@dataclass
class AuthoringGraph:
    """The graph's nodes. `progress` outlives an error, so that what was found before it is not lost."""

    example: OperationExample
    file: str
    context: ApiContext
    assistant: Assistant
    backend: Backend
    target: Target
    budget: Budget
    settings: Settings
    progress: Progress = field(default_factory=Progress)

    @property
    def spec(self) -> Spec:
        return self.context.model.spec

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
        return {"sections": self.context.sections(self.example, Knowledge(self.settings))}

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
        sandbox_run = run_in_sandbox(state.code, self.file, self.backend, self.target, caps, self.context.model)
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
