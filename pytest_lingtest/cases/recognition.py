"""Which JSON files are case files, whole or damaged, and which are other people's.

The pytest plugin asks this of suites that have no cases, so nothing here may import a dependency.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_lingtest.errors import InputError
from pytest_lingtest.text.files import read_text
from pytest_lingtest.text.limits import ReadLimits

LOCK_SIGNATURE = "# Written by lingtest."

# Top-level keys of files that can look like case files: other artifacts, LingTest 0.2's report, specs and JSON Schemas.
_FOREIGN_KEYS = ("artifact", "results", "openapi", "swagger", "$defs")
_FOREIGN = re.compile("|".join(re.escape(f'"{key}"') for key in _FOREIGN_KEYS))
_OUR_KEY = re.compile(r'"(spec|include|resources|generated)"\s*:')
_OPENINGS = ('{"schema_version":', '{"spec":"', '{"cases":[{"id":', '{"cases":[{"method":')
_HEAD_BYTES = 2**16


def is_case_file(text: str) -> bool:
    """Whether the text alone shows that it is meant as a case file. It may still be broken."""
    has_version = '"schema_version"' in text
    is_marked = '"expected_status"' in text or (has_version and '"cases"' in text)
    if is_marked and not _FOREIGN.search(text):
        return True
    if not (is_marked or has_version or _mentions(text, "id", "method", "path")):
        return False
    data = _parsed(text)
    if data is None:
        is_ours = is_marked or (has_version and _OUR_KEY.search(text)) or _mentions(text, "cases", "method", "path")
        return bool(is_ours) and not _starts_foreign(text)
    return not _is_foreign(data) and (is_marked or any("id" in step for step in _steps(data)))


def read_if_case_file(path: Path, limits: ReadLimits | None = None, *, claimed: bool = False) -> str | None:
    """A file's text if it is a case file. Any other file is no error, even if it is too large or is not text.

    A file that is too damaged to tell is ours if the user has `claimed` it, or if its name or its neighbours say so.
    """
    text = _text_or_head(path, limits)
    is_ours = (
        text is None
        or is_case_file(text)
        or (_may_be_damaged(text) and (claimed or path.name.endswith("cases.json") or _is_among_ours(path, limits)))
    )
    return read_text(path, limits) if is_ours else None  # raises for one that cannot be read


def _may_be_damaged(text: str) -> bool:
    """Whether the text is empty, breaks off after starting as ours do, or has requests and no `schema_version`."""
    start = re.sub(r'^\{"\$schema":"[^"]*"?,?', "{", re.sub(r"[\s\0]+", "", text[:_HEAD_BYTES]))
    starts_as_ours = any(start.startswith(opening) or opening.startswith(start) for opening in _OPENINGS)
    if not (starts_as_ours or _mentions(text, "method", "path")):
        return False
    data = _parsed(text)
    if data is None:
        return starts_as_ours and not _starts_foreign(text)
    return not _is_foreign(data) and any(_steps(data)) and "schema_version" not in data


def _is_among_ours(path: Path, limits: ReadLimits | None) -> bool:
    """Whether its folder has a case file, or a lock file of ours."""
    others = (other for other in path.parent.glob("*.json*") if other.name.endswith((".json", ".json.lock")))
    texts = (_text_or_head(other, limits) or "" for other in others if other.is_file())
    return any(text.startswith(LOCK_SIGNATURE) or is_case_file(text) for text in texts)


def _text_or_head(path: Path, limits: ReadLimits | None) -> str | None:
    """The start is enough to tell whose a file is that is too large or is not text. None if it cannot be opened."""
    with suppress(InputError):
        return read_text(path, limits)
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(_HEAD_BYTES).replace(b"\0", b"").decode("latin-1")
    return None


def _mentions(text: str, *keys: str) -> bool:
    return all(f'"{key}"' in text for key in keys)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _is_foreign(data: Any) -> bool:
    return isinstance(data, dict) and any(key in data for key in _FOREIGN_KEYS)


def _starts_foreign(text: str) -> bool:
    return bool(_FOREIGN.search(re.split(r'"cases"|"resources"|\[', text, maxsplit=1)[0]))


def _steps(data: Any) -> Iterator[dict[str, Any]]:
    """The objects with a method and a path that stand where a case file has its cases and its resources."""
    cases, resources = (data.get("cases"), data.get("resources")) if isinstance(data, dict) else (None, None)
    entries = [
        *(cases if isinstance(cases, list) else ()),
        *(resources.values() if isinstance(resources, dict) else ()),
    ]
    return (entry for entry in entries if isinstance(entry, dict) and {"method", "path"} <= entry.keys())
