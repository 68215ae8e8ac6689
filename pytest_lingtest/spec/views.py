"""A schema as it applies in one direction, reduced to its validation keywords."""

from collections import Counter
from typing import Any

from pytest_lingtest.spec import keywords, patterns
from pytest_lingtest.spec.definitions import Definitions
from pytest_lingtest.spec.dialect import Dialect
from pytest_lingtest.spec.formats import RESPONSE_FORMATS
from pytest_lingtest.spec.keywords import BROKEN, DEFS, UNCHECKED, UNIONS, WRITE_ONLY
from pytest_lingtest.spec.model import Direction, Schema
from pytest_lingtest.spec.subtypes import Subtypes

_INTEGER_RANGES = {"int32": (-(2**31), 2**31 - 1), "int64": (-(2**63), 2**63 - 1)}

_BASE64 = "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
_INHERITING = frozenset({"$ref", "allOf", "discriminator", *UNIONS})
_TAG_EXTENSIONS = ("x-discriminator-value", "x-ms-discriminator-value")
# Servers blank a secret, or mask it as Pydantic does. That is no leak.
_BLANK: list[Schema] = [{"enum": [[], {}]}, {"type": "string", "pattern": "^[*•]*$"}]


class View:
    def __init__(self, definitions: Definitions, direction: Direction, dialect: Dialect, subtypes: Subtypes) -> None:
        self.has_unevaluated = False
        self._definitions = definitions
        self._direction = direction
        self._warn = dialect.warn
        self._strict = dialect.strict
        self._subtypes = subtypes
        self._named: dict[str, tuple[Schema, list[str]]] = {}
        self._merged_names: dict[frozenset[object], str] = {}
        self._merged: dict[str, tuple[dict[str, Any], frozenset[str]]] = {}
        self._family_names: dict[frozenset[object], str] = {}
        self._families: dict[str, tuple[Schema, list[dict[str, Any]], frozenset[str], frozenset[str]]] = {}

    def closure(self, schema: Schema, most: int | None = None) -> tuple[Schema, dict[str, Schema | None]]:
        """A schema and the definitions that it needs, nearest first. Those after the first `most` are None."""
        root = self._of_value(schema)
        found: dict[str, Schema | None] = {}
        pending = keywords.references_in(root)
        for name in pending:
            if name in found:
                continue
            if most is not None and len(found) >= most:
                found[name] = None
                continue
            if name not in self._named:
                view = self._of_definition(name)
                self._named[name] = (view, keywords.references_in(view))
            found[name], further = self._named[name]
            pending += further
        return root, found

    def _of_definition(self, name: str) -> Schema:
        if name in self._families:
            return self._family_view(*self._families[name])
        return self._merged_view(name) if name in self._merged else self._of(self._definitions.definition(name))

    def _of_value(self, schema: Schema) -> Schema:
        """The view of a whole value's schema. A parent stands for its subtypes there, and not where one extends it."""
        if self._direction == "request" or not isinstance(schema, dict) or schema.keys().isdisjoint(_INHERITING):
            return self._of(schema)
        return self._of_family(schema, self._subtypes.of(schema))

    def _of_choice(self, schema: Schema, hidden: frozenset[str], used: frozenset[str] = frozenset()) -> Schema:
        """The view of a branch or a subtype. `used` names the tags that have chosen it."""
        discriminator = self._direction == "response" and self._definitions.flatten(schema).get("discriminator")
        if not discriminator or discriminator["propertyName"] in used:
            return self._of(schema, hidden)
        return self._of_family(schema, [*filter(self._subtypes.is_plain, self._subtypes.of(schema))], hidden, used)

    def _of_family(
        self,
        schema: Schema,
        subtypes: list[dict[str, Any]],
        hidden: frozenset[str] = frozenset(),
        used: frozenset[str] = frozenset(),
    ) -> Schema:
        if not subtypes:
            return self._of(schema, hidden)
        key = keywords.parts_of(schema) | {(hidden, used, len(subtypes))}
        name = self._family_names.setdefault(key, f"family-{len(self._families)}-")
        self._families.setdefault(name, (schema, subtypes, hidden, used))
        return {"$ref": DEFS + name}

    def _family_view(
        self, schema: Schema, subtypes: list[dict[str, Any]], hidden: frozenset[str], used: frozenset[str]
    ) -> Schema:
        """A subtype's tag picks it. Any other value must fit the parent or, if that is closed, some subtype."""
        flatten = self._definitions.flatten
        parent, is_bare = flatten(schema), isinstance(schema, dict) and schema.keys() == {"$ref"}
        name = parent["discriminator"]["propertyName"]
        whole = [it if is_bare and "discriminator" in flatten(it) else {"allOf": [it, schema]} for it in subtypes]
        views = [self._of_choice(it, hidden, used | {name}) for it in whole]
        claimed = [self._tags(it, parent) for it in subtypes]
        own, reference = self._of(schema, hidden), self._definitions.reference_of(schema)
        own_tags = self._tags({"$ref": reference}, parent) if reference else []
        is_closed = any(parent.get(keyword, True) is not True for keyword in keywords.CLOSING)
        otherwise = _default(parent, subtypes, views) or ({"anyOf": [own, *views]} if is_closed else own)
        rules = _by_tag(name, [*claimed, own_tags], [*views, own], otherwise)
        return {"allOf": [*rules, own, *self._known_tags(parent, [*claimed, own_tags])] if self._strict else rules}

    def _tags(self, member: Schema, family: dict[str, Any]) -> list[Any]:
        written = self._definitions.resolve(member) if self._direction == "response" else None
        stated = [written[key] for key in _TAG_EXTENSIONS if isinstance(written, dict) and key in written]
        tags = tags_of(member, family, self._definitions)
        return tags + [tag for tag in stated if tag not in tags]

    def _known_tags(self, family: dict[str, Any], claimed: list[list[Any]]) -> list[Schema]:
        """By the letter, a tag that picks no schema is wrong."""
        discriminator, known = family["discriminator"], [tag for tags in claimed for tag in tags]
        if not known or "defaultMapping" in discriminator:
            return []
        return [{"properties": {discriminator["propertyName"]: {"enum": known}}}]

    def _of(self, schema: Schema, hidden: frozenset[str] = frozenset()) -> Schema:
        """`hidden` names the properties that an enclosing schema keeps out of this direction."""
        if not isinstance(schema, dict) or schema.get("$ref", "").removeprefix(DEFS) in self._merged:
            return schema
        if "allOf" in schema or "required" in schema or "oneOf" in schema or "anyOf" in schema:
            hidden |= self._hidden(schema)
        if ("allOf" in schema or "$ref" in schema) and self._must_merge(schema, hidden):
            # The merged schema gets a name, since it may contain itself.
            name = self._merged_names.setdefault(hidden | keywords.parts_of(schema), f"merged-{len(self._merged)}-")
            self._merged.setdefault(name, (schema, hidden))
            return {"$ref": DEFS + name}
        return self._validation_keywords(schema, hidden)

    def _validation_keywords(self, schema: dict[str, Any], hidden: frozenset[str]) -> dict[str, Any]:
        kept = {key: value for key, value in schema.items() if not keywords.is_annotation(key)}
        applied = {key: kept.pop(key) for key in keywords.SAME_VALUE if key in kept}
        view = keywords.with_children(kept, self._of_value)
        for keyword, members in applied.items():
            if keyword in keywords.LISTS:
                of_member = self._of if keyword == "allOf" else self._of_choice
                view[keyword] = [of_member(member, hidden) for member in members]
            else:
                view |= keywords.with_children({keyword: members}, self._of)
        if hidden and "required" in view:
            view["required"] = [name for name in view["required"] if name not in hidden]
        if view.get("additionalProperties") is False and not self._strict:
            self._admit_branch_properties(schema, view)
        if "discriminator" in (schema := self._definitions.with_discriminator(schema)):
            self._dispatch(schema, view)
        self._patterns(view)
        if self._direction == "response":
            self._forbid_write_only(schema, view)
            self._allow_for_unchecked(schema, view)
        self.has_unevaluated |= "unevaluatedProperties" in view or "unevaluatedItems" in view
        self._format(view)
        return view

    def _forbid_write_only(self, schema: dict[str, Any], view: dict[str, Any]) -> None:
        """The rule replaces the property's own, whose mismatches would quote the secret."""
        for name, written in schema.get("properties", {}).items():
            flat = self._definitions.flatten(written)
            if "writeOnly" in flat and "readOnly" not in flat:
                blank = [*_BLANK, *([{"type": "null"}] if self._definitions.admits_null(written) else [])]
                leak = {} if self._strict else {"not": {"anyOf": blank}}
                view["properties"][name] = {"not": {WRITE_ONLY: True, **leak}}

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
        # A parent that a discriminator sends on to its subtypes cannot have been meant to refuse their properties.
        closed += [it for it in members if "discriminator" in it and it.get("unevaluatedProperties") is False]
        if closed and BROKEN in flatten(schema):
            return True
        if self._strict:
            return False
        return any(one.get("properties", {}).keys() != flatten(schema).get("properties", {}).keys() for one in closed)

    def _merged_view(self, name: str) -> Schema:
        schema, hidden = self._merged[name]
        view = self._validation_keywords(self._definitions.flatten(schema), hidden)
        return {"anyOf": [view, {"type": "null"}]} if self._definitions.admits_null(schema) else view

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
        written, branches = schema[union], view[union] if self._strict else view.pop(union)
        claimed = [self._tags(branch, schema) for branch in written]
        otherwise = _default(schema, written, branches) or {"anyOf": branches}
        rules = _by_tag(schema["discriminator"]["propertyName"], claimed, branches, otherwise)
        if self._strict and all(tags or keywords.is_null(it) for tags, it in zip(claimed, written, strict=True)):
            further = [self._tags(subtype, schema) for branch in written for subtype in self._subtypes.of(branch)]
            rules += self._known_tags(schema, claimed + further)
        view["allOf"] = [*view.get("allOf", ()), *rules]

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
        if name == "byte" and self._strict:
            view.setdefault("pattern", _BASE64)
        if name and self._direction == "response" and name not in RESPONSE_FORMATS and not self._strict:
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


def _default(family: dict[str, Any], members: list[Any], views: list[Schema]) -> Schema | None:
    """The view of the member that `defaultMapping` names."""
    wanted = {"$ref": family["discriminator"].get("defaultMapping")}
    return views[members.index(wanted)] if wanted in members else None


def _by_tag(name: str, claimed: list[list[Any]], views: list[Schema], otherwise: Schema) -> list[Schema]:
    """Rules that hold a value to the one view that claims its tag."""
    claims = Counter(repr(tag) for tags in claimed for tag in tags)
    rules: list[Schema] = []
    known = []
    for own, view in zip(claimed, views, strict=True):
        if tags := [tag for tag in own if claims[repr(tag)] == 1]:
            rules.append({"if": _tagged(name, tags), "then": view})
            known += tags
    return [*rules, {"if": _tagged(name, known), "else": otherwise}]


def _tagged(name: str, tags: list[Any]) -> Schema:
    return {"type": "object", "required": [name], "properties": {name: {"enum": tags}}} if tags else False
