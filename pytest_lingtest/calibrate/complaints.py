"""What an error response says is wrong, and with which field."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from pytest_lingtest.generate.infer.slots import Slot
from pytest_lingtest.generate.infer.words import words
from pytest_lingtest.request.draft import Place
from pytest_lingtest.run.response import Response
from pytest_lingtest.text.record import ABSENT

_FIELD_KEYS = ("loc", "field", "pointer", "instancePath", "propertyPath", "property", "param", "path", "attr", "name")
_TEXT_KEYS = ("msg", "message", "detail", "details", "description", "reason", "error", "errors", "title", "messages")
_NOT_ABOUT_IT = re.compile(
    r"input|value|(\w*_)?url|type|code|errno|info|status\w*|trace\w*|stack|request\w*|time\w*|instance|path"
)
_LOCATIONS = frozenset({"body", "query", "querystring", "path", "header", "cookie"})
_VOLATILE = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b(?=[a-f]*\d)[0-9a-f]{12,}\b|\d{4}-\d\d-\d\d[T ][\d:.]+Z?"
    r"|(?<=id[:= ])\d+|(?<=id[:=] )\d+|(?<=#)\d+\b",
    re.IGNORECASE,
)
_LONGEST = 2000


@dataclass(frozen=True)
class Remark:
    """A sentence of the server's, and the field that it is filed under, if any."""

    text: str
    field: Place = ()


@dataclass(frozen=True)
class Complaint:
    remarks: tuple[Remark, ...] = ()

    @classmethod
    def of(cls, response: Response) -> Self:
        if response.json is not ABSENT:
            return cls(tuple(dict.fromkeys(_remarks(response.json, ())))[:50])
        text = response.text[:50_000]
        if "<" in text[:200]:
            text = html.unescape(re.sub(r"(?is)<(script|style).*?</\1>|<[^<>]*>", " ", text))
        return cls((Remark(" ".join(text.split())[:_LONGEST]),))

    def __str__(self) -> str:
        said = (f"{'.'.join(map(str, it.field))}: {it.text}" if it.field else it.text for it in self.remarks)
        return _VOLATILE.sub("…", " ".join("; ".join(filter(None, said)).split()))

    def about(self, slot: Slot) -> str:
        """What is said of a slot: under its name, or in a sentence that names it."""
        place = slot.place[1:]
        filed = [it.text for it in self.remarks if it.field and _is_same_place(it.field, place, slot)]
        named = [it.text for it in self.remarks if _names(it.text, slot.name) and _is_within(it.field, place)]
        return " ".join(filed or named)


def _remarks(value: Any, field: Place) -> Iterator[Remark]:
    if isinstance(value, str) and value.strip():
        yield Remark(value.strip()[:_LONGEST], field)
    elif isinstance(value, list):
        for item in value[:50]:
            yield from _remarks(item, field)
    elif isinstance(value, dict) and len(field) < 8:
        source = value["source"] if isinstance(value.get("source"), dict) else value
        key = next((key for key in _FIELD_KEYS if _is_field_name(key, source.get(key))), None)
        if key and any(text in value for text in (*_TEXT_KEYS, "code")):
            said = [value[text] for text in (*_TEXT_KEYS, "code") if isinstance(value.get(text), str)]
            yield Remark(" ".join(said[:2])[:_LONGEST], _place(source[key]))
            return
        for name, inner in value.items():
            is_text = (
                name in _TEXT_KEYS or "error" in name.lower() or name.endswith(("message", "detail", "violations"))
            )
            if is_text or (isinstance(inner, list | dict) and not name.startswith("request")):
                yield from _remarks(inner, field if is_text else (*field, *_place(name)))
            elif not _NOT_ABOUT_IT.fullmatch(name):
                yield from _remarks(inner, (*field, name))


def _is_field_name(key: str, value: Any) -> bool:
    """`path` and `name` as often hold the request's URL and the error's class."""
    if isinstance(value, list):
        return bool(value) and all(isinstance(step, str | int) for step in value)
    if not isinstance(value, str) or not value:
        return False
    if key == "path":
        return not value.startswith("/")
    return key != "name" or not value.endswith(("Error", "Exception"))


def _place(written: Any) -> Place:
    steps = written if isinstance(written, list) else re.findall(r"[^./\[\]#$]+", str(written))
    if len(steps) > 1 and steps[0] in _LOCATIONS:
        steps = steps[1:]
    elif isinstance(written, list):
        steps = [step for step in steps if step != "body"]
    return tuple(int(step) if re.fullmatch("[0-9]{1,9}", str(step)) else step for step in steps)


def _spelt(place: Place) -> list[str]:
    return ["".join(words(step)) for step in place if isinstance(step, str)]


def _is_same_place(field: Place, place: Place, slot: Slot) -> bool:
    """A validator may add steps of its own after a field's name, such as the member of a union that it tried."""
    said, own = _spelt(field), _spelt(place)
    is_leaf = not isinstance(slot.value, dict | list) or not slot.value
    return bool(said) and (
        own[-len(said) :] == said or said[-len(own) :] == own or (is_leaf and said[: len(own)] == own)
    )


def _is_within(field: Place, place: Place) -> bool:
    return not field or len(field) < len(place) or len(place) == 1


def _names(text: str, name: str) -> bool:
    wanted, said = "".join(words(name)), words(text)
    for start in range(len(said)):
        for end in range(start + 1, min(start + 5, len(said)) + 1):
            if "".join(said[start:end]) == wanted:
                return True
    return False
