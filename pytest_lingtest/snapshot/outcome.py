"""What the recording of snapshots did."""

from dataclasses import dataclass, field
from pathlib import Path

from pytest_lingtest.artifacts.report import Leftover, TestResult


@dataclass
class SnapshotOutcome:
    """`changes` say what differs from the recorded, a line each. They were written only if `is_updated`.

    `not_recorded` has the results of the cases that were not green, and `fields` counts all that are now checked.
    """

    is_updated: bool = False
    cases: int = 0
    fields: int = 0
    added: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    not_recorded: list[TestResult] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)
    leftovers: list[Leftover] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    requests: int = 0
    stopped: str | None = None
    leftovers_file: Path | None = None

    @property
    def is_red(self) -> bool:
        return bool(self.stopped or (self.changes and not self.is_updated))
