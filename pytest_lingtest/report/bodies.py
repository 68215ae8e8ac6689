"""A body as a few readable lines, with a note beside each place where a check broke."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from pytest_lingtest.artifacts.report import Message
from pytest_lingtest.report.text import printable
from pytest_lingtest.text.pointers import pointer
from pytest_lingtest.text.wording import clip, counted

_WIDTH = 100
_MAX_LINES = 24
_CONTEXT = 4
_MAX_DEPTH = 32
_LONGEST_ESCAPE = len(r"\u0000")
_MESSAGE_KEYS = ("message", "msg", "detail", "error_description", "error", "errors", "title", "exception_message")


def body_lines(message: Message, notes: Mapping[str, str] | None = None) -> list[str]:
    """`notes` maps JSON pointers to remarks. A long body is cut down to the lines around them."""
    try:
        value = json.loads(message.body)
    except (ValueError, RecursionError):
        lines = [clip(printable(line.expandtabs(4)), 4 * _WIDTH) for line in message.body.splitlines()]
        shown = _excerpt(lines, [])
    else:
        shown = _json_lines(value, notes or {})
    return [*shown, f"... {counted(message.cut, 'more byte')}"] if message.cut else shown


def is_json(message: Message) -> bool:
    """Whether the body is JSON or, if it was cut, the start of JSON."""
    try:
        json.loads(message.body, parse_int=str)
    except RecursionError:
        return False
    except json.JSONDecodeError as error:
        is_at_the_cut = error.msg.startswith("Unterminated") or error.pos >= len(message.body) - _LONGEST_ESCAPE
        return bool(message.cut) and is_at_the_cut
    return True


def _json_lines(value: Any, notes: Mapping[str, str]) -> list[str]:
    rows = list(_rows(value, "", "", "", 0, notes))
    numbers = {place: number for number, (place, _) in enumerate(rows) if place is not None}
    lines = [clip(printable(text), 2 * _WIDTH) for _, text in rows]
    marked = []
    for noted, note in notes.items():
        # A missing property has no line of its own, so its note goes on the object that lacks it.
        place = noted if noted in numbers else noted.rpartition("/")[0]
        if place in numbers:
            lines[numbers[place]] += f"  <-- {note}"
            marked.append(numbers[place])
    return _excerpt(lines, marked)


def _rows(
    value: Any, place: str, label: str, comma: str, depth: int, notes: Mapping[str, str]
) -> Iterator[tuple[str | None, str]]:
    """Each line with the pointer of the value that starts on it. What is short and has no note stays on one line."""
    indent = "  " * depth
    flat = f"{indent}{label}{json.dumps(value, ensure_ascii=False)}{comma}"
    fits = len(flat) <= _WIDTH and not any(noted.startswith(f"{place}/") for noted in notes)
    if fits or not isinstance(value, dict | list) or not value or depth >= _MAX_DEPTH:
        yield place, flat
        return
    is_object = isinstance(value, dict)
    yield place, f"{indent}{label}{'{' if is_object else '['}"
    for number, (key, item) in enumerate(value.items() if isinstance(value, dict) else enumerate(value), 1):
        name = f"{json.dumps(key, ensure_ascii=False)}: " if is_object else ""
        yield from _rows(item, place + pointer(key), name, "," if number < len(value) else "", depth + 1, notes)
    yield None, f"{indent}{'}' if is_object else ']'}{comma}"


def _excerpt(lines: list[str], marked: list[int]) -> list[str]:
    if len(lines) <= _MAX_LINES:
        return lines
    near = {number for mark in marked for number in range(mark - _CONTEXT, mark + _CONTEXT + 1)}
    kept = sorted({0, len(lines) - 1} | (near & set(range(len(lines))) or set(range(_MAX_LINES - 2))))
    shown = [lines[0]]
    for previous, number in pairwise(kept):
        gap = lines[previous + 1 : number]
        shown += [f"  ... {counted(len(gap), 'line')}"] if len(gap) > 1 else gap
        shown.append(lines[number])
    return shown


def error_message(response: Message | None) -> str:
    """The message of an error response, without the JSON or HTML around it."""
    text = response.body.strip() if response else ""
    try:
        # A handler that continues after an error writes more text after the JSON.
        value = json.JSONDecoder().raw_decode(text)[0] if text.startswith("{") else json.loads(text)
    except (ValueError, RecursionError):
        title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
        if title:
            return re.split(r" [-|] ", title[1].strip())[0]  # without the name of the site
        lines = text.splitlines() or [""]
        return lines[-1] if text.startswith("Traceback") else lines[0]
    # If the message field is empty, the other fields do not replace it.
    has_message = isinstance(value, dict) and any(value.get(key) == "" for key in _MESSAGE_KEYS)
    return _message_in(value) or ("" if has_message else text)


def _message_in(value: Any) -> str:
    if isinstance(value, list):
        return _message_in(value[0]) if value else ""
    if isinstance(value, dict):
        return next(filter(None, (_message_in(value.get(key)) for key in _MESSAGE_KEYS)), "")
    return value if isinstance(value, str) else ""
