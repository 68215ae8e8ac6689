"""`$ref`, within a document and across documents.

The references in a further document are made absolute as it is read, so a node means the same wherever it is used.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, LimitError
from pytest_lingtest.spec.documents import parse_document, read_document, read_source
from pytest_lingtest.spec.sources import display_name, is_url, may_refer
from pytest_lingtest.text.pointers import pointer, tokens_of

BUNDLE_KEY = "x-lingtest-files"
_MAX_DOCUMENTS = 20_000
_MISSING: Any = object()


class SpecError(Exception):
    """A part of a spec cannot be read. Only the operations that need that part are affected."""


class Target(NamedTuple):
    """What a reference points at. `file` is empty for the spec's own document."""

    node: Any
    file: str
    tokens: tuple[str, ...]

    @property
    def place(self) -> str:
        return f"{self.file}#{pointer(*self.tokens)}"


class References:
    def __init__(self, root: dict[str, Any], source: str, limits: Limits) -> None:
        self.root = root
        self._source = source
        self._limits = limits
        self._uri = source if is_url(source) else Path(source).resolve().as_uri()
        self._documents: dict[str, Any] = {self._uri: root}
        self._targets: dict[str, Target] = {}

    def lookup(self, reference: Any) -> Target:
        if not isinstance(reference, str):
            raise SpecError('a $ref is not text; in YAML, quote one that starts with "#"')
        if reference not in self._targets:
            try:
                self._targets[reference] = self._find(reference.strip())
            except ValueError as error:
                raise SpecError(f"$ref {display_name(reference)} is not a valid reference ({error})") from None
        return self._targets[reference]

    def follow(self, node: Any) -> Any:
        """The target of a `$ref`, or else the node itself. Keys beside `$ref` fill in what the target lacks."""
        seen: list[Any] = []
        while isinstance(node, dict) and "$ref" in node:
            if node["$ref"] in seen:
                raise SpecError(f"$ref {self._named(seen[0])} leads back to itself")
            seen.append(node["$ref"])
            target = self.lookup(node["$ref"]).node
            beside = {key: value for key, value in node.items() if key != "$ref"} if len(node) > 1 else None
            node = beside | target if beside and isinstance(target, dict) else target
        return node

    def object_at(self, node: Any) -> dict[str, Any]:
        """The object that a node is or refers to, or else an empty one: for parts that a spec can do without."""
        try:
            found = self.follow(node)
        except SpecError:
            return {}
        return found if isinstance(found, dict) else {}

    def in_scope(self, holder: dict[str, Any]) -> Any:
        """A schema's `$ref`. In a JSON Schema that was pasted into the spec, `#` means that schema and not the spec."""
        reference = holder["$ref"]
        if not isinstance(reference, str) or reference.partition("/")[0] != "#":
            return reference
        if reference.startswith("#/components/") and "components" in self.root:
            return reference  # Nearly all are like this, and need not be taken apart.
        tokens = tokens_of(unquote(reference[1:]))
        if tokens and tokens[0] in self.root:
            return reference
        place = self._places.get(id(holder), ())
        for depth in range(len(place), 0, -1):
            scope = _descend(self.root, place[:depth])
            if _descend(scope, tokens) is not _MISSING and (tokens or (isinstance(scope, dict) and "$id" in scope)):
                return "#" + quote(pointer(*place[:depth], *tokens))
        return reference

    def bundled(self) -> dict[str, Any]:
        """One document, with each further document that it needs under `BUNDLE_KEY`."""
        pending: list[str] = []

        def local(reference: str) -> str:
            try:
                target = self.lookup(reference)
            except SpecError:
                return reference
            if not target.file:
                return reference if reference.startswith("#") else "#" + quote(pointer(*target.tokens))
            if target.file not in pending:
                pending.append(target.file)
            return "#" + quote(pointer(BUNDLE_KEY, target.file, *target.tokens))

        bundle: dict[str, Any] = _rewritten(self.root, local)
        for file in pending:
            uri = next(uri for uri in self._documents if self._named(uri) == file)
            bundle.setdefault(BUNDLE_KEY, {})[file] = _rewritten(self._documents[uri], local)
        return bundle

    def _find(self, reference: str) -> Target:
        address, _, fragment = reference.partition("#")
        uri = urljoin(self._uri, address.replace("\\", "/")) if address else self._uri
        try:
            start = Target(self._document(uri), "" if uri == self._uri else self._named(uri), ())
        except SpecError:
            if (identified := self._identified(address)) is None:
                raise
            start = identified
        for spelling in (unquote(fragment), fragment):
            tokens = tokens_of(spelling)
            if (node := _descend(start.node, tokens)) is not _MISSING:
                return Target(node, start.file, (*start.tokens, *tokens))
        found = (_names(start) if start.file or start.tokens else self._names).get(f"#{fragment}")
        if found is None:
            raise SpecError(f"$ref {self._named(reference)} points at nothing")
        return found

    @cached_property
    def _names(self) -> dict[str, Target]:
        return _names(Target(self.root, "", ()))

    @cached_property
    def _places(self) -> dict[int, tuple[str, ...]]:
        return {id(node): tokens for node, tokens in _objects(self.root, ()) if "$ref" in node}

    def _identified(self, address: str) -> Target | None:
        """The schema that has this `$id`."""
        ending = "/" + address.lstrip("./")
        return next((target for name, target in self._names.items() if f"/{name}".endswith(ending)), None)

    def _document(self, uri: str) -> Any:
        if uri not in self._documents:
            try:
                self._documents[uri] = self._read(uri)
            except SpecError as error:
                self._documents[uri] = error
        if isinstance(self._documents[uri], SpecError):
            raise SpecError(str(self._documents[uri]))
        return self._documents[uri]

    def bytes_at(self, address: str, holder: dict[str, Any]) -> bytes:
        """A file that is no part of the spec, named relative to the document that has `holder`."""
        others = ((uri, document) for uri, document in self._documents.items() if uri != self._uri)
        base = next((uri for uri, it in others if any(node is holder for node, _ in _objects(it, ()))), self._uri)
        try:
            uri = _absolute(base, address).partition("#")[0]
            return read_source(self._source_within_bounds(uri), self._limits)[0]
        except (InputError, SpecError, ValueError) as error:
            raise SpecError(getattr(error, "problem", str(error)).removeprefix("$ref ")) from None

    def parse(self, text: str, where: str) -> Any:
        """JSON or YAML, within the spec's limits."""
        return parse_document(text, where, self._limits)

    def _source_within_bounds(self, uri: str) -> str:
        from urllib.request import url2pathname  # It is slow to import, and most specs are one file.

        if not is_url(uri) and not uri.startswith("file:///"):
            raise SpecError(f"$ref {uri} names neither a local file nor an HTTP URL")
        source = uri if is_url(uri) else url2pathname(urlsplit(uri).path)
        if not may_refer(self._source, source, self._limits):
            bounds = "origin" if is_url(self._source) else "project"
            raise SpecError(
                f"$ref {self._named(uri)} is outside the spec's {bounds}; to allow it, add its place to allow_refs"
            )
        return source

    def _read(self, uri: str) -> Any:
        if is_url(uri) and uri in self._names:
            raise SpecError(f"{display_name(uri)} is the $id of a schema")
        source = self._source_within_bounds(uri)
        if len(self._documents) > _MAX_DOCUMENTS:
            raise LimitError(f"refers to more than {_MAX_DOCUMENTS:,} documents", where=display_name(self._source))
        try:
            document, found_at = read_document(source, self._limits)
        except LimitError:
            raise
        except InputError as error:
            raise SpecError(str(error).replace(source, self._named(uri)).rstrip(".")) from None
        return _rewritten(document, lambda reference: _absolute(found_at if is_url(uri) else uri, reference))

    def _named(self, uri: str) -> str:
        """A document's address relative to the spec, which is the same on every machine."""
        base, parts = self._uri.partition("?")[0].split("/")[:-1], uri.split("/")
        if base[:3] != parts[:3]:
            return display_name(uri)
        shared = next((n for n, pair in enumerate(zip(base, parts, strict=False)) if pair[0] != pair[1]), len(base))
        return unquote("/".join([".."] * (len(base) - shared) + parts[shared:]))


def _absolute(base: str, reference: str) -> str:
    address, _, fragment = reference.strip().partition("#")
    try:
        return urljoin(base, address.replace("\\", "/")) + "#" + fragment
    except ValueError:
        return reference


def _descend(node: Any, tokens: Sequence[str]) -> Any:
    for token in tokens:
        if isinstance(node, dict) and token in node:
            node = node[token]
        elif isinstance(node, list) and token.isdecimal() and int(token) < len(node):
            node = node[int(token)]
        else:
            return _MISSING
    return node


def _names(start: Target) -> dict[str, Target]:
    """What can be named without a full pointer: by `$id` or by anchor."""
    names: dict[str, Target] = {}
    for node, tokens in _objects(start.node, start.tokens):
        found = [f"#{node[key]}" for key in ("$anchor", "$dynamicAnchor") if isinstance(node.get(key), str)]
        if isinstance(node.get("$id"), str):
            found.append(node["$id"].rstrip("#"))
        for name in found:
            names.setdefault(name, Target(node, start.file, tokens))
    return names


def _objects(root: Any, tokens: tuple[str, ...]) -> Iterator[tuple[dict[str, Any], tuple[str, ...]]]:
    pending, seen = [(root, tokens)], set()
    while pending:
        node, tokens = pending.pop()
        if isinstance(node, dict | list) and id(node) not in seen:
            seen.add(id(node))
            if isinstance(node, dict):
                yield node, tokens
            items = node.items() if isinstance(node, dict) else enumerate(node)
            pending += reversed([(item, (*tokens, str(key))) for key, item in items if isinstance(item, dict | list)])


def _rewritten(document: Any, change: Callable[[str], str]) -> Any:
    """A copy with every reference changed. What YAML aliases share stays shared."""
    copies: dict[int, Any] = {}

    def copy(node: Any) -> Any:
        if not isinstance(node, dict | list):
            return node
        if id(node) not in copies:
            copies[id(node)] = [copy(item) for item in node] if isinstance(node, list) else copy_object(node)
        return copies[id(node)]

    def copy_object(node: dict[str, Any]) -> dict[str, Any]:
        result = {key: copy(value) for key, value in node.items()}
        if isinstance(node.get("$ref"), str):
            result["$ref"] = change(node["$ref"])
        if "propertyName" in node and isinstance(node.get("mapping"), dict):
            result["mapping"] = {tag: change(to) if is_reference(to) else to for tag, to in node["mapping"].items()}
        return result

    return copy(document)


def is_reference(mapped: Any) -> bool:
    """Whether a discriminator maps to a reference, and not to a schema's name."""
    return isinstance(mapped, str) and bool(re.search(r"[#/]|\.(json|ya?ml)$", mapped))
