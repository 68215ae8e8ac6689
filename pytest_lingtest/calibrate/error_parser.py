"""Splits an error response into messages, each with the field that it is about."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from pytest_lingtest.calibrate.error_wording import FIELD_KEYS, METADATA_KEY, OTHER_TEXT_KEY, TEXT_KEYS
from pytest_lingtest.model import words
from pytest_lingtest.request.data import Place
from pytest_lingtest.request.slots import Slot
from pytest_lingtest.run.response import Response
from pytest_lingtest.text.record import ABSENT

_LOCATIONS = frozenset({"body", "query", "querystring", "path", "header", "cookie"})
_VOLATILE = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b(?=[a-f]*\d)[0-9a-f]{12,}\b|\d{4}-\d\d-\d\d[T ][\d:.]+Z?"
    r"|(?<=id[:= ])\d+|(?<=id[:=] )\d+|(?<=#)\d+\b",
    re.IGNORECASE,
)
_LINK = re.compile(r"https?://\S+")
_MAX_TEXT = 2000
_MAX_MESSAGES = 50
_MAX_DEPTH = 8
_MAX_PAGE = 50_000
_MAX_NAME_WORDS = 5


@dataclass(frozen=True)
class Message:
    """A sentence of the server's, and the field that it is filed under, if any."""

    text: str
    field: Place = ()


@dataclass(frozen=True)
class ServerError:
    messages: tuple[Message, ...] = ()

    @classmethod
    def of(cls, response: Response) -> Self:
        if response.json is not ABSENT:
            said = [it for it in dict.fromkeys(_messages(response.json, ())) if not _LINK.fullmatch(it.text)]
            general = {it.text for it in said if not it.field}  # which details may repeat
            return cls(tuple(it for it in said if not it.field or it.text not in general)[:_MAX_MESSAGES])
        text = response.text[:_MAX_PAGE]
        if "<" in text[:200]:
            text = html.unescape(re.sub(r"(?is)<(script|style).*?</\1>|<[^<>]*>", " ", text))
        return cls((Message(" ".join(text.split())[:_MAX_TEXT]),))

    def __str__(self) -> str:
        said = (f"{'.'.join(map(str, it.field))}: {it.text}" if it.field else it.text for it in self.messages)
        return _VOLATILE.sub("…", " ".join("; ".join(filter(None, said)).split()))

    def as_taken(self) -> "ServerError":
        """For a refusal that is known to mean that something exists already."""
        said = self.messages or (Message(""),)
        return ServerError(tuple(Message(f"{it.text} (already exists)", it.field) for it in said))

    def about(self, slot: Slot) -> str:
        """What is said of a slot: under its name, or in a sentence that names it."""
        place = slot.place[1:]
        filed = [it.text for it in self.messages if it.field and _is_same_place(it.field, place, slot)]
        named = [it.text for it in self.messages if _mentions(it.text, slot.name) and _is_within(it.field, place)]
        inner = [] if slot.is_sent else [name for name in slot.schema.get("properties", ()) if len(words(name)) > 1]
        beneath = (it.text for it in self.messages if any(_mentions(it.text, name) for name in inner))
        return " ".join(filed or named or beneath)


def _messages(value: Any, field: Place) -> Iterator[Message]:
    if isinstance(value, str) and value.strip():
        yield Message(value.strip()[:_MAX_TEXT], field)
    elif isinstance(value, list):
        for item in value[:_MAX_MESSAGES]:
            yield from _messages(item, field)
    elif isinstance(value, dict) and len(field) < _MAX_DEPTH:
        source = value["source"] if isinstance(value.get("source"), dict) else value
        key = next((key for key in FIELD_KEYS if _is_field_name(key, source.get(key))), None)
        if key and any(text in value for text in (*TEXT_KEYS, "code")):
            said = [value[text] for text in (*TEXT_KEYS, "code") if isinstance(value.get(text), str)]
            yield Message(" ".join(said[:2])[:_MAX_TEXT], _place(source[key]))
            return
        for name, inner in value.items():
            if "@type" in value and not (isinstance(inner, list) or name in TEXT_KEYS):
                continue  # the details of a gRPC status name no field of the request
            is_text = name in TEXT_KEYS or OTHER_TEXT_KEY.fullmatch(name)
            if is_text or (isinstance(inner, list | dict) and not name.startswith("request")):
                yield from _messages(inner, field if is_text else (*field, *_place(name)))
            elif not METADATA_KEY.fullmatch(name):
                yield from _messages(inner, (*field, name))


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


def _normalised(place: Place) -> list[str]:
    return ["".join(words(step)) for step in place if isinstance(step, str)]


def _is_same_place(field: Place, place: Place, slot: Slot) -> bool:
    """A validator may add steps of its own after a field's name, such as the member of a union that it tried."""
    said, own = _normalised(field), _normalised(place)
    is_leaf = not isinstance(slot.value, dict | list) or not slot.value
    ends_alike = own[-len(said) :] == said or said[-len(own) :] == own
    return bool(said) and (ends_alike or (is_leaf and said[: len(own)] == own))


def _is_within(field: Place, place: Place) -> bool:
    return not field or len(field) < len(place) or len(place) == 1


def _mentions(text: str, name: str) -> bool:
    """A long name may be said by its last two words: "retention period". `workflowId` is no mention of `id`."""
    own = words(name)
    wanted, said = {"".join(own), "".join(own[-2:]) if len(own) > 3 else "".join(own)}, _tokens(text)
    for start in range(len(said)):
        for end in range(start + 1, min(start + _MAX_NAME_WORDS, len(said)) + 1):
            if "".join(said[start:end]) in wanted:
                return True
    return False


@lru_cache(maxsize=256)
def _tokens(text: str) -> list[str]:
    """Without an object that the sentence only repeats."""
    tokens = re.findall(r"[A-Za-z0-9_]+|[^\W\x00-\x7f]+", re.sub(r'\{".*\}', " ", text))
    return ["".join(words(token)) for token in tokens]
