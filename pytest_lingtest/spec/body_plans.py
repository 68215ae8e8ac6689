"""What a spec says of a body that is not one JSON value, as plain data that an export can store.

`run/checks/other_bodies.py` follows a plan. Its keys, each left out where it does not apply:

    due          the types of a file, where this wildcard is ours and not the author's
    is_wildcard  the media type has a `*`
    has_rules    the schema says more than that the body is text or bytes
    is_promised  it describes a value, for which neither an empty body nor a file can stand
    text         the schema, if it admits a scalar; `is_string` if that can only be a string
    lists        schemas for the list of a stream's items, one of which must fit
    events       the same for each event or, unless `is_whole`, for its data; and `contents`, see `_contents`
    xml          the layout of `schema`
"""

from collections.abc import Callable
from typing import Any

from pytest_lingtest.spec.keywords import FILE_TYPES, ITEM_SCHEMA, UNIONS, json_type, listed_values, types_of
from pytest_lingtest.spec.media import bare_type, body_kind, has_rules, is_file
from pytest_lingtest.spec.model import Media, Schema
from pytest_lingtest.spec.schemas import Schemas
from pytest_lingtest.spec.xml_layouts import XmlLayouts

_SCALARS = frozenset({"string", "integer", "number", "boolean"})
_EVENT_FIELDS = frozenset({"event", "data", "id", "retry", "comment"})
# Generators for Java and .NET describe the class that carries a download or a reply, and not what is sent.
_CARRIER_FIELDS = frozenset({"inputStream", "absolutePath", "statusCodeValue", "fileDownloadName", "canSeek"})


class BodyPlans:
    """`embed` gives a schema the form in which it is stored."""

    def __init__(self, schemas: Schemas, embed: Callable[[Schema], Any] = lambda it: it, prefix: str = "") -> None:
        self.layouts = XmlLayouts(schemas, embed, prefix)
        self._schemas, self._embed = schemas, embed
        self._plans: dict[int, tuple[Media, dict[str, Any]]] = {}

    def of(self, media: Media) -> dict[str, Any]:
        with self._schemas.lock:
            if id(media) not in self._plans:
                plan = {key: value for key, value in self._plan(media).items() if value or key == "schema"}
                self._plans[id(media)] = (media, plan)
            return self._plans[id(media)][1]

    def _plan(self, media: Media) -> dict[str, Any]:
        schema, flat = media.schema, self._schemas.flatten(media.schema)
        if is_file(media, self._schemas) or not any(map(self._has_rules, self._alternatives(flat))):
            return {"due": flat.get(FILE_TYPES)}
        kind, types = body_kind(media.media_type), self._types(flat)
        is_wildcard, is_structured = "*" in bare_type(media.media_type), types != {"string"}
        if is_wildcard and self._is_vague(flat):
            return {"has_rules": True}
        plan = {
            "has_rules": True,
            "is_wildcard": is_wildcard,
            "is_promised": self._is_promised(media, types),
            "text": self._embed(schema) if types & _SCALARS and kind not in ("lines", "events") else None,
            "is_string": not is_structured,
        }
        if is_structured and (is_wildcard or kind == "lines"):
            plan["lists"] = [self._embed(it) for it in self._lists(schema, flat)]
        if is_structured and (is_wildcard or kind == "events"):
            plan["events"] = self._events(schema, flat)
        if is_wildcard or kind == "xml":
            plan |= {"xml": self.layouts.of_root(schema) or {"types": []}, "schema": self._embed(schema)}
        return plan

    def _alternatives(self, flat: dict[str, Any]) -> list[dict[str, Any]]:
        """A schema, and the branches of its unions at any depth."""
        branches = (self._schemas.flatten(branch) for union in UNIONS for branch in flat.get(union, ()))
        return [flat, *(found for branch in branches for found in self._alternatives(branch))]

    def _has_rules(self, alternative: dict[str, Any]) -> bool:
        """A union of bare strings names the formats that a document may have, and says no more than one would."""
        own = {key: value for key, value in alternative.items() if key not in UNIONS}
        return has_rules(Media("*/*", own), self._schemas)

    def _types(self, flat: dict[str, Any]) -> set[str]:
        found = {name for it in self._alternatives(flat) for name in types_of(it) or map(json_type, listed_values(it))}
        return found - {"null"} or ({"string"} if flat.keys() & {"pattern", "minLength", "maxLength"} else set())

    def _names(self, flat: dict[str, Any]) -> set[str]:
        return {
            name for it in self._alternatives(flat) for key in ("properties", "required") for name in it.get(key, ())
        }

    def _is_vague(self, flat: dict[str, Any]) -> bool:
        """Whether it is what generators write where they do not know what is sent, or for bytes."""
        if _is_list(flat):
            return self._schemas.flatten(flat.get("items", True)).get("format") in ("byte", "binary")
        names, values = self._names(flat), self._schemas.flatten(flat.get("additionalProperties", True))
        is_bare = not (names or "type" in values or self._types(flat) - {"object"})
        return is_bare or not names.isdisjoint(_CARRIER_FIELDS)

    def _is_promised(self, media: Media, types: set[str]) -> bool:
        """A stream or a CSV file with no items is empty, and some frameworks send nothing for null."""
        if "string" in types or (types and self._schemas.admits_null(media.schema)):
            return False
        return "*" in bare_type(media.media_type) or body_kind(media.media_type) == "xml"

    def _lists(self, schema: Schema, flat: dict[str, Any]) -> list[Schema]:
        """Before `itemSchema`, authors described either the list or one item."""
        each: Schema = {"type": "array", "items": schema}
        return [schema] if ITEM_SCHEMA in flat else [schema, each] if _is_list(flat) else [each]

    def _events(self, schema: Schema, flat: dict[str, Any]) -> dict[str, Any] | None:
        item = flat.get("items", True) if _is_list(flat) else schema
        one = self._schemas.flatten(item)
        names = self._names(one)
        if ITEM_SCHEMA in flat:
            is_whole = names <= _EVENT_FIELDS and self._types(one) <= {"object"}
        elif self._is_vague(one):
            return None
        else:
            is_whole = "data" in names and names <= _EVENT_FIELDS
        schemas = [item, *([schema] if item is not schema and ITEM_SCHEMA not in flat else [])]
        plan = {"schemas": [*map(self._embed, schemas)], "is_whole": is_whole}
        # A payload may be an envelope with a `data` of its own, and only `itemSchema` says that it is not.
        return plan | {"contents": self._contents(item), "may_be_data": ITEM_SCHEMA not in flat} if is_whole else plan

    def _contents(self, item: Schema) -> list[tuple[Any, Any]]:
        """For each kind of event, its schema, and the `contentSchema` of its data or None."""
        flat = self._schemas.flatten(item)
        branches = [branch for union in UNIONS for branch in flat.get(union, ())] or [item]
        found = [(branch, self._content(self._schemas.flatten(branch)) or self._content(flat)) for branch in branches]
        if not any(content for _, content in found):
            return []
        return [(self._embed(branch), self._embed(content) if content else None) for branch, content in found]

    def _content(self, event: dict[str, Any]) -> Schema | None:
        data = self._schemas.flatten(event.get("properties", {}).get("data", True))
        is_json = body_kind(data.get("contentMediaType", "application/json")) == "json"
        return data.get("contentSchema") if is_json and "contentEncoding" not in data else None


def _is_list(flat: dict[str, Any]) -> bool:
    return "array" in types_of(flat) or "items" in flat
