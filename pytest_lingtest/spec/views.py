"""A schema as it applies in one direction, reduced to its validation keywords."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import date
from functools import lru_cache
from typing import Any

from pytest_lingtest.spec import keywords, patterns
from pytest_lingtest.spec.definitions import Definitions
from pytest_lingtest.spec.keywords import BROKEN, DEFS, UNCHECKED, UNIONS
from pytest_lingtest.spec.model import Direction, Schema

_INTEGER_RANGES = {"int32": (-(2**31), 2**31 - 1), "int64": (-(2**63), 2**63 - 1)}

_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_TIME = re.compile(r"([01]\d|2[0-3]):[0-5]\d(:([0-5]\d|60)([.,]\d+)?)?([Zz]|[-+]\d\d(:?\d\d)?)?", re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


class View:
    def __init__(self, definitions: Definitions, direction: Direction, warn: Callable[[str], None]) -> None:
        self.has_unevaluated = False
        self._definitions = definitions
        self._direction = direction
        self._warn = warn
        self._named: dict[str, tuple[Schema, list[str]]] = {}
        self._merged_names: dict[frozenset[object], str] = {}
        self._merged: dict[str, tuple[dict[str, Any], frozenset[str]]] = {}

    def closure(self, schema: Schema, most: int | None = None) -> tuple[Schema, dict[str, Schema | None]]:
        """A schema and the definitions that it needs, nearest first. Those after the first `most` are None."""
        root = self._of(schema)
        found: dict[str, Schema | None] = {}
        pending = keywords.references_in(root)
        for name in pending:
            if name in found:
                continue
            if most is not None and len(found) >= most:
                found[name] = None
                continue
            if name not in self._named:
                view = self._merged_view(name) if name in self._merged else self._of(self._definitions.definition(name))
                self._named[name] = (view, keywords.references_in(view))
            found[name], further = self._named[name]
            pending += further
        return root, found

    def _of(self, schema: Schema, hidden: frozenset[str] = frozenset()) -> Schema:
        """`hidden` names the properties that an enclosing schema keeps out of this direction."""
        if not isinstance(schema, dict) or schema.get("$ref", "").removeprefix(DEFS) in self._merged:
            return schema
        if "allOf" in schema or "required" in schema or "oneOf" in schema or "anyOf" in schema:
            hidden |= self._hidden(schema)
        if ("allOf" in schema or "$ref" in schema) and self._must_merge(schema, hidden):
            # The merged schema gets a name, since it may contain itself.
            name = self._merged_names.setdefault(hidden | _parts(schema), f"merged-{len(self._merged)}-")
            self._merged.setdefault(name, (schema, hidden))
            return {"$ref": DEFS + name}
        return self._validation_keywords(schema, hidden)

    def _validation_keywords(self, schema: dict[str, Any], hidden: frozenset[str]) -> dict[str, Any]:
        kept = {key: value for key, value in schema.items() if not keywords.is_annotation(key)}
        applied = {key: kept.pop(key) for key in ("allOf", *UNIONS) if key in kept}
        view = keywords.with_children(kept, self._of)
        view |= {key: [self._of(member, hidden) for member in members] for key, members in applied.items()}
        if hidden and "required" in view:
            view["required"] = [name for name in view["required"] if name not in hidden]
        if view.get("additionalProperties") is False:
            self._admit_branch_properties(schema, view)
        if "discriminator" in (schema := self._definitions.with_discriminator(schema)):
            self._dispatch(schema, view)
        self._patterns(view)
        if self._direction == "response":
            self._allow_for_unchecked(schema, view)
        self.has_unevaluated |= "unevaluatedProperties" in view or "unevaluatedItems" in view
        self._format(view)
        return view

    def _allow_for_unchecked(self, schema: dict[str, Any], view: dict[str, Any]) -> None:
        """Marks what is not checked. Such a part accepts too much, so no keyword may hold that against a value."""
        flatten, reasons = self._definitions.flatten, _unchecked(schema)
        if "oneOf" in view and any(_unchecked(flatten(branch)) for branch in schema["oneOf"]):
            view["allOf"] = [*view.get("allOf", ()), {"anyOf": view.pop("oneOf")}]
        for keyword in ("not", "if"):
            if keyword in schema and (inner := _unchecked(flatten(schema[keyword]))):
                reasons += inner
                del view[keyword]
        if not view.keys().isdisjoint(keywords.CLOSING) and BROKEN in flatten(schema):
            for keyword in keywords.CLOSING:
                view.pop(keyword, None)
        if reasons:
            view[UNCHECKED] = reasons

    def _hidden(self, schema: dict[str, Any]) -> frozenset[str]:
        flatten, mark = self._definitions.flatten, keywords.HIDDEN_BY[self._direction]
        flat = flatten(schema)
        required = [*flat.get("required", ())]
        properties = flat.get("properties", {})
        for branch in (flatten(branch) for union in UNIONS for branch in flat.get(union, ())):
            required += branch.get("required", ())
            own = branch.get("properties", {})  # a branch may describe what the whole requires
            properties = {name: own[name] for name in flat.get("required", ()) if name in own} | properties
        return frozenset(name for name in required if name in properties and flatten(properties[name]).get(mark))

    def _must_merge(self, schema: dict[str, Any], hidden: frozenset[str]) -> bool:
        """Whether the members, each validated alone, would reject what they describe together."""
        flatten = self._definitions.flatten
        members = [*map(flatten, schema.get("allOf", ()))]
        if "$ref" in schema:
            members.append(target := flatten({"$ref": schema["$ref"]}))
            if hidden and hidden.intersection(target.get("required", ())) - self._hidden(target):
                return True
        closed = [member for member in (schema, *members) if member.get("additionalProperties", True) is not True]
        if closed and BROKEN in flatten(schema):
            return True
        return any(one.get("properties", {}).keys() != flatten(schema).get("properties", {}).keys() for one in closed)

    def _merged_view(self, name: str) -> Schema:
        schema, hidden = self._merged[name]
        view = self._validation_keywords(self._definitions.flatten(schema), hidden)
        return {"anyOf": [view, {"type": "null"}]} if self._admits_null(schema) else view

    def _admits_null(self, schema: Schema) -> bool:
        """Flattening drops the null of a union, so it is looked for in the schema as written."""
        schema = self._definitions.resolve(schema)
        if not isinstance(schema, dict):
            return schema
        return (
            "null" in (keywords.types_of(schema) or ["null"])
            and all(map(self._admits_null, schema.get("allOf", ())))
            and all(any(map(self._admits_null, schema[union])) for union in UNIONS if union in schema)
        )

    def _admit_branch_properties(self, schema: dict[str, Any], view: dict[str, Any]) -> None:
        """A property that one of a closed schema's own branches describes is not an additional one."""
        for branch in (branch for union in UNIONS for branch in schema.get(union, ())):
            names = self._definitions.flatten(branch).get("properties", ())
            view["properties"] = dict.fromkeys(names, True) | view.get("properties", {})

    def _dispatch(self, schema: dict[str, Any], view: dict[str, Any]) -> None:
        """A known tag picks its branch, so branches may overlap. Any other value must fit at least one."""
        union = next((key for key in UNIONS if key in schema), None)
        if union is None:
            return
        name = schema["discriminator"]["propertyName"]
        branches = view.pop(union)
        claimed = [tags_of(written, schema, self._definitions) for written in schema[union]]
        claims = Counter(repr(tag) for tags in claimed for tag in tags)
        rules, known = [], []
        for own, branch in zip(claimed, branches, strict=True):
            if tags := [tag for tag in own if claims[repr(tag)] == 1]:
                rules.append({"if": _tagged(name, tags), "then": branch})
                known += tags
        view["allOf"] = [*view.get("allOf", ()), *rules, {"if": _tagged(name, known), "else": {"anyOf": branches}}]

    def _patterns(self, view: dict[str, Any]) -> None:
        if "pattern" in view:
            written = view.pop("pattern")
            if spelling := self._usable(written):
                view["pattern"] = spelling
        if "patternProperties" in view:
            members = {self._usable(pattern): item for pattern, item in view["patternProperties"].items()}
            if members.pop(None, None) is not None:
                for keyword in keywords.CLOSING:
                    view.pop(keyword, None)
            view["patternProperties"] = members

    def _usable(self, pattern: str) -> str | None:
        spelling = patterns.usable(pattern)
        if spelling is None:
            self._warn(_unusable(pattern))
        return spelling

    def _format(self, view: dict[str, Any]) -> None:
        name = view.get("format")
        if name in _INTEGER_RANGES and "integer" in keywords.types_of(view):
            lowest, highest = _INTEGER_RANGES[name]
            view.setdefault("minimum", lowest)
            view.setdefault("maximum", highest)
        if name and self._direction == "response" and name not in _RESPONSE_FORMATS:
            del view["format"]


def _unchecked(schema: dict[str, Any]) -> list[str]:
    """Why keywords at the top of a schema are not checked."""
    written = [*([schema["pattern"]] if "pattern" in schema else ()), *schema.get("patternProperties", ())]
    unusable = [_unusable(pattern) for pattern in written if patterns.usable(pattern) is None]
    return [*([schema[BROKEN]] if BROKEN in schema else ()), *schema.get(UNCHECKED, ()), *unusable]


def _unusable(pattern: str) -> str:
    return f"the pattern {pattern[:80]} does not compile, so it is not checked"


def tags_of(branch: Schema, union: dict[str, Any], definitions: Definitions) -> list[Any]:
    """The discriminator values that pick a branch: those mapped to it, those that it lists itself, or its name."""
    discriminator = union["discriminator"]
    reference = branch.get("$ref") if isinstance(branch, dict) else None
    mapped = [tag for tag, target in discriminator["mapping"].items() if target == reference]
    own = definitions.flatten(definitions.flatten(branch).get("properties", {}).get(discriminator["propertyName"], {}))
    listed = keywords.listed_values(own)
    if mapped:
        return [next((value for value in listed if str(value).lower() == tag and value != tag), tag) for tag in mapped]
    if len(listed) == 1:
        return list(listed)
    name = definitions.name_of(branch) if reference else None
    return [name] if name and name not in discriminator["mapping"] and (not listed or name in listed) else []


def _tagged(name: str, tags: list[Any]) -> Schema:
    return {"type": "object", "required": [name], "properties": {name: {"enum": tags}}} if tags else False


def _parts(schema: Schema) -> frozenset[object]:
    """What a schema is made of, whatever the order and nesting of its `allOf`."""
    if isinstance(schema, dict) and schema.keys() == {"allOf"}:
        return frozenset().union(*map(_parts, schema["allOf"]))
    return frozenset([(schema["$ref"],) if isinstance(schema, dict) and schema.keys() == {"$ref"} else id(schema)])


def _is_date(text: str) -> bool:
    try:
        return bool(_DATE.fullmatch(text) and date.fromisoformat(text))
    except ValueError:
        return False


_is_day = lru_cache(maxsize=1024)(_is_date)  # the times in a run's responses share few days


def _is_date_time(text: str) -> bool:
    return _is_day(text[:10]) and text[10:11] in ("T", "t", " ") and bool(_TIME.fullmatch(text[11:]))


def _is_uri(text: str) -> bool:
    """Relative references and templates pass, as does the empty text that stands for "not set"."""
    return not re.search(r"\s", text) or bool(re.match(r"[a-zA-Z][\w+.-]*://", text))


# Each allows the variants that well-behaved servers really send.
RESPONSE_CHECKS: dict[str, Callable[[str], bool]] = {
    "date": _is_date,
    "time": lambda text: bool(_TIME.fullmatch(text)),
    "date-time": _is_date_time,
    "uuid": lambda text: bool(_UUID.fullmatch(text)),
    "email": lambda text: not text or "@" in text[1:-1],
    "uri": _is_uri,
}
_RESPONSE_FORMATS = frozenset({*RESPONSE_CHECKS, "ipv4", "ipv6"})
