"""`lingtest review`."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from more_itertools import chunked
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pytest_lingtest.cli.options import with_settings
from pytest_lingtest.cli.output import print_error
from pytest_lingtest.config.environment import read_variable
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.report.text import one_line, printable, printable_lines
from pytest_lingtest.text.files import read_text, write_text
from pytest_lingtest.workflows.review import open_review
from pytest_lingtest.workflows.review.base import Decision, Item, Review

_KEYS: dict[Decision, str] = {"approve": "a", "reject": "r", "resolve": "o"}
_SIDE_BY_SIDE_WIDTH = 100


@with_settings("max_file_mb", "plugins", near="file")
def review_command(
    file: Annotated[
        Path, typer.Argument(help="A plan, an analysis, a diagnosis, converted cases or drafts.", metavar="FILE")
    ],
    settings: Settings,
    approve: Annotated[list[str] | None, typer.Option(help="Approve this item. Repeatable.", metavar="ID")] = None,
    reject: Annotated[list[str] | None, typer.Option(help="Reject this item. Repeatable.", metavar="ID")] = None,
    resolve: Annotated[list[str] | None, typer.Option(help="Mark this finding as resolved.", metavar="ID")] = None,
    by: Annotated[str | None, typer.Option(help="Who decides, if not your login name.", metavar="NAME")] = None,
    listing: Annotated[bool, typer.Option("--list", help="Print each item's id and state.")] = False,
) -> None:
    """Go through what a model proposed, each item beside its source: approve, reject, edit or skip.

    Each decision is saved at once, with who made it, when, and a digest of the item. Approving a finding accepts it as
    a known risk.
    """
    review = open_review(file, settings)
    named: dict[Decision, list[str] | None] = {"approve": approve, "reject": reject, "resolve": resolve}
    decisions = [(name, decision) for decision, names in named.items() for name in names or ()]
    if decisions:
        review.decide(decisions, by)
        for name, decision in decisions:
            typer.echo(one_line(f"{name}: {review.outcomes[decision]}"))
    elif listing:
        for item in review.items():
            typer.echo(printable(f"{item.id}  {item.state}  {one_line(item.title, 100)}"))
    else:
        review_interactively(review, by)
    for note in review.notes:
        typer.echo(printable(note))


def review_interactively(review: Review, by: str | None = None) -> None:
    waiting = [item.id for item in review.items() if item.waiting]
    outcomes: Counter[str] = Counter()
    for number, name in enumerate(waiting, 1):
        if name not in review.ids():  # a person has deleted it meanwhile
            continue
        outcome = _ask_decision(review, name, f"{number} of {len(waiting)}", by)
        if outcome is None:
            break
        outcomes[outcome] += 1
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    typer.echo(counts if waiting else "Nothing is waiting.")


def _ask_decision(review: Review, name: str, progress: str, by: str | None) -> str | None:
    """The item's new state, or None to stop."""
    answers = {answer: decision for decision in review.outcomes for answer in (decision, _KEYS[decision])}
    choices = [decision.replace(_KEYS[decision], f"[{_KEYS[decision]}]", 1) for decision in review.outcomes]
    question = ", ".join([*choices, "[e]dit, [s]kip or [q]uit? "])
    _show(review.item(name), progress)
    while True:
        answer = _ask(question)
        if decision := answers.get(answer):
            review.decide([(name, decision)], by)
            return review.outcomes[decision]
        if answer in ("s", "skip", "q", "quit"):
            return "skipped" if answer[0] == "s" else None
        if answer in ("e", "edit"):
            _edit(review, name)
            _show(review.item(name), progress)


def _ask(question: str) -> str:
    typer.echo(question, nl=False)
    line = sys.stdin.readline()
    if not line and not sys.stdin.isatty():
        typer.echo()
        remedy = "In a script, use --approve ID or --reject ID."
        raise InputError("the input ended before the review did", remedy=remedy)
    return line.strip().lower() if line else "q"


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


def _edit(review: Review, name: str) -> None:
    """A faulty edit goes back to the editor, so that the typing is not lost."""
    editor = read_variable("VISUAL") or read_variable("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"item{review.suffix}"
        write_text(path, review.editable(name))
        while True:
            try:
                subprocess.run([*shlex.split(editor, posix=os.name != "nt"), str(path)], check=True)
                return review.edit(name, read_text(path))
            except (OSError, ValueError, subprocess.CalledProcessError) as error:
                return print_error(f"the editor failed: {error}. Set EDITOR to one that works.")
            except InputError as error:
                print_error(error)
                if _ask("[e]dit again or [d]iscard? ") not in ("e", "edit", ""):
                    return None
