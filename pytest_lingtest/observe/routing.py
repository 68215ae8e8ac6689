"""Whether a response came from the API, and from which of its operations."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from pytest_lingtest.observe.traffic import Received
from pytest_lingtest.spec.api import Spec
from pytest_lingtest.spec.model import Operation

_URL = re.compile(r"([^:/]+://)(?:[^/?#]*@)?([^/?#]*)([^?#]*)")  # several times as fast as urlsplit


class Route(NamedTuple):
    """`operation` is None if the spec has none for the request."""

    path: str
    operation: Operation | None


class _Root(NamedTuple):
    """A base URL or a server. A port of None is the default of either scheme."""

    host: str
    port: int | None
    path: str


class ApiRouter:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._prefixes = frozenset(map(_prefix, spec.base_paths or [""]))
        self._roots: set[_Root] = set()
        self._under = lru_cache(maxsize=4096)(self._route_under)
        for server in spec.servers:
            self._add_root(server)

    def add_base_url(self, url: str) -> None:
        if (root := self._add_root(url)) and root.path:
            self._prefixes |= {root.path}

    def _add_root(self, url: str) -> _Root | None:
        with suppress(ValueError):
            if (root := _root_of(url.strip())).host:
                self._roots.add(root)
                return root
        return None

    def of(self, received: Received, origin: str, path: str) -> Route | None:
        """None for traffic that is not the API's."""
        if received.base_url:
            return self._under(frozenset({split_url(received.base_url)[1].rstrip("/")}), received.method, path)
        at = _root_of(origin)
        if named := self._roots and [root.path for root in self._roots if _same_origin(root, at, received)]:
            return self._under(frozenset(named), received.method, path)
        if received.in_process or (not self._roots and received.over_network and _is_loopback(at.host)):
            return self._at_unnamed_origin(received, path)
        return None

    def _at_unnamed_origin(self, received: Received, path: str) -> Route | None:
        """A proxy may add the servers' prefix, so the app itself may serve the API with it or without."""
        prefixes = self._prefixes
        if received.mount and (mount := _prefix(received.mount)):
            prefixes, path = prefixes | {mount}, mount + (_below(mount, path) or path)
        if route := self._under(prefixes, received.method, path):
            return route
        # Outside the prefix, a page, a redirect or a "not found" is more likely the rest of the site.
        is_page = "html" in received.headers.get("content-type", "")
        if is_page or received.status in (301, 302, 307, 308, 404, 405):
            return None
        operation = self._spec.match(received.method, path)
        return Route(path, operation) if operation else None

    def _route_under(self, prefixes: frozenset[str], method: str, path: str) -> Route | None:
        rests = sorted(filter(None, (_below(prefix, path) for prefix in prefixes)), key=len)
        if not rests:
            return None
        # A base URL may be only an origin, and the spec's paths may repeat the prefix of its servers.
        found = (self._spec.called(method, rest) for rest in (*rests, path))
        return Route(path, next(filter(None, found), None))


def split_url(url: str) -> tuple[str, str]:
    """The origin, without a user and a password, and the path."""
    parts = _URL.match(url)
    return (f"{parts[1]}{parts[2]}", parts[3] or "/") if parts else ("", url)


@lru_cache(maxsize=256)
def _root_of(url: str) -> _Root:
    parts = urlsplit(url)
    return _Root(parts.hostname or "", None if parts.port in (80, 443) else parts.port, _prefix(parts.path))


def _prefix(path: str) -> str:
    return f"/{path.removeprefix('./').strip('/')}".rstrip("/")


def _below(prefix: str, path: str) -> str | None:
    return (path.removeprefix(prefix) or "/") if f"{path}/".startswith(f"{prefix}/") else None


def _same_origin(root: _Root, at: _Root, received: Received) -> bool:
    """Over the network, localhost and 127.0.0.1 are one server."""
    if root.port != at.port:
        return False
    return root.host == at.host or (received.over_network and _is_loopback(root.host) and _is_loopback(at.host))


def _is_loopback(host: str) -> bool:
    from pytest_lingtest.http.transport import is_loopback  # httpcore is slow to import

    return is_loopback(host)
