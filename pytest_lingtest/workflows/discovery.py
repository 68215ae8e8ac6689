"""Tell specs from other files without parsing them, and find the one that a project has."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from pytest_lingtest.config.file import shown
from pytest_lingtest.config.settings import Settings
from pytest_lingtest.errors import InputError
from pytest_lingtest.text.files import read_text
from pytest_lingtest.text.wording import listed

_SUFFIXES = (".json", ".yaml", ".yml")
_VERSION_KEY = re.compile(r"""(?:^|["'])(?:openapi|swagger)["']?\s*:\s*["']?[23]\.\d""", re.MULTILINE)
_SKIPPED_FOLDERS = frozenset({"node_modules", "site-packages", "vendor", "build", "dist", "target", "__pycache__"})
_BYTES_READ = 1 << 16
_MAX_LISTED = 8


def has_openapi_version(text: str) -> bool:
    return bool(_VERSION_KEY.search(text))


def is_spec(path: Path, settings: Settings) -> bool:
    """Whether a file is an OpenAPI document rather than prose."""
    return path.suffix.lower() in _SUFFIXES and has_openapi_version(read_text(path, settings))


def find_spec(folder: Path) -> Path | None:
    """The one spec under a folder. Among several, the shallowest with a customary name wins."""
    ranked: dict[tuple[int, bool], list[Path]] = {}
    for path in _specs_under(folder):
        ranked.setdefault((len(path.parts), path.stem.lower() not in ("openapi", "swagger")), []).append(path)
    if not ranked:
        return None
    best = ranked[min(ranked)]
    if len({path.with_suffix("") for path in best}) > 1:  # the same spec as JSON and as YAML counts as one
        names = listed([shown(path) for path in best], _MAX_LISTED)
        raise InputError(f"several specs were found: {names}", remedy=f"Name one: lingtest init {shown(best[0])}")
    return best[-1]


def _specs_under(folder: Path) -> Iterator[Path]:
    files = (path for path in project_files(folder) if path.suffix.lower() in _SUFFIXES)
    return (path for path in files if has_openapi_version(head_and_tail(path)))


def project_files(folder: Path, max_depth: float = math.inf) -> Iterator[Path]:
    """Those at most `max_depth` folders down, without what is hidden, installed or built."""
    for parent, folders, files in os.walk(folder):
        searched = (name for name in folders if not name.startswith(".") and name not in _SKIPPED_FOLDERS)
        folders[:] = sorted(name for name in searched if not Path(parent, name, "pyvenv.cfg").exists())
        if len(Path(parent).relative_to(folder).parts) >= max_depth:
            folders.clear()
        yield from (Path(parent, name) for name in sorted(files))


def head_and_tail(path: Path) -> str:
    """A tool that sorts keys puts the version near the end. Only ASCII is kept, which works for every encoding."""
    try:
        with path.open("rb") as file:
            start = file.read(_BYTES_READ)
            file.seek(max(path.stat().st_size - _BYTES_READ, 0))
            text = start + b"\n" + file.read()
    except OSError:
        return ""
    return text.replace(b"\0", b"").decode("ascii", errors="ignore")
