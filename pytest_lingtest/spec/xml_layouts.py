"""How the values of a schema are laid out in XML, as plain data that an export can store."""

import re
from collections.abc import Callable
from typing import Any

from pytest_lingtest.spec.keywords import UNIONS, json_type, listed_values, parts_of, types_of
from pytest_lingtest.spec.model import Schema
from pytest_lingtest.spec.schemas import Schemas

Layout = dict[str, Any]

_MAX_LAYOUTS = 50_000
_COMPOSING = frozenset({"$ref", "allOf", *UNIONS})
_IMPLIED_TYPES = {"properties": "object", "required": "object", "items": "array"}


class XmlLayouts:
    """A schema that may contain itself has its layout in `table`, and others name it by its key there.

    `embed` gives a schema the form in which it is stored.
    """

    def __init__(self, schemas: Schemas, embed: Callable[[Schema], Any], prefix: str = "") -> None:
        self.table: dict[str, Layout] = {}
        self._schemas, self._embed, self._prefix = schemas, embed, prefix
        self._keys: dict[frozenset[object], str] = {}
        self._listed: list[tuple[str, Schema]] = []

    def of_root(self, schema: Schema) -> Layout:
        layout = self._layout(schema)
        while len(self.table) < len(self._listed):
            key, listed = self._listed[len(self.table)]
            self.table[key] = self._layout(listed)
        # A name that is inherited is the parent's, and a subtype may well have its own.
        own = self._schemas.resolve(schema)
        if name := _name(_hints(own)) if "options" not in layout else None:
            layout["root_names"] = [name, *filter(None, [not self._schemas.strict and self._schemas.name_of(schema)])]
        return layout

    def _of(self, schema: Schema) -> Layout | str:
        if not isinstance(schema, dict) or _COMPOSING.isdisjoint(schema):
            return self._layout(schema)
        if (parts := parts_of(schema)) not in self._keys:
            if len(self._keys) > _MAX_LAYOUTS:
                return {"unreadable": "the schemas of an XML body combine in too many ways to check"}
            self._keys[parts] = f"{self._prefix}{self._schemas.name_of(schema) or 'schema'}-{len(self._keys)}"
            self._listed.append((self._keys[parts], schema))
        return self._keys[parts]

    def _layout(self, schema: Schema, *, is_subtype: bool = False) -> Layout:
        flat = self._schemas.flatten(schema)
        if "prefixItems" in flat:
            return {"unreadable": "an XML body is not checked against prefixItems"}
        hints, types = _hints(flat), self._types(flat)
        options = [] if is_subtype else self._options(schema, flat)
        others = flat.get("additionalProperties")
        layout = {
            "types": types,
            "nullable": bool(types) and self._schemas.admits_null(schema),
            "name": _name(hints),
            "is_renamed": _name(_hints(schema)) is not None,
            "has_hints": bool(hints),
            "namespace": hints.get("namespace") if isinstance(hints.get("namespace"), str) else None,
            "node": _node(flat),
            "wrapped": "array" in types and (hints.get("wrapped") is True or hints.get("nodeType") == "element"),
            "properties": {name: self._of(item) for name, item in flat.get("properties", {}).items()},
            "required": flat.get("required"),
            "others": self._of(others) if isinstance(others, dict) else None,
            "items": self._of(flat["items"]) if "items" in flat else None,
            "options": options,
            "schema": self._embed(schema) if options else None,
        }
        return {key: value for key, value in layout.items() if value}

    def _options(self, schema: Schema, flat: dict[str, Any]) -> list[Layout | str]:
        """The layouts of a union's branches, or of a parent and its subtypes."""
        for union in UNIONS:
            if union in flat:
                rest = {key: value for key, value in flat.items() if key not in (union, "discriminator")}
                return [self._of({"allOf": [rest, branch]}) for branch in flat[union]]
        family = [{"allOf": [subtype, schema]} for subtype in self._schemas.subtypes(schema)]
        return [self._layout(member, is_subtype=True) for member in (*family, schema)] if family else []

    def _types(self, flat: dict[str, Any]) -> list[str]:
        """A union has those of its branches that are scalars, by which an attribute is read."""
        implied = [name for keyword, name in _IMPLIED_TYPES.items() if keyword in flat]
        if named := types_of(flat) or [*map(json_type, listed_values(flat))] or implied:
            return list(dict.fromkeys(named))
        branches = (self._schemas.flatten(branch) for union in UNIONS for branch in flat.get(union, ()))
        return sorted({name for branch in branches for name in self._types(branch)} - {"array", "object"})


def _hints(schema: Schema) -> dict[str, Any]:
    hints = schema.get("xml") if isinstance(schema, dict) else None
    return hints if isinstance(hints, dict) else {}


def _name(hints: dict[str, Any]) -> str | None:
    """Without a prefix. Generators from JAXB leave "##default" there, which is no name."""
    found = re.fullmatch(r"(?:[\w.-]+:)?([^\W\d][\w.-]*)", str(hints.get("name", "")))
    return found[1] if found else None


def _node(flat: dict[str, Any]) -> str | None:
    hints = _hints(flat)
    if hints.get("attribute") is True or hints.get("nodeType") == "attribute":
        return "attribute"
    if hints.get("nodeType") in ("text", "cdata") or hints.get("x-text") or hints.get("x-ms-text"):
        return "text"
    return "none" if hints.get("nodeType") == "none" else None
