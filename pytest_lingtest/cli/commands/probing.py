"""Commands that try requests on a development server: calibrate and explore."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from pytest_lingtest.calibrate import Status
from pytest_lingtest.cases.format import SUSPECTED
from pytest_lingtest.cases.suite import load_suites
from pytest_lingtest.cli.options import OPERATION_FILTERS, CasePaths, output_option, with_settings
from pytest_lingtest.cli.output import print_warnings, progress_bar
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.report.summary import describe_leftovers
from pytest_lingtest.report.text import one_line, printable
from pytest_lingtest.text.wording import counted, first_lines
from pytest_lingtest.workflows.calibrate import CalibrateOutcome, calibrate
from pytest_lingtest.workflows.explore import explore
from pytest_lingtest.workflows.learning import Behaviour
from pytest_lingtest.workflows.run import warnings_of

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
def calibrate_command(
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
    yield from _behaviour(outcome.behaviour)
    yield from describe_leftovers(outcome.leftovers, len(outcome.leftovers))
    if outcome.stopped:
        yield f"Stopped early: {outcome.stopped}"
    yield from outcome.notes
    yield f"Updated {', '.join(map(shown, outcome.changed))}." if outcome.changed else "No file changed."


def _behaviour(learnt: Behaviour) -> Iterator[str]:
    if learnt.kinds:
        kinds = ", ".join(f"{number} {kind}" for kind, number in learnt.kinds.most_common())
        yield f"Learnt from the server, and confirmed: {counted(learnt.kinds.total(), 'case')} ({kinds})."
    lists = {
        "written red, for you to judge: another user could change or delete what the first made": learnt.red,
        "learnt earlier, and red now; they are left as they were": learnt.regressed,
        "not fully tried": [f"{name}: {one_line(why, 200)}" for name, why in learnt.unfinished.items()],
    }
    for meaning, lines in lists.items():
        yield from [f"{counted(len(lines), 'case')} {meaning}:", *first_lines(lines, _MAX_LISTED, "  ")] * bool(lines)
    if learnt.suspicions:
        yield f'{counted(len(learnt.suspicions), "suspected fault")}, each noted on its case as "{SUSPECTED}":'
    for suspicion in learnt.suspicions:
        yield from (f"  {suspicion.case_id}: {one_line(suspicion.problem, 300)}", f"    {suspicion.curl}")
    if learnt.share_done < 1:
        remedy = "What it found is kept. Raise --learning-time, or calibrate one case file at a time."
        yield f"The time for learning was up after {learnt.share_done:.0%} of its checks. {remedy}"
    if learnt.lacks_other_identity:
        yield 'No isolation was tried. In lingtest.toml, add [identities.NAME] and other_identity = "NAME".'


@with_settings("target", *OPERATION_FILTERS, "rate_limit", "limits", near="cases")
def explore_command(
    cases: CasePaths,
    settings: Settings,
    output: Annotated[Path, output_option("The case file that faults are added to.")] = Path("explored-cases.json"),
    max_time: Annotated[float, typer.Option(help="Seconds to spend.", metavar="S")] = 60,
    seed: Annotated[int, typer.Option(help="Another seed draws other values.", metavar="N")] = 0,
) -> None:
    """Send odd variations of the working cases to a development server, and write each fault as a case.

    A written case is red until the server is fixed. Exits 1 if a fault was found.
    """
    suites = load_suites(cases, settings)
    print_warnings(warnings_of(suites))
    if sys.stderr.isatty():
        typer.echo(f"Exploring for up to {max_time:g} s.", err=True)
    outcome = explore(suites, output, settings, max_time=max_time, seed=seed)
    print_warnings(one_line(note, 300) for note in outcome.notes)
    for finding in outcome.findings:
        typer.echo(one_line(finding.summary, 300))
        typer.echo(printable(f"  {outcome.path}::{finding.case_id}{'' if finding.is_new else ' (already there)'}"))
    for line in describe_leftovers(outcome.leftovers, len(outcome.leftovers)):
        typer.echo(line)
    if outcome.stopped:
        typer.echo(printable(f"Stopped early: {outcome.stopped}"))
    effort = f"{counted(outcome.requests, 'request')} to {counted(outcome.operations, 'operation')}"
    typer.echo(f"Found {counted(len(outcome.findings), 'fault')} in {effort}.")
    raise typer.Exit(1 if outcome.findings or outcome.stopped else 0)
