"""Where a spec's documents come from, and which places it may refer to."""

import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from pytest_lingtest.artifacts.files import decode_text, read_text
from pytest_lingtest.artifacts.jsontext import parse_json
from pytest_lingtest.config.limits import Limits
from pytest_lingtest.config.run_settings import RunSettings
from pytest_lingtest.errors import InputError, LimitError

_PROJECT_MARKS = (".git", "lingtest.toml", "pyproject.toml")
_HALF_A_PAIR = re.compile(r"\\(?:(\\|ud[89ab]\w\w\\ud[c-f]\w\w)|ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
_LONGEST_FETCH_S = 1e6  # sockets refuse a far longer wait
_MOST_REDIRECTS = 5


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def shown(source: str) -> str:
    """A source as messages name it: a URL loses its credentials and its query, which can hold a key."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", source) if is_url(source) else source


def read_document(source: str, limits: Limits) -> tuple[Any, str]:
    """The JSON value in a YAML or JSON file or at a URL, and where it was found once redirects were followed."""
    text, found_at = _fetch(source, limits) if is_url(source) else (read_text(Path(source), limits), source)
    return _parse(text, shown(source), limits), found_at


def _parse(text: str, where: str, limits: Limits) -> Any:
    if re.match(r"\s*<(?!<)", text):
        raise InputError(
            "this is HTML or XML, not an OpenAPI document",
            where=where,
            remedy="Give the spec itself, such as /openapi.json, and not its documentation page.",
        )
    if where.lower().endswith((".yaml", ".yml")) and re.match(r"\s*\{", text):
        try:
            return _parse_json(text, where, limits)
        except LimitError:
            raise
        except InputError:
            pass  # It may be YAML in flow style.
    elif re.match(r"\s*(\{|\[|//|/\*)", text):
        return _parse_json(text, where, limits)
    from pytest_lingtest.spec.yamltext import parse_yaml

    return parse_yaml(text, where, limits)


def _parse_json(text: str, where: str, limits: Limits) -> Any:
    """Half a surrogate pair, from a description that was cut short, could be neither validated nor written."""
    if re.search(r"\\u[dD][89a-fA-F]", text):
        text = _HALF_A_PAIR.sub(lambda found: found[0] if found[1] else "\ufffd", text)
    return parse_json(text, where, limits)


def may_refer(root: str, target: str, limits: Limits) -> bool:
    """Whether a spec may read a place: its own project or origin, and what `allow_refs` adds."""
    if is_url(target):
        return _origin(target) in [_origin(place) for place in (root, *limits.allow_refs) if is_url(place)]
    folders = [Path(place).resolve() for place in limits.allow_refs if not is_url(place)]
    if not is_url(root):
        folders.append(_project(Path(root).resolve()))
    return any(Path(target).resolve().is_relative_to(folder) for folder in folders)


def _project(spec: Path) -> Path:
    """The nearest marked folder above a spec; failing that, the working folder if the spec is in it."""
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


def _fetch(url: str, limits: Limits) -> tuple[str, str]:
    """Over the same transport as the cases: one deadline for all of it, and the user's proxy and certificates."""
    import httpcore
    import httpx

    from pytest_lingtest.network import Deadline, NetworkTransport

    where, deadline = shown(url), Deadline(time.monotonic() + min(limits.timeout, _LONGEST_FETCH_S))
    headers = {"Accept": "application/json, application/yaml, */*", "Accept-Encoding": "identity"}
    transport = NetworkTransport(limits if isinstance(limits, RunSettings) else RunSettings())
    remedy = "Check the URL, or save the spec and give the file."
    try:
        with httpx.Client(
            headers=headers, transport=transport, event_hooks={"request": [limits.fence.fetching]}
        ) as client:
            for _ in range(_MOST_REDIRECTS):
                limits.fence.sending(url)
                with client.stream("GET", url, extensions={"deadline": deadline}) as response:
                    if response.has_redirect_location:
                        url = _redirected(url, response.headers["location"], limits)
                    elif response.headers.get("content-encoding", "").lower() not in ("", "identity", "gzip"):
                        problem = "it is compressed in a way whose size cannot be bounded"
                        break
                    elif response.is_success:
                        return decode_text(_body(response.iter_bytes(), where, limits), where), url
                    else:
                        problem = f"the server answered {response.status_code}"
                        break
            else:
                problem = "the server keeps redirecting"
    except (httpx.TimeoutException, httpcore.TimeoutException):
        problem, remedy = f"timed out, not complete within {limits.timeout:g} s", "Raise timeout to wait longer."
    except (
        httpx.HTTPError,
        httpx.InvalidURL,
        ValueError,
        httpcore.NetworkError,
        httpcore.ProtocolError,
        httpcore.ProxyError,
    ) as error:
        problem = str(error) or type(error).__name__
    raise InputError(f"cannot fetch the spec: {problem}", where=where, remedy=remedy)


def _redirected(url: str, location: str, limits: Limits) -> str:
    target = urljoin(url, location)
    if may_refer(url, target, limits) and is_url(target):
        return target
    raise InputError(
        f"it redirects to another origin, {shown(target)}",
        where=shown(url),
        remedy="Give that URL, or add its origin to allow_refs.",
    )


def _body(chunks: Iterable[bytes], where: str, limits: Limits) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > limits.max_file_mb * 2**20:
            raise LimitError(f"larger than {limits.max_file_mb:g} MB", where=where, remedy="Raise max_file_mb.")
    return bytes(body)
