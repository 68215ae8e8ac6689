"""`lingtest review`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from more_itertools import chunked
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pytest_lingtest.cli.asking import ask, edit_item
from pytest_lingtest.cli.options import GeneratedCases, with_settings
from pytest_lingtest.cli.plan_review import review_groups, show_group, try_cases
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.report.text import one_line, printable, printable_lines
from pytest_lingtest.workflows.review import open_review
from pytest_lingtest.workflows.review.base import Decision, Item, Review
from pytest_lingtest.workflows.review.plans import PlanReview

_KEYS: dict[Decision, str] = {"approve": "a", "reject": "r", "resolve": "o"}
_SIDE_BY_SIDE_WIDTH = 100


@with_settings("target", "rate_limit", "limits", near="file")
def review_command(
    file: Annotated[
        Path, typer.Argument(help="A plan, an analysis, a diagnosis, converted cases or drafts.", metavar="FILE")
    ],
    settings: Settings,
    approve: Annotated[
        list[str] | None,
        typer.Option(help="Approve this item, or a requirement such as prd.md:12. Repeatable.", metavar="ID"),
    ] = None,
    reject: Annotated[
        list[str] | None, typer.Option(help="Reject this item or requirement. Repeatable.", metavar="ID")
    ] = None,
    resolve: Annotated[list[str] | None, typer.Option(help="Mark this finding as resolved.", metavar="ID")] = None,
    by: Annotated[str | None, typer.Option(help="Who decides, if not your login name.", metavar="NAME")] = None,
    listing: Annotated[bool, typer.Option("--list", help="Print each item's id and state.")] = False,
    show: Annotated[bool, typer.Option("--show", help="Print a plan's waiting cases, and ask nothing.")] = False,
    trial: Annotated[
        bool, typer.Option("--try", help="First run a plan's waiting cases on a development server.")
    ] = False,
    approve_all: Annotated[
        bool, typer.Option("--approve-all", help="Approve each waiting case of a plan that passes its checks.")
    ] = False,
    cases: GeneratedCases = None,
    spec: Annotated[str | None, typer.Option(help="The spec, if not the plan's own.", metavar="SPEC")] = None,
) -> None:
    """Go through what a model proposed, each item beside its source: approve, reject, edit or skip.

    A plan is shown a requirement at a time, with the requests as they will be sent. Each decision is saved at once,
    with who made it, when, and a digest of the item. Approving a finding accepts it as a known risk.
    """
    review = open_review(file, settings, cases=cases, spec=spec)
    named: dict[Decision, list[str] | None] = {"approve": approve, "reject": reject, "resolve": resolve}
    decisions = [(name, decision) for decision, names in named.items() for name in names or ()]
    if show or trial or approve_all:
        if not isinstance(review, PlanReview):
            raise InputError("--show, --try and --approve-all are for a plan", where=file)
        _look_at_plan(review, trial=trial, show=show or (trial and bool(decisions or approve_all or listing)))
        decided = {it for name, decision in decisions for it in review.members(name, decision)}
        rest = (name for group in review.groups() for name in group.cases if approve_all and name not in decided)
        decisions += [(name, "approve") for name in rest if not review.fault(name)]
    if decisions or approve_all:
        for name, decision in review.decide(decisions, by).items():
            typer.echo(one_line(f"{name}: {review.outcomes[decision]}"))
        if waiting := sum(item.waiting for item in review.items()):
            typer.echo(f"{waiting} still waiting.")
    elif listing:
        for item in review.items():
            typer.echo(printable(f"{item.id}  {item.state}  {one_line(item.title, 100)}"))
            if isinstance(review, PlanReview) and item.state != "rejected" and (fault := review.fault(item.id)):
                typer.echo(f"  FAILS A CHECK: {one_line(fault, 300)}", err=True)
    elif not show:
        review_interactively(review, by)
    for note in review.notes:
        typer.echo(printable(note))


def _look_at_plan(review: PlanReview, *, trial: bool, show: bool) -> None:
    groups = review.groups()
    if trial:
        try_cases(review, [name for group in groups for name in group.cases])
    for number, group in enumerate(groups if show else (), 1):
        show_group(review, group, f"{number} of {len(groups)}")


def review_interactively(review: Review, by: str | None = None) -> None:
    waiting = [item.id for item in review.items() if item.waiting]
    outcomes = review_groups(review, by) if isinstance(review, PlanReview) else _review_items(review, waiting, by)
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    typer.echo(counts if waiting else "Nothing is waiting.")


def _review_items(review: Review, waiting: list[str], by: str | None) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    for number, name in enumerate(waiting, 1):
        if name not in review.ids():  # a person has deleted it meanwhile
            continue
        outcome = _ask_decision(review, name, f"{number} of {len(waiting)}", by)
        if outcome is None:
            break
        outcomes[outcome] += 1
    return outcomes


def _ask_decision(review: Review, name: str, progress: str, by: str | None) -> str | None:
    """The item's new state, or None to stop."""
    answers = {answer: decision for decision in review.outcomes for answer in (decision, _KEYS[decision])}
    choices = [decision.replace(_KEYS[decision], f"[{_KEYS[decision]}]", 1) for decision in review.outcomes]
    question = ", ".join([*choices, "[e]dit, [s]kip or [q]uit? "])
    _show(review.item(name), progress)
    while True:
        answer = ask(question)
        if decision := answers.get(answer):
            review.decide([(name, decision)], by)
            return review.outcomes[decision]
        if answer in ("s", "skip", "q", "quit"):
            return "skipped" if answer[0] == "s" else None
        if answer in ("e", "edit"):
            edit_item(review, name)
            _show(review.item(name), progress)


def _show(item: Item, progress: str) -> None:
    console = Console(highlight=False)
    columns = [(f"{item.id} ({item.state}, {progress})", item.text)]
    if item.source:
        columns.append((item.source_name, item.source))
    # Side by side where there is room, else one above the other.
    for row in chunked(columns, 2 if console.width >= _SIDE_BY_SIDE_WIDTH else 1):
        table = Table(expand=True)
        for column, (heading, _) in enumerate(row):
            table.add_column(Text(printable(heading)), overflow="fold", ratio=3 - column)
        table.add_row(*(Text(printable_lines(text.expandtabs(4))) for _, text in row))
        console.print(table)
