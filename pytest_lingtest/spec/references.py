"""`$ref`, within a document and across documents.

The references in a further document are made absolute as it is read, so a node means the same wherever it is used.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, LimitError
from pytest_lingtest.spec.documents import parse_document, read_document, read_source
from pytest_lingtest.spec.scopes import BUNDLE_KEY, REFERRING, SCOPING, Scope, Scopes, Site, Target
from pytest_lingtest.spec.sources import display_name, file_path, is_url, may_refer
from pytest_lingtest.text.pointers import pointer, tokens_of

_MAX_DOCUMENTS = 20_000


class SpecError(Exception):
    """A part of a spec cannot be read. Only the operations that need that part are affected."""


class References:
    def __init__(self, root: dict[str, Any], source: str, limits: Limits) -> None:
        self.root = root
        self._source = source
        self._limits = limits
        self._uri = source if is_url(source) else Path(source).resolve().as_uri()
        self._own = Scope(Target(root, "", ()), self._uri, self._uri)
        self._documents: dict[str, Scope | SpecError] = {self._uri: self._own}
        self._files = {"": self._own.root}
        self._pointed_at: dict[str, Target] = {}
        self._tried: set[int] = set()

    def lookup(self, reference: Any, holder: dict[str, Any] | None = None) -> Target:
        """What a reference points at, from the object that holds it or else from the top of the spec."""
        if not isinstance(reference, str):
            raise SpecError('a $ref is not text; in YAML, quote one that starts with "#"')
        if reference in self._pointed_at:
            return self._pointed_at[reference]
        # Nearly all are like this. Authors mean the spec by it, also below an `$id`.
        if reference.startswith("#/") and (found := _pointed_at(self._own.root, reference[1:].strip())):
            return self._pointed_at.setdefault(reference, found)
        site = self._scopes.sites.get(id(holder)) or Site(self._own, self._own, ())
        written = site.written if holder and site.written and holder.get("$ref") is reference else reference
        try:
            found = self._find(written.strip(), site)
        except ValueError as error:
            raise SpecError(f"$ref {display_name(reference)} is not a valid reference ({error})") from None
        if found is None:
            raise SpecError(f"$ref {self._named(reference.strip())} points at nothing")
        return found

    def follow(self, node: Any) -> Any:
        """The target of a `$ref`, or else the node itself. Keys beside `$ref` fill in what the target lacks."""
        if not isinstance(node, dict) or "$ref" not in node:
            return node
        holders: list[dict[str, Any]] = []
        while isinstance(node, dict) and "$ref" in node:
            if holders and any(node is holder for holder in holders):
                raise SpecError(f"$ref {self._named(holders[0]['$ref'])} leads back to itself")
            holders.append(node)
            node = self.lookup(node["$ref"], node).node
        for holder in holders[::-1]:
            if len(holder) > 1 and isinstance(node, dict):
                node = {key: value for key, value in holder.items() if key != "$ref"} | node
        return node

    def object_at(self, node: Any) -> dict[str, Any]:
        """The object that a node is or refers to, or else an empty one: for parts that a spec can do without."""
        try:
            found = self.follow(node)
        except SpecError:
            return {}
        return found if isinstance(found, dict) else {}

    def dynamic_anchors(self, node: dict[str, Any]) -> dict[str, Target]:
        """Those of the resource that a schema with a keyword of `SCOPING` is in."""
        site = self._scopes.sites.get(id(node))
        return site.scope.dynamic_anchors if site else {}

    def enclosing(self, target: Target) -> Iterator[Target]:
        """What a target lies in, from the innermost outwards."""
        if document := self._files.get(target.file):
            yield from filter(None, (document.below(target.tokens[:n]) for n in reversed(range(len(target.tokens)))))

    def dynamic_anchors_around(self, target: Target) -> dict[str, Target]:
        """Those of the resource that a reference enters by pointing into its middle."""
        if target.file or len(target.tokens) > 3:
            for around in (target, *self.enclosing(target)):
                if isinstance(around.node, dict) and not SCOPING.isdisjoint(around.node):
                    return self.dynamic_anchors(around.node)
        return {}

    def bundled(self) -> dict[str, Any]:
        """One document, with each further document that it needs under `BUNDLE_KEY`."""
        pending = [""]
        copies: dict[int, Any] = {}  # What YAML aliases share stays shared.

        def local(reference: str, holder: dict[str, Any] | None = None) -> str:
            try:
                target = self.lookup(reference, holder)
            except SpecError:
                return reference
            if target.file not in pending:
                pending.append(target.file)
            if holder and holder.get("$ref") is not reference and dynamic_name(reference, target):
                return reference  # A pointer would make it an ordinary reference.
            inside = (BUNDLE_KEY, target.file) if target.file else ()
            return reference if reference in self._pointed_at else "#" + quote(pointer(*inside, *target.tokens))

        def copy(node: Any) -> Any:
            if not isinstance(node, dict | list):
                return node
            if id(node) not in copies:
                copies[id(node)] = [copy(item) for item in node] if isinstance(node, list) else copy_object(node)
            return copies[id(node)]

        def copy_object(node: dict[str, Any]) -> dict[str, Any]:
            result = {key: copy(value) for key, value in node.items()}
            result |= {key: local(node[key], node) for key in REFERRING if isinstance(node.get(key), str)}
            if mapped := _mapped_references(node):
                result["mapping"] = node["mapping"] | {tag: local(to) for tag, to in mapped.items()}
            return result

        files = {file: copy(self._files[file].node) for file in pending}
        bundle: dict[str, Any] = files.pop("")
        return bundle | {BUNDLE_KEY: bundle.get(BUNDLE_KEY, {}) | files} if files else bundle

    @cached_property
    def _scopes(self) -> Scopes:
        """It takes a walk of the whole spec, which one with only plain pointers never needs."""
        scopes = Scopes()
        for _ in scopes.walk(self._own):
            pass
        return scopes

    def _find(self, reference: str, site: Site) -> Target | None:
        address, _, fragment = reference.partition("#")
        if address:
            scope = self._resource(address.replace("\\", "/"), site.scope)
            return _anchored(fragment, scope, scope) or _pointed_at(scope.root, fragment)
        scope, document = site.scope, site.document
        # In a JSON Schema that was pasted into the spec without an `$id`, `#` means that schema and not the spec.
        around = self.enclosing(Target(None, document.root.file, (*site.tokens, "")))
        starts = [scope.root] if scope.has_id or not fragment else []
        found = (_pointed_at(start, fragment) for start in (*starts, document.root, *around))
        return _anchored(fragment, scope, document) or next(filter(None, found), None)

    def _resource(self, address: str, scope: Scope) -> Scope:
        """An address is relative to the nearest `$id`. Many authors mean the file beside theirs all the same."""
        uri, beside, by_id = urljoin(scope.uri, address), urljoin(scope.address, address), self._scopes.by_id
        is_a_path = uri == beside and uri.startswith("file:")
        if uri in by_id and not is_a_path:
            return by_id[uri]
        try:
            return self._document(beside)
        except SpecError:
            if not uri.startswith("file:"):
                self._read_every_document()
            if uri in by_id:
                return by_id[uri]
            with suppress(SpecError):
                return self._document(uri)
            alike = [found for name, found in by_id.items() if f"/{name}".endswith("/" + address.lstrip("./"))]
            if len(alike) != 1 or scope.has_id:
                raise
            return alike[0]

    def _read_every_document(self) -> None:
        """An `$id` may be in a file that nothing has needed so far."""
        while untried := [(key, site) for key, site in self._scopes.sites.items() if key not in self._tried]:
            for key, site in untried:
                self._tried.add(key)
                if isinstance(site.written, str) and (address := site.written.strip().partition("#")[0]):
                    with suppress(SpecError, ValueError):
                        if (uri := urljoin(site.scope.address, address)) not in self._scopes.by_id:
                            self._document(uri)

    def _document(self, uri: str) -> Scope:
        if uri not in self._documents:
            try:
                self._documents[uri] = self._added(uri, *self._read(uri))
            except SpecError as error:
                self._documents[uri] = error
        if isinstance(found := self._documents[uri], SpecError):
            raise SpecError(str(found))
        return found

    def _added(self, uri: str, content: Any, base: str) -> Scope:
        document = Scope(Target(content, self._named(uri), ()), base, base)
        self._files[document.root.file] = document.root
        for node in self._scopes.walk(document):
            if isinstance(node.get("$ref"), str):
                node["$ref"] = _absolute(base, node["$ref"])
            if mapped := _mapped_references(node):
                node["mapping"] = node["mapping"] | {tag: _absolute(base, to) for tag, to in mapped.items()}
        return document

    def bytes_at(self, address: str, holder: dict[str, Any]) -> bytes:
        """A file that is no part of the spec, named relative to the document that has `holder`."""
        others = (it for it in self._documents.values() if isinstance(it, Scope) and it is not self._own)
        base = next((it.address for it in others if _holds(it.root.node, holder)), self._uri)
        try:
            uri = _absolute(base, address).partition("#")[0]
            return read_source(self._source_within_bounds(uri), self._limits)[0]
        except (InputError, SpecError, ValueError) as error:
            raise SpecError(getattr(error, "problem", str(error)).removeprefix("$ref ")) from None

    def parse(self, text: str, where: str) -> Any:
        """JSON or YAML, within the spec's limits."""
        return parse_document(text, where, self._limits)

    def _source_within_bounds(self, uri: str) -> str:
        if (source := uri if is_url(uri) else file_path(uri, self._uri)) is None:
            raise SpecError(f"$ref {uri} names neither a local file nor an HTTP URL")
        if not may_refer(self._source, source, self._limits):
            bounds = "origin" if is_url(self._source) else "project"
            raise SpecError(
                f"$ref {self._named(uri)} is outside the spec's {bounds}; to allow it, add its place to allow_refs"
            )
        return source

    def _read(self, uri: str) -> tuple[Any, str]:
        """A document, and the base of its references."""
        if (metaschema := _metaschema(uri)) is not None:
            return metaschema, uri
        source = self._source_within_bounds(uri)
        if len(self._documents) > _MAX_DOCUMENTS:
            raise LimitError(f"refers to more than {_MAX_DOCUMENTS:,} documents", where=display_name(self._source))
        try:
            document, found_at = read_document(source, self._limits)
        except LimitError:
            raise
        except InputError as error:
            raise SpecError(str(error).replace(source, self._named(uri)).rstrip(".")) from None
        return document, found_at if is_url(uri) else uri

    def _named(self, uri: str) -> str:
        """A document's address relative to the spec, which is the same on every machine."""
        base, parts = self._uri.partition("?")[0].split("/")[:-1], uri.split("/")
        if base[:3] != parts[:3]:
            return display_name(uri)
        shared = next((n for n, pair in enumerate(zip(base, parts, strict=False)) if pair[0] != pair[1]), len(base))
        return unquote("/".join([".."] * (len(base) - shared) + parts[shared:]))


def _holds(document: Any, wanted: dict[str, Any]) -> bool:
    pending, seen = [document], set()  # YAML aliases may share a node many times over
    while pending:
        if (node := pending.pop()) is wanted:
            return True
        if isinstance(node, dict | list) and id(node) not in seen:
            seen.add(id(node))
            pending += node.values() if isinstance(node, dict) else node
    return False


def dynamic_name(reference: str, target: Target) -> str | None:
    """The anchor by which a `$dynamicRef` may be redirected. Without one it is an ordinary reference."""
    name = reference.strip().partition("#")[2]
    return name if isinstance(target.node, dict) and target.node.get("$dynamicAnchor") == name else None


def is_reference(mapped: Any) -> bool:
    """Whether a discriminator maps to a reference, and not to a schema's name."""
    return isinstance(mapped, str) and bool(re.search(r"[#/]|^urn:|\.(json|ya?ml)$", mapped))


def _mapped_references(node: dict[str, Any]) -> dict[str, str]:
    mapping = node.get("mapping") if "propertyName" in node else None
    return {tag: to for tag, to in mapping.items() if is_reference(to)} if isinstance(mapping, dict) else {}


def _pointed_at(start: Target, fragment: str) -> Target | None:
    return start.below(tokens_of(unquote(fragment))) or start.below(tokens_of(fragment))


def _anchored(name: str, scope: Scope, document: Scope) -> Target | None:
    return scope.anchors.get(name) or document.inner_anchors.get(name)


def _absolute(base: str, reference: str) -> str:
    address, _, fragment = reference.strip().partition("#")
    try:
        return urljoin(base, address.replace("\\", "/")) + "#" + fragment
    except ValueError:
        return reference


def _metaschema(uri: str) -> Any:
    """JSON Schema's own schemas are installed, so they need no download."""
    if urlsplit(uri).hostname != "json-schema.org":
        return None
    from jsonschema_specifications import REGISTRY

    return deepcopy(REGISTRY.contents(uri)) if uri in REGISTRY else None
