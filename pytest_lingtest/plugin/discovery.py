"""A quick check for case files among other JSON files, which needs none of our dependencies."""

from fnmatch import fnmatch
from pathlib import Path

import pytest

_CHUNK = 1 << 20
_KEYS = (b'"expected_status"', b'"schema_version"')


def may_hold_cases(path: Path, session: pytest.Session) -> bool:
    return (session.isinitpath(path) or _matches(path, session.config)) and _has_case_file_key(path)


def _matches(path: Path, config: pytest.Config) -> bool:
    """A pattern with a slash matches the end of the path. Folders above the project are ignored."""
    base = config.rootpath.parent if path.is_relative_to(config.rootpath) else Path(path.anchor)
    inside = f"/{path.relative_to(base).as_posix()}"
    patterns = config.getini("lingtest_files")
    return any(fnmatch(inside, f"*/{each}") if "/" in each else fnmatch(path.name, each) for each in patterns)


def _has_case_file_key(path: Path) -> bool:
    tail = b""
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                text = tail + chunk.replace(b"\0", b"")  # so UTF-16 and UTF-32 are seen too
                if any(key in text for key in _KEYS):
                    return True
                tail = text[-32:]
    except OSError:
        return True  # the loader reports the error
    return False
