"""Saves a list of leftovers that is too long for the terminal, for the commands that write no report."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pytest_lingtest.artifacts.report import Leftover
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.report.summary import MAX_LEFTOVERS, describe_leftovers
from pytest_lingtest.text.files import write_text


def saved_list(leftovers: Sequence[Leftover], command: str, settings: Settings) -> Path | None:
    """None if they are few, or if the folder cannot be written. Then all are printed."""
    if len(leftovers) <= MAX_LEFTOVERS:
        return None
    path = settings.root / ".lingtest" / "leftovers" / f"{command}-{datetime.now(UTC):%Y%m%d-%H%M%S}.txt"
    try:
        write_text(path, "\n".join(describe_leftovers(leftovers, len(leftovers))) + "\n")
    except (InputError, OSError):
        return None
    return path
