"""Reads one operation, in any dialect, into the model."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, cast

from pytest_lingtest.spec import swagger
from pytest_lingtest.spec.accept import documented_accept, stated_accept
from pytest_lingtest.spec.dialect import Dialect, retyped
from pytest_lingtest.spec.examples import ExampleReader, with_examples_sorted
from pytest_lingtest.spec.keywords import ITEM_SCHEMA, flag, types_of
from pytest_lingtest.spec.model import Encoding, Link, Location, Media, Operation, Parameter, RequestBody, Response
from pytest_lingtest.spec.plain_paths import PlainPath, may_differ, plain_path, split_parameter
from pytest_lingtest.spec.references import References, SpecError
from pytest_lingtest.spec.templates import variables

_STYLES = {
    "path": ("simple", "label", "matrix", "spaceDelimited", "pipeDelimited", "tabDelimited"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"),
    "header": ("simple", "spaceDelimited", "pipeDelimited", "tabDelimited"),
    "cookie": ("form", "cookie"),
    "querystring": ("form",),
}
_BETWEEN_TYPES = re.compile(r",\s*(?=[\w*-]+/)")


class Entry(NamedTuple):
    """An operation as the document has it, with its path item."""

    method: str
    path: str
    node: Any
    item: dict[str, Any]


def mapping(node: Any) -> dict[str, Any]:
    return node if isinstance(node, dict) else {}


def text(node: Any) -> str:
    if isinstance(node, str):
        return node.strip()
    return "" if node is None or isinstance(node, dict | list) else str(node).strip()


def texts(node: Any) -> list[str]:
    return [text(item) for item in (node if isinstance(node, list) else [node]) if text(item)]


@lru_cache(maxsize=256)
def status_key(written: str) -> str | None:
    """A key such as "200", "2XX" or "default"; None for an extension or anything else."""
    key = written.strip().upper()
    return "default" if key == "DEFAULT" else key if re.fullmatch(r"[1-5]([0-9]{2}|XX)", key) else None


class OperationReader:
    def __init__(self, references: References, dialect: Dialect, link_target: Callable[[Any], str | None]) -> None:
        self._follow, self._object_at = references.follow, references.object_at
        self._root = references.root
        self._dialect = dialect
        self._examples = ExampleReader(references, dialect.warn)
        self._link_target = link_target
        self._is_swagger = "swagger" in references.root
        self._shared: dict[tuple[object, ...], Any] = {}
        self._where = ""

    def read(self, entry: Entry) -> Operation:
        """Never fails. A part that cannot be read costs only itself, and `read_error` says why."""
        self._where, path = f"{entry.method} {entry.path}", self.plain_path(entry)
        fields: dict[str, Any] = {"written_path": entry.path}
        try:
            node = self._object(entry.node, "the operation")
            fields |= self._metadata(node)
            self._dialect.broken.clear()
            try:
                fields |= self._request(path, node, entry.item)
            except SpecError as error:  # The responses to a request that a person wrote can still be checked.
                self._dialect.broken.insert(0, str(error))
                self._dialect.warn(f"{self._where}: {error}")
                fields["request_error"] = str(error)
            produces = self._media_types(node, "produces")
            fields["responses"] = self._responses(node, produces)
            fields["accept"] = fields.get("accept") or documented_accept(fields["responses"], produces)
            problem = self._dialect.broken[0] if self._dialect.broken else None
        except (SpecError, RecursionError) as error:
            problem = str(error) if isinstance(error, SpecError) else "it is nested too deeply to read"
            self._dialect.warn(f"{self._where}: {problem}")
            fields["request_error"] = problem
        return with_examples_sorted(Operation(entry.method, path.template, read_error=problem, **fields))

    def plain_path(self, entry: Entry) -> PlainPath:
        if not may_differ(entry.path):
            return PlainPath(entry.path)
        lists = (mapping(self._object_at(owner)).get("parameters") for owner in (entry.item, entry.node))
        declared = (self._object_at(one) for listed in lists if isinstance(listed, list) for one in listed)
        in_path = (one for one in declared if one.get("in") == "path")
        patterns = {text(it.get("name")): text(self._object_at(it.get("schema", it)).get("pattern")) for it in in_path}
        return plain_path(entry.path, patterns)

    def _object(self, node: Any, what: str) -> dict[str, Any]:
        found = self._follow(node)
        if not isinstance(found, dict):
            raise SpecError(f"{what} is not an object")
        return found

    def _metadata(self, node: dict[str, Any]) -> dict[str, Any]:
        security = node["security"] if isinstance(node.get("security"), list) else self._root.get("security")
        alternatives = [mapping(needed) for needed in security] if isinstance(security, list) else []
        return {
            "operation_id": text(node.get("operationId")) or None,
            "summary": text(node.get("summary")),
            "description": text(node.get("description")),
            "tags": tuple(dict.fromkeys(texts(node.get("tags")))),
            "deprecated": flag(node.get("deprecated")),
            "security": tuple(map(tuple, alternatives)),
            "public": isinstance(node.get("security"), list) and not any(alternatives),
            "scopes": {
                name: tuple(texts(scopes)) for needed in alternatives for name, scopes in needed.items() if scopes
            },
        }

    def _request(self, path: PlainPath, node: dict[str, Any], item: dict[str, Any]) -> dict[str, Any]:
        written = [it for owner in (item, node) for one in self._listed(owner) if (it := self._readable(one))]
        found = self._parameters(written)
        for whole in dict.fromkeys(part.whole for part in path.parts):
            declared = found.pop(("path", whole), Parameter(whole, "path", True, True, "simple", False))
            found |= {("path", part.name): part for part in split_parameter(declared, path.parts)}
        # The template decides which path parameters there are, whatever is declared.
        names = variables(path.template)
        parameters = [one for one in found.values() if one.location != "path" or one.name in names]
        undeclared = [name for name in names if ("path", name) not in found]
        parameters += [Parameter(name, "path", True, {"type": "string"}, "simple", False) for name in undeclared]
        body = node.get("requestBody") or swagger.upgraded_body(written, self._media_types(node, "consumes"))
        strays = tuple(one for one in found.values() if one.location == "path" and one.name not in names)
        for stray in strays:
            self._dialect.warn(f"{self._where}: the path has no {{{stray.name}}}, so that parameter is left out")
        fields = {"parameters": tuple(parameters), "stray_path_parameters": strays, "body": self._body(body)}
        if (accept := found.get(("header", "accept"))) and accept.required:
            own = next(one for one in reversed(written) if text(one.get("name")).lower() == "accept")
            return fields | {"accept": stated_accept(accept.examples, self._object_at(own.get("schema", own)))}
        return fields

    def _readable(self, parameter: Any) -> dict[str, Any] | None:
        try:
            return self._object(parameter, "a parameter")
        except SpecError as error:
            self._dialect.broken.append(str(error))
            self._dialect.warn(f"{self._where}: {error}, so that parameter is left out")
            return None

    def _parameters(self, written: list[dict[str, Any]]) -> dict[tuple[str, str], Parameter]:
        """By location and name, so that an operation's own replace those of its path."""
        found: dict[tuple[str, str], Parameter] = {}
        for one in written:
            location, name = text(one.get("in")).lower(), text(one.get("name"))
            if location in _STYLES and (name or location == "querystring"):
                key = name.lower() if location == "header" else name
                found[location, key] = self._parameter(one, name, cast(Location, location))
            elif location not in ("body", "formdata"):
                problem = f'the parameter "{name}" has no usable "in"' if name else "a parameter has no name"
                if flag(one.get("required")):
                    raise SpecError(problem)
                self._dialect.warn(f"{self._where}: {problem}, so it is left out")
        return found

    def _listed(self, owner: dict[str, Any]) -> list[Any]:
        listed = self._follow(owner.get("parameters")) or []
        if not isinstance(listed, list):
            raise SpecError('"parameters" is not a list')
        return [one for one in listed if one is not None]

    def _media_types(self, node: dict[str, Any], key: str) -> list[str]:
        return texts(node[key] if key in node else self._root.get(key))

    def _parameter(self, node: dict[str, Any], name: str, location: Location) -> Parameter:
        key = (id(node), name, location)
        if key in self._shared:
            return cast(Parameter, self._shared[key][1])
        written, broken = node, len(self._dialect.broken)
        if self._is_swagger or ("type" in node and "schema" not in node):
            node = swagger.upgraded_parameter(node)
        is_sent = "in" in node  # a response's header has no location
        media = next(iter(self._content(node.get("content"), is_sent=is_sent)), None)
        schema = media.schema if media else self._dialect.convert(node.get("schema", True), self._where)
        style = node["style"] if node.get("style") in _STYLES[location] else _STYLES[location][0]
        examples, named, _ = self._examples.read(node, None, is_sent=is_sent)
        if media:
            examples, named = examples + media.examples, {**named, **media.named_examples}
        parameter = Parameter(
            name=name,
            location=location,
            required=location == "path" or flag(node.get("required")),
            schema=schema,
            style=style,
            explode=flag(node.get("explode", style in ("form", "cookie", "deepObject"))),
            examples=tuple(retyped(example, types_of(schema)) for example in examples),
            description=text(node.get("description")),
            media_type=media.media_type if media else None,
            allow_reserved=flag(node.get("allowReserved")),
            deprecated=flag(node.get("deprecated")),
            named_examples={title: retyped(example, types_of(schema)) for title, example in named.items()},
            written=node,
        )
        if broken == len(self._dialect.broken):
            self._shared[key] = (written, parameter)
        return parameter

    def _body(self, written: Any) -> RequestBody | None:
        if not written:
            return None
        node = self._object(written, "the request body")
        media = self._content(node.get("content"), is_sent=True)
        return RequestBody(flag(node.get("required")), media, text(node.get("description"))) if media else None

    def _content(self, content: Any, *, is_sent: bool = False) -> tuple[Media, ...]:
        found = []
        for names, written in mapping(self._follow(content)).items():
            node = mapping(self._follow(written))
            schema = self._dialect.convert(node.get("schema", True), self._where)
            if "itemSchema" in node:
                items = self._dialect.convert(node["itemSchema"], self._where)
                whole = {"allOf": [schema]} if "schema" in node else {}
                schema = {"type": "array", "items": items, ITEM_SCHEMA: True, **whole}
            encodings = self._encodings(node) if is_sent else {}
            # People list several types under one key, as in an Accept header.
            for name in _BETWEEN_TYPES.split(names.strip()):
                examples, named, binary = self._examples.read(node, name, is_sent=is_sent)
                keys: dict[str, Any] = {"named_examples": named, "binary": binary, "written": node, **encodings}
                found.append(Media(name or "*/*", schema, examples, **keys))
        return tuple(found)

    def _encodings(self, node: dict[str, Any]) -> dict[str, Any]:
        """The fields of a `Media`."""
        leading = node["prefixEncoding"] if isinstance(node.get("prefixEncoding"), list) else ()
        return {
            "encoding": {name: self._encoding(how) for name, how in mapping(node.get("encoding")).items()},
            "prefix_encoding": tuple(map(self._encoding, leading)),
            "item_encoding": self._encoding(node["itemEncoding"]) if "itemEncoding" in node else None,
        }

    def _encoding(self, written: Any) -> Encoding:
        node = self._object_at(written)
        return Encoding(
            content_type=text(node.get("contentType")) or None,
            style=text(node.get("style")) or None,
            explode=flag(node["explode"]) if "explode" in node else None,
            allow_reserved=flag(node.get("allowReserved")),
            headers=self._headers(node.get("headers"))[0],
        )

    def _responses(self, node: dict[str, Any], produces: list[str]) -> dict[str, Response]:
        responses = {}
        for written, response in mapping(self._follow(node.get("responses"))).items():
            if (key := status_key(written)) is None:
                continue
            broken = len(self._dialect.broken)
            try:
                responses[key] = self._response(mapping(self._follow(response)), produces, key[0] != "2")
            except SpecError as error:
                responses[key] = Response(read_error=str(error))
            if problem := responses[key].read_error:
                self._dialect.warn(f"{self._where}: response {key}: {problem}")
                self._dialect.broken.append(problem)
            if not key.startswith("2"):
                del self._dialect.broken[broken:]  # The success can still be tested.
        return responses

    def _response(self, node: dict[str, Any], produces: list[str], is_error: bool) -> Response:
        key = (id(node), is_error, *produces)
        if key in self._shared:
            return cast(Response, self._shared[key][1])
        broken = len(self._dialect.broken)
        headers, problem = self._headers(node.get("headers"))
        content = node.get("content") or swagger.upgraded_content(node, produces, self._object_at, is_error=is_error)
        response = Response(
            description=text(node.get("description")),
            media=self._content(content),
            headers=headers,
            links=self._links(node.get("links") or node.get("x-links")),
            read_error=problem,
        )
        if broken == len(self._dialect.broken):
            self._shared[key] = (node, response)
        return response

    def _headers(self, written: Any) -> tuple[tuple[Parameter, ...], str | None]:
        """Those that can be read, and why another cannot. That must not cost the check of the body."""
        headers, problem = [], None
        try:
            named = mapping(self._follow(written))
        except SpecError as error:
            return (), str(error)
        for name, header in named.items():
            try:
                if name.lower() != "content-type":  # OpenAPI says to ignore it here
                    headers.append(self._parameter(mapping(self._follow(header)), name, "header"))
            except SpecError as error:
                problem = problem or str(error)
        return tuple(headers), problem

    def _links(self, written: Any) -> tuple[Link, ...]:
        nodes = map(self._object_at, mapping(written).values())
        return tuple(
            Link(key, mapping(node.get("parameters")), node.get("requestBody"))
            for node in nodes
            if (key := self._link_target(node))
        )
