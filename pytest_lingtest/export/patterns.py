"""Which patterns exported tests can use. They have Python's `re`, which reads less than the engine's `regex`."""

import re
import warnings

from pytest_lingtest.export.values import NotExportable


def is_python_pattern(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="error"):  # such as [[:alpha:]], which `re` would misread
            re.compile(pattern)
    except (re.error, Warning, OverflowError, RecursionError):
        return False
    return True


def require_python_pattern(pattern: str, written: str) -> None:
    if not is_python_pattern(pattern):
        raise NotExportable(f"the pattern {written} needs more than Python's `re`")
