"""What the recording of snapshots did, in words."""

from collections.abc import Iterator

from pytest_lingtest.config.file import shown
from pytest_lingtest.report.summary import describe_all_leftovers
from pytest_lingtest.report.text import one_line
from pytest_lingtest.snapshot import SnapshotOutcome
from pytest_lingtest.text.wording import counted, first_lines

_MAX_LISTED = 15


def describe_recording(outcome: SnapshotOutcome, *, update_flag: str) -> Iterator[str]:
    if outcome.changes and outcome.is_updated:
        yield f"Accepted {counted(len(outcome.changes), 'change')}:"
        yield from (f"  {one_line(change, 300)}" for change in outcome.changes)
    elif outcome.changes:
        yield f"{counted(len(outcome.changes), 'change')}, not written; if the API is right, add {update_flag}:"
        yield from first_lines([one_line(change, 300) for change in outcome.changes], _MAX_LISTED, "  ")
    if outcome.not_recorded:
        yield f"{counted(len(outcome.not_recorded), 'case')} not green, and so not recorded:"
        lines = [f"{it.case_id}: {one_line(it.error or it.reason or it.status, 160)}" for it in outcome.not_recorded]
        yield from first_lines(lines, _MAX_LISTED, "  ")
    yield from describe_all_leftovers(outcome.leftovers, outcome.leftovers_file)
    if outcome.stopped:
        yield f"Stopped early: {outcome.stopped}"
    totals = f"{counted(outcome.fields, 'field')} of {counted(outcome.cases, 'case')} ({len(outcome.added):,} new)"
    yield f"Snapshots hold {totals}, after {counted(outcome.requests, 'request')}."
    yield f"Updated {', '.join(map(shown, outcome.written))}." if outcome.written else "No file changed."
