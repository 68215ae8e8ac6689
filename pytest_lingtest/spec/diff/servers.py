"""How the URL of an operation changed, where it or its path has servers of its own."""

import re
from collections.abc import Iterator
from itertools import islice, product
from typing import Any, NamedTuple

from pytest_lingtest.spec.api import Spec, server_url
from pytest_lingtest.spec.diff.keywords import listed
from pytest_lingtest.spec.diff.rules import Finding
from pytest_lingtest.spec.diff.sides import Side
from pytest_lingtest.spec.operations import mapping, text, texts
from pytest_lingtest.spec.swagger import swagger_servers
from pytest_lingtest.spec.templates import VARIABLE

_MAX_URLS = 1000  # of one server, whose variables multiply
_ORIGIN = re.compile(r"[^/]*//[^/]*")


class _Address(NamedTuple):
    origin: str
    path: str


def base_path(side: Side) -> str:
    """What comes before the operation's path. The least of several, so that their order does not matter."""
    own = [_address(server_url(server)).path for server in _own_servers(side)]
    return min(own or side.spec.base_paths, default="")


def compare_servers(old: Side, new: Side) -> Iterator[Finding]:
    if not _own_servers(old) and not _own_servers(new):
        return
    if (_own_servers(old), old.operation.path) == (_own_servers(new), new.operation.path):
        return
    # Clients are told the API's own host, so a change of that is no change here either.
    replaced = _origins(old.spec) ^ _origins(new.spec)
    before, after = _addresses(old, replaced), _addresses(new, replaced)
    lost, gained = (
        dict.fromkeys(url for at, url in a.items() if at not in b) for a, b in ((before, after), (after, before))
    )
    if before.keys().isdisjoint(after):
        is_same_path = not {at.path for at in before}.isdisjoint(at.path for at in after)
        rule = "server-host-changed" if is_same_path else "server-changed"
        yield Finding(rule, f"server changed from {listed(lost)} to {listed(gained)}")
        return
    if lost:
        yield Finding("server-removed", f"is no longer served at {listed(lost)}")
    if gained:
        yield Finding("server-added", f"is now also served at {listed(gained)}")


def without_names(path: str) -> str:
    return VARIABLE.sub("{}", path)


def _own_servers(side: Side) -> list[Any]:
    root = side.spec.document
    if "swagger" in root and side.node.get("schemes"):
        return list(swagger_servers(root | {"schemes": side.node["schemes"]}))
    written = side.inherited("servers")
    return [server for server in written if server_url(server)] if isinstance(written, list) else []


def _addresses(side: Side, replaced: set[str]) -> dict[_Address, str]:
    """Each address of the operation, with the URL of its server."""
    root = side.spec.document.get("servers")
    servers = _own_servers(side) or (root if isinstance(root, list) else [])
    found: dict[_Address, str] = {}
    for url in [url for server in servers for url in _urls(server) if url] or side.spec.servers or ["/"]:
        origin, path = _address(url)
        for each in [origin] if origin else sorted(_origins(side.spec)):
            found.setdefault(_Address("" if each in replaced else each, path + without_names(side.operation.path)), url)
    return found


def _urls(server: Any) -> list[str]:
    """A server's URL for each value that its variables may have."""
    variables = {name: mapping(variable) for name, variable in mapping(mapping(server).get("variables")).items()}
    if not variables:
        return [server_url(server)]
    choices = [
        [(name, {"default": value}) for value in texts(one.get("enum")) or [text(one.get("default"))]]
        for name, one in variables.items()
    ]
    return [server_url(server | {"variables": dict(chosen)}) for chosen in islice(product(*choices), _MAX_URLS)]


def _origins(spec: Spec) -> set[str]:
    return {_address(url).origin for url in spec.servers} or {""}


def _address(url: str) -> _Address:
    origin = found[0] if (found := _ORIGIN.match(url)) else ""
    path = url.removeprefix(origin).removeprefix(".").strip("/")
    return _Address(re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin.lower()), f"/{path}" if path else "")
