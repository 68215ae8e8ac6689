"""Judges a body that is not one JSON value: nothing, a file, text, XML or a stream.

What the spec says of it comes as a plan from `spec/body_plans.py`. Exported tests get a copy of this module, so it
imports only the standard library and its like.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from pytest_lingtest.run.checks.streams import events, parse_json, records
from pytest_lingtest.run.checks.xml_values import NotXml, Unreadable, WrongElement, XmlReader, parse_xml

Plan = Mapping[str, Any]

_MAX_FAULTS = 100
_FILE_TYPES = re.compile(
    r"(image|audio|video|font)/.*|text/html|application/(pdf|g?zip|octet-stream|msword|vnd\.(ms-|openxml|oasis).*)"
)
# Servers send these beside the events that a spec describes.
_HOUSEKEEPING = re.compile(r"ping|heartbeat|keep-?alive|connect(ed)?|open|close|done|end|error", re.IGNORECASE)
_LAST_DATA = "[DONE]"


class Fault(NamedTuple):
    """The fields of a `Failure`."""

    message: str
    fault: str
    pointer: str | None = ""
    expected: str | None = None
    actual: str | None = None
    check: str = "body"


class Body(NamedTuple):
    """`kind` is "json", "lines", "events", "xml" or "other", by the media type. `text` decodes the content."""

    status: int
    media_type: str
    kind: str
    headers: Any
    content: bytes
    text: Callable[[], str]


@dataclass(frozen=True)
class BodyJudge:
    """`faults(schema, value)` validates one value."""

    faults: Callable[[Any, Any], list[Fault]]
    layouts: Mapping[str, Any]
    strict: bool
    on_unchecked: Callable[[str], object] = lambda _: None
    max_depth: int = 256

    def judge(self, plans: Sequence[Plan], body: Body) -> list[Fault]:
        """`plans` has that of the body's media type or, for an empty body with none, each that may apply."""
        if not body.content.strip() and body.kind not in ("lines", "events"):
            return self._empty(plans, body)
        try:
            return list(islice(self._of_its_kind(plans[0], body), _MAX_FAULTS))
        except Unreadable as error:
            self.on_unchecked(str(error))
        except RecursionError:
            self.on_unchecked("a body is nested too deeply to check")
        return []

    def _of_its_kind(self, plan: Plan, body: Body) -> Iterable[Fault]:
        if "due" in plan and self._is_no_file(body):
            return [_wrong_type(plan["due"], body)]
        if not plan.get("has_rules"):
            return []
        if not plan.get("is_wildcard") or self._is_held_to_it(body):
            if body.kind == "lines" and "lists" in plan:
                return self._lines(plan, body)
            if body.kind == "events" and "events" in plan:
                return self._events(plan["events"], body)
            if body.kind == "xml" and "xml" in plan:
                return self._xml(plan, body)
            if "text" in plan and (body.kind == "json" or _is_text(plan, body)):
                return self._text(plan["text"], body)
            if plan.get("is_wildcard") and plan.get("is_promised") and _FILE_TYPES.fullmatch(body.media_type):
                return [_wrong_type("JSON", body)]
        raise Unreadable(f"a body came as {body.media_type or 'no media type'}, which cannot be read by its schema")

    def _is_held_to_it(self, body: Body) -> bool:
        """Generators copy the schema of the success to every status, though errors have another body or none."""
        return self.strict or 200 <= body.status < 300

    def _is_no_file(self, body: Body) -> bool:
        """A file comes under any type in practice, but JSON that is not offered as a download is an error message."""
        disposition = body.headers.get("content-disposition", "").lower()
        is_download = "attachment" in disposition or "filename" in disposition
        return self.strict or (body.kind == "json" and not is_download)

    def _empty(self, plans: Sequence[Plan], body: Body) -> list[Fault]:
        if not self._is_held_to_it(body):
            return []
        if all(plan.get("is_promised") for plan in plans):
            return [Fault("the body is empty, where the spec promises a value", "empty")]
        return self._text(plans[0]["text"], body) if len(plans) == 1 and "text" in plans[0] else []

    def _closest(self, readings: Iterable[tuple[Any, Any]]) -> list[Fault]:
        """The faults of the value that fits its schema best. A wrong type at the top suggests a wrong reading."""
        judged = []
        for schema, value in readings:
            if not (found := self.faults(schema, value)):
                return []
            judged.append(found)
        return min(judged, key=lambda found: found[0].fault in ("type", "/* type", "/data type"))

    def _text(self, schema: Any, body: Body) -> list[Fault]:
        text = _without_mark(body.text())
        values = [text.strip(), text, *_parsed(text.lower() if text.strip() in ("True", "False") else text)]
        return self._closest((schema, value) for value in values)

    def _lines(self, plan: Plan, body: Body) -> list[Fault]:
        items = []
        for index, record in enumerate(records(_without_mark(body.text()))):
            try:
                items.append(parse_json(record))
            except ValueError as error:
                return [Fault(f"the item is not JSON: {error}", "/* not_json", f"/{index}")]
        return self._closest((schema, items) for schema in plan["lists"])

    def _events(self, plan: Plan, body: Body) -> Iterator[Fault]:
        judge, index = self._event if plan.get("is_whole") else self._data, -1
        for index, event in enumerate(events(_without_mark(body.text()))):
            is_aside = event["data"] == _LAST_DATA or _HOUSEKEEPING.fullmatch(event.get("event", ""))
            if self.strict or not is_aside or (plan.get("is_whole") and event["data"] != _LAST_DATA):
                yield from _below(str(index), "*", judge(plan, event))
        if index < 0 and re.search(r"^(?!:|data|event|id|retry)\S.*", _without_mark(body.text()), re.MULTILINE):
            yield Fault("the body is not an event stream", "not_events")
        elif index < 0:
            self.on_unchecked("an event stream sent no event to check")

    def _data(self, plan: Plan, event: dict[str, Any]) -> list[Fault]:
        """Before OpenAPI 3.2 a schema usually describes what `data` holds."""
        values = [*_parsed(event["data"]), event["data"]]
        return _below("data", "data", self._closest((it, value) for it in plan["schemas"] for value in values))

    def _event(self, plan: Plan, event: dict[str, Any]) -> list[Fault]:
        parsed = _parsed(event["data"])
        readings = [event, *(event | {"data": value} for value in parsed)]
        if not self.strict:  # Authors give `id` the type that it has in their code.
            readings += [one | {"id": value} for one in readings for value in _parsed(event.get("id", ""))]
        if plan.get("may_be_data"):
            readings += [value for value in parsed if isinstance(value, dict) and "data" in value]
        if found := self._closest((schema, one) for schema in plan["schemas"] for one in readings):
            return found
        wanted = [schema for branch, schema in plan.get("contents", ()) if not self.faults(branch, event)]
        if not wanted or None in wanted:
            return []
        if not parsed:
            return [Fault("the event's data is not JSON", "/data not_json", "/data")]
        return _below("data", "data", self._closest((schema, parsed[0]) for schema in wanted))

    def _xml(self, plan: Plan, body: Body) -> list[Fault]:
        if "text" in plan and not self._text(plan["text"], body):
            return []  # A string may stand for the whole document.
        has_charset = "charset=" in body.headers.get("content-type", "").lower()
        reader = XmlReader(self.layouts, lambda schema, value: len(self.faults(schema, value)), strict=self.strict)
        try:
            root = parse_xml(body.content, body.text() if has_charset else None, self.max_depth)
            return self.faults(plan["schema"], reader.document(root, plan["xml"]))
        except NotXml as error:
            return [Fault(f"the body is not XML: {error}", "not_xml")]
        except WrongElement as error:
            wanted, got = error.args
            return [Fault(f"expected the element {wanted}, got {got}", "element", "", wanted, got)]


def _wrong_type(wanted: str, body: Body) -> Fault:
    got = body.media_type or "none"
    return Fault(f"expected {wanted}, got {got}", got, None, wanted, got, "content_type")


def _is_text(plan: Plan, body: Body) -> bool:
    """A type of its own, such as application/jwt, may be text too."""
    if body.media_type.startswith("text/") or not body.media_type:
        return True
    return bool(plan.get("is_string")) and body.content.isascii() and not _FILE_TYPES.fullmatch(body.media_type)


def _without_mark(text: str) -> str:
    return text.removeprefix("\ufeff")


def _parsed(text: str) -> list[Any]:
    """The JSON value in a text, if there is one."""
    with suppress(ValueError):
        return [parse_json(text)]
    return []


def _below(token: str, place: str, faults: list[Fault]) -> list[Fault]:
    """The faults of a part, as those of the whole."""
    return [
        it._replace(pointer=f"/{token}{it.pointer}", fault=f"/{place}{'' if it.fault[:1] == '/' else ' '}{it.fault}")
        for it in faults
    ]
