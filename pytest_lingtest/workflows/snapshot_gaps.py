"""The line in which a command that changes cases tells of stale and missing snapshots."""

from collections import Counter
from collections.abc import Sequence

from pytest_lingtest.cases.editor import FOLDER_MAIN_FILE, OpenFile
from pytest_lingtest.cases.snapshot_upkeep import snapshot_edits
from pytest_lingtest.cases.snapshots import Snapshots
from pytest_lingtest.cases.suite import SuiteLoader, format_case_file
from pytest_lingtest.config.file import shown
from pytest_lingtest.config.limits import Limits

_START = "Snapshots: "


def is_about_gaps(note: str) -> bool:
    return note.startswith(_START)


def describe_gaps(files: Sequence[OpenFile], limits: Limits) -> list[str]:
    """For the files of a suite as they are edited, the main file first. Nothing, if it has no snapshots or no gap."""
    edits = snapshot_edits(files, limits)
    if not edits.kept or edits.notes:  # with a damaged file, the counts would be wrong
        return []
    loader = SuiteLoader(limits, {file.path: format_case_file(file.content) for file in files if file.content})
    suites = {file.path: loader.load(file.path) for file in files if file.cases}
    gaps = Counter(
        edits.kept.get(path, Snapshots()).gap(case, suite.resources)
        for path, suite in suites.items()
        for case in suite.cases
        if not case.skip
    )
    counts = " and ".join(f"{gaps[gap]:,} {gap}" for gap in ("stale", "missing") if gaps[gap])
    main = files[0].path
    command = f"lingtest snapshot {shown(main.parent if main.name == FOLDER_MAIN_FILE else main)}"
    return [f"{_START}{counts}. Run `{command}{' --update' * bool(gaps['stale'])}`."] if counts else []
