"""A plan's review at the terminal, one requirement at a time."""

import re
from collections import Counter
from collections.abc import Sequence

import typer

from pytest_lingtest.cli.asking import ask, edit_item
from pytest_lingtest.report.summary import totals
from pytest_lingtest.report.text import one_line
from pytest_lingtest.workflows.review.base import Decision
from pytest_lingtest.workflows.review.plans import Group, PlanReview

_QUESTION = "[a]pprove, [r]eject, [e]dit, [s]kip or [q]uit? Add numbers for some cases, as in `r 2`: "
_ANSWER = re.compile(r"(a|approve|r|reject|e|edit|s|skip|q|quit)([\d ,]*)")
_DECISIONS: dict[str, Decision] = {"a": "approve", "r": "reject"}
_COLOURS = {"Trial: passed": "green", "Trial:": "red", "FAILS A CHECK": "red", "Not ": "yellow"}


def try_cases(review: PlanReview, names: Sequence[str]) -> None:
    if report := review.try_cases(names):
        typer.echo(f"Trial on {one_line(report.base_url)}: {totals(report)}")
        for leftover in report.leftovers:
            typer.echo(one_line(f"Left on the server: {leftover.name}: {leftover.request} ({leftover.reason})", 300))


def show_group(review: PlanReview, group: Group, progress: str) -> None:
    typer.secho(f"\n---- requirement {progress} ----", bold=True)
    for line in review.screen(group).split("\n"):
        colour = next((it for start, it in _COLOURS.items() if line.lstrip().startswith(start)), None)
        typer.secho(line, fg=colour, bold=bool(line[:1].strip()))
    typer.echo()


def review_groups(review: PlanReview, by: str | None) -> Counter[str]:
    """How many cases got each outcome."""
    groups, outcomes = review.groups(), Counter[str]()
    for number, group in enumerate(groups, 1):
        if not _review_group(review, group, f"{number} of {len(groups)}", by, outcomes):
            break
    return outcomes


def _review_group(review: PlanReview, group: Group, progress: str, by: str | None, outcomes: Counter[str]) -> bool:
    """Whether to go on."""
    show_group(review, group, progress)
    numbers = {name: number for number, name in enumerate(group.cases, 1)}
    while waiting := [name for name in group.cases if review.item(name).waiting]:
        if len(waiting) < len(group.cases):
            typer.echo(f"Still waiting: {', '.join(str(numbers[name]) for name in waiting)}")
        answer = _ANSWER.fullmatch(ask(_QUESTION))
        wanted = {int(word) for word in re.findall(r"\d+", answer[2])} if answer else set()
        if not answer or not wanted <= set(numbers.values()):
            continue
        key, chosen = answer[1][0], [name for name in numbers if numbers[name] in wanted]
        if key in "sq":
            outcomes.update(["skipped"] * len(waiting) if key == "s" else [])
            return key == "s"
        if key == "e":
            _edit(review, chosen or waiting)
            show_group(review, group, progress)
            continue
        sound = [name for name in waiting if key == "r" or not review.fault(name)]
        if not (chosen or sound):
            typer.echo("A case that fails a check would not be converted. Edit it, or reject it.")
        review.decide([(name, _DECISIONS[key]) for name in chosen or sound], by)
        outcomes.update(review.outcomes[_DECISIONS[key]] for _ in chosen or sound)
    return True


def _edit(review: PlanReview, names: Sequence[str]) -> None:
    for name in names:
        edit_item(review, name)
    if review.trials:
        try_cases(review, names)
