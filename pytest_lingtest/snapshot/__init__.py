"""Snapshots: runs cases several times, and records of each reply what held every time."""

from pytest_lingtest.snapshot.constants import Constants, form_of, is_exact_time, is_time
from pytest_lingtest.snapshot.merging import Change, merged
from pytest_lingtest.snapshot.outcome import SnapshotOutcome
from pytest_lingtest.snapshot.recording import recorded
from pytest_lingtest.snapshot.rounds import Observation, Rounds

__all__ = [
    "Change",
    "Constants",
    "Observation",
    "Rounds",
    "SnapshotOutcome",
    "form_of",
    "is_exact_time",
    "is_time",
    "merged",
    "recorded",
]
