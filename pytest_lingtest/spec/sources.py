"""The places that a spec comes from, and those that it may refer to."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pytest_lingtest.config.limits import Limits

_PROJECT_MARKS = (".git", "lingtest.toml", "pyproject.toml")


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def display_name(source: str) -> str:
    """A source as messages name it: a URL loses its credentials and its query, which can hold a key."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", source) if is_url(source) else source


def file_path(uri: str, root: str) -> str | None:
    """The file that a URI names, if it is on this machine or on the server of `root`, the URI of the spec itself.

    The URI of a UNC path has a host. Windows connects to that host as soon as the path is looked at.
    """
    from urllib.request import url2pathname  # It is slow to import, and most specs are one file.

    parts, home = urlsplit(uri), urlsplit(root)
    server = home.netloc if home.scheme == "file" else ""
    is_elsewhere = parts.netloc.lower() not in ("", server.lower()) or re.match(r"[\\/]{2}", unquote(parts.path))
    if parts.scheme != "file" or is_elsewhere:
        return None
    return (f"//{server}" if parts.netloc else "") + url2pathname(parts.path)


def may_refer(root: str, target: str, limits: Limits) -> bool:
    """Whether a spec may read a place: its own project or origin, and what `allow_refs` adds."""
    if is_url(target):
        return _origin(target) in [_origin(place) for place in (root, *limits.allow_refs) if is_url(place)]
    folders = [Path(place).resolve() for place in limits.allow_refs if not is_url(place)]
    if not is_url(root):
        folders.append(_project(Path(root).resolve()))
    return any(Path(target).resolve().is_relative_to(folder) for folder in folders)


def _project(spec: Path) -> Path:
    """The nearest project root above a spec, or else the working directory if the spec is in it."""
    too_wide = (Path.home(), Path(spec.anchor))
    folders = [folder for folder in spec.parents if folder not in too_wide]
    for mark in _PROJECT_MARKS:
        for folder in folders:
            if (folder / mark).exists():
                return folder
    return Path.cwd() if Path.cwd() in folders else spec.parent


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
