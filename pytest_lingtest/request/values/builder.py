"""Proposes values for a schema, the most natural first, and keeps those that it accepts."""

import copy
import json
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, Self

from pytest_lingtest.request.values import plausible, scalars
from pytest_lingtest.request.values.branches import is_read_only, property_schema
from pytest_lingtest.request.values.examples import prepared
from pytest_lingtest.spec import keywords
from pytest_lingtest.spec.merge import merge
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.spec.views import tags_of
from pytest_lingtest.text.jsontext import compact_json

_MAX_STEPS = 5000
_MAX_LEVELS = 24
_MAX_MISSES = 60
_TRIES_A_BRANCH = 8
_TYPE_SIGNS = {
    "object": ("properties", "required", "additionalProperties", "patternProperties", "minProperties"),
    "array": ("items", "prefixItems", "minItems", "contains"),
    "string": ("pattern", "minLength", "maxLength"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}


class Unfillable(Exception):
    """No valid value was found. The text says for what, and why."""


class _Exhausted(Exception):
    """The search is too large to finish."""


@dataclass
class _Progress:
    steps: int = 0
    reason: str | None = None


@dataclass(eq=False, repr=False)
class _Position:
    """Where a value is wanted. `above` identifies the schemas that are being filled around it."""

    names: tuple[str, ...]
    lean: bool
    above: tuple[int, ...] = ()
    progress: _Progress = field(default_factory=_Progress)

    def inside(self, name: str) -> Self:
        return type(self)((*self.names, name), self.lean, self.above, self.progress)

    def beneath(self, shape: int) -> Self:
        return type(self)(self.names, self.lean, (*self.above, shape), self.progress)

    def spend(self, steps: int = 1) -> None:
        self.progress.steps += steps
        if self.progress.steps > _MAX_STEPS:
            raise _Exhausted

    def fail(self, problem: str) -> None:
        """The first problem met is the deepest, and so the most telling."""
        name = ".".join(filter(None, self.names))
        self.progress.reason = self.progress.reason or (f'"{name}" {problem}' if name else f"it {problem}")


class Values:
    """Values for requests. They are plain JSON: nothing in them is escaped."""

    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas

    def value(
        self,
        schema: Schema,
        name: str = "",
        *,
        lean: bool = False,
        examples: Iterable[Any] = (),
        suits: Callable[[Any], bool] = lambda value: True,
    ) -> Any:
        """Required properties, and unless `lean` the optional ones that have an example.

        `examples` come before the schema's own, and `suits` can turn down a valid value.
        """
        position = _Position((name,), lean)
        try:
            found = chain(self._usable(schema, examples, lean), self._valid(schema, position))
            for value in filter(suits, islice(found, _MAX_MISSES)):
                return copy.deepcopy(value)
        except (_Exhausted, RecursionError):
            position.progress.reason = None
            position.fail("needs a value too large to write in a case")
        position.fail("has no value that can be sent")
        raise Unfillable(position.progress.reason)

    def examples(self, schema: Schema, given: Iterable[Any] = ()) -> Iterator[Any]:
        """The given examples and the schema's own, without those that break it."""
        return self.usable(schema, chain(given, self._schemas.flatten(schema).get("examples", ())))

    def usable(self, schema: Schema, examples: Iterable[Any]) -> Iterator[Any]:
        """These examples, without those that break the schema."""
        return self._usable(schema, examples, lean=False)

    def _usable(self, schema: Schema, examples: Iterable[Any], lean: bool) -> Iterator[Any]:
        for example in examples:
            value = prepared(example, schema, self._schemas, lean=lean)
            if value is not None and self._schemas.is_valid(schema, value, "request"):
                yield value

    def _valid(self, schema: Schema, position: _Position) -> Iterator[Any]:
        position.spend()
        flat = self._schemas.flatten(schema)
        if flat.get("not") == {}:
            return position.fail("has a schema that allows no value")
        if keywords.BROKEN in flat:
            return position.fail(f"has no schema: {flat[keywords.BROKEN]}")
        yield from self._usable(schema, flat.get("examples", ()), position.lean)
        is_nested = len(position.names) > 1
        if is_nested and flat.get("examples") == [None] and self._schemas.is_valid(schema, None, "request"):
            yield None
        if flat.get("default") is not None:
            yield from self._usable(schema, [flat["default"]], position.lean)
        shape = id(flat.get("properties") or flat)  # It stays the same under a wrapper such as `nullable`.
        if shape in position.above or len(position.above) > _MAX_LEVELS:
            position.fail("must contain itself without end")
        else:
            yield from self._accepted(schema, flat, position.beneath(shape))
        if is_nested and self._schemas.is_valid(schema, None, "request"):
            yield None
        return position.fail(f"has no value that we can find for {_constraints(flat)}")

    def _accepted(self, schema: Schema, flat: dict[str, Any], position: _Position) -> Iterator[Any]:
        unconstrained = flat is schema and all(key == "type" or keywords.is_annotation(key) for key in flat)
        misses = 0
        for value in self._proposals(self._tagged(schema, flat), position):
            if unconstrained or self._schemas.is_valid(schema, value, "request"):
                yield value
            elif (misses := misses + 1) > _MAX_MISSES:
                return
            position.spend()

    def _proposals(self, flat: dict[str, Any], position: _Position) -> Iterator[Any]:
        if "const" in flat or "enum" in flat:
            yield from sorted(keywords.listed_values(flat), key=lambda value: (value is None, value == ""))
        elif union := next((key for key in keywords.UNIONS if key in flat), None):
            yield from self._alternatives(flat, union, position)
        elif "if" in flat:
            rest = {key: value for key, value in flat.items() if key not in ("if", "then", "else")}
            for parts in ([], [flat["if"], flat.get("then", True)], [flat.get("else", True)]):
                combined = self._schemas.flatten({"allOf": [rest, *parts]})
                yield from islice(self._proposals(combined, position), _TRIES_A_BRANCH)
        else:
            for kind in _kinds(flat):
                if kind in ("object", "array"):
                    yield from (self._objects if kind == "object" else self._arrays)(flat, position)
                elif kind == "string" and plausible.holds_json(flat):
                    yield from self._json_texts(flat, position)
                else:
                    yield from scalars.proposals(kind, flat, position.names[-1])

    def _json_texts(self, flat: dict[str, Any], position: _Position) -> Iterator[str]:
        """For a string that holds JSON: an object, unless `contentSchema` says otherwise."""
        inner = flat.get("contentSchema", True)
        is_open = all(key != "examples" and keywords.is_annotation(key) for key in self._schemas.flatten(inner))
        for value in self._valid({"type": "object"} if is_open else inner, position):
            text = compact_json(value)
            text = b64encode(text.encode(errors="replace")).decode() if plausible.is_base64(flat) else text
            yield text.ljust(flat.get("minLength", 0))

    def _alternatives(self, flat: dict[str, Any], union: str, position: _Position) -> Iterator[Any]:
        """Values that fit one branch alone come first, since a server may not heed a discriminator."""
        rest = {key: value for key, value in flat.items() if key not in (union, "discriminator", "examples")}
        ambiguous = []
        for branch in flat[union]:
            position.spend()
            own = self._schemas.flatten(branch)
            if id(own) in position.above or keywords.BROKEN in own:
                continue
            combined = self._schemas.flatten(merge(rest, own))
            if "discriminator" in flat and (tags := tags_of(branch, flat, self._schemas)):
                combined = self._with_tag(combined, flat["discriminator"]["propertyName"], tags[0])
            shown = self._usable(branch, [*own.get("examples", ()), own.get("default")], position.lean)
            made = self._proposals(combined, position.beneath(id(own)))
            for value in islice(chain(() if "discriminator" in flat else shown, made), _TRIES_A_BRANCH):
                others = (other for other in flat[union] if other is not branch and union == "oneOf")
                if any(self._schemas.is_valid(other, value, "request") for other in others):
                    ambiguous.append(value)
                else:
                    yield value
        yield from ambiguous
        if ambiguous:
            position.progress.reason = None
            position.fail("must fit exactly one oneOf branch, and every value that we can find fits several")

    def _tagged(self, schema: Schema, flat: dict[str, Any]) -> dict[str, Any]:
        """A schema that inherits a discriminator names itself in it. The parent stands for its first child."""
        if "discriminator" not in flat or any(union in flat for union in keywords.UNIONS):
            return flat
        name, mapping = flat["discriminator"]["propertyName"], flat["discriminator"]["mapping"]
        title, reference = self._schemas.name_of(schema), self._schemas.reference_of(schema)
        for tag, target in mapping.items():
            if target == reference:
                return self._with_tag(flat, name, tag)
        declared = self._schemas.resolve({"$ref": reference}) if reference else schema
        if mapping and isinstance(declared, dict) and "discriminator" in declared:
            tag, target = next(iter(mapping.items()))
            return self._with_tag(merge(self._schemas.flatten({"$ref": target}), flat), name, tag)
        shown = self._schemas.flatten(flat.get("properties", {}).get(name, True)).keys() & {"examples", "default"}
        return self._with_tag(flat, name, title) if title and not shown else flat

    def _with_tag(self, flat: dict[str, Any], name: str, tag: Any) -> dict[str, Any]:
        properties = flat.get("properties", {})
        if not self._schemas.is_valid(properties.get(name, True), tag, "request"):
            return flat
        required = list(dict.fromkeys([*flat.get("required", ()), name]))
        return flat | {"properties": properties | {name: {"const": tag}}, "required": required}

    def _objects(self, flat: dict[str, Any], position: _Position) -> Iterator[dict[str, Any]]:
        properties = flat.get("properties", {})
        writable = [name for name, item in properties.items() if not is_read_only(item, self._schemas)]
        needed = [*flat.get("required", ()), *flat.get(keywords.SELF_REQUIRED, ())]
        needed = [name for name in needed if name not in properties or name in writable]
        base = self._grown({}, needed, flat, position)
        if base is None:
            return
        spare = [name for name in writable if name not in base]
        for name in chain(spare, self._invented_names(flat, position)):
            if len(base) >= flat.get("minProperties", 0):
                break
            base = self._grown(base, [name], flat, position) or base
        if not position.lean:
            shown = {name: value for name in spare for value in islice(self.examples(properties[name]), 1)}
            if shown and (full := self._grown(base | shown, list(shown), flat, position)):
                yield _in_order(full, properties)
        yield _in_order(base, properties)
        # Further values differ in one property, to tell oneOf branches or unique items apart.
        for name in spare:
            if name not in base and (grown := self._grown(base, [name], flat, position)):
                yield _in_order(grown, properties)
        for name in base:
            for other in islice(self._valid(property_schema(flat, name), position.inside(name)), 1, None):
                yield _in_order(base | {name: other}, properties)

    def _grown(self, base: dict[str, Any], names: list[str], flat: dict[str, Any], position: _Position) -> Any:
        """An object with these properties too, and those that they call for; None if one cannot be filled."""
        result, pending, seen = dict(base), list(names), set()
        for name in pending:
            if name not in result:
                reason = position.progress.reason
                found = list(islice(self._valid(property_schema(flat, name), position.inside(name)), 1))
                if not found:
                    return None
                result[name], position.progress.reason = found[0], reason
            if name not in seen:
                seen.add(name)
                pending += flat.get("dependentRequired", {}).get(name, ())
                pending += self._schemas.flatten(flat.get("dependentSchemas", {}).get(name, True)).get("required", ())
        return result

    def _invented_names(self, flat: dict[str, Any], position: _Position) -> Iterator[str]:
        rules = [{"pattern": pattern} for pattern in flat.get("patternProperties", ())] or [{}]
        for rule in rules:
            names = {"allOf": [{"type": "string"}, rule, flat.get("propertyNames", True)]}
            yield from self._valid(names, position.inside("key"))

    def _arrays(self, flat: dict[str, Any], position: _Position) -> Iterator[list[Any]]:
        items, least = flat.get("items", True), flat.get("minItems", 0)
        position.spend(least)
        leading = [*flat.get("prefixItems", ())]
        head = [value for schema in leading for value in islice(self._valid(schema, position), 1)]
        if "contains" in flat:
            count, matching = flat.get("minContains", 1), self._valid({"allOf": [items, flat["contains"]]}, position)
            position.spend(count)
            head += [*islice(matching, count)] if flat.get("uniqueItems") else [*islice(matching, 1)] * count
            if flat.get("maxContains") == count:  # by type, since one type may have no value that is left
                kinds = _kinds(self._schemas.flatten(items))
                items = {"anyOf": [{"allOf": [items], "type": kind, "not": flat["contains"]} for kind in kinds]}
        wanted = min(max(least, 1), flat.get("maxItems", least + 1)) - len(head)
        if wanted <= 0:
            yield head[: flat.get("maxItems")]
            return
        tail: list[Any] = []
        for value in self._valid(items, position):
            if value is None and not least:
                break
            if not flat.get("uniqueItems"):
                position.spend(wanted * (len(json.dumps(value)) // 50))
                yield head + [value] * wanted
            elif value not in head and value not in tail:
                tail.append(value)
                if len(tail) >= wanted:
                    yield head + tail[-wanted:]
        if len(head) >= least:
            yield head


def _kinds(flat: dict[str, Any]) -> list[str]:
    """The types to try: those named, or else the one that the other keywords suggest."""
    if named := keywords.types_of(flat):
        return sorted(named, key=lambda name: name == "null")
    suggested = [kind for kind, signs in _TYPE_SIGNS.items() if any(sign in flat for sign in signs)]
    shown = [keywords.json_type(example) for example in flat.get("examples", ()) if example is not None]
    return [*suggested, *shown][:1] or ["string", "integer", "boolean", "object"]


def _in_order(value: dict[str, Any], properties: dict[str, Any]) -> dict[str, Any]:
    return {name: value[name] for name in properties if name in value} | value


def _constraints(flat: dict[str, Any]) -> str:
    plain = [f"{key} {value}" for key, value in flat.items() if not isinstance(value, dict | list)]
    plain = [words[:70] for words in plain if not keywords.is_annotation(words.partition(" ")[0])]
    nested = [f"its {key}" for key in ("enum", *keywords.UNIONS, "not", "required") if key in flat]
    return ", ".join([*plain, *nested]) or "its schema"
