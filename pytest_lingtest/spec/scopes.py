"""Schema resources: what `$id` and the anchors name, and the resource that each reference is written in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple
from urllib.parse import urljoin

from pytest_lingtest.text.pointers import pointer

BUNDLE_KEY = "x-lingtest-files"
REFERRING = ("$ref", "$dynamicRef")
SCOPING = frozenset({"$id", "$defs", "$dynamicAnchor", "$dynamicRef"})
"""A schema with one of these keywords may be in a resource that has dynamic anchors."""

_NOTED = SCOPING | {"$ref"}
_HOLD_NAMES = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions", "schemas"}
    | {"responses", "headers", "parameters", BUNDLE_KEY}
)
_HOLD_DATA = frozenset({"default", "example", "examples", "x-example", "x-examples"})
# What the keys of an object are. Only among keywords is `$id` an identifier.
_Keys = Literal["keywords", "names", "data"]


class Target(NamedTuple):
    """What a reference points at. `file` is empty for the spec's own document."""

    node: Any
    file: str
    tokens: tuple[str, ...]

    @property
    def place(self) -> str:
        return f"{self.file}#{pointer(*self.tokens)}"

    def below(self, tokens: Sequence[str]) -> "Target | None":
        node = self.node
        for token in tokens:
            if isinstance(node, dict) and token in node:
                node = node[token]
            elif isinstance(node, list) and token.isdecimal() and int(token) < len(node):
                node = node[int(token)]
            else:
                return None
        return Target(node, self.file, (*self.tokens, *tokens))


@dataclass(eq=False, repr=False)
class Scope:
    """A document, a schema with `$id`, or an outermost schema, which may have been pasted in without its `$id`.

    `address` is where its document was read from, and `uri` is the base of its references. `inner_anchors` are those
    of all the resources in a document.
    """

    root: Target
    address: str
    uri: str
    has_id: bool = False
    anchors: dict[str, Target] = field(default_factory=dict)
    dynamic_anchors: dict[str, Target] = field(default_factory=dict)
    inner_anchors: dict[str, Target] = field(default_factory=dict)


class Site(NamedTuple):
    """Where an object is, with its `$ref` as the author wrote it."""

    scope: Scope
    document: Scope
    tokens: tuple[str, ...]
    written: Any = None


class Scopes:
    """`sites` is keyed by the `id()` of each object that has a reference or a keyword of `SCOPING`."""

    def __init__(self) -> None:
        self.by_id: dict[str, Scope] = {}
        self.sites: dict[int, Site] = {}

    def walk(self, document: Scope) -> Iterator[dict[str, Any]]:
        """Notes what a document holds, and gives each of its objects."""
        pending: list[tuple[Any, Site, _Keys]] = [(document.root.node, Site(document, document, ()), "keywords")]
        seen: set[int] = set()
        while pending:
            node, site, keys = pending.pop()
            if not isinstance(node, dict | list) or id(node) in seen:
                continue
            seen.add(id(node))
            if isinstance(node, dict):
                site = self._entered(node, site) if keys == "keywords" else site
                if not _NOTED.isdisjoint(node):
                    self.sites[id(node)] = site._replace(written=node.get("$ref"))
                yield node
            for key, item in reversed([*(node.items() if isinstance(node, dict) else enumerate(node))]):
                # An allowed value is compared as it stands, whereas an example may be a reference.
                if isinstance(item, dict | list) and not (keys == "keywords" and key in ("const", "enum")):
                    inner = Site(site.scope, site.document, (*site.tokens, str(key)))
                    pending.append((item, inner, _keys_under(str(key), keys)))

    def _entered(self, node: dict[str, Any], site: Site) -> Site:
        scope, document, tokens, _ = site
        here = Target(node, document.root.file, tokens)
        if len(tokens) == 2 and tokens[0] == BUNDLE_KEY:
            address = _joined(document.address, tokens[1])
            scope = document = self.by_id[address] = Scope(here, address, address)
        elif scope is document and _is_outermost_schema(tokens[len(document.root.tokens) :], document.root.node):
            scope = Scope(here, scope.address, scope.uri)
        name, _, anchor = _identifier(node).partition("#")
        if name:
            scope = scope if scope.root.node is node else Scope(here, scope.address, scope.uri)
            scope.uri, scope.has_id = _joined(scope.uri, name), True
            self.by_id.setdefault(scope.uri, scope)
        for named in (anchor, node.get("$anchor"), node.get("$dynamicAnchor")):
            if named and isinstance(named, str) and not named.startswith("/"):  # Generators put the pointer there.
                scope.anchors.setdefault(named, here)
                document.inner_anchors.setdefault(named, here)
        if isinstance(node.get("$dynamicAnchor"), str):
            scope.dynamic_anchors.setdefault(node["$dynamicAnchor"], here)
        return Site(scope, document, tokens)


def _identifier(node: dict[str, Any]) -> str:
    """`$self` is that of an OpenAPI 3.2 document. `id` is draft 4's, which ignores it beside `$ref`."""
    written = node.get("$id") or node.get("$self") or ("$ref" not in node and node.get("id"))
    return written if isinstance(written, str) else ""


def _is_outermost_schema(tokens: tuple[str, ...], document: Any) -> bool:
    if tokens[:-1] == ("definitions",):
        return "swagger" in document
    return tokens[:-1] == ("components", "schemas") or tokens[-1:] in (("schema",), ("itemSchema",))


def _keys_under(key: str, keys: _Keys) -> _Keys:
    if keys == "keywords":
        return "names" if key in _HOLD_NAMES else "data" if key in _HOLD_DATA else keys
    return "keywords" if keys == "names" else keys


def _joined(base: str, name: str) -> str:
    try:
        return urljoin(base, name)
    except ValueError:
        return name
