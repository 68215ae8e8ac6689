"""JSON as text: errors that name a line, and a layout that reads and diffs well."""

import gc
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jiter

from pytest_lingtest.errors import InputError, LimitError
from pytest_lingtest.text.limits import ReadLimits

Location = Sequence[str | int]

UNRESOLVED_CONFLICT = "a merge conflict is not resolved"

_WIDTH = 120

_MAX_PROBE_DEPTH = 256
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_SEPARATORS = re.compile(r"[\s,:]*")
_INVISIBLE = re.compile("[\x7f-\xa0\xad\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff\ufffe\uffff]")
_skip_value = json.JSONDecoder().raw_decode
_one_line = json.JSONEncoder(ensure_ascii=False).encode

# What the text at a syntax error looks like, what that means, and the remedy.
_COMMON_MISTAKES = (
    (r"//|/\*|#", "JSON has no comments", 'Remove it, or keep the note under a key such as "x-note".'),
    (r"```", "this is a Markdown fence, and not JSON", "Remove the lines with ```."),
    (r"<{7}|={7}|>{7}", UNRESOLVED_CONFLICT, "Resolve it; in generated cases, `lingtest generate` can."),
    (r"['“”‘’„]", "JSON strings take straight double quotes", 'Write "text".'),
    (r"(True|False|None)\b", "this is Python's spelling", "Write true, false or null."),
    (r"[\xa0\u200b\u3000\ufeff]", "there is an invisible character that is not a plain space", "Delete it."),
    (r"[，：]", "this punctuation is full-width", "Write , and : in ASCII."),
    (r"\$\{", "a placeholder needs quotes", 'Write "${...}"; as a whole string it keeps its JSON type.'),
    (r"\s*\Z", "the JSON ends too early", "Look for a missing bracket, or a file that was cut short."),
)


class OneLine(dict[str, Any]):
    """An object that `format_json` keeps on one line, however long."""


def parse_json(text: str, where: object, limits: ReadLimits | None = None) -> Any:
    """The value of strict JSON text."""
    limits = limits or ReadLimits()
    value = flawless_json(text.encode(errors="surrogatepass"), limits)
    return _parse_and_explain(text, where, limits.max_depth) if value is None else value


def flawless_json(data: bytes, limits: ReadLimits) -> Any:
    """The fast path: the value of valid UTF-8 JSON, or else None, and then `parse_json` explains the fault.

    It never makes a `str` of the whole, which takes four bytes a character as soon as one of them is an emoji.
    """
    try:
        value = jiter.from_json(data, allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError:
        return None
    return value if _jiter_stops_within(limits.max_depth) or not deeper_than(value, limits.max_depth) else None


def _jiter_stops_within(levels: int) -> bool:
    """Whether jiter's own bound on nesting is as tight as ours, which saves a walk over the value."""
    too_deep = min(levels, _MAX_PROBE_DEPTH) + 1
    try:
        jiter.from_json(b"[" * too_deep + b"]" * too_deep)
    except ValueError:
        return True
    return False


def _parse_and_explain(text: str, where: object, max_depth: int) -> Any:
    def refuse(word: str) -> None:
        found = next(match for match in re.finditer(f"{_STRING}|{word}", text) if match[0] == word)
        raise InputError(f"{word} is not JSON", where=f"{where}:{_line(text, found.start())}", remedy="Write a number.")

    try:
        value = json.loads(text, parse_constant=refuse)
    except json.JSONDecodeError as error:
        raise _syntax_error(text, where, error) from None
    except RecursionError:
        raise _too_deep(where, max_depth) from None
    except ValueError:
        raise InputError("a number has too many digits", where=where, remedy="Write it as a string.") from None
    if deeper_than(value, max_depth):
        raise _too_deep(where, max_depth)
    _refuse_duplicate_keys(text, where)
    return value


def deeper_than(value: Any, levels: int) -> bool:
    """Whether arrays and objects nest more than so many levels deep."""
    level = [value]
    for _ in range(levels):
        if not level:
            break
        level = gc.get_referents(*level)  # what the lists and dicts hold, three times as fast as by a loop
    return any(isinstance(item, dict | list) for item in level)


def _too_deep(where: object, max_depth: int) -> LimitError:
    return LimitError(f"nested more than {max_depth} levels deep", where=where, remedy="Raise max_depth to read it.")


def _syntax_error(text: str, where: object, error: json.JSONDecodeError) -> InputError:
    if not text.strip():
        return InputError("the file is empty", where=where)
    before = text[: error.pos].rstrip()
    # Python 3.13 points at a trailing comma, and earlier versions at the bracket after it.
    comma = len(before) - 1 if before.endswith(",") else error.pos
    if re.compile(r",\s*[\]}]").match(text, comma):
        return InputError("trailing comma", where=f"{where}:{_line(text, comma)}", remedy="Remove it.")
    place = f"{where}:{error.lineno}"
    for pattern, problem, remedy in _COMMON_MISTAKES:
        if re.compile(pattern).match(text, error.pos):
            return InputError(problem, where=place, remedy=remedy)
    if "escape" in error.msg:
        return InputError("a backslash starts no JSON escape", where=place, remedy="Write \\\\ for a backslash.")
    reason = error.msg.removesuffix(" at").removesuffix(" starting")
    return InputError(f"not valid JSON: {reason[0].lower()}{reason[1:]} at column {error.colno}", where=place)


def ends_early(text: str) -> bool:
    """Whether text is the start of a JSON value, with nothing wrong but that its end is missing."""
    try:
        jiter.from_json(text.rstrip().encode(errors="replace"))
    except ValueError as error:
        return str(error).startswith("EOF")
    return False


def _refuse_duplicate_keys(text: str, where: object) -> None:
    open_objects: list[set[str]] = []
    for token in re.finditer(rf"({_STRING})(\s*:)?|[{{}}]", text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            key = json.loads(token[1])
            if key in open_objects[-1]:
                place = f"{where}:{_line(text, token.start())}"
                raise InputError(f"duplicate key {token[1]}", where=place, remedy="Keep one.")
            open_objects[-1].add(key)


def line_of(text: str, location: Location) -> int:
    """The line of a value in valid JSON text, or of the nearest value above it that exists."""
    return _line(text, _position(text, location))


def lines_of_items(text: str, location: Location, inner: Mapping[int, str]) -> list[int]:
    """The first line of each item of an array, in one pass.

    `inner` maps an item's index to the key of an array in it. The lines of that array's items follow the item's own.
    """
    starts = []
    for index, (_, position) in enumerate(_members(text, _position(text, location))):
        starts.append(position)
        if index in inner:
            starts += [start for _, start in _members(text, _position(text, [inner[index]], position))]
    lines, line, counted = [], 1, 0
    for position in starts:
        line += text.count("\n", counted, position)
        counted = position
        lines.append(line)
    return lines


def _line(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _position(text: str, location: Location, start: int = 0) -> int:
    position = _skip_separators(text, start)
    for wanted in location:
        found = next((at for key, at in _members(text, position) if key == wanted), None)
        if found is None:
            break
        position = found
    return position


def _members(text: str, position: int) -> Iterator[tuple[str | int, int]]:
    """The key or index of each member of the container at a position, and where its value starts."""
    opener, index = text[position], 0
    if opener not in "[{":
        return
    position = _skip_separators(text, position + 1)
    while text[position] not in "]}":
        key: str | int = index
        if opener == "{":
            key, position = _skip_value(text, position)
            position = _skip_separators(text, position)
        yield key, position
        position = _skip_separators(text, _skip_value(text, position)[1])
        index += 1


def _skip_separators(text: str, position: int) -> int:
    separators = _SEPARATORS.match(text, position)
    return separators.end() if separators else position


def json_or_text(text: str) -> Any:
    """The value of JSON text, or else the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def compact_json(value: Any) -> str:
    """JSON as it is sent."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def plain_json(value: Any) -> Any:
    """Python data as JSON values. Dates from TOML and objects from fixtures become their text."""
    return json.loads(json.dumps(value, default=_to_json_value))


def _to_json_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def format_json(value: Any, *, open_levels: int = 1) -> str:
    """JSON with a final newline. A value stays on one line where it fits, but for objects in the top `open_levels`."""
    text = _layout(value, "", 0, open_levels)
    return _INVISIBLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def _layout(value: Any, indent: str, used_width: int, open_levels: int) -> str:
    if not value or not isinstance(value, dict | list) or isinstance(value, OneLine):
        return _one_line(value)
    is_table = isinstance(value, list) and isinstance(value[0], OneLine)
    is_plain_list = isinstance(value, list) and not any(isinstance(item, dict) for item in value)
    if is_plain_list or (open_levels <= 0 and not is_table):
        flat = _one_line(value)
        if len(indent) + used_width + len(flat) < _WIDTH:
            return flat
    inner = indent + "  "
    if isinstance(value, list):
        brackets, members = "[]", [("", item) for item in value]
    else:
        brackets, members = "{}", [(f"{_one_line(str(key))}: ", item) for key, item in value.items()]
    lines = [f"{inner}{label}{_layout(item, inner, len(label), open_levels - 1)}" for label, item in members]
    return f"{brackets[0]}\n" + ",\n".join(lines) + f"\n{indent}{brackets[1]}"
