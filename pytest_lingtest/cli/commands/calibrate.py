"""`lingtest calibrate`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.calibrate import Status
from pytest_lingtest.cli.options import with_settings
from pytest_lingtest.cli.progress import progress_bar
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.text import one_line, printable
from pytest_lingtest.text.wording import counted, first_lines
from pytest_lingtest.workflows.calibrate import CalibrateOutcome, calibrate

_MAX_LISTED = 15
_MEANINGS: dict[Status, str] = {
    "worked": "worked as they were",
    "fitted": "fitted, and confirmed on fresh resources",
    "red": "stay red: the server answered 5xx, or with an undocumented redirect",
    "regressed": "stay red: they once worked, and no longer do",
    "skipped": "skipped: no valid request was found",
    "unsafe": "not sent: unsafe, or in need of a person",
    "untried": "not settled, and left as they were",
    "edited": "left alone: edited by hand, or without a request",
}


@with_settings(
    "target", "calibrate", "limits", "rate_limit", "retries", "backoff", without=("read_only",), near="cases"
)
def command(
    cases: Annotated[list[Path], typer.Argument(metavar="CASES...", help="Generated case files, or their folder.")],
    settings: Settings,
) -> None:
    """Fit generated cases to a development server, and write what was learnt into their files.

    Only requests change, never an expectation, and cases that you edited are left alone. Review the result as a diff.
    Exits 1 if a case stays red or the work was cut short.
    """
    with progress_bar() as update:
        outcome = calibrate(cases, settings, on_progress=lambda done, total: update(completed=done, total=total))
    for line in _summary(outcome):
        typer.echo(printable(line))
    if outcome.is_red:
        raise typer.Exit(1)


def _summary(outcome: CalibrateOutcome) -> Iterator[str]:
    yield f"{counted(len(outcome.cases), 'case')}, {counted(outcome.requests, 'request')}:"
    for status, meaning in _MEANINGS.items():
        if found := outcome.having(status):
            yield f"{len(found):>6} {meaning}"
            notes = [f"{case.case_id}: {one_line(case.note)}" for case in found if case.note and status != "unsafe"]
            yield from first_lines(notes, _MAX_LISTED, " " * 9)
    if rules := Counter(rule for case in outcome.having("fitted") for rule in case.rules):
        yield "Repaired by: " + ", ".join(f"{rule} ({times})" for rule, times in rules.most_common())
    if outcome.resources:
        names = one_line(", ".join(outcome.resources), 160)
        yield f"{counted(len(outcome.resources), 'resource')} changed or added: {names}"
    if outcome.leftovers:
        yield f"{counted(len(outcome.leftovers), 'cleanup')} failed:"
        examples = {(left.name, left.reason): left for left in outcome.leftovers}
        for cause, times in Counter((left.name, left.reason) for left in outcome.leftovers).most_common(_MAX_LISTED):
            yield f"  {examples[cause].request}: {cause[1]}" + (f" (and {times - 1} like it)" if times > 1 else "")
    if outcome.stopped:
        yield f"Stopped early: {outcome.stopped}"
    yield f"Updated {', '.join(map(shown, outcome.changed))}." if outcome.changed else "No file changed."
