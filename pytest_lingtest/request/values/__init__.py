"""Values that fit a schema, are the same every time, and read like something that a person would send."""

from pytest_lingtest.request.values.builder import Unfillable, Values
from pytest_lingtest.request.values.plausible import UUID, WORD, described_host

__all__ = ["UUID", "WORD", "Unfillable", "Values", "described_host"]
