"""`author`: a draft test file for each chosen operation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from textwrap import wrap

from pytest_lingtest.agent.authoring import AuthoringGraph, Progress
from pytest_lingtest.agent.budget import Budget, BudgetSpent, Spent, budgeted
from pytest_lingtest.agent.graphs import untraced
from pytest_lingtest.agent.prompts import OperationExample
from pytest_lingtest.agent.reflection import Bug
from pytest_lingtest.cases.suite import Suite, load_suites, suite_of
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError, ModelError
from pytest_lingtest.export.source import Names
from pytest_lingtest.report.text import one_line
from pytest_lingtest.run.request import Request
from pytest_lingtest.run.runner import case_writes
from pytest_lingtest.run.selection import select
from pytest_lingtest.run.target import SendOptions, Target
from pytest_lingtest.sandbox.runner import choose_backend
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.text.store import write_artifact
from pytest_lingtest.workflows.drafts import SUFFIX, save_draft
from pytest_lingtest.workflows.generate import build_cases
from pytest_lingtest.workflows.hooks import open_spec
from pytest_lingtest.workflows.run import open_target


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
    with (
        untraced("`lingtest author`"),
        budgeted(settings, budget) as assistant,
        open_target(settings) as target,
    ):
        spec = open_spec(source, settings, target.hooks.relay)
        suites = load_suites([cases], settings) if cases else [suite_of(build_cases(spec, settings))]
        examples = _happy_cases(suites, spec, settings)
        _check_target(examples, target, spec)
        backend, names = choose_backend(settings), Names()
        for example in examples:
            draft = output / (names.new(example.case.id[:100], "test_") + SUFFIX)
            if reason := _reason_to_skip(example, draft, settings):
                yield AuthorOutcome(example.operation.key, skip_reason=reason, spent=budget.spent)
                continue
            graph = AuthoringGraph(example, draft.as_posix(), spec, assistant, backend, target, budget, settings)
            error_text = stopped = None
            try:
                graph.invoke(partial(notify, example.operation.key))
            except (BudgetSpent, KeyboardInterrupt) as stop:
                error_text = stopped = str(stop) or "interrupted"
            except ModelError as error:
                if not graph.progress.scenarios:
                    raise  # a provider that fails at the first question would fail for every operation
                error_text = str(error)
            yield replace(_saved(graph.progress, example, draft, error_text), stopped=stopped, spent=budget.spent)
            if stopped:
                return


def _happy_cases(suites: Sequence[Suite], spec: Spec, settings: Settings) -> list[OperationExample]:
    """For each operation, its first happy case that is not skipped, or else a skipped one."""
    found: dict[str, OperationExample] = {}
    for suite, case in select(suites, settings, lambda _: spec):
        operation = spec.called(case.method, case.path, case.operation)
        if operation and case.kind == "happy" and (operation.key not in found or found[operation.key].case.skip):
            found[operation.key] = OperationExample(operation, case, suite)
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
