"""One API, as its spec describes it."""

import re
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from pytest_lingtest.config.limits import Limits
from pytest_lingtest.spec.dialect import Dialect
from pytest_lingtest.spec.model import Operation, SecurityScheme
from pytest_lingtest.spec.operations import Entry, OperationReader, mapping, status_key, text
from pytest_lingtest.spec.references import References, SpecError
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.spec.sources import display_name
from pytest_lingtest.spec.swagger import swagger_servers
from pytest_lingtest.spec.templates import Router
from pytest_lingtest.text.pointers import tokens_of

if TYPE_CHECKING:
    from pytest_lingtest.spec.body_plans import BodyPlans

WEBHOOK_KEYS = ("webhooks", "x-webhooks")  # the second is how specs before OpenAPI 3.1 write them

_METHODS = frozenset({"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"})
_SCHEME_TYPES: dict[str, Any] = {
    name.lower(): name for name in ("basic", "bearer", "apiKey", "oauth2", "openIdConnect", "mutualTLS")
}

_PLACEHOLDER = re.compile(r"\$\{[^{}]*\}")


class Spec:
    """Operations and schemas are read on first use, and `warnings` grows as they are. Safe to share among threads."""

    def __init__(self, document: dict[str, Any], source: str, limits: Limits) -> None:
        self.wants_strict = limits.contract_strict
        self.source = display_name(source)
        self.title = text(mapping(document.get("info")).get("title"))
        self.description = text(mapping(document.get("info")).get("description"))
        self.version = text(mapping(document.get("info")).get("version"))
        self.warnings: list[str] = []
        self._warned: set[str] = set()
        self._lock = threading.RLock()
        self._references = References(document, source, limits)
        self._read_in(Dialect(self._references, self.warn))
        paths = self._paths(document.get("paths")) | self._paths(document.get("x-ms-paths"))
        self._entries = {f"{entry.method} {entry.path}": entry for entry in self._find_entries(paths, "/")}

    def _read_in(self, dialect: Dialect) -> None:
        self.schemas = Schemas(dialect, self._lock)
        self._reader = OperationReader(self._references, dialect, self._link_target)
        self._read: dict[str, Operation] = {}
        self._body_plans: BodyPlans | None = None

    @property
    def body_plans(self) -> "BodyPlans":
        from pytest_lingtest.spec.body_plans import BodyPlans  # Most APIs send only JSON.

        with self._lock:
            self._body_plans = self._body_plans or BodyPlans(self.schemas)
            return self._body_plans

    def as_contract(self, operation: Operation) -> tuple["Spec", Operation]:
        """The reading by which responses are judged. Requests are made from the lenient one in any case."""
        if not self.wants_strict:
            return self, operation
        return self._strict, self._strict.operation(operation.key) or operation

    @cached_property
    def _strict(self) -> "Spec":
        twin = copy(self)
        twin.wants_strict = False
        twin._read_in(Dialect(self._references, self.warn, strict=True))
        return twin

    @cached_property
    def operations(self) -> Sequence[Operation]:
        """Every operation, in the document's order."""
        return tuple(filter(None, map(self.operation, self._entries)))

    @property
    def document(self) -> dict[str, Any]:
        return self._references.root

    @property
    def entries(self) -> Collection[Entry]:
        """`operations` as the document has them."""
        return self._entries.values()

    def entries_in(self, items: Any) -> list[Entry]:
        """The operations of path items that lie outside `paths`, as webhooks and callbacks do."""
        with self._lock:
            return list(self._find_entries(self._paths(items), ""))

    def read(self, entry: Entry) -> Operation:
        with self._lock:
            return self._reader.read(entry)

    @cached_property
    def operation_ids(self) -> Mapping[str, str]:
        """The `operationId` of every operation by its key, or "" where it has none, without reading the operations."""
        return {key: text(self.object_at(entry.node).get("operationId")) for key, entry in self._entries.items()}

    def operation(self, key: str) -> Operation | None:
        """The operation with a key such as "GET /users/{id}"."""
        if key not in self._read:
            method, _, path = key.strip().partition(" ")
            key = f"{method.upper()} {path.strip()}"
            with self._lock:
                if key in self._entries and key not in self._read:
                    self._read[key] = self._reader.read(self._entries[key])
        return self._read.get(key)

    def match(self, method: str, path: str) -> Operation | None:
        """The operation that a concrete path falls under. The most literal template wins."""
        for template in self._router.candidates(path):
            if key := self._keys_by_template.get((method.upper(), template)):
                return self.operation(key)
        return None

    def called(self, method: str, path: str, stated: str | None = None) -> Operation | None:
        """The operation that a step states, or else the one that its path falls under.

        The path may hold placeholders and a query. It may start with the spec's base path, as it must where the base
        URL is only an origin.
        """
        if found := self.operation(stated) if stated else None:
            return found
        path = _PLACEHOLDER.sub("0", path.partition("?")[0])
        if found := self.match(method, path):
            return found
        rests = (path.removeprefix(base) for base in self.base_paths if base and path.startswith(f"{base}/"))
        return next(filter(None, (self.match(method, rest) for rest in rests)), None)

    def statuses(self) -> dict[str, list[str]]:
        """The documented statuses of every operation, without reading the operations."""
        return {
            key: list(filter(None, map(status_key, self.object_at(self.object_at(entry.node).get("responses")))))
            for key, entry in self._entries.items()
        }

    def warn(self, warning: str) -> None:
        """Add to `warnings`, once."""
        if warning not in self._warned:
            self._warned.add(warning)
            self.warnings.append(warning)

    def bundled(self) -> dict[str, Any]:
        """The spec as one JSON document that refers to no other."""
        with self._lock:
            return self._references.bundled()

    @cached_property
    def servers(self) -> tuple[str, ...]:
        """The documented base URLs, with each variable at its default."""
        root = self._references.root
        listed = root["servers"] if isinstance(root.get("servers"), list) else []
        return tuple(filter(None, map(server_url, listed))) or swagger_servers(root)

    @cached_property
    def base_paths(self) -> tuple[str, ...]:
        """The path of each server, without a last slash."""
        return tuple(re.sub(r"^[^/]*//[^/]*", "", server).rstrip("/") for server in self.servers)

    @cached_property
    def security_schemes(self) -> Mapping[str, SecurityScheme]:
        root = self._references.root
        written = self.object_at(root.get("components")).get("securitySchemes") or root.get("securityDefinitions")
        return {name: _scheme(name, self.object_at(node)) for name, node in self.object_at(written).items()}

    @cached_property
    def _router(self) -> Router:
        return Router(dict.fromkeys(template for _, template in self._keys_by_template))

    @cached_property
    def _keys_by_template(self) -> dict[tuple[str, str], str]:
        with self._lock:
            return {(it.method, self._reader.plain_path(it).template): key for key, it in self._entries.items()}

    @cached_property
    def _keys_by_id(self) -> dict[str, str]:
        return {operation_id: key for key, operation_id in self.operation_ids.items()}

    def _find_entries(self, items: dict[str, Any], prefix: str) -> Iterator[Entry]:
        for written, item in items.items():
            if written.startswith("x-"):
                continue
            try:
                item = mapping(self._references.follow(item))
            except SpecError as error:
                self.warn(f"{written}: {error}, so its operations are left out")
                continue
            path = prefix + written.strip().removeprefix(prefix)
            for method, node in item.items():
                if method.lower() in _METHODS:
                    yield Entry(method.upper(), path, node, item)
            for method, node in mapping(item.get("additionalOperations")).items():
                if re.fullmatch(r"[A-Za-z][A-Za-z_-]*", method):
                    yield Entry(method.upper(), path, node, item)

    def _paths(self, node: Any) -> dict[str, Any]:
        try:
            return mapping(self._references.follow(node))
        except SpecError as error:
            self.warn(f"paths: {error}")
            return {}

    def object_at(self, node: Any) -> dict[str, Any]:
        """The object that a node of `document` is or refers to, or else an empty one."""
        with self._lock:
            return self._references.object_at(node)

    def _link_target(self, link: dict[str, Any]) -> str | None:
        if operation_id := text(link.get("operationId")):
            return self._keys_by_id.get(operation_id)
        found = re.search(r"#/paths/([^/]+)/(\w+)$", unquote(text(link.get("operationRef"))))
        key = f"{found[2].upper()} {tokens_of(found[1])[0]}" if found else None
        return key if key in self._entries else None


def server_url(server: Any) -> str:
    url = text(server) or text(mapping(server).get("url"))
    for name, variable in mapping(mapping(server).get("variables")).items():
        url = url.replace(f"{{{name}}}", text(mapping(variable).get("default")))
    return url


def _scheme(name: str, node: dict[str, Any]) -> SecurityScheme:
    written = text(node.get("type")).lower()
    kind = _SCHEME_TYPES.get(text(node.get("scheme")).lower() if written == "http" else written, "other")
    if kind != "apiKey":
        return SecurityScheme(name, kind)
    location: Any = text(node.get("in")).lower()
    parameter = text(node.get("name")) or name
    return SecurityScheme(name, kind, parameter, location if location in ("query", "cookie") else "header")
