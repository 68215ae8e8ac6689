"""What the summary shares with the verdicts of cases, which a session that only observes does not import."""

import os
import re

import pytest

from pytest_lingtest.report.text import printable

ERROR_PROPERTY = ("lingtest_status", "error")
"""The user property of a case that could not be judged. It reaches xdist's controller, and the JUnit file."""


def format_message(problem: object, config: pytest.Config) -> str:
    """The message on one line, with paths relative to the folder where pytest was started."""
    return printable(with_short_paths(str(problem), config))


def with_short_paths(text: str, config: pytest.Config) -> str:
    here = re.escape(f"{config.invocation_params.dir}{os.sep}")
    return re.sub(rf"(?<![^\s(]){here}", "", text)


def is_error(report: pytest.TestReport) -> bool:
    """Whether this is the call of a case that could not be judged."""
    return report.when == "call" and report.failed and ERROR_PROPERTY in report.user_properties
