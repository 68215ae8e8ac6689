"""Tell our files from other JSON, without loading anything that a suite with no cases should not pay for."""

from fnmatch import fnmatch
from pathlib import Path

import pytest

_CHUNK = 1 << 20
_MARKS = (b'"expected_status"', b'"schema_version"')


def may_hold_cases(path: Path, session: pytest.Session) -> bool:
    return (session.isinitpath(path) or _matches(path, session.config)) and _has_a_mark(path)


def _matches(path: Path, config: pytest.Config) -> bool:
    """A pattern with a slash fits the end of the path, where folders above the project's own do not count."""
    base = config.rootpath.parent if path.is_relative_to(config.rootpath) else Path(path.anchor)
    inside = f"/{path.relative_to(base).as_posix()}"
    patterns = config.getini("lingtest_files")
    return any(fnmatch(inside, f"*/{each}") if "/" in each else fnmatch(path.name, each) for each in patterns)


def _has_a_mark(path: Path) -> bool:
    tail = b""
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                text = tail + chunk.replace(b"\0", b"")  # so UTF-16 and UTF-32 are seen too
                if any(mark in text for mark in _MARKS):
                    return True
                tail = text[-32:]
    except OSError:
        return True  # loading it says what is wrong
    return False
