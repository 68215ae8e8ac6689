"""A schema in any OpenAPI dialect, rewritten as well-formed JSON Schema 2020-12.

Where a strict reading differs from what the author clearly meant, the meaning wins, since the strict reading would
report false failures; a `strict` dialect keeps to the letter. A keyword with an invalid value is dropped.
"""

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from pytest_lingtest.spec import keywords
from pytest_lingtest.spec.dynamic_scope import Bindings, DynamicUse
from pytest_lingtest.spec.keywords import BROKEN, DEFS, SELF_REQUIRED, UNCHECKED, flag, is_annotation, number
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.references import References, SpecError, dynamic_name, is_reference
from pytest_lingtest.spec.scopes import BUNDLE_KEY, SCOPING, Target

_TEXTS = frozenset({"title", "description", "format", "pattern", "contentMediaType", "contentEncoding"})
_FLAGS = frozenset({"readOnly", "writeOnly", "deprecated", "uniqueItems"})
_NUMERIC = frozenset({*keywords.COUNTS, *keywords.BOUNDS, "multipleOf"})
_BESIDE_REF = frozenset({"nullable", "x-nullable", "readOnly", "writeOnly", "description"})
_HOLDERS = keywords.NESTING | {"dependencies"}
_NESTING = _HOLDERS | {"dependentRequired", "contentSchema"}
_VALUES = frozenset({"enum", "example", "x-example", "examples", "default"})
_NULL_MARKS = frozenset({"nullable", "x-nullable", "allOf"})
_NOT_KEPT = frozenset({"x-nullable", BROKEN, UNCHECKED})
_PLAIN = _TEXTS | _FLAGS | _NUMERIC | {"type", "example", "examples", "default"}
_SCALARS = frozenset({"string", "integer", "number", "boolean"})
_MAX_ENUM_SIZE = 1_000_000  # characters
_MAX_INSTANCES = 10_000
_REJECT_NULL = ("$ref", "allOf", "oneOf", "anyOf", "not", "const", "if")


class Dialect:
    """Converts schemas. Each reference gets a name in `targets`; what it points at is converted when asked for."""

    def __init__(self, references: References, warn: Callable[[str], None], *, strict: bool = False) -> None:
        self.strict = strict
        self.targets: dict[str, Target] = {}
        self.titles: dict[str, str] = {}
        self.broken: list[str] = []
        self.warn = warn
        self.references = references
        self._names: dict[tuple[object, ...], str] = {}
        self._dynamic_use = DynamicUse(references)
        self._bindings: Bindings = {}
        self._bindings_of: dict[str, Bindings] = {}
        self._seen: set[int] = set()
        self._aliases: dict[tuple[object, ...], str] = {}
        version = str(references.root.get("openapi", "2"))
        self._ref_has_siblings = not version.startswith(("2", "3.0")) and version != "3"
        self.components = "#/definitions/" if "swagger" in references.root else "#/components/schemas/"

    def convert(self, node: Any, where: str) -> Schema:
        self._seen, self._bindings = set(), {}
        return self._convert(node, where)

    def convert_target(self, name: str) -> Schema:
        target = self.targets[name]
        self._seen = set()
        self._bindings = self.references.dynamic_anchors_around(target) | self._bindings_of.get(name, {})
        return self._convert(target.node, target.place)

    def name(self, target: Target) -> str:
        """The name of a target's definition, where no dynamic anchor is bound."""
        if (key := target[1:]) in self._names:
            return self._names[key]
        if isinstance(target.node, dict) and len(target.node) == 1:
            self.references.follow(target.node)  # Raises if bare references lead nowhere, or back to this one.
        title = title_of(target)
        if title and target.place == self.components + title and re.fullmatch(r"[\w.-]+", title, re.ASCII):
            name = title
        else:
            name = re.sub(r"[^\w.-]+", "_", title or "schema", flags=re.ASCII) + "-" + _digest(target.place)
        self.targets[name] = target
        if title:
            self.titles[name] = title
        self._names[key] = name
        return name

    def example(self, written: Any) -> Any:
        try:
            found = self.references.follow(written)
        except SpecError:
            return None
        is_named = isinstance(found, dict) and "value" in found and found.keys() <= {"value", "summary", "description"}
        return found["value"] if is_named else found

    def _convert(self, node: Any, where: str) -> Schema:
        if not isinstance(node, dict):
            return node if isinstance(node, bool) else self._shorthand(node, where)
        if id(node) in self._seen and not _HOLDERS.isdisjoint(node):
            return self._alias(node, where)
        self._seen.add(id(node))
        if "$ref" in node and len(node) == 1:
            return self._reference(node, "$ref", where)
        if _PLAIN.issuperset(node) and isinstance(kind := node.get("type"), str) and kind in _SCALARS:
            return _plain_keywords(node)  # as most are
        if SCOPING.isdisjoint(node):
            return self._keywords(node, where)
        outer = self._bindings
        self._bindings = self.references.dynamic_anchors(node) | outer
        schema = self._keywords(node, where)
        self._bindings = outer
        return schema

    def _keywords(self, holder: dict[str, Any], where: str) -> Schema:
        node = holder
        if "$ref" in node and not self._ref_has_siblings:
            node = {key: value for key, value in node.items() if key == "$ref" or key in _BESIDE_REF}
        schema = _plain_keywords(node)
        if self.strict and isinstance(node.get("enum"), list):  # neither retyped, nor dropped for being empty
            schema["enum"] = node["enum"]
        if "type" not in schema and isinstance(written := node.get("type"), str | list) and written not in ("any", []):
            self._leave_unchecked(schema, where, f'"{str(written)[:40]}" is not a type, so any type is allowed there')
        if not _NESTING.isdisjoint(node):
            self._sub_schemas(node, schema, where)
        if "enum" in schema or "const" in schema:
            self._allowed_values(schema, where)
        if "properties" in node or "required" in node:
            _required(node, schema)
        if "discriminator" in node:
            self._discriminator(node["discriminator"], schema)
        if "$dynamicRef" in node:
            schema["allOf"] = [self._reference(holder, "$dynamicRef", where), *schema.get("allOf", ())]
        if "$ref" in node:
            schema = self._reference(holder, "$ref", where) | schema
        if self.strict:
            return schema if self._ref_has_siblings else _with_null_type(node, schema)
        return _or_null(schema) if _says_nullable(node) else schema

    def _alias(self, node: dict[str, Any], where: str) -> Schema:
        """A YAML alias becomes a reference, or aliases of aliases would multiply."""
        name = self._aliases.setdefault((id(node), _described(self._bindings)), f"alias-{len(self._aliases)}-")
        self.targets[name] = Target(node, where, ())
        self._bindings_of[name] = self._bindings
        return {"$ref": DEFS + name}

    def _allowed_values(self, schema: dict[str, Any], where: str) -> None:
        for keyword in ("enum", "const"):
            if keyword in schema and keywords.size_of(schema[keyword], _MAX_ENUM_SIZE) > _MAX_ENUM_SIZE:
                self._leave_unchecked(schema, where, f"its {keyword} is too large, so it is not checked")
                del schema[keyword]
        is_lenient_array = schema.get("type") == "array" and not self.strict
        if is_lenient_array and not any(isinstance(value, list) for value in schema.get("enum", [[]])):
            _enum_to_items(schema)

    def _leave_unchecked(self, schema: dict[str, Any], where: str, problem: str) -> None:
        self.warn(f"{where}: {problem}")
        schema[UNCHECKED] = [*schema.get(UNCHECKED, ()), f"{where}: {problem}"]

    def _shorthand(self, node: Any, where: str) -> Schema:
        """`name: string`, where `name: {type: string}` was meant."""
        if not isinstance(node, str) or node == "any":
            return True
        if named := keywords.type_names(node):
            return {"type": named[0]}
        return {UNCHECKED: [f'{where}: "{node[:60]}" is not a schema']}

    def _sub_schemas(self, node: dict[str, Any], schema: dict[str, Any], where: str) -> None:
        for keyword, value in node.items():
            if keyword not in _NESTING:
                continue
            if keyword in keywords.MAPS and isinstance(value, dict):
                schema[keyword] = self._by_name(value, schema, where)
            elif keyword in keywords.LISTS and value and isinstance(value, list | dict):
                members = value if isinstance(value, list) else [value]
                schema[keyword] = [self._convert(member, where) for member in members]
            elif keyword == "items" and isinstance(value, list) and value:
                self._tuple(node, schema, where)
            elif (keyword in keywords.SINGLES or keyword == "contentSchema") and isinstance(value, dict | bool | str):
                schema[keyword] = self._convert(value, where)
            elif keyword in ("dependencies", "dependentRequired") and isinstance(value, dict):
                for name, needed in value.items():
                    if isinstance(needed, list):
                        schema.setdefault("dependentRequired", {})[name] = list(dict.fromkeys(map(str, needed)))
                    else:
                        schema.setdefault("dependentSchemas", {})[name] = self._convert(needed, where)

    def _by_name(self, members: dict[str, Any], schema: dict[str, Any], where: str) -> dict[str, Schema]:
        if isinstance(members.get("$ref"), str):
            try:
                members = self.references.follow(members)
            except SpecError as error:
                self.warn(f"{where}: {error}")
                schema[BROKEN] = str(error)
                return {}
        return {name: self._convert(member, where) for name, member in members.items()} if type(members) is dict else {}

    def _tuple(self, node: dict[str, Any], schema: dict[str, Any], where: str) -> None:
        schema["prefixItems"] = [self._convert(item, where) for item in node["items"]]
        if "additionalItems" in node:
            schema["items"] = self._convert(node["additionalItems"], where)

    def _discriminator(self, written: Any, schema: dict[str, Any]) -> None:
        """Always `{"propertyName": ..., "mapping": {tag: reference}}`, and perhaps a `defaultMapping`."""
        written = {"propertyName": written} if isinstance(written, str) else written
        if not isinstance(written, dict) or not isinstance(written.get("propertyName"), str):
            return
        listed = written["mapping"].items() if isinstance(written.get("mapping"), dict) else ()
        mapping = {tag: reference for tag, to in listed if (reference := self._mapped(to))}
        schema["discriminator"] = {"propertyName": written["propertyName"], "mapping": mapping}
        if "defaultMapping" in written and (reference := self._mapped(written["defaultMapping"])):
            schema["discriminator"]["defaultMapping"] = reference

    def _mapped(self, to: Any) -> str | None:
        try:
            return DEFS + self._bound_name(self.references.lookup(to if is_reference(to) else f"{self.components}{to}"))
        except SpecError:
            return None  # A mapping is only a hint; the branches themselves are still validated.

    def _reference(self, holder: dict[str, Any], keyword: str, where: str) -> dict[str, Any]:
        try:
            target = self.references.lookup(holder[keyword], holder)
            if keyword == "$dynamicRef":
                target = self._bindings.get(dynamic_name(holder[keyword], target) or "", target)
            return {"$ref": DEFS + self._bound_name(target)}
        except SpecError as error:
            self.broken.append(str(error))
            self.warn(f"{where}: {error}")
            return {BROKEN: str(error)}

    def _bound_name(self, target: Target) -> str:
        """The name of a target's definition, with the dynamic anchors that are bound here."""
        plain = self.name(target)
        if not self._bindings or not self._dynamic_use.reaches_dynamic_reference(target.node):
            return plain
        name = f"{plain}-{_digest(_described(self._bindings))}"
        if name not in self.targets and len(self._bindings_of) > _MAX_INSTANCES:
            raise SpecError("its dynamic anchors are bound in too many ways to check")
        self.targets[name], self._bindings_of[name] = target, self._bindings
        if plain in self.titles:
            self.titles[name] = self.titles[plain]
        return name


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _described(bindings: Bindings) -> str:
    return " ".join(sorted(target.place for target in bindings.values()))


def title_of(target: Target) -> str | None:
    """What the author calls a schema: its key among the components, or its file's name."""
    file, tokens = target.file, target.tokens
    if tokens[:1] == (BUNDLE_KEY,) and len(tokens) > 1:
        file, tokens = tokens[1], tokens[2:]
    if tokens[-2:-1] in (("schemas",), ("definitions",), ("$defs",)) or (file and len(tokens) == 1):
        return tokens[-1]
    return PurePosixPath(file).stem if file and not tokens else None


def _plain_keywords(node: dict[str, Any]) -> dict[str, Any]:
    schema: dict[str, Any] = {}
    if "type" in node and (types := keywords.type_names(node["type"])):
        schema["type"] = types[0] if len(types) == 1 else types
    for keyword, value in node.items():
        if keyword in _TEXTS:
            if isinstance(value, str) and value:
                schema[keyword] = value
        elif keyword in _FLAGS:
            if flag(value):
                schema[keyword] = True
        elif keyword in _NUMERIC:
            schema |= _numeric(keyword, node)
        elif keyword in ("default", "const", "xml") or (keyword.startswith("x-") and keyword not in _NOT_KEPT):
            schema[keyword] = value
    if node.get("type") == "file":
        schema["format"] = "binary"
    if node.get("format") == "int-or-string":
        schema["type"] = ["string", "integer"]
    if not _VALUES.isdisjoint(node):
        _listed_values(node, schema)
    return schema


def _numeric(keyword: str, node: dict[str, Any]) -> dict[str, Any]:
    """A count, a bound or `multipleOf`, if its value is valid."""
    if (value := number(node[keyword])) is None:
        return {}
    if keyword in keywords.COUNTS:
        return {keyword: int(value)} if 0 <= value < 2**63 else {}
    if keyword == "multipleOf":
        return {keyword: value} if value > 0 else {}
    strict = "exclusive" + keyword.capitalize()
    return {strict if flag(node.get(strict)) else keyword: value}


def _listed_values(node: dict[str, Any], schema: dict[str, Any]) -> None:
    types = keywords.types_of(schema)
    if isinstance(node.get("enum"), list) and node["enum"]:
        schema["enum"] = [retyped(value, types) for value in node["enum"]]
    examples = [node[key] for key in ("example", "x-example") if key in node]
    if isinstance(listed := node.get("examples"), list):
        examples += listed
    elif isinstance(listed, dict):
        examples += [named["value"] for named in listed.values() if isinstance(named, dict) and "value" in named]
    if examples:
        schema["examples"] = [retyped(example, types) for example in examples]
    if "default" in schema:
        schema["default"] = retyped(schema["default"], types)


def retyped(value: Any, types: list[str]) -> Any:
    """A scalar in the type that its schema names, where only quotes were forgotten or added."""
    if not types or keywords.json_type(value) in types or isinstance(value, dict | list | None):
        return value
    if not isinstance(value, str):
        return json.dumps(value) if set(types) <= {"string", "null"} else value
    if "boolean" in types and value.lower() in ("true", "false"):
        return value.lower() == "true"
    parsed = number(value) if "integer" in types or "number" in types else None
    return value if parsed is None else parsed


def _enum_to_items(schema: dict[str, Any]) -> None:
    """An array never equals a scalar, so an `enum` of scalars on an array was meant for its items."""
    items = schema.get("items", True)
    listed = {"enum": [retyped(value, keywords.types_of(items)) for value in schema.pop("enum")]}
    schema["items"] = listed | items if isinstance(items, dict) else listed


def _required(node: dict[str, Any], schema: dict[str, Any]) -> None:
    """The list, with the properties that say `required: true` of themselves."""
    listed = node.get("required")
    names = [str(name) for name in listed if not isinstance(name, dict | list)] if isinstance(listed, list) else []
    if isinstance(properties := node.get("properties"), dict):
        # Such a flag is no valid OpenAPI, so it guides requests but is not required of a response.
        flagged = [name for name, item in properties.items() if isinstance(item, dict) and item.get("required") is True]
        if flagged:
            schema[SELF_REQUIRED] = flagged
    if names:
        schema["required"] = list(dict.fromkeys(names))


def _says_nullable(node: dict[str, Any]) -> bool:
    if _NULL_MARKS.isdisjoint(node):
        return False
    if flag(node.get("nullable")) or flag(node.get("x-nullable")):
        return True
    members = node.get("allOf")
    # allOf: [{$ref: ...}, {nullable: true}] is how people get round the rule on keywords beside $ref.
    return isinstance(members, list) and any(
        isinstance(member, dict)
        and flag(member.get("nullable"))
        and all(is_annotation(key) or key in ("nullable", "type", "example") for key in member)
        for member in members
    )


def _or_null(schema: dict[str, Any]) -> dict[str, Any]:
    if any(keyword in schema for keyword in _REJECT_NULL):
        outer = {key: value for key, value in schema.items() if is_annotation(key) and key != "discriminator"}
        inner = {key: value for key, value in schema.items() if key not in outer}
        return {"anyOf": [inner, {"type": "null"}], **outer}
    if (types := keywords.types_of(schema)) and "null" not in types:
        schema["type"] = [*types, "null"]
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema


def _with_null_type(node: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """By the letter of OpenAPI 3.0, `nullable` adds to the `type` beside it, and overrides no other keyword."""
    if (flag(node.get("nullable")) or flag(node.get("x-nullable"))) and (types := keywords.types_of(schema)):
        schema["type"] = list(dict.fromkeys([*types, "null"]))
    return schema
